"""From the time columns of a table to one array of instants or numbers, and back."""

import calendar
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from conjura.core.errors import DataError
from conjura.data.cells.dates import parse_dates

INSTANT = "datetime64[us]"
Stamps = NDArray[Any]
"""Numbers, or instants as `INSTANT`: in UTC if there is a time zone."""

_YEARS = (1678, 2261)
_MONTH_NAMES = {name[:3].lower(): number for number, name in enumerate(calendar.month_name)}
# By their number of digits, the ways in which a whole number can spell a date.
_DIGIT_FORMS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class Times:
    stamps: Stamps
    zone: tzinfo | None = None
    restore: Callable[[Stamps], Any] = np.asarray
    """Writes stamps as the table wrote them."""

    def text(self, stamp: Any) -> str:
        """One stamp, for a message."""
        return str(pd.Index(self.restore(np.array([stamp])))[0]).removesuffix(" 00:00:00")


def on_the_wall(stamps: Stamps, zone: tzinfo | None) -> Stamps:
    """Instants as the clocks of their zone show them."""
    return stamps if zone is None else _in_zone(zone, stamps).tz_localize(None).to_numpy(INSTANT)


def prepositional(times: "pd.Series[Any]") -> list[str]:
    """Each time after its preposition. Midnight is a date only if all the others are."""
    texts = times.astype(str)
    is_date = times.dtype.kind == "M" and not texts.str.contains(":").any()
    return [f"{'on' if is_date else 'at'} {text}" for text in texts]


def holds_dates(labels: "pd.Index[Any] | pd.Series[Any]") -> bool:
    """Whether these are dates: by their type, or by the first, which may be text, year first."""
    if labels.dtype.kind == "M" or isinstance(labels.dtype, pd.PeriodDtype):
        return True
    if labels.dtype.kind not in "OU" or not len(labels) or isinstance(labels, pd.MultiIndex):
        return False
    first = labels.array[0]
    return isinstance(first, date) or bool(re.match(r"[12]\d{3}-[01]\d($|-\d\d)", str(first)))


def read_times(table: pd.DataFrame, names: Sequence[str]) -> Times:
    """One column of dates or numbers; a date and a time of day; or year, month, day and hour."""
    first, *rest = (_filled(table[name]) for name in names)
    if not rest:
        return _single(first)
    if types.is_numeric_dtype(first) and first.between(1, 9999).all():
        days, rest = _calendar_days(first, rest[0], *rest[1:2]), rest[2:]
    else:
        times = _single(first)
        if times.stamps.dtype.kind != "M":
            raise DataError(f"Column {first.name!r} comes first, so it must hold dates or years.")
        days = pd.DatetimeIndex(on_the_wall(times.stamps, times.zone))
    if len(rest) > 3:
        raise DataError("time names too many columns: after the date come hour, minute and second.")
    for column, seconds in zip(rest, (3600, 60, 1), strict=False):
        days = days + _time_of_day(column, seconds)
    return _instants(days)


def _filled(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column), name=column.name)
    blank = column.isna().to_numpy()
    if types.is_float_dtype(column):
        blank = ~np.isfinite(column.to_numpy(float, na_value=np.nan))
    if blank.any():
        raise DataError(
            f"Column {column.name!r} has no time in {blank.sum():,} of its rows, first in row "
            f"{blank.argmax() + 1:,}. Fill them in, or drop those rows."
        )
    return column.infer_objects()


def _single(column: "pd.Series[Any]") -> Times:
    if isinstance(column.dtype, pd.PeriodDtype):
        step = pd.PeriodIndex(column).freqstr
        starts = column.dt.to_timestamp().to_numpy(INSTANT)
        return Times(starts, restore=partial(_as_periods, step))
    if column.dtype.kind == "m":
        spans = column.to_numpy("timedelta64[us]").view(INSTANT)
        return Times(spans, restore=partial(np.ndarray.view, dtype="timedelta64[us]"))
    if types.is_numeric_dtype(column):
        return _numbers(column)
    if column.dtype.kind == "M":
        return _instants(pd.DatetimeIndex(column))
    # Offsets that change with the clocks name no zone, so the latest one is carried on.
    return _single(parse_dates(column, latest_offset=True))


def _instants(dates: pd.DatetimeIndex) -> Times:
    zone = dates.tz
    if zone is None:
        return Times(dates.to_numpy(INSTANT))
    return Times(dates.tz_convert(None).to_numpy(INSTANT), zone, partial(_in_zone, zone))


def _numbers(column: "pd.Series[Any]") -> Times:
    """Plain numbers, unless all spell dates, as 202401 does: December is next to January."""
    if types.is_float_dtype(column) and (column.to_numpy(float) % 1).any():
        return Times(column.to_numpy(float))
    whole = column.to_numpy(np.int64)
    digits = len(str(whole.max()))
    years, parts = np.divmod(whole, 10 ** max(digits - 4, 0))
    if not _YEARS[0] <= years.min() <= years.max() <= _YEARS[1]:
        return Times(whole)
    if digits in _DIGIT_FORMS and (times := _spelt(whole, _DIGIT_FORMS[digits])):
        return times
    if digits == 5 and np.ptp(years) and np.isin(parts, range(1, 5)).all():
        return Times(_single(pd.Series(years * 100 + 3 * parts - 2)).stamps, restore=_as_quarters)
    if digits == 6 and np.isin(parts, range(1, 54)).all():
        if times := _spelt(whole, "%G%V", monday="1"):
            return times
        raise DataError(
            f"Column {column.name!r} seems to hold a year and a week, but not ISO weeks. "
            "Give each week's date instead."
        )
    return Times(whole)


def _spelt(whole: Stamps, form: str, monday: str = "") -> Times | None:
    """The dates that these digits spell, if they all do. A week needs a day to be a date."""
    cells = pd.Index(whole).astype(str) + monday
    dates = pd.to_datetime(cells, format=form + "%u" * len(monday), errors="coerce")
    restore = partial(_as_digits, form)
    if dates.hasnans or (restore(stamps := dates.to_numpy(INSTANT)) != whole).any():
        return None
    return Times(stamps, restore=restore)


def _in_zone(zone: tzinfo, stamps: Stamps) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(stamps, tz="UTC").tz_convert(zone)


def _as_periods(step: str, stamps: Stamps) -> Any:
    return pd.DatetimeIndex(stamps).to_period(step)


def _as_digits(form: str, stamps: Stamps) -> Any:
    return pd.DatetimeIndex(stamps).strftime(form).astype(np.int64)


def _as_quarters(stamps: Stamps) -> Any:
    dates = pd.DatetimeIndex(stamps)
    return (10 * dates.year + dates.quarter).astype(np.int64)


def _calendar_days(
    year: "pd.Series[Any]", month: "pd.Series[Any]", day: "pd.Series[Any] | None" = None
) -> pd.DatetimeIndex:
    cells, name = month.astype("str").str.strip().str.lower(), str(month.name).lower()
    if name.startswith("w"):
        raise DataError(
            f"Column {month.name!r} seems to count weeks, and years differ in when those begin. "
            "Give each week's date instead."
        )
    months = pd.to_numeric(cells.str.removeprefix("q"), errors="coerce")
    if name.startswith("q") or cells.str.startswith("q").all():
        months = 3 * months - 2
    months = months.fillna(cells.str[:3].map(_MONTH_NAMES))
    days = 1 if day is None else pd.to_numeric(day, errors="coerce").to_numpy(float)
    parts = pd.DataFrame({"year": year.to_numpy(float), "month": months.to_numpy(float)})
    dates = pd.DatetimeIndex(pd.to_datetime(parts.assign(day=days), errors="coerce"))
    if dates.hasnans:
        row = int(dates.isna().argmax())
        given = [f"{part.name} {part.iloc[row]}" for part in (year, month, day) if part is not None]
        raise DataError(
            f"Row {row + 1:,} has {', '.join(given)}, which is not a date. "
            "List the time columns as year, then month or quarter, then day."
        )
    return dates


def _time_of_day(column: "pd.Series[Any]", unit: int) -> pd.TimedeltaIndex:
    if not (types.is_numeric_dtype(column) or column.dtype.kind == "m"):
        column = parse_dates(column)
    if column.dtype.kind == "m":
        return pd.TimedeltaIndex(column)
    seconds = pd.to_numeric(column).to_numpy(float) * unit
    wrong = ~((seconds >= 0) & (seconds <= 86_400))
    if wrong.any():
        raise DataError(
            f"Column {column.name!r} holds {str(column.iloc[int(wrong.argmax())])!r}, which is "
            "not a time of day. After a date, time takes hours such as 18, or times such as 18:30."
        )
    return pd.TimedeltaIndex(np.rint(seconds * 1e6).astype("timedelta64[us]"))
