"""Rubin's rules for plain numbers, and how their results are shown."""

import math
from dataclasses import asdict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats
from conjura.core.errors import DataError, SettingsError
from conjura.display.displayed import Charts, Displayed
from conjura.imputation.charts.imputed import estimates_chart, f_test_chart
from conjura.imputation.pooling.rubin import PooledWaldTest, Rubin


def pool(estimates: ArrayLike, variances: ArrayLike, df_complete: float = math.inf) -> "Pooled":
    """Pool m estimates and their variances by Rubin's rules.

    Parameters
    ----------
    estimates : array_like
        m numbers, or m rows with a column per quantity. A DataFrame's columns name them.
    variances : array_like
        The squared standard error of each estimate.
    df_complete : float
        The degrees of freedom that the analysis would have had without blanks.

    Returns
    -------
    Pooled
        With `estimate`, `sd`, `df`, `fmi`, `interval()` and `summary()`.

    Examples
    --------
    >>> import conjura as cj
    >>> cj.pool([13, 14, 15, 16, 17], [3, 4, 5, 6, 7]).summary()
    """
    values, spreads = _numbers("estimates", estimates), _numbers("variances", variances)
    if values.shape != spreads.shape:
        raise DataError(
            f"estimates has shape {values.shape} and variances {spreads.shape}. "
            "Give one variance for each estimate."
        )
    if len(values) < 2:
        raise SettingsError(
            f"Pooling needs m of at least 2 to see how imputations differ; m is {len(values)}."
        )
    if (spreads < 0).any():
        raise DataError("A variance is negative. Give squared standard errors.")
    terms = [str(name) for name in estimates] if isinstance(estimates, pd.DataFrame) else None
    return Pooled.of(values, spreads, require_df(df_complete), terms)


def require_df(df: Floats | float) -> Floats | float:
    if np.asarray(df).dtype.kind not in "iuf" or not np.min(df) > 0:
        raise SettingsError(f"df_complete must be above 0, not {df}.")
    return df


def _numbers(name: str, given: ArrayLike) -> Floats:
    try:
        values = np.atleast_1d(np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        raise DataError(f"{name} must be m numbers, or m rows of numbers of one length.") from None
    if values.ndim > 2 or not np.isfinite(values).all():
        raise DataError(f"{name} must be m finite numbers, or m rows of them, with no blanks.")
    return values


class Pooled(Displayed, Rubin):
    """One or several pooled estimates, with the parts of their variance."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = [f"Pooled over {self.m} imputations, with 95% intervals", *self.advice()]
        table = self.summary() if self.terms else self.summary().rename(lambda at: f"Q[{at}]")
        return "\n".join(heading), table

    def _charts(self) -> Charts:
        return {"estimates": lambda: estimates_chart(self._overview()[1], None, 0.95)}


class JointTest(Displayed, PooledWaldTest):
    """The pooled test that several terms are all zero."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        table = pd.DataFrame([asdict(self)], [""]).drop(columns="terms")
        return f"The pooled test that {', '.join(self.terms)} are all zero", table

    def _charts(self) -> Charts:
        return {"test": lambda: f_test_chart(self.statistic, self.df_terms, self.df)}
