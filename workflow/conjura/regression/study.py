"""A regression study: the posterior, its checks, its rivals and least squares beside it."""

import json

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.regression import words
from conjura.regression.charts.engines import charts_of
from conjura.regression.engines import restore
from conjura.regression.fitted import FittedModel
from conjura.regression.fitting import RegressionAnalysis, beside
from conjura.regression.result.model_table import study_table
from conjura.regression.settings import RegressionStudy
from conjura.study.findings import Findings
from conjura.study.job import Job


def describe(job: Job[RegressionStudy]) -> Findings:
    settings, numbers = job.settings, job.numbers
    analysis = RegressionAnalysis(settings, job.data, job.inputs.get("predict"))
    fit = restore(json.loads(numbers["fit"])).rejoined(analysis.table)
    frames, new = numbers["tables"] | job.baseline, analysis.new
    estimates = None
    if "ols" in frames and not fit.is_discrete and frames["ols"]["estimate"].notna().all():
        estimates = frames["ols"]["estimate"].to_numpy()
    if new is not None:
        frames["predictions"] = beside(job.cells.get("predict", new), frames["predictions"])
        if estimates is not None and not settings.original_scale:
            frames["predictions"]["ols"] = _by_least_squares(fit, new, estimates)
    wording = words.Wording(settings, fit, new)
    tables = {
        name: study_table(numbers["columns"], settings)
        if name == "model_table"
        else getattr(wording, name)(frames[name])
        for name in settings.names("table")
    }
    charts = charts_of(fit, settings.level, settings.seed, settings.labels, estimates)
    builders = dict(charts.builders())
    builders["predictive"] = lambda: charts.predictive(wording.first_row, wording.where)
    if absent := [name for name in settings.names("figure") if name not in builders]:
        raise ModelError(
            f"The figure {absent[0]!r} is for the Gaussian linear model. Leave it out."
        )
    return Findings(
        wording.answer(tables),
        tables,
        {name: builders[name]() for name in settings.names("figure")},
        files={"fit.json": numbers["fit"]},
        warnings=numbers["warnings"],
        notes=numbers["notes"],
        used=numbers["used"],
        trust=wording.trust(tables),
        facts=wording.facts(),
    )


def _by_least_squares(fit: FittedModel, new: pd.DataFrame, estimates: Floats) -> Floats:
    complete = new[fit.predictor.columns].notna().all(axis=1).to_numpy()
    values, blocks = np.full(len(new), np.nan), fit.predictor.blocks(new[complete], None)
    values[complete] = np.concatenate([[], *(one.x @ estimates + one.offset for _, one in blocks)])
    return values
