"""Accept a Polars or Arrow table wherever a pandas one is, by the Arrow PyCapsule interface."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import pandas as pd
import pyarrow as pa

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def accepts_arrow(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a public function see each of its tables as a pandas DataFrame."""

    @wraps(function)
    def converting(*values: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        converted = {name: as_pandas(value) for name, value in named.items()}
        return function(*map(as_pandas, values), **converted)

    return converting


def as_pandas(value: Any) -> Any:
    """Another library's table as a DataFrame. Anything else is returned as it is."""
    is_table = hasattr(value, "__arrow_c_stream__") and hasattr(value, "columns")
    if not is_table or isinstance(value, pd.DataFrame | pd.Series):
        return value
    table = pa.table(value)
    for place, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if pa.types.is_decimal(field.type):  # through text, which gives the nearest float
            table = table.set_column(place, field.name, column.cast("string").cast("float64"))
        elif pa.types.is_dictionary(field.type):  # older pyarrow converts only signed codes
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(place, field.name, column.cast(signed))
    frame = table.to_pandas(date_as_object=False, types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype == "boolean" and not column.hasnans:
            frame.isetitem(place, column.astype(bool))
        # The first level is a model's baseline, which must not depend on the order of the rows.
        is_unordered = column.dtype == "category" and not column.cat.ordered
        if is_unordered and table.schema.pandas_metadata is None:
            frame.isetitem(place, column.cat.reorder_categories(sorted(column.cat.categories)))
    return frame
