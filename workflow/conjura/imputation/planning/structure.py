"""Which groups each column's model has: those that were declared, or those that the data show."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.imputation.planning.groups import RowGroups, candidates, is_constant_within, likeness
from conjura.imputation.planning.layout import PredictorLayout, Values
from conjura.imputation.planning.predictors import PredictorSelection
from conjura.imputation.planning.variables import ModelVariable
from conjura.imputation.settings import Imputing
from conjura.regression.batched import Regressions
from conjura.regression.errors.groups import FEWEST_GROUPS, find_groups

MOST_INDICATORS = 30
"""A grouping with more levels is no longer a predictor as well."""

_ROWS_FOR_INDICATORS = 30  # with so many known in every level, its own effect needs no shrinking
_TESTED_LEVELS = 3


@dataclass
class GroupPlan:
    groupings: dict[str, RowGroups] = field(default_factory=dict)
    """By name, such as `school` or `stratum:unit`."""
    found: list[str] = field(default_factory=list)
    """Those that nobody declared."""
    constant_within: dict[str, str] = field(default_factory=dict)
    """By column, the grouping in each group of which it has one value."""
    varies_within: dict[str, list[str]] = field(default_factory=dict)
    """By column, the groupings that have random effects in its model."""

    @property
    def constants(self) -> dict[str, RowGroups]:
        return {name: self.groupings[one] for name, one in self.constant_within.items()}

    def of(self, name: str) -> list[str]:
        """The groupings of one column, of either kind."""
        return (
            [self.constant_within[name]]
            if name in self.constant_within
            else self.varies_within.get(name, [])
        )


def group_structure(
    table: pd.DataFrame,
    variables: dict[str, ModelVariable],
    given: Values,
    settings: Imputing,
    identifiers: list[str],
) -> GroupPlan:
    """`identifiers` are the columns that are not variables, and yet may group the rows."""
    declared = [RowGroups.of(table, columns) for columns in settings.groupings()]
    for one in declared:
        if one.count == 1:
            raise DataError(f"{one.name!r} has one value, so it makes no groups. Leave it out.")
    declared = [one for one in declared if one.count < len(table)]
    drawn = [name for name in variables if name not in settings.derived]
    incomplete = [name for name in drawn if np.isnan(given[name]).any()]
    complete = [n for n in drawn if n not in incomplete and not variables[n].time]
    is_declared = {one.name for one in declared}
    tried = [name for name in [*identifiers, *complete] if name not in is_declared and incomplete]
    others = list(candidates(table, tried))

    def allowed(name: str) -> list[RowGroups]:
        listed = settings.predictors.get(name)
        return [
            one for one in others if name in incomplete and (listed is None or one.name in listed)
        ]

    structure = GroupPlan()
    for name in drawn:
        own = [one for one in declared if name not in one.columns]
        for one in sorted([*own, *allowed(name)], key=lambda one: one.count):
            if is_constant_within(given[name], one, 1e-3 if one.name in is_declared else 1e-4):
                structure.constant_within[name] = one.name
                break
        else:
            structure.varies_within |= {name: [one.name for one in own]} if own else {}
    unsettled = {
        name: [one for one in allowed(name) if one.count >= FEWEST_GROUPS]
        for name in incomplete
        if not structure.of(name)
    }
    if any(unsettled.values()):
        structure.varies_within |= _search(
            table[[*variables, *identifiers]], variables, given, settings, unsettled
        )
    chosen = {one for name in drawn for one in structure.of(name)}
    structure.found = [one.name for one in others if one.name in chosen]
    structure.groupings = {
        one.name: one for one in declared + others if one.name in chosen | is_declared
    }
    return structure


def _search(
    table: pd.DataFrame,
    variables: dict[str, ModelVariable],
    given: Values,
    settings: Imputing,
    tried: dict[str, list[RowGroups]],
) -> dict[str, list[str]]:
    """For each column, the grouping within which its residuals are most alike, if there is one."""
    names = {one.name for each in tried.values() for one in each}
    kept = {n: one for n, one in variables.items() if not (n in names and one.levels)}
    layout, size = PredictorLayout(kept, {}), len(next(iter(given.values())))
    start = {n: np.where(np.isnan(given[n]), one.centre, given[n]) for n, one in kept.items()}
    z = layout.matrix(start, size)
    selection = PredictorSelection(
        layout, settings.model_copy(update={"predictors": {}}), given, start
    )
    is_first = np.ones(size, bool)
    if any((start[name] % 1).any() for name in kept):
        # Rows that agree in every fraction are copies, and would pass for members of one group.
        is_first = ~pd.DataFrame(given).duplicated().to_numpy()
    numbers = [n for n, one in kept.items() if not (one.levels or np.isnan(given[n]).any())]
    found = {}
    for name, groupings in tried.items():
        rows = np.flatnonzero(is_first & ~np.isnan(given[name]))
        x = z.take(rows, axis=0).take(selection.choose(name, len(rows), {name}), axis=1)
        evidence: dict[str, float] = {}
        for target, residuals in _residuals(x, variables[name], given[name][rows]):
            likely = {
                one.name: likeness(residuals, one.codes[rows])
                for one in groupings
                if not _has_sound_indicators(variables.get(one.name), one, rows)
            }
            if any(likely.values()):
                # A regression's own search tells a code from a measure, such as age.
                others = [other for other in table.columns if not likely.get(other)]
                codes = find_groups(
                    table.iloc[rows],
                    residuals,
                    response=target,
                    passed_over=others,
                    predictors=numbers,
                )
                evidence |= {one.column: likely[one.column] for one in codes}
        if evidence:
            found[name] = [max(evidence, key=evidence.__getitem__)]
    return found


def _has_sound_indicators(
    variable: ModelVariable | None, grouping: RowGroups, rows: Integers
) -> bool:
    least = np.bincount(grouping.codes[rows], minlength=grouping.count).min()
    return bool(
        variable
        and 0 < variable.width < MOST_INDICATORS
        and variable.levels
        and least >= _ROWS_FOR_INDICATORS
    )


def _residuals(x: Floats, variable: ModelVariable, values: Floats) -> list[tuple[Floats, Floats]]:
    """A number, or the indicators of a category's commonest levels, each with its residuals."""
    targets = [(values - variable.centre) / variable.scale]
    if variable.levels:
        commonest = np.argsort(-np.bincount(values.astype(np.intp)), kind="stable")
        count = min(max(variable.width, 1), _TESTED_LEVELS)
        targets = [(values == level).astype(float) for level in commonest[:count]]
    both = (np.column_stack([x, target]) for target in targets)
    return [(xy[:, -1], xy[:, -1] - x @ Regressions.of(xy.T @ xy, 1e-6).mean) for xy in both]
