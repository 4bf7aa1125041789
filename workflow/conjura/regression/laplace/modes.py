"""Heavy tails can give a posterior several modes: the outliers belong to the line, or do not."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.progress import Progress
from conjura.regression.laplace import accuracy, importance
from conjura.regression.laplace.accuracy import Evaluated, WeightedDraws
from conjura.regression.laplace.density import Density
from conjura.regression.laplace.newton import Mode, newton
from conjura.regression.laplace.observations import Observations
from conjura.regression.laplace.proposal import Proposal

_SEARCHED_ROWS, _MOST_COLUMNS = 1000, 40
_SUBSETS, _CLIMBS = 300, 8
_NEGLIGIBLE = 1e-3  # as a share of the variance
_DF = 4.0


def find_modes(
    density: Density, least_squares: Floats, first: Mode, rng: np.random.Generator
) -> list[Mode]:
    """Those that matter, largest first. The search starts from lines through a few rows each."""
    layout, count = density.layout, len(density.observations)
    if layout.spread_terms is not None or not 0 < layout.width <= min(_MOST_COLUMNS, count - 1):
        return [first]
    block = density.observations.take(slice(0, count, count // _SEARCHED_ROWS | 1))
    sample = replace(density, observations=Observations.of(block))
    residuals = block.y - layout.predictors(block, first.point[:, None])[0]
    subsets = rng.random((_SUBSETS, len(block))).argsort(axis=1)[:, : layout.width]
    changes = (np.linalg.pinv(block.x[subsets]) @ residuals[subsets])[:, :, 0].T
    closest = layout.width + int(0.4 * (len(block) - layout.width))
    scales = np.partition(np.abs(residuals - block.x @ changes), closest, axis=0)[closest]
    starts = np.repeat(first.point[:, None], _SUBSETS, axis=1)
    starts[: layout.width] += changes
    starts[layout.width] = np.log(scales + 1e-6 * residuals.std())
    starts[layout.width + 1 :] = 0.0  # two degrees of freedom
    of_sample: list[Mode] = []
    modes, start = [first], least_squares.copy()
    start[layout.width + 1 :] = 3.0
    for _ in range(_CLIMBS):
        mode = newton(sample.expand, start, longest=density.longest_steps, tolerance=0.01)
        if _is_new(mode, of_sample):
            of_sample.append(mode)
            mode = newton(density.expand, mode.point, longest=density.longest_steps)
            modes += [mode] * _is_new(mode, modes)
        # The next is the tightest line that is not much like one already tried.
        apart = block.x @ (starts[: layout.width] - start[: layout.width, None])
        scales[np.abs(apart).mean(axis=0) < scales] = np.inf
        start = starts[:, scales.argmin()]
    modes.sort(key=_log_mass, reverse=True)
    masses = special.softmax([_log_mass(mode) for mode in modes])
    shares = masses * (1 + _distance(modes[0], np.column_stack([mode.point for mode in modes])))
    return [mode for mode, share in zip(modes, shares, strict=True) if share > _NEGLIGIBLE]


def _is_new(mode: Mode, known: list[Mode]) -> bool:
    return mode.converged and all(_distance(one, mode.point[:, None]) > 1 for one in known)


def _log_mass(mode: Mode) -> float:
    return mode.value - float(np.log(mode.root.diagonal()).sum())


def _distance(mode: Mode, points: Floats) -> Floats:
    """Squared, in the mode's sds."""
    return np.asarray(((mode.root @ (points - mode.point[:, None])) ** 2).sum(axis=0))


class _Share:
    """The part of a target that falls to one mode. The parts sum to the whole at every point."""

    def __init__(self, whole: importance.Target, modes: list[Mode], place: int) -> None:
        self.whole, self.modes, self.place = whole, modes, place
        self.cost, self.batch = whole.cost, whole.batch

    def evaluate(self, points: Floats, rng: np.random.Generator) -> Evaluated:
        found, power = self.whole.evaluate(points, rng), (_DF + len(points)) / 2
        claims = [one.value - power * np.log1p(_distance(one, points) / _DF) for one in self.modes]
        share = special.log_softmax(claims, axis=0)[self.place]
        return found._replace(log_density=found.log_density + share)

    def judged(self, values: Floats) -> Floats:
        return self.whole.judged(values)


def sample_each(
    target: importance.Target,
    modes: list[Mode],
    names: list[str],
    rng: np.random.Generator,
    progress: Progress,
) -> WeightedDraws:
    """Importance sampling about each mode, mixed by their masses. Chains would not cross over."""
    runs = [
        importance.adapt(_Share(target, modes, place), Proposal.at(mode), rng, progress)
        for place, mode in enumerate(modes)
    ]
    for _ in range(2):
        runs = [run.extend(8192).adapted() for run in runs]
    for total in (1 << 13, 1 << 15, 1 << 17):
        values = np.hstack([accuracy.joined(run.extend(total).parts).values for run in runs])
        log_weights = np.concatenate([run.log_weights for run in runs])
        weights, k, is_sound = importance.smoothed(log_weights)
        errors = accuracy.standard_errors(target.judged(values), weights)
        if is_sound and accuracy.shortfall(errors) <= 1:
            break
    if not accuracy.is_tolerable(errors):
        raise accuracy.inaccurate(errors, names)
    computation = accuracy.Computation.of("importance", len(weights), errors, k)
    evidence = float(special.logsumexp(log_weights)) - math.log(total)
    return WeightedDraws(values, weights, values[:0], computation, evidence)
