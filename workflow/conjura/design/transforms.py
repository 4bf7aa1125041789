"""Work out one factor's values. Centres, scales and knots are learned once, then replayed."""

import ast
import copy
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from conjura.core.arrays import Floats
from conjura.core.columns import refuse_numbers_as_text
from conjura.core.errors import DataError, SettingsError
from conjura.core.evaluation import evaluate_tree
from conjura.core.expressions import CONTRASTS, dotted_name
from conjura.core.limits import require_memory
from conjura.design.syntax import function_of

SPLINES = ("bs", "cr", "cs", "cc")
BASES = (*SPLINES, "poly")
"""Transforms that make several columns."""
_SCALINGS = ("center", "scale", "standardize")

State = dict[str, Any]


def as_numbers(values: "pd.Series[Any]", name: str) -> Floats:
    """Floats, with NaN for blanks; a view if they are floats already."""
    if values.dtype == np.float64:
        return values.to_numpy()
    if not holds_numbers(values):
        values = values.astype(object)
        if not (holds_numbers(values) or values.isna().all()):
            refuse_numbers_as_text(values.to_frame(name), [name])
            example = values.dropna().iloc[0]
            raise DataError(f"{name!r} must hold numbers, but holds values such as {example!r}.")
    return values.to_numpy(dtype=float, na_value=np.nan)


def holds_numbers(values: "pd.Series[Any]") -> bool:
    if values.dtype.kind != "O":
        return values.dtype.kind in "biuf"
    if values.dtype != object:
        return is_numeric_dtype(values.dtype)
    kinds = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    return pd.api.types.infer_dtype(values) in kinds


def settings_of(call: ast.Call) -> tuple[list[Any], dict[str, Any]]:
    """The arguments of a transform that follow its column."""
    return [_setting(node) for node in call.args[1:]], _keywords(call)


def _keywords(call: ast.Call) -> dict[str, Any]:
    return {str(item.arg): _setting(item.value) for item in call.keywords}


def _setting(node: ast.expr) -> Any:
    from formulaic.transforms import TRANSFORMS

    name = function_of(node) or dotted_name(node)
    try:
        if name not in CONTRASTS:
            return ast.literal_eval(node)
        owner, _, member = name.partition(".")
        contrast = getattr(TRANSFORMS[owner], member) if member else TRANSFORMS[owner]
        if isinstance(node, ast.Call):
            return contrast(*map(_setting, node.args), **_keywords(node))
        return contrast()
    except (TypeError, ValueError):
        raise SettingsError(
            f"Cannot use {ast.unparse(node)} as a transform's setting. Give plain numbers, "
            "quoted text, a list of them, or a contrast such as Treatment('a')."
        ) from None


def series_of(tree: ast.expr, table: pd.DataFrame, states: State) -> "pd.Series[Any]":
    """The values of an expression that makes one column."""
    if isinstance(tree, ast.Name):
        return table[tree.id]
    if function_of(tree) in _SCALINGS:
        return pd.Series(transform(tree, table, states), index=table.index, copy=False)
    inner = _InnerScalings(table, states)
    rest = inner.visit(copy.deepcopy(tree))
    table = table.assign(**inner.values) if inner.values else table
    return evaluate_tree(rest, table, ast.unparse(tree))


def transform(call: ast.expr, table: pd.DataFrame, states: State) -> Any:
    """Apply one of formulaic's transforms, which learns its state if `states` has none for it."""
    from formulaic.errors import FormulaicError
    from formulaic.transforms import TRANSFORMS

    assert isinstance(call, ast.Call)
    name, text = function_of(call), ast.unparse(call)
    values = as_numbers(series_of(call.args[0], table, states), ast.unparse(call.args[0]))
    arguments, keywords = settings_of(call)
    if name in BASES:
        sizes = [*arguments[:1], *(keywords.get(key) for key in ("df", "degree", "knots"))]
        width = sum(map(_columns_asked, sizes))
        require_memory(int(3 * len(values) * width), text, "Use fewer rows or columns.")
    if name == "bs":
        keywords.setdefault("extrapolation", "extend")
    blank = ~np.isfinite(values)
    if blank.any() and text not in states:
        row = table.index[int(blank.argmax())]
        raise DataError(f"{ast.unparse(call.args[0])} is not a finite number in row {row}.")

    def apply(values: Floats, state: State) -> Any:
        return TRANSFORMS[name](values, *arguments, **keywords, _state=state)

    try:
        with np.errstate(all="ignore"):
            is_new, state = text not in states, states.setdefault(text, {})
            result = apply(values, state)
            if is_new and name == "bs" and _knots_collapse(state, result):
                # Quantiles of the distinct values cannot fall on one heap.
                state.clear()
                apply(np.unique(values), state)
                return apply(values, state)
            return result
    except (ArithmeticError, FormulaicError, LookupError, TypeError, ValueError) as error:
        raise DataError(f"Cannot work out {text}: {str(error).rstrip('.')}.") from None


def _columns_asked(size: Any) -> float:
    """By a degree, a df or a list of knots. Text is left for the transform to refuse."""
    if isinstance(size, list | tuple):
        return len(size)
    return 0 if size is None or isinstance(size, str) else size


def _knots_collapse(state: State, basis: dict[int, Floats]) -> bool:
    """Whether knots that coincide leave a B-spline's columns dependent, with the intercept."""
    knots, count = state["knots"], max(basis, default=0) + 1
    degree = len(knots) - count - 1
    if np.diff(knots[degree : count + 1]).all():
        return False
    columns = np.array(list(basis.values()))
    whole = columns if 0 in basis else np.vstack([1 - columns.sum(axis=0), columns])
    return bool(np.linalg.matrix_rank(whole @ whole.T, hermitian=True) < count)


class _InnerScalings(ast.NodeTransformer):
    """Replaces each centring or scaling within an expression by a column of its values.

    Numbers that are held as Python objects are also given a column of floats.
    """

    def __init__(self, table: pd.DataFrame, states: State) -> None:
        self.table, self.states = table, states
        self.values: dict[str, Floats] = {}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        column = self.table.get(node.id)
        if isinstance(column, pd.Series) and column.dtype == object and holds_numbers(column):
            self.values[node.id] = as_numbers(column, node.id)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = function_of(node)
        if name in (*BASES, "C"):
            raise SettingsError(f"{name}() makes several columns, so it cannot be used inside I().")
        if name in CONTRASTS:
            raise SettingsError(f"{name}() is a contrast. Give it to a category: C(g, {name}).")
        if name not in _SCALINGS:
            return self.generic_visit(node)
        self.values[ast.unparse(node)] = transform(node, self.table, self.states)
        return ast.Name(ast.unparse(node))


def states_to_stored(value: Any) -> Any:
    """States in JSON's own types."""
    if isinstance(value, dict):
        return {str(key): states_to_stored(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def states_from_stored(stored: dict[str, State]) -> State:
    def restore(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {int(degree): float(item) for degree, item in value.items()}
        return np.array(value, dtype=float) if key == "constraints" and value else value

    return {
        text: {key: restore(key, value) for key, value in state.items()}
        for text, state in stored.items()
    }
