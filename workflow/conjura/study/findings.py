"""All that a study found, ready for the report, the command line and the result files."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from conjura.display.chart import Chart


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """One value per cell, not rounded. The index is not written: make it a column."""
    caption: str
    reading: str = ""
    """A sentence on what it shows, with numbers from the result."""
    excerpt: pd.DataFrame | None = None
    """The rows that the report shows, where the first ones would mislead."""


@dataclass(frozen=True)
class Findings:
    answer: str
    """The study's answer in plain words, with which its section opens."""
    tables: dict[str, Table]
    charts: dict[str, Chart] = field(default_factory=dict)
    files: Mapping[str, str | pd.DataFrame] = field(default_factory=dict)
    """Other files by name: the text of a saved fit, or the frame of a `.csv`."""
    warnings: list[str] = field(default_factory=list)
    """Reasons to doubt the answer."""
    notes: list[str] = field(default_factory=list)
    """Rows used, automatic choices and other facts that are no cause for doubt."""
    failures: list[str] = field(default_factory=list)
    """Parts that could not be delivered. The rest is written, and the run ends non-zero."""
    used: list[str] = field(default_factory=list)
    """Columns that the study used, beyond those that its settings name. Others stay private."""
