"""What priors share: updating, evidence and Bayes factors."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from conjura.core.errors import ModelError
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.numerics.arguments import by_keywords, data_in
from conjura.probability.priors import likelihoods
from conjura.probability.priors.likelihoods import Likelihood

Arguments = ParamSpec("Arguments")
Updated = TypeVar("Updated", bound=Distribution, covariant=True)


class BasePrior:
    """A prior. `update`, `log_evidence` and `evidence` take the data by the same keywords."""

    log_evidence: Callable[..., float]


def exponentiated(log_evidence: Callable[Arguments, float]) -> Callable[Arguments, float]:
    """A prior's `evidence` method, which has the signature of its `log_evidence`."""

    @functools.wraps(log_evidence)
    def evidence(*prior: Arguments.args, **data: Arguments.kwargs) -> float:
        return math.exp(log_evidence(*prior, **data))

    evidence.__name__ = evidence.__qualname__ = "evidence"
    evidence.__doc__ = "p(data). It underflows on large samples, where `log_evidence` does not."
    return evidence


class ScalarPrior(BasePrior, Generic[Updated]):
    """The prior of one proportion, rate, precision or mean."""

    forms: ClassVar[Sequence[Callable[..., Likelihood]]] = likelihoods.OF_ANYTHING

    def posterior(self, likelihood: Likelihood) -> Updated:
        raise NotImplementedError

    def log_marginal(self, likelihood: Likelihood) -> float:
        raise NotImplementedError

    def update(
        self,
        *,
        successes: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        outcomes: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        waits: ArrayLike | None = None,
        total_wait: float | None = None,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: float | None = None,
        sd: float | None = None,
        sample_sd: float | None = None,
        squares: float | None = None,
    ) -> Updated:
        """The posterior, given observations or their sufficient statistics.

        Parameters
        ----------
        successes, trials : int or array_like, optional
            Binomial counts, for a proportion.
        outcomes : array_like, optional
            Zeros and ones, for a proportion.
        counts, exposure : float or array_like, optional
            Poisson counts and the time or size behind each (1 by default), for a rate.
        waits : array_like, optional
            Exponential times, for a rate.
        total_wait : float, optional
            The sum of `n` waits.
        values : array_like, optional
            Normal observations: for a mean or, with their known `mean`, for a precision.
        n : int, optional
            The number of observations that are summarised.
        mean : float, optional
            The mean of `n` observations; or, beside `values`, their known mean.
        sd : float, optional
            The known sd of one observation. Without it, the sd has the prior 1/σ.
        sample_sd : float, optional
            The sd of `n` observations, with divisor n − 1.
        squares : float, optional
            Σ (x − mean)² over `n` observations, for a precision.

        Returns
        -------
        Distribution
            The posterior. That of a proper prior can be updated in its turn.

        Examples
        --------
        >>> from conjura.probability import Beta
        >>> Beta(1, 1).update(outcomes=[1, 0]).update(successes=25, trials=98)
        Beta(alpha=27.0, beta=75.0)
        """
        return self.posterior(by_keywords(self.forms, data_in(locals())))

    def log_evidence(
        self,
        *,
        successes: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        outcomes: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        waits: ArrayLike | None = None,
        total_wait: float | None = None,
        values: ArrayLike | None = None,
        n: int | None = None,
        mean: float | None = None,
        sd: float | None = None,
        sample_sd: float | None = None,
        squares: float | None = None,
    ) -> float:
        """log p(data), the likelihood averaged over this prior. The data go as to `update`."""
        return self.log_marginal(by_keywords(self.forms, data_in(locals())))

    evidence = exponentiated(log_evidence)


def log_bayes_factor(
    first: BasePrior | float,
    second: BasePrior | float,
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    outcomes: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    waits: ArrayLike | None = None,
    total_wait: float | None = None,
    values: ArrayLike | None = None,
    n: int | None = None,
    mean: ArrayLike | None = None,
    sd: float | None = None,
    sample_sd: float | None = None,
    squares: float | None = None,
    covariance: ArrayLike | None = None,
    scatter: ArrayLike | None = None,
) -> float:
    """log p(data | first) − log p(data | second).

    Parameters
    ----------
    first, second : prior or float
        The two hypotheses. A number is a point hypothesis.
    successes, trials, outcomes, counts, exposure, waits, total_wait : optional
        The data of a proportion or a rate, as for a prior's `update`.
    values, n, mean, sd, sample_sd, squares, covariance, scatter : optional
        Normal data, likewise.

    Returns
    -------
    float
        Above 0 if the data favour `first`.

    Examples
    --------
    >>> from conjura.probability import Beta, log_bayes_factor
    >>> round(log_bayes_factor(0.5, Beta(1, 1), successes=1, trials=3), 4)
    0.4055
    """
    return _log_factor(first, second, data_in(locals()))


def bayes_factor(
    first: BasePrior | float,
    second: BasePrior | float,
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    outcomes: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    waits: ArrayLike | None = None,
    total_wait: float | None = None,
    values: ArrayLike | None = None,
    n: int | None = None,
    mean: ArrayLike | None = None,
    sd: float | None = None,
    sample_sd: float | None = None,
    squares: float | None = None,
    covariance: ArrayLike | None = None,
    scatter: ArrayLike | None = None,
) -> float:
    """How many times more probable the data are under `first` than under `second`.

    Parameters
    ----------
    first, second : prior or float
        The two hypotheses. A number is a point hypothesis.
    successes, trials, outcomes, counts, exposure, waits, total_wait : optional
        The data of a proportion or a rate, as for a prior's `update`.
    values, n, mean, sd, sample_sd, squares, covariance, scatter : optional
        Normal data, likewise.

    Returns
    -------
    float
        Infinite if it is too large for a float; `log_bayes_factor` is not.

    Examples
    --------
    >>> from conjura.probability import Beta, bayes_factor
    >>> round(bayes_factor(0.5, Beta(1, 1), successes=1, trials=3), 4)
    1.5
    """
    return ratio(_log_factor(first, second, data_in(locals())))


def _log_factor(first: BasePrior | float, second: BasePrior | float, data: dict[str, Any]) -> float:
    def log_evidence(hypothesis: BasePrior | float) -> float:
        if isinstance(hypothesis, BasePrior):
            return hypothesis.log_evidence(**data)
        return log_at_point(by_keywords(likelihoods.OF_ANYTHING, data), hypothesis)

    difference = log_evidence(first) - log_evidence(second)
    if math.isnan(difference):
        raise ModelError("The data are impossible under both hypotheses.")
    return difference


def log_at_point(likelihood: Likelihood, value: float) -> float:
    return float(likelihood.log(likelihood.require_point("A point hypothesis", value)))


def ratio(logarithm: float) -> float:
    """exp, going to infinity rather than failing."""
    with np.errstate(over="ignore"):
        return float(np.exp(logarithm))


def interval_bayes_factor(
    prior: Distribution, posterior: Distribution, lower: float = -math.inf, upper: float = math.inf
) -> float:
    """The posterior odds of lower < θ ≤ upper over its prior odds.

    Parameters
    ----------
    prior, posterior : Distribution
        The distribution of θ before and after the data.
    lower, upper : float, optional
        The limits of the hypothesis; by default there are none.

    Returns
    -------
    float
        The Bayes factor for the interval against all that lies outside it.

    Examples
    --------
    >>> from conjura.probability import Beta, interval_bayes_factor
    >>> round(interval_bayes_factor(Beta(1, 1), Beta(2, 1), lower=0.5), 4)
    3.0
    """

    def log_odds(one: Distribution) -> float:
        outside = one.cdf(lower) + one.sf(upper)
        with np.errstate(divide="ignore"):
            return float(np.log(one.probability(lower, upper)) - np.log(outside))

    before = log_odds(prior)
    if not math.isfinite(before):
        raise ModelError(f"The prior is already certain whether θ lies in ({lower:g}, {upper:g}].")
    return ratio(log_odds(posterior) - before)
