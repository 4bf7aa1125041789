"""The beta prior of a proportion, and its predictive."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError
from conjura.probability.distributions.derived import DerivedCountable
from conjura.probability.distributions.distribution import Continuous, Distribution
from conjura.probability.numerics import quadrature
from conjura.probability.numerics.arguments import finite, positive, whole_number
from conjura.probability.numerics.densities import log_beta_binomial
from conjura.probability.numerics.elicitation import positive_root, two_quantiles
from conjura.probability.priors import likelihoods
from conjura.probability.priors.base import ScalarPrior
from conjura.probability.priors.likelihoods import Likelihood, ProportionLikelihood


@dataclass(frozen=True)
class Beta(Continuous, ScalarPrior["Beta"]):
    """The conjugate prior of a proportion, with density ∝ θ^(alpha − 1) (1 − θ)^(beta − 1).

    `update` takes `successes` and `trials`, or 0/1 `outcomes`.

    Parameters
    ----------
    alpha, beta : float
        The prior successes and failures, both above 0.

    Examples
    --------
    >>> from conjura.probability import Beta
    >>> Beta(1, 1).update(successes=26, trials=100)
    Beta(alpha=27.0, beta=75.0)
    """

    alpha: float
    beta: float

    dist = stats.beta
    forms = likelihoods.OF_A_PROPORTION

    def __post_init__(self) -> None:
        vars(self).update(alpha=positive("alpha", self.alpha), beta=positive("beta", self.beta))

    @classmethod
    def from_moments(cls, mean: float, sd: float) -> "Beta":
        """The prior with this mean and standard deviation."""
        if not 0 < finite("mean", mean) < 1:
            raise SettingsError(f"The mean of a proportion lies between 0 and 1, not at {mean:g}.")
        widest = math.sqrt(mean * (1 - mean))
        if positive("sd", sd) >= widest:
            raise SettingsError(f"With mean {mean:g}, sd must be below {widest:.4g}, not {sd:g}.")
        sample_size = mean * (1 - mean) / sd**2 - 1
        return cls(mean * sample_size, (1 - mean) * sample_size)

    @classmethod
    def from_quantiles(cls, quantiles: Mapping[float, float]) -> "Beta":
        """`{0.05: 0.1, 0.95: 0.4}` has 5% of its probability below 0.1 and 95% below 0.4."""
        p, x, q, y = two_quantiles(quantiles, 0, 1)
        alpha = positive_root(lambda a: special.betainc(a, special.btdtrib(a, p, x), y) - q)
        return cls(alpha, float(special.btdtrib(alpha, p, x)))

    @property
    def args(self) -> tuple[float, ...]:
        return self.alpha, self.beta

    def worth(self) -> float:
        """The prior sample size, alpha + beta, in trials."""
        return self.alpha + self.beta

    def mean(self) -> float:
        return self.alpha / self.worth()

    def var(self) -> float:
        return self.mean() * self.beta / self.worth() / (self.worth() + 1)

    def mode(self) -> float:
        if min(self.alpha, self.beta) > 1:
            return (self.alpha - 1) / (self.worth() - 2)
        return 0.5 if self.alpha == self.beta == 1 else float(self.alpha > self.beta)

    def mean_squared_error(self, truth: float, trials: ArrayLike) -> Any:
        """Of the posterior mean, over samples of `trials` if the proportion is `truth`."""
        n, bias = np.asarray(trials, dtype=float), self.alpha - self.worth() * truth
        return (n * truth * (1 - truth) + bias**2) / (n + self.worth()) ** 2

    def exceeds(self, other: Distribution, by: float = 0) -> float:
        if isinstance(other, Beta) and not by and max(self.args) < 1 and max(other.args) < 1:
            # Both pile up at each end, so the half near 1 is taken as chances of failure.
            mirrored = Beta(self.beta, self.alpha)
            above = mirrored._lower_half(Beta(other.beta, other.alpha))
            return self._lower_half(other) + float(mirrored.cdf(0.5)) - above
        if isinstance(other, Beta) and self.mean() + other.mean() > 1.5:
            # Floats are dense near 0 and sparse near 1, so compare the chances of failure.
            return Beta(other.beta, other.alpha).exceeds(Beta(self.beta, self.alpha), by)
        return super().exceeds(other, by)

    def _lower_half(self, other: "Beta") -> float:
        """P(Y < X < 1/2) = ∫ F_Y(Q_X(u)) du over u from 0 to F_X(1/2)."""
        nodes, weights = quadrature.on_panels(np.zeros(()), self.cdf(0.5), order=200)
        return float(weights @ other.cdf(self.ppf(nodes)))

    def posterior(self, likelihood: Likelihood) -> "Beta":
        seen = likelihood.of_kind(ProportionLikelihood, "beta")
        return Beta(self.alpha + seen.successes, self.beta + seen.failures)

    def log_marginal(self, likelihood: Likelihood) -> float:
        seen = likelihood.of_kind(ProportionLikelihood, "beta")
        return float(seen.offset + log_beta_binomial(seen.successes, seen.failures, *self.args))

    def predictive(self, trials: int = 1) -> "BetaBinomial":
        """The number of successes in further trials."""
        return BetaBinomial(trials, self.alpha, self.beta)


@dataclass(frozen=True)
class BetaBinomial(DerivedCountable):
    """Successes in `trials` that share one proportion, drawn from Beta(alpha, beta).

    scipy's own sums the mass function term by term, which takes gigabytes at 1e9 trials.

    Parameters
    ----------
    trials : int
        The number of trials.
    alpha, beta : float
        The parameters of the beta distribution.

    Examples
    --------
    >>> from conjura.probability import BetaBinomial
    >>> BetaBinomial(10, 1, 3).mean()
    2.5
    """

    trials: int
    alpha: float
    beta: float

    def __post_init__(self) -> None:
        whole_number("trials", self.trials)
        Beta(self.alpha, self.beta)

    def support(self) -> tuple[float, float]:
        return 0, self.trials

    def mean(self) -> float:
        return self.trials * Beta(self.alpha, self.beta).mean()

    def var(self) -> float:
        proportion = Beta(self.alpha, self.beta)
        return self.trials * (self.trials + proportion.worth()) * proportion.var()

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        generator = np.random.default_rng(random_state)
        return generator.binomial(int(self.trials), generator.beta(self.alpha, self.beta, size))

    def _log_density(self, x: Floats) -> Floats:
        logs: Floats = log_beta_binomial(x, self.trials - x, self.alpha, self.beta)
        return logs

    @cached_property
    def _masses(self) -> Floats:
        return np.exp(self._log_density(np.arange(self.trials + 1.0)))

    def _cdf(self, x: Floats) -> Floats:
        if self.trials <= self._MOST_POINTS:
            return np.cumsum(self._masses)[x.astype(np.intp)]
        # At most k successes means that θ is below the (k + 1)th of `trials` ordered uniforms.
        theta, n = Beta(self.alpha, self.beta), self.trials
        return np.array([Beta(k + 1, n - k).exceeds(theta) if k < n else 1 for k in x])

    def _sf(self, x: Floats) -> Floats:
        return BetaBinomial(self.trials, self.beta, self.alpha)._cdf(self.trials - 1 - x)

    def _bracket(self, q: Floats) -> tuple[Floats, Floats]:
        return np.zeros_like(q), np.full_like(q, self.trials)
