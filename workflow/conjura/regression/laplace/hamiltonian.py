"""The last resort: many short Hamiltonian chains side by side, in whitened coordinates.

Importance weights grow uneven when a posterior is far from normal in many directions at once, as
with a hundred rare levels. Moving the draws has no such limit, and only costs more.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.progress import Progress
from conjura.regression.laplace import accuracy
from conjura.regression.laplace.accuracy import (
    Computation,
    Evaluated,
    WeightedDraws,
)

CHAINS = 32

_WARM_UP = (10, 15, 25, 30)  # sweeps; the coordinates are chosen afresh before each stretch
_ACCEPTANCE = 0.85
_MOST_STEPS = 64
_LEAST_SWEEPS, _MOST_SWEEPS = 128, 4096


class Walker(ABC):
    """The chains' `state`, axes × chains, in coordinates where it is roughly standard normal."""

    state: Floats
    names: list[str]
    cost: float
    is_warming = True

    @abstractmethod
    def whiten(self) -> None:
        """Choose the coordinates afresh, from where the chains are."""

    @abstractmethod
    def log_density(self, state: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, state: Floats) -> Floats: ...

    @abstractmethod
    def finish_sweep(self, log_density: Floats, rng: np.random.Generator) -> Evaluated:
        """Move whatever lies outside the state, and say where the chains now are."""

    @abstractmethod
    def judged(self, values: Floats) -> Floats: ...


class _Leapfrog:
    def __init__(self, walker: Walker, rng: np.random.Generator) -> None:
        self.walker, self.rng = walker, rng
        self.step, self.duration = len(walker.state) ** -0.25, math.pi / 2
        self.log_density = np.empty(0)

    @property
    def steps(self) -> int:
        return min(math.ceil(self.duration / self.step), _MOST_STEPS)

    def sweep(self) -> tuple[Evaluated, float]:
        """One move of every chain, and the mean chance of acceptance."""
        walker, rng, steps = self.walker, self.rng, self.steps
        # An occasional short step frees a chain from a place that is stiffer than most.
        step = min(self.step, self.duration / steps) * 1.25 * rng.random(CHAINS) ** (1 / 4)
        state, momentum = walker.state.copy(), rng.standard_normal(walker.state.shape)
        energy = (momentum**2).sum(axis=0) / 2 - self.log_density
        for _ in range(steps):
            state += step / 2 * momentum
            momentum += step * walker.gradient(state)
            state += step / 2 * momentum
        reached = walker.log_density(state)
        gain = energy + reached - (momentum**2).sum(axis=0) / 2
        chance = np.exp(np.minimum(np.where(np.isfinite(gain), gain, -np.inf), 0))
        accepted = rng.random(CHAINS) < chance
        walker.state = np.where(accepted, state, walker.state)
        now = walker.finish_sweep(np.where(accepted, reached, self.log_density), rng)
        self.log_density = now.log_density
        return now, float(chance.mean())

    def warm_up(self, progress: Progress) -> None:
        walker, done = self.walker, 0
        for sweeps in _WARM_UP:
            if done:
                walker.whiten()
            self.log_density, squares = walker.log_density(walker.state), []
            for _ in range(sweeps):
                _, chance = self.sweep()
                change = math.exp((chance - _ACCEPTANCE) * (2 if done < 25 else 0.7))
                self.step, done = min(self.step * change, 1.0), done + 1
                squares.append(walker.state.var(axis=1))
                progress(done, sum(_WARM_UP) + _LEAST_SWEEPS)
            # A quarter turn takes a normal to an independent point; the wide axes turn slowly.
            widest = np.sort(np.mean(squares, axis=0))[-3:].mean()
            self.duration = math.pi / 2 * math.sqrt(max(widest, 1))
        walker.is_warming = False


def sample(walker: Walker, rng: np.random.Generator, progress: Progress) -> WeightedDraws:
    """Run until the chains agree closely enough, or raise if they will not."""
    leapfrog, total = _Leapfrog(walker, rng), _LEAST_SWEEPS
    leapfrog.warm_up(progress)
    affordable = accuracy.BUDGET / (CHAINS * (leapfrog.steps + 3) * walker.cost)
    most = int(min(max(affordable, _LEAST_SWEEPS), _MOST_SWEEPS))
    sweeps: list[Evaluated] = []
    while True:
        while len(sweeps) < total:
            sweeps.append(leapfrog.sweep()[0].after(CHAINS * len(sweeps)))
            progress(sum(_WARM_UP) + len(sweeps), sum(_WARM_UP) + total)
        drawn = accuracy.joined(sweeps)
        weights = np.full(CHAINS * total, 1 / (CHAINS * total))
        errors = _errors(walker.judged(drawn.values), weights)
        # The largest of many errors, each estimated from few chains, is itself too large.
        needed = total * accuracy.shortfall(errors) / 1.3
        if needed <= total or (total == most and accuracy.is_tolerable(errors)):
            computation = Computation.of("hamiltonian", len(weights), errors)
            return WeightedDraws(drawn.values, weights, drawn.effects, computation)
        if total == most or (total >= 4 * _LEAST_SWEEPS and needed > 10 * most):
            raise accuracy.inaccurate(errors, walker.names)
        total = min(math.ceil(1.15 * needed), 4 * total, most)


def _errors(values: Floats, weights: Floats) -> Floats:
    """Chains that drift together would agree, so a drift from first half to second counts too."""
    errors, half = accuracy.standard_errors(values, weights, CHAINS), len(weights) // 2
    drift = np.abs(values[:, :half].mean(axis=1) - values[:, half:].mean(axis=1))
    errors[0] = np.fmax(errors[0], drift / values.std(axis=1) / 6)
    return errors
