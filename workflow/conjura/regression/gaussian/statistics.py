"""The one pass over the rows: [X y] reduced to its triangular factor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.core.threads import threads_for
from conjura.regression.gaussian.sparse import is_sparse, sparse_rows
from conjura.regression.gaussian.triangular import extended, inverse_of, triangle

Fill = Callable[[slice, Floats], None]
"""Writes those rows of [X y] into the array that it is given."""

_BLOCK_CELLS = 1 << 18  # a block stays in cache between being written and being multiplied
_GRAM_FROM_CELLS = 1 << 12  # below this, QR costs no more
_LEAST_DISTANCE = 2e-3
"""A column this near the span of others, as a share of its length, calls for more care."""
_EXTENDED_WORK = 1 << 18  # multiplications; about a millisecond


@dataclass(frozen=True)
class SufficientStatistics:
    """Upper triangular R, of side p + 1, with R'R = [X y]' W [X y]. All that a fit needs."""

    r: Floats
    rows: int
    totals: Floats
    """The weighted sum of each column of [X y]."""
    weight: float
    """The sum of the weights."""
    log_weight: float = 0.0
    """The sum of their logarithms, which the evidence needs."""

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None = None) -> "SufficientStatistics":
        """Reduce x (n, p) and y (n,). Row i has noise variance σ² / weights[i]."""

        def fill(rows: slice, block: Floats) -> None:
            block[:, :-1], block[:, -1] = x[rows], y[rows]

        intercept = bool(x.size and (x[:, 0] == 1).all())
        return reduce(fill, len(y), x.shape[1] + 1, weights, intercept=intercept)

    def add(self, x: Floats, y: Floats, weights: Floats | None = None) -> "SufficientStatistics":
        """The factor of these rows and the earlier ones."""
        return self.merge(SufficientStatistics.of(x, y, weights))

    def merge(self, other: "SufficientStatistics") -> "SufficientStatistics":
        """The factor of both sets of rows."""
        return SufficientStatistics(
            triangle(np.vstack([self.r[: self.rows], other.r[: other.rows]])),
            self.rows + other.rows,
            self.totals + other.totals,
            self.weight + other.weight,
            self.log_weight + other.log_weight,
        )


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices that cover the rows in blocks of bounded size."""
    length = max(_BLOCK_CELLS // max(width, 1), min(width, 2048), 256)
    return (slice(start, min(start + length, rows)) for start in range(0, rows, length))


def reduce(
    fill: Fill, rows: int, side: int, weights: Floats | None, *, intercept: bool
) -> SufficientStatistics:
    """Reduce [X y], of `side` columns, without ever holding more than a block of it.

    `intercept` promises that the first column is all ones. The others are then centred, so that
    a far origin costs no digits.
    """
    shift, totals = np.zeros(side), np.zeros(side)

    def blocks() -> Iterator[Floats]:
        totals[:] = 0
        space = np.empty(0)
        for part in row_blocks(rows, side):
            cells = (part.stop - part.start) * side
            space = space if part.start else np.empty(cells)
            block = space[:cells].reshape((-1, side), order="F")
            fill(part, block)
            if intercept:
                if part.start == 0:
                    shares = np.ones(len(block)) if weights is None else weights[part]
                    shift[1:] = shares @ block[:, 1:] / shares.sum()
                    if is_sparse(block):  # a column of mostly zeros has no far origin
                        shift[2 * np.count_nonzero(block, axis=0) < len(block)] = 0
                block -= shift
            else:
                totals[:] += block.sum(axis=0) if weights is None else weights[part] @ block
            if weights is not None:
                block *= np.sqrt(weights[part, None])
            yield block

    with np.errstate(over="ignore", invalid="ignore"), threads_for(rows, side):
        is_tall = rows * side >= _GRAM_FROM_CELLS and rows > side
        r = _by_gram(blocks(), side) if is_tall else None
        if r is None:
            r = _by_qr(blocks(), side)
        if intercept:
            r[0] += r[0, 0] * shift
            totals = r[0, 0] * r[0]
        is_small = side < rows and rows * side**2 <= _EXTENDED_WORK
        if is_small and (np.abs(r.diagonal()) < _LEAST_DISTANCE * np.linalg.norm(r, axis=0)).any():
            whole = np.empty((rows, side), order="F")
            fill(slice(0, rows), whole)
            r = _in_extended_precision(whole, weights)
        if not np.isfinite(np.square(r[:rows]).sum()):
            raise DataError("The values are not finite, or too large to square. Rescale them.")
    if weights is None:
        return SufficientStatistics(r, rows, totals, float(rows))
    return SufficientStatistics(r, rows, totals, float(weights.sum()), float(np.log(weights).sum()))


def _by_gram(blocks: Iterator[Floats], side: int) -> Floats | None:
    """Cholesky of the Gram matrix, or None if some column is too near the span of the others."""
    gram = np.zeros((side, side))
    for block in blocks:
        rows = sparse_rows(block) if is_sparse(block) else block
        gram += rows.T @ rows
    norms = np.sqrt(gram.diagonal())
    if not norms.all():
        return None
    try:
        unit = np.asarray(np.linalg.cholesky(gram / norms / norms[:, None], upper=True))
        inverse = inverse_of(unit)
    except np.linalg.LinAlgError:
        return None
    if not np.square(inverse).sum(axis=1).max() < _LEAST_DISTANCE**-2:
        return None
    r: Floats = unit * norms
    return r


def _by_qr(blocks: Iterator[Floats], side: int) -> Floats:
    r = triangle(next(blocks, np.empty((0, side))))
    for block in blocks:
        r = extended(r, block)
    return r


def _in_extended_precision(whole: Floats, weights: Floats | None) -> Floats:
    """Modified Gram-Schmidt in long doubles, for which LAPACK has no routines."""
    rest = whole.astype(np.longdouble)
    if weights is not None:
        rest *= np.sqrt(weights[:, None].astype(np.longdouble))
    r = np.zeros((whole.shape[1],) * 2)
    for place, column in enumerate(rest.T):
        if length := np.sqrt(column @ column):
            unit = column / length
            r[place, place:] = parts = unit @ rest[:, place:]
            rest[:, place:] -= np.outer(unit, parts)
    return r
