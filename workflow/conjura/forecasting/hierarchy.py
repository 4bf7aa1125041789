"""Series that add up: forecast each series and each sum, and reconcile them path by path.

Every level has its say. Sums show trends and seasons that are lost in the noise of their parts,
and their errors show how far the parts move together.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.errors import ConjuraError
from conjura.core.seeds import stream
from conjura.core.threads import one_thread
from conjura.forecasting.filters import Filters, filterable
from conjura.forecasting.interface import (
    Forecaster,
    Origins,
    Outlier,
    Predictive,
    Rolled,
    StepForecasts,
    drawn_quantiles,
    from_predictives,
    stacked,
)
from conjura.forecasting.series.blanks import fill_blanks
from conjura.forecasting.series.series import Series

_MOST_PATHS, _LEAST_PATHS = 4_000, 400
_PATH_CELLS = 1 << 26
_SHOCKS_COMPARED = 120
_LEAST_ESTABLISHED = 12  # values, or two of the shortest season


@dataclass(frozen=True)
class Reconciled:
    """One series' part of the joint paths."""

    draws: Floats
    """(paths, steps). Row i of every series is the same future."""
    own: Predictive
    """Its forecast before reconciling."""
    is_new: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        return self.own.bounds

    @property
    def outliers(self) -> Sequence[Outlier]:
        return self.own.outliers

    def marginals(self, probabilities: Floats) -> StepForecasts:
        return StepForecasts(self.draws.mean(axis=0), drawn_quantiles(self.draws, probabilities))

    def paths(self, count: int, generator: np.random.Generator) -> Floats:  # noqa: ARG002
        return self.draws[np.arange(count) % len(self.draws)]

    def facts(self) -> Mapping[str, Any]:
        borrowed = {"model_kind": "share", "is_constant": False} if self.is_new else {}
        return {**self.own.facts(), **borrowed}


@dataclass(frozen=True)
class HierarchicalForecaster:
    """For series that share a grid, and end at the same step."""

    base: Forecaster
    seed: int
    most_paths: int = _MOST_PATHS

    @property
    def fact_types(self) -> Mapping[str, str]:
        return self.base.fact_types

    def forecast(
        self, panel: Sequence[Series], horizon: int
    ) -> Iterator[tuple[int, Predictive | ConjuraError]]:
        own = {}
        for place, made in self.base.forecast(panel, horizon):
            if isinstance(made, ConjuraError):
                yield place, made
            else:
                own[place] = made
        if not own:
            return
        places = sorted(own)
        longest = max(len(panel[place].observed()) for place in places)
        old = [place for place in places if not _is_new(panel[place], longest)]
        members = [panel[place] for place in old]
        count = int(
            np.clip(
                _PATH_CELLS // ((len(own) + _SHOCKS_COMPARED) * horizon),
                _LEAST_PATHS,
                self.most_paths,
            )
        )
        limits.require_memory(
            5 * (len(own) + _SHOCKS_COMPARED) * count * horizon,
            "The hierarchy's paths",
            "Ask for a shorter horizon.",
        )
        with one_thread():
            draws = self._reconciled(members, [own[place] for place in old], count, horizon)
        for place, paths in zip(old, draws, strict=True):
            yield place, Reconciled(paths, own[place])
        for place in sorted(set(places) - set(old)):
            yield place, self._borrowed(panel[place], own[place], members, draws)

    def rolling(self, panel: Sequence[Origins], horizon: int, probabilities: Floats) -> Rolled:
        """The whole panel is forecast again from each origin."""
        quick, found = replace(self, most_paths=_LEAST_PATHS), defaultdict(list)
        for back in sorted(
            {len(one.values) - step for one, steps in panel for step in steps}, reverse=True
        ):
            pasts = {i: one.series.before(-back) for i, one in enumerate(panel)}
            places = [i for i, past in pasts.items() if len(past.observed())]
            for number, made in quick.forecast([pasts[i] for i in places], horizon):
                series, steps = panel[places[number]]
                if len(asked := steps[steps == len(series.values) - back]):
                    scored = from_predictives(Origins(series, asked), [made], probabilities)
                    found[places[number]].append(scored)
        return (stacked(found[place]) for place in range(len(panel)))

    def _reconciled(
        self, members: list[Series], own: list[Predictive], count: int, horizon: int
    ) -> Floats:
        """(series, paths, steps): the least change that closes the gaps between sums and parts.

        With C the matrix that sums the series and W their variances, they move by W C' M⁻¹ gap,
        where M = C W C' + diag(C W): a sum is trusted as much as its parts together.
        """
        groups = _groups(members)
        sums = [_sum_of([members[i] for i in group], number) for number, group in enumerate(groups)]
        made = dict(self.base.forecast(sums, horizon))
        kept = {i: one for i in range(len(sums)) if not isinstance(one := made[i], ConjuraError)}
        generator = stream(self.seed, "hierarchy")
        common = generator.standard_normal((count, horizon, _SHOCKS_COMPARED))
        nodes = zip([*members, *(sums[i] for i in kept)], [*own, *kept.values()], strict=True)
        paths = np.array(
            [
                _correlated(one.paths(count, generator), common, series, generator)
                for series, one in nodes
            ]
        )
        parts = paths[: len(members)]
        if not kept:
            return parts
        rows = np.repeat(np.arange(len(kept)), [len(groups[i]) for i in kept])
        columns = np.concatenate([groups[i] for i in kept])
        summing = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(kept), len(members)))
        variances = parts.var(axis=1).mean(axis=1)
        weighted = summing * (variances / (variances.max() or 1) + 1e-12)
        trust = (weighted @ summing.T).toarray() + np.diag(weighted.sum(axis=1))
        gaps = paths[len(members) :].reshape(len(kept), -1) - summing @ parts.reshape(
            len(parts), -1
        )
        moves = (weighted.T @ np.linalg.solve(trust, gaps)).reshape(parts.shape)
        for series, one, part, move in zip(members, own, parts, moves, strict=True):
            if one.bounds[0] == 0 and (part == 0).mean() > 0.05:  # so that no sale stays no sale
                move *= part / np.maximum(part.mean(axis=0), 1e-300)
            part[:] = _allowed(part + move, series, one, generator)
        return parts

    def _borrowed(
        self, series: Series, own: Predictive, members: list[Series], draws: Floats
    ) -> Reconciled:
        """A new series is a share of its nearest siblings, and so takes their season and trend."""
        generator, (_, count, horizon) = stream(self.seed, series.name, "share"), draws.shape
        for depth in reversed(range(len(series.key))):
            if near := [
                i for i, one in enumerate(members) if one.key[:depth] == series.key[:depth]
            ]:
                break
        total = _sum_of([members[i] for i in near], 0).values[-len(series.values) :]
        if len(total) == len(series.values) and (total > 0).all() and series.is_never_negative():
            shares = replace(
                _bare(series, series.values / total), periods=(), holidays=None, declared=(0, None)
            )
            if not isinstance(made := next(self.base.forecast([shares], horizon))[1], ConjuraError):
                paths = made.paths(count, generator) * draws[near].sum(axis=0)
                return Reconciled(_allowed(paths, series, own, generator), own, is_new=True)
        return Reconciled(own.paths(count, generator), own)


def _is_new(series: Series, longest: int) -> bool:
    least = max(2 * min(series.periods, default=1), _LEAST_ESTABLISHED)
    return max(len(series.values), len(series.observed())) < min(least, longest / 2)


def _groups(members: list[Series]) -> list[list[int]]:
    """The series in each sum: under each first few keys, and under each key alone."""
    found: dict[object, list[int]] = defaultdict(list)
    for place, series in enumerate(members):
        for depth, label in enumerate(series.key):
            found["first", series.key[:depth]].append(place)
            found["alone", (depth, label)].append(place)
    return [list(group) for group in dict.fromkeys(map(tuple, found.values())) if len(group) > 1]


def _sum_of(members: list[Series], number: int) -> Series:
    """Before it began, a series counts at its first level, so that its start is no jump."""
    longest = max(members, key=lambda one: len(one.values))
    total, cycle = np.zeros(len(longest.values)), round(min(longest.periods, default=4))
    for one in members:
        values = fill_blanks(one.values, one.periods)
        total += np.pad(values, (len(total) - len(values), 0), "mean", stat_length=cycle)
    summed = replace(_bare(longest, total), name=f"sum {number}")
    if not all(one.is_never_negative() for one in members):
        summed = replace(summed, declared=(-np.finfo(float).max, None))
    shapes = {(tuple(one.regressor_names), one.regressors.shape) for one in members}
    if len(shapes) > 1:
        return summed
    regressors = np.mean([one.regressors for one in members], axis=0)
    return replace(summed, regressors=regressors, regressor_names=longest.regressor_names)


def _bare(series: Series, values: Floats) -> Series:
    """Other values on the same grid."""
    none = series.regressors[:, :0]
    return replace(
        series, values=values, regressors=none, regressor_names=[], declared=(None, None)
    )


def _correlated(
    paths: Floats, common: Floats, series: Series, generator: np.random.Generator
) -> Floats:
    """Reorder each step's draws, so that series move together as their past shocks did."""
    values = fill_blanks(series.values, series.periods)
    seasons = filterable(series.periods, len(values))[:1]
    filters = Filters.crossing((1, *seasons), [[(1, 0.7)], *[[(1, 0.85)]] * len(seasons)])
    shocks = filters.apply(values, 1).values[0, filters.first_steps()[0] :][-_SHOCKS_COMPARED:]
    shocks = shocks - shocks.mean() if len(shocks) > 2 else 0 * shocks
    if shocks.any():
        scores = common[..., -len(shocks) :] @ (shocks / np.linalg.norm(shocks))
    else:
        scores = generator.standard_normal(paths.shape)
    ranks = paths - paths.mean(axis=0)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-300)
    along = ranks.T @ ranks
    np.fill_diagonal(along, 1 + 1e-6)
    order = np.argsort(np.linalg.cholesky(along) @ scores.T, axis=1)
    reordered = np.empty(order.shape)
    np.put_along_axis(reordered, order, np.sort(paths.T, axis=1), 1)
    return reordered.T


def _allowed(
    paths: Floats, series: Series, own: Predictive, generator: np.random.Generator
) -> Floats:
    """Within the bounds, and whole if it counts. Rounding at random keeps the mean."""
    whole = np.floor(paths + generator.random(paths.shape)) if series.is_count() else paths
    return np.asarray(whole.clip(*own.bounds))
