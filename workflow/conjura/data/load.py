"""From a source to its clean table, with a log of every step."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from conjura.core.addresses import public_path
from conjura.core.columns import DOUBTS, doubt_about, set_doubts
from conjura.core.errors import DataError, about
from conjura.data import cleaning
from conjura.data.examples import read_example
from conjura.data.files.typed import grid_of
from conjura.data.read import FileTable, read_in_full, to_table
from conjura.data.settings import CleaningStep, Join, Reading, Source

_STEPS: dict[str, Callable[[pd.DataFrame, Any], cleaning.Cleaned]] = {
    "select": cleaning.select,
    "rename": cleaning.rename,
    "filter": cleaning.filter_rows,
    "first": cleaning.first,
    "derive": cleaning.derive,
    "na": cleaning.blank_codes,
    "recode": cleaning.recode,
    "order": cleaning.order,
    "drop_blanks": cleaning.drop_blanks,
}


_Log = list[tuple[str, str, int, int, str | None]]
_LOG_COLUMNS = ["step", "detail", "rows_in", "rows_out", "column"]


def load(source: Source) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clean table of a resolved source whose files are local, and the log of its steps.

    A note on one column has a line of its own, with the name in `column`, so that a report can
    leave out those on columns that a study does not use.
    """
    table, log, _ = _clean(source, with_cells=False)
    return table, pd.DataFrame(log, columns=_LOG_COLUMNS)


def load_with_cells(source: Source) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """As `load`, and then the same rows and columns with every cell as it was typed.

    A column that a step computed or relabelled is as in the clean table.
    """
    table, log, cells = _clean(source, with_cells=True)
    whole = {name: cells.get(name, table[name]) for name in table}
    return table, pd.DataFrame(log, columns=_LOG_COLUMNS), pd.DataFrame(whole, copy=False)


def read_source(source: Source, *, as_text: bool = False) -> FileTable:
    """A source's table before its steps."""
    if source.example:
        return to_table(grid_of(read_example(source.example)), source)
    return read_in_full(str(source.file()), source, as_text=as_text)


def _clean(source: Source, *, with_cells: bool) -> tuple[pd.DataFrame, _Log, pd.DataFrame]:
    found = read_source(source, as_text=with_cells)
    table, rows = found.table, len(found.table)
    cells = found.cells() if with_cells else table[[]]
    log: _Log = [("read", "; ".join([_label(source), *found.grid.notes]), rows, rows, None)]
    log += [("read", note, rows, rows, name) for name, note in found.column_notes]
    for index, step in enumerate(source.steps):
        with about(f"steps.{index}.{step.name}"):
            if step.join:
                assert isinstance(step.join.data, Source)
                other, its_log, its_cells = _clean(step.join.data, with_cells=with_cells)
                log += [(f"joined table: {line[0]}", *line[1:]) for line in its_log]
                cleaned, detail = cleaning.join(table, other, step.join)
                detail = f"{_label(step.join.data)} {detail}"
                if with_cells:
                    cells = _joined_cells(table, cells, other, its_cells, step.join)
            else:
                cleaned, detail = _STEPS[step.name](table, getattr(step, step.name))
            if len(table) and not len(cleaned):
                raise DataError(f"None of the {len(table):,} rows is left ({detail}).")
        log.append((step.name, detail, len(table), len(cleaned), None))
        if step.rename:
            log = [(*line[:4], line[4] and step.rename.get(line[4], line[4])) for line in log]
        if with_cells:
            cells = _cells_after(step, cells, table, cleaned)
        table = _read_again(cleaned.reset_index(drop=True), source)
    return table, log, cells


def _joined_cells(
    table: pd.DataFrame, cells: pd.DataFrame, other: pd.DataFrame, added: pd.DataFrame, join: Join
) -> pd.DataFrame:
    """The typed cells of both tables, matched by the keys as they were read."""
    added = added.drop(columns=join.on, errors="ignore").join(other[join.on])
    return cells.join(cleaning.join(table[join.on], added, join)[0].drop(columns=join.on))


def _cells_after(
    step: CleaningStep, cells: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame
) -> pd.DataFrame:
    """The typed cells of the rows and columns that a step has left as they were."""
    if step.na:
        cells = cells.mask((after.isna() & before.notna())[cells.columns])
    changed = step.derive or step.recode or step.order or {}
    cells = cells.rename(columns=step.rename or {})
    kept = [name for name in cells if name in after and name not in changed]
    return cells.loc[after.index, kept].reset_index(drop=True)


def _read_again(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Give a type to each text column from which a step has taken the doubtful cells."""
    doubts = {name: doubt for name, doubt in table.attrs.get(DOUBTS, {}).items() if name in table}
    lapsed = [name for name in doubts if not doubt_about(table, name)]
    doubts = {name: doubt for name, doubt in doubts.items() if name not in lapsed}
    if texts := [name for name in lapsed if table[name].dtype == "str"]:
        shared = {key: getattr(source, key) for key in ("keep", "decimal", "date_format")}
        shared = {key: one for key, one in shared.items() if not isinstance(one, dict)}
        reading = Reading(**shared, suffixes=source.suffixes, last_year=source.last_year)
        # As in a file with semicolons, 1.234 alone does not show the decimal mark.
        typed = to_table(replace(grid_of(table[texts]), separator=";"), reading).table
        table[texts] = typed
        doubts |= typed.attrs.get(DOUBTS, {})
    set_doubts(table, doubts)
    return table


def _label(source: Source) -> str:
    path = source.file()
    return public_path(path) if path else f"statsmodels' {source.example}"
