"""Distributions that scipy does not have. They supply a few functions and scipy does the rest."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from conjura.core.arrays import Floats, Integers
from conjura.probability.distributions.distribution import Continuous, Countable, Distribution
from conjura.probability.numerics.intervals import invert


class Derived(Distribution):
    """A subclass gives `support`, `nodes` and the underscored functions of an array within it."""

    def _log_density(self, x: Floats) -> Floats:
        raise NotImplementedError

    def _cdf(self, x: Floats) -> Floats:
        raise NotImplementedError

    def _sf(self, x: Floats) -> Floats:
        return 1 - self._cdf(x)

    def _ppf(self, q: Floats) -> Floats:
        raise NotImplementedError

    def _bracket(self, q: Floats) -> tuple[Floats, Floats]:
        """Values on either side of each quantile."""
        raise NotImplementedError

    def mean(self) -> float:
        points, weights = self.nodes()
        return float(weights @ points)

    def var(self) -> float:
        points, weights = self.nodes()
        return float(weights @ (points - self.mean()) ** 2)

    def _generator(self, base: Any, **more: Any) -> Any:
        def flat(function: Any) -> Any:
            return lambda _, x: function(np.ravel(x).astype(float)).reshape(np.shape(x))

        def moments(_: object, moments: str = "mv") -> tuple[Any, ...]:
            if not {"s", "k"} & set(moments):
                return self.mean(), self.var(), None, None
            points, weights = self.nodes()
            z = (points - self.mean()) / self.std()
            return self.mean(), self.var(), weights @ z**3, weights @ z**4 - 3

        def entropy(_: object) -> float:
            points, weights = self.nodes()
            return -float(weights[weights > 0] @ self._log_density(points[weights > 0]))

        log = "_logpdf" if base is stats.rv_continuous else "_logpmf"
        methods = {
            log: flat(self._log_density),
            log.replace("log", ""): flat(lambda x: np.exp(self._log_density(x))),
            "_cdf": flat(self._cdf),
            "_sf": flat(self._sf),
            "_ppf": flat(self._ppf),
            "_stats": moments,
            "_entropy": entropy,
            "_munp": lambda _, order: self.expect(lambda x: x**order),
        }
        low, high = self.support()
        return type("Generator", (base,), methods)(a=low, b=high, name=type(self).__name__, **more)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "dist"}


class DerivedContinuous(Derived, Continuous):
    @cached_property
    def dist(self) -> Any:
        return self._generator(stats.rv_continuous)

    def _ppf(self, q: Floats) -> Floats:
        def excess_and_density(x: Floats, which: Integers) -> tuple[Floats, Floats]:
            return self._cdf(x) - q[which], np.exp(self._log_density(x))

        low, high = self._bracket(q)
        width = np.minimum(high - low, self._finest_width())
        return invert(excess_and_density, start=(low + high) / 2, low=low, high=high, width=width)

    def _finest_width(self) -> float:
        """The width of the narrowest feature, if a bracket can be wider than that."""
        return np.inf


class DerivedCountable(Derived, Countable):
    @cached_property
    def dist(self) -> Any:
        return self._generator(stats.rv_discrete)

    def cdf(self, x: ArrayLike) -> Any:
        return super().cdf(np.floor(x))

    def sf(self, x: ArrayLike) -> Any:
        return super().sf(np.floor(x))

    def _ppf(self, q: Floats) -> Floats:
        low, high = self._bracket(q)
        while (low < high).any():
            middle = np.floor((low + high) / 2)
            enough = self._cdf(middle) >= q
            low = np.where(enough, low, np.minimum(middle + 1, high))
            high = np.where(enough, middle, high)
        return high


def local_maxima(log_density: Any, grid: Floats, most: int = 3) -> Floats:
    """The local maxima near the best few of a sorted grid, best first, by zooming in on each."""
    heights = np.r_[-np.inf, log_density(grid), -np.inf]
    peaks = np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
    peaks = peaks[np.argsort(-heights[1:-1][peaks], kind="stable")[:most]]
    points, rows = np.broadcast_to(grid, (len(peaks), len(grid))), np.arange(len(peaks))
    for _ in range(11):
        low = points[rows, np.maximum(peaks - 1, 0)]
        high = points[rows, np.minimum(peaks + 1, points.shape[1] - 1)]
        points = np.linspace(low, high, 65, axis=1)
        heights = log_density(points.ravel()).reshape(points.shape)
        peaks = heights.argmax(axis=1)
    best: Floats = points[rows, peaks][np.argsort(-heights[rows, peaks], kind="stable")]
    return best
