"""The two kinds of variable in a design, each with what it learned from the first rows."""

import ast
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
from conjura.design.syntax import Factor, function_of
from conjura.design.transforms import State

Level = str | int | float | bool

# Taking a column from pandas costs as much as copying this many cells, so a short table is copied.
_CELLS_PER_LOOKUP, _LOOKUPS_PER_SELECTION = 10_000, 6


@dataclass(frozen=True)
class Numeric:
    """One column of numbers, or the several of a spline or polynomial."""

    atom: Factor
    states: State = field(default_factory=dict)
    fields: list[str] | None = None
    """What tells a basis's columns apart."""
    is_spanning: bool = False

    def names(self, reduced: bool) -> list[str]:
        if self.fields is None:
            return [self.atom.name]
        return [f"{self.atom.name}[{part}]" for part in self.fields[reduced:]]

    def values(self, table: pd.DataFrame) -> Floats:
        """An array of (rows, columns)."""
        if self.fields is not None:
            return np.array(list(_basis(self.atom, table, self.states).values())).T
        series = transforms.series_of(self.atom.tree, table, self.states)
        return transforms.as_numbers(series, self.atom.name)[:, None]

    def encode(self, values: Floats, reduced: bool) -> Floats:
        return values[:, 1:] if reduced else values


@dataclass(frozen=True)
class Category:
    atom: Factor
    states: State
    levels: list[Level]
    is_spanning = True

    def names(self, reduced: bool) -> list[str]:
        if reduced and self._contrast:
            return self._contrast.names
        return [f"{self.atom.name}[{'T.' * reduced}{level}]" for level in self.levels[reduced:]]

    def values(self, table: pd.DataFrame) -> Integers:
        """Each row's place among the levels, or -1 for a blank."""
        codes, found = _factorise(_category_series(self.atom, table, self.states))
        # A reader may give 1 in one file and "1" in another.
        places: dict[Level, int] = {str(level): at for at, level in enumerate(self.levels)}
        places |= {level: at for at, level in enumerate(self.levels)}
        known = np.array([*(places.get(one, places.get(str(one), -1)) for one in found), -1])
        if len(unseen := np.flatnonzero(known[:-1] < 0)):
            row = table.index[int(np.argmax(codes == unseen[0]))]
            raise DataError(
                f"Column {listing(self.atom.columns)} has the level {found[unseen[0]]!r} in row "
                f"{row}, but the fit knows only {listing(self.levels)}. Recode it, or fit again "
                "with rows that have it."
            )
        return known[codes]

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
        given = _category_settings(self.atom).get("contrasts")
        if given is None or len(self.levels) < 2:
            return None
        from formulaic.transforms.contrasts import Contrasts, CustomContrasts

        try:
            contrast = given if isinstance(given, Contrasts) else CustomContrasts(given)
            form = contrast.get_factor_format(self.levels, True)
            coding = contrast.get_coding_matrix(self.levels, True)
        except (LookupError, TypeError, ValueError):
            raise SettingsError(
                f"The contrast in {self.atom.name} does not suit the levels {listing(self.levels)}."
            ) from None
        names = [form.format(name=self.atom.name, field=part) for part in coding.columns]
        return _Contrast(names, np.asarray(coding, dtype=float))


class _Contrast(NamedTuple):
    names: list[str]
    matrix: Floats
    """A row for each level."""


Variable = Numeric | Category


def learn(atoms: list[Factor], table: pd.DataFrame) -> list[tuple[Variable, Any]]:
    """Each variable, and its values in these rows."""
    ready: dict[str, Floats] = {}
    if table.size < _CELLS_PER_LOOKUP * (len(atoms) - _LOOKUPS_PER_SELECTION):
        floats = table.select_dtypes(np.float64)
        columns = floats.to_numpy(dtype=float, na_value=np.nan).T[:, :, None]
        ready = dict(zip(floats.columns.tolist(), columns, strict=True))
    return [
        (Numeric(atom), ready[atom.tree.id])
        if isinstance(atom.tree, ast.Name) and atom.tree.id in ready
        else _learn(atom, table)
        for atom in atoms
    ]


def _learn(atom: Factor, table: pd.DataFrame) -> tuple[Variable, Any]:
    states: State = {}
    name = function_of(atom.tree)
    if name in transforms.BASES:
        if not (basis := _basis(atom, table, states)):
            raise SettingsError(f"{atom.name} makes no columns. Give it a higher degree.")
        columns = np.array(list(basis.values())).T
        # A spline whose columns add up to 1 leaves one out beside an intercept, as a category does.
        spans = name in transforms.SPLINES and np.allclose(columns.sum(axis=1), 1, 0, 1e-9)
        spans = spans and (name != "bs" or 0 in basis)
        return Numeric(atom, states, [str(part) for part in basis], spans), columns
    series = _category_series(atom, table, states)
    if name != "C":
        if transforms.holds_numbers(series):
            return Numeric(atom, states), transforms.as_numbers(series, atom.name)[:, None]
        if series.dtype.kind in "mMc":
            raise DataError(
                f"{atom.name!r} holds {series.dtype} values, not numbers. For dates, use a part "
                f"such as year({atom.name}), or days since another column: I(end - start)."
            )
        refuse_numbers_as_text(series.to_frame(atom.name), [atom.name])
    category = Category(atom, states, _levels(atom, series, table))
    return category, category.values(table)


def _basis(atom: Factor, table: pd.DataFrame, states: State) -> dict[Any, Floats]:
    from formulaic.utils.cast import as_columns

    return dict(as_columns(transforms.transform(atom.tree, table, states)))


def _category_series(atom: Factor, table: pd.DataFrame, states: State) -> "pd.Series[Any]":
    tree = atom.tree
    inner = tree.args[0] if isinstance(tree, ast.Call) and function_of(tree) == "C" else tree
    return transforms.series_of(inner, table, states)


def _category_settings(atom: Factor) -> dict[str, Any]:
    if not (isinstance(atom.tree, ast.Call) and function_of(atom.tree) == "C"):
        return {}
    arguments, keywords = transforms.settings_of(atom.tree)
    if len(arguments) > 1 or keywords.keys() - {"contrasts", "levels"}:
        raise SettingsError(f"In {atom.name}: C takes a column, a contrast and levels=[...].")
    return keywords | ({"contrasts": arguments[0]} if arguments else {})


def _factorise(series: "pd.Series[Any]") -> tuple[Integers, list[Level]]:
    try:
        codes, found = pd.factorize(series, sort=True)
    except TypeError:
        raise DataError(f"{series.name!r} holds values that cannot be categories.") from None
    plain = (one.item() if isinstance(one, np.generic) else one for one in found.tolist())
    return codes, [one if isinstance(one, Level) else str(one) for one in plain]


def _levels(atom: Factor, series: "pd.Series[Any]", table: pd.DataFrame) -> list[Level]:
    """Those that were asked for, or else those that occur, in the column's own order."""
    if (asked := _category_settings(atom).get("levels")) is not None:
        if not (isinstance(asked, list | tuple) and all(isinstance(one, Level) for one in asked)):
            raise SettingsError(f"In {atom.name}: levels must be a list of numbers or of text.")
        return list(dict.fromkeys(asked))
    levels = _factorise(series)[1]
    if len(levels) > DESIGN_COLUMNS:
        raise LimitError(
            f"Column {listing(atom.columns)} has {len(levels):,} different values, and as a "
            f"category each would be a column of the design; the limit is {DESIGN_COLUMNS:,}. "
            "If it is an ID, leave it out of the formula."
        )
    from_integers = not any(is_float_dtype(table[column]) for column in atom.columns)
    if from_integers and all(isinstance(one, float) and one.is_integer() for one in levels):
        return [int(one) for one in levels]
    return levels
