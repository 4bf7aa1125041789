"""The arithmetic of an autoregression, for many at once. Time runs along the first axis."""

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask

_FAR = 1e140  # an explosive path stops here, so that it never becomes NaN


def changes_over(values: Floats, lag: int) -> Floats:
    """y[t] - y[t - lag], and NaN where there is no earlier value."""
    changes = np.full_like(values, np.nan)
    changes[lag:] = values[lag:] - values[:-lag]
    return changes


def unroll(lags: Integers, slopes: Floats, inputs: Floats, past: Floats | None = None) -> Floats:
    """y[t] = inputs[t] + Σ slopes[i] y[t - lags[i]], after `past`, or else after zeros.

    `lags` ascend; slopes is (lags, ...), inputs (steps, ...) and past (steps before, ...).
    """
    depth = 0 if past is None else len(past)
    path = np.empty((depth + len(inputs), *np.broadcast_shapes(inputs.shape[1:], slopes.shape[1:])))
    path[depth:] = inputs
    if past is not None:
        path[:depth] = past
    reaches = np.searchsorted(lags, np.arange(depth, len(path)), side="right")
    is_unbroken = len(lags) == lags.max(initial=0)
    for t, reach in enumerate(reaches.tolist(), depth):
        earlier = path[t - reach : t][::-1] if is_unbroken else path[t - lags[:reach]]
        value = path[t] + np.einsum("i...,i...->...", earlier, slopes[:reach])
        path[t] = np.maximum(np.minimum(value, _FAR), -_FAR)
    return path[depth:]


def impulse_response(lags: Integers, slopes: Floats, steps: int) -> Floats:
    """ψ[j]: how far a unit shock moves the series j steps later."""
    shock = np.zeros((steps, *slopes.shape[1:]))
    shock[0] = 1
    return unroll(lags, slopes, shock)


def is_stationary(lags: Integers, slopes: Floats) -> Mask:
    """Whether all partial autocorrelations lie within ±1, by Levinson's recursion in reverse."""
    dense = np.zeros((lags.max(initial=0), slopes.shape[1]))
    dense[lags - 1] = slopes
    stable = np.ones(slopes.shape[1], bool)
    while len(dense):
        stable &= np.abs(dense[-1]) < 1
        partial = np.where(stable, dense[-1], 0)
        dense = (dense[:-1] + partial * dense[-2::-1]) / (1 - partial**2)
    return stable
