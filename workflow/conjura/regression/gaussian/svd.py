"""Coordinates in which the prior and the likelihood are both diagonal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import DataError, ModelError
from conjura.regression.gaussian.prior import GaussianPrior
from conjura.regression.gaussian.rank import DEPENDENT, independent_inverse
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.gaussian.triangular import back_substitute, triangle

ROUNDING = 4 * np.finfo(float).eps
_LARGEST = 1e150
_GRADED = 1e5  # columns this unequal in length would cost an ordinary SVD too many digits
_CANCELLED = 1e-4  # a difference of squares that is this share of them still has twelve digits


@dataclass(frozen=True)
class NullSpace:
    """The directions in which a design with more columns than rows says nothing.

    The prior's standard coordinates u move β by M u, and the rows see only V'u. What is left,
    M (I - V V') u, is worked out as it is needed, since its matrix has a column for each of u.
    """

    coefficient_prior: GaussianPrior
    coupling: Floats
    """The rows of M for the flat coefficients; the others are the prior's root."""
    rotation: Floats
    """V."""

    def loadings(self, x: Floats) -> Floats:
        """x M (I - V V')."""
        flat = self.coefficient_prior.flat
        whole = self.coefficient_prior.after(x[:, ~flat]) + x[:, flat] @ self.coupling
        return whole - whole @ self.rotation @ self.rotation.T

    def move(self, u: Floats) -> Floats:
        """M (I - V V') u, for each column of u."""
        rest, flat = u - self.rotation @ (self.rotation.T @ u), self.coefficient_prior.flat
        moves = np.empty((len(flat), u.shape[1]))
        moves[flat], moves[~flat] = self.coupling @ rest, self.coefficient_prior.before(rest)
        return moves

    def reach(self, seen: Floats) -> Floats:
        """The length of each row of M (I - V V'), given M V."""
        flat = self.coefficient_prior.flat
        whole = np.zeros(len(flat))
        whole[~flat] = self.coefficient_prior.sds() ** 2
        squares = whole - np.einsum("ij,ij->i", seen, seen)
        unsure = np.flatnonzero(squares <= _CANCELLED * whole)
        units = (unsure[:, None] == np.arange(len(flat))).astype(float)
        squares[unsure] = np.square(self.loadings(units)).sum(axis=1)
        return np.asarray(np.sqrt(squares))


@dataclass(frozen=True)
class SVD:
    """β = origin + basis · z, where the rows observe effects[j] ~ N(singular_values[j] · z[j], σ²).

    `origin` already holds the least-squares fit of the flat coefficients. The first `flat`
    coordinates have no prior. The others have the prior N(0, (σ / penalty)²), so the penalty is
    σ for a prior in the data's units, and 1 for a prior in multiples of σ.

    The `null_space` directions, if there are any, all have the same posterior. The last coordinate
    stands for them, and its column of the basis is zero: the fitted rows have no part in them.
    """

    origin: Floats
    basis: Floats
    flat: int
    singular_values: Floats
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
    null_space: NullSpace | None

    def loadings(self, x: Floats) -> Floats:
        """x · β has the distribution of x · origin + loadings · z, for each row of x."""
        loadings = x @ self.basis
        if self.null_space:
            loadings[:, -1] = np.linalg.norm(self.null_space.loadings(x), axis=1)
        return loadings

    @cached_property
    def own_loadings(self) -> Floats:
        """Those of each coefficient by itself."""
        if not self.null_space:
            return self.basis
        return np.column_stack(
            [self.basis[:, :-1], self.null_space.reach(self.basis[:, self.flat :])]
        )

    @cached_property
    def unidentified(self) -> Mask:
        """The coefficients that only the prior separates."""
        if self.singular_values.all():
            return np.zeros(len(self.origin), dtype=bool)
        silent = self.own_loadings[:, self.flat :][:, self.singular_values == 0]
        loads = np.abs(silent) * np.where(self.lengths, self.lengths, 1)[:, None]
        return np.asarray((loads > 1e-7 * loads.max(axis=0)).any(axis=1))

    def given(self, sigma: Floats, penalty: Floats) -> tuple[Floats, Floats]:
        """The posterior means and sds of z, a row for each σ and penalty."""
        centres, spreads = np.zeros((2, len(sigma), self.basis.shape[1]))
        spreads[:, : self.flat] = sigma[:, None]
        total = np.hypot(self.singular_values, penalty[:, None])
        known = total > 0
        total[~known] = 1
        centres[:, self.flat :] = self.singular_values / total * self.effects / total
        spreads[:, self.flat :] = np.where(known, sigma[:, None] / total, 1)
        return centres, spreads

    def misfit(self, penalty: Floats) -> tuple[Floats, Floats]:
        """S and D in log p(y | σ, penalty) = log_constant - free_rows · log σ - D - S / 2σ²."""
        ratios = (self.singular_values / penalty[:, None]) ** 2
        squares = self.residual**2 + (self.effects**2 / (1 + ratios)).sum(axis=1)
        return squares, 0.5 * np.log1p(ratios).sum(axis=1)


def diagonalise(
    factor: SufficientStatistics, coefficient_prior: GaussianPrior, terms: Sequence[str]
) -> SVD:
    """Project out the flat coefficients, whiten the rest by their prior, and take one SVD."""
    flat, size = int(coefficient_prior.flat.sum()), len(terms)
    r = factor.r[: max(factor.rows, flat)]
    _require_squares(r, terms)
    column_lengths = lengths = np.linalg.norm(r, axis=0)
    if flat < size:
        r = _whitened(r, coefficient_prior)
        lengths = np.linalg.norm(r, axis=0)
    flat_terms = [terms[column] for column in np.flatnonzero(coefficient_prior.flat).tolist()]
    inverse = independent_inverse(r[:flat, :flat], flat_terms, factor.rows)
    origin, residual = np.empty(size), float(np.abs(r[size:, -1]).sum())
    origin[coefficient_prior.flat] = back_substitute(r[:flat, :flat], r[:flat, -1])
    origin[~coefficient_prior.flat] = coefficient_prior.mean

    basis, least_squares, null_space = inverse, origin, None
    singular_values = effects = np.empty(0)
    if flat < size:
        singular_values, effects, rotation = _decompose(r[flat:size, flat:], lengths[flat:-1])
        silent = singular_values <= DEPENDENT * np.sqrt(lengths[flat:-1] ** 2 @ np.square(rotation))
        residual = math.hypot(residual, *effects[silent])
        singular_values[silent] = effects[silent] = 0
        coupling, end = -inverse @ r[:flat, flat:-1], flat + len(singular_values)
        basis = np.zeros((size, min(end + 1, size)))
        basis[coefficient_prior.flat, :end] = np.hstack([inverse, coupling @ rotation])
        basis[~coefficient_prior.flat, flat:end] = coefficient_prior.before(rotation)
        least_squares = origin + basis[:, flat:end] @ (
            effects / np.where(silent, 1, singular_values)
        )
        if end < size:
            null_space = NullSpace(coefficient_prior, coupling, rotation)
            singular_values, effects = np.append(singular_values, 0), np.append(effects, 0)

    if residual <= ROUNDING * (lengths[-1] + np.abs(least_squares) @ column_lengths[:-1]):
        residual = 0.0
    free_rows = factor.rows - flat
    log_volume = np.log(np.abs(r.diagonal()[:flat])).sum()
    return SVD(
        origin,
        basis,
        flat,
        singular_values,
        effects,
        residual,
        free_rows,
        log_constant=(factor.log_weight - free_rows * math.log(math.tau)) / 2 - log_volume,
        lengths=column_lengths[:-1],
        null_space=null_space,
    )


def _whitened(r: Floats, coefficient_prior: GaussianPrior) -> Floats:
    """The triangle of the flat columns, the others times the prior's root, and y less its mean."""
    x, y = r[:, :-1], r[:, -1]
    proper = x[:, ~coefficient_prior.flat]
    with np.errstate(over="ignore", invalid="ignore"):
        columns = [
            x[:, coefficient_prior.flat],
            coefficient_prior.after(proper),
            y - proper @ coefficient_prior.mean,
        ]
    whitened = np.column_stack(columns)
    if not np.abs(whitened).max(initial=0) < _LARGEST:
        raise ModelError("The prior's mean or sd is too large to square. Use `flat` instead.")
    is_triangular = (
        coefficient_prior.root.ndim == 1
        and coefficient_prior.flat[: coefficient_prior.flat.sum()].all()
    )
    return whitened if is_triangular else triangle(whitened)[: len(r)]


def _require_squares(r: Floats, terms: Sequence[str]) -> None:
    """Squares that underflow would pass for a column of zeros, or for an exact fit."""
    sizes = np.abs(r).max(axis=0, initial=0)
    for column in np.flatnonzero((sizes > 0) & (sizes < 1 / _LARGEST)).tolist():
        name = repr(terms[column]) if column < len(terms) else "the response"
        raise DataError(f"The values of {name} are too small to square. Rescale them.")


def _decompose(whitened: Floats, lengths: Floats) -> tuple[Floats, Floats, Floats]:
    """For [A b] with A = U S V', give S, U'b and V. Of a wide A's V, a column for each row."""
    a, b = whitened[:, :-1], whitened[:, -1]
    rows, size = a.shape
    if rows and lengths.max() > _GRADED * lengths.min(where=lengths > 0, initial=np.inf):
        from scipy.linalg import lapack

        square = np.vstack([whitened, np.zeros((size - rows, size + 1))])
        values, left, right, work, *_ = lapack.dgejsv(square[:, :-1], joba=0, jobu=1, jobr=0)
        return values * work[0] / work[1], left.T @ square[:, -1], right
    if 0 < 2 * rows <= size:
        # A A' gives the same in a quarter of the time, if squaring leaves enough digits.
        unit = a / (lengths.max() or 1)
        squares, left = np.linalg.eigh(unit @ unit.T)
        if squares[0] > _CANCELLED * squares[-1]:
            values = np.sqrt(squares)
            return values * lengths.max(), b @ left, unit.T @ (left / values)
    left, values, right = np.linalg.svd(a, full_matrices=False)
    return values, b @ left, right.T
