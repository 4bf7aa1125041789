"""The cleaning steps. Each returns the new table and a line for the log."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from conjura.core.arrays import Integers
from conjura.core.columns import DOUBTS, require_columns, set_doubts
from conjura.core.errors import DataError, about, listing, suggest
from conjura.core.evaluation import evaluate
from conjura.core.scalars import as_cell
from conjura.data.cells.missing import are_coded, numeric_codes
from conjura.data.settings import Join, codes_for

Cleaned = tuple[pd.DataFrame, str]


def require_present(table: pd.DataFrame, names: list[str]) -> None:
    """A step that only moves a column may move a doubtful one."""
    require_columns(table.iloc[:0], names)


def join(table: pd.DataFrame, other: pd.DataFrame, settings: Join) -> Cleaned:
    keys = settings.on
    require_columns(table, keys)
    with about("In the joined table"):
        require_columns(other, keys)
    if shared := [name for name in other if name in table and name not in keys]:
        raise DataError(
            f"Both tables have {listing(shared)}. Add them to `on`, or rename or select first."
        )
    for key in keys:
        if _kind(table[key]) != _kind(other[key]):
            raise DataError(
                f"Key {key!r} holds {_kind(table[key])} here and {_kind(other[key])} in the joined "
                f"table. Read both alike, such as with the setting text: [{key!r}]."
            )
    other = other.dropna(subset=keys)
    if (repeats := other.duplicated(keys)).any():
        value = ", ".join(map(str, other.loc[repeats, keys].iloc[0]))
        raise DataError(
            f"The joined table has {listing(keys)} = {value} more than once, which would repeat "
            "rows. Add a key to `on`, or start from that table and join this one."
        )
    rows = _partners(table[keys], other[keys])
    matched = rows >= 0
    if not matched.any():
        raise DataError(f"No value of {listing(keys)} is in both tables. Check the key.")
    added, lone = other.drop(columns=keys), len(rows) - int(matched.sum())
    if lone and settings.how == "inner":
        table, rows = table[matched], rows[matched]
    elif lone:  # blanks would turn booleans into objects, and cost long integers digits
        added = added.astype({name: _nullable(added[name]) for name in added})
    taken = {name: cells.array.take(rows, allow_fill=True) for name, cells in added.items()}
    joined = pd.concat([table, pd.DataFrame(taken, table.index, copy=False)], axis=1)
    set_doubts(joined, other.attrs.get(DOUBTS, {}) | table.attrs.get(DOUBTS, {}))
    detail = f"on {', '.join(keys)}"
    if lone:
        fate = "dropped" if settings.how == "inner" else "kept with blanks"
        detail += f"; {_rows(lone)} without a match {fate}"
    if unused := len(other) - np.count_nonzero(np.bincount(rows[rows >= 0])):
        detail += f"; {_rows(int(unused))} of the joined table matched nothing"
    return joined, detail


def _partners(keys: pd.DataFrame, others: pd.DataFrame) -> Integers:
    """For each row of `keys`, the place of its equal among the distinct `others`, or -1."""
    names = list(keys.columns)
    if len(names) == 1 and keys.dtypes.iloc[0] == others.dtypes.iloc[0] == "str":
        # pandas would first make a Python string of each cell.
        places = pc.index_in(pa.array(keys.iloc[:, 0]), pa.array(others.iloc[:, 0]))
        return np.asarray(places.fill_null(-1), np.intp)
    marker = max(names, key=len) + "_"
    numbered = others.assign(**{marker: np.arange(len(others))})
    try:
        return keys.merge(numbered, on=names, how="left")[marker].fillna(-1).to_numpy(np.intp)
    except ValueError as error:
        raise DataError(f"The keys cannot be matched: {error}") from None


def _nullable(column: "pd.Series[Any]") -> Any:
    if column.dtype == bool:
        return "boolean"
    return "Int64" if column.dtype == np.int64 and column.abs().max() > 2**53 else column.dtype


def _kind(column: "pd.Series[Any]") -> str:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if is_numeric_dtype(values):
        return "numbers"
    return "dates" if is_datetime64_any_dtype(values) else "text"


def select(table: pd.DataFrame, names: list[str]) -> Cleaned:
    require_present(table, names)
    return table[list(dict.fromkeys(names))], ", ".join(names)


def rename(table: pd.DataFrame, names: dict[str, str]) -> Cleaned:
    require_present(table, list(names))
    renamed = table.rename(columns=names)
    if len(twice := renamed.columns[renamed.columns.duplicated()]):
        raise DataError(f"Two columns would be named {twice[0]!r}. Choose another name.")
    doubts = table.attrs.get(DOUBTS, {})
    set_doubts(renamed, {names.get(old, old): doubts[old] for old in doubts if old in table})
    return renamed, ", ".join(f"{old} to {new}" for old, new in names.items())


def filter_rows(table: pd.DataFrame, condition: str) -> Cleaned:
    wanted = evaluate(condition, table)
    if not is_bool_dtype(wanted):
        raise DataError(f"{condition!r} is not true or false. Write a comparison, such as x > 0.")
    detail = condition
    if unknown := int(wanted.isna().sum()):
        detail += f"; {_rows(unknown)} dropped because a blank left it undecided"
    return table[wanted.to_numpy(bool, na_value=False)], detail


def first(table: pd.DataFrame, rows: int) -> Cleaned:
    return table.head(rows), f"the first {_rows(rows)}"


def derive(table: pd.DataFrame, expressions: dict[str, str]) -> Cleaned:
    table = table.copy(deep=False)
    for name, expression in expressions.items():
        table[name] = evaluate(expression, table)
        doubts = table.attrs.get(DOUBTS, {})
        set_doubts(table, {other: doubts[other] for other in doubts if other != name})
    return table, "; ".join(f"{name} = {text}" for name, text in expressions.items())


def order(table: pd.DataFrame, orders: dict[str, list[str | bool]]) -> Cleaned:
    require_present(table, list(orders))
    table = table.copy(deep=False)
    for name, wanted in orders.items():
        if _kind(table[name]) == "dates":
            raise DataError(f"Column {name!r} holds dates, which have an order already.")
        present = table[name].dropna().unique().tolist()
        levels = [_level(level, present, _kind(table[name]) == "numbers") for level in wanted]
        if len(set(levels)) < len(levels):
            raise DataError(f"The order of {name!r} lists a category twice.")
        if left_out := [value for value in present if value not in levels]:
            spare = [level for level in levels if level not in present]
            hint = f" {suggest(spare[0], left_out)}" if spare else ""
            raise DataError(
                f"Column {name!r} also holds {listing(left_out)}. List every category, "
                f"or blank the others with an `na` step.{hint}"
            )
        # As text, since Parquet keeps the order of text categories only.
        labels = {level: str(level) for level in levels}
        cells = table[name].astype(object).map(labels)
        table[name] = pd.Categorical(cells, categories=list(labels.values()), ordered=True)
    chains = (f"{name}: {' < '.join(table[name].cat.categories)}" for name in orders)
    return table, "; ".join(chains)


def _level(written: Any, present: list[Any], is_numeric: bool) -> Any:
    """The cell that a config's value stands for, with whole numbers as integers."""
    written = as_cell(written, present)
    if isinstance(written, bool | np.bool_):
        return written
    if is_numeric and pd.notna(number := pd.to_numeric(written, errors="coerce")):
        return int(number) if float(number).is_integer() else float(number)
    return written


def drop_blanks(table: pd.DataFrame, names: list[str] | bool) -> Cleaned:
    used = names if isinstance(names, list) else list(table.columns)
    require_columns(table, used)
    blanks = table[used].isna()
    where = _tally(blanks.sum().to_dict(), by_name=names is not True)
    detail = f"blanks in {where}" if where else "no blanks"
    return table[~blanks.any(axis=1)], detail


def blank_codes(table: pd.DataFrame, codes: list[str] | dict[str, list[str]]) -> Cleaned:
    names = list(codes if isinstance(codes, dict) else table.columns)
    require_present(table, names)
    table, counts = table.copy(deep=False), {}
    for name in names:
        column, written = table[name], codes_for(codes, name)
        if _kind(column) == "numbers":
            is_code = column.isin(numeric_codes(written))
        elif is_datetime64_any_dtype(column):
            is_code = pd.Series(are_coded(column, written), column.index)
        else:
            is_code = column.astype("str").isin(written)
        if is_code.any():
            table[name] = _without_unused(column.mask(is_code))
            counts[name] = is_code.sum()
    where = _tally(counts, by_name=isinstance(codes, dict))
    return table, f"blanked cells in {where}" if where else "no cell held a code"


def _tally(counts: dict[Any, int], *, by_name: bool) -> str:
    """The log is published, so it names only the columns that the step itself names."""
    counts = {name: n for name, n in counts.items() if n}
    if by_name or not counts:
        return ", ".join(f"{name} ({n:,})" for name, n in counts.items())
    return f"{len(counts):,} of the columns ({sum(counts.values()):,})"


def recode(table: pd.DataFrame, changes: dict[str, dict[str, str]]) -> Cleaned:
    require_present(table, list(changes))
    table, done = table.copy(deep=False), []
    for name, labels in changes.items():
        present = table[name].dropna().unique().tolist()
        is_numeric = _kind(table[name]) == "numbers"
        if is_numeric:
            require_columns(table, [name])
        new = {cell: str(_level(str(cell), [], is_numeric)) for cell in present}
        for old, label in labels.items():
            if (cell := _level(old, present, is_numeric)) not in new:
                raise DataError(f"Column {name!r} has no {old!r}. {suggest(old, present)}")
            new[cell] = label
            done.append(f"{name}: {old} to {label}")
        table[name] = table[name].astype(object).map(new).astype("str")
    return table, "; ".join(done)


def _without_unused(column: "pd.Series[Any]") -> "pd.Series[Any]":
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return column.cat.remove_unused_categories() if is_category else column


def _rows(n: int) -> str:
    return f"{n:,} row{'' if n == 1 else 's'}"
