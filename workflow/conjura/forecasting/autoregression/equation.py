"""The design of an explicit autoregression: its terms, its rows, and its form on levels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from conjura.core import limits
from conjura.core.arrays import Floats, Integers
from conjura.core.errors import LimitError, SettingsError
from conjura.design.syntax import INTERCEPT
from conjura.forecasting.recursion import changes_over
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Forecasting
from conjura.probability.numerics.mixture import Mixture
from conjura.regression.gaussian.posterior import GaussianPosterior
from conjura.regression.gaussian.statistics import SufficientStatistics, reduce


def fourier_terms(period: float, pairs: int, steps: Integers) -> dict[str, Floats]:
    """Cosines and sines of the first harmonics, as far as steps can tell them apart."""
    columns: dict[str, Floats] = {}
    for harmonic in range(1, min(pairs, int(period // 2)) + 1):
        angle = 2 * np.pi * (harmonic * steps % period) / period
        columns[f"cos{harmonic}_{period:g}"] = np.cos(angle)
        if 2 * harmonic < period:
            columns[f"sin{harmonic}_{period:g}"] = np.sin(angle)
    return columns


@dataclass(frozen=True)
class LagEquation:
    """w[t] = intercept + Σ β[l] w[t - l] + other terms + noise, where w is the differenced series.

    Regressors are differenced with the series. Trend and seasons enter as they are.
    """

    series: Series
    settings: Forecasting
    lags: Integers

    @classmethod
    def of(cls, series: Series, settings: Forecasting) -> "LagEquation":
        equation = cls(series, settings, np.array(sorted(settings.lags or []), np.intp))
        if len(equation.terms) > limits.DESIGN_COLUMNS:
            raise LimitError(
                f"The model has {len(equation.terms):,} coefficients; the limit is "
                f"{limits.DESIGN_COLUMNS:,}. Use Fourier terms for a long season."
            )
        return equation

    @cached_property
    def terms(self) -> list[str]:
        lagged = [f"lag{lag}" for lag in self.lags]
        return [INTERCEPT, *lagged, *self._calendar(np.arange(0)), *self.series.regressor_names]

    @property
    def lag_columns(self) -> Integers:
        return np.arange(len(self.lags)) + 1

    @property
    def other_columns(self) -> Integers:
        return np.append(0, np.arange(len(self.lags) + 1, len(self.terms)))

    @property
    def depth(self) -> int:
        """How many earlier values one step depends on."""
        return int(self.lags.max(initial=0)) + sum(self.settings.difference)

    @cached_property
    def response(self) -> Floats:
        return self.differenced(self.series.values)

    def differenced(self, values: Floats) -> Floats:
        """Along the first axis, with NaN where a difference has no earlier term."""
        for lag in self.settings.difference:
            values = changes_over(values, lag)
        return values

    def outside(self, end: int) -> Floats:
        """The predictors other than lags, for the steps before `end`."""
        regressors = self.differenced(self.series.regressors_until(end))
        return np.column_stack([np.ones(end), *self._calendar(np.arange(end)).values(), regressors])

    @cached_property
    def _past_outside(self) -> Floats:
        return self.outside(len(self.series.values))

    @cached_property
    def usable(self) -> Integers:
        """The steps whose row has no blank."""
        known = ~np.isnan(self.response)
        usable = known & (np.arange(len(known)) >= self.depth)
        for lag in self.lags:
            usable[lag:] &= known[:-lag]
        usable &= ~np.isnan(self.differenced(self.series.regressors[: len(known)])).any(axis=1)
        return np.flatnonzero(usable)

    def rows(self, steps: Integers) -> Floats:
        """[X y] at those steps."""
        rows = np.empty((len(steps), len(self.terms) + 1), order="F")
        self._fill(steps, rows)
        return rows

    def _fill(self, steps: Integers, rows: Floats) -> None:
        rows[:, self.other_columns] = self._past_outside.take(steps, axis=0)
        for column, lag in zip([*self.lag_columns, -1], [*self.lags, 0], strict=True):
            rows[:, column] = self.response.take(steps - lag)

    def factor(self, end: int) -> SufficientStatistics:
        """The reduced rows of the usable steps before `end`."""
        steps = self.usable[self.usable < end]

        def fill(part: slice, block: Floats) -> None:
            self._fill(steps[part], block)

        return reduce(fill, len(steps), len(self.terms) + 1, None, intercept=len(steps) > 0)

    def on_levels(self, coefficients: Floats) -> tuple[Integers, Floats]:
        """The lags of y itself, and their slopes (lags, draws), once differences are undone."""
        lags = np.append(0, self.lags)
        slopes = coefficients.T[: len(lags)].copy()
        slopes[0] = -1
        for step in self.settings.difference:
            joined = np.union1d(lags, lags + step)
            product = np.zeros((len(joined), len(coefficients)))
            product[joined.searchsorted(lags)] = slopes
            product[joined.searchsorted(lags + step)] -= slopes
            lags, slopes = joined, product
        return lags[1:], slopes[1:]

    def next_step(self, posterior: GaussianPosterior, end: int) -> Mixture:
        """The exact distribution of the value at `end`, given the values before it."""
        changes = self.differenced(np.append(self.series.window(end, self.depth), 0))
        outside = self.outside(end + 1)[-1]
        row = np.concatenate([outside[:1], changes[-1 - self.lags], outside[1:]])
        change = posterior.predictive(row[None])[0]
        return replace(change, locations=change.locations - changes[-1])

    def _calendar(self, steps: Integers) -> dict[str, Floats]:
        settings, periods = self.settings, self.series.periods
        columns: dict[str, Floats] = {"trend": (steps + 1).astype(float)} if settings.trend else {}
        if (settings.seasonal or settings.fourier) and not periods:
            raise SettingsError(
                "seasonal and fourier need a season: give period, or dates in time."
            )
        if settings.seasonal:
            if not periods[0].is_integer() or periods[0] > limits.DESIGN_COLUMNS:
                raise SettingsError(
                    f"seasonal needs a short, whole period, not {periods[0]:g}. Use fourier."
                )
            phase = steps % int(periods[0])
            columns |= {
                f"season{k + 1}": (phase == k).astype(float) for k in range(1, int(periods[0]))
            }
        pairs = settings.fourier
        if isinstance(pairs, int):
            pairs = [pairs * (period == periods[-1]) for period in periods]
        if len(pairs) != len(periods):
            raise SettingsError(
                f"fourier lists {len(pairs)} numbers, and needs one for each period, shortest "
                f"first: {', '.join(f'{period:g}' for period in periods)}."
            )
        for period, count in zip(periods, pairs, strict=True):
            columns |= fourier_terms(period, count, steps)
        return columns
