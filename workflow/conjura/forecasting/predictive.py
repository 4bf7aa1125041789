"""What every model of a series gives: the distribution of its next steps."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from conjura.core.arrays import Floats


@dataclass(frozen=True)
class Predictions:
    """Each step's distribution on its own. Steps run along the last axis."""

    mean: Floats
    quantiles: Floats
    """(probabilities, ..., steps)."""


class Predictive(Protocol):
    def marginals(self, probabilities: Floats) -> Predictions: ...

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        """Joint draws of all the steps: (count, steps)."""
        ...
