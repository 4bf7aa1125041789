"""Each family in exponential form: natural parameters and sufficient statistics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError
from conjura.probability.conjugate.beta import Beta
from conjura.probability.conjugate.dirichlet import (
    Dirichlet,
    Multinomial,
    log_multinomial_coefficient,
)
from conjura.probability.conjugate.gamma import Gamma
from conjura.probability.conjugate.gaussian import Gaussian
from conjura.probability.conjugate.normal import Normal, NormalGamma
from conjura.probability.conjugate.wishart import NormalWishart, Wishart
from conjura.probability.distributions.families import Binomial, Exponential, Poisson


@dataclass(frozen=True)
class ExponentialForm:
    """log p(x) = natural · statistics(x) − log_partition + log_base(x).

    `statistics` and `log_base` take what the density takes, for one observation or many.

    Statistics lie along the last axis, with matrices flattened; their sum over a sample is
    sufficient for it.
    """

    natural: Floats
    statistics: Callable[..., Floats]
    log_partition: float
    log_base: Callable[..., Any] = lambda *_: 0.0
    distribution: object = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Its functions are closures, which cannot be pickled.
        return exponential_form, (self.distribution,)


def _scalars(*functions: Callable[..., Any]) -> Callable[..., Floats]:
    def statistics(*given: Any) -> Floats:
        x = np.broadcast_arrays(*(np.asarray(each, dtype=float) for each in given))
        return np.stack([function(*x) for function in functions], axis=-1)

    return statistics


def _flat(matrices: Any) -> Floats:
    return np.reshape(matrices, (*np.shape(matrices)[:-2], -1))


def _require_inside(p: Any) -> None:
    if np.min(p) <= 0 or np.max(p) >= 1:
        raise SettingsError("A probability of 0 or 1 has no finite natural parameter.")


def exponential_form(distribution: object) -> ExponentialForm:
    """A distribution as log p(x) = natural · statistics(x) − log_partition + log_base(x).

    Parameters
    ----------
    distribution : object
        A conjugate prior, or a Bernoulli, binomial, multinomial, Poisson or exponential
        distribution.

    Returns
    -------
    ExponentialForm
        With the natural parameters, the sufficient statistics and the other two terms.

    Examples
    --------
    >>> from conjura.probability import Gamma, exponential_form
    >>> exponential_form(Gamma(3, 1)).natural
    array([ 2., -1.])
    """
    return replace(_form(distribution), distribution=distribution)


@singledispatch
def _form(distribution: object) -> ExponentialForm:
    raise SettingsError(f"{type(distribution).__name__} is not an exponential family known here.")


@_form.register
def _binomial(of: Binomial) -> ExponentialForm:
    _require_inside(of.p)
    return ExponentialForm(
        np.array([special.logit(of.p)]),
        _scalars(np.positive),
        -of.trials * math.log1p(-of.p),
        lambda k: log_multinomial_coefficient(np.stack([k, np.subtract(of.trials, k)], axis=-1)),
    )


@_form.register
def _multinomial(of: Multinomial) -> ExponentialForm:
    """Log odds against the last category, whose count is not needed."""
    _require_inside(of.p)
    return ExponentialForm(
        np.log(of.p[:-1] / of.p[-1]),
        lambda counts: np.asarray(counts, dtype=float)[..., :-1],
        -of.trials * math.log(of.p[-1]),
        lambda counts: log_multinomial_coefficient(np.asarray(counts)),
    )


@_form.register
def _poisson(of: Poisson) -> ExponentialForm:
    return ExponentialForm(
        np.log([of.rate]), _scalars(np.positive), of.rate, lambda k: -special.gammaln(np.add(k, 1))
    )


@_form.register
def _exponential(of: Exponential) -> ExponentialForm:
    return ExponentialForm(np.array([-of.rate]), _scalars(np.positive), -math.log(of.rate))


@_form.register
def _beta(of: Beta) -> ExponentialForm:
    statistics = _scalars(np.log, lambda x: np.log1p(-x))
    return ExponentialForm(
        np.subtract(of.args, 1), statistics, float(special.betaln(of.alpha, of.beta))
    )


@_form.register
def _dirichlet(of: Dirichlet) -> ExponentialForm:
    log_partition = special.gammaln(of.alpha).sum() - math.lgamma(of.worth())
    return ExponentialForm(of.alpha - 1, np.log, float(log_partition))


@_form.register
def _gamma(of: Gamma) -> ExponentialForm:
    log_partition = math.lgamma(of.shape) - of.shape * math.log(of.rate)
    natural = np.array([of.shape - 1, -of.rate])
    return ExponentialForm(natural, _scalars(np.log, np.positive), log_partition)


@_form.register
def _normal(of: Normal) -> ExponentialForm:
    natural = np.array([of.mean(), -0.5]) / of.var()
    return ExponentialForm(natural, _scalars(np.positive, np.square), -float(of.logpdf(0)))


@_form.register
def _gaussian(of: Gaussian) -> ExponentialForm:
    def statistics(point: Any) -> Floats:
        x = np.asarray(point, dtype=float)
        return np.concatenate([x, _flat(x[..., :, None] * x[..., None, :])], axis=-1)

    natural = np.r_[of.precision() @ of.mean, -of.precision().ravel() / 2]
    return ExponentialForm(natural, statistics, -float(of.logpdf(np.zeros(of.dim))))


@_form.register
def _normal_gamma(of: NormalGamma) -> ExponentialForm:
    """The statistics are log τ, τ, τμ and τμ²."""
    pull = of.worth * of.loc
    return ExponentialForm(
        np.array([of.shape - 0.5, -of.rate - pull * of.loc / 2, pull, -of.worth / 2]),
        _scalars(lambda _, t: np.log(t), lambda _, t: t, np.multiply, lambda m, t: t * m**2),
        of.log_partition(),
    )


def _of_precision(precision: Any) -> Floats:
    return np.concatenate([np.linalg.slogdet(precision)[1][..., None], _flat(precision)], axis=-1)


@_form.register
def _wishart(of: Wishart) -> ExponentialForm:
    """The statistics are log |Λ| and Λ."""
    natural = np.r_[of.df - of.dim - 1, -of.scatter().ravel()] / 2
    return ExponentialForm(natural, _of_precision, of.log_partition())


@_form.register
def _normal_wishart(of: NormalWishart) -> ExponentialForm:
    """The statistics are log |Λ|, Λ, Λμ and μᵀΛμ."""

    def statistics(mean: Any, precision: Any) -> Floats:
        pulled = np.einsum("...ij,...j->...i", precision, mean)
        square = (pulled * mean).sum(axis=-1, keepdims=True)
        return np.concatenate([_of_precision(precision), pulled, square], axis=-1)

    scatter = of.marginal_precision().scatter() + of.worth * np.outer(of.loc, of.loc)
    natural = np.r_[of.df - len(of.loc), -scatter.ravel(), 2 * of.worth * of.loc, -of.worth] / 2
    return ExponentialForm(natural, statistics, of.log_partition())
