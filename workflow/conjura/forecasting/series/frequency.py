"""The regular grid that the times of a series lie on: its step, its holes and its seasons."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np

from conjura.core.arrays import Integers
from conjura.core.errors import DataError
from conjura.forecasting.series.grids import (
    DAY,
    HOUR,
    SECOND,
    SINCE_MONDAY,
    WEEK,
    YEAR,
    DayRule,
    DaysOfMonthGrid,
    EvenGrid,
    Grid,
    MonthGrid,
    WallGrid,
    WeekGrid,
    day_in,
)
from conjura.forecasting.series.times import Stamps, Times, on_the_wall
from conjura.forecasting.settings import Gaps

_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60 * SECOND, "second": SECOND}
_SLACK = 0.3  # of a step: how far a time may lie from its place on the grid
_MOST_STEPS_A_ROW = 50
_MOST_ON_GRID = 0.85  # the share of times that shows a grid to be no accident
_MOST_DAYS_OF_MONTH = 15
_LONGEST_SEASON = 20_000


@dataclass(frozen=True)
class Frequency:
    """Places on a grid, counted from the first time."""

    stamps: Stamps
    places: Integers
    """The place of each stamp."""
    grid: Grid
    step: str
    seasons: tuple[float, ...] = ()
    """The lengths, in steps, of the day, week and year, where they suit the step."""
    moved: int = 0
    """How many steps between times were rounded to fit the grid."""
    offset: int = 0
    """The grid's own number for place 0."""

    def regular(self, places: Integers) -> Stamps:
        """The time that the grid gives to any place."""
        return self.grid(places + self.offset)

    def at(self, places: Integers) -> Stamps:
        """The time at each place, past or future."""
        row = np.minimum(np.searchsorted(self.places, places), len(self.places) - 1)
        return np.where(self.places[row] == places, self.stamps[row], self.regular(places))

    def is_daily(self) -> bool:
        return self.step in ("1 day", "1 business day")

    def place_of(self, stamps: Stamps) -> Any:
        """Where some of its own stamps lie."""
        return self.places[np.searchsorted(self.stamps, stamps)]

    def only(self, stamps: Stamps) -> "Frequency":
        """The same grid for some of its stamps, counted from the first of them."""
        places = self.place_of(stamps)
        return replace(self, stamps=stamps, places=places).after(places[0])

    def after(self, start: int) -> "Frequency":
        """The same grid, counted from a later place."""
        kept = self.places >= start
        stamps, places = self.stamps[kept], self.places[kept] - start
        return replace(self, stamps=stamps, places=places, offset=self.offset + start)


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


def infer_frequency(stamps: Stamps, times: Times, gaps: Gaps) -> Frequency:
    """The grid of sorted, distinct stamps."""
    if len(stamps) < 2:
        raise DataError("There is only one row, and a forecast needs at least 2 values.")
    if gaps != "ignore":
        _refuse_lone_time(stamps, times, is_sparse=gaps == "zero")
    try:
        frequency = _in_zone(stamps, times.zone, _sparse if gaps == "zero" else _usual)
    except _OffGridError as error:
        if gaps != "ignore":
            earlier, later = map(times.text, stamps[error.row : error.row + 2])
            raise DataError(
                f"The times are not evenly spaced: the gap from {earlier} to {later} is no whole "
                "number of the usual step. Mend the times, or set gaps to `ignore` to take each "
                "row as one step."
            ) from None
        frequency = _evenly(stamps, strict=False)
    skipped = int(frequency.places[-1]) + 1 - len(stamps)
    if gaps == "ignore":
        return replace(frequency, places=np.arange(len(stamps)), offset=skipped, moved=0)
    if skipped > _MOST_STEPS_A_ROW * len(stamps):
        row = int(np.diff(frequency.places).argmax())
        raise DataError(
            f"The {len(stamps):,} times leave {skipped:,} holes in steps of {frequency.step}; the "
            f"widest runs from {times.text(stamps[row])} to {times.text(stamps[row + 1])}. Mend "
            "the times, or set gaps to `ignore` to take each row as one step."
        )
    return frequency


def _refuse_lone_time(stamps: Stamps, times: Times, *, is_sparse: bool) -> None:
    """A first or last time that is far from all others is most often a mistyped year."""
    gaps = np.diff(stamps).astype(float)
    for end, near, others in ((0, 1, gaps[1:]), (-1, -2, gaps[:-1])) if len(gaps) >= 5 else ():
        far = others.sum() if is_sparse else min(others.sum() / 2, 100 * np.median(others))
        if gaps[end] > max(far, 10 * np.median(others), 5 * others.max()):
            raise DataError(
                f"The time {times.text(stamps[end])} stands alone, far from the nearest other, "
                f"{times.text(stamps[near])}. If it is mistyped, mend it; or else drop its row, "
                "or set gaps to `ignore` to take each row as one step."
            )


class _OffGridError(Exception):
    def __init__(self, row: int) -> None:
        self.row = row


def _sparse(stamps: Stamps) -> Frequency:
    """Where most times have no row, the usual gap is not the step: seek one that they all fit."""

    def fits(frequency: Frequency) -> bool:
        return bool((frequency.regular(frequency.places) == stamps).mean() > _MOST_ON_GRID)

    if stamps.dtype.kind == "f":
        return _usual(stamps)
    with suppress(_OffGridError):
        if fits(frequency := _usual(stamps)):
            return frequency
    common = np.gcd.reduce(np.diff(stamps.view(np.int64)))
    if stamps.dtype.kind == "M":
        months = stamps.astype("datetime64[M]")
        if np.diff(months).astype(int).all() and fits(
            frequency := _monthly(stamps, months, step=1)
        ):
            return frequency
        if common % HOUR:
            return _usual(stamps)
    return _evenly(stamps, strict=True, step=common)


def _evenly(stamps: Stamps, *, strict: bool, step: Any = None) -> Frequency:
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
    grid = EvenGrid(ticks[-1], places[-1], step, late, grain, stamps.dtype)
    if is_dated:
        seasons = _seasons(HOUR / step if step < 60 * SECOND else 0, *_cycles(step))
        return Frequency(stamps, places, grid, _duration(step), seasons, moved)
    return Frequency(
        stamps, places, grid, f"{step:g}", _seasons(in_year * (in_year in (4, 12))), moved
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
    return [DAY / step, WEEK / step, YEAR / step]


def _seasons(*lengths: float) -> tuple[float, ...]:
    return tuple(float(length) for length in lengths if 2 <= length <= _LONGEST_SEASON)


def _duration(step: float) -> str:
    fitting = (unit for unit in _UNITS.items() if step % unit[1] == 0 or step > 10 * unit[1])
    name, size = next(fitting, ("second", SECOND))
    return f"{step / size:g} {name}{'' if step == size else 's'}"


def _in_zone(
    stamps: Stamps, zone: tzinfo | None, infer: Callable[[Stamps], Frequency]
) -> Frequency:
    if zone is None:
        return infer(stamps)
    wall = on_the_wall(stamps, zone)
    gaps, wall_gaps = np.diff(stamps.view(np.int64)), np.diff(wall.view(np.int64))
    # Hours run on through a change of the clocks; days, shifts and opening hours follow the wall.
    step = gaps.min()
    runs_on = step < DAY / 2 and not (gaps % step).any() and (gaps == step).mean() > 0.97
    if runs_on or wall_gaps.min() <= 0:
        return _evenly(stamps, strict=True)
    local = infer(wall)
    if local.step == _duration(step) and step <= HOUR:
        return _evenly(stamps, strict=True)
    return replace(local, stamps=stamps, grid=WallGrid(local.grid, zone))


def _usual(stamps: Stamps) -> Frequency:
    if stamps.dtype.kind != "M":
        return _evenly(stamps, strict=True)
    gaps = np.diff(stamps.view(np.int64))
    in_weeks = len(gaps) > 2 and (gaps == gaps[0]).all() and gaps[0] % WEEK == 0
    months = stamps.astype("datetime64[M]")
    if gaps.mean() >= 25 * DAY and not in_weeks and np.diff(months).min().astype(int) > 0:
        return _monthly(stamps, months)
    return _days_of_month(stamps, months) or _opening_times(stamps) or _evenly(stamps, strict=True)


def _monthly(stamps: Stamps, months: Stamps, step: int | None = None) -> Frequency:
    counted = _evenly(months.astype(np.int64), strict=True, step=step)
    days = stamps.astype("datetime64[D]")
    usual = int(np.sort((days - months).astype(np.int64))[len(days) // 2])
    rules: list[DayRule] = ["last", usual, "last business", "first business"]
    day = max(rules, key=lambda rule: int((day_in(months, rule) == days).sum()))
    size = round(float(counted.step))
    names = {1: "1 month", 3: "1 quarter", 12: "1 year"}
    return Frequency(
        stamps,
        counted.places,
        MonthGrid(counted.grid, day, stamps[-1] - days[-1]),
        names.get(size, f"{size} months"),
        _seasons(12 / size),
        counted.moved,
    )


def _days_of_month(stamps: Stamps, months: Stamps) -> Frequency | None:
    """The same few days of every month, such as the 1st and 15th, or the 10th, 20th and last."""
    days = stamps.astype("datetime64[D]")
    dates, is_last = (days - months).astype(np.intp), days == day_in(months, "last")
    rule = np.unique(dates[~is_last])
    if dates.max() > rule.max(initial=-1):  # a short month's last day stands for a later date
        rule = np.append(rule, 30)
    counted = len(rule) * months.astype(np.int64) + np.searchsorted(rule, dates)
    places = counted - counted[0]
    is_pattern = 2 <= len(rule) <= _MOST_DAYS_OF_MONTH and len(stamps) >= 2 * len(rule) + 2
    if not (
        is_pattern
        and np.diff(places).all()
        and np.ptp(np.diff(days))
        and len(stamps) > 0.7 * places[-1]
    ):
        return None
    grid = DaysOfMonthGrid(counted[0], rule, stamps[-1] - days[-1])
    name = "half a month" if len(rule) == 2 else f"1/{len(rule)} of a month"
    return Frequency(
        stamps, places, grid, name, _seasons(len(rule) * (len(rule) > 2), 12 * len(rule))
    )


def _opening_times(stamps: Stamps) -> Frequency | None:
    """Business days or opening hours: a grid without the days and hours that never occur."""
    ticks = stamps.view(np.int64) + SINCE_MONDAY
    gaps = np.diff(ticks)
    step = int(gaps.min())
    if DAY % step or (gaps % step).any() or (gaps == step).all():
        return None
    days, in_day = np.divmod(ticks, DAY)
    span = int(days[-1] - days[0]) + 1
    weekdays, hours = np.unique(days % 7), np.unique(in_day)
    skips_weekend = weekdays.max() < 5 and days[-1] // 7 > days[0] // 7 and len(stamps) > 5
    if span < 21:
        weekdays = np.arange(5 if skips_weekend else 7)
    if span < 3:
        hours = np.arange(in_day[0] % step, DAY, step)
    slots = (weekdays[:, None] * DAY + hours).ravel()
    counted = ticks // WEEK * len(slots) + np.searchsorted(slots, ticks % WEEK)
    places = (counted - counted[0]).astype(np.intp)
    if len(slots) == WEEK // step or len(stamps) < 0.7 * places[-1]:
        return None

    grid = WeekGrid(counted[0], slots)
    in_week = len(slots) if len(weekdays) > 1 else 0
    name = "1 business day" if step == DAY else f"{_duration(step)} of opening time"
    seasons = _seasons(len(hours), in_week, len(slots) * YEAR / WEEK)
    return Frequency(stamps, places, grid, name, seasons)
