"""The forecasts of a table's series, and every table of numbers that follows from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import ConjuraError, SettingsError, suggest, warn
from conjura.core.progress import Progress, quietly
from conjura.core.seeds import stream
from conjura.forecasting.autoregression.fit import FittedLags, Simulation
from conjura.forecasting.facts import facts
from conjura.forecasting.interface import Predictive, drawn_quantiles
from conjura.forecasting.panel import forecaster_for, predict
from conjura.forecasting.series.collection import Collection, owners_of
from conjura.forecasting.series.series import MANY_ZEROS, Series
from conjura.forecasting.series.times import Stamps, prepositional
from conjura.forecasting.settings import Forecasting, Window, spans

DRAWS = 4_000
"""The number of paths behind a total or a chance."""
_ESTIMATES = ["mean", "median", "lower", "upper"]
MOST_FANS = 6
INNER = 0.5
"""The probability of a fan's darker band."""


class Forecasts:
    """The joint distribution of the next steps of each series."""

    def __init__(
        self,
        collection: Collection,
        settings: Forecasting,
        horizon: int,
        level: float = 0.95,
        seed: int = 0,
        progress: Progress = quietly,
    ) -> None:
        self.horizon = limits.require_count("horizon", horizon, most=limits.HORIZON)
        self.level = limits.require_level(level)
        self.seed = limits.require_count("seed", seed, least=0)
        limits.require_memory(
            20 * self.horizon * len(collection.members),
            "The forecast",
            "Ask for a shorter horizon.",
        )
        self.collection, self.settings = collection, settings
        self._forecaster = forecaster_for(settings, self.seed)
        self.results = predict(collection, self._forecaster, self.horizon, progress)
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
        return self._by_step(_ESTIMATES, columns)

    @cached_property
    def facts(self) -> pd.DataFrame:
        """One row per series: its size, missing values, step and seasons, and what was found."""
        return facts(self.collection, self.results, self._forecaster)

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
    def outliers(self) -> pd.DataFrame:
        """The past values that were discounted, or at which the level broke, and `treated_as`."""
        owners, stamps, values, kinds = [], [self.collection.times.stamps[:0]], [], []
        for place, (series, one) in self._made.items():
            if steps := [outlier.step for outlier in one.outliers]:
                owners += [place] * len(steps)
                stamps.append(series.frequency.at(np.array(steps)))
                values += series.values[steps].tolist()
                kinds += [outlier.kind for outlier in one.outliers]
        columns = {
            self.settings.value: np.array(values, float),
            "treated_as": pd.array(kinds, "str"),
        }
        return self.collection.frame(np.array(owners, np.intp), columns, np.concatenate(stamps))

    def aggregate(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """The forecasts of sums of series. It needs `hierarchy`.

        Parameters
        ----------
        by
            Some of the `by` columns. Series that agree in them are summed; with none, all are.

        Returns
        -------
        pandas.DataFrame
            Those columns and the time, then mean, median, lower and upper.
        """
        names = [by] if isinstance(by, str) else list(by)
        if not self.settings.hierarchy:
            raise SettingsError(
                "Sums of series need to know how they move together. Set hierarchy."
            )
        for name in set(names) - set(self.settings.by):
            raise SettingsError(f"{name!r} is not among `by`. {suggest(name, self.settings.by)}")
        keys = self.collection.keys.iloc[self.delivered]
        owners = owners_of(keys, names)
        sums: dict[int, Floats] = {}
        for owner, paths in zip(owners.tolist(), self._paths(DRAWS), strict=True):
            sums[owner] = sums.get(owner, 0) + paths
        means = self.table["mean"].to_numpy().reshape(-1, self.horizon)
        blocks = [
            np.vstack(
                [
                    means[owners == owner].sum(axis=0),
                    drawn_quantiles(sums[owner], self._probabilities),
                ]
            )
            for owner in sorted(sums)
        ]
        firsts = np.unique(owners, return_index=True)[1]
        stamps = self._stamps(np.arange(self.horizon)).reshape(-1, self.horizon)[firsts].ravel()
        columns = dict(zip(_ESTIMATES, np.hstack(blocks), strict=True))
        return replace(self.collection, keys=keys[names]).frame(
            firsts.repeat(self.horizon), columns, stamps
        )

    def quantiles(self, probabilities: float | Sequence[float]) -> pd.DataFrame:
        """Each step's quantiles.

        Parameters
        ----------
        probabilities
            One or more numbers between 0 and 1.

        Returns
        -------
        pandas.DataFrame
            The `by` and time columns, and a column such as `q0.9` for each probability.
        """
        asked = _probabilities_in(probabilities)
        columns = [one.marginals(asked).quantiles for _, one in self._made.values()]
        return self._by_step([f"q{p}" for p in asked], columns)

    def paths(self, n: int = 1000) -> pd.DataFrame:
        """Joint draws of all the steps ahead.

        Parameters
        ----------
        n
            The number of draws.

        Returns
        -------
        pandas.DataFrame
            The `by` and time columns, then `path1`, `path2` and so on.
        """
        n = limits.require_count("n", n, most=limits.PATHS)
        limits.require_memory(3 * n * self.horizon * len(self._made), "The paths", "Ask for fewer.")
        columns = list(self._paths(n))
        return self._by_step([f"path{i + 1}" for i in range(n)], columns)

    def total(
        self,
        window: Window = None,
        *,
        quantiles: float | Sequence[float] = (),
        above: float | None = None,
        below: float | None = None,
    ) -> pd.DataFrame:
        """The distribution of each series' sum over several steps.

        Parameters
        ----------
        window
            A length, for each run of so many steps; or (first, last), counted from 1. By
            default, all the steps.
        quantiles
            More quantiles of the sum, for columns such as `q0.95`.
        above, below
            A threshold for the sum. The column `chance` is then the probability of passing it.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, the first and last time, and mean, median, lower and upper.
        """
        firsts, lasts = np.array(spans(window, self.horizon)).T - 1
        means = self.table["mean"].to_numpy().reshape(-1, self.horizon)
        has_threshold = above is not None or below is not None
        asked = _probabilities_in(quantiles) if np.size(quantiles) else np.zeros(0)
        names = [*_ESTIMATES, *(f"q{p}" for p in asked), *["chance"] * has_threshold]
        blocks = [np.empty((len(names), 0))]
        for mean, paths in zip(means, self._paths_past(above, below), strict=True):
            steps = np.vstack([mean, paths])[:, : lasts[-1] + 1]
            sums = np.add.reduceat(steps, firsts, axis=1)
            chance = [_passes(sums[1:], above, below).mean(axis=0)] if has_threshold else []
            method: Any = "inverted_cdf" if (paths % 1 == 0).all() else "linear"
            found = np.quantile(sums[1:], [*self._probabilities, *asked], 0, method=method)
            blocks.append(np.vstack([sums[0], found, *chance]))
        restore = self.collection.times.restore
        columns = {"first": restore(self._stamps(firsts)), "last": restore(self._stamps(lasts))}
        columns |= zip(names, np.hstack(blocks), strict=True)
        return self.collection.frame(np.repeat(self.delivered, len(firsts)), columns)

    def chance(self, *, above: float | None = None, below: float | None = None) -> pd.DataFrame:
        """The probability of passing a threshold at each step, and at least once by then.

        Parameters
        ----------
        above, below
            The threshold. With both, a value passes if it lies outside them.

        Returns
        -------
        pandas.DataFrame
            The `by` and time columns, `chance` and `chance_by_then`.
        """
        if above is None and below is None:
            raise SettingsError("Give a threshold: above, below, or both.")
        passed = (_passes(paths, above, below) for paths in self._paths_past(above, below))
        columns = [np.mean([one, np.logical_or.accumulate(one, 1)], axis=1) for one in passed]
        return self._by_step(["chance", "chance_by_then"], columns)

    def posterior(self) -> pd.DataFrame:
        """The posterior of each coefficient, or for the automatic model, of each step ahead.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, then term, mean, sd, lower and upper.
        """
        if self.settings.is_explicit():
            columns = ["term", "mean", "sd", "lower", "upper"]
            return self._by_fit(
                lambda fit: fit.posterior.summary(self.level).reset_index(), columns
            )
        table = self.table
        columns_of_steps = {
            "term": [
                f"{self.settings.value} {at}"
                for at in prepositional(table[self.collection.time_name])
            ],
            "mean": table["mean"],
            "sd": np.ravel([paths.std(axis=0) for paths in self._paths(DRAWS)]),
            "lower": table["lower"],
            "upper": table["upper"],
        }
        return self.collection.frame(np.repeat(self.delivered, self.horizon), columns_of_steps)

    def lag_order(self) -> pd.DataFrame:
        """For an explicit model, the posterior probability of each order up to its own.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, `order` and `probability`.
        """
        if not self.settings.is_explicit():
            raise SettingsError("The posterior over lag order is for an explicit model. Give lags.")
        return self._by_fit(FittedLags.lag_order, ["order", "probability"])

    def checked(self) -> Self:
        """Itself, unless no series at all could be forecast."""
        if not self._made:
            self.collection.give_up(self.results[0])
        return self

    def fans(self) -> list[dict[str, Any]]:
        """For the first few series: what a fan chart draws. The quantiles end with the median."""
        probabilities = np.divide([1 - self.level, 1 + self.level, 1 - INNER, 1 + INNER, 1], 2)
        return [
            {"place": place, "outliers": list(one.outliers), **asdict(one.marginals(probabilities))}
            for place, (_, one) in list(self._made.items())[:MOST_FANS]
        ]

    @property
    def _probabilities(self) -> Floats:
        return np.divide([1, 1 - self.level, 1 + self.level], 2)

    def _paths(self, n: int) -> Iterator[Floats]:
        for series, one in self._made.values():
            yield one.paths(n, stream(self.seed, series.name, "paths"))

    def _paths_past(self, above: float | None, below: float | None) -> Iterator[Floats]:
        """Paths that no guessed bound keeps from a threshold."""
        _passes(np.zeros(0), above, below)
        is_asked = (below is not None and below <= 0) or (above is not None and above < 0)
        if not is_asked or self.settings.bounds[0] is not None:
            return self._paths(DRAWS)
        floored = {
            place: series for place, (series, one) in self._made.items() if one.bounds[0] == 0
        }
        if not floored:
            return self._paths(DRAWS)
        if self.settings.hierarchy or any(
            (one.observed() == 0).mean() >= MANY_ZEROS for one in floored.values()
        ):
            raise SettingsError(
                "The values look like counts or amounts, so the forecast was kept from going below "
                "zero, and cannot give that chance. Set bounds: [0, null] if they never can, or a "
                "lower bound under zero if they can. For exactly zero, ask for below 0.5."
            )
        warn(
            "The forecast is kept at or above zero, which is a guess. This chance is from one that "
            "is not. Set bounds to say which holds."
        )
        members = list(self.collection.members)
        for place, series in floored.items():
            members[place] = replace(series, declared=(-np.finfo(float).max, series.declared[1]))
        collection = replace(self.collection, members=members)
        return Forecasts(collection, self.settings, self.horizon, self.level, self.seed)._paths(
            DRAWS
        )

    def _stamps(self, steps: Integers) -> Stamps:
        found: dict[tuple[int, int], Stamps] = {}  # series often share their clock
        stamps = [self.collection.times.stamps[:0]]
        for series, _ in self._made.values():
            if (key := (id(series.frequency), len(series.values))) not in found:
                found[key] = series.frequency.at(len(series.values) + steps)
            stamps.append(found[key])
        return np.concatenate(stamps)

    def _by_step(self, names: list[str], blocks: list[Floats]) -> pd.DataFrame:
        """A table from one block (names, horizon) per series."""
        columns = dict(zip(names, np.hstack([np.empty((len(names), 0)), *blocks]), strict=True))
        stamps = self._stamps(np.arange(self.horizon))
        return self.collection.frame(np.repeat(self.delivered, self.horizon), columns, stamps)

    def _by_fit(
        self, describe: Callable[[FittedLags], pd.DataFrame], names: list[str]
    ) -> pd.DataFrame:
        parts = [describe(one.fitted) for one in self.results if isinstance(one, Simulation)]
        joined = pd.concat(parts or [pd.DataFrame(columns=names)], ignore_index=True)
        owners = np.repeat(self.delivered, np.array([len(part) for part in parts], np.intp))
        return self.collection.frame(owners, {name: joined[name] for name in names})


def _probabilities_in(probabilities: float | Sequence[float]) -> Floats:
    asked = np.unique(probabilities)
    if not (len(asked) and asked.dtype.kind == "f" and 0 < asked[0] <= asked[-1] < 1):
        raise SettingsError(f"Quantiles lie between 0 and 1, such as 0.9, not {probabilities}.")
    return asked


def _passes(values: Floats, above: float | None, below: float | None) -> Mask:
    for threshold in (above or 0, below or 0):
        if not isinstance(threshold, Real) or np.isnan(threshold):
            raise SettingsError(f"A threshold must be a number, not {threshold!r}.")
    return (values > (np.inf if above is None else above)) | (
        values < (-np.inf if below is None else below)
    )
