"""A direct forecast of a long series: a regression of its own for each number of steps ahead.

The candidates are judged one step ahead, which says little of a day ahead in minutes. Here the
value h steps on is regressed on a few simple forecasts of it, so the data say how fast a sudden
move fades, and how much of the last seasons' shape to keep.
"""

from typing import NamedTuple

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.forecasting.filters import smoothed
from conjura.regression.batched import Regressions

_LEAST_STEPS = 500
_LEAST_CYCLES = 3
_LEAST_ROWS, _MOST_ROWS = 30, 4_000
_MEMORIES = ((0.0, 0.6, 0.85, 0.97), (0.4, 0.85))  # the share kept each cycle, for each season
_HALF_LIFE, _HALF_LIFE_CYCLES = 500, 10  # of a row's weight: the longer of the two
_SPACING = 1.2  # between the horizons that are fitted; the others are interpolated
_ROUNDS = 3  # of reweighting, which brings the fit near that of least absolute errors
_RIDGE = 2  # separate errors that the prior is worth
_VARIANCE = 1.7  # over the squared mean absolute error; it is 1.57 for a normal
_LEVERAGE = 0.3
_ODDS = 14  # the power of the ratio of past errors that gives the odds between two forecasts,
_ODDS_PRIOR = 3  # of which half holds after this many separate errors


class DirectForecast(NamedTuple):
    centre: Floats
    variance: Floats
    weight: Floats
    """Its share of each step's forecast, beside the candidates' average."""


def direct_forecast(
    scaled: Floats, is_known: Mask, seasons: tuple[int, ...], rival: Floats, horizon: int
) -> DirectForecast | None:
    """None for a short series. `rival` has the candidates' errors (steps ahead, last rows)."""
    steps, cycle = len(scaled), min(seasons, default=1)
    if steps < max(_LEAST_STEPS, _LEAST_CYCLES * cycle):
        return None
    seasons = (cycle, *(lag for lag in seasons[1:] if steps > 4 * lag))
    simple = _SimpleForecasts(scaled - scaled.mean(), seasons)
    first = seasons[-1] + cycle - 1
    furthest = min(horizon, (steps - first) // 3)
    spaced = np.rint(_SPACING ** np.arange(np.log(furthest) / np.log(_SPACING)))
    fitted, fits = np.union1d(spaced, [furthest]).astype(np.intp), []
    for ahead in fitted.tolist():
        stride = -(-(steps - ahead - first) // _MOST_ROWS)
        while np.gcd(stride, cycle) > 1:  # so that every phase is an origin
            stride += 1
        origins = np.arange(steps - ahead - 1, first - 1, -stride)
        origins = origins[is_known[origins] & is_known[origins + ahead]]
        if len(origins) < _LEAST_ROWS:
            return None
        theirs = np.append(np.full(steps - rival.shape[1], np.nan), rival[:ahead][-1])
        fits.append(_fit(simple, origins, ahead, ahead / stride, theirs[origins + ahead]))
    every = np.arange(1, horizon + 1)
    variance, weight, *slopes = (np.interp(every, fitted, column) for column in np.transpose(fits))
    usual, others = simple.at(np.full(horizon, steps - 1), every)
    beyond = np.maximum(every / furthest, 1)
    centre = scaled.mean() + usual + (slopes * others).sum(axis=0)
    return DirectForecast(centre, variance * np.sqrt(beyond), weight / beyond)


class _SimpleForecasts:
    """Smoothed levels and shapes of the season, with short memories and long, at each origin."""

    def __init__(self, values: Floats, seasons: tuple[int, ...]) -> None:
        self.values, self.cycle = values, (cycle := seasons[0])
        self.level = _trailing_mean(values, cycle)
        self.shapes: list[tuple[int, Floats, Floats]] = []
        states = []
        for lag, memories in zip(seasons, _MEMORIES, strict=False):
            for memory in memories:
                profile = smoothed(values, lag, memory)
                level = _trailing_mean(profile, lag)
                self.shapes += [(lag, profile, level)] * (lag > 1)
                states += [level - self.level] * (memory > 0)
        if cycle > 1:
            surprise = values - np.append(values[:cycle], smoothed(values, cycle, 0.85)[:-cycle])
            surprise -= _trailing_mean(surprise, cycle)
            half_lives = [life for life in (cycle / 24, cycle / 6) if life >= 1]
            states += [surprise, *(smoothed(surprise, 1, 0.5 ** (1 / life)) for life in half_lives)]
        self.states = np.array(states)
        moves = np.abs(values - np.append(values[:cycle], values[:-cycle]))
        lately = smoothed(moves, 1, 0.5 ** (1 / max(2 * cycle, 20)))
        self.roughness = lately / (moves.mean() + 1e-300) + 0.1

    def at(self, origins: Integers, ahead: Integers | int) -> tuple[Floats, Floats]:
        """The last cycle's mean with the usual shape; and the predictors of what that misses."""
        shapes = [own[origins - (-ahead % lag)] - level[origins] for lag, own, level in self.shapes]
        usual = sum(shapes[:3]) / 3
        others = [*(shape - usual for shape in shapes), usual] if shapes else []
        return self.level[origins] + usual, np.vstack([self.states[:, origins], *others])


def _fit(
    simple: _SimpleForecasts, origins: Integers, ahead: int, overlap: float, rival: Floats
) -> Floats:
    """For one horizon: the variance from the last origin, the weight, and then the slopes."""
    usual, predictors = simple.at(origins, ahead)
    rows = np.vstack([predictors, simple.values[origins + ahead] - usual])
    last, roughness = len(simple.values) - 1, simple.roughness[origins]
    weights = age = 0.5 ** ((last - origins) / max(_HALF_LIFE, _HALF_LIFE_CYCLES * simple.cycle))
    for _ in range(_ROUNDS):
        gram = (rows * weights) @ rows.T
        fit = Regressions.of(gram, _RIDGE * (overlap + 3) * gram.diagonal()[:-1] / age.sum())
        errors = np.abs(rows[-1] - fit.mean @ predictors)
        squares = errors**2 / roughness
        weights = age / np.sqrt(0.03 + squares / (np.average(squares, weights=age) + 1e-300))
    separate = age.sum() / overlap
    noise = _VARIANCE * np.average(np.sqrt(squares), weights=age) ** 2 * simple.roughness[last]
    noise = noise * (1 + 4 / separate) + 1e-300
    # From a state unlike any in the past, as after a break, the regression is less to be trusted.
    leverage = np.square(fit.root @ simple.at(np.array([last]), ahead)[1]).sum()
    variance = noise + _LEVERAGE * leverage * fit.residual / separate
    is_shared = ~np.isnan(rival)
    ours, theirs = ((age / roughness)[is_shared] @ np.abs(e[is_shared]) for e in (errors, rival))
    ratio = np.clip((theirs + 1e-300) / (ours * np.sqrt(variance / noise) + 1e-300), 1e-3, 1e3)
    compared = age[is_shared].sum() / overlap
    odds = ratio ** (_ODDS * compared / (compared + _ODDS_PRIOR))
    return np.array([variance, odds / (1 + odds), *fit.mean])


def _trailing_mean(values: Floats, width: int) -> Floats:
    sums = np.cumsum(values)
    sums[width:] = sums[width:] - sums[:-width]
    return sums / np.minimum(np.arange(1, len(values) + 1), width)
