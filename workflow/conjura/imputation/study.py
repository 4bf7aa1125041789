"""An imputation study: the completed tables, their checks, and a pooled analysis."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from conjura.core.errors import DataError, ModelError
from conjura.display.tables import csv_text
from conjura.imputation.chained.chain import ChainState
from conjura.imputation.chained.run import Report, first_sweeps, run_chains, settle, silent
from conjura.imputation.charts.imputed import estimates_chart
from conjura.imputation.charts.missing import counts_chart, patterns_chart
from conjura.imputation.planning.plan import ImputationPlan
from conjura.imputation.result.imputation import Imputation
from conjura.imputation.result.pooled import PooledRegression
from conjura.imputation.result.pooling import Pooled
from conjura.imputation.study_settings import ImputationStudy
from conjura.imputation.words import imputed as captioned
from conjura.imputation.words.missing import missing_tables
from conjura.study.findings import Findings, Table
from conjura.study.job import Frames, Job


def shard(job: Job[ImputationStudy], index: int) -> Frames:
    """A share of the chains, with a column for each. Any further sweeps are made by `fit`."""
    m, count = job.settings.m, job.settings.shard_count()
    numbers = range(index * m // count, (index + 1) * m // count)
    plan = ImputationPlan(job.data, job.settings)
    chains = dict(zip(map(str, numbers), first_sweeps(plan, numbers), strict=True))
    fills = {name: np.concatenate([[], *chain.fills.values()]) for name, chain in chains.items()}
    traces = {name: chain.trace.ravel() for name, chain in chains.items()}
    return {"fills": pd.DataFrame(fills), "traces": pd.DataFrame(traces)}


def _merged(plan: ImputationPlan, shards: list[Frames]) -> Iterator[ChainState]:
    ends = np.cumsum([0, *map(len, plan.blanks.values())])
    for frames in shards:
        for number in frames["fills"].columns:
            joined = frames["fills"][number].to_numpy()
            parts = (joined[start:end] for start, end in pairwise(ends))
            trace = frames["traces"][number].to_numpy().reshape(plan.sweeps, len(plan.traced))
            yield ChainState(dict(zip(plan.blanks, parts, strict=True)), trace)


class Results:
    """What the study finds. Each part is worked out when it is first asked for."""

    def __init__(self, job: Job[ImputationStudy], report: Report = silent) -> None:
        self.job, self.settings, plan = job, job.settings, ImputationPlan(job.data, job.settings)
        chains = list(_merged(plan, job.shards))
        self.imputation = Imputation(settle(plan, chains) if chains else run_chains(plan, report))
        self.notes, self.warnings = [*self.imputation.notes], [*self.imputation.warnings]

    @cached_property
    def regression(self) -> PooledRegression:
        return self.imputation.regress(None, self.settings.prior, self.settings.weights)

    @cached_property
    def pooled(self) -> Pooled:
        """The coefficients of the formula, or without one the columns' means."""
        pooled = self.regression.pooled if self.settings.formula else self.imputation.means()
        self.warnings += pooled.advice()
        if self.settings.formula:
            checks = self.regression.checks(self.settings.level)
            self.warnings += checks["finding"][~checks["passed"]].tolist()
        return pooled

    @cached_property
    def posterior(self) -> pd.DataFrame:
        pooled, level = self.pooled, self.settings.level
        return (self.regression if self.settings.formula else pooled).summary(level)

    @cached_property
    def complete_cases(self) -> pd.DataFrame | None:
        try:
            if self.settings.formula:
                return self.regression.complete_cases(self.settings.level)
            means = self.imputation.means(complete_cases=True)
            return means.summary(self.settings.level).assign(rows=int(means.df_complete) + 1)
        except (DataError, ModelError) as error:
            self.notes.append(f"The complete rows alone give no result. {error}")
            return None

    def table(self, name: str) -> Table:
        settings, imputation, level = self.settings, self.imputation, self.settings.level
        builders: dict[str, Callable[[], Table]] = {
            "posterior": lambda: captioned.posterior(self.posterior, settings.formula, level),
            "comparison": lambda: captioned.comparison(
                self.posterior, self.pooled, self.complete_cases, len(self.job.data), level
            ),
            "tests": lambda: captioned.tests(self.regression.tests(settings.tests)),
            "predictions": lambda: captioned.predictions(
                new := self.job.inputs["predict"], self.regression.predict(new, level), level
            ),
            "missing": lambda: missing_tables(self.job.data)["missing"],
            "totals": lambda: missing_tables(self.job.data)["totals"],
            "patterns": lambda: captioned.patterns(imputation.patterns()),
            "columns": lambda: captioned.columns(imputation.summary()),
            "convergence": lambda: captioned.convergence(
                imputation.convergence(), imputation.iterations
            ),
            "recovery": lambda: captioned.recovery(imputation.recovery(level), level),
            "cells": lambda: captioned.cells(imputation.cells(level), level),
        }
        return builders[name]()

    def file(self, name: str) -> str:
        imputation = self.imputation
        if name == "imputer.json":
            return imputation.imputer.to_json()
        if name == "long.csv":
            return csv_text(imputation.long())
        if name == "applied.csv":
            return csv_text(imputation.apply(self.job.inputs["apply"], self.settings.seed).long())
        return csv_text(imputation.complete(self.settings.completed_files().index(name)))


def describe(job: Job[ImputationStudy]) -> Findings:
    results, settings = Results(job), job.settings
    imputation = results.imputation
    tables = {name: results.table(name) for name in settings.names("table")}
    charts = {
        "missing": counts_chart(imputation.missing()),
        "patterns": patterns_chart(imputation.patterns()),
        "distributions": imputation.distributions_chart(settings.labels),
        "traces": imputation.traces_chart(),
    }
    answer = imputation.description
    if settings.m > 1:
        estimates = estimates_chart(results.posterior, results.complete_cases, settings.level)
        charts = {"estimates": estimates} | charts
        answer += f" {tables['posterior' if settings.formula else 'comparison'].reading}"
    files = {name: results.file(name) for name in settings.names("file")}
    assumption = (
        "The imputations assume that whether a value is missing depends only on values that "
        "were observed. The data cannot show whether that is so."
    )
    return Findings(answer, tables, charts, files, results.warnings, [*results.notes, assumption])
