"""A regression's answer in one sentence: what the predictor of interest does to the response."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.design.syntax import Logarithm, spelling
from conjura.display.certainty import with_interval
from conjura.display.digits import number, percent
from conjura.display.labels import name_and_unit
from conjura.regression.effects import Population

_MOST_ROWS = 2000
_MOST_LEVELS = 6  # a category with more is taken for a control, such as a panel's years
_RISE = 0.1


@dataclass(frozen=True)
class Headline:
    population: Population
    labels: Mapping[str, str]
    level: float
    asked: tuple[str, ...] = ()
    """Columns or statements from the settings, which show what the user cares about."""

    def text(self) -> str:
        design, column = self.population.predictor.design, self._column()
        if column is None:
            return self._overall()
        change = self._of_level(column) if self._is_category(column) else self._of_number(column)
        is_adjusted = len(self.population.predictor.columns) > 1 or bool(design.offsets)
        return f"{change}{', other things in the model being equal' * is_adjusted}."

    def _column(self) -> str | None:
        """The first that was asked about; or else the formula's first that is no mere control."""
        design, table = self.population.predictor.design, self.population.table
        named = [
            column
            for text in map(spelling, self.asked)
            for term in sorted(design.formula_terms, key=lambda one: -len(one.name))
            for column in term.columns
            if spelling(term.name) in text or column == text
        ]
        varying = [name for name in design.predictors if table[name].nunique() > 1]
        few = [n for n in varying if not self._is_category(n) or table[n].nunique() <= _MOST_LEVELS]
        return next(iter([*(name for name in named if name in varying), *few, *varying]), None)

    def _is_category(self, column: str) -> bool:
        values = self.population.table[column]
        is_coded = column in self.population.predictor.design.categories
        return is_coded or values.dtype.kind not in "iuf" or values.nunique() == 2

    def _overall(self) -> str:
        rows, shares = self._rows()
        mean, _, lower, upper = self._average([(rows, shares)], original_scale=True)
        name, unit = self._response()
        if self._event:
            chance = with_interval(100 * mean, 100 * lower, 100 * upper, self.level, "%")
            return f"The chance that {self._event} is {chance}."
        return f"The mean of {name} is {with_interval(mean, lower, upper, self.level, unit)}."

    def _of_level(self, column: str) -> str:
        """The two levels that differ most."""
        rows, shares = self._rows()
        counts = self.population.table[column].value_counts()
        levels = sorted(counts.index[counts > 0][:50], key=str)
        design = self.population.predictor.design
        if design.empty_cells:
            possible = [design.estimable(rows.assign(**{column: one})).all() for one in levels]
            levels = [one for one, is_possible in zip(levels, possible, strict=True) if is_possible]
            if len(levels) < 2:
                return self._overall().removesuffix(".")
        each = [[(_with(rows, column, one), shares)] for one in levels]
        means = self.population.predictor.averages(each, self.level, original_scale=False)[:, 0]
        low, high = levels[int(means.argmin())], levels[int(means.argsort(kind="stable")[-1])]
        name = name_and_unit(column, self.labels)[0]
        widest = " (the two that differ most)," if len(levels) > 2 else ","
        gain = self._gain(column, low, high)
        return f"Where {name} is {high} and not {low}{widest} there is {gain}"

    def _of_number(self, column: str) -> str:
        design, (name, unit) = self.population.predictor.design, name_and_unit(column, self.labels)
        terms = [term for term in design.formula_terms if column in term.columns]
        factors = {one.name: one for term in terms for one in term.factors if column in one.columns}
        values = self._rows()[0][column].to_numpy(dtype=float)
        only, *others = factors.values()
        if not others and (log := Logarithm.of(only)) and not log.shift:
            gain = self._gain(column, values, values * (1 + _RISE))
            return f"{percent(_RISE)} more {name} goes with {gain}"
        low, high = np.quantile(values, [0.1, 0.9], method="nearest")
        low, high = (low, high) if low < high else (values.min(), values.max())
        if not others and (only.is_plain or only.name.startswith(("center(", "scale("))):
            step = 10.0 ** math.floor(math.log10((high - low) / 2 or 1))
            step = max(step, 1) if (values == np.round(values)).all() else step
            rise = f"{number(step)} {unit}".strip()
            gain = self._gain(column, values - step / 2, values + step / 2)
            return f"A rise of {rise} in {name} goes with {gain}"
        ends = f"{number(low, 3)} to {number(high, 3)} {unit}".strip()
        gain = self._gain(column, low, high)
        return f"A rise in {name} from {ends}, along a curve, goes with {gain}"

    def _gain(self, column: str, start: Any, end: Any) -> str:
        """Such as "8.5% (95% interval 8.1 to 8.9) more food spending"."""
        rows, shares = self._rows()
        change = [(_with(rows, column, end), shares), (_with(rows, column, start), -shares)]
        log = Logarithm.of(self.population.predictor.design.response)
        is_ratio = log is not None and not log.shift
        mean, _, *ends = self._average(change, original_scale=not is_ratio)
        values, (name, unit) = np.array([mean, *ends]), self._response()
        if log and is_ratio:
            values, unit = 100 * np.expm1(np.minimum(log.rate * values, 700)), "%"
        elif self._event:
            values, unit = 100 * values, "percentage points"
            name = f"chance that {self._event}"
        if values[1] < 0 < values[2]:
            change_of = with_interval(values[0], values[1], values[2], self.level, unit)
            return f"no clear change in {'the ' * bool(self._event)}{name}: {change_of}"
        centre, lower, upper = np.abs(values[[0, 1, 2] if mean > 0 else [0, 2, 1]])
        size = with_interval(centre, lower, upper, self.level, unit)
        return f"{size} {'more' if mean > 0 else 'less'} {name}"

    @property
    def _event(self) -> str:
        """Such as "low is 1", if the response has two values."""
        levels = self.population.predictor.design.response_levels
        return f"{self._response()[0]} is {levels[1]}" if levels and len(levels) == 2 else ""

    def _response(self) -> tuple[str, str]:
        response = self.population.predictor.design.response
        is_own = response.is_plain or Logarithm.of(response)
        return name_and_unit(response.columns[0] if is_own else response.name, self.labels)

    def _rows(self) -> tuple[pd.DataFrame, Floats]:
        """An even sample, which is enough for the two digits of a sentence."""
        table, weights = self.population.table, self.population.sampling_weights
        chosen = np.unique(np.linspace(0, len(table) - 1, _MOST_ROWS).round().astype(int))
        shares = np.ones(len(chosen)) if weights is None else weights[chosen]
        return table.iloc[chosen], shares / shares.sum()

    def _average(self, parts: list[tuple[pd.DataFrame, Floats]], *, original_scale: bool) -> Floats:
        predictor = self.population.predictor
        return np.asarray(predictor.averages([parts], self.level, original_scale=original_scale)[0])


def _with(rows: pd.DataFrame, column: str, value: Any) -> pd.DataFrame:
    moved = rows.copy(deep=False)
    moved[column] = value
    return moved
