"""The levels of a category and each row's code, in the one order that every model uses.

A pandas Categorical keeps the order of its categories, and anything else is sorted. A level that
never occurs is left out. The first level is the baseline.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Integers
from conjura.core.errors import DataError, listing

Level = str | int | float | bool


def factorize(values: "pd.Series[Any]") -> tuple[Integers, list[Any]]:
    """Each row's place among the levels, or -1 for a blank, and the levels that occur."""
    try:
        codes, found = pd.factorize(values, sort=True)
    except TypeError:
        raise DataError(
            f"{values.name!r} holds values that cannot be categories, such as lists."
        ) from None
    return codes, found.tolist()


def level_codes(values: "pd.Series[Any]", levels: Sequence[Any]) -> Integers:
    """Each row's place among levels that were found earlier; -1 for a blank or a new level.

    A value that equals no level is matched by its text, as one file's 1 is another's "1".
    """
    codes, found = factorize(values)
    by_value = {level: place for place, level in enumerate(levels)}
    places = [by_value.get(value, -1) for value in found]
    if -1 in places:
        by_text = {_text(level): place for place, level in enumerate(levels)}
        places = [by_value.get(value, by_text.get(_text(value), -1)) for value in found]
    return np.array([*places, -1])[codes]


def known_codes(values: "pd.Series[Any]", levels: Sequence[Any], name: str) -> Integers:
    """As `level_codes`, but a new level is an error, which begins with `name`: "Column 'g'"."""
    codes = level_codes(values, levels)
    if (codes < 0).any() and len(new := values[(codes < 0) & values.notna().to_numpy()]):
        raise DataError(
            f"{name} has the level {new.tolist()[0]!r} in row {new.index[0]}, but the fit knows "
            f"only {listing(levels)}. Recode it, or fit again with rows that have it."
        )
    return codes


def plain_levels(levels: Sequence[Any]) -> list[Level]:
    """Levels as JSON holds them. A date, say, becomes its text, by which it is still matched."""
    items = (level.item() if isinstance(level, np.generic) else level for level in levels)
    return [level if isinstance(level, Level) else str(level) for level in items]


def _text(level: object) -> str:
    return str(level).removesuffix(".0")
