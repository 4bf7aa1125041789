"""A forecast with all that can be asked of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import ConjuraError, SettingsError
from conjura.core.seeds import stream
from conjura.display.chart import Chart
from conjura.display.digits import count, percent
from conjura.display.displayed import Charts, Displayed
from conjura.forecasting import charts, words
from conjura.forecasting.autoregression.forecaster import Fitted, Simulation
from conjura.forecasting.facts import Found, facts, found_in
from conjura.forecasting.panel import Progress, predict, quietly
from conjura.forecasting.predictive import Predictive
from conjura.forecasting.series.rows import extended
from conjura.forecasting.series.series import Collection, Series, split
from conjura.forecasting.series.times import Stamps
from conjura.forecasting.settings import Forecasting, Window, spans

DRAWS = 4_000
"""The number of paths behind a total or a chance."""


class Outlook(Displayed):
    """The joint distribution of the next steps of each series. `conjura.outlook` makes one."""

    def __init__(
        self,
        collection: Collection,
        settings: Forecasting,
        horizon: int,
        level: float = 0.95,
        seed: int = 0,
        progress: Progress = quietly,
        fitted: Fitted | None = None,
    ) -> None:
        """`fitted` is the fit of a lone series, if that is at hand."""
        self.horizon = limits.require_count("horizon", horizon, most=limits.HORIZON)
        self.level = limits.require_level(level)
        self.seed = limits.require_count("seed", seed, least=0)
        limits.require_memory(
            20 * self.horizon * len(collection.members),
            "The forecast",
            "Ask for a shorter horizon.",
        )
        self.collection, self.settings = collection, settings
        self.results: Sequence[Predictive | ConjuraError] = (
            [fitted.ahead(self.horizon)]
            if fitted
            else predict(collection, settings, self.horizon, self.seed, progress)
        )
        pairs = enumerate(zip(collection.members, self.results, strict=True))
        self._made: dict[int, tuple[Series, Predictive]] = {
            place: (series, result)
            for place, (series, result) in pairs
            if isinstance(series, Series) and not isinstance(result, ConjuraError)
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `by` and time columns, then mean, median, lower and upper."""
        each = [one.marginals(self._probabilities) for _, one in self._made.values()]
        columns = [np.vstack([one.mean, one.quantiles]) for one in each]
        return self._by_step(["mean", "median", "lower", "upper"], columns)

    @cached_property
    def facts(self) -> pd.DataFrame:
        """One row per series: its size, missing values, step and seasons, and what was found."""
        return facts(self.collection, self._found, self.settings)

    @property
    def delivered(self) -> Integers:
        """The rows of `facts` whose series have a forecast."""
        return np.array(list(self._made), np.intp)

    @property
    def failures(self) -> dict[str, str]:
        """Why each series that has no forecast has none."""
        named = zip(self.collection.names, self.results, strict=True)
        return {name: str(result) for name, result in named if isinstance(result, ConjuraError)}

    @property
    def warnings(self) -> list[str]:
        found = {self.collection.names[place]: self._found[place] for place in self._made}
        return words.warnings(found, self.settings)

    @property
    def notes(self) -> list[str]:
        return words.notes(self.facts, self.settings)

    def quantiles(self, probabilities: float | Sequence[float]) -> pd.DataFrame:
        """Each step's quantiles, in columns such as `q0.9`."""
        asked = np.unique(probabilities)
        if not (len(asked) and asked.dtype.kind == "f" and 0 < asked[0] <= asked[-1] < 1):
            raise SettingsError(f"Quantiles lie between 0 and 1, such as 0.9, not {probabilities}.")
        columns = [one.marginals(asked).quantiles for _, one in self._made.values()]
        return self._by_step([f"q{p}" for p in asked], columns)

    def paths(self, n: int = 1000) -> pd.DataFrame:
        """`n` joint draws of all steps, as columns `path1`, `path2`, …; series are independent."""
        n = limits.require_count("n", n, most=limits.PATHS)
        limits.require_memory(3 * n * self.horizon * len(self._made), "The paths", "Ask for fewer.")
        columns = list(self._paths(n))
        return self._by_step([f"path{i + 1}" for i in range(n)], columns)

    def total(
        self, window: Window = None, *, above: float | None = None, below: float | None = None
    ) -> pd.DataFrame:
        """The sum over all steps, over each run of `window` steps, or over steps (first, last).

        With `above` or `below`, the column `chance` holds the probability of passing it.
        """
        firsts, lasts = np.array(spans(window, self.horizon)).T - 1
        means = self.table["mean"].to_numpy().reshape(-1, self.horizon)
        has_threshold = above is not None or below is not None
        names = ["mean", "median", "lower", "upper", *["chance"] * has_threshold]
        blocks = [np.empty((len(names), 0))]
        for mean, paths in zip(means, self._paths(DRAWS), strict=True):
            steps = np.vstack([mean, paths])[:, : lasts[-1] + 1]
            sums = np.add.reduceat(steps, firsts, axis=1)
            chance = [_passes(sums[1:], above, below).mean(axis=0)] if has_threshold else []
            blocks.append(
                np.vstack([sums[0], np.quantile(sums[1:], self._probabilities, 0), *chance])
            )
        restore = self.collection.times.restore
        columns = {"first": restore(self._stamps(firsts)), "last": restore(self._stamps(lasts))}
        columns |= zip(names, np.hstack(blocks), strict=True)
        return self.collection.frame(np.repeat(self.delivered, len(firsts)), columns)

    def chance(self, *, above: float | None = None, below: float | None = None) -> pd.DataFrame:
        """The probability of passing a threshold at each step, and at least once by then."""
        if above is None and below is None:
            raise SettingsError("Give a threshold: above, below, or both.")
        passed = (_passes(paths, above, below) for paths in self._paths(DRAWS))
        columns = [np.mean([one, np.logical_or.accumulate(one, 1)], axis=1) for one in passed]
        return self._by_step(["chance", "chance_by_then"], columns)

    def posterior(self) -> pd.DataFrame:
        """Term, mean, sd, lower and upper: of the coefficients, or if automatic, of each step."""
        if self.settings.lags is not None:
            columns = ["term", "mean", "sd", "lower", "upper"]
            return self._by_fit(
                lambda fit: fit.posterior.summary(self.level).reset_index(), columns
            )
        table = self.table
        columns_of_steps = {
            "term": [
                f"{self.settings.value} {at}" for at in words.at(table[self.collection.time_name])
            ],
            "mean": table["mean"],
            "sd": np.ravel([paths.std(axis=0) for paths in self._paths(DRAWS)]),
            "lower": table["lower"],
            "upper": table["upper"],
        }
        return self.collection.frame(np.repeat(self.delivered, self.horizon), columns_of_steps)

    def lag_order(self) -> pd.DataFrame:
        """For an explicit model, the posterior probability of each order up to its own."""
        if self.settings.lags is None:
            raise SettingsError("The posterior over lag order is for an explicit model. Give lags.")
        return self._by_fit(Fitted.lag_order, ["order", "probability"])

    def update(self, more: Any, future: pd.DataFrame | None = None) -> "Outlook":
        """The outlook after these new rows, as if they had been in the table all along."""
        table = extended(self.collection.table, more, self.settings, has_values=True)
        if future is not None:
            table = extended(table, future, self.settings, has_values=False)
        collection = split(table, self.settings)
        return Outlook(collection, self.settings, self.horizon, self.level, self.seed).checked()

    def checked(self) -> "Outlook":
        """Itself, unless no series at all could be forecast."""
        if not self._made:
            self.collection.give_up(self.results[0])
        return self

    def fan(self, labels: Mapping[str, str], series_count: int) -> Chart:
        """The fan chart of the first few series."""
        probabilities = charts.fan_probabilities(self.level)
        shown = list(self._made.values())[: charts.MOST_SERIES]
        fans = [(series, one.marginals(probabilities).quantiles) for series, one in shown]
        axes = charts.Axes.of(self.collection, self.settings, labels)
        return charts.fan_chart(axes, fans, self.level, series_count)

    @cached_property
    def _found(self) -> list[Found]:
        return list(map(found_in, self.collection.members, self.results))

    @property
    def _probabilities(self) -> Floats:
        return np.divide([1, 1 - self.level, 1 + self.level], 2)

    def _paths(self, n: int) -> Iterator[Floats]:
        for series, one in self._made.values():
            yield one.paths(n, stream(self.seed, series.name, "paths"))

    def _stamps(self, steps: Integers) -> Stamps:
        found: dict[tuple[int, int], Stamps] = {}  # series often share their clock
        stamps = [self.collection.times.stamps[:0]]
        for series, _ in self._made.values():
            if (key := (id(series.clock), len(series.values))) not in found:
                found[key] = series.clock.at(len(series.values) + steps)
            stamps.append(found[key])
        return np.concatenate(stamps)

    def _by_step(self, names: list[str], blocks: list[Floats]) -> pd.DataFrame:
        """A table from one block (names, horizon) per series."""
        columns = dict(zip(names, np.hstack([np.empty((len(names), 0)), *blocks]), strict=True))
        stamps = self._stamps(np.arange(self.horizon))
        return self.collection.frame(np.repeat(self.delivered, self.horizon), columns, stamps)

    def _by_fit(self, describe: Callable[[Fitted], pd.DataFrame], names: list[str]) -> pd.DataFrame:
        parts = [describe(one.fitted) for one in self.results if isinstance(one, Simulation)]
        joined = pd.concat(parts or [pd.DataFrame(columns=names)], ignore_index=True)
        owners = np.repeat(self.delivered, np.array([len(part) for part in parts], np.intp))
        return self.collection.frame(owners, {name: joined[name] for name in names})

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = (
            f"Forecast of {self.settings.value}, {count(self.horizon, 'step')} ahead, with "
            f"{percent(self.level)} intervals"
        )
        doubts = [*self.warnings, *words.failures(self.facts, self.settings)[:5]]
        return "\n".join([heading, *self.notes, *(f"Warning: {d}" for d in doubts)]), self.table

    def _charts(self) -> Charts:
        return {"forecast": lambda: self.fan({}, len(self._made))}


def _passes(values: Floats, above: float | None, below: float | None) -> Mask:
    for threshold in (above or 0, below or 0):
        if not isinstance(threshold, Real) or np.isnan(threshold):
            raise SettingsError(f"A threshold must be a number, not {threshold!r}.")
    return (values > (np.inf if above is None else above)) | (
        values < (-np.inf if below is None else below)
    )
