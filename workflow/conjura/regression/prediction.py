"""Predictions for new rows, on the model's scale or back on the response's own."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.core.errors import SettingsError
from conjura.core.limits import require_level
from conjura.design.syntax import Factor, Logarithm
from conjura.regression.gaussian.posterior import Posterior
from conjura.regression.model import Model
from conjura.regression.rows import Weights, new_blocks, weights_of

COLUMNS = ["mean", "median", "lower", "upper", "mean_lower", "mean_upper"]


def _undo(log: Logarithm, u: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(log.rate * u) - log.shift


def require_logarithm(response: Factor) -> Logarithm:
    if logarithm := Logarithm.of(response):
        return logarithm
    raise SettingsError(
        f"original_scale needs a logged response, as log(y) or log(y + 1), not {response.name}."
    )


def predict(
    model: Model, new: pd.DataFrame, level: float, weights: Weights, *, original_scale: bool = False
) -> pd.DataFrame:
    """For each row: mean, median and limits of a new observation, and limits of its mean."""
    design, posterior = model.design, model.posterior
    tail = (1 - require_level(level)) / 2
    is_undone = original_scale and not design.response.is_plain
    logarithm = require_logarithm(design.response) if is_undone else None
    require_columns(new, design.predictors)
    precisions = weights_of(model.weights_for(weights), new)
    result = np.empty((len(new), len(COLUMNS)))
    with model.threads(len(new)):
        for part, x in new_blocks(design, new, 4 * len(posterior.components.noise)):
            shares = 1.0 if precisions is None else 1 / precisions[part]
            result[part] = _predict(posterior, x, shares, tail, logarithm).T
    return pd.DataFrame(result, new.index, COLUMNS, copy=False)


def _predict(
    posterior: Posterior, x: Floats, shares: Floats | float, tail: float, log: Logarithm | None
) -> Floats:
    line = posterior.linear(x)
    observation = posterior.components.observed(line, shares)
    mean = line.mean()
    quantiles = observation.quantile([[0.5], [tail], [1 - tail]])
    mean_limits = line.quantile([[tail], [1 - tail]])
    if log is None:
        return np.vstack([mean, quantiles, mean_limits])
    # The exponential of a Student t has no mean, so σ is held at its posterior median.
    given, spectrum = posterior.at_median_sigma(), posterior.spectrum
    held = given.observed(given.along(x @ spectrum.origin, spectrum.loadings(x)), shares)
    mean = _undo(log, held.locations + log.rate * held.scales**2 / 2) @ held.weights
    lift = log.rate * shares * given.noise[0] ** 2 / 2
    return np.vstack([mean, _undo(log, quantiles), _undo(log, mean_limits + lift)])
