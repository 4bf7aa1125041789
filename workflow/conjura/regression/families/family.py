"""What the engine needs to know of a response's distribution."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from conjura.core.arrays import Floats, Mask

Size = Floats | float
"""A binomial's trials, or the precision weight of a continuous response; otherwise 1."""
Information = dict[tuple[int, int], Floats]
"""Negative second derivatives by pair of predictors (a ≤ b); a pair left out is zero."""


class Family(ABC):
    """The distribution of y given its predictors: η = x·β + offset, then any `extra` ones.

    Arrays broadcast as rows × draws. The extra predictors, such as log σ, have no bounds.
    """

    name: ClassVar[str]
    link: ClassVar[Literal["identity", "log", "logit"]]
    support: ClassVar[str] = "finite numbers"
    """The responses that `is_outside` lets pass, in words."""
    is_discrete: ClassVar[bool] = False
    is_log_concave: ClassVar[bool] = False
    """Whether it is so in all its predictors together."""

    @property
    def extras(self) -> tuple[str, ...]:
        """The names of the parameters behind the extra predictors."""
        return ()

    @abstractmethod
    def kernel(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        """The part of the log likelihood that depends on η, as a new array."""

    @abstractmethod
    def normaliser(self, y: Floats, size: Size, *extra: Floats) -> Floats:
        """The rest of it."""

    @abstractmethod
    def score(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> list[Floats]:
        """The derivative of the log likelihood by each predictor."""

    @abstractmethod
    def information(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Information:
        """The observed information of each row."""

    @abstractmethod
    def variance(self, size: Size, eta: Floats, *extra: Floats) -> Floats:
        """The variance of y."""

    @abstractmethod
    def cdf(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        """The probability of y or less."""

    def sample(self, rng: np.random.Generator, size: Size, eta: Floats, *extra: Floats) -> Floats:
        """One draw of y for each η. A discrete family overrides this, and has no `quantile`."""
        return self.quantile(rng.random(eta.shape), size, eta, *extra)

    def log_likelihood(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        total = self.kernel(y, size, eta, *extra)
        total += self.normaliser(y, size, *extra)
        return total

    def inverse_link(self, eta: Floats, *_extra: Floats) -> Floats:
        """The mean of y; for a binomial, that of one trial."""
        if self.link == "identity":
            return eta
        return np.asarray(np.exp(eta) if self.link == "log" else logistic(eta))

    def mean(self, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        return self.inverse_link(eta, *extra)

    def weight(self, size: Size, eta: Floats, *extra: Floats) -> Floats:
        """The expected information of η. This form holds where the observed one is linear in y."""
        return self.information(self.mean(size, eta, *extra), size, eta, *extra)[0, 0]

    def quantile(self, probability: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        """Of a continuous family."""
        raise NotImplementedError

    def is_outside(self, y: Floats, _size: Size) -> Mask:
        return ~np.isfinite(y)

    def constrain(self, free: Floats) -> Floats:
        """The extra predictors (extras × draws) from parameters that can take any value."""
        return free

    def unconstrain(self, extra: Floats) -> Floats:
        return extra

    def jacobian(self, _free: Floats) -> Floats | None:
        """d constrain / d free, as extras × extras × draws; None stands for the identity."""
        return None

    def logged(self) -> Mask:
        """The free parameters whose sum is the log determinant of that Jacobian."""
        return np.zeros(len(self.extras), dtype=bool)

    def reported(self, _name: str, extra: Floats) -> Floats:
        """An extra predictor as the summary shows it."""
        return np.exp(extra)


def softplus(x: Floats) -> Floats:
    """log(1 + eˣ) without overflow, several times faster than numpy's logaddexp."""
    result = np.clip(x, -np.inf, 40)  # past this, the answer is x to the last digit
    np.exp(result, out=result)
    np.log1p(result, out=result)
    return np.maximum(result, x, out=result)


def logistic(x: Floats) -> Floats:
    """1 / (1 + e⁻ˣ), several times faster than scipy's expit."""
    result = np.negative(x)
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)
