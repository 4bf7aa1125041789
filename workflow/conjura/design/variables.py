"""A variable is a factor with what it learned from the first rows: levels, centres or knots."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from conjura.core.arrays import Floats, Integers
from conjura.core.columns import refuse_numbers_as_text
from conjura.core.errors import DataError, LimitError, SettingsError, listing
from conjura.core.limits import DESIGN_COLUMNS
from conjura.design import transforms
from conjura.design.levels import Level, factorize, known_codes, plain_levels
from conjura.design.syntax import Factor, function_of
from conjura.design.transforms import State


@dataclass(frozen=True)
class Numeric:
    """One column of numbers, or the several of a spline or polynomial."""

    factor: Factor
    states: State = field(default_factory=dict)
    fields: list[str] | None = None
    """What tells a basis's columns apart."""
    is_spanning: bool = False
    """Whether its columns add up to the intercept, as a category's do."""

    def names(self, reduced: bool) -> list[str]:
        if self.fields is None:
            return [self.factor.name]
        return [f"{self.factor.name}[{part}]" for part in self.fields[reduced:]]

    def values(self, table: pd.DataFrame) -> Floats:
        """An array of (rows, columns)."""
        if self.fields is not None:
            return np.array(list(_basis(self.factor, table, self.states).values())).T
        series = transforms.series_of(self.factor.tree, table, self.states)
        return transforms.as_numbers(series, self.factor.name)[:, None]

    def encode(self, values: Floats, reduced: bool) -> Floats:
        return values[:, 1:] if reduced else values

    def to_stored(self) -> dict[str, Any]:
        states = transforms.states_to_stored(self.states)
        return {"states": states, "fields": self.fields, "is_spanning": self.is_spanning}


@dataclass(frozen=True)
class Category:
    """Levels, coded as indicators or by a contrast. A `reduced` coding has one column fewer."""

    factor: Factor
    states: State
    levels: list[Level]
    is_spanning = True

    def names(self, reduced: bool) -> list[str]:
        if reduced and self._contrast:
            return self._contrast.names
        if reduced:
            return [f"{self.factor.name}[T.{level}]" for level in self.levels[1:]]
        return [f"{self.factor.name}[{level}]" for level in self.levels]

    def values(self, table: pd.DataFrame) -> Integers:
        """Each row's place among the levels, or -1 for a blank."""
        series = category_series(self.factor, table, self.states)
        return known_codes(series, self.levels, f"Column {listing(self.factor.columns)}")

    def to_stored(self) -> dict[str, Any]:
        return {"states": transforms.states_to_stored(self.states), "levels": self.levels}

    def encode(self, values: Integers, reduced: bool) -> Floats:
        if reduced and self._contrast:
            columns = self._contrast.matrix[values]
        else:
            columns = (np.arange(reduced, len(self.levels))[:, None] == values).T.astype(float)
        columns[values < 0] = np.nan
        return columns

    @cached_property
    def _contrast(self) -> "_Contrast | None":
        """The coding that the formula names; by default the first level is the baseline."""
        given = _category_settings(self.factor).get("contrasts")
        if given is None or len(self.levels) < 2:
            return None
        from formulaic.transforms.contrasts import Contrasts, CustomContrasts

        try:
            contrast = given if isinstance(given, Contrasts) else CustomContrasts(given)
            form = contrast.get_factor_format(self.levels, True)
            coding = contrast.get_coding_matrix(self.levels, True)
        except (LookupError, TypeError, ValueError):
            raise SettingsError(
                f"The contrast in {self.factor.name} does not suit the levels "
                f"{listing(self.levels)}."
            ) from None
        names = [form.format(name=self.factor.name, field=part) for part in coding.columns]
        return _Contrast(names, np.asarray(coding, dtype=float))


class _Contrast(NamedTuple):
    names: list[str]
    matrix: Floats
    """A row for each level."""


Variable = Numeric | Category


def learn_variable(factor: Factor, table: pd.DataFrame) -> tuple[Variable, Any]:
    """The variable, and its values in these rows."""
    states: State = {}
    name = function_of(factor.tree)
    if name in transforms.BASES:
        if not (basis := _basis(factor, table, states)):
            raise SettingsError(f"{factor.name} makes no columns. Give it a higher degree.")
        columns = np.array(list(basis.values())).T
        # A spline whose columns add up to 1 leaves one out beside an intercept, as a category does.
        spans = name in transforms.SPLINES and np.allclose(columns.sum(axis=1), 1, 0, 1e-9)
        spans = spans and (name != "bs" or 0 in basis)
        return Numeric(factor, states, [str(part) for part in basis], spans), columns
    series = category_series(factor, table, states)
    if name != "C":
        if transforms.holds_numbers(series):
            return Numeric(factor, states), transforms.as_numbers(series, factor.name)[:, None]
        if series.dtype.kind in "mMc":
            raise DataError(
                f"{factor.name!r} holds {series.dtype} values, not numbers. For dates, use a part "
                f"such as year({factor.name}), or days since another column: I(end - start)."
            )
        refuse_numbers_as_text(series.to_frame(factor.name), [factor.name])
    category, codes = learn_category(factor, table)
    if len(category.levels) > DESIGN_COLUMNS:
        raise LimitError(
            f"Column {listing(factor.columns)} has {len(category.levels):,} different values, and "
            f"as a category each would be a column of the design; the limit is {DESIGN_COLUMNS:,}. "
            "If it is an ID, leave it out of the formula."
        )
    return category, codes


def learn_category(factor: Factor, table: pd.DataFrame) -> tuple[Category, Integers]:
    """The factor as a category, whatever it holds, and its codes in these rows."""
    states: State = {}
    series = category_series(factor, table, states)
    if (asked := asked_levels(factor)) is not None:
        category = Category(factor, states, asked)
        return category, category.values(table)
    codes, found = factorize(series)
    levels = plain_levels(found)
    # Arithmetic is done in floats, but C(k // 2) should be named as the integers that it holds.
    from_integers = not any(is_float_dtype(table[column]) for column in factor.columns)
    if from_integers and all(isinstance(one, float) and one.is_integer() for one in levels):
        levels = [int(one) for one in levels]
    return Category(factor, states, levels), codes


def restore_variable(factor: Factor, stored: Mapping[str, Any]) -> Variable:
    states = transforms.states_from_stored(stored["states"])
    if "levels" in stored:
        return Category(factor, states, list(stored["levels"]))
    return Numeric(factor, states, stored["fields"], stored["is_spanning"])


def asked_levels(factor: Factor) -> list[Level] | None:
    """Those of `C(g, levels=[...])`."""
    if (asked := _category_settings(factor).get("levels")) is None:
        return None
    if not (isinstance(asked, list | tuple) and all(isinstance(one, Level) for one in asked)):
        raise SettingsError(f"In {factor.name}: levels must be a list of numbers or of text.")
    return list(dict.fromkeys(asked))


def _basis(factor: Factor, table: pd.DataFrame, states: State) -> dict[Any, Floats]:
    from formulaic.utils.cast import as_columns

    return dict(as_columns(transforms.transform(factor.tree, table, states)))


def category_series(factor: Factor, table: pd.DataFrame, states: State) -> "pd.Series[Any]":
    """The factor's values, inside any `C()`."""
    tree = factor.tree
    inner = tree.args[0] if isinstance(tree, ast.Call) and function_of(tree) == "C" else tree
    return transforms.series_of(inner, table, states)


def _category_settings(factor: Factor) -> dict[str, Any]:
    if not (isinstance(factor.tree, ast.Call) and function_of(factor.tree) == "C"):
        return {}
    arguments, keywords = transforms.settings_of(factor.tree)
    if len(arguments) > 1 or keywords.keys() - {"contrasts", "levels"}:
        raise SettingsError(f"In {factor.name}: C takes a column, a contrast and levels=[...].")
    return keywords | ({"contrasts": arguments[0]} if arguments else {})
