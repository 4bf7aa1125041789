"""Distributions of the noise sd σ: its priors, and the two forms that its posterior takes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.probability.numerics.intervals import invert
from conjura.probability.numerics.student import standard_log_pdf, standard_quantile
from conjura.regression.gaussian.quadrature import QuadratureGrid
from conjura.regression.priors import Sigma


@dataclass(frozen=True)
class NoisePrior:
    """The algebra of a prior on σ.

    A conjugate one has p(log σ) = exp(log_constant) σ^-tail exp(-scale / σ²).
    """

    settings: Sigma | str

    @property
    def family(self) -> str:
        return self.settings if isinstance(self.settings, str) else self.settings.family

    @property
    def scale(self) -> float:
        return 0.0 if isinstance(self.settings, str) else self.settings.scale

    @property
    def is_proper(self) -> bool:
        return isinstance(self.settings, Sigma)

    @property
    def tail(self) -> float:
        """For large σ, p(log σ) falls as σ^-tail."""
        if isinstance(self.settings, str):
            return -1.0 if self.settings == "flat" else 0.0
        if self.settings.shape:
            return self.settings.shape * self._power
        return self.settings.df or (1.0 if self.family == "half_cauchy" else math.inf)

    @property
    def _power(self) -> int:
        return 2 if self.family == "inverse_gamma_variance" else 1

    @property
    def log_constant(self) -> float:
        if not self.family.startswith("inverse_gamma"):
            return 0.0
        shape = self.tail / self._power
        return math.log(self._power) + shape * math.log(self.scale) - math.lgamma(shape)

    def log_density(self, log_sigma: Floats) -> Floats:
        """The log density of log σ."""
        if not self.is_proper or self.family.startswith("inverse_gamma"):
            barrier = self.scale * np.exp(-self._power * log_sigma)
            return self.log_constant - self.tail * log_sigma - barrier
        log_ratio = log_sigma - math.log(self.scale)
        if self.family == "exponential":
            return log_ratio - np.exp(log_ratio)
        return log_ratio + math.log(2) + standard_log_pdf(np.exp(log_ratio), self.tail)

    def quantile(self, probability: ArrayLike) -> Floats:
        """The quantiles of a proper prior."""
        p = np.asarray(probability, dtype=float)
        if self.family == "known":
            return np.full(p.shape, self.scale)
        if self.family == "exponential":
            return np.asarray(-self.scale * np.log1p(-p))
        if self.family.startswith("inverse_gamma"):
            gamma = np.maximum(special.gammainccinv(self.tail / self._power, p), 1e-100)
            return np.asarray((self.scale / gamma) ** (1 / self._power))
        return self.scale * standard_quantile((1 + p) / 2, self.tail)


@dataclass(frozen=True)
class InverseChi:
    """σ = scales[k] √(df / χ²_df) with probability weights[k]; σ is known if df is infinite."""

    weights: Floats
    scales: Floats
    df: float

    @property
    def is_fixed(self) -> bool:
        return math.isinf(self.df) or not self.scales.any()

    def mean(self) -> float:
        centre = float(self.weights @ self.scales)
        if self.is_fixed:
            return centre
        if self.df <= 1:
            return math.inf
        return centre * math.sqrt(self.df / 2) / float(special.poch((self.df - 1) / 2, 0.5))

    def sd(self) -> float:
        if self.is_fixed:
            return 0.0
        if self.df <= 2:
            return math.inf
        square = float(self.weights @ self.scales**2) / (1 - 2 / self.df)
        return math.sqrt(max(square - self.mean() ** 2, 0))

    def _gamma(self, sigma: ArrayLike) -> Floats:
        return np.asarray(self.df / 2 * (self.scales / np.asarray(sigma)[..., None]) ** 2)

    def cdf(self, sigma: ArrayLike) -> Floats:
        if self.is_fixed:
            return np.asarray(np.asarray(sigma) >= self.mean(), dtype=float)
        return special.gammaincc(self.df / 2, self._gamma(sigma)) @ self.weights

    def pdf(self, sigma: Floats) -> Floats:
        gamma = self._gamma(sigma)
        heights = np.exp(self.df / 2 * np.log(gamma) - gamma - math.lgamma(self.df / 2))
        density: Floats = 2 * (heights @ self.weights) / sigma
        return density

    def quantile(self, probability: ArrayLike) -> Floats:
        p = np.asarray(probability, dtype=float)
        if self.is_fixed:
            return np.full(p.shape, self.mean())
        with np.errstate(divide="ignore"):
            unit: Floats = np.sqrt(self.df / 2 / special.gammainccinv(self.df / 2, p))
        if len(self.scales) == 1:
            return unit * float(self.scales[0])
        typical = math.exp(self.weights @ np.log(self.scales))
        limits = unit * self.scales.min(), unit * self.scales.max()
        return _solve(self, p, unit * typical, *limits, 1 / math.sqrt(2 * self.df))


@dataclass(frozen=True)
class GridNoise:
    """A density of log σ that is known on a grid, and between its nodes by sinc interpolation.

    `tail` is the order of the first moment that is infinite.
    """

    grid: QuadratureGrid
    tail: float
    is_fixed = False

    def mean(self) -> float:
        if self.tail <= 1:
            return math.inf
        return float(self.grid.weights @ np.exp(self.grid.nodes))

    def sd(self) -> float:
        if self.tail <= 2:
            return math.inf
        return math.sqrt(self.grid.weights @ (np.exp(self.grid.nodes) - self.mean()) ** 2)

    def _steps(self, sigma: ArrayLike) -> Floats:
        logs = np.log(np.asarray(sigma, dtype=float))
        return np.asarray((logs[..., None] - self.grid.nodes) / self.grid.step)

    def cdf(self, sigma: ArrayLike) -> Floats:
        integrals = special.sici(np.pi * self._steps(sigma))[0] @ self.grid.weights
        return np.clip(0.5 + integrals / np.pi, 0, 1)

    def pdf(self, sigma: Floats) -> Floats:
        heights = np.sinc(self._steps(sigma)) @ self.grid.weights
        return np.maximum(heights, 0) / (self.grid.step * sigma)

    def quantile(self, probability: ArrayLike) -> Floats:
        p = np.asarray(probability, dtype=float)
        nodes, weights, step = self.grid.nodes, self.grid.weights, self.grid.step
        start = np.exp(np.interp(p, np.cumsum(weights) - weights / 2, nodes))
        low, high = (np.full(p.shape, math.exp(end)) for end in (nodes[0], nodes[-1]))
        return _solve(self, p, start, low, high, step)

    def draw(self, count: int, generator: np.random.Generator) -> Floats:
        """Draws by cutting each step into 32 cells, within which the density is taken as level."""
        offsets = self.grid.step * (np.arange(32) - 15.5) / 32
        cells = (self.grid.nodes[:, None] + offsets).ravel()
        masses = self.pdf(np.exp(cells)) * np.exp(cells)
        chosen = generator.choice(cells, count, p=masses / masses.sum())
        logs: Floats = chosen + self.grid.step / 32 * generator.uniform(-0.5, 0.5, count)
        return np.exp(logs)


Noise = InverseChi | GridNoise


def _solve(
    noise: Noise, p: Floats, start: Floats, low: Floats, high: Floats, share: float
) -> Floats:
    def excess_and_density(sigma: Floats, which: Integers) -> tuple[Floats, Floats]:
        return noise.cdf(sigma) - p.ravel()[which], noise.pdf(sigma)

    start, low, high = np.ravel(start), np.ravel(low), np.ravel(high)
    root = invert(excess_and_density, start=start, low=low, high=high, width=share * start)
    return root.reshape(p.shape)
