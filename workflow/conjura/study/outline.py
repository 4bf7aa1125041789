"""A study's findings as the report needs them, which takes no numeric library to read."""

import re
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from conjura.study.bundle import member

OUTLINE = "outline.json"
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?!])(?<!\s[A-Z]\.)(?<!\bvs\.)(?<!\.[eg]\.)\s+")


@dataclass(frozen=True)
class Preview:
    """The first rows of a table, rounded for a reader."""

    header: list[str]
    rows: list[list[str]]
    right: list[bool]
    row_count: int
    column_count: int
    key: dict[str, str] = field(default_factory=dict)
    """The label of each column of the data that a term of the table names."""


@dataclass(frozen=True)
class Entry:
    caption: str
    reading: str
    preview: Preview | None = None
    """Of a table, or of a figure that is a picture of one."""
    main: bool = False


@dataclass(frozen=True)
class Outline:
    """A study's findings without their numbers: enough for the report."""

    answer: str
    warnings: list[str]
    notes: list[str]
    failures: list[str]
    tables: dict[str, Entry]
    figures: dict[str, Entry]
    trust: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    own_words: list[str] = field(default_factory=list)
    """The names and labels of the columns that the study uses."""
    font_advice: str = ""
    """What to do, if the figures have letters that no font could draw."""

    @property
    def headline(self) -> str:
        """The answer's first sentence."""
        return sentences(self.answer)[0]

    def to_json(self) -> bytes:
        return _OUTLINE.dump_json(self)


_OUTLINE = TypeAdapter(Outline)


def read_outline(path: str) -> Outline:
    return _OUTLINE.validate_json(member(path, OUTLINE))


def sentences(text: str) -> list[str]:
    """Split at full stops, but not within brackets or at an initial."""
    found: list[str] = []
    for piece in _BETWEEN_SENTENCES.split(text):
        if found and found[-1].count("(") > found[-1].count(")"):
            found[-1] += f" {piece}"
        else:
            found.append(piece)
    return found
