"""A file's cells before their types are known, and what reading one column gives."""

import json
import shlex
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from conjura.arrays import Integers
from conjura.columns import Doubt


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[pa.ChunkedArray]
    """Text, unless the file itself says what a column holds."""
    lines: Integers
    """Where each row is in the file, counting from 1."""
    unit: str = "line"
    separator: str | None = None
    is_typed: bool = False
    """Whether a program wrote the file in a format with types, and so left no empty rows."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Parsed:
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


def how_to_set(key: str, value: str | int | list[str] | list[float]) -> str:
    """A setting as a config, a command and the library spell it."""
    flags = " ".join(
        f"--{key.replace('_', '-')} {shlex.quote(str(item))}"
        for item in (value if isinstance(value, list) else [value])
    )
    written = json.dumps(value, ensure_ascii=False)
    return (
        f"`{key}: {written}` under the study's data, `{flags}`, or `{key}={written}` in read_table"
    )
