"""The findings of a study of one proportion, mean or rate."""

import numpy as np
import pandas as pd

from conjura.display.chart import Chart
from conjura.foundations.estimation import charts, words
from conjura.foundations.estimation.settings import Estimation, MeanStudy
from conjura.study.findings import Findings, Table
from conjura.study.job import Job

_MAIN = ("posterior", "comparisons", "conditional")


def describe(job: Job[Estimation]) -> Findings:
    settings, numbers = job.settings, job.numbers
    tables = _tables(settings, numbers["tables"])
    figures = _charts(job, tables)
    answer = words.answer(settings, numbers)
    if isinstance(settings, MeanStudy) and settings.given:
        answer += f" {words.conditional(settings, tables['conditional'].frame)}"
    return Findings(
        answer=answer,
        tables=tables,
        charts={name: figures[name] for name in settings.names("figure")},
        warnings=words.warnings(settings, numbers),
        trust=words.trust(settings, numbers),
        facts=words.facts(settings, numbers),
    )


def _tables(settings: Estimation, frames: dict[str, pd.DataFrame]) -> dict[str, Table]:
    estimates = frames["estimates"].drop(columns=["group", "prior"])
    frames = frames | {
        "posterior": estimates[["term", "mean", "sd", "lower", "upper"]],
        "estimates": estimates.drop(columns="sd"),
    }
    readings = {"estimates": words.approximation(estimates)}
    if "comparisons" in frames:
        readings["comparisons"] = words.clearest_comparison(settings, frames["comparisons"])
    if "weights" in frames:
        readings["weights"] = words.greatest_weight(frames["weights"])
    captions = words.captions(settings, frames["frequentist"])
    return {
        name: Table(frames[name], captions[name], readings.get(name, ""), main=name in _MAIN)
        for name in settings.names("table")
    }


def _charts(job: Job[Estimation], tables: dict[str, Table]) -> dict[str, Chart]:
    settings, numbers, labels = job.settings, job.numbers, job.settings.labels
    estimates, classical = numbers["tables"]["estimates"], tables["frequentist"].frame
    made, quantity = {}, words.quantity(settings)
    if "priors" in tables:
        priors = tables["priors"].frame
        made["priors"] = charts.prior_chart(numbers["priors"], priors, settings.kind, quantity)
    if settings.is_grouped:
        by = labels.get(settings.by or "", settings.by or "")
        made["groups"] = charts.group_chart(estimates, classical, settings.level, quantity, by)
    else:
        made["posteriors"] = charts.posterior_chart(
            numbers["posteriors"], estimates, classical["estimate"].item(), quantity
        )
    if "error" in tables:
        made["error"] = charts.error_chart(tables["error"].frame, tables["error"].caption)
    if isinstance(settings, MeanStudy) and settings.given:
        ((other, at),) = settings.given.items()
        pair = [other, str(settings.value)]
        made["conditional"] = charts.conditional_chart(
            numbers["conditional"],
            tables["conditional"].frame,
            job.data[pair].to_numpy(float, na_value=np.nan),
            at,
            [labels.get(name, name) for name in pair],
        )
    return made
