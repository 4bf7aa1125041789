"""Errors that allow for what the family does not: overdispersion, clusters, time and surveys.

At its posterior mean the model is a weighted least-squares fit to working residuals, and so has
the same sandwiches as a linear model. The coefficients' draws are stretched to match.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from conjura.core.arrays import Floats
from conjura.regression.errors import choice, sandwich
from conjura.regression.errors.choice import ErrorChoice
from conjura.regression.errors.posterior import SandwichPosterior
from conjura.regression.errors.working import WorkingFit
from conjura.regression.gaussian.statistics import reduce
from conjura.regression.gaussian.triangular import triangle
from conjura.regression.generalised.posterior import FamilyPosterior, strata
from conjura.regression.generalised.specification import Specification
from conjura.regression.inference.marginals import Sampled
from conjura.regression.inference.posterior import SampledPosterior
from conjura.regression.inputs.rows import Rows
from conjura.regression.laplace.defaults import ModelPrior
from conjura.regression.laplace.observations import Observations
from conjura.regression.options import RegressionOptions

_ALARM, _NOTABLE = 0.02, 1.1
_LEVERAGE_ROWS = 5000
_RANDOM_ERRORS = np.array([0.3, 0.7, 3.0])  # of a mean, an sd and a limit, for one draw
_TAILS = [[0.025], [0.975]]


class Widened(NamedTuple):
    errors: ErrorChoice
    posterior: FamilyPosterior
    dispersion: float = 1.0
    """Of new counts."""


class Dispersion(NamedTuple):
    """The rows' variance over the family's, and the chance of one as large."""

    ratio: float
    p_value: float

    @property
    def is_excessive(self) -> bool:
        return self.ratio > _NOTABLE and self.p_value < _ALARM

    @property
    def reason(self) -> str:
        return f"the counts' variance is {self.ratio:.2f} times what the family allows"


@dataclass(frozen=True)
class AtMean:
    """Each row under the posterior mean of every parameter and effect."""

    specification: Specification
    rows: Rows
    posterior: FamilyPosterior
    predictors: list[Floats]

    @classmethod
    def of(cls, specification: Specification, posterior: FamilyPosterior, rows: Rows) -> "AtMean":
        mean, parts = posterior.natural.mean(axis=1, keepdims=True), []
        for _, block in specification.observations(rows).blocks():
            parts.append(posterior.layout.predictors(block, mean))
        eta, extra = np.vstack([part[0] for part in parts]), parts[0][1:]
        if specification.spread:
            extra[0] = np.vstack([part[1] for part in parts])
        columns = specification.group_columns(rows.table)
        for one, effects, (codes, z) in zip(
            posterior.varying, posterior.effects, columns, strict=True
        ):
            eta[:, 0] += np.vecdot(z @ one.basis, effects.mean(axis=2, dtype=float).T[codes])
        return cls(specification, rows, posterior, [eta, *extra])

    @property
    def kurtosis(self) -> float:
        """Of the working residuals: a gamma's if there is a shape, or else a normal's."""
        has_shape = "shape" in self.specification.family.extras
        return 3 + 6 / math.exp(self.predictors[1].mean()) if has_shape else 3.0

    def dispersion(self) -> Dispersion:
        """Of a Poisson or a binomial, by Fletcher's (2012) estimator, which sparse counts suit."""
        rest, family = self.specification.observations(self.rows).rest, self.specification.family
        mean, counts = family.mean(rest.size, *self.predictors), self.rows.precisions[:, None]
        variance = np.maximum(family.variance(rest.size, *self.predictors), 1e-12)
        slope = 1 - 2 * mean / rest.size if family.link == "logit" else 1.0
        lean = np.average(slope * (rest.y - mean) / variance, weights=counts)
        df = max(counts.sum() - self._effective_parameters(variance[:, 0]), 1)
        ratio = float((counts * (rest.y - mean) ** 2 / variance).sum() / df / max(1 + lean, 0.1))
        return Dispersion(ratio, float(special.chdtrc(df, df * ratio)))

    def _effective_parameters(self, weights: Floats) -> float:
        """The sum of the rows' leverages, which with groups is estimated on some of them."""
        rows, posterior = self.rows, self.posterior
        if not posterior.varying:
            return len(posterior.terms)
        chosen = np.arange(0, len(rows), len(rows) // _LEVERAGE_ROWS + 1)
        groups = self.specification.group_columns(rows.table.iloc[chosen])
        eta = posterior.at(self.specification.block(rows, chosen), groups, 256).eta
        leverages = eta.var(axis=1) * (weights * rows.precisions)[chosen]
        return float(np.minimum(leverages, 1).mean() * len(rows))

    def working_fit(self, prior_root: Floats) -> WorkingFit:
        """The prior's precision is part of the bread, so a separated coefficient has one too."""
        rest, family = self.specification.observations(self.rows).rest, self.specification.family
        weights = np.broadcast_to(family.weight(rest.size, *self.predictors), rest.y.shape)
        weights = np.maximum(rest.weighted(weights), 1e-200)[:, 0]
        scores = rest.weighted(family.score(rest.y, rest.size, *self.predictors)[0])[:, 0]
        rows, design = replace(self.rows, weights=weights, sampling_weights=None), self.rows.design

        def fill(part: slice, block: Floats) -> None:
            design.fill(rows.values, part, block)
            block[:, -1] = rows.y[part]

        width = len(design.terms)
        found = reduce(fill, len(rows), width + 1, weights, intercept=design.has_intercept)
        r = triangle(np.vstack([found.r[:-1, :-1], prior_root]))
        basis = linalg.solve_triangular(r * np.sign(r.diagonal())[:, None], np.eye(width))
        return WorkingFit(rows, basis, scores / np.sqrt(weights), max(len(rows) - width, 1))


def can_overdisperse(specification: Specification) -> bool:
    options = specification.options
    return options.family == "poisson" or options.trials is not None


def _has_scale(specification: Specification) -> bool:
    """Whether the family learns how much rows vary, and may be wrong about which vary most."""
    return specification.family.name in ("gaussian", "student_t", "gamma", "negative_binomial")


def prior_root_of(prior: ModelPrior) -> Floats:
    """A root of the coefficients' prior precision, in the columns of the design."""
    return np.pad(prior.coefficients()[0], ((0, 0), (int(prior.is_ordinal), 0)))


def may_widen(specification: Specification, rows: Rows, options: RegressionOptions) -> bool:
    """Whether errors were stated, or the data could call for them. Looking takes two passes."""
    if options.chooses_errors and not np.ptp(rows.y):
        return False  # with no event at all, every residual is alike
    if options.has_model_errors or specification.group_terms:
        return not options.has_model_errors and can_overdisperse(specification)
    if not options.chooses_errors or can_overdisperse(specification) or _has_scale(specification):
        return True
    design = specification.design
    numbers = {*design.response.columns, *design.numeric_predictors(rows.table)}
    return bool(options.time) or not numbers >= set(rows.table)


def by_quasi_likelihood(
    at_mean: AtMean, solve: Callable[[Observations], FamilyPosterior], options: RegressionOptions
) -> Widened:
    """With groups, overdispersed counts have their log likelihood divided by the dispersion."""
    specification, rows, own = at_mean.specification, at_mean.rows, at_mean.posterior
    dispersion = at_mean.dispersion()
    if options.chooses_errors and not dispersion.is_excessive:
        return Widened(ErrorChoice(), own)
    observations, ratio = specification.observations(rows), max(dispersion.ratio, 1.0)
    weights = observations.rest.weighted(np.full((len(rows), 1), 1 / ratio))
    widened = solve(replace(observations, rest=replace(observations.rest, weights=weights)))
    reason = dispersion.reason if options.chooses_errors else ""
    size = len(specification.design.terms)
    scaled = sandwich.Sandwich(ratio * np.eye(size), np.full(size, len(rows)), np.zeros(size, bool))
    errors = ErrorChoice("robust", scaled, reason=reason, widening=_widening(own, widened))
    return Widened(errors, replace(widened, log_evidence=None), ratio)


def by_sandwich(
    at_mean: AtMean,
    prior: ModelPrior,
    options: RegressionOptions,
    table: pd.DataFrame,
    like: ErrorChoice | None,
) -> Widened:
    """`like` is an earlier choice that the options restate; its reason and floor carry over."""
    posterior, dispersion = at_mean.posterior, Dispersion(1.0, 1.0)
    if can_overdisperse(at_mean.specification):
        dispersion = at_mean.dispersion()
    prior_root = prior_root_of(prior)
    fit, errors = at_mean.working_fit(prior_root), ErrorChoice()
    is_tally = at_mean.specification.family.is_discrete and at_mean.rows.weights is not None
    if not options.chooses_errors:
        errors = replace(choice.errors_of(fit, options, table), reason=like.reason if like else "")
    elif fit.df >= choice.LEAST_DF:
        errors = (not is_tally and choice.dependent_errors(fit, options.time)) or errors
        if dispersion.is_excessive and not errors.sandwich:
            robust = sandwich.robust(fit)[0]
            robust = replace(robust, meat=0 * robust.meat) if is_tally else robust
            errors = ErrorChoice("robust", robust, reason=dispersion.reason)
        elif _has_scale(at_mean.specification) and not (errors.sandwich or is_tally):
            unequal = choice.by_row(fit, at_mean.kurtosis)
            errors = unequal if unequal.p_value < _ALARM else errors
    if errors.sandwich is None:
        return Widened(errors, posterior)
    of_prior = prior_root @ fit.basis
    whole = replace(errors.sandwich, meat=errors.sandwich.meat + of_prior.T @ of_prior)
    if errors.reason and dispersion.is_excessive:
        whole = _at_least(whole, dispersion.ratio, of_prior)
    widened = _stretched(posterior, fit.basis, of_prior, whole, is_floored=bool(errors.reason))
    errors = replace(errors, sandwich=whole, widening=_widening(posterior, widened))
    return Widened(errors, widened, dispersion.ratio if dispersion.is_excessive else 1.0)


def _widening(before: FamilyPosterior, after: FamilyPosterior) -> float:
    """The most that the 95% interval of any coefficient or cutpoint grew."""
    count = None if before.layout.family.name == "ordinal" else len(before.terms)
    old, new = (
        np.ptp(Sampled(one.draws.natural[:count], one.weights).quantile(_TAILS), axis=0)
        for one in (before, after)
    )
    return float((new / old).max())


def _at_least(own: sandwich.Sandwich, ratio: float, of_prior: Floats) -> sandwich.Sandwich:
    """In no direction under the quasi-likelihood's variance; few rows can give too little."""
    prior_part = of_prior.T @ of_prior
    root = np.linalg.cholesky(ratio * np.eye(len(prior_part)) - (ratio - 1) * prior_part)
    whitened = np.linalg.solve(root, np.linalg.solve(root, own.meat).T)
    values, vectors = np.linalg.eigh(whitened)
    half = root @ vectors * np.sqrt(np.maximum(values, 1))
    return replace(own, meat=half @ half.T)


def _stretched(
    posterior: FamilyPosterior,
    basis: Floats,
    of_prior: Floats,
    errors: sandwich.Sandwich,
    *,
    is_floored: bool,
) -> FamilyPosterior:
    """The draws keep their shape, and get the sandwich's scale and Student tails."""
    draws, width = posterior.draws, posterior.layout.width
    is_ordinal, beta = len(basis) > width, draws.natural[:width]
    if is_ordinal:  # the cutpoints move together, as an intercept would
        beta = np.vstack([-draws.natural[width:].mean(axis=0), beta])
    centre = beta @ draws.weights
    whitened = linalg.solve_triangular(basis, beta - centre[:, None])
    own = _power((whitened * draws.weights) @ whitened.T, 0.5)
    names = [str(place) for place in range(len(basis))]
    model = SampledPosterior(names, beta.T, {}, draws.weights)
    student = SandwichPosterior.of(model, centre, basis @ own, errors, is_floored=is_floored)
    relative = np.linalg.solve(own, linalg.solve_triangular(basis, student.matched_root))
    scaled = own @ _power(relative @ relative.T, 0.5) @ np.linalg.solve(own, whitened)
    # The farthest stretches move no 95% limit, and would rule the mean of an exponential.
    stretch = np.sqrt(student.df / special.chdtri(student.df, strata(beta.shape[1])))
    stretch = np.minimum(stretch, 1.5 * special.stdtrit(student.df, 0.975))
    # The prior's part of a variance is known, so it gets no Student tail.
    moves = basis @ (scaled + (stretch - 1) * (scaled - of_prior.T @ (of_prior @ scaled)))
    moved = centre[:, None] + moves - (moves @ draws.weights)[:, None]
    natural = draws.natural.copy()
    natural[:width] = moved[int(is_ordinal) :]
    if is_ordinal:
        natural[width:] -= moved[0] - beta[0]
    changed = draws._replace(natural=natural)
    # The stretches are not quasi-random with the draws, so they bring the error of random ones.
    found = posterior.computation
    errors_before = np.array([found.mean_error, found.sd_error, found.limit_error])
    added = np.linalg.norm(draws.weights) * _RANDOM_ERRORS * math.sqrt(min(16 / student.df, 1))
    found = found.of(
        found.method, found.draws, np.hypot(errors_before, added)[:, None], found.pareto_k
    )
    return FamilyPosterior.of(posterior.layout, [], changed, found, None, student.df)


def _power(symmetric: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors * np.maximum(values, 0) ** exponent) @ vectors.T)
