"""The numbers of an imputation study."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from functools import partial

import pandas as pd

from conjura.core.errors import DataError, ModelError
from conjura.imputation.chained import summaries
from conjura.imputation.chained.chain import ChainState
from conjura.imputation.chained.frozen import FORMAT, FrozenChains
from conjura.imputation.chained.recovery import recovery
from conjura.imputation.chained.run import (
    ChainSet,
    first_sweeps,
    run_chains,
    settle,
)
from conjura.imputation.planning import remarks
from conjura.imputation.planning.plan import ImputationPlan
from conjura.imputation.pooling.regression import PooledModel
from conjura.imputation.pooling.sensitivity import shifted_estimates
from conjura.imputation.study_settings import ImputationStudy
from conjura.regression.diagnostics.verdict import faults
from conjura.regression.inference.contrasts import baselines, evaluate
from conjura.regression.inference.effects import Averages, Population
from conjura.regression.inference.headline import Headline
from conjura.study.job import Job
from conjura.study.numbers import Numbers

_POOLED = {
    "posterior",
    "comparison",
    "tests",
    "predictions",
    "contrasts",
    "effects",
    "means",
    "shifts",
    "tipping_points",
}


def shard(job: Job[ImputationStudy], index: int) -> Numbers:
    """A share of the chains. Any further sweeps are made by `fit`."""
    m, count = job.settings.m, job.settings.shard_count()
    numbers = range(index * m // count, (index + 1) * m // count)
    chains = first_sweeps(ImputationPlan(job.data, job.settings), numbers)
    return {"chains": [vars(chain) for chain in chains]}


def fit(job: Job[ImputationStudy]) -> Numbers:
    plan = ImputationPlan(job.data, job.settings)
    chains = [ChainState(**chain) for shard in job.shards for chain in shard["chains"]]
    run = settle(plan, chains) if chains else run_chains(plan)
    wanted = ["effect", *(output.name for output in job.settings.outputs())]
    return results(job, run, wanted, is_public=True)


def results(
    job: Job[ImputationStudy], run: ChainSet, wanted: Collection[str], *, is_public: bool
) -> Numbers:
    """Those for the `wanted` outputs. If they are public, they name no column that is unused."""
    settings, plan = job.settings, run.plan
    shown = [name for name in map(str, job.data) if not (is_public and name in plan.unused)]
    numbers: Numbers = {
        "shown": shown,
        "fills": run.fills.to_numbers(),
        "traces": run.traces,
        "columns": summaries.columns(run).loc[shown],
        "convergence": summaries.convergence(run),
        "notes": remarks.notes(plan, is_public),
        "warnings": remarks.warnings(plan, is_public) + run.warnings(),
    }
    if "recovery" in wanted:
        numbers["recovery"] = recovery(plan, settings.level)
    if {"imputer.json", "applied.csv"} & set(wanted):
        frozen = FrozenChains.of(run)
        if "imputer.json" in wanted:
            numbers["imputer"] = FORMAT.dumps(frozen.to_stored())
        if "applied.csv" in wanted:
            numbers["applied"] = frozen.apply(job.inputs["apply"], settings.seed).to_numbers()
    if _POOLED & set(wanted):
        if settings.formula:
            _add_regression(numbers, job, run, "effect" in wanted)
        else:
            _add_means(numbers, job, run)
    return numbers


def _add_means(numbers: Numbers, job: Job[ImputationStudy], run: ChainSet) -> None:
    pooled, level = summaries.means(run), job.settings.level
    numbers |= {"posterior": pooled.summary(level), "mc_error": pooled.mc_error}
    numbers["warnings"] += pooled.advice()
    with suppress(DataError):
        numbers["complete_cases"] = summaries.complete_case_means(run, level)


def _add_regression(
    numbers: Numbers, job: Job[ImputationStudy], run: ChainSet, with_effect: bool
) -> None:
    settings, level = job.settings, job.settings.level
    formula, options = str(settings.formula), settings.regression_options()
    model = PooledModel(
        run.fills, formula, options, settings.weights, settings.ignore, settings.seed
    )
    posterior, first = model.posterior, model.first
    numbers |= {
        "posterior": posterior.summary(level),
        "mc_error": posterior.rubin.mc_error,
        "coefficients": {
            key: getattr(posterior, key)
            for key in ("terms", "estimates", "covariances", "df_complete")
        },
        "term_columns": dict(first.term_columns),
        "design": first.model.design.to_stored(),
        "family": first.family,
        "ratio": first.ratio,
        "facts": model.facts(),
        "used": [*model.columns, *first.model.errors.cluster],
    }
    if with_effect:
        asked = (*settings.effects, *settings.means, *settings.contrasts)
        headline = Headline(first, level, asked, (posterior, model.averages))
        numbers["effect"] = asdict(headline.effect())
    numbers["notes"] += first.notes
    numbers["warnings"] += [one.finding for one in faults(first.verdicts(level))]
    numbers["warnings"] += posterior.rubin.advice()
    if settings.contrasts:
        zeros = [name for name, _ in baselines(first.model.design).values()]
        stated = [evaluate(posterior, text, level, zeros) for text in settings.contrasts]
        numbers["contrasts"] = pd.DataFrame(stated).rename_axis("contrast")
    for key, choose in {"effects": Population.effects, "means": _means}.items():
        found = {
            n: model.averages(partial(choose, column=n), level).rename(str)
            for n in getattr(settings, key)
        }
        numbers[key] = pd.concat(found, names=["column", "level"]) if found else None
    for column, ends in settings.shift.items():
        numbers["shifts"] = shifted_estimates(run, model, column, ends, settings.shift_where, level)
    if settings.predict:
        numbers["predictions"] = model.predict(job.inputs["predict"], level, None)
    with suppress(DataError, ModelError):
        numbers["complete_cases"] = model.complete_cases(level)


def _means(population: Population, column: str) -> Averages:
    return population.means([column])
