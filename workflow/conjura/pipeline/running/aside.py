"""Keep what a run replaces or cannot bring up to date, in logs/set-aside."""

import shutil
from pathlib import Path

from conjura.core.files import file_hash, writing
from conjura.pipeline import layout
from conjura.pipeline.audit import Audit


def set_aside(path: str) -> Path:
    """Copy a result out of harm's way, beside any other version of it that is there already."""
    target = Path(layout.SET_ASIDE, path)
    if file_hash(target) not in (None, file_hash(path)):
        target = target.with_stem(f"{target.stem}-{str(file_hash(path))[:8]}")
    with writing(target) as scratch:
        shutil.copyfile(path, scratch)
    return target


def sweep(audit: Audit) -> int:
    """Move the outdated results out of results/, and return their number."""
    outdated = audit.outdated()
    for path in outdated:
        set_aside(path)
        Path(path).unlink()
    return len(outdated)
