"""The normal equations of parameters and group effects, factorised for many covariances at once.

The unknowns are ordered as parameters, effects of the smaller groupings, effects of the largest.
No two levels of the largest share a row, so they are eliminated one by one, in linear time. What
remains is the dense Schur complement of the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from conjura.core.arrays import Floats, Mask
from conjura.core.limits import require_memory
from conjura.regression.multilevel.groups import (
    Covariances,
    GroupStructure,
    cholesky,
    invert_lower,
    times,
)

_SMALL = 100  # up to this side, an inverse is quicker to apply than triangular solves
_SPARSE_BELOW = 0.1
_BATCH_CELLS = 1 << 22


class NormalEquations:
    """The Gram matrix G of a quadratic log likelihood.

    `gram` is its block for the parameters. By row, `weights` is the information of η, and `cross`
    that between η and the parameters.
    """

    def __init__(
        self, groups: GroupStructure, gram: Floats, cross: Floats, weights: Floats
    ) -> None:
        self.groups, self.width = groups, len(gram)
        largest, others = groups.groupings[-1], groups.others.shape[1]
        self.side = side = self.width + others
        self.shape = (len(largest.varying.terms), largest.varying.levels)
        by_parameter = groups.z.T @ cross
        self.dense = np.zeros((side, side))
        self.dense[: self.width, : self.width] = gram
        self.dense[self.width :, : self.width] = by_parameter[:others]
        self.diagonal = np.array(
            [
                [np.bincount(largest.codes, weights * a * b, self.shape[1]) for a in largest.z.T]
                for b in largest.z.T
            ]
        )
        self.coupling: Floats | sparse.csr_array = by_parameter[others:]
        self.products: sparse.csr_array | None = None
        if others:
            by_other = sparse.csr_array(groups.z.T @ (groups.others * weights[:, None]))
            self.dense[self.width :, self.width :] = by_other[:others].toarray()
            parts = [sparse.csr_array(by_parameter[others:]), by_other[others:]]
            coupling = sparse.csr_array(sparse.hstack(parts))
            if coupling.nnz < _SPARSE_BELOW * largest.varying.size * side:
                self.coupling, self.products = coupling, _products(coupling, self.shape[0])
            else:
                self.coupling = coupling.toarray()
        cells = largest.varying.size * side if self.products is None else self.products.nnz
        self.cost = side**3 / 500 + side**2 + cells * (1 + side / 100 * (self.products is None)) / 3
        """Of one factorisation, as `Density.cost` counts it."""
        held = side**2 + largest.varying.size * (side if self.products is None else self.shape[0])
        self.batch = int(np.clip(_BATCH_CELLS // 2 // held, 1, 1024))

    def factorise(
        self, covariances: Covariances, scale: Floats | float = 1.0, prior: Floats | float = 0.0
    ) -> "Factorisation":
        """Of scale × G, plus the precisions of the effects and a `prior` one of the parameters."""
        precisions, width = covariances.precisions, self.width
        scale = np.broadcast_to(scale, covariances.log_density.shape)
        blocks = self.diagonal[..., None] * scale + precisions[-1][:, :, None]
        inverse = invert_lower(cholesky(blocks))
        schur = self._eliminated(inverse * scale**0.5)
        np.subtract(self.dense, schur, out=schur)
        if (scale != 1).any():
            schur *= scale[:, None, None]
        schur[:, :width, :width] += prior
        for span, precision in zip(self.groups.effects[:-1], precisions, strict=False):
            places = width + np.arange(span.start, span.stop).reshape(len(precision), -1)
            schur[:, places[:, None], places] += precision.transpose(2, 0, 1)[..., None]
        for matrix in schur:
            # LAPACK reads the transpose, so its upper triangle is our lower one.
            if lapack.dpotrf(matrix.T, overwrite_a=True, clean=self.side <= _SMALL)[1]:
                matrix[:] = np.nan
            elif 0 < self.side <= _SMALL:
                lapack.dtrtri(matrix.T, overwrite_c=True)
        of_dense = np.log(schur.diagonal(axis1=1, axis2=2)).sum(axis=1)
        of_dense *= -1 if self.side <= _SMALL else 1
        return Factorisation(self, scale, inverse, schur, of_dense)

    def product(self, vectors: Floats) -> Floats:
        """G v."""
        dense, own = np.vsplit(vectors, [self.side])
        symmetric = np.tril(self.dense) + np.tril(self.dense, -1).T
        by_level = times(self.diagonal[..., None], own.reshape(*self.shape, -1)).reshape(own.shape)
        return np.vstack(
            [symmetric @ dense + self.coupling.T @ own, self.coupling @ dense + by_level]
        )

    def _eliminated(self, inverse: Floats) -> Floats:
        """C' L⁻ᵀ L⁻¹ C for the coupling C, as draws × side × side; the lower triangle is right."""
        draws, side = inverse.shape[-1], self.side
        if self.products is not None:
            flat = (self.products.T @ _middle(inverse)).T
            return np.ascontiguousarray(flat).reshape(draws, side, side)
        coupling = np.asarray(self.coupling).reshape(*self.shape, side)
        if draws > 4 * side and len(coupling) * coupling.size * side < _BATCH_CELLS:
            # With many draws, one product of large matrices beats many of small ones.
            outer = np.einsum("ajr,bjs->abjrs", coupling, coupling).reshape(-1, side**2)
            return np.asarray(_middle(inverse).T @ outer).reshape(draws, side, side)
        by_draw = np.ascontiguousarray(inverse.transpose(3, 0, 1, 2))
        half = by_draw[:, :, 0, :, None] * coupling[0]
        for term in range(1, len(coupling)):
            half[:, term:] += by_draw[:, term:, term, :, None] * coupling[term]
        half = half.reshape(draws, self.shape[0] * self.shape[1], side)
        return np.asarray(half.transpose(0, 2, 1) @ half)


def _middle(inverse: Floats) -> Floats:
    """L⁻ᵀ L⁻¹, with a row for each pair of terms and level."""
    return np.asarray(np.einsum("kajs,kbjs->abjs", inverse, inverse).reshape(-1, inverse.shape[-1]))


def _products(coupling: sparse.csr_array, terms: int) -> sparse.csr_array:
    """A row for each pair of terms and level: the flat outer product of their rows of C."""
    levels, side = coupling.shape[0] // terms, coupling.shape[1]
    rows = np.arange(terms * levels).reshape(terms, levels)
    left, right = (
        coupling[np.repeat(rows, terms, 0).ravel()],
        coupling[np.tile(rows, (terms, 1)).ravel()],
    )
    row = np.repeat(np.arange(left.shape[0]), np.diff(left.indptr))
    partners = np.diff(right.indptr)[row]
    require_memory(6 * int(partners.sum()), "Crossing these groups", "Leave one of them out.")
    first = np.repeat(np.arange(left.nnz), partners)
    second = np.arange(len(first)) + (right.indptr[row] - partners.cumsum() + partners)[first]
    is_lower = left.indices[first] >= right.indices[second]
    first, second = first[is_lower], second[is_lower]
    places = left.indices[first].astype(np.intp) * side + right.indices[second]
    starts = np.searchsorted(row[first], np.arange(left.shape[0] + 1))
    parts = left.data[first] * right.data[second], places, starts
    return sparse.csr_array(parts, shape=(left.shape[0], side**2))


@dataclass(frozen=True)
class Factorisation:
    """H = L L', for each draw. Vectors are unknowns × draws; one L may serve many of them."""

    equations: NormalEquations
    scale: Floats
    inverse: Floats
    """L⁻¹ of each level of the largest grouping: terms × terms × levels × draws."""
    dense: Floats
    """L of the Schur complement, or L⁻¹ if it is small: draws × side × side."""
    dense_log_determinant: Floats

    def log_determinant(self) -> Floats:
        """Of L."""
        of_levels = np.log(self.inverse.diagonal()).sum(axis=(0, 2))
        return np.asarray(self.dense_log_determinant - of_levels)

    def whiten(self, vectors: Floats) -> Floats:
        """L⁻¹ v."""
        side = self.equations.side
        own = self._by_level(vectors[side:])
        passed = self.equations.coupling.T @ self._by_level(own, transposed=True)
        return np.vstack([self._solve(vectors[:side] - self.scale * passed), own])

    def colour(self, vectors: Floats) -> Floats:
        """L⁻ᵀ v, which gives standard normal draws the covariance H⁻¹."""
        side = self.equations.side
        dense = self._solve(vectors[:side], transposed=True)
        own = vectors[side:] - self._by_level(self.equations.coupling @ (dense * self.scale))
        return np.vstack([dense, self._by_level(own, transposed=True)])

    def replace_where(self, chosen: Mask, other: "Factorisation") -> None:
        """Take the chosen draws from the other."""
        self.inverse[..., chosen] = other.inverse[..., chosen]
        self.dense[chosen] = other.dense[chosen]
        self.dense_log_determinant[chosen] = other.dense_log_determinant[chosen]

    def _by_level(self, vectors: Floats, *, transposed: bool = False) -> Floats:
        inverse = self.inverse.swapaxes(0, 1) if transposed else self.inverse
        return times(inverse, vectors.reshape(*self.equations.shape, -1)).reshape(len(vectors), -1)

    def _solve(self, vectors: Floats, *, transposed: bool = False) -> Floats:
        if self.equations.side <= _SMALL:
            inverse = self.dense.swapaxes(1, 2) if transposed else self.dense
            return np.asarray((inverse @ vectors.T[:, :, None])[:, :, 0].T)
        draws = len(self.dense)
        shares = np.hsplit(vectors, draws)
        solved = [
            lapack.dtrtrs(lower.T, share, trans=int(not transposed))[0]
            for lower, share in zip(self.dense, shares, strict=True)
        ]
        return np.hstack(solved)
