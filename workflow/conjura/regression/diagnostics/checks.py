"""Every check of a fit, in the order in which they are reported."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.errors import listing
from conjura.design.transforms import as_numbers
from conjura.regression.diagnostics.curvature import curvature
from conjura.regression.diagnostics.prior_checks import check_prior
from conjura.regression.diagnostics.residual_checks import LEAST_RESIDUAL_DF, Residuals
from conjura.regression.diagnostics.verdict import ALARM, Verdict
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.model import Model
from conjura.regression.rows import Rows, new_blocks

_MARGIN = 0.1  # of a predictor's range; new rows from the same source stray a little past it
_LEVERAGE_FACTOR = 3
_NOTABLE_SHARE = 0.01


def check(
    model: Model, rows: Rows, left_out: LeftOut | None, level: float, new: pd.DataFrame | None
) -> Iterator[Verdict]:
    """`left_out` is None if there is none; `new` holds rows that are to be predicted."""
    residuals = left_out and Residuals(model.posterior, rows, left_out)
    if residuals and residuals.df >= LEAST_RESIDUAL_DF and np.ptp(residuals.scores) > 0:
        yield from residuals.coverage(level)
        yield curvature(residuals)
        yield residuals.spread()
        yield residuals.tails()
        yield residuals.influence()
        yield residuals.serial_correlation()
    elif not model.posterior.is_exact:
        yield Verdict("residuals", False, "Too few rows are spare to check the model against them.")
    else:
        finding = "The fit is exact, so sigma is 0. Is the response computed from the predictors?"
        yield Verdict("residuals", False, finding)
    yield from check_prior(model)
    means = np.empty(0)
    if new is not None and len(new):
        means, variances = _moments(model, new)
        yield _extrapolation(model, rows, left_out, new, variances)
    if left_out and model.design.response.is_plain:
        yield from _sign(model, rows, left_out, means)


def _moments(model: Model, new: pd.DataFrame) -> np.ndarray:
    """The mean of x · β in each row, and its variance in units of σ²."""
    posterior, result = model.posterior, np.empty((2, len(new)))
    noise = np.where(posterior.components.noise > 0, posterior.components.noise, 1)
    for part, x in new_blocks(model.design, new, len(noise)):
        line = posterior.linear(x)
        result[:, part] = line.mean(), (line.scales / noise) ** 2 @ line.weights
    return result


def _extrapolation(
    model: Model, rows: Rows, left_out: LeftOut | None, new: pd.DataFrame, variances: np.ndarray
) -> Verdict:
    outside, reasons = np.zeros(len(new), dtype=bool), []
    for name, (low, high) in model.extent.items():
        if name in model.design.predictors:
            values, margin = as_numbers(new[name], name), _MARGIN * (high - low)
            if (beyond := (values < low - margin) | (values > high + margin)).any():
                outside |= beyond
                reasons.append(f"{name} is {values[beyond][0]:g}, and was {low:g} to {high:g}")
    if left_out and not reasons:
        outside = variances > _LEVERAGE_FACTOR * (left_out.leverage / rows.precisions).max()
        reasons = ["each predictor is within its range, but not in this combination"]
    if not outside.any():
        return Verdict("extrapolation", True, "The new rows are like those that were fitted.")
    finding = (
        f"The model extrapolates for {outside.sum():,} of {len(new):,} new rows (labelled "
        f"{listing(new.index[outside], 3)}): {'; '.join(reasons[:3])}. The intervals assume that "
        "its form still holds there."
    )
    return Verdict("extrapolation", False, finding)


def _sign(model: Model, rows: Rows, left_out: LeftOut, new_means: np.ndarray) -> Iterator[Verdict]:
    """If the response never changes sign, does the model expect it to?"""
    name = model.design.response.name
    low, high = model.extent[name]
    if low < 0 < high:
        return
    side, other = (1, "negative") if high > 0 else (-1, "positive")
    sds = model.posterior.sigma.quantile(0.5) / np.sqrt(rows.precisions)
    expected = float(special.ndtr(-side * left_out.fitted / sds).sum())
    p_value, wrong = math.exp(-expected), int((side * new_means < 0).sum())
    faults = []
    if p_value < ALARM and expected > _NOTABLE_SHARE * len(rows):
        share = np.mean(side * left_out.fitted < 0)
        faults.append(f"expects {other} values in {100 * expected / len(rows):.0f}% of the rows")
        faults += [f"predicts a {other} mean for {100 * share:.1f}%"] * bool(share)
    faults += [f"predicts a {other} mean for {wrong:,} of the new rows"] * bool(wrong)
    if not faults:
        yield Verdict("sign", True, f"Like the data, predictions are seldom {other}.", p_value)
        return
    finding = (
        f"{name} is never {other} in the data, but the model {' and '.join(faults)}. "
        "If that is impossible, model its log, or let the spread shrink with weights."
    )
    yield Verdict("sign", False, finding, p_value)
