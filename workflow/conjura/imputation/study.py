"""An imputation study: the completed tables, their checks, and a pooled analysis."""

from collections.abc import Callable
from functools import cached_property

import pandas as pd

from conjura.design.syntax import formula_columns
from conjura.display.chart import Chart
from conjura.imputation.chained.fills import Fills, as_typed
from conjura.imputation.charts.imputed import (
    distributions_chart,
    estimates_chart,
    shifts_chart,
    traces_chart,
)
from conjura.imputation.charts.missing import counts_chart, patterns_chart
from conjura.imputation.patterns import missing_counts, missing_patterns
from conjura.imputation.planning.variables import with_text_names
from conjura.imputation.pooling.posterior import PooledPosterior
from conjura.imputation.result.pooled import PooledFit
from conjura.imputation.study_settings import ImputationStudy
from conjura.imputation.words import imputed as words
from conjura.imputation.words.missing import missing_tables
from conjura.regression.answer import answer
from conjura.regression.inference.headline import LeadingEffect
from conjura.regression.words import prior_text
from conjura.study.findings import Findings, Table
from conjura.study.job import Job


class ImputationOutputs:
    """The study's tables, figures and files, each made from its numbers when it is asked for."""

    def __init__(self, job: Job[ImputationStudy]) -> None:
        self.job, self.settings, self.numbers = job, job.settings, job.numbers
        self.fills = Fills.from_numbers(job.data, job.numbers["fills"], job.cells.get("data"))

    @cached_property
    def shown(self) -> pd.DataFrame:
        return with_text_names(self.job.data)[self.numbers["shown"]]

    def table(self, name: str) -> Table:
        numbers, level = self.numbers, self.settings.level
        builders: dict[str, Callable[[], Table]] = {
            "posterior": lambda: words.posterior(
                numbers["posterior"], self.settings.formula, level
            ),
            "comparison": lambda: words.comparison(
                numbers["posterior"],
                numbers["mc_error"],
                numbers.get("complete_cases"),
                len(self.job.data),
                level,
            ),
            "tests": self._tests,
            "contrasts": lambda: words.contrasts(numbers["contrasts"], level),
            "effects": lambda: words.averages(numbers["effects"], "average effect on", level),
            "means": lambda: words.averages(numbers["means"], "marginal mean of", level),
            "tipping_points": lambda: words.tipping_points(numbers["shifts"], *self.settings.shift),
            "shifts": lambda: words.shifts(numbers["shifts"], *self.settings.shift, level=level),
            "predictions": self._predictions,
            "missing": lambda: missing_tables(self.shown)["missing"],
            "totals": lambda: missing_tables(self.shown)["totals"],
            "patterns": lambda: words.patterns(missing_patterns(self.shown)),
            "columns": lambda: words.columns(numbers["columns"]),
            "convergence": lambda: words.convergence(
                numbers["convergence"], numbers["traces"].shape[1]
            ),
            "recovery": lambda: words.recovery(numbers["recovery"], level),
            "cells": lambda: words.cells(self.fills.cells(level), level),
        }
        return builders[name]()

    def _tests(self) -> Table:
        posterior = PooledPosterior(**self.numbers["coefficients"])
        fit = PooledFit(posterior, term_columns=self.numbers["term_columns"])
        return words.tests(fit.tests(self.settings.tests))

    def _predictions(self) -> Table:
        used = formula_columns(str(self.settings.formula), self.fills.variables)
        new = as_typed(self.job.inputs["predict"], self.job.cells.get("predict"), used)
        return words.predictions(new, self.numbers["predictions"], self.settings.level)

    def chart(self, name: str) -> Chart:
        numbers, settings = self.numbers, self.settings
        builders: dict[str, Callable[[], Chart]] = {
            "estimates": lambda: estimates_chart(
                numbers["posterior"], numbers.get("complete_cases"), settings.level
            ),
            "shifts": lambda: shifts_chart(
                numbers["shifts"], next(iter(settings.shift)), settings.level
            ),
            "missing": lambda: counts_chart(missing_counts(self.shown)),
            "patterns": lambda: patterns_chart(missing_patterns(self.shown)),
            "distributions": lambda: distributions_chart(self.fills, settings.labels),
            "traces": lambda: traces_chart(numbers["traces"], numbers["convergence"]),
        }
        return builders[name]()

    def file(self, name: str) -> str | pd.DataFrame:
        if name == "imputer.json":
            return str(self.numbers["imputer"])
        if name == "long.csv":
            return self.fills.long()
        if name == "applied.csv":
            new, cells = self.job.inputs["apply"], self.job.cells.get("apply")
            return Fills.from_numbers(new, self.numbers["applied"], cells, is_new=True).long()
        return self.fills.completed(self.settings.completed_files().index(name))


def describe(job: Job[ImputationStudy]) -> Findings:
    outputs, settings = ImputationOutputs(job), job.settings
    tables = {name: outputs.table(name) for name in settings.names("table")}
    numbers, labels = job.numbers, settings.labels
    if "effect" in numbers:
        found = answer(LeadingEffect.of(numbers["effect"]), labels, settings.level)
    else:
        found = words.description(outputs.fills)
    if "posterior" in numbers and not settings.formula:
        found += f" {words.least_known(numbers['posterior'], labels, settings.level)}"
    facts = (
        {"Formula": settings.formula, "Priors": prior_text(settings.prior)}
        if settings.formula
        else {}
    )
    facts |= {"Rows": f"{len(job.data):,}", "Imputations": str(settings.m)}
    return Findings(
        found,
        tables,
        {name: outputs.chart(name) for name in settings.names("figure")},
        {name: outputs.file(name) for name in settings.names("file")},
        job.numbers["warnings"],
        job.numbers["notes"],
        used=[*job.numbers["shown"], *job.numbers.get("used", ())],
        trust=words.trust(outputs.fills, numbers.get("posterior"), "effect" in numbers),
        facts=facts,
    )
