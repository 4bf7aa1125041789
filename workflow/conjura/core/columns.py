"""The check that every function makes on the columns that it is about to use."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NotRequired, TypedDict, TypeVar

import pandas as pd
from pandas.api.types import is_numeric_dtype, is_string_dtype

from conjura.core.errors import DataError, about, no_column

DOUBTS = "conjura.doubts"
"""Key in `DataFrame.attrs`: column name to the reader's `Doubt` about it."""

_AS_READ = "conjura.columns"
_NUMBER = r"\s*[-+−]?[$€£]?(\d[\d,.]*|[.,]\d+)([eE][-+]?\d+)?\s*%?\s*"
# A leading zero, a telephone's plus or more digits than an integer holds marks an identifier.
IDENTIFIER = r"0\d{2,}|\+\d{10,}|\d{19,}"
_SAMPLE = 2_000

Name = TypeVar("Name")


class Doubt(TypedDict):
    """Why a column cannot be trusted. It lapses once the cells that caused it are gone."""

    message: str
    codes: NotRequired[list[float]]
    """The numbers that seem to mean missing."""
    strays: NotRequired[list[str]]
    """The text cells that are not numbers or dates as the others are."""
    pattern: NotRequired[str]
    """What the text cells that could be read in two ways look like."""


def as_names(names: str | Iterable[Name]) -> list[Name | str]:
    """A list of names, of which a user may give a single one bare."""
    return [names] if isinstance(names, str) else list(names)


def require_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise if a column is absent or repeated, or the reader's doubt about it still stands."""
    if not isinstance(table, pd.DataFrame):
        raise DataError(
            "Expected a DataFrame of pandas or Polars, or an Arrow table, not "
            f"{type(table).__name__}. Read a file with conjura.read_table."
        )
    for name in names:
        if name not in table.columns:
            raise DataError(no_column(name, table.columns))
        if not isinstance(table.columns.get_loc(name), int):
            raise DataError(f"More than one column is named {name!r}. Rename all but one.")
        if message := doubt_about(table, name):
            raise DataError(message)


def require_used(table: pd.DataFrame, used: Mapping[str, list[str]], where: str = "") -> None:
    """`require_columns` for the columns of each key, with the key's path in any error."""
    for key, names in used.items():
        with about(f"{where}.{key}" if where else key):
            require_columns(table, names)


def doubt_about(table: pd.DataFrame, name: str) -> str | None:
    """The reader's message about a column, if the cells that caused it are still there."""
    doubts: dict[str, Doubt] = table.attrs.get(DOUBTS, {})
    if name in doubts:
        return doubts[name]["message"] if _stands(doubts[name], table[name]) else None
    if not doubts or name in json.loads(table.attrs.get(_AS_READ, "[]")):
        return None
    # A new name may be a doubtful column that was renamed or copied in pandas.
    for doubt in doubts.values():
        if _stands(doubt, table[name]):
            return f"{name!r} comes from a doubtful column. {doubt['message']}"
    return None


def set_doubts(table: pd.DataFrame, doubts: dict[str, Doubt]) -> None:
    """Record which of the table's present columns are in doubt; the others are then cleared."""
    table.attrs.pop(DOUBTS, None)
    table.attrs.pop(_AS_READ, None)
    if doubts:
        # As one string, since pandas deep-copies `attrs` in every operation.
        table.attrs |= {DOUBTS: doubts, _AS_READ: json.dumps([str(name) for name in table])}


def _stands(doubt: Doubt, column: "pd.Series[Any]") -> bool:
    if "codes" in doubt:
        return is_numeric_dtype(column) and bool(column.isin(doubt["codes"]).any())
    if not is_string_dtype(column.dtype):
        return False
    if "strays" in doubt:
        return bool(column.isin(doubt["strays"]).any())
    return bool(column.astype("str").str.fullmatch(doubt["pattern"]).any())


def refuse_numbers_as_text(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise if a column that is about to become categories is mostly numbers held as text."""
    for name in names:
        if not is_string_dtype(table[name].dtype):
            continue
        cells = table[name].dropna()
        cells = cells.iloc[:: len(cells) // _SAMPLE + 1].astype("str")
        is_number = cells.str.fullmatch(_NUMBER)
        are_codes = cells.str.fullmatch(IDENTIFIER).any() and cells.str.len().nunique() == 1
        are_phones = cells.str.fullmatch(r"\+\d{10,}").any()
        if 2 * is_number.sum() <= len(cells) or are_codes or are_phones:
            continue
        others = cells[~is_number]
        if len(others) and others.str.fullmatch(r"\d\+").all() and cells.str.len().max() <= 2:
            continue  # a short count with an open top, as in 0, 1, 2, 3+
        stray = f", beside {others.iloc[0]!r}" if len(others) else ""
        raise DataError(
            f"Column {name!r} holds numbers as text, such as {cells[is_number].iloc[0]!r}{stray}. "
            "Convert it with pandas.to_numeric. If they are categories, say so with "
            ".astype('category'), or name the column in the reader's setting `text`."
        )
