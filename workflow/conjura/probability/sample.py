"""The sufficient statistics of normal observations, in one dimension or several."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from conjura.arrays import Floats
from conjura.errors import DataError
from conjura.probability.checks import amount, finite, numbers, whole_number


@dataclass(frozen=True)
class Sample:
    """The count, the mean and the scatter Σ (x − mean)(x − mean)ᵀ.

    Mean and scatter are numbers; a vector and a matrix; or arrays of one shape, for variables
    that are taken one by one. `a + b` pools two samples. A conjugate prior is an imagined sample,
    so this is also the update.
    """

    n: Any
    mean: Any
    scatter: Any

    def __add__(self, other: "Sample") -> "Sample":
        n, gap = self.n + other.n, other.mean - self.mean
        mine, theirs = (part.n / np.where(n > 0, n, 1) for part in (self, other))
        # Moving from the larger sample loses no digits, and leaves equal means exactly equal.
        mean = np.where(theirs > mine, other.mean - mine * gap, self.mean + theirs * gap)[()]
        return Sample(n, mean, self.scatter + other.scatter + self.n * theirs * self._square(gap))

    def _square(self, gap: Any) -> Any:
        return np.outer(gap, gap) if np.ndim(self.scatter) > np.ndim(self.mean) else gap * gap

    def scatter_about(self, centre: float | Floats) -> Any:
        """Σ (x − centre)(x − centre)ᵀ."""
        return self.scatter + self.n * self._square(self.mean - centre)

    def predictive_scale(self, df: Any) -> Any:
        """The squared scale of the Student t for the next observation, if this is the posterior."""
        return self.scatter / df * (1 + 1 / self.n)

    def sized(self, size: int) -> "Sample":
        """This sample of vectors, if each has `size` coordinates."""
        if not self.n:
            return Sample(0, np.zeros(size), np.zeros((size, size)))
        if len(self.mean) != size:
            raise DataError(
                f"The data have {len(self.mean)} coordinates, but the prior has {size}."
            )
        return self


def summarise(x: Floats, counts: Floats | None = None) -> Sample:
    """The sample whose observations are the rows of `x`, each seen `counts` times."""
    n = len(x) if counts is None else float(counts.sum())
    if not n:
        return Sample(0, np.zeros(x.shape[1:])[()], np.zeros(x.shape[1:] * 2)[()])
    # Measured from the first row, equal values have no scatter at all.
    centred = x - x[0]
    shift = centred.mean(axis=0) if counts is None else counts @ centred / n
    centred -= shift
    weighted = centred.T if counts is None else centred.T * counts
    return Sample(n, x[0] + shift, weighted @ centred)


def summarise_each(x: Floats, counts: Floats | None, has_blanks: bool) -> Sample:
    """A sample for each row of `x`, leaving out its NaNs; column i was seen `counts[i]` times."""
    weights = np.ones(x.shape[1]) if counts is None else counts
    seen = ~np.isnan(x) if has_blanks else None
    n = np.full(len(x), weights.sum()) if seen is None else seen @ weights
    origin = x[:, 0] if seen is None else np.nan_to_num(np.fmax.reduce(x, axis=1))
    centred = x - origin[:, None] if seen is None else np.where(seen, x - origin[:, None], 0)
    shift = centred @ weights / np.maximum(n, 1)
    centred -= shift[:, None] if seen is None else seen * shift[:, None]
    return Sample(n, origin + shift, np.square(centred, out=centred) @ weights)


def of_values(values: ArrayLike) -> Sample:
    return summarise(numbers("values", values))


def of_summary(n: int, mean: float, sample_sd: float) -> Sample:
    """`sample_sd` has the divisor n − 1."""
    size, sd = whole_number("n", n), amount("sample_sd", sample_sd)
    return Sample(size, finite("mean", mean), max(size - 1, 0) * sd**2)


def of_rows(values: ArrayLike) -> Sample:
    rows = numbers("values", values, 2)
    return summarise(rows if rows.size else rows[:0])


def of_scatter(n: int, mean: ArrayLike, scatter: ArrayLike) -> Sample:
    centre, matrix = numbers("mean", mean), numbers("scatter", scatter, 2)
    if matrix.shape != (len(centre),) * 2 or not np.allclose(matrix, matrix.T):
        raise DataError(f"scatter must be a symmetric matrix, {len(centre)} by {len(centre)}.")
    eigenvalues = np.linalg.eigvalsh(matrix)
    if eigenvalues[0] < -1e-12 * eigenvalues[-1]:
        raise DataError(f"scatter has the negative eigenvalue {eigenvalues[0]:.6g}; no data do.")
    return Sample(whole_number("n", n), centre, matrix)
