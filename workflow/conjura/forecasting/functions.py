"""The public functions of forecasting. Each hands its settings on by name, with `locals()`."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.errors import SettingsError, listing, suggest, warn
from conjura.core.progress import Progress, quietly
from conjura.core.settings import parse
from conjura.data.functions import read_table
from conjura.forecasting.backtesting.tables import PastForecasts
from conjura.forecasting.result.autoregression import Autoregression
from conjura.forecasting.result.backtest import Backtest
from conjura.forecasting.result.outlook import Outlook
from conjura.forecasting.series.calendar import listed
from conjura.forecasting.series.collection import split
from conjura.forecasting.series.rows import as_table, extended
from conjura.forecasting.settings import Backtesting, Forecasting, Gaps, Holiday

Columns = str | Sequence[str] | None
Periods = float | Sequence[float] | None
Lags = int | Sequence[int] | None
Bounds = Sequence[float | None] | None
_Arguments = ParamSpec("_Arguments")
_Made = TypeVar("_Made")

# The keys of a study that, in the library, are asked of the result.
_METHODS = {
    "total": "total()",
    "quantiles": "quantiles([0.1, 0.9])",
    "paths": "paths(100)",
    "above": "chance(above=...)",
    "below": "chance(below=...)",
}


def _hinting(function: Callable[_Arguments, _Made]) -> Callable[_Arguments, _Made]:
    """Answer an unknown keyword with the nearest one, or with the method that was meant."""
    names = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Made:
        if key := next((key for key in keywords if key not in names), None):
            hint = f"Use conjura.outlook(...).{_METHODS[key]}." if key in _METHODS else None
            raise SettingsError(f"{key}: unknown argument. {hint or suggest(key, names)}")
        return function(*arguments, **keywords)

    return checked


@_hinting
@accepts_arrow
def forecast(
    table: Any,
    value: str | None = None,
    horizon: int | None = None,
    time: Columns = None,
    by: Columns = None,
    period: Periods = None,
    seed: int = 0,
    *,
    level: float = 0.95,
    gaps: Gaps = "missing",
    bounds: Bounds = None,
    regressors: Columns = None,
    holidays: Any = None,
    hierarchy: bool = False,
    future: pd.DataFrame | None = None,
    lags: Lags = None,
    difference: int | Sequence[int] = 0,
    trend: bool = False,
    seasonal: bool = False,
    fourier: int | Sequence[int] = 0,
    prior: Any = None,
    progress: Progress = quietly,
) -> pd.DataFrame:
    """Forecast one series or many, with intervals. The model is automatic unless `lags` is given.

    Parameters
    ----------
    table
        A DataFrame; or one series as a pandas Series, a list or an array.
    value
        The column to forecast.
    horizon
        The number of steps to forecast.
    time
        The column of times; or several, such as a date and an hour. By default a date index, or
        else each row is one step.
    by
        The columns that tell one series from another.
    period
        The seasons on offer, in steps; 1 for none. By default inferred from the dates.
    seed
        The seed of every random draw.
    level
        The probability of each interval.
    gaps
        A time with no row is "missing" or "zero"; "ignore" takes each row as one step.
    bounds
        The least and greatest possible values. Either may be None.
    regressors
        Columns that explain the value and are known ahead, or formula terms such as "log(price)".
    holidays
        A country such as "US" or "US-CA"; or a table of dates and names, or the path of one.
    hierarchy
        Make the series add up at every level of `by`, and let them move together.
    future
        The regressors' coming values, unless `table` ends in rows that give them.
    lags, difference, trend, seasonal, fourier, prior
        An explicit model, as in `autoregress`.
    progress
        A function that is told how many series are done, and how many there are.

    Returns
    -------
    pandas.DataFrame
        The `by` and time columns, then mean, median, lower and upper. A series that cannot be
        forecast is left out, with a ConjuraWarning, and `attrs["failures"]` gives its reason.
        Other warnings are in `attrs["warnings"]`.

    Examples
    --------
    >>> import conjura as cj
    >>> cj.forecast([1, 5, 2, 8] * 6, horizon=4, period=4)["median"].round().tolist()
    [1.0, 5.0, 2.0, 8.0]
    """
    made = _outlook(locals())
    doubts = made.warnings
    _warn(made.failures, doubts, "have no forecast")
    made.table.attrs = {"failures": made.failures, "warnings": doubts}
    return made.table


@_hinting
@accepts_arrow
def outlook(
    table: Any,
    value: str | None = None,
    horizon: int | None = None,
    time: Columns = None,
    by: Columns = None,
    period: Periods = None,
    seed: int = 0,
    *,
    level: float = 0.95,
    gaps: Gaps = "missing",
    bounds: Bounds = None,
    regressors: Columns = None,
    holidays: Any = None,
    hierarchy: bool = False,
    future: pd.DataFrame | None = None,
    lags: Lags = None,
    difference: int | Sequence[int] = 0,
    trend: bool = False,
    seasonal: bool = False,
    fourier: int | Sequence[int] = 0,
    prior: Any = None,
    progress: Progress = quietly,
) -> Outlook:
    """Forecast, and keep the whole distribution: paths, quantiles, totals and chances.

    Parameters
    ----------
    table, value, horizon, time, by, period, seed, level
        The series and how far to look, as in `forecast`.
    gaps, bounds, regressors, holidays, hierarchy, future, progress
        As in `forecast`.
    lags, difference, trend, seasonal, fourier, prior
        An explicit model, as in `autoregress`.

    Returns
    -------
    Outlook
        With `table`, `quantiles`, `paths`, `total`, `chance`, `aggregate`, `outliers`,
        `update`, `save` and `plot`.

    Examples
    --------
    >>> import conjura as cj
    >>> ahead = cj.outlook([1, 5, 2, 8] * 6, horizon=4, period=4)
    >>> ahead.total()["median"].round().tolist()
    [16.0]
    """
    made = _outlook(locals())
    _warn(made.failures, [], "have no forecast")
    return made


@_hinting
@accepts_arrow
def autoregress(
    series: Any,
    lags: Lags = 3,
    *,
    value: str | None = None,
    time: Columns = None,
    period: Periods = None,
    gaps: Gaps = "missing",
    bounds: Bounds = None,
    regressors: Columns = None,
    difference: int | Sequence[int] = 0,
    trend: bool = False,
    seasonal: bool = False,
    fourier: int | Sequence[int] = 0,
    prior: Any = None,
    seed: int = 0,
) -> Autoregression:
    """Fit a Bayesian autoregression to one series.

    Parameters
    ----------
    series
        A pandas Series, a list, an array, or a table with the column `value`.
    lags
        3 means lags 1, 2 and 3; a list names each lag; 0 is none.
    value, time, period, gaps, bounds, regressors, seed
        As in `forecast`.
    difference
        Difference first: 1 or 2 times, or at each lag of a list such as [1, 12].
    trend
        Add a straight line in time.
    seasonal
        Add an effect for each step of the shortest period.
    fourier
        Add this many pairs of Fourier terms for the longest period; or a list, one for each.
    prior
        Any prior of `regress`, on terms such as `lag1`; or "lag_decay".

    Returns
    -------
    Autoregression
        With `summary`, `contrast`, `test`, `lag_order`, `stationarity`, `forecast` and `outlook`.

    Examples
    --------
    >>> import conjura as cj
    >>> fit = cj.autoregress([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3], lags=1)
    >>> fit.summary().index.tolist()
    ['Intercept', 'lag1', 'sigma']
    """
    table, settings = _given(series, locals())
    if not settings.is_explicit():
        raise SettingsError("autoregress fits given lags to one series. Use forecast instead.")
    fitted = Autoregression(table, settings, seed)
    _warn({}, fitted.warnings)
    return fitted


@_hinting
@accepts_arrow
def backtest(
    table: Any,
    value: str | None = None,
    horizon: int | None = None,
    origins: int | None = None,
    time: Columns = None,
    lags: Lags = None,
    *,
    stride: int | None = None,
    by: Columns = None,
    period: Periods = None,
    level: float = 0.95,
    gaps: Gaps = "missing",
    bounds: Bounds = None,
    regressors: Columns = None,
    holidays: Any = None,
    hierarchy: bool = False,
    difference: int | Sequence[int] = 0,
    trend: bool = False,
    seasonal: bool = False,
    fourier: int | Sequence[int] = 0,
    prior: Any = None,
    seed: int = 0,
    progress: Progress = quietly,
) -> Backtest:
    """Forecast from past origins with only what was then known, beside baselines.

    Parameters
    ----------
    table, value, horizon, time, by, period, seed, level
        The series and how far to look, as in `forecast`.
    origins
        How many starts, the last one a horizon before the end. By default up to 20.
    stride
        The steps between starts: 1 if `origins` is given, and else enough to span the last third.
    gaps, bounds, regressors, holidays, hierarchy, progress
        As in `forecast`.
    lags, difference, trend, seasonal, fourier, prior
        An explicit model, as in `autoregress`.

    Returns
    -------
    Backtest
        A DataFrame of each method's scores, with `verdict`, `by_horizon`, `totals`,
        `calibration`, `forecasts` and `plot`.

    Examples
    --------
    >>> import conjura as cj
    >>> tested = cj.backtest(range(30), horizon=1, origins=5)
    >>> float(tested.loc["naive", "rmse"])
    1.0
    """
    table, settings = _given(table, locals())
    starts = parse(Backtesting, {"origins": origins, "stride": stride})
    collection = split(table, settings)
    past = PastForecasts(collection, settings, _required(horizon), starts, level, progress)
    _warn(past.failures, [], "could not be tested")
    return Backtest(past, collection)


def _outlook(arguments: Mapping[str, Any]) -> Outlook:
    table, settings = _given(arguments["table"], arguments)
    if arguments["future"] is not None:
        table = extended(table, arguments["future"], settings, has_values=False)
    others = {name: arguments[name] for name in ("level", "seed", "progress")}
    horizon = _required(arguments["horizon"])
    return Outlook(split(table, settings), settings, horizon, **others).checked()


def _given(given: Any, arguments: Mapping[str, Any]) -> tuple[pd.DataFrame, Forecasting]:
    options = {key: one for key, one in arguments.items() if key in Forecasting.model_fields}
    if options["value"] is None:
        if not isinstance(given, pd.DataFrame):
            options["value"] = str(getattr(given, "name", None) or "value")
        elif given.shape[1] == 1:
            options["value"] = given.columns[0]
        else:
            names = listing(given.columns)
            raise SettingsError(f"Name the column to forecast in `value`: {names}.")
    if not isinstance(days := options.get("holidays"), str | None):
        options["holidays"] = os.fspath(days) if isinstance(days, os.PathLike) else _listed(days)
    settings = parse(Forecasting, options)
    if isinstance(file := settings.holiday_file(), str):
        if not Path(file).suffix:
            raise SettingsError(f"holidays: {file!r} is no file, and no code such as US or US-CA.")
        settings = settings.model_copy(update={"holidays": listed(read_table(file))})
    return as_table(given, settings), settings


def _listed(days: Any) -> list[Holiday]:
    """From a table, a mapping of dates to names, or anything else that pandas makes a table of."""
    is_named = isinstance(days, Mapping) and all(isinstance(one, str) for one in days.values())
    try:
        return listed(pd.DataFrame(list(days.items()) if is_named else days))
    except ValueError as error:
        raise SettingsError(
            f"holidays takes a country's code or a table of dates. {error}"
        ) from None


def _required(horizon: int | None) -> int:
    if horizon is None:
        raise SettingsError("Give a horizon: the number of steps to forecast.")
    return horizon


def _warn(failures: dict[str, str], doubts: Iterable[str], fate: str = "") -> None:
    messages = list(doubts)
    if failures:
        name, reason = next(iter(failures.items()))
        messages.append(f"These series {fate}: {listing(failures)}. For {name!r}: {reason}")
    for message in messages:
        warn(message)
