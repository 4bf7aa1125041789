"""Notice a last row that only the arithmetic shows to be sums or means of the others."""

import re

import numpy as np
import pandas as pd

_LABEL = re.compile(r"(?i)(sub-?|grand )?totals?\b.*|.*\btotal|all|overall|mean|average|avg\.?")
_FEWEST_ROWS = 4
_ROUNDING = 0.005


def ends_in_summary(table: pd.DataFrame) -> bool:
    """Whether the first cell of the last row is its column's only blank or label, and adds up."""
    if len(table) <= _FEWEST_ROWS or table.shape[1] < 2:
        return False
    labels = table.iloc[:, 0]
    if pd.isna(label := labels.iloc[-1]):
        is_alone, ways = labels.count() == len(table) - 1, ["sum"]
    else:
        is_alone = bool(_LABEL.fullmatch(str(label))) and (labels == label).sum() == 1
        ways = ["sum", "mean"]
    if not is_alone:
        return False
    numbers = table.iloc[:, 1:].select_dtypes("number").astype(float)
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    tells = ((above.abs() > 0).sum() >= _FEWEST_ROWS) & np.isfinite(last)
    if not tells.any():
        return False
    adds_up = np.isclose(above.loc[:, tells].agg(ways), last[tells], 1e-9, _ROUNDING).any(axis=0)
    return bool(adds_up.mean() > 0.5)
