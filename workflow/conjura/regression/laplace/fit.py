"""The posterior of a model without groups, by the cheapest method that is accurate enough."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from conjura.core.arrays import Floats
from conjura.core.progress import Progress
from conjura.regression.families.continuous import StudentFamily
from conjura.regression.laplace import hamiltonian, importance, modes
from conjura.regression.laplace.accuracy import (
    Computation,
    Evaluated,
    WeightedDraws,
)
from conjura.regression.laplace.density import Density
from conjura.regression.laplace.newton import Mode, newton, positive_root
from conjura.regression.laplace.observations import CACHED_CELLS, Observations
from conjura.regression.laplace.proposal import Proposal

_MANY_ROWS = 1000
_SAMPLE_ROWS = 20_000
_NORMAL_DRAWS = 4096
_LARGEST_MISFIT = 0.06
_BENDS = ((4, 0.016), (12, 0.06), (16, 0.1))
"""Further pairs of draws, and the largest bend that so many can be trusted to have measured."""


def fit(
    density: Density,
    start: Floats,
    rng: np.random.Generator,
    progress: Progress,
    *,
    needs_evidence: bool,
) -> WeightedDraws:
    """Try the normal approximation on many rows, then importance sampling, then chains."""
    count, target = len(density.observations), _Ungrouped(density)
    is_student = isinstance(density.layout.family, StudentFamily)
    # On very many rows, one step from a sample's mode comes near enough to be corrected.
    is_rough = count > 8 * _SAMPLE_ROWS and not (needs_evidence or is_student)
    mode = find_mode(density, start, count / 1000 if is_rough else 0.01)
    if is_rough:
        if found := _nearly_normal(density, mode, rng, _BENDS[:1]):
            return found
        mode = newton(density.expand, mode.point, tolerance=0.01, longest=density.longest_steps)
    if is_student:
        mode, *others = modes.find_modes(density, start, mode, rng)
        if others:
            return modes.sample_each(target, [mode, *others], density.layout.names, rng, progress)
    if count >= _MANY_ROWS and (found := _nearly_normal(density, mode, rng, _BENDS)):
        return found
    if len(start) <= importance.MOST_AXES and (
        found := importance.complete(importance.adapt(target, Proposal.at(mode), rng, progress))
    ):
        return found
    return hamiltonian.sample(_UngroupedWalker(density, mode, rng), rng, progress)


def find_mode(density: Density, start: Floats, tolerance: float) -> Mode:
    """On many rows, the climb starts from the mode of a sample of them."""
    layout, count = density.layout, len(density.observations)
    stride = count // max(_SAMPLE_ROWS, 100 * layout.width, count // 16) | 1
    if stride > 3:
        block = density.observations.take(slice(0, count, stride))
        sample = Observations.of(replace(block, x=np.asfortranarray(block.x)))
        start = find_mode(replace(density, observations=sample), start, 30.0).point
    return newton(density.expand, start, tolerance=tolerance, longest=density.longest_steps)


def _nearly_normal(
    density: Density, mode: Mode, rng: np.random.Generator, bends: Sequence[tuple[int, float]]
) -> WeightedDraws | None:
    """The normal approximation with its mean corrected for skewness, if that is all it needs.

    At mirrored pairs of draws from it, the gradient is compared with a normal's. The even part of
    the difference has the correction as its mean. Its root mean square, the bend, is 0.87 of a
    parameter's skewness, and a skewness of 0.1 moves a 95% limit by 0.05 sd. The odd part is
    twice the relative error of the sd.
    """
    size = len(mode.point)
    root = linalg.solve_triangular(mode.root, np.eye(size))
    sds, even, odd = np.linalg.norm(root, axis=1, keepdims=True), root[:, :0], root[:, :0]
    for pairs, allowed in bends:
        normal = rng.standard_normal((size, pairs))
        normal = np.hstack([np.zeros((size, 1)), normal, -normal])
        gradient = density.gradient(mode.point[:, None] + root @ normal)
        step, up, down = np.hsplit(root @ (root.T @ gradient + normal), [1, 1 + pairs])
        even, odd = np.hstack([even, (up + down) / 2 - step]), np.hstack([odd, (up - down) / 2])
        bend, misfit = (float(np.sqrt(((one / sds) ** 2).mean(1)).max()) for one in (even, odd))
        is_near = mode.converged and (np.abs(step) < sds).all()
        if not (is_near and bend < 2 * _BENDS[-1][1] and misfit < _LARGEST_MISFIT):
            return None
        if bend < allowed:
            break
    else:
        return None
    normal = special.ndtri(importance.sobol(size, rng)(_NORMAL_DRAWS))
    normal -= normal.mean(axis=1, keepdims=True)
    own = np.linalg.cholesky(normal @ normal.T / _NORMAL_DRAWS)
    spread = root @ linalg.solve_triangular(own, normal, lower=True)
    values = density.layout.natural((mode.point + even.mean(axis=1))[:, None] + step + spread)
    # The limits are read off the draws, which costs about 0.02 sd.
    errors = (
        bend / math.sqrt(even.shape[1]),
        (misfit + bend**2) / 2,
        math.hypot(bend / 2, misfit, 0.02),
    )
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

    def judged(self, values: Floats) -> Floats:
        return self.density.layout.judged(values)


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

    def judged(self, values: Floats) -> Floats:
        return self.density.layout.judged(values)
