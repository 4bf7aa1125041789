"""Which of several models accounts best for the same rows."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.design.transforms import as_numbers
from conjura.regression.fitted import FittedModel, total_and_error
from conjura.regression.inputs.rows import Rows


def _require_one_measure(fits: Sequence[FittedModel]) -> None:
    if len({fit.is_discrete for fit in fits}) > 1:
        families = {fit.is_discrete: fit.family for fit in fits}
        raise ModelError(
            f"A {families[True]} model gives probabilities and a {families[False]} one gives "
            "densities, which cannot be compared. Compare models of one kind, or their checks."
        )


def log_bayes_factor(one: FittedModel, other: FittedModel) -> float:
    """log p(y | one) - log p(y | other)."""
    _require_one_measure([one, other])
    first, second = one.model, other.model
    name = first.design.response.name
    is_same = (
        name == second.design.response.name
        and first.rows == second.rows
        and math.isclose(
            first.response_total,
            second.response_total,
            abs_tol=1e-10 * first.rows * max(map(abs, first.extent[name])),
        )
    )
    if not is_same:
        raise ModelError("A Bayes factor needs the same response, on one scale, in the same rows.")
    return one.log_bayes_factor(other)


def rank(candidates: Mapping[str, FittedModel]) -> pd.DataFrame:
    """Models by their leave-one-out score, best first. What does not exist is NaN."""
    fits = list(candidates.values())
    _require_one_measure(fits)
    all_rows = [fit.own_rows for fit in fits]
    is_one_scale = fits[0].is_discrete or len({rows.design.response.name for rows in all_rows}) == 1
    observed = [rows.y if is_one_scale else _own_scale(rows) for rows in all_rows]
    if not all(
        len(y) == len(observed[0]) and np.allclose(y, observed[0], 1e-12, 0) for y in observed
    ):
        raise ModelError(
            "Models can be compared only on the same response in the same rows, in one order. "
            "If some have blanks, drop those rows first."
        )
    scores = np.array(
        [
            fit.left_out.log_density + (0 if is_one_scale else _log_jacobian(fit.own_rows))
            for fit in fits
        ]
    )
    scores = scores[:, ~np.isnan(scores).any(axis=0)]
    if not scores.size:
        raise ModelError("No row can be predicted from the others by every model.")
    best = int(scores.sum(axis=1).argmax())
    table = pd.DataFrame(
        [
            [
                *total_and_error(score),
                *total_and_error(score - scores[best]),
                or_blank(fit.log_evidence),
                or_blank(log_bayes_factor, fit, fits[best]),
                len(score),
            ]
            for fit, score in zip(fits, scores, strict=True)
        ],
        pd.Index(list(candidates), name="model"),
        ["elpd", "se", "elpd_diff", "diff_se", "log_evidence", "log_bayes_factor", "rows"],
    )
    return table.sort_values("elpd", ascending=False, kind="stable")


def or_blank(measure: Callable[..., float], *fits: FittedModel) -> float:
    """The evidence or Bayes factor, or NaN where there is none."""
    try:
        return measure(*fits)
    except ModelError:
        return math.nan


def _own_scale(rows: Rows) -> Floats:
    response = rows.design.response
    if len(response.columns) > 1:
        raise ModelError(f"{response.name} cannot be compared with another response.")
    return as_numbers(rows.table[response.columns[0]], response.name)


def _log_jacobian(rows: Rows) -> Floats:
    """log |du / dy| for the modelled response u, which puts its density on the scale of y."""
    y, design = _own_scale(rows), rows.design
    step = 1e-5 * np.where(y == 0, np.abs(y[y != 0]).min(initial=1), np.abs(y))
    above, below = (
        design.outcome(pd.DataFrame({design.response.columns[0]: moved}), check=False)
        for moved in (y + step, y - step)
    )
    slopes = np.abs(above - below) / (2 * step)
    if not (slopes > 0).all():
        raise ModelError(
            f"{design.response.name} has no slope at some rows, so its score cannot be put on the "
            "scale of the other responses. Compare models of one response."
        )
    return np.asarray(np.log(slopes))
