"""The sufficient statistics of normal observations, in one dimension or several."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.probability.numerics.arguments import (
    amount,
    by_keywords,
    finite,
    numbers,
    whole_number,
)


@dataclass(frozen=True)
class NormalStatistics:
    """The count, the mean and the scatter Σ (x − mean)(x − mean)ᵀ.

    Mean and scatter are numbers; a vector and a matrix; or arrays of one shape, for variables
    that are taken one by one. `a + b` pools two samples. A conjugate prior has the form of a
    sample, so this is also the update.
    """

    n: Any
    mean: Any
    scatter: Any

    def __add__(self, other: "NormalStatistics") -> "NormalStatistics":
        n, gap = self.n + other.n, other.mean - self.mean
        mine, theirs = (part.n / np.where(n > 0, n, 1) for part in (self, other))
        # Moving from the larger sample loses no digits, and leaves equal means exactly equal.
        mean = np.where(theirs > mine, other.mean - mine * gap, self.mean + theirs * gap)[()]
        return NormalStatistics(
            n, mean, self.scatter + other.scatter + self.n * theirs * self._square(gap)
        )

    def _square(self, gap: Any) -> Any:
        return np.outer(gap, gap) if np.ndim(self.scatter) > np.ndim(self.mean) else gap * gap

    def scatter_about(self, centre: float | Floats) -> Any:
        """Σ (x − centre)(x − centre)ᵀ."""
        return self.scatter + self.n * self._square(self.mean - centre)

    def predictive_scale(self, df: Any) -> Any:
        """The squared scale of the Student t for the next observation, if this is the posterior."""
        return self.scatter / df * (1 + 1 / self.n)

    def sized(self, size: int) -> "NormalStatistics":
        """This sample of vectors, if each has `size` coordinates."""
        if not self.n:
            return NormalStatistics(0, np.zeros(size), np.zeros((size, size)))
        if len(self.mean) != size:
            raise DataError(
                f"The data have {len(self.mean)} coordinates, but the prior has {size}."
            )
        return self


def summarise(x: Floats, counts: Floats | None = None) -> NormalStatistics:
    """The sample whose observations are the rows of `x`, each seen `counts` times."""
    n = len(x) if counts is None else float(counts.sum())
    if not n:
        return NormalStatistics(0, np.zeros(x.shape[1:])[()], np.zeros(x.shape[1:] * 2)[()])
    # Measured from the first row, equal values have no scatter at all.
    centred = x - x[0]
    shift = centred.mean(axis=0) if counts is None else counts @ centred / n
    centred -= shift
    weighted = centred.T if counts is None else centred.T * counts
    return NormalStatistics(n, x[0] + shift, weighted @ centred)


def summarise_each(x: Floats, counts: Floats | None, has_blanks: bool) -> NormalStatistics:
    """A sample for each row of `x`, leaving out its NaNs; column i was seen `counts[i]` times.

    `x` is overwritten. The sums avoid BLAS, whose threads cost more than they save here.
    """
    weights = counts
    if has_blanks:
        blank = np.isnan(x)
        weights = ~blank * (1.0 if counts is None else counts)
        np.copyto(x, np.nan_to_num(np.fmax.reduce(x, axis=1))[:, None], where=blank)
    n = np.full(len(x), x.shape[1] if weights is None else weights.sum(axis=-1), dtype=float)
    origin = x[:, 0].copy()
    x -= origin[:, None]
    shift = (x if weights is None else x * weights).sum(axis=1) / np.maximum(n, 1)
    x -= shift[:, None]
    scatter = np.einsum("ij,ij->i", x if weights is None else x * weights, x)
    return NormalStatistics(n, origin + shift, scatter)


def pool(samples: NormalStatistics) -> NormalStatistics:
    """The one sample of those along the first axis, whose variables are taken one by one."""
    n = samples.n.sum(axis=0)
    # Measured from the largest sample's mean, equal means stay exactly equal.
    origin = samples.mean[samples.n.argmax(axis=0), np.arange(len(n))]
    mean = origin + (samples.n * (samples.mean - origin)).sum(axis=0) / np.maximum(n, 1)
    return NormalStatistics(n, mean, samples.scatter_about(mean).sum(axis=0))


def stack(samples: Iterable[NormalStatistics]) -> NormalStatistics:
    """Samples of one shape, along a new first axis."""
    return NormalStatistics(
        *np.array([(one.n, one.mean, one.scatter) for one in samples]).swapaxes(0, 1)
    )


def of_values(values: ArrayLike) -> NormalStatistics:
    return summarise(numbers("values", values))


def of_summary(n: int, mean: float, sample_sd: float) -> NormalStatistics:
    """`sample_sd` has the divisor n − 1."""
    size, sd = whole_number("n", n), amount("sample_sd", sample_sd)
    return NormalStatistics(size, finite("mean", mean), max(size - 1, 0) * sd**2)


def read_sample(data: Mapping[str, Any]) -> NormalStatistics:
    """Numbers that are given by keyword, as `values` or as their summary."""
    return by_keywords((of_values, of_summary), data)


def of_rows(values: ArrayLike) -> NormalStatistics:
    rows = numbers("values", values, 2)
    return summarise(rows if rows.size else rows[:0])


def of_scatter(n: int, mean: ArrayLike, scatter: ArrayLike) -> NormalStatistics:
    centre, matrix = numbers("mean", mean), numbers("scatter", scatter, 2)
    if matrix.shape != (len(centre),) * 2 or not np.allclose(matrix, matrix.T):
        raise DataError(f"scatter must be a symmetric matrix, {len(centre)} by {len(centre)}.")
    eigenvalues = np.linalg.eigvalsh(matrix)
    if eigenvalues[0] < -1e-12 * eigenvalues[-1]:
        raise DataError(f"scatter has the negative eigenvalue {eigenvalues[0]:.6g}; no data do.")
    return NormalStatistics(whole_number("n", n), centre, matrix)
