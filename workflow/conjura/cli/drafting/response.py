"""Which column is the response, if that is clear, and the family that suits its values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from conjura.cli.drafting.columns import Inventory, is_named
from conjura.core.errors import DataError, no_column
from conjura.core.expressions import quote_name
from conjura.data.roles import words

_RESPONSES = {"y", "response", "outcome", "target", "label"}
_USUAL_RESPONSES = {"yield", "survived", "churn", "default", "freq", "wage", "salary"}
_AT_TIMES_RESPONSES = {"count", "claim", "case", "incidence", "death", "died", "sale", "demand"}
_FEW_COLUMNS = 6
_BACKGROUND = {"age", "sex", "gender", "dose", "x", "n", "size", "total", "population", "pop"}
_TRIALS = {"n", "size", "total", "trial", "ntotal", "attempt", "tested"}
_EXPOSURES = {"exposure", "population", "pop", "holder", "pyear", "personyear", "persontime"}
_COUNTS = {"count", "freq", "claim", "case", "death", "visit", "event", "incident"}
_SCALES = [
    ["none", "very low", "low", "medium", "moderate", "high", "very high"],
    ["none", "some", "mild", "moderate", "marked", "severe"],
    ["very poor", "poor", "fair", "average", "good", "very good", "excellent"],
    ["never", "rarely", "sometimes", "often", "always"],
    ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"],
]
_LONGEST_SCALE = 7


@dataclass(frozen=True)
class Response:
    column: str
    written: str
    """As the left side of a formula."""
    family: str | None = None
    """None for the Gaussian; `nominal` for classes, which no regression takes."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column of `trials` or of `exposure`."""
    reason: str = ""


def clear_response(inventory: Inventory) -> str | None:
    """The only column that is named as responses are, or the only one that could be measured."""
    usable = inventory.having("numbers", "categories", "in doubt")
    usable = [name for name in usable if name not in inventory.made_from]
    usual = _USUAL_RESPONSES | (_AT_TIMES_RESPONSES if len(usable) <= _FEW_COLUMNS else set())
    for vocabulary in (_RESPONSES, usual):
        if named := [name for name in usable if is_named(name, vocabulary)]:
            return named[0] if len(named) == 1 else None
    groups = inventory.having("groups")
    measured = [
        name
        for name in usable
        if not (is_named(name, _BACKGROUND) or inventory.is_time(name))
        if not inventory.is_balanced(name)
        if all(inventory.varies_within(name, group) for group in groups)
    ]
    numbers = [name for name in measured if inventory.roles[name] != "categories"]
    # Beside one column of many numbers, categories are most often what it is compared across.
    if len(numbers) == 1 and (len(measured) == 1 or inventory.table[numbers[0]].nunique() > 10):
        return numbers[0]
    return None


def require_response(inventory: Inventory, name: str) -> None:
    if name not in inventory.roles:
        raise DataError(f"--response: {no_column(name, inventory.roles)}")
    found, is_number = inventory.roles[name], inventory.table[name].dtype.kind in "iuf"
    if found in ("numbers", "categories", "in doubt"):
        return
    if not is_number or found in ("empty", "one value", "numbers, some infinite"):
        raise DataError(
            f"--response: {name!r} cannot be modelled ({found}). Choose a column of finite numbers "
            "that vary, or one of a few categories."
        )


def response_of(inventory: Inventory, name: str) -> Response:
    column, written = inventory.table[name].dropna(), quote_name(name)
    if name in inventory.doubts:
        return Response(name, written)
    if column.nunique() == 2:
        return Response(name, written, "binomial", reason="it has two values")
    if column.dtype.kind not in "iuf":
        return _of_categories(column, name)
    is_whole = (column % 1 == 0).all() and column.min() >= 0
    if is_whole and (found := _of_whole_numbers(inventory, name)):
        return found
    if is_better_logged(column):
        return Response(name, f"log({written})", reason="it is positive and skewed")
    return Response(name, written)


def is_better_logged(column: "pd.Series[Any]") -> bool:
    if column.min() <= 0 or column.nunique() <= 10:
        return False
    skew, logged = (pd.Series(one, dtype=float).skew() for one in (column, np.log(column)))
    return bool(skew > 1 and abs(logged) < skew / 2)  # type: ignore[operator, arg-type]


def _of_categories(column: "pd.Series[Any]", name: str) -> Response:
    written, reason = quote_name(name), "its levels have an order"
    if getattr(column.dtype, "ordered", False):
        return Response(name, written, "ordinal", reason=reason)
    levels = {" ".join(words(level)): str(level) for level in column.unique()}
    for scale in _SCALES:
        if levels.keys() <= set(scale) and len(levels) == column.nunique():
            order = [levels[word] for word in scale if word in levels]
            return Response(name, f"C({written}, levels={order})", "ordinal", reason=reason)
    return Response(name, written, "nominal", reason="its levels have no order")


def _of_whole_numbers(inventory: Inventory, name: str) -> Response | None:
    column, written = inventory.table[name].dropna(), quote_name(name)
    others = inventory.table[[one for one in inventory.having("numbers") if one != name]]
    others = others.loc[column.index]
    for other, values in others.items():
        is_bound = (values >= column).all() and (values % 1 == 0).all() and values.min() > 0
        if is_bound and is_named(str(other), _TRIALS):
            reason = f"it counts some of {other!r}"
            return Response(name, written, "binomial", {"trials": str(other)}, reason)
    names_a_count = any(word.removesuffix("s") in _COUNTS for word in words(name)[-1:])
    if (
        not names_a_count
        and column.min() == 1
        and column.max() == column.nunique() <= _LONGEST_SCALE
    ):
        return Response(name, written, "ordinal", reason="it looks like a rating")
    is_skewed = column.mean() - column.min() < (column.max() - column.min()) / 2.5
    is_small = column.min() == 0 or (column.min() == 1 and column.mean() < 10)
    if not (names_a_count or (is_small and is_skewed)):
        return None
    exposures = [
        {"exposure": str(other)}
        for other, values in others.items()
        if is_named(str(other), _EXPOSURES) and (values > 0).all()
    ]
    family = "negative_binomial" if column.var() > 1.5 * column.mean() else "poisson"
    return Response(name, written, family, next(iter(exposures), {}), "it looks like a count")
