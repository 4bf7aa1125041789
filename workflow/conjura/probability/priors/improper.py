"""Priors that do not integrate to one: they give a posterior, but no evidence."""

from dataclasses import dataclass

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.probability.conjugate.beta import Beta
from conjura.probability.conjugate.gamma import Gamma
from conjura.probability.conjugate.normal import Normal
from conjura.probability.distributions.distribution import Continuous
from conjura.probability.distributions.families import StudentT
from conjura.probability.priors.base import ScalarPrior
from conjura.probability.priors.likelihoods import (
    KnownSdLikelihood,
    Likelihood,
    ProportionLikelihood,
    RateLikelihood,
    UnknownSdLikelihood,
)


@dataclass(frozen=True)
class Flat(ScalarPrior[Continuous]):
    """The same density at every value. It is proper for a proportion alone, as Beta(1, 1).

    Examples
    --------
    >>> from conjura.probability import Flat
    >>> Flat().update(n=4, mean=32, sd=2)
    Normal(mean=32.0, sd=1.0)
    """

    def _pseudo_count(self, likelihood: Likelihood) -> float:  # noqa: ARG002
        return 1

    def relative_density(self, x: Floats, likelihood: Likelihood) -> Floats:
        """The shape of this prior on a rate or a mean, at no particular height."""
        power = self._pseudo_count(likelihood) - 1 if isinstance(likelihood, RateLikelihood) else 0
        return x**power

    def posterior(self, likelihood: Likelihood) -> Continuous:
        added = self._pseudo_count(likelihood)
        match likelihood:
            case ProportionLikelihood():
                return Beta(added, added).posterior(likelihood)
            case RateLikelihood(events, exposure) if exposure:
                return Gamma(events + added, exposure)
            case KnownSdLikelihood(mean, precision) if precision:
                return Normal(mean, precision**-0.5)
            case UnknownSdLikelihood():
                seen = likelihood.require_spread()
                error = (seen.scatter / seen.n / (seen.n - 1)) ** 0.5
                return StudentT(seen.n - 1, float(seen.mean), float(error))
        raise ModelError(
            f"With no data, a {type(self).__name__} prior on a {likelihood.parameter} gives no "
            "posterior. Give a proper prior."
        )

    def log_marginal(self, likelihood: Likelihood) -> float:
        if not isinstance(likelihood, ProportionLikelihood):
            raise ModelError(
                f"A {type(self).__name__} prior on a {likelihood.parameter} is improper, so it has "
                "no evidence. Give a proper prior."
            )
        added = self._pseudo_count(likelihood)
        return Beta(added, added).log_marginal(likelihood)


class Jeffreys(Flat):
    """The root of the Fisher information, which gives the same answer in any units.

    Beta(½, ½) for a proportion, θ^−½ for counts, 1/θ for waits or a precision, flat for a mean.

    Examples
    --------
    >>> from conjura.probability import Jeffreys
    >>> Jeffreys().update(counts=3, exposure=2)
    Gamma(shape=3.5, rate=2.0)
    """

    def _pseudo_count(self, likelihood: Likelihood) -> float:
        return 0 if isinstance(likelihood, RateLikelihood) and not likelihood.counted else 0.5
