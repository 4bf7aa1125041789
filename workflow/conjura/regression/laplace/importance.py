"""Adaptive importance sampling with quasi-random points, until the summary is accurate."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import special
from scipy.stats import qmc

from conjura.core.arrays import Floats
from conjura.core.progress import Progress
from conjura.regression.laplace import accuracy, pareto
from conjura.regression.laplace.accuracy import (
    Computation,
    Evaluated,
    WeightedDraws,
)
from conjura.regression.laplace.proposal import Proposal, effective_size

MOST_AXES = 256
"""With more, too few draws carry weight for this method to be worth a try."""

_PILOT, _ROUNDS = 512, 8
_GOOD_SHARE, _USELESS_SHARE = 0.8, 0.03  # effective draws per draw
_CHEAP = 2e4  # a cost at which twice the least number of draws is not felt
_MOST_DRAWS = 1 << 16


class Target(Protocol):
    cost: float
    """Of one draw, as `Density.cost` counts it."""
    batch: int
    """The number of draws to evaluate at once."""

    def evaluate(self, points: Floats, rng: np.random.Generator, /) -> Evaluated:
        """For axes × draws."""

    def judged(self, values: Floats) -> Floats: ...


def sobol(axes: int, rng: np.random.Generator) -> Callable[[int], Floats]:
    """Gives the next so many points of a scrambled Sobol sequence, as axes × points."""
    sequence = qmc.Sobol(axes, rng=rng)
    # The points lie on a grid that includes 0, whose normal quantile is infinite.
    return lambda count: sequence.random(count).T + 2**-31


class ImportanceRun:
    """The draws from one proposal, along one scrambled Sobol sequence."""

    def __init__(
        self, target: Target, proposal: Proposal, rng: np.random.Generator, progress: Progress
    ) -> None:
        self.target, self.proposal, self.rng, self.progress = target, proposal, rng, progress
        self.sequence = sobol(len(proposal.centre), rng)
        self.parts: list[Evaluated] = []
        self.points = self.x = np.empty((len(proposal.centre), 0))
        self.log_weights = np.empty(0)

    def __len__(self) -> int:
        return len(self.log_weights)

    @property
    def share(self) -> float:
        return effective_size(self.log_weights) / len(self)

    def extend(self, total: int) -> "ImportanceRun":
        done, batch = len(self), self.target.batch
        points, x, log_proposal = self.proposal.draw(self.sequence(total - done))
        for start in range(0, total - done, batch):
            some = np.ascontiguousarray(points[:, start : start + batch])
            self.parts.append(self.target.evaluate(some, self.rng).after(done + start))
            self.progress(done + start + some.shape[1], total)
        found = np.concatenate([part.log_density for part in self.parts])[done:] - log_proposal
        found = np.where(np.isfinite(found), found, -1e300)
        self.x, self.log_weights = np.hstack([self.x, x]), np.append(self.log_weights, found)
        self.points = np.hstack([self.points, points])
        return self

    def typical(self, count: int) -> Floats:
        """Points chosen by their weights, as if from the posterior."""
        keys = self.log_weights + self.rng.gumbel(size=len(self))
        return self.points[:, np.argsort(-keys)[:count]]

    def adapted(self) -> "ImportanceRun":
        proposal = self.proposal.adapted(self.x, self.log_weights)
        return ImportanceRun(self.target, proposal, self.rng, self.progress).extend(
            _pilot_size(proposal)
        )


def _pilot_size(proposal: Proposal) -> int:
    return max(_PILOT, 1 << math.ceil(math.log2(8 * len(proposal.centre))))


def adapt(
    target: Target, proposal: Proposal, rng: np.random.Generator, progress: Progress
) -> ImportanceRun:
    """Move the proposal toward the posterior while that helps, and give the best pilot run."""
    run = best = ImportanceRun(target, proposal, rng, progress).extend(_pilot_size(proposal))
    for done in range(_ROUNDS):
        if best.share > _GOOD_SHARE:
            break
        run = run.adapted()
        has_stalled = run.share < 1.2 * best.share and (best.share > 0.25 or done >= 3)
        best = max(best, run, key=lambda one: one.share)
        if has_stalled:
            break
    return best


def smoothed(log_weights: Floats) -> tuple[Floats, float, bool]:
    """The weights, their Pareto k, and whether they can be trusted."""
    (weights,), (k,) = pareto.smooth(log_weights[None])
    # Where no weight is large, k describes a tail that does not matter.
    return weights, float(k), bool(k < pareto.LARGEST_K or weights.max() * len(weights) < 8)


def complete(run: ImportanceRun, *, retries: int = 2) -> WeightedDraws | None:
    """Draw until the errors are small. None if the weights are too uneven for that."""
    if run.share < _USELESS_SHARE:
        return None
    target = run.target
    most = 4096 * int(np.clip(accuracy.BUDGET / target.cost / 4, 4096, _MOST_DRAWS) // 4096)
    total = max(4096 if target.cost < _CHEAP else 2048, 2 * len(run))
    while True:
        drawn = accuracy.joined(run.extend(total).parts)
        weights, k, is_sound = smoothed(run.log_weights)
        values = np.where(weights > 0, drawn.values, drawn.values[:, weights.argmax(), None])
        errors = accuracy.standard_errors(target.judged(values), weights)
        needed = total * accuracy.shortfall(errors)
        if is_sound and (needed <= total or (total == most and accuracy.is_tolerable(errors))):
            computation = Computation.of("importance", total, errors, k)
            evidence = float(special.logsumexp(run.log_weights) - math.log(total))
            return WeightedDraws(values, weights, drawn.effects, computation, evidence)
        if not is_sound or total == most or needed > (6 * total if retries else 3 * most):
            return complete(run.adapted(), retries=retries - 1) if retries else None
        total = min(1024 * math.ceil(needed / 1024), 2 * total, most)
