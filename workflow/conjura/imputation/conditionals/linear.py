"""Conjugate draws of a regression from a Gram matrix, whose first column is the intercept."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from conjura.core.arrays import Floats, Integers
from conjura.regression.batched import Regressions

_DEPENDENT = 1e-10  # the variance left to a standardised column, given those before it
_PLAINLY_INDEPENDENT = 1e-6


@dataclass(frozen=True)
class LinearDraw:
    """The intercept and slopes, as fitted and as drawn. A dependent predictor's slope is zero."""

    fitted: Floats
    drawn: Floats
    sigma: float


def independent(gram: Floats) -> Integers:
    """The intercept, and the columns that are neither constant nor combinations of the rest."""
    centred, least = gram - gram[0, :, None] * (gram[0] / gram[0, 0]), _DEPENDENT * gram[0, 0]
    is_kept = np.zeros(len(gram), bool)
    if centred.diagonal().max() > least:  # LAPACK takes its first pivot whatever the tolerance
        _, pivots, rank, _ = lapack.dpstrf(centred, tol=least)
        is_kept[pivots[:rank] - 1] = True
    is_kept[0] = True
    return is_kept.nonzero()[0]


def draw_linear(gram: Floats, rng: np.random.Generator) -> LinearDraw:
    """Regress the last column on the rest: σ² = RSS / χ²(n - p), β ~ Normal(β̂, σ² (X'X)⁻¹)."""
    rows, size = gram[0, 0], len(gram) - 1
    factor, failed = lapack.dpotrf(gram, lower=1)
    if not failed and factor.diagonal().min() ** 2 > _PLAINLY_INDEPENDENT * rows:
        kept, regression = np.arange(size), Regressions(factor)
    else:
        kept = independent(gram[:-1, :-1])
        used = gram[np.ix_([*kept, -1], [*kept, -1])]
        used[-1, -1] += 1e-12 * rows  # a constant's squares may have been rounded to below zero
        regression = Regressions.of(used)
    sigma = math.sqrt(regression.residual / rng.chisquare(max(rows - len(kept), 1)))
    fitted, drawn = np.zeros((2, size))
    fitted[kept], drawn[kept] = regression.mean, regression.draw(sigma, rng)
    return LinearDraw(fitted, drawn, sigma)
