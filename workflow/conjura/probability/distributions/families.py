"""The distributions of observations, and the predictives that scipy has."""

import math
from dataclasses import dataclass

from scipy import stats

from conjura.core.errors import SettingsError
from conjura.probability.distributions.distribution import Continuous, Countable
from conjura.probability.numerics.arguments import finite, positive, whole_number


def _require_probability(p: float) -> None:
    if not 0 <= finite("p", p) <= 1:
        raise SettingsError(f"p must lie between 0 and 1, not at {p:g}.")


@dataclass(frozen=True)
class Binomial(Countable):
    """The number of successes in `trials`, each with chance `p`."""

    trials: int
    p: float

    dist = stats.binom

    def __post_init__(self) -> None:
        whole_number("trials", self.trials)
        _require_probability(self.p)

    @property
    def args(self) -> tuple[float, ...]:
        return self.trials, self.p

    def mode(self) -> float:
        return min(math.floor((self.trials + 1) * self.p), self.trials)


class Bernoulli(Binomial):
    """1 with chance `p`, and otherwise 0."""

    def __init__(self, p: float) -> None:
        super().__init__(1, p)


@dataclass(frozen=True)
class Poisson(Countable):
    """rate^k exp(−rate) / k!."""

    rate: float

    dist = stats.poisson

    def __post_init__(self) -> None:
        positive("rate", self.rate)

    @property
    def args(self) -> tuple[float, ...]:
        return (self.rate,)

    def mode(self) -> float:
        return math.floor(self.rate)


@dataclass(frozen=True)
class NegativeBinomial(Countable):
    """Γ(shape + k) / (Γ(shape) k!) p^shape (1 − p)^k: a Poisson count whose rate is gamma."""

    shape: float
    p: float

    dist = stats.nbinom

    def __post_init__(self) -> None:
        positive("shape", self.shape)
        _require_probability(positive("p", self.p))

    @property
    def args(self) -> tuple[float, ...]:
        return self.shape, self.p

    def mode(self) -> float:
        return math.floor(max(self.shape - 1, 0) * (1 - self.p) / self.p)


@dataclass(frozen=True)
class Exponential(Continuous):
    """rate exp(−rate x)."""

    rate: float

    dist = stats.expon

    def __post_init__(self) -> None:
        positive("rate", self.rate)

    @property
    def args(self) -> tuple[float, ...]:
        return 0, 1 / self.rate

    def mode(self) -> float:
        return 0.0


@dataclass(frozen=True)
class Lomax(Continuous):
    """P(X > x) = (1 + x / scale)^−shape: an exponential wait whose rate is gamma."""

    shape: float
    scale: float

    dist = stats.lomax

    def __post_init__(self) -> None:
        positive("shape", self.shape)
        positive("scale", self.scale)

    @property
    def args(self) -> tuple[float, ...]:
        return self.shape, 0, self.scale

    def mean(self) -> float:
        return self.scale / (self.shape - 1) if self.shape > 1 else math.inf

    def mode(self) -> float:
        return 0.0


class Symmetric(Continuous):
    """One peak, with the same tail on each side."""

    def mode(self) -> float:
        return self.median()

    def highest_density(self, level: float = 0.95) -> tuple[float, float]:
        return self.interval(level)


@dataclass(frozen=True)
class StudentT(Symmetric):
    """loc + scale × t with `df` degrees of freedom: a normal whose precision is gamma."""

    df: float
    loc: float = 0
    scale: float = 1

    dist = stats.t

    def __post_init__(self) -> None:
        positive("df", self.df)
        finite("loc", self.loc)
        positive("scale", self.scale)

    @property
    def args(self) -> tuple[float, ...]:
        return self.df, self.loc, self.scale

    def mean(self) -> float:
        """For df ≤ 1, where there is no mean, its principal value."""
        return self.loc

    def var(self) -> float:
        return self.scale**2 / (1 - 2 / self.df) if self.df > 2 else math.inf
