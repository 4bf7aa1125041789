"""What every forecaster takes and gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import ConjuraError
from conjura.forecasting.series.series import Series


@dataclass(frozen=True)
class Marginals:
    """Each step's distribution on its own. Steps run along the last axis."""

    mean: Floats
    quantiles: Floats
    """(probabilities, ..., steps)."""


class Predictive(Protocol):
    """The joint distribution of the next steps of one series."""

    def marginals(self, probabilities: Floats) -> Marginals: ...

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


Rolled = Iterator[Marginals | ConjuraError]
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
        """For each series in turn, the forecasts (origins, horizon) from its origins."""
        ...


def one_by_one(method: Callable[[Series, Integers, int, Floats], Marginals]) -> Rolling:
    """For a method that gains nothing from seeing the whole panel."""

    def rolling(panel: Sequence[Origins], horizon: int, probabilities: Floats) -> Rolled:
        for series, steps in panel:
            try:
                yield method(series, steps, horizon, probabilities)
            except ConjuraError as error:
                yield error

    return rolling
