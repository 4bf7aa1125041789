"""What every engine returns, and all that a result needs of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.core.limits import require_level
from conjura.probability.numerics.intervals import highest_density
from conjura.regression.inference.marginals import Marginal, Marginals, Sampled

SIGMA = "sigma"
_COLUMNS = ["mean", "sd", "lower", "upper", "hdi_lower", "hdi_upper"]


@dataclass(frozen=True)
class WaldTest:
    """The test that all of `terms` are zero, referred to F(df_terms, df).

    `p_value` is also the posterior probability outside the ellipsoid that reaches zero.
    """

    terms: list[str]
    statistic: float
    df_terms: int
    df: float
    p_value: float

    @classmethod
    def of(cls, terms: list[str], mean: Floats, scale: Floats, df: float) -> "WaldTest":
        """F = m' S⁻¹ m / k, for k numbers with mean m and scale matrix S."""
        k, sds = len(mean), np.sqrt(scale.diagonal())
        if not sds.all():
            raise ModelError("These terms have no variance of their own to test against.")
        z = mean / sds
        statistic = float(z @ np.linalg.lstsq(scale / np.outer(sds, sds), z)[0]) / k
        tail = special.fdtrc(k, df, statistic) if df < 1e10 else special.chdtrc(k, k * statistic)
        return cls(terms, statistic, k, df, float(tail))


class Posterior(ABC):
    """The joint distribution of the coefficients β, and of any auxiliary parameters such as σ."""

    terms: list[str]

    @property
    def df(self) -> float:
        """The degrees of freedom of β's Student t; infinite if it is not one."""
        return math.inf

    @property
    def size(self) -> int:
        """How many numbers `linear` holds for each row, which sets the size of a block."""
        return 1

    @abstractmethod
    def mean(self) -> Floats:
        """The mean of β."""

    @abstractmethod
    def covariance(self) -> Floats:
        """The covariance of β."""

    @abstractmethod
    def linear(self, x: Floats) -> Marginals:
        """The distribution of x · β for each row of x: a linear predictor, or a contrast."""

    @abstractmethod
    def draw(self, count: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws of β (count, p), and of the auxiliary parameters: (count,) if there is one."""

    def auxiliary(self) -> dict[str, Marginal]:
        """The other parameters by name, in the order of the summary and of the draws."""
        return {}

    def coefficients(self) -> Marginals:
        """The marginal distribution of each coefficient."""
        return self.linear(np.eye(len(self.terms)))

    def scale_matrix(self) -> Floats:
        """The scale matrix of β's Student t: what pooling takes as a squared standard error."""
        return self.covariance() * (1 - 2 / self.df)

    def predictive(self, x: Floats, weights: Floats | float = 1.0) -> Marginals:
        """The distribution of x · β plus noise of variance σ² / weight, for each row of x."""
        return self.observed(self.linear(x), weights)

    def observed(self, line: Any, weights: Floats | float) -> Marginals:  # noqa: ARG002
        """What `linear` gave, plus that noise."""
        raise ModelError("This model has no normal noise to predict with.")

    def median_sigma(self) -> float:
        return float(self.auxiliary()[SIGMA].quantile(0.5))

    def exponential_mean(self, x: Floats, rate: float) -> Floats:
        """log E exp(rate · x · β) / rate, with x · β taken as normal, as a t has no such mean."""
        low, centre, high = self.linear(x).quantile(special.ndtr([[-1], [0], [1]]))
        return np.asarray(centre + rate * ((high - low) / 2) ** 2 / 2)

    def test(self, columns: Sequence[int]) -> WaldTest:
        """The joint test that these coefficients are zero."""
        chosen, names = list(columns), [self.terms[column] for column in columns]
        scale = self.scale_matrix()[np.ix_(chosen, chosen)]
        return WaldTest.of(names, self.mean()[chosen], scale, self.df)

    def summary(self, level: float = 0.95, *, hdi: bool = False) -> pd.DataFrame:
        """Mean, sd and equal-tail limits of every parameter; `hdi` adds the shortest interval."""
        auxiliary = self.auxiliary()
        parts = [self.coefficients(), *auxiliary.values()]
        values = np.vstack([summarise(part, level, hdi=hdi) for part in parts])
        index = pd.Index([*self.terms, *auxiliary], name="term")
        return pd.DataFrame(values, index, _COLUMNS[: values.shape[1]], copy=False)


def summarise(marginals: Marginal, level: float, *, hdi: bool = False) -> Floats:
    """A row for each distribution: mean, sd, lower and upper, then any highest-density limits."""
    tail, mean = (1 - require_level(level)) / 2, marginals.mean()
    tails = np.reshape([tail, 1 - tail], (2, *[1] * np.ndim(mean)))
    columns = [mean, marginals.sd(), *marginals.quantile(tails)]
    if hdi:
        columns += highest_density(marginals.quantile, level)
    return np.column_stack(columns)


def ratio_table(posterior: Posterior, level: float) -> pd.DataFrame:
    """The median and limits of the exponential of each coefficient."""
    tail = (1 - require_level(level)) / 2
    with np.errstate(over="ignore"):
        values = np.exp(posterior.coefficients().quantile([[0.5], [tail], [1 - tail]]))
    return pd.DataFrame(
        values.T, pd.Index(posterior.terms, name="term"), ["ratio", "lower", "upper"]
    )


@dataclass(frozen=True)
class SampledPosterior(Posterior):
    """A posterior known by its draws, from a Markov chain or an importance sampler."""

    terms: list[str]
    beta: Floats
    """A row for each draw."""
    others: dict[str, Floats]
    """The draws of each auxiliary parameter."""
    weights: Floats | None = None
    """They sum to 1; by default the draws count equally."""

    @property
    def size(self) -> int:
        return len(self.beta)

    def mean(self) -> Floats:
        return np.asarray(np.average(self.beta, 0, self.weights))

    def covariance(self) -> Floats:
        return np.atleast_2d(np.cov(self.beta, rowvar=False, aweights=self.weights))

    def linear(self, x: Floats) -> Sampled:
        return Sampled(x @ self.beta.T, self.weights)

    def auxiliary(self) -> dict[str, Marginal]:
        return {name: Sampled(draws, self.weights) for name, draws in self.others.items()}

    def draw(self, count: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        chosen = generator.choice(len(self.beta), count, p=self.weights)
        others = np.reshape([draws[chosen] for draws in self.others.values()], (-1, count))
        return self.beta[chosen], others.T
