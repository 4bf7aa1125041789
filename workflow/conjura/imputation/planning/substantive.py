"""The terms of an analysis formula that linear imputation models would flatten."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from conjura.design.syntax import check_formula, formula_columns
from conjura.imputation.planning.layout import Layout, SubstantiveModel, Values
from conjura.imputation.planning.variables import ModelVariable

if TYPE_CHECKING:
    from conjura.design.design import Design


def _is_curved(design: "Design", variables: dict[str, ModelVariable]) -> list[bool]:
    """For each term, whether it is more than a variable's own columns of Z."""
    numbers = {name for name, variable in variables.items() if variable.levels is None}
    return [
        len(term.names) > 1 and term.columns[0] in numbers if term.is_plain else bool(term.columns)
        for term in design.formula_terms
    ]


def curved_terms(design: "Design", variables: dict[str, ModelVariable]) -> set[frozenset[str]]:
    terms = zip(design.formula_terms, _is_curved(design, variables), strict=True)
    return {frozenset(term.name.split(":")) for term, is_curved in terms if is_curved}


def learn(
    layout: Layout, formula: str, start: Values, index: pd.Index
) -> tuple["Design", pd.DataFrame]:
    """The formula's design, and the table from which it was learned."""
    from conjura.design.design import Design  # formulaic is slow to load

    table = layout.table(start, formula_columns(formula, start)).set_axis(index)
    if (response := check_formula(formula).response).is_plain:
        # A design wants numbers, though this response may be levels.
        table[response.columns[0]] = start[response.columns[0]]
    return Design.learn(formula, table), table


def with_analysis(layout: Layout, formula: str, start: Values, index: pd.Index) -> Layout:
    design, table = learn(layout, formula, start, index)
    variables, response = dict(layout.variables), design.response
    # A normal draw is none of the levels of C(x), and has no known way back through a transform.
    matched = [v.factor.columns[0] for v in design.variables if v.is_spanning and v.factor.is_plain]
    if not response.is_plain and len(response.columns) == 1:
        matched += response.columns
    for name in matched:
        if variables[name].method == "normal":
            variables[name] = replace(variables[name], method="pmm")
    is_curved = np.repeat(
        _is_curved(design, variables), [len(p.names) for p in design.formula_terms]
    )
    terms = design.matrix(table)[:, is_curved]
    if not response.is_plain:
        terms = np.column_stack([terms, design.outcome(table)])
    scale = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
    curved, centre = np.flatnonzero(is_curved).tolist(), terms.mean(axis=0).tolist()
    return Layout(
        variables, layout.derived, SubstantiveModel(design, curved, centre, scale.tolist())
    )
