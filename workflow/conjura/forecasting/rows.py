"""Tables of a series' rows: from bare values, and with later rows added."""

from typing import Any

import numpy as np
import pandas as pd

from conjura.columns import require_columns
from conjura.errors import DataError
from conjura.forecasting.series import owners_of
from conjura.forecasting.settings import Forecasting

_DATED = pd.DatetimeIndex | pd.PeriodIndex


def as_table(given: Any, value: str) -> pd.DataFrame:
    """A table as it is; a pandas Series, list or array as the one column `value`."""
    if isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, pd.Series) and np.ndim(np.asarray(given, object)) != 1:
        raise DataError(
            "Expected a table, a pandas Series, or a flat list or array of values, "
            f"not this {type(given).__name__}."
        )
    return pd.Series(given).to_frame(value)


def extended(
    table: pd.DataFrame, more: pd.DataFrame, settings: Forecasting, *, has_values: bool
) -> pd.DataFrame:
    """`table` with new rows, which replace any rows that stood blank for them.

    Without `has_values`, the new rows only give the future of the regressors.
    """
    names = settings.used_columns()
    if not (has_values or settings.regressors):
        raise DataError("future gives the coming values of regressors, but none is named.")
    require_columns(table, names)
    require_columns(more, names if has_values else names[1:])
    is_indexed = not settings.time and isinstance(table.index, _DATED)
    if is_indexed and not isinstance(more.index, type(table.index)):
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
        keys = [both[name].array for name in [*settings.by, *settings.time]] + [
            both.index
        ] * is_indexed
        is_replaced = pd.DataFrame(dict(enumerate(keys))).duplicated(keep="last").to_numpy()
    elif settings.regressors:
        owners = owners_of(both, settings.by)[::-1]
        values_after = pd.Series((is_old & ~is_blank)[::-1]).groupby(owners).cumsum()
        is_replaced = values_after.to_numpy()[::-1] == 0
    else:
        return both
    return both[~(is_old & is_blank & is_replaced)]
