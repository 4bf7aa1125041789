"""Families of a measured response. A row's `size` is its weight, which divides its variance."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Mask
from conjura.regression.families.family import Family, Information, Size


def _standardised(y: Floats, size: Size, eta: Floats, log_sigma: Floats) -> tuple[Floats, Floats]:
    """The residual in units of the row's scale, and the inverse of that scale."""
    inverse = size**0.5 * np.exp(-log_sigma)
    return (y - eta) * inverse, inverse


@dataclass(frozen=True)
class GaussianFamily(Family):
    """y ~ Normal(η, σ² / size), with the extra predictor log σ."""

    name = "gaussian"
    link = "identity"

    @property
    def extras(self) -> tuple[str, ...]:
        return ("sigma",)

    def kernel(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        return -0.5 * _standardised(y, size, eta, extra[0])[0] ** 2

    def normaliser(self, _y: Floats, size: Size, *extra: Floats) -> Floats:
        return np.asarray(0.5 * np.log(size / math.tau) - extra[0])

    def score(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> list[Floats]:
        z, inverse = _standardised(y, size, eta, extra[0])
        return [z * inverse, z**2 - 1]

    def information(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Information:
        z, inverse = _standardised(y, size, eta, extra[0])
        return {
            (0, 0): np.broadcast_to(inverse**2, z.shape),
            (0, 1): 2 * z * inverse,
            (1, 1): 2 * z**2,
        }

    def variance(self, size: Size, eta: Floats, *extra: Floats) -> Floats:
        return np.broadcast_to(np.exp(2 * extra[0]) / size, eta.shape)

    def cdf(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        return special.ndtr(_standardised(y, size, eta, extra[0])[0])

    def quantile(self, probability: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        return np.asarray(eta + special.ndtri(probability) * np.exp(extra[0]) / size**0.5)


@dataclass(frozen=True)
class StudentFamily(Family):
    """y = η + t σ / √size, with the extra predictors log σ and, unless it is given, log(df − 1)."""

    df: float | None = None

    name = "student_t"
    link = "identity"

    @property
    def extras(self) -> tuple[str, ...]:
        return ("sigma",) if self.df else ("sigma", "df")

    def _df(self, extra: tuple[Floats, ...]) -> Floats:
        return np.full_like(extra[0][:1], self.df) if self.df else 1 + np.exp(extra[1])

    def reported(self, name: str, extra: Floats) -> Floats:
        return np.exp(extra) + (name == "df")

    def kernel(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        z, df = _standardised(y, size, eta, extra[0])[0], self._df(extra)
        return np.log1p(z**2 / df) * (-(df + 1) / 2)

    def normaliser(self, _y: Floats, size: Size, *extra: Floats) -> Floats:
        df = self._df(extra)
        constant = -special.betaln(df / 2, 0.5) - 0.5 * np.log(df)
        return np.asarray(constant + 0.5 * np.log(size) - extra[0])

    def score(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> list[Floats]:
        (z, inverse), df = _standardised(y, size, eta, extra[0]), self._df(extra)
        pull = z * (df + 1) / (df + z**2)
        scores = [pull * inverse, pull * z - 1]
        if not self.df:
            gap = special.digamma((df + 1) / 2) - special.digamma(df / 2)
            scores.append((df - 1) / 2 * (gap + scores[1] / df - np.log1p(z**2 / df)))
        return scores

    def information(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Information:
        (z, inverse), df = _standardised(y, size, eta, extra[0]), self._df(extra)
        square = z**2
        total = df + square
        weight = (df + 1) / total
        bend = weight * (df - square) / total
        pairs = {
            (0, 0): bend * inverse**2,
            (0, 1): (bend + weight) * z * inverse,
            (1, 1): (bend + weight) * square,
        }
        if self.df:
            return pairs
        drift = (square - 1) / total**2  # of the weight with df
        gap = special.polygamma(1, (df + 1) / 2) - special.polygamma(1, df / 2)
        second = gap / 2 + 1 / df**2 + square / df * (1 / total + drift - weight / df)
        return pairs | {
            (0, 2): (1 - df) * drift * z * inverse,
            (1, 2): (1 - df) * drift * square,
            (2, 2): -self.score(y, size, eta, *extra)[2] - (df - 1) ** 2 * second / 2,
        }

    def variance(self, size: Size, eta: Floats, *extra: Floats) -> Floats:
        df = self._df(extra)
        with np.errstate(divide="ignore"):
            inflation = df / np.maximum(df - 2, 0)
        return np.broadcast_to(inflation * np.exp(2 * extra[0]) / size, eta.shape)

    def cdf(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        return special.stdtr(self._df(extra), _standardised(y, size, eta, extra[0])[0])

    def quantile(self, probability: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        noise = special.stdtrit(self._df(extra), probability)
        return np.asarray(eta + noise * np.exp(extra[0]) / size**0.5)

    def weight(self, size: Size, eta: Floats, *extra: Floats) -> Floats:
        df = self._df(extra)
        return np.broadcast_to((df + 1) / (df + 3) * size * np.exp(-2 * extra[0]), eta.shape)


@dataclass(frozen=True)
class GammaFamily(Family):
    """y has mean μ = exp(η) and variance μ² / (shape × size); the extra predictor is log shape."""

    name = "gamma"
    link = "log"
    support = "numbers above 0"

    @property
    def extras(self) -> tuple[str, ...]:
        return ("shape",)

    def is_outside(self, y: Floats, _size: Size) -> Mask:
        return ~((y > 0) & (y < np.inf))

    def kernel(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        log_ratio = np.log(y) - eta
        return np.asarray((log_ratio - np.expm1(log_ratio)) * (size * np.exp(extra[0])))

    def normaliser(self, y: Floats, size: Size, *extra: Floats) -> Floats:
        shape = size * np.exp(extra[0])
        return np.asarray(shape * (np.log(shape) - 1) - special.gammaln(shape) - np.log(y))

    def score(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> list[Floats]:
        shape, log_ratio = size * np.exp(extra[0]), np.log(y) - eta
        excess, gap = np.expm1(log_ratio), np.log(shape) - special.digamma(shape)
        return [shape * excess, shape * (gap + log_ratio - excess)]

    def information(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Information:
        shape, (by_eta, by_shape) = size * np.exp(extra[0]), self.score(y, size, eta, *extra)
        return {
            (0, 0): by_eta + shape,
            (0, 1): -by_eta,
            (1, 1): shape**2 * special.polygamma(1, shape) - shape - by_shape,
        }

    def variance(self, size: Size, eta: Floats, *extra: Floats) -> Floats:
        return np.exp(2 * eta - extra[0]) / size

    def cdf(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        shape = size * np.exp(extra[0])
        return special.gammainc(shape, shape * np.maximum(y, 0) * np.exp(-eta))

    def quantile(self, probability: Floats, size: Size, eta: Floats, *extra: Floats) -> Floats:
        shape = size * np.exp(extra[0])
        return np.asarray(special.gammaincinv(shape, probability) * np.exp(eta) / shape)
