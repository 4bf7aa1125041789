"""Covariance matrices: their check, their factor and what is read from it."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.probability.numerics.arguments import numbers

_ROUNDING = 4 * np.finfo(float).eps


class Covariance:
    """A symmetric positive definite `matrix` and its lower Cholesky `factor`."""

    def __init__(
        self,
        name: str,
        given: ArrayLike,
        size: int | None = None,
        labels: Sequence[Hashable] | None = None,
    ) -> None:
        matrix = numbers(name, given, 2)
        size = len(matrix) if size is None else size
        if matrix.shape != (size, size) or not size:
            raise DataError(f"{name} must be {size} by {size}, but has shape {matrix.shape}.")
        sd = np.sqrt(np.abs(matrix.diagonal()))
        lopsided = np.abs(matrix - matrix.T) > 1e-8 * np.outer(sd, sd)
        if lopsided.any():
            i, j = np.argwhere(lopsided)[0]
            raise DataError(
                f"{name} must be symmetric, but has {matrix[i, j]:.12g} at [{i}, {j}] "
                f"and {matrix[j, i]:.12g} at [{j}, {i}]."
            )
        self.matrix: Floats = (matrix + matrix.T) / 2
        self.matrix.flags.writeable = False
        factor, failed_at = lapack.dpotrf(self.matrix, lower=True)
        self.factor: Floats = factor
        # A singular matrix can pass by rounding, with a pivot that is only noise.
        noise = np.flatnonzero(factor.diagonal() ** 2 <= size * _ROUNDING * sd**2)
        if failed_at or len(noise):
            at = int(failed_at - 1 if failed_at else noise[0])
            raise DataError(
                f"{name} is not positive definite: coordinate {labels[at] if labels else at!r} "
                "is left with no variance, or a negative one, given those before it."
            )

    def log_determinant(self) -> float:
        return 2 * float(np.log(self.factor.diagonal()).sum())

    def whiten(self, columns: Floats) -> Floats:
        """L⁻¹ columns, whose squares sum to the quadratic form in the inverse matrix."""
        return self._whitener @ columns

    @cached_property
    def _whitener(self) -> Floats:
        # On many points, a product with the inverse factor is several times faster than a solve.
        inverse: Floats = lapack.dtrtri(self.factor, lower=True)[0]
        return inverse

    def solve(self, columns: Floats) -> Floats:
        solved: Floats = lapack.dpotrs(self.factor, columns, lower=True)[0]
        return solved

    def inverse(self) -> Floats:
        return self.solve(np.eye(len(self.matrix)))
