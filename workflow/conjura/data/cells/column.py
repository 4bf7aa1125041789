"""Decide what one column holds. What cannot be decided stays text, with a doubt."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conjura.core.arrays import Integers
from conjura.core.columns import IDENTIFIER, Doubt
from conjura.core.errors import listing
from conjura.data.cells import missing
from conjura.data.cells.dates import read_dates, read_formatted
from conjura.data.cells.labels import are_bands, read_booleans, unclear_code, unclear_spelling
from conjura.data.cells.numbers import Marks, read_numbers, shows_decimals
from conjura.data.grid import (
    Converted,
    Grid,
    Unclear,
    how_to_set,
    is_bare,
    is_text,
    matches,
    shortest,
)
from conjura.data.settings import Reading, codes_for

_EXACT = 2**53
_SAMPLE = 200
_IDENTIFIER = f"^({IDENTIFIER})$"
_PADDING = " \t\r\n\0"
_COMBINING = "[\u0300-\u036f\u1100-\u11ff\u3099\u309a]"
_SERIAL_DAYS = (30_000, 55_000)  # 1982 to 2050
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
_DIGITS_FORMAT = re.compile(r"(%[YymdHMSj])+")
_NAMES_A_DATE = re.compile(r"(?i)date|day|ngày|datum|fecha")


@dataclass(frozen=True)
class Column:
    values: Any
    """An array that a DataFrame takes without copying."""
    doubt: Doubt | None = None
    note: str | None = None


class ColumnReader:
    def __init__(self, name: str, reading: Reading, marks: Marks, grid: Grid) -> None:
        self.name, self.reading, self.marks, self.grid = name, reading, marks, grid
        self.na, self.keep = codes_for(reading.na, name), codes_for(reading.keep, name)
        self.blanks = {"", *self.na, *missing.MARKS.difference(self.keep)}
        self.is_text = name in reading.text
        formats = reading.date_format
        self.date_format = formats.get(name) if isinstance(formats, dict) else formats
        self.is_date = isinstance(formats, dict) and name in formats

    def locate(self, row: int) -> str:
        return f"{self.grid.unit} {self.grid.lines[row]}"

    def read(self, cells: pa.ChunkedArray) -> Column:
        kind = cells.type
        if pa.types.is_decimal(kind) or pa.types.is_null(kind):
            return self.read(cells.cast(pa.float64()))
        if is_text(cells) and self.grid.faults and (faulty := self._faulty(cells)):
            return faulty
        if pa.types.is_dictionary(kind) and self.date_format and self._may_be_dates(cells):
            return self.read(cells.cast(pa.string()))
        if pa.types.is_dictionary(kind):
            labels = _to_pandas(cells)
            coded = [label for label in labels.categories if str(label) in self.na]
            return Column(labels.remove_categories(coded) if coded else labels)
        if not (is_text(cells) or _is_numeric(cells) or pa.types.is_time(kind)):
            return self._typed(cells)
        if not (self.is_text or self._may_be_dates(cells)):
            if _is_numeric(cells):
                return self._numbers(cells)
            text = cells if is_text(cells) else cells.cast(pa.string())
            plain = self._plain(_blank(text, self.na) if self.na else text)
            if plain is not None:
                return self._typed(plain)
            if self._is_free_text(text):
                return Column(_to_pandas(_blank(_tidy(text), self.blanks)))
        return self._by_distinct_cells(cells if is_text(cells) else cells.cast(pa.string()))

    def _faulty(self, cells: pa.ChunkedArray) -> Column | None:
        faults = [cell for cell in self.grid.faults if cell not in self.na]
        if not (is_fault := _among(cells, faults)).any():
            return None
        cell = cells[row := int(is_fault.argmax())].as_py()
        message = (
            f"Column {self.name!r} has on {self.locate(row)} {self.grid.faults[cell]}; "
            f"or, to take such cells as missing, add {how_to_set('na', [cell])}."
        )
        return Column(_to_pandas(cells), Doubt(message=message, strays=faults))

    def _may_be_dates(self, cells: pa.ChunkedArray) -> bool:
        """Whether what may look like numbers, as 20240131 or 2024.01 does, is tried as dates."""
        if self.is_date:
            return True
        if not self.date_format:
            is_named_so = bool(_NAMES_A_DATE.search(self.name))
            return is_named_so and _all_match(cells[:_SAMPLE], _COMPACT_DATE)
        if _DIGITS_FORMAT.fullmatch(self.date_format):
            width = len(datetime(2000, 1, 1).strftime(self.date_format))
            return _all_match(cells[:_SAMPLE], rf"^\d{{{width}}}$")
        fields = re.sub(
            "%.",
            lambda field: r"\w+" if field[0][1] in "aAbBp" else r"\d+",
            re.escape(self.date_format),
        )
        is_year_whole = "%Y" not in self.date_format or _all_match(cells[:_SAMPLE], r"\d{4}")
        return is_year_whole and _all_match(cells[:_SAMPLE], f"^{fields}$")

    def _plain(self, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """Numbers or ISO dates that need no thought, at the cost of one cast."""
        sample = cells[:_SAMPLE].to_pylist()
        present = "\n".join(cell for cell in sample if cell and cell not in self.blanks)
        if re.search(r"[^-+\d.eE\n:TZ ]", present):
            return None
        if re.match(r"\d{4}-\d\d-\d\d", present):
            zone = "UTC" if present.endswith(("Z", "+00:00")) else None
            kinds = [] if self.date_format else [pa.timestamp("us", zone)]
        elif shows_decimals(present, "."):
            kinds = [pa.float64()] if self.marks.given != "," else []
        elif "." in present:
            # 1.200 may be 1200 if 950 turns up beside it.
            has_points = pc.all(pc.match_substring(_blank(cells, self.blanks), ".")).as_py()
            kinds = [pa.float64()] if has_points and self.marks.are_plain else []
        else:
            kinds = [pa.int64()]
        is_full = self.blanks.isdisjoint(sample)
        for kind in kinds:
            values = _cast(cells, kind) if is_full else None
            if values is None:
                values = _cast(_blank(cells, self.blanks), kind)
            if values is not None:
                return None if _may_be_identifiers(cells, values) else values
        return None

    def _is_free_text(self, cells: pa.ChunkedArray) -> bool:
        """Names and remarks, which are too many to be worth counting."""
        sample = pc.unique(cells[: 5 * _SAMPLE]).drop_null().cast(pa.string())
        if len(sample) <= _SAMPLE:
            return False
        return self._recognise(_tidy(sample), np.ones(len(sample), np.intp)) is None

    def _by_distinct_cells(self, cells: pa.ChunkedArray) -> Column:
        distinct, which, counts = _distinct(cells)
        words = _tidy(distinct)
        is_kept = _among(words, self.keep)
        is_blank = _among(words, ["", *self.na])
        is_mark = _among(words, list(missing.MARKS)) & ~is_kept
        text = pc.if_else(is_blank | is_mark, None, words)
        if self.is_text:
            return Column(_to_pandas(text.take(which)).astype("category"))

        is_weak = matches(words, missing.WEAK_MARK) & ~is_kept & ~is_blank & ~is_mark
        used = np.flatnonzero(~(is_blank | is_mark | is_weak))
        is_nothing = matches(words, missing.NOTHING) & ~is_kept & ~is_blank
        found = self._recognise(words.take(used), counts[used])
        if is_nothing.any() and not isinstance(found, Converted):
            others = used[~is_nothing[used]]
            again = self._recognise(words.take(others), counts[others])
            if isinstance(again, Converted) and not _is_numeric(again.values):
                found, used, is_weak = again, others, is_weak | is_nothing
        if isinstance(found, Converted):
            slots = np.full(len(words), -1)
            slots[used] = np.arange(len(used))
            values = found.values.take(pa.array(slots, mask=slots < 0)).take(which)
            weak = f"{listing(words.filter(is_weak))} read as missing" if is_weak.any() else None
            return self._typed(values, "; ".join(filter(None, [found.note, weak])) or None)

        if found is None and "NA" not in (*self.na, *self.keep) and (found := unclear_code(words)):
            used, text = np.arange(len(words)), pc.if_else(is_blank, None, words)
        found = found or unclear_spelling(words.take(used), counts[used], self.name)
        values = _to_pandas(cells if text.equals(distinct) else text.take(which))
        if found is None:
            # Declared as categories, 0, 1 and 2+ are not taken for numbers held as text.
            is_count = are_bands(words.take(used)) and matches(words, r"^\d+$").any()
            return Column(values.astype("category") if is_count else values)
        at = int(used[found.index])
        row = pc.index(which, at).as_py()
        return Column(values, self._doubt(found, words[at].as_py(), row, counts[at]))

    def _doubt(self, unclear: Unclear, cell: str, row: int, times: int) -> Doubt:
        doubt = unclear.doubt(f"Column {self.name!r} has {cell[:80]!r} on {self.locate(row)}")
        if row == 0 and times == 1 and "strays" in doubt:
            doubt["message"] += (
                " Give that number to `header` if the names are there, or to `skip` for units."
            )
        return doubt

    def _recognise(self, words: pa.Array, counts: Integers) -> Converted | Unclear | None:
        if not len(words):
            return Converted(pa.array([], pa.float64()))
        form = self.date_format or "%Y%m%d"
        last_year, has_shape = self.reading.last_year, self._may_be_dates(words)
        # A column that has the given format's shape is never read in another, unless as numbers.
        insist = self.is_date or (has_shape and not _all_match(words, r"^[\d.]+$"))
        if (has_shape or not _DIGITS_FORMAT.fullmatch(form)) and (
            dates := read_formatted(words, counts, self.name, form, last_year, insist=insist)
        ):
            return dates
        if not matches(words, r"[\d０-９]").any():
            return read_booleans(words)
        if matches(words, _IDENTIFIER).any() and matches(words, r"^\+?\w[\w-]*$").all():
            return None
        if (dates := read_dates(words, counts, self.name, last_year)) or are_bands(words):
            return dates
        return read_numbers(words, counts, self.name, self.marks, self.reading.suffixes)

    def _typed(self, values: pa.ChunkedArray, note: str | None = None) -> Column:
        if _is_numeric(values):
            return self._numbers(values, note)
        array = _to_pandas(values)
        if self.na and array.dtype.kind == "M":
            array[missing.are_coded(pd.Series(array), self.na)] = pd.NaT
        return Column(array, note=note)

    def _numbers(self, cells: pa.ChunkedArray, note: str | None = None) -> Column:
        if codes := missing.numeric_codes(self.na):
            numbers = cells.to_numpy(zero_copy_only=False)
            precision = numbers.dtype if numbers.dtype.kind == "f" else float
            cells = pc.if_else(np.isin(numbers, np.array(codes, precision)), None, cells)
        if _too_long_for_floats(cells):
            return Column(_to_pandas(cells, pd.Int64Dtype()), note=note)
        values = cells.to_numpy(zero_copy_only=False)
        values = values if values.flags.writeable else values.copy()
        if self.name.casefold() == "date" and _are_serial_days(values):
            days = pd.to_datetime(values, unit="D", origin="1899-12-30").round("s").as_unit("us")
            return Column(days.array, note="numbers read as a spreadsheet's dates")
        far = missing.far_codes(values, missing.numeric_codes(self.keep))
        if not far:
            return Column(values, note=note)
        is_code = values == far[0]
        shown = missing.written(far[0])
        setting = how_to_set("na", [int(code) if code % 1 == 0 else code for code in far])
        times = f" ({is_code.sum():,} times in all)" if is_code.sum() > 1 else ""
        message = (
            f"Column {self.name!r} has {shown} on {self.locate(int(is_code.argmax()))}{times}, far "
            f"from its other values. If it means missing, add {setting}. "
            "If it is real, give it to `keep` in the same way."
        )
        return Column(values, Doubt(message=message, codes=far), note)


def verbatim(cells: pa.ChunkedArray) -> Any:
    """Cells with nothing converted or trimmed; only an empty one is missing."""
    if is_text(cells):
        return _to_pandas(_blank(cells, [""]))
    has_gaps = cells.null_count and pa.types.is_integer(cells.type)
    return _to_pandas(cells, pd.Int64Dtype() if has_gaps else None)


def _is_numeric(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def _among(cells: pa.Array, values: list[str]) -> Any:
    return np.asarray(pc.is_in(cells, pa.array(values, pa.string())))


def _blank(cells: pa.ChunkedArray, marks: Collection[str]) -> pa.ChunkedArray:
    if shortest(cells) > max(len(mark.encode()) for mark in marks):
        return cells
    is_mark = pc.is_in(cells, pa.array(list(marks), cells.type))
    return pc.if_else(is_mark, None, cells) if pc.any(is_mark).as_py() else cells


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _are_serial_days(values: Any) -> bool:
    days = values[~np.isnan(values)]
    return len(days) > 0 and bool(_SERIAL_DAYS[0] < days.min() <= days.max() < _SERIAL_DAYS[1])


def _all_match(sample: pa.ChunkedArray, pattern: str) -> bool:
    cells = _blank(sample.cast(pa.string()), ["", *missing.MARKS]).drop_null()
    return len(cells) > 0 and bool(matches(cells, pattern).all())


def _may_be_identifiers(cells: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """Whether a cell has leading zeros, as 00501 and 008.5 do."""
    from_zero = cells.filter(pc.starts_with(cells, "0")) if _is_numeric(values) else cells[:0]
    long = from_zero.filter(pc.greater(pc.binary_length(from_zero), 2))
    return not pc.all(pc.starts_with(long, "0."), min_count=0).as_py()


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, pa.ChunkedArray, Integers]:
    """The distinct cells in order of appearance, which of them each cell is, and their counts."""
    chunks = cells.dictionary_encode().chunks  # they share one dictionary
    distinct = chunks[0].dictionary.cast(pa.string()) if chunks else pa.array([], pa.string())
    which = pa.chunked_array([chunk.indices for chunk in chunks], pa.int32())
    counts = np.zeros(len(distinct), np.intp)
    for chunk in which.drop_null().chunks:
        counts += np.bincount(chunk, minlength=len(distinct))
    return distinct, which, counts


def _tidy(cells: pa.Array) -> pa.Array:
    """Cells that look the same are made the same."""
    if is_bare(cells):
        return cells
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return pc.ascii_trim(cells, _PADDING)
    cells = pc.replace_substring_regex(cells, "[\u00a0\u202f]", " ")
    if matches(cells, _COMBINING).any():
        cells = pa.array([cell and normalize("NFC", cell) for cell in cells.to_pylist()])
    return pc.utf8_trim(cells, f"{_PADDING}\u200b\ufeff\u3000")


def _to_pandas(cells: pa.ChunkedArray, nullable: object = None) -> Any:
    if cells.null_count and pa.types.is_boolean(cells.type):
        nullable = pd.BooleanDtype()
    mapper = {cells.type: nullable}.get if nullable else None
    series = cells.to_pandas(date_as_object=False, types_mapper=mapper)
    # What Arrow had to join is ours already; a single chunk is its own memory, and read-only.
    is_joined = cells.num_chunks > 1 and pa.types.is_timestamp(cells.type)
    return series.array if is_joined else series.array.copy()


def _too_long_for_floats(cells: pa.ChunkedArray) -> bool:
    """Blanks turn integers into floats, which must not cost digits."""
    if not (cells.null_count and cells.type == pa.int64()):
        return False
    return any(abs(end.as_py() or 0) > _EXACT for end in pc.min_max(cells).values())
