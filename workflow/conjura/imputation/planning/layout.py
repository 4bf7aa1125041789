"""The matrix Z of predictors: an intercept, every variable, and the analysis's other terms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Mask
from conjura.core.evaluation import evaluate
from conjura.core.expressions import check_expression
from conjura.imputation.planning.variables import ModelVariable

if TYPE_CHECKING:
    from conjura.design.design import Design

_BLOCK_ROWS = 8192

Values = dict[str, Floats]
"""The values of some rows, by variable."""


@dataclass(frozen=True)
class SubstantiveModel:
    """The regression that the imputations must agree with.

    Its terms are the columns `curved` of its design, which are interactions and transforms, and
    then its response if that is transformed. Z holds them less `centre`, over `scale`.
    """

    design: "Design"
    curved: list[int]
    centre: list[float]
    scale: list[float]

    @cached_property
    def reads(self) -> list[list[str]]:
        """The columns from which each term is made."""
        design = self.design
        by_column = [list(term.columns) for term in design.formula_terms for _ in term.names]
        response = [] if design.response.is_plain else [list(design.response.columns)]
        return [by_column[column] for column in self.curved] + response

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.design.response.columns, *self.design.predictors]))

    def terms(self, table: pd.DataFrame) -> Floats:
        parts = [self.design.matrix(table, check=False)[:, self.curved]]
        if not self.design.response.is_plain:
            parts.append(self.design.outcome(table, check=False)[:, None])
        return (np.hstack(parts) - self.centre) / self.scale


@dataclass(frozen=True)
class Layout:
    variables: dict[str, ModelVariable]
    derived: dict[str, str]
    """Expressions by column, each after the derived columns that it reads."""
    analysis: SubstantiveModel | None = None

    @cached_property
    def slots(self) -> dict[str, slice]:
        """Each variable's columns of Z."""
        slots, start = {}, 1
        for name, variable in self.variables.items():
            slots[name] = slice(start, start + variable.width)
            start += variable.width
        return slots

    @cached_property
    def term_slots(self) -> slice:
        start = 1 + sum(variable.width for variable in self.variables.values())
        return slice(start, start + (len(self.analysis.reads) if self.analysis else 0))

    @property
    def width(self) -> int:
        return int(self.term_slots.stop)

    @cached_property
    def sources(self) -> dict[str, set[str]]:
        """Each variable, with all those from which it is derived."""
        sources = {name: {name} for name in self.variables}
        for name, expression in self.derived.items():
            sources[name].update(*(sources[other] for other in check_expression(expression)))
        return sources

    def sources_of(self, names: list[str]) -> set[str]:
        return set().union(*(self.sources[name] for name in names))

    @cached_property
    def moves(self) -> dict[str, Mask]:
        """The columns of Z that change with each variable."""
        moves = {name: np.zeros(self.width, bool) for name in self.variables}
        for name, slot in self.slots.items():
            for source in self.sources[name]:
                moves[source][slot] = True
        for place, names in enumerate(self.analysis.reads if self.analysis else []):
            for source in self.sources_of(names):
                moves[source][self.term_slots.start + place] = True
        return moves

    def moved_by(self, names: set[str]) -> Mask:
        moved = np.zeros(self.width, bool)
        for name in names:
            moved |= self.moves[name]
        return moved

    @cached_property
    def inputs(self) -> dict[str, list[str]]:
        """The variables whose values are needed to follow a change in each through Z."""
        inputs = {}
        for name in self.variables:
            needed = [other for other in self.derived if name in self.sources[other]]
            if self.analysis and self.moves[name][self.term_slots].any():
                needed += self.analysis.columns
            inputs[name] = sorted(self.sources_of(needed) - {name})
        return inputs

    def table(self, values: Values, names: list[str]) -> pd.DataFrame:
        decoded = {name: self.variables[name].decode(values[name]) for name in names}
        return pd.DataFrame(decoded, copy=False)

    def compute(self, name: str, values: Values) -> Floats:
        """A derived column, from its expression alone."""
        expression, variable = self.derived[name], self.variables[name]
        result = evaluate(expression, self.table(values, check_expression(expression)))
        if variable.levels is not None:
            return variable.read(result)
        numbers: Floats = result.to_numpy(dtype=float, na_value=np.nan)
        return np.rint(numbers) if variable.whole else numbers

    def complete(self, known: Values, fills: Values) -> Values:
        """`known` with `fills` in its blanks, in row order, and derived columns computed."""
        values = dict(known)
        for name, new in fills.items():
            values[name] = known[name].copy()
            values[name][np.flatnonzero(np.isnan(known[name]))] = new
        for name in self.derived:
            values[name] = np.where(np.isnan(known[name]), self.compute(name, values), known[name])
        return values

    def follow(
        self, name: str, values: Values, blank: Mapping[str, Mask]
    ) -> Iterator[tuple[slice, Floats]]:
        """The columns of Z that a new `values[name]` changes, with their new contents.

        Derived columns are brought up to date in `values`, in the rows where they were `blank`.
        """
        yield self.slots[name], self.variables[name].encode(values[name])
        for other in self.derived:
            if name in self.sources[other]:
                values[other] = np.where(blank[other], self.compute(other, values), values[other])
                yield self.slots[other], self.variables[other].encode(values[other])
        if self.analysis and self.moves[name][self.term_slots].any():
            yield self.term_slots, self.analysis.terms(self.table(values, self.analysis.columns))

    def matrix(self, values: Values, rows: int) -> Floats:
        z = np.ones((rows, self.width))
        for start in range(0, rows, _BLOCK_ROWS):  # a block stays in cache while it is filled
            part = slice(start, start + _BLOCK_ROWS)
            for name, variable in self.variables.items():
                z[part, self.slots[name]] = variable.encode(values[name][part])
        if self.analysis and self.analysis.reads and rows:
            z[:, self.term_slots] = self.analysis.terms(self.table(values, self.analysis.columns))
        return z

    @property
    def response(self) -> int | str:
        """The analysis's response: its column of Z if it is a number, or else its name."""
        assert self.analysis
        response = self.analysis.design.response
        if not response.is_plain:
            return self.width - 1
        name = response.columns[0]
        return name if self.variables[name].levels else int(self.slots[name].start)
