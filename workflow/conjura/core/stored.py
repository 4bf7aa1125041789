"""Saved results: JSON that begins with its format and that format's version, and holds no code."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from conjura.core.errors import SettingsError
from conjura.core.files import as_write_error, write_file

_OPENING = b'{"format": "conjura.'


class SavedFormat(NamedTuple):
    """One kind of saved result, and the version of it that is written now."""

    kind: str
    version: int

    @property
    def name(self) -> str:
        return f"conjura.{self.kind}"

    def dumps(self, content: Mapping[str, Any]) -> str:
        stored = {"format": self.name, "version": self.version, **content}
        return json.dumps(stored, ensure_ascii=False, allow_nan=False) + "\n"

    def save(self, path: str | os.PathLike[str], content: Mapping[str, Any]) -> None:
        require_replaceable(path)
        write_file(path, self.dumps(content))


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that holds anything but an earlier saved result or an empty file."""
    target = Path(path)
    with as_write_error(target):
        if not target.exists():
            return
        if target.is_file():
            with target.open("rb") as file:
                if file.read(len(_OPENING)) in (_OPENING, b""):
                    return
    raise SettingsError(
        f"{target} exists, and is not a result saved by Conjura, so it was left as it is. "
        "Save under another name, or delete it first."
    )
