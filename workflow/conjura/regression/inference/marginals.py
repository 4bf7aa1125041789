"""Batches of distributions of one number each: what a posterior says of a sum of its terms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conjura.core.arrays import Floats, Integers

Index = int | slice | Integers


class Marginal(Protocol):
    """One distribution, or a batch against which every argument broadcasts."""

    def mean(self) -> Floats | float: ...
    def sd(self) -> Floats | float: ...
    def cdf(self, x: ArrayLike, /) -> Floats: ...
    def pdf(self, x: Floats, /) -> Floats: ...
    def quantile(self, probability: ArrayLike, /) -> Floats: ...


class Marginals(Marginal, Protocol):
    """A batch. `Mixture`, `Students` and `Sampled` are the three kinds."""

    def __getitem__(self, index: Index, /) -> "Marginals": ...
    def mean(self) -> Floats: ...
    def sd(self) -> Floats: ...
    def sf(self, x: ArrayLike, /) -> Floats: ...


@dataclass(frozen=True)
class Students:
    """location + scale · t, where each t has its own degrees of freedom, which may be infinite."""

    location: Floats
    scale: Floats
    df: Floats

    def __getitem__(self, index: Index) -> "Students":
        return type(self)(self.location[index], self.scale[index], self.df[index])

    def mean(self) -> Floats:
        return self.location

    def sd(self) -> Floats:
        """Infinite with two degrees of freedom or fewer."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.scale > 0, self.scale / np.sqrt(np.maximum(1 - 2 / self.df, 0)), 0)

    def _standardise(self, x: ArrayLike) -> Floats:
        gap = np.asarray(x, dtype=float) - self.location
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.scale > 0, gap / self.scale, np.where(gap >= 0, np.inf, -np.inf))

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(special.stdtr(self.df, self._standardise(x)))

    def sf(self, x: ArrayLike) -> Floats:
        return np.asarray(special.stdtr(self.df, -self._standardise(x)))

    def pdf(self, x: Floats) -> Floats:
        from scipy import stats

        return np.asarray(stats.t.pdf(x, self.df, self.location, self.scale))

    def quantile(self, probability: ArrayLike) -> Floats:
        p = np.asarray(probability, dtype=float)
        standard = np.copysign(_student_quantile(self.df, p), p - 0.5)
        with np.errstate(invalid="ignore"):
            return self.location + np.where(self.scale > 0, self.scale * standard, 0)


def _student_quantile(df: Floats, p: Floats) -> Floats:
    """Interpolated in 1 / df for a long batch, as scipy takes a microsecond for each."""
    if np.size(df) < 10_000 or p.shape[-1:] == np.shape(df):
        return np.asarray(special.stdtrit(df, p))
    grid = np.linspace(1 / df.max(), 1 / df.min(), 2001)
    with np.errstate(divide="ignore"):
        rows = [np.interp(1 / df, grid, special.stdtrit(1 / grid, one)) for one in p.ravel()]
    return np.reshape(rows, np.broadcast_shapes(p.shape, df.shape))


@dataclass(frozen=True)
class Sampled:
    """Distributions known by their draws, which run along the last axis."""

    draws: Floats
    weights: Floats | None = None
    """One for each draw, summing to 1; by default they count equally."""

    def __getitem__(self, index: Index) -> "Sampled":
        return Sampled(self.draws[index], self.weights)

    @cached_property
    def _weights(self) -> Floats:
        count = self.draws.shape[-1]
        return np.full(count, 1 / count) if self.weights is None else self.weights

    def mean(self) -> Floats:
        return np.asarray(self.draws @ self._weights)

    def sd(self) -> Floats:
        squares = np.square(self.draws - self.mean()[..., None]) @ self._weights
        return np.asarray(np.sqrt(squares / (1 - self._weights @ self._weights)))

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray((self.draws <= np.asarray(x)[..., None]) @ self._weights)

    def sf(self, x: ArrayLike) -> Floats:
        return np.asarray((self.draws > np.asarray(x)[..., None]) @ self._weights)

    def pdf(self, x: Floats) -> Floats:
        """A kernel estimate, with Scott's bandwidth."""
        width = (self.sd() * (self._weights @ self._weights) ** 0.2)[..., None]
        heights = np.exp(-np.square((x[..., None] - self.draws) / width) / 2) / width
        return np.asarray(heights @ self._weights / math.sqrt(math.tau))

    def quantile(self, probability: ArrayLike) -> Floats:
        """Linear between the ordered draws; with equal weights, as `numpy.quantile` is."""
        order = np.argsort(self.draws, axis=-1)
        ordered, weights = np.take_along_axis(self.draws, order, -1), self._weights[order]
        places = np.cumsum(weights, axis=-1) - weights / 2
        places = (places - places[..., :1]) / (places[..., -1:] - places[..., :1])
        interpolate = np.vectorize(np.interp, [float], signature="(),(n),(n)->()")
        return np.asarray(interpolate(probability, places, ordered))


@dataclass(frozen=True)
class Tabulated:
    """One distribution, known by its quantiles at an even grid of normal deviates."""

    deviates: Floats
    values: Floats
    centre: float

    @classmethod
    def of(cls, quantile: Callable[[Floats], Floats], mean: float) -> "Tabulated":
        deviates = np.linspace(-4, 4, 801)
        return cls(deviates, quantile(special.ndtr(deviates)), mean)

    def mean(self) -> float:
        return self.centre

    def sd(self) -> float:
        weights = np.exp(-(self.deviates**2) / 2)
        return math.sqrt(np.average((self.values - self.centre) ** 2, weights=weights))

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(special.ndtr(np.interp(np.asarray(x), self.values, self.deviates)))

    def pdf(self, x: Floats) -> Floats:
        """Averaged over a short stretch, as the quantiles may be those of a sample."""
        half = np.ptp(self.quantile([0.25, 0.75])) / 10 or self.sd() / 10
        return (self.cdf(x + half) - self.cdf(x - half)) / (2 * half)

    def quantile(self, probability: ArrayLike) -> Floats:
        deviates = special.ndtri(np.asarray(probability, dtype=float))
        return np.asarray(np.interp(deviates, self.deviates, self.values))
