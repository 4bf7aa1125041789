"""The coefficients of a statsmodels result, with their covariance and degrees of freedom."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError


@dataclass(frozen=True)
class Coefficients:
    terms: list[str]
    estimates: Floats
    covariance: Floats
    df: Floats | float
    """The complete-data degrees of freedom, of all terms or of each."""
    variance_components: dict[str, float] = field(default_factory=dict)
    """Those of a mixed model, in the response's squared units."""


def read_fit(fit: Any) -> Coefficients:
    """A result is refused unless its covariance gives its own standard errors, term by term."""
    kind = type(fit).__name__.removesuffix("Wrapper")
    if hasattr(fit, "fit") and not hasattr(fit, "params"):
        raise SettingsError(f"Expected a result, not the model {kind}. Call .fit() on it.")
    refusal = SettingsError(
        f"A {kind} cannot be pooled, as it gives no covariance that matches its coefficients. "
        "Give its estimates and squared standard errors to conjura.pool."
    )
    if not (hasattr(fit, "params") and hasattr(fit, "cov_params")):
        raise refusal
    if kind == "MixedLMResults":
        return _mixed_model(fit)
    # With several equations, a VAR's covariance runs term by term, and MNLogit's by outcome.
    order: Any = "C" if kind == "VARResults" else "F"
    if np.ndim(fit.params) > 1 and kind not in ("VARResults", "MultinomialResults"):
        raise refusal
    try:
        estimates = np.asarray(fit.params, dtype=float).ravel(order)
        covariance = np.asarray(fit.cov_params(), dtype=float).reshape(len(estimates), -1)
        errors = np.asarray(fit.bse, dtype=float).ravel(order) if hasattr(fit, "bse") else None
    except (NotImplementedError, TypeError, ValueError):
        raise refusal from None
    if errors is not None and not np.allclose(covariance.diagonal(), errors**2, 1e-6, 0, True):
        raise refusal
    return Coefficients(_terms(fit, kind), estimates, covariance, _df(fit))


def _terms(fit: Any, kind: str) -> list[str]:
    model = getattr(fit, "model", None)
    if isinstance(fit.params, pd.Series):
        return [str(name) for name in fit.params.index]
    if kind == "VARResults":
        return [f"{outcome}: {name}" for name in fit.exog_names for outcome in fit.names]
    names = list(getattr(model, "exog_names", None) or [])
    if kind == "MultinomialResults":
        # The columns of `params` count from 0, though the first outcome is the baseline.
        outcomes = list(fit.model._ynames_map.values())[1:]
        return [f"{outcome}: {name}" for outcome in outcomes for name in names]
    count = len(fit.params)
    return names if len(names) == count else [f"x{place}" for place in range(count)]


def _df(fit: Any) -> float:
    """The residual degrees of freedom; with clustered errors, the clusters less one."""
    if getattr(fit, "cov_type", None) == "cluster":
        groups = pd.DataFrame(np.asarray(fit.cov_kwds["groups"]))
        return float(groups.nunique().min() - 1)
    if (labels := getattr(getattr(fit, "model", None), "groups", None)) is not None:  # GEE, PHReg
        return float(len(np.unique(labels)) - 1)
    return float(getattr(fit, "df_resid_inference", None) or getattr(fit, "df_resid", math.inf))


def _mixed_model(fit: Any) -> Coefficients:
    """The fixed effects. The rest of `params` is divided by the residual variance.

    A term that is constant within groups, or has a random slope, is learned from the groups, and
    takes their degrees of freedom.
    """
    model, fixed = fit.model, fit.k_fe
    names = [str(name) for name in model.data.param_names]
    varies = pd.DataFrame(model.exog).groupby(np.asarray(model.groups)).nunique().max() > 1
    is_between = ~varies.to_numpy()
    has_slope = np.isin(names[:fixed], model.data.exog_re_names or [])
    df_between = max(model.n_groups - max(is_between.sum(), 1), 1)
    df = np.where(is_between | has_slope, df_between, fit.df_resid)
    params = np.asarray(fit.params, dtype=float)
    components = dict(zip(names[fixed:], fit.scale * params[fixed:], strict=True))
    covariance = np.asarray(fit.cov_params(), dtype=float)[:fixed, :fixed]
    return Coefficients(
        names[:fixed], params[:fixed], covariance, df, components | {"Scale": fit.scale}
    )
