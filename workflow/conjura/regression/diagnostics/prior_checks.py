"""Checks of a prior against the data. They need the factor only, not the rows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from conjura.core.errors import listing
from conjura.probability.numerics.student import standard_cdf
from conjura.regression.diagnostics.verdict import ALARM, Verdict, bonferroni
from conjura.regression.gaussian.posterior import GaussianPosterior, solve
from conjura.regression.inference.posterior import SIGMA
from conjura.regression.linear.model import LinearModel
from conjura.regression.priors import JointNormal, NormalPrior, Prior, Ridge, Sigma, Zellner

_WIDENING = 2.0
_NOTABLE_MOVE = 0.5  # posterior sds


def check_prior(model: LinearModel) -> Iterator[Verdict]:
    """Nothing under a wholly improper prior, which has no scale to be wrong about, or if σ is 0."""
    posterior = model.iid
    if posterior.svd.unidentified.any():
        yield Verdict("identification", False, only_the_prior(posterior), size=math.inf)
    if len(posterior.improper_parts()) <= len(posterior.terms) and not posterior.is_exact:
        yield _conflict(posterior)
        yield _sensitivity(model)


def only_the_prior(posterior: GaussianPosterior) -> str:
    names = [posterior.terms[at] for at in np.flatnonzero(posterior.svd.unidentified)]
    if len(names) == 1:
        return f"The rows say nothing of {listing(names)}: its posterior is only the prior."
    return (
        f"The rows cannot tell the effects of {listing(names, 6)} apart: only the prior separates "
        "them. Predictions for rows like these are still sound."
    )


def _conflict(posterior: GaussianPosterior) -> Verdict:
    """How far into the tail of its prior predictive distribution each estimate lies."""
    svd, coefficient_prior = posterior.svd, posterior.coefficient_prior
    df = svd.free_rows - int(np.count_nonzero(svd.singular_values))
    # A conflict inflates the posterior of σ, and would hide itself; so σ is the rows' own.
    has_own_sigma = df > 0 and svd.residual > 0
    sigma = svd.residual / math.sqrt(df) if has_own_sigma else posterior.sigma.quantile(0.5)
    p_values = {SIGMA: _sigma_surprise(posterior, float(sigma), df)} if has_own_sigma else {}
    if sigma > 0 and not isinstance(posterior.prior.coefficients, Ridge | Zellner):
        penalty = 1.0 if coefficient_prior.scaled else float(sigma)
        learned = svd.singular_values / np.hypot(svd.singular_values, penalty)
        loadings = svd.basis[~coefficient_prior.flat, svd.flat :] * learned
        pulls = loadings @ (svd.effects / np.hypot(svd.singular_values, penalty))
        sds = np.linalg.norm(loadings, axis=1) * sigma / penalty
        z = np.abs(pulls) / np.where(sds > 0, sds, np.inf)
        tails = 2 * standard_cdf(-z, df if has_own_sigma else math.inf)
        p_values |= dict(
            zip(np.array(posterior.terms)[~coefficient_prior.flat], tails, strict=True)
        )
    p_value = bonferroni(min(p_values.values(), default=1), max(len(p_values), 1))
    if p_value >= ALARM:
        return Verdict("prior_conflict", True, "The prior and the data agree.", p_value)
    names = [name for name, tail in p_values.items() if tail * len(p_values) < ALARM]
    finding = (
        f"The prior conflicts with the data on {listing(names, 6)}: the rows point to values that "
        "it all but rules out. Check its units, or widen it."
    )
    return Verdict("prior_conflict", False, finding, p_value, 3)


def _sigma_surprise(posterior: GaussianPosterior, estimate: float, df: float) -> float:
    prior = posterior.conditional.noise_prior
    if not prior.is_proper:
        return 1.0
    places = special.expit(np.linspace(-25, 25, 401))
    weights = places * (1 - places)
    above = (
        special.chdtrc(df, df * (estimate / prior.quantile(places)) ** 2) @ weights / weights.sum()
    )
    # A prior that peaks at zero has no quarrel with a small σ.
    is_bounded_below = prior.family == "known" or prior.family.startswith("inverse_gamma")
    return float(2 * min(above, 1 - above) if is_bounded_below else above)


def _sensitivity(model: LinearModel) -> Verdict:
    """Solve again with every prior twice as wide, and see how far the medians move."""
    design, posterior = model.design, model.iid
    other = solve(
        model.statistics, _widened(model.prior, model.statistics.rows), design.terms, design.groups
    )
    places = special.ndtr([-1, 0, 1])
    (low, centre, high), (_, moved, _) = (
        np.column_stack([one.coefficients().quantile(places[:, None]), one.sigma.quantile(places)])
        for one in (posterior, other)
    )
    moves = np.abs(moved - centre) / np.where(high > low, (high - low) / 2, np.inf)
    worst = int(moves.argmax())
    name, opening = [*design.terms, SIGMA][worst], "With priors twice as wide"
    if moves[worst] <= _NOTABLE_MOVE:
        finding = f"{opening}, no estimate moves by more than {moves[worst]:.2f} posterior sd."
        return Verdict("prior_sensitivity", True, finding)
    advice = "Be sure of that prior, or widen it."
    if name == SIGMA and isinstance(model.prior.coefficients, Ridge):
        advice = "So few rows cannot tell noise from many small effects: add rows, or give sigma."
    finding = (
        f"The answer is sensitive to the prior. {opening}, {name!r} moves from {centre[worst]:.4g} "
        f"to {moved[worst]:.4g}, which is {moves[worst]:.1f} posterior sd. {advice}"
    )
    return Verdict(
        "prior_sensitivity", False, finding, size=float(moves[worst]), follows=("prior_conflict",)
    )


def _widened(prior: Prior, rows: int) -> Prior:
    def widen(part: Any) -> Any:
        match part:
            case dict():
                return {term: widen(one) for term, one in part.items()}
            case NormalPrior():
                mean, sd = part.moments()
                return NormalPrior(mean=mean, sd=_WIDENING * sd)
            case JointNormal():
                covariance = (_WIDENING**2 * np.array(part.covariance)).tolist()
                return JointNormal(mean=part.mean, covariance=covariance)
            case Zellner():
                return Zellner(g=_WIDENING**2 * (part.g or rows))
            case Ridge():
                return part.model_copy(update={"log_sd": _WIDENING * part.log_sd})
            case Sigma(shape=float(shape)):
                share = _WIDENING**-2
                return part.model_copy(update={"shape": share * shape, "scale": share * part.scale})
            case Sigma() if part.family != "known":
                return part.model_copy(update={"scale": _WIDENING * part.scale})
        return part

    parts = {"coefficients": widen(prior.coefficients), "sigma": widen(prior.sigma)}
    return prior.model_copy(update=parts)
