"""The one reader, behind `read_table`, the commands and the workflow."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa

from conjura.core.columns import set_doubts
from conjura.core.errors import DataError, listing, suggest
from conjura.data.cells.column import Column, ColumnReader, verbatim
from conjura.data.cells.numbers import Marks, marks_in
from conjura.data.cells.summary import ends_in_summary
from conjura.data.files.contents import as_utf8, read_bytes
from conjura.data.files.delimited import read_delimited
from conjura.data.files.grid import Grid, empty_rows, is_text
from conjura.data.files.layout import TOTALS_NOTE, tidy_names
from conjura.data.files.typed import read_typed
from conjura.data.settings import Reading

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


def read_file(path: str | os.PathLike[str], reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """A file's table, with its doubts in `attrs`, and notes on what was done to read it."""
    return _read(path, reading, as_text=False)[:2]


def read_with_cells(
    path: str | os.PathLike[str], reading: Reading
) -> tuple[pd.DataFrame, list[str], pd.DataFrame]:
    """As `read_file`, and then the same rows and columns with every cell as it was typed."""
    table, notes, grid = _read(path, reading, as_text=True)
    cells = dict(zip(table, map(verbatim, grid.columns), strict=True))
    return table, notes, pd.DataFrame(cells, copy=False)


def _read(
    path: str | os.PathLike[str], reading: Reading, *, as_text: bool
) -> tuple[pd.DataFrame, list[str], Grid]:
    try:
        grid = _without_gaps(_grid(Path(path), reading, as_text))
        table, notes = to_table(grid, reading)
        if not grid.is_typed and ends_in_summary(table):
            table, notes = to_table(grid := _without_last_row(grid), reading)
    except DataError as error:
        raise DataError(f"Cannot read {path}: {error}") from None
    if table.empty:
        raise DataError(f"Cannot read {path}: it has a header but no rows.")
    return table, notes, grid


def _grid(path: Path, reading: Reading, as_text: bool) -> Grid:
    data = read_bytes(path)
    first = data[:200]
    kind = next((kind for start, kind in _TYPED_BY_START.items() if first.startswith(start)), None)
    if kind := kind or _TYPED_BY_SUFFIX.get(path.suffix.lower()):
        return read_typed(kind, data, reading.sheet)
    if first.startswith(_WORKBOOK_STARTS):
        from conjura.data.files.workbook import read_workbook

        return read_workbook(data[:], reading)
    if reading.encoding is None and b"\0" not in first[:20]:
        with suppress(UnicodeDecodeError):
            return read_delimited(data, reading, as_text=as_text)
    text, notes = as_utf8(data, reading.encoding)
    grid = read_delimited(text, reading, as_text=as_text)
    return replace(grid, notes=notes + grid.notes)


def _without_gaps(grid: Grid) -> Grid:
    """Without columns that have neither name nor cells, and without empty rows.

    In a single column an empty row is a missing value, and so it is in a typed file.
    """

    def is_void(cells: pa.ChunkedArray) -> bool:
        is_empty = empty_rows([cells])
        return is_empty is not None and bool(is_empty.all())

    kept = [at for at, name in enumerate(grid.names) if name or not is_void(grid.columns[at])]
    names = tidy_names([grid.names[at] for at in kept])
    grid = replace(grid, names=names, columns=[grid.columns[at] for at in kept])
    if len(kept) < 2 or grid.is_typed or (is_empty := empty_rows(grid.columns)) is None:
        return grid
    columns = [cells.filter(~is_empty) for cells in grid.columns]
    return replace(grid, columns=columns, lines=grid.lines[~is_empty])


def _without_last_row(grid: Grid) -> Grid:
    notes = [*grid.notes, f"{TOTALS_NOTE}, on {grid.unit} {grid.lines[-1]}"]
    columns = [cells[:-1] for cells in grid.columns]
    return replace(grid, columns=columns, lines=grid.lines[:-1], notes=notes)


def to_table(grid: Grid, reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """Give each column its type."""
    _check_names(reading, grid.names)
    marks = Marks(reading.decimal, _decimal_marks(grid), grid.separator)

    def read(name: str, cells: pa.ChunkedArray) -> Column:
        reader = ColumnReader(name, reading, marks, lambda row: f"{grid.unit} {grid.lines[row]}")
        return reader.read(cells)

    if len(grid.lines) < _ROWS_WORTH_THREADS:
        columns = list(map(read, grid.names, grid.columns))
    else:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            columns = list(pool.map(read, grid.names, grid.columns))
    names, doubts, notes = _unique(grid.names), {}, list(grid.notes)
    for name, original, column in zip(names, grid.names, columns, strict=True):
        if name != original:
            notes.append(f"one of the columns named {original!r} is called {name!r}")
        if column.doubt:
            doubts[name] = column.doubt
    by_note: dict[str, list[str]] = {}
    for name, column in zip(names, columns, strict=True):
        if column.note:
            by_note.setdefault(column.note, []).append(name)
    notes += [f"in {listing(where)}, {note}" for note, where in by_note.items()]
    table = pd.DataFrame(dict(zip(names, (c.values for c in columns), strict=True)), copy=False)
    set_doubts(table, doubts)
    return table, notes


def _check_names(reading: Reading, names: list[str]) -> None:
    for key, setting in reading:
        if isinstance(setting, dict) or key == "text":
            for name in set(setting).difference(names):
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
