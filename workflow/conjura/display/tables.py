"""Tables as CSV, JSON and Parquet, with every digit.

A named index is written as leading columns, and an unnamed one is left out.
"""

import itertools
import json
import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from conjura.core.spreadsheets import guard

_ROWS_AT_ONCE = 1 << 16


def csv_text(frame: pd.DataFrame) -> str:
    """One value per cell, in the shortest digits that read back exactly.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. The cells are joined
    in Arrow, as pandas' writer takes five times as long.
    """
    frame = flat(frame)
    header = _csv_safe(pa.array([str(name) for name in frame.columns], pa.string()))
    columns = [
        exact_text(column) if is_numeric_dtype(column) else _csv_safe(exact_text(column))
        for _, column in frame.items()
    ]
    blank = '""' if len(columns) == 1 else ""  # an empty line would be skipped on reading
    blocks = [",".join(header.to_pylist())]
    rows = len(frame) if columns else 0
    for start in range(0, rows, _ROWS_AT_ONCE):
        block = [column.slice(start, _ROWS_AT_ONCE).cast(pa.string()) for column in columns]
        lines = pc.binary_join_element_wise(
            *block, ",", null_handling="replace", null_replacement=blank
        )
        blocks.append(
            pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_py()
        )
    return "\n".join([*blocks, ""])


def json_text(frame: pd.DataFrame) -> str:
    """A list with an object per row. A blank is null; JSON has no infinity, so that is "inf"."""
    frame = flat(frame)
    names = [str(name) for name in frame.columns]
    columns = [_json_values(column) for _, column in frame.items()]
    encode = json.JSONEncoder(ensure_ascii=False).encode
    rows = (encode(dict(zip(names, row, strict=True))) for row in zip(*columns, strict=True))
    return "[\n" + ",\n".join(rows) + "\n]\n"


def parquet_bytes(frame: pd.DataFrame) -> bytes:
    """Each column with its type, and text as it stands. A column of mixed types becomes text.

    Parquet needs distinct names, so a second `x` is written as `x.1`, as pandas reads it from CSV.
    """
    columns: dict[str, pd.Series[Any]] = {}
    for name, column in flat(frame).reset_index(drop=True).items():
        names = itertools.chain([str(name)], (f"{name}.{n}" for n in itertools.count(1)))
        columns[next(free for free in names if free not in columns)] = _of_one_type(column)
    return pd.DataFrame(columns).to_parquet(index=False)


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    is_named = any(name is not None for name in frame.index.names)
    return frame.reset_index(allow_duplicates=True) if is_named else frame


def _of_one_type(column: "pd.Series[Any]") -> "pd.Series[Any]":
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if values.dtype == object:
        try:
            pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            return column.astype(object).map(_object_text, na_action="ignore").astype("str")
    return column


def exact_text(column: "pd.Series[Any]") -> pa.Array:
    """Each cell as text that loses nothing; null where it is blank."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return exact_text(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if column.dtype == object:
        column = column.map(_object_text, na_action="ignore").astype("str")
    elif column.dtype.kind in "mM":
        # Formatting a date is slow, and a table of many series repeats the same few.
        codes, distinct = pd.factorize(column)
        text = pa.array(distinct.astype("str"), pa.large_string())
        return text.take(pa.array(codes, mask=codes < 0))
    elif not is_numeric_dtype(column):
        column = column.astype("str")
    values = pa.array(column, from_pandas=True).cast(pa.large_string())
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _object_text(cell: object) -> str:
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)


def _csv_safe(text: pa.Array) -> pa.Array:
    distinct = text.dictionary_encode()
    values = guard(distinct.dictionary)
    # Some spreadsheets split at semicolons and tabs, so those are quoted too.
    quoted = pc.replace_substring_regex(pc.replace_substring(values, '"', '""'), "(?s)^.+", r'"\0"')
    values = pc.if_else(pc.match_substring_regex(values, '[,;"\t\r\n]'), quoted, values)
    return values.take(distinct.indices)


def _json_values(column: "pd.Series[Any]") -> list[object]:
    def value(cell: object, text: str | None) -> object:
        cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        is_plain = isinstance(cell, int) or (isinstance(cell, float) and math.isfinite(cell))
        return cell if is_plain else text

    return list(map(value, column.tolist(), exact_text(column).to_pylist()))
