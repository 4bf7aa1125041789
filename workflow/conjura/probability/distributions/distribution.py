"""Distributions of one number, with the methods of a frozen scipy distribution and a few more.

They call scipy's unfrozen generators, as freezing would slow a study of thousands of groups.
"""

import itertools
import math
import re
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError, suggest
from conjura.core.limits import require_level
from conjura.display.displayed import Charts, Displayed
from conjura.probability.distributions import plotting
from conjura.probability.numerics import intervals, quadrature

Loss = Literal["squared", "absolute", "zero-one"]
_LONGEST_TITLE = 70


class Distribution(Displayed):
    """`dist` is a scipy generator and `args` its parameters, as in scipy's frozen objects."""

    is_continuous: ClassVar[bool] = False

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
        tail = (1 - require_level(level if confidence is None else confidence)) / 2
        lower, upper = self.ppf([tail, 1 - tail])
        return float(lower), float(upper)

    def highest_density(self, level: float = 0.95) -> tuple[float, float]:
        """The shortest single interval that holds `level` of the probability."""
        raise NotImplementedError

    def probability(self, lower: float = -math.inf, upper: float = math.inf) -> float:
        """P(lower < X ≤ upper), from the nearer tail so that a tiny one keeps its digits."""
        if not (isinstance(lower, Real) and isinstance(upper, Real) and lower <= upper):
            raise SettingsError(f"lower ({lower!r}) must be a number not above upper ({upper!r}).")
        below, through = self.cdf([lower, upper])
        return float(through - below if below < 0.5 else self.sf(lower) - self.sf(upper))

    def curve(self, limits: tuple[float, float]) -> tuple[Floats, Floats]:
        """Values within `limits`, and the density or probability of each, for a chart."""
        raise NotImplementedError

    def _title(self) -> str:
        """With the parameters if they are few, as in `Beta(alpha=27, beta=75)`."""
        text = re.sub(r"(?<![\w'])\d+\.\d+(e[-+]\d+)?", lambda n: f"{float(n[0]):.6g}", repr(self))
        return text if len(text) <= _LONGEST_TITLE else text.partition("(")[0]

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"{self._title()}; {plotting.LIMITS}", plotting.summary({"": self})

    def _charts(self) -> Charts:
        return {
            "density": lambda: plotting.density_chart(self, self._title()),
            "cumulative": lambda: plotting.cumulative_chart(self, self._title()),
        }


class Continuous(Distribution):
    is_continuous = True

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
        if isinstance(other, Countable):
            points, weights = other.nodes()
            return float(weights @ self.sf(points + by))
        return float(Convolution(self, other).sf(np.array([by], dtype=float))[0])

    def weighted_components(self) -> list[tuple[float, "Continuous"]]:
        """The components with their weights; only a mixture has more than one."""
        return [(1.0, self)]

    def iqr(self) -> float:
        """The interquartile range, a width that exists where the sd does not."""
        lower, upper = self.ppf([0.25, 0.75])
        return float(upper - lower)

    def curve(self, limits: tuple[float, float]) -> tuple[Floats, Floats]:
        limits = plotting.within(limits, self.support())
        own = np.linspace(*plotting.within(plotting.span([self]), limits), num=200)
        corners = np.clip(getattr(self, "knots", []), *limits)
        x = np.unique(np.r_[np.linspace(*limits, num=plotting.POINTS), own, corners])
        y = self.pdf(x)
        if np.isfinite(self.pdf(self.mode())):
            return x, y
        # A density may be infinite at the end of its range; the axis follows the rest of it.
        ceiling = 1.5 * self.pdf(self.ppf(np.linspace(0.05, 0.95, 19))).max()
        return x, np.where(y > ceiling, np.nan, y)


class Convolution:
    """X − Y for independent X and Y, at a vector of values."""

    def __init__(self, first: Distribution, second: Distribution) -> None:
        if not (isinstance(first, Continuous) and isinstance(second, Continuous)):
            raise SettingsError(
                f"Expected two distributions such as Beta or Normal, not {first!r} and {second!r}. "
                "To compare with a number, use probability(lower=...)."
            )
        pairs = itertools.product(first.weighted_components(), second.weighted_components())
        self._terms = [(p * q, _ComponentConvolution(x, y)) for (p, x), (q, y) in pairs]

    def _total(self, d: Floats, method: str, mirrored: str) -> Floats:
        parts = (weight * gap.average(d, method, mirrored) for weight, gap in self._terms)
        return sum(parts, np.zeros_like(d))

    def pdf(self, d: Floats) -> Floats:
        return self._total(d, "pdf", "pdf")

    def cdf(self, d: Floats) -> Floats:
        return np.minimum(self._total(d, "cdf", "sf"), 1)

    def sf(self, d: Floats) -> Floats:
        return np.minimum(self._total(d, "sf", "cdf"), 1)


class _ComponentConvolution:
    """Averages over the narrower of two distributions, across which the other is nearly smooth."""

    _HALVINGS = (1, 3, 6)

    def __init__(self, first: Continuous, second: Continuous) -> None:
        self._is_mirrored = first.iqr() < second.iqr()
        self._wide, self._narrow = (second, first) if self._is_mirrored else (first, second)
        self._points: dict[int, Floats] = {}

    def average(self, d: Floats, method: str, mirrored: str) -> Floats:
        function = getattr(self._wide, mirrored if self._is_mirrored else method)
        shifts = (-d if self._is_mirrored else d)[:, None]
        for halvings in self._HALVINGS:
            probabilities, weights = quadrature.over_probabilities(halvings)
            if halvings not in self._points:
                self._points[halvings] = self._narrow.ppf(probabilities)
            values = function(self._points[halvings] + shifts)
            fine: Floats = values @ weights
            # Heavy tails and the end of a support need more points than a bell does.
            if np.allclose(2 * values[:, ::2] @ weights[::2], fine, rtol=1e-6, atol=1e-12):
                break
        return fine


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

    def curve(self, limits: tuple[float, float]) -> tuple[Floats, Floats]:
        low, high = np.clip(limits, *self.support())
        x = np.unique(np.linspace(np.ceil(low), np.floor(high), plotting.POINTS).round())
        return x, self.pmf(x)
