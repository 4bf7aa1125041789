"""Which columns hold the series, and which model forecasts them."""

import datetime
import math
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    Tag,
    field_validator,
    model_validator,
)

from conjura.core import limits
from conjura.core.errors import SettingsError
from conjura.core.settings import StrictModel
from conjura.data.settings import Source
from conjura.design.syntax import check_right_side
from conjura.regression.priors import Prior

_COUNTRY = r"[A-Z]{2,3}(-[\w ]+)?"


def _as_list(given: Any) -> Any:
    if given is None:
        return []
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return list(given) if is_many else [given]


def _is_lag_decay(given: object) -> bool:
    family = given.get("family") if isinstance(given, Mapping) else getattr(given, "family", given)
    return family == "lag_decay"


Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Names = Annotated[list[Name], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Lag = Annotated[int, Field(ge=1, le=limits.LAG)]
Gaps = Literal["missing", "zero", "ignore"]
Window = int | tuple[int, int] | None
Period = Annotated[float, Field(ge=1)]


class LagDecay(StrictModel):
    """The i-th lag's coefficient ~ N(0, (sd / i^decay)²), and the other coefficients are flat.

    It is conjugate: the sds are multiples of σ over a rough estimate of σ.
    """

    family: Literal["lag_decay"] = "lag_decay"
    sd: PositiveFloat = 0.5
    """The prior sd of the first lag's coefficient."""
    decay: float = Field(default=1, ge=0, le=5)
    """How fast the sd falls with the lag."""
    first: float = 0
    """The prior mean of the first lag's coefficient; 1 centres the prior on a random walk."""


class Holiday(StrictModel):
    """One date of a named day."""

    date: datetime.date
    """The day, as in 2024-12-25."""
    name: Name = "holiday"
    """Dates of one name share an effect."""


class Forecasting(StrictModel):
    """The series in a table, and their model: automatic, unless `lags` is given."""

    value: Name
    """The column to forecast."""
    time: Names = []
    """The column of times; or several, such as a date and an hour, or a year and a month."""
    by: Names = []
    """The columns that tell one series from another."""
    gaps: Gaps = "missing"
    """A time with no row is a missing value, or zero; `ignore` takes each row as one step."""
    period: list[Period] | None = None
    """The seasons on offer, in steps; 1 for none. By default inferred from the dates."""
    bounds: tuple[float | None, float | None] = (None, None)
    """The least and greatest possible values. Counts and amounts stay at or above 0 by default."""
    regressors: Names = []
    """Columns known ahead that explain the value, or terms in them such as `log(price)`."""
    holidays: str | Source | list[Holiday] | None = None
    """A country such as US or US-CA, or a table of dates and names. Each gets its own effect."""
    hierarchy: bool = False
    """Make the series add up at every level of `by`, and let them move together."""
    lags: list[Lag] | None = None
    """An explicit autoregression: 3 means lags 1, 2 and 3, and a list names each lag."""
    difference: list[Lag] = []
    """Difference first: 1 or 2 times, or at each listed lag, such as [1, 12]."""
    trend: bool = False
    """Add a straight line in time."""
    seasonal: bool = False
    """Add an effect for each step of the shortest period."""
    fourier: int | list[int] = 0
    """Add this many pairs of sines and cosines for the longest period; or a list, one each."""
    prior: Annotated[
        Annotated[LagDecay, Tag("lag_decay")] | Annotated[Prior, Tag("prior")],
        Discriminator(lambda given: "lag_decay" if _is_lag_decay(given) else "prior"),
    ] = Field(default_factory=Prior)
    """Any prior of a regression, on terms such as `lag1`; or `lag_decay`."""

    @field_validator("period", mode="before", json_schema_input_type=float | list[float] | None)
    @classmethod
    def _periods(cls, given: Any) -> Any:
        return None if given is None else _as_list(given)

    @field_validator("lags", mode="before", json_schema_input_type=int | list[int] | None)
    @classmethod
    def _lags(cls, given: Any) -> Any:
        if given is None or isinstance(given, Iterable):
            return given
        return range(1, _whole(given, limits.DESIGN_COLUMNS, "a list of lags") + 1)

    @field_validator("difference", mode="before", json_schema_input_type=int | list[int])
    @classmethod
    def _differences(cls, given: Any) -> Any:
        is_list = isinstance(given, Iterable)
        return given if is_list else [1] * _whole(given, 2, "a list of lags such as [1, 12]")

    @field_validator("bounds", mode="before")
    @classmethod
    def _finite_bounds(cls, given: Any) -> Any:
        largest = {math.inf: None, -math.inf: -sys.float_info.max}
        ends = _as_list(given) or [None, None]
        if len(ends) != 2:
            raise ValueError("give a lower and an upper bound, such as [0, 100] or [0, null].")
        return [largest.get(end, end) if isinstance(end, float) else end for end in ends]

    @field_validator("prior", mode="before", json_schema_input_type=LagDecay | Prior | str)
    @classmethod
    def _named_prior(cls, given: Any) -> Any:
        return {"family": given} if given == "lag_decay" else given or {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        lower, upper = self.bounds
        if lower is not None and upper is not None and lower >= upper:
            raise ValueError("bounds takes the lower bound first, then a higher one.")
        names = [self.value, *self.time, *self.by, *self.regressors]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(
                f"{twice[0]!r} is named twice among value, time, by and regressors. "
                "A column can play one part."
            )
        if self.hierarchy and not self.by:
            raise ValueError("hierarchy needs several series, so name their columns in by.")
        automatic = [key for key in ("holidays", "hierarchy") if getattr(self, key)]
        if automatic and self.is_explicit():
            raise ValueError(f"{automatic[0]} belongs to the automatic model, so leave out lags.")
        if self.lags and len(set(self.lags)) < len(self.lags):
            raise ValueError("lags lists a lag twice.")
        if min(_as_list(self.fourier), default=0) < 0:
            raise ValueError("fourier cannot be negative.")
        explicit = [k for k in ("difference", "trend", "seasonal", "fourier") if getattr(self, k)]
        explicit += ["prior"] * (self.prior != Prior())
        if explicit and not self.is_explicit():
            raise ValueError(
                f"{explicit[0]} belongs to an explicit model, so give lags too (0 for none); or "
                "leave it out, and the automatic forecaster weighs such choices itself."
            )
        return self

    def is_explicit(self) -> bool:
        """Whether the model is a stated autoregression, and not the automatic one."""
        return self.lags is not None

    def holiday_file(self) -> str | Source | None:
        """The table of holidays, if one is named."""
        is_code = isinstance(self.holidays, str) and re.fullmatch(_COUNTRY, self.holidays)
        return None if is_code or isinstance(self.holidays, list) else self.holidays

    def used(self, present: Collection[str]) -> dict[str, list[str]]:
        """The columns in use, by the key that names them. A regressor not `present` is a term."""
        read = [[name] if name in present else term_columns(name) for name in self.regressors]
        regressors = list(dict.fromkeys(name for names in read for name in names))
        if self.value in regressors:
            raise SettingsError(
                f"regressors: no term can use {self.value!r}, as it is not known ahead."
            )
        named = {"time": self.time, "by": self.by, "regressors": regressors}
        return {"value": [self.value], **{key: names for key, names in named.items() if names}}

    def used_columns(self, present: Collection[str]) -> list[str]:
        return list(dict.fromkeys(name for names in self.used(present).values() for name in names))


def term_columns(term: str) -> list[str]:
    """The columns that a regressor reads, if it is no column itself."""
    if not re.search(r"[(:*+`]", term):
        return [term]
    try:
        return check_right_side(term).columns
    except SettingsError as error:
        raise SettingsError(f"regressors: {term!r} is no column, and no term. {error}") from None


def spans(window: Window, horizon: int) -> list[tuple[int, int]]:
    """The first and last step, counted from 1, of each total that `window` asks for."""
    if isinstance(window, Sequence):
        if len(window) != 2:
            raise SettingsError(f"A window is a length, or (first, last), not {window!r}.")
        first, last = window
        first = limits.require_count("A window's first step", first)
        return [(first, _within("A window's last step", last, first, horizon))]
    size = horizon if window is None else _within("A window", window, 1, horizon)
    return [(first, min(first + size - 1, horizon)) for first in range(1, horizon + 1, size)]


def _within(name: str, steps: int, least: int, horizon: int) -> int:
    if limits.require_count(name, steps, least=least) > horizon:
        raise SettingsError(f"{name} is {steps:,}, which is past the horizon of {horizon:,}.")
    return steps


def _whole(given: Any, most: int, other_form: str) -> int:
    if not hasattr(given, "__index__") or not 0 <= given <= most:
        raise ValueError(f"give a whole number from 0 to {most:,}, or {other_form}, not {given!r}.")
    return int(given)


class Backtesting(StrictModel):
    """Where the forecasts of a backtest start."""

    origins: int | None = Field(default=None, ge=1)
    """How many starts, the last one a horizon before the end. By default up to 20."""
    stride: int | None = Field(default=None, ge=1)
    """Steps between starts: 1 if `origins` is given, and else enough to span the last third."""
    series: int | None = Field(default=None, ge=1)
    """Test at most this many series, evenly spread through the table."""
