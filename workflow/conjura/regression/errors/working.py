"""A least-squares fit as a sandwich sees it. A GLM at its mode is one too, on working residuals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.regression.gaussian.triangular import symmetric_product
from conjura.regression.inputs.rows import Rows

ALONE = 1 - 1e-8
"""The leverage from which a row or a cluster has no residual to learn its variance from."""

_FEW_CELLS = 300_000
_SLIGHT_LEVERAGE = 0.005


@dataclass(frozen=True)
class WorkingFit:
    """β̂ - β = s · basis · Q'e, where Q = √W X · basis has orthonormal columns.

    The meat, Var(Q'e), is the identity if the model's own errors are right.
    """

    rows: Rows
    basis: Floats
    """R⁻¹, for the triangular R with R'R = X'WX."""
    residuals: Floats
    """e: times the root of the weight, and over the sd that the model gives them."""
    df: float
    """The residual degrees of freedom."""

    @classmethod
    def of(cls, rows: Rows, estimate: Floats, basis: Floats, s: float, df: float) -> "WorkingFit":
        """That of a linear model, whose residual sd is s."""
        residuals = np.empty(len(rows))
        for part, fitted in rows.products(estimate):
            residuals[part] = (rows.target[part] - fitted) / s
        if rows.fit_weights is not None:
            residuals *= np.sqrt(rows.fit_weights)
        return cls(rows, basis, residuals, df)

    @property
    def is_small(self) -> bool:
        """Whether every correction is worked out in full, and not only those that can matter."""
        return len(self.rows) * len(self.basis) <= _FEW_CELLS

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Q' a block of rows at a time, so that each coordinate is contiguous."""
        for part, q in self.rows.products(self.basis):
            yield part, self._weigh(q, part)

    def take(self, chosen: Integers) -> Floats:
        """Those rows of Q."""
        return self._weigh(self.rows.product(chosen, self.basis), chosen).T

    def influences(self, columns: Integers) -> Iterator[tuple[slice, Floats]]:
        """How far each of these coefficients moves with each row's error: basis · Q'."""
        for part, moves in self.rows.products(self.basis @ self.basis[columns].T):
            yield part, self._weigh(moves, part)

    def _weigh(self, columns: Floats, part: slice | Integers) -> Floats:
        if self._root_weights is not None:
            columns *= self._root_weights[part]
        return columns

    @cached_property
    def _root_weights(self) -> Floats | None:
        weights = self.rows.fit_weights
        return None if weights is None else np.sqrt(weights)

    def row_meat(self, power: int) -> tuple[Floats, Floats]:
        """Σ q q' e² / (1 - h)^power, which is HC2 or HC3; and each row's leverage h."""
        size = len(self.basis)
        meat, leverage = np.zeros((size, size)), np.empty(len(self.rows))
        if self.rows.sparse is not None:
            # Q' D Q is basis' · X' √W D Q, in which only the last product is dense.
            for part, q in self.blocks():
                leverage[part] = np.einsum("ij,ij->j", q, q)
                q *= self._weigh(self._sizes(part, leverage[part], power) ** 2, part)
                meat += self.rows.sparse[part].T @ q.T
            return symmetric_product(self.basis, meat), leverage
        # On many rows the sum is taken over the centred columns, which saves forming Q.
        centre, back = self._centring
        for part, x in self.rows.blocks():
            columns = self._weigh((x - centre).T, part)
            if self.is_small or self._is_collinear:
                columns = back.T @ columns
                leverage[part] = np.einsum("ij,ij->j", columns, columns)
            else:
                leverage[part] = self._notable_leverage(columns)
            columns *= self._sizes(part, leverage[part], power)
            meat += columns @ columns.T
        return meat if self.is_small or self._is_collinear else back.T @ meat @ back, leverage

    def _sizes(self, part: slice, leverage: Floats, power: int) -> Floats:
        """Each row's estimate of its own sd. One with no residual keeps the model's."""
        kept = 1 - self.rows.absorbed_leverage(part)
        free = np.maximum(kept - leverage, 1 - ALONE)
        sizes = np.abs(self.residuals[part]) / np.sqrt(free)
        if power > 1:
            sizes *= np.sqrt(np.maximum(kept, free) / free)
        return np.where(free > 1 - ALONE, sizes, 1)

    @cached_property
    def _centring(self) -> tuple[Floats, Floats]:
        """c and B with X · basis = (X - c) B. Without an intercept, c is zero."""
        centre, back = np.zeros(len(self.basis)), self.basis.copy()
        if self.rows.design.has_intercept:
            centre[1:] = -np.linalg.solve(back[1:, 1:].T, back[0, 1:])
            back[0, 1:] = 0
        return centre, back

    @cached_property
    def _leverage_bound(self) -> tuple[Floats, float]:
        """Weights v with h ≤ Σ v z² for the centred row z; and how loose that can be."""
        back = self._centring[1]
        scales = np.linalg.norm(back, axis=1)
        extremes = np.linalg.svd(back / scales[:, None], compute_uv=False)[[0, -1]]
        return (extremes[0] * scales) ** 2, float(extremes[0] / extremes[1])

    @property
    def _is_collinear(self) -> bool:
        return len(self.basis) > 500 or self._leverage_bound[1] > 1e3

    def _notable_leverage(self, columns: Floats) -> Floats:
        """Exact where it may be notable; elsewhere the mean, which is then small as well."""
        bounds = np.einsum("ij,ij,i->j", columns, columns, self._leverage_bound[0])
        leverage: Floats = np.minimum(bounds, len(self.basis) / len(self.rows))
        notable = np.flatnonzero(bounds > _SLIGHT_LEVERAGE)
        leverage[notable] = np.square(self._centring[1].T @ columns[:, notable]).sum(axis=0)
        return leverage
