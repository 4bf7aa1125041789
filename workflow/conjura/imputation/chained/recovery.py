"""A check that hides known cells, imputes them, and scores the result against the truth."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers, Mask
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
    given, hidden = table.copy(deep=False), {}
    for name in (name for name in variables if name in plan.blanks and not variables[name].time):
        known = np.flatnonzero(is_free & _is_answer(plan, name)[sample])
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
        changes: dict[str, object] = {
            "m": _CHAINS,
            "iterations": sweeps,
            "method": methods,
            "ignore": [*plan.unused],
        }
        changes["where"] = dict.fromkeys(plan.predictors, "true") | {
            name: rule.condition for name, rule in plan.layout.rules.items()
        }
        fills = run_chains(ImputationPlan(table, plan.settings.model_copy(update=changes))).fills
        for name, places in hidden.items():
            is_scored = np.isin(fills.rows.get(name, []), places)
            if (
                is_scored.any()
                and (is_scored := is_scored & ~np.isnan(fills.draws[name]).any(0)).any()
            ):
                variable, draws = fills.variables[name], fills.draws[name][:, is_scored]
                truth = variable.read(given[name].iloc[fills.rows[name][is_scored]])
                score = _score(variable, draws, truth, fills.observed(name), level)
                scores.append([name, len(truth), *score])
    return pd.DataFrame(scores, columns=_COLUMNS).set_index("column")


def _is_answer(plan: ImputationPlan, name: str) -> Mask:
    is_known = ~np.isnan(plan.given[name])
    return (
        is_known & plan.layout.settled(name, plan.known)[1]
        if name in plan.layout.rules
        else is_known
    )


def _anchors(plan: ImputationPlan, name: str) -> Integers:
    """Rows that are kept and never hidden, so that the column keeps all its levels."""
    rows = np.flatnonzero(~np.isnan(plan.given[name]))
    answers = np.flatnonzero(_is_answer(plan, name))
    if plan.layout.variables[name].levels is None:
        return answers[:2]
    return np.append(answers[:2], rows[np.unique(plan.given[name][rows], return_index=True)[1]])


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
