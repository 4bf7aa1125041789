"""Observations reduced to sufficient statistics, as a function of the one unknown parameter.

The functions at the end are the forms in which a prior takes data: their parameters are the
keywords of `update` and `evidence`.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conjura.core.errors import DataError, ModelError, SettingsError
from conjura.probability.numerics import arguments
from conjura.probability.numerics.densities import LOG_TWO_PI, log_binomial, log_normal, log_poisson
from conjura.probability.numerics.sufficient import NormalStatistics, of_summary, of_values

Kind = TypeVar("Kind", bound="Likelihood")


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    parameter: ClassVar[str]
    bounds: ClassVar[tuple[float, float]]
    offset: float = 0.0
    """The log probability of the data given their sufficient statistics."""

    def log(self, theta: Any) -> Any:
        return self.offset + self._log_of_statistics(theta)

    def mle(self) -> float:
        """The maximum-likelihood estimate; NaN if there is none."""
        raise NotImplementedError

    def size(self) -> float:
        """How much was observed: trials, exposure, precision or values."""
        raise NotImplementedError

    def _log_of_statistics(self, theta: Any) -> Any:
        raise NotImplementedError

    def _pooled(self, other: Self) -> tuple[Self, float]:
        """The statistics of both, and a value of the parameter under which both are possible."""
        raise NotImplementedError

    def __mul__(self, other: Self) -> Self:
        if type(other) is not type(self):
            raise DataError("These data are of another kind than those of the earlier update.")
        pooled, theta = self._pooled(other)
        return replace(pooled, offset=self.log(theta) + other.log(theta) - pooled.log(theta))

    def of_kind(self, kind: type[Kind], prior: str) -> Kind:
        if not isinstance(self, kind):
            raise DataError(f"A {prior} prior is for a {kind.parameter}, not a {self.parameter}.")
        return self

    def require_point(self, name: str, value: object) -> float:
        """A value that the parameter could have."""
        point, (low, high) = arguments.finite(name, value), self.bounds
        if not low <= point <= high:
            raise SettingsError(
                f"{name} is {point:g}, but a {self.parameter} lies between {low:g} and {high:g}."
            )
        return point

    @classmethod
    def require_within_bounds(cls, low: float, high: float) -> None:
        if low < cls.bounds[0] or high > cls.bounds[1]:
            raise ModelError(
                f"The prior reaches from {low:g} to {high:g}, but a {cls.parameter} lies between "
                f"{cls.bounds[0]:g} and {cls.bounds[1]:g}."
            )


@dataclass(frozen=True)
class ProportionLikelihood(Likelihood):
    """θ^successes (1 − θ)^failures."""

    parameter, bounds = "proportion", (0.0, 1.0)
    successes: float
    failures: float

    def mle(self) -> float:
        return self.successes / self.size() if self.size() else math.nan

    def size(self) -> float:
        return self.successes + self.failures

    def _log_of_statistics(self, theta: Any) -> Any:
        return log_binomial(self.successes, self.failures, theta)

    def _pooled(self, other: "ProportionLikelihood") -> tuple["ProportionLikelihood", float]:
        successes, failures = self.successes + other.successes, self.failures + other.failures
        both = ProportionLikelihood(successes, failures)
        return both, (successes + 1) / (both.size() + 2)


@dataclass(frozen=True)
class RateLikelihood(Likelihood):
    """θ^events exp(−θ exposure): Poisson counts, exponential waits, or a normal's precision."""

    parameter, bounds = "rate", (0.0, math.inf)
    events: float
    exposure: float
    counted: bool = True
    """Whether the exposure was fixed and the events counted, rather than the other way about."""

    def mle(self) -> float:
        return self.events / self.exposure if self.exposure else math.nan

    def size(self) -> float:
        return self.exposure

    def _log_of_statistics(self, theta: Any) -> Any:
        if not self.exposure:
            return special.xlogy(self.events, theta)
        return log_poisson(self.events, theta * self.exposure)

    def _pooled(self, other: "RateLikelihood") -> tuple["RateLikelihood", float]:
        events, exposure = self.events + other.events, self.exposure + other.exposure
        return RateLikelihood(events, exposure, self.counted), (events + 1) / (exposure or 1)


@dataclass(frozen=True)
class KnownSdLikelihood(Likelihood):
    """N(mean | θ, 1 / precision), where precision is n / sd²."""

    parameter, bounds = "mean", (-math.inf, math.inf)
    mean: float
    precision: float

    def mle(self) -> float:
        return self.mean if self.precision else math.nan

    def size(self) -> float:
        return self.precision

    def _log_of_statistics(self, theta: Any) -> Any:
        if not self.precision:
            return np.zeros_like(theta, dtype=float)
        return log_normal(self.mean, theta, self.precision**-0.5)

    def _pooled(self, other: "KnownSdLikelihood") -> tuple["KnownSdLikelihood", float]:
        mine = NormalStatistics(self.precision, self.mean, 0)
        both = mine + NormalStatistics(other.precision, other.mean, 0)
        return KnownSdLikelihood(both.mean, both.n), both.mean


@dataclass(frozen=True)
class UnknownSdLikelihood(Likelihood):
    """Normal data with their sd integrated out under 1/σ: ½ Γ(n/2) (π Σ (x − θ)²)^(−n/2)."""

    parameter, bounds = "mean", (-math.inf, math.inf)
    sample: NormalStatistics

    def mle(self) -> float:
        return float(self.sample.mean)

    def size(self) -> float:
        return float(self.sample.n)

    def _log_of_statistics(self, theta: Any) -> Any:
        n, scatter = self.sample.n, self.require_spread().scatter
        top = special.gammaln(n / 2) - n / 2 * math.log(math.pi * scatter) - math.log(2)
        return top - n / 2 * np.log1p(n * (theta - self.sample.mean) ** 2 / scatter)

    def __mul__(self, other: Self) -> Self:
        # Both batches share one sd, so they are not independent given the mean.
        if not isinstance(other, UnknownSdLikelihood):
            return super().__mul__(other)
        return replace(self, sample=self.sample + other.sample)

    def require_spread(self) -> NormalStatistics:
        if not self.sample.scatter > 0:
            raise ModelError(
                "The sd cannot be learnt from fewer than two different values. "
                "Give the known sd, or a normal-gamma prior."
            )
        return self.sample


def binomial(successes: ArrayLike, trials: ArrayLike) -> ProportionLikelihood:
    hits = arguments.whole_numbers("successes", successes)
    tries = arguments.alongside(
        "trials", arguments.whole_numbers("trials", trials), "successes", hits
    )
    if (hits > tries).any():
        at = int(np.argmax(hits > tries))
        where = f" at position {at}" if len(hits) > 1 else ""
        raise DataError(
            f"successes cannot exceed trials, but there are {hits[at]:.0f} successes "
            f"in {tries[at]:.0f} trials{where}."
        )
    total = ProportionLikelihood(float(hits.sum()), float((tries - hits).sum()))
    if len(hits) == 1 or not tries.any():
        return total
    each = log_binomial(hits, tries - hits, total.mle()).sum()
    return replace(total, offset=float(each - total.log(total.mle())))


def bernoulli(outcomes: ArrayLike) -> ProportionLikelihood:
    seen = arguments.numbers("outcomes", outcomes)
    arguments.require("outcomes", seen, (seen == 0) | (seen == 1), "must be 0 or 1")
    successes = float(seen.sum())
    failures = len(seen) - successes
    orders = -math.log1p(len(seen)) - special.betaln(successes + 1, failures + 1)
    return ProportionLikelihood(successes, failures, offset=-float(orders))


def poisson(counts: ArrayLike, exposure: ArrayLike = 1) -> RateLikelihood:
    events = arguments.whole_numbers("counts", counts)
    spans = arguments.alongside(
        "exposure", arguments.amounts("exposure", exposure), "counts", events
    )
    arguments.require(
        "counts", events, (spans > 0) | (events == 0), "must be 0 where exposure is 0"
    )
    total = RateLikelihood(float(events.sum()), float(spans.sum()))
    if len(events) == 1 or not total.exposure:
        return total
    each = log_poisson(events, total.mle() * spans).sum()
    return replace(total, offset=float(each - total.log(total.mle())))


def _timed(events: float, exposure: float, log_constant: float = 0) -> RateLikelihood:
    scale = special.gammaln(events + 1) - events * math.log(exposure) if exposure else 0
    return RateLikelihood(events, exposure, counted=False, offset=float(scale + log_constant))


def exponential(waits: ArrayLike) -> RateLikelihood:
    times = arguments.amounts("waits", waits)
    return _timed(len(times), float(times.sum()))


def exponential_total(n: int, total_wait: float) -> RateLikelihood:
    return _timed(arguments.whole_number("n", n), arguments.amount("total_wait", total_wait))


def precision(values: ArrayLike, mean: float) -> RateLikelihood:
    sample = of_values(values)
    return precision_total(int(sample.n), sample.scatter_about(arguments.finite("mean", mean)))


def precision_total(n: int, squares: float) -> RateLikelihood:
    half = arguments.whole_number("n", n) / 2
    return _timed(half, arguments.amount("squares", squares) / 2, -half * LOG_TWO_PI)


def known_sd(values: ArrayLike, sd: float) -> KnownSdLikelihood:
    sample = of_values(values)
    total = known_sd_total(int(sample.n), sample.mean, sd)
    if not sample.n:
        return total
    volume = (sample.n - 1) * (LOG_TWO_PI + 2 * math.log(sd)) + math.log(sample.n)
    return replace(total, offset=-float(volume + sample.scatter / sd**2) / 2)


def known_sd_total(n: int, mean: float, sd: float) -> KnownSdLikelihood:
    weight = arguments.whole_number("n", n) / arguments.positive("sd", sd) ** 2
    return KnownSdLikelihood(arguments.finite("mean", mean), weight)


def unknown_sd(values: ArrayLike) -> UnknownSdLikelihood:
    return UnknownSdLikelihood(of_values(values))


def unknown_sd_total(n: int, mean: float, sample_sd: float) -> UnknownSdLikelihood:
    return UnknownSdLikelihood(of_summary(n, mean, sample_sd))


OF_A_PROPORTION = (binomial, bernoulli)
OF_A_RATE = (poisson, exponential, exponential_total, precision, precision_total)
OF_A_MEAN = (known_sd, known_sd_total, unknown_sd, unknown_sd_total)
OF_ANYTHING = (*OF_A_PROPORTION, *OF_A_RATE, *OF_A_MEAN)
