"""Dates and durations as whole numbers of a unit, so that they can be imputed as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.data.cells.dates import parse_dates

_MICROSECONDS = [86_400_000_000, 60_000_000, 1_000_000, 1000, 1]


@dataclass(frozen=True)
class TimeScale:
    unit: int
    """In microseconds: the longest of a day, a minute, a second and so on that suits all."""
    is_duration: bool
    zone: str | None

    @classmethod
    def of(cls, column: "pd.Series[Any]") -> "TimeScale":
        times = as_times(column.dropna())
        zone, counts = getattr(times.dtype, "tz", None), _microseconds(times)
        unit = next(unit for unit in _MICROSECONDS if not (counts % unit).any())
        return cls(unit, times.dtype.kind == "m", None if zone is None else "UTC")

    def read(self, column: "pd.Series[Any]") -> Floats:
        """Units since 1970, or in the duration, with NaN for a blank."""
        values, is_known = np.full(len(column), np.nan), column.notna().to_numpy()
        if is_known.any():
            values[is_known] = _microseconds(as_times(column[is_known])) / self.unit
        return values

    def decode(self, values: Floats) -> Any:
        with np.errstate(invalid="ignore"):
            counts = np.rint(values * self.unit).astype("m8[us]" if self.is_duration else "M8[us]")
        times: Any = pd.array(counts)
        return times.tz_localize(self.zone) if self.zone else times

    def for_display(self, values: Floats) -> Floats:
        """In days for a duration, and in years for a date."""
        days = values * self.unit / _MICROSECONDS[0]
        return days if self.is_duration else 1970 + days / 365.2425


def is_native(column: "pd.Series[Any]") -> bool:
    """Whether its type holds any time. Text, periods and `date` objects take only their own."""
    return column.dtype.kind in "mM" and not isinstance(column.dtype, pd.ArrowDtype)


def as_times(column: "pd.Series[Any]") -> "pd.Series[Any]":
    kind = infer_dtype(column, skipna=True)
    if is_native(column):
        return column
    if kind == "period":
        return pd.Series(column.dt.start_time)
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column.astype(object))
    if kind in ("integer", "floating"):
        raise DataError(f"Column {column.name!r} must hold dates, as it did when fitted.")
    return parse_dates(column.astype(object).map(str, na_action="ignore"))


def like_observed(column: "pd.Series[Any]", times: Any) -> Any:
    """For each time, the column's own cell that stands for it."""
    cells = column.dropna().drop_duplicates()
    counts = _microseconds(as_times(cells))
    order = np.argsort(counts)
    return cells.array.take(order[counts[order].searchsorted(_microseconds(pd.Series(times)))])


def _microseconds(times: "pd.Series[Any]") -> Floats:
    naive = times.dt.tz_convert(None) if getattr(times.dtype, "tz", None) else times
    return np.asarray(naive.dt.as_unit("us").to_numpy().view(np.int64), float)
