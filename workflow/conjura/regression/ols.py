"""Least squares by statsmodels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats

_COLUMNS = ["estimate", "se", "lower", "upper"]


def least_squares(
    x: Floats, y: Floats, weights: Floats | None, terms: Sequence[str], level: float
) -> pd.DataFrame:
    """Estimates with their confidence limits; blank if the rows do not determine them."""
    from statsmodels.regression.linear_model import WLS

    values = np.full((len(terms), len(_COLUMNS)), np.nan)
    # statsmodels takes columns of very unequal length for dependent ones.
    lengths = np.linalg.norm(x, axis=0)
    if len(y) > len(terms) and lengths.all():
        unit = x / lengths
        if np.linalg.matrix_rank(unit) == len(terms):
            with np.errstate(divide="ignore", invalid="ignore"):
                fit = WLS(y, unit, 1.0 if weights is None else weights).fit(method="qr")
                values = np.column_stack([fit.params, fit.bse, fit.conf_int(1 - level)])
            values /= lengths[:, None]
    return pd.DataFrame(values, pd.Index(terms, name="term"), _COLUMNS).reset_index()
