"""The tables of a study of one proportion, rate or mean, as plain frames."""

import itertools
import math
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.errors import DataError, ModelError
from conjura.foundations.estimation.posteriors import (
    AnyPrior,
    GroupPosterior,
    as_distribution,
    build_prior,
)
from conjura.foundations.estimation.settings import MOST_GROUPS_IN_PAIRS, Estimation
from conjura.probability import frequentist
from conjura.probability.conjugate.beta import Beta
from conjura.probability.conjugate.gamma import Gamma
from conjura.probability.conjugate.normal import Normal, NormalGamma
from conjura.probability.distributions.distribution import Continuous, Distribution
from conjura.probability.distributions.transforms import Difference
from conjura.probability.numerics.student import standard_quantile
from conjura.probability.priors.base import interval_bayes_factor, log_at_point, ratio
from conjura.probability.priors.discrete import Discrete
from conjura.probability.priors.likelihoods import Likelihood, RateLikelihood, UnknownSdLikelihood

_SIZES = np.unique(np.geomspace(1, 10_000, 41).round())
Row = dict[str, Any]


def estimates(fits: list[GroupPosterior], level: float) -> pd.DataFrame:
    z = float(standard_quantile((1 + level) / 2, math.inf))

    def row(posterior: Distribution) -> Row:
        mean, sd = posterior.mean(), posterior.std()
        values = [mean, sd, posterior.median(), posterior.mode(), *posterior.interval(level)]
        values += [mean - z * sd, mean + z * sd, *posterior.highest_density(level)]
        names = "mean sd median mode lower upper normal_lower normal_upper hdi_lower hdi_upper"
        return dict(zip(names.split(), values, strict=True))

    keys = ({"term": fit.term, "group": fit.group, "prior": fit.prior_name} for fit in fits)
    return pd.DataFrame([key | row(fit.posterior) for key, fit in zip(keys, fits, strict=True)])


def classical(settings: Estimation, observed: dict[str, Likelihood]) -> pd.DataFrame:
    """A group with too little data for an estimate keeps its row, blank."""
    rows = []
    for group, seen in observed.items():
        row = asdict(frequentist.Estimate(math.nan, math.nan, math.nan, math.nan, "none"))
        with suppress(DataError, ModelError):
            row = asdict(frequentist.of_likelihood(seen, settings.level, settings.threshold))
            if isinstance(seen, UnknownSdLikelihood):
                spread = asdict(frequentist.of_sample(seen.sample, settings.level))
                row |= {f"variance_{key}": value for key, value in spread.items()}
        rows.append({"term": group or settings.kind} | row)
    frame = pd.DataFrame(rows)
    return frame.drop(columns="p_value") if settings.threshold is None else frame


def comparisons(settings: Estimation, fits: list[GroupPosterior]) -> pd.DataFrame:
    """Every pair of a few groups; of many, each against the first."""
    rows = []
    for name in settings.named_priors():
        own = [fit for fit in fits if fit.prior_name == name]
        few = len(own) <= MOST_GROUPS_IN_PAIRS
        pairs = itertools.combinations(own, 2) if few else itertools.product(own[:1], own[1:])
        for other, one in pairs:
            row = {"prior": name} if settings.priors else {}
            row |= {"group": one.group, "other": other.group}
            rows.append(
                row
                | _posterior_difference(one.posterior, other.posterior, settings.level)
                | _classical_difference(one.likelihood, other.likelihood, settings.level)
            )
    return pd.DataFrame(rows)


def _posterior_difference(one: Any, other: Any, level: float) -> Row:
    gap = Difference(one, other) if isinstance(one, Continuous) else one.minus(other)
    lower, upper = gap.interval(level)
    greater = one.exceeds(other)
    less = 1 - greater if isinstance(one, Continuous) else other.exceeds(one)  # values can tie
    chances = {"chance_greater": greater, "chance_less": less}
    return chances | {"difference": gap.mean(), "lower": lower, "upper": upper}


def _classical_difference(one: Likelihood, other: Likelihood, level: float) -> Row:
    row = dict.fromkeys(["confidence_lower", "confidence_upper", "p_value"], math.nan)
    with suppress(DataError, ModelError):
        gap = frequentist.of_pair(one, other, level)
        row = dict(zip(row, [gap.lower, gap.upper, gap.p_value], strict=True))
        if isinstance(one, UnknownSdLikelihood) and isinstance(other, UnknownSdLikelihood):
            f = frequentist.of_sample_pair(one.sample, other.sample, level)
            row |= {"variance_ratio": f.estimate, "ratio_lower": f.lower, "ratio_upper": f.upper}
    return row


def hypothesis(fits: list[GroupPosterior], threshold: float) -> pd.DataFrame:
    def row(fit: GroupPosterior) -> Row:
        prior, before, above = as_distribution(fit.prior), math.nan, math.nan
        if prior is not None:
            before = float(prior.sf(threshold))
            with suppress(ModelError):
                above = interval_bayes_factor(prior, fit.posterior, lower=threshold)
        return {
            "term": fit.term,
            "prior_chance_above": before,
            "chance_above": float(fit.posterior.sf(threshold)),
            "bayes_factor_above": above,
            "bayes_factor_differs": ratio(_log_factor_against_point(fit, threshold)),
        }

    return pd.DataFrame(map(row, fits))


def _log_factor_against_point(fit: GroupPosterior, point: float) -> float:
    if isinstance(fit.prior, NormalGamma) and isinstance(fit.posterior, Continuous):
        # The Savage–Dickey ratio, which integrates the precision out of both hypotheses.
        return float(fit.prior.marginal_mean().logpdf(point) - fit.posterior.logpdf(point))
    return fit.log_evidence() - log_at_point(fit.likelihood, point)


def priors(settings: Estimation, fits: list[GroupPosterior]) -> pd.DataFrame:
    rows = []
    for name in settings.named_priors():
        own = [fit for fit in fits if fit.prior_name == name]
        prior, known = own[0].prior, as_distribution(own[0].prior)
        mean, sd = (math.nan, math.nan) if known is None else (known.mean(), known.std())
        # Evidence under the improper 1/σ has no scale, and cannot stand beside a proper prior's.
        outranked = not isinstance(prior, NormalGamma) and any(
            isinstance(fit.prior, NormalGamma) for fit in fits
        )
        evidence = math.nan if outranked else sum(fit.log_evidence() for fit in own)
        row = {"prior": name, "form": _describe(prior), "mean": mean, "sd": sd}
        rows.append(row | {"worth": _prior_sample_size(own[0], settings), "log_evidence": evidence})
    frame = pd.DataFrame(rows)
    if len(frame) > 1:
        frame["bayes_factor"] = np.exp(frame["log_evidence"] - frame["log_evidence"].max())
    return frame


def _describe(prior: AnyPrior) -> str:
    match prior:
        case Beta(alpha, beta):
            return f"beta({alpha:.4g}, {beta:.4g})"
        case Gamma(shape, rate):
            return f"gamma(shape {shape:.4g}, rate {rate:.4g})"
    words = {"PiecewiseLinear": "piecewise linear", "MixturePrior": "mixture"}
    words |= {"NormalGamma": "normal-gamma", "Jeffreys": "Jeffreys"}
    return words.get(type(prior).__name__, type(prior).__name__.lower())


def _prior_sample_size(fit: GroupPosterior, settings: Estimation) -> float:
    match fit.prior, fit.likelihood:
        case Beta() as prior, _:
            return prior.worth()
        case Gamma() as prior, RateLikelihood(counted=counted):
            return prior.worth("counts" if counted else "waits")
        case NormalGamma(worth=worth), _:
            return worth
        case Normal() as prior, UnknownSdLikelihood(sample):
            return prior.worth(math.sqrt(frequentist.of_sample(sample, 0.5).unbiased))
        case Normal() as prior, _:
            return prior.worth(dict(settings)["sd"])
    return math.nan


def weights(settings: Estimation, fits: list[GroupPosterior]) -> pd.DataFrame:
    frames = []
    for name, stated in settings.proper_priors().items():
        if points := stated.knots or stated.values:
            prior: Any = next(fit.prior for fit in fits if fit.prior_name == name)
            scaled = prior.weights if isinstance(prior, Discrete) else prior.heights
            columns = {"value": points, "weight": stated.stated_weights(), "normalised": scaled}
            frames.append(pd.DataFrame({"prior": name} | columns))
    return pd.concat(frames, ignore_index=True)


def errors(settings: Estimation, truth: float) -> pd.DataFrame:
    """The root mean squared error of each estimate of a proportion, as the trials grow."""
    columns = {"trials": _SIZES.astype(int), "maximum_likelihood": truth * (1 - truth) / _SIZES}
    for name, stated in settings.named_priors().items():
        prior: Beta = build_prior(stated, settings.kind)
        columns[f"{name} prior"] = prior.mean_squared_error(truth, _SIZES)
    return pd.DataFrame({key: x if key == "trials" else np.sqrt(x) for key, x in columns.items()})
