"""Draws of a categorical column from its logistic regression on the others.

Each level has its own slopes β, as an analysis gives each its own effect. An order enters through
the prior, which expects like steps from one level's β to the next. Only ordered levels too many for
that share one β.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.linalg import block_diag, lapack

from conjura.core.arrays import Floats, Integers
from conjura.regression.families.multinomial import MultinomialLogit, level_totals, normalise
from conjura.regression.laplace.newton import Expansion, newton

# Log odds per standard deviation. Weak, but enough to keep a perfect predictor's effect finite.
_SLOPE_SD = 4.0
_STEP_SD = 0.5  # of a step between ordered levels, about the step that they share
_INTERCEPT_SD = 10.0
_NEAR_MODE = 0.5  # a Newton step that moves no log odds by more lands within sampling noise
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
        return logits[values.astype(np.intp), np.arange(len(x))] - normalise(logits)


@lru_cache(maxsize=32)
def _scores_and_prior(levels: int, width: int, ordered: bool, even: bool) -> tuple[Floats, Floats]:
    """The scores, and the prior precision of (α₁.., β₁, β₂..), for `width` slopes."""
    scores, covariance = np.eye(levels)[1:], _SLOPE_SD**2 * np.eye(levels - 1)
    if even:
        scores, covariance = np.arange(levels, dtype=float)[None], covariance[:1, :1]
    elif ordered:
        k = np.arange(1, levels)
        covariance = _SLOPE_SD**2 * np.outer(k, k) + _STEP_SD**2 * np.minimum.outer(k, k)
    slopes = np.kron(np.linalg.inv(covariance), np.eye(width))
    return scores, block_diag(np.eye(levels - 1) / _INTERCEPT_SD**2, slopes)


def draw_levels(
    x: Floats,
    codes: Integers,
    levels: int,
    ordered: bool,
    rng: np.random.Generator,
    start: Floats | None,
) -> tuple[Floats, Floats | None]:
    """As `draw_logistic`, by whichever model the number of parameters allows."""
    if not ordered and levels > 2 and (levels - 1) * x.shape[1] > MOST_PARAMETERS:
        return draw_discriminant(x, codes, levels, rng), None
    return draw_logistic(x, codes, levels, ordered, rng, start)


def draw_logistic(
    x: Floats,
    codes: Integers,
    levels: int,
    ordered: bool,
    rng: np.random.Generator,
    start: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Drawn levels × columns coefficients, and the mode, from which the next call may start.

    Under perfect prediction the posterior is a cliff on one side, over which its normal
    approximation spills. So several draws from that are resampled by their importance weights.
    """
    is_even = ordered and (levels - 1) * x.shape[1] > MOST_PARAMETERS
    scores, prior = _scores_and_prior(levels, x.shape[1] - 1, ordered, is_even)
    model = MultinomialLogit(x, codes, scores)

    def expand(theta: Floats) -> Expansion:
        (value, gradient, curvature), pull = model.expansion(theta), prior @ theta
        return value - 0.5 * float(theta @ pull), gradient - pull, curvature + prior

    def is_near(step: Floats) -> bool:
        change = model.coefficients(step)
        return all(np.abs(change @ block.T).max() < _NEAR_MODE for block in model.blocks)

    if start is None or len(start) != model.size:
        start, counts = np.zeros(model.size), model.totals[:, 0]
        start[: levels - 1] = np.log(counts[1:] / counts[0])
    mode = newton(expand, start, tolerance=0.01, done=is_near)
    count = min(max(_WEIGHED_CELLS // (len(x) * levels), 4), 32)
    noise = rng.standard_normal((count, model.size))
    thetas = mode.point + lapack.dtrtrs(mode.root, noise.T)[0].T
    weights = model.log_likelihood(thetas) + 0.5 * (noise**2 - thetas @ prior * thetas).sum(axis=1)
    return model.coefficients(thetas[np.argmax(weights + rng.gumbel(size=count))]), mode.point


def draw_discriminant(x: Floats, codes: Integers, levels: int, rng: np.random.Generator) -> Floats:
    """Levels × columns coefficients of the model x | level k ~ Normal(μₖ, Σ), by conjugate draws.

    The shares of the levels are Dirichlet, Σ⁻¹ is Wishart and μₖ is normal. The prior adds one
    row's worth of variance, so a predictor that is constant within levels has a finite effect.
    """
    totals = level_totals(x, codes, levels)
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
