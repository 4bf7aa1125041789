"""A table's columns, checked for blanks and split by group."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Integers
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, LimitError, suggest
from conjura.core.scalars import SWITCHES, as_cell
from conjura.design.levels import factorize


def require_filled(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise unless these columns have rows, and a value in each."""
    for name in names:
        require_columns(table, [name])
        if blanks := int(table[name].isna().sum()):
            raise DataError(
                f"Column {name!r} is blank in {blanks:,} of {len(table):,} rows. To leave those "
                f"out, add the step `drop_blanks: [{name}]` to the study's data."
            )
    if table.empty:
        raise DataError("The table has no rows.")


def label(value: object) -> str:
    """A category as text: the code 1.0 is `1`, and a date has no time of midnight."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def spelled(written: bool | float | str, labels: list[str], column: str) -> list[str]:
    """The labels that a value in the config stands for."""
    found = as_cell(written, labels)
    if found not in labels:
        raise DataError(
            f"Column {column!r} never holds {label(written)!r}. {suggest(written, labels)}"
        )
    if str(written).lower() in SWITCHES:  # yes stands for Yes and YES too
        return [text for text in labels if text.lower() == str(found).lower()]
    return [str(found)]


def rows_by_group(table: pd.DataFrame, by: str | None) -> dict[str, Integers | slice]:
    """The positions of each group's rows, with the groups in order. Without `by`, one group."""
    if by is None:
        return {"": slice(None)}
    codes, values = factorize(table[by])
    if len(values) > limits.GROUPS:
        raise LimitError(
            f"Column {by!r} has {len(values):,} different values; the limit is {limits.GROUPS:,} "
            "groups. Is it an identifier, or a measurement?"
        )
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(map(label, values), parts, strict=True))
