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
        is_alone, ways = labels.count() == len(table) - 1, [np.nansum]
    else:
        is_alone = bool(_LABEL.fullmatch(str(label))) and (labels == label).sum() == 1
        ways = [np.nansum, np.nanmean]
    if not is_alone:
        return False
    numbers = table.iloc[:, 1:].select_dtypes("number").to_numpy(float, na_value=np.nan)
    is_varied = (np.abs(numbers[:-1]) > 0).sum(axis=0) >= _FEWEST_ROWS
    numbers = numbers[:, is_varied & np.isfinite(numbers[-1]) & ~np.isinf(numbers).any(axis=0)]
    adds_up = [np.isclose(way(numbers[:-1], axis=0), numbers[-1], 1e-9, _ROUNDING) for way in ways]
    return bool(2 * np.any(adds_up, axis=0).sum() > numbers.shape[1])
