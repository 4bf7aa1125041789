"""Rows that belong together, as pupils do in schools, and the search for such a column."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from conjura.core.arrays import Floats, Integers
from conjura.core.columns import require_columns
from conjura.imputation.planning.variables import holds_numbers
from conjura.regression.errors.groups import with_blanks_apart

_DESIGN_EFFECT = 1.2**2  # as in a regression: groups count once they widen an interval by a fifth
_CHANCE = 1e-4
_FEWEST_LEVELS = 7  # a column with fewer may be a question that decides which others are asked


@dataclass(frozen=True)
class RowGroups:
    """The cells of one or more columns. A row with a blank in them is a group of its own."""

    columns: tuple[str, ...]
    codes: Integers
    """Each row's group. A single column's are numbered in the order of its values."""
    cells: pd.DataFrame = field(repr=False)

    @classmethod
    def of(cls, table: pd.DataFrame, columns: Sequence[str]) -> "RowGroups":
        require_columns(table, columns)
        cells = table[list(columns)].reset_index(drop=True)
        numbers = cells.groupby(list(columns), observed=True).ngroup()
        codes = with_blanks_apart(np.array(numbers.fillna(-1), np.intp))
        return cls(tuple(columns), codes, cells)

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.codes)

    @property
    def count(self) -> int:
        return len(self.sizes)

    def labels(self) -> list[str | None]:
        """By which another table's groups are known. One file's 1 is another's 1.0."""
        first = self.cells.iloc[np.unique(self.codes, return_index=True)[1]]
        rows = zip(first.astype(object).to_numpy(), first.isna().any(axis=1), strict=True)
        return [
            None if is_blank else "\t".join(str(cell).removesuffix(".0") for cell in row)
            for row, is_blank in rows
        ]

    def summing(self, rows: Integers | slice = slice(None)) -> Any:
        """Groups × those rows: the sparse matrix that adds up each group's."""
        codes = self.codes[rows]
        layout = np.ones(len(codes)), codes, np.arange(len(codes) + 1)
        return sparse.csc_array(layout, shape=(self.count, len(codes)))

    @cached_property
    def _summing_all(self) -> Any:
        return self.summing()

    def means(self, x: Floats) -> Floats:
        """Groups × columns."""
        return np.asarray(self._summing_all @ x / self.sizes[:, None])

    def value_of_each(self, values: Floats) -> Floats:
        """One of each group's known values, or NaN if it has none."""
        each, is_known = np.full(self.count, np.nan), ~np.isnan(values)
        each[self.codes[is_known]] = values[is_known]
        return each


def candidates(table: pd.DataFrame, names: Sequence[str]) -> Iterator[RowGroups]:
    """Each of those columns that has enough levels, and repeats some. Fractions are no codes."""
    for name in names:
        column = table[name]
        if holds_numbers(column.head(100)) and (column.head(100).dropna() % 1).any():
            continue
        if _FEWEST_LEVELS <= column.nunique() < column.count():
            yield RowGroups.of(table, [name])


def is_constant_within(values: Floats, grouping: RowGroups, chance: float) -> bool:
    """Whether no group has two values, although rows taken at random surely would.

    The n known rows of a group all agree with probability Σ pⁿ, over the values' shares p.
    """
    is_known, each = ~np.isnan(values), grouping.value_of_each(values)
    if (each[grouping.codes] != values)[is_known].any():
        return False
    log_shares = np.log(np.unique(values[is_known], return_counts=True)[1] / is_known.sum())
    sizes, counts = np.unique(np.bincount(grouping.codes[is_known]).clip(1), return_counts=True)
    log_agree = [special.logsumexp(size * log_shares) for size in sizes]
    return bool(counts @ log_agree < math.log(chance))


def likeness(residuals: Floats, codes: Integers) -> float:
    """The evidence that residuals are alike within groups; 0 if it is too little to matter.

    It rests on the F ratio of a one-way analysis of variance, which estimates the design effect.
    """
    counts = np.bincount(codes)
    means, counts = (
        np.bincount(codes, residuals)[counts > 0] / counts[counts > 0],
        counts[counts > 0],
    )
    df_between, df_within = len(counts) - 1, len(codes) - len(counts)
    if df_between < 2 or df_within < df_between / 2:
        return 0.0
    within = max(float(residuals @ residuals - counts @ means**2), 1e-9) / df_within
    ratio = counts @ (means - residuals.mean()) ** 2 / df_between / within
    if ratio < _DESIGN_EFFECT or special.fdtrc(df_between, df_within, ratio) > _CHANCE:
        return 0.0
    return len(codes) * math.log1p(ratio * df_between / df_within) / math.sqrt(df_between)
