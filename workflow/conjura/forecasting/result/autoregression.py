"""One series' explicit autoregression."""

from typing import Any

import pandas as pd

from conjura.core import limits
from conjura.core.seeds import stream
from conjura.display.digits import count, percent
from conjura.display.displayed import Charts, Displayed
from conjura.forecasting import words as forecast_words
from conjura.forecasting.autoregression import forecaster as explicit
from conjura.forecasting.facts import found_in
from conjura.forecasting.result.outlook import Outlook
from conjura.forecasting.series.rows import extended
from conjura.forecasting.series.series import split
from conjura.forecasting.settings import Forecasting
from conjura.regression.charts import posterior as posterior_charts
from conjura.regression.gaussian.posterior import SIGMA


class Autoregression(Displayed):
    """The posterior of an autoregression. `conjura.autoregress` makes one."""

    def __init__(self, table: pd.DataFrame, settings: Forecasting, seed: int) -> None:
        self.settings, self.seed = settings, seed
        self._collection = split(table, settings)
        self._fitted = explicit.fit(self._collection.only(), settings, seed)
        found = found_in(self._collection.only(), self._fitted)
        self.warnings = forecast_words.warnings({settings.value: found}, settings)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Mean, sd, lower and upper for `Intercept`, `lag1`, …, any other terms, and `sigma`."""
        return self._fitted.posterior.summary(level)

    def forecast(
        self, horizon: int, level: float = 0.95, future: Any = None, seed: int | None = None
    ) -> pd.DataFrame:
        """The time, mean, median, lower and upper of each step. `future` holds the regressors."""
        return self.outlook(horizon, level, future, seed).table

    def outlook(
        self, horizon: int, level: float = 0.95, future: Any = None, seed: int | None = None
    ) -> Outlook:
        """The forecast with its paths, quantiles, totals and chances."""
        settings, seed = self.settings, self.seed if seed is None else seed
        collection, fitted = self._collection, self._fitted if seed == self.seed else None
        if future is not None:
            table = extended(collection.table, future, settings, has_values=False)
            collection, fitted = split(table, settings), None
        return Outlook(collection, settings, horizon, level, seed, fitted=fitted).checked()

    def stationarity(self) -> float:
        """The posterior probability that the series, once differenced, is stationary."""
        return self._fitted.stationarity

    def lag_order(self) -> pd.DataFrame:
        """The posterior probability of each order, from no lags up to all of them."""
        return self._fitted.lag_order()

    def draws(self, n: int, seed: int = 0) -> pd.DataFrame:
        """Independent draws from the posterior, with a column for each term and sigma."""
        n, posterior = limits.require_count("n", n, most=limits.DRAWS), self._fitted.posterior
        coefficients, sigma = posterior.draw(n, stream(seed, "draws"))
        return pd.DataFrame(coefficients, columns=posterior.terms).assign(**{SIGMA: sigma})

    def update(self, more: Any) -> "Autoregression":
        """The fit after these new values or rows, as if they had been there all along."""
        table = extended(self._collection.table, more, self.settings, has_values=True)
        return Autoregression(table, self.settings, self.seed)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = (
            f"Autoregression of {self.settings.value} on {count(self._fitted.factor.rows, 'row')}, "
            f"with 95% intervals; stationary with probability {percent(self.stationarity())}"
        )
        return "\n".join([heading, *(f"Warning: {w}" for w in self.warnings)]), self.summary()

    def _charts(self) -> Charts:
        return {
            "posterior": lambda: posterior_charts.density_chart(self._fitted.posterior, 0.95),
            "coefficients": lambda: posterior_charts.coefficient_chart(self.summary(), 0.95),
        }
