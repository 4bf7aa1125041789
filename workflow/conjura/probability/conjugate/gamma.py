"""The gamma prior of a rate or a precision."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from scipy import special, stats

from conjura.core.errors import SettingsError, suggest
from conjura.probability.distributions.distribution import Continuous, Distribution
from conjura.probability.distributions.families import Lomax, NegativeBinomial, StudentT
from conjura.probability.numerics.arguments import amount, positive
from conjura.probability.numerics.densities import log_negative_binomial
from conjura.probability.numerics.elicitation import positive_root, two_quantiles
from conjura.probability.priors import likelihoods
from conjura.probability.priors.base import ScalarPrior
from conjura.probability.priors.likelihoods import Likelihood, RateLikelihood

Observations = Literal["counts", "waits", "values"]


@dataclass(frozen=True)
class Gamma(Continuous, ScalarPrior["Gamma"]):
    """The conjugate prior of a rate or a precision, with density ∝ θ^(shape − 1) exp(−rate θ).

    For a Poisson rate `update` takes `counts`, with their `exposure`; for an exponential rate,
    `waits`, or `n` and `total_wait`; for a precision, `values` and their known `mean`, or `n` and
    `squares`.

    Parameters
    ----------
    shape, rate : float
        Both above 0; for counts, the prior events and exposure. The mean is shape / rate.

    Examples
    --------
    >>> from conjura.probability import Gamma
    >>> Gamma(shape=2, rate=1).update(counts=[3, 0, 4])
    Gamma(shape=9.0, rate=4.0)
    """

    shape: float
    rate: float

    dist = stats.gamma
    forms = likelihoods.OF_A_RATE

    def __post_init__(self) -> None:
        vars(self).update(shape=positive("shape", self.shape), rate=positive("rate", self.rate))

    @classmethod
    def from_moments(cls, mean: float, sd: float) -> "Gamma":
        """The prior with this mean and standard deviation."""
        rate = positive("mean", mean) / positive("sd", sd) ** 2
        return cls(mean * rate, rate)

    @classmethod
    def from_quantiles(cls, quantiles: Mapping[float, float]) -> "Gamma":
        """`{0.05: 1, 0.95: 4}` has 5% of its probability below 1 and 95% below 4."""
        p, x, q, y = two_quantiles(quantiles, 0)
        shape = positive_root(lambda a: special.gammainc(a, special.gammaincinv(a, p) * y / x) - q)
        return cls(shape, float(special.gammaincinv(shape, p)) / x)

    @property
    def args(self) -> tuple[float, ...]:
        return self.shape, 0, 1 / self.rate

    def worth(self, of: Observations = "counts") -> float:
        """The prior sample size: in units of exposure for counts, in waits, or in values."""
        worths = {"counts": self.rate, "waits": self.shape, "values": 2 * self.shape}
        if of not in worths:
            raise SettingsError(f"A gamma prior has no worth in {of!r}. {suggest(of, worths)}")
        return worths[of]

    def mean(self) -> float:
        return self.shape / self.rate

    def var(self) -> float:
        return self.mean() / self.rate

    def mode(self) -> float:
        return max(self.shape - 1, 0) / self.rate

    def exceeds(self, other: Distribution, by: float = 0) -> float:
        if by or not isinstance(other, Gamma):
            return super().exceeds(other, by)
        share = other.rate / (self.rate + other.rate)
        return float(special.betainc(other.shape, self.shape, share))

    def posterior(self, likelihood: Likelihood) -> "Gamma":
        seen = likelihood.of_kind(RateLikelihood, "gamma")
        return Gamma(self.shape + seen.events, self.rate + seen.exposure)

    def log_marginal(self, likelihood: Likelihood) -> float:
        seen = likelihood.of_kind(RateLikelihood, "gamma")
        if not seen.exposure:  # waits that were all 0: the likelihood is a plain power of θ
            moment = special.gammaln(self.shape + seen.events) - special.gammaln(self.shape)
            return float(seen.offset + moment - special.xlogy(seen.events, self.rate))
        count = log_negative_binomial(seen.events, seen.exposure, self.shape, self.rate)
        return float(seen.offset + count)

    def predictive(
        self, exposure: float = 1, *, wait: bool = False, mean: float | None = None
    ) -> NegativeBinomial | Lomax | StudentT:
        """The count in a further `exposure`, the next `wait`, or a value about a known `mean`."""
        if (exposure != 1) + wait + (mean is not None) > 1:
            raise SettingsError("Give only one of exposure, wait and mean.")
        if mean is not None:
            return StudentT(2 * self.shape, mean, self.mean() ** -0.5)
        if wait:
            return Lomax(self.shape, self.rate)
        return NegativeBinomial(self.shape, self.rate / (self.rate + amount("exposure", exposure)))
