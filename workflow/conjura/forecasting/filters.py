"""Filters that strip level, trend and seasons from a series, and their inverses.

A filter is a product of stages (1 - a Bᵐ) / (1 - b Bᵐ), where B steps back once. With a = 1 a
stage subtracts an exponentially smoothed level (m = 1) or season; with b = 1 too, the mean so far.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats, Integers

Stage = tuple[float, float]
"""(a, b)."""

_NEGLIGIBLE = 1e-9
_MOST_ROUNDED = 60  # 52.18 weeks are near enough 52 for a filter; 365.25 days are not
_TEMPERING = 1.75  # over the square root of the rows, up to:
_TEMPERED_ROWS = 80


@dataclass(frozen=True)
class Filtered:
    """Every filter's output, and what it did at each step."""

    values: Floats
    """(..., filters, steps), and zero until a filter has the earlier values that it needs."""
    log_variance: Floats
    """(filters, steps): the log of the factor by which start-up widens each step's noise."""
    entering: Floats
    """(stages, filters, horizon): the factor on each stage's input over the steps ahead."""
    leaving: Floats
    """Likewise, the divisor of its output."""


@dataclass(frozen=True)
class Filters:
    lags: tuple[int, ...]
    """m, for each stage."""
    a: Floats
    """(filters, stages). A stage with a = b = 0 does nothing."""
    b: Floats

    @classmethod
    def crossing(cls, lags: tuple[int, ...], choices: Sequence[Sequence[Stage]]) -> "Filters":
        """Every way to take one of its choices for each stage."""
        stages = np.array(list(itertools.product(*choices)), float)
        return cls(lags, stages[..., 0], stages[..., 1])

    def only(self, number: int) -> "Filters":
        return Filters(self.lags, self.a[number, None], self.b[number, None])

    def first_steps(self) -> Integers:
        """The first step at which each filter has an output."""
        return np.asarray((self.a != 0) @ np.array(self.lags))

    def gain(self, frequencies: Floats) -> Floats:
        """(filters, frequencies): how much of a wave, in cycles per step, passes each filter."""
        back = np.exp(-2j * np.pi * np.outer(self.lags, frequencies))
        stages = (1 - self.a[..., None] * back) / (1 - self.b[..., None].clip(max=0.99) * back)
        return np.asarray(np.abs(stages).prod(axis=1))

    def apply(self, x: Floats, horizon: int) -> Filtered:
        """Filter along the last axis, of which the last `horizon` steps lie ahead.

        Each denominator is inverted exactly from the start (the innovations of an MA(1)): in
        cycle j, with D[j] = 1 + b² + … + b^2j, the output is Σ b^i D[j-i] w[j-i] / √(D[j] D[j+1]).
        """
        count, steps = len(self.a), x.shape[-1]
        entering, leaving = np.ones((2, len(self.lags), count, horizon))
        out = Filtered(
            np.zeros((*x.shape[:-1], count, steps)), np.zeros((count, steps)), entering, leaving
        )
        done: dict[tuple[float, ...], Floats] = {}  # filters share their first stages
        start_ups: dict[tuple[int, float, int], tuple[Floats, Floats, Floats]] = {}
        for number, (tops, bottoms) in enumerate(
            zip(self.a.tolist(), self.b.tolist(), strict=True)
        ):
            w, key = x, tuple[float, ...]()
            for lag, a in zip(self.lags, tops, strict=True):
                key += (a,)
                if key not in done:
                    done[key] = w[..., lag:] - a * w[..., :-lag] if a else w
                w = done[key]
            length = w.shape[-1]
            for stage in reversed(range(len(self.lags))):
                lag, b = self.lags[stage], bottoms[stage]
                key += (b,)
                if not b:
                    continue
                if (lag, b, length) not in start_ups:
                    start_ups[lag, b, length] = _start_up(lag, b, length)
                factor, divisor, log_variance = start_ups[lag, b, length]
                if key not in done:
                    done[key] = _accumulate(w * factor, lag, b, b) / divisor
                w = done[key]
                out.log_variance[number, -length:] += log_variance
                entering[stage, number], leaving[stage, number] = (
                    factor[-horizon:],
                    divisor[-horizon:],
                )
            out.values[..., number, -length:] = w
        return out

    def undo(self, filtered: Filtered, chosen: Integers, changes: Floats) -> Floats:
        """The changes to the series ahead that would make these changes to the filters' output.

        `changes` is (..., channels, horizon), with the filter of each leading place in `chosen`.
        """
        for stage, lag in enumerate(self.lags):
            changes = changes * filtered.leaving[stage][chosen][..., None, :]
            changes[..., lag:] -= self.b[chosen, stage][..., None, None] * changes[..., :-lag]
            changes /= filtered.entering[stage][chosen][..., None, :]
        for stage, lag in enumerate(self.lags):
            _accumulate(changes, lag, self.a[chosen, stage][..., None, None], 1)
        return changes


def filterable(periods: tuple[float, ...], steps: int) -> tuple[int, ...]:
    """Up to two seasons that are near enough a whole number of steps, and seen often enough."""
    lags: list[int] = []
    for period in periods:
        lag = round(period)
        is_whole = period == lag or (period <= _MOST_ROUNDED and abs(lag / period - 1) < 0.005)
        if is_whole and len(lags) < 2 and lag not in lags and steps >= 1.5 * (sum(lags) + lag) + 2:
            lags.append(lag)
    return tuple(lags)


def tempering(rows: Floats) -> Floats:
    """The factor on a log evidence. No filter is true, so their differences are overstated."""
    return np.asarray(_TEMPERING / np.sqrt(np.minimum(rows, _TEMPERED_ROWS)))


def discounted_sums(x: Floats, lag: int, rate: float) -> Floats:
    """Σ rateʲ x[t - j lag], along the last axis."""
    return _accumulate(x.astype(float), lag, rate, rate)


def smoothed(x: Floats, lag: int, rate: float) -> Floats:
    """The mean so far of each phase, with exponential weights."""
    cycles = np.arange(x.shape[-1]) // lag + 1.0
    return np.asarray(discounted_sums(x, lag, rate) * (1 - rate) / (1 - rate**cycles))


def _start_up(lag: int, b: float, steps: int) -> tuple[Floats, Floats, Floats]:
    cycle = np.arange(steps) // lag
    sums = np.cumsum(b ** (2.0 * np.arange(cycle[-1] + 2)))
    now, following = sums[cycle], sums[cycle + 1]
    return now, np.sqrt(now * following), np.log(following / now)


def _accumulate(x: Floats, lag: int, rate: Floats | float, largest: float) -> Floats:
    """x[t] += rate · x[t - lag] for each t in turn, in place, by passes that double the reach."""
    while lag < x.shape[-1] and largest > _NEGLIGIBLE:
        x[..., lag:] += rate * x[..., :-lag]
        lag, rate, largest = 2 * lag, rate * rate, largest * largest
    return x
