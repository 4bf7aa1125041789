"""What a forecast has to beat: the last value or season, the mean, Croston's method and AutoReg."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import ModelError
from conjura.forecasting.backtesting.scores import mean_before
from conjura.forecasting.interface import (
    Origins,
    Rolling,
    StepForecasts,
    one_by_one,
    variances,
    with_total,
)
from conjura.forecasting.recursion import changes_over, impulse_response, unroll
from conjura.forecasting.series.blanks import fill_blanks
from conjura.forecasting.series.series import Series

_REFIT_GROWTH = 1.25
_RETURNING = 0.5  # the mean square change over the variance, which is 2 for noise
_SPARSE = 0.2  # the share of zeros
_CROSTON_WEIGHT = 0.1


def baselines_for(trials: Sequence[Origins]) -> dict[str, Rolling]:
    """By name, for these series and origins. A longer season counts if all of them have seen it."""
    methods: dict[str, Callable[[Series, Integers, int, Floats], StepForecasts]] = {"naive": naive}
    if any(series.periods for series, _ in trials):
        methods["seasonal naive"] = seasonal_naive
    longer = [set(_seasons_seen(series, origins[0])[1:]) for series, origins in trials]
    for lag in sorted(set.intersection(*longer)) if longer else ():
        methods[f"seasonal naive ({lag})"] = partial(_repeat, lag=lag)
    pasts = [series.before(origins[0]).observed() for series, origins in trials]
    # The mean suits series that keep returning to it.
    if 2 * sum(np.mean(np.diff(past) ** 2) > _RETURNING * past.var() for past in pasts) >= len(
        pasts
    ):
        methods["mean"] = mean
    if 2 * sum(past.min() == 0 and (past == 0).mean() >= _SPARSE for past in pasts) >= len(pasts):
        methods |= {"mean": mean, "zero": zero, "Croston": croston}
    return {name: one_by_one(method) for name, method in (methods | {"AutoReg": autoreg}).items()}


def mean(series: Series, origins: Integers, horizon: int, probabilities: Floats) -> StepForecasts:
    """The mean so far, with the normal intervals of noise."""
    centre = series.observed()[0]
    away = mean_before(series.values - centre, origins)
    variance = mean_before((series.values - centre) ** 2, origins) - away**2
    return _flat(centre + away, variance.clip(0), horizon, probabilities)


def zero(_series: Series, origins: Integers, horizon: int, probabilities: Floats) -> StepForecasts:
    """Nothing, for certain: hard to beat on absolute error when most values are zero."""
    return _flat(np.zeros(len(origins)), np.zeros(len(origins)), horizon, probabilities)


def croston(
    series: Series, origins: Integers, horizon: int, probabilities: Floats
) -> StepForecasts:
    """Demands' smoothed size over their smoothed interval, with normal limits from its errors."""
    steps = np.flatnonzero(series.values > 0)
    demands = pd.DataFrame({"size": series.values[steps], "interval": np.diff(steps, prepend=-1)})
    smooth = demands.ewm(alpha=_CROSTON_WEIGHT, adjust=False).mean()
    rates = np.append(0, smooth["size"] / smooth["interval"])
    made = rates[np.searchsorted(steps, np.arange(len(series.values)))]
    variance = mean_before((series.values - made) ** 2, origins)
    return _flat(made[origins], variance, horizon, probabilities)


def _flat(level: Floats, variance: Floats, horizon: int, probabilities: Floats) -> StepForecasts:
    response = np.sqrt(variance)[:, None] * (np.arange(horizon) == 0)
    return _normal(level[:, None] * np.ones(horizon), response, probabilities)


def naive(series: Series, origins: Integers, horizon: int, probabilities: Floats) -> StepForecasts:
    """The last value, with the normal intervals of a random walk."""
    return _repeat(series, origins, horizon, probabilities, 1)


def seasonal_naive(
    series: Series, origins: Integers, horizon: int, probabilities: Floats
) -> StepForecasts:
    """The value one of its shortest seasons earlier."""
    lag = min(_seasons_seen(series, origins[0]), default=1)
    return _repeat(series, origins, horizon, probabilities, lag)


def _seasons_seen(series: Series, end: int) -> list[int]:
    """The periods, in whole steps, that have come round before `end`."""
    return [round(period) for period in series.periods if round(period) < end]


def _repeat(
    series: Series, origins: Integers, horizon: int, probabilities: Floats, lag: int
) -> StepForecasts:
    phases = np.arange(horizon) % lag
    variance = np.nan_to_num(mean_before(changes_over(series.values, lag) ** 2, origins))
    repeated = series.windows(origins, lag, horizon)[phases].T
    return _normal(repeated, np.sqrt(variance)[:, None] * (phases == 0), probabilities)


def _normal(steps: Floats, response: Floats, probabilities: Floats) -> StepForecasts:
    """From each step's mean, and its response to a shock of one sd."""
    centre, sd = with_total(steps), np.sqrt(variances(response))
    return StepForecasts(centre, centre + ndtri(probabilities)[:, None, None] * sd)


def usual_lags(length: int) -> int:
    """Schwert's rule, 12 (n / 100)^¼, but no more than a quarter of the values."""
    return min(round(12 * (length / 100) ** 0.25), length // 4)


def fit_autoreg(series: Series, lags: int | None = None) -> tuple[Floats, float]:
    """AutoReg's intercept and slopes, and its noise variance. It needs blanks interpolated."""
    from statsmodels.tools.sm_exceptions import ModelWarning
    from statsmodels.tsa.ar_model import AutoReg

    values = fill_blanks(series.values[int(np.isnan(series.values).argmin()) :], series.periods)
    lags = usual_lags(len(values)) if lags is None else lags
    if len(values) < 2 * lags + 2:
        raise ModelError(
            f"AutoReg with {lags:,} lags needs {2 * lags + 2:,} values, and has {len(values):,}. "
            "Give it fewer lags."
        )
    # In raw units, statsmodels' pseudo-inverse drops the lags of a series far from zero.
    centre, unit = values.mean(), np.ptp(values) or 1.0
    # A constant or exactly repeating series has many sets of coefficients, which forecast alike.
    with warnings.catch_warnings(action="ignore", category=ModelWarning):
        fitted = AutoReg((values - centre) / unit, lags, trend="c").fit()
    intercept, *slopes = fitted.params
    coefficients = np.array([intercept * unit + centre * (1 - sum(slopes)), *slopes])
    return coefficients, float(fitted.sigma2 * unit**2)


def autoreg_from(series: Series, coefficients: Floats, origins: Integers, horizon: int) -> Floats:
    """The forecasts (origins, horizon) that fixed coefficients make from each origin."""
    lags = np.arange(1, len(coefficients))
    inputs = np.full((horizon, len(origins)), coefficients[0])
    return unroll(lags, coefficients[1:, None], inputs, series.windows(origins, len(lags))).T


def autoreg(
    series: Series, origins: Integers, horizon: int, probabilities: Floats
) -> StepForecasts:
    """AutoReg with its own normal intervals, refitted whenever the history has grown a quarter."""
    rounds = np.floor(np.log(origins / origins[0]) / np.log(_REFIT_GROWTH))
    means, responses = [], []
    for some in np.split(origins, np.flatnonzero(np.diff(rounds)) + 1):
        coefficients, noise = fit_autoreg(series.before(some[0]))
        response = impulse_response(np.arange(1, len(coefficients)), coefficients[1:], horizon)
        means.append(autoreg_from(series, coefficients, some, horizon))
        responses.append(np.tile(np.sqrt(noise) * response, (len(some), 1)))
    return _normal(np.vstack(means), np.vstack(responses), probabilities)
