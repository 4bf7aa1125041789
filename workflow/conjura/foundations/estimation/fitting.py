"""The numbers of a study of one proportion, mean or rate: its tables, curves and checks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from conjura.foundations.estimation import tables
from conjura.foundations.estimation.observations import likelihoods_by_group
from conjura.foundations.estimation.posteriors import GroupPosterior, as_distribution, fit_all
from conjura.foundations.estimation.settings import (
    Estimation,
    MeanStudy,
    ProportionStudy,
    RateStudy,
)
from conjura.foundations.groups import rows_by_group
from conjura.probability.conjugate.gaussian import Gaussian
from conjura.probability.conjugate.normal import Normal
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.plotting import axis_limits, span, within
from conjura.probability.priors.likelihoods import Likelihood, ProportionLikelihood, RateLikelihood
from conjura.study.job import Job
from conjura.study.numbers import Numbers

_NEAR = 3.0  # standard errors
_SIGNIFICANT = 1e-3
_OVERDISPERSED = 1.25  # a smaller excess of variance widens intervals by under 12%


def fit(job: Job[Estimation]) -> Numbers:
    settings, observed = job.settings, likelihoods_by_group(job)
    fits = fit_all(settings, observed)
    frames = {
        "estimates": tables.estimates(fits, settings.level),
        "frequentist": tables.classical(settings, observed),
    }
    numbers: Numbers = {
        "tables": frames,
        "totals": _totals(job, observed),
        "conflicts": _conflicts(settings, fits, frames["frequentist"]),
    }
    if settings.is_grouped:
        frames["comparisons"] = tables.comparisons(settings, fits)
    else:
        posteriors = {fit.prior_name: fit.posterior for fit in fits}
        numbers["posteriors"] = _curves(posteriors, axis_limits(list(posteriors.values()), 2e-4))
    if settings.threshold is not None:
        frames["hypothesis"] = tables.hypothesis(fits, settings.threshold)
    if settings.proper_priors():
        frames["priors"] = tables.priors(settings, fits)
        numbers["priors"] = _prior_curves([fit for fit in fits if fit.group == fits[0].group])
    if "weights" in settings.names("table"):
        frames["weights"] = tables.weights(settings, fits)
    match settings:
        case ProportionStudy(truth=float(truth)):
            frames["error"] = tables.errors(settings, truth)
        case RateStudy() if settings.data is not None:
            numbers["overdispersion"] = _overdispersion(settings, job.data, observed)
        case MeanStudy() if settings.given:
            frames["conditional"], numbers["conditional"] = _conditional(settings, job.data)
    return numbers


def _totals(job: Job[Estimation], observed: dict[str, Likelihood]) -> dict[str, float]:
    """What was observed in all the groups together."""
    if isinstance(settings := job.settings, MeanStudy):
        stated = (settings.n or 0) + sum(group.n for group in settings.groups.values())
        return {"observations": len(job.data) if settings.value else stated}
    size = sum(seen.size() for seen in observed.values())
    if isinstance(settings, RateStudy):
        events = (seen.of_kind(RateLikelihood, "gamma").events for seen in observed.values())
        return {"events": sum(events), "exposure": size}
    successes = (seen.of_kind(ProportionLikelihood, "beta").successes for seen in observed.values())
    return {"successes": sum(successes), "trials": size}


def _curves(distributions: Mapping[str, Distribution], limits: tuple[float, float]) -> Numbers:
    curves = {name: [*one.curve(limits), one.is_continuous] for name, one in distributions.items()}
    return {"limits": limits, "curves": curves}


def _prior_curves(fits: list[GroupPosterior]) -> Numbers:
    """An improper prior has only a shape, which is scaled to a unit area within the limits."""
    likelihood = fits[0].likelihood
    proper = {fit.prior_name: one for fit in fits if (one := as_distribution(fit.prior))}
    found = _curves(proper, within(span(proper.values()), likelihood.bounds))
    improper: dict[str, Any] = {fit.prior_name: fit.prior for fit in fits}
    found["improper"] = [name for name in improper if name not in proper]
    x = np.linspace(found["limits"][0], found["limits"][1], 200)[1:]
    for name in found["improper"]:
        y = improper[name].relative_density(x, likelihood)
        y = y / np.trapezoid(y, x)
        found["curves"][name] = [x, np.where(y > 4 * np.median(y), np.nan, y), True]
    return found


def _conflicts(
    settings: Estimation, fits: list[GroupPosterior], classical: pd.DataFrame
) -> list[str]:
    """The terms with prior-data conflict, whose posterior suits neither the prior nor the data."""
    errors = dict(zip(classical["term"], classical["standard_error"], strict=True))
    conflicts = []
    for fit in fits:
        prior = as_distribution(fit.prior)
        if prior is None or fit.prior_name not in settings.proper_priors():
            continue
        mle = fit.likelihood.mle()
        reach = _NEAR * float(np.fmax(errors[fit.group or settings.kind], fit.posterior.std()))
        # A vague prior gives little to any narrow range, and that is no conflict.
        least = _SIGNIFICANT * (min(1, reach / prior.std()) if prior.std() else 1)
        if math.isfinite(mle + reach) and prior.probability(mle - reach, mle + reach) < least:
            conflicts.append(fit.term)
    return conflicts


def _overdispersion(
    settings: RateStudy, table: pd.DataFrame, observed: dict[str, Likelihood]
) -> float | None:
    """Pearson's statistic over its df, if the rows vary more than one rate per group allows."""
    values = table[str(settings.waits or settings.counts)].to_numpy(dtype=float)
    exposure = table[settings.exposure] if isinstance(settings.exposure, str) else settings.exposure
    spans = np.broadcast_to(np.asarray(1 if exposure is None else exposure, float), values.shape)
    statistic, df = 0.0, 0
    for group, rows in rows_by_group(table, settings.by).items():
        rate = observed[group].mle()
        if rate > 0:
            seen = spans[rows] > 0
            mean = 1 / rate if settings.waits else rate * spans[rows][seen]
            variance = mean**2 if settings.waits else mean
            statistic += float(((values[rows][seen] - mean) ** 2 / variance).sum())
            df += int(seen.sum()) - 1
    if not df or statistic < _OVERDISPERSED * df:
        return None
    # Squared exponential residuals vary four times as much as squared normal ones.
    scale = 4 if settings.waits else 1
    return None if special.chdtrc(df / scale, statistic / scale) > _SIGNIFICANT else statistic / df


def _conditional(settings: MeanStudy, table: pd.DataFrame) -> tuple[pd.DataFrame, Numbers]:
    """The value's marginal and conditional distributions under a bivariate Gaussian."""
    ((other, at),) = settings.given.items()
    joint = Gaussian.fit(table[[other, str(settings.value)]])
    both = {
        "overall": joint.marginal([settings.value]),
        f"{other} = {at:g}": joint.conditional({other: at}),
    }
    normals = {name: Normal(one.mean[0], one.std()[0]) for name, one in both.items()}
    level = settings.level
    rows = [(name, one.mean(), one.std(), *one.interval(level)) for name, one in normals.items()]
    geometry = {
        "correlation": joint.correlation()[0, 1],
        "ellipses": [(share, joint.ellipse(share)) for share in (level, 0.5)],
    }
    frame = pd.DataFrame(rows, columns=["among", "mean", "sd", "lower", "upper"])
    return frame, _curves(normals, span(normals.values())) | geometry
