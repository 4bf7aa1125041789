"""What a follow-up question says of the blank answer that decides whether it applies."""

import math
from collections.abc import Mapping

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.imputation.planning.layout import PredictorLayout, Values

IMPOSSIBLE = -1e9  # finite, so that a row whose known cells break a rule can still be drawn
_REPAIRS = 300


def _answered(
    layout: PredictorLayout, name: str, known: Values, rows: Integers
) -> dict[str, tuple[str, Mask]]:
    """By condition that leaves blanks: one of its columns, and whether a row has any of them."""
    found: dict[str, tuple[str, Mask]] = {}
    for other in layout.governed[name]:
        if (rule := layout.rules[other]).otherwise is None:
            earlier = found[rule.condition][1] if rule.condition in found else False
            found[rule.condition] = other, earlier | ~np.isnan(known[other][rows])
    return found


def draw_nonresponse(
    layout: PredictorLayout,
    name: str,
    values: Values,
    known: Values,
    rows: Integers,
    rng: np.random.Generator,
) -> dict[str, float]:
    """By condition, the log chance that its follow-ups are blank though they apply, in `rows`.

    Where those who skip a question skip its follow-ups too, it is near 0. Where they do not, a
    blank follow-up is evidence that it did not apply.
    """
    drawn = {}
    for condition, (other, is_answered) in _answered(layout, name, known, rows).items():
        applies = layout.applies(other, {n: values[n][rows] for n in layout.sources[other]})
        chance = rng.beta((applies & ~is_answered).sum() + 1, is_answered.sum() + 0.01)
        drawn[condition] = math.log(max(chance, 1e-9))
    return drawn


def log_likelihood(
    layout: PredictorLayout,
    name: str,
    values: Values,
    known: Values,
    rows: Integers,
    nonresponse: Mapping[str, float],
) -> Floats:
    """That of the known follow-ups in `rows`, under `values`, which are those rows' own."""
    total = np.zeros(len(rows))
    applies = {other: layout.applies(other, values) for other in layout.governed[name]}
    for other, its in applies.items():
        total += _of_answers(layout, other, its, known[other][rows])
    for condition, (other, is_answered) in _answered(layout, name, known, rows).items():
        total += (applies[other] & ~is_answered) * nonresponse[condition]
    if (rule := layout.rules.get(name)) and not rule.share:
        total += IMPOSSIBLE * (values[name] == rule.otherwise)
    if name in layout.successes:
        total += IMPOSSIBLE * (values[layout.successes[0]] > values[layout.successes[1]])
    return total


def _of_answers(layout: PredictorLayout, name: str, applies: Mask, answers: Floats) -> Floats:
    rule = layout.rules[name]
    if_fixed = applies * (math.log(rule.share) if rule.share else IMPOSSIBLE)
    return np.where(
        answers == rule.otherwise, if_fixed, IMPOSSIBLE * (~applies & ~np.isnan(answers))
    )


def repair(
    layout: PredictorLayout,
    known: Values,
    fills: Values,
    donors: Values,
    units: Mapping[str, Integers],
    rng: np.random.Generator,
) -> None:
    """Redraw starting `fills` at random until they break no rule. No later draw then does.

    Blanks with the same number in `units` share one value.
    """
    for name, bound in zip(layout.successes, (np.minimum, np.maximum), strict=False):
        if name in fills:
            values = layout.complete(known, fills)
            fills[name] = bound(*(values[one] for one in layout.successes))[np.isnan(known[name])]
    deciders = [name for name in fills if layout.governed[name]]
    if not deciders:
        return
    rows = np.flatnonzero(np.isnan([known[name] for name in deciders]).any(axis=0))
    values = {name: each[rows] for name, each in layout.complete(known, fills).items()}
    known = {name: each[rows] for name, each in known.items()}
    blanks = {name: np.isnan(known[name]) for name in fills}
    part = {name: values[name][blank] for name, blank in blanks.items()}
    choices = {name: np.unique(donors[name]) for name in deciders}
    for _ in range(_REPAIRS):
        values, is_sound = layout.complete(known, part), True
        is_broken = {
            name: _of_answers(layout, name, layout.applies(name, values), known[name]) <= IMPOSSIBLE
            for name in layout.rules
        }
        for name in deciders:
            is_wrong = np.any([is_broken[other] for other in layout.governed[name]], axis=0)
            unit = units.get(name, np.arange(len(part[name])))
            is_wrong = np.isin(unit, unit[is_wrong[blanks[name]]])
            part[name][is_wrong] = rng.choice(choices[name], unit.max() + 1)[unit[is_wrong]]
            is_sound &= not is_wrong.any()
        if is_sound:
            break
    fills.update({name: part[name] for name in deciders})
