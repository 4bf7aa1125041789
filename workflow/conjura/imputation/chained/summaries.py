"""Tables that describe a finished run."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.imputation.chained.run import ChainSet
from conjura.imputation.planning.groups import RowGroups
from conjura.imputation.planning.plan import ImputationPlan
from conjura.imputation.planning.variables import ModelVariable
from conjura.imputation.pooling.rubin import Rubin
from conjura.regression.errors.groups import find_groups


def convergence(run: ChainSet) -> pd.DataFrame:
    table = pd.DataFrame(run.plan.traced, columns=["column", "statistic"], dtype="str")
    return table.assign(rhat=run.rhat, settled=~run.is_unsettled)


def traces(run: ChainSet) -> pd.DataFrame:
    chain, sweep, quantity = np.indices(run.traces.shape).reshape(3, -1)
    table = convergence(run).iloc[quantity, :2].reset_index(drop=True)
    return table.assign(chain=chain + 1, sweep=sweep + 1, value=run.traces.ravel())


def columns(run: ChainSet) -> pd.DataFrame:
    """By column: its blanks, how they were filled, and how the fills compare with known values."""
    plan, rows = run.plan, []
    rhats = convergence(run).groupby("column")["rhat"].max()
    for name, missing in zip(map(str, plan.table.columns), plan.table.isna().sum(), strict=True):
        row: dict[str, object] = {"column": name, "missing": missing, "rhat": rhats.get(name)}
        if name in plan.unused:
            row["method"] = f"unused: {plan.unused[name]}"
        elif name not in plan.layout.variables:
            row["method"] = "groups the rows"
        elif name in run.fills.rows or name in plan.layout.rules:
            row["method"] = _method(plan, name)
        if name in run.fills.rows and _is_number(plan.layout.variables[name]):
            compared = {"observed": run.fills.observed(name), "imputed": run.fills.draws[name]}
            for kind, values in compared.items():
                row |= {f"{kind}_mean": np.nanmean(values), f"{kind}_sd": np.nanstd(values)}
        rows.append(row)
    numbers = ["observed_mean", "imputed_mean", "observed_sd", "imputed_sd", "rhat"]
    table = pd.DataFrame(rows, columns=["column", "missing", "method", *numbers])
    return table.astype(dict.fromkeys(numbers, float) | {"method": "str"}).set_index("column")


def _is_number(variable: ModelVariable) -> bool:
    return variable.levels is None and variable.time is None


def _method(plan: ImputationPlan, name: str) -> str:
    words: list[str] = [
        "derived" if name in plan.layout.derived else plan.layout.variables[name].method
    ]
    if groupings := plan.structure.of(name):
        kind = "once per" if name in plan.structure.constant_within else "within"
        words.append(f"{kind} {' and '.join(groupings)}")
    if rule := plan.layout.rules.get(name):
        words.append(f"where {rule.condition}")
    return ", ".join(words)


def _mean(variable: ModelVariable, values: Floats, grouping: RowGroups | None) -> Floats:
    """The mean of the known values, or each level's share; its variance; and its df.

    With groups, the variance is the larger of the plain and the clustered one.
    """
    is_known = ~np.isnan(values)
    if (size := int(is_known.sum())) < 2:
        raise DataError(f"A mean needs two rows to have an interval, and there are {size}.")
    if variable.levels is None:
        deviations = values[is_known] - variable.centre
        mean, spread = np.atleast_1d(deviations.mean(), deviations.var())
    else:
        codes = values[is_known].astype(np.intp)
        mean = np.bincount(codes, minlength=len(variable.levels)) / size
        spread = mean * (1 - mean)
    variance, df = spread / (size - 1), size - 1
    if grouping and (count := len(groups := np.unique(own := grouping.codes[is_known]))) > 1:
        if variable.levels is None:
            totals = np.bincount(own, deviations)[:, None]
        else:
            totals = np.bincount(own * len(mean) + codes, minlength=(groups[-1] + 1) * len(mean))
        excess = totals.reshape(-1, len(mean)) - np.outer(np.bincount(own), mean)
        clustered = (excess**2).sum(axis=0) / size**2 * count / (count - 1)
        variance, df = np.maximum(variance, clustered), count - 1
    return np.array([mean + variable.centre, variance, np.full(len(mean), df)])


def _is_cluster(plan: ImputationPlan, grouping: RowGroups) -> bool:
    """Not a stratum; nor a measure that settles another column, as an age does its band."""
    structure = plan.structure
    traits = [name for name, its in structure.constant_within.items() if its == grouping.name]
    if grouping.name not in structure.found or not traits:
        return grouping.name != plan.settings.strata
    values = plan.known[traits[0]]
    is_known = ~np.isnan(values)
    return bool(find_groups(grouping.cells[is_known], values[is_known] - values[is_known].mean()))


def means(run: ChainSet, *, complete_cases: bool = False) -> Rubin:
    """The mean of each number and the share of each level, from all rows or the complete ones."""
    plan, fills, names, parts = run.plan, run.fills, [], []
    dropped = np.concatenate(
        [np.empty(0, np.intp), *(fills.rows.values() if complete_cases else ())]
    )
    clusters = [one for one in plan.structure.groupings.values() if _is_cluster(plan, one)]
    grouping = min(clusters, key=lambda one: one.count, default=None)
    for name, variable in plan.layout.variables.items():
        if variable.time:
            continue
        values, each = plan.given[name].copy(), []
        values[dropped] = np.nan
        for draws in fills.draws[name] if name in fills.draws and not complete_cases else ():
            values[fills.rows[name]] = draws
            each.append(_mean(variable, values, grouping))
        parts.append(np.array(each or [_mean(variable, values, grouping)] * fills.m))
        names += [f"{name} = {level}" for level in variable.level_names] or [name]
    if not parts:
        raise DataError("The table has only dates, which have no pooled mean.")
    estimates, variances, df = np.concatenate(parts, axis=2).transpose(1, 0, 2)
    return Rubin.of(estimates, variances, df.min(axis=0), names)


def complete_case_means(run: ChainSet, level: float) -> pd.DataFrame:
    incomplete = {int(row) for rows in run.fills.rows.values() for row in rows}
    return (
        means(run, complete_cases=True).summary(level).assign(rows=run.plan.rows - len(incomplete))
    )
