"""Stand-ins for missing values, so that a recursion can run through them."""

from collections.abc import Iterable

import numpy as np

from conjura.core.arrays import Floats


def fill_blanks(values: Floats, periods: Iterable[float] = ()) -> Floats:
    """Interpolate: along a line, or along the shape of the last season if that is smoother."""
    blank = np.isnan(values)
    if not blank.any():
        return values
    best, least = _interpolated(values), _roughness(values)
    for period in map(round, periods):
        if len(values) < 2 * period:
            continue
        cycles = np.append(values, np.full(-len(values) % period, np.nan)).reshape(-1, period)
        by_phase = _down_columns(cycles).ravel()[: len(values)]
        shape = _interpolated(np.append(by_phase[period : 2 * period], by_phase[:-period]))
        if (roughness := _roughness(values - shape)) < least:
            best, least = np.where(blank, shape + _interpolated(values - shape), values), roughness
    return best


def quantile_past_blanks(x: Floats, probability: float) -> Floats:
    """Along the last axis; NaN if all are. numpy's own loops over the rows, and warns."""
    ordered = np.sort(x, axis=-1)
    place = probability * np.maximum((~np.isnan(x)).sum(axis=-1, keepdims=True) - 1, 0)
    # Only a median is interpolated: a high quantile must not lean on the outlier above it.
    ends = np.floor(place), np.ceil(place) if probability == 0.5 else np.floor(place)
    low, high = (np.take_along_axis(ordered, end.astype(np.intp), -1)[..., 0] for end in ends)
    return np.asarray((low + high) / 2)


def _interpolated(values: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(values))
    if len(known) in (0, len(values)):
        return values
    return np.interp(np.arange(len(values)), known, values[known])


def _down_columns(cycles: Floats) -> Floats:
    """Each blank as the mean of the nearest known values above and below it."""
    rows, columns = np.indices(cycles.shape)

    def carried(table: Floats) -> Floats:
        return np.asarray(table[np.maximum.accumulate(rows * ~np.isnan(table)), columns])

    above, below = carried(cycles), carried(cycles[::-1])[::-1]
    return np.asarray((np.fmin(above, below) + np.fmax(above, below)) / 2)


def _roughness(values: Floats) -> float:
    changes = np.diff(values[~np.isnan(values)])
    return float(np.abs(changes).mean()) if len(changes) else np.inf
