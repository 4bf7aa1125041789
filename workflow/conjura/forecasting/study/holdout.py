"""The findings of a holdout: an explicit model beside AutoReg."""

import numpy as np
import pandas as pd

from conjura.display.digits import count, number, percent
from conjura.forecasting import charts
from conjura.forecasting.series.times import prepositional
from conjura.forecasting.study_settings import ForecastStudy
from conjura.probability.numerics.mixture import Mixture
from conjura.regression.charts.posterior import predictive_chart, summary_chart
from conjura.study.findings import Findings, Table
from conjura.study.job import Frames
from conjura.study.numbers import Numbers


def findings(
    axes: charts.SeriesAxes,
    numbers: Numbers,
    summary: pd.DataFrame,
    classical: Frames,
    settings: ForecastStudy,
) -> Findings:
    level, ours, scores = settings.level, numbers["table"], numbers["scores"]
    series, errors = axes.collection.series_at(0), scores.set_index("method")["mse"]
    theirs, name = classical["baseline_holdout"], "AutoReg"
    held = f"the {count(len(ours), 'held-out value')}"
    lags = count(len(classical["baseline"]) - 1, "lag")
    inside = int(ours["actual"].between(ours["lower"], ours["upper"]).sum())
    low, high = sorted(pair := errors[["bayesian_walk_forward", "autoreg_walk_forward"]])
    won, lost = ("this model", name) if pair.iloc[0] == low else (name, "this model")
    reading = (
        f"One step ahead, {won} beats {lost} by {percent(1 - low / high if high else 0, 0)} in "
        f"mean squared error ({number(low, 3)} against {number(high, 3)}), and this model's "
        f"{percent(level)} intervals hold {inside:,} of {held}. Each of these forecasts knows the "
        "value just before it, so they differ from the main forecast, which is made once for all."
    )
    baseline_chart = charts.baseline_chart(axes, series, theirs, errors, name)
    tables = {
        "baseline": Table(
            classical["baseline"],
            f"The coefficients of {name}, statsmodels' autoregression with {lags}.",
        ),
        "baseline_holdout": Table(
            theirs,
            f"Forecasts of {held} by {name}: static from one start, and walk-forward one step "
            "at a time. Persistence repeats the value before.",
            baseline_chart.reading,
        ),
        "holdout": Table(
            ours,
            f"Forecasts one step ahead by {name} and by this model, with its "
            f"{percent(level)} interval, beside {held}. Neither is refitted.",
            reading,
        ),
        "holdout_scores": Table(
            scores,
            f"Errors on {held}. Static forecasts feed on themselves, with the coefficients fixed.",
        ),
    }
    actual = float(ours["actual"][0])
    figures = {
        "summary": summary_chart(summary, level),
        "baseline_holdout": baseline_chart,
        "predictive": predictive_chart(
            Mixture(*numbers["first"]),
            level,
            axes.y_label,
            float(theirs["static"][0]),
            f"{name} forecast",
            None if np.isnan(actual) else actual,
            prepositional(ours.iloc[:, 0])[0],
        ),
    }
    answer = (
        f"The model was fitted without the last {count(len(ours), 'value')}, to test it on them."
    )
    return Findings(answer, tables, figures)
