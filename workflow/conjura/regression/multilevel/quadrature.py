"""The effects of the largest grouping integrated out, level by level, when it has one term.

The rule is the trapezoid's, which converges exponentially for a smooth bell, on nodes that the
working model centres and scales. Each level's nodes are shifted at random. That makes the integral
unbiased, and a node chosen by its weight an exact draw of the effect.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from conjura.core.arrays import Floats, Integers
from conjura.regression.laplace.accuracy import Evaluated
from conjura.regression.laplace.observations import CACHED_CELLS, RowBlock
from conjura.regression.multilevel.working import WorkingModel


class NodeRule(NamedTuple):
    """Nodes at sinh(stretch × t) / stretch sds from the centre, for t a `spacing` apart."""

    nodes: int
    spacing: float
    stretch: float
    precision: type[np.floating[Any]]


RULES = (
    NodeRule(7, 1.2, 0.22, np.float32),
    NodeRule(11, 0.85, 0.3, np.float32),
    NodeRule(17, 0.62, 0.38, np.float32),
    NodeRule(19, 0.58, 0.4, np.float64),
)
_FINEST = NodeRule(29, 0.42, 0.45, np.float64)
_LARGEST_MISFIT = 0.05  # the sd of the log density's error between draws
_NODE_CELLS = 1 << 20


@dataclass(frozen=True)
class _Stretch:
    """Neighbouring rows, which belong to a few neighbouring levels."""

    block: RowBlock
    others: sparse.csr_array
    codes: Integers
    z: Floats | None
    levels: slice
    totals: sparse.csr_array
    """Sums the rows of each level, with their weights."""


class Integrated:
    """The posterior of the covariances and of the other unknowns, whitened by the working model."""

    def __init__(self, working: WorkingModel) -> None:
        self.working, self.rule = working, RULES[0]
        self.density, self.groups = working.joint.density, working.joint.groups
        largest, whole = self.groups.groupings[-1], self.density.observations.whole()
        fitting = _NODE_CELLS // (self.rule.nodes * largest.varying.levels)
        self.batch = int(np.clip(min(fitting, 2 * working.equations.batch), 8, 256))
        self.cost = 4 * self.density.cost + working.equations.cost
        order, length = np.argsort(largest.codes, kind="stable"), 2 * CACHED_CELLS // self.batch
        self.parts = []
        for rows in np.split(order, range(length, len(order), length)):
            block, codes, z = whole[rows], largest.codes[rows], largest.z[rows]
            weights = block.weighted(np.ones((len(rows), 1), np.float32))[:, 0]
            totals = sparse.csr_array((weights, (codes - codes[0], np.arange(len(rows)))))
            levels, others = slice(codes[0], codes[-1] + 1), self.groups.others[rows]
            self.parts.append(
                _Stretch(block, others, codes, None if (z == 1).all() else z, levels, totals)
            )

    def choose_rule(self, points: Floats, rng: np.random.Generator) -> NodeRule | None:
        """The cheapest that agrees with a much finer one at these points."""
        finest = self._evaluate(points, rng, _FINEST).log_density
        for rule in RULES:
            if np.std(self._evaluate(points, rng, rule).log_density - finest) < _LARGEST_MISFIT:
                return rule
        return None

    def evaluate(self, points: Floats, rng: np.random.Generator) -> Evaluated:
        return self._evaluate(points, rng, self.rule)

    def judged(self, values: Floats) -> Floats:
        return self.groups.judged(self.density.layout, values)

    def _evaluate(self, points: Floats, rng: np.random.Generator, rule: NodeRule) -> Evaluated:
        working, layout, joint = self.working, self.density.layout, self.working.joint
        own, whitened = np.vsplit(points, [len(self.groups.names)])
        covariances, factor, mean = working.conditional(own)
        mean[: len(whitened)] += whitened
        unknowns = working.origin + factor.colour(mean)
        free, others, centres = np.vsplit(unknowns, [joint.width, len(whitened)])
        natural, sds = layout.natural(free), factor.inverse[0, 0]
        total = self.density.log_prior(free) + joint.log_prior(others, covariances)
        total += len(centres) * math.log(rule.spacing) - factor.log_determinant()

        steps = np.arange(rule.nodes, dtype=rule.precision)[:, None, None] - rule.nodes / 2
        angles = (steps + rng.random(centres.shape, rule.precision)) * (rule.spacing * rule.stretch)
        moves = np.sinh(angles) * (sds / rule.stretch).astype(rule.precision)
        nodes = moves + centres.astype(rule.precision)
        heights = np.log(np.cosh(angles))
        heights -= nodes**2 * (covariances.precisions[-1][0, 0] / 2).astype(rule.precision)
        for part in self.parts:
            block = part.block
            eta, *extra = layout.predictors(block, natural)
            eta += centres[part.codes] if part.z is None else centres[part.codes] * part.z
            if len(others):
                eta += part.others @ others
            constant = layout.family.normaliser(block.y, block.size, *extra)
            if constant.any():
                total += block.weighted(np.broadcast_to(constant, eta.shape)).sum(axis=0)
            y, eta, *extra = (one.astype(rule.precision) for one in (block.y, eta, *extra))
            size = block.size if isinstance(block.size, float) else block.size.astype(y.dtype)
            for move, height in zip(moves, heights, strict=True):
                shifted = move[part.codes]
                if part.z is not None:
                    shifted *= part.z
                shifted += eta
                height[part.levels] += part.totals @ layout.family.kernel(y, size, shifted, *extra)

        peaks = np.fmax.reduce(heights)
        heights -= peaks
        masses = np.exp(np.fmax(heights, -80, out=heights), out=heights)
        for node in range(1, rule.nodes):
            masses[node] += masses[node - 1]
        total += peaks.sum(axis=0, dtype=float) + np.log(masses[-1]).sum(axis=0, dtype=float)
        chosen = (masses[:-1] < masses[-1] * rng.random(centres.shape, rule.precision)).sum(axis=0)
        effects = centres + np.take_along_axis(moves, chosen[None], axis=0)[0]
        return Evaluated(total, np.vstack([natural, own]), np.vstack([others, effects]))
