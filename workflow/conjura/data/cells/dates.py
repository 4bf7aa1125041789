"""Dates and times of day. A format is accepted only if it alone fits every cell of the column."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conjura.core.arrays import Integers, Mask
from conjura.core.errors import DataError, SettingsError
from conjura.data.cells.numbers import stray
from conjura.data.grid import Converted, Unclear, how_to_set, matches

_CLOCK = r"\d{1,2}(?::\d\d(?::\d\d(?:[.,]\d+)?)?|\.\d\d\.\d\d|h\d\d)(?: ?[AaPp]\.?[Mm]\.?)?"
_STAMP = (
    rf"^(?P<day>.*?)(?:(?:[T:]|,? +)(?P<clock>{_CLOCK})"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_MONTHS = (
    r"\b(?:(jan)(?:uary)?|(feb)(?:ruary)?|(mar)(?:ch)?|(apr)(?:il)?|(jun)e?|(jul)y?|(aug)(?:ust)?"
    r"|(sep)(?:t|tember)?|(oct)(?:ober)?|(nov)(?:ember)?|(dec)(?:ember)?)\b"
)
# Each day is brought to plain fields with spaces between, so that few formats need trying.
_TIDYING: list[tuple[str, Any]] = [
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b", ""),
    (r"^q([1-4])\W?(\d{4})$", r"\2q\1"),
    (r"^(\d{4})\W?q([1-4])$", lambda found: f"{found[1]} {3 * int(found[2]) - 2}"),
    (r"^(\d{4})m(\d\d?)$", r"\1 \2"),
    (r"^(\d{4})-?w(\d\d)$", r"\1 w \2 1"),
    (r"[-/., ]+|(?<=\d)(?=[a-z]{3})|(?<=[a-z]{3})(?=\d)", " "),
    (_MONTHS, lambda found: found[found.lastindex]),
]
_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%G w %V %u"),
    *("%d %m %y", "%m %d %y", "%d %b %y", "%b %d %y", "%y %m %d"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%b %y"),
)
# Three fields, or two that cannot be a decimal number, or the name of a month or quarter.
_MAY_BE_DATE = (
    r"(?i)^([a-z]{3,9}\W+)?\d{1,4}(([-/.] ?\d\d?[-/.] ?\d{1,4})($|[T ,.])|[-/]\d+$|\W?[qmw]\d)"
    r"|^q\d|(^|[^a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d"
    r"|^\d{4}\W[a-z]{3,9}$"
)
_TWO_FIELDS = r"^(\d\d?[-/](0[1-9]|1[0-2])|(0[1-9]|1[0-2])[-/]\d\d)$"
_LAST_SHORT_YEAR = 2039


def parse_dates(
    column: "pd.Series[Any]", date_format: str | None = None, *, latest_offset: bool = False
) -> "pd.Series[Any]":
    """A column of text as dates, or as times since midnight, just as the reader would take it.

    Blanks stay blank. A cell that is no date, or has two readings, is an error. Offsets that
    differ become UTC, or with `latest_offset` the offset of the latest date.
    """
    name = str(column.name)
    which, distinct = pd.factorize(column)
    if not len(distinct):
        return pd.Series(pd.NaT, column.index, "datetime64[us]", column.name)
    cells = pa.array(list(distinct.astype("str").str.strip()), pa.string())
    counts = np.bincount(which[which >= 0])
    if date_format:
        found = read_formatted(cells, counts, name, date_format, insist=True)
    else:
        found = read_dates(cells, counts, name)
    if not isinstance(found, Converted):
        found = found or _unclear("which is not a date or a time of day", "%d/%m/%Y", name, "")
        row = int((which == found.index).argmax()) + 1
        place = f"Column {name!r} has {cells[found.index].as_py()!r} in row {row:,}"
        raise DataError(found.doubt(place)["message"])
    dates = found.values.to_pandas()
    if latest_offset and getattr(dates.dtype, "tz", None):
        dates = dates.dt.tz_convert(parse_dates(pd.Series([distinct[dates.argmax()]])).dt.tz)
    return pd.Series(dates.array.take(which, allow_fill=True), column.index, name=column.name)


def read_dates(
    cells: pa.Array, counts: Integers, name: str, last_year: int | None = None
) -> Converted | Unclear | None:
    """Distinct `cells` as dates or times of day; None if they are mostly neither."""
    sample = cells[:: len(cells) // 200 + 1]
    if not matches(sample, f"{_MAY_BE_DATE}|^{_CLOCK}$").any():
        return None
    if matches(cells, _TWO_FIELDS).all() and matches(cells, r"\b0\d").any():
        example = "%y/%m" if "/" in cells[0].as_py() else "%y-%m"
        problem = "which may be a year and a month, or a month and a day"
        return _unclear(problem, example, name, r"\d\d?[-/]\d\d")
    found = None
    if _most(matches(cells, _MAY_BE_DATE), counts):
        found = _read_stamps(cells, counts, name, last_year)
    if isinstance(found, Converted) or not _most(matches(cells, f"^{_CLOCK}$"), counts):
        return found
    clocks = _clocks(cells)
    if not (good := ~np.isnat(clocks)).all():
        if found is None and _most(good, counts):
            return stray(cells, counts, good, name, "a time")
        return found
    # 10.03.04 could be either; a clock, unlike a date, has fields of zero.
    return found if found and not matches(cells, r"\b00?\b").any() else Converted(pa.array(clocks))


def read_formatted(
    cells: pa.Array,
    counts: Integers,
    name: str,
    form: str,
    last_year: int | None = None,
    *,
    insist: bool,
) -> Converted | Unclear | None:
    """Distinct `cells` as dates in the user's format; None if most are not, unless `insist`."""
    if "%y" in form:
        cells = pc.replace_substring_regex(cells, r"\b(\d)\b", r"0\1")
    if re.search(r"\.%[md]$", form) and matches(cells, r"\.0\d$").any():
        # Beside 2019.01, the cell 2019.1 is October: a spreadsheet took it for a number.
        cells = pc.replace_substring_regex(cells, r"\.\d$", r"\00")
    if "%H" not in form and "%I" not in form and matches(cells, f".[T ]{_CLOCK}").any():
        found = _read_stamps(cells, counts, name, last_year, form)
        if found or not insist:
            return found
    dates = _parse(cells.to_pandas(), form, last_year)
    good = dates.notna().to_numpy()
    if good.all():
        return _unclear_century(dates, form, name, last_year) or Converted(pa.array(dates))
    if insist or _most(good, counts):
        return stray(cells, counts, good, name, f"a date written {form}")
    return None


def _most(chosen: Mask, counts: Integers) -> bool:
    return bool(2 * counts[chosen].sum() > counts.sum())


def _parse(days: "pd.Series[str]", form: str, last_year: int | None) -> "pd.Series[pd.Timestamp]":
    try:
        dates = pd.to_datetime(days, format=form, errors="coerce", utc="%z" in form)
        dates = dates.dt.as_unit("us")
    except (ValueError, re.error) as error:
        raise SettingsError(f"date_format {form!r} is not valid: {error}.") from None
    if "%y" in form:
        centuries = ((last_year or _LAST_SHORT_YEAR) - dates.dt.year) // 100
        for shift in centuries.dropna().unique():
            dates = dates.mask(centuries == shift, dates + pd.DateOffset(years=100 * int(shift)))
    return dates


def _unclear_century(
    dates: "pd.Series[pd.Timestamp]", form: str, name: str, last_year: int | None
) -> Unclear | None:
    """Two-digit years are clear unless they reach the 30s, or lie closer in other centuries."""
    if last_year or "%y" not in form:
        return None
    years = np.unique(dates.dt.year)
    if years[-1] < _LAST_SHORT_YEAR - 9 and np.diff(years).max(initial=0) <= 100 - np.ptp(years):
        return None
    problem = (
        f"which may be in {years[-1] - 100} or {years[-1]}. Give the latest year that the dates "
        f"can have, such as {how_to_set('last_year', 1999)}. "
        f"If they are not dates, name {name!r} in the setting `text`."
    )
    return Unclear(int(dates.argmax()), problem, r".*\d\d.*")


def _read_stamps(
    cells: pa.Array, counts: Integers, name: str, last_year: int | None, given: str | None = None
) -> Converted | Unclear | None:
    """Days, clocks and offsets are parsed apart, since each has few distinct values."""
    day, clock, zone = (part.fill_null("") for part in pc.extract_regex(cells, _STAMP).flatten())
    coded = day.dictionary_encode()
    days, which = coded.dictionary.to_pandas(), np.asarray(coded.indices)
    readings = {given: _parse(days, given, last_year)} if given else _readings(days, last_year)
    if not readings:
        return None
    form = max(readings, key=lambda form: counts[readings[form].notna().to_numpy()[which]].sum())
    times = _clocks(pc.if_else(pc.equal(clock, ""), "0:00", clock))
    stamps = readings[form].to_numpy()[which] + times
    good = ~np.isnat(stamps)
    if not _most(good, counts):
        return None
    has_zone = matches(zone, ".")
    good &= has_zone == _most(has_zone, counts)
    if not good.all():
        return stray(cells, counts, good, name, "a date like the others")
    rivals = [other for other, dates in readings.items() if dates.notna().all()]
    for rival in rivals:
        if (differs := (readings[rival] != readings[form]).to_numpy()[which]).any():
            at = int(differs.argmax())
            one, other = (f"{readings[f][which[at]]:%d %B %Y}".lstrip("0") for f in (form, rival))
            cell = days[which[at]]
            problem = (
                f"which may be {one} ({_spelt(form, cell)}) or {other} ({_spelt(rival, cell)})"
            )
            return _unclear(problem, _spelt(form, cell), name, r"\d\d?[-/. ]\d\d?[-/. ].*", at)
    if form == "%b %y" and not _are_months_in_a_row(readings[form]):
        problem = "which may end in a year or in a day"
        return _unclear(problem, _spelt(form, days[0]), name, r"[A-Za-z]+\W+\d\d")
    if unclear := _unclear_century(readings[form].iloc[which], form, name, last_year):
        return unclear
    latest = last_year or _LAST_SHORT_YEAR
    note = f"two-digit years taken to be no later than {latest}" if "%y" in form else None
    return Converted(_with_zones(stamps, zone) if has_zone.any() else pa.array(stamps), note)


def _readings(
    days: "pd.Series[str]", last_year: int | None
) -> "dict[str, pd.Series[pd.Timestamp]]":
    """The dates under each format that fits any of a sample of the days."""
    if _are_year_ranges(days):
        return {}
    sample = _tidy(days.iloc[:: len(days) // 20 + 1])
    shapes = {_shape(day) for day in sample}
    forms = [form for form in _FORMATS if _format_shape(form) in shapes]
    tidy = _tidy(days) if forms else days
    readings = {form: _parse(tidy, form, last_year) for form in forms}
    if "%y %m %d" in forms and "-" not in days[0]:
        # Days taken for years scatter over decades, so year first is a rival only if they do not.
        first, *others = (readings[form] for form in ("%y %m %d", "%d %m %y", "%m %d %y"))
        last = max(others, key=pd.Series.count)
        if last.count() >= first.count() and first.max() - first.min() > last.max() - last.min():
            del readings["%y %m %d"]
    return readings


def _tidy(days: "pd.Series[str]") -> "pd.Series[str]":
    if not days.str.contains("[a-zA-Z]").any():
        return days.str.replace("[-/., ]+", " ", regex=True).str.strip()
    days = days.astype(object).str.lower()
    for pattern, replacement in _TIDYING:
        days = days.str.replace(pattern, replacement, regex=True)
    return days.str.strip()


def _shape(day: str) -> str:
    """`31 jan 2024` is `9 a Y`."""
    return re.sub(r"\d+", "9", re.sub(r"\d{4}", "Y", re.sub(r"[a-z]+", "a", day)))


def _format_shape(form: str) -> str:
    return re.sub("%b|w", "a", re.sub("%[dmyVu]", "9", re.sub("%[YG]", "Y", form)))


def _spelt(form: str, cell: str) -> str:
    """`form` with the separator that `cell` uses."""
    separator = re.search(r"\W+", cell)
    return form.replace(" ", separator[0] if separator else "")


def _are_year_ranges(days: "pd.Series[str]") -> bool:
    """2010-11, 2011-12, 2012-13 are seasons or tax years, not months."""
    ranges = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", day) for day in days)
    return len(days) > 1 and all(r and (int(r[1]) + 1) % 100 == int(r[2]) for r in ranges)


def _are_months_in_a_row(dates: "pd.Series[pd.Timestamp]") -> bool:
    steps = np.abs(np.diff(dates.to_numpy().astype("datetime64[M]")).astype(int))
    return len(steps) > 1 and bool(np.median(steps) <= 3)


def _unclear(problem: str, form: str, name: str, pattern: str, at: int = 0) -> Unclear:
    return Unclear(
        at,
        f"{problem}. Say how the dates are written, such as {how_to_set('date_format', form)}. "
        f"If they are not dates, name {name!r} in the setting `text`.",
        pattern,
    )


def _clocks(cells: pa.Array) -> Any:
    """Each time of day as the time since midnight; NaT if it is not one."""
    coded = cells.dictionary_encode()
    fields = pc.extract_regex(
        pc.utf8_lower(coded.dictionary),
        r"^(?P<h>\d\d?)[:.h](?P<m>[0-5]\d)(?:[:.](?P<s>[0-5]\d(?:[.,]\d+)?))?"
        r" ?(?P<half>[ap]?)[.m]*$",
    ).flatten()
    hour, minute, second = (
        np.asarray(pc.utf8_lpad(pc.replace_substring(field, ",", "."), 1, "0").cast(pa.float64()))
        for field in fields[:3]
    )
    on_twelve = np.where(hour <= 12, hour % 12 + 12 * matches(fields[3], "p"), np.nan)
    seconds = 3600 * np.where(matches(fields[3], "."), on_twelve, hour) + 60 * minute + second
    micros = np.where(seconds <= 86_400, np.round(1e6 * seconds), np.nan)
    return pd.to_timedelta(micros, unit="us").as_unit("us").to_numpy()[np.asarray(coded.indices)]


def _with_zones(stamps: Any, zone: pa.Array) -> pa.Array:
    """The instants, in the file's offset if it has only one and in UTC otherwise."""
    coded = zone.dictionary_encode()
    offsets = [
        re.sub(r"[A-Z]+", "+00", text).replace(":", "") for text in coded.dictionary.tolist()
    ]
    offsets = [f"{text[:3]}:{text[3:] or '00'}" for text in offsets]
    minutes = np.array([60 * int(text[:3]) + int(text[0] + text[4:]) for text in offsets])
    instants = stamps - minutes.astype("timedelta64[m]")[np.asarray(coded.indices)]
    is_single = len(set(offsets)) == 1 and 0 < abs(minutes[0]) < 24 * 60
    return pa.array(instants).cast(pa.timestamp("us", offsets[0] if is_single else "UTC"))
