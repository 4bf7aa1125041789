"""Data frames and time series saved by R."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import rdata

from conjura.core.errors import DataError, listing, suggest
from conjura.data.files.labelled import categories
from conjura.data.grid import UNREADABLE

_Attributes = Mapping[str, Any]


def read_r(data: bytes, sheet: str | None) -> pd.DataFrame:
    classes: dict[str | bytes, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": _data_frame,
        "Date": _instants(86_400),
        "POSIXct": _instants(1),
        "hms": lambda seconds, _: pd.to_timedelta(_floats(seconds), unit="s"),
        "integer64": _long_integers,
        "ts": _time_series,
        **dict.fromkeys(["haven_labelled", "labelled"], _labelled),
        # Their numbers mean nothing without attributes that a column cannot hold.
        **dict.fromkeys(["Period", "Interval", "dates", "times"], lambda *_: None),
    }
    parsed = rdata.parser.parse_data(data, extension=".rda" if data[:2] == b"RD" else ".rds")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of tibbles and the like
        found = rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    objects = found if isinstance(found, dict) else {"table": found}
    tables = {str(name): item for name, item in objects.items() if isinstance(item, pd.DataFrame)}
    if not tables:
        raise DataError("it holds no data frame. Save one from R with saveRDS(as.data.frame(x)).")
    if sheet is None:
        tables = {name: t for name, t in tables.items() if t.index.name != "time"} or tables
        if len(tables) > 1:
            raise DataError(f"it holds {listing(tables)}. Choose one with the setting `sheet`.")
    elif sheet not in tables:
        raise DataError(f"it has no table {sheet!r}. {suggest(sheet, tables)}")
    return tables[sheet or next(iter(tables))]


def _data_frame(columns: Mapping[str, Any], attributes: _Attributes) -> pd.DataFrame:
    if len(columns) < len(attributes["names"]):
        raise DataError("two of its columns share a name. Rename them in R with make.unique.")
    rows = len(rdata.conversion.dataframe_constructor({}, attributes))
    plain = {name: _vector(column, rows) for name, column in columns.items()}
    table: pd.DataFrame = rdata.conversion.dataframe_constructor(plain, attributes)
    is_numbered = table.index.dtype.kind == "i" or table.index.astype(str).str.isdigit().all()
    return table.reset_index(drop=True) if is_numbered else table


def _vector(column: Any, rows: int) -> Any:
    """One value for each row, as a one-column matrix from scale() also has."""
    if isinstance(column, pd.Index | pd.api.extensions.ExtensionArray):
        return column
    if getattr(column, "shape", None) not in ((rows,), (rows, 1)):
        return np.full(rows, UNREADABLE)
    return (column if isinstance(column, np.ndarray) else column.to_numpy()).ravel()


def _floats(values: Any) -> Any:
    floats = np.ma.filled(np.ma.asarray(values).astype(float), np.nan)
    return np.where(np.isfinite(floats), floats, np.nan)  # R's own NA is a signalling NaN


def _instants(seconds: int) -> Callable[[Any, _Attributes], Any]:
    def convert(values: Any, attributes: _Attributes) -> Any:
        instants = pd.to_datetime((_floats(values) * (1e6 * seconds)).round(), unit="us")
        zone = str(attributes.get("tzone", [""])[0])
        is_utc = zone in ("", "UTC", "GMT")
        return instants if is_utc else instants.tz_localize("UTC").tz_convert(zone)

    return convert


def _long_integers(values: Any, _attributes: _Attributes) -> Any:
    """bit64 keeps each integer in the bytes of a double, with the least one for NA."""
    integers = np.asarray(values).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)


def _time_series(values: Any, attributes: _Attributes) -> pd.DataFrame:
    """Months and quarters get their first days; other times are R's own numbers."""
    start, _, frequency = attributes["tsp"]
    times = pd.Index(start + np.arange(len(values)) / frequency)
    if frequency in (4, 12) and start > 1000:
        months = np.round(12 * (times.to_numpy() - 1970)).astype("datetime64[M]")
        times = pd.Index(months.astype("datetime64[us]"))
    names = (attributes.get("dimnames") or [None, None])[-1]
    numbers = _floats(values).reshape(len(times), -1)
    return pd.DataFrame(numbers, times.rename("time"), ["value"] if names is None else names)


def _labelled(values: Any, attributes: _Attributes) -> Any:
    """haven's vectors from SPSS and Stata, with their labels and their codes for missing."""
    if attributes.keys().isdisjoint(["labels", "na_values", "na_range"]):
        return NotImplemented
    column = pd.Series(values).mask(lambda cells: cells.isin(attributes.get("na_values", [])))
    if "na_range" in attributes:
        column = column.mask(column.between(*attributes["na_range"]))
    labels: Any = attributes.get("labels")
    by_code = {}
    if hasattr(labels, "to_series"):  # rdata keeps the names of numbers only
        by_code = {code: str(label) for label, code in labels.to_series().dropna().items()}
    return categories(column, by_code).array
