"""Many small conjugate regressions at once, from their Gram matrices.

`gaussian` is the stable solver, for a user's own design. This is the quick one, for columns that
the package has centred and scaled itself. No result depends on what else is in its batch.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from conjura.core.arrays import Floats

_JITTER = 1e-11  # of each diagonal entry, so that an exact fit still has a factor
_TINY = 1e-28


@dataclass(frozen=True)
class Regressions:
    """Given σ, β ~ Normal(A⁻¹ X'y, σ² A⁻¹), where A = X'X + Λ. Leading axes are the batch."""

    factor: Floats
    """(..., p + 1, p + 1): the lower Cholesky factor of [X y]'[X y], with Λ added."""

    @classmethod
    def of(cls, gram: Floats, precision: Floats | float = 0) -> "Regressions":
        """From [X y]'[X y], which is overwritten, and the diagonal of Λ, (..., p)."""
        diagonal = np.einsum("...ii->...i", gram)
        diagonal += _JITTER * diagonal + _TINY
        diagonal[..., :-1] += precision
        return cls(np.linalg.cholesky(gram).astype(float, copy=False))

    @property
    def residual(self) -> Floats:
        """The penalised residual sum of squares, y'y - y'X A⁻¹ X'y."""
        return self.factor[..., -1, -1] ** 2

    @property
    def log_determinant(self) -> Floats:
        """log |A|."""
        return np.asarray(2 * np.log(np.einsum("...ii->...i", self.factor)[..., :-1]).sum(axis=-1))

    @cached_property
    def root(self) -> Floats:
        """(..., p, p): the matrix U with U'U = A⁻¹."""
        if self.factor.ndim == 2 and len(self.factor) > 1:  # numpy's inverse ignores the triangle
            return np.asarray(lapack.dtrtri(self.factor[:-1, :-1], lower=1)[0])
        return np.linalg.inv(self.factor[..., :-1, :-1]).astype(float, copy=False)

    @cached_property
    def mean(self) -> Floats:
        """(..., p): A⁻¹ X'y."""
        return (self.factor[..., -1:, :-1] @ self.root)[..., 0, :]

    def draw(self, sigma: Floats | float, generator: np.random.Generator) -> Floats:
        """(..., p): one β for each regression, given its σ."""
        errors = generator.standard_normal(self.mean.shape)[..., None, :] @ self.root
        return np.asarray(self.mean + np.asarray(sigma)[..., None] * errors[..., 0, :])
