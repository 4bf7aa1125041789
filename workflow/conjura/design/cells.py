"""Empty cells: the combinations of an interaction's levels that no row has."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import DataError, listing
from conjura.design.variables import Category, Variable

_DEPENDENT = 1e-9  # the share of a column's sum of squares that earlier columns may leave
_MOST_NAMED = 5


@dataclass(frozen=True)
class EmptyCells:
    crossed: list[int]
    """The interaction's categories, by their places among the design's variables."""
    occupied: list[list[int]]
    """The codes of each cell that has rows."""
    omitted: list[str]
    """The columns of X that were left out."""

    @classmethod
    def find(
        cls, crossed: list[int], variables: Sequence[Variable], values: Sequence[Any]
    ) -> "EmptyCells | None":
        sizes = [len(cast(Category, variables[v]).levels) for v in crossed]
        codes = np.array([values[v] for v in crossed])
        if (codes < 0).any():  # a blank, which the fit refuses
            return None
        counts = np.bincount(np.ravel_multi_index(tuple(codes), sizes), minlength=math.prod(sizes))
        if counts.all():
            return None
        return cls(crossed, np.argwhere(counts.reshape(sizes)).tolist(), [])

    def contain(self, values: Sequence[Any]) -> Mask:
        """Which rows lie in an empty cell. A row with a blank lies in none."""
        codes = [values[v] for v in self.crossed]
        is_occupied = pd.MultiIndex.from_arrays(codes).isin(list(map(tuple, self.occupied)))
        return np.asarray(~is_occupied & (np.min(codes, axis=0) >= 0))

    def refuse(
        self, variables: Sequence[Variable], values: Sequence[Any], index: "pd.Index[Any]"
    ) -> None:
        if len(rows := np.flatnonzero(self.contain(values))):
            cell = self._name(variables, [values[v][rows[0]] for v in self.crossed])
            raise DataError(
                f"Row {index[rows[0]]} has {cell}, but no row of the fit had that combination, so "
                "the interaction has no estimate there. Leave the row out, or fit again with "
                "rows that have it or without the interaction."
            )

    def note(self, variables: Sequence[Variable]) -> str:
        places = (range(len(cast(Category, variables[v]).levels)) for v in self.crossed)
        empty = sorted(set(itertools.product(*places)) - set(map(tuple, self.occupied)))
        named = "; nor ".join(self._name(variables, cell) for cell in empty[:_MOST_NAMED])
        more = f"; nor {len(empty) - _MOST_NAMED:,} more" if len(empty) > _MOST_NAMED else ""
        return (
            f"No row has {named}{more}. So {listing(self.omitted, _MOST_NAMED)} cannot be "
            f"estimated and {'is' if len(self.omitted) == 1 else 'are'} left out, which can change "
            "what the other coefficients of those categories compare. An empty cell cannot be "
            "predicted."
        )

    def _name(self, variables: Sequence[Variable], cell: Sequence[int]) -> str:
        categories = (cast(Category, variables[v]) for v in self.crossed)
        pairs = zip(categories, cell, strict=True)
        return " with ".join(f"{one.factor.name} = {one.levels[code]!r}" for one, code in pairs)


def dependent_columns(columns: Mapping[str, Floats]) -> list[str]:
    """Those that are zero or a combination of earlier ones: Cholesky's method, skipping them."""
    x = np.array(list(columns.values()), dtype=float)
    gram = x @ x.T
    factor, rank, dependent = np.zeros_like(gram), 0, []
    for j, name in enumerate(columns):
        row = gram[j, j:] - factor[:rank, j] @ factor[:rank, j:]
        if row[0] <= _DEPENDENT * gram[j, j]:
            dependent.append(name)
        else:
            factor[rank, j:] = row / np.sqrt(row[0])
            rank += 1
    return dependent
