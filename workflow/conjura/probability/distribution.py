"""Distributions of one number, with the methods of a frozen scipy distribution and a few more.

Freezing costs scipy half a millisecond, so these call its unfrozen generators instead.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from conjura.arrays import Floats
from conjura.errors import SettingsError, suggest
from conjura.limits import require_level
from conjura.probability import intervals, quadrature

Loss = Literal["squared", "absolute", "zero-one"]


class Distribution:
    """`dist` is a scipy generator and `args` its parameters, as in scipy's frozen objects."""

    @property
    def dist(self) -> Any:
        raise NotImplementedError

    @property
    def args(self) -> tuple[float, ...]:
        return ()

    def cdf(self, x: ArrayLike) -> Any:
        return self.dist.cdf(x, *self.args)

    def logcdf(self, x: ArrayLike) -> Any:
        return self.dist.logcdf(x, *self.args)

    def sf(self, x: ArrayLike) -> Any:
        return self.dist.sf(x, *self.args)

    def logsf(self, x: ArrayLike) -> Any:
        return self.dist.logsf(x, *self.args)

    def ppf(self, q: ArrayLike) -> Any:
        return self.dist.ppf(q, *self.args)

    def isf(self, q: ArrayLike) -> Any:
        return self.dist.isf(q, *self.args)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        return self.dist.rvs(*self.args, size=size, random_state=random_state)

    def stats(self, moments: str = "mv") -> Any:
        return self.dist.stats(*self.args, moments=moments)

    def moment(self, order: int) -> float:
        return float(self.dist.moment(order, *self.args))

    def entropy(self) -> float:
        return float(self.dist.entropy(*self.args))

    def support(self) -> tuple[float, float]:
        low, high = self.dist.support(*self.args)
        return float(low), float(high)

    def mean(self) -> float:
        return float(self.dist.mean(*self.args))

    def var(self) -> float:
        return float(self.dist.var(*self.args))

    def std(self) -> float:
        return math.sqrt(self.var())

    def median(self) -> float:
        return float(self.ppf(0.5))

    def mode(self) -> float:
        """The most probable value; one of them, if there are several."""
        raise NotImplementedError

    def nodes(self) -> tuple[Floats, Floats]:
        """Points and weights whose weighted sums are expectations."""
        raise NotImplementedError

    def expect(self, func: Callable[[float], float] = float) -> float:
        """E[func(X)]."""
        points, weights = self.nodes()
        return float(weights @ [func(point) for point in points])

    def estimate(self, loss: Loss = "squared") -> float:
        """The value with the least expected loss: the mean, the median or the mode."""
        optima = {"squared": self.mean, "absolute": self.median, "zero-one": self.mode}
        if loss not in optima:
            raise SettingsError(f"There is no loss {loss!r}. {suggest(loss, optima)}")
        return optima[loss]()

    def interval(
        self, level: float = 0.95, *, confidence: float | None = None
    ) -> tuple[float, float]:
        """The equal-tail interval. `confidence` is scipy's name for `level`."""
        lower, upper = intervals.equal_tail(self.ppf, level if confidence is None else confidence)
        return float(lower), float(upper)

    def highest_density(self, level: float = 0.95) -> tuple[float, float]:
        """The shortest single interval that holds `level` of the probability."""
        raise NotImplementedError

    def probability(self, lower: float = -math.inf, upper: float = math.inf) -> float:
        """P(lower < X ≤ upper), from the nearer tail so that a tiny one keeps its digits."""
        if not lower <= upper:
            raise SettingsError(f"lower ({lower!r}) must not be above upper ({upper!r}).")
        below, through = self.cdf([lower, upper])
        return float(through - below if below < 0.5 else self.sf(lower) - self.sf(upper))


class Continuous(Distribution):
    def pdf(self, x: ArrayLike) -> Any:
        return self.dist.pdf(x, *self.args)

    def logpdf(self, x: ArrayLike) -> Any:
        return self.dist.logpdf(x, *self.args)

    def nodes(self) -> tuple[Floats, Floats]:
        probabilities, weights = quadrature.over_probabilities()
        return self.ppf(probabilities), weights

    def highest_density(self, level: float = 0.95) -> tuple[float, float]:
        lower, upper = intervals.highest_density(self.ppf, level)
        return float(lower), float(upper)

    def exceeds(self, other: "Distribution", by: float = 0) -> float:
        """P(X − Y > by) for X from this distribution and an independent Y from `other`."""
        if not isinstance(other, Continuous):
            points, weights = other.nodes()
            return float(weights @ self.sf(points + by))
        return min(float(Gap(self, other).sf(np.array([by], dtype=float))[0]), 1)

    def parts(self) -> list[tuple[float, "Continuous"]]:
        """The components with their weights; only a mixture has more than one."""
        return [(1.0, self)]

    def spread(self) -> float:
        """The interquartile range, a width that exists where the sd does not."""
        lower, upper = self.ppf([0.25, 0.75])
        return float(upper - lower)


class Gap:
    """X − Y for independent X and Y, at a vector of values.

    Each function is an average over the narrower of the two, across which the other is smooth.
    """

    def __init__(self, first: Continuous, second: Continuous) -> None:
        self._terms = []
        for (p, x), (q, y) in itertools.product(first.parts(), second.parts()):
            wide, narrow, sign = (y, x, -1) if x.spread() < y.spread() else (x, y, 1)
            points, weights = narrow.nodes()
            self._terms.append((wide, sign, points, p * q * weights))

    def _average(self, d: Floats, if_first_is_wide: str, otherwise: str) -> Floats:
        total = np.zeros_like(d)
        for wide, sign, points, weights in self._terms:
            function = getattr(wide, if_first_is_wide if sign > 0 else otherwise)
            total += function(points + sign * d[:, None]) @ weights
        return total

    def pdf(self, d: Floats) -> Floats:
        return self._average(d, "pdf", "pdf")

    def cdf(self, d: Floats) -> Floats:
        return self._average(d, "cdf", "sf")

    def sf(self, d: Floats) -> Floats:
        return self._average(d, "sf", "cdf")


class Countable(Distribution):
    """A distribution over whole numbers, or over listed values."""

    _MOST_POINTS = 100_000

    def pmf(self, k: ArrayLike) -> Any:
        return self.dist.pmf(k, *self.args)

    def logpmf(self, k: ArrayLike) -> Any:
        return self.dist.logpmf(k, *self.args)

    def nodes(self) -> tuple[Floats, Floats]:
        low, high = self.ppf([1e-15, 1 - 1e-15])
        stride = math.ceil((high - low + 1) / self._MOST_POINTS)
        points = np.arange(low, high + 1, stride, dtype=float)
        weights = self.pmf(points)
        return points, weights / weights.sum()

    def entropy(self) -> float:
        points, weights = self.nodes()
        return -float(weights[weights > 0] @ self.logpmf(points[weights > 0]))

    def mode(self) -> float:
        points, weights = self.nodes()
        best = int(weights.argmax())
        near = np.arange(points[max(best - 1, 0)], points[min(best + 1, len(points) - 1)] + 1)
        return float(near[self.logpmf(near).argmax()])

    def highest_density(self, level: float = 0.95) -> tuple[float, float]:
        points, weights = self.nodes()
        before = np.r_[0, np.cumsum(weights)]
        ends = np.searchsorted(before, before[:-1] + require_level(level) - 1e-12)
        starts = np.flatnonzero(ends <= len(points))
        widths, masses = points[ends[starts] - 1] - points[starts], before[ends[starts]]
        best = starts[np.lexsort((before[starts] - masses, widths))[0]]
        return float(points[best]), float(points[ends[best] - 1])
