"""Choose the forecaster that the settings ask for, and run it on every series of a table."""

from conjura.core.errors import ConjuraError
from conjura.core.progress import Progress, progress_bar
from conjura.forecasting.automatic.forecaster import AutomaticForecaster
from conjura.forecasting.autoregression.forecaster import ExplicitForecaster
from conjura.forecasting.hierarchy import HierarchicalForecaster
from conjura.forecasting.interface import Forecaster, Predictive
from conjura.forecasting.series.collection import Collection
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Forecasting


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
    with progress_bar("Forecasting") as show:
        for number, result in forecaster.forecast(list(panel.values()), horizon):
            results[places[number]] = result
            show(len(results), len(members))
            progress(len(results), len(members))
    return [results[place] for place in members]
