"""Chains over a model with groups, for when too much is left after the quadrature.

The state is the unknowns, whitened by the working model under each chain's own covariances. Were
that model exact, the state would be independent of the covariances; so they can take long steps.
"""

import math

import numpy as np
from scipy import linalg

from conjura.core.arrays import Floats
from conjura.regression.laplace.accuracy import Evaluated
from conjura.regression.laplace.hamiltonian import CHAINS, Walker
from conjura.regression.laplace.proposal import Proposal
from conjura.regression.multilevel.working import WorkingModel

_DF = 6.0
_ACCEPTANCE = 0.35


class GroupedWalker(Walker):
    def __init__(self, working: WorkingModel, guess: Proposal, rng: np.random.Generator) -> None:
        """The `guess` is of the covariances' parameters."""
        centre, root = guess.centre, guess.root
        self.working, self.joint, self.centre, self.root = working, working.joint, centre, root
        self.names = [*self.joint.density.layout.names, *self.joint.groups.names]
        self.cost = self.joint.density.cost + working.equations.cost / 2
        self.warp, noise = guess.warp, rng.standard_normal((len(centre), CHAINS))
        self.points = self.warp.forward(centre[:, None] + 0.3 * root @ noise)[0]
        self.covariances, self.factor, self.mean = working.conditional(self.points)
        self.state = 0.05 * rng.standard_normal(self.mean.shape)
        self.stride, self.visited = 0.5, [self.points]

    def _unknowns(self, state: Floats) -> Floats:
        return np.asarray(self.working.origin + self.factor.colour(self.mean + state))

    def whiten(self) -> None:
        unknowns = self._unknowns(self.state)
        self.working = WorkingModel(self.joint, unknowns)
        self.covariances, self.factor, self.mean = self.working.conditional(self.points)
        # L' u = L⁻¹ H u
        pull = self.working.equations.product(unknowns - self.working.origin)
        width = self.joint.width
        pull[width:] += self.joint.groups.pull(self.covariances, unknowns[width:])
        self.state = self.factor.whiten(pull) - self.mean
        visited = self.warp.inverse(np.hstack(self.visited[len(self.visited) // 2 :]))
        covariance = 0.9 * np.atleast_2d(np.cov(visited)) + 0.1 * self.root @ self.root.T
        self.centre, self.root = visited.mean(axis=1), linalg.cholesky(covariance, lower=True)

    def log_density(self, state: Floats) -> Floats:
        joint = self.joint.log_density(self._unknowns(state), self.covariances)
        return joint - self.factor.log_determinant()

    def gradient(self, state: Floats) -> Floats:
        return self.factor.whiten(self.joint.gradient(self._unknowns(state), self.covariances))

    def finish_sweep(self, log_density: Floats, rng: np.random.Generator) -> Evaluated:
        for _ in range(min(1 + len(self.points), 6)):
            log_density = self._move_covariances(log_density, rng)
        if self.is_warming:
            self.visited.append(self.points)
        free, effects = np.vsplit(self._unknowns(self.state), [self.joint.width])
        values = np.vstack([self.joint.density.layout.natural(free), self.points])
        return Evaluated(log_density, values, effects)

    def judged(self, values: Floats) -> Floats:
        return self.joint.groups.judged(self.joint.density.layout, values)

    def _move_covariances(self, log_density: Floats, rng: np.random.Generator) -> Floats:
        """A Metropolis step that keeps a Student t unchanged; a stride of 1 is a fresh draw."""
        size, centre = len(self.points), self.centre[:, None]
        warped = self.warp.inverse(self.points)
        old = linalg.solve_triangular(self.root, warped - centre, lower=True)
        widths = np.sqrt((_DF + (old**2).sum(axis=0)) / rng.chisquare(_DF + size, CHAINS))
        stride = np.minimum(self.stride * rng.uniform(0.5, 1.5, CHAINS), 1)
        new = np.sqrt(1 - stride**2) * old + stride * widths * rng.standard_normal(old.shape)
        points, log_jacobian = self.warp.forward(centre + self.root @ new)
        covariances, factor, mean = self.working.conditional(points)
        unknowns = self.working.origin + factor.colour(mean + self.state)
        reached = self.joint.log_density(unknowns, covariances) - factor.log_determinant()
        ratio = (_DF + (new**2).sum(axis=0)) / (_DF + (old**2).sum(axis=0))
        gain = reached - log_density + (_DF + size) / 2 * np.log(ratio)
        gain += log_jacobian - self.warp.forward(warped)[1]
        accepted = np.isfinite(gain) & (-rng.exponential(size=CHAINS) < gain)
        self.points = np.where(accepted, points, self.points)
        self.covariances = self.joint.groups.covariances(self.points)
        self.mean = np.where(accepted, mean, self.mean)
        self.factor.replace_where(accepted, factor)
        if self.is_warming:
            self.stride = min(self.stride * math.exp((accepted.mean() - _ACCEPTANCE) / 2), 2.0)
        return np.where(accepted, reached, log_density)
