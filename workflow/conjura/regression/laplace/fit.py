"""The posterior of a model without groups, by the cheapest method that is accurate enough."""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from conjura.core.arrays import Floats
from conjura.regression.families.continuous import StudentFamily
from conjura.regression.laplace import hamiltonian, importance, modes
from conjura.regression.laplace.accuracy import (
    Computation,
    Evaluated,
    ReportProgress,
    WeightedDraws,
)
from conjura.regression.laplace.density import Density
from conjura.regression.laplace.newton import Mode, newton, positive_root
from conjura.regression.laplace.observations import CACHED_CELLS, Observations
from conjura.regression.laplace.proposal import Proposal

_MANY_ROWS = 1000
_SAMPLE_ROWS = 20_000
_NORMAL_DRAWS = 4096
_BENDS = ((4, 0.016), (12, 0.06), (16, 0.1))
"""Further pairs of draws, and the largest bend that so many can be trusted to have measured."""


def fit(
    density: Density, start: Floats, rng: np.random.Generator, progress: ReportProgress
) -> WeightedDraws:
    """Try the normal approximation on many rows, then importance sampling, then chains."""
    has_many_rows, target = len(density.observations) >= _MANY_ROWS, _Ungrouped(density)
    mode = find_mode(density, start, tolerance=1.0 if has_many_rows else 1e-3)
    if isinstance(density.layout.family, StudentFamily):
        mode, *others = modes.find_modes(density, start, mode, rng)
        if others:
            return modes.sample_each(target, [mode, *others], density.layout.names, rng, progress)
    if has_many_rows:
        if found := _nearly_normal(density, mode, rng):
            return found
        mode = newton(density.expand, mode.point, longest=density.longest_steps)
    if len(start) <= importance.MOST_AXES and (
        found := importance.complete(importance.adapt(target, Proposal.at(mode), rng, progress))
    ):
        return found
    return hamiltonian.sample(_UngroupedWalker(density, mode, rng), rng, progress)


def find_mode(density: Density, start: Floats, tolerance: float) -> Mode:
    """On many rows, the climb starts from the mode of a sample of them."""
    layout, count = density.layout, len(density.observations)
    stride = count // max(_SAMPLE_ROWS, 100 * layout.width) | 1
    if stride > 3:
        sample = Observations.of(density.observations.take(slice(0, count, stride)))
        start = find_mode(replace(density, observations=sample), start, 1.0).point
    return newton(density.expand, start, tolerance=tolerance, longest=density.longest_steps)


def _nearly_normal(density: Density, mode: Mode, rng: np.random.Generator) -> WeightedDraws | None:
    """The normal approximation with its mean corrected for skewness, if that is all it needs.

    At draws from it, the gradient is compared with a normal's. The mean difference is the
    correction. Its root mean square, the bend, is 0.87 of a parameter's skewness, and a skewness
    of 0.1 moves a 95% limit by 0.05 sd.
    """
    size = len(mode.point)
    root = linalg.solve_triangular(mode.root, np.eye(size))
    sds, moves = np.linalg.norm(root, axis=1), np.empty((size, 0))
    for pairs, allowed in _BENDS:
        normal = rng.standard_normal((size, pairs))
        normal = np.hstack([normal, -normal])
        gradient = density.gradient(mode.point[:, None] + root @ normal)
        moves = np.hstack([moves, root @ (root.T @ gradient + normal)])
        bend = float((np.sqrt((moves**2).mean(axis=1)) / sds).max())
        if not bend < 2 * _BENDS[-1][1]:
            return None
        if bend < allowed and mode.converged:
            break
    else:
        return None
    normal = special.ndtri(importance.sobol(size, rng)(_NORMAL_DRAWS))
    normal -= normal.mean(axis=1, keepdims=True)
    own = np.linalg.cholesky(normal @ normal.T / _NORMAL_DRAWS)
    spread = root @ linalg.solve_triangular(own, normal, lower=True)
    values = density.layout.natural((mode.point + moves.mean(axis=1))[:, None] + spread)
    # The limits are read off the draws, which costs about 0.02 sd.
    errors = bend / math.sqrt(moves.shape[1] / 2), bend / 2, math.hypot(bend / 2, 0.02)
    return WeightedDraws(
        values,
        np.full(_NORMAL_DRAWS, 1 / _NORMAL_DRAWS),
        values[:0],
        Computation("normal", _NORMAL_DRAWS, *errors),
        mode.value + size / 2 * math.log(math.tau) - float(np.log(mode.root.diagonal()).sum()),
    )


class _Ungrouped:
    def __init__(self, density: Density) -> None:
        self.density, self.cost = density, density.cost
        self.batch = max(CACHED_CELLS // len(density.observations), 256)

    def evaluate(self, points: Floats, _rng: np.random.Generator) -> Evaluated:
        values = self.density.layout.natural(points)
        return Evaluated(self.density.log_density(points), values, values[:0])

    def reported(self, values: Floats) -> Floats:
        return self.density.layout.reported(values)


class _UngroupedWalker(hamiltonian.Walker):
    def __init__(self, density: Density, mode: Mode, rng: np.random.Generator) -> None:
        self.density, self.names, self.cost = density, density.layout.names, density.cost
        self.centre = mode.point[:, None]
        self.root = linalg.solve_triangular(mode.root, np.eye(len(mode.point)))
        # Draws of full width could start far over a cliff.
        self.state = 0.05 * rng.standard_normal((len(mode.point), hamiltonian.CHAINS))

    def _points(self, state: Floats) -> Floats:
        return self.centre + self.root @ state

    def whiten(self) -> None:
        points = self._points(self.state)
        upper = positive_root(self.density.expand(points)[2])
        self.centre = points.mean(axis=1, keepdims=True)
        self.root = linalg.solve_triangular(upper, np.eye(len(upper)))
        self.state = upper @ (points - self.centre)

    def log_density(self, state: Floats) -> Floats:
        return self.density.log_density(self._points(state))

    def gradient(self, state: Floats) -> Floats:
        return self.root.T @ self.density.gradient(self._points(state))

    def finish_sweep(self, log_density: Floats, _rng: np.random.Generator) -> Evaluated:
        values = self.density.layout.natural(self._points(self.state))
        return Evaluated(log_density, values, values[:0])

    def reported(self, values: Floats) -> Floats:
        return self.density.layout.reported(values)
