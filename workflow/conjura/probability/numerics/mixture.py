"""Finite mixtures of Gaussians or of Student t, many at a time."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats, Integers
from conjura.probability.numerics.intervals import equal_tail, highest_density, invert
from conjura.probability.numerics.student import (
    quick_cdf,
    standard_cdf,
    standard_log_pdf,
    standard_quantile,
)

_LAST_HALLEY_STEP = 1e-3  # the error that is left is below its cube
_LAST_THINNED_STEP = 0.1
_SLIGHT_WEIGHT = 1e-4
_BLOCK_CELLS = 12_000  # a block's scratch arrays stay in cache


def _times(scale: Floats, probability: Floats, df: float) -> Floats:
    """The standard quantile times a scale, which leaves a point mass where it is."""
    with np.errstate(invalid="ignore"):
        return np.where(scale > 0, scale * standard_quantile(probability, df), 0)


@dataclass(frozen=True)
class Mixture:
    """Σ_k weights[k] · t_df(locations[k], scales[k]), with Gaussians when `df` is infinite.

    The last axis runs over components; leading axes of `locations` and `scales` hold a batch of
    mixtures, against which every argument broadcasts. The weights sum to 1, and serve the whole
    batch. A scale of zero is a point mass.
    """

    weights: Floats
    locations: Floats
    scales: Floats
    df: float = math.inf

    def __getitem__(self, index: int | slice | Integers) -> "Mixture":
        return Mixture(self.weights, self.locations[index], self.scales[index], self.df)

    def _average(self, values: Floats) -> Floats:
        average: Floats = np.einsum("...k,k->...", values, self.weights)
        return average

    def _standardise(self, x: ArrayLike) -> Floats:
        gap = np.asarray(x, dtype=float)[..., None] - self.locations
        if self.scales.all():
            return np.asarray(gap / self.scales)
        at_point = np.where(gap >= 0, np.inf, -np.inf)
        standard: Floats = np.divide(gap, self.scales, out=at_point, where=self.scales > 0)
        return standard

    def mean(self) -> Floats:
        """The mean; for df ≤ 1, where none exists, its principal value."""
        return self._average(self.locations)

    def sd(self) -> Floats:
        """The standard deviation, which is infinite for df ≤ 2."""
        between = self._average((self.locations - self.mean()[..., None]) ** 2)
        within = self._average(self.scales**2)
        if self.df <= 2:
            return np.where(within > 0, np.inf, np.sqrt(between))
        return np.sqrt(between + within / (1 - 2 / self.df))

    def pdf(self, x: ArrayLike) -> Floats:
        """The density, leaving out any point masses."""
        heights = np.exp(standard_log_pdf(self._standardise(x), self.df))
        return self._average(heights / np.where(self.scales > 0, self.scales, 1))

    def cdf(self, x: ArrayLike) -> Floats:
        """P(X ≤ x)."""
        return self._average(standard_cdf(self._standardise(x), self.df))

    def sf(self, x: ArrayLike) -> Floats:
        """P(X > x), accurate far into the tail."""
        return self._average(standard_cdf(-self._standardise(x), self.df))

    def quantile(self, probability: ArrayLike) -> Floats:
        """The value below which the mixture has this probability."""
        p = np.asarray(probability, dtype=float)
        if self.locations.shape[-1] == 1:
            return self.locations[..., 0] + _times(self.scales[..., 0], p, self.df)
        return self._search(p, _LAST_HALLEY_STEP)

    def _search(self, p: Floats, last_step: float) -> Floats:
        locations, scales = np.broadcast_arrays(self.locations, self.scales)
        *batch, components = locations.shape
        ends = [_times(scale, p, self.df) for scale in (scales.min(axis=-1), scales.max(axis=-1))]
        low, high = locations.min(axis=-1) + np.fmin(*ends), locations.max(axis=-1) + np.fmax(*ends)
        if thinned := self._thinned():
            guess = thinned._search(p, _LAST_THINNED_STEP)
        else:
            guess = self.mean() + _times(self._average(scales), p, self.df)
        # The harmonic mean, because a few very wide components say nothing of the centre's width.
        with np.errstate(divide="ignore", invalid="ignore"):
            width = np.nan_to_num(1 / self._average(1 / scales))
        target, width = (np.broadcast_to(each, low.shape).ravel() for each in (p, width))
        numbers = np.broadcast_to(np.arange(math.prod(batch)).reshape(batch), low.shape).ravel()
        locations, scales = locations.reshape(-1, components), scales.reshape(-1, components)
        flat = Mixture(self.weights, locations, scales, self.df)

        def excess_and_slope(x: Floats, which: Integers) -> tuple[Floats, Floats]:
            result, length = np.empty((2, len(x))), max(_BLOCK_CELLS // components, 1)
            for start in range(0, len(x), length):
                part = slice(start, start + length)
                result[:, part] = flat[numbers[which[part]]]._halley(x[part], target[which[part]])
            return result[0], result[1]

        root = invert(
            excess_and_slope,
            start=np.where(high > low, guess, low).ravel(),
            low=low.ravel(),
            high=high.ravel(),
            width=width,
            last_step=last_step,
        )
        return root.reshape(low.shape)

    def _thinned(self) -> "Mixture | None":
        """Every second weighty component, if they are few enough to give a cheap first guess."""
        if self.locations.size < _BLOCK_CELLS / 4:
            return None
        kept = np.flatnonzero(self.weights > _SLIGHT_WEIGHT)[::2]
        if not 8 <= len(kept) <= len(self.weights) / 2.5:
            return None
        weights = self.weights[kept] / self.weights[kept].sum()
        return Mixture(weights, self.locations[..., kept], self.scales[..., kept], self.df)

    def _halley(self, x: Floats, target: Floats) -> tuple[Floats, Floats]:
        """cdf(x) - target, and the slope with which a Newton step becomes Halley's."""
        if not self.scales.all():
            return self.cdf(x) - target, self.pdf(x)
        z, df = (x[:, None] - self.locations) / self.scales, self.df
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            heights = np.exp(standard_log_pdf(z, df)) / self.scales
            falls = z if math.isinf(df) else (df + 1) * z / (df + z * z)
            excess, density = self._average(quick_cdf(z, df)) - target, self._average(heights)
            correction = excess * self._average(heights * falls / self.scales) / (2 * density**2)
        return excess, density * (1 + np.fmin(np.fmax(correction, -0.5), 1))

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The equal-tail interval."""
        return equal_tail(self.quantile, level)

    def highest_density(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The shortest interval."""
        if self.locations.shape[-1] == 1:
            return self.interval(level)
        return highest_density(self.quantile, level)
