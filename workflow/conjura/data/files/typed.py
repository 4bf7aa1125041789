"""Files that say what each column holds: Parquet, Stata, SPSS and R."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from conjura.core.errors import ConjuraError, DataError, listing, suggest
from conjura.core.limits import require_memory
from conjura.data.files.contents import Bytes
from conjura.data.files.grid import Grid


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
        table = table.reset_index(names=[name or "row" for name in table.index.names])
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
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    cells = file.metadata.num_rows * file.metadata.num_columns
    require_memory(2 * cells, "The table", "Save fewer rows or columns.")
    table = file.read()
    if any(isinstance(kind, pa.BaseExtensionType) for kind in table.schema.types):
        return grid_of(table.to_pandas())
    labels = [name for name in table.column_names if name.startswith("__index_level_")]
    table = table.drop_columns([name for name in labels if pa.types.is_integer(table[name].type)])
    names = ["row" if name in labels else name for name in table.column_names]
    return Grid(names, table.columns, np.arange(1, table.num_rows + 1), "row", is_typed=True)


def _stata(data: Bytes, _sheet: str | None) -> Grid:
    import pyreadstat

    _, about = pyreadstat.read_dta(io.BytesIO(data), metadataonly=True)
    table = pd.read_stata(io.BytesIO(data), convert_categoricals=False)
    return grid_of(_labelled(table, about.variable_value_labels))


def _spss(data: Bytes, _sheet: str | None) -> Grid:
    import pyreadstat

    table, about = pyreadstat.read_sav(io.BytesIO(data), dates_as_pandas_datetime=True)
    assert isinstance(table, pd.DataFrame)
    return grid_of(_labelled(table, about.variable_value_labels))


def _labelled(table: pd.DataFrame, labels: dict[str, dict[Any, str]]) -> pd.DataFrame:
    """Categories where every value has a label; an age whose 90 is "90 or more" stays a number."""
    for name, by_code in labels.items():
        if name in table and table[name].dropna().isin(list(by_code)).all():
            order = list(dict.fromkeys(by_code[code] for code in sorted(by_code, key=_code_order)))
            categories = pd.Categorical(table[name].map(by_code), order)
            table[name] = categories.remove_unused_categories()
    return table


def _code_order(code: float | str) -> tuple[bool, float | str]:
    return isinstance(code, str), code


def _r(data: Bytes, sheet: str | None) -> Grid:
    import rdata

    def stamps(seconds: int) -> Callable[[Any, Any], Any]:
        def convert(values: Any, _attributes: Any) -> Any:
            with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN
                micros = np.ma.filled(values * (1e6 * seconds), np.nan).round()
            return pd.to_datetime(micros, unit="us")

        return convert

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": stamps(86_400), "POSIXct": stamps(1)}
    # Tibbles and data tables are data frames, which rdata would otherwise warn of.
    classes |= dict.fromkeys(["tbl_df", "spec_tbl_df", "data.table"], classes["data.frame"])
    is_single = data[:2] != b"RD"
    parsed = rdata.parser.parse_data(data[:], extension=".rds" if is_single else ".rda")
    found = rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    objects = found if isinstance(found, dict) else {"table": found}
    tables = {str(name): item for name, item in objects.items() if isinstance(item, pd.DataFrame)}
    if not tables:
        raise DataError("it holds no data frame. Save one from R with saveRDS(as.data.frame(x)).")
    if sheet is None and len(tables) > 1:
        raise DataError(f"it holds {listing(tables)}. Choose one with the setting `sheet`.")
    if sheet is not None and sheet not in tables:
        raise DataError(f"it has no table {sheet!r}. {suggest(sheet, tables)}")
    table = tables[sheet or next(iter(tables))]
    is_numbered = table.index.astype(str).str.isdigit().all()
    return grid_of(table.reset_index(drop=True) if is_numbered else table)


_READERS = {"Parquet": _parquet, "Stata": _stata, "SPSS": _spss, "R": _r}
