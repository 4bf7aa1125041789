"""The Box-Cox scale on which a series' shocks are most alike in size."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.forecasting.filters import Filters, tempering

POWERS = np.array([1, 0.5, 0.25, 0])
_LOG_PRIORS = (-1.0, 0.0, 0.0, -1.0)
_NEARLY_RAW = 0.85
_ZERO_SHIFT = 0.1  # of the mean: a root is infinitely steep at zero
_REACH = 2  # times the largest value: how far the curve of a scale is trusted
_ROOM = 1.5  # times the median: how far a limit follows that curve, unless the past went further
_LEVELS = ((0, 0), (1, 0), (1, 0.6))
_SEASON = (1, 0.7)
_CLIPPED = 8  # sds


@dataclass(frozen=True)
class Scale:
    """z = (uᵖ - 1) / p, where u = y / unit + shift. Above `reach`, u rises only in a line."""

    unit: float
    shift: float
    power: float
    reach: float

    @classmethod
    def of(cls, values: Floats, power: float) -> "Scale":
        unit = float(np.abs(values).mean()) or 1.0
        shift = _ZERO_SHIFT if 0 <= values.min() < 1e-6 * unit else 0
        return cls(unit, shift, power, _REACH * (values.max() / unit + shift))

    def forward(self, values: Floats) -> Floats:
        relative = values / self.unit + self.shift
        return np.asarray(relative - 1 if self.power == 1 else special.boxcox(relative, self.power))

    def back(self, scaled: Floats) -> Floats:
        if self.power == 1:
            return self.unit * (scaled + 1 - self.shift)
        top = special.boxcox(self.reach, self.power)
        curved = np.minimum(scaled, top)
        relative = (
            (1 + self.power * curved).clip(0) ** (1 / self.power) if self.power else np.exp(curved)
        )
        relative += np.maximum(scaled - top, 0) * self.reach ** (1 - self.power)
        return np.asarray(self.unit * (relative - self.shift))

    def around(self, centre: Floats, away: Floats) -> Floats:
        """The value at `centre + away`. Far above both it and the past, the curve turns over."""
        values = self.back(centre + away)
        if self.power == 1:
            return values
        largest = self.unit * (self.reach / _REACH - self.shift)
        top = np.maximum(largest, _ROOM * self.back(centre))
        slope = self.unit * (top / self.unit + self.shift) ** (1 - self.power)
        excess = np.minimum((centre + away - self.forward(top)) * slope, values - top)
        return np.where(values > top, top * (1 + np.log1p(excess.clip(0) / top)), values)


def on_each_scale(values: Floats) -> tuple[Floats, Floats]:
    """For rows of values that are not negative: (series, powers, steps) of z, and of log dz/du."""
    scales = [Scale.of(row, 1) for row in values]
    relative = 1 + np.array([one.forward(row) for one, row in zip(scales, values, strict=True)])
    powers = POWERS[:, None]
    return special.boxcox(relative[:, None], powers), (powers - 1) * np.log(relative[:, None])


def choose_powers(
    scaled: Floats, log_slopes: Floats, weights: Floats, seasons: tuple[int, ...]
) -> Floats:
    """Each series' posterior mean power. A scale is judged by the best of a few filters."""
    filters = _probes(seasons[:1])
    start = max(int(filters.first_steps().max()), 1)
    weights = weights[:, None, start:]
    rows = weights.sum(axis=-1) + 1e-9
    share = (weights / rows[..., None])[:, None]
    filtered = filters.apply(scaled, 1)
    shocks = filtered.values[..., start:]
    squares = (shocks - (share * shocks).sum(axis=-1, keepdims=True)) ** 2
    variance = (share * squares).sum(axis=-1, keepdims=True)
    for _ in range(3):  # so that no typo chooses the scale
        variance = (share * np.minimum(squares, _CLIPPED**2 * variance)).sum(-1, keepdims=True)
    misfit = np.log(variance[..., 0] + 1e-28) + (share * filtered.log_variance[:, start:]).sum(-1)
    evidence = (weights * log_slopes[..., start:]).sum(axis=-1) - rows * misfit.min(axis=-1) / 2
    posterior = special.softmax(evidence * tempering(rows) + _LOG_PRIORS, axis=-1)
    powers = (posterior * POWERS).sum(axis=-1)
    return np.where(powers > _NEARLY_RAW, 1, powers.round(2))


@lru_cache(maxsize=32)
def _probes(seasons: tuple[int, ...]) -> Filters:
    return Filters.crossing((1, *seasons), [_LEVELS, *[((0, 0), _SEASON)] * len(seasons)])
