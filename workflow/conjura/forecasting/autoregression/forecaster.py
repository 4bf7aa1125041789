"""The explicit autoregression as a forecaster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from conjura.core.arrays import Floats
from conjura.core.errors import ConjuraError
from conjura.forecasting.autoregression.fit import fit
from conjura.forecasting.autoregression.rolling import rolling_explicit
from conjura.forecasting.interface import Origins, Predictive, Rolled, one_by_one
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Forecasting


@dataclass(frozen=True)
class ExplicitForecaster:
    settings: Forecasting
    seed: int
    fact_types: ClassVar[Mapping[str, str]] = {"n_rows": "Int64", "p_stationary": "float64"}

    def forecast(
        self, panel: Sequence[Series], horizon: int
    ) -> Iterator[tuple[int, Predictive | ConjuraError]]:
        for place, series in enumerate(panel):
            try:
                yield place, fit(series, self.settings, self.seed).ahead(horizon)
            except ConjuraError as error:
                yield place, error

    def rolling(self, panel: Sequence[Origins], horizon: int, probabilities: Floats) -> Rolled:
        method = one_by_one(partial(rolling_explicit, settings=self.settings))
        return method(panel, horizon, probabilities)
