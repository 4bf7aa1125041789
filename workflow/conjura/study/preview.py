"""What the report shows of a table: its first rows, with labels, in the digits that matter."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype

from conjura.display.certainty import chance, margin_of, to_margin
from conjura.display.digits import number, percent
from conjura.display.typeset import LAYOUT, cells
from conjura.study.findings import Table
from conjura.study.outline import Preview

_MOST_ROWS = 32
_MOST_WORDED_ROWS = 500  # a table for a paper is read to its foot
_MOST_COLUMNS = 20
_WIDEST_LONE_ROW = 10  # columns

# The names that studies give their columns, by what a column holds.
_CENTRES = ("mean", "estimate", "difference", "median", "value", "elpd")
_ERRORS = ("sd", "se", "standard_error")
_LIKE_THE_CENTRE = (*_CENTRES, *_ERRORS, "mode", "ols", "autoreg")
_LIMITS = re.compile(r"((hdi|normal|confidence)_)?(lower|upper)")
_TERMS = ("term", "column", "predictor", "variable", "contrast", "effect", "among")
_FORMATS: dict[str, Callable[[float], str]] = {
    r"probability|(prior_)?chance(_\w+)?": chance,
    "coverage|level|share|fmi|(baseline_)?accuracy": percent,
    "p_value": lambda p: "under 0.001" if p < 0.001 else number(p, 2),
    "mc_error": lambda error: number(error, 2),
    "rhat": "{:.3f}".format,
    r"ess|df|mase|r?mse|crps|quantile_loss|(log_)?bayes_factor\w*": lambda value: number(value, 3),
}
_SPELLINGS = {
    word.lower(): word
    for word in ("HDI", "OLS", "MASE", "RMSE", "MSE", "CRPS", "ESS", "MC", "Bayes", "AutoReg")
}
_HEADINGS = {"rhat": "R-hat", "r_squared": "R²", "worth": "prior sample size"}


def preview(
    table: Table,
    labels: Mapping[str, str] | None = None,
    level: float = 0.95,
    data_columns: Collection[str] = (),
) -> Preview:
    """Columns of the data take their labels, and the study's own are put in words."""
    frame, labels = table.frame, labels or {}
    is_worded = LAYOUT in frame.attrs
    most = _MOST_WORDED_ROWS if is_worded else _MOST_ROWS
    shown = (frame if table.excerpt is None else table.excerpt).iloc[:most]
    is_turned = len(frame) == 1 and _WIDEST_LONE_ROW < frame.shape[1] <= _MOST_ROWS
    shown = shown if is_turned else shown.iloc[:, :_MOST_COLUMNS]
    names, rows, right = cells(shown)
    own = shown.loc[:, ~shown.columns.isin(data_columns) & ~shown.columns.duplicated(keep=False)]
    for name, column in _worded(own).items():
        for row, cell in zip(rows, column, strict=True):
            row[names.index(name)] = cell or row[names.index(name)]
    for name in own.columns.intersection(["score", "method"]):  # cells that are the study's names
        for row in rows:
            row[names.index(name)] = _heading(row[names.index(name)], level)
    headings = [
        labels.get(name, name) if name in data_columns or is_worded else _heading(name, level)
        for name in names
    ]
    if is_turned:
        pairs = [list(pair) for pair in zip(headings, rows[0], strict=True) if pair[1]]
        return Preview(["quantity", "value"], pairs, [False, True], len(pairs), 2)
    return with_labels(Preview(headings, rows, right, *frame.shape), labels)


def with_labels(shown: Preview, labels: Mapping[str, str]) -> Preview:
    """A term that is a column takes its label. Those within a longer term go into a key."""
    places = [place for place, name in enumerate(shown.header) if name in _TERMS]
    terms = "\n".join(row[at] for row in shown.rows for at in places if row[at] not in labels)
    rows = [
        [labels.get(cell, cell) if place in places else cell for place, cell in enumerate(row)]
        for row in shown.rows
    ]
    named = (name for name in labels if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", terms))
    return replace(shown, rows=rows, key={name: labels[name] for name in named})


def spread_over(frame: pd.DataFrame, column: str, most: int) -> pd.DataFrame:
    """The rows of a few of a column's values, evenly spread from its first to its last."""
    codes, values = pd.factorize(frame[column])
    places = np.linspace(0, len(values) - 1, min(most, len(values))).round()
    return frame.iloc[np.concatenate([np.flatnonzero(codes == place) for place in places])]


def _heading(name: str, level: float) -> str:
    if name in ("lower", "upper"):
        return f"{name} {percent(level)}"
    words = (_SPELLINGS.get(word, word) for word in _HEADINGS.get(name, name).split("_"))
    return " ".join(words)


def _worded(frame: pd.DataFrame) -> dict[str, list[str]]:
    """The cells of each column whose meaning is known; empty where the plain rounding stands."""
    columns = {str(name): column for name, column in frame.items()}
    floats = {
        name: column.to_numpy(float, na_value=np.nan).tolist()
        for name, column in columns.items()
        if is_float_dtype(column)
    }
    worded = {
        name: ["" if pd.isna(cell) else "yes" if cell else "no" for cell in column]
        for name, column in columns.items()
        if is_bool_dtype(column)
    }
    for name, margins in _margins(floats).items():
        worded[name] = [
            to_margin(value, margin, limit=name.endswith(("lower", "upper", *_ERRORS)))
            if margin > 0
            else ""
            for value, margin in zip(floats[name], margins, strict=True)
        ]
    for name, values in floats.items():
        for pattern, style in _FORMATS.items():
            if re.fullmatch(pattern, name):
                worded[name] = ["" if np.isnan(value) else style(value) for value in values]
    return worded


def _margins(columns: dict[str, list[float]]) -> dict[str, list[float]]:
    """Each row's margin of error, for each column that has an interval or a standard error."""

    def of_interval(centre: str | None, prefix: str) -> list[float]:
        lower, upper = columns[f"{prefix}lower"], columns[f"{prefix}upper"]
        return list(map(margin_of, columns.get(centre or "", lower), lower, upper))

    def of_error(name: str) -> list[float]:
        return [2 * error for error in columns[name]]

    margins: dict[str, list[float]] = {}
    for stem in (name.removesuffix("_lower") for name in columns if name.endswith("_lower")):
        if f"{stem}_upper" in columns:
            names = stem, f"{stem}_lower", f"{stem}_upper"
            margins |= dict.fromkeys(names, of_interval(stem, f"{stem}_"))
    if "diff_se" in columns:
        margins |= dict.fromkeys(("elpd_diff", "diff_se"), of_error("diff_se"))
    centre = next((name for name in _CENTRES if name in columns), None)
    error = next((name for name in _ERRORS if name in columns), None)
    alike = [name for name in columns if name in _LIKE_THE_CENTRE or _LIMITS.fullmatch(name)]
    if centre and centre in margins:  # a prediction's mean has a narrower interval of its own
        alike.remove(centre)
    if {"lower", "upper"} <= columns.keys():
        margins |= dict.fromkeys(alike, of_interval(centre, ""))
    elif centre and error:
        margins |= dict.fromkeys(alike, of_error(error))
    return {name: margins[name] for name in columns if name in margins}
