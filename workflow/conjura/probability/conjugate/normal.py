"""Priors of a normal mean: normal when the sd is known, normal-gamma when it is not."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from conjura.core.arrays import Floats
from conjura.probability.conjugate.gamma import Gamma
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.families import StudentT, Symmetric
from conjura.probability.distributions.multivariate import Joint
from conjura.probability.numerics.arguments import data_in, finite, positive
from conjura.probability.numerics.densities import LOG_TWO_PI, log_normal
from conjura.probability.numerics.elicitation import two_quantiles
from conjura.probability.numerics.sufficient import NormalStatistics, read_sample
from conjura.probability.priors import likelihoods
from conjura.probability.priors.base import BasePrior, ScalarPrior, exponentiated
from conjura.probability.priors.integrated import NumericalPosterior
from conjura.probability.priors.likelihoods import (
    KnownSdLikelihood,
    Likelihood,
    UnknownSdLikelihood,
)


class Normal(Symmetric, ScalarPrior["Normal | NumericalPosterior"]):
    """N(mean, sd²), the conjugate prior of a mean.

    `update` takes `values`, or `n` and `mean`, with the known `sd` of one observation. Without
    `sd` (or with `sample_sd`), the sd has the prior 1/σ and is integrated out.

    Parameters
    ----------
    mean, sd : float
        The mean and the standard deviation.

    Examples
    --------
    >>> from conjura.probability import Normal
    >>> Normal(30, 1).update(n=4, mean=32, sd=2).mean()
    31.0
    """

    dist = stats.norm
    forms = likelihoods.OF_A_MEAN

    def __init__(self, mean: float, sd: float) -> None:
        self._mean, self._sd = finite("mean", mean), positive("sd", sd)

    @classmethod
    def from_moments(cls, mean: float, sd: float) -> "Normal":
        return cls(mean, sd)

    @classmethod
    def from_quantiles(cls, quantiles: Mapping[float, float]) -> "Normal":
        """`{0.05: 25, 0.95: 35}` has 5% of its probability below 25 and 95% below 35."""
        p, x, q, y = two_quantiles(quantiles)
        sd = (y - x) / (special.ndtri(q) - special.ndtri(p))
        return cls(x - sd * special.ndtri(p), sd)

    def __repr__(self) -> str:
        return f"Normal(mean={self._mean!r}, sd={self._sd!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Normal) and self.args == other.args

    def __hash__(self) -> int:
        return hash(self.args)

    @property
    def args(self) -> tuple[float, ...]:
        return self._mean, self._sd

    def worth(self, sd: float) -> float:
        """The prior sample size, in observations that each have this `sd`."""
        return (positive("sd", sd) / self._sd) ** 2

    def mean(self) -> float:
        return self._mean

    def var(self) -> float:
        return self._sd**2

    def exceeds(self, other: Distribution, by: float = 0) -> float:
        if not isinstance(other, Normal):
            return super().exceeds(other, by)
        gap = self._mean - other._mean - by
        return float(special.ndtr(gap / math.hypot(self._sd, other._sd)))

    def posterior(self, likelihood: Likelihood) -> "Normal | NumericalPosterior":
        if isinstance(likelihood, UnknownSdLikelihood):
            return NumericalPosterior(self, likelihood)
        seen = likelihood.of_kind(KnownSdLikelihood, "normal")
        prior = NormalStatistics(self._sd**-2, self._mean, 0)
        both = prior + NormalStatistics(seen.precision, seen.mean, 0)
        return Normal(both.mean, both.n**-0.5)

    def log_marginal(self, likelihood: Likelihood) -> float:
        if isinstance(likelihood, UnknownSdLikelihood):
            return NumericalPosterior(self, likelihood).log_total
        seen = likelihood.of_kind(KnownSdLikelihood, "normal")
        if not seen.precision:
            return 0.0
        spread = math.sqrt(self.var() + 1 / seen.precision)
        return float(seen.offset + log_normal(seen.mean, self._mean, spread))

    def predictive(self, sd: float) -> "Normal":
        """The next observation, whose `sd` about the mean is known."""
        return Normal(self._mean, math.hypot(self._sd, positive("sd", sd)))

    def log_kernel(self, x: Floats) -> Floats:
        logs: Floats = log_normal(x, self._mean, self._sd)
        return logs

    def edges(self, mle: float) -> Floats:
        reach = 40 * self._sd
        return np.unique(
            np.r_[self._mean + np.linspace(-reach, reach, 41), mle - reach, mle + reach]
        )


@dataclass(frozen=True)
class NormalGamma(Joint, BasePrior):
    """The conjugate prior of a normal mean μ and precision τ.

    τ ~ Gamma(shape, rate), and μ | τ ~ N(loc, 1 / (worth τ)).

    Parameters
    ----------
    loc : float
        The prior mean of μ.
    worth : float
        The prior sample size for μ.
    shape, rate : float
        Those of τ. The prior sample size for the variance is 2 × shape.

    Examples
    --------
    >>> from conjura.probability import NormalGamma
    >>> NormalGamma(30, 1, 2, 8).update(values=[31, 35, 32]).marginal_mean().mean()
    32.0
    """

    loc: float
    worth: float
    shape: float
    rate: float

    def __post_init__(self) -> None:
        checked = {name: positive(name, getattr(self, name)) for name in ("worth", "shape", "rate")}
        vars(self).update(checked, loc=finite("loc", self.loc))

    @classmethod
    def fit(
        cls,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: float | None = None,
        sample_sd: float | None = None,
    ) -> "NormalGamma":
        """The posterior under the reference prior 1/σ, whose intervals are the t and χ² ones.

        The data go as to `update`.
        """
        seen = UnknownSdLikelihood(read_sample(data_in(locals()))).require_spread()
        return cls(float(seen.mean), seen.n, (seen.n - 1) / 2, float(seen.scatter) / 2)

    def update(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: float | None = None,
        sample_sd: float | None = None,
    ) -> "NormalGamma":
        """The posterior, given observations or their sufficient statistics.

        Parameters
        ----------
        values : array_like, optional
            Normal observations.
        n, mean, sample_sd : float, optional
            Their number, their mean and their sd with divisor n − 1, in place of `values`.

        Returns
        -------
        NormalGamma
        """
        return self.given(read_sample(data_in(locals())))

    def given(self, sample: NormalStatistics) -> "NormalGamma":
        both = self._prior_statistics() + sample
        return NormalGamma(
            float(both.mean), both.n, self.shape + sample.n / 2, float(both.scatter) / 2
        )

    def log_evidence(
        self,
        *,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: float | None = None,
        sample_sd: float | None = None,
    ) -> float:
        """log p(data), the likelihood averaged over this prior. The data go as to `update`."""
        return self.log_marginal(read_sample(data_in(locals())))

    evidence = exponentiated(log_evidence)

    def log_marginal(self, sample: NormalStatistics) -> float:
        gaussians = float(sample.n) / 2 * LOG_TWO_PI
        return self.given(sample).log_partition() - self.log_partition() - gaussians

    def log_partition(self) -> float:
        """The log of the integral of the density's kernel."""
        of_mean = (LOG_TWO_PI - math.log(self.worth)) / 2
        return of_mean + math.lgamma(self.shape) - self.shape * math.log(self.rate)

    def marginal_mean(self) -> StudentT:
        return StudentT(2 * self.shape, self.loc, math.sqrt(self.rate / self.shape / self.worth))

    def marginal_precision(self) -> Gamma:
        return Gamma(self.shape, self.rate)

    def marginals(self) -> dict[str, Distribution]:
        return {"mean": self.marginal_mean(), "precision": self.marginal_precision()}

    def predictive(self) -> StudentT:
        """The next observation."""
        scale = self._prior_statistics().predictive_scale(2 * self.shape) ** 0.5
        return StudentT(2 * self.shape, self.loc, scale)

    def _prior_statistics(self) -> NormalStatistics:
        return NormalStatistics(self.worth, self.loc, 2 * self.rate)

    def mean(self) -> tuple[float, float]:
        """Of μ and of τ."""
        return self.loc, self.shape / self.rate

    def logpdf(self, mean: ArrayLike, precision: ArrayLike) -> Any:
        tau = np.asarray(precision, dtype=float)
        sd = (self.worth * np.where(tau > 0, tau, 1)) ** -0.5
        both = self.marginal_precision().logpdf(tau) + log_normal(np.asarray(mean), self.loc, sd)
        return np.where(tau <= 0, -np.inf, both)[()]

    def pdf(self, mean: ArrayLike, precision: ArrayLike) -> Any:
        return np.exp(self.logpdf(mean, precision))

    def rvs(self, size: int | None = None, random_state: Any = None) -> tuple[Any, Any]:
        """Draws of μ and of τ."""
        generator = np.random.default_rng(random_state)
        tau = generator.gamma(self.shape, 1 / self.rate, size)
        return generator.normal(self.loc, (self.worth * tau) ** -0.5), tau
