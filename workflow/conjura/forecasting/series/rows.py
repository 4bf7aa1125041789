"""Tables of a series' rows: from bare values, and with later rows added."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from conjura.core.columns import require_columns
from conjura.core.errors import DataError
from conjura.forecasting.series.collection import owners_of
from conjura.forecasting.series.times import holds_dates
from conjura.forecasting.settings import Forecasting


def as_table(given: Any, settings: Forecasting) -> pd.DataFrame:
    """A table, with text for names; a pandas Series, list or array is the one column `value`.

    Levels of the index that the settings name become columns.
    """
    if isinstance(given, Mapping) and all(map(is_list_like, given.values())):
        given = pd.DataFrame({name: pd.Series(cells) for name, cells in given.items()})
    if not isinstance(given, pd.DataFrame | pd.Series):
        cells = given if isinstance(given, np.ndarray) else np.asarray(given, object)
        if cells.shape[1:] not in ((), (1,)) or not (cells.ndim or isinstance(given, Real)):
            raise DataError(
                "Expected a table, a pandas Series, or a flat list or array of values, "
                f"not this {type(given).__name__}."
            )
        given = pd.Series(cells.ravel()).infer_objects()
    table: pd.DataFrame = given.to_frame(settings.value) if given.ndim == 1 else given
    if not all(isinstance(name, str) for name in table.columns):
        table = table.rename(columns=str)
    levels = [
        n
        for n in settings.used_columns([*table.columns, *map(str, table.index.names)])
        if n in table.index.names and n not in table
    ]
    return table.reset_index(levels) if levels else table


def extended(
    table: pd.DataFrame, more: Any, settings: Forecasting, *, has_values: bool
) -> pd.DataFrame:
    """`table` with new rows, which replace any rows that stood blank for them.

    Without `has_values`, the new rows only give the future of the regressors.
    """
    names = settings.used_columns(table.columns)
    if not (has_values or settings.regressors):
        raise DataError("future gives the coming values of regressors, but none is named.")
    more = as_table(more, settings)
    require_columns(table, names)
    require_columns(more, names if has_values else names[1:])
    is_indexed = not settings.time and holds_dates(table.index)
    if is_indexed and not (holds_dates(more.index) and type(more.index) is type(table.index)):
        raise DataError(
            "The earlier rows have dates as their index, so the new ones need them too."
        )
    more = more[names] if has_values else more[names[1:]].assign(**{settings.value: np.nan})
    for name in settings.time:
        if table[name].dtype.kind == "M" and more[name].dtype.kind != "M":
            raise DataError(f"Column {name!r} holds dates, so the new rows need dates there too.")
    both = pd.concat([table[names], more])
    is_blank = both[settings.value].isna().to_numpy()
    is_old = np.arange(len(both)) < len(table)
    if settings.time or is_indexed:
        keys = [both[name].array for name in [*settings.by, *settings.time]]
        keys += [both.index.array] * is_indexed
        is_replaced = pd.DataFrame(dict(enumerate(keys))).duplicated(keep="last").to_numpy()
    elif settings.regressors:
        owners = owners_of(both, settings.by)[::-1]
        values_after = pd.Series((is_old & ~is_blank)[::-1]).groupby(owners).cumsum()
        is_replaced = values_after.to_numpy()[::-1] == 0
    else:
        return both
    return both[~(is_old & is_blank & is_replaced)]
