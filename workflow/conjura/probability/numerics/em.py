"""Maximum likelihood for a Gaussian whose rows have missing values, by EM."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import DataError, ModelError, listing
from conjura.probability.numerics.covariance import Covariance

MOST_ITERATIONS = 20_000
_TOLERANCE = 1e-12  # the largest change in a step, in standard deviations
_SINGULAR = 1e12  # a column's variance over what is left of it given the others
_GRAM_FROM_ROWS = 300  # Cholesky is then quicker than QR
_LEAST_PIVOT = 1e-3  # of a column's squares; with less, Cholesky would lose too many digits


@dataclass(frozen=True)
class _MissingCells:
    """The rows that lack the same number of values, so that one batched solve serves them all."""

    pattern_of_row: Integers
    holes: Integers
    """(rows, number missing): the places of the blanks in the flattened rows."""
    cells: Integers
    """(patterns, number missing, number missing): their places in the flattened precision."""
    sizes: Integers
    """The number of observations with each pattern."""


@dataclass(frozen=True)
class _Condensed:
    """Each pattern's rows, replaced by the triangular factor of [1 x], which has their moments.

    A step then costs the number of patterns, however many rows there are.
    """

    ones: Floats
    rows: Floats
    blanks: list[_MissingCells]
    n: int
    together: Floats
    """For each pair of columns, the number of observations that have both."""


def maximum_likelihood(
    columns: Sequence[Floats], names: Sequence[Hashable]
) -> tuple[Floats, Floats]:
    """The mean and the covariance (divisor n) of columns whose NaNs are missing at random.

    With precision P, the missing part m of a centred row z has mean −P_mm⁻¹ P_mo z_o and
    covariance P_mm⁻¹ (the E step); the moments of the rows so completed are the next estimate.
    """
    missing = np.array([np.isnan(column) for column in columns])
    if missing.all():
        raise DataError("The table has no values.")
    for name, column in zip(names, columns, strict=True):
        if np.isinf(column).any():
            raise DataError(f"Column {name!r} has an infinite value. Mend it or mark it missing.")
    # Measured from a value of its own, a column keeps its digits, and a constant one is all zeros.
    origin = np.array([column[at] for column, at in zip(columns, missing.argmin(1), strict=True)])
    condensed = _condense(columns, missing, origin)
    ones, rows, blanks, n = condensed.ones, condensed.rows, condensed.blanks, condensed.n
    _require_estimable(condensed, names)
    seen = condensed.together.diagonal()
    mean = ones @ rows / seen
    scale = np.sqrt((rows**2).sum(axis=0) / seen - mean**2)
    rows, mean, covariance = rows / scale, mean / scale, np.eye(len(names))
    precision = covariance
    for _ in range(MOST_ITERATIONS):
        shift, moments = _expected_moments(rows - np.outer(ones, mean), ones, blanks, precision)
        shift, previous = shift / n, covariance
        mean, covariance = mean + shift, moments / n - np.outer(shift, shift)
        precision = _precision(covariance, names)
        change = max(np.abs(shift).max(), np.abs(covariance - previous).max())
        # Judged against the smallest conditional variance too, or a collapse would pass for rest.
        inflation = precision.diagonal().max()
        if not blanks or change < min(_TOLERANCE * inflation, 1e-4 / inflation):
            return origin + scale * mean, covariance * np.outer(scale, scale)
    raise ModelError(
        f"EM did not settle in {MOST_ITERATIONS:,} steps: too much is missing for the data to fix "
        "the covariance. Leave out the columns with the fewest values."
    )


def _require_estimable(data: _Condensed, names: Sequence[Hashable]) -> None:
    if not (varies := data.rows.any(axis=0)).all():
        name = names[int(varies.argmin())]
        raise DataError(f"Column {name!r} has fewer than two different values. Leave it out.")
    if len(apart := np.argwhere(data.together == 0)):
        i, j = apart[0]
        raise DataError(
            f"Columns {names[i]!r} and {names[j]!r} are never observed in the same row, so the "
            "data say nothing of their covariance. Leave one out."
        )


def _by_pattern(missing: Mask) -> tuple[Integers, Integers]:
    """The order that puts rows with the same blanks together, and where each pattern starts."""
    keys = np.zeros((-(-len(missing) // 8), missing.shape[1]), np.uint8)
    for at, column in enumerate(missing):  # np.packbits is slow along this axis
        keys[at // 8] |= column * np.uint8(1 << at % 8)
    order = np.lexsort(keys)
    keys = keys.take(order, axis=1)
    return order, np.flatnonzero(np.r_[True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)])


def _triangle(columns: Floats) -> Floats:
    """A square whose upper triangle R has R'R = columns columns'. Overwrites `columns`."""
    if columns.shape[1] > _GRAM_FROM_ROWS:
        gram = columns @ columns.T
        r, failed = lapack.dpotrf(gram)
        if not failed and (r.diagonal() ** 2 > _LEAST_PIVOT * gram.diagonal()).all():
            return np.asarray(r)
    return np.asarray(lapack.dgeqrf(columns.T, overwrite_a=True)[0][: len(columns)])


def _condense(columns: Sequence[Floats], missing: Mask, origin: Floats) -> _Condensed:
    order, starts = _by_pattern(missing)
    sizes, patterns = np.diff(starts, append=len(order)), missing[:, order[starts]].T
    if patterns[-1].all():  # wholly blank rows, which sort last, say nothing
        starts, sizes, patterns = starts[:-1], sizes[:-1], patterns[:-1]
    width = len(columns) + 1
    x = np.empty((width, len(order)))
    x[0] = 1
    for row, column, shift in zip(x[1:], columns, origin, strict=True):
        column.take(order, out=row, mode="clip")  # the default mode would fill a copy first
        row -= shift
    lower, used = np.tri(width, dtype=bool), np.c_[np.ones(len(sizes), bool), ~patterns]
    for at in np.flatnonzero(sizes > width).tolist():
        block = x[:, starts[at] : starts[at] + sizes[at]]
        seen = block[used[at]]
        block[used[at], :width] = 0
        block[used[at], : len(seen)] = _triangle(seen).T * lower[: len(seen), : len(seen)]
    kept = np.minimum(sizes, width)
    firsts, pattern_of_row = np.cumsum(kept) - kept, np.repeat(np.arange(len(sizes)), kept)
    sources = np.arange(kept.sum()) + (starts - firsts)[pattern_of_row]
    rows = np.where(used[pattern_of_row], x.T[sources], 0)
    lacking, blanks = patterns.sum(axis=1), []
    for number in np.unique(lacking[lacking > 0]):
        chosen = lacking == number
        own = np.flatnonzero(chosen[pattern_of_row])
        places = (np.cumsum(chosen) - 1)[pattern_of_row[own]]
        lacked = np.nonzero(patterns[chosen])[1].reshape(-1, number)
        cells = lacked[:, :, None] * len(columns) + lacked[:, None, :]
        holes = own[:, None] * len(columns) + lacked[places]
        blanks.append(_MissingCells(places, holes, cells, sizes[chosen, None, None]))
    observed = (~patterns).astype(float)
    return _Condensed(
        rows[:, 0], rows[:, 1:], blanks, int(sizes.sum()), observed.T * sizes @ observed
    )


def _expected_moments(
    centred: Floats, ones: Floats, blanks: list[_MissingCells], precision: Floats
) -> tuple[Floats, Floats]:
    """The expected sum and sum of products of the rows. Overwrites `centred`."""
    size = len(precision)
    score = centred @ precision
    conditional_covariance = np.zeros(size * size)
    for blank in blanks:
        conditional = np.linalg.inv(precision.take(blank.cells))
        # One Newton step reaches the conditional mean from whatever stands in the missing cells.
        steps = np.matvec(conditional.take(blank.pattern_of_row, axis=0), score.take(blank.holes))
        centred.put(blank.holes, centred.take(blank.holes) - steps)
        conditional_covariance += np.bincount(
            blank.cells.ravel(), (blank.sizes * conditional).ravel(), size * size
        )
    return ones @ centred, centred.T @ centred + conditional_covariance.reshape(size, size)


def _precision(covariance: Floats, names: Sequence[Hashable]) -> Floats:
    try:
        precision = Covariance("covariance", covariance).inverse()
        if precision.diagonal().max() < _SINGULAR:
            return precision
    except DataError:
        pass
    weakest = np.abs(np.linalg.eigh(covariance).eigenvectors[:, 0])
    involved = [name for name, part in zip(names, weakest, strict=True) if part > 1e-3]
    raise ModelError(
        f"The most likely covariance is not positive definite: columns {listing(involved)} are "
        "linearly dependent in the rows that have them all, or those rows are too few. "
        "Leave one out."
    )
