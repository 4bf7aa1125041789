"""A table's columns as the arrays that a classifier reads."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from conjura import limits
from conjura.arrays import Floats, Integers
from conjura.columns import refuse_numbers_as_text, require_columns
from conjura.errors import ConjuraWarning, DataError, LimitError, listing
from conjura.probability import checks

_LARGEST = 1e100  # squares of larger values, over small scales, would overflow


@dataclass(frozen=True)
class Features:
    """Columns by name. A blank is NaN among measurements, and the code −1 among categories."""

    rows: int
    measurements: dict[Hashable, Floats]
    categories: dict[Hashable, Integers]
    levels: dict[Hashable, pd.Index]

    def take(self, rows: Integers | slice) -> "Features":
        size = len(range(self.rows)[rows] if isinstance(rows, slice) else rows)
        measurements = {name: column[rows] for name, column in self.measurements.items()}
        categories = {name: column[rows] for name, column in self.categories.items()}
        return Features(size, measurements, categories, self.levels)


def as_table(table: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if np.ndim(table) != 2:
        raise DataError(f"table must have rows and columns, but has shape {np.shape(table)}.")
    return pd.DataFrame(table, copy=False).infer_objects()  # type: ignore[arg-type]


def learn_features(table: pd.DataFrame, categorical: Iterable[Hashable]) -> Features:
    """Numbers are measurements, unless named in `categorical`; all else is a category."""
    names: list[Any] = list(table.columns)
    forced: list[Any] = list(categorical)
    require_columns(table, [*names, *forced])
    if not names:
        raise DataError("The table has no columns to predict from.")
    table = table.infer_objects()
    refuse_numbers_as_text(table, [name for name in names if name not in forced])
    measurements, categories, levels = {}, {}, {}
    for name in names:
        column = table[name]
        if name not in forced and column.dtype.kind in "mM":
            raise DataError(
                f"Column {name!r} holds times. Derive a number from it, or leave it out."
            )
        if name not in forced and is_numeric_dtype(column) and not is_bool_dtype(column):
            measurements[name] = _measurement(name, column)
        else:
            categories[name], found = pd.factorize(column)
            levels[name] = pd.Index(found.tolist())
    return Features(len(table), measurements, categories, levels)


def replay_features(table: pd.DataFrame, learnt: Features) -> Features:
    """The same columns of new rows. A category that was never seen counts as a blank."""
    names: list[Any] = [*learnt.measurements, *learnt.categories]
    require_columns(table, names)
    categories = {}
    for name, levels in learnt.levels.items():
        codes, found = pd.factorize(table[name])
        place = {level: at for at, level in enumerate(levels.tolist())}
        positions = np.array([*(place.get(level, -1) for level in found.tolist()), -1])
        categories[name] = positions[codes]
        if len(unseen := found[positions[:-1] < 0]):
            message = (
                f"Column {name!r} has {listing(unseen, 5)}, which the fit never saw; it knows "
                f"{listing(levels, 5)}. Those cells count as blank."
            )
            warnings.warn(message, ConjuraWarning, stacklevel=4)
    measurements = {name: _measurement(name, table[name]) for name in learnt.measurements}
    return Features(len(table), measurements, categories, learnt.levels)


def _measurement(name: Hashable, column: pd.Series) -> Floats:
    plain = column.dtype == np.float64
    return column.to_numpy() if plain else checks.as_floats(f"Column {name!r}", column)


def is_moderate(values: Floats) -> bool:
    """One quick pass that shows, nearly always, that nothing is blank, infinite or huge."""
    with np.errstate(over="ignore"):
        return bool(values @ values < _LARGEST)


def require_moderate(names: Iterable[Hashable], rows: Floats) -> None:
    """`rows` has one row for each column named."""
    for name, values in zip(names, rows, strict=True):
        for extreme in values[np.abs(values) > _LARGEST][:1]:
            raise DataError(f"Column {name!r} has the value {extreme}. Mend it or mark it missing.")


def stacked(features: Features) -> tuple[Floats, bool]:
    """The measurements, one column to a row, and whether any is blank."""
    block = np.array(list(features.measurements.values())).reshape(-1, features.rows)
    if is_moderate(block.ravel()):
        return block, False
    require_moderate(features.measurements, block)
    return block, bool(np.isnan(block).any())


def split_labels(table: pd.DataFrame, labels: Any) -> tuple[pd.DataFrame, Integers, pd.Index]:
    """The predictors, each row's class as a number, and the classes in order."""
    if isinstance(labels, str):
        require_columns(table, [labels])
        labels = table[labels]
    column = beside("labels", table, labels)
    if column.name in table.columns and column.equals(table[column.name]):
        table = table.drop(columns=[column.name])
    codes, found = pd.factorize(column, sort=True)
    if blanks := int((codes < 0).sum()):
        raise DataError(
            f"The label is blank in {blanks:,} of {len(codes):,} rows. Drop those rows."
        )
    if len(found) < 2:
        raise DataError(
            f"The labels must hold at least two classes, not {listing(found) or 'none'}."
        )
    if len(found) > limits.CLASSES:
        raise LimitError(
            f"The labels have {len(found):,} different values; the limit is {limits.CLASSES:,} "
            "classes. To predict a measurement, use a regression."
        )
    return table, codes, pd.Index(found.tolist())


def beside(name: str, table: pd.DataFrame, values: Any) -> pd.Series:
    """`values` as a column with one entry for each row of the table, in the same order."""
    if np.ndim(values) != 1 or len(values) != len(table):
        raise DataError(
            f"{name} must have {len(table):,} entries, but has shape {np.shape(values)}."
        )
    if not isinstance(values, pd.Series):
        return pd.Series(values, index=table.index)
    if not values.index.equals(table.index) and set(values.index) == set(table.index):
        raise DataError(
            f"{name} has the table's index in another order. To match rows by index pass "
            f"{name}.loc[table.index]; by position, {name}.to_numpy()."
        )
    return values.set_axis(table.index)
