"""What was found and done in each series, as one row of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.errors import ConjuraError
from conjura.forecasting.interface import Forecaster, Predictive
from conjura.forecasting.series.collection import Collection
from conjura.forecasting.series.series import Series

_LEAST_FOR_JUMP = 10
_JUMP = 3  # times the largest earlier change
_LEAST_ZEROS = 3
_RARE = 0.05

_COLUMNS = {
    "n_values": "Int64",
    "n_holes": "Int64",
    "n_blanks": "Int64",
    "n_uneven": "Int64",
    "ends_in_jump": "boolean",
    "ends_in_outlier": "boolean",
    "ends_in_zeros": "boolean",
    "time_step": "str",
    "periods_offered": "str",
    "lower_bound": "float64",
}


def facts(
    collection: Collection, results: Sequence[Predictive | ConjuraError], forecaster: Forecaster
) -> pd.DataFrame:
    """The keys, the state of the data, what the model found, and any reason for failure."""
    rows = [
        {
            **_of_data(series, one),
            **({"failure": str(one)} if isinstance(one, ConjuraError) else one.facts()),
        }
        for series, one in zip(collection.members, results, strict=True)
    ]
    types: dict[str, Any] = {**_COLUMNS, **forecaster.fact_types, "failure": "str"}
    columns = {
        name: pd.array([row.get(name) for row in rows], kind) for name, kind in types.items()
    }
    return collection.frame(np.arange(len(rows)), columns)


def _of_data(series: Series | ConjuraError, made: Predictive | ConjuraError) -> dict[str, Any]:
    if not isinstance(series, Series):
        return {}
    rows = series.values[series.frequency.places[series.frequency.places < len(series.values)]]
    floor = (series if isinstance(made, ConjuraError) else made).bounds[0]
    is_discounted = not isinstance(made, ConjuraError) and any(
        one.kind != "break" and one.step == len(series.trimmed().values) - 1
        for one in made.outliers
    )
    blanks = int(np.isnan(rows).sum())
    return {
        "n_values": len(rows) - blanks,
        "n_holes": len(series.values) - len(rows),
        "n_blanks": blanks,
        "n_uneven": series.frequency.moved,
        "ends_in_jump": not is_discounted and _ends_in_jump(series),
        "ends_in_outlier": is_discounted,
        "ends_in_zeros": _ends_in_zeros(series),
        "time_step": series.frequency.step,
        "periods_offered": ", ".join(f"{round(period, 2):g}" for period in series.periods) or None,
        "lower_bound": floor if np.isfinite(floor) else None,
    }


def _ends_in_jump(series: Series) -> bool:
    """Whether the last change dwarfs all others, so that the forecast rests on one odd value."""
    changes = np.abs(np.diff(series.observed()))
    return len(changes) >= _LEAST_FOR_JUMP and bool(changes[-1] > _JUMP * changes[:-1].max())


def _ends_in_zeros(series: Series) -> bool:
    is_zero = series.observed() == 0
    run = int(is_zero[::-1].argmin())
    return run >= _LEAST_ZEROS and bool(is_zero[:-run].mean() < _RARE)
