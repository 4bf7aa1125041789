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
from conjura.data.read import read_file, to_table
from conjura.data.settings import Reading, Source
from conjura.data.typed_files import grid_of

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


def load(source: Source) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clean table of a resolved source whose files are local, and the log of its steps."""
    table, log = _clean(source)
    return table, pd.DataFrame(log, columns=["step", "detail", "rows_in", "rows_out"])


def read_source(source: Source) -> tuple[pd.DataFrame, list[str]]:
    """A source's table before its steps, and the reader's notes."""
    if source.example:
        return to_table(grid_of(read_example(source.example)), source)
    return read_file(str(source.file()), source)


def _clean(source: Source) -> tuple[pd.DataFrame, list[tuple[str, str, int, int]]]:
    table, notes = read_source(source)
    log = [("read", "; ".join([_label(source), *notes]), len(table), len(table))]
    for index, step in enumerate(source.steps):
        with about(f"steps.{index}.{step.name}"):
            if step.join:
                assert isinstance(step.join.data, Source)
                other, its_log = _clean(step.join.data)
                log += [(f"joined table: {line[0]}", *line[1:]) for line in its_log]
                cleaned, detail = cleaning.join(table, other, step.join)
                detail = f"{_label(step.join.data)} {detail}"
            else:
                cleaned, detail = _STEPS[step.name](table, getattr(step, step.name))
            if len(table) and not len(cleaned):
                raise DataError(f"None of the {len(table):,} rows is left ({detail}).")
        log.append((step.name, detail, len(table), len(cleaned)))
        table = _read_again(cleaned.reset_index(drop=True), source)
    return table, log


def _read_again(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Give a type to each text column from which a step has taken the doubtful cells."""
    doubts = {name: doubt for name, doubt in table.attrs.get(DOUBTS, {}).items() if name in table}
    lapsed = [name for name in doubts if not doubt_about(table, name)]
    doubts = {name: doubt for name, doubt in doubts.items() if name not in lapsed}
    if texts := [name for name in lapsed if table[name].dtype == "str"]:
        shared = {key: getattr(source, key) for key in ("keep", "decimal", "date_format")}
        reading = Reading(**{key: one for key, one in shared.items() if not isinstance(one, dict)})
        # As in a file with semicolons, 1.234 alone does not show the decimal mark.
        typed, _ = to_table(replace(grid_of(table[texts]), separator=";"), reading)
        table[texts] = typed
        doubts |= typed.attrs.get(DOUBTS, {})
    set_doubts(table, doubts)
    return table


def _label(source: Source) -> str:
    path = source.file()
    return public_path(path) if path else f"statsmodels' {source.example}"
