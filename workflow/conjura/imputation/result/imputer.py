"""Completed tables, and the fitted imputer that makes them from new rows."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from conjura.core.limits import require_count, require_memory
from conjura.core.stored import SavedFormat
from conjura.display.digits import count
from conjura.display.displayed import Charts, Displayed
from conjura.imputation.chained.fills import Fills
from conjura.imputation.chained.frozen import FrozenChains
from conjura.imputation.charts.missing import counts_chart, patterns_chart
from conjura.imputation.patterns import missing_counts, missing_patterns

FORMAT = SavedFormat("imputer", 1)


class Completions(Displayed):
    """m completions of one table."""

    def __init__(self, fills: Fills) -> None:
        self._fills, self.table, self.m = fills, fills.table, fills.m

    @cached_property
    def completed(self) -> list[pd.DataFrame]:
        """The m tables, with the columns, types and index of the one given."""
        cells = self.m * len(self.table) * len(self._fills.rows)
        require_memory(cells, f"{self.m} completed tables", "Take them one by one: complete(0).")
        return [self.complete(number) for number in range(self.m)]

    def complete(self, number: int) -> pd.DataFrame:
        """One of the tables, counting from 0, without holding the others in memory."""
        return self._fills.completed(require_count("number", number, least=0, most=self.m - 1))

    def long(self) -> pd.DataFrame:
        """All tables stacked as mice's `as.mids` reads them: `.imp` 0 is the one given."""
        return self._fills.long()

    def cells(self, level: float = 0.95) -> pd.DataFrame:
        """A row per blank: mean, lower and upper for a number; mode and share for a category."""
        return self._fills.cells(level)

    def missing(self) -> pd.DataFrame:
        """The missing and present cells of each column."""
        return missing_counts(self.table)

    def patterns(self) -> pd.DataFrame:
        """The patterns of blanks, indexed by the number of rows that have each."""
        return missing_patterns(self.table)

    @property
    def description(self) -> str:
        blanks, rows = sum(map(len, self._fills.rows.values())), count(len(self.table), "row")
        if not blanks:
            return f"There is no blank to fill in the {rows}."
        return (
            f"Filled {count(blanks, 'blank')} in {count(len(self._fills.rows), 'column')} of "
            f"{rows}, to make {count(self.m, 'completed table')}."
        )

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return self.description, self.missing()

    def _charts(self) -> Charts:
        return {
            "missing": lambda: counts_chart(self.missing()),
            "patterns": lambda: patterns_chart(self.patterns()),
        }


class Imputer:
    """One posterior draw of every column's model from each chain.

    It holds observed values, up to 300 of each matched column per chain, so guard it as the data.
    """

    def __init__(self, fitted: FrozenChains) -> None:
        self._fitted = fitted

    def apply(self, new: pd.DataFrame, seed: int = 0) -> Completions:
        """Fill new rows m times. The models learn nothing from them; other columns pass through."""
        return Completions(self._fitted.apply(new, seed))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON, with observed values in it, that `conjura.load` reads back."""
        FORMAT.save(path, self._fitted.to_stored())

    def to_json(self) -> str:
        return FORMAT.dumps(self._fitted.to_stored())

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> "Imputer":
        return cls(FrozenChains.from_stored(content))

    def __repr__(self) -> str:
        return f"Imputer(m={len(self._fitted.chains)}, columns={[*self._fitted.layout.variables]})"
