"""A command's output folder, in which it replaces its own earlier files and touches no others."""

import hashlib
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from conjura.core.errors import SettingsError, listing
from conjura.core.files import file_hash, write_file

if TYPE_CHECKING:
    import pandas as pd

RECORD = ".conjura-written.json"


class Folder:
    """Tables by name, written in the `form` csv or parquet.

    `inputs` are the files being read. Names that match `family` would pass for the command's.
    """

    def __init__(self, path: str, inputs: list[str | None], family: str, form: str) -> None:
        self.path, self.form = Path(path), form
        self.family = rf"{family}\.{form}"
        self.inputs = [Path(name) for name in inputs if name]
        self.earlier: list[Path] = []
        self.written: dict[str, str] = {}

    def claim(self, names: list[str]) -> None:
        """Raise unless `names` can replace the earlier run's files with no loss."""
        try:
            present = sorted(self.path.iterdir()) if self.path.exists() else []
            recorded = self._recorded()
            ours = {path for path in present if _is_unchanged(path, recorded or {})}
        except OSError as error:
            raise SettingsError(f"Cannot use {self.path} as a folder: {error.strerror}.") from None
        wanted = {f"{name}.{self.form}".casefold() for name in names}
        in_the_way = {
            path
            for path in present
            if path.name.casefold() in wanted
            or re.fullmatch(self.family, path.name)
            or (path.name == RECORD and recorded is None)
        }
        for path in sorted(in_the_way | ours):
            if path.exists() and any(one.exists() and path.samefile(one) for one in self.inputs):
                raise SettingsError(f"That would replace the input {path}. Use another --out.")
        if others := sorted(path.name for path in in_the_way - ours):
            raise SettingsError(
                f"{self.path} holds {listing(others, 5)}, which this command did not write or "
                "which changed since. Move them, or use another --out."
            )
        self.earlier = sorted(ours)

    def clear(self) -> None:
        """Remove the earlier run's files first, so that a broken-off run leaves no mixture."""
        try:
            for path in self.earlier:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise SettingsError(f"Cannot replace {error.filename}: {error.strerror}.") from None

    def write(self, name: str, table: "pd.DataFrame") -> None:
        from conjura.display.tables import csv_text, parquet_bytes

        content = parquet_bytes(table) if self.form == "parquet" else csv_text(table).encode()
        name = f"{name}.{self.form}"
        self.written[name] = hashlib.sha256(content).hexdigest()
        write_file(self.path / RECORD, json.dumps({"version": 1, "sha256": self.written}, indent=1))
        write_file(self.path / name, content)

    def _recorded(self) -> dict[str, str] | None:
        try:
            return dict(json.loads((self.path / RECORD).read_bytes())["sha256"])
        except (FileNotFoundError, LookupError, TypeError, ValueError):
            return None


def _is_unchanged(path: Path, checksums: dict[str, str]) -> bool:
    return path.name in checksums and file_hash(path) == checksums[path.name]
