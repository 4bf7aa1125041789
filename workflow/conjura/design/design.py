"""A formula's design: learned from one table, then replayed on any other, a block at a time."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, LimitError, SettingsError, listing
from conjura.design import transforms
from conjura.design.formula import Coding, Term, codings, expand
from conjura.design.syntax import INTERCEPT, Factor, Syntax, check_formula, function_of
from conjura.design.variables import Category, Numeric, Variable, learn

Values = list[Any]
"""Each variable's values in some rows: numbers, or a category's codes."""


class Piece(NamedTuple):
    """The columns of the design that one term of the formula makes."""

    atoms: list[Factor]
    names: list[str]

    @property
    def term(self) -> str:
        return ":".join([atom.name for atom in self.atoms]) or INTERCEPT

    @property
    def columns(self) -> list[str]:
        """The columns of the table that it reads."""
        return list(dict.fromkeys(column for atom in self.atoms for column in atom.columns))

    @property
    def is_plain(self) -> bool:
        """Whether it is one of those as it stands, or its dummies."""
        return len(self.atoms) == 1 and self.atoms[0].is_plain


@dataclass(frozen=True)
class Parsed:
    """A formula, expanded against a table's column names but not yet its rows."""

    formula: str
    dot: list[str]
    response: Factor
    atoms: list[Factor]
    structure: tuple[Term, ...]


@dataclass(frozen=True)
class Design:
    formula: str
    dot: list[str]
    """The columns that the formula's `.` stands for."""
    outcome_variable: Numeric
    variables: list[Variable]
    structure: tuple[Term, ...]

    @classmethod
    def learn(cls, formula: str, table: pd.DataFrame) -> "Design":
        """Learn levels, centres and knots."""
        return learn_design(read_formula(formula, table), table)[0]

    @cached_property
    def _codings(self) -> Sequence[Sequence[Coding]]:
        spanning = tuple(variable.is_spanning for variable in self.variables)
        for term in self.structure:
            if len(term) > 1:
                self._require_width(2 ** sum(spanning[v] for v in term), term)
        return codings(self.structure, spanning)

    def _require_width(self, width: int, widest: Term) -> None:
        if width <= limits.DESIGN_COLUMNS:
            return
        sizes = [
            f"{variable.atom.name!r} has {len(variable.levels):,} levels"
            for variable in (self.variables[v] for v in widest)
            if isinstance(variable, Category)
        ]
        cause = f" {' and '.join(sizes)}: leave out an ID, or group the levels." if sizes else ""
        raise LimitError(
            f"The design would have at least {width:,} columns; the limit is "
            f"{limits.DESIGN_COLUMNS:,}.{cause or ' Use fewer terms.'}"
        )

    @cached_property
    def pieces(self) -> list[Piece]:
        pieces, width, widest = [], 0, (0, self.structure[0])
        for term, its_codings in zip(self.structure, self._codings, strict=True):
            names: list[str] = []
            for coding in its_codings:
                parts = [self.variables[v].names(reduced) for v, reduced in coding]
                added = math.prod(map(len, parts))
                width, widest = width + added, max(widest, (len(names) + added, term))
                self._require_width(width, widest[1])
                names += parts[0] if len(parts) == 1 else _products(parts)
            pieces.append(Piece([self.variables[v].atom for v in term], names))
        return pieces

    @cached_property
    def terms(self) -> list[str]:
        """The name of each column of X."""
        return [name for piece in self.pieces for name in piece.names]

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The columns of X that each term of the formula makes."""
        numbers = itertools.count()
        return {piece.term: [next(numbers) for _ in piece.names] for piece in self.pieces}

    @cached_property
    def predictors(self) -> list[str]:
        """The columns of the table that X is made from."""
        atoms = (variable.atom for variable in self.variables)
        return list(dict.fromkeys(column for atom in atoms for column in atom.columns))

    @cached_property
    def categories(self) -> list[str]:
        """The predictors that are taken, as they stand, as categories."""
        atoms = [one.atom for one in self.variables if isinstance(one, Category)]
        return [atom.columns[0] for atom in atoms if atom.is_plain]

    def numeric_predictors(self, table: pd.DataFrame) -> list[str]:
        """The other predictors that hold numbers."""
        plain = {one.atom.columns[0] for one in self.variables if one.atom.is_plain}
        others = (name for name in self.predictors if name not in self.categories)
        return [name for name in others if name in plain or transforms.holds_numbers(table[name])]

    @property
    def response(self) -> Factor:
        return self.outcome_variable.atom

    @property
    def has_intercept(self) -> bool:
        return self.structure[0] == ()

    def values(self, table: pd.DataFrame) -> Values:
        require_columns(table, self.predictors)
        return [variable.values(table) for variable in self.variables]

    def fill(self, values: Values, rows: slice, block: Floats) -> None:
        """Write those rows of X into the first columns of `block`."""
        start = 0
        for coding in itertools.chain.from_iterable(self._codings):
            parts = [self.variables[v].encode(values[v][rows], reduced) for v, reduced in coding]
            product = parts[0] if parts else np.ones((1, 1))
            for part in parts[1:]:
                with np.errstate(invalid="ignore", over="ignore"):
                    product = (part[:, :, None] * product[:, None, :]).reshape(len(block), -1)
            block[:, start : start + product.shape[1]] = product
            start += product.shape[1]

    def matrix(self, table: pd.DataFrame, *, check: bool = True) -> Floats:
        """All of X. With `check`, a value that is not finite is an error."""
        self.require_room(len(table))
        x = np.empty((len(table), len(self.terms)), order="F")
        self.fill(self.values(table), slice(None), x)
        if check:
            require_finite(x, self.terms, table.index)
        return x

    def outcome(self, table: pd.DataFrame, *, check: bool = True) -> Floats:
        """The response, on the scale on which it is modelled."""
        require_columns(table, self.response.columns)
        y = self.outcome_variable.values(table)
        if check:
            require_finite(y, [self.response.name], table.index)
        return y[:, 0]

    def require_room(self, rows: int) -> None:
        width = len(self.terms)
        limits.require_memory(
            (rows + 10 * width) * width,
            f"A design of {rows:,} rows and {width:,} columns",
            f"Use fewer terms or levels, or give the rows in blocks.{self.suspected_id(rows)}",
        )

    def suspected_id(self, rows: int) -> str:
        """A sentence on a category with nearly as many levels as there are rows or columns."""
        many = min(max(rows / 2, 2), 500)
        for variable in self.variables:
            if isinstance(variable, Category) and (levels := len(variable.levels)) > many:
                return (
                    f" Column {listing(variable.atom.columns)} has {levels:,} levels: "
                    "if it is an ID, leave it out."
                )
        return ""

    def to_stored(self) -> dict[str, Any]:
        def describe(variable: Variable) -> dict[str, Any]:
            states = {"states": transforms.states_to_stored(variable.states)}
            if isinstance(variable, Category):
                return states | {"levels": variable.levels}
            return states | {"fields": variable.fields, "is_spanning": variable.is_spanning}

        everything = [self.outcome_variable, *self.variables]
        variables = {variable.atom.name: describe(variable) for variable in everything}
        return {"formula": self.formula, "dot": self.dot, "variables": variables}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Design":
        def restore(atom: Factor) -> Any:
            given = dict(stored["variables"][atom.name])
            states = transforms.states_from_stored(given.pop("states"))
            return (Category if "levels" in given else Numeric)(atom, states, **given)

        syntax = _written_out(check_formula(stored["formula"]), stored["dot"])
        atoms, structure = expand(syntax)
        variables = [restore(atom) for atom in atoms]
        return cls(stored["formula"], stored["dot"], restore(syntax.response), variables, structure)


def _products(parts: list[list[str]]) -> list[str]:
    """The names of the products of one column from each part; the first part varies fastest."""
    return [":".join(reversed(names)) or INTERCEPT for names in itertools.product(*parts[::-1])]


def _written_out(syntax: Syntax, dot: list[str]) -> Syntax:
    return syntax.with_dot(dot) if syntax.has_dot else syntax


def read_formula(formula: str, table: pd.DataFrame, spare: Collection[str] = ()) -> Parsed:
    """Expand the formula and check its columns. `.` never stands for a `spare` column."""
    syntax = check_formula(formula)
    require_columns(table, syntax.response.columns)
    taken = {*syntax.response.columns, *spare}
    dot = [name for name in table.columns if name not in taken] if syntax.has_dot else []
    if unnamed := [name for name in dot if not isinstance(name, str)]:
        raise DataError(f"Columns need text for names, not {listing(unnamed)}. Rename them.")
    named = syntax.columns
    if max(len(dot), len(named) - 1) > limits.DESIGN_COLUMNS:
        raise LimitError(f"The formula uses more than {limits.DESIGN_COLUMNS:,} columns.")
    # A column that is only taken away may be in doubt, but a misspelt one must not pass.
    require_columns(table, [name for name in named if name not in table.columns])
    atoms, structure = expand(_written_out(syntax, dot))
    require_columns(table, (column for atom in atoms for column in atom.columns))
    return Parsed(formula, dot, syntax.response, atoms, structure)


def learn_design(parsed: Parsed, table: pd.DataFrame) -> tuple[Design, Values, Floats]:
    """The design, and the values of its variables and its response in this table."""
    if not len(table):
        raise DataError("The table has no rows.")
    if function_of(parsed.response.tree) in (*transforms.BASES, "C"):
        raise SettingsError(f"The response {parsed.response.name} must be one column of numbers.")
    outcome = Numeric(parsed.response)
    y = outcome.values(table)[:, 0]
    learned = learn(parsed.atoms, table)
    variables = [variable for variable, _ in learned]
    design = Design(parsed.formula, parsed.dot, outcome, variables, parsed.structure)
    if not design.terms:
        raise SettingsError(f"The formula {parsed.formula!r} makes no columns.")
    return design, [values for _, values in learned], y


def require_finite(values: Floats, names: Sequence[str], index: "pd.Index[Any]") -> None:
    """Raise, naming the first column and row, if a value is blank or infinite."""
    if (faults := ~np.isfinite(values)).any():
        row, column = np.argwhere(faults)[0]
        raise DataError(
            f"{names[column]} is {values[row, column]} in row {index[row]}, and must be a finite "
            "number. Look for an infinity, the log of zero or less, a division by zero, or the "
            "scaling of a constant; then filter such rows out or change the formula."
        )
