"""One series on its regular grid."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.forecasting.series.blanks import fill_blanks
from conjura.forecasting.series.calendar import Holidays
from conjura.forecasting.series.frequency import Frequency
from conjura.forecasting.series.times import Stamps, on_the_wall

MANY_ZEROS = 0.05


@dataclass(frozen=True)
class Series:
    name: str
    """Its `by` values as text, which key its random stream; empty for a lone series."""
    values: Floats
    """One per step, and NaN where missing."""
    frequency: Frequency
    periods: tuple[float, ...]
    """The seasons on offer, shortest first."""
    regressors: Floats
    """(steps, k). It runs on past `values` as far as the future is given."""
    regressor_names: list[str]
    declared: tuple[float | None, float | None] = (None, None)
    key: tuple[str, ...] = ()
    """Its `by` values."""
    zone: tzinfo | None = None
    holidays: Holidays | None = None

    def before(self, end: int) -> "Series":
        """The series as it was known before step `end`."""
        return replace(self, values=self.values[:end])

    def after(self, start: int) -> "Series":
        """Without its first `start` steps."""
        values, regressors = self.values[start:], self.regressors[start:]
        return replace(
            self, values=values, regressors=regressors, frequency=self.frequency.after(start)
        )

    def observed(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    def wall_times(self, places: Integers) -> Stamps:
        return on_the_wall(self.frequency.at(places), self.zone)

    def is_never_negative(self) -> bool:
        """Whether no value has been, and no declared bound says that one could be."""
        return (self.declared[0] or 0) >= 0 and not (self.values < 0).any()

    def is_count(self) -> bool:
        return self.is_never_negative() and not (self.values > np.floor(self.values)).any()

    def trimmed(self) -> "Series":
        """Without the blanks at its end."""
        return self.before(len(self.values) - int(np.isnan(self.values[::-1]).argmin()))

    def window(self, end: int, depth: int) -> Floats:
        """The `depth` values before `end`, any blank interpolated from values before `end`."""
        window = self.values[end - depth : end]
        if not np.isnan(window).any():
            return window
        recent = self.values[
            max(end - depth - 3 * round(max(self.periods, default=depth)), 0) : end
        ]
        return fill_blanks(recent, self.periods)[-depth:]

    def windows(self, ends: Integers, depth: int, first: int | None = None) -> Floats:
        """The `window` before each end, or only its `first` values, as columns."""
        windows = self.values[ends + np.arange(-depth, 0)[:first, None]]
        for column in np.flatnonzero(np.isnan(windows).any(axis=0)):
            windows[:, column] = self.window(ends[column], depth)[:first]
        return np.asarray(windows)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest value that a forecast may take."""
        lower, upper = self.bounds_before(np.array([len(self.values)]))
        return lower.item(), upper

    def bounds_before(self, ends: Integers) -> tuple[Floats, float]:
        """As declared; but counts, and amounts that are often exactly zero, stay at or above it.

        Which the series is, is judged anew at each end: the lower bound is a column.
        """
        lower, upper = self.declared
        floors = np.full((len(ends), 1), -np.inf if lower is None else lower)
        if lower is None:
            y = self.values
            kinds = np.array([y < 0, y > np.floor(y), y == 0, ~np.isnan(y)])
            negative, fractional, zero, known = kinds.cumsum(axis=1)[:, ends - 1]
            floors[(negative == 0) & ((fractional == 0) | (zero >= MANY_ZEROS * known))] = 0
        return floors, np.inf if upper is None else upper

    def regressors_until(self, end: int) -> Floats:
        """The regressors of the first `end` steps; past blanks lie on a line between neighbours."""
        given = np.full((end, len(self.regressor_names)), np.nan)
        given[: len(self.regressors)] = self.regressors[:end]
        for name, column in zip(self.regressor_names, given.T, strict=True):
            blank = np.isnan(column)
            ahead = blank[len(self.values) :]
            if end > len(self.regressors) or (ahead.any() and blank[-1]):
                raise DataError(
                    f"The regressor {name!r} has future values for {(~ahead).sum():,} of the "
                    f"{len(ahead):,} steps ahead. Give them in `future`, or in rows after the "
                    "last value, with the value left blank."
                )
            column[blank] = np.interp(np.flatnonzero(blank), np.flatnonzero(~blank), column[~blank])
        return given
