"""The columns that a sum of terms makes: learned from one table, replayed on any other.

Each block of X is multiplied out here, in place. formulaic's own materializer takes longer over
that than the whole of a large regression does.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, LimitError, SettingsError, listing
from conjura.design import transforms
from conjura.design.cells import EmptyCells, dependent_columns
from conjura.design.formula import Coding, Product, codings, expand
from conjura.design.syntax import INTERCEPT, Factor, RightSyntax, check_right_side, columns_of
from conjura.design.variables import Category, Variable, learn_variable, restore_variable

Values = list[Any]
"""Each variable's values in some rows: numbers, or a category's codes."""


class Term(NamedTuple):
    """One term of the formula, and the names of the columns of X that it makes."""

    factors: list[Factor]
    names: list[str]

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors) or INTERCEPT

    @property
    def columns(self) -> list[str]:
        """The columns of the table that it reads."""
        return columns_of(self.factors)

    @property
    def is_plain(self) -> bool:
        """Whether it is one of those as it stands, or its indicators."""
        return len(self.factors) == 1 and self.factors[0].is_plain


class _Part(NamedTuple):
    """The columns of X from one coding of a term."""

    term: Product
    coding: Coding
    names: list[str]
    kept: slice | list[int]


@dataclass(frozen=True)
class RightSide:
    """A design without a response, such as that of `x + C(g)`."""

    formula: str
    variables: list[Variable]
    structure: tuple[Product, ...]
    empty_cells: tuple[EmptyCells, ...] = field(default=(), kw_only=True)

    @classmethod
    def learn(cls, formula: str, table: pd.DataFrame) -> "RightSide":
        """Learn levels, centres and knots."""
        syntax = check_right_side(formula)
        require_columns(table, syntax.columns)
        factors, structure = expand(syntax)
        learned = cls(formula, learn_variables(factors, table)[0], structure)
        learned.require_terms()
        return learned

    @cached_property
    def formula_terms(self) -> list[Term]:
        names: dict[Product, list[str]] = {term: [] for term in self.structure}
        for part in self._parts:
            names[part.term] += part.names
        return [Term([self.variables[v].factor for v in term], names[term]) for term in names]

    @cached_property
    def terms(self) -> list[str]:
        """The name of each column of X."""
        return [name for part in self._parts for name in part.names]

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The columns of X that each term of the formula makes."""
        numbers = itertools.count()
        return {term.name: [next(numbers) for _ in term.names] for term in self.formula_terms}

    @cached_property
    def predictors(self) -> list[str]:
        """The columns of the table that X is made from."""
        return columns_of(variable.factor for variable in self.variables)

    @cached_property
    def categories(self) -> list[str]:
        """The predictors that are taken, as they stand, as categories."""
        factors = (one.factor for one in self.variables if isinstance(one, Category))
        return [factor.columns[0] for factor in factors if factor.is_plain]

    def numeric_predictors(self, table: pd.DataFrame) -> list[str]:
        """The other predictors that hold numbers."""
        plain = {one.factor.columns[0] for one in self.variables if one.factor.is_plain}
        others = (name for name in self.predictors if name not in self.categories)
        return [name for name in others if name in plain or transforms.holds_numbers(table[name])]

    @property
    def has_intercept(self) -> bool:
        return self.structure[0] == ()

    def values(self, table: pd.DataFrame) -> Values:
        """What `fill` makes X from. A new level, or a row in an empty cell, is an error."""
        values = self._values(table)
        for cells in self.empty_cells:
            cells.refuse(self.variables, values, table.index)
        return values

    def fill(self, values: Values, rows: slice | Integers, block: Floats) -> None:
        """Write those rows of X into the first columns of `block`."""
        start = 0
        for _, coding, names, kept in self._parts:
            block[:, start : start + len(names)] = self._multiply(coding, values, rows)[:, kept]
            start += len(names)

    def matrix(self, table: pd.DataFrame, *, check: bool = True) -> Floats:
        """All of X. With `check`, a value that is not finite is an error."""
        self.require_room(len(table))
        x = np.empty((len(table), len(self.terms)), order="F")
        self.fill(self.values(table), slice(None), x)
        if check:
            require_finite(x, self.terms, table.index)
        return x

    def without_empty_cells(self, values: Values) -> Self:
        """The design less the columns that an interaction's empty cells leave inestimable.

        As in R, a column goes if, in the cells that have rows, it depends on earlier columns.
        """
        design = self
        for term in self.structure:
            if cells := EmptyCells.find(term, self.variables, values):
                cells = replace(cells, omitted=design._inestimable(term, cells))
                if cells.omitted:
                    design = replace(design, empty_cells=(*design.empty_cells, cells))
        return design

    def estimable(self, table: pd.DataFrame) -> Mask:
        """Which rows lie in no empty cell."""
        values, is_estimable = self._values(table), np.ones(len(table), dtype=bool)
        for cells in self.empty_cells:
            is_estimable &= ~cells.contain(values)
        return is_estimable

    @property
    def notes(self) -> list[str]:
        """A sentence on each interaction that lost columns to empty cells."""
        return [cells.note(self.variables) for cells in self.empty_cells]

    def require_terms(self) -> None:
        if not self.terms:
            raise SettingsError(f"The formula {self.formula!r} makes no columns.")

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
                    f" Column {listing(variable.factor.columns)} has {levels:,} levels: "
                    "if it is an ID, leave it out."
                )
        return ""

    def to_stored(self) -> dict[str, Any]:
        variables = {variable.factor.name: variable.to_stored() for variable in self.variables}
        cells = {"empty_cells": list(map(vars, self.empty_cells))} if self.empty_cells else {}
        return {"formula": self.formula, "variables": variables} | cells

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "RightSide":
        return cls.restore(check_right_side(stored["formula"]), stored)

    @staticmethod
    def restore(syntax: RightSyntax, stored: Mapping[str, Any]) -> "RightSide":
        """Only learned numbers and levels are stored; the terms come from the checked formula."""
        factors, structure = expand(syntax)
        variables = [restore_variable(one, stored["variables"][one.name]) for one in factors]
        cells = tuple(EmptyCells(**given) for given in stored.get("empty_cells", ()))
        return RightSide(stored["formula"], variables, structure, empty_cells=cells)

    def _values(self, table: pd.DataFrame) -> Values:
        require_columns(table, self.predictors)
        return [variable.values(table) for variable in self.variables]

    @cached_property
    def _parts(self) -> list[_Part]:
        spanning = tuple(variable.is_spanning for variable in self.variables)
        for term in self.structure:
            self._require_width(2 ** sum(spanning[v] for v in term), term)
        omitted = {name for cells in self.empty_cells for name in cells.omitted}
        parts, width, widest = [], 0, (0, self.structure[0])
        by_term = codings(self.structure, spanning)
        for term, its_codings in zip(self.structure, by_term, strict=True):
            for coding in its_codings:
                labels = [self.variables[v].names(reduced) for v, reduced in coding]
                added = math.prod(map(len, labels))
                width, widest = width + added, max(widest, (added, term))
                self._require_width(width, widest[1])
                names = [":".join(chosen) or INTERCEPT for chosen in _combinations(labels)]
                kept = [place for place, name in enumerate(names) if name not in omitted]
                names = [names[place] for place in kept]
                parts.append(_Part(term, coding, names, kept if len(kept) < added else slice(None)))
        return parts

    def _multiply(self, coding: Coding, values: Values, rows: slice | Integers) -> Floats:
        """Products of one column from each variable; the first variable varies fastest."""
        encoded = [self.variables[v].encode(values[v][rows], reduced) for v, reduced in coding]
        product = encoded[0] if encoded else np.ones((1, 1))
        for other in encoded[1:]:
            shape = other.shape[1] * product.shape[1], len(product)
            with np.errstate(invalid="ignore", over="ignore"):
                product = (other.T[:, None] * product.T).reshape(shape).T
        return product

    def _inestimable(self, term: Product, cells: EmptyCells) -> list[str]:
        """Which columns of the term and its margins are dependent in the cells that have rows."""
        occupied = np.array(cells.occupied)
        values: Values = [np.ones((len(occupied), len(v.names(False)))) for v in self.variables]
        for v, codes in zip(cells.crossed, occupied.T, strict=True):
            values[v] = codes if isinstance(self.variables[v], Category) else 1.0 * codes[:, None]
        # Columns can depend on one another only if they multiply the same numbers.
        alike: dict[frozenset[str], dict[str, Floats]] = {}
        for part in self._parts:
            if not {v for v, _ in part.coding} <= set(term):
                continue
            labels = [self.variables[v].names(reduced) for v, reduced in part.coding]
            is_number = [v not in cells.crossed for v, _ in part.coding]
            numbers = (itertools.compress(names, is_number) for names in _combinations(labels))
            keys = np.array(list(map(frozenset, numbers)))
            product = self._multiply(part.coding, values, slice(None))[:, part.kept]
            for key, name, column in zip(keys[part.kept], part.names, product.T, strict=True):
                alike.setdefault(key, {})[name] = np.broadcast_to(column, len(occupied))
        return [name for columns in alike.values() for name in dependent_columns(columns)]

    def _require_width(self, width: int, widest: Product) -> None:
        if width <= limits.DESIGN_COLUMNS:
            return
        sizes = [
            f"{variable.factor.name!r} has {len(variable.levels):,} levels"
            for variable in (self.variables[v] for v in widest)
            if isinstance(variable, Category)
        ]
        cause = f" {' and '.join(sizes)}: leave out an ID, or group the levels." if sizes else ""
        raise LimitError(
            f"The design would have at least {width:,} columns; the limit is "
            f"{limits.DESIGN_COLUMNS:,}.{cause or ' Use fewer terms.'}"
        )


def learn_variables(factors: list[Factor], table: pd.DataFrame) -> tuple[list[Variable], Values]:
    """The variables, and their values in this table."""
    if not len(table):
        raise DataError("The table has no rows.")
    learned = [learn_variable(factor, table) for factor in factors]
    return [variable for variable, _ in learned], [values for _, values in learned]


def require_finite(values: Floats, names: Sequence[str], index: "pd.Index[Any]") -> None:
    """Raise, naming the first column and row, if a value is blank or infinite."""
    if (faults := ~np.isfinite(values)).any():
        row, column = np.argwhere(faults)[0]
        raise DataError(
            f"{names[column]} is {values[row, column]} in row {index[row]}, and must be a finite "
            "number. Look for an infinity, the log of zero or less, a division by zero, or the "
            "scaling of a constant; then filter such rows out or change the formula."
        )


def _combinations(labels: list[list[str]]) -> list[tuple[str, ...]]:
    """One label from each list, in the order of the columns that `_multiply` makes."""
    return [chosen[::-1] for chosen in itertools.product(*labels[::-1])]
