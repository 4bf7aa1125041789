"""Every check of a linear model."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from conjura.regression.diagnostics import residual_checks
from conjura.regression.diagnostics.curvature import curvature
from conjura.regression.diagnostics.dependence import dependence
from conjura.regression.diagnostics.extrapolation import extrapolation
from conjura.regression.diagnostics.prior_checks import check_prior
from conjura.regression.diagnostics.residuals import Residuals
from conjura.regression.diagnostics.verdict import ALARM, Verdict, weightiest_first
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.inputs.rows import Rows
from conjura.regression.linear.model import LinearModel
from conjura.regression.linear.prediction import LinearPredictor

_LEAST_DF = 5
_LEVERAGE_FACTOR = 3
_NOTABLE_SHARE = 0.01


def check(
    model: LinearModel,
    predictor: LinearPredictor,
    rows: Rows,
    left_out: LeftOut | None,
    level: float,
    new: pd.DataFrame | None,
) -> list[Verdict]:
    """`left_out` is None if there is none; `new` holds rows that are to be predicted."""
    residuals = Residuals(model.iid, rows, left_out, predictor.residuals) if left_out else None
    verdicts = [*_of_residuals(model, residuals, level), *check_prior(model)]
    means = np.empty(0)
    if new is not None and model.options.missing == "drop":
        new = new.dropna(subset=[name for name in predictor.columns if name in new])
    if new is not None and len(new):
        means, variances = _moments(model, predictor, new)
        most = (left_out.leverage / rows.precisions).max() if left_out else math.inf
        is_remote = variances > _LEVERAGE_FACTOR * most
        verdicts.append(extrapolation(model.design, model.extent, new, is_remote))
    if residuals and model.design.response.is_plain:
        verdicts += _sign(model, residuals, means)
    return weightiest_first(residual_checks.with_count_cure(verdicts, rows))


def _of_residuals(
    model: LinearModel, residuals: Residuals | None, level: float
) -> Iterator[Verdict]:
    if residuals and residuals.df >= _LEAST_DF and np.ptp(residuals.scores) > 0:
        yield from residual_checks.coverage(model, residuals, level)
        yield curvature(residuals)
        yield residual_checks.spread(model, residuals)
        yield residual_checks.tails(residuals)
        yield residual_checks.influence(model, residuals)
        yield from dependence(model, residuals)
    elif not model.iid.is_exact:
        finding = "Too few rows are left over to check the model against. Add rows, or drop terms."
        yield Verdict("residuals", False, finding)
    else:
        finding = "The fit is exact, so sigma is 0. Is the response computed from the predictors?"
        yield Verdict("residuals", False, finding, size=math.inf)


def _moments(model: LinearModel, predictor: LinearPredictor, new: pd.DataFrame) -> np.ndarray:
    """The mean of each row, and the variance of its x · β in units of σ²."""
    posterior, result = model.iid, np.empty((2, len(new)))
    noise = np.where(posterior.components.noise > 0, posterior.components.noise, 1)
    for part, block in predictor.blocks(new, None):
        line = posterior.linear(block.x)
        result[:, part] = line.mean() + block.offset, (line.scales / noise) ** 2 @ line.weights
    return result


def _sign(model: LinearModel, residuals: Residuals, new_means: np.ndarray) -> Iterator[Verdict]:
    """If the response never changes sign, does the model expect it to?"""
    name, rows, left_out = model.design.response.name, residuals.rows, residuals.left_out
    low, high = model.extent[name]
    if low < 0 < high:
        return
    side, other = (1, "negative") if high > 0 else (-1, "positive")
    zeros = -left_out.fitted / residuals.noise
    zeros = residuals.followed.shape.deviate(zeros) if residuals.followed else zeros
    expected = float(special.ndtr(side * zeros).sum())
    p_value, wrong = math.exp(-expected), int((side * new_means < 0).sum())
    faults = []
    if p_value < ALARM and expected > _NOTABLE_SHARE * len(rows):
        share = np.mean(side * left_out.fitted < 0)
        faults.append(f"expects {other} values in {100 * expected / len(rows):.0f}% of the rows")
        faults += [f"predicts a {other} mean for {100 * share:.1f}%"] * bool(share)
    faults += [f"predicts a {other} mean for {wrong:,} of the new rows"] * bool(wrong)
    if not faults:
        finding = f"The model expects {other} values in {expected / len(rows):.1%} of the rows."
        yield Verdict("sign", True, finding, p_value)
        return
    cure = residual_checks.other_family(rows) if side > 0 else f"Model log(-{name})."
    finding = (
        f"{name} is never {other} in the data, but the model {' and '.join(faults)}. "
        f"That matters if it cannot be. {cure}"
    )
    yield Verdict("sign", False, finding, p_value, 0.25, () if wrong else ("curvature", "spread"))
