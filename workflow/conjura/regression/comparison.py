"""How well a model accounts for its rows, and which of several does so best."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.design.transforms import as_numbers
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.model import Model
from conjura.regression.priors import Ridge, Zellner
from conjura.regression.rows import Rows


def r_squared(model: Model, count: int, generator: np.random.Generator) -> Floats:
    """Draws of var(Xβ) / (var(Xβ) + σ²), the Bayesian R² of Gelman and others (2019).

    With weights, the variance is weighted, and σ² is that of a row of average weight.
    """
    factor, (beta, sigma) = model.factor, model.posterior.draw(count, generator)
    if model.design.has_intercept:
        squares = np.square(beta[:, 1:] @ factor.r[1:-1, 1:-1].T).sum(axis=1)
    else:
        uncentred = np.square(beta @ factor.r[:-1, :-1].T).sum(axis=1)
        squares = np.maximum(uncentred - (beta @ factor.totals[:-1]) ** 2 / factor.weight, 0)
    explained = squares / max(factor.rows - 1, 1)
    total = explained + sigma**2
    share: Floats = np.divide(explained, total, out=np.ones(count), where=total > 0)
    return share


def total_and_error(by_row: Floats) -> tuple[float, float]:
    """A sum over rows, and its standard error."""
    spread = float(by_row.std(ddof=1)) if len(by_row) > 1 else math.nan
    return float(by_row.sum()), math.sqrt(len(by_row)) * spread


def log_bayes_factor(first: Model, second: Model) -> float:
    """log p(y | first) - log p(y | second)."""
    name = first.design.response.name
    is_same = (
        name == second.design.response.name
        and first.factor.rows == second.factor.rows
        and math.isclose(
            first.response_total,
            second.response_total,
            abs_tol=1e-10 * first.factor.rows * max(map(abs, first.extent[name])),
        )
    )
    if not is_same:
        raise ModelError("A Bayes factor needs the same response, on one scale, in the same rows.")
    # These priors are built for comparison: what they leave improper is shared, and cancels.
    is_shared = (
        all(isinstance(model.prior.coefficients, Zellner | Ridge) for model in (first, second))
        and first.posterior.improper_parts() == second.posterior.improper_parts()
        and first.prior.sigma == second.prior.sigma
    )
    if is_shared:
        return first.posterior.log_marginal - second.posterior.log_marginal
    return first.posterior.log_evidence() - second.posterior.log_evidence()


def rank(candidates: Mapping[str, tuple[Model, Rows, LeftOut]]) -> pd.DataFrame:
    """Models by their leave-one-out score, best first. What does not exist is NaN."""
    all_rows = [rows for _, rows, _ in candidates.values()]
    is_one_scale = len({rows.design.response.name for rows in all_rows}) == 1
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
            left_out.log_density + (0 if is_one_scale else _log_jacobian(rows))
            for _, rows, left_out in candidates.values()
        ]
    )
    scores = scores[:, ~np.isnan(scores).any(axis=0)]
    if not scores.size:
        raise ModelError("No row can be predicted from the others by every model.")
    best = int(scores.sum(axis=1).argmax())
    models = [model for model, _, _ in candidates.values()]
    table = pd.DataFrame(
        [
            [
                *total_and_error(score),
                *total_and_error(score - scores[best]),
                math.nan if model.posterior.improper_parts() else model.posterior.log_evidence(),
                _log_bayes_factor_or_blank(model, models[best]),
                len(score),
            ]
            for model, score in zip(models, scores, strict=True)
        ],
        pd.Index(list(candidates), name="model"),
        ["elpd", "se", "elpd_diff", "diff_se", "log_evidence", "log_bayes_factor", "rows"],
    )
    return table.sort_values("elpd", ascending=False, kind="stable")


def _log_bayes_factor_or_blank(model: Model, best: Model) -> float:
    try:
        return log_bayes_factor(model, best)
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
