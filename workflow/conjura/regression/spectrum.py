"""Coordinates in which the prior and the likelihood are both diagonal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from conjura.arrays import Floats, Mask
from conjura.errors import DataError, ModelError
from conjura.regression.belief import Belief
from conjura.regression.factor import Factor, triangle
from conjura.regression.rank import DEPENDENT, independent_inverse

ROUNDING = 4 * np.finfo(float).eps
_LARGEST = 1e150
_GRADED = 1e5  # columns this unequal in length would cost an ordinary SVD too many digits


@dataclass(frozen=True)
class Spectrum:
    """β = origin + basis · z, where the rows observe effects[j] ~ N(strengths[j] · z[j], σ²).

    `origin` already holds the least-squares fit of the flat coefficients. The first `flat`
    coordinates have no prior. The others have the prior N(0, (σ / penalty)²), so the penalty is
    σ for a prior in the data's units, and 1 for a prior in multiples of σ.
    """

    origin: Floats
    basis: Floats
    flat: int
    strengths: Floats
    """One for each coordinate that has a prior; zero where the rows say nothing."""
    effects: Floats
    residual: float
    """The root of the sum of squares that no coefficient can explain; zero for an exact fit."""
    free_rows: int
    """The number of rows, less one for each flat coefficient."""
    log_constant: float
    """The part of the log evidence that does not depend on σ or the penalty."""
    lengths: Floats
    """The length of each column of X."""

    @cached_property
    def unidentified(self) -> Mask:
        """The coefficients that only the prior separates."""
        silent = self.basis[:, self.flat :][:, self.strengths == 0]
        loads = np.abs(silent) * np.where(self.lengths, self.lengths, 1)[:, None]
        return np.asarray((loads > 1e-7 * loads.max(axis=0, initial=0)).any(axis=1))

    def given(self, sigma: Floats, penalty: Floats) -> tuple[Floats, Floats]:
        """The posterior means and sds of z, a row for each σ and penalty."""
        centres, spreads = np.zeros((2, len(sigma), len(self.origin)))
        spreads[:, : self.flat] = sigma[:, None]
        total = np.hypot(self.strengths, penalty[:, None])
        known = total > 0
        total[~known] = 1
        centres[:, self.flat :] = self.strengths / total * self.effects / total
        spreads[:, self.flat :] = np.where(known, sigma[:, None] / total, 1)
        return centres, spreads

    def misfit(self, penalty: Floats) -> tuple[Floats, Floats]:
        """S and D in log p(y | σ, penalty) = log_constant - free_rows · log σ - D - S / 2σ²."""
        ratios = (self.strengths / penalty[:, None]) ** 2
        squares = self.residual**2 + (self.effects**2 / (1 + ratios)).sum(axis=1)
        return squares, 0.5 * np.log1p(ratios).sum(axis=1)


def diagonalise(factor: Factor, belief: Belief, terms: Sequence[str]) -> Spectrum:
    """Project out the flat coefficients, whiten the rest by their prior, and take one SVD."""
    flat, size, r = int(belief.flat.sum()), len(terms), factor.r
    filled = r[: factor.rows]
    _require_squares(filled, terms)
    if flat < size:
        x, y = filled[:, :-1], filled[:, -1]
        proper = x[:, ~belief.flat]
        r = triangle(
            np.column_stack([x[:, belief.flat], belief.after(proper), y - proper @ belief.mean])
        )
        if not np.abs(r[: factor.rows]).max(initial=0) < _LARGEST:
            raise ModelError("The prior's mean or sd is too large to square. Use `flat` instead.")
    flat_terms = [term for term, is_flat in zip(terms, belief.flat, strict=True) if is_flat]
    inverse = independent_inverse(r[:flat, :flat], flat_terms, factor.rows)
    lengths = np.linalg.norm(r[: factor.rows], axis=0)
    whitened = r[flat : min(size, factor.rows), flat:]
    strengths, effects, rotation = _decompose(whitened, lengths[flat:-1])

    seen, silent = strengths > 0, strengths == 0
    parts = rotation[:, seen] * lengths[flat:-1, None]
    silent[seen] = strengths[seen] <= DEPENDENT * np.linalg.norm(parts, axis=0)
    residual = math.hypot(r[-1, -1], *effects[silent])
    strengths[silent] = effects[silent] = 0

    origin, basis = np.empty(size), np.zeros((size, size))
    origin[belief.flat] = solve_triangular(r[:flat, :flat], r[:flat, -1], check_finite=False)
    origin[~belief.flat] = belief.mean
    basis[belief.flat] = np.hstack([inverse, -inverse @ r[:flat, flat:-1] @ rotation])
    basis[~belief.flat, flat:] = belief.before(rotation)

    column_lengths = np.linalg.norm(filled[:, :-1], axis=0)
    least_squares = origin + basis[:, flat:] @ (effects / np.where(silent, 1, strengths))
    if residual <= ROUNDING * (lengths[-1] + np.abs(least_squares) @ column_lengths):
        residual = 0.0
    free_rows = factor.rows - flat
    log_volume = np.log(np.abs(r.diagonal()[:flat])).sum()
    return Spectrum(
        origin,
        basis,
        flat,
        strengths,
        effects,
        residual,
        free_rows,
        log_constant=(factor.log_weight - free_rows * math.log(math.tau)) / 2 - log_volume,
        lengths=column_lengths,
    )


def _require_squares(r: Floats, terms: Sequence[str]) -> None:
    """Squares that underflow would pass for a column of zeros, or for an exact fit."""
    sizes = np.abs(r).max(axis=0, initial=0)
    for column in np.flatnonzero((sizes > 0) & (sizes < 1 / _LARGEST)).tolist():
        name = repr(terms[column]) if column < len(terms) else "the response"
        raise DataError(f"The values of {name} are too small to square. Rescale them.")


def _decompose(whitened: Floats, lengths: Floats) -> tuple[Floats, Floats, Floats]:
    """For [A b] with A = U S V', give S, U'b and V, with one entry per column of A."""
    rows, size = len(whitened), len(lengths)
    strengths, effects = np.zeros((2, size))
    if not rows:
        return strengths, effects, np.eye(size)
    if lengths.max() > _GRADED * lengths.min(where=lengths > 0, initial=np.inf):
        square = np.vstack([whitened, np.zeros((size - rows, size + 1))])
        values, left, right, work, *_ = lapack.dgejsv(square[:, :-1], joba=0, jobu=1, jobr=0)
        return values * work[0] / work[1], left.T @ square[:, -1], right
    if size < 2 * rows:
        left, strengths[:rows], right = np.linalg.svd(whitened[:, :-1])
        effects[:rows] = left.T @ whitened[:, -1]
        return strengths, effects, right.T
    # A' = Q R, with Q = I - H T H' made by one product: for a wide A, twice as quick as its SVD.
    packed, mixing, _ = lapack.dgeqrt(rows, whitened[:, :-1].T)
    right, strengths[:rows], left = np.linalg.svd(np.triu(packed[:rows]))
    effects[:rows] = left @ whitened[:, -1]
    reflectors = np.tril(packed, -1) + np.eye(size, rows)
    rotation = reflectors @ (-mixing @ reflectors.T)
    rotation[np.diag_indices(size)] += 1
    rotation[:, :rows] = rotation[:, :rows] @ right
    return strengths, effects, rotation
