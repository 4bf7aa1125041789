"""Past forecasts of the model and its baselines, and the tables of their scores."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.errors import ConjuraError, SettingsError, suggest
from conjura.core.progress import Progress, progress_bar, quietly
from conjura.forecasting.backtesting.baselines import baselines_for
from conjura.forecasting.backtesting.scores import LEVELS, SCORES, Tested, choose_origins, run
from conjura.forecasting.interface import Origins
from conjura.forecasting.panel import forecaster_for
from conjura.forecasting.series.collection import Collection
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Backtesting, Forecasting

MODEL = "conjura"
"""The name of our method in a backtest's tables."""

_USUAL_ORIGINS = 20
_HIERARCHY_ORIGINS = 4  # each forecasts every series and sum again


class PastForecasts:
    """MASE is of the median and RMSE of the mean. Every forecast of every series counts once."""

    def __init__(
        self,
        collection: Collection,
        settings: Forecasting,
        horizon: int,
        starts: Backtesting,
        level: float = 0.95,
        progress: Progress = quietly,
    ) -> None:
        self.horizon = limits.require_count("horizon", horizon, most=limits.HORIZON)
        self.level, self.settings = limits.require_level(level), settings
        self._series_count = total = len(collection.members)
        most = None if settings.hierarchy else starts.series
        usual = _HIERARCHY_ORIGINS if settings.hierarchy else _USUAL_ORIGINS
        self._chosen = chosen = (
            np.linspace(0, total - 1, min(most or total, total)).round().astype(int)
        )
        self.collection = collection = collection.subset(chosen)
        trials, errors = {}, {}
        for place, series in enumerate(collection.members):
            try:
                if not isinstance(series, Series):
                    raise series
                trials[place] = Origins(series, choose_origins(series, self.horizon, starts, usual))
            except ConjuraError as error:
                errors[place] = error
        methods = {MODEL: forecaster_for(settings).rolling, **baselines_for(list(trials.values()))}
        self._methods = list(methods)
        self._tested: dict[int, Tested] = {}
        outcomes = run(list(trials.values()), self.horizon, level, methods)
        with progress_bar("Backtesting") as show:
            for done, (place, outcome) in enumerate(zip(trials, outcomes, strict=True), 1):
                if isinstance(outcome, ConjuraError):
                    errors[place] = outcome
                else:
                    self._tested[place] = outcome
                show(done, len(trials))
                progress(done, len(trials))
        if not self._tested:
            collection.give_up(errors[0])
        self.failures = {collection.names[place]: str(errors[place]) for place in sorted(errors)}
        """Why each series that could not be tested could not."""

    def summary(self) -> pd.DataFrame:
        """By method: mase, rmse, crps, the coverage of its intervals, and how many forecasts."""
        sums, counts = self._sums[..., :-1].sum(axis=-1)
        return _scores(sums, counts, pd.Index(self._methods, name="method"))

    def by_horizon(self) -> pd.DataFrame:
        """The same, with a row for each method and number of steps ahead."""
        sums, counts = self._sums[..., :-1].swapaxes(-1, -2).reshape(2, -1, len(SCORES))
        levels = [self._methods, range(1, self.horizon + 1)]
        index = pd.MultiIndex.from_product(levels, names=["method", "horizon"])
        return _scores(sums, counts, index).reset_index()

    def totals(self) -> pd.DataFrame:
        """The same as the summary, for the sum over each forecast's steps."""
        sums, counts = self._sums[..., -1]
        return _scores(sums, counts, pd.Index(self._methods, name="method"))

    def calibration(self) -> pd.DataFrame:
        """By method, the share of values that fell in central intervals of each probability."""
        tested = self._tested.values()
        known = sum(int(np.isfinite(one.actual[:, :-1]).sum()) for one in tested)
        inside = [
            np.vstack([one.trials[name].inside for one in tested]).sum(0) for name in self._methods
        ]
        index = pd.MultiIndex.from_product([self._methods, LEVELS], names=["method", "level"])
        return pd.DataFrame({"coverage": np.ravel(inside) / known}, index).reset_index()

    def forecasts(self, method: str = MODEL) -> pd.DataFrame:
        """Every past forecast of one method: time, horizon, actual, mean, median, lower, upper."""
        if method not in self._methods:
            raise SettingsError(f"There is no method {method!r}. {suggest(method, self._methods)}")
        tested, steps = list(self._tested.values()), np.arange(self.horizon)
        stamps = [one.series.frequency.at((one.origins[:, None] + steps).ravel()) for one in tested]
        starts = [one.series.frequency.at(one.origins.repeat(self.horizon) - 1) for one in tested]
        actual = np.vstack([one.actual for one in tested])[:, :-1]
        is_taken = "origin" in [*self.settings.by, self.collection.time_name]
        columns = {
            "forecast_origin" if is_taken else "origin": self.collection.times.restore(
                np.concatenate(starts)
            ),
            "horizon": np.tile(steps + 1, len(actual)),
            "actual": actual.ravel(),
        }
        for name in ("mean", "median", "lower", "upper"):
            made = np.vstack([getattr(one.trials[method], name) for one in tested])
            columns[name] = made[:, :-1].ravel()
        owners = np.repeat(list(self._tested), [one.actual[:, :-1].size for one in tested])
        return self.collection.frame(owners, columns, np.concatenate(stamps))

    def extent(self) -> dict[str, int]:
        """How much was tested."""
        return {
            "horizon": self.horizon,
            "origins": sum(len(one.origins) for one in self._tested.values()),
            "tested": len(self._tested),
            "series": self._series_count,
        }

    def example(self) -> dict[str, Any]:
        """The model's latest past forecasts that do not overlap, in the first series."""
        place, tested = next(iter(self._tested.items()))
        rows = [len(tested.origins) - 1]
        for row in reversed(range(rows[0])):
            if tested.origins[row] + self.horizon <= tested.origins[rows[0]]:
                rows.insert(0, row)
        rows, trial = rows[-max(5, 100 // self.horizon) :], tested.trials[MODEL]
        limits = np.array([trial.lower[rows], trial.median[rows], trial.upper[rows]])[..., :-1]
        return {"place": self._chosen[place], "origins": tested.origins[rows], "limits": limits}

    @cached_property
    def _sums(self) -> Floats:
        """(2, methods, scores, horizon + 1): the sums of the losses, and their divisors."""
        sums = np.zeros((2, len(self._methods), len(SCORES), self.horizon + 1))
        for tested in self._tested.values():
            for place, method in enumerate(self._methods):
                sums[:, place] += tested.losses(method)
        return sums


def _scores(sums: Floats, counts: Floats, index: pd.Index) -> pd.DataFrame:
    scores = pd.DataFrame(sums / np.where(counts, counts, np.nan), index, SCORES)
    return scores.assign(
        rmse=np.sqrt(scores["rmse"]), forecasts=counts[:, SCORES.index("coverage")].astype(int)
    )
