"""An explicit model and AutoReg, fitted without the last steps and then made to predict them."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.design.syntax import INTERCEPT
from conjura.forecasting.autoregression.equation import LagEquation
from conjura.forecasting.autoregression.fit import FittedLags
from conjura.forecasting.backtesting.baselines import autoreg_from, fit_autoreg
from conjura.forecasting.recursion import unroll
from conjura.forecasting.series.collection import Collection
from conjura.forecasting.series.series import Series
from conjura.forecasting.study_settings import ForecastStudy
from conjura.study.job import Frames
from conjura.study.numbers import Numbers


def training(collection: Collection, settings: ForecastStudy) -> Series:
    """The series without its skipped start and its held-out end."""
    series = collection.series_at(0)
    if np.isfinite(series.values[settings.skip : -settings.holdout]).sum() < 2:
        raise DataError(
            f"holdout and skip leave too few of the {len(series.values):,} steps. Lower them."
        )
    return series.before(-settings.holdout).after(settings.skip)


def _held_out(series: Series, settings: ForecastStudy) -> Integers:
    return np.arange(len(series.values) - settings.holdout, len(series.values))


def _by_time(
    collection: Collection, series: Series, steps: Integers, columns: dict[str, Floats]
) -> pd.DataFrame:
    columns = columns | {"actual": series.values[steps]}
    return collection.frame(np.zeros_like(steps), columns, series.frequency.at(steps))


def baseline(collection: Collection, settings: ForecastStudy) -> Frames:
    series = collection.series_at(0).after(settings.skip)
    coefficients, _ = fit_autoreg(training(collection, settings), settings.baseline_lags)
    terms = [INTERCEPT, *(f"lag{lag}" for lag in range(1, len(coefficients)))]
    steps = _held_out(series, settings)
    columns = {
        "static": autoreg_from(series, coefficients, steps[:1], len(steps))[0],
        "walk_forward": autoreg_from(series, coefficients, steps, 1)[:, 0],
        "persistence": series.windows(steps, 1)[0],
    }
    return {
        "baseline": pd.DataFrame({"term": terms, "estimate": coefficients}),
        "baseline_holdout": _by_time(collection, series, steps, columns),
    }


def compared(
    collection: Collection, fitted: FittedLags, classical: Frames, settings: ForecastStudy
) -> Numbers:
    """Both models' forecasts one step ahead, their errors, and our first distribution."""
    series = collection.series_at(0).after(settings.skip)
    level, posterior = settings.level, fitted.posterior
    equation, steps = LagEquation.of(series, settings), _held_out(series, settings)
    theirs = classical["baseline_holdout"]
    each = [equation.next_step(posterior, step) for step in steps]
    mean, lower, upper = np.clip(
        [(one.mean(), *one.interval(level)) for one in each], *series.bounds
    ).T
    columns = {
        "autoreg": theirs["walk_forward"].to_numpy(),
        "mean": mean,
        "lower": lower,
        "upper": upper,
    }
    ours = _by_time(collection, series, steps, columns)

    forecasts = {
        "persistence": theirs["persistence"],
        "autoreg_static": theirs["static"],
        "autoreg_walk_forward": theirs["walk_forward"],
        "bayesian_static": _static(equation, posterior.mean(), steps),
        "bayesian_walk_forward": mean,
    }
    errors = pd.DataFrame(forecasts).sub(ours["actual"], axis=0).pow(2).mean()
    scores = pd.DataFrame({"method": errors.index, "mse": errors, "rmse": np.sqrt(errors)})
    first = [each[0].weights, each[0].locations, each[0].scales, each[0].df]
    return {"table": ours, "scores": scores.reset_index(drop=True), "first": first}


def _static(equation: LagEquation, coefficients: Floats, steps: Integers) -> Floats:
    inputs = equation.outside(steps[-1] + 1)[steps] @ coefficients[equation.other_columns]
    past = equation.series.windows(steps[:1], equation.depth)
    return unroll(*equation.on_levels(coefficients[None]), inputs[:, None], past)[:, 0]
