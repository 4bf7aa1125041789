"""Errors that follow time: the rows' order, the evidence for it, and its sandwich."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.data.cells.dates import parse_dates
from conjura.regression.errors.sandwich import Sandwich, clustered
from conjura.regression.errors.working import WorkingFit

_DATE = re.compile(r"\d{4}[-/]\d\d|\d{4}\W?Q\d|\d\d?([-/.])\d\d?\1\d{4}")
_FEWEST_BATCHES = 5
_LOST = 0.12  # the share of the variance that lies across the edges of batches
_SHIFTS = (0, 1 / 3, 2 / 3)
_MOST_COLUMNS = 20


def time_ranks(values: "pd.Series[Any]") -> Integers:
    """Each row's place among the distinct times."""
    is_text = infer_dtype(values) == "string"
    if is_text or (isinstance(values.dtype, pd.CategoricalDtype) and not values.cat.ordered):
        numbers = not is_text and is_numeric_dtype(values.cat.categories)
        values = values.astype(float) if numbers else parse_dates(values.astype(str))
    return np.asarray(pd.factorize(values, sort=True)[0])


def date_columns(table: pd.DataFrame) -> Iterator[tuple[str, Integers]]:
    """The columns of dates that tell the rows apart, each with its ranks."""
    for name in table.columns.drop_duplicates(keep=False):
        if not (isinstance(name, str) and _is_dated(values := table[name])) or values.hasnans:
            continue
        try:
            ranks = time_ranks(values)
        except (DataError, TypeError):
            continue
        if ranks.max() == len(ranks) - 1:
            yield name, ranks


def _is_dated(values: "pd.Series[Any]") -> bool:
    """Dates, text that begins as one, or the numbers of a column called year."""
    if is_numeric_dtype(values):
        return str(values.name).lower() in ("year", "yr")
    is_typed = infer_dtype(values) in ("datetime64", "datetime", "date", "period")
    return is_typed or bool(_DATE.match(str(values.iloc[0])))


def autocorrelation(values: Floats, ranks: Integers) -> float:
    """At lag 1, of the totals at each time."""
    totals = np.bincount(ranks, values)
    return float(totals[1:] @ totals[:-1] / max(float(totals @ totals), 1e-300))


def persistence(fit: WorkingFit, ranks: Integers) -> Floats:
    """The autocorrelation of each coefficient's scores, for the first few coefficients."""
    columns = np.arange(min(len(fit.basis), _MOST_COLUMNS))
    scores = np.hstack([moves * fit.residuals[part] for part, moves in fit.influences(columns)])
    return np.array([autocorrelation(row, ranks) for row in scores])


def serial(fit: WorkingFit, ranks: Integers) -> Sandwich:
    """Batch means: CR2 over runs of consecutive times, averaged over three ways to cut them.

    Runs of length L lose 2ρ / (1 - ρ²) L of the variance when the scores have autocorrelation ρ,
    so they are made long enough to keep that small.
    """
    times = int(ranks.max()) + 1
    if times < _FEWEST_BATCHES:
        raise DataError(f"Serial errors need at least {_FEWEST_BATCHES} times; there are {times}.")
    rho = min(float(np.abs(persistence(fit, ranks)).max()), 0.99)
    length = max(times ** (1 / 3), 2 * rho / (1 - rho**2) / _LOST)
    count = max(round(times / length), _FEWEST_BATCHES)
    # The runs wrap around, so that every cut has the same number of them.
    cuts = [(ranks * count / times + shift).astype(int) % count for shift in _SHIFTS]
    each = [clustered(fit, codes) for codes in cuts]
    meat, df = np.mean([one.meat for one in each], 0), np.mean([one.df for one in each], 0)
    own = np.all([one.own for one in each], axis=0)
    return Sandwich(meat, np.where(own, fit.df, np.minimum(df, count - 1)), own)
