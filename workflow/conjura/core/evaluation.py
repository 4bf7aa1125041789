"""Work out a filter or a derived column by walking its checked tree; nothing goes to `eval`.

A blank stays blank: `x > 3` is neither true nor false where x is missing.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from conjura.core.columns import require_columns
from conjura.core.errors import DataError
from conjura.core.expressions import (
    ARITHMETIC,
    CONSTANTS,
    DATE_PARTS,
    dotted_name,
    parse_expression,
)

_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ISO_DATE = re.compile(r"\d{4}($|[-/]\d)")


def evaluate(text: str, table: pd.DataFrame) -> "pd.Series[Any]":
    """The value of `text` in each row: floats for arithmetic, nullable booleans for conditions."""
    expression = parse_expression(text)
    require_columns(table, expression.columns)
    return evaluate_tree(expression.tree, table, text)


def evaluate_tree(tree: ast.expr, table: pd.DataFrame, text: str) -> "pd.Series[Any]":
    """As `evaluate`, for a tree that has passed the allow-list. An error quotes `text`."""
    try:
        with np.errstate(all="ignore"):
            value = _value(tree, table)
        if isinstance(value, list):
            raise TypeError("a list is not a column")
        return pd.Series(value, index=table.index).rename(None)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"Cannot work out {text!r}: {error}.") from None


def _value(node: ast.expr, table: pd.DataFrame) -> Any:
    match node:
        case ast.Name(name):
            return table[name]
        case ast.Constant(value):
            return np.nan if value is None else value
        case ast.Attribute():
            return CONSTANTS[dotted_name(node)]
        case ast.List(items) | ast.Tuple(items):
            return [_value(item, table) for item in items]
        case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
            return ~_condition(_value(operand, table))
        case ast.UnaryOp(sign, operand):
            number = _number(_value(operand, table))
            return -number if isinstance(sign, ast.USub) else number
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as sign, right):
            return _combine(isinstance(sign, ast.BitAnd), [left, right], table)
        case ast.BoolOp(sign, parts):
            return _combine(isinstance(sign, ast.And), parts, table)
        case ast.BinOp(left, sign, right):
            first, second = _value(left, table), _value(right, table)
            if isinstance(sign, ast.Sub) and _holds_dates(first) and _holds_dates(second):
                return (first - second) / pd.Timedelta(days=1)
            return ARITHMETIC[type(sign)](_number(first), _number(second))
        case ast.Compare(left, signs, others):
            sides = [_value(side, table) for side in (left, *others)]
            return reduce(operator.and_, map(_compare, sides, signs, sides[1:]))
    assert isinstance(node, ast.Call)
    name = dotted_name(node.func).removeprefix("np.")
    return _call(name, *(_value(argument, table) for argument in node.args))


def _holds_dates(value: Any) -> bool:
    return isinstance(value, pd.Series) and is_datetime64_any_dtype(value)


def _holds_numbers(value: Any) -> bool:
    if not isinstance(value, pd.Series):
        return isinstance(value, int | float)
    is_category = isinstance(value.dtype, pd.CategoricalDtype)
    return is_numeric_dtype(value.cat.categories if is_category else value)


def _describe(value: Any) -> str:
    if not isinstance(value, pd.Series):
        return repr(value)
    return "a part of it" if value.name is None else f"column {value.name!r}"


def _number(value: Any) -> Any:
    """Floats, since integers would overflow without a sign of it."""
    if not _holds_numbers(value):
        raise TypeError(f"{_describe(value)} does not hold numbers")
    return value.astype(float) if isinstance(value, pd.Series) else np.float64(value)


def _condition(value: Any) -> "pd.Series[bool]":
    if not (isinstance(value, pd.Series) and is_bool_dtype(value)):
        raise TypeError(
            f"{_describe(value)} is not true or false. Write conditions as `x > 1 and y == 2`"
        )
    return value.astype("boolean")


def _combine(needs_all: bool, parts: list[ast.expr], table: pd.DataFrame) -> Any:
    conditions = (_condition(_value(part, table)) for part in parts)
    return reduce(operator.and_ if needs_all else operator.or_, conditions)


def _kind(value: Any) -> str:
    if _holds_numbers(value):
        return "numbers"
    return {"M": "dates", "m": "times"}.get(pd.Series(value).dtype.kind, "text")


def _like(value: Any, column: Any) -> Any:
    """Quoted text as a value of the column that it is compared with."""
    if not (isinstance(value, str) and isinstance(column, pd.Series)):
        return value
    if _holds_dates(column):
        if not _ISO_DATE.match(value):  # pandas would take 01/02/2020 for 2 January
            raise ValueError(f"{value!r} is not a date written year first, as '2020-01-31'")
        stamp = pd.Timestamp(value)
        return stamp if stamp.tz else stamp.tz_localize(column.dt.tz)
    if column.dtype.kind == "m":
        lacks_seconds = value.count(":") == 1
        return pd.Timedelta(f"{value}:00" if lacks_seconds else value)
    return value


def _compare(left: Any, sign: ast.cmpop, right: Any) -> Any:
    if isinstance(sign, ast.In | ast.NotIn):
        if not (isinstance(right, list) and right):
            raise TypeError("`in` takes a list of values, such as ['a', 'b']")
        found = reduce(operator.or_, (_compare(left, ast.Eq(), item) for item in right))
        return found if isinstance(sign, ast.In) else ~found
    if any(isinstance(side, float) and np.isnan(side) for side in (left, right)):
        raise TypeError("nothing equals a blank. Write blank(x) or not blank(x)")
    left, right = _like(left, right), _like(right, left)
    if isinstance(right, list) or _kind(left) != _kind(right):
        raise TypeError(
            f"{_describe(left)} and {_describe(right)} are not of one kind. "
            "Quote text and dates ('2020-01-31'), and leave numbers bare"
        )
    result = _COMPARISONS[type(sign)](left, right)
    if not isinstance(result, pd.Series):
        return result
    blank = np.asarray(pd.isna(left)) | np.asarray(pd.isna(right))
    truths = pd.arrays.BooleanArray(result.to_numpy(bool, na_value=False), blank)
    return pd.Series(truths, result.index, copy=False)


def _call(name: str, first: Any, *others: Any) -> Any:
    if name == "I":
        return first
    if name == "blank":
        return first.isna()
    if name in DATE_PARTS:
        if not _holds_dates(first):
            raise TypeError(f"{_describe(first)} does not hold dates")
        return first.dt.day_of_week + 1 if name == "weekday" else getattr(first.dt, name)
    if name == "where":
        test = _condition(first)
        chosen, other = (pd.Series(side, index=test.index) for side in others)
        if _holds_numbers(chosen) and _holds_numbers(other):
            chosen, other = _number(chosen), _number(other)
        else:
            chosen, other = chosen.astype(object), other.astype(object)
        return chosen.where(test.fillna(False), other).mask(test.isna()).infer_objects()
    if name == "round":
        return np.round(_number(first), int(others[0]) if others else 0)
    return getattr(np, name)(*map(_number, (first, *others)))
