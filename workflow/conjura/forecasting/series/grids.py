"""The kinds of regular grid. Each gives the time of any place on it, past or future."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, Literal

import numpy as np
import pandas as pd

from conjura.core.arrays import Integers
from conjura.forecasting.series.times import INSTANT, Stamps

SECOND = 1_000_000
HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
WEEK, YEAR = 7 * DAY, 365.25 * DAY
SINCE_MONDAY = 3 * DAY  # 1 January 1970 was a Thursday
ONE_DAY, _MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")

Grid = Callable[[Integers], Stamps]
DayRule = Literal["last", "last business", "first business"] | int
"""A day of each month. A number counts from 0, and stops at the month's last day."""


@dataclass(frozen=True)
class EvenGrid:
    """Equal steps, counted from the last time."""

    last: Any
    last_place: int
    step: Any
    late: Any
    """How far the grid lies after the last time, which may itself be off it."""
    grain: int
    """Times are rounded to a multiple of this, unless it is 0."""
    dtype: np.dtype[Any]

    def __call__(self, places: Integers) -> Stamps:
        since = self.late + (places - self.last_place) * self.step
        if self.grain:
            since = np.rint(since / self.grain).astype(np.int64) * self.grain
        return np.asarray(self.last + since).astype(self.dtype)


@dataclass(frozen=True)
class MonthGrid:
    """One day of each month, or of every few months."""

    months: Grid
    day: DayRule
    time_of_day: np.timedelta64

    def __call__(self, places: Integers) -> Stamps:
        return day_in(self.months(places).astype("datetime64[M]"), self.day) + self.time_of_day


@dataclass(frozen=True)
class DaysOfMonthGrid:
    """The same few days of every month, each counted from 0."""

    first: int
    days: Integers
    time_of_day: np.timedelta64

    def __call__(self, places: Integers) -> Stamps:
        months, which = np.divmod(places + self.first, len(self.days))
        return day_in(months.astype("datetime64[M]"), self.days[which]) + self.time_of_day


@dataclass(frozen=True)
class WeekGrid:
    """The same times of every week, in microseconds since Monday began."""

    first: int
    slots: Integers

    def __call__(self, places: Integers) -> Stamps:
        weeks, slot = np.divmod(places + self.first, len(self.slots))
        return np.asarray(weeks * WEEK + self.slots[slot] - SINCE_MONDAY).astype(INSTANT)


@dataclass(frozen=True)
class WallGrid:
    """A grid on the wall clock of a time zone, whose times are given in UTC."""

    local: Grid
    zone: tzinfo

    def __call__(self, places: Integers) -> Stamps:
        zoned = pd.DatetimeIndex(self.local(places)).tz_localize(
            self.zone, ambiguous=np.ones(len(places), bool), nonexistent="shift_forward"
        )
        return zoned.tz_convert(None).to_numpy(INSTANT)


def day_in(months: Stamps, rule: DayRule | Integers) -> Stamps:
    first, last = (
        months.astype("datetime64[D]"),
        (months + _MONTH).astype("datetime64[D]") - ONE_DAY,
    )
    if not isinstance(rule, str):
        return np.asarray(np.minimum(first + rule * ONE_DAY, last))
    if rule == "first business":
        return np.asarray(np.busday_offset(first, 0, roll="forward"))
    return np.asarray(last if rule == "last" else np.busday_offset(last, 0, roll="backward"))
