"""From a source to its clean table, with a log of every step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from conjura.columns import require_columns
from conjura.config.data import Source
from conjura.data import cleaning
from conjura.data.examples import read_example
from conjura.data.read import read_file
from conjura.errors import DataError

LOG_COLUMNS = ["step", "detail", "rows_in", "rows_out"]

_STEPS: dict[str, Callable[[pd.DataFrame, Any], cleaning.Cleaned]] = {
    "select": cleaning.select,
    "rename": cleaning.rename,
    "filter": cleaning.filter_rows,
    "first": cleaning.first,
    "derive": cleaning.derive,
    "na": cleaning.blank_codes,
    "order": cleaning.order,
    "drop_blanks": cleaning.drop_blanks,
}


def load(source: Source, used: dict[str, list[str]] | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clean table of a resolved source whose files are local, and the log of its steps.

    `used` holds the columns that must be there and beyond doubt, by the key that names them.
    """
    table, log = _clean(source)
    require_used(table, used)
    return table, pd.DataFrame(log, columns=LOG_COLUMNS)


def require_used(table: pd.DataFrame, used: dict[str, list[str]] | None) -> None:
    """Raise, naming the key, for a column that is absent or in doubt."""
    for key, names in (used or {}).items():
        with _under(key):
            require_columns(table, names)


def _clean(source: Source) -> tuple[pd.DataFrame, list[tuple[str, str, int, int]]]:
    if source.example:
        table, notes = read_example(source.example), []
    else:
        table, notes = read_file(str(source.file()), source)
    log = [("read", "; ".join([_label(source), *notes]), len(table), len(table))]
    for index, step in enumerate(source.steps):
        with _under(f"steps.{index}.{step.name}"):
            if step.join:
                assert isinstance(step.join.data, Source)
                other, its_log = _clean(step.join.data)
                log += [(f"joined table: {name}", *rest) for name, *rest in its_log]
                cleaned, detail = cleaning.join(table, other, step.join)
                detail = f"{_label(step.join.data)} {detail}"
            else:
                cleaned, detail = _STEPS[step.name](table, getattr(step, step.name))
            if len(table) and not len(cleaned):
                raise DataError(f"None of the {len(table):,} rows is left ({detail}).")
        log.append((step.name, detail, len(table), len(cleaned)))
        table = cleaned.reset_index(drop=True)
    return table, log


def _label(source: Source) -> str:
    return source.file() or f"statsmodels' {source.example}"


@contextmanager
def _under(key: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{key}: {error}") from None
