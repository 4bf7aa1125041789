"""A group term such as `(1 + x | g)`: each row's group, and the effects that vary by group."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from conjura.core.arrays import Integers
from conjura.core.columns import require_columns
from conjura.core.errors import DataError
from conjura.design.levels import Level, level_codes
from conjura.design.right_side import RightSide
from conjura.design.syntax import Factor, GroupSyntax, columns_of
from conjura.design.variables import Category, category_series, learn_category, restore_variable


@dataclass(frozen=True)
class GroupTerm:
    name: str
    """The grouping, as `g` or `a:b`."""
    grouping: list[Category]
    cells: Integers
    """For each level of the term, its code in each category of the grouping."""
    effects: RightSide
    """Its `terms` name the effects, and its `matrix` gives their columns."""
    correlated: bool

    @classmethod
    def learn(cls, syntax: GroupSyntax, table: pd.DataFrame) -> "GroupTerm":
        name = syntax.name
        learned = [learn_category(factor, table) for factor in syntax.grouping]
        codes = pd.DataFrame({place: codes for place, (_, codes) in enumerate(learned)})
        if len(blank := np.flatnonzero(codes.to_numpy().min(axis=1) < 0)):
            raise DataError(f"The group {name!r} is blank in row {table.index[blank[0]]}.")
        cells = codes.drop_duplicates().sort_values(list(codes.columns)).to_numpy(np.intp)
        if len(cells) == 1:
            raise DataError(
                f"The group {name!r} has one level, so nothing can vary between its levels. "
                "Leave its term out."
            )
        if len(cells) == len(table):
            raise DataError(
                f"The group {name!r} has a level for every row, so its effects cannot be told "
                "from the rows' own noise. Group by a column whose values repeat."
            )
        effects = RightSide.learn(syntax.effects, table)
        return cls(name, [category for category, _ in learned], cells, effects, syntax.correlated)

    @cached_property
    def levels(self) -> list[Level]:
        """Those that occur, in order. A level of `a:b` is text such as `north:3`."""
        pairs = zip(self.grouping, self.cells.T.tolist(), strict=True)
        labels = [[category.levels[code] for code in codes] for category, codes in pairs]
        if len(labels) == 1:
            return labels[0]
        return [":".join(map(str, cell)) for cell in zip(*labels, strict=True)]

    @property
    def factors(self) -> list[Factor]:
        return [variable.factor for variable in (*self.effects.variables, *self.grouping)]

    def codes(self, table: pd.DataFrame) -> Integers:
        """Each row's place among the levels, or -1 for a new group or a blank."""
        require_columns(table, columns_of(category.factor for category in self.grouping))
        codes = [
            level_codes(category_series(one.factor, table, one.states), one.levels)
            for one in self.grouping
        ]
        known = pd.MultiIndex.from_arrays(list(self.cells.T))
        return known.get_indexer(pd.MultiIndex.from_arrays(codes))

    def to_stored(self) -> dict[str, Any]:
        return {
            "grouping": [category.to_stored() for category in self.grouping],
            "cells": self.cells.T.tolist(),
            "effects": self.effects.to_stored(),
        }

    @classmethod
    def from_stored(cls, syntax: GroupSyntax, stored: Mapping[str, Any]) -> "GroupTerm":
        pairs = zip(syntax.grouping, stored["grouping"], strict=True)
        grouping = [cast(Category, restore_variable(factor, given)) for factor, given in pairs]
        cells = np.array(stored["cells"], dtype=np.intp).T
        effects = RightSide.from_stored(stored["effects"])
        return cls(syntax.name, grouping, cells, effects, syntax.correlated)
