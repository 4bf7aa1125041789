"""A study's findings as the report needs them, which takes no numeric library to read."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from conjura.core.bundle import member

OUTLINE = "outline.json"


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


def read_outline(path: str) -> Outline:
    return _OUTLINE.validate_json(member(path, OUTLINE))
