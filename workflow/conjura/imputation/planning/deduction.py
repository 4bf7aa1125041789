"""Blanks that need no draw: those that a rule, a group or a derived column settles."""

from collections.abc import Mapping

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.expressions import check_expression
from conjura.imputation.planning.groups import RowGroups
from conjura.imputation.planning.layout import PredictorLayout, Values

_SECANT_STEPS = 40


def settle(layout: PredictorLayout, given: Values) -> Values:
    """`given`, with derived columns computed, and a stand-in wherever a column does not apply."""
    known = dict(given)
    for name in layout.in_order:
        known[name], others = known[name].copy(), layout.sources[name] - {name}
        rows = np.isnan(known[name]) & ~np.isnan([known[other] for other in others]).any(axis=0)
        values = {other: known[other][rows] for other in others}
        if name in layout.derived:
            known[name][rows] = layout.compute(name, values)
        else:
            centre = layout.variables[name].centre
            known[name][rows] = np.where(layout.applies(name, values), np.nan, centre)
    return known


def deduce(
    layout: PredictorLayout, given: Values, constant_within: Mapping[str, RowGroups]
) -> Values:
    """`given`, settled, and with each blank that its group or a derived column's equation gives.

    If total = a + b, a known total and b give a.
    """
    known = dict(given)
    for name, grouping in constant_within.items():
        shared = grouping.value_of_each(given[name])[grouping.codes]
        known[name] = np.where(np.isnan(given[name]), shared, given[name])
    known = settle(layout, known)
    equations = {
        name: check_expression(layout.derived[name])
        for name in layout.in_order
        if name in layout.derived and not layout.sources[name] & layout.rules.keys()
    }
    for name, sources in reversed(equations.items()):
        blank = np.isnan([known[other] for other in sources])
        solvable = ~np.isnan(known[name]) & (blank.sum(axis=0) == 1)
        for source, rows in zip(sources, blank & solvable, strict=True):
            is_numeric = not (layout.variables[name].levels or layout.variables[source].levels)
            if is_numeric and rows.any():
                values = {other: known[other][rows] for other in [name, *sources]}
                known[source] = known[source].copy()
                known[source][rows] = _solve(layout, name, source, values)
    return known


def _solve(layout: PredictorLayout, name: str, source: str, values: Values) -> Floats:
    """The secant method from a typical value; NaN where it finds no possible one."""
    variable, wanted = layout.variables[source], values[name]

    def excess(guess: Floats) -> Floats:
        return layout.compute(name, values | {source: guess}) - wanted

    guess = np.full(len(wanted), variable.centre)
    miss, step = excess(guess), np.full(len(wanted), variable.scale / 2)
    with np.errstate(all="ignore"):
        for _ in range(_SECANT_STEPS):
            new_miss = excess(guess + step)
            is_better = np.abs(new_miss) < np.abs(miss)
            secant = step * np.where(is_better, new_miss, miss) / (miss - new_miss)
            guess, miss = np.where(is_better, [guess + step, new_miss], [guess, miss])
            is_tame = np.isfinite(secant) & (is_better | (np.abs(secant) < np.abs(step)))
            step = np.where(is_tame, secant, -step / 2)
    guess = np.rint(guess) if variable.whole else guess
    is_root = np.abs(excess(guess)) <= 1e-9 * (np.abs(wanted) + layout.variables[name].scale)
    # Where the expression is flat, as a threshold is, many values fit and none is settled.
    is_root &= excess(guess + (1 if variable.whole else 1e-6 * variable.scale)) != excess(guess)
    is_possible = np.clip(guess, variable.lower, variable.upper) == guess
    return np.where(is_root & is_possible, guess, np.nan)


def contradictable(layout: PredictorLayout, known: Values) -> dict[str, int]:
    """For each derived column, the rows where it is known while a column that it reads is not."""
    counts = {}
    for name, text in layout.derived.items():
        lacking = np.isnan([known[other] for other in check_expression(text)]).any(axis=0)
        if rows := int((lacking & ~np.isnan(known[name])).sum()):
            counts[name] = rows
    return counts
