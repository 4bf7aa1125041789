"""The posterior of a model with groups, by the cheapest method that is accurate enough."""

import numpy as np
from scipy import linalg

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.core.progress import Progress
from conjura.regression.families.continuous import GaussianFamily
from conjura.regression.laplace import hamiltonian, importance
from conjura.regression.laplace.accuracy import WeightedDraws
from conjura.regression.laplace.density import Density
from conjura.regression.laplace.newton import Mode, by_differences, newton
from conjura.regression.laplace.proposal import Proposal
from conjura.regression.multilevel.gaussian import GaussianMarginal
from conjura.regression.multilevel.groups import GroupStructure
from conjura.regression.multilevel.quadrature import Integrated
from conjura.regression.multilevel.walker import GroupedWalker
from conjura.regression.multilevel.working import JointDensity, WorkingModel, settle

_COSTLY = 5e4
_MOST_INTERPOLATED = 7
_WIDEST = 1.5  # a first guess at the sd of a log sd; the curvature at a mode can be nearly zero
_LEAST_NOISE = 2e-6  # of the response's sd; under this, the sums of squares lose their digits
_RULE_TESTS = 24


def fit(
    density: Density,
    groups: GroupStructure,
    start: Floats,
    rng: np.random.Generator,
    progress: Progress,
) -> WeightedDraws:
    """Integrate out what can be, and sample the rest by importance; failing that, run chains."""
    layout = density.layout
    is_normal = isinstance(layout.family, GaussianFamily) and layout.spread_terms is None
    if is_normal and (found := _normal_errors(density, groups, start, rng, progress)):
        return found
    working, mode = settle(JointDensity(density, groups), start, rng)
    proposal = _proposal(mode, groups)
    axes = len(mode.point) + working.equations.side
    can_integrate = len(groups.varying[-1].terms) == 1 and axes <= importance.MOST_AXES
    if can_integrate and (found := _by_quadrature(working, proposal, rng, progress)):
        return found
    return hamiltonian.sample(GroupedWalker(working, proposal, rng), rng, progress)


def _proposal(mode: Mode, groups: GroupStructure) -> Proposal:
    return Proposal.at(mode, heavy=len(mode.point), widest=_WIDEST).warped(groups.sds)


def _normal_errors(
    density: Density,
    groups: GroupStructure,
    start: Floats,
    rng: np.random.Generator,
    progress: Progress,
) -> WeightedDraws | None:
    marginal = GaussianMarginal(density, groups, start)
    first = np.append(groups.start(), start[-1])
    mode = newton(by_differences(marginal.log_density), first, tolerance=0.5, longest=1.0)
    if mode.point[-1] < np.log(_LEAST_NOISE * density.observations.rest.y.std()):
        raise ModelError(
            "The terms and the groups give the response exactly, so there is no noise. If it is "
            "the same throughout each group, keep one row for each, and leave the group term out."
        )
    proposal = _proposal(mode, groups)
    if marginal.cost > _COSTLY and len(first) <= _MOST_INTERPOLATED:
        from conjura.regression.multilevel.interpolation import interpolate

        if found := interpolate(marginal, proposal, rng, progress):
            return found
    return importance.complete(importance.adapt(marginal, proposal, rng, progress))


def _by_quadrature(
    working: WorkingModel, guess: Proposal, rng: np.random.Generator, progress: Progress
) -> WeightedDraws | None:
    target, side = Integrated(working), working.equations.side
    centre = np.append(guess.centre, np.zeros(side))
    root = linalg.block_diag(guess.root, np.eye(side))
    proposal = Proposal(centre, root, np.zeros(len(centre)), guess.heavy, guess.warp)
    while True:
        run = importance.adapt(target, proposal, rng, progress)
        rule = target.choose_rule(run.typical(_RULE_TESTS), rng)
        if rule is None:
            return None
        if rule.nodes <= target.rule.nodes:
            return importance.complete(run)
        target.rule, proposal = rule, run.proposal
