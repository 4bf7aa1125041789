"""A backtest of the model beside its baselines."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.errors import ConjuraError, SettingsError, suggest
from conjura.display.digits import count
from conjura.display.displayed import Charts, Displayed
from conjura.forecasting import charts, words
from conjura.forecasting.backtesting.baselines import baselines_for
from conjura.forecasting.backtesting.scores import LEVELS, Tested, choose_origins, run
from conjura.forecasting.panel import Progress, quietly, rolling
from conjura.forecasting.series.series import Collection, Series
from conjura.forecasting.settings import Backtesting, Forecasting
from conjura.forecasting.words import MODEL

SCORES = ["mase", "rmse", "crps", "coverage"]


class Backtest(Displayed, pd.DataFrame):  # type: ignore[misc]  # `plot` is ours
    """A table of each method's scores, with the past forecasts behind them.

    `conjura.backtest` makes one. MASE is of the median and RMSE of the mean. Every forecast of
    every series counts once. Tables that pandas derives from it are plain ones.
    """

    _metadata: ClassVar = ["horizon", "level", "settings", "collection", "failures"]
    _metadata += ["_series_count", "_methods", "_tested"]

    def __init__(
        self,
        collection: Collection,
        settings: Forecasting,
        horizon: int,
        starts: Backtesting,
        level: float = 0.95,
        progress: Progress = quietly,
    ) -> None:
        super().__init__()
        self.horizon = limits.require_count("horizon", horizon, most=limits.HORIZON)
        self.level, self.settings = limits.require_level(level), settings
        self._series_count = total = len(collection.members)
        chosen = np.linspace(0, total - 1, min(starts.series or total, total)).round().astype(int)
        self.collection = collection = collection.subset(chosen)
        trials, errors = {}, {}
        for place, series in enumerate(collection.members):
            try:
                if not isinstance(series, Series):
                    raise series
                trials[place] = series, choose_origins(series, self.horizon, starts)
            except ConjuraError as error:
                errors[place] = error
        methods = {MODEL: rolling(settings), **baselines_for(list(trials.values()))}
        self._methods = list(methods)
        self._tested: dict[int, Tested] = {}
        for done, (place, (series, origins)) in enumerate(trials.items(), 1):
            try:
                self._tested[place] = run(series, origins, self.horizon, level, methods)
            except ConjuraError as error:
                errors[place] = error
            progress(done, len(trials))
        if not self._tested:
            collection.give_up(errors[0])
        self.failures = {collection.names[place]: str(errors[place]) for place in sorted(errors)}
        """Why each series that could not be tested could not."""
        super().__init__(self.summary())  # type: ignore[call-arg]

    def summary(self) -> pd.DataFrame:
        """By method: mase, rmse, crps, the coverage of its intervals, and how many forecasts."""
        sums, counts = self._sums.sum(axis=-1)
        return _scores(sums, counts, pd.Index(self._methods, name="method"))

    def by_horizon(self) -> pd.DataFrame:
        """The same, with a row for each method and number of steps ahead."""
        sums, counts = self._sums.swapaxes(-1, -2).reshape(2, -1, len(SCORES))
        levels = [self._methods, range(1, self.horizon + 1)]
        index = pd.MultiIndex.from_product(levels, names=["method", "horizon"])
        return _scores(sums, counts, index).reset_index()

    def calibration(self) -> pd.DataFrame:
        """By method, the share of values that fell in central intervals of each probability."""
        tested = self._tested.values()
        known = sum(int(np.isfinite(one.actual).sum()) for one in tested)
        inside = [np.sum([one.trials[name].inside for one in tested], 0) for name in self._methods]
        index = pd.MultiIndex.from_product([self._methods, LEVELS], names=["method", "level"])
        return pd.DataFrame({"coverage": np.ravel(inside) / known}, index).reset_index()

    def forecasts(self, method: str = MODEL) -> pd.DataFrame:
        """Every past forecast of one method: time, horizon, actual, mean, median, lower, upper."""
        if method not in self._methods:
            raise SettingsError(f"There is no method {method!r}. {suggest(method, self._methods)}")
        tested, steps = list(self._tested.values()), np.arange(self.horizon)
        stamps = [one.series.clock.at((one.origins[:, None] + steps).ravel()) for one in tested]
        actual = np.vstack([one.actual for one in tested])
        columns = {"horizon": np.tile(steps + 1, len(actual)), "actual": actual.ravel()}
        for name in ("mean", "median", "lower", "upper"):
            columns[name] = np.vstack([getattr(one.trials[method], name) for one in tested]).ravel()
        owners = np.repeat(list(self._tested), [one.actual.size for one in tested])
        return self.collection.frame(owners, columns, np.concatenate(stamps))

    @property
    def verdict(self) -> str:
        """How the model did, and which baselines beat it, if any."""
        summary = self.summary()
        return " ".join([words.standing(summary, self.level), *words.winners(summary)])

    @property
    def scope(self) -> str:
        """What was tested."""
        origins = count(sum(len(one.origins) for one in self._tested.values()), "origin")
        among = f" in {len(self._tested):,} of {self._series_count:,} series" * bool(
            self.settings.by
        )
        known = " It takes the regressors' values as known ahead." * bool(self.settings.regressors)
        return f"The backtest forecast {count(self.horizon, 'step')} from {origins}{among}.{known}"

    def figures(self, labels: Mapping[str, str]) -> Charts:
        axes, scores = charts.Axes.of(self.collection, self.settings, labels), self.by_horizon()
        first = next(iter(self._tested.values()))
        return {
            "backtest": lambda: charts.backtest_chart(
                axes, first, scores, self.level, self.verdict
            ),
            "calibration": lambda: charts.calibration_chart(self.calibration(), scores, self.level),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled, it is the plain table."""
        return pd.DataFrame, (pd.DataFrame(self),)

    @cached_property
    def _sums(self) -> Floats:
        """(2, methods, scores, horizon): the sums of the losses, and how many there are."""
        sums = np.zeros((2, len(self._methods), len(SCORES), self.horizon))
        for tested in self._tested.values():
            for place, method in enumerate(self._methods):
                losses = np.array([*map(tested.losses(method).get, SCORES)])
                sums[:, place] += np.nansum(losses, axis=1), (~np.isnan(losses)).sum(axis=1)
        return sums

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"{self.scope}\n{self.verdict}", pd.DataFrame(self)

    def _charts(self) -> Charts:
        return self.figures({})


def _scores(sums: Floats, counts: Floats, index: pd.Index) -> pd.DataFrame:
    scores = pd.DataFrame(sums / np.where(counts, counts, np.nan), index, SCORES)
    return scores.assign(rmse=np.sqrt(scores["rmse"]), forecasts=counts[:, -1].astype(int))
