"""The public functions of forecasting."""

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from conjura.core.errors import ConjuraWarning, SettingsError, listing, suggest
from conjura.core.settings import parse
from conjura.forecasting.panel import Progress, quietly
from conjura.forecasting.result.outlook import Outlook
from conjura.forecasting.series.rows import as_table, extended
from conjura.forecasting.series.series import split
from conjura.forecasting.settings import Backtesting, Forecasting

if TYPE_CHECKING:
    from conjura.forecasting.result.autoregression import Autoregression
    from conjura.forecasting.result.backtest import Backtest

Columns = str | Sequence[str] | None
Periods = float | Sequence[float] | None
Lags = int | Sequence[int] | None

_ARGUMENTS = ("horizon", "level", "future", "origins", "stride", "seed")
# The keys of a study that, in the library, are asked of the result.
_METHODS = {
    "total": "total()",
    "quantiles": "quantiles([0.1, 0.9])",
    "paths": "paths(100)",
    "above": "chance(above=...)",
    "below": "chance(below=...)",
}


def forecast(
    table: Any,
    value: str | None = None,
    horizon: int | None = None,
    time: Columns = None,
    by: Columns = None,
    period: Periods = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Forecast each series: a table of the `by` and time columns, mean, median, lower and upper.

    `period` offers seasons, in steps; they are inferred when `time` holds dates. The other
    options are those of `outlook`, which also gives paths, quantiles, totals and chances.

    A series that cannot be forecast is left out, with a ConjuraWarning; `attrs["failures"]` gives
    each one's reason. Other warnings are in `attrs["warnings"]`.
    """
    made = _outlook(table, value, horizon, time=time, by=by, period=period, seed=seed, **options)
    _warn(made.failures, made.warnings, "have no forecast")
    made.table.attrs = {"failures": made.failures, "warnings": made.warnings}
    return made.table


def outlook(
    table: Any,
    value: str | None = None,
    horizon: int | None = None,
    time: Columns = None,
    by: Columns = None,
    period: Periods = None,
    seed: int = 0,
    **options: Any,
) -> Outlook:
    """As `forecast`, but the result has `.table`, `.paths`, `.total`, `.chance`, `.plot` and more.

    Options: `level`; `bounds=(lower, upper)`; `gaps`, one of "missing", "zero" and "ignore";
    `regressors`, with their coming values in `future`; `progress`, a function of (done, total);
    and `lags`, for an explicit model with the options of `autoregress`.
    """
    made = _outlook(table, value, horizon, time=time, by=by, period=period, seed=seed, **options)
    _warn(made.failures, [], "have no forecast")
    return made


def autoregress(
    series: Any, lags: Lags = 3, *, value: str | None = None, seed: int = 0, **options: Any
) -> "Autoregression":
    """Fit a Bayesian autoregression to a pandas Series, an array, or the column `value` of a table.

    `lags` is an order or a list of lags. Options: `difference`, `trend`, `seasonal`, `fourier`,
    `period`, `regressors`, `prior`, `bounds`, `time` and `gaps`. Dates in the index are the time.
    """
    from conjura.forecasting.result.autoregression import Autoregression

    table, settings = _given(series, value, {"lags": lags, **options})
    if settings.by or settings.lags is None:
        raise SettingsError("autoregress fits given lags to one series. Use forecast instead.")
    fitted = Autoregression(table, settings, seed)
    _warn({}, fitted.warnings)
    return fitted


def backtest(
    table: Any,
    value: str | None = None,
    horizon: int | None = None,
    origins: int | None = None,
    time: Columns = None,
    lags: Lags = None,
    *,
    stride: int | None = None,
    level: float = 0.95,
    progress: Progress = quietly,
    **options: Any,
) -> "Backtest":
    """Forecast from each of the last `origins` starts, `stride` steps apart, beside baselines.

    The last start is one horizon before the end. The model is automatic unless `lags` is given,
    and takes the options of `outlook`.
    """
    from conjura.forecasting.result.backtest import Backtest

    options.pop("seed", None)  # a backtest draws nothing
    table, settings = _given(table, value, {"time": time, "lags": lags, **options})
    starts = parse(Backtesting, {"origins": origins, "stride": stride})
    tested = Backtest(split(table, settings), settings, _required(horizon), starts, level, progress)
    _warn(tested.failures, [], "could not be tested")
    return tested


def _outlook(
    table: Any,
    value: str | None,
    horizon: int | None,
    *,
    seed: int,
    level: float = 0.95,
    future: pd.DataFrame | None = None,
    progress: Progress = quietly,
    **options: Any,
) -> Outlook:
    table, settings = _given(table, value, options)
    if future is not None:
        table = extended(table, future, settings, has_values=False)
    collection = split(table, settings)
    return Outlook(collection, settings, _required(horizon), level, seed, progress).checked()


def _given(
    given: Any, value: str | None, options: dict[str, Any]
) -> tuple[pd.DataFrame, Forecasting]:
    if value is None and not isinstance(given, pd.DataFrame):
        value = str(getattr(given, "name", None) or "value")
    elif value is None and given.shape[1] == 1:
        value = given.columns[0]
    elif value is None:
        raise SettingsError(f"Name the column to forecast in `value`: {listing(given.columns)}.")
    if key := next((key for key in options if key not in Forecasting.model_fields), None):
        hint = suggest(key, [*_ARGUMENTS, *Forecasting.model_fields])
        hint = f"Use conjura.outlook(...).{_METHODS[key]}." if key in _METHODS else hint
        raise SettingsError(f"{key}: unknown argument. {hint}")
    settings = parse(Forecasting, {"value": value, **options})
    return as_table(given, settings), settings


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
        warnings.warn(message, ConjuraWarning, stacklevel=3)
