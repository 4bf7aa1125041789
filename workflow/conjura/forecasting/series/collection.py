"""A table, split into series that each lie on a regular grid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from conjura.core.arrays import Floats, Integers
from conjura.core.columns import require_columns
from conjura.core.errors import ConjuraError, DataError, listing
from conjura.forecasting.series.calendar import Holidays
from conjura.forecasting.series.frequency import Frequency, infer_frequency, refuse_repeats
from conjura.forecasting.series.regressors import Regressors
from conjura.forecasting.series.series import Series
from conjura.forecasting.series.times import Stamps, Times, holds_dates, read_times
from conjura.forecasting.settings import Forecasting

_LARGEST = 1e120  # squares must stay finite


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
    settings: Forecasting
    """Those by which they were split."""

    def series_at(self, place: int) -> Series:
        """A series, or its error raised."""
        if not isinstance(member := self.members[place], Series):
            raise member
        return member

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
    require_columns(table, settings.used_columns(table.columns))
    if table.empty:
        raise DataError("The table has no rows.")
    table = table.copy(deep=False)  # later edits by the caller must not reach an update
    values = _numbers(table, settings.value)
    owners = owners_of(table, settings.by)
    firsts = np.unique(owners, return_index=True)[1]
    by = {name: table[name].array.take(firsts) for name in settings.by}
    keys = pd.DataFrame(by, index=range(len(firsts)))
    labels = [tuple(map(str, key)) for key in keys.to_numpy(object)]
    names = [", ".join(key) for key in labels]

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
    regressors, holidays = Regressors(table, settings), _holidays(settings, times)
    frequencies: dict[bytes, Frequency] = {}
    # In a list of sales, only the whole table can tell the step, and how long nothing was sold.
    # Series that add up need one grid too.
    valued = stamps[~np.isnan(values[rows])]
    is_timed_table = bool(settings.time or holds_dates(table.index))
    is_shared = is_timed_table and (settings.gaps == "zero" or settings.hierarchy) and len(valued)
    shared = infer_frequency(np.unique(stamps), times, settings.gaps) if is_shared else None
    closing = shared.place_of(valued.max()) if shared else 0

    def frequency_of(own: Stamps) -> Frequency:
        if (key := own.tobytes()) not in frequencies:
            refuse_repeats(own, times)
            frequencies[key] = (
                shared.only(own) if shared else infer_frequency(own, times, settings.gaps)
            )
        return frequencies[key]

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
            _require_values(
                known,
                rows[part],
                settings,
                least=1 if span > len(own) or (shared and settings.hierarchy) else 2,
            )
            given = regressors.encoded(rows[part], ~np.isnan(known))
            series = _on_grid(known, given, frequency_of(own), settings, span)
            return replace(
                series, name=names[owner], key=labels[owner], zone=times.zone, holidays=holidays
            )
        except ConjuraError as error:
            return error

    return Collection(
        keys, names, [member(i) for i in range(len(names))], times, time_name, table, settings
    )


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


def _holidays(settings: Forecasting, times: Times) -> Holidays | None:
    if not isinstance(settings.holidays, str | list):
        return None
    if times.stamps.dtype.kind != "M":
        raise DataError("holidays needs dates, so name their column in `time`.")
    return Holidays.of(settings.holidays)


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
        raise DataError(f"{settings.value!r} has a value in row {rows[at] + 1:,} that {reason}.")


def _on_grid(
    values: Floats,
    columns: dict[str, Floats],
    frequency: Frequency,
    settings: Forecasting,
    least_steps: int,
) -> Series:
    grid = np.full(
        max(frequency.places[-1] + 1, least_steps), 0.0 if settings.gaps == "zero" else np.nan
    )
    grid[frequency.places] = values
    laid = np.full((len(grid), len(columns)), np.nan)
    for place, column in enumerate(columns.values()):
        laid[frequency.places, place] = column
    offered = frequency.seasons if settings.period is None else settings.period
    periods = tuple(sorted({float(period) for period in offered if period >= 2}))
    series = Series("", grid, frequency, periods, laid, list(columns), settings.bounds)
    # Rows that end the series with a blank value are there to give the regressors' future.
    end = max(frequency.places[~np.isnan(values)][-1] + 1, least_steps)
    return series.before(end) if settings.regressors else series
