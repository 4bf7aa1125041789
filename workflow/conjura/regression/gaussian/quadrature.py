"""Quadrature in one variable: the trapezoid rule, on an even grid laid where the mass is.

For a smooth density that dies away at both ends, its error falls exponentially with the step.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats, Integers

DEPTH = 25.0
"""Nodes whose log density is this far below the peak are left out."""

_FIRST_STEP, _FIRST_NODES = 1.0, 64
_WIDEST_STEP, _FINEST_STEP = 0.125, 1e-9
_MOST_NODES, _MOST_PEAKS = 5_000, 8
_MOST_BEND = 0.25  # the second difference at the peak: a step of half an sd


@dataclass(frozen=True)
class QuadratureGrid:
    nodes: Floats
    weights: Floats
    """Each node's share of the integral."""
    step: float
    log_integral: float
    numbers: Integers
    """Each node's place on the unbroken grid; there is a gap between distant peaks."""

    def coarse(self) -> tuple[Floats, Floats]:
        """Every second node and its weight, which still give expectations to about 1e-8."""
        keep = (self.numbers - self.numbers[self.weights.argmax()]) % 2 == 0
        return self.nodes[keep], self.weights[keep] / self.weights[keep].sum()


def integrate(
    log_density: Callable[[Floats], Floats], near: float, tilt: float = 0
) -> QuadratureGrid:
    """Integrate exp(log_density(t)), whose peaks lie within 64 of `near`.

    The grid also covers the density times exp(tilt · t), for the sake of that moment.
    """
    step, numbers = _FIRST_STEP, np.arange(-_FIRST_NODES, _FIRST_NODES + 1)
    while True:
        nodes = near + step * numbers
        with np.errstate(over="ignore"):
            heights = np.maximum(log_density(nodes), -1e300)
        tilted = heights + tilt * nodes
        keep = (heights > heights.max() - DEPTH) | (tilted >= tilted.max() - DEPTH)
        top = min(max(int(heights.argmax()), 1), len(nodes) - 2)
        bend = min(abs(2 * heights[top] - heights[top - 1] - heights[top + 1]), 1e6)
        if step <= _WIDEST_STEP and bend <= _MOST_BEND:
            break
        wanted = max(1.05 * math.sqrt(bend / _MOST_BEND), step / _WIDEST_STEP)
        split = math.ceil(wanted if wanted < 64 else 16)
        # Only a density that is rough with rounding gets this far; a closer look would not help.
        if step < _FINEST_STEP or split * keep.sum() > _MOST_NODES:
            break
        # A narrow peak may hide between nodes, so look closer at the highest local maxima too.
        peaks = 1 + np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
        keep[peaks[np.argsort(heights[peaks])[-_MOST_PEAKS:]]] = True
        numbers = np.unique(numbers[keep, None] * split + np.arange(-split, split + 1))
        step /= split
    masses = np.exp(heights[keep] - heights.max())
    log_integral = heights.max() + math.log(masses.sum() * step)
    return QuadratureGrid(nodes[keep], masses / masses.sum(), step, log_integral, numbers[keep])
