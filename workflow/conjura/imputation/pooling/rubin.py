"""Rubin's rules: one estimate, variance and test from the analyses of m completed tables."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.core.limits import require_level
from conjura.regression.inference.posterior import WaldTest

# A number if one quantity was pooled, an array if several were.
Each = Any


@dataclass(frozen=True)
class Rubin:
    """The mean Q of m estimates, with total variance T = W + (1 + 1/m) B.

    W is the mean of the m variances and B the variance of the estimates, with divisor m - 1.
    """

    estimate: Each
    within: Each
    between: Each
    m: int
    df_complete: Each = math.inf
    terms: list[str] | None = None

    @classmethod
    def of(
        cls,
        estimates: Floats,
        variances: Floats,
        df_complete: Each = math.inf,
        terms: list[str] | None = None,
    ) -> Self:
        """From m estimates and m variances, or m rows of each."""
        # Measured from the first, identical estimates have a variance of exactly zero.
        between = (estimates - estimates[0]).var(axis=0, ddof=1)
        means = estimates.mean(axis=0), variances.mean(axis=0)
        return cls(*means, between, len(estimates), df_complete, terms)

    @property
    def variance(self) -> Each:
        return self.within + (1 + 1 / self.m) * self.between

    @property
    def sd(self) -> Each:
        return np.sqrt(self.variance)

    @property
    def missing_share(self) -> Each:
        """λ = (1 + 1/m) B / T, the share of the variance that is due to the blanks."""
        total = np.where(self.variance > 0, self.variance, 1)
        return (1 + 1 / self.m) * self.between / total

    @property
    def riv(self) -> Each:
        """The relative increase in variance, λ / (1 - λ)."""
        with np.errstate(divide="ignore"):
            return self.missing_share / (1 - self.missing_share)

    @property
    def df(self) -> Each:
        """Barnard and Rubin's degrees of freedom.

        1/df = λ² / (m - 1) + (ν + 3) / (ν (ν + 1) (1 - λ)), for ν complete-data degrees of freedom.
        """
        share, complete = self.missing_share, self.df_complete
        with np.errstate(divide="ignore", invalid="ignore"):
            observed = (1 + 2 / (complete + 1)) / (complete * (1 - share))
            return 1 / (share**2 / (self.m - 1) + np.where(np.isinf(complete), 0, observed))

    @property
    def fmi(self) -> Each:
        """The fraction of missing information, λ + 2 (1 - λ) / (df + 3)."""
        return self.missing_share + 2 * (1 - self.missing_share) / (self.df + 3)

    @property
    def mc_error(self) -> Each:
        """√(B / m): how far the estimate would move with another seed."""
        return np.sqrt(self.between / self.m)

    @property
    def p_value(self) -> Each:
        """Two-sided, against zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * special.stdtr(self.df, -np.abs(self.estimate) / self.sd)

    def interval(self, level: float = 0.95) -> tuple[Each, Each]:
        """Give Student's interval, Q ± t √T.

        Parameters
        ----------
        level : float
            Its probability.

        Returns
        -------
        tuple
            The lower and upper limits.
        """
        quantile = special.stdtrit(self.df, (1 + require_level(level)) / 2)
        half = np.where(self.df > 0, quantile, np.inf) * self.sd
        return self.estimate - half, self.estimate + half

    def advised_m(self) -> int:
        """The m at which another seed moves every sd by about 5%, and every estimate by 10% of it.

        The sd's coefficient of variation is λ / √(2 (m - 1)), and the estimate's error is
        √(λ / m) of the sd.
        """
        share = float(np.max(self.missing_share))
        return max(2, math.ceil(max(1 + (share / 0.05) ** 2 / 2, share / 0.1**2)))

    def advice(self) -> list[str]:
        """A sentence on m, if it is less than is advised."""
        if (advised := self.advised_m()) <= self.m:
            return []
        moved = np.sqrt(np.max(self.missing_share) / self.m)
        return [
            f"Up to {np.max(self.fmi):.0%} of the information is missing, so with m = {self.m} "
            f"another seed could move an estimate by {moved:.0%} "
            f"of its sd. Use m = {10 * math.ceil(advised / 10)} for stable estimates and intervals."
        ]

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Summarise each pooled quantity.

        Parameters
        ----------
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower`, `upper`, `df` and `fmi`.
        """
        lower, upper = self.interval(level)
        columns = {"mean": self.estimate, "sd": self.sd, "lower": lower, "upper": upper}
        columns |= {"df": self.df, "fmi": self.fmi}
        table = pd.DataFrame({name: np.atleast_1d(column) for name, column in columns.items()})
        return table if self.terms is None else table.set_axis(pd.Index(self.terms, name="term"))


@dataclass(frozen=True)
class PooledWaldTest(WaldTest):
    riv: float
    """The relative increase in variance that is due to the blanks."""


def joint_test(
    terms: list[str], estimates: Floats, covariances: Floats, df_complete: float
) -> PooledWaldTest:
    """D₁ = Q' W⁻¹ Q / (k (1 + r)), with r = (1 + 1/m) tr(B W⁻¹) / k.

    `estimates` is m × k and `covariances` m × k × k. The large-sample degrees of freedom are
    Li, Raghunathan and Rubin's; they are combined with the complete-data ones as for one term.
    """
    m, k = estimates.shape
    within = covariances.mean(axis=0)
    mean = estimates.mean(axis=0)
    try:
        solved = np.linalg.solve(within, np.vstack([mean, estimates - mean]).T).T
    except np.linalg.LinAlgError:
        raise ModelError("These terms have no variance of their own to test against.") from None
    riv = float((1 + 1 / m) * np.sum((estimates - mean) * solved[1:]) / ((m - 1) * k))
    statistic = float(mean @ solved[0] / (k * (1 + riv)))
    t, odds = k * (m - 1), 1 / max(riv, 1e-12)
    if t > 4:
        df = 4 + (t - 4) * (1 + (1 - 2 / t) * odds) ** 2
    else:
        df = t * (1 + 1 / k) * (1 + odds) ** 2 / 2
    if math.isfinite(df_complete):
        observed = df_complete * (df_complete + 1) / ((df_complete + 3) * (1 + riv))
        df = 1 / (1 / df + 1 / observed)
    return PooledWaldTest(
        terms, statistic, k, df, float(special.fdtrc(k, min(df, 1e10), statistic)), riv
    )
