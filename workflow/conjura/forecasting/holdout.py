"""An explicit model and AutoReg, fitted without the last steps and then made to predict them."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.design.syntax import INTERCEPT
from conjura.display.digits import count, number, percent
from conjura.forecasting import charts, words
from conjura.forecasting.autoregression.equation import Equation
from conjura.forecasting.autoregression.forecaster import Fitted
from conjura.forecasting.backtesting.baselines import autoreg_from, fit_autoreg
from conjura.forecasting.recursion import unroll
from conjura.forecasting.series.series import Collection, Series
from conjura.forecasting.study_settings import ForecastStudy
from conjura.regression.charts.posterior import predictive_chart, summary_chart
from conjura.study.findings import Findings, Table
from conjura.study.job import Frames


def training(collection: Collection, settings: ForecastStudy) -> Series:
    """The series without its skipped start and its held-out end."""
    series = collection.only()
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
    return collection.frame(np.zeros_like(steps), columns, series.clock.at(steps))


def baseline(collection: Collection, settings: ForecastStudy) -> Frames:
    series = collection.only().after(settings.skip)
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


def findings(
    axes: charts.Axes, fitted: Fitted, classical: Frames, settings: ForecastStudy
) -> Findings:
    series = axes.collection.only().after(settings.skip)
    level, posterior = settings.level, fitted.posterior
    equation, steps = Equation.of(series, settings), _held_out(series, settings)
    theirs, name = classical["baseline_holdout"], f"AR({len(classical['baseline']) - 1})"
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
    ours = _by_time(axes.collection, series, steps, columns)

    forecasts = {
        "persistence": theirs["persistence"],
        "autoreg_static": theirs["static"],
        "autoreg_walk_forward": theirs["walk_forward"],
        "bayesian_static": _static(equation, posterior.mean(), steps),
        "bayesian_walk_forward": mean,
    }
    errors = pd.DataFrame(forecasts).sub(ours["actual"], axis=0).pow(2).mean()
    scores = pd.DataFrame({"method": errors.index, "mse": errors, "rmse": np.sqrt(errors)})
    held = f"the {count(len(steps), 'held-out value')}"
    inside = int(ours["actual"].between(ours["lower"], ours["upper"]).sum())
    bayesian, autoreg = (number(errors[f"{who}_walk_forward"]) for who in ("bayesian", "autoreg"))
    reading = (
        f"One step ahead, the Bayesian model's mean squared error on {held} is {bayesian}, "
        f"against {autoreg} for {name}; its {percent(level)} intervals hold {inside:,} of them."
    )
    baseline_chart = charts.baseline_chart(axes, series, theirs, errors, name)
    tables = {
        "baseline": Table(
            classical["baseline"], f"The coefficients of {name}, by statsmodels' AutoReg."
        ),
        "baseline_holdout": Table(
            theirs,
            f"Forecasts of {held} by {name}: static from one start, and walk-forward one step "
            "at a time. Persistence repeats the value before.",
            baseline_chart.reading,
        ),
        "holdout": Table(
            ours,
            f"Forecasts one step ahead by {name} and by the Bayesian model, with its "
            f"{percent(level)} interval, beside {held}. Neither is refitted.",
            reading,
        ),
        "holdout_scores": Table(
            scores.reset_index(drop=True),
            f"Errors on {held}. Static forecasts feed on themselves, with the coefficients fixed.",
        ),
    }
    actual = float(ours["actual"][0])
    figures = {
        "summary": summary_chart(posterior.summary(level), level),
        "baseline_holdout": baseline_chart,
        "predictive": predictive_chart(
            each[0],
            level,
            axes.y_label,
            float(theirs["static"][0]),
            f"{name} forecast",
            None if np.isnan(actual) else actual,
            words.at(ours.iloc[:, 0])[0],
        ),
    }
    note = f"The model was fitted without {held}, so its forecast starts with them."
    return Findings(reading, tables, figures, notes=[note])


def _static(equation: Equation, coefficients: Floats, steps: Integers) -> Floats:
    inputs = equation.outside(steps[-1] + 1)[steps] @ coefficients[equation.other_columns]
    past = equation.series.windows(steps[:1], equation.depth)
    return unroll(*equation.on_levels(coefficients[None]), inputs[:, None], past)[:, 0]
