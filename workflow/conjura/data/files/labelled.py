"""The value labels of SPSS, Stata and R's haven."""

from typing import Any

import pandas as pd


def categories(column: "pd.Series[Any]", labels: dict[Any, str]) -> "pd.Series[Any]":
    """Categories if every value has a label; an age whose 90 is "90 or more" stays a number."""
    if not labels or not column.dropna().isin(list(labels)).all():
        return column
    codes = sorted(labels, key=lambda code: (isinstance(code, str), code))
    levels = pd.CategoricalDtype(list(dict.fromkeys(labels[code] for code in codes)))
    return column.map(labels).astype(levels).cat.remove_unused_categories()
