"""A saved outlook: its settings and the columns that it used, from which it is made again."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from conjura.core.errors import DataError
from conjura.core.settings import parse
from conjura.core.stored import SavedFormat
from conjura.forecasting.series.collection import Collection, split
from conjura.forecasting.series.times import holds_dates
from conjura.forecasting.settings import Forecasting
from conjura.forecasting.tables import Forecasts

FORMAT = SavedFormat("outlook", 1)


def to_stored(ahead: Forecasts) -> dict[str, Any]:
    settings, table = ahead.collection.settings, ahead.collection.table
    rows = table[settings.used_columns(table.columns)]
    rows = rows if not settings.time and holds_dates(rows.index) else rows.reset_index(drop=True)
    rows.attrs = {}
    try:
        content = rows.to_parquet()  # which keeps each type, zone and order of levels
    except pa.ArrowException as error:
        raise DataError(f"The rows cannot be saved: {error}. Give each column one type.") from None
    keys = set(Forecasting.model_fields)
    return {
        "settings": settings.model_dump(mode="json", include=keys, exclude_defaults=True),
        "horizon": ahead.horizon,
        "level": ahead.level,
        "seed": ahead.seed,
        "rows": base64.b64encode(content).decode(),
    }


def restored(stored: Mapping[str, Any]) -> tuple[Collection, Forecasting, int, float, int]:
    """The arguments that make the same forecasts."""
    settings = parse(Forecasting, stored["settings"])
    try:
        rows = pd.read_parquet(io.BytesIO(base64.b64decode(stored["rows"], validate=True)))
    except (OSError, pa.ArrowException) as error:
        raise ValueError(str(error)) from None
    return split(rows, settings), settings, stored["horizon"], stored["level"], stored["seed"]
