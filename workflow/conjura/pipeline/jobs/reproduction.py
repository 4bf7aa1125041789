"""Set each published number beside ours."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from conjura.core.errors import SettingsError, suggest
from conjura.display.tables import csv_text
from conjura.pipeline import layout

_COLUMNS = [
    "quantity",
    "published",
    "recomputed",
    "tolerance",
    "agrees",
    "source",
    "basis",
    "study",
    "table",
    "figure",
]


def reproduction(published: Sequence[dict[str, Any]] = ()) -> bytes:

    rows = pd.DataFrame(list(published), columns=list(published[0]) if published else _COLUMNS)
    rows["recomputed"] = list(map(_recomputed, published))
    rows["agrees"] = (rows["recomputed"] - rows["published"]).abs() <= rows["tolerance"]
    return csv_text(rows[_COLUMNS]).encode()


def _recomputed(value: dict[str, Any]) -> float:
    path = layout.table(value["study"], value["table"])
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    where = f"Published value {value['quantity']!r}, in {value['study']}/{value['table']}.csv"
    wanted = dict(pair.split("=", 1) for pair in value["row"].split(";") if pair)
    for column in [*wanted, value["column"]]:
        if column not in table:
            raise SettingsError(f"{where}: no column {column!r}. {suggest(column, table.columns)}")
    cells = table.loc[(table[list(wanted)] == list(wanted.values())).all(axis=1), value["column"]]
    if len(cells) != 1:
        raise SettingsError(
            f"{where}: {value['row']!r} picks {len(cells)} rows, and must pick one."
        )
    return float(pd.to_numeric(cells, errors="coerce").iloc[0] + value["offset"])
