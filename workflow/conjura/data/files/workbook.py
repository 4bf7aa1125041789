"""The cells of one sheet of a workbook."""

import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from conjura.core.errors import DataError, listing, suggest
from conjura.core.limits import require_memory
from conjura.data.cells.numbers import marks_in
from conjura.data.files.grid import Grid
from conjura.data.files.layout import HEAD_ROWS, TAIL_ROWS, find_footer, find_header
from conjura.data.settings import Reading

_WORDS_PER_CELL = 8


def read_workbook(data: bytes, reading: Reading) -> Grid:
    try:
        if data.startswith(b"PK"):
            _require_room(data)
        rows, notes = _sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), reading.sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f"it is not a whole workbook ({error}). Save it again; if it is an archive, unpack it."
        ) from None
    header = find_header(_as_text(rows[: HEAD_ROWS + (reading.header or 0)]), reading.header)
    rows = rows[header.end :]
    footer, footer_notes = find_footer(_as_text(rows[-TAIL_ROWS:]), len(header.names))
    rows = rows[: len(rows) - footer]
    columns = [
        pa.chunked_array([_column([row[at] for row in rows], reading.decimal)])
        for at in range(len(header.names))
    ]
    lines = header.end + np.arange(1, len(rows) + 1)
    return Grid(header.names, columns, lines, "row", notes=notes + header.notes + footer_notes)


def _require_room(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away can take all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(2048))
            words = member.file_size // 4
            if corner:
                width = sum((sign - 64) * 26**at for at, sign in enumerate(corner[1][::-1]))
                words = max(words, _WORDS_PER_CELL * width * int(corner[2]))
            require_memory(
                words, "The workbook", "Delete stray cells far from the table, or save it as CSV."
            )


def _sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[list[list[Any]], list[str]]:
    """The rows of the sheet asked for, or else of the first one that holds a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        by_number = {str(place + 1): name for place, name in enumerate(names)}
        if wanted not in names and wanted not in by_number:
            raise DataError(f"it has no sheet {wanted!r}. {suggest(wanted, names)}")
        name = wanted if wanted in names else by_number[wanted]
        return _rows(book, name), []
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
    return chosen, [note] if len(names) > 1 else []


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _as_text(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[_text(cell, ".") for cell in row] for row in rows]


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return str(cell)


def _column(cells: list[Any], decimal: str | None) -> pa.Array:
    """Cells of one type keep it; a mixture is written out, to be read as a text file would be."""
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
    words = pa.array([cell for cell in cells if isinstance(cell, str)], pa.string())
    mark = decimal or ("," if marks_in(words) == {","} else ".")
    texts = [None if cell is None else _text(cell, mark) for cell in cells]
    numbers = [at for at, cell in enumerate(cells) if isinstance(cell, float)]
    if len(numbers) >= len(pc.unique(words)):
        for at in numbers:  # a fourth decimal keeps 1.234 from looking like 1234
            texts[at] = re.sub(r"[.,]\d{3}$", r"\g<0>0", _text(cells[at], mark))
    return pa.array(texts, pa.string())
