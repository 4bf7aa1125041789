"""The stretch of a series that is fitted, put on its scale and rid of its effects and outliers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from conjura.core import limits
from conjura.core.arrays import Floats, Mask
from conjura.forecasting.adjustment import outliers, terms
from conjura.forecasting.adjustment.effects import Effects, EffectsRegression
from conjura.forecasting.adjustment.outliers import Event
from conjura.forecasting.adjustment.scale import Scale, choose_powers, on_each_scale
from conjura.forecasting.filters import filterable
from conjura.forecasting.series.blanks import fill_blanks
from conjura.forecasting.series.series import Series

_MOST_STEPS = 8_000  # or three of the longest season
_HALF_LIFE = 30  # steps, and so many of the longest season that is filtered:
_HALF_LIFE_SEASONS = 2
_HALF_LIFE_LONG = 1  # or of any longer one
_HALF_LIVES_KEPT = 10
_MOST_FITTED = 4_000  # or three of the longest season that is filtered
_LONGEST_SMOOTH = 60
_LEAST_DAYS = 90  # to learn the days of the month from
_DAYS_IN_YEAR = 365.25


@dataclass(frozen=True)
class History:
    """From a known value to the last one. A closure is blank."""

    series: Series
    start: int
    """The place of its first value in the series."""
    values: Floats
    periods: tuple[float, ...]
    """The seasons that have been seen more than once."""
    ahead: int
    """The steps to forecast: any blanks at the series' end, and the horizon."""
    regressors: Floats
    """(regressors, steps + ahead)."""
    closures: list[Event]

    @classmethod
    def of(cls, series: Series, horizon: int) -> "History":
        known = np.flatnonzero(~np.isnan(series.values))
        end = known[-1] + 1
        reach = max(_MOST_STEPS, 3 * max(_seen(series.periods, end - known[0]), default=1))
        start = known[min(np.searchsorted(known, end - reach), len(known) - 2)]
        ahead = len(series.values) - end + horizon
        limits.require_count("The horizon, with the blanks before it,", ahead, most=limits.HORIZON)
        values = series.values[start:end].copy()
        closed = outliers.closures(values, series.periods)
        for event in closed:
            values[event.first : event.end] = np.nan
        regressors = series.regressors_until(end + ahead)[start:].T
        return cls(
            series, start, values, _seen(series.periods, end - start), ahead, regressors, closed
        )

    @property
    def seasons(self) -> tuple[int, ...]:
        """Those that filters can take out."""
        return filterable(self.periods, len(self.values))

    @property
    def short_periods(self) -> tuple[float, ...]:
        """Those that are left to the models. The others are effects."""
        chosen = [p for p in self.periods if round(p) in self.seasons][: len(self.seasons)]
        return tuple(chosen or [p for p in self.periods[:1] if p <= _LONGEST_SMOOTH])

    @property
    def half_life(self) -> float:
        """The age, in steps, at which a value counts half."""
        short, longest = max(self.short_periods, default=1), max(self.periods, default=1)
        return _HALF_LIFE + max(_HALF_LIFE_SEASONS * short, _HALF_LIFE_LONG * longest)

    @property
    def reach(self) -> int:
        """How many of the last steps are worth fitting."""
        most = max(_MOST_FITTED, 3 * max(self.seasons, default=1))
        return round(min(_HALF_LIVES_KEPT * self.half_life, most))

    def effects(self, scaled: Floats) -> EffectsRegression | None:
        groups, steps = list(self._term_groups(scaled)), len(self.values)
        regression = (
            EffectsRegression(groups, steps, self.seasons) if groups and steps > 3 else None
        )
        return regression if regression and regression.groups else None

    def _term_groups(self, scaled: Floats) -> Iterator[terms.TermGroup]:
        series, steps = self.series, len(self.values)
        length = steps + self.ahead
        if len(self.regressors):
            yield from terms.of_regressors(self.regressors, steps, min(self.seasons, default=1))
        for period in sorted(set(self.periods) - set(self.short_periods)):
            yield from terms.of_long_season(period, length)
        is_daily = series.frequency.is_daily() and steps >= _LEAST_DAYS
        times = (
            series.wall_times(self.start + np.arange(length))
            if is_daily or series.holidays
            else None
        )
        if {7, _DAYS_IN_YEAR} <= set(self.periods) and steps > 2.5 * _DAYS_IN_YEAR:
            yield from terms.of_anniversaries(scaled, length, times)
        if times is not None and series.holidays:
            yield from terms.of_holidays(series.holidays, times)
        if times is not None and is_daily:
            yield from terms.of_day_of_month(times)


def _seen(periods: tuple[float, ...], steps: int) -> tuple[float, ...]:
    return tuple(period for period in periods if steps >= 1.2 * period)


@dataclass(frozen=True)
class Adjusted:
    """What is left of a history for the models, and what must be put back in their forecast."""

    history: History
    scale: Scale
    scaled: Floats
    """With stand-ins for the steps that are blank or discounted. It ends at a known value."""
    is_known: Mask
    effects: Effects | None
    events: list[Event] = field(default_factory=list)

    @property
    def ahead(self) -> int:
        return self.history.ahead + len(self.history.values) - len(self.scaled)


def row_weights(is_known: Mask, start: int, half_life: float) -> Floats:
    """Older rows count for less. One that follows a stand-in looks too easy, so is left out."""
    is_scored = is_known & np.append(False, is_known[:-1])
    if is_scored[start:].sum() < min(max(is_known[start:].sum() / 4, 4), 30):
        is_scored = is_known
    age = np.cumsum(is_known[::-1])[::-1] - 1
    return np.asarray(is_scored * 0.5 ** (age / half_life))


def adjust(batch: Sequence[History]) -> list[Adjusted]:
    """For histories of one length and the same seasons.

    A first scale and a first fit of the effects show the outliers. Both are then found again.
    """
    first = batch[0]
    values = np.array([fill_blanks(h.values, h.periods).clip(np.nanmin(h.values)) for h in batch])
    is_known = ~np.isnan([one.values for one in batch])
    is_amount = np.array([one.series.is_never_negative() for one in batch])
    powers = _powers(first, np.where(is_amount[:, None], values, 1), is_known)
    scales = list(map(Scale.of, values, np.where(is_amount, powers, 1)))
    scaled = np.array([scale.forward(row) for scale, row in zip(scales, values, strict=True)])
    regressions = [one.effects(row) for one, row in zip(batch, scaled, strict=True)]
    rest = scaled.copy()
    for i, regression in enumerate(regressions):
        if regression:
            effect = regression.fit(scaled[i, None], scored_rows(is_known[i])).past[0]
            rest[i] = _refilled(scaled[i] - effect, is_known[i], first.periods)
    jumps, sds = outliers.jumps(rest, is_known, first.seasons)
    cycle, adjusted = min(first.seasons, default=1), []
    for i, history in enumerate(batch):
        events = outliers.events(
            rest[i], scaled[i], (jumps[i], sds[i]), history.values, scales[i], cycle
        )
        rough = Adjusted(history, scales[i], rest[i], is_known[i], None, events)
        is_final = not (events or regressions[i])
        adjusted.append(rough if is_final else _again(rough, scaled[i] - rest[i], regressions[i]))
    return adjusted


def _again(rough: Adjusted, effect: Floats, regression: EffectsRegression | None) -> Adjusted:
    """Without the outliers: the scale, the size of each break, and the effects."""
    history, scale, is_known = rough.history, rough.scale, rough.is_known.copy()
    for event in rough.events:
        is_known[event.first : event.end] &= event.kind == "break"
    scaled = _refilled(rough.scaled, is_known, history.periods) + effect
    breaks = {
        e.first: scaled[e.first] - np.array([e.size, 0]) for e in rough.events if e.kind == "break"
    }
    if regression:
        regression.choose_filter(scaled - effect, scored_rows(is_known))
    if history.series.is_never_negative():
        values = scale.back(scaled).clip(history.values[is_known].min())
        scale = Scale.of(values, _powers(history, values[None], is_known[None], regression)[0])
        scaled = scale.forward(values)
        breaks = {
            at: scale.forward(rough.scale.back(ends).clip(values.min()))
            for at, ends in breaks.items()
        }
    for step, (before, after) in breaks.items():
        scaled[:step] += after - before
    effects = regression.fit(scaled[None], scored_rows(is_known)) if regression else None
    rest = _refilled(scaled - (effects.past[0] if effects else 0), is_known, history.periods)
    end = len(rest) - int(is_known[::-1].argmax())
    return Adjusted(history, scale, rest[:end], is_known[:end], effects, rough.events)


def _powers(
    history: History, values: Floats, is_known: Mask, regression: EffectsRegression | None = None
) -> Floats:
    """Of the scales for rows of amounts, or for one row less its effects."""
    options, log_slopes = on_each_scale(values)
    if regression:
        options -= regression.fit(options[0], scored_rows(is_known[0])).past
    weights = np.array([row_weights(row, 0, history.half_life) for row in is_known])
    recent = np.s_[..., -history.reach :]
    return choose_powers(options[recent], log_slopes[recent], weights[recent], history.seasons)


def scored_rows(is_known: Mask) -> Mask:
    return row_weights(is_known, 0, np.inf) > 0


def _refilled(scaled: Floats, is_known: Mask, periods: tuple[float, ...]) -> Floats:
    return scaled if is_known.all() else fill_blanks(np.where(is_known, scaled, np.nan), periods)
