"""How wide the automatic forecast is: the models' own variance, corrected by their past errors."""

import numpy as np

from conjura.core.arrays import Floats
from conjura.forecasting.automatic.averaging import Kept

_RECENT = ((7, 0.6), (30, 0.3))  # half-life in rows, and the power of that average
_HORIZON_PRIOR = 3  # separate h-step errors that the models' own growth of variance is worth
_FITTED_AWAY = 2  # in-sample errors over h of n rows are too small by about this times h / n
_PHASE_PRIOR = 10  # cycles that an equal variance at every phase is worth
_ROWS_A_DF = 3
_MOST_DF = 10
_MOST_PLAIN_DF = 30
_LEAST_DF = 2.5  # so that the mean exists
_SEASON_ROWS = 12  # with so few, a chosen season fits away half of the variance
_TINY = 1e-28


def student(kept: Kept, plain: Floats) -> tuple[Floats, Floats]:
    """Each series' degrees of freedom, and its squared scale over its variance.

    Real shocks have heavy tails, and few rows leave the model itself in doubt. Neither holds for
    the share `plain` of the weight, which is on noise or a cycle about a fixed mean.
    """
    rows, rest = kept.row_weights.sum(axis=-1), 1 - plain
    tails = rest / _MOST_DF + plain / _MOST_PLAIN_DF
    df = 1 / ((plain + rest * _ROWS_A_DF) / rows + tails)
    return np.maximum(df, _LEAST_DF), 1 - 2 * tails


def correction(kept: Kept, errors: Floats, period: int) -> Floats:
    """(series, horizon): the factor on the variance of the shocks to come."""
    weights, squares = kept.row_weights, _squares(kept)
    # A few outliers swell a mean square more than they should swell an interval.
    factor = _average(np.sqrt(squares), weights) * np.sqrt(np.pi / 2)
    age = np.cumsum(weights[:, ::-1] > 0, axis=-1)[:, ::-1]
    for half_life, power in _RECENT:
        factor *= _average(squares, (weights > 0) * 0.5 ** (age / half_life)) ** power
    if period > 1:
        factor *= 1 + np.minimum(_SEASON_ROWS / weights.sum(axis=-1), 1) ** 3
    return np.asarray(factor[:, None] * _by_horizon(kept, errors))


def _squares(kept: Kept) -> Floats:
    """The average over the candidates of each squared residual, relative to the usual one."""
    squares = kept.residuals**2
    usual = _average(squares, kept.row_weights[:, None]) + _TINY
    return np.asarray(((kept.weight / usual)[:, None] @ squares)[:, 0] + _TINY)


def _average(values: Floats, weights: Floats) -> Floats:
    return np.asarray((values * weights).sum(axis=-1) / weights.sum(axis=-1))


def past_errors(kept: Kept) -> Floats:
    """(series, steps ahead, rows): the average's own error at each row, from so far before it.

    A candidate's h-step error is Σ ψ[j] residual[t - j] over j < h, so nothing is refitted.
    """
    rows = kept.residuals.shape[-1]
    errors = (kept.weight[..., None] * kept.response[..., :rows]).mT @ kept.residuals
    for j in range(1, errors.shape[1]):
        errors[:, j, j:] = errors[:, j - 1, j:] + errors[:, j, : rows - j]
        errors[:, j, :j] = np.nan
    return np.asarray(errors)


def _by_horizon(kept: Kept, errors: Floats) -> Floats:
    """The mean square of the past h-step errors, over what the models expect."""
    weights, horizon = kept.row_weights, kept.response.shape[-1]
    sums, counts = np.zeros((2, len(weights), horizon))
    sums[:, : errors.shape[1]] = (np.nan_to_num(errors) ** 2 @ weights[..., None])[..., 0]
    counts[:, : errors.shape[1]] = np.cumsum(weights[:, ::-1], axis=1)[:, ::-1][:, :horizon]
    usual = np.sqrt(_average(kept.residuals**2, weights[:, None]) + _TINY)
    expected = (
        (kept.weight * usual)[..., None] * np.sqrt(np.cumsum(kept.response**2, axis=-1))
    ).sum(axis=1)
    ratio, ahead = sums / (counts + _TINY) / expected**2, np.arange(1, horizon + 1)
    ratio *= 1 + _FITTED_AWAY * ahead / np.maximum(counts, 1)
    trust = counts / (counts + _HORIZON_PRIOR * ahead)
    return np.asarray(trust * ratio + (1 - trust) * np.maximum(ratio[:, :1], 0.5))


def by_phase(kept: Kept, period: int) -> Floats:
    """For shocks that are larger at some phases of the season than at others."""
    squares = _squares(kept)
    (count, rows), horizon = squares.shape, kept.response.shape[-1]
    if period == 1 or rows < period:
        return np.ones((count, horizon))
    cycles = (count, rows // period, period)
    weights, squares = (x[:, rows % period :].reshape(cycles) for x in (kept.row_weights, squares))
    relative = ((weights * squares).sum(axis=1) + _PHASE_PRIOR) / (
        weights.sum(axis=1) + _PHASE_PRIOR
    )
    reach = (kept.weight[..., None] * kept.response**2).sum(axis=1)
    pairs = zip(reach, relative[:, np.arange(horizon) % period], strict=True)
    spread = np.array([np.convolve(one, phases)[:horizon] for one, phases in pairs])
    return np.asarray(spread / np.cumsum(reach, axis=-1))
