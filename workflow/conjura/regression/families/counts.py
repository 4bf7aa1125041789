"""Families of a counted response."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Mask
from conjura.regression.families.family import Family, Information, Size, logistic, softplus

_LARGEST_RATE = 1e18  # numpy draws no larger count


def _is_no_count(y: Floats) -> Mask:
    return np.asarray(~((y >= 0) & (y < np.inf) & (y == np.floor(y))))


@dataclass(frozen=True)
class BinomialFamily(Family):
    """y successes in `size` trials, each with the probability logistic(η)."""

    name = "binomial"
    link = "logit"
    support = "whole numbers from 0 to the number of trials"
    is_discrete = True
    is_log_concave = True

    def is_outside(self, y: Floats, size: Size) -> Mask:
        return _is_no_count(y) | (y > size)

    def kernel(self, y: Floats, size: Size, eta: Floats, *_extra: Floats) -> Floats:
        if isinstance(size, float) and size == 1:
            loss = softplus(eta * (1 - 2 * y))
            return np.negative(loss, out=loss)
        return y * eta - size * softplus(eta)

    def normaliser(self, y: Floats, size: Size, *_extra: Floats) -> Floats:
        if isinstance(size, float) and size == 1:
            return np.zeros((1, 1))
        return np.asarray(-np.log1p(size) - special.betaln(y + 1, size - y + 1))

    def score(self, y: Floats, size: Size, eta: Floats, *_extra: Floats) -> list[Floats]:
        return [y - size * logistic(eta)]

    def information(self, _y: Floats, size: Size, eta: Floats, *_extra: Floats) -> Information:
        return {(0, 0): self.variance(size, eta)}

    def mean(self, size: Size, eta: Floats, *_extra: Floats) -> Floats:
        return size * logistic(eta)

    def variance(self, size: Size, eta: Floats, *_extra: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return np.asarray(size * odds / (1 + odds) ** 2)

    def cdf(self, y: Floats, size: Size, eta: Floats, *_extra: Floats) -> Floats:
        inner = logistic(-eta)
        if np.any(size != 1):
            failures, successes = np.maximum(size - y, 1), np.maximum(y, 0) + 1
            inner = np.asarray(special.betainc(failures, successes, inner))
        return np.where(y < 0, 0.0, np.where(y >= size, 1.0, inner))

    def sample(self, rng: np.random.Generator, size: Size, eta: Floats, *_extra: Floats) -> Floats:
        return np.asarray(rng.binomial(np.asarray(size, dtype=int), logistic(eta)), dtype=float)


@dataclass(frozen=True)
class PoissonFamily(Family):
    """y has mean and variance exp(η)."""

    name = "poisson"
    link = "log"
    support = "whole numbers from 0 up"
    is_discrete = True
    is_log_concave = True

    def is_outside(self, y: Floats, _size: Size) -> Mask:
        return _is_no_count(y)

    def kernel(self, y: Floats, _size: Size, eta: Floats, *_extra: Floats) -> Floats:
        return y * eta - np.exp(eta)

    def normaliser(self, y: Floats, _size: Size, *_extra: Floats) -> Floats:
        return -special.gammaln(y + 1)

    def score(self, y: Floats, _size: Size, eta: Floats, *_extra: Floats) -> list[Floats]:
        return [y - np.exp(eta)]

    def information(self, _y: Floats, _size: Size, eta: Floats, *_extra: Floats) -> Information:
        return {(0, 0): np.exp(eta)}

    def variance(self, _size: Size, eta: Floats, *_extra: Floats) -> Floats:
        return np.exp(eta)

    def cdf(self, y: Floats, _size: Size, eta: Floats, *_extra: Floats) -> Floats:
        return np.where(y < 0, 0.0, special.gammaincc(np.maximum(y, 0) + 1, np.exp(eta)))

    def sample(self, rng: np.random.Generator, _size: Size, eta: Floats, *_extra: Floats) -> Floats:
        return rng.poisson(np.minimum(np.exp(eta), _LARGEST_RATE)).astype(float)


@dataclass(frozen=True)
class NegativeBinomialFamily(Family):
    """y has mean μ = exp(η) and variance μ + μ² / shape, with the extra predictor log shape."""

    name = "negative_binomial"
    link = "log"
    support = PoissonFamily.support
    is_discrete = True

    @property
    def extras(self) -> tuple[str, ...]:
        return ("shape",)

    def is_outside(self, y: Floats, _size: Size) -> Mask:
        return _is_no_count(y)

    def kernel(self, y: Floats, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        log_odds = eta - extra[0]
        return y * log_odds - (y + np.exp(extra[0])) * softplus(log_odds)

    def normaliser(self, y: Floats, _size: Size, *extra: Floats) -> Floats:
        return _rise(special.gammaln, y, np.exp(extra[0])) - special.gammaln(y + 1)

    def score(self, y: Floats, _size: Size, eta: Floats, *extra: Floats) -> list[Floats]:
        shape, log_odds = np.exp(extra[0]), eta - extra[0]
        by_eta = y - (y + shape) * logistic(log_odds)
        return [by_eta, shape * (_rise(special.digamma, y, shape) - softplus(log_odds)) - by_eta]

    def information(self, y: Floats, size: Size, eta: Floats, *extra: Floats) -> Information:
        shape, chance = np.exp(extra[0]), logistic(eta - extra[0])
        weight = (y + shape) * chance * (1 - chance)
        by_eta, by_shape = self.score(y, size, eta, *extra)
        bend = shape**2 * _rise(lambda x: special.polygamma(1, x), y, shape)
        return {
            (0, 0): weight,
            (0, 1): shape * chance - weight,
            (1, 1): weight - 2 * shape * chance - bend - by_eta - by_shape,
        }

    def weight(self, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        return np.exp(extra[0]) * logistic(eta - extra[0])

    def variance(self, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        return np.asarray(np.exp(eta) + np.exp(2 * eta - extra[0]))

    def cdf(self, y: Floats, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        inner = special.betainc(np.exp(extra[0]), np.maximum(y, 0) + 1, logistic(extra[0] - eta))
        return np.where(y < 0, 0.0, inner)

    def sample(self, rng: np.random.Generator, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        rates = rng.gamma(np.exp(extra[0]), np.exp(eta - extra[0]))
        return rng.poisson(np.minimum(rates, _LARGEST_RATE)).astype(float)


def _rise(function: Callable[[Floats], Floats], y: Floats, shape: Floats) -> Floats:
    """f(y + shape) − f(shape). These functions are slow, and counts repeat."""
    counts, places = np.unique(y[:, 0], return_inverse=True)
    return (function(counts[:, None] + shape) - function(shape))[places]
