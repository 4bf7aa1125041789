"""Conjugate draws of a regression from a Gram matrix, whose first column is the intercept.

This is the engine's posterior under the reference prior, cut down for a step that is taken
thousands of times and must step around dependent columns rather than refuse them.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from conjura.core.arrays import Floats, Integers

_DEPENDENT = 1e-10  # the variance left to a standardised column, given those before it


@dataclass(frozen=True)
class LinearDraw:
    """The intercept and slopes, as fitted and as drawn. A dependent predictor's slope is zero."""

    fitted: Floats
    drawn: Floats
    sigma: float


def _centred(gram: Floats) -> Floats:
    centred: Floats = gram[1:, 1:] - gram[0, 1:, None] * (gram[0, 1:] / gram[0, 0])
    return centred


def _factorise(centred: Floats, rows: float) -> tuple[Integers, Floats]:
    """A largest set of independent columns, and their Cholesky factor."""
    # LAPACK takes its first pivot whatever the tolerance.
    if centred.diagonal().max(initial=0) <= _DEPENDENT * rows:
        return np.empty(0, np.intp), np.empty((0, 0))
    root, pivots, rank, _ = lapack.dpstrf(centred, tol=_DEPENDENT * rows)
    return pivots[:rank] - 1, root[:rank, :rank]


def independent(gram: Floats) -> Integers:
    """The intercept, and the columns that are neither constant nor combinations of the rest."""
    return np.append(0, 1 + np.sort(_factorise(_centred(gram), gram[0, 0])[0]))


def draw_linear(gram: Floats, rng: np.random.Generator) -> LinearDraw:
    """Regress the last column on the rest: σ² = RSS / χ²(n - p), β ~ Normal(β̂, σ² (X'X)⁻¹)."""
    rows, centred = gram[0, 0], _centred(gram)
    kept, root = _factorise(centred[:-1, :-1], rows)
    effects = centred[-1].take(kept)
    if len(kept):
        effects = lapack.dtrtrs(root, effects, trans=1)[0]
    residual = max(centred[-1, -1] - effects @ effects, 1e-20 * rows)
    sigma = math.sqrt(residual / rng.chisquare(max(rows - len(kept) - 1, 1)))
    noise = sigma * rng.standard_normal(len(kept) + 1)
    both = np.zeros((len(gram) - 1, 2))
    if len(kept):
        both[kept + 1] = lapack.dtrtrs(root, np.array([effects, effects + noise[1:]]).T)[0]
    both[0] = (gram[0, -1] - gram[0, :-1] @ both) / rows
    both[0, 1] += noise[0] / math.sqrt(rows)
    return LinearDraw(both[:, 0], both[:, 1], sigma)
