"""Average marginal effects and marginal means, as weighted sums of the mean response."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import LimitError, SettingsError, listing, suggest
from conjura.design.levels import factorize
from conjura.design.transforms import holds_numbers
from conjura.regression.inference.contrasts import baselines
from conjura.regression.inference.prediction import Average, Predictor
from conjura.regression.inputs.rows import weight_columns

_STEP = 1e-5
_MOST_LEVELS = 500
_MOST_CELLS = 1_000_000
Averages = tuple["pd.Index[Any]", list[Average]]


@dataclass(frozen=True)
class Population:
    """The rows over which a model's predictions are averaged."""

    predictor: Predictor
    table: pd.DataFrame
    sampling_weights: Floats | None = None

    @property
    def _shares(self) -> Floats:
        given = np.ones(len(self.table)) if self.sampling_weights is None else self.sampling_weights
        return np.asarray(given / given.sum())

    def table_of(
        self, averages: Averages, level: float, *, original_scale: bool = True
    ) -> pd.DataFrame:
        index, each = averages
        values = self.predictor.averages(each, level, original_scale=original_scale)
        return pd.DataFrame(values, index, ["mean", "sd", "lower", "upper"])

    def effects(self, column: str) -> Averages:
        """The mean of ∂E[y]/∂x over the rows; for a category, of each level less the baseline."""
        self._require([column])
        values, shares = self.table[column], self._shares
        if self._is_category(column):
            baseline, *others = self._levels(column)
            name = pd.Index(others, name=column)
            return name, [self._change(column, baseline, level, shares) for level in others]
        index, numbers = pd.Index([column], name="term"), values.to_numpy(dtype=float)
        if np.isin(numbers, (0, 1)).all():
            return index, [self._change(column, 0.0, 1.0, shares)]
        # A step in proportion to the value stays clear of a logarithm's zero.
        spread = numbers.std() or 1.0
        step = _STEP * np.where(numbers == 0, spread, np.minimum(np.abs(numbers), spread))
        step = np.maximum(step, 1e4 * np.spacing(numbers))
        below, above = numbers - step, numbers + step
        return index, [self._change(column, below, above, shares / (above - below))]

    def _change(self, column: str, start: Any, end: Any, multipliers: Floats) -> Iterator[Any]:
        for value, sign in ((end, 1), (start, -1)):
            moved = self.table.copy(deep=False)
            moved[column] = value
            yield moved, sign * multipliers

    def means(self, columns: Sequence[str]) -> Averages:
        """At each level, the mean over the other categories' cells, with numbers at their mean."""
        self._require(columns)
        named = self.predictor.weights if isinstance(self.predictor.weights, str) else None
        held = dict.fromkeys([*self.predictor.columns, *weight_columns(named, self.table)])
        chosen = {name: self._levels(name) for name in columns}
        others = {name: self._held_at(name) for name in held if name not in chosen}
        if math.prod(map(len, (chosen | others).values())) > _MOST_CELLS:
            many = [name for name, levels in (chosen | others).items() if len(levels) > 1]
            raise LimitError(
                f"The levels of {listing(many)} make over {_MOST_CELLS:,} combinations to average. "
                "Ask for effects instead."
            )
        grid = pd.DataFrame(list(itertools.product(*others.values())), columns=list(others))
        shares = np.full(len(grid), 1 / len(grid))
        index = pd.MultiIndex.from_product(list(chosen.values()), names=list(chosen))
        each: list[Average] = [
            [(grid.assign(**dict(zip(chosen, cell, strict=True))), shares)] for cell in index
        ]
        return index if len(columns) > 1 else index.get_level_values(0), each

    def differences(self, columns: Sequence[str]) -> Averages:
        """Each marginal mean less each earlier one."""
        index, each = self.means(columns)
        if len(index) ** 2 > 20 * _MOST_LEVELS:
            raise LimitError(f"{listing(columns)} has too many pairs of levels. Ask for means.")
        names = [" ".join(map(str, cell)) if len(columns) > 1 else str(cell) for cell in index]
        pairs = list(itertools.combinations(range(len(index)), 2))
        labels = pd.Index([f"{names[b]} - {names[a]}" for a, b in pairs], name=" ".join(columns))
        return labels, [[*each[b], *((grid, -w) for grid, w in each[a])] for a, b in pairs]

    def _require(self, columns: Sequence[str]) -> None:
        design = self.predictor.design
        known = design.predictors
        if not columns:
            raise SettingsError(f"Name a predictor. {suggest('', known)}")
        for name in columns:
            if name not in known and name in (term.name for term in design.group_terms):
                raise SettingsError(
                    f"{name!r} is a grouping, and effects and means average over all groups. "
                    "Ask for its groups, or predict a row in each."
                )
            if name not in known and name in self.predictor.categories:
                raise SettingsError(
                    f"{name!r} is absorbed, so its own effects are not shown. Make it a term of "
                    "the formula, or predict a row at each level."
                )
            if name not in known:
                raise SettingsError(
                    f"The formula has no predictor {name!r}. {suggest(name, known)}"
                )

    def _is_category(self, name: str) -> bool:
        values = self.table[name]
        is_number = holds_numbers(values) and values.dtype.kind != "b"
        return name in self.predictor.categories or not is_number

    def _levels(self, name: str) -> list[Any]:
        levels = list(factorize(self.table[name])[1])
        if len(levels) > _MOST_LEVELS:
            raise LimitError(
                f"{name!r} has {len(levels):,} different values, and the limit is {_MOST_LEVELS}. "
                "For a number, ask for its effect, or predict at the values of interest."
            )
        _, baseline = baselines(self.predictor.design).get(name, ("", None))
        return sorted(levels, key=lambda level: str(level) != str(baseline))

    def _held_at(self, name: str) -> list[Any]:
        if self._is_category(name):
            return list(factorize(self.table[name])[1])
        return [float(self._shares @ self.table[name].to_numpy(dtype=float))]
