"""What kind of thing a response is, and its values as a family needs them."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from conjura.core.arrays import Floats
from conjura.core.columns import refuse_numbers_as_text
from conjura.core.errors import DataError, SettingsError, listing
from conjura.design import transforms
from conjura.design.levels import Level
from conjura.design.syntax import Factor, function_of
from conjura.design.variables import (
    Category,
    Numeric,
    Variable,
    asked_levels,
    category_series,
    learn_category,
)

ResponseKind = Literal["binary", "ordinal", "nominal", "two_numbers", "count", "continuous"]
ResponseCoding = Literal["numbers", "binary", "ordinal"]


def response_kind(response: Factor, table: pd.DataFrame) -> ResponseKind:
    """What the response holds, blanks aside, so that a family can be chosen.

    `binary` is a boolean, 0 and 1, or text or a category of two levels. More levels are `ordinal`
    if they have an order, and otherwise `nominal`. Other numbers are `two_numbers` if they take
    two values, and a `count` if they are whole and not negative.
    """
    series = _series(response, table)
    if infer_dtype(series) == "boolean":
        return "binary"
    if function_of(response.tree) != "C" and transforms.holds_numbers(series):
        return _kind_of_numbers(transforms.as_numbers(series, response.name))
    if len(learn_category(response, table)[0].levels) == 2:
        return "binary"
    refuse_numbers_as_text(series.to_frame(response.name), [response.name])
    return "ordinal" if _is_ordered(response, series) else "nominal"


def learn_response(response: Factor, table: pd.DataFrame, coding: ResponseCoding) -> Variable:
    """Numbers as they are, or a category: the event second if binary, in order if ordinal."""
    series = _series(response, table)
    if coding == "numbers":
        if function_of(response.tree) == "C":
            raise SettingsError(f"The response {response.name} must be one column of numbers.")
        return Numeric(response)
    category, _ = learn_category(response, table)
    levels, name = category.levels, response.name
    if coding == "binary":
        if levels and set(levels) <= {0, 1} and asked_levels(response) is None:
            both: list[Level] = [False, True] if isinstance(levels[0], bool) else [0, 1]
            return Category(response, category.states, both)
        if len(levels) != 2:
            raise DataError(
                f"A binary response has two values, but {name!r} has {len(levels):,}: "
                f"{listing(levels, 5)}. Write the event as a condition, such as I(y > 0), or, "
                "for numbers of successes, give `trials`."
            )
    elif len(levels) < 2:
        raise DataError(f"An ordinal response needs two levels or more, but {name!r} has fewer.")
    elif len(levels) > 2 and not (_is_ordered(response, series) or _are_numbers(levels)):
        raise DataError(
            f"The levels of {name!r}, {listing(levels, 5)}, have no order. Make the column an "
            "ordered category, or give the order in the formula: C(y, levels=['low', 'high']) ~ x."
        )
    return category


def response_values(variable: Variable, table: pd.DataFrame) -> Floats:
    """The numbers, or a category's codes from 0, with NaN for a blank."""
    if isinstance(variable, Numeric):
        return variable.values(table)[:, 0]
    codes = variable.values(table)
    return np.where(codes < 0, np.nan, codes)


def _series(response: Factor, table: pd.DataFrame) -> "pd.Series[Any]":
    if function_of(response.tree) in transforms.BASES:
        raise SettingsError(f"The response {response.name} must be one column of numbers.")
    return category_series(response, table, {})


def _are_numbers(levels: list[Level]) -> bool:
    return not any(isinstance(level, str) for level in levels)


def _is_ordered(response: Factor, series: "pd.Series[Any]") -> bool:
    return bool(getattr(series.dtype, "ordered", False)) or asked_levels(response) is not None


def _kind_of_numbers(numbers: Floats) -> ResponseKind:
    numbers = numbers[~np.isnan(numbers)]
    low, high = numbers.min(initial=np.inf), numbers.max(initial=-np.inf)
    if low < high and ((numbers == low) | (numbers == high)).all():
        return "binary" if (low, high) == (0, 1) else "two_numbers"
    return "count" if low >= 0 and (numbers == np.floor(numbers)).all() else "continuous"
