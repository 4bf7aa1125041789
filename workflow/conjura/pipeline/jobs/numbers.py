"""Look up the numbers that the config names, and word them for a manuscript."""

import math
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa

from conjura.core.errors import SettingsError, about, listing, no_column, suggest
from conjura.core.spreadsheets import unguard
from conjura.display import manuscript
from conjura.display.certainty import rounded_interval, to_margin
from conjura.display.digits import number, percent
from conjura.display.labels import with_unit
from conjura.display.tables import csv_text
from conjura.pipeline import layout
from conjura.pipeline.config.named_numbers import NamedNumber

_ESTIMATES = ("mean", "estimate", "value", "median")
_WRITERS = {
    "tex": manuscript.latex_numbers,
    "typ": manuscript.typst_numbers,
    "lua": manuscript.quarto_numbers,
}


def numbers(named: dict[str, dict[str, Any]], levels: dict[str, float], form: str) -> bytes:
    read = cache(_read)
    rows, quotes = [], {}
    for name, settings in named.items():
        wanted = NamedNumber(**settings)
        path = layout.table(wanted.study, str(wanted.table))
        with about(f"numbers.{name}, in {path}"):
            row = _row(read(path), wanted.row)
            columns = _columns(list(row.index), wanted)
            values = _values(row, columns, wanted)
        text = _rounded(values, row, wanted) if values else [row[columns[0]]]
        quotes[name] = _parts(text, wanted.unit, levels[wanted.study])
        exact = dict(zip(("value", "lower", "upper"), values, strict=False))
        rows.append({"name": name, "text": quotes[name]["full"], **exact, "table": path})
    if form in _WRITERS:
        return _WRITERS[form](quotes).encode()
    header = ["name", "text", "value", "lower", "upper", "table"]
    return csv_text(pd.DataFrame(rows, columns=header)).encode()


def _read(path: str) -> pd.DataFrame:
    cells = pd.read_csv(path, header=None, dtype="str", keep_default_na=False)
    cells = cells.apply(lambda column: unguard(pa.array(column.tolist(), pa.string())).to_pylist())
    table: pd.DataFrame = cells.iloc[1:].set_axis(cells.iloc[0], axis="columns")
    return table.loc[:, ~table.columns.duplicated()]


def _row(table: pd.DataFrame, row: str | dict[str, str] | None) -> "pd.Series[str]":
    wanted = {table.columns[0]: row} if isinstance(row, str) else row or {}
    for column, label in wanted.items():
        if column not in table:
            raise SettingsError(no_column(column, table.columns))
        cells = table[column]
        matches = cells == label
        if not matches.any():  # 1.0 for 1, or a term that is spaced in another way
            matches = pd.to_numeric(cells, errors="coerce") == _number(label)
            matches |= cells.str.replace(" ", "") == label.replace(" ", "")
        if not matches.any():
            raise SettingsError(f"no row has the {column} {label!r}. {suggest(label, cells)}")
        table = table[matches]
    if len(table) != 1:
        hint = ""
        if varying := [column for column in table if table[column].nunique() > 1]:
            hint = f" Their {varying[0]} is {listing(table[varying[0]].unique(), 5)}."
        raise SettingsError(f"`row` must pick one row, but {len(table):,} are left.{hint}")
    return table.iloc[0]


def _columns(present: list[str], wanted: NamedNumber) -> list[str]:
    """That of the number, and then those of its limits."""
    column = wanted.column or next((name for name in _ESTIMATES if name in present), None)
    if column is None:
        raise SettingsError(f"say which `column`. They are {listing(present, 20)}.")
    if isinstance(wanted.interval, tuple):
        limits = list(wanted.interval)
    else:
        prefix = "" if column in _ESTIMATES else f"{column}_"
        limits = [f"{prefix}lower", f"{prefix}upper"]
        limits = limits if wanted.interval and set(limits) <= set(present) else []
    for name in (column, *limits):
        if name not in present:
            raise SettingsError(no_column(name, present))
    return [column, *limits]


def _values(row: "pd.Series[str]", columns: list[str], wanted: NamedNumber) -> list[float]:
    """The number with its limits, or nothing if the cell is text."""
    if not row[columns[0]]:
        raise SettingsError(f"the column {columns[0]!r} is blank in that row.")
    value, *limits = (wanted.times * _number(row[name]) for name in columns)
    if math.isnan(value):
        if wanted.times != 1 or wanted.decimals is not None:
            raise SettingsError("the cell is text, so `times` and `decimals` do not apply.")
        return []
    if not any(map(math.isnan, limits)):
        return [value, *limits]
    if wanted.interval is not True:
        raise SettingsError(f"{listing(columns[1:])} are not both numbers in that row.")
    return [value]


def _rounded(values: list[float], row: "pd.Series[str]", wanted: NamedNumber) -> list[str]:
    if wanted.decimals is not None:
        return [f"{value:.{wanted.decimals}f}" for value in values]
    if len(values) > 1:
        return list(rounded_interval(*values))
    is_estimate = wanted.column in (None, *_ESTIMATES)
    if is_estimate and (error := _number(row.get("se", ""))) > 0:
        return [to_margin(values[0], 2 * wanted.times * error)]
    return [number(values[0], 3)]


def _parts(text: list[str], unit: str, level: float) -> dict[str, str]:
    estimate = with_unit(text[0], unit)
    if len(text) == 1:
        return {"full": estimate, "estimate": estimate}
    _, lower, upper = text
    return {
        "full": f"{estimate} ({percent(level)} interval {lower} to {upper})",
        "estimate": estimate,
        "interval": f"{lower} to {upper}",
        "lower": lower,
        "upper": upper,
    }


def _number(cell: str) -> float:
    return float(pd.to_numeric(cell, errors="coerce"))
