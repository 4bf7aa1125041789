"""The automatic forecaster: batch the series of one shape, and give each its kind of model."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import pyarrow as pa

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.errors import ConjuraError
from conjura.core.threads import one_thread
from conjura.forecasting.adjustment.history import History, adjust
from conjura.forecasting.adjustment.outliers import Event
from conjura.forecasting.automatic.candidates import TRAITS
from conjura.forecasting.automatic.continuous import forecast_continuous
from conjura.forecasting.automatic.counts import forecast_counts, kind_of
from conjura.forecasting.automatic.distributions import (
    Hurdle,
    NegativeBinomialCounts,
    ScaledStudent,
)
from conjura.forecasting.interface import Origins, Outlier, Rolled, StepForecasts, from_predictives
from conjura.forecasting.series.series import Series

_BATCH_CELLS = 1 << 20
_ROLLED_STEPS = 1 << 18  # of all the pasts that are forecast together
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class AutomaticForecast:
    distribution: ScaledStudent | NegativeBinomialCounts | Hurdle
    found: Mapping[str, Any]
    outliers: Sequence[Outlier] = ()

    @property
    def bounds(self) -> tuple[float, float]:
        return self.distribution.bounds

    def marginals(self, probabilities: Floats) -> StepForecasts:
        return self.distribution.marginals(probabilities)

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        return self.distribution.paths(count, generator)

    def facts(self) -> Mapping[str, Any]:
        return self.found


class AutomaticForecaster:
    fact_types: ClassVar[Mapping[str, str]] = {
        "model_kind": "str",
        "is_constant": "boolean",
        "n_outliers": "Int64",
        "effects_found": "str",
        "box_cox_power": "float64",
        **dict.fromkeys([*TRAITS, "direct_weight"], "float64"),
    }

    def forecast(
        self, panel: Sequence[Series], horizon: int
    ) -> Iterator[tuple[int, AutomaticForecast | ConjuraError]]:
        histories = {}
        for place, series in enumerate(panel):
            try:
                history = History.of(series, horizon)
            except ConjuraError as error:
                yield place, error
                continue
            least, most = np.nanmin(history.values), np.nanmax(history.values)
            # That nothing has sold yet does not mean that nothing can.
            if least < most or (most == 0 and kind_of(history) == "counts"):
                histories[place] = history
            else:
                constant = ScaledStudent.constant(history.values[-1], horizon, series.bounds)
                yield place, _described(constant, history, [], model_kind="constant")
        batches = list(_batches(histories))

        def run(batch: tuple[str, list[int]]) -> Sequence[AutomaticForecast | ConjuraError]:
            try:
                return _forecast(batch[0], [histories[place] for place in batch[1]], horizon)
            except ConjuraError as error:
                return [error] * len(batch[1])

        # Arrow's count of cores heeds OMP_NUM_THREADS, which the workflow sets to 1.
        with one_thread(), ThreadPoolExecutor(pa.cpu_count()) as pool:
            for (_, places), made in zip(batches, pool.map(run, batches), strict=True):
                yield from zip(places, made, strict=True)

    def rolling(self, panel: Sequence[Origins], horizon: int, probabilities: Floats) -> Rolled:
        """A whole new forecast from each origin."""
        sizes = np.cumsum([steps.sum() for _, steps in panel]) // _ROLLED_STEPS
        for some in _grouped(range(len(panel)), sizes.item).values():
            pasts = [panel[i].series.before(step) for i in some for step in panel[i].steps]
            made = dict(self.forecast(pasts, horizon))
            results = (made[place] for place in range(len(pasts)))
            for i in some:
                yield from_predictives(
                    panel[i], [next(results) for _ in panel[i].steps], probabilities
                )


def _grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> dict[Any, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _batches(histories: Mapping[int, History]) -> Iterator[tuple[str, list[int]]]:
    """The kind of model and the places of series that share a shape, as many as stay in cache."""

    def shape(place: int) -> Hashable:
        one = histories[place]
        return kind_of(one), len(one.values), one.periods, one.ahead

    for (kind, steps, _, ahead), places in _grouped(histories, shape).items():
        size = max(_BATCH_CELLS // (300 * (steps + ahead)), 1)
        for first in range(0, len(places), size):
            yield kind, places[first : first + size]


def _forecast(kind: str, batch: list[History], horizon: int) -> list[AutomaticForecast]:
    first = batch[0]
    limits.require_memory(
        600 * min(len(first.values), first.reach) + 4_000 * first.ahead,
        "The automatic forecast",
        "Offer a shorter period.",
    )
    if kind != "continuous":
        return [
            _described(
                distribution, one, events, model_kind=kind, effects_found=", ".join(effects) or None
            )
            for one, (distribution, events, effects) in zip(
                batch, forecast_counts(batch, kind, horizon), strict=True
            )
        ]
    adjusted, made = adjust(batch), {}
    for places in _grouped(range(len(batch)), lambda place: adjusted[place].ahead).values():
        forecasts = forecast_continuous([adjusted[place] for place in places], horizon)
        for place, (distribution, weights) in zip(places, forecasts, strict=True):
            one = adjusted[place]
            effects = ", ".join(one.effects.found) if one.effects else ""
            found = {"effects_found": effects or None, "box_cox_power": one.scale.power, **weights}
            made[place] = _described(
                distribution, one.history, one.events, model_kind=kind, **found
            )
    return [made[place] for place in range(len(batch))]


def _described(
    distribution: ScaledStudent | NegativeBinomialCounts | Hurdle,
    history: History,
    events: list[Event],
    **found: Any,
) -> AutomaticForecast:
    kinds = {
        step: event.kind
        for event in [*events, *history.closures]
        for step in range(history.start + event.first, history.start + event.end)
        if not np.isnan(history.series.values[step])
    }
    found |= {"is_constant": found["model_kind"] == "constant", "n_outliers": len(kinds)}
    return AutomaticForecast(
        distribution, found, [Outlier(*pair) for pair in sorted(kinds.items())]
    )
