"""Maximum likelihood for a Gaussian whose rows have missing values, by EM."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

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


def maximum_likelihood(x: Floats, names: Sequence[Hashable]) -> tuple[Floats, Floats]:
    """The mean and the covariance (divisor n) of the rows of `x`, whose NaNs are missing at random.

    With precision P, the missing part m of a centred row z has mean −P_mm⁻¹ P_mo z_o and
    covariance P_mm⁻¹ (the E step); the moments of the rows so completed are the next estimate.
    """
    missing = np.isnan(x)
    _require_estimable(x, missing, names)
    centre, scale = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    seen = ~missing.all(axis=1)
    standard = np.where(missing, 0, (x - centre) / scale)[seen]
    ones, rows, gaps = _condense(standard, missing[seen])
    mean, covariance = np.zeros(len(names)), np.eye(len(names))
    precision = covariance
    for _ in range(MOST_ITERATIONS):
        shift, moments = _expected_moments(rows - np.outer(ones, mean), ones, gaps, precision)
        shift, previous = shift / len(standard), covariance
        mean, covariance = mean + shift, moments / len(standard) - np.outer(shift, shift)
        precision = _precision(covariance, names)
        change = max(np.abs(shift).max(), np.abs(covariance - previous).max())
        # Judged against the smallest conditional variance too, or a collapse would pass for rest.
        inflation = precision.diagonal().max()
        if not gaps or change < min(_TOLERANCE * inflation, 1e-4 / inflation):
            return centre + scale * mean, covariance * np.outer(scale, scale)
    raise ModelError(
        f"EM did not settle in {MOST_ITERATIONS:,} steps: too much is missing for the data to fix "
        "the covariance. Leave out the columns with the fewest values."
    )


def _require_estimable(x: Floats, missing: Mask, names: Sequence[Hashable]) -> None:
    for name, column, absent in zip(names, x.T, missing.T, strict=True):
        present = column[~absent]
        if np.isinf(present).any():
            raise DataError(f"Column {name!r} has an infinite value. Mend it or mark it missing.")
        if not len(present) or present.min() == present.max():
            raise DataError(f"Column {name!r} has fewer than two different values. Leave it out.")
    observed = (~missing).astype(np.float32)
    for i, j in np.argwhere(observed.T @ observed == 0)[:1]:
        raise DataError(
            f"Columns {names[i]!r} and {names[j]!r} are never observed in the same row, so the "
            "data say nothing of their covariance. Leave one out."
        )


def _condense(x: Floats, missing: Mask) -> tuple[Floats, Floats, list[_Gaps]]:
    """Replace the rows of a pattern by the triangular factor of [1 x], which has their moments.

    A step then costs the number of patterns, however many rows there are.
    """
    packed = np.packbits(missing, axis=1)
    order = np.lexsort(packed.T)
    packed = packed[order]
    starts = np.flatnonzero(np.r_[True, (packed[1:] != packed[:-1]).any(axis=1)])
    sizes = np.diff(starts, append=len(x))
    patterns, pattern_of_row = missing[order[starts]], np.repeat(np.arange(len(starts)), sizes)
    rows = np.column_stack([np.ones(len(x)), x[order]])
    width = rows.shape[1]
    for start, size in zip(starts[sizes > width], sizes[sizes > width], strict=True):
        rows[start : start + width] = np.linalg.qr(rows[start : start + size], mode="r")
    kept = np.arange(len(x)) - starts[pattern_of_row] < width
    rows, pattern_of_row = rows[kept], pattern_of_row[kept]
    lacking, gaps = patterns.sum(axis=1), []
    for number in np.unique(lacking[lacking > 0]):
        chosen = lacking == number
        at = np.flatnonzero(chosen[pattern_of_row])
        columns = np.nonzero(patterns[chosen])[1].reshape(-1, number)
        gaps.append(_Gaps(at, (np.cumsum(chosen) - 1)[pattern_of_row[at]], columns, sizes[chosen]))
    return rows[:, 0], rows[:, 1:], gaps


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
