"""A check that hides known cells, imputes them, and scores the result against the truth."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers
from conjura.core.seeds import stream
from conjura.imputation.chained.fills import commonest, interval
from conjura.imputation.chained.run import run_chains
from conjura.imputation.planning.plan import FIRST_SWEEPS, ImputationPlan
from conjura.imputation.planning.variables import ModelVariable, with_text_names

HIDDEN_SHARE = 0.1
_MOST_ROWS = 4000
_CHAINS = 10
_COLUMNS = ["column", "hidden", "measure", "error", "baseline_error", "coverage"]


def recovery(plan: ImputationPlan, level: float) -> pd.DataFrame:
    """By incomplete column: the error of the cells' means or modes, and their intervals' coverage.

    The baseline fills every hidden cell with the mean or mode of those that are left.
    """
    rng, variables = stream(plan.settings.seed, "recovery"), plan.layout.variables
    anchors = np.concatenate([_anchors(plan, name) for name in variables])
    sample = np.union1d(rng.choice(plan.rows, min(plan.rows, _MOST_ROWS), replace=False), anchors)
    is_free, table = ~np.isin(sample, anchors), with_text_names(plan.table).iloc[sample]
    hidden = {}
    for name in (name for name in variables if name in plan.blanks):
        known = np.flatnonzero(is_free & table[name].notna().to_numpy())
        if size := round(HIDDEN_SHARE * len(known)):
            hidden[name] = np.sort(rng.choice(known, size, replace=False))
    for name, sources in plan.layout.sources.items():
        # A derived column would give its sources away.
        if rows := [hidden[source] for source in sources if source in hidden]:
            kept = np.arange(len(table))
            kept[np.concatenate(rows)] = -1
            # Series.mask can put a value into the blanks of an Arrow dictionary.
            table[name] = table[name].array.take(kept, allow_fill=True)
    scores = []
    if hidden:
        methods = {name: variables[name].method for name in plan.predictors}
        sweeps = min(plan.sweeps, FIRST_SWEEPS)
        changes = {"m": _CHAINS, "iterations": sweeps, "method": methods, "ignore": [*plan.unused]}
        fills = run_chains(ImputationPlan(table, plan.settings.model_copy(update=changes))).fills
        for name, places in hidden.items():
            draws = fills.draws[name][:, fills.rows[name].searchsorted(places)]
            values = plan.known[name][sample]
            rest = np.delete(values, fills.rows[name])
            score = _score(fills.variables[name], draws, values[places], rest, level)
            scores.append([name, len(places), *score])
    return pd.DataFrame(scores, columns=_COLUMNS).set_index("column")


def _anchors(plan: ImputationPlan, name: str) -> Integers:
    """Rows that are kept and never hidden, so that the column keeps all its levels."""
    rows = np.flatnonzero(~np.isnan(plan.given[name]))
    if plan.layout.variables[name].levels is None:
        return rows[:2]
    return rows[np.unique(plan.given[name][rows], return_index=True)[1]]


def _score(
    variable: ModelVariable, draws: Floats, truth: Floats, rest: Floats, level: float
) -> tuple[str, float, float, float]:
    if variable.levels is None:
        lower, upper = interval(variable, draws, level)
        # The mean of a few draws has an error of its own, which is no fault of the model.
        square = np.mean((truth - draws.mean(axis=0)) ** 2 - draws.var(axis=0, ddof=1) / len(draws))
        error, baseline = np.sqrt([max(square, 0), np.mean((truth - rest.mean()) ** 2)])
        coverage = float(np.mean((lower <= truth) & (truth <= upper)))
        return "root mean square", error, baseline, coverage
    guesses = (commonest(values, len(variable.levels))[0] for values in (draws, rest[:, None]))
    error, baseline = (np.mean(guess != truth) for guess in guesses)
    return "share wrong", error, baseline, np.nan
