"""Files that say what each column holds: Parquet, Stata, SPSS and R."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat

from conjura.core.errors import ConjuraError, DataError
from conjura.core.limits import require_memory
from conjura.data.files.contents import Bytes, arrow_buffer
from conjura.data.files.labelled import categories
from conjura.data.grid import FAULTS, Grid

_SPSS_TIME = re.compile(r"[AEJS]?DATE|MOYR|QYR|WKYR|YMDHMS|(?P<span>[DM]?TIME)")
_SPSS_EPOCH = np.datetime64("1582-10-14", "us")


def read_typed(kind: str, data: Bytes, sheet: str | None) -> Grid:
    try:
        return _READERS[kind](data, sheet)
    except (ConjuraError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise DataError(f"it is not a whole {kind} file ({error}). Save it again.") from None


def grid_of(table: pd.DataFrame) -> Grid:
    """A frame's columns, after its row labels if it has any."""
    if table.index.names != [None] or not pd.api.types.is_integer_dtype(table.index):
        names = [name or "row" for name in table.index.names]
        is_copy = all(name in table for name in table.index.names)  # set_index(drop=False)
        table = table.reset_index(names=names, drop=is_copy, allow_duplicates=True)
    columns = [pa.chunked_array(_cells(column)) for _, column in table.items()]
    return Grid(
        [str(name) for name in table.columns],
        columns,
        np.arange(1, len(table) + 1),
        "row",
        is_typed=True,
    )


def _cells(column: "pd.Series[Any]") -> Any:
    try:
        cells = pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        cells = pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    if isinstance(column.dtype, pd.PeriodDtype):
        cells = pa.array(column.dt.to_timestamp())
    return cells if isinstance(cells, pa.ChunkedArray) else [cells]


def _parquet(data: Bytes, _sheet: str | None) -> Grid:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(arrow_buffer(data)))
    cells = file.metadata.num_rows * file.metadata.num_columns
    require_memory(2 * cells, "The table", "Save fewer rows or columns.")
    table = file.read()
    # pandas stores an evenly spaced index as its start and step alone.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    is_range = any(isinstance(level, dict) and level["name"] for level in index)
    if is_range or any(isinstance(kind, pa.BaseExtensionType) for kind in table.schema.types):
        return grid_of(table.to_pandas())
    labels = [name for name in table.column_names if name.startswith("__index_level_")]
    table = table.drop_columns([name for name in labels if pa.types.is_integer(table[name].type)])
    names = ["row" if name in labels else name for name in table.column_names]
    return Grid(names, table.columns, np.arange(1, table.num_rows + 1), "row", is_typed=True)


def _stata(data: Bytes, _sheet: str | None) -> Grid:
    _, about = pyreadstat.read_dta(io.BytesIO(data), metadataonly=True)
    return _labelled(pd.read_stata(io.BytesIO(data), convert_categoricals=False), about)


def _spss(data: Bytes, _sheet: str | None) -> Grid:
    """Dates are converted here, as pyreadstat leaves months, quarters and weeks in seconds."""
    table, about = pyreadstat.read_sav(io.BytesIO(data), disable_datetime_conversion=True)
    assert isinstance(table, pd.DataFrame)
    for name, form in about.original_variable_types.items():
        if found := _SPSS_TIME.match(form or ""):
            spans = (1e6 * table[name].to_numpy(float)).round().astype("timedelta64[us]")
            table[name] = spans if found["span"] else _SPSS_EPOCH + spans
    return _labelled(table, about)


def _labelled(table: pd.DataFrame, about: Any) -> Grid:
    for name, labels in about.variable_value_labels.items():
        if name in table:
            table[name] = categories(table[name], labels)
    return grid_of(table)


def _r(data: Bytes, sheet: str | None) -> Grid:
    from conjura.data.files.r import read_r

    return replace(grid_of(read_r(data[:], sheet)), faults=FAULTS)


_READERS = {"Parquet": _parquet, "Stata": _stata, "SPSS": _spss, "R": _r}
