"""A whole formula's design: its response, the columns of X, an offset and group terms."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, LimitError, SettingsError, listing
from conjura.design.formula import Product, expand
from conjura.design.groups import GroupTerm
from conjura.design.levels import Level
from conjura.design.response import ResponseCoding, learn_response, response_values
from conjura.design.right_side import RightSide, Values, learn_variables, require_finite
from conjura.design.syntax import Factor, Syntax, check_formula, columns_of
from conjura.design.variables import Category, Numeric, Variable, restore_variable


@dataclass(frozen=True)
class ParsedFormula:
    """A formula, expanded against a table's column names but not yet its rows."""

    formula: str
    dot: list[str]
    syntax: Syntax
    fixed: list[Factor]
    """The factors that X is made from."""
    structure: tuple[Product, ...]

    @property
    def response(self) -> Factor:
        return self.syntax.response

    @property
    def factors(self) -> list[Factor]:
        """All on the right: those of X, of the offsets and of the group terms."""
        return [*self.fixed, *self.syntax.extras]


@dataclass(frozen=True)
class Design(RightSide):
    dot: list[str]
    """The columns that the formula's `.` stands for."""
    outcome_variable: Variable
    offsets: list[Numeric]
    group_terms: list[GroupTerm]

    @classmethod
    def learn(
        cls,
        formula: str,
        table: pd.DataFrame,
        *,
        extended: bool = False,
        response: ResponseCoding = "numbers",
    ) -> "Design":
        """Learn levels, centres and knots, as `read_formula` and `learn_design` do."""
        return learn_design(read_formula(formula, table, extended=extended), table, response)[0]

    @property
    def response(self) -> Factor:
        return self.outcome_variable.factor

    @property
    def response_levels(self) -> list[Level] | None:
        """What the codes 0, 1, … of a binary or ordinal response stand for."""
        variable = self.outcome_variable
        return variable.levels if isinstance(variable, Category) else None

    @property
    def factors(self) -> list[Factor]:
        """All on the right: those of X, of the offsets and of the group terms."""
        grouped = (factor for term in self.group_terms for factor in term.factors)
        return [*(variable.factor for variable in (*self.variables, *self.offsets)), *grouped]

    @property
    def columns(self) -> list[str]:
        """The columns of the table that the right side reads."""
        return columns_of(self.factors)

    def outcome(self, table: pd.DataFrame, *, check: bool = True) -> Floats:
        """The response, on the scale on which it is modelled."""
        require_columns(table, self.response.columns)
        y = response_values(self.outcome_variable, table)
        if check:
            require_finite(y[:, None], [self.response.name], table.index)
        return y

    def offset(self, table: pd.DataFrame, *, check: bool = True) -> Floats:
        """The sum of the offsets in each row; read-only zeros if there are none."""
        total: Floats = np.broadcast_to(0.0, len(table))
        for variable in self.offsets:
            require_columns(table, variable.factor.columns)
            values = variable.values(table)
            if check:
                require_finite(values, [f"offset({variable.factor.name})"], table.index)
            total = total + values[:, 0]
        return total

    def to_stored(self) -> dict[str, Any]:
        stored: dict[str, Any] = super().to_stored() | {"dot": self.dot}
        stored["variables"][self.response.name] = self.outcome_variable.to_stored()
        offsets = [variable.to_stored() for variable in self.offsets]
        extras = {"offsets": offsets, "groups": [term.to_stored() for term in self.group_terms]}
        return stored | {key: items for key, items in extras.items() if items}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Design":
        syntax = check_formula(stored["formula"]).with_dot(stored["dot"])
        right = RightSide.restore(syntax, stored)
        offsets = zip(syntax.offsets, stored.get("offsets", ()), strict=True)
        groups = zip(syntax.groups, stored.get("groups", ()), strict=True)
        return cls(
            right.formula,
            right.variables,
            right.structure,
            stored["dot"],
            restore_variable(syntax.response, stored["variables"][syntax.response.name]),
            [cast(Numeric, restore_variable(*pair)) for pair in offsets],
            [GroupTerm.from_stored(*pair) for pair in groups],
            empty_cells=right.empty_cells,
        )


def read_formula(
    formula: str, table: pd.DataFrame, spare: Collection[str] = (), *, extended: bool = False
) -> ParsedFormula:
    """Expand the formula and check its columns.

    `.` never stands for a `spare` column, nor for that of an offset or a grouping. Offsets and
    group terms are refused unless `extended`, by which a model says that it uses them.
    """
    syntax = check_formula(formula, extended=extended)
    require_columns(table, syntax.response.columns)
    grouping = (factor for group in syntax.groups for factor in group.grouping)
    taken = {*columns_of([syntax.response, *syntax.offsets, *grouping]), *spare}
    dot = [name for name in table.columns if name not in taken] if syntax.has_dot else []
    if unnamed := [name for name in dot if not isinstance(name, str)]:
        raise DataError(f"Columns need text for names, not {listing(unnamed)}. Rename them.")
    named = syntax.columns
    if max(len(dot), len(named) - 1) > limits.DESIGN_COLUMNS:
        raise LimitError(f"The formula uses more than {limits.DESIGN_COLUMNS:,} columns.")
    # A column that is only taken away may be in doubt, but a misspelt one must not pass.
    require_columns(table, [name for name in named if name not in table.columns])
    parsed = ParsedFormula(formula, dot, syntax, *expand(syntax.with_dot(dot)))
    require_columns(table, columns_of(parsed.factors))
    return parsed


def learn_design(
    parsed: ParsedFormula, table: pd.DataFrame, response: ResponseCoding = "numbers"
) -> tuple[Design, Values, Floats]:
    """The design, and the values of its variables and its response in this table.

    A `binary` response is coded 1 for the event: true, 1 or the later level. An `ordinal` one is
    coded 0, 1, … in the order of its levels.
    """
    variables, values = learn_variables(parsed.fixed, table)
    outcome = learn_response(parsed.response, table, response)
    offsets = [Numeric(factor) for factor in parsed.syntax.offsets]
    groups = [GroupTerm.learn(group, table) for group in parsed.syntax.groups]
    effects = Counter((term.name, effect) for term in groups for effect in term.effects.terms)
    if twice := [pair for pair, count in effects.items() if count > 1]:
        name, effect = twice[0]
        raise SettingsError(
            f"The formula lets {effect!r} vary by {name!r} twice. A group term has an intercept "
            f"unless it starts with 0, as in (0 + x | {name})."
        )
    design = Design(
        parsed.formula, variables, parsed.structure, parsed.dot, outcome, offsets, groups
    )
    design.require_terms()
    design.offset(table)  # learns any centre or scale in it
    return design, values, response_values(outcome, table)
