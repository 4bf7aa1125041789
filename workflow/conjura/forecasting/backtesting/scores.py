"""Rolling-origin tests: forecast from past moments with only what was known, and score it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.forecasting.predictive import Predictions
from conjura.forecasting.recursion import changes_over
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Backtesting

Method = Callable[[Series, Integers, int, Floats], Predictions]
"""(series, origins, horizon, probabilities). Origin t forecasts steps t on from those before."""

GRID = (np.arange(50) + 0.5) / 50
"""The quantiles over which the CRPS is summed."""
LEVELS = 1 - 2 * GRID[24::-1]
"""The probabilities of the central intervals that those quantiles bound."""

_USUAL_ORIGINS = 20
_LEAST_HISTORY = 3
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Trial:
    """One method on one series. Arrays are (origins, horizon), and NaN where the value is blank."""

    mean: Floats
    median: Floats
    lower: Floats
    upper: Floats
    crps: Floats
    inside: Floats
    """How many values fell within the interval of each of `LEVELS`."""


@dataclass(frozen=True)
class Tested:
    series: Series
    origins: Integers
    actual: Floats
    scale: Floats
    """Per origin, the mean absolute change over the shortest season until then; NaN if zero."""
    trials: dict[str, Trial]

    def losses(self, method: str) -> dict[str, Floats]:
        """Each forecast's part in each score."""
        trial, actual = self.trials[method], self.actual
        is_inside = (trial.lower <= actual) & (actual <= trial.upper)
        return {
            "mase": np.abs(actual - trial.median) / self.scale[:, None],
            "rmse": (actual - trial.mean) ** 2,
            "crps": trial.crps,
            "coverage": np.where(np.isnan(actual), np.nan, is_inside),
        }


def choose_origins(series: Series, horizon: int, settings: Backtesting) -> Integers:
    """The last starts that follow a known value and leave a whole horizon, not all blank."""
    known = np.flatnonzero(~np.isnan(series.values))
    possible = known[_LEAST_HISTORY - 1 :] + 1
    possible = possible[possible <= known[-1] + 1 - horizon]
    possible = possible[known[np.searchsorted(known, possible)] < possible + horizon]
    count, stride = settings.origins, settings.stride or 1
    if count is None:
        # Early forecasts, from little history, would say little of today's.
        room = int((possible >= 2 * known[-1] // 3).sum()) or 1
        stride = settings.stride or int(np.clip(room // _USUAL_ORIGINS, 1, horizon))
        count = min(_USUAL_ORIGINS, -(-room // stride))
    origins = possible[::-stride][:count][::-1]
    if len(origins) < count:
        raise DataError(
            f"The series has room for {len(origins):,} origins with a horizon of {horizon:,}, not "
            f"{count:,}: it has {len(known):,} values. Ask for fewer origins, or a shorter horizon."
        )
    return np.asarray(origins)


def run(
    series: Series, origins: Integers, horizon: int, level: float, methods: Mapping[str, Method]
) -> Tested:
    actual = series.values[origins[:, None] + np.arange(horizon)]
    probabilities = np.append(GRID, [0.5, (1 - level) / 2, (1 + level) / 2])
    size = max(_BLOCK_CELLS // (horizon * len(probabilities)), 1)
    blocks = [slice(start, start + size) for start in range(0, len(origins), size)]
    trials = {}
    for name, method in methods.items():
        parts = [
            _scored(method(series, origins[part], horizon, probabilities), actual[part])
            for part in blocks
        ]
        mean, median, lower, upper, crps, inside = map(np.concatenate, zip(*parts, strict=True))
        trials[name] = Trial(mean, median, lower, upper, crps, inside.sum(axis=0))
    return Tested(series, origins, actual, _mase_scale(series, origins), trials)


def _scored(predictions: Predictions, actual: Floats) -> tuple[Floats, ...]:
    """CRPS = 2 ∫ pinball loss of the quantile at p, over p."""
    misses = actual - predictions.quantiles[: len(GRID)]
    pinball = np.tensordot(GRID, misses, 1) - np.minimum(misses, 0).sum(axis=0)
    half = len(LEVELS)
    inside = ((misses[half - 1 :: -1] >= 0) & (misses[half:] <= 0)).sum(axis=(1, 2))
    median, lower, upper = predictions.quantiles[len(GRID) :].copy()
    return predictions.mean, median, lower, upper, 2 * pinball / len(GRID), inside[None]


def mean_before(losses: Floats, origins: Integers) -> Floats:
    """The mean of the known losses before each origin; NaN if there is none."""
    counts = np.cumsum(~np.isnan(losses))[origins - 1]
    return np.nancumsum(losses)[origins - 1] / np.where(counts > 0, counts, np.nan)


def _mase_scale(series: Series, origins: Integers) -> Floats:
    lag = round(min(series.periods, default=1))
    changes = changes_over(series.values, lag if 2 * lag <= origins[0] else 1)
    scale = mean_before(np.abs(changes), origins)
    return np.where(scale > 0, scale, np.nan)
