"""Draws of a categorical column from its logistic regression on the others.

P(level k | x) ∝ exp(αₖ + Σᵣ Sᵣₖ βᵣ·x), with α₀ = 0. Each level has its own β (S picks one), as an
analysis gives each its own effect. An order enters through the prior, which expects like steps from
one level's β to the next. Only ordered levels too many for that share one β, with Sₖ = k.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.linalg import block_diag, lapack

from conjura.core.arrays import Floats, Integers

# Log odds per standard deviation. Weak, but enough to keep a perfect predictor's effect finite.
_SLOPE_SD = 4.0
_STEP_SD = 0.5  # of a step between ordered levels, about the step that they share
_INTERCEPT_SD = 10.0
_NEWTON_STEPS = 50
_NEAR_MODE = 0.5  # a Newton step that moves no log odds by more lands within sampling noise
_BLOCK_CELLS = 1 << 17
_WEIGHED_CELLS = 1 << 15

MOST_PARAMETERS = 200
"""Past this, ordered levels take equal steps, and others are drawn by discriminant analysis."""


@dataclass(frozen=True)
class Softmax:
    """P(level k | x) ∝ exp(x·coefficients[k])."""

    coefficients: Floats
    kind: Literal["softmax"] = "softmax"

    def sample(self, x: Floats, rng: np.random.Generator, count: int = 1) -> Floats:
        """`count` × rows draws of the level's number."""
        logits = self.coefficients @ x.T
        total = np.exp(logits - logits.max(axis=0)).cumsum(axis=0)
        spots = rng.random((count, len(x))) * total[-1]
        return np.array([(total[:-1] < spot).sum(axis=0) for spot in spots], dtype=float)

    def log_density(self, x: Floats, values: Floats) -> Floats:
        logits = self.coefficients @ x.T
        return logits[values.astype(np.intp), np.arange(len(x))] - _normalise(logits)


def _normalise(logits: Floats) -> Floats:
    """Turn levels × rows logits into probabilities in place; return the log normalisers."""
    peak = logits.max(axis=0)
    logits -= peak
    np.exp(logits, out=logits)
    total = logits.sum(axis=0)
    logits /= total
    log_total: Floats = peak + np.log(total)
    return log_total


@lru_cache(maxsize=32)
def _scores_and_prior(levels: int, width: int, ordered: bool, even: bool) -> tuple[Floats, Floats]:
    """S, and the prior precision of the parameters (α₁.., β₁, β₂..), for `width` predictors."""
    scores, covariance = np.eye(levels)[1:], _SLOPE_SD**2 * np.eye(levels - 1)
    if even:
        scores, covariance = np.arange(levels, dtype=float)[None], covariance[:1, :1]
    elif ordered:
        k = np.arange(1, levels)
        covariance = _SLOPE_SD**2 * np.outer(k, k) + _STEP_SD**2 * np.minimum.outer(k, k)
    slopes = np.kron(np.linalg.inv(covariance), np.eye(width))
    return scores, block_diag(np.eye(levels - 1) / _INTERCEPT_SD**2, slopes)


class Logistic:
    """The posterior for level numbers `codes` given `x`, whose first column is 1."""

    def __init__(self, x: Floats, codes: Integers, levels: int, ordered: bool) -> None:
        self.x, self.levels = x, levels
        is_even = ordered and (levels - 1) * x.shape[1] > MOST_PARAMETERS
        self.scores, self.prior = _scores_and_prior(levels, x.shape[1] - 1, ordered, is_even)
        self.totals = _level_totals(x, codes, levels)
        block = max(_BLOCK_CELLS // len(self.prior), 256)
        self.blocks = [x[start : start + block] for start in range(0, len(x), block)]

    def draw(self, rng: np.random.Generator, start: Floats | None) -> tuple[Floats, Floats]:
        """Drawn levels × columns coefficients, and the mode, from which the next call may start.

        Under perfect prediction the posterior is a cliff on one side, over which its normal
        approximation spills. So several draws from that are weighed against the true posterior.
        """
        mode, root = self._mode(start)
        count = min(max(_WEIGHED_CELLS // (len(self.x) * self.levels), 4), 32)
        noise = rng.standard_normal((count, len(mode)))
        candidates = mode + lapack.dtrtrs(root, noise.T)[0].T
        weights = self._log_posterior(candidates) + 0.5 * (noise**2).sum(axis=1)
        return self._matrix(candidates[np.argmax(weights + rng.gumbel(size=count))]), mode

    def _matrix(self, theta: Floats) -> Floats:
        """Coefficients by level from the parameters (α₁.., β₁, β₂..); leading axes carry over."""
        lead, free = theta.shape[:-1], self.levels - 1
        matrix = np.zeros((*lead, self.levels, self.x.shape[1]))
        matrix[..., 1:, 0] = theta[..., :free]
        slopes = theta[..., free:].reshape(*lead, len(self.scores), self.x.shape[1] - 1)
        matrix[..., 1:] = self.scores.T @ slopes
        return matrix

    def _log_posterior(self, thetas: Floats) -> Floats:
        matrices = self._matrix(thetas)
        value: Floats = (matrices * self.totals).sum(axis=(1, 2))
        value -= 0.5 * (thetas @ self.prior * thetas).sum(axis=1)
        by_level = matrices.transpose(1, 0, 2).reshape(-1, self.x.shape[1])
        for x in self.blocks:
            value -= _normalise((by_level @ x.T).reshape(self.levels, len(thetas), -1)).sum(axis=1)
        return value

    def _mode(self, start: Floats | None) -> tuple[Floats, Floats]:
        """The mode by Newton's method, and the upper Cholesky factor of the curvature near it."""
        theta, step = np.zeros((2, len(self.prior)))
        if start is not None and len(start) == len(theta):
            theta = start
        else:
            counts = self.totals[:, 0]
            theta[: self.levels - 1] = np.log(counts[1:] / counts[0])
        best = -np.inf
        for _ in range(_NEWTON_STEPS):
            value, gradient, curvature = self._expansion(theta)
            if value < best:
                step = step / 2
                theta = theta - step
                continue
            root, step, _ = lapack.dposv(curvature, gradient)
            best, theta, change = value, theta + step, self._matrix(step)
            if gradient @ step < 0.01 or all(
                np.abs(change @ x.T).max() < _NEAR_MODE for x in self.blocks
            ):
                break
        return theta, root

    def _expansion(self, theta: Floats) -> tuple[float, Floats, Floats]:
        """The log posterior, its gradient and its negative Hessian (upper triangle).

        The Hessian is Σ over rows of E[φφ'] - E[φ]E[φ]', for the features φ = (level, S ⊗ x).
        """
        matrix, free, width = self._matrix(theta), self.levels - 1, self.x.shape[1] - 1
        value = (matrix * self.totals).sum() - 0.5 * theta @ self.prior @ theta
        curvature, expected = self.prior.copy(), np.zeros_like(matrix)
        for x in self.blocks:
            chance, across = matrix @ x.T, np.ascontiguousarray(x.T[1:])
            value -= _normalise(chance).sum()
            expected += chance @ x
            mean = np.empty((len(theta), len(x)))
            mean[:free] = chance[1:]
            for r, score in enumerate(self.scores):
                part = slice(free + r * width, free + (r + 1) * width)
                np.multiply(across, score @ chance, out=mean[part])
                curvature[part, part] += (across * (score**2 @ chance)) @ across.T
            curvature -= mean @ mean.T
        curvature[:free, :free] += np.diag(expected[1:, 0])
        crossed = self.scores.T[1:, :, None] * expected[1:, None, 1:]
        curvature[:free, free:] += crossed.reshape(free, -1)
        excess = self.totals - expected
        gradient = np.concatenate([excess[1:, 0], (self.scores @ excess[:, 1:]).ravel()])
        return value, gradient - self.prior @ theta, curvature


def _level_totals(x: Floats, codes: Integers, levels: int) -> Floats:
    """Levels × columns: the sums of the rows of each level."""
    return np.column_stack([np.bincount(codes, column, levels) for column in x.T])


def draw_discriminant(x: Floats, codes: Integers, levels: int, rng: np.random.Generator) -> Floats:
    """Levels × columns coefficients of the model x | level k ~ Normal(μₖ, Σ), by conjugate draws.

    The shares of the levels are Dirichlet, Σ⁻¹ is Wishart and μₖ is normal. The prior adds one
    row's worth of variance, so a predictor that is constant within levels has a finite effect.
    """
    totals = _level_totals(x, codes, levels)
    counts, width = totals[:, 0], x.shape[1] - 1
    intercepts = np.log(rng.standard_gamma(counts + 0.5))
    if not width:
        return intercepts[:, None]
    means = totals[:, 1:] / counts[:, None]
    scatter = (x.T @ x)[1:, 1:] - means.T @ totals[:, 1:] + np.eye(width)
    bartlett = np.tril(rng.standard_normal((width, width)), -1)
    bartlett += np.diag(np.sqrt(rng.chisquare(len(x) - levels + width + 1 - np.arange(width))))
    whiten = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
    centres = means @ whiten + rng.standard_normal(means.shape) / np.sqrt(counts)[:, None]
    return np.column_stack([intercepts - 0.5 * (centres**2).sum(axis=1), centres @ whiten.T])
