"""Priors of a precision matrix, alone or with the mean vector, and their Student t predictive."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError
from conjura.probability.conjugate.gamma import Gamma
from conjura.probability.conjugate.gaussian import Gaussian
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.families import StudentT
from conjura.probability.distributions.multivariate import Joint, Multivariate
from conjura.probability.numerics.arguments import by_keywords, data_in, finite, numbers, positive
from conjura.probability.numerics.covariance import Covariance
from conjura.probability.numerics.densities import LOG_TWO_PI
from conjura.probability.numerics.sufficient import NormalStatistics, of_rows, of_scatter
from conjura.probability.priors.base import BasePrior, exponentiated


class MultivariateT(Multivariate):
    """Student's t in several dimensions.

    Parameters
    ----------
    loc : array_like
        The centre.
    shape : array_like
        The scale matrix. The covariance is shape × df / (df − 2).
    df : float
        The degrees of freedom.

    Examples
    --------
    >>> from conjura.probability import MultivariateT
    >>> MultivariateT([0, 1], [[1, 0], [0, 4]], df=5).marginal(1)
    StudentT(df=5.0, loc=1.0, scale=2.0)
    """

    def __init__(self, loc: ArrayLike, shape: ArrayLike, df: float) -> None:
        self._core = Gaussian(loc, shape)
        self.loc, self.shape, self.df = self._core.mean, self._core.cov, positive("df", df)

    def __repr__(self) -> str:
        return f"MultivariateT(loc={self.loc.tolist()}, shape={self.shape.tolist()}, df={self.df})"

    def frozen(self) -> Any:
        return stats.multivariate_t(self.loc, self.shape, self.df)  # type: ignore[arg-type]

    def logpdf(self, x: ArrayLike) -> Any:
        exponent = (self.df + len(self.loc)) / 2
        return self._log_peak - exponent * np.log1p(self._core.squared_distance(x) / self.df)

    @cached_property
    def _log_peak(self) -> float:
        """The Gaussian's, times Γ(df/2 + d/2) / (Γ(df/2) (df/2)^(d/2)), which tends to 1."""
        half, df = len(self.loc) / 2, self.df
        excess = math.lgamma(half) - special.betaln(df / 2, half) - half * math.log(df / 2)
        return float(self._core.logpdf(self.loc) + excess)

    def mean(self) -> Floats:
        return self.loc

    def cov(self) -> Floats:
        return self.shape / (1 - 2 / self.df) if self.df > 2 else np.full_like(self.shape, np.inf)

    def marginal(self, coordinate: int) -> StudentT:
        one = self._core.marginal(coordinate)
        return StudentT(self.df, float(one.mean[0]), float(one.std()[0]))

    def marginals(self) -> dict[str, Distribution]:
        return {f"x[{at}]": self.marginal(at) for at in range(len(self.loc))}


class Wishart(Multivariate, BasePrior):
    """The conjugate prior of a precision matrix Λ of size d.

    Its density is ∝ |Λ|^((df − d − 1)/2) exp(−tr(scale⁻¹ Λ)/2).

    Parameters
    ----------
    df : float
        The degrees of freedom, or prior sample size; above d − 1.
    scale : array_like
        A positive definite matrix. The mean is df × scale.

    Examples
    --------
    >>> from conjura.probability import Wishart
    >>> Wishart(3, [[1, 0], [0, 1]]).update(values=[[1, 2], [0, 1]], mean=[0, 0]).df
    5.0
    """

    def __init__(self, df: float, scale: ArrayLike) -> None:
        self._scale = Covariance("scale", scale)
        self.df, self.scale = finite("df", df), self._scale.matrix
        self.dim = len(self.scale)
        if self.df <= self.dim - 1:
            raise SettingsError(
                f"df must be above {self.dim - 1} in {self.dim} dimensions, not {df}."
            )

    def __repr__(self) -> str:
        return f"Wishart(df={self.df}, scale={self.scale.tolist()})"

    def frozen(self) -> Any:
        return stats.wishart(self.df, self.scale)

    def worth(self) -> float:
        """The prior sample size."""
        return self.df

    def mean(self) -> Floats:
        return self.df * self.scale

    def mode(self) -> Floats:
        return max(self.df - self.dim - 1, 0) * self.scale

    def var(self) -> Floats:
        return self.df * (self.scale**2 + np.outer(self.scale.diagonal(), self.scale.diagonal()))

    def marginals(self) -> dict[str, Distribution]:
        rates = enumerate(0.5 / self.scale.diagonal())
        return {f"precision[{at}, {at}]": Gamma(self.df / 2, rate) for at, rate in rates}

    def scatter(self) -> Floats:
        """scale⁻¹: the scatter of the sample that this prior stands for."""
        return self._scale.inverse()

    def log_partition(self) -> float:
        """The log of the integral of the density's kernel."""
        volume = self.df / 2 * (self.dim * math.log(2) + self._scale.log_determinant())
        return volume + float(special.multigammaln(self.df / 2, self.dim))

    def update(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: ArrayLike | None = None,
        scatter: ArrayLike | None = None,
    ) -> "Wishart":
        """The posterior, given observations or their sufficient statistics.

        Parameters
        ----------
        values, mean : array_like, optional
            The observations as rows, and their known mean vector.
        n : int, optional
            Their number, in place of those.
        scatter : array_like, optional
            Σ (x − mean)(x − mean)ᵀ over the `n` observations.

        Returns
        -------
        Wishart
        """
        size, squares = by_keywords((self._about_mean, self._totals), data_in(locals()))
        return _from_scatter(self.df + size, self.scatter() + squares)

    def log_evidence(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: ArrayLike | None = None,
        scatter: ArrayLike | None = None,
    ) -> float:
        """log p(data), the likelihood averaged over this prior. The data go as to `update`."""
        after = self.update(**data_in(locals()))
        gaussians = (after.df - self.df) * self.dim / 2 * LOG_TWO_PI
        return after.log_partition() - self.log_partition() - gaussians

    evidence = exponentiated(log_evidence)

    def predictive(self, mean: ArrayLike) -> MultivariateT:
        """The next observation, about its known `mean`."""
        return self.student(mean, 1)

    def student(self, loc: ArrayLike, variance: float) -> MultivariateT:
        """N(loc, variance × Λ⁻¹) with Λ integrated out."""
        df = self.df - self.dim + 1
        return MultivariateT(loc, self.scatter() * variance / df, df)

    def _about_mean(self, values: ArrayLike, mean: ArrayLike) -> tuple[float, Floats]:
        centre = NormalStatistics(1, numbers("mean", mean), 0).sized(self.dim).mean
        sample = of_rows(values).sized(self.dim)
        return sample.n, sample.scatter_about(centre)

    def _totals(self, n: int, scatter: ArrayLike) -> tuple[float, Floats]:
        sample = of_scatter(n, np.zeros(self.dim), scatter).sized(self.dim)
        return sample.n, sample.scatter


def _from_scatter(df: float, scatter: Floats) -> Wishart:
    return Wishart(df, Covariance("The posterior scatter", scatter).inverse())


class NormalWishart(Joint, BasePrior):
    """The conjugate prior of a mean vector μ and a precision matrix Λ.

    Λ ~ Wishart(df, scale), and μ | Λ ~ N(loc, (worth Λ)⁻¹).

    Parameters
    ----------
    loc : array_like
        The prior mean of μ.
    worth : float
        The prior sample size for μ.
    df : float
        The degrees of freedom of Λ.
    scale : array_like
        The scale matrix of Λ.

    Examples
    --------
    >>> from conjura.probability import NormalWishart
    >>> NormalWishart([0, 0], 1, 3, [[1, 0], [0, 1]]).update(values=[[2, 4]]).loc
    array([1., 2.])
    """

    def __init__(self, loc: ArrayLike, worth: float, df: float, scale: ArrayLike) -> None:
        self.loc, self.worth = numbers("loc", loc).copy(), positive("worth", worth)
        self._precision = Wishart(df, Covariance("scale", scale, len(self.loc)).matrix)
        self.df, self.scale = self._precision.df, self._precision.scale

    def __repr__(self) -> str:
        return (
            f"NormalWishart(loc={self.loc.tolist()}, worth={self.worth}, df={self.df}, "
            f"scale={self.scale.tolist()})"
        )

    def update(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: ArrayLike | None = None,
        scatter: ArrayLike | None = None,
    ) -> "NormalWishart":
        """The posterior, given observations or their sufficient statistics.

        Parameters
        ----------
        values : array_like, optional
            The observations as rows.
        n, mean, scatter : array_like, optional
            Their number, their mean vector and Σ (x − mean)(x − mean)ᵀ, in place of `values`.

        Returns
        -------
        NormalWishart
        """
        return self.given(by_keywords((of_rows, of_scatter), data_in(locals())))

    def given(self, sample: NormalStatistics) -> "NormalWishart":
        prior = NormalStatistics(self.worth, self.loc, self._precision.scatter())
        both = prior + sample.sized(len(self.loc))
        precision = _from_scatter(self.df + sample.n, both.scatter)
        return NormalWishart(both.mean, both.n, precision.df, precision.scale)

    def log_evidence(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: ArrayLike | None = None,
        scatter: ArrayLike | None = None,
    ) -> float:
        """log p(data), the likelihood averaged over this prior. The data go as to `update`."""
        sample = by_keywords((of_rows, of_scatter), data_in(locals()))
        gaussians = float(sample.n) * len(self.loc) / 2 * LOG_TWO_PI
        return self.given(sample).log_partition() - self.log_partition() - gaussians

    evidence = exponentiated(log_evidence)

    def log_partition(self) -> float:
        """The log of the integral of the density's kernel."""
        of_mean = len(self.loc) / 2 * (LOG_TWO_PI - math.log(self.worth))
        return of_mean + self._precision.log_partition()

    def marginal_mean(self) -> MultivariateT:
        return self._precision.student(self.loc, 1 / self.worth)

    def marginal_precision(self) -> Wishart:
        return self._precision

    def marginals(self) -> dict[str, Distribution]:
        means = enumerate(self.marginal_mean().marginals().values())
        return {f"mean[{at}]": one for at, one in means} | self._precision.marginals()

    def predictive(self) -> MultivariateT:
        """The next observation."""
        return self._precision.student(self.loc, 1 + 1 / self.worth)

    def mean(self) -> tuple[Floats, Floats]:
        """Of μ and of Λ."""
        return self.loc, self._precision.mean()

    def logpdf(self, mean: ArrayLike, precision: ArrayLike) -> Any:
        given = Covariance("precision", precision, len(self.loc))
        of_mean = Gaussian(self.loc, given.inverse() / self.worth).logpdf(mean)
        return of_mean + self._precision.logpdf(given.matrix)

    def pdf(self, mean: ArrayLike, precision: ArrayLike) -> Any:
        return np.exp(self.logpdf(mean, precision))

    def rvs(self, size: int = 1, random_state: Any = None) -> tuple[Floats, Floats]:
        """Draws of μ, (size, d), and of Λ, (size, d, d)."""
        generator, d = np.random.default_rng(random_state), len(self.loc)
        precisions = self._precision.rvs(size, generator).reshape(size, d, d)
        roots = np.linalg.cholesky(self.worth * precisions, upper=True)
        shifts = np.linalg.solve(roots, generator.standard_normal((size, d, 1)))
        return self.loc + shifts[..., 0], precisions
