"""A zip file that carries results between jobs. Its bytes depend on its content alone."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter

OUTLINE = "outline.json"
_VERSION = b"conjura bundle 1"


@dataclass(frozen=True)
class Preview:
    """The first rows of a table, rounded for a reader."""

    header: list[str]
    rows: list[list[str]]
    right: list[bool]
    row_count: int
    column_count: int


@dataclass(frozen=True)
class Entry:
    caption: str
    reading: str
    preview: Preview | None = None


@dataclass(frozen=True)
class Outline:
    """A study's findings without their numbers: enough for the report."""

    answer: str
    warnings: list[str]
    notes: list[str]
    failures: list[str]
    tables: dict[str, Entry]
    figures: dict[str, Entry]

    def to_json(self) -> bytes:
        return _OUTLINE.dump_json(self)


_OUTLINE = TypeAdapter(Outline)


def pack(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        bundle.comment = _VERSION
        for name, content in members.items():
            bundle.writestr(zipfile.ZipInfo(name), content)  # ZipInfo's date is fixed
    return buffer.getvalue()


def members(path: str, folder: str) -> dict[str, bytes]:
    """All that lies under one folder of the bundle, by the rest of its name."""
    with zipfile.ZipFile(path) as bundle:
        names = (name for name in bundle.namelist() if name.startswith(f"{folder}/"))
        return {name[len(folder) + 1 :]: bundle.read(name) for name in names}


def member(path: str, name: str) -> bytes:
    with zipfile.ZipFile(path) as bundle:
        return bundle.read(name)


def read_outline(path: str) -> Outline:
    return _OUTLINE.validate_json(member(path, OUTLINE))
