"""The one reader, behind `read_table`, the commands and the workflow."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from conjura.core.arrays import Integers
from conjura.core.columns import set_doubts
from conjura.core.errors import DataError, listing, suggest
from conjura.data.cells.column import Column, ColumnReader, verbatim
from conjura.data.cells.numbers import Marks, marks_in
from conjura.data.cells.summary import summary_rows
from conjura.data.files.contents import as_utf8, read_bytes
from conjura.data.files.delimited import read_delimited
from conjura.data.files.layout import tidy_names
from conjura.data.files.workbook import read_workbook
from conjura.data.grid import Grid, empty_rows, is_text
from conjura.data.settings import Reading

SUMMARY_NOTE = "left out the totals or means on"

_TYPED_BY_START = {
    b"PAR1\x15": "Parquet",
    b"<stata_dta>": "Stata",
    b"$FL2": "SPSS",
    b"$FL3": "SPSS",
}
_TYPED_BY_SUFFIX = {".parquet": "Parquet", ".dta": "Stata", ".rda": "R", ".rdata": "R", ".rds": "R"}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE_CELLS = 5_000
_ROWS_WORTH_THREADS = 20_000


@dataclass(frozen=True)
class FileTable:
    """A table with its doubts in `attrs`, and what was done to read it."""

    table: pd.DataFrame
    grid: Grid
    column_notes: list[tuple[str, str]]
    """A column's name and a note on it. The notes on the whole file are the grid's."""

    def notes(self) -> list[str]:
        by_note: dict[str, list[str]] = {}
        for name, note in self.column_notes:
            by_note.setdefault(note, []).append(name)
        return self.grid.notes + [f"in {listing(names)}, {note}" for note, names in by_note.items()]

    def cells(self) -> pd.DataFrame:
        columns = map(verbatim, self.grid.columns)
        return pd.DataFrame(dict(zip(self.table, columns, strict=True)), copy=False)


def read_file(path: str | os.PathLike[str], reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """A file's table, with its doubts in `attrs`, and notes on what was done to read it."""
    found = read_in_full(path, reading, as_text=False)
    return found.table, found.notes()


def read_with_cells(
    path: str | os.PathLike[str], reading: Reading
) -> tuple[pd.DataFrame, list[str], pd.DataFrame]:
    """As `read_file`, and then the same rows and columns with every cell as it was typed."""
    found = read_in_full(path, reading, as_text=True)
    return found.table, found.notes(), found.cells()


def read_in_full(path: str | os.PathLike[str], reading: Reading, *, as_text: bool) -> FileTable:
    """With `as_text`, the grid keeps the text of every cell, which costs time and memory."""
    try:
        grid = _without_gaps(_grid(Path(path), reading, as_text), reading)
        found = to_table(grid, reading)
        if not (grid.is_typed or reading.all_rows):
            lines = grid.lines[summary_rows(found.table, reading, grid)]
            if len(lines):
                found = to_table(_left_out(grid, lines, SUMMARY_NOTE), reading)
    except DataError as error:
        raise DataError(f"Cannot read {path}: {error}") from None
    if found.table.empty:
        raise DataError(f"Cannot read {path}: it has a header but no rows.")
    return found


def _left_out(grid: Grid, lines: Integers, what: str) -> Grid:
    unit = f"{grid.unit}s" if len(lines) > 1 else grid.unit
    where = f"{unit} {listing(lines)}".replace("'", "")
    return replace(grid.without(np.isin(grid.lines, lines)), notes=[*grid.notes, f"{what} {where}"])


def _grid(path: Path, reading: Reading, as_text: bool) -> Grid:
    data = read_bytes(path)
    first = data[:200]
    kind = next((kind for start, kind in _TYPED_BY_START.items() if first.startswith(start)), None)
    if kind := kind or _TYPED_BY_SUFFIX.get(path.suffix.lower()):
        from conjura.data.files.typed import read_typed  # a text file needs none of its libraries

        return read_typed(kind, data, reading.sheet)
    if first.startswith(_WORKBOOK_STARTS):
        return read_workbook(data[:], reading)
    # UTF-8 is read as it is, since detection takes some of it for cp1252. NULs mean UTF-16.
    if reading.encoding is None and b"\0" not in first[:20]:
        with suppress(UnicodeDecodeError):
            return read_delimited(data, reading, as_text=as_text)
    text, notes = as_utf8(data[:], reading.encoding)
    grid = read_delimited(text, reading, as_text=as_text)
    return replace(grid, notes=notes + grid.notes)


def _without_gaps(grid: Grid, reading: Reading) -> Grid:
    """Without columns that have neither name nor cells, and without skipped or empty rows.

    In a single column an empty row is a missing value, and so it is in a typed file.
    """

    def is_void(cells: pa.ChunkedArray) -> bool:
        is_empty = empty_rows([cells])
        return is_empty is not None and bool(is_empty.all())

    kept = [at for at, name in enumerate(grid.names) if name or not is_void(grid.columns[at])]
    names = tidy_names([grid.names[at] for at in kept])
    grid = replace(grid, names=names, columns=[grid.columns[at] for at in kept])
    if reading.skip:
        grid = _left_out(grid, np.array(reading.skip), "skipped")
    if len(kept) < 2 or grid.is_typed or reading.all_rows:
        return grid
    return grid if (is_empty := empty_rows(grid.columns)) is None else grid.without(is_empty)


def to_table(grid: Grid, reading: Reading) -> FileTable:
    """Give each column its type."""
    _check_names(reading, grid.names)
    marks = Marks(reading.decimal, _decimal_marks(grid), grid.separator)

    def read(name: str, cells: pa.ChunkedArray) -> Column:
        return ColumnReader(name, reading, marks, grid).read(cells)

    if len(grid.lines) < _ROWS_WORTH_THREADS:
        columns = list(map(read, grid.names, grid.columns))
    else:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            columns = list(pool.map(read, grid.names, grid.columns))
    named = dict(zip(_unique(grid.names), columns, strict=True))
    notes = [(name, column.note) for name, column in named.items() if column.note]
    notes += [
        (name, "the name was numbered, as the file repeats it")
        for name, original in zip(named, grid.names, strict=True)
        if name != original
    ]
    table = pd.DataFrame({name: column.values for name, column in named.items()}, copy=False)
    set_doubts(table, {name: column.doubt for name, column in named.items() if column.doubt})
    return FileTable(table, grid, notes)


def _check_names(reading: Reading, names: list[str]) -> None:
    for key, named in reading.named_columns().items():
        for name in named:
            if name not in names:
                raise DataError(f"{key} names no column {name!r}. {suggest(name, names)}")


def _decimal_marks(grid: Grid) -> frozenset[str]:
    texts = [cells for cells in grid.columns if is_text(cells)]
    rows = _SAMPLE_CELLS // (len(texts) + 1) + 1
    sample = [chunk.cast(pa.string()) for cells in texts for chunk in cells[:rows].chunks]
    return marks_in(pa.chunked_array(sample, pa.string())).union(grid.decimal or "")


def _unique(names: list[str]) -> list[str]:
    """Repeated names all get a number, so that none is taken for the only one."""
    times, taken, unique = Counter(names), set(names), []
    for name in names:
        numbered = (f"{name}_{number}" for number in count(1))
        unique.append(name if times[name] == 1 else next(n for n in numbered if n not in taken))
        taken.add(unique[-1])
    return unique
