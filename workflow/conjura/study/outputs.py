"""The tables, figures and files that a study writes."""

from dataclasses import dataclass
from typing import Literal

Form = Literal["table", "figure", "file"]


@dataclass(frozen=True)
class Output:
    form: Form
    name: str
    """A table's or figure's name without an extension, or a file's name with one."""
    holds_rows: bool
    """Whether it holds rows of the data. It is then kept out of the report and of a deposit."""


def tables(*names: str, holds_rows: bool, when: object = True) -> list[Output]:
    """Tables, which are written only `when` the settings call for them."""
    return [Output("table", name, holds_rows) for name in names if when]


def files(*names: str, holds_rows: bool, when: object = True) -> list[Output]:
    """Other files, such as a saved fit."""
    return [Output("file", name, holds_rows) for name in names if when]


def figures(*names: str, when: object = True) -> list[Output]:
    """Figures. They may draw the columns that the study uses, and nothing else of the data."""
    return [Output("figure", name, holds_rows=False) for name in names if when]
