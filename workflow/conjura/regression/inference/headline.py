"""The one effect that answers a regression study: which predictor, what change, and how large."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.design.syntax import Logarithm, spelling
from conjura.regression.fitted import FittedModel
from conjura.regression.inference.effects import Averages, Population
from conjura.regression.inference.posterior import Posterior, summarise

RISE = 0.1  # of a logged predictor
_MOST_ROWS = 2000  # an even sample of these is enough for the digits of a sentence
_MOST_LEVELS = 6  # a category with more is taken for a control, such as a panel's years
_MOST_COMPARED = 50

Measure = Literal["amount", "percent", "points", "odds"]
Averager = Callable[[Callable[[Population], Averages], float], pd.DataFrame]
"""Gives the mean, sd and limits, at a level, of the averages that a function chooses."""


@dataclass(frozen=True)
class Change:
    """A change in one predictor."""

    column: str
    kind: Literal["levels", "ratio", "step", "range"]
    start: Any = 0
    end: Any = 0
    """For a step, its size. A ratio is always of 1 + RISE."""
    is_widest: bool = False
    """Whether these are the two levels, among more, that differ most."""

    def ends(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows before and after."""
        start, end = self.start, self.end
        if self.kind in ("ratio", "step"):
            values = rows[self.column].to_numpy(dtype=float)
            is_step = self.kind == "step"
            start = values - self.end / 2 if is_step else values
            end = values + self.end / 2 if is_step else values * (1 + RISE)
        return _with(rows, self.column, start), _with(rows, self.column, end)


@dataclass(frozen=True)
class LeadingEffect:
    """Plain values, so that a fit can hand it on."""

    change: Change | None
    """None if nothing varies: the estimate is then the mean response."""
    response: str
    measure: Measure
    estimate: Sequence[float]
    """Its centre and limits: in the response's units, in percent, in points, or an odds ratio."""
    event: str | None = None
    """The level whose chance is modelled, if the response has two."""
    is_rate: bool = False
    is_adjusted: bool = False
    clear: Sequence[str] = ()
    """The other predictors with an effect beyond chance."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "LeadingEffect":
        """The reverse of `dataclasses.asdict`."""
        return cls(**{**stored, "change": stored["change"] and Change(**stored["change"])})


@dataclass(frozen=True)
class Headline:
    fit: FittedModel
    level: float
    asked: Sequence[str] = ()
    """Columns or statements from the settings, which show what the user cares about."""
    pooled: tuple[Posterior, Averager] | None = None
    """What stands for the fit's own, if it is one of several to completed tables."""

    def effect(self) -> LeadingEffect:
        design, options = self.fit.model.design, self.fit.model.options
        change, response, levels = self._change(), design.response, design.response_levels
        measure, estimate = self._size(change) if change else self._overall()
        if change and change.kind == "levels":
            change = replace(change, start=str(change.start), end=str(change.end))
        return LeadingEffect(
            change,
            response.columns[0] if response.is_plain or self._log else response.name,
            measure,
            estimate.tolist(),
            str(levels[1]) if levels and self.fit.family == "binomial" else None,
            is_rate=bool(options.exposure or design.offsets) and self.fit.ratio == "rate ratio",
            is_adjusted=len(design.predictors) > 1,
            clear=[name for name in self._clear() if change and name != change.column],
        )

    @cached_property
    def _population(self) -> Population:
        return self.fit.population()

    @property
    def _posterior(self) -> Posterior:
        return self.pooled[0] if self.pooled else self.fit.model.posterior

    @property
    def _log(self) -> Logarithm | None:
        return Logarithm.of(self.fit.model.design.response)

    def _change(self) -> Change | None:
        """In the first column that was asked about, or else the first that is no mere control."""
        design, table = self.fit.model.design, self._population.table
        named = [
            column
            for text in map(spelling, self.asked)
            for term in sorted(design.formula_terms, key=lambda one: -len(one.name))
            for column in term.columns
            if spelling(term.name) in text or column == text
        ]
        varying = [name for name in design.predictors if table[name].nunique() > 1]
        few = [n for n in varying if not self._is_category(n) or table[n].nunique() <= _MOST_LEVELS]
        ordered = dict.fromkeys([*(name for name in named if name in varying), *few, *varying])
        changes = (
            self._of_levels(name) if self._is_category(name) else self._of_number(name)
            for name in ordered
        )
        return next(filter(self._is_estimable, filter(None, changes)), None)

    def _is_category(self, column: str) -> bool:
        values = self._population.table[column]
        is_coded = column in self.fit.model.design.categories
        return is_coded or values.dtype.kind not in "iuf" or values.nunique() == 2

    def _of_levels(self, column: str) -> Change | None:
        """From the level with the lowest response to that with the highest."""
        design, (rows, shares) = self.fit.model.design, _sample(self._population)
        counts = self._population.table[column].value_counts()
        levels = sorted(counts.index[counts > 0][:_MOST_COMPARED], key=str)
        if design.empty_cells:
            levels = [one for one in levels if design.estimable(_with(rows, column, one)).all()]
        if len(levels) < 2:
            return None
        each = np.array([self._columns(_with(rows, column, one), shares) for one in levels])
        ranks = np.argsort(each @ self._posterior.mean(), kind="stable")
        return Change(column, "levels", levels[ranks[0]], levels[ranks[-1]], len(levels) > 2)

    def _is_estimable(self, change: Change) -> bool:
        design, rows = self.fit.model.design, _sample(self._population)[0]
        return not design.empty_cells or all(design.estimable(t).all() for t in change.ends(rows))

    def _of_number(self, column: str) -> Change:
        terms = [term for term in self.fit.model.design.formula_terms if column in term.columns]
        factors = {one.name: one for term in terms for one in term.factors if column in one.columns}
        only, *others = factors.values()
        if not others and (log := Logarithm.of(only)) and not log.shift:
            return Change(column, "ratio")
        values = _sample(self._population)[0][column].to_numpy(dtype=float)
        low, high = np.quantile(values, [0.1, 0.9], method="nearest")
        low, high = (low, high) if low < high else (values.min(), values.max())
        if others or not (only.is_plain or only.name.startswith(("center(", "scale("))):
            return Change(column, "range", low, high)
        step = 10.0 ** math.floor(math.log10((high - low) / 2 or 1))
        is_whole = (values == np.round(values)).all()
        return Change(column, "step", end=max(step, 1) if is_whole else step)

    def _size(self, change: Change) -> tuple[Measure, Floats]:
        """From the coefficients where they say it all, so that it holds for groups not yet seen."""
        log, family = self._log, self.fit.family
        if family == "binomial":
            return "points", 100 * self._averaged(change)
        if log and log.shift:
            return "amount", self._averaged(change)
        rows, shares = _sample(self._population)
        before, after = (self._columns(table, shares) for table in change.ends(rows))
        size = summarise(self._posterior.linear((after - before)[None]), self.level)[0, [0, 2, 3]]
        if not (log or self.fit.ratio):
            return "amount", size
        ratio = np.exp(np.minimum((log.rate if log else 1) * size, 700))
        return ("odds", ratio) if family == "ordinal" else ("percent", 100 * (ratio - 1))

    def _overall(self) -> tuple[Measure, Floats]:
        mean = self._averaged(None)
        return ("points", 100 * mean) if self.fit.family == "binomial" else ("amount", mean)

    def _columns(self, rows: pd.DataFrame, shares: Floats) -> Floats:
        """The mean row of the design, in the posterior's terms."""
        design = self.fit.model.design
        mean = pd.Series(shares @ design.matrix(rows), design.terms)
        return np.asarray(mean[self._posterior.terms], float)

    def _averaged(self, change: Change | None) -> Floats:
        """The mean response over the rows, or its change, on the response's own scale."""

        def choose(population: Population) -> Averages:
            rows, shares = _sample(population)
            if change is None:
                return pd.Index([0]), [[(rows, shares)]]
            before, after = change.ends(rows)
            return pd.Index([0]), [[(after, shares), (before, -shares)]]

        if self.pooled:
            found = self.pooled[1](choose, self.level)
        else:
            found = self._population.table_of(choose(self._population), self.level)
        return np.asarray(found[["mean", "lower", "upper"]].iloc[0])

    def _clear(self) -> list[str]:
        """The predictors of each term that a joint test tells from zero."""
        places = self.fit.term_columns
        terms = [term for term in self.fit.model.design.formula_terms if places.get(term.name)]
        sds = np.sqrt(self._posterior.scale_matrix().diagonal())
        clear = (
            term
            for term in terms
            if (sds[places[term.name]] > 0).all()
            and self._posterior.test(places[term.name]).p_value < 1 - self.level
        )
        return list(dict.fromkeys(column for term in clear for column in term.columns))


def _sample(population: Population) -> tuple[pd.DataFrame, Floats]:
    table, weights = population.table, population.sampling_weights
    chosen = np.unique(np.linspace(0, len(table) - 1, _MOST_ROWS).round().astype(int))
    shares = np.ones(len(chosen)) if weights is None else weights[chosen]
    return table.iloc[chosen], shares / shares.sum()


def _with(rows: pd.DataFrame, column: str, value: Any) -> pd.DataFrame:
    moved = rows.copy(deep=False)
    moved[column] = value
    return moved
