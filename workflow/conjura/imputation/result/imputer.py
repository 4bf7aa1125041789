"""Completed tables, and the fitted imputer that makes them from new rows."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.limits import require_count, require_memory
from conjura.display.displayed import Charts, Displayed
from conjura.imputation.chained.fills import Fills
from conjura.imputation.chained.frozen import FORMAT, FrozenChains
from conjura.imputation.charts.missing import counts_chart, patterns_chart
from conjura.imputation.patterns import missing_counts, missing_patterns
from conjura.imputation.words.imputed import description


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
        """Make one completed table, without holding the others in memory.

        Parameters
        ----------
        number : int
            Which one, counting from 0.

        Returns
        -------
        DataFrame
            With the columns, types and index of the table given.
        """
        return self._fills.completed(require_count("number", number, least=0, most=self.m - 1))

    def long(self) -> pd.DataFrame:
        """Stack all the tables, as mice's `as.mids` reads them.

        Returns
        -------
        DataFrame
            `.imp` numbers the tables, with 0 for the one given, and `.id` the rows.
        """
        return self._fills.long()

    def cells(self, level: float = 0.95) -> pd.DataFrame:
        """Summarise the m fills of each blank.

        Parameters
        ----------
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            `mean`, `lower` and `upper` for a number; `mode` and `share` for a category.
        """
        return self._fills.cells(level)

    def missing(self) -> pd.DataFrame:
        """Count the blanks.

        Returns
        -------
        DataFrame
            The `missing` and `present` cells of each column, and the `share` missing.
        """
        return missing_counts(self.table)

    def patterns(self) -> pd.DataFrame:
        """List the patterns of blanks, commonest first.

        Returns
        -------
        DataFrame
            True where a column is missing, indexed by the number of rows with that pattern.
        """
        return missing_patterns(self.table)

    @property
    def description(self) -> str:
        return description(self._fills)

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

    def __init__(self, chains: FrozenChains) -> None:
        self.chains = chains

    @accepts_arrow
    def apply(self, new: pd.DataFrame, seed: int = 0) -> Completions:
        """Fill new rows m times. The models learn nothing from them.

        Parameters
        ----------
        new : DataFrame
            Rows with the columns that were used. Other columns pass through.
        seed : int
            The same seed gives the same fills.

        Returns
        -------
        Completions
            With `completed`, `long` and `cells`.
        """
        return Completions(self.chains.apply(new, seed))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the imputer as JSON, for `conjura.load`. It holds observed values.

        Parameters
        ----------
        path : str or path
            A new file, or one that Conjura saved before.
        """
        FORMAT.save(path, self.chains.to_stored())

    def to_json(self) -> str:
        return FORMAT.dumps(self.chains.to_stored())

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> "Imputer":
        return cls(FrozenChains.from_stored(content))

    def __repr__(self) -> str:
        return f"Imputer(m={len(self.chains.chains)}, columns={[*self.chains.layout.variables]})"
