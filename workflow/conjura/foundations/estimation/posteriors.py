"""From stated priors and each group's data to posteriors."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from conjura.core.errors import ModelError, about
from conjura.foundations.estimation.priors import PriorChoice
from conjura.foundations.estimation.settings import Estimation
from conjura.probability.conjugate.beta import Beta
from conjura.probability.conjugate.gamma import Gamma
from conjura.probability.conjugate.normal import Normal, NormalGamma
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.numerics.sufficient import NormalStatistics
from conjura.probability.priors.base import ScalarPrior
from conjura.probability.priors.discrete import Discrete
from conjura.probability.priors.improper import Flat, Jeffreys
from conjura.probability.priors.integrated import PiecewiseLinear
from conjura.probability.priors.likelihoods import Likelihood, UnknownSdLikelihood
from conjura.probability.priors.mixed import MixturePrior

AnyPrior = ScalarPrior[Distribution] | NormalGamma
_CONJUGATE: dict[str, Any] = {"proportion": Beta, "rate": Gamma, "mean": Normal}


@dataclass(frozen=True)
class GroupPosterior:
    """One group under one prior."""

    term: str
    group: str
    prior_name: str
    prior: AnyPrior
    likelihood: Likelihood
    posterior: Distribution

    def log_evidence(self) -> float:
        """NaN under an improper prior."""
        if isinstance(self.prior, NormalGamma):
            return self.prior.log_marginal(_sample(self.likelihood))
        with suppress(ModelError):
            return self.prior.log_marginal(self.likelihood)
        return math.nan


def as_distribution(prior: AnyPrior) -> Distribution | None:
    """The prior of the one number that is studied; None if it is improper."""
    if isinstance(prior, NormalGamma):
        return prior.marginal_mean()
    return prior if isinstance(prior, Distribution) else None


def build_prior(stated: PriorChoice, kind: str) -> Any:
    if isinstance(stated, str):
        if kind == "proportion":
            return Beta(1, 1) if stated == "flat" else Beta(0.5, 0.5)
        return Flat() if stated == "flat" else Jeffreys()
    keys = stated.model_dump()
    match stated.form:
        case "moments":
            return _CONJUGATE[kind].from_moments(keys["mean"], keys["sd"])
        case "beta":
            return Beta(keys["alpha"], keys["beta"])
        case "gamma":
            return Gamma(keys["shape"], keys["rate"])
        case "normal-gamma":
            return NormalGamma(keys["mean"], keys["worth"], keys["shape"], keys["rate"])
        case "piecewise linear":
            return PiecewiseLinear(keys["knots"], stated.stated_weights())
        case "discrete":
            return Discrete(keys["values"], stated.weights)
        case "mixture":
            parts = [build_prior(part, kind) for part in stated.mixture or []]
            return MixturePrior(parts, stated.weights)
    return _CONJUGATE[kind].from_quantiles(stated.stated_quantiles())


def fit_all(settings: Estimation, observed: dict[str, Likelihood]) -> list[GroupPosterior]:
    fits, stated = [], settings.named_priors()
    priors = {name: build_prior(one, settings.kind) for name, one in stated.items()}
    for group, likelihood in observed.items():
        for name, prior in priors.items():
            parts = [group] if settings.is_grouped else []
            if settings.priors:
                parts.append(name)
            with about(f"For {', '.join(map(repr, parts))}" if parts else ""):
                posterior = _posterior(prior, likelihood)
            term = ": ".join(parts) or settings.kind
            fits.append(GroupPosterior(term, group, name, prior, likelihood, posterior))
    return fits


def _posterior(prior: AnyPrior, likelihood: Likelihood) -> Distribution:
    if isinstance(prior, NormalGamma):
        return prior.given(_sample(likelihood)).marginal_mean()
    return prior.posterior(likelihood)


def _sample(likelihood: Likelihood) -> NormalStatistics:
    return likelihood.of_kind(UnknownSdLikelihood, "normal-gamma").sample
