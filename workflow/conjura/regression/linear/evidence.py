"""How well a linear model accounts for its rows: R², the evidence, and Bayes factors."""

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.regression.linear.model import LinearModel
from conjura.regression.priors import Ridge, Zellner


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
