"""The multivariate normal distribution and its algebra."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from conjura.core.arrays import Floats
from conjura.core.arrow import accepts_arrow
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, SettingsError, suggest
from conjura.core.limits import require_level
from conjura.core.threads import threads_for
from conjura.probability.conjugate.normal import Normal
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.multivariate import Multivariate
from conjura.probability.numerics import em
from conjura.probability.numerics.arguments import (
    as_floats,
    by_keywords,
    data_in,
    numbers,
    whole_number,
)
from conjura.probability.numerics.covariance import Covariance
from conjura.probability.numerics.densities import LOG_TWO_PI
from conjura.probability.numerics.sufficient import NormalStatistics, of_rows
from conjura.probability.priors.base import BasePrior, exponentiated


class Gaussian(Multivariate, BasePrior):
    """The multivariate normal distribution, and the conjugate prior of a mean vector.

    As in scipy, `mean` and `cov` are arrays.

    Parameters
    ----------
    mean : array_like
        The mean vector. A Series also names the coordinates.
    covariance : array_like
        A positive definite matrix.
    names : iterable, optional
        Names of the coordinates, which otherwise go by position.

    Examples
    --------
    >>> from conjura.probability import Gaussian
    >>> Gaussian([0, 0], [[1, 0.5], [0.5, 1]], ["x", "y"]).conditional({"x": 2}).mean
    array([1.])
    """

    @accepts_arrow
    def __init__(
        self, mean: ArrayLike, covariance: ArrayLike, names: Iterable[Hashable] | None = None
    ) -> None:
        self.mean = numbers("mean", mean).copy()
        if names is None and isinstance(mean, pd.Series):
            names = mean.index
        self.names = None if names is None else list(names)
        if self.names is not None and not len(self.names) == len(set(self.names)) == self.dim:
            raise SettingsError(f"names must be {self.dim} different names, not {self.names}.")
        if self.names and isinstance(covariance, pd.DataFrame):
            labelled = set(covariance.index) == set(covariance.columns) == set(self.names)
            covariance = covariance.loc[self.names, self.names] if labelled else covariance
        self._covariance = Covariance("covariance", covariance, self.dim, self.names)
        self.covariance = self.cov = self._covariance.matrix

    @classmethod
    @accepts_arrow
    def fit(cls, table: pd.DataFrame | ArrayLike) -> "Gaussian":
        """The maximum-likelihood Gaussian (divisor n) of a table; by EM if cells are blank.

        Parameters
        ----------
        table : DataFrame or array_like
            A row for each observation. Blanks are taken as missing at random.

        Returns
        -------
        Gaussian
            With the names of the columns, if they have any.

        Examples
        --------
        >>> from conjura.probability import Gaussian
        >>> Gaussian.fit([[0, 1], [2, 0], [4, 5]]).mean
        array([2., 2.])
        """
        names = None
        if isinstance(table, pd.DataFrame):
            names = list(table.columns)
            require_columns(table, names)
            columns = [as_floats(f"Column {name!r}", table[name]) for name in names]
        else:
            x = as_floats("table", table)
            columns = list(x.T) if x.ndim == 2 else []
        if not columns:
            raise DataError(f"table must have rows and columns, but has shape {np.shape(table)}.")
        with threads_for(len(columns[0]), len(columns)):
            return cls(*em.maximum_likelihood(columns, names or range(len(columns))), names)

    def __repr__(self) -> str:
        names = "" if self.names is None else f", names={self.names}"
        return f"Gaussian(mean={self.mean.tolist()}, covariance={self.cov.tolist()}{names})"

    @property
    def dim(self) -> int:
        return len(self.mean)

    def frozen(self) -> Any:
        return stats.multivariate_normal(
            self.mean, stats.Covariance.from_cholesky(self._covariance.factor)
        )

    def logpdf(self, x: ArrayLike) -> Any:
        constant = self.dim * LOG_TWO_PI + self._covariance.log_determinant()
        return -(constant + self.squared_distance(x)) / 2

    def cdf(self, x: ArrayLike) -> Any:
        return self.frozen().cdf(x)

    def std(self) -> Floats:
        return np.sqrt(self.cov.diagonal())

    def correlation(self) -> Floats:
        scaled: Floats = self.cov / np.outer(self.std(), self.std())
        return scaled

    def precision(self) -> Floats:
        return self._covariance.inverse()

    def squared_distance(self, x: ArrayLike) -> Any:
        """(x − μ)ᵀ Σ⁻¹ (x − μ) for one point, or for each row."""
        gaps = self._points(x) - self.mean
        white = self._covariance.whiten(gaps.reshape(-1, self.dim).T)
        return np.einsum("ij,ij->j", white, white).reshape(gaps.shape[:-1])[()]

    def mahalanobis(self, x: ArrayLike) -> Any:
        return np.sqrt(self.squared_distance(x))

    def principal_axes(self) -> tuple[Floats, Floats]:
        """The variances along the axes, largest first, and the axes as columns of unit length."""
        variances, axes = np.linalg.eigh(self.cov)
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), range(self.dim)])
        return variances[::-1], (axes * signs)[:, ::-1]

    def ellipse(self, level: float = 0.95, points: int = 200) -> Floats:
        """(points, 2): the closed contour of the density that holds `level` of the probability."""
        if self.dim != 2:
            raise SettingsError(f"An ellipse needs 2 coordinates, not {self.dim}. Take a marginal.")
        radius = math.sqrt(special.chdtri(2, 1 - require_level(level)))
        angle = np.linspace(0, 2 * np.pi, points)
        circle: Floats = radius * np.column_stack([np.cos(angle), np.sin(angle)])
        return self.mean + circle @ self._covariance.factor.T

    def marginal(self, coordinates: Sequence[Hashable] | int | str) -> "Gaussian":
        """The distribution of some coordinates, in the order given."""
        kept = self._positions([coordinates] if isinstance(coordinates, int | str) else coordinates)
        return Gaussian(self.mean[kept], self.cov[np.ix_(kept, kept)], self._names_at(kept))

    def marginals(self) -> dict[str, Distribution]:
        names = self.names or [f"x[{at}]" for at in range(self.dim)]
        return dict(zip(map(str, names), map(Normal, self.mean, self.std()), strict=True))

    def conditional(self, given: Mapping[Any, float]) -> "Gaussian":
        """The other coordinates a, given b: N(μa + Σab Σbb⁻¹ (b − μb), Σaa − Σab Σbb⁻¹ Σba).

        Parameters
        ----------
        given : mapping
            The values b, by name or by position.

        Returns
        -------
        Gaussian
        """
        if not isinstance(given, Mapping | pd.Series):
            raise SettingsError(
                f"given must map coordinates to values, as {{1: 0.5}}, not {given!r}."
            )
        known = self._positions(given.keys())
        rest = [i for i in range(self.dim) if i not in known]
        if not rest:
            raise SettingsError(
                "Every coordinate is given, so none is left to have a distribution."
            )
        # With the known coordinates first, the factor's last block is that of the answer.
        order, k = known + rest, len(known)
        factor = np.linalg.cholesky(self.cov[np.ix_(order, order)])
        gap = numbers("given", [value for _, value in given.items()]) - self.mean[known]
        mean = self.mean[rest] + factor[k:, :k] @ np.linalg.solve(factor[:k, :k], gap)
        return Gaussian(mean, factor[k:, k:] @ factor[k:, k:].T, self._names_at(rest))

    def __add__(self, other: "Gaussian") -> "Gaussian":
        """The sum of two independent Gaussian vectors."""
        other = self._aligned(other)
        return Gaussian(self.mean + other.mean, self.cov + other.cov, self.names)

    def __sub__(self, other: "Gaussian") -> "Gaussian":
        other = self._aligned(other)
        return Gaussian(self.mean - other.mean, self.cov + other.cov, self.names)

    def product(self, other: "Gaussian") -> "Gaussian":
        """The product of two densities, normalised; the constant is `(self - other).pdf(0)`."""
        other = self._aligned(other)
        return self.observe(other.mean, np.eye(self.dim), other.cov)

    def linear(
        self, matrix: ArrayLike, offset: ArrayLike = 0, noise: ArrayLike | None = None
    ) -> "Gaussian":
        """p(y) for y = A x + b + e with e ~ N(0, noise): N(A μ + b, A Σ Aᵀ + noise).

        Parameters
        ----------
        matrix, offset : array_like
            A and b.
        noise : array_like, optional
            The covariance of e; by default there is none.

        Returns
        -------
        Gaussian
        """
        a, b = numbers("matrix", matrix, 2), numbers("offset", offset)
        if a.shape[1] != self.dim or len(b) not in (1, len(a)):
            raise DataError(
                f"matrix needs {self.dim} columns, and offset an entry for each of its rows; "
                f"their shapes are {a.shape} and {b.shape}."
            )
        root = a @ self._covariance.factor
        extra = 0 if noise is None else Covariance("noise", noise, len(a)).matrix
        return Gaussian(a @ self.mean + b, root @ root.T + extra)

    def observe(
        self, y: ArrayLike, matrix: ArrayLike, noise: ArrayLike, offset: ArrayLike = 0
    ) -> "Gaussian":
        """p(x | y) in the model of `linear`: its precision is Σ⁻¹ + Aᵀ noise⁻¹ A.

        Parameters
        ----------
        y : array_like
            The observed vector.
        matrix, noise, offset : array_like
            As for `linear`.

        Returns
        -------
        Gaussian
        """
        expected, seen = self.linear(matrix, offset, noise).mean, numbers("y", y)
        if seen.shape != expected.shape:
            raise DataError(f"y must have {len(expected)} entries, not {len(seen)}.")
        errors, factor = Covariance("noise", noise), self._covariance.factor
        # As least squares in whitened coordinates nothing is subtracted, however sharp the data.
        design = errors.whiten(numbers("matrix", matrix, 2) @ factor)
        q, r = np.linalg.qr(np.vstack([design, np.eye(self.dim)]))
        root = np.linalg.solve(r.T, factor.T).T
        step = root @ q[: len(seen)].T @ errors.whiten(seen - expected)
        return Gaussian(self.mean + step, root @ root.T, self.names)

    @accepts_arrow
    def update(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
    ) -> "Gaussian":
        """The posterior, given observations or their sufficient statistics.

        Parameters
        ----------
        values : array_like, optional
            The observations as rows, whose mean vector has this prior.
        n, mean : array_like, optional
            Their number and their mean vector, in place of `values`.
        covariance : array_like
            The known covariance of one observation.

        Returns
        -------
        Gaussian
        """
        sample, noise, _ = self._read(data_in(locals()))
        if not sample.n:
            return self
        return self.observe(sample.mean, np.eye(self.dim), noise.matrix / sample.n)

    def predictive(self, covariance: ArrayLike) -> "Gaussian":
        """The next observation, whose `covariance` about the mean vector is known."""
        return self + Gaussian(np.zeros(self.dim), covariance)

    @accepts_arrow
    def log_evidence(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
    ) -> float:
        """log p(data), the likelihood averaged over this prior. The data go as to `update`."""
        sample, noise, log_rest = self._read(data_in(locals()))
        if not sample.n:
            return 0.0
        return float(self.predictive(noise.matrix / sample.n).logpdf(sample.mean) + log_rest)

    evidence = exponentiated(log_evidence)

    def _read(self, data: dict[str, Any]) -> tuple[NormalStatistics, Covariance, float]:
        """The sample, the noise, and the log density of the rows given their mean."""
        if self.names and isinstance(data.get("values"), pd.DataFrame):
            data = data | {"values": self._points(data["values"])}
        sample, covariance = by_keywords((_rows, _mean_of_rows), data)
        sample, noise = sample.sized(self.dim), Covariance("covariance", covariance, self.dim)
        if "values" not in data or not sample.n:
            return sample, noise, 0.0
        volume = (sample.n - 1) * (self.dim * LOG_TWO_PI + noise.log_determinant())
        misfit = np.trace(noise.solve(sample.scatter))
        return sample, noise, -(volume + self.dim * math.log(sample.n) + misfit) / 2

    @accepts_arrow
    def _points(self, x: ArrayLike) -> Floats:
        if self.names and isinstance(x, pd.DataFrame):
            require_columns(x, self.names)  # type: ignore[arg-type]
            x = x[self.names]
        elif self.names and isinstance(x, pd.Series) and set(x.index) == set(self.names):
            x = x.reindex(self.names)
        points = as_floats("x", x)
        if points.ndim == 0 or (self.dim == 1 and points.ndim == 1 and len(points) > 1):
            points = points[..., None]
        if points.shape[-1] not in (self.dim, *([1] if np.ndim(x) == 0 else [])):
            raise DataError(f"x must have {self.dim} coordinates, not {points.shape[-1]}.")
        return points

    def _positions(self, coordinates: Iterable[Hashable]) -> list[int]:
        positions = []
        for key in coordinates:
            if self.names and key in self.names:
                positions.append(self.names.index(key))
            elif isinstance(key, Integral) and 0 <= int(key) < self.dim:
                positions.append(int(key))
            else:
                known = self.names or range(self.dim)
                raise SettingsError(f"There is no coordinate {key!r}. {suggest(key, known)}")
        if len(set(positions)) < len(positions):
            raise SettingsError("A coordinate is named twice. Name each once.")
        return positions

    def _names_at(self, positions: list[int]) -> list[Hashable] | None:
        return None if self.names is None else [self.names[i] for i in positions]

    def _aligned(self, other: "Gaussian") -> "Gaussian":
        if not isinstance(other, Gaussian):
            raise SettingsError(
                f"Expected another Gaussian, not {other!r}. To shift or scale one, use linear."
            )
        if other.dim != self.dim:
            raise DataError(f"One Gaussian has {self.dim} coordinates and the other {other.dim}.")
        shared = self.names and other.names and set(self.names) == set(other.names)
        return other.marginal(self.names) if self.names and shared else other


def _rows(values: ArrayLike, covariance: ArrayLike) -> tuple[NormalStatistics, ArrayLike]:
    return of_rows(values), covariance


def _mean_of_rows(
    n: int, mean: ArrayLike, covariance: ArrayLike
) -> tuple[NormalStatistics, ArrayLike]:
    return NormalStatistics(whole_number("n", n), numbers("mean", mean), 0.0), covariance
