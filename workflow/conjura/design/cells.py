"""Empty cells: the combinations of an interaction's levels that no row has."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import DataError, listing
from conjura.design.levels import Level
from conjura.design.variables import Category, Variable

_DEPENDENT = 1e-9  # the share of a column's sum of squares that earlier columns may leave
_MOST_NAMED = 5


@dataclass(frozen=True)
class EmptyCells:
    crossed: list[int]
    """The interaction's categories and 0/1 columns, by their places among the variables."""
    occupied: list[list[int]]
    """The codes of each cell that has rows."""
    omitted: list[str]
    """The columns of X that were left out."""

    @classmethod
    def find(
        cls, term: Sequence[int], variables: Sequence[Variable], values: Sequence[Any]
    ) -> "EmptyCells | None":
        if len(term) < 2:
            return None
        crossed = [v for v in term if isinstance(variables[v], Category) or _is_switch(values[v])]
        if len(crossed) < 2:
            return None
        sizes = [len(_levels(variables[v])) for v in crossed]
        codes = np.array([values[v].ravel() for v in crossed], dtype=np.intp)
        if (codes < 0).any():  # a blank, which the fit refuses
            return None
        counts = np.bincount(np.ravel_multi_index(tuple(codes), sizes), minlength=math.prod(sizes))
        if counts.all():
            return None
        return cls(crossed, np.argwhere(counts.reshape(sizes)).tolist(), [])

    def contain(self, values: Sequence[Any]) -> Mask:
        """Which rows lie in an empty cell. A row with a blank lies in none."""
        return np.asarray(np.any([is_empty for _, is_empty in self._cells_of(values)], axis=0))

    def _cells_of(self, values: Sequence[Any]) -> Iterator[tuple[Sequence[Integers], Mask]]:
        """The rows' cells, and which are empty. A value other than 0 or 1 lies in both of those."""
        occupied = list(map(tuple, self.occupied))
        for codes in itertools.product(*(_codes(values[v]) for v in self.crossed)):
            is_occupied = pd.MultiIndex.from_arrays(codes).isin(occupied)
            yield codes, ~is_occupied & (np.min(codes, axis=0) >= 0)

    def refuse(
        self, variables: Sequence[Variable], values: Sequence[Any], index: "pd.Index[Any]"
    ) -> None:
        for codes, is_empty in self._cells_of(values):
            if not len(rows := np.flatnonzero(is_empty)):
                continue
            cell = self._name(variables, [one[rows[0]] for one in codes])
            raise DataError(
                f"Row {index[rows[0]]} has {cell}, but no row of the fit had that combination, so "
                "the interaction has no estimate there. Leave the row out, or fit again with "
                "rows that have it or without the interaction."
            )

    def note(self, variables: Sequence[Variable]) -> str:
        places = (range(len(_levels(variables[v]))) for v in self.crossed)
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
        pairs = zip((variables[v] for v in self.crossed), cell, strict=True)
        return " with ".join(f"{one.factor.name} = {_levels(one)[code]!r}" for one, code in pairs)


def _is_switch(values: Floats) -> bool:
    """Whether a numeric variable is one column of 0 and 1, as a boolean is."""
    ones, others = int(np.count_nonzero(values == 1)), int(np.count_nonzero(values))
    return values.shape[1] == 1 and 0 < ones == others < len(values)


def _levels(variable: Variable) -> Sequence[Level]:
    return variable.levels if isinstance(variable, Category) else (0, 1)


def _codes(values: Any) -> list[Integers]:
    """A category's codes; or the lower and the upper code that a number draws on."""
    if values.ndim == 1:
        return [values]
    numbers = values[:, 0]
    return [np.where(np.isnan(numbers), -1, is_on) for is_on in (numbers == 1, numbers != 0)]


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
