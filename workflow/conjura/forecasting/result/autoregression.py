"""One series' explicit autoregression."""

from typing import Any

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.display.digits import count, percent
from conjura.display.displayed import Charts
from conjura.forecasting import words
from conjura.forecasting.autoregression import fit as explicit
from conjura.forecasting.facts import facts
from conjura.forecasting.panel import forecaster_for
from conjura.forecasting.result.outlook import Outlook
from conjura.forecasting.series.collection import split
from conjura.forecasting.series.rows import extended
from conjura.forecasting.settings import Forecasting
from conjura.regression.inference.posterior import Posterior
from conjura.regression.result.base import Result


class Autoregression(Result):
    """The posterior of an autoregression. `conjura.autoregress` makes one."""

    def __init__(self, table: pd.DataFrame, settings: Forecasting, seed: int) -> None:
        self.settings, self.seed = settings, seed
        self._collection = split(table, settings)
        self._fitted = explicit.fit(self._collection.series_at(0), settings, seed)

    @property
    def posterior(self) -> Posterior:
        return self._fitted.posterior

    @property
    def warnings(self) -> list[str]:
        forecaster = forecaster_for(self.settings)
        found = facts(self._collection, [self._fitted.ahead(0)], forecaster)
        return words.warnings(found, self.settings)

    @accepts_arrow
    def forecast(
        self, horizon: int, level: float = 0.95, future: Any = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Forecast the next steps.

        Parameters
        ----------
        horizon
            The number of steps to forecast.
        level
            The probability of each interval.
        future
            A table of the regressors' coming values.
        seed
            The seed of the paths; by default the fit's.

        Returns
        -------
        pandas.DataFrame
            The time, mean, median, lower and upper of each step.
        """
        return self.outlook(horizon, level, future, seed).table

    @accepts_arrow
    def outlook(
        self, horizon: int, level: float = 0.95, future: Any = None, seed: int | None = None
    ) -> Outlook:
        """The forecast with its paths, quantiles, totals and chances.

        Parameters
        ----------
        horizon
            The number of steps to forecast.
        level
            The probability of each interval.
        future
            A table of the regressors' coming values.
        seed
            The seed of the paths; by default the fit's.

        Returns
        -------
        Outlook
        """
        settings, seed = self.settings, self.seed if seed is None else seed
        collection = self._collection
        if future is not None:
            table = extended(collection.table, future, settings, has_values=False)
            collection = split(table, settings)
        return Outlook(collection, settings, horizon, level, seed).checked()

    def stationarity(self) -> float:
        """The posterior probability that the series, once differenced, is stationary.

        Returns
        -------
        float
            The share of posterior draws whose partial autocorrelations all lie within ±1.
        """
        return self._fitted.stationarity

    def lag_order(self) -> pd.DataFrame:
        """The posterior probability of each order, from no lags up to all of them.

        Returns
        -------
        pandas.DataFrame
            The columns `order` and `probability`.
        """
        return self._fitted.lag_order()

    @accepts_arrow
    def update(self, more: Any) -> "Autoregression":
        """The fit after these new values or rows, as if they had been there all along.

        Parameters
        ----------
        more
            The new rows, or the new values of a series that was given as bare values.

        Returns
        -------
        Autoregression
            A new one, with the same settings.
        """
        table = extended(self._collection.table, more, self.settings, has_values=True)
        return Autoregression(table, self.settings, self.seed)

    def _heading(self) -> str:
        return (
            f"Autoregression of {self.settings.value} on {count(self._fitted.factor.rows, 'row')}, "
            f"with 95% intervals; stationary with probability {percent(self.stationarity())}"
        )

    def _charts(self) -> Charts:
        charts = super()._charts()
        return {"posterior": charts["densities"], **charts}
