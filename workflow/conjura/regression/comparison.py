"""How well a model accounts for its rows, and which of several does so best."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.design.transforms import as_numbers
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.model import LinearModel
from conjura.regression.priors import Ridge, Zellner
from conjura.regression.rows import Rows


def r_squared(model: LinearModel, count: int, generator: np.random.Generator) -> Floats:
    """Draws of var(Xβ) / (var(Xβ) + σ²), the Bayesian R² of Gelman and others (2019).

    With weights, the variance is weighted, and σ² is that of a row of average weight.
    """
    statistics, (beta, sigma) = model.statistics, model.posterior.draw(count, generator)
    if model.design.has_intercept:
        squares = np.square(beta[:, 1:] @ statistics.r[1:-1, 1:-1].T).sum(axis=1)
    else:
        uncentred = np.square(beta @ statistics.r[:-1, :-1].T).sum(axis=1)
        squares = np.maximum(
            uncentred - (beta @ statistics.totals[:-1]) ** 2 / statistics.weight, 0
        )
    if model.absorbed:
        squares += (
            model.absorbed.squares[-1]
            - np.square(statistics.r[model.design.has_intercept :, -1]).sum()
        )
    explained = squares / max(model.rows - 1, 1)
    total = explained + sigma**2
    share: Floats = np.divide(explained, total, out=np.ones(count), where=total > 0)
    return share


def total_and_error(by_row: Floats) -> tuple[float, float]:
    """A sum over rows, and its standard error."""
    spread = float(by_row.std(ddof=1)) if len(by_row) > 1 else math.nan
    return float(by_row.sum()), math.sqrt(len(by_row)) * spread


def log_evidence(model: LinearModel) -> float:
    _require_likelihood(model)
    return model.iid.log_evidence()


def _require_likelihood(model: LinearModel) -> None:
    # Under an improper prior, that is the first thing to say.
    if (model.errors.sandwich and not model.errors.reason) or model.absorbed:
        cause = "absorbed effects have no prior"
        if not model.absorbed:
            cause = f"errors that are {model.errors.name} state no likelihood for the rows"
        raise ModelError(f"There is no evidence here, as {cause}. Compare by leave-one-out.")


def log_bayes_factor(first: LinearModel, second: LinearModel) -> float:
    """log p(y | first) - log p(y | second)."""
    name = first.design.response.name
    is_same = (
        name == second.design.response.name
        and first.statistics.rows == second.statistics.rows
        and math.isclose(
            first.response_total,
            second.response_total,
            abs_tol=1e-10 * first.statistics.rows * max(map(abs, first.extent[name])),
        )
    )
    if not is_same:
        raise ModelError("A Bayes factor needs the same response, on one scale, in the same rows.")
    _require_likelihood(first)
    _require_likelihood(second)
    # These priors are built for comparison: what they leave improper is shared, and cancels.
    is_shared = (
        all(isinstance(model.prior.coefficients, Zellner | Ridge) for model in (first, second))
        and first.iid.improper_parts() == second.iid.improper_parts()
        and first.prior.sigma == second.prior.sigma
    )
    if is_shared:
        return first.iid.log_marginal - second.iid.log_marginal
    return first.iid.log_evidence() - second.iid.log_evidence()


def rank(candidates: Mapping[str, tuple[LinearModel, Rows, LeftOut]]) -> pd.DataFrame:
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
                or_blank(log_evidence, model),
                or_blank(log_bayes_factor, model, models[best]),
                len(score),
            ]
            for model, score in zip(models, scores, strict=True)
        ],
        pd.Index(list(candidates), name="model"),
        ["elpd", "se", "elpd_diff", "diff_se", "log_evidence", "log_bayes_factor", "rows"],
    )
    return table.sort_values("elpd", ascending=False, kind="stable")


def or_blank(measure: Callable[..., float], *models: LinearModel) -> float:
    """The evidence or Bayes factor, or NaN where there is none."""
    try:
        return measure(*models)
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
