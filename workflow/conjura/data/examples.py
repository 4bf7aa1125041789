"""The data sets that install with statsmodels."""

import ast
from importlib import import_module
from typing import TYPE_CHECKING

from conjura.data.settings import example_folder

if TYPE_CHECKING:
    import pandas as pd


def read_example(name: str) -> "pd.DataFrame":
    """The data set as statsmodels loads it, with its dates or row labels as a column."""
    table: pd.DataFrame = import_module(f"statsmodels.datasets.{name}").load_pandas().data
    if table.index.dtype.kind == "i" and table.index.name is None:
        return table
    is_dated = table.index.dtype.kind == "M"
    return table.reset_index(names="date" if is_dated else table.index.name or "row")


def example_address(name: str) -> str:
    return f"https://www.statsmodels.org/stable/datasets/generated/{name}.html"


def example_credit(name: str) -> str:
    """Where a data set comes from and its terms, read from statsmodels without importing it."""
    module = ast.parse((example_folder() / name / "data.py").read_bytes())
    words = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(key)], ast.Constant(str(text))):
                words[key] = " ".join(text.split())
    return (
        f"Data set {name} of statsmodels. Source: {words.get('SOURCE', 'not stated.')} "
        f"Terms: {words.get('COPYRIGHT', 'not stated.')}"
    )
