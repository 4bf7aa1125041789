"""Rolling-origin tests: forecast from past moments with only what was known, and score it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import ConjuraError, DataError
from conjura.forecasting.interface import Origins, Rolling, StepForecasts, with_total
from conjura.forecasting.recursion import changes_over
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Backtesting

SCORES = ["mase", "rmse", "crps", "coverage", "quantile_loss"]
GRID = (np.arange(50) + 0.5) / 50
"""The quantiles over which the CRPS is summed."""
LEVELS = 1 - 2 * GRID[24::-1]
"""The probabilities of the central intervals that those quantiles bound."""

_DECILES = np.arange(1, 10) / 10
_LEAST_HISTORY = 3
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Trial:
    """One method on one series. Arrays are (origins, horizon + 1): each step, then their sum."""

    mean: Floats
    median: Floats
    lower: Floats
    upper: Floats
    crps: Floats
    pinball: Floats
    inside: Floats
    """(blocks of origins, levels): how many values fell within the interval of each of `LEVELS`."""


@dataclass(frozen=True)
class Tested:
    series: Series
    origins: Integers
    actual: Floats
    scale: Floats
    """Per origin, the mean absolute change over the shortest season until then; NaN if zero."""
    trials: dict[str, Trial]

    def losses(self, method: str) -> Floats:
        """(2, scores, horizon + 1): each of `SCORES` as a sum over the origins, and its divisor."""
        trial, actual = self.trials[method], self.actual
        is_inside = (trial.lower <= actual) & (actual <= trial.upper)
        steps = with_total(np.ones(actual.shape[1] - 1))
        absolute = np.abs(actual - trial.median) / self.scale[:, None] / steps
        squared, inside = (actual - trial.mean) ** 2, np.where(np.isnan(actual), np.nan, is_inside)
        losses = np.array([absolute, squared, trial.crps, inside, trial.pinball])
        divisors = (~np.isnan(losses)).astype(float)
        divisors[-1] = np.abs(actual)
        return np.asarray(np.nansum([losses, divisors], axis=2))


def choose_origins(series: Series, horizon: int, settings: Backtesting, usual: int) -> Integers:
    """The last starts that follow a known value and leave a whole horizon, not all blank."""
    known = np.flatnonzero(~np.isnan(series.values))
    possible = known[_LEAST_HISTORY - 1 :] + 1
    possible = possible[possible <= known[-1] + 1 - horizon]
    possible = possible[known[np.searchsorted(known, possible)] < possible + horizon]
    count, stride = settings.origins, settings.stride or 1
    if count is None:
        # Early forecasts, from little history, would say little of today's.
        room = int((possible >= 2 * known[-1] // 3).sum()) or 1
        stride = settings.stride or -(-room // usual)
        # So that the origins do not all fall on one hour, weekday or month.
        while not settings.stride and np.gcd(stride, round(min(series.periods, default=1))) > 1:
            stride -= 1
        count = min(usual, -(-room // stride))
    origins = possible[::-stride][:count][::-1]
    if len(origins) < count:
        raise DataError(
            f"The series has room for {len(origins):,} origins with a horizon of {horizon:,}, not "
            f"{count:,}: it has {len(known):,} values. Ask for fewer origins, or a shorter horizon."
        )
    return np.asarray(origins)


def run(
    panel: Sequence[Origins], horizon: int, level: float, methods: Mapping[str, Rolling]
) -> Iterator[Tested | ConjuraError]:
    """Each series' forecasts by every method, or the first error. Origins go in blocks."""
    probabilities = np.array([*GRID, *_DECILES, 0.5, (1 - level) / 2, (1 + level) / 2])
    size = max(_BLOCK_CELLS // (horizon * len(probabilities)), 1)
    blocks = [np.split(steps, range(size, len(steps), size)) for _, steps in panel]
    asked = [
        Origins(one.series, steps) for one, own in zip(panel, blocks, strict=True) for steps in own
    ]
    rolled = {name: method(asked, horizon, probabilities) for name, method in methods.items()}
    for (series, origins), own in zip(panel, blocks, strict=True):
        errors, parts = [], defaultdict(list)
        for steps, name in product(own, methods):
            if isinstance(made := next(rolled[name]), ConjuraError):
                errors.append(made)
            else:
                parts[name].append(_scored(made, _actual(series, steps, horizon)))
        trials = {
            name: Trial(*map(np.concatenate, zip(*some, strict=True)))
            for name, some in parts.items()
        }
        actual, scale = _actual(series, origins, horizon), _mase_scale(series, origins)
        yield errors[0] if errors else Tested(series, origins, actual, scale, trials)


def _actual(series: Series, origins: Integers, horizon: int) -> Floats:
    return with_total(series.values[origins[:, None] + np.arange(horizon)])


def _scored(predictions: StepForecasts, actual: Floats) -> tuple[Floats, ...]:
    """CRPS = 2 ∫ pinball loss of the quantile at p, over p."""
    misses = actual - predictions.quantiles[:-3]
    fine, coarse = np.split(misses, [len(GRID)])
    crps, pinball = (
        2 * (np.tensordot(at, some, 1) - np.minimum(some, 0).sum(axis=0)) / len(at)
        for at, some in ((GRID, fine), (_DECILES, coarse))
    )
    half = len(LEVELS)
    inside = ((fine[half - 1 :: -1] >= 0) & (fine[half:] <= 0))[..., :-1].sum(axis=(1, 2))
    median, lower, upper = predictions.quantiles[-3:].copy()
    return predictions.mean, median, lower, upper, crps, pinball, inside[None]


def mean_before(losses: Floats, origins: Integers) -> Floats:
    """The mean of the known losses before each origin; NaN if there is none."""
    counts = np.cumsum(~np.isnan(losses))[origins - 1]
    return np.nancumsum(losses)[origins - 1] / np.where(counts > 0, counts, np.nan)


def _mase_scale(series: Series, origins: Integers) -> Floats:
    lag = round(min(series.periods, default=1))
    changes = changes_over(series.values, lag if 2 * lag <= origins[0] else 1)
    scale = mean_before(np.abs(changes), origins)
    return np.where(scale > 0, scale, np.nan)
