"""Tables that describe a finished run."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.imputation.chained.run import ChainSet
from conjura.imputation.planning.variables import ModelVariable
from conjura.imputation.pooling.rubin import Rubin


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
        elif name in run.fills.rows:
            variable = plan.layout.variables[name]
            row["method"] = "derived" if name in plan.layout.derived else variable.method
            compared = {"observed": run.fills.observed(name), "imputed": run.fills.draws[name]}
            for kind, values in compared.items():
                if variable.levels is None:
                    row |= {f"{kind}_mean": values.mean(), f"{kind}_sd": values.std()}
        rows.append(row)
    numbers = ["observed_mean", "imputed_mean", "observed_sd", "imputed_sd", "rhat"]
    table = pd.DataFrame(rows, columns=["column", "missing", "method", *numbers])
    return table.astype(dict.fromkeys(numbers, float) | {"method": "str"}).set_index("column")


def _sums(variable: ModelVariable, values: Floats) -> Floats:
    """The sum and sum of squares of a number, from its centre; or of each level's indicator."""
    if variable.levels is None:
        deviations = values - variable.centre
        return np.array([[deviations.sum()], [np.square(deviations).sum()]])
    return np.tile(np.bincount(values.astype(np.intp), minlength=len(variable.levels)), (2, 1))


def means(run: ChainSet, *, complete_cases: bool = False) -> Rubin:
    """The mean of each number and the share of each level, from all rows or the complete ones."""
    plan, fills = run.plan, run.fills
    kept, drawn = np.ones(plan.rows, bool), {} if complete_cases else fills.draws
    for rows in fills.rows.values() if complete_cases else ():
        kept[rows] = False
    size, names, centres, parts = int(kept.sum()), [], [], []
    if size < 2:
        raise DataError(f"A mean needs two rows to have an interval, and there are {size}.")
    for name, variable in plan.layout.variables.items():
        known = _sums(variable, plan.given[name][kept & ~np.isnan(plan.given[name])])
        draws = drawn.get(name, np.empty((fills.m, 0)))
        parts.append(np.array([known + _sums(variable, values) for values in draws]))
        names += [f"{name} = {level}" for level in variable.level_names] or [name]
        centres += [0.0] * len(variable.level_names) or [variable.centre]
    first, second = np.concatenate(parts, axis=2).transpose(1, 0, 2) / size
    variances = np.maximum(second - first**2, 0) / (size - 1)
    return Rubin.of(first + centres, variances, size - 1, names)


def complete_case_means(run: ChainSet, level: float) -> pd.DataFrame:
    pooled = means(run, complete_cases=True)
    return pooled.summary(level).assign(rows=int(np.max(pooled.df_complete)) + 1)
