"""What every forecaster takes and gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import ConjuraError
from conjura.core.seeds import stream
from conjura.forecasting.series.series import Series

_TOTAL_PATHS = 500


@dataclass(frozen=True)
class StepForecasts:
    """Each step's distribution on its own. Steps run along the last axis."""

    mean: Floats
    quantiles: Floats
    """(probabilities, ..., steps)."""


class Outlier(NamedTuple):
    """A step of the past that was discounted, or at which the level broke."""

    step: int
    kind: str


class Predictive(Protocol):
    """The joint distribution of the next steps of one series."""

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest value that it allows, as declared or guessed."""
        ...

    @property
    def outliers(self) -> Sequence[Outlier]: ...

    def marginals(self, probabilities: Floats) -> StepForecasts: ...

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        """Joint draws of all the steps: (count, steps)."""
        ...

    def facts(self) -> Mapping[str, Any]:
        """What the model found, by the columns of `Forecaster.fact_types`."""
        ...


class Origins(NamedTuple):
    """Where the past forecasts of a series start. Origin t knows only the steps before t."""

    series: Series
    steps: Integers


Rolled = Iterator[StepForecasts | ConjuraError]
Rolling = Callable[[Sequence[Origins], int, Floats], Rolled]
"""`Forecaster.rolling`, which is all that a baseline has."""


class Forecaster(Protocol):
    """A model for each series of a panel. One that fails gets its error, and spoils no other."""

    @property
    def fact_types(self) -> Mapping[str, str]:
        """The dtype of each column that it adds to the table of series."""
        ...

    def forecast(
        self, panel: Sequence[Series], horizon: int
    ) -> Iterator[tuple[int, Predictive | ConjuraError]]:
        """Each series' place in the panel and its forecast, in any order."""
        ...

    def rolling(self, panel: Sequence[Origins], horizon: int, probabilities: Floats) -> Rolled:
        """For each series in turn, forecasts (origins, horizon + 1): each step, then their sum."""
        ...


def one_by_one(method: Callable[[Series, Integers, int, Floats], StepForecasts]) -> Rolling:
    """For a method that gains nothing from seeing the whole panel."""

    def rolling(panel: Sequence[Origins], horizon: int, probabilities: Floats) -> Rolled:
        for series, steps in panel:
            try:
                yield method(series, steps, horizon, probabilities)
            except ConjuraError as error:
                yield error

    return rolling


def from_predictives(
    origins: Origins, made: Sequence[Predictive | ConjuraError], probabilities: Floats
) -> StepForecasts | ConjuraError:
    """One series' rolling forecasts, from a whole forecast at each origin."""
    parts: list[StepForecasts | ConjuraError] = []
    for step, one in zip(origins.steps, made, strict=True):
        if isinstance(one, ConjuraError):
            return one
        each = one.marginals(probabilities)
        totals = one.paths(_TOTAL_PATHS, stream(0, origins.series.name, step)).sum(axis=1)
        quantiles = np.column_stack([each.quantiles, drawn_quantiles(totals, probabilities)])
        parts.append(StepForecasts(with_total(each.mean)[None], quantiles[:, None]))
    return stacked(parts)


def stacked(parts: Sequence[StepForecasts | ConjuraError]) -> StepForecasts | ConjuraError:
    """The rolling forecasts from several runs of origins, or the first error."""
    made = [one for one in parts if isinstance(one, StepForecasts)]
    if len(made) < len(parts):
        return next(one for one in parts if isinstance(one, ConjuraError))
    return StepForecasts(
        np.vstack([one.mean for one in made]), np.hstack([one.quantiles for one in made])
    )


def with_total(steps: Floats) -> Floats:
    """With their sum as one more step."""
    return np.concatenate([steps, steps.sum(axis=-1, keepdims=True)], axis=-1)


def variances(response: Floats) -> Floats:
    """Of each step and of their sum, from the response (..., steps) to one shock."""
    total = np.square(response.cumsum(axis=-1)).sum(axis=-1, keepdims=True)
    return np.concatenate([np.square(response).cumsum(axis=-1), total], axis=-1)


def drawn_quantiles(draws: Floats, probabilities: Floats) -> Floats:
    """Along the first axis. Each is one of the draws, so those of counts are whole."""
    return np.quantile(draws, probabilities, axis=0, method="inverted_cdf")
