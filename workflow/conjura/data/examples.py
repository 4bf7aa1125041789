"""The data sets that install with statsmodels."""

from importlib import import_module

import pandas as pd


def read_example(name: str) -> pd.DataFrame:
    """The data set as statsmodels loads it, with its dates or row labels as a column."""
    table: pd.DataFrame = import_module(f"statsmodels.datasets.{name}").load_pandas().data
    if isinstance(table.index, pd.RangeIndex):
        return table
    is_dated = isinstance(table.index, pd.DatetimeIndex)
    return table.reset_index(names="date" if is_dated else table.index.name or "row")


def example_credit(name: str) -> str:
    """Where a data set comes from and its terms, in statsmodels' words."""
    module = import_module(f"statsmodels.datasets.{name}")
    origin = " ".join(module.SOURCE.strip().split("\n\n")[0].split())
    terms = " ".join(module.COPYRIGHT.split())
    return f"statsmodels' data set {name}. Source: {origin} Terms: {terms}"
