"""What priors share: updating, evidence and Bayes factors."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from conjura.core.errors import ModelError
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.numerics.arguments import by_keywords
from conjura.probability.priors import likelihoods
from conjura.probability.priors.likelihoods import Likelihood

Updated = TypeVar("Updated", bound=Distribution, covariant=True)


class BasePrior:
    """A prior. Its own docstring lists the keywords by which it takes data."""

    def log_evidence(self, **data: Any) -> float:
        """log p(data): the likelihood averaged over this prior."""
        raise NotImplementedError

    def evidence(self, **data: Any) -> float:
        """p(data). It underflows on large samples, where `log_evidence` does not."""
        return math.exp(self.log_evidence(**data))


class ScalarPrior(BasePrior, Generic[Updated]):
    """Takes data by keyword, as observations or as their sufficient statistics.

    - a proportion: `successes` and `trials`; or `outcomes` of 0 and 1
    - a rate: `counts`, with `exposure`; or `waits`; or `n` and `total_wait`
    - a precision: `values` and their known `mean`; or `n` and `squares`, Σ (x − mean)²
    - a mean: `values`, or `n` and `mean`, with their known `sd`
    - a mean, the sd unknown: `values`; or `n`, `mean` and `sample_sd`
    """

    forms: ClassVar[Sequence[Callable[..., Likelihood]]] = likelihoods.OF_ANYTHING

    def posterior(self, likelihood: Likelihood) -> Updated:
        raise NotImplementedError

    def log_marginal(self, likelihood: Likelihood) -> float:
        raise NotImplementedError

    def update(self, **data: Any) -> Updated:
        """The posterior. That of a proper prior can be updated in its turn."""
        return self.posterior(by_keywords(self.forms, data))

    def log_evidence(self, **data: Any) -> float:
        return self.log_marginal(by_keywords(self.forms, data))


def log_bayes_factor(first: BasePrior | float, second: BasePrior | float, **data: Any) -> float:
    """log p(data | first) − log p(data | second). A number is a point hypothesis."""

    def log_evidence(hypothesis: BasePrior | float) -> float:
        if isinstance(hypothesis, BasePrior):
            return hypothesis.log_evidence(**data)
        return log_at_point(by_keywords(likelihoods.OF_ANYTHING, data), hypothesis)

    difference = log_evidence(first) - log_evidence(second)
    if math.isnan(difference):
        raise ModelError("The data are impossible under both hypotheses.")
    return difference


def bayes_factor(first: BasePrior | float, second: BasePrior | float, **data: Any) -> float:
    """How many times more probable the data are under `first` than under `second`."""
    return ratio(log_bayes_factor(first, second, **data))


def log_at_point(likelihood: Likelihood, value: float) -> float:
    return float(likelihood.log(likelihood.require_point("A point hypothesis", value)))


def ratio(logarithm: float) -> float:
    """exp, going to infinity rather than failing."""
    with np.errstate(over="ignore"):
        return float(np.exp(logarithm))


def interval_bayes_factor(
    prior: Distribution, posterior: Distribution, lower: float = -math.inf, upper: float = math.inf
) -> float:
    """The posterior odds of lower < θ ≤ upper over its prior odds."""

    def log_odds(one: Distribution) -> float:
        outside = one.cdf(lower) + one.sf(upper)
        with np.errstate(divide="ignore"):
            return float(np.log(one.probability(lower, upper)) - np.log(outside))

    before = log_odds(prior)
    if not math.isfinite(before):
        raise ModelError(f"The prior is already certain whether θ lies in ({lower:g}, {upper:g}].")
    return ratio(log_odds(posterior) - before)
