"""The predictive of a prior that has no conjugate form: p(x) = ∫ p(x | θ) p(θ) dθ."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

from conjura.core.arrays import Floats
from conjura.probability.distributions.derived import (
    Derived,
    DerivedContinuous,
    DerivedCountable,
    local_maxima,
)
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.numerics import arguments
from conjura.probability.numerics.densities import log_binomial, log_normal, log_poisson
from conjura.probability.priors.likelihoods import (
    KnownSdLikelihood,
    Likelihood,
    ProportionLikelihood,
    RateLikelihood,
)


class _Observation:
    """Given θ, x is scipy's `dist` with the parameters `args(θ)`, and has the mean `size` · θ."""

    likelihood: type[Likelihood]
    dist: Any
    size: float
    support: tuple[float, float]

    def args(self, theta: Any) -> tuple[Any, ...]:
        raise NotImplementedError

    def log_density(self, x: float, theta: Floats) -> Any:
        raise NotImplementedError


class _Successes(_Observation):
    likelihood, dist = ProportionLikelihood, stats.binom

    def __init__(self, trials: int) -> None:
        self.size = int(arguments.whole_number("trials", trials))
        self.support = 0, self.size

    def args(self, theta: Any) -> tuple[Any, ...]:
        return self.size, theta

    def log_density(self, x: float, theta: Floats) -> Any:
        return log_binomial(x, self.size - x, theta)


class _Count(_Observation):
    likelihood, dist, support = RateLikelihood, stats.poisson, RateLikelihood.bounds

    def __init__(self, exposure: float) -> None:
        self.size = arguments.amount("exposure", exposure)

    def args(self, theta: Any) -> tuple[Any, ...]:
        return (theta * self.size,)

    def log_density(self, x: float, theta: Floats) -> Any:
        return log_poisson(x, theta * self.size)


class _Measurement(_Observation):
    likelihood, dist, size, support = KnownSdLikelihood, stats.norm, 1, KnownSdLikelihood.bounds

    def __init__(self, sd: float) -> None:
        self.sd = arguments.positive("sd", sd)

    def args(self, theta: Any) -> tuple[Any, ...]:
        return theta, self.sd

    def log_density(self, x: float, theta: Floats) -> Any:
        return log_normal(x, theta, self.sd)


class QuadraturePrior(Distribution):
    """A prior or posterior whose expectations are sums over its nodes."""

    def nodes_refined_at(self, mle: float) -> tuple[Floats, Floats]:  # noqa: ARG002
        """Nodes that also resolve a likelihood with this peak, however narrow."""
        return self.nodes()

    def predictive(
        self, *, trials: int | None = None, exposure: float | None = None, sd: float | None = None
    ) -> "_CountPredictive | _ValuePredictive":
        """The successes in `trials`, the count in an `exposure`, or a value with a known `sd`."""
        given = arguments.data_in(locals())
        observation = arguments.by_keywords((_Successes, _Count, _Measurement), given)
        observation.likelihood.require_within_bounds(*self.support())
        return (_ValuePredictive if "sd" in given else _CountPredictive)(self, observation)


class _Predictive(Derived):
    def __init__(self, prior: QuadraturePrior, observation: _Observation) -> None:
        self.prior, self._observation = prior, observation

    def __repr__(self) -> str:
        return f"Predictive(mean={self.mean():.6g}, sd={self.std():.6g})"

    def support(self) -> tuple[float, float]:
        return self._observation.support

    def mean(self) -> float:
        return self._observation.size * self.prior.mean()

    def var(self) -> float:
        points, weights = self.prior.nodes()
        within = float(weights @ self._given("var", points))
        return within + self._observation.size**2 * self.prior.var()

    def _given(self, method: str, theta: Floats, *x: Any) -> Any:
        return getattr(self._observation.dist, method)(*x, *self._observation.args(theta))

    def _each(self, x: Floats, average: Callable[[float, Floats, Floats], Any]) -> Floats:
        size = self._observation.size or math.inf
        return np.array([average(one, *self.prior.nodes_refined_at(one / size)) for one in x])

    def _log_density(self, x: Floats) -> Floats:
        log = self._observation.log_density
        return self._each(x, lambda one, theta, w: special.logsumexp(log(one, theta), b=w))

    def _cdf(self, x: Floats) -> Floats:
        return self._each(x, lambda one, theta, w: min(w @ self._given("cdf", theta, one), 1))

    def _sf(self, x: Floats) -> Floats:
        return self._each(x, lambda one, theta, w: min(w @ self._given("sf", theta, one), 1))

    def _bracket(self, q: Floats) -> tuple[Floats, Floats]:
        # x rises with θ, and the chances that either of the two strays add up to at most the tail.
        low, high = (self._given("ppf", self.prior.ppf(p), p) for p in (q / 2, (1 + q) / 2))
        return low, high

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        generator, observation = np.random.default_rng(random_state), self._observation
        theta = self.prior.rvs(size, generator)
        return observation.dist.rvs(*observation.args(theta), random_state=generator)


class _CountPredictive(_Predictive, DerivedCountable):
    pass


class _ValuePredictive(_Predictive, DerivedContinuous):
    def mode(self) -> float:
        grid = np.unique(self.prior.ppf(np.linspace(0.005, 0.995, 100)))
        return float(local_maxima(self._log_density, grid)[0])

    def _finest_width(self) -> float:
        return float(self._given("std", np.zeros(())))
