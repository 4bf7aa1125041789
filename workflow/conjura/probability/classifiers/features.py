"""A table's columns as the arrays that a classifier reads."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core import limits
from conjura.core.arrays import Floats, Integers
from conjura.core.columns import refuse_numbers_as_text, require_columns
from conjura.core.errors import DataError, LimitError, listing
from conjura.design.levels import factorize, level_codes, plain_levels
from conjura.probability.numerics import arguments

_LARGEST = 1e100  # squares of larger values, over small scales, would overflow
_BLOCK_CELLS = 1 << 15
_SHORTEST_BLOCK = 4500  # numpy copies rows of up to 4,096 before it broadcasts along them

NewLevels = tuple[Hashable, list[Any], list[Any]]
"""A column's name, its new levels, and those that the fit knows."""


@dataclass(frozen=True)
class Features:
    """A blank is NaN among the measurements, and the code −1 among the categories."""

    names: list[Hashable]
    measurements: Floats
    """One row for each of `names`, and one column for each row of the table."""
    categories: dict[Hashable, Integers]
    levels: dict[Hashable, list[Hashable]]

    @property
    def rows(self) -> int:
        return int(self.measurements.shape[1])

    def take(self, rows: Integers | slice) -> "Features":
        categories = {name: codes[rows] for name, codes in self.categories.items()}
        return Features(self.names, self.gather(rows), categories, self.levels)

    def gather(self, rows: Integers | slice) -> Floats:
        """The measurements of some rows, read in whichever order they lie in memory."""
        x = self.measurements
        if isinstance(rows, slice):
            return x[:, rows]
        return x.T.take(rows, axis=0).T if x.flags.f_contiguous else x.take(rows, axis=1)


@dataclass(frozen=True)
class TrainingData:
    """Rows to learn from. `codes` number the classes, and a row with −1 is left out."""

    features: Features
    codes: Integers
    classes: pd.Index
    counts: Floats | None
    """How many times each row was seen; None for once."""

    def members(self) -> list[tuple[Integers, Floats | None]]:
        """The rows of each class, with their counts."""
        order = np.argsort(self.codes.astype(np.int8), kind="stable")
        ends = np.cumsum(np.bincount(self.codes + 1, minlength=len(self.classes) + 1))
        parts = (order[start:end] for start, end in itertools.pairwise(ends.tolist()))
        return [(rows, None if self.counts is None else self.counts[rows]) for rows in parts]


def blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each of which stays in cache with `width` numbers for a row."""
    length = max(_BLOCK_CELLS // max(width, 1), _SHORTEST_BLOCK)
    return (slice(start, start + length) for start in range(0, count, length))


def as_table(table: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if np.ndim(table) != 2:
        raise DataError(f"table must have rows and columns, but has shape {np.shape(table)}.")
    return pd.DataFrame(table, copy=False)  # type: ignore[arg-type]


def read_labelled(
    table: pd.DataFrame, labels: Any, weights: Any, categorical: Iterable[Hashable]
) -> TrainingData:
    """`labels` and `weights` have an entry for each row, or name a column to set aside."""
    column, counts = _beside("labels", table, labels), None
    spent = [column]
    if weights is not None:
        spent.append(_beside("weights", table, weights))
        counts = arguments.whole_numbers("weights", spent[-1])
    codes, found = factorize(column.rename("labels") if column.name is None else column)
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
    named = (one for one in spent if one.name in table)
    if own := [one.name for one in named if one.equals(table[one.name])]:
        table = table.drop(columns=own)
    return TrainingData(_learn(table, list(categorical)), codes, pd.Index(found), counts)


def _beside(name: str, table: pd.DataFrame, values: Any) -> pd.Series:
    if isinstance(values, str):
        require_columns(table, [values])
        return table[values]
    if np.ndim(values) != 1 or len(values) != len(table):
        raise DataError(
            f"{name} must have {len(table):,} entries, but has shape {np.shape(values)}."
        )
    if not isinstance(values, pd.Series):
        return pd.Series(values, index=table.index, copy=False)
    if not values.index.equals(table.index) and set(values.index) == set(table.index):
        raise DataError(
            f"{name} has the table's index in another order. To match rows by index pass "
            f"{name}.loc[table.index]; by position, {name}.to_numpy()."
        )
    return values.set_axis(table.index)


def _learn(table: pd.DataFrame, categorical: list[Any]) -> Features:
    """Numbers are measurements, unless named in `categorical`; all else is a category."""
    columns: list[Any] = table.columns.tolist()
    require_columns(table, [*columns, *categorical])
    if not columns:
        raise DataError("The table has no columns to predict from.")
    table, names, categories, levels = table.infer_objects(), [], {}, {}
    for name, dtype in zip(columns, table.dtypes.tolist(), strict=True):
        if name not in categorical:
            if dtype.kind in "iuf":
                names.append(name)
                continue
            if dtype.kind in "mM":
                raise DataError(
                    f"Column {name!r} holds times. Derive a number from it, or drop it."
                )
            refuse_numbers_as_text(table, [name])
        categories[name], levels[name] = factorize(table[name])
    return Features(names, _measurements(table, names), categories, levels)


def replay(table: pd.DataFrame, learnt: Features) -> tuple[Features, list[NewLevels]]:
    """The same columns of new rows, and those among them that have a new level."""
    require_columns(table, [*learnt.names, *learnt.categories])  # type: ignore[list-item]
    categories, unseen = {}, []
    for name, levels in learnt.levels.items():
        codes = categories[name] = level_codes(table[name], levels)
        if new := table[name][codes < 0].dropna().unique().tolist():
            unseen.append((name, plain_levels(new), plain_levels(levels)))
    measurements = _measurements(table, learnt.names)
    return Features(learnt.names, measurements, categories, learnt.levels), unseen


def unseen_caveat(name: Hashable, new: list[Any], known: list[Any]) -> str:
    return (
        f"Column {name!r} has {listing(new, 5)}, which the fit never saw; it knows "
        f"{listing(known, 5)}. Those cells count as blank."
    )


def _measurements(table: pd.DataFrame, names: list[Hashable]) -> Floats:
    chosen = table if table.columns.tolist() == names else table[names]
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in chosen.dtypes):
        return chosen.to_numpy(dtype=float).T  # floats are not copied
    return np.array([arguments.as_floats(f"Column {name!r}", chosen[name]) for name in names])


def has_blanks(names: Sequence[Hashable], x: Floats) -> bool:
    """Whether measurements hold a NaN; an infinite or huge one is an error."""
    if x.min(initial=0) > -_LARGEST and x.max(initial=0) < _LARGEST:
        return False
    if len(huge := np.argwhere(np.abs(x) > _LARGEST)):
        row, column = huge[0]
        raise DataError(
            f"Column {names[row]!r} has the value {x[row, column]}. Mend it or mark it missing."
        )
    return bool(np.isnan(x).any())
