"""Decide what one column holds. What cannot be decided stays text, with a doubt."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conjura.arrays import Integers
from conjura.columns import IDENTIFIER, Doubt
from conjura.config.data import Reading, codes_for
from conjura.data import missing
from conjura.data.dates import read_dates, read_formatted
from conjura.data.grid import Parsed, Unclear, how_to_set
from conjura.data.labels import read_booleans, unclear_code, unclear_spelling
from conjura.data.numbers import Marks, matches, read_numbers
from conjura.errors import listing

_EXACT = 2**53
_SAMPLE = 200
_IDENTIFIER = f"^({IDENTIFIER})$"
_NAMES_A_DATE = re.compile(r"(?i)date|day|ngày|datum|fecha")


@dataclass(frozen=True)
class Column:
    values: Any
    """An array that a DataFrame takes without copying."""
    doubt: Doubt | None = None
    note: str | None = None


class ColumnReader:
    def __init__(
        self, name: str, reading: Reading, marks: Marks, locate: Callable[[int], str]
    ) -> None:
        """`locate` turns a row's position into words such as "line 12"."""
        self.name, self.marks, self.locate = name, marks, locate
        self.na, self.keep = codes_for(reading.na, name), codes_for(reading.keep, name)
        self.is_text = name in reading.text
        formats = reading.date_format
        self.date_format = formats.get(name) if isinstance(formats, dict) else formats
        self.is_date = isinstance(formats, dict) and name in formats

    def read(self, cells: pa.ChunkedArray) -> Column:
        if not is_text(cells):
            is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
            if is_number and not (self.is_text or self._may_be_dates(cells)):
                return self._numbers(cells)
            if not (is_number or self.is_text):
                return Column(_to_pandas(cells))
        cells = cells.cast(pa.string())
        if self.na:
            cells = _blank(cells, self.na)
        if not self.is_text and not self._may_be_dates(cells):
            plain = self._plain(cells)
            if plain is not None:
                return self._typed(plain)
        return self._by_distinct_cells(cells)

    def _may_be_dates(self, cells: pa.ChunkedArray) -> bool:
        """Whether digits alone, such as 20240131, are to be tried as dates."""
        if self.is_date or (self.date_format and re.fullmatch(r"(%\w){2,}", self.date_format)):
            return True
        return bool(_NAMES_A_DATE.search(self.name)) and _are_compact_dates(cells[:_SAMPLE])

    def _plain(self, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """Numbers or ISO dates that need no thought, at the cost of one cast."""
        marks = list(missing.MARKS.difference(self.keep))
        sample = cells[:_SAMPLE]
        clear_sample = _blank(sample, marks)
        kinds = [pa.int64()]
        if self.marks.are_plain or (
            "." in self.marks.seen and not self.marks.given and _proves_point(sample)
        ):
            kinds.append(pa.float64())
        if not self.date_format:
            kinds.append(pa.timestamp("us"))
        for kind in kinds:
            if _cast(clear_sample, kind) is None:
                continue
            values = _cast(cells, kind) if clear_sample.null_count == sample.null_count else None
            if values is None:
                cells = _blank(cells, marks)
                values = _cast(cells, kind)
            if values is not None:
                return None if _may_be_identifiers(cells, values) else values
        return None

    def _by_distinct_cells(self, cells: pa.ChunkedArray) -> Column:
        distinct, which = _distinct(cells)
        words = _tidy(distinct)
        is_kept = _among(words, self.keep)
        is_blank = _among(words, ["", *self.na])
        is_mark = _among(words, list(missing.MARKS)) & ~is_kept
        text = pc.if_else(is_blank | is_mark, None, words)
        if self.is_text:
            return Column(_to_pandas(text.take(which)).astype("category"))

        counts = np.bincount(which.drop_null(), minlength=len(words))
        is_weak = matches(words, missing.WEAK_MARK) & ~is_kept & ~is_blank & ~is_mark
        used = np.flatnonzero(~(is_blank | is_mark | is_weak))
        found = self._recognise(words.take(used), counts[used])
        if isinstance(found, Parsed):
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
            return Column(values)
        at = int(used[found.index])
        return Column(
            values, found.doubt(self._place(words[at].as_py(), pc.index(which, at).as_py()))
        )

    def _recognise(self, words: pa.Array, counts: Integers) -> Parsed | Unclear | None:
        if not len(words):
            return Parsed(pa.array([], pa.float64()))
        form = self.date_format or ("%Y%m%d" if self._may_be_dates(words) else None)
        if form and (dates := read_formatted(words, counts, self.name, form, insist=self.is_date)):
            return dates
        sample = words[:: len(words) // _SAMPLE + 1]
        if len(words) > _SAMPLE and not matches(sample, r"^\W*\pL{0,9}\W*\d").any():
            return None
        if matches(words, _IDENTIFIER).any() and matches(words, r"^\w+$").all():
            return None
        dates = read_booleans(words) or read_dates(words, counts, self.name)
        return dates or read_numbers(words, counts, self.name, self.marks)

    def _typed(self, values: pa.ChunkedArray, note: str | None = None) -> Column:
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return self._numbers(values, note)
        return Column(_to_pandas(values), note=note)

    def _numbers(self, cells: pa.ChunkedArray, note: str | None = None) -> Column:
        if codes := missing.numeric_codes(self.na):
            numbers = cells.to_numpy(zero_copy_only=False)
            precision = numbers.dtype if numbers.dtype.kind == "f" else float
            cells = pc.if_else(np.isin(numbers, np.array(codes, precision)), None, cells)
        values = _to_pandas(cells)
        numbers = values.to_numpy(na_value=np.nan) if values.dtype == "Int64" else values.to_numpy()
        far = missing.far_codes(numbers, missing.numeric_codes(self.keep))
        if not far:
            return Column(values, note=note)
        is_code = numbers == far[0]
        shown = missing.written(far[0])
        setting = how_to_set("na", [int(code) if code % 1 == 0 else code for code in far])
        times = f" ({is_code.sum():,} times in all)" if is_code.sum() > 1 else ""
        message = (
            f"Column {self.name!r} has {shown} on {self.locate(int(is_code.argmax()))}{times}, far "
            f"from its other values. If it means missing, add {setting}. "
            "If it is real, give it to `keep` in the same way."
        )
        return Column(values, Doubt(message=message, codes=far), note)

    def _place(self, cell: str, row: int) -> str:
        return f"Column {self.name!r} has {cell[:80]!r} on {self.locate(row)}"


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _among(cells: pa.Array, values: list[str]) -> Any:
    return np.asarray(pc.is_in(cells, pa.array(values, pa.string())))


def _blank(cells: pa.ChunkedArray, marks: list[str]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(cells, pa.array(marks, pa.string())), None, cells)


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _proves_point(sample: pa.ChunkedArray) -> bool:
    return bool(matches(sample, r"\.(\d\d?|\d{4,})$|^-?0\.").any())


def _are_compact_dates(sample: pa.ChunkedArray) -> bool:
    days = sample.drop_null().cast(pa.string())
    pattern = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
    return len(days) > 0 and bool(matches(days, pattern).all())


def _may_be_identifiers(cells: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    if pa.types.is_integer(values.type):
        is_padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 2))
        return bool(pc.any(is_padded).as_py())
    return (
        pa.types.is_floating(values.type)
        and bool(matches(cells[:_SAMPLE].drop_null(), r"^\d+$").all())
        and bool(matches(cells, _IDENTIFIER).any())
    )


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """The distinct cells in order of appearance, and which of them each cell is."""
    coded = cells.dictionary_encode().combine_chunks()
    return coded.dictionary, coded.indices


def _tidy(cells: pa.Array) -> pa.Array:
    """Cells that look the same are made the same."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring_regex(cells, "[\u00a0\u202f]", " ")
        cells = pa.array(cells.to_pandas().astype(object).str.normalize("NFC"), pa.string())
    return pc.utf8_trim(cells, " \t\r\n\0\u200b\ufeff\u3000")


def _to_pandas(cells: pa.ChunkedArray) -> "pd.Series[Any]":
    """Blanks turn integers into floats, unless digits would be lost."""
    nullable: dict[pa.DataType, object] = {}
    if cells.null_count and pa.types.is_boolean(cells.type):
        nullable[cells.type] = pd.BooleanDtype()
    elif cells.null_count and cells.type == pa.int64():
        if max(abs(end.as_py() or 0) for end in pc.min_max(cells).values()) > _EXACT:
            nullable[cells.type] = pd.Int64Dtype()
    series: pd.Series[Any] = cells.to_pandas(
        types_mapper=nullable.get if nullable else None, date_as_object=False
    )
    return series
