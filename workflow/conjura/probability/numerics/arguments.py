"""Checks on parameters and observations. Each error names the argument and the value at fault."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import DataError, SettingsError, listing

Made = TypeVar("Made")
_DATA_KEYWORDS = {
    *("successes", "trials", "outcomes", "counts", "exposure", "waits", "total_wait", "values"),
    *("n", "mean", "sd", "sample_sd", "squares", "covariance", "scatter"),
}


def finite(name: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real) or not math.isfinite(value):
        raise SettingsError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def positive(name: str, value: object) -> float:
    number = finite(name, value)
    if number <= 0:
        raise SettingsError(f"{name} must be above 0, not {number:.12g}.")
    return number


def require(name: str, values: Floats, holds: Mask | np.bool_, rule: str) -> None:
    """Raise at the first of `values` for which the rule does not hold."""
    if not holds.all():
        place = np.unravel_index(np.argmin(holds), values.shape)
        where = f" at position {', '.join(map(str, place))}" if values.size > 1 else ""
        raise DataError(f"{name} {rule}, but has {values[place]:.12g}{where}.")


def as_floats(name: str, values: ArrayLike) -> Floats:
    """Any array of numbers, with NaN for each kind of missing value."""
    if getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise DataError(f"{name} must hold numbers, not times. Convert them to days, say.")
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            return values.to_numpy(dtype=float, na_value=np.nan)
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold numbers only: {error}.") from None


def numbers(name: str, values: ArrayLike, dimensions: int = 1) -> Floats:
    """Finite numbers with that many dimensions; an array with fewer gains leading ones."""
    array = as_floats(name, values)
    if array.ndim > dimensions:
        expected = "a list of numbers" if dimensions == 1 else "a matrix"
        raise DataError(f"{name} must be {expected}, but has shape {array.shape}.")
    require(name, array, np.isfinite(array), "must have no missing or infinite value")
    return array.reshape((1,) * (dimensions - array.ndim) + array.shape)


def amounts(name: str, values: ArrayLike, dimensions: int = 1) -> Floats:
    """Numbers that are zero or more."""
    array = numbers(name, values, dimensions)
    require(name, array, array >= 0, "cannot be negative")
    return array


def whole_numbers(name: str, values: ArrayLike, dimensions: int = 1) -> Floats:
    """Counts, as floats so that sums of them cannot overflow."""
    array = amounts(name, values, dimensions)
    require(name, array, array == np.floor(array), "must hold whole numbers")
    return array


def amount(name: str, value: object) -> float:
    return float(amounts(name, finite(name, value))[0])


def whole_number(name: str, value: object) -> float:
    return float(whole_numbers(name, finite(name, value))[0])


def shares(name: str, values: ArrayLike, length: int) -> Floats:
    """`length` weights, scaled to sum to 1."""
    array = amounts(name, values)
    if len(array) != length:
        raise SettingsError(f"{name} must have {length} entries, not {len(array)}.")
    if not array.any():
        raise SettingsError(f"{name} must have an entry above 0.")
    return array / float(array.sum())


def alongside(name: str, values: Floats, other_name: str, other: Floats) -> Floats:
    """`values`, one for each of `other`; a single one serves for all."""
    if len(values) not in (1, len(other)):
        raise DataError(f"{name} has {len(values)} entries, but {other_name} has {len(other)}.")
    return np.broadcast_to(values, other.shape)


def data_in(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The data keywords that a function was given, out of its `locals()`."""
    return {key: x for key, x in arguments.items() if key in _DATA_KEYWORDS and x is not None}


def by_keywords(forms: Sequence[Callable[..., Made]], given: Mapping[str, Any]) -> Made:
    """Call the one of `forms` whose parameters are the keywords given."""
    signatures = [inspect.signature(form).parameters for form in forms]
    for form, parameters in zip(forms, signatures, strict=True):
        required = {name for name, each in parameters.items() if each.default is each.empty}
        if required <= given.keys() <= parameters.keys():
            return form(**given)
    choices = " or ".join(f"({', '.join(parameters)})" for parameters in signatures)
    raise SettingsError(f"Give the data as {choices}, not as {listing(given) or 'nothing'}.")
