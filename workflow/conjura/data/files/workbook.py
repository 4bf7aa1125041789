"""The cells of one sheet of a workbook."""

import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from conjura.core.errors import DataError, listing, suggest
from conjura.core.limits import require_memory
from conjura.data.cells.numbers import marks_in
from conjura.data.files.layout import HEAD_ROWS, TAIL_ROWS, Header, find_footer, find_header
from conjura.data.files.sheet_xml import Place, column_number, merged_in_ods, sheet_xml, uncomputed
from conjura.data.grid import FAULTS, MERGED, UNCOMPUTED, Grid, how_to_set
from conjura.data.settings import Reading

_WORDS_PER_CELL = 8
_Ranges = list[tuple[Place, Place]]


def read_workbook(data: bytes, reading: Reading) -> Grid:
    try:
        if data.startswith(b"PK"):
            _require_room(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, rows, notes = _sheet(book, reading.sheet)
        merged, formulas = _hidden_parts(data, book, name)
    except (CalamineError, zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise DataError(
            f"it is not a whole workbook ({error}). Save it again; if it is an archive, unpack it."
        ) from None
    for row, column in formulas:
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = UNCOMPUTED
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows] if formulas else rows
    header = find_header(_as_text(rows[: HEAD_ROWS + (reading.header or 0)]), reading)
    footer, footer_notes = find_footer(_as_text(rows[header.end :][-TAIL_ROWS:]), width, reading)
    rows = rows[: len(rows) - footer]
    merged = [(first, last) for first, last in merged if first[0] < len(rows) and first[1] < width]
    header = _unmerge(rows, merged, header, reading)
    rows = rows[header.end :]
    faults = dict(FAULTS)
    columns = [
        pa.chunked_array([_column(list(map(itemgetter(at), rows)), reading.decimal, faults)])
        for at in range(len(header.names))
    ]
    lines = header.end + np.arange(1, len(rows) + 1)
    notes += header.notes + footer_notes
    return Grid(header.names, columns, lines, "row", notes=notes, faults=faults)


def _hidden_parts(data: bytes, book: CalamineWorkbook, name: str) -> tuple[_Ranges, list[Place]]:
    """A sheet's merged ranges, and its formulas that have no result."""
    formulas = []
    if name and data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "content.xml" in archive.namelist():
                return merged_in_ods(archive.read("content.xml"), name), []
            if "xl/workbook.xml" in archive.namelist():
                formulas = uncomputed(archive, xml := sheet_xml(archive, name))
                if b"mergeCell" not in xml[xml.rfind(b"sheetData>") :]:
                    return [], formulas
    merged = book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges if name else []
    return merged, formulas


def _unmerge(rows: list[list[Any]], merged: _Ranges, header: Header, reading: Reading) -> Header:
    """Repeat each merged cell in the rows that it covers; a merged name heads several columns."""
    at = last = header.line - 1
    if not merged:
        return header
    # A column with nothing of its own only makes its neighbour wider.
    used = {place for row in rows[at + 1 :] for place, cell in enumerate(row) if cell != ""}
    grouped = set()
    for (top, left), (bottom, right) in sorted(merged):
        value, covered = rows[top][left], {left, *used.intersection(range(left, right + 1))}
        if top <= at <= bottom:
            last = max(last, min(bottom, len(rows) - 1))
            grouped |= covered if len(covered) > 1 else set()
        for row, column in product(rows[top : bottom + 1], covered):
            if top <= last or column == left:
                row[column] = value
            elif isinstance(value, int | float):
                row[column] = MERGED
    if at < 0:
        return header
    if grouped and last == at and reading.header is None and at + 1 < len(rows):
        if any(cell != "" for place, cell in enumerate(rows[at + 1]) if place not in grouped):
            raise DataError(
                f"row {at + 1} has a name merged across columns, so the next row may hold names "
                f"too. Give the last row of names, such as {how_to_set('header', at + 2)}."
            )
        last += 1
    names = _as_text([rows[last]])[0]
    is_stacked = any(top < at == bottom + 1 and a < b for (top, a), (bottom, b) in merged)
    first = at - (is_stacked and len(set(names)) < len(names))
    levels = zip(*_as_text(rows[first : last + 1]), strict=True)
    names = [" ".join(dict.fromkeys(filter(None, parts))) for parts in levels]
    return replace(header, names=names, end=max(header.end, last + 1))


def _require_room(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away can take all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(2048))
            words = member.file_size // 4
            if corner:
                words = max(words, _WORDS_PER_CELL * column_number(corner[1]) * int(corner[2]))
            require_memory(
                words, "The workbook", "Delete stray cells far from the table, or save it as CSV."
            )


def _sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[str, list[list[Any]], list[str]]:
    """The name and rows of the sheet asked for, or else of the first one that holds a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        by_number = {str(place + 1): name for place, name in enumerate(names)}
        if wanted not in names and wanted not in by_number:
            raise DataError(f"it has no sheet {wanted!r}. {suggest(wanted, names)}")
        name = wanted if wanted in names else by_number[wanted]
        return name, _rows(book, name), []
    chosen: list[list[Any]] = []
    name = ""
    for sheet in sheets:
        if sheet.visible == SheetVisibleEnum.Visible:
            rows = _rows(book, sheet.name)
            has_numbers = (
                sum(any(type(cell) in (int, float) for cell in row) for row in rows[:50]) > 1
            )
            if has_numbers or len(rows) > len(chosen):
                chosen, name = rows, sheet.name
            if has_numbers:
                break
    note = f"read sheet {name!r} of {listing(names)}; the setting `sheet` chooses another"
    return name, chosen, [note] if len(names) > 1 else []


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, preserve_errors=True)


def _as_text(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[_text(cell, ".") for cell in row] for row in rows]


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return cell.value if isinstance(cell, CellError) else str(cell)


def _column(cells: list[Any], decimal: str | None, faults: dict[str, str]) -> pa.Array:
    """Cells of one type keep it; a mixture is written out, to be read as a text file would be."""
    if str in (kinds := set(map(type, cells))) and "" in cells:
        cells = [None if cell == "" else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int, float}:
        numbers = pa.array(np.array(cells, float), from_pandas=True)
        is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 2.0**53))
        return numbers.cast(pa.int64()) if pc.all(is_whole).as_py() else numbers
    if kinds in ({str}, {bool}, {datetime.datetime}, {datetime.timedelta}):
        return pa.array(cells)
    if kinds == {datetime.date}:
        return pa.array(cells).cast(pa.timestamp("us"))
    if CellError in kinds:
        errors = {cell.value for cell in cells if isinstance(cell, CellError)} - {"#N/A"}
        faults |= dict.fromkeys(errors, "the error of a formula. Correct the workbook")
    words = pa.array([cell for cell in cells if isinstance(cell, str)], pa.string())
    mark = decimal or ("," if marks_in(words) == {","} else ".")
    texts = [None if cell is None else _text(cell, mark) for cell in cells]
    numbers = [at for at, cell in enumerate(cells) if isinstance(cell, float)]
    if len(numbers) >= len(pc.unique(words)):
        for at in numbers:  # a fourth decimal keeps 1.234 from looking like 1234
            texts[at] = re.sub(r"[.,]\d{3}$", r"\g<0>0", _text(cells[at], mark))
    return pa.array(texts, pa.string())
