"""What kind of thing each column holds, and its passage to numbers and back."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from conjura.core.arrays import Floats, Integers
from conjura.core.columns import refuse_numbers_as_text, require_columns
from conjura.core.errors import DataError, LimitError, SettingsError, listing
from conjura.core.limits import IMPUTED_LEVELS
from conjura.design.levels import factorize, level_codes, plain_levels
from conjura.design.syntax import formula_columns
from conjura.imputation.planning.dates import TimeScale, is_native, like_observed
from conjura.imputation.settings import UNMATCHED, Imputing, Method

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}
_WRITTEN_DATE = re.compile(r"\d{4}[-/]\d\d?([-/]\d\d?([ T]\d.*)?)?|\d\d?[-/.]\d\d?[-/.]\d\d+( .*)?")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|seqn)$|^id[\W_]|^(index|row|rownames|unnamed: \d+)$)|[a-z]I[dD]$"
)
NOT_DATA = "neither numbers nor categories"
_FEW = 10  # so few different values are categories, however few the rows
_SAMPLE = 200
_EXACT = 2.0**53  # floats hold every whole number below this


@dataclass(frozen=True)
class ModelVariable:
    """A column in use. Its values are floats: the numbers themselves, or the level's number."""

    name: str
    method: Method
    levels: list[Any] | None = None
    centre: float = 0.0
    """The observed value nearest the mean; for levels, the first."""
    scale: float = 1.0
    lower: float | None = None
    upper: float | None = None
    whole: bool = False
    """Whether its fills must be whole numbers."""
    least: float = 0.0
    most: float = 0.0
    time: TimeScale | None = None
    """For dates and durations, which are counted in its units."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "ModelVariable":
        time = stored.get("time")
        return replace(cls(**stored), time=time and TimeScale(**time))

    @property
    def width(self) -> int:
        return 1 if self.levels is None else len(self.levels) - 1

    def limits(self) -> tuple[float | None, float | None]:
        """The bounds of a normal draw; for whole numbers, of what rounds to within them."""
        if not self.whole:
            return self.lower, self.upper
        return (
            None if self.lower is None else math.ceil(self.lower) - 0.499999,
            None if self.upper is None else math.floor(self.upper) + 0.499999,
        )

    def possible(self) -> tuple[float, float]:
        """The least and greatest value that a draw can take."""
        if self.method == "pmm":
            return self.least, self.most
        lower = -math.inf if self.lower is None else self.lower
        return lower, math.inf if self.upper is None else self.upper

    @property
    def level_names(self) -> list[str]:
        return [_written(level) for level in self.levels or []]

    def suited(
        self, column: "pd.Series[Any]", is_new: bool
    ) -> tuple["ModelVariable", "pd.Series[Any]"]:
        """For another table: the levels as that table holds them, and a column that can take fills.

        One file's 1 is another's "1", and a column with few or no values may have any type.
        """
        if self.time:
            return self, pd.Series(self.decode(self.read(column)), column.index) if is_new and not (
                is_native(column) and column.count()
            ) else column
        if self.levels is None:
            (least, most), (lowest, highest) = self.possible(), _room(column)
            is_narrow = not column.count() or (infer_dtype(column) == "integer" and not self.whole)
            is_narrow |= least < lowest or most > highest
            wider = pd.Series(floats(self.name, column), column.index) if is_narrow else column
            return self, wider
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        found = column.cat.categories if is_category else column.dropna().unique()
        own = {_written(level): level for level in found.tolist()}
        variable = replace(self, levels=[own.get(_written(one), one) for one in self.levels])
        is_alike = len(found) and len({isinstance(one, str) for one in variable.levels or []}) == 1
        return variable, column if is_category or is_alike else column.astype(object)

    def to_stored(self) -> dict[str, Any]:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        return stored | {
            "levels": plain_levels(self.levels or []) or None,
            "time": self.time and vars(self.time),
        }

    def encode(self, values: Floats) -> Floats:
        """Rows × width predictors: the standardised number, or indicators of all levels but one."""
        if self.levels is None:
            return ((values - self.centre) / self.scale)[:, None]
        return np.asarray(values[:, None] == np.arange(1, len(self.levels)), dtype=float)

    def read(self, column: "pd.Series[Any]") -> Floats:
        """The column's values, with NaN for a blank."""
        if self.time:
            return self.time.read(column)
        if self.levels is None:
            return floats(self.name, column)
        codes = level_codes(column, self.levels)
        if len(new := column[(codes < 0) & column.notna().to_numpy()].unique()):
            raise DataError(
                f"Column {self.name!r} has {listing(new)}, but the imputer knows "
                f"only {listing(self.levels)}. Recode it or impute afresh."
            )
        return np.where(codes < 0, np.nan, codes)

    def decode(self, values: Floats) -> Any:
        """The numbers, dates or levels, as an array."""
        if self.levels is None:
            return self.time.decode(values) if self.time else values
        if (is_blank := np.isnan(values)).any():
            codes = np.where(is_blank, -1, values).astype(np.intp)
            return pd.array(self.levels).take(codes, allow_fill=True)
        return self._typed_labels.take(values.astype(np.intp))

    @cached_property
    def _typed_labels(self) -> Any:
        return pd.Index(self.levels or [], dtype=object).infer_objects().array


def with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its column names as settings write them."""
    require_columns(table, [])
    named = table.set_axis([str(name) for name in table.columns], axis=1)
    require_columns(named, named.columns[named.columns.duplicated()])
    return named


def suit(
    table: pd.DataFrame, variables: dict[str, ModelVariable], is_new: bool = True
) -> tuple[pd.DataFrame, dict[str, ModelVariable]]:
    """A table that can take the variables' fills, and the variables with that table's levels."""
    named, table, suited = with_text_names(table), table.copy(deep=False), {}
    require_columns(named, variables)
    for name, variable in variables.items():
        suited[name], column = variable.suited(named[name], is_new)
        table.isetitem(list(named.columns).index(name), column)  # type: ignore[arg-type]
    return table, suited


def _written(level: object) -> str:
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def _room(column: "pd.Series[Any]") -> tuple[float, float]:
    """The least and greatest number that its type holds. Ends that no draw nears are infinite."""
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "iu":
        return -math.inf, math.inf
    ends = np.iinfo(dtype.name)
    return (
        ends.min if ends.min > -_EXACT else -math.inf,
        ends.max if ends.max < _EXACT else math.inf,
    )


def _is_too_long(name: str, column: "pd.Series[Any]") -> bool:
    """Whether it holds whole numbers that a float would change."""
    return infer_dtype(column) == "integer" and bool((abs(floats(name, column)) > _EXACT).any())


def filled(column: "pd.Series[Any]", rows: Integers, fills: Any) -> "pd.Series[Any]":
    """A copy of `column`, of the same type, with `fills` at the positions `rows`."""
    array = column.array.copy()
    if fills.dtype.kind in "mM" and not is_native(column) and not isinstance(array, pd.Categorical):
        fills = like_observed(column, fills)
    elif zone := getattr(array.dtype, "tz", None):
        fills = fills.tz_convert(zone)
    elif isinstance(array, pd.Categorical):
        lacking = [level for level in pd.unique(fills) if level not in array.categories]
        array = array.add_categories(lacking) if lacking else array
    elif isinstance(array, pd.arrays.SparseArray):
        return filled(column.sparse.to_dense(), rows, fills).astype(array.dtype)
    elif values_type := getattr(getattr(array.dtype, "pyarrow_dtype", None), "value_type", None):
        # Arrow can mistake the blanks of a dictionary when it assigns to one.
        return filled(column.astype(pd.ArrowDtype(values_type)), rows, fills).astype(array.dtype)
    elif (kind := infer_dtype(column, skipna=True)) == "decimal":
        places = getattr(getattr(array.dtype, "pyarrow_dtype", None), "scale", 15)
        fills = [Decimal(repr(round(float(value), places))) for value in fills]
    elif kind == "integer" and column.dtype == object:
        fills = [int(value) for value in fills]
    elif kind == "integer" and (np.clip(np.asarray(fills, float), *_room(column)) != fills).any():
        raise DataError(
            f"Column {column.name!r} has the type {column.dtype}, which cannot hold its fills. "
            "Give it a wider type."
        )
    array[rows] = pd.array(fills, dtype=array.dtype)
    return pd.Series(array, index=column.index, name=column.name, dtype=array.dtype, copy=False)


def why_unused(name: str, table: pd.DataFrame) -> str | None:
    """What the column is, if it is nothing to impute or to impute from."""
    column = table[name]
    kind = infer_dtype(column, skipna=True)
    if _holds_times(column):
        return "dates or times"
    if _is_too_long(name, column):
        return "whole numbers of 16 digits or more"
    if kind in _NUMBERS:
        is_named_so = _IDENTIFIER_NAME.search(name) and (column.dropna() % 1 == 0).all()
        return "an identifier" if is_named_so and _mostly_different(column) else None
    if kind == "boolean":
        return None
    sample = column.dropna().iloc[:_SAMPLE]
    if not all(map(pd.api.types.is_hashable, sample)) or kind == "complex":
        return NOT_DATA
    distinct = column.nunique()
    if _IDENTIFIER_NAME.search(name):
        return "an identifier" if distinct > _FEW or _mostly_different(column) else None
    # Measurements that failed to become numbers would pass for identifiers, or for categories.
    require_columns(table, [name])
    if distinct > _FEW:
        refuse_numbers_as_text(table, [name])
    if distinct > IMPUTED_LEVELS:
        return f"text with over {IMPUTED_LEVELS} different values"
    if kind == "categorical":
        return "an identifier" if _FEW < distinct == column.count() else None
    return "an identifier or free text" if _mostly_different(column) else None


def _holds_times(column: "pd.Series[Any]") -> bool:
    kind = infer_dtype(column, skipna=True)
    if kind != "string":
        return kind in _TIMES
    sample = column.dropna().iloc[:_SAMPLE]
    return bool(len(sample)) and all(map(_WRITTEN_DATE.fullmatch, sample))


def _mostly_different(column: "pd.Series[Any]") -> bool:
    distinct, present = column.nunique(), column.count()
    return bool(distinct > max(_FEW, present / 2) or 4 <= distinct == present)


def describe(name: str, column: "pd.Series[Any]", settings: Imputing) -> ModelVariable:
    """The variable that `column` is, with the method asked for or the one that suits it."""
    asked, kind = settings.methods.get(name), infer_dtype(column, skipna=True)
    if kind in _NUMBERS and asked not in ("logistic", "ordinal"):
        return _number(name, column, asked, settings)
    if _holds_times(column) and (kind != "string" or asked in ("pmm", *UNMATCHED)):
        return _time(name, column, asked, settings)
    if asked in ("pmm", *UNMATCHED) or name in settings.bounds:
        raise SettingsError(
            f"Column {name!r} does not hold numbers, so it can have no bounds and its method "
            "can only be 'logistic' or 'ordinal'."
        )
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    found = factorize(column)[1]
    if len(found) > IMPUTED_LEVELS:
        raise LimitError(
            f"Column {name!r} has {len(found):,} levels; the limit is {IMPUTED_LEVELS:,}. "
            "Merge levels, or list it in `ignore`."
        )
    if asked == "ordinal" and not is_ordered and kind not in _NUMBERS and len(found) > 2:
        raise SettingsError(
            f"The levels of {name!r} have no order. Give one with the step or option `order`, "
            "or make the column an ordered Categorical."
        )
    return ModelVariable(name, asked or ("ordinal" if is_ordered else "logistic"), found)


def _time(
    name: str, column: "pd.Series[Any]", asked: Method | None, settings: Imputing
) -> ModelVariable:
    if name in settings.bounds or asked in ("logistic", "ordinal"):
        raise SettingsError(
            f"Column {name!r} holds dates or times: its method is pmm or normal, with no bounds."
        )
    if not is_native(column) and (asked not in (None, "pmm") or name in settings.derived):
        raise SettingsError(
            f"The dates of {name!r} have the type {column.dtype}, so they can only be matched. "
            "Give it the method pmm, or convert it with pandas.to_datetime."
        )
    time = TimeScale.of(column)
    number = _number(name, pd.Series(time.read(column)), asked or "pmm", settings)
    return replace(number, time=time, whole=True)


def _number(
    name: str, column: "pd.Series[Any]", asked: Method | None, settings: Imputing
) -> ModelVariable:
    if column.hasnans and _is_too_long(name, column):
        raise DataError(
            f"Column {name!r} has whole numbers of 16 digits or more, which fills would round. "
            "Make them floats, or give it the method 'logistic' if they are codes."
        )
    values = floats(name, column)
    values = values[~np.isnan(values)]
    least, most = float(values.min()), float(values.max())
    lower, upper = settings.bounds.get(name, (None, None))
    if (lower is not None and least < lower) or (upper is not None and most > upper):
        raise DataError(
            f"Column {name!r} runs from {least:g} to {most:g}, outside its bounds "
            f"[{lower}, {upper}]. Widen them, or declare the wrong values as missing."
        )
    is_coded = most - least == 1 and least % 1 == 0 and ((values == least) | (values == most)).all()
    if asked is None and is_coded and name not in settings.derived:
        return ModelVariable(name, "logistic", [least, most])
    method = asked or ("normal" if settings.method == "normal" and least < most else "pmm")
    span = most - least or 1.0  # dividing by it first keeps the squares from overflowing
    scale = float((values / span).std() * span) if least < most else 1.0
    centre = float(values[np.abs(values - values.mean()).argmin()])
    whole = infer_dtype(column, skipna=True) == "integer"
    if method != "pmm" or name in (
        formula_columns(settings.formula, [name]) if settings.formula else ()
    ):
        lowest, highest = _room(column)
        lower = lower if math.isinf(lowest) else max(lowest, lowest if lower is None else lower)
        upper = upper if math.isinf(highest) else min(highest, highest if upper is None else upper)
    return ModelVariable(name, method, None, centre, scale, lower, upper, whole, least, most)


def holds_numbers(column: "pd.Series[Any]") -> bool:
    return infer_dtype(column, skipna=True) in _NUMBERS


def floats(name: str, column: "pd.Series[Any]") -> Floats:
    """The numbers of a column, with NaN for a blank."""
    try:
        values: Floats = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise DataError(f"Column {name!r} must hold numbers, as it did when fitted.") from None
    if np.isinf(values).any():
        raise DataError(
            f"Column {name!r} is infinite in row {column.index[np.isinf(values)][0]}. "
            "Mend the value, or make it blank to have it imputed."
        )
    return values
