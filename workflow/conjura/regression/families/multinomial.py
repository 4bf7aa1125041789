"""The likelihood of several levels: P(level k | x) ∝ exp(αₖ + Σᵣ Sᵣₖ βᵣ·x), with α₀ = 0.

The scores S say how levels share slopes. Rows of the identity give each level its own β, and the
one row Sₖ = k gives ordered levels equal steps. The parameters are θ = (α₁.., β₁, β₂..).
"""

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.regression.laplace.newton import Expansion

_BLOCK_CELLS = 1 << 17


def normalise(logits: Floats) -> Floats:
    """Turn levels × rows logits into probabilities in place; return the log normalisers."""
    peak = logits.max(axis=0)
    logits -= peak
    np.exp(logits, out=logits)
    total = logits.sum(axis=0)
    logits /= total
    log_total: Floats = peak + np.log(total)
    return log_total


def level_totals(x: Floats, codes: Integers, levels: int) -> Floats:
    """Levels × columns: the sums of the rows of each level."""
    return np.column_stack([np.bincount(codes, column, levels) for column in x.T])


class MultinomialLogit:
    """Of level numbers `codes` given `x`, whose first column is 1."""

    def __init__(self, x: Floats, codes: Integers, scores: Floats) -> None:
        self.scores, self.levels, self.width = scores, scores.shape[1], x.shape[1] - 1
        self.size = self.levels - 1 + len(scores) * self.width
        self.totals = level_totals(x, codes, self.levels)
        block = max(_BLOCK_CELLS // self.size, 256)
        self.blocks = [x[start : start + block] for start in range(0, len(x), block)]

    def coefficients(self, theta: Floats) -> Floats:
        """Levels × columns, from θ; leading axes carry over."""
        lead, free = theta.shape[:-1], self.levels - 1
        matrix = np.zeros((*lead, self.levels, self.width + 1))
        matrix[..., 1:, 0] = theta[..., :free]
        slopes = theta[..., free:].reshape(*lead, len(self.scores), self.width)
        matrix[..., 1:] = self.scores.T @ slopes
        return matrix

    def log_likelihood(self, thetas: Floats) -> Floats:
        """At each row of `thetas`."""
        matrices = self.coefficients(thetas)
        value: Floats = (matrices * self.totals).sum(axis=(1, 2))
        by_level = matrices.transpose(1, 0, 2).reshape(-1, self.width + 1)
        for x in self.blocks:
            value -= normalise((by_level @ x.T).reshape(self.levels, len(thetas), -1)).sum(axis=1)
        return value

    def expansion(self, theta: Floats) -> Expansion:
        """The negative Hessian is Σ over rows of E[φφ'] - E[φ]E[φ]', for φ = (level, S ⊗ x)."""
        matrix, free, width = self.coefficients(theta), self.levels - 1, self.width
        value = (matrix * self.totals).sum()
        curvature, expected = np.zeros((self.size, self.size)), np.zeros_like(matrix)
        for x in self.blocks:
            chance, across = matrix @ x.T, np.ascontiguousarray(x.T[1:])
            value -= normalise(chance).sum()
            expected += chance @ x
            mean = np.empty((self.size, len(x)))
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
        return value, gradient, curvature
