"""Forecast every series of a table with the model that the settings ask for."""

from collections.abc import Callable
from functools import partial

from conjura.core.errors import ConjuraError
from conjura.forecasting.automatic.forecaster import forecast_all, prepare, rolling_automatic
from conjura.forecasting.autoregression.forecaster import fit
from conjura.forecasting.autoregression.rolling import rolling_explicit
from conjura.forecasting.backtesting.scores import Method
from conjura.forecasting.predictive import Predictive
from conjura.forecasting.series.series import Collection, Series
from conjura.forecasting.settings import Forecasting

Progress = Callable[[int, int], None]
"""Is told how many series are done, and how many there are."""


def quietly(_done: int, _total: int) -> None:
    """Report no progress."""


def predict(
    collection: Collection, settings: Forecasting, horizon: int, seed: int, progress: Progress
) -> list[Predictive | ConjuraError]:
    """Each series' forecast, or why it has none."""
    results: dict[int, Predictive | ConjuraError] = {}
    waiting = {}
    for place, series in enumerate(collection.members):
        try:
            if not isinstance(series, Series):
                results[place] = series
            elif settings.lags is None:
                waiting[place] = prepare(series, horizon)
            else:
                results[place] = fit(series, settings, seed).ahead(horizon)
        except ConjuraError as error:
            results[place] = error
        progress(len(results), len(collection.members))
    places = list(waiting)
    for number, blend in forecast_all(list(waiting.values())):
        results[places[number]] = blend
        progress(len(results), len(collection.members))
    return [results[place] for place in range(len(results))]


def rolling(settings: Forecasting) -> Method:
    """The same model, as a backtest runs it."""
    if settings.lags is None:
        return rolling_automatic
    return partial(rolling_explicit, settings=settings)
