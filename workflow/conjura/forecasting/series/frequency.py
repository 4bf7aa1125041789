"""The regular grid that the times of a series lie on: its step, its holes and its seasons."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Integers
from conjura.core.errors import DataError
from conjura.forecasting.series.times import INSTANT, Stamps, Times
from conjura.forecasting.settings import Gaps

_SECOND = 1_000_000
_HOUR, _DAY = 3600 * _SECOND, 86_400 * _SECOND
_WEEK, _YEAR = 7 * _DAY, 365.25 * _DAY
_UNITS = {"week": _WEEK, "day": _DAY, "hour": _HOUR, "minute": 60 * _SECOND, "second": _SECOND}
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday
_SLACK = 0.3  # of a step: how far a time may lie from its place on the grid
_MOST_STEPS_A_ROW = 50
_MOST_ON_GRID = 0.85  # the share of times that shows a grid to be no accident
_LONGEST_SEASON = 20_000


@dataclass(frozen=True)
class Clock:
    """Places on a grid, counted from the first time."""

    stamps: Stamps
    places: Integers
    """The place of each stamp."""
    regular: Callable[[Integers], Stamps]
    """The time that the grid gives to any place."""
    step: str
    seasons: tuple[float, ...] = ()
    """The lengths, in steps, of the day, week and year, where they suit the step."""
    moved: int = 0
    """How many steps between times were rounded to fit the grid."""

    def at(self, places: Integers) -> Stamps:
        """The time at each place, past or future."""
        row = np.minimum(np.searchsorted(self.places, places), len(self.places) - 1)
        return np.where(self.places[row] == places, self.stamps[row], self.regular(places))

    def place_of(self, stamps: Stamps) -> Any:
        """Where some of its own stamps lie."""
        return self.places[np.searchsorted(self.stamps, stamps)]

    def only(self, stamps: Stamps) -> "Clock":
        """The same grid for some of its stamps, counted from the first of them."""
        places = self.place_of(stamps)
        return replace(self, stamps=stamps, places=places).after(places[0])

    def after(self, start: int) -> "Clock":
        """The same grid, counted from a later place."""
        kept, regular = self.places >= start, self.regular
        stamps, places = self.stamps[kept], self.places[kept] - start
        return replace(self, stamps=stamps, places=places, regular=lambda at: regular(at + start))


def refuse_repeats(stamps: Stamps, times: Times) -> None:
    repeated = np.unique(stamps[1:][stamps[1:] == stamps[:-1]])
    if len(repeated):
        more = f", as do {len(repeated) - 1:,} other times" if len(repeated) > 1 else ""
        raise DataError(
            f"The time {times.text(repeated[0])} occurs more than once{more}. If the table holds "
            "several series, name their column in `by`; if another column completes the time, "
            "such as an hour or a year, list both in `time`; if the clocks went back, give the "
            "times their offset; or else keep one row for each time."
        )


def infer_clock(stamps: Stamps, times: Times, gaps: Gaps) -> Clock:
    """The grid of sorted, distinct stamps."""
    if len(stamps) < 2:
        raise DataError("There is only one row, and a forecast needs at least 2 values.")
    try:
        clock = _in_zone(stamps, times.zone, _sparse if gaps == "zero" else _usual)
    except _OffGridError as error:
        if gaps != "ignore":
            earlier, later = map(times.text, stamps[error.row : error.row + 2])
            raise DataError(
                f"The times are not evenly spaced: the gap from {earlier} to {later} is no whole "
                "number of the usual step. Mend the times, or set gaps to `ignore` to take each "
                "row as one step."
            ) from None
        clock = _evenly(stamps, strict=False)
    skipped = int(clock.places[-1]) + 1 - len(stamps)
    if gaps == "ignore":
        regular, rows = clock.regular, np.arange(len(stamps))
        return replace(clock, places=rows, regular=lambda at: regular(at + skipped), moved=0)
    if skipped > _MOST_STEPS_A_ROW * len(stamps):
        row = int(np.diff(clock.places).argmax())
        raise DataError(
            f"The {len(stamps):,} times leave {skipped:,} holes in steps of {clock.step}; the "
            f"widest runs from {times.text(stamps[row])} to {times.text(stamps[row + 1])}. Mend "
            "the times, or set gaps to `ignore` to take each row as one step."
        )
    return clock


class _OffGridError(Exception):
    def __init__(self, row: int) -> None:
        self.row = row


def _sparse(stamps: Stamps) -> Clock:
    """Where most times have no row, the usual gap is not the step: seek one that they all fit."""

    def fits(clock: Clock) -> bool:
        return bool((clock.regular(clock.places) == stamps).mean() > _MOST_ON_GRID)

    if stamps.dtype.kind == "f":
        return _usual(stamps)
    with suppress(_OffGridError):
        if fits(clock := _usual(stamps)):
            return clock
    common = np.gcd.reduce(np.diff(stamps.view(np.int64)))
    if stamps.dtype.kind == "M":
        months = stamps.astype("datetime64[M]")
        if np.diff(months).astype(int).all() and fits(clock := _monthly(stamps, months, step=1)):
            return clock
        if common % _HOUR:
            return _usual(stamps)
    return _evenly(stamps, strict=True, step=common)


def _evenly(stamps: Stamps, *, strict: bool, step: Any = None) -> Clock:
    is_dated = stamps.dtype.kind == "M"
    ticks = stamps.view(np.int64) if is_dated else stamps
    gaps = np.diff(ticks)
    step = step or _step_of(gaps, is_dated=is_dated)
    counts = np.maximum(np.rint(gaps / step), 1)
    misfit = np.abs(gaps / step - counts)
    if strict and misfit.max() > _SLACK:
        raise _OffGridError(int(misfit.argmax()))
    places = np.append(0, np.cumsum(counts)).astype(np.intp)
    moved, mean_step = int((misfit > 0.02).sum()), (ticks[-1] - ticks[0]) / places[-1]
    in_year = round(1 / mean_step) if ticks.dtype.kind == "f" and 1000 < ticks[0] < 3000 else 0
    if in_year in (4, 12):  # decimal years, such as 1990.25, say their own season
        step = 1 / in_year
    elif ticks.dtype.kind == "f" or abs(mean_step - step) * places[-1] > _SLACK * step:
        step = mean_step  # no one gap adds up to the whole span
    grain = 0 if ticks.dtype.kind == "f" else np.gcd.reduce(gaps)
    # The latest time may itself be off the grid, as when a holiday moves a weekly reading.
    lates = np.sort((ticks - ticks[-1] - (places - places[-1]) * step)[-5:])
    late = lates[len(lates) // 2] if strict else 0

    def regular(at: Integers) -> Stamps:
        since = late + (at - places[-1]) * step
        if grain:
            since = np.rint(since / grain).astype(np.int64) * grain
        return np.asarray(ticks[-1] + since).astype(stamps.dtype)

    if is_dated:
        seasons = _seasons(_HOUR / step if step < 60 * _SECOND else 0, *_cycles(step))
        return Clock(stamps, places, regular, _duration(step), seasons, moved)
    return Clock(
        stamps, places, regular, f"{step:g}", _seasons(in_year * (in_year in (4, 12))), moved
    )


def _step_of(gaps: Stamps, *, is_dated: bool) -> Any:
    """The shortest gap if it is common and divides the rest, or else the median."""
    step = gaps.min()
    if (gaps % step == 0).all() and 10 * (gaps == step).sum() >= len(gaps):
        return step
    step = np.sort(gaps)[(len(gaps) - 1) // 2]
    if not is_dated:
        return step
    # Readings that come a little early or late are still meant to be round.
    unit = next((size for size in _UNITS.values() if step >= 0.95 * size), 1)
    nearest = unit * round(step / unit)
    return nearest if abs(nearest - step) < 0.05 * step else step


def _cycles(step: float) -> list[float]:
    return [_DAY / step, _WEEK / step, _YEAR / step]


def _seasons(*lengths: float) -> tuple[float, ...]:
    return tuple(float(length) for length in lengths if 2 <= length <= _LONGEST_SEASON)


def _duration(step: float) -> str:
    fitting = (unit for unit in _UNITS.items() if step % unit[1] == 0 or step > 10 * unit[1])
    name, size = next(fitting, ("second", _SECOND))
    return f"{step / size:g} {name}{'' if step == size else 's'}"


def _in_zone(stamps: Stamps, zone: tzinfo | None, infer: Callable[[Stamps], Clock]) -> Clock:
    if zone is None:
        return infer(stamps)
    wall = pd.DatetimeIndex(stamps, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy(INSTANT)
    gaps, wall_gaps = np.diff(stamps.view(np.int64)), np.diff(wall.view(np.int64))
    # Hours run on through a change of the clocks; days, shifts and opening hours follow the wall.
    step = gaps.min()
    runs_on = step < _DAY / 2 and not (gaps % step).any() and (gaps == step).mean() > 0.97
    if runs_on or wall_gaps.min() <= 0:
        return _evenly(stamps, strict=True)
    local = infer(wall)
    if local.step == _duration(step) and step <= _HOUR:
        return _evenly(stamps, strict=True)

    def regular(at: Integers) -> Stamps:
        zoned = pd.DatetimeIndex(local.regular(at)).tz_localize(
            zone, ambiguous=np.ones(len(at), bool), nonexistent="shift_forward"
        )
        return zoned.tz_convert(None).to_numpy(INSTANT)

    return replace(local, stamps=stamps, regular=regular)


def _usual(stamps: Stamps) -> Clock:
    if stamps.dtype.kind != "M":
        return _evenly(stamps, strict=True)
    gaps = np.diff(stamps.view(np.int64))
    in_weeks = len(gaps) > 2 and (gaps == gaps[0]).all() and gaps[0] % _WEEK == 0
    months = stamps.astype("datetime64[M]")
    if gaps.min() >= 25 * _DAY and not in_weeks and np.diff(months).min().astype(int) > 0:
        return _monthly(stamps, months)
    return _twice_monthly(stamps, months) or _opening_times(stamps) or _evenly(stamps, strict=True)


def _monthly(stamps: Stamps, months: Stamps, step: int | None = None) -> Clock:
    counted = _evenly(months.astype(np.int64), strict=True, step=step)
    days = stamps.astype("datetime64[D]")
    day_numbers, time_of_day = days - months.astype("datetime64[D]"), stamps[-1] - days[-1]

    usual = np.sort(day_numbers)[len(days) // 2]
    rules: list[Callable[[Stamps], Stamps]] = [
        _last_day,
        lambda months: np.minimum(months.astype("datetime64[D]") + usual, _last_day(months)),
        lambda months: np.busday_offset(_last_day(months), 0, roll="backward"),
        lambda months: np.busday_offset(months.astype("datetime64[D]"), 0, roll="forward"),
    ]
    day_in = max(rules, key=lambda rule: int((rule(months) == days).sum()))
    size = round(float(counted.step))
    names = {1: "1 month", 3: "1 quarter", 12: "1 year"}
    return Clock(
        stamps,
        counted.places,
        lambda at: day_in(counted.regular(at).astype("datetime64[M]")) + time_of_day,
        names.get(size, f"{size} months"),
        _seasons(12 / size),
        counted.moved,
    )


def _last_day(months: Stamps) -> Stamps:
    return np.asarray((months + 1).astype("datetime64[D]") - 1)


def _twice_monthly(stamps: Stamps, months: Stamps) -> Clock | None:
    """Two days of every month, such as the 1st and the 15th, or the 15th and the last."""
    if len(stamps) < 6 or np.diff(stamps.view(np.int64)).min() < 10 * _DAY:
        return None
    days = stamps.astype("datetime64[D]")
    numbers = np.where(days == _last_day(months), 30, (days - months).astype(np.int64))
    pair, half = np.unique(numbers, return_inverse=True)
    if len(pair) != 2 or pair[1] - pair[0] < 10:
        return None
    counted = 2 * months.astype(np.int64) + half

    def regular(at: Integers) -> Stamps:
        count, which = np.divmod(at + counted[0], 2)
        month = count.astype("datetime64[M]")
        day = np.minimum(month.astype("datetime64[D]") + pair[which], _last_day(month))
        return np.asarray(day + (stamps[-1] - days[-1]))

    return Clock(stamps, counted - counted[0], regular, "half a month", _seasons(24))


def _opening_times(stamps: Stamps) -> Clock | None:
    """Business days or opening hours: a grid without the days and hours that never occur."""
    ticks = stamps.view(np.int64) + _EPOCH_WEEKDAY * _DAY
    gaps = np.diff(ticks)
    step = int(gaps.min())
    if _DAY % step or (gaps % step).any() or (gaps == step).all():
        return None
    days, in_day = np.divmod(ticks, _DAY)
    span = int(days[-1] - days[0]) + 1
    weekdays, hours = np.unique(days % 7), np.unique(in_day)
    skips_weekend = weekdays.max() < 5 and days[-1] // 7 > days[0] // 7 and len(stamps) > 5
    if span < 21:
        weekdays = np.arange(5 if skips_weekend else 7)
    if span < 3:
        hours = np.arange(in_day[0] % step, _DAY, step)
    slots = (weekdays[:, None] * _DAY + hours).ravel()
    counted = ticks // _WEEK * len(slots) + np.searchsorted(slots, ticks % _WEEK)
    places = (counted - counted[0]).astype(np.intp)
    if len(slots) == _WEEK // step or len(stamps) < 0.7 * places[-1]:
        return None

    def regular(at: Integers) -> Stamps:
        weeks, slot = np.divmod(at + counted[0], len(slots))
        return np.asarray(weeks * _WEEK + slots[slot] - _EPOCH_WEEKDAY * _DAY).astype(INSTANT)

    in_week = len(slots) if len(weekdays) > 1 else 0
    name = "1 business day" if step == _DAY else f"{_duration(step)} of opening time"
    seasons = _seasons(len(hours), in_week, len(slots) * _YEAR / _WEEK)
    return Clock(stamps, places, regular, name, seasons)
