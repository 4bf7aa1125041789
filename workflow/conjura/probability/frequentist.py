"""The frequentist answers: maximum-likelihood estimates, confidence intervals and tests."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.errors import DataError
from conjura.core.limits import require_level
from conjura.display.chart import Chart, Intervals, Panel
from conjura.display.displayed import Charts, Displayed
from conjura.probability.numerics.arguments import by_keywords
from conjura.probability.numerics.student import standard_cdf, standard_quantile
from conjura.probability.numerics.sufficient import NormalStatistics, of_summary, of_values
from conjura.probability.priors import likelihoods
from conjura.probability.priors.likelihoods import (
    KnownSdLikelihood,
    Likelihood,
    ProportionLikelihood,
    RateLikelihood,
    UnknownSdLikelihood,
)


@dataclass(frozen=True)
class Estimate(Displayed):
    estimate: float
    standard_error: float
    lower: float
    upper: float
    method: str
    """How the confidence interval was made."""
    p_value: float = math.nan
    """Two-sided, against `null` for one sample and against no difference for two."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        table = pd.DataFrame([asdict(self)], [""]).drop(columns="method")
        return f"Estimate by {self.method}, with its confidence interval", table

    def _charts(self) -> Charts:
        return _interval_chart(f"Estimate by {self.method}", self.estimate, self.lower, self.upper)


@dataclass(frozen=True)
class Variance(Displayed):
    biased: float
    """The maximum-likelihood estimate, with divisor n."""
    unbiased: float
    """With divisor n − 1."""
    lower: float
    upper: float
    """The χ² interval."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return "Variance, with its confidence interval", pd.DataFrame([asdict(self)], [""])

    def _charts(self) -> Charts:
        return _interval_chart("Variance", self.unbiased, self.lower, self.upper)


def _interval_chart(name: str, centre: float, lower: float, upper: float) -> Charts:
    panel = Panel([Intervals([name], *np.array([[centre], [lower], [upper]]))], "Value")
    return {"interval": lambda: Chart([panel], "The estimate and its confidence interval.")}


def estimate(level: float = 0.95, null: float | None = None, **data: Any) -> Estimate:
    """The maximum-likelihood proportion, rate or mean, from data given as to a prior's `update`."""
    return of_likelihood(by_keywords(likelihoods.OF_ANYTHING, data), level, null)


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


def variance(level: float = 0.95, **data: Any) -> Variance:
    """Of normal `values`, or from `n`, `mean` and `sample_sd`."""
    return of_sample(by_keywords((of_values, of_summary), data), level)


def of_sample(sample: NormalStatistics, level: float) -> Variance:
    tail, scatter = (1 - require_level(level)) / 2, float(sample.scatter)
    if sample.n < 2:
        raise DataError(f"A variance needs at least 2 values, not {sample.n:.0f}.")
    lower, upper = (scatter / float(special.chdtri(sample.n - 1, q)) for q in (tail, 1 - tail))
    return Variance(scatter / sample.n, scatter / (sample.n - 1), lower, upper)


def difference(first: dict[str, Any], second: dict[str, Any], level: float = 0.95) -> Estimate:
    """First minus second, each given as the keywords of `estimate`."""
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
    pooled = (first * second).mle()
    unit_variance = pooled * (1 - pooled) if isinstance(first, ProportionLikelihood) else pooled
    null_error = math.sqrt(unit_variance * (1 / first.size() + 1 / second.size()))
    return Estimate(x - y, error, lower, upper, "Newcombe", _two_sided(x - y, null_error))


def variance_ratio(first: dict[str, Any], second: dict[str, Any], level: float = 0.95) -> Estimate:
    """First variance over second with its F interval, each given as the keywords of `variance`."""
    a, b = (by_keywords((of_values, of_summary), data) for data in (first, second))
    return of_sample_pair(a, b, level)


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
    unit = centre * (1 - centre) if isinstance(seen, ProportionLikelihood) else 1
    return (
        centre,
        math.sqrt((centre if isinstance(seen, RateLikelihood) else unit) / size),
        math.inf,
    )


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
