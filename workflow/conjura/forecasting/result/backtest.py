"""A backtest of the model beside its baselines."""

from typing import Any, ClassVar

import pandas as pd
from pandas.plotting import PlotAccessor

from conjura.display.displayed import Charts, Displayed
from conjura.forecasting import charts, words
from conjura.forecasting.backtesting.tables import MODEL, PastForecasts
from conjura.forecasting.series.collection import Collection


class _Plots(PlotAccessor):
    """pandas' own plots, and with no argument or a figure's name, the backtest's figures."""

    def __init__(self, tested: "Backtest") -> None:
        super().__init__(tested)
        self._tested = tested

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        given = [*arguments, *keywords.values()]
        is_name = len(given) == 1 and isinstance(given[0], str) and set(keywords) <= {"name"}
        if not given or (is_name and given[0] not in self._tested.columns):
            return Displayed.plot(self._tested, *given)
        return super().__call__(*arguments, **keywords)


class Backtest(Displayed, pd.DataFrame):
    """A table of each method's scores, with the past forecasts behind them.

    `conjura.backtest` makes one. Tables that pandas derives from it are plain ones.
    """

    _metadata: ClassVar = ["_past", "_collection", "horizon", "level", "settings", "failures"]
    plot = property(_Plots)

    def __init__(self, past: PastForecasts, collection: Collection) -> None:
        super().__init__(past.summary())  # type: ignore[call-arg]
        self._past, self._collection = past, collection
        self.horizon, self.level, self.settings = past.horizon, past.level, past.settings
        self.failures = past.failures
        """Why each series that could not be tested could not."""

    def summary(self) -> pd.DataFrame:
        """By method: the scores, the coverage of its intervals, and how many forecasts.

        Returns
        -------
        pandas.DataFrame
            Indexed by method: mase, rmse, crps, coverage, quantile_loss and forecasts.
        """
        return self._past.summary()

    def by_horizon(self) -> pd.DataFrame:
        """The same, with a row for each method and number of steps ahead.

        Returns
        -------
        pandas.DataFrame
            The columns `method` and `horizon`, then those of the summary.
        """
        return self._past.by_horizon()

    def totals(self) -> pd.DataFrame:
        """The same scores for the sum over each forecast's steps.

        Returns
        -------
        pandas.DataFrame
            As the summary. MASE is that of the sum over the number of steps.
        """
        return self._past.totals()

    def calibration(self) -> pd.DataFrame:
        """By method, the share of values that fell in central intervals of each probability.

        Returns
        -------
        pandas.DataFrame
            The columns `method`, `level` and `coverage`.
        """
        return self._past.calibration()

    def forecasts(self, method: str = MODEL) -> pd.DataFrame:
        """Every past forecast of one method.

        Parameters
        ----------
        method
            A name in the table's index.

        Returns
        -------
        pandas.DataFrame
            The `by` and time columns; origin, the last time that was known; and horizon, actual,
            mean, median, lower and upper.
        """
        return self._past.forecasts(method)

    @property
    def verdict(self) -> str:
        """How the model did, and which baselines beat it, if any."""
        return words.verdict(self.summary(), self.level)

    @property
    def scope(self) -> str:
        """What was tested."""
        return words.scope(self._past.extent(), self.settings)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"{self.scope}\n{self.verdict}", pd.DataFrame(self)

    def _charts(self) -> Charts:
        axes, scores = charts.SeriesAxes.of(self._collection, self.settings, {}), self.by_horizon()
        return {
            "backtest": lambda: charts.backtest_chart(
                axes, self._past.example(), scores, self.level, self.verdict
            ),
            "calibration": lambda: charts.calibration_chart(self.calibration(), scores, self.level),
        }
