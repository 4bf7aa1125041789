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
    main: bool = False
    """Whether it stands with the answer. If none does, the first does; the rest are folded."""


@dataclass(frozen=True)
class Findings:
    answer: str
    """In the data's own words and units. The first sentence also stands alone, in overviews."""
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
    trust: str = ""
    """Whether to trust the answer: how it was checked, and with what result."""
    facts: dict[str, str] = field(default_factory=dict)
    """What stands with each figure, such as `Formula`, `Priors` and `Rows`. The seed is added."""
