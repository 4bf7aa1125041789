"""A regression study: the posterior, its checks, its rivals and least squares beside it."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.display.certainty import chance, with_interval
from conjura.display.chart import Chart
from conjura.display.digits import count, number, percent
from conjura.regression.analysis import Analysis
from conjura.regression.charts.fit import FitCharts
from conjura.regression.charts.posterior import leading_term, predictive_chart
from conjura.regression.model import FORMAT
from conjura.regression.ols import least_squares
from conjura.regression.rows import weights_of
from conjura.regression.settings import RegressionStudy
from conjura.study.findings import Findings, Table
from conjura.study.job import Frames, Job

_CLEAR_LEAD = 2  # standard errors


def baseline(job: Job[RegressionStudy]) -> Frames:
    rows = Analysis(job.settings, job.data).fit.own_rows
    x, terms = rows.design.matrix(rows.table), rows.design.terms
    return {"ols": least_squares(x, rows.y, rows.weights, terms, job.settings.level)}


def describe(job: Job[RegressionStudy]) -> Findings:
    settings = job.settings
    analysis = Analysis(settings, job.data, job.inputs.get("predict"))
    if analysis.new is not None and not len(analysis.new):
        raise DataError("predict: the table has no rows.")
    ols = job.baseline.get("ols")
    estimates = None if ols is None or ols["estimate"].isna().any() else ols["estimate"].to_numpy()
    makers = {
        "posterior": lambda: _posterior(analysis),
        "contrasts": lambda: _contrasts(analysis),
        "predictions": lambda: _predictions(analysis, estimates),
        "ols": lambda: _ols(analysis, job.baseline["ols"]),
        "comparison": lambda: _comparison(analysis),
        "models": lambda: Table(analysis.models(), "The posterior of each model, side by side."),
        "checks": lambda: _checks(analysis),
        "scores": lambda: _scores(analysis),
    }
    tables = {name: makers[name]() for name in settings.names("table")}
    charts = FitCharts(analysis.fit, settings.level, settings.seed, settings.labels, estimates)
    builders = charts.builders() | {"predictive": lambda: _predictive(analysis, charts)}
    opening = f"{settings.main_formula} was fitted exactly to {count(analysis.fit.rows, 'row')}."
    told = ("posterior", "contrasts", "predictions", "comparison")
    return Findings(
        " ".join([opening, *(tables[name].reading for name in told if name in tables)]),
        tables,
        {name: builders[name]() for name in settings.names("figure")},
        files={"fit.json": FORMAT.dumps(analysis.fit.model.to_stored())},
        warnings=analysis.warnings(),
        notes=analysis.notes(),
    )


def _posterior(analysis: Analysis) -> Table:
    frame, level = analysis.posterior(), analysis.settings.level
    caption = (
        f"Each term's mean and sd, with its {percent(level)} credible interval in two forms: equal "
        "tails (lower, upper) and highest density (hdi_lower, hdi_upper)."
    )
    return Table(frame, caption, leading_term(frame.set_index("term"), level))


def _contrasts(analysis: Analysis) -> Table:
    frame = analysis.contrasts()
    caption = (
        "The posterior of each sum of terms, and the probability of the statement about it "
        "(without < or >, that it is above zero)."
    )
    statement, probability = frame.iloc[0][["contrast", "probability"]]
    statement += " > 0" * (not set(statement) & set("<>"))
    return Table(frame, caption, f"The probability that {statement} is {chance(probability)}.")


def _first_row(analysis: Analysis) -> str:
    """Words for the first row to predict, such as "at x = 3"."""
    assert analysis.new is not None
    names = analysis.fit.model.design.predictors
    if len(names) > 3 or not names:
        return "like the first row to predict"
    return "at " + ", ".join(f"{name} = {analysis.new[name].iloc[0]}" for name in names)


def _predictions(analysis: Analysis, ols: Floats | None) -> Table:
    assert analysis.new is not None
    settings, design, frame = analysis.settings, analysis.fit.model.design, analysis.predictions()
    name = design.response.columns[0] if settings.original_scale else design.response.name
    caption = (
        f"Each new row's {name}, with {percent(settings.level)} intervals for one observation "
        "(lower, upper) and for its mean (mean_lower, mean_upper)."
    )
    if ols is not None and not settings.original_scale:
        frame["ols"] = design.matrix(analysis.new) @ ols
        caption += " The column ols is the least-squares prediction."
    centre, *limits = frame.iloc[0][["mean", "lower", "upper"]]
    estimate = with_interval(centre, limits[0], limits[1], settings.level)
    return Table(frame, caption, f"A new {name} {_first_row(analysis)} is predicted as {estimate}.")


def _predictive(analysis: Analysis, charts: FitCharts) -> Chart:
    assert analysis.new is not None
    model, first = analysis.fit.model, analysis.new.head(1)
    x, weights = model.design.matrix(first), weights_of(analysis.settings.weights, first)
    distribution = model.posterior.predictive(x, 1.0 if weights is None else weights)[0]
    ols = None if charts.ols is None else float(x[0] @ charts.ols)
    return predictive_chart(
        distribution, charts.level, charts.response, ols, where=_first_row(analysis)
    )


def _ols(analysis: Analysis, frame: pd.DataFrame) -> Table:
    level = analysis.settings.level
    caption = f"Least squares by statsmodels, with {percent(level)} confidence intervals."
    if frame["estimate"].isna().any():
        return Table(frame, caption, "These rows do not determine a least-squares fit.")
    gaps = np.abs(frame["estimate"] - analysis.fit.model.posterior.mean())
    furthest = (gaps / frame["se"].where(frame["se"] > 0, np.inf)).max()
    if furthest < 0.005:
        return Table(frame, caption, "The estimates equal the posterior means.")
    reading = f"The posterior means are within {furthest:.2f} standard errors of these estimates."
    return Table(frame, caption, reading)


def _comparison(analysis: Analysis) -> Table:
    frame = analysis.comparison()
    caption = (
        "The models ranked by exact leave-one-out log score (elpd; higher is better). Differences "
        "and Bayes factors are against the first. Evidence is blank under an improper prior."
    )
    best, second = frame.iloc[0], frame.iloc[1]
    lead = f"{number(abs(second['elpd_diff']), 3)} (standard error {number(second['diff_se'], 2)})"
    is_clear = -second["elpd_diff"] > max(_CLEAR_LEAD * second["diff_se"], 4)
    one, other = best["model"], second["model"]
    if is_clear:
        reading = f"The model {one!r} clearly predicts best: it leads {other!r} by {lead}."
    else:
        reading = (
            f"The models {one!r} and {other!r} predict about as well: the first leads by only "
            f"{lead}."
        )
    return Table(frame, caption, reading)


def _checks(analysis: Analysis) -> Table:
    frame = analysis.checks()
    caption = "A check fails only if its fault is both beyond chance and large enough to matter."
    return Table(frame, caption, f"{frame['passed'].sum()} of {count(len(frame), 'check')} passed.")


def _scores(analysis: Analysis) -> Table:
    frame = analysis.scores()
    caption = "Bayesian R² with its sd, and how well rows are predicted from the others (loo)."
    share = frame.set_index("score")["value"]["r_squared"]
    return Table(frame, caption, f"The model accounts for {percent(share)} of the variance.")
