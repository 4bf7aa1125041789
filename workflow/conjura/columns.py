"""The check that every function makes on the columns that it is about to use."""

from collections.abc import Iterable

import pandas as pd

from conjura.errors import DataError, suggest

DOUBTS = "conjura.doubts"
"""Key in `DataFrame.attrs`: column name to the reader's message on why it cannot be trusted."""


def require_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise if a column is absent or repeated, or the reader left a doubt about it."""
    if not isinstance(table, pd.DataFrame):
        raise DataError(
            f"Expected a pandas DataFrame, not {type(table).__name__}. "
            "Read a file with conjura.read_table."
        )
    doubts = table.attrs.get(DOUBTS, {})
    for name in names:
        if name not in table.columns:
            raise DataError(f"There is no column {name!r}. {suggest(name, table.columns)}")
        if not isinstance(table.columns.get_loc(name), int):
            raise DataError(f"More than one column is named {name!r}. Rename all but one.")
        if name in doubts:
            raise DataError(doubts[name])
