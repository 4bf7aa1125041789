"""The posteriors of m completed tables as one, by Rubin's rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from conjura.core.arrays import Floats
from conjura.imputation.pooling.rubin import PooledWaldTest, Rubin, joint_test
from conjura.regression.inference.marginals import Marginal, Students
from conjura.regression.inference.posterior import Posterior

_SCORES = np.linspace(-4, 4, 33)
_FINE_SCORES = np.linspace(-6, 6, 1201)


class RubinStudents(Students):
    """Their sd is the root of Rubin's total variance, which is the scale of the t."""

    @classmethod
    def of(cls, pooled: Rubin) -> "RubinStudents":
        return cls(*np.atleast_1d(pooled.estimate, pooled.sd, np.maximum(pooled.df, 1e-3)))

    def sd(self) -> Floats:
        return self.scale


@dataclass(frozen=True)
class PooledParameter:
    """A parameter whose posterior is skewed, such as σ or a correlation.

    Its m quantile functions are averaged on an unbounded scale, and stretched about the median
    by √(T / W), with Student's t for the normal score. With no blanks it is the one posterior.
    """

    link: str
    """`log`, `atanh` or `identity`."""
    quantiles: Floats
    """On that scale, at `_SCORES`."""
    rubin: Rubin

    @classmethod
    def of(cls, name: str, marginals: Sequence[Marginal]) -> "PooledParameter":
        each = np.array([one.quantile(special.ndtr(_SCORES)) for one in marginals])
        link = "atanh" if name.startswith("cor(") else "identity" if "[" in name[:10] else "log"
        if link == "atanh":
            each = np.arctanh(each.clip(-1 + 1e-9, 1 - 1e-9))
        elif link == "log":
            each = np.log(each.clip(1e-300, 1e300))
        low, median, high = (each[:, np.searchsorted(_SCORES, at)] for at in (-1, 0, 1))
        rubin = Rubin.of(median, ((high - low) / 2) ** 2)
        stretch = math.sqrt(rubin.variance / rubin.within) if rubin.within else 1.0
        return cls(link, rubin.estimate + stretch * (each.mean(axis=0) - rubin.estimate), rubin)

    def _at(self, scores: Floats) -> Floats:
        """The value at each normal score, with straight tails."""
        inside = np.clip(scores, _SCORES[0], _SCORES[-1])
        slope = (self.quantiles[-1] - self.quantiles[0]) / np.ptp(_SCORES)
        values = np.interp(inside, _SCORES, self.quantiles) + slope * (scores - inside)
        if self.link == "log":
            return np.where(values > -690, np.exp(np.minimum(values, 700)), 0)
        return np.asarray(np.tanh(values) if self.link == "atanh" else values)

    def _expectation(self, values: Floats) -> float:
        return float(np.average(values, weights=np.exp(-(_FINE_SCORES**2) / 2)))

    def mean(self) -> float:
        return self._expectation(self._at(_FINE_SCORES))

    def sd(self) -> float:
        return math.sqrt(self._expectation((self._at(_FINE_SCORES) - self.mean()) ** 2))

    def quantile(self, probability: ArrayLike) -> Floats:
        chance = np.clip(np.asarray(probability, dtype=float), 1e-15, 1 - 1e-15)
        return self._at(special.stdtrit(self.rubin.df, chance))

    def cdf(self, x: ArrayLike) -> Floats:
        scores = np.interp(np.asarray(x, dtype=float), self._at(3 * _FINE_SCORES), 3 * _FINE_SCORES)
        return np.asarray(special.stdtr(self.rubin.df, scores))

    def pdf(self, x: Floats) -> Floats:
        step = self.sd() / 20
        return (self.cdf(x + step) - self.cdf(x - step)) / (2 * step)


def _df(posterior: Posterior) -> Floats:
    """With few clusters, each coefficient has degrees of freedom of its own."""
    coefficients = posterior.coefficients()
    return coefficients.df if isinstance(coefficients, Students) else np.asarray(posterior.df)


@dataclass(frozen=True)
class PooledPosterior(Posterior):
    """Each sum of the coefficients is Student t, with Barnard and Rubin's degrees of freedom."""

    terms: list[str]
    estimates: Floats
    """m × terms."""
    covariances: Floats
    """m × terms × terms: the scale matrices, whose diagonals are the squared standard errors."""
    df_complete: Floats | float
    """Of all terms, or of each."""
    others: dict[str, PooledParameter] = field(default_factory=dict)

    @classmethod
    def of(cls, posteriors: Sequence[Posterior]) -> "PooledPosterior":
        auxiliary = [posterior.auxiliary() for posterior in posteriors]
        return cls(
            posteriors[0].terms,
            np.array([posterior.mean() for posterior in posteriors]),
            np.array([posterior.scale_matrix() for posterior in posteriors]),
            np.min([_df(posterior) for posterior in posteriors], axis=0),
            {n: PooledParameter.of(n, [each[n] for each in auxiliary]) for n in auxiliary[0]},
        )

    @cached_property
    def rubin(self) -> Rubin:
        variances = self.covariances.diagonal(axis1=1, axis2=2)
        return Rubin.of(self.estimates, variances, self.df_complete, self.terms)

    @cached_property
    def _parts(self) -> tuple[Floats, Floats]:
        """The covariance within tables, and that between them."""
        between = np.atleast_2d(np.cov(self.estimates - self.estimates[0], rowvar=False))
        return self.covariances.mean(axis=0), between

    @property
    def df(self) -> float:
        return float(np.min(self.rubin.df))

    def mean(self) -> Floats:
        return np.asarray(self.rubin.estimate)

    def covariance(self) -> Floats:
        within, between = self._parts
        return within + (1 + 1 / self.rubin.m) * between

    def scale_matrix(self) -> Floats:
        return self.covariance()

    def _pool(self, x: Floats) -> Rubin:
        within, between = (np.maximum(((x @ part) * x).sum(axis=1), 0) for part in self._parts)
        df = np.where(x != 0, self.df_complete, np.max(self.df_complete)).min(axis=1)
        return Rubin(x @ self.mean(), within, between, self.rubin.m, df)

    def linear(self, x: Floats) -> Students:
        return RubinStudents.of(self._pool(x))

    def auxiliary(self) -> dict[str, Marginal]:
        return dict(self.others)

    def summary(self, level: float = 0.95, *, hdi: bool = False) -> pd.DataFrame:
        """With the degrees of freedom and the fraction of missing information."""
        parts = [self.rubin, *(one.rubin for one in self.others.values())]
        more = {key: np.hstack([getattr(one, key) for one in parts]) for key in ("df", "fmi")}
        return super().summary(level, hdi=hdi).assign(**more)

    def draw(self, count: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """Each marginal as in the summary. The coefficients are joined by a normal copula."""
        sds = np.where(self.rubin.sd > 0, self.rubin.sd, 1)
        correlation = self.covariance() / np.outer(sds, sds)
        scores = generator.multivariate_normal(0 * sds, correlation, count, method="eigh")
        others = [one.quantile(generator.random(count)) for one in self.others.values()]
        beta = self.coefficients().quantile(special.ndtr(scores))
        return beta, np.reshape(others, (-1, count)).T

    def test(self, columns: Sequence[int]) -> PooledWaldTest:
        chosen = list(columns)
        return joint_test(
            [self.terms[column] for column in chosen],
            self.estimates[:, chosen],
            self.covariances[:, chosen][:, :, chosen],
            np.broadcast_to(self.df_complete, len(self.terms))[chosen].min(),
        )
