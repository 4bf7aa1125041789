"""Blanks that a derived column settles: if total = a + b, a known total and b give a."""

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.expressions import check_expression
from conjura.imputation.planning.layout import Layout, Values

_SECANT_STEPS = 40


def deduce(layout: Layout, given: Values) -> Values:
    """`given`, with each blank that is the only unknown of a derived column's equation."""
    known = dict(given)
    equations = {name: check_expression(text) for name, text in layout.derived.items()}
    for name, sources in equations.items():
        rows = np.isnan(known[name]) & ~np.isnan([known[other] for other in sources]).any(axis=0)
        known[name] = known[name].copy()
        known[name][rows] = layout.compute(name, {other: known[other][rows] for other in sources})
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


def _solve(layout: Layout, name: str, source: str, values: Values) -> Floats:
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


def contradictable(layout: Layout, known: Values) -> dict[str, int]:
    """For each derived column, the rows where it is known while a column that it reads is not."""
    counts = {}
    for name, text in layout.derived.items():
        lacking = np.isnan([known[other] for other in check_expression(text)]).any(axis=0)
        if rows := int((lacking & ~np.isnan(known[name])).sum()):
            counts[name] = rows
    return counts
