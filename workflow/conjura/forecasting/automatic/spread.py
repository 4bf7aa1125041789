"""How wide the automatic forecast is: the models' own variance, corrected by their past errors."""

import numpy as np

from conjura.core.arrays import Floats, Mask
from conjura.forecasting.automatic.averaging import Kept

_RECENT = ((7, 0.6), (30, 0.3))  # half-life in rows, and the power of that average
_HORIZON_PRIOR = 2  # separate h-step errors that the models' own growth of variance is worth
_FITTED_AWAY = 2  # in-sample errors over h of n rows are too small by about this times h / n
_PHASE_PRIOR = 10  # cycles that an equal variance at every phase is worth
_ROWS_A_DF = 1.5
_MOST_DF = 30  # shocks have heavier tails than a normal, however long the series
_TINY = 1e-28


def degrees_of_freedom(kept: Kept) -> Floats:
    rows = kept.row_weights.sum(axis=-1)
    return np.asarray(np.maximum(1 / (_ROWS_A_DF / rows + 1 / _MOST_DF), 1))


def squared_scale(variance: Floats) -> Floats:
    """Of the Student t that has this variance in a long series."""
    return variance * (1 - 2 / _MOST_DF)


def correction(kept: Kept, period: int, is_steady: Mask) -> Floats:
    """(series, horizon): the factor on the variance of the shocks to come.

    A steady series is one whose calm spells and outliers say nothing of its next steps.
    """
    weights = kept.row_weights
    usual = _average(kept.residuals**2, weights[:, None]) + _TINY
    residuals = kept.residuals / np.sqrt(usual)[..., None]
    squares = (kept.weight[..., None] * residuals**2).sum(axis=1) + _TINY
    # A few outliers swell a mean square more than they should swell an interval.
    factor = _average(np.sqrt(squares), weights) * np.sqrt(np.pi / 2)
    age = np.cumsum(weights[:, ::-1] > 0, axis=-1)[:, ::-1]
    for half_life, power in _RECENT:
        factor *= _average(squares, (weights > 0) * 0.5 ** (age / half_life)) ** power
    factor = np.where(is_steady, 1, factor)[:, None]
    return np.asarray(factor * _by_horizon(kept, residuals) * _by_phase(kept, squares, period))


def _average(values: Floats, weights: Floats) -> Floats:
    return np.asarray((values * weights).sum(axis=-1) / weights.sum(axis=-1))


def _by_horizon(kept: Kept, residuals: Floats) -> Floats:
    """The mean square of the average's own h-step errors in the past, over what the models expect.

    A candidate's h-step error is Σ ψ[j] residual[t - j] over j < h, so nothing is refitted.
    """
    weights, horizon = kept.row_weights, kept.response.shape[-1]
    rows = weights.shape[-1]
    parts = (kept.weight[..., None] * kept.response[..., :rows]).swapaxes(1, 2) @ residuals
    errors = np.zeros_like(weights)
    sums, counts = np.zeros((2, len(weights), horizon))
    for j in range(min(horizon, rows)):
        errors[:, j:] += parts[:, j, : rows - j]
        counts[:, j] = weights[:, j:].sum(axis=-1)
        sums[:, j] = (errors[:, j:] ** 2 * weights[:, j:]).sum(axis=-1)
    expected = (kept.weight[..., None] * np.sqrt(np.cumsum(kept.response**2, axis=-1))).sum(axis=1)
    ratio, ahead = sums / (counts + _TINY) / expected**2, np.arange(1, horizon + 1)
    ratio *= 1 + _FITTED_AWAY * ahead / np.maximum(counts, 1)
    trust = counts / (counts + _HORIZON_PRIOR * ahead)
    return np.asarray(trust * ratio + (1 - trust) * np.maximum(ratio[:, :1], 0.5))


def _by_phase(kept: Kept, squares: Floats, period: int) -> Floats | float:
    """For shocks that are larger at some phases of the season than at others."""
    (count, rows), horizon = squares.shape, kept.response.shape[-1]
    if period == 1 or rows < period:
        return 1
    cycles = (count, rows // period, period)
    weights, squares = (x[:, rows % period :].reshape(cycles) for x in (kept.row_weights, squares))
    relative = ((weights * squares).sum(axis=1) + _PHASE_PRIOR) / (
        weights.sum(axis=1) + _PHASE_PRIOR
    )
    reach = (kept.weight[..., None] * kept.response**2).sum(axis=1)
    pairs = zip(reach, relative[:, np.arange(horizon) % period], strict=True)
    spread = np.array([np.convolve(one, phases)[:horizon] for one, phases in pairs])
    return np.asarray(spread / np.cumsum(reach, axis=-1))
