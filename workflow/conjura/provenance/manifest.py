"""results/manifest.json: a record for each output.

Jobs may run on many machines, so each leaves its record in a journal, one small file per output.
Reading takes in the journal, and `save` folds it into the manifest.
"""

import hashlib
import json
import subprocess
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import field_validator

from conjura.core.errors import DataError, SettingsError
from conjura.core.files import write_file
from conjura.core.settings import StrictModel, parse

MANIFEST = "results/manifest.json"
JOURNAL = "results/.journal"
_VERSION = 1


class Origin(StrictModel):
    """Where a file of data came from."""

    sha256: str | None
    """None for data that install with a library, whose version identifies them."""
    address: str | None
    credit: str | None


class Record(StrictModel):
    sha256: str
    rule: str
    study: str | None
    inputs: dict[str, str | None]
    """Path to SHA-256. The results among them have records of their own."""
    settings: dict[str, Any]
    seed: int | None
    code: str
    packages: dict[str, str]
    machine: str | None
    """The system and the processor's kernels, which decide the last bits of a sum."""
    commit: str | None


class ConfigOrigin(StrictModel):
    """How to load the config again: files in the project, and settings given beside them."""

    files: list[str] = ["config/config.yaml"]
    overrides: dict[str, Any] = {}


class Manifest(StrictModel):
    version: Literal[1] = 1
    config: ConfigOrigin = ConfigOrigin()
    sources: dict[str, Origin] = {}
    outputs: dict[str, Record] = {}
    withheld: dict[str, str] = {}
    """Path to SHA-256 of each file that an archive was packed without."""

    @field_validator("outputs")
    @classmethod
    def _stay_in_results(cls, outputs: dict[str, Record]) -> dict[str, Record]:
        for path in outputs:
            if not path.startswith("results/") or ".." in PurePosixPath(path).parts or "\\" in path:
                raise ValueError(f"{path!r} is not under results/.")
        return outputs

    def text(self) -> str:
        """JSON with the files in order of name, whatever the order of their jobs."""
        content = self.model_dump()
        for key in ("sources", "outputs", "withheld"):
            content[key] = dict(sorted(content[key].items()))
        return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def read_manifest(folder: Path = Path()) -> Manifest:
    """The manifest with the journal's entries, or an empty one if nothing has been built."""
    whole = _read(folder / MANIFEST) if (folder / MANIFEST).is_file() else Manifest()
    sources, outputs, config = dict(whole.sources), dict(whole.outputs), whole.config
    for entry in map(_read, journal_entries(folder)):
        sources |= entry.sources
        outputs |= entry.outputs
        config = entry.config
    return whole.model_copy(update={"config": config, "sources": sources, "outputs": outputs})


def journal_entries(folder: Path = Path()) -> list[Path]:
    return sorted((folder / JOURNAL).glob("*.json"))


def add_to_journal(entry: Manifest) -> None:
    name = hashlib.sha256("".join(entry.outputs).encode()).hexdigest()[:24]
    write_file(Path(JOURNAL, f"{name}.json"), entry.model_dump_json())


def save(manifest: Manifest, folded: list[Path]) -> None:
    """Write the manifest, and only then drop the journal entries that it holds."""
    write_file(MANIFEST, manifest.text())
    for entry in folded:
        entry.unlink()


@cache
def git_commit() -> str | None:
    """The project's commit, if it is kept in git."""
    try:
        run = subprocess.run(["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True)
    except FileNotFoundError:
        return None
    return run.stdout.decode().strip() or None


def _read(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("version") != _VERSION:
            raise DataError(
                f"{path} has format version {content.get('version')}, and this Conjura reads "
                f"version {_VERSION}. Upgrade Conjura."
            )
        return parse(Manifest, content)
    except (ValueError, SettingsError) as error:
        problem = str(error).splitlines()[0]
        raise DataError(
            f"{path} is damaged ({problem}). Restore it, or delete it and run again to rebuild."
        ) from None
