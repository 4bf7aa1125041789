"""Pareto smoothing of importance weights.

A generalised Pareto distribution is fitted to the largest weights, which are replaced by its
quantiles. Its shape k says whether the weights can be trusted: above 0.7 they cannot.
Source: Vehtari, Simpson, Gelman, Yao and Gabry (2024); the fit is Zhang and Stephens's (2009).
"""

import numpy as np
from scipy import special

from conjura.core.arrays import Floats

LARGEST_K = 0.7

_CANDIDATES = 30


def smooth(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights that sum to 1 along each row of sets × draws, and each row's k."""
    count = log_weights.shape[1]
    length = int(min(count / 5, 3 * count**0.5))
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    places = np.argpartition(weights, -length - 1, axis=1)[:, -length - 1 :]
    order = np.take_along_axis(weights, places, axis=1).argsort(axis=1)
    places = np.take_along_axis(places, order, axis=1)
    largest = np.take_along_axis(weights, places, axis=1)
    floor = largest[:, :1]
    k, scale = _fit(np.maximum(largest[:, 1:] - floor, 1e-100))
    survival = 1 - (np.arange(length) + 0.5) / length
    with np.errstate(over="ignore"):
        smoothed = floor + scale[:, None] * special.boxcox(1 / survival, k[:, None])
    np.put_along_axis(weights, places[:, 1:], np.minimum(smoothed, 1), axis=1)
    return weights / weights.sum(axis=1, keepdims=True), k


def _fit(excess: Floats) -> tuple[Floats, Floats]:
    """The shape and scale of each sorted row, by a posterior mean over a grid of −shape / scale."""
    length = excess.shape[1]
    grid = 1 - np.sqrt(_CANDIDATES / (np.arange(_CANDIDATES) + 0.5))
    rates = 1 / excess[:, -1:] + grid / (3 * excess[:, (length + 2) // 4 - 1, None])
    shapes = np.column_stack([np.log1p(-rate[:, None] * excess).mean(axis=1) for rate in rates.T])
    profile = length * (np.log(-rates / shapes) - shapes - 1)
    rate = (special.softmax(profile, axis=1) * rates).sum(axis=1)
    shape = np.log1p(-rate[:, None] * excess).mean(axis=1)
    # Ten imagined draws with k = 0.5 steady the estimate.
    return (length * shape + 5) / (length + 10), -shape / rate
