"""A model's formula and options, learned from one table and replayed on any other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats, Integers
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, LimitError, SettingsError, about
from conjura.design.design import Design
from conjura.design.groups import GroupTerm
from conjura.design.right_side import RightSide
from conjura.design.syntax import columns_of
from conjura.design.variables import Numeric
from conjura.regression.families.continuous import GammaFamily, GaussianFamily, StudentFamily
from conjura.regression.families.counts import BinomialFamily, NegativeBinomialFamily, PoissonFamily
from conjura.regression.families.family import Family, Size
from conjura.regression.families.ordinal import OrdinalFamily
from conjura.regression.inputs.rows import Rows, weight_columns, weight_variable
from conjura.regression.laplace.layout import ParameterLayout
from conjura.regression.laplace.observations import Observations, RowBlock
from conjura.regression.multilevel.groups import GroupDesign
from conjura.regression.options import RegressionOptions

_PLAIN: dict[str, Family] = {
    one.name: one
    for one in (
        GaussianFamily(),
        GammaFamily(),
        BinomialFamily(),
        PoissonFamily(),
        NegativeBinomialFamily(),
    )
}


@dataclass(frozen=True)
class Specification:
    design: Design
    options: RegressionOptions
    spread: RightSide | None
    exposure_columns: list[str]
    anchor: int = 0
    """Of an ordinal family."""

    @cached_property
    def family(self) -> Family:
        if self.options.family == "student_t":
            return StudentFamily(self.options.df)
        if self.options.family != "ordinal":
            return _PLAIN[str(self.options.family)]
        count = len(self.design.response_levels or ())
        if count > limits.ORDINAL_LEVELS:
            raise LimitError(
                f"The response has {count:,} levels, and an ordinal model's limit is "
                f"{limits.ORDINAL_LEVELS}. Merge levels, or fit it as a number."
            )
        if not self.design.has_intercept:
            raise SettingsError("The cutpoints replace the intercept, so leave out `0 +` or `- 1`.")
        return OrdinalFamily(count, self.anchor)

    @property
    def is_ordinal(self) -> bool:
        return self.options.family == "ordinal"

    @cached_property
    def layout(self) -> ParameterLayout:
        terms = self.design.terms[self.is_ordinal :]
        return ParameterLayout(self.family, terms, self.spread.terms if self.spread else None)

    @cached_property
    def level_values(self) -> Floats:
        """What an ordinal response's levels count as: themselves if they rise, or else 1, 2, …"""
        levels = self.design.response_levels or []
        if not any(isinstance(level, str) for level in levels):
            numbers = np.array(levels, dtype=float)
            if (np.diff(numbers) > 0).all():
                return numbers
        return np.arange(1.0, len(levels) + 1)

    @property
    def level_names(self) -> list[str]:
        levels = self.design.response_levels or []
        return [f"{level:.12g}" if isinstance(level, float) else str(level) for level in levels]

    def response(self, coded: Floats) -> Floats:
        """As results show it, from the design's coding."""
        return self.level_values[coded.astype(np.intp)] if self.is_ordinal else coded

    def mean(self, eta: Floats, extra: list[Floats]) -> Floats:
        """The mean response; for a binomial, that of one trial."""
        if isinstance(self.family, OrdinalFamily):
            return self.family.mean_of(self.level_values, eta, *extra)
        return self.family.inverse_link(eta, *extra)

    def moments(self, size: Size, eta: Floats, extra: list[Floats]) -> tuple[Floats, Floats]:
        """The mean and variance of a row's response."""
        if not isinstance(self.family, OrdinalFamily):
            return self.family.mean(size, eta, *extra), self.family.variance(size, eta, *extra)
        mean = self.mean(eta, extra)
        return mean, self.family.mean_of(self.level_values**2, eta, *extra) - mean**2

    @cached_property
    def group_terms(self) -> dict[str, list[GroupTerm]]:
        """The formula's terms for each grouping."""
        found: dict[str, list[GroupTerm]] = {}
        for term in self.design.group_terms:
            found.setdefault(term.name, []).append(term)
        return found

    @cached_property
    def columns(self) -> list[str]:
        """Those that a row needs to be predicted. It can do without its groups and its trials."""
        design = self.design
        sides = [*(term.effects for term in design.group_terms), *filter(None, [self.spread])]
        factors = [one.factor for one in (*design.variables, *design.offsets)]
        named = columns_of([*factors, *(one.factor for side in sides for one in side.variables)])
        return list(dict.fromkeys([*named, *self.exposure_columns]))

    def rest(
        self, table: pd.DataFrame, weights: Floats | None, *, is_new: bool = False
    ) -> RowBlock:
        """All but X, the response and the weights of the likelihood."""
        options, count = self.options, len(table)
        offset = self.design.offset(table) if self.design.offsets else None
        if options.exposure:
            logged = np.log(_amounts("exposure", options.exposure, table))
            offset = logged if offset is None else offset + logged
        size = None if self.family.is_discrete else weights
        if options.trials and not (is_new and {*weight_columns(options.trials, table)} - {*table}):
            size = _amounts("trials", options.trials, table)
        return RowBlock(
            np.empty((count, 0)),
            np.empty((count, 0)),
            1.0 if size is None else size[:, None],
            None if offset is None else offset[:, None],
            spread=self.spread.matrix(table) if self.spread else None,
        )

    def observations(self, rows: Rows) -> Observations:
        rest, first = self.rest(rows.table, rows.weights), int(self.is_ordinal)
        y = np.asarray(self.level_values.searchsorted(rows.y) + 1.0) if first else rows.y
        weights = rows.fit_weights if self.family.is_discrete else rows.sampling_weights
        block = replace(rest, y=y[:, None], weights=None if weights is None else weights[:, None])
        if (is_outside := self.family.is_outside(block.y, block.size)).any():
            place, name = int(is_outside.argmax()), self.family.name
            raise DataError(
                f"A {name.replace('_', ' ')} response holds {self.family.support}, but "
                f"{self.design.response.name} is {y[place]:g} in row {rows.table.index[place]} "
                f"({is_outside.sum():,} of {len(y):,} rows are outside). Mend them, or choose "
                "another family."
            )

        def columns(part: slice) -> Floats:
            x = np.empty((len(y[part]), len(self.design.terms)), order="F")
            self.design.fill(rows.values, part, x)
            return x[:, first:]

        return Observations(block, self.layout.width, columns)

    def block(self, rows: Rows, chosen: Integers) -> RowBlock:
        x = rows.take(chosen)[:, int(self.is_ordinal) :]
        return replace(self.observations(rows).rest[chosen], x=x)

    def group_columns(self, table: pd.DataFrame) -> Iterator[tuple[Integers, Floats]]:
        """For each grouping, the rows' levels (-1 if new or not given) and their varying terms."""
        for terms in self.group_terms.values():
            needed = columns_of(category.factor for category in terms[0].grouping)
            is_given = set(needed) <= set(table)
            codes = terms[0].codes(table) if is_given else np.full(len(table), -1)
            yield codes, np.hstack([term.effects.matrix(table) for term in terms])

    def group_designs(self, table: pd.DataFrame) -> list[GroupDesign]:
        designs, centred = [], self.options.prior.group_sd in (None, "flat")
        pairs = zip(self.group_terms.items(), self.group_columns(table), strict=True)
        for (name, terms), (codes, z) in pairs:
            blocks = [
                block
                for term in terms
                for block in (
                    [term.effects.terms] if term.correlated else [[t] for t in term.effects.terms]
                )
            ]
            levels = len(terms[0].levels)
            designs.append(GroupDesign.of(name, levels, blocks, codes, z, centred=centred))
        return designs


def _amounts(key: str, given: str, table: pd.DataFrame) -> Floats:
    """The trials or the exposure of each row."""
    with about(key):
        factor = weight_variable(given, table)
        require_columns(table, factor.columns)
        values = Numeric(factor).values(table)[:, 0]
    is_valid = (values > 0) & (values < np.inf) & ((values == np.floor(values)) | (key != "trials"))
    if not is_valid.all():
        place, kind = int(is_valid.argmin()), "a whole number " * (key == "trials")
        raise DataError(
            f"{key} must be {kind}above 0, but {given} is {values[place]:g} in row "
            f"{table.index[place]}. Such a row says nothing: mend it, or filter it out."
        )
    return values
