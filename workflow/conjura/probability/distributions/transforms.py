"""The distribution of a function of random variables."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import differentiate

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError
from conjura.display.chart import Chart, Histogram, Panel
from conjura.display.displayed import Charts, Displayed
from conjura.probability.distributions import plotting
from conjura.probability.distributions.derived import DerivedContinuous, local_maxima
from conjura.probability.distributions.distribution import Continuous, Convolution
from conjura.probability.distributions.multivariate import Multivariate

Function = Callable[[Floats], Any]


class Difference(DerivedContinuous):
    """X − Y for independent X and Y, such as the posteriors of two groups.

    Parameters
    ----------
    first, second : Distribution
        The continuous distributions of X and of Y.

    Examples
    --------
    >>> from conjura.probability import Difference, Normal
    >>> Difference(Normal(5, 3), Normal(1, 4)).std()
    5.0
    """

    def __init__(self, first: Continuous, second: Continuous) -> None:
        self.first, self.second = first, second
        self._convolution = Convolution(first, second)

    def __repr__(self) -> str:
        return f"Difference({self.first!r}, {self.second!r})"

    def support(self) -> tuple[float, float]:
        (a, b), (c, d) = self.first.support(), self.second.support()
        return a - d, b - c

    def mean(self) -> float:
        return self.first.mean() - self.second.mean()

    def var(self) -> float:
        return self.first.var() + self.second.var()

    def mode(self) -> float:
        return float(local_maxima(self._log_density, self._ppf(np.linspace(0.01, 0.99, 50)))[0])

    def _log_density(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._convolution.pdf(x))

    def _cdf(self, x: Floats) -> Floats:
        return self._convolution.cdf(x)

    def _sf(self, x: Floats) -> Floats:
        return self._convolution.sf(x)

    def _bracket(self, q: Floats) -> tuple[Floats, Floats]:
        below, above = q / 2, (1 - q) / 2
        low = self.first.ppf(below) - self.second.isf(np.maximum(below, 2e-16))
        return low, self.first.isf(np.maximum(above, 2e-16)) - self.second.ppf(above)


class Transformed(DerivedContinuous):
    """Y = forward(X) for a monotone function: p(y) = p(inverse(y)) |d inverse / dy|.

    Moments are integrals over all but 1e-15 of each tail, so they cannot show that a true one is
    infinite.

    Parameters
    ----------
    base : Distribution
        The continuous distribution of X.
    forward, inverse : callable
        The function and its inverse, on arrays.
    derivative : callable, optional
        That of `inverse`. By default it is found numerically.

    Examples
    --------
    >>> from conjura.probability import Normal, Transformed
    >>> import numpy as np
    >>> Transformed(Normal(0, 1), np.exp, np.log).median()
    1.0
    """

    def __init__(
        self,
        base: Continuous,
        forward: Function,
        inverse: Function,
        derivative: Function | None = None,
    ) -> None:
        self.base, self.forward, self.inverse, self.derivative = base, forward, inverse, derivative
        x = base.ppf(np.linspace(0.01, 0.99, 99))
        with np.errstate(all="ignore"):
            y = forward(x)
            steps, back = np.diff(y), inverse(y)
        self._rises = bool(steps.sum() > 0)
        if not np.isfinite(y).all() or (steps.min() < 0 < steps.max()) or not steps.any():
            raise SettingsError(
                "forward must be finite and monotone wherever the density is not 0."
            )
        if not np.allclose(back, x, rtol=1e-9, atol=1e-6 * (x[-1] - x[0])):
            raise SettingsError("inverse does not undo forward.")

    def __repr__(self) -> str:
        return f"Transformed({self.base!r})"

    def support(self) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            start, end = self.forward(np.array(self.base.support(), dtype=float))
        low, high = (start, end) if self._rises else (end, start)
        return float(np.fmax(low, -np.inf)), float(np.fmin(high, np.inf))

    def nodes(self) -> tuple[Floats, Floats]:
        points, weights = self.base.nodes()
        with np.errstate(all="ignore"):
            moved = self.forward(points)
        return moved[np.isfinite(moved)], weights[np.isfinite(moved)]

    def mode(self) -> float:
        return float(local_maxima(self._log_density, np.unique(self.nodes()[0]))[0])

    def _log_density(self, x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            origin = self.inverse(x)
            logs = self.base.logpdf(origin) + np.log(np.abs(self._slope(x)))
        return np.where(np.isnan(logs), -np.inf, logs)

    def _slope(self, y: Floats) -> Any:
        if self.derivative is not None:
            return self.derivative(y)
        # Steps stay well inside the support, beyond which the inverse may not exist.
        low, high = self.support()
        room = np.minimum(np.minimum(y - low, high - y), self.iqr())
        return differentiate.derivative(self.inverse, y, initial_step=room / 4).df

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray((self.base.cdf if self._rises else self.base.sf)(self.inverse(x)))

    def _sf(self, x: Floats) -> Floats:
        return np.asarray((self.base.sf if self._rises else self.base.cdf)(self.inverse(x)))

    def _ppf(self, q: Floats) -> Floats:
        return np.asarray(self.forward((self.base.ppf if self._rises else self.base.isf)(q)))


class TransformedVector(Displayed):
    """Y = forward(X) for an invertible map of vectors: p(y) = p(inverse(y)) |det J(y)|.

    Parameters
    ----------
    base : Gaussian or MultivariateT
        The distribution of X.
    forward, inverse : callable
        The map and its inverse, each on one vector.
    jacobian : callable, optional
        Gives J, the matrix of derivatives of `inverse`. By default it is found numerically.

    Examples
    --------
    >>> from conjura.probability import Gaussian, TransformedVector
    >>> import numpy as np
    >>> lognormal = TransformedVector(Gaussian([0, 0], np.eye(2)), np.exp, np.log)
    >>> print(f"{lognormal.pdf([1, 1]):.4f}")
    0.1592
    """

    def __init__(
        self,
        base: Multivariate,
        forward: Function,
        inverse: Function,
        jacobian: Function | None = None,
    ) -> None:
        self.base, self.forward, self.inverse = base, forward, inverse
        self.jacobian = jacobian or self._numerical_jacobian
        x = np.reshape(base.rvs(size=16, random_state=0), (16, -1))
        y = np.apply_along_axis(forward, -1, x)
        self._spreads = np.subtract(*np.percentile(y, [75, 25], axis=0))
        back = np.apply_along_axis(inverse, -1, y)
        if y.shape != x.shape or not np.allclose(back, x, rtol=1e-9, atol=1e-6 * x.std(axis=0)):
            raise SettingsError("inverse does not undo forward, or they change the dimension.")

    def __repr__(self) -> str:
        return f"TransformedVector({self.base!r})"

    def logpdf(self, y: ArrayLike) -> Any:
        return np.apply_along_axis(self._log_density, -1, np.asarray(y, dtype=float))[()]

    def pdf(self, y: ArrayLike) -> Any:
        return np.exp(self.logpdf(y))

    def rvs(self, size: int = 1, random_state: Any = None) -> Any:
        return np.apply_along_axis(self.forward, -1, self.base.rvs(size, random_state))

    def _log_density(self, y: Floats) -> float:
        with np.errstate(all="ignore"):
            x = np.asarray(self.inverse(y), dtype=float)
            # An inverse such as the polar one also accepts points that the map never reaches.
            if not np.allclose(self.forward(x), y, rtol=1e-7, atol=1e-7 * self._spreads):
                return -np.inf
            return float(self.base.logpdf(x) + np.linalg.slogdet(self.jacobian(y)).logabsdet)

    def _numerical_jacobian(self, y: Floats) -> Any:
        steps = np.where(y == 0, self._spreads, np.minimum(np.abs(y), self._spreads)) / 1000
        steps = np.maximum(steps, 1e-9 * self._spreads)
        return differentiate.jacobian(
            lambda points: np.apply_along_axis(self.inverse, 0, points), y, initial_step=steps
        ).df

    def _draws(self) -> pd.DataFrame:
        draws = np.reshape(self.rvs(plotting.DRAWS, 0), (plotting.DRAWS, -1))
        return pd.DataFrame(draws).rename(columns="y[{}]".format)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        draws = self._draws()
        columns = np.c_[draws.mean(), draws.std(ddof=0), draws.quantile(plotting.QUANTILES).T]
        heading = f"TransformedVector, from {len(draws):,} draws; {plotting.LIMITS}"
        return heading, pd.DataFrame(columns, draws.columns, plotting.COLUMNS)

    def _charts(self) -> Charts:
        draws = self._draws()
        charts: Charts = {"marginals": lambda: _histograms(draws)}
        if draws.shape[1] > 1:
            charts["draws"] = lambda: plotting.draws_chart(draws.to_numpy(), list(draws.columns))
        return charts


def _histograms(draws: pd.DataFrame) -> Chart:
    panels = []
    for name, values in draws.iloc[:, : plotting.MOST_PANELS].items():
        heights, edges = np.histogram(values, 40, tuple(np.quantile(values, [0.005, 0.995])))
        density = heights / len(values) / np.diff(edges)
        panels.append(Panel([Histogram(edges, density)], str(name), "Density"))
    return Chart(panels, f"Random draws of each number, for up to {plotting.MOST_PANELS}.")
