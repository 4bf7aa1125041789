"""Each predictor's effect: predictions along it, with the other predictors held typical."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import DataError
from conjura.design.syntax import columns_of
from conjura.design.transforms import holds_numbers
from conjura.regression.inference.prediction import Block, Predictor
from conjura.regression.inputs.rows import Rows, weight_columns, weights_of

_GRID_POINTS = 101
_MOST_LEVELS = 30


@dataclass(frozen=True)
class Curve:
    column: str
    is_numeric: bool
    grid: pd.DataFrame
    """The rows that were predicted."""
    block: Block
    """Their design."""
    predictions: pd.DataFrame


def curve(predictor: Predictor, rows: Rows, column: str, level: float) -> Curve:
    """Along the column's range, or at its commonest levels."""
    values = rows.table[column]
    is_number = holds_numbers(values) and column not in rows.design.categories
    if not (is_number and values.nunique() > 2):
        codes, levels = pd.factorize(values, sort=True)
        commonest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS])
        return _along(
            predictor, rows, column, pd.Series(levels[commonest]), level, is_numeric=False
        )
    numbers = values.to_numpy(dtype=float)
    try:
        even = pd.Series(np.linspace(numbers.min(), numbers.max(), _GRID_POINTS))
        return _along(predictor, rows, column, even, level, is_numeric=True)
    except DataError:
        # The formula may have no value between the observed ones, as with C(x // 2).
        seen = np.quantile(numbers, np.linspace(0, 1, _GRID_POINTS), method="inverted_cdf")
        return _along(predictor, rows, column, pd.Series(np.unique(seen)), level, is_numeric=True)


def _along(
    predictor: Predictor,
    rows: Rows,
    column: str,
    at: "pd.Series[Any]",
    level: float,
    *,
    is_numeric: bool,
) -> Curve:
    named = predictor.weights if isinstance(predictor.weights, str) else None
    held = list(dict.fromkeys([*predictor.columns, *weight_columns(named, rows.table)]))
    grid = pd.DataFrame(_typical(rows, held) | {column: at}, at.index)
    grid = grid[rows.design.estimable(grid)] if rows.design.empty_cells else grid
    weights = weights_of(named or np.median(rows.precisions), grid)
    parts = zip(*(block[:3] for _, block in predictor.blocks(grid, weights)), strict=True)
    block = Block(*map(np.concatenate, parts))
    return Curve(column, is_numeric, grid, block, predictor.predict(grid, level, weights))


def _typical(rows: Rows, names: list[str]) -> dict[str, Any]:
    """The median that occurs, or the commonest level; with empty cells, the commonest cell."""
    table, design = rows.table, rows.design
    coded = {*design.categories, *(rows.absorbed.columns if rows.absorbed else ())}
    typical = {
        name: np.quantile(table[name].to_numpy(dtype=float), 0.5, method="inverted_cdf")
        if holds_numbers(table[name]) and name not in coded
        else table[name].mode().iloc[0]
        for name in names
    }
    places = (place for cells in design.empty_cells for place in cells.crossed)
    if crossed := columns_of(design.variables[place].factor for place in places):
        cell = table[crossed].value_counts().index[0]
        typical |= dict(zip(crossed, cell, strict=True))
    return typical


def adjusted_response(predictor: Predictor, rows: Rows, along: Curve) -> Floats:
    """Each row's response, had its other predictors been typical: its partial residual."""
    if len(predictor.columns) == 1:
        return rows.y
    moved = along.grid.iloc[np.zeros(len(rows), dtype=int)].set_axis(rows.table.index)
    moved[along.column] = rows.table[along.column].array
    # A row that would be moved into an empty cell gets no value.
    kept = rows.design.estimable(moved) if rows.design.empty_cells else slice(None)
    beta, adjusted = predictor.posterior.mean(), rows.y[kept].copy()
    for sign, table in ((1, moved), (-1, rows.table)):
        for part, block in predictor.blocks(table.iloc[kept], None):
            adjusted[part] += sign * (block.x @ beta + block.offset)
    result = np.full(len(rows), np.nan)
    result[kept] = adjusted
    return result
