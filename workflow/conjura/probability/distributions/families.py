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
    """The number of successes in independent trials.

    Parameters
    ----------
    trials : int
        The number of trials.
    p : float
        The chance of success in each.

    Examples
    --------
    >>> from conjura.probability import Binomial
    >>> Binomial(10, 0.25).mean()
    2.5
    """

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
    """One trial, whose outcome is 1 or 0.

    Parameters
    ----------
    p : float
        The chance of 1.

    Examples
    --------
    >>> from conjura.probability import Bernoulli
    >>> Bernoulli(0.5).var()
    0.25
    """

    def __init__(self, p: float) -> None:
        super().__init__(1, p)


@dataclass(frozen=True)
class Poisson(Countable):
    """A count k with probability rate^k exp(−rate) / k!.

    Parameters
    ----------
    rate : float
        The mean.

    Examples
    --------
    >>> from conjura.probability import Poisson
    >>> Poisson(3).interval(0.9)
    (1.0, 6.0)
    """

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
    """Γ(shape + k) / (Γ(shape) k!) p^shape (1 − p)^k: a Poisson count whose rate is gamma.

    Parameters
    ----------
    shape : float
        The gamma's shape.
    p : float
        rate / (rate + 1), for the gamma's rate. The mean is shape (1 − p) / p.

    Examples
    --------
    >>> from conjura.probability import NegativeBinomial
    >>> NegativeBinomial(3, 0.5).mean()
    3.0
    """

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
    """A wait x with density rate exp(−rate x).

    Parameters
    ----------
    rate : float
        One over the mean.

    Examples
    --------
    >>> from conjura.probability import Exponential
    >>> Exponential(2).mean()
    0.5
    """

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
    """P(X > x) = (1 + x / scale)^−shape: an exponential wait whose rate is gamma.

    Parameters
    ----------
    shape, scale : float
        The gamma's shape and rate.

    Examples
    --------
    >>> from conjura.probability import Lomax
    >>> Lomax(3, 2).mean()
    1.0
    """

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
    """loc + scale × t: a normal whose precision is gamma.

    Parameters
    ----------
    df : float
        The degrees of freedom.
    loc : float, default 0
        The centre.
    scale : float, default 1
        The scale, which is less than the sd.

    Examples
    --------
    >>> from conjura.probability import StudentT
    >>> StudentT(4, loc=1, scale=3).var()
    18.0
    """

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
