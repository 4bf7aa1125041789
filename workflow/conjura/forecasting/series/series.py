"""A table, split into series that each lie on a regular grid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from conjura.core.arrays import Floats, Integers
from conjura.core.columns import refuse_numbers_as_text, require_columns
from conjura.core.errors import ConjuraError, DataError, listing
from conjura.forecasting.series.blanks import fill_blanks
from conjura.forecasting.series.frequency import Clock, infer_clock, refuse_repeats
from conjura.forecasting.series.times import Stamps, Times, holds_dates, read_times
from conjura.forecasting.settings import Forecasting

_LARGEST = 1e120  # squares must stay finite
_MANY_ZEROS = 0.05


@dataclass(frozen=True)
class Series:
    name: str
    """Its `by` values as text, which key its random stream; empty for a lone series."""
    values: Floats
    """One per step, and NaN where missing."""
    clock: Clock
    periods: tuple[float, ...]
    """The seasons on offer, shortest first."""
    regressors: Floats
    """(steps, k). It runs on past `values` as far as the future is given."""
    regressor_names: list[str]
    declared: tuple[float | None, float | None] = (None, None)

    def before(self, end: int) -> "Series":
        """The series as it was known before step `end`."""
        return replace(self, values=self.values[:end])

    def after(self, start: int) -> "Series":
        """Without its first `start` steps."""
        values, regressors = self.values[start:], self.regressors[start:]
        return replace(self, values=values, regressors=regressors, clock=self.clock.after(start))

    def observed(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    def trimmed(self) -> "Series":
        """Without the blanks at its end."""
        return self.before(len(self.values) - int(np.isnan(self.values[::-1]).argmin()))

    def window(self, end: int, depth: int) -> Floats:
        """The `depth` values before `end`, any blank interpolated from values before `end`."""
        window = self.values[end - depth : end]
        if not np.isnan(window).any():
            return window
        recent = self.values[
            max(end - depth - 3 * round(max(self.periods, default=depth)), 0) : end
        ]
        return fill_blanks(recent, self.periods)[-depth:]

    def windows(self, ends: Integers, depth: int, first: int | None = None) -> Floats:
        """The `window` before each end, or only its `first` values, as columns."""
        windows = self.values[ends + np.arange(-depth, 0)[:first, None]]
        for column in np.flatnonzero(np.isnan(windows).any(axis=0)):
            windows[:, column] = self.window(ends[column], depth)[:first]
        return np.asarray(windows)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest value that a forecast may take."""
        lower, upper = self.bounds_before(np.array([len(self.values)]))
        return lower.item(), upper

    def bounds_before(self, ends: Integers) -> tuple[Floats, float]:
        """As declared; but counts, and amounts that are often exactly zero, stay at or above it.

        Which the series is, is judged anew at each end: the lower bound is a column.
        """
        lower, upper = self.declared
        floors = np.full((len(ends), 1), -np.inf if lower is None else lower)
        if lower is None:
            y = self.values
            kinds = np.array([y < 0, y > np.floor(y), y == 0, ~np.isnan(y)])
            negative, fractional, zero, known = kinds.cumsum(axis=1)[:, ends - 1]
            floors[(negative == 0) & ((fractional == 0) | (zero >= _MANY_ZEROS * known))] = 0
        return floors, np.inf if upper is None else upper

    def regressors_until(self, end: int) -> Floats:
        """The regressors of the first `end` steps; past blanks lie on a line between neighbours."""
        given = np.full((end, len(self.regressor_names)), np.nan)
        given[: len(self.regressors)] = self.regressors[:end]
        for name, column in zip(self.regressor_names, given.T, strict=True):
            blank = np.isnan(column)
            ahead = blank[len(self.values) :]
            if end > len(self.regressors) or (ahead.any() and blank[-1]):
                raise DataError(
                    f"The regressor {name!r} has future values for {(~ahead).sum():,} of the "
                    f"{len(ahead):,} steps ahead. Give them in `future`, or in rows after the "
                    "last value, with the value left blank."
                )
            column[blank] = np.interp(np.flatnonzero(blank), np.flatnonzero(~blank), column[~blank])
        return given


@dataclass(frozen=True)
class Collection:
    """The series of one table, in the order of their keys."""

    keys: pd.DataFrame
    """The `by` columns, with one row per series."""
    names: list[str]
    members: list[Series | ConjuraError]
    """Each series, or why it cannot be laid on a grid."""
    times: Times
    time_name: str
    table: pd.DataFrame
    """The rows that they came from."""

    def only(self) -> Series:
        """The series of a table that has just one."""
        if not isinstance(self.members[0], Series):
            raise self.members[0]
        return self.members[0]

    def give_up(self, first_error: object) -> NoReturn:
        """Raise, for a job that failed in every series."""
        assert isinstance(first_error, ConjuraError)
        if not len(self.keys.columns):
            raise first_error
        raise type(first_error)(
            f"Every series failed. The first is {self.names[0]!r}. {first_error}"
        )

    def subset(self, positions: Iterable[int]) -> "Collection":
        chosen = list(positions)
        return replace(
            self,
            keys=self.keys.iloc[chosen].reset_index(drop=True),
            names=[self.names[i] for i in chosen],
            members=[self.members[i] for i in chosen],
        )

    def frame(
        self, owners: Integers, columns: dict[str, Any], stamps: Stamps | None = None
    ) -> pd.DataFrame:
        """A table whose rows belong to the series at `owners`: keys, time, then `columns`."""
        labels: dict[str, Any] = {
            str(name): key.array.take(owners) for name, key in self.keys.items()
        }
        if stamps is not None:
            labels[self.time_name] = self.times.restore(stamps)
        if taken := labels.keys() & columns.keys():
            raise DataError(f"Rename the column {listing(taken)}: the results use that name.")
        return pd.DataFrame({**labels, **columns})


def split(table: pd.DataFrame, settings: Forecasting) -> Collection:
    """Sort each series by time and lay it on its grid. One that is faulty spoils no other."""
    require_columns(table, settings.used_columns())
    if table.empty:
        raise DataError("The table has no rows.")
    table = table.copy(deep=False)  # later edits by the caller must not reach an update
    values = _numbers(table, settings.value)
    owners = owners_of(table, settings.by)
    firsts = np.unique(owners, return_index=True)[1]
    by = {name: table[name].array.take(firsts) for name in settings.by}
    keys = pd.DataFrame(by, index=range(len(firsts)))
    names = [", ".join(map(str, key)) for key in keys.to_numpy(object)]

    is_timed = np.ones(len(table), bool)
    for name in settings.time:
        is_timed &= table[name].notna().to_numpy()
    timed = np.flatnonzero(is_timed)
    times, time_name = _times(table, timed, owners, settings)
    order = np.lexsort((times.stamps, owners[timed]))
    rows, stamps = timed[order], times.stamps[order]
    edges = np.searchsorted(owners[rows], np.arange(len(names) + 1))
    stray = np.flatnonzero(~np.isnan(values) & ~is_timed)[::-1]
    untimed = dict(zip(owners[stray].tolist(), stray.tolist(), strict=True))
    regressors = {name: _regressor(table, name) for name in settings.regressors}
    clocks: dict[bytes, Clock] = {}
    # In a list of sales, only the whole table can tell the step, and how long nothing was sold.
    valued = stamps[~np.isnan(values[rows])]
    is_listed = settings.gaps == "zero" and (settings.time or holds_dates(table.index))
    shared = infer_clock(np.unique(stamps), times, "zero") if is_listed and len(valued) else None
    closing = shared.place_of(valued.max()) if shared else 0

    def clock_of(own: Stamps) -> Clock:
        if (key := own.tobytes()) not in clocks:
            refuse_repeats(own, times)
            clocks[key] = shared.only(own) if shared else infer_clock(own, times, settings.gaps)
        return clocks[key]

    def member(owner: int) -> Series | ConjuraError:
        part = slice(edges[owner], edges[owner + 1])
        try:
            if owner in untimed:
                raise DataError(
                    f"Row {untimed[owner] + 1:,} has a value but is blank in "
                    f"{listing(settings.time)}. Give it a time, or drop it."
                )
            own, known = stamps[part], values[rows[part]]
            span = int(closing - shared.place_of(own[0])) + 1 if shared and len(own) else 0
            _require_values(known, rows[part], settings, least=1 if span > len(own) else 2)
            given = {name: column[rows[part]] for name, column in regressors.items()}
            return _on_grid(names[owner], known, given, clock_of(own), settings, span)
        except ConjuraError as error:
            return error

    return Collection(keys, names, [member(i) for i in range(len(names))], times, time_name, table)


def owners_of(table: pd.DataFrame, by: list[str]) -> Integers:
    """The number of each row's series, in the order of their keys. A blank key is a key."""
    if not by:
        return np.zeros(len(table), np.intp)
    return np.asarray(table[by].reset_index(drop=True).groupby(by, dropna=False).ngroup(), np.intp)


def _numbers(table: pd.DataFrame, name: str) -> Floats:
    column = table[name]
    if not is_numeric_dtype(column):
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if (unread := numbers.isna() & column.notna()).any():
            raise DataError(
                f"Column {name!r} must hold numbers, but row {unread.to_numpy().argmax() + 1:,} "
                f"holds {str(column[unread].iloc[0])!r}. If that means missing, list it in `na`."
            )
        column = numbers
    return column.to_numpy(float, na_value=np.nan)


def _regressor(table: pd.DataFrame, name: str) -> NDArray[Any]:
    """Numbers, or else the levels of a category as text, with '' for a blank."""
    if is_numeric_dtype(table[name].infer_objects()):
        return _numbers(table, name)
    refuse_numbers_as_text(table, [name])
    return table[name].astype("str").fillna("").to_numpy(str)


def _times(
    table: pd.DataFrame, timed: Integers, owners: Integers, settings: Forecasting
) -> tuple[Times, str]:
    if settings.time:
        if not len(timed):
            raise DataError(f"No row has a time in {listing(settings.time)}.")
        label = settings.time[0] if len(settings.time) == 1 else "time"
        return read_times(table[settings.time].iloc[timed], settings.time), label
    if holds_dates(table.index):
        label = str(table.index.name or "time")
        return read_times(pd.DataFrame({label: table.index}), [label]), label
    order = np.argsort(owners, kind="stable")
    for name, dates in table.items():
        if not holds_dates(dates):
            continue
        ranks = (dates.astype("str") if dates.dtype == object else dates).rank()
        changes = np.diff(ranks.to_numpy(float, na_value=np.nan)[order])
        changes = changes[np.diff(owners[order]) == 0]
        if (changes < 0).sum() > (changes > 0).sum():
            raise DataError(
                f"With no time, rows are taken in order, but {name!r} runs backwards. "
                "Name it as the time, or sort the rows."
            )
    steps = np.empty(len(owners), np.int64)
    steps[order] = np.arange(len(order)) - np.searchsorted(owners[order], owners[order]) + 1
    return Times(steps), "step"


def _require_values(values: Floats, rows: Integers, settings: Forecasting, least: int) -> None:
    known = int(np.count_nonzero(~np.isnan(values)))
    if known < least:
        raise DataError(
            f"Column {settings.value!r} has {'only one value' if known else 'no values'}, "
            "and a forecast needs at least 2."
        )
    lower, upper = settings.bounds
    wrong, reason = np.abs(values) > _LARGEST, "is too large to work with. Mend it, or blank it"
    if not wrong.any() and settings.bounds != (None, None):
        wrong = np.clip(values, lower, upper) != values
        wrong, reason = wrong & ~np.isnan(values), "lies outside the bounds. Mend it, or widen them"
    if wrong.any():
        at = wrong.argmax()
        raise DataError(
            f"{settings.value!r} is {values[at]:g} in row {rows[at] + 1:,}, which {reason}."
        )


def _on_grid(
    name: str,
    values: Floats,
    regressors: dict[str, NDArray[Any]],
    clock: Clock,
    settings: Forecasting,
    least_steps: int,
) -> Series:
    grid = np.full(
        max(clock.places[-1] + 1, least_steps), 0.0 if settings.gaps == "zero" else np.nan
    )
    grid[clock.places] = values
    columns: dict[str, Floats] = {}
    for regressor, cells in regressors.items():
        columns |= _encoded(regressor, cells, ~np.isnan(values))
    laid = np.full((len(grid), len(columns)), np.nan)
    for place, column in enumerate(columns.values()):
        laid[clock.places, place] = column
    offered = clock.seasons if settings.period is None else settings.period
    periods = tuple(sorted({float(period) for period in offered if period >= 2}))
    series = Series(name, grid, clock, periods, laid, list(columns), settings.bounds)
    # Rows that end the series with a blank value are there to give the regressors' future.
    end = max(clock.places[~np.isnan(values)][-1] + 1, least_steps)
    return series.before(end) if regressors else series


def _encoded(name: str, cells: NDArray[Any], has_value: NDArray[np.bool_]) -> dict[str, Floats]:
    """A number as it is; a category as an indicator for each level but the first."""
    blank = ~np.isfinite(cells) if cells.dtype.kind == "f" else cells == ""
    if blank[has_value].all():
        raise DataError(f"The regressor {name!r} is blank wherever there is a value.")
    if cells.dtype.kind == "f":
        return {name: np.where(blank, np.nan, cells)}
    levels = np.unique(cells[has_value & ~blank])
    if len(unseen := np.setdiff1d(cells[~blank], levels)):
        raise DataError(
            f"The regressor {name!r} has the level {str(unseen[0])!r} only in rows with no value; "
            f"the others have {listing(levels)}. Recode it, or drop the regressor."
        )
    return {f"{name}[T.{level}]": np.where(blank, np.nan, cells == level) for level in levels[1:]}
