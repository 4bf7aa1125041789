"""Each predictor's effect: predictions along it, with the other predictors held typical."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.design.transforms import holds_numbers
from conjura.regression.model import Model
from conjura.regression.rows import Rows, design_blocks, weight_columns, weights_of

_GRID_POINTS = 101
_MOST_LEVELS = 30


@dataclass(frozen=True)
class Effect:
    column: str
    is_numeric: bool
    grid: pd.DataFrame
    """The rows that were predicted."""
    x: Floats
    """Their design."""
    weights: Floats
    predictions: pd.DataFrame


def effect(model: Model, rows: Rows, column: str, level: float) -> Effect:
    """Along the column's range, or at its commonest levels."""
    design, values = model.design, rows.table[column]
    is_numeric = holds_numbers(values) and column not in design.categories and values.nunique() > 2
    if not is_numeric:
        codes, levels = pd.factorize(values, sort=True)
        commonest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS])
        return _along(model, rows, column, pd.Series(levels[commonest]), level, is_numeric=False)
    numbers = values.to_numpy(dtype=float)
    try:
        even = pd.Series(np.linspace(numbers.min(), numbers.max(), _GRID_POINTS))
        return _along(model, rows, column, even, level, is_numeric=True)
    except DataError:
        # The formula may have no value between the observed ones, as with C(x // 2).
        seen = np.quantile(numbers, np.linspace(0, 1, _GRID_POINTS), method="inverted_cdf")
        return _along(model, rows, column, pd.Series(np.unique(seen)), level, is_numeric=True)


def _along(
    model: Model, rows: Rows, column: str, at: "pd.Series[Any]", level: float, *, is_numeric: bool
) -> Effect:
    named = model.weights if isinstance(model.weights, str) else None
    held = dict.fromkeys([*model.design.predictors, *weight_columns(named, rows.table)])
    grid = pd.DataFrame(
        {name: at if name == column else _typical(rows, name) for name in held}, at.index
    )
    weights = weights_of(named or np.median(rows.precisions), grid)
    assert weights is not None
    predictions = model.predictor.predict(grid, level, weights)
    return Effect(column, is_numeric, grid, model.design.matrix(grid), weights, predictions)


def _typical(rows: Rows, name: str) -> Any:
    """The median that occurs, or the commonest level."""
    values = rows.table[name]
    if holds_numbers(values) and name not in rows.design.categories:
        return np.quantile(values.to_numpy(dtype=float), 0.5, method="inverted_cdf")
    return values.mode().iloc[0]


def adjusted_response(model: Model, rows: Rows, along: Effect) -> Floats:
    """Each row's response, had its other predictors been typical: its partial residual."""
    if len(model.design.predictors) == 1:
        return rows.y
    moved = along.grid.iloc[np.zeros(len(rows), dtype=int)].set_axis(rows.table.index)
    moved[along.column] = rows.table[along.column].array
    beta, result = model.posterior.mean(), rows.y.copy()
    typical = design_blocks(model.design, model.design.values(moved), len(rows))
    for (part, x), (_, x_typical) in zip(rows.blocks(), typical, strict=True):
        result[part] += (x_typical - x) @ beta
    return result
