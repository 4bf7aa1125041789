"""The frequentist answers: maximum-likelihood estimates, confidence intervals and tests."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from conjura.core.errors import DataError
from conjura.core.limits import require_level
from conjura.display.chart import Chart, Intervals, Panel
from conjura.display.displayed import Charts, Displayed
from conjura.probability.numerics.arguments import by_keywords, data_in
from conjura.probability.numerics.student import standard_cdf, standard_quantile
from conjura.probability.numerics.sufficient import NormalStatistics, read_sample
from conjura.probability.priors import likelihoods
from conjura.probability.priors.likelihoods import (
    KnownSdLikelihood,
    Likelihood,
    ProportionLikelihood,
    RateLikelihood,
    UnknownSdLikelihood,
)

__all__ = ["Estimate", "Variance", "difference", "estimate", "variance", "variance_ratio"]


@dataclass(frozen=True)
class Estimate(Displayed):
    """A maximum-likelihood estimate with its confidence interval.

    Attributes
    ----------
    estimate, standard_error : float
        The estimate and its standard error.
    lower, upper : float
        The confidence limits.
    method : str
        How the interval was made.
    p_value : float
        Two-sided, against `null` for one sample and against no difference for two.
    """

    estimate: float
    standard_error: float
    lower: float
    upper: float
    method: str
    p_value: float = math.nan

    def _overview(self) -> tuple[str, pd.DataFrame]:
        table = pd.DataFrame([asdict(self)], [""]).drop(columns="method")
        return f"Estimate by {self.method}, with its confidence interval", table

    def _charts(self) -> Charts:
        return _interval_chart(f"Estimate by {self.method}", self.estimate, self.lower, self.upper)


@dataclass(frozen=True)
class Variance(Displayed):
    """The estimates of a normal variance.

    Attributes
    ----------
    biased, unbiased : float
        With divisor n, which is maximum likelihood, and with n − 1.
    lower, upper : float
        The χ² confidence limits.
    """

    biased: float
    unbiased: float
    lower: float
    upper: float

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return "Variance, with its confidence interval", pd.DataFrame([asdict(self)], [""])

    def _charts(self) -> Charts:
        return _interval_chart("Variance", self.unbiased, self.lower, self.upper)


def _interval_chart(name: str, centre: float, lower: float, upper: float) -> Charts:
    panel = Panel([Intervals([name], *np.array([[centre], [lower], [upper]]))], "Value")
    return {"interval": lambda: Chart([panel], "The estimate and its confidence interval.")}


def estimate(
    level: float = 0.95,
    null: float | None = None,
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
) -> Estimate:
    """The maximum-likelihood proportion, rate or mean, with a confidence interval and a test.

    The interval is Wilson's for a proportion, the exact χ² for a rate, and z or t for a mean.

    Parameters
    ----------
    level : float, default 0.95
        The confidence level.
    null : float, optional
        The value to test.
    successes, trials, outcomes, counts, exposure, waits, total_wait : optional
        The data of a proportion or a rate, as for a prior's `update`.
    values, n, mean, sd, sample_sd, squares : optional
        Normal data, likewise.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> from conjura.probability import frequentist
    >>> round(frequentist.estimate(successes=26, trials=100).upper, 3)
    0.354
    """
    return of_likelihood(by_keywords(likelihoods.OF_ANYTHING, data_in(locals())), level, null)


def of_likelihood(seen: Likelihood, level: float, null: float | None = None) -> Estimate:
    """Wilson's z interval for a proportion, the exact χ² for a rate, and z or t for a mean."""
    tail = (1 - require_level(level)) / 2
    centre, error, df = _normal_summary(seen)
    if null is not None:
        seen.require_point("null", null)
    if isinstance(seen, ProportionLikelihood):
        n, z = seen.successes + seen.failures, float(special.ndtri(1 - tail))
        middle, half = centre + z**2 / (2 * n), z * math.hypot(error, z / (2 * n))
        lower, upper = ((middle + side * half) / (1 + z**2 / n) for side in (-1, 1))
        lower, upper = lower if seen.successes else 0.0, upper if seen.failures else 1.0
        p = math.nan if null is None else _two_sided(centre - null, (null * (1 - null) / n) ** 0.5)
        return Estimate(centre, error, lower, upper, "z (Wilson)", p)
    if isinstance(seen, RateLikelihood):
        # A count of k says only that the (k + 1)th event had not yet come.
        least, most, span = seen.events, seen.events + seen.counted, seen.exposure
        lower = float(special.gammaincinv(least, tail)) / span if least else 0.0
        upper, p = float(special.gammainccinv(most, tail)) / span, math.nan
        if null is not None:
            as_many = special.gammainc(least, null * span) if least else 1
            p = min(1, 2 * float(min(as_many, special.gammaincc(most, null * span))))
        return Estimate(centre, error, lower, upper, "chi-squared", p)
    return _symmetric(centre, error, df, level, null)


def variance(
    level: float = 0.95,
    *,
    values: ArrayLike | None = None,
    n: int | None = None,
    mean: float | None = None,
    sample_sd: float | None = None,
) -> Variance:
    """The variance of normal observations, with its χ² interval.

    Parameters
    ----------
    level : float, default 0.95
        The confidence level.
    values : array_like, optional
        The observations.
    n, mean, sample_sd : float, optional
        Their number, their mean and their sd with divisor n − 1, in place of `values`.

    Returns
    -------
    Variance

    Examples
    --------
    >>> from conjura.probability import frequentist
    >>> frequentist.variance(values=[30, 32, 34]).unbiased
    4.0
    """
    return of_sample(read_sample(data_in(locals())), level)


def of_sample(sample: NormalStatistics, level: float) -> Variance:
    tail, scatter = (1 - require_level(level)) / 2, float(sample.scatter)
    if sample.n < 2:
        raise DataError(f"A variance needs at least 2 values, not {sample.n:.0f}.")
    lower, upper = (scatter / float(special.chdtri(sample.n - 1, q)) for q in (tail, 1 - tail))
    return Variance(scatter / sample.n, scatter / (sample.n - 1), lower, upper)


def difference(first: dict[str, Any], second: dict[str, Any], level: float = 0.95) -> Estimate:
    """The difference of two proportions, rates or means, with its interval and a test of none.

    Parameters
    ----------
    first, second : dict
        The data of each sample, by the keywords of `estimate`.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    Estimate
        First minus second: by z or Welch's t for means, and otherwise by Newcombe's interval and
        the score test.

    Examples
    --------
    >>> from conjura.probability import frequentist
    >>> frequentist.difference({"values": [4, 6, 8]}, {"values": [1, 2, 3]}).estimate
    4.0
    """
    a, b = (by_keywords(likelihoods.OF_ANYTHING, data) for data in (first, second))
    return of_pair(a, b, level)


def of_pair(first: Likelihood, second: Likelihood, level: float) -> Estimate:
    """Welch's t for means with unknown sds, z for known ones, and otherwise Newcombe's interval.

    That one combines each side's own interval, and so stays sensible when a count is zero.
    """
    if first.parameter != second.parameter:
        raise DataError(f"A {first.parameter} cannot be compared with a {second.parameter}.")
    (x, a, df_a), (y, b, df_b) = _normal_summary(first), _normal_summary(second)
    error = math.hypot(a, b)
    if isinstance(first, KnownSdLikelihood | UnknownSdLikelihood):
        inverse_df = (a / error) ** 4 / df_a + (b / error) ** 4 / df_b
        return _symmetric(x - y, error, 1 / inverse_df if inverse_df else math.inf, level, 0)
    one, two = of_likelihood(first, level), of_likelihood(second, level)
    lower = x - y - math.hypot(x - one.lower, two.upper - y)
    upper = x - y + math.hypot(one.upper - x, y - two.lower)
    # The score test: with no difference, both sides share the pooled estimate.
    unit_variance = _unit_variance(first, (first * second).mle())
    null_error = math.sqrt(unit_variance * (1 / first.size() + 1 / second.size()))
    return Estimate(x - y, error, lower, upper, "Newcombe", _two_sided(x - y, null_error))


def variance_ratio(first: dict[str, Any], second: dict[str, Any], level: float = 0.95) -> Estimate:
    """The ratio of two normal variances, with its F interval and a test that they are equal.

    Parameters
    ----------
    first, second : dict
        The data of each sample, by the keywords of `variance`.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    Estimate
        First over second.

    Examples
    --------
    >>> from conjura.probability import frequentist
    >>> frequentist.variance_ratio({"values": [4, 6, 8]}, {"values": [1, 2, 3]}).estimate
    4.0
    """
    return of_sample_pair(read_sample(first), read_sample(second), level)


def of_sample_pair(first: NormalStatistics, second: NormalStatistics, level: float) -> Estimate:
    top, bottom = (of_sample(sample, level).unbiased for sample in (first, second))
    if not bottom:
        raise DataError("The second sample's values are all equal, so the ratio has no value.")
    ratio, degrees, tail = top / bottom, (first.n - 1, second.n - 1), (1 - level) / 2
    lower, upper = (ratio / float(special.fdtri(*degrees, q)) for q in (1 - tail, tail))
    p = 2 * float(min(special.fdtr(*degrees, ratio), special.fdtrc(*degrees, ratio)))
    return Estimate(ratio, math.nan, lower, upper, "F", p)


def _normal_summary(seen: Likelihood) -> tuple[float, float, float]:
    """The estimate, its standard error, and the degrees of freedom of that error."""
    if not seen.size():
        raise DataError(f"With no data there is no maximum-likelihood {seen.parameter}.")
    centre, size = seen.mle(), seen.size()
    if isinstance(seen, UnknownSdLikelihood):
        return centre, math.sqrt(seen.require_spread().scatter / size / (size - 1)), size - 1
    return centre, math.sqrt(_unit_variance(seen, centre) / size), math.inf


def _unit_variance(seen: Likelihood, estimate: float) -> float:
    """The variance of an estimate from one trial, one unit of exposure or one of precision."""
    if isinstance(seen, ProportionLikelihood):
        return estimate * (1 - estimate)
    return estimate if isinstance(seen, RateLikelihood) else 1


def _symmetric(
    centre: float, error: float, df: float, level: float, null: float | None
) -> Estimate:
    half = error * float(standard_quantile((1 + require_level(level)) / 2, df))
    p = math.nan if null is None else _two_sided(centre - null, error, df)
    return Estimate(centre, error, centre - half, centre + half, "z" if df == math.inf else "t", p)


def _two_sided(gap: float, error: float, df: float = math.inf) -> float:
    if not error:
        return float(not gap)
    return 2 * float(standard_cdf(np.asarray(-abs(gap) / error), df))
