"""A file's cells before their types are known, and what reading one column gives."""

import json
import shlex
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conjura.core.arrays import Integers, Mask
from conjura.core.columns import Doubt

_SPACE = ord(" ")
UNCOMPUTED, MERGED, UNREADABLE = "#UNCOMPUTED", "#MERGED", "#UNREADABLE"
FAULTS = {
    UNCOMPUTED: "a formula that was never computed. Open the file in a spreadsheet and save it",
    MERGED: "a number merged across columns. Give each column its own cell",
    UNREADABLE: "a matrix, list or other R object. Make plain columns of it in R",
}
"""What stands in the place of a cell that has no value to read, and what is wrong with it."""


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[pa.ChunkedArray]
    """Text, unless the file itself says what a column holds."""
    lines: Integers
    """Where each row is in the file, counting from 1."""
    unit: str = "line"
    separator: str | None = None
    decimal: str | None = None
    """The decimal mark of the columns that were converted while the text was cut."""
    is_typed: bool = False
    """Whether a program wrote the file in a format with types, and so left no empty rows."""
    notes: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    """What is wrong with each cell, such as a workbook's #REF!, that puts its column in doubt."""

    def without(self, is_left_out: Mask) -> "Grid":
        columns = [cells.filter(~is_left_out) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[~is_left_out])


@dataclass(frozen=True)
class Converted:
    """A column's values, or those of its distinct cells."""

    values: Any
    note: str | None = None


@dataclass(frozen=True)
class Unclear:
    """Why a column stays text."""

    index: int
    """Which of the distinct cells shows the problem."""
    problem: str
    """The words that follow "Column 'x' has '?0.2' on line 5"."""
    cause: str | list[str]
    """A pattern for the unclear cells, or the stray cells themselves."""

    def doubt(self, place: str) -> Doubt:
        message = f"{place}, {self.problem}"
        if isinstance(self.cause, str):
            return Doubt(message=message, pattern=self.cause)
        return Doubt(message=message, strays=self.cause)


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def matches(cells: pa.Array, pattern: str) -> Mask:
    """Which cells hold a match of the regular expression; a null holds none."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False), bool)


def is_bare(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether text is surely ASCII without padding, at the cost of one look at its bytes."""
    for chunk in _chunks(cells):
        ends = _ends(chunk)
        if ends[0] == ends[-1]:
            continue
        signs = np.frombuffer(chunk.buffers()[2], np.int8)[: ends[-1]]  # beyond ASCII is negative
        least = signs[ends[0] :].min()
        if least < 0:
            return False
        if least <= _SPACE and any(
            signs.take(edge, mode="clip").min() <= _SPACE for edge in (ends[:-1], ends[1:] - 1)
        ):
            return False
    return True


def shortest(cells: pa.Array | pa.ChunkedArray) -> int:
    """The bytes in the shortest cell."""
    return min((int(np.diff(_ends(chunk)).min()) for chunk in _chunks(cells)), default=0)


def _chunks(cells: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    return [chunk for chunk in getattr(cells, "chunks", [cells]) if len(chunk)]


def _ends(chunk: pa.Array) -> Integers:
    kind: Any = np.int64 if pa.types.is_large_string(chunk.type) else np.int32
    return np.frombuffer(chunk.buffers()[1], kind, chunk.offset + len(chunk) + 1)[chunk.offset :]


def empty_rows(columns: list[pa.ChunkedArray]) -> Mask | None:
    """The rows with nothing but spaces in any of the columns; None if there are none."""
    is_empty = None
    for cells in sorted(columns, key=is_text):
        if is_text(cells) and is_bare(cells) and not cells.null_count and shortest(cells):
            return None
        if is_text(cells):
            here = pc.equal(pc.ascii_trim_whitespace(cells), "").fill_null(True)
        elif cells.null_count:
            here = cells.is_null()
        else:
            return None
        is_empty = here if is_empty is None else pc.and_(is_empty, here)
        if not pc.any(is_empty).as_py():
            return None
    return np.asarray(is_empty, bool)


def how_to_set(key: str, value: object) -> str:
    """A setting as a config, a command and the library spell it."""
    flag = f"--{key.replace('_', '-')}"
    items = value if isinstance(value, list) else [value]
    if isinstance(value, dict):
        items = [f"{name}={item}" for name, item in value.items()]
    gap = "=" if isinstance(value, dict) and "-" in value else " "
    flags = " ".join(f"{flag}{gap}{shlex.quote(str(item))}" for item in items)
    written = json.dumps(value, ensure_ascii=False)
    argument = written
    if value is True:
        flags, argument = flag, "True"
    return (
        f"`{key}: {written}` under the study's data, `{flags}`, or `{key}={argument}` in read_table"
    )
