"""Least squares, or maximum likelihood, by statsmodels."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

from conjura.regression.inputs.rows import Rows

_COLUMNS = ["estimate", "se", "lower", "upper"]


def least_squares(rows: Rows, level: float) -> pd.DataFrame:
    """Estimates with their confidence limits; blank if the rows do not determine them."""
    from statsmodels.regression.linear_model import WLS

    x, y, terms = rows.take(np.arange(len(rows))), rows.target, rows.design.terms
    weights = 1.0 if rows.fit_weights is None else rows.fit_weights
    values = np.full((len(terms), len(_COLUMNS)), np.nan)
    # statsmodels takes columns of very unequal length for dependent ones.
    lengths = np.linalg.norm(x, axis=0)
    if len(y) > len(terms) and lengths.all():
        unit = x / lengths
        if np.linalg.matrix_rank(unit) == len(terms):
            with np.errstate(divide="ignore", invalid="ignore"):
                model = WLS(y, unit, weights)
                if rows.absorbed:
                    model.df_resid = len(y) - len(terms) - rows.absorbed.df
                fit = model.fit(method="qr")
                values = np.column_stack([fit.params, fit.bse, fit.conf_int(1 - level)])
            values /= lengths[:, None]
    return pd.DataFrame(values, pd.Index(terms, name="term"), _COLUMNS).reset_index()


def maximum_likelihood(rows: Rows, level: float) -> pd.DataFrame:
    """Of a logistic or an ordinal model; blank if there is no maximum, or the rows have weights."""
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    first = int(set(np.unique(rows.y)) - {0, 1} != set())
    x, terms = rows.take(np.arange(len(rows)))[:, first:], rows.design.terms[first:]
    values, scales = np.full((len(terms), len(_COLUMNS)), np.nan), np.abs(x).max(axis=0)
    if rows.fit_weights is None and len(terms) and np.linalg.matrix_rank(x / scales) == len(terms):
        offset = rows.design.offset(rows.table).copy()
        with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
            if first:
                model = OrderedModel(rows.y, x / scales, offset, distr="logit")
            else:
                model = Logit(rows.y, x / scales, offset)
            fit = model.fit(method="newton", disp=False)
            if fit.mle_retvals["converged"]:
                found = np.column_stack([fit.params, fit.bse, fit.conf_int(1 - level)])
                values = found[: len(terms)] / scales[:, None]
    return pd.DataFrame(values, pd.Index(terms, name="term"), _COLUMNS).reset_index()
