"""Look at a file's columns and propose studies that can run on them."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.columns import DOUBTS
from conjura.core.errors import DataError
from conjura.core.expressions import quote_name
from conjura.data.read import read_file
from conjura.data.settings import Reading, Source

Settings = dict[str, object]

_NAMES_AN_ID = re.compile(r"(?i:^|[\W_])(?i:id|code|key|index|zip)$|[a-z]I[Dd]$|^(row|column1)$")
_CALENDAR = re.compile(r"(?i)year|quarter|month|week|day|hour|hr|năm|tháng")
_MOST_PREDICTORS = 6
_MOST_IMPUTED = 20
_MOST_LEVELS = 12
_SHORTEST_SERIES = 8
_SAMPLE = 5_000
# The longest step, in days, for which each horizon is a natural one.
_HORIZONS = {0.9: 24, 4: 14, 10: 13, 40: 12, 100: 8, np.inf: 5}


@dataclass(frozen=True)
class Draft:
    reading: Settings
    studies: dict[str, Settings]
    columns: list[str]
    """A line on each column."""
    cautions: list[str]


def draft(source: Source) -> Draft:
    """Studies of a local file, each naming the data set `table`."""
    table, _ = read_file(str(source.path), source)
    doubts = table.attrs.get(DOUBTS, {})
    cautions = [f"In doubt: {doubt['message']}" for doubt in doubts.values()]
    roles = {str(name): "in doubt" if name in doubts else _role(table[name]) for name in table}
    having = {role: [name for name in roles if roles[name] == role] for role in roles.values()}
    numbers = [name for name in having.get("numbers", []) if not _CALENDAR.fullmatch(name)]
    numbers = numbers or having.get("numbers", [])
    # With no other to study, the run stops at a doubtful column until the user settles it.
    numbers = numbers or [name for name in doubts if "pattern" not in doubts[name]][-1:]
    if not numbers:
        raise DataError(
            f"{source.path} has no column of numbers to draft a study of. {' '.join(cautions)} "
            "Run `conjura init` without --data, and write a study after its examples."
        )
    studies = {}
    value = numbers[-1]
    if series := _series(table, having):
        value = max(numbers, key=lambda name: table[name].count() > len(table) / 2)
        studies["forecast"] = {"kind": "forecast", "data": "table", "value": value, **series}
    others = [name for name in [*numbers, *having.get("categories", [])] if name != value]
    predictors = [] if value in doubts else _predictors(table, value, others)
    if predictors or not studies:
        study = _model(table, value, predictors, others)
        studies[str(study["kind"])] = study
    columns = [f"{name!r}: {role}{_blanks(table[name])}" for name, role in roles.items()]
    reading = source.model_dump(include=set(Reading.model_fields), exclude_defaults=True)
    return Draft(reading, studies, columns, cautions)


def _role(column: "pd.Series[Any]") -> str:
    distinct = column.nunique()
    if distinct < 2:
        return "one value" if distinct else "empty"
    if column.dtype.kind in "mM":
        return "dates" if column.dtype.kind == "M" else "times of day"
    if _NAMES_AN_ID.search(str(column.name)):
        return "identifiers"
    if column.dtype.kind in "iuf":
        return "numbers" if np.isfinite(column.dropna()).all() else "numbers, some infinite"
    return "categories" if distinct <= min(_MOST_LEVELS, len(column) / 2) else "text"


def _blanks(column: "pd.Series[Any]") -> str:
    blank = column.isna().sum()
    return f", {blank:,} blank" if blank else ""


def _series(table: pd.DataFrame, having: dict[str, list[str]]) -> Settings | None:
    """The times, and at most one column of groups, that tell each row from the others."""
    calendar = {name.casefold(): name for name in having.get("numbers", [])}

    def named(*words: str) -> list[str]:
        return [calendar[word] for word in words if word in calendar]

    dates, years = having.get("dates", [])[:1], named("year")
    clocks = [*having.get("times of day", []), *named("hour", "hr")]
    times = [dates, *product(dates, clocks), years, *product(years, named("month", "quarter"))]
    labels = [
        name for role in ("categories", "identifiers", "text") for name in having.get(role, [])
    ]
    for by, time in product([[], *([name] for name in labels[:5])], map(list, filter(None, times))):
        keys = table[[*by, *time]]
        if keys.isna().any(axis=None) or keys.duplicated().any():
            continue
        if (keys[by[0]].value_counts().min() if by else len(keys)) < _SHORTEST_SERIES:
            continue
        found: Settings = {"time": time[0] if len(time) == 1 else time}
        steps = keys[time[0]].drop_duplicates().sort_values().diff().dropna()
        days = steps.dt.total_seconds() / 86_400 if time[0] in dates else 365 * steps
        if (days > 4 * days.median()).mean() > 0.1 or (days < 0.8 * days.median()).mean() > 0.1:
            continue  # events, rather than a series
        step = days.median() / keys[time[1]].nunique() if len(time) > 1 else days.median()
        found["horizon"] = next(ahead for most, ahead in _HORIZONS.items() if step <= most)
        return found | ({"by": by[0]} if by else {})
    return None


def _predictors(table: pd.DataFrame, response: str, candidates: list[str]) -> list[str]:
    """The first columns that leave rows to spare, and that the others do not already determine."""
    sample = table.iloc[:: len(table) // _SAMPLE + 1]
    chosen: list[str] = []
    for name in candidates:
        rows = sample[[response, *chosen, name]].dropna()
        design = pd.get_dummies(rows, drop_first=True).to_numpy(float)
        if len(rows) < max(len(sample) / 2, 2 * design.shape[1] + 1) or rows.nunique().min() < 2:
            continue
        spread = design.std(axis=0)
        if spread.all() and np.linalg.cond((design - design.mean(axis=0)) / spread) < 1e4:
            chosen.append(name)
        if len(chosen) == _MOST_PREDICTORS:
            break
    return chosen


def _model(
    table: pd.DataFrame, response: str, predictors: list[str], usable: list[str]
) -> Settings:
    """A regression; or, where its columns have blanks, the same fitted to imputed tables."""
    formula = f"{quote_name(response)} ~ {' + '.join(map(quote_name, predictors)) or 1}"
    used = [response, *predictors]
    if not table[used].isna().any(axis=None):
        return {"kind": "regression", "data": "table", "formula": formula}
    if not predictors:
        data = {"dataset": "table", "steps": [{"drop_blanks": used}]}
        return {"kind": "regression", "data": data, "formula": formula}
    # Columns outside the formula improve the fills.
    kept = list(dict.fromkeys([*used, *usable]))[:_MOST_IMPUTED]
    is_whole = len(kept) == table.shape[1]
    source = "table" if is_whole else {"dataset": "table", "steps": [{"select": kept}]}
    return {"kind": "imputation", "data": source, "m": 20, "formula": formula}
