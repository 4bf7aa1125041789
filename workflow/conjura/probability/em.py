"""Maximum likelihood for a Gaussian whose rows have missing values, by EM."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from conjura.arrays import Floats, Integers, Mask
from conjura.errors import DataError, ModelError, listing
from conjura.probability.covariance import Covariance

MOST_ITERATIONS = 20_000
_TOLERANCE = 1e-12  # the largest change in a step, in standard deviations
_SINGULAR = 1e12  # a column's variance over what is left of it given the others


@dataclass(frozen=True)
class _Gaps:
    """The rows that lack the same number of values, so that one batched solve serves them all."""

    rows: Integers
    pattern_of_row: Integers
    columns: Integers
    """(patterns, number missing): what each pattern lacks."""
    sizes: Integers
    """The number of observations with each pattern."""


@dataclass(frozen=True)
class _Condensed:
    """Each pattern's rows, replaced by the triangular factor of [1 x], which has their moments.

    A step then costs the number of patterns, however many rows there are.
    """

    ones: Floats
    rows: Floats
    gaps: list[_Gaps]
    n: int
    together: Floats
    """For each pair of columns, the number of observations that have both."""


def maximum_likelihood(x: Floats, names: Sequence[Hashable]) -> tuple[Floats, Floats]:
    """The mean and the covariance (divisor n) of the rows of `x`, whose NaNs are missing at random.

    With precision P, the missing part m of a centred row z has mean −P_mm⁻¹ P_mo z_o and
    covariance P_mm⁻¹ (the E step); the moments of the rows so completed are the next estimate.
    """
    missing = np.isnan(x)
    if missing.all():
        raise DataError("The table has no values.")
    # Measured from a value of its own, a column keeps its digits, and a constant one is all zeros.
    origin = x[missing.argmin(axis=0), range(len(names))]
    for at in np.flatnonzero(np.isinf(x))[:1] % len(names):
        raise DataError(f"Column {names[at]!r} has an infinite value. Mend it or mark it missing.")
    condensed = _condense(x, missing, origin)
    ones, rows, gaps, n = condensed.ones, condensed.rows, condensed.gaps, condensed.n
    _require_estimable(condensed, names)
    seen = condensed.together.diagonal()
    mean = ones @ rows / seen
    scale = np.sqrt((rows**2).sum(axis=0) / seen - mean**2)
    rows, mean, covariance = rows / scale, mean / scale, np.eye(len(names))
    precision = covariance
    for _ in range(MOST_ITERATIONS):
        shift, moments = _expected_moments(rows - np.outer(ones, mean), ones, gaps, precision)
        shift, previous = shift / n, covariance
        mean, covariance = mean + shift, moments / n - np.outer(shift, shift)
        precision = _precision(covariance, names)
        change = max(np.abs(shift).max(), np.abs(covariance - previous).max())
        # Judged against the smallest conditional variance too, or a collapse would pass for rest.
        inflation = precision.diagonal().max()
        if not gaps or change < min(_TOLERANCE * inflation, 1e-4 / inflation):
            return origin + scale * mean, covariance * np.outer(scale, scale)
    raise ModelError(
        f"EM did not settle in {MOST_ITERATIONS:,} steps: too much is missing for the data to fix "
        "the covariance. Leave out the columns with the fewest values."
    )


def _require_estimable(data: _Condensed, names: Sequence[Hashable]) -> None:
    for at in np.flatnonzero(~data.rows.any(axis=0))[:1]:
        raise DataError(f"Column {names[at]!r} has fewer than two different values. Leave it out.")
    for i, j in np.argwhere(data.together == 0)[:1]:
        raise DataError(
            f"Columns {names[i]!r} and {names[j]!r} are never observed in the same row, so the "
            "data say nothing of their covariance. Leave one out."
        )


def _condense(x: Floats, missing: Mask, origin: Floats) -> _Condensed:
    packed = np.packbits(np.ascontiguousarray(missing), axis=1)
    order = np.lexsort(packed.T)
    packed = packed[order]
    starts = np.flatnonzero(np.r_[True, (packed[1:] != packed[:-1]).any(axis=1)])
    sizes, patterns = np.diff(starts, append=len(x)), missing[order[starts]]
    if patterns[-1].all():  # wholly blank rows, which sort last, say nothing
        starts, sizes, patterns = starts[:-1], sizes[:-1], patterns[:-1]
    width = x.shape[1] + 1
    kept = np.minimum(sizes, width)
    firsts, pattern_of_row = np.cumsum(kept) - kept, np.repeat(np.arange(len(sizes)), kept)
    rows = np.ones((kept.sum(), width))
    sources = order[np.arange(len(rows)) + (starts - firsts)[pattern_of_row]]
    rows[:, 1:] = np.where(missing[sources], 0, x[sources] - origin)
    for at in np.flatnonzero(sizes > width):
        block = np.ones((sizes[at], width), order="F")
        block[:, 1:] = x.take(order[starts[at] : starts[at] + sizes[at]], axis=0) - origin
        block[:, 1:][:, patterns[at]] = 0
        rows[firsts[at] : firsts[at] + width] = np.triu(
            lapack.dgeqrf(block, overwrite_a=True)[0][:width]
        )
    lacking, gaps = patterns.sum(axis=1), []
    for number in np.unique(lacking[lacking > 0]):
        chosen = lacking == number
        own = np.flatnonzero(chosen[pattern_of_row])
        columns = np.nonzero(patterns[chosen])[1].reshape(-1, number)
        gaps.append(
            _Gaps(own, (np.cumsum(chosen) - 1)[pattern_of_row[own]], columns, sizes[chosen])
        )
    observed = (~patterns).astype(float)
    return _Condensed(
        rows[:, 0], rows[:, 1:], gaps, int(sizes.sum()), observed.T * sizes @ observed
    )


def _expected_moments(
    centred: Floats, ones: Floats, gaps: list[_Gaps], precision: Floats
) -> tuple[Floats, Floats]:
    """The expected sum and sum of products of the rows. Overwrites `centred`."""
    size = len(precision)
    pull = centred @ precision
    doubt = np.zeros(size * size)
    for gap in gaps:
        cells = gap.columns[:, :, None] * size + gap.columns[:, None, :]
        conditional = np.linalg.inv(precision.ravel()[cells])
        # One Newton step reaches the conditional mean from whatever stands in the missing cells.
        holes = gap.rows[:, None], gap.columns[gap.pattern_of_row]
        centred[holes] -= np.einsum("rij,rj->ri", conditional[gap.pattern_of_row], pull[holes])
        weighted = gap.sizes[:, None, None] * conditional
        doubt += np.bincount(cells.ravel(), weighted.ravel(), size * size)
    return ones @ centred, centred.T @ centred + doubt.reshape(size, size)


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
