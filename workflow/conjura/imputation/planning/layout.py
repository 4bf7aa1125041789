"""The matrix Z of predictors: an intercept, every variable, and the analysis's other terms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import SettingsError
from conjura.core.evaluation import evaluate
from conjura.core.expressions import check_expression
from conjura.design.syntax import columns_of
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
    then any transformed offset and response. Z holds them less `centre`, over `scale`.
    """

    design: "Design"
    curved: list[int]
    centre: list[float]
    scale: list[float]
    stand_ins: dict[str, int] = field(default_factory=dict)
    """By column, the term that takes its place in the formula, as log(x) does that of x."""

    @cached_property
    def has_offset(self) -> bool:
        """Whether the offset is more than a sum of columns, and so a term too."""
        return not all(offset.factor.is_plain for offset in self.design.offsets)

    @cached_property
    def reads(self) -> list[list[str]]:
        """The columns from which each term is made."""
        design = self.design
        by_column = [list(term.columns) for term in design.formula_terms for _ in term.names]
        offset = [columns_of(one.factor for one in design.offsets)] if self.has_offset else []
        response = [] if design.response.is_plain else [list(design.response.columns)]
        return [by_column[column] for column in self.curved] + offset + response

    @cached_property
    def predictors(self) -> list[str]:
        """The columns on the right, but for those that only group the rows."""
        design = self.design
        sloped = [name for term in design.group_terms for name in term.effects.predictors]
        offset = columns_of(one.factor for one in design.offsets)
        return list(dict.fromkeys([*design.predictors, *offset, *sloped]))

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.design.response.columns, *self.predictors]))

    def terms(self, table: pd.DataFrame) -> Floats:
        parts = [self.design.matrix(table, check=False)[:, self.curved]]
        if self.has_offset:
            parts.append(self.design.offset(table, check=False)[:, None])
        if not self.design.response.is_plain:
            parts.append(self.design.outcome(table, check=False)[:, None])
        return (np.hstack(parts) - self.centre) / self.scale


@dataclass(frozen=True)
class SkipRule:
    """A column has a value of its own only in the rows where `condition` is true."""

    condition: str
    otherwise: float | None = None
    """Its fixed value in the other rows; None if it is blank there."""
    share: float = 0.0
    """How often that value is seen where the column applies. If never, it is never imputed."""
    is_found: bool = False
    """Whether the rule was found in the data, and not given."""


@dataclass(frozen=True)
class PredictorLayout:
    """A variable with a rule has a value in every row; `shown` hides it where it does not apply."""

    variables: dict[str, ModelVariable]
    derived: dict[str, str]
    """Expressions by column."""
    analysis: SubstantiveModel | None = None
    rules: dict[str, SkipRule] = field(default_factory=dict)
    successes: list[str] = field(default_factory=list)
    """A binomial response and its trials, which it may not pass."""

    @cached_property
    def slots(self) -> dict[str, slice]:
        """Each variable's columns of Z. With a rule, one more says whether it applies."""
        slots, start = {}, 1
        for name, variable in self.variables.items():
            slots[name] = slice(start, start + variable.width + (name in self.rules))
            start = slots[name].stop
        return slots

    @cached_property
    def term_slots(self) -> slice:
        start = 1 + len(self.rules) + sum(variable.width for variable in self.variables.values())
        return slice(start, start + (len(self.analysis.reads) if self.analysis else 0))

    @property
    def width(self) -> int:
        return int(self.term_slots.stop)

    @cached_property
    def _reads(self) -> dict[str, list[str]]:
        """The columns that each derived column's expression reads, or each rule's condition."""
        texts = self.derived | {name: rule.condition for name, rule in self.rules.items()}
        return {name: check_expression(text) for name, text in texts.items()}

    @cached_property
    def in_order(self) -> list[str]:
        """The variables that are derived or have a rule, each after those that it reads."""
        return [n for n in TopologicalSorter(self._reads).static_order() if n in self._reads]

    @cached_property
    def sources(self) -> dict[str, set[str]]:
        """Each variable, with all those from which it is derived, or which decide if it applies."""
        sources = {name: {name} for name in self.variables}
        for name in self.in_order:
            sources[name].update(*(sources[other] for other in self._reads[name]))
        return sources

    @cached_property
    def governed(self) -> dict[str, list[str]]:
        """By variable, the others whose rules depend on it."""
        return {
            name: [other for other in self.rules if other != name and name in self.sources[other]]
            for name in self.variables
        }

    def is_constrained(self, name: str) -> bool:
        """Whether a rule can exclude one of its draws."""
        rule = self.rules.get(name)
        is_exclusive = rule and rule.otherwise is not None and not rule.share
        return bool(self.governed[name] or is_exclusive or name in self.successes)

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
            needed = [other for other in self._reads if name in self.sources[other]]
            if self.analysis and self.moves[name][self.term_slots].any():
                needed += self.analysis.columns
            inputs[name] = sorted(self.sources_of(needed) - {name})
        return inputs

    def applies(self, name: str, values: Values) -> Mask:
        """The condition is false where a column that it reads does not apply itself."""
        condition = self.rules[name].condition
        truth = evaluate(condition, self.table(values, self._reads[name]))
        if truth.dtype.kind != "b":
            raise SettingsError(f"where: {condition!r} is not true or false. Write it as `x > 1`.")
        return truth.to_numpy(bool, na_value=False)

    def settled(self, name: str, known: Values) -> tuple[Mask, Mask]:
        """The rows in which no blank bears on a rule, and those of them in which it applies."""
        others = self.sources[name] - {name}
        is_settled = np.asarray(~np.isnan([known[other] for other in others]).any(axis=0))
        applies = is_settled.copy()
        applies[is_settled] = self.applies(name, {n: known[n][is_settled] for n in others})
        return is_settled, applies

    def shown(self, name: str, values: Values, applies: Mask | None = None) -> Floats:
        """The values as a completed table has them."""
        if (rule := self.rules.get(name)) is None:
            return values[name]
        applies = self.applies(name, values) if applies is None else applies
        return np.where(applies, values[name], np.nan if rule.otherwise is None else rule.otherwise)

    def encode(self, name: str, values: Values) -> Floats:
        """Its columns of Z, which are zero for a blank that does not apply."""
        variable = self.variables[name]
        if name in self.rules:
            applies = self.applies(name, values)
            encoded = variable.encode(self.shown(name, values, applies))
            return np.column_stack([np.where(np.isnan(encoded), 0, encoded), applies])
        encoded = variable.encode(values[name])
        return np.where(np.isnan(encoded), 0, encoded) if self.leaving_blanks(name) else encoded

    def leaving_blanks(self, name: str) -> list[str]:
        """The variables whose rules can leave this one blank: itself, or its sources if derived."""
        if name in self.derived:
            return [one for other in self._reads[name] for one in self.leaving_blanks(other)]
        return [name] if name in self.rules and self.rules[name].otherwise is None else []

    def table(self, values: Values, names: list[str]) -> pd.DataFrame:
        decoded = {name: self.variables[name].decode(self.shown(name, values)) for name in names}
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
        for name in (name for name in self.in_order if name in self.derived):
            values[name] = np.where(np.isnan(known[name]), self.compute(name, values), known[name])
        return values

    def follow(
        self, name: str, values: Values, blank: Mapping[str, Mask]
    ) -> Iterator[tuple[slice, Floats]]:
        """The columns of Z that a new `values[name]` changes, with their new contents.

        Derived columns are brought up to date in `values`, in the rows where they were `blank`.
        """
        yield self.slots[name], self.encode(name, values)
        for other in self.in_order:
            if other != name and name in self.sources[other]:
                if other in self.derived:
                    computed = self.compute(other, values)
                    values[other] = np.where(blank[other], computed, values[other])
                yield self.slots[other], self.encode(other, values)
        if self.analysis and self.moves[name][self.term_slots].any():
            yield self.term_slots, self.analysis.terms(self.table(values, self.analysis.columns))

    def matrix(self, values: Values, rows: int) -> Floats:
        z = np.ones((rows, self.width))
        for start in range(0, rows, _BLOCK_ROWS):  # a block stays in cache while it is filled
            part = slice(start, start + _BLOCK_ROWS)
            some = {name: each[part] for name, each in values.items()}
            for name in self.variables:
                z[part, self.slots[name]] = self.encode(name, some)
        if self.analysis and self.analysis.reads and rows:
            z[:, self.term_slots] = self.analysis.terms(self.table(values, self.analysis.columns))
        return z

    def target(self, name: str) -> int:
        """The column of Z to regress for a number: any transform of it that the analysis uses."""
        analysis = self.analysis
        if analysis and analysis.design.response.columns == (name,):
            return int(self.response)
        if analysis and name in analysis.stand_ins:
            return int(self.term_slots.start + analysis.stand_ins[name])
        return int(self.slots[name].start)

    def as_analysed(self, name: str) -> list[int]:
        """A variable's columns of Z, or that of the transform that stands in for it."""
        own = list(range(self.width)[self.slots[name]])
        return own if self.target(name) in own else [self.target(name)]

    @property
    def response(self) -> int | str:
        """The analysis's response: its column of Z if it is a number, or else its name."""
        assert self.analysis
        response = self.analysis.design.response
        if not response.is_plain:
            return self.width - 1
        name = response.columns[0]
        return name if self.variables[name].levels else int(self.slots[name].start)
