"""The columns from which a series' effects are found, in groups that share a prior."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.forecasting.filters import smoothed
from conjura.forecasting.series.blanks import quantile_past_blanks
from conjura.forecasting.series.calendar import Holidays
from conjura.forecasting.series.grids import ONE_DAY, day_in
from conjura.forecasting.series.times import Stamps

_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
_LEAST_FOR_CURVE = 30  # rows
_LEAST_DISTINCT = 8
_MOST_COLUMNS = 300  # for the regressors' curves and phases
_PHASE_HARMONICS = 3
_HARMONICS = ((1,), (2, 3), (4, 5, 6, 7, 8))
_DAYS_AROUND = (-3, -2, -1, 1, 2, 3)
_LAST_DAYS = 5
_YEARS_COMPARED = 10
_AFTER_LEAP_DAY = np.datetime64("2000-03-01")
_AGREEMENT = 4  # the squared standard errors at which half of an anniversary is believed


class TermGroup(NamedTuple):
    effect: str
    """What it is part of, as the table of series names it."""
    columns: Floats
    """(columns, steps)."""
    doubt: float = 1.0
    """How strongly its prior variance is drawn to zero. With 0, it is always kept."""


def fourier(period: float, harmonics: range | tuple[int, ...], steps: int) -> Floats:
    """The cosine and sine of each harmonic that the steps can tell apart, smaller as they rise."""
    kept = np.array([k for k in harmonics if 2 * k <= period])[:, None]
    angles = 2 * np.pi * (kept * np.arange(steps) % period) / period
    return np.vstack([np.cos(angles) / kept, (np.sin(angles) / kept)[2 * kept[:, 0] < period]])


def of_long_season(period: float, steps: int) -> Iterator[TermGroup]:
    for harmonics in _HARMONICS:
        yield TermGroup("long season", fourier(period, harmonics, steps), 0.5)


def of_regressors(given: Floats, past: int, season: int) -> Iterator[TermGroup]:
    """Each one's line; its curve, and that of its recent average; and how they vary by phase."""
    phases = fourier(season, range(1, _PHASE_HARMONICS + 1), given.shape[1])
    varying = [(x - x[:past].mean()) / x[:past].std() for x in given if np.ptp(x[:past])]
    shapes, by_phase = [], []
    half_lives = [season / 8, season] if season >= 24 else [1]
    for x in varying:
        yield TermGroup("regressors", x[None], 0)
        if len(np.unique(x[:past])) < _LEAST_DISTINCT:
            shapes.append(TermGroup("delays", np.append(x[0], x[:-1])[None], 2))
            by_phase.append(_crossed("effects by phase", x[None], phases))
            continue
        shapes.append(TermGroup("curves", _hinges(x, past)))
        by_phase.append(_crossed("effects by phase", np.vstack([x, _hinges(x, past)]), phases))
        for half_life in half_lives:
            recent = smoothed(x, 1, 0.5 ** (1 / half_life))
            columns = np.vstack([recent, _hinges(recent, past)])
            shapes.append(TermGroup("delays", columns))
            by_phase.append(_crossed("effects by phase", columns, phases))
    width = 0
    for group in [*shapes, *by_phase] if past >= _LEAST_FOR_CURVE else []:
        if (width := width + len(group.columns)) <= min(_MOST_COLUMNS, past):
            yield group


def _hinges(x: Floats, past: int) -> Floats:
    """Each bends away from the middle, so a curve goes on in a line past the last knot."""
    knots = np.quantile(x[:past], _KNOTS)[:, None]
    return np.asarray(np.maximum((x - knots) * np.where(np.less(_KNOTS, 0.5), -1, 1)[:, None], 0))


def _crossed(effect: str, columns: Floats, phases: Floats) -> TermGroup:
    return TermGroup(effect, (columns[:, None] * phases).reshape(-1, columns.shape[1]))


def of_holidays(holidays: Holidays, times: Stamps) -> Iterator[TermGroup]:
    """What all holidays share, and each one's own part: on the day, and on those around it."""
    on = holidays.indicators(times, 0)
    yield TermGroup("holidays", on.max(axis=0, keepdims=True, initial=0), 0)
    yield TermGroup("holidays", on, 0.1)
    is_coarse = np.diff(times).min() > ONE_DAY
    for shift in (-1, 1) if is_coarse else _DAYS_AROUND:
        near = holidays.indicators(times, shift) * (is_coarse | ~on.any(axis=0))
        yield TermGroup("holidays", near.max(axis=0, keepdims=True, initial=0))
        yield TermGroup("holidays", near, 0.5)
    if not is_coarse:
        is_weekend = ~np.is_busday(times.astype("datetime64[D]"))
        yield TermGroup("holidays", (on.any(axis=0) & is_weekend)[None].astype(float))
        yield TermGroup("holidays", on * is_weekend)
    hours = (times - times.astype("datetime64[D]")) // np.timedelta64(1, "h")
    if not is_coarse and np.ptp(hours):
        by_hour = (hours == np.unique(hours)[:, None]).astype(float)
        yield _crossed("holidays", (on.any(axis=0) & ~is_weekend)[None].astype(float), by_hour)


def of_day_of_month(times: Stamps) -> Iterator[TermGroup]:
    """Each day on its own, counted from either end; and a smooth shape."""
    months, days = times.astype("datetime64[M]"), times.astype("datetime64[D]")
    date, left = (days - months).astype(int), (day_in(months, "last") - days).astype(int)
    chosen = [date == day for day in range(31)] + [left == day for day in range(_LAST_DAYS)]
    chosen += [days == day_in(months, "first business"), days == day_in(months, "last business")]
    for is_day in chosen:
        yield TermGroup("day of the month", is_day[None].astype(float), 2.5)
    angles = 2 * np.pi * np.arange(1, 4)[:, None] * date / (date + left + 1)
    yield TermGroup("day of the month", np.vstack([np.cos(angles), np.sin(angles)]), 2)


def of_anniversaries(past: Floats, steps: int, times: Stamps | None) -> Iterator[TermGroup]:
    """How far the same date, and the same weekday near it, stood out in other years.

    In daily values, this finds the holidays that nobody named. Without dates, the leap days
    are put where the years agree best.
    """
    days, known = np.arange(steps), np.arange(len(past))
    weeks = known[:, None] + 7 * np.array([-3, -2, -1, 1, 2, 3])
    weeks = np.where((weeks < 0) | (weeks >= len(past)), 2 * known[:, None] - weeks, weeks)
    odd = past - np.median(past[weeks], axis=1)
    odd -= np.median(odd[(known[:, None] + np.arange(-7, 8)).clip(0, len(past) - 1)], axis=1)

    def agreement(offset: int) -> float:
        return float(np.square(np.bincount(((known + offset) % 365.25).astype(int), odd)).sum())

    offset: float = (
        max(range(0, 1461, 30), key=agreement)
        if times is None
        else (times[0] - _AFTER_LEAP_DAY) // ONE_DAY + 0.75
    )
    years = np.delete(np.arange(-_YEARS_COMPARED, _YEARS_COMPARED + 1), _YEARS_COMPARED)
    year, date = np.divmod(days[:, None] + offset, 365.25)
    same_date = np.ceil((year + years) * 365.25 + np.floor(date) - offset).astype(int)
    same_weekday = days[:, None] + 7 * np.rint(years * 365.25 / 7).astype(int)
    fixed = _agreed(odd, same_date)
    floating = _agreed(odd - fixed[: len(past)], same_weekday)
    yield TermGroup("anniversaries", np.array([fixed, floating]) / (odd.std() or 1), 0)
    if len(past) > 6 * 365:  # by when a date has fallen on most weekdays
        yield _crossed(
            "anniversaries", fixed[None] / (odd.std() or 1), fourier(7, (1, 2, 3), steps)
        )


def _agreed(values: Floats, places: Integers) -> Floats:
    """The median of each row's values, shrunk to zero as far as they differ among themselves."""
    is_inside = (places >= 0) & (places < len(values))
    taken = np.where(is_inside, values[places.clip(0, len(values) - 1)], np.nan)
    count = is_inside.sum(axis=1)
    middle = quantile_past_blanks(taken, 0.5)
    spread = quantile_past_blanks(np.abs(taken - middle[:, None]), 0.5) + np.median(np.abs(values))
    trust = middle**2 / (middle**2 + _AGREEMENT * spread**2 / np.maximum(count, 1) + 1e-300)
    return np.where(count >= 2, middle * trust, 0)
