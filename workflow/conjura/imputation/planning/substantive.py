"""The terms of an analysis formula that linear imputation models would flatten."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.design.syntax import check_formula, columns_of, formula_columns
from conjura.imputation.planning.deduction import settle
from conjura.imputation.planning.layout import PredictorLayout, SubstantiveModel, Values
from conjura.imputation.planning.variables import ModelVariable
from conjura.imputation.settings import UNMATCHED, Method

if TYPE_CHECKING:
    from conjura.design.design import Design

_CONTINUUM, _HEAP = 20, 0.2  # different values, and the share of the commonest


def _is_curved(design: "Design", variables: dict[str, ModelVariable]) -> list[bool]:
    """For each term, whether it is more than a variable's own columns of Z."""
    numbers = {name for name, variable in variables.items() if variable.levels is None}
    return [
        len(term.names) > 1 and term.columns[0] in numbers if term.is_plain else bool(term.columns)
        for term in design.formula_terms
    ]


def curved_terms(design: "Design", variables: dict[str, ModelVariable]) -> set[frozenset[str]]:
    terms = zip(design.formula_terms, _is_curved(design, variables), strict=True)
    curved = [term.name for term, is_curved in terms if is_curved]
    curved += [one.factor.name for one in design.offsets if not one.factor.is_plain]
    curved += [f"{name} | {by}" for by, names in random_slopes(design).items() for name in names]
    return {frozenset(name.split(":")) for name in curved}


def random_slopes(design: "Design") -> dict[str, list[str]]:
    """By grouping, the columns whose effects vary between its groups."""
    slopes: dict[str, list[str]] = {}
    for term in design.group_terms:
        grouping = ":".join(columns_of(category.factor for category in term.grouping))
        slopes[grouping] = [*dict.fromkeys([*slopes.get(grouping, []), *term.effects.predictors])]
    return slopes


def require_applicable(layout: PredictorLayout, columns: Iterable[str], given: Values) -> None:
    """Refuse an analysis of a column that is blank where it does not apply."""
    for column in (column for column in columns if column in layout.variables):
        for name in layout.leaving_blanks(column):
            is_settled, applies = layout.settled(name, settle(layout, given))
            if (np.isnan(given[name]) & ~applies).any():
                rule = layout.rules[name]
                raise DataError(
                    f"The analysis uses {name!r}, which applies only where {rule.condition}"
                    f"{' (a rule found in the data)' * rule.is_found}, and is blank in the other "
                    f"{(is_settled & ~applies).sum():,} rows. Give it a value there with "
                    "`otherwise`, or take those rows out of the table. A regression with no curves "
                    'or counts can also leave them out, with missing="drop". To impute it in every '
                    "row, set its `where` to true."
                )


def learn(
    layout: PredictorLayout, formula: str, start: Values, given: pd.DataFrame
) -> tuple["Design", pd.DataFrame]:
    """The formula's design, and the table from which it was learned."""
    from conjura.design.design import Design  # formulaic is slow to load

    named = formula_columns(formula, start)
    table = (
        replace(layout, rules={})
        .table(start, [n for n in named if n in start])
        .set_axis(given.index)
    )
    for name in (name for name in named if name not in start):
        table[name] = given[name]
    if (response := check_formula(formula).response).is_plain:
        # A design wants numbers, though this response may be levels.
        name = response.columns[0]
        table[name] = start[name]
    return Design.learn(formula, table, extended=True), table


def with_analysis(
    layout: PredictorLayout, formula: str, start: Values, given: pd.DataFrame
) -> PredictorLayout:
    shown = {
        name: layout.shown(name, start) for name in formula_columns(formula, start) if name in start
    }
    design, table = learn(layout, formula, start | shown, given)
    variables = dict(layout.variables)
    # Any other draw is none of the levels of C(x), and has no known way back through a transform.
    for name in must_match(design):
        if variables[name].method in UNMATCHED:
            variables[name] = replace(variables[name], method="pmm")
    is_curved = np.repeat(
        _is_curved(design, variables), [len(term.names) for term in design.formula_terms]
    )
    # These refuse a value that is not finite, by its row.
    design.matrix(table), design.offset(table), design.outcome(table)
    raw = SubstantiveModel(design, np.flatnonzero(is_curved).tolist(), [0.0], [1.0])
    terms = raw.terms(table)
    scale = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
    analysis = replace(raw, centre=terms.mean(axis=0).tolist(), scale=scale.tolist())
    stand_ins = _stand_ins(raw, terms, variables, start | shown)
    return replace(layout, variables=variables, analysis=replace(analysis, stand_ins=stand_ins))


def _stand_ins(
    analysis: SubstantiveModel, terms: Floats, variables: dict[str, ModelVariable], values: Values
) -> dict[str, int]:
    """For each number that is no term itself, the first term that rises with it, ever more slowly.

    A model of x can be close on the whole and yet far off in log(x) for every small value.
    """
    plain = {term.columns[0] for term in analysis.design.formula_terms if term.is_plain}
    found: dict[str, int] = {}
    for place, (name, *others) in enumerate(analysis.reads[: len(analysis.curved)]):
        if not (others or name in plain or variables[name].method == "normal"):
            distinct, first = np.unique(values[name], return_index=True)
            slopes = np.diff(terms[first, place]) / np.diff(distinct)
            is_concave = len(slopes) > 1 and slopes.min() > 0 and slopes[0] > 1.01 * slopes[-1]
            if is_concave and variables[name].levels is None:
                found.setdefault(name, place)
    return found


def must_match(design: "Design") -> list[str]:
    """The columns whose fills must be observed values."""
    response = design.response
    matched = [v.factor.columns[0] for v in design.variables if v.is_spanning and v.factor.is_plain]
    is_transformed = not response.is_plain and len(response.columns) == 1
    return matched + list(response.columns) * is_transformed


def with_open_tails(variable: ModelVariable, values: Floats, method: Method) -> ModelVariable:
    """A matched number with that `method` instead, if its known `values` are those of a continuum.

    Its fills then pass the observed ends, but not zero, a ceiling such as 1 or 100 that the values
    come near, or an end at which they are heaped. Under `lrd` they pass by at most the range.
    """
    counts = np.unique(values, return_counts=True)[1]
    if len(counts) < _CONTINUUM or counts.max() > _HEAP * len(values) or variable.time:
        return variable
    least, most = variable.least, variable.most
    lower = least if counts[0] > 2 * counts[1] else 0.0 if least >= 0 else None
    upper = most if counts[-1] > 2 * counts[-2] else 0.0 if most <= 0 else None
    ceiling = next((top for top in (1.0, 100.0) if least >= 0 and 0.9 * top <= most <= top), None)
    far = (2 * least - most, 2 * most - least) if method == "lrd" else (None, None)
    lower = max((end for end in (lower, far[0], variable.lower) if end is not None), default=None)
    uppers = upper, far[1], ceiling, variable.upper
    upper = min((end for end in uppers if end is not None), default=None)
    whole = not (values % 1).any()  # blanks turn a column of integers into floats
    return replace(variable, method=method, lower=lower, upper=upper, whole=whole)
