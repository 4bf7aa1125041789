"""Choose the forecaster that the settings ask for, and run it on every series of a table."""

from collections.abc import Callable

from conjura.core.errors import ConjuraError
from conjura.forecasting.automatic.forecaster import AutomaticForecaster
from conjura.forecasting.autoregression.forecaster import ExplicitForecaster
from conjura.forecasting.hierarchy import HierarchicalForecaster
from conjura.forecasting.interface import Forecaster, Predictive
from conjura.forecasting.series.collection import Collection
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Forecasting

Progress = Callable[[int, int], None]
"""Is told how many series are done, and how many there are."""


def quietly(_done: int, _total: int) -> None:
    """Report no progress."""


def forecaster_for(settings: Forecasting, seed: int = 0) -> Forecaster:
    if settings.is_explicit():
        return ExplicitForecaster(settings, seed)
    automatic = AutomaticForecaster()
    return HierarchicalForecaster(automatic, seed) if settings.hierarchy else automatic


def predict(
    collection: Collection, forecaster: Forecaster, horizon: int, progress: Progress
) -> list[Predictive | ConjuraError]:
    """Each series' forecast, or why it has none."""
    members = dict(enumerate(collection.members))
    panel = {place: one for place, one in members.items() if isinstance(one, Series)}
    results: dict[int, Predictive | ConjuraError] = {
        place: one for place, one in members.items() if isinstance(one, ConjuraError)
    }
    places = list(panel)
    for number, result in forecaster.forecast(list(panel.values()), horizon):
        results[places[number]] = result
        progress(len(results), len(members))
    return [results[place] for place in members]
