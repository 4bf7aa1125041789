"""A normal model that stands in for any family's likelihood, to shape proposals and coordinates.

Plain Laplace expands the likelihood at the joint mode, which lies far from the bulk of the
posterior when groups are small. Here the derivatives are averaged over draws instead, as in
Gaussian variational inference. No result rests on this model being right; only speed does.
"""

from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats
from conjura.regression.laplace.density import Density
from conjura.regression.laplace.newton import Mode, by_differences, newton, positive_root
from conjura.regression.multilevel.elimination import Factorisation, NormalEquations
from conjura.regression.multilevel.groups import Covariances, GroupStructure

_PAIRS, _ROUNDS = 8, 40
_FARTHEST = 4.0  # from η's mean, in logs or log odds; past it one draw would rule the average


@dataclass(frozen=True)
class JointDensity:
    """The posterior of the unknowns: the free parameters, then all the effects."""

    density: Density
    groups: GroupStructure

    @property
    def width(self) -> int:
        return len(self.density.layout.names)

    def log_density(self, unknowns: Floats, covariances: Covariances) -> Floats:
        free, effects = np.vsplit(unknowns, [self.width])
        given = self.density.log_density(free, self.groups.z @ effects)
        return given + self.log_prior(effects, covariances)

    def log_prior(self, effects: Floats, covariances: Covariances) -> Floats:
        squares = (effects * self.groups.pull(covariances, effects)).sum(axis=0)
        return np.asarray(covariances.log_density - squares / 2)

    def gradient(self, unknowns: Floats, covariances: Covariances) -> Floats:
        free, effects = np.vsplit(unknowns, [self.width])
        by_row = self.groups.z @ effects
        of_free = self.density.gradient(free, by_row)
        return np.vstack(
            [of_free, self.groups.z.T @ by_row - self.groups.pull(covariances, effects)]
        )

    def about_mean(self, unknowns: Floats) -> tuple[Floats, Floats]:
        """The draws as free parameters that share the mean coefficients, and a shift of η."""
        layout, x = self.density.layout, self.density.observations.whole().x
        free, beta = unknowns[: self.width].copy(), unknowns[: layout.width]
        free[: layout.width] = beta.mean(axis=1, keepdims=True)
        shift = self.groups.z @ unknowns[self.width :] + x @ (beta - free[: layout.width])
        if layout.family.link != "identity":
            mean = shift.mean(axis=1, keepdims=True)
            np.clip(shift, mean - _FARTHEST, mean + _FARTHEST, out=shift)
        return free, shift


class WorkingModel:
    """The quadratic whose gradient and curvature are the means of the true ones over some draws."""

    def __init__(self, joint: JointDensity, unknowns: Floats) -> None:
        self.joint, density, groups = joint, joint.density, joint.groups
        layout, (free, shift) = density.layout, joint.about_mean(unknowns)
        natural, count = layout.natural(free), len(density.observations)
        gradient, gram = density.prior.gradient(natural), density.prior.curvature(natural)
        scores, weights, cross = np.empty(count), np.empty(count), np.zeros((count, joint.width))
        for rows, block in density.observations.blocks(free.shape[1]):
            predictors = layout.predictors(block, natural)
            predictors[0] += shift[rows]
            own, information = (
                density.scores(block, predictors),
                density.information(block, predictors),
            )
            if not layout.family.is_log_concave:
                # Without its ties to η, the curvature stays positive whatever the groups' sds.
                information = {
                    pair: one if pair[0] else np.maximum(one, 0)
                    for pair, one in information.items()
                    if pair[0] or not pair[1]
                }
            gradient += layout.gradient(block, own)
            gram += layout.gram(block, information)
            scores[rows], weights[rows] = own[0].mean(axis=1), information[0, 0][:, 0]
            for predictor, (span, columns) in enumerate(layout.designs(block)):
                cross[rows, span] = columns * information.get((0, predictor), 0.0)
        gram, cross = layout.free_curvature(free, gram), cross @ layout.jacobian(free)
        if not layout.family.is_log_concave:
            root = positive_root(gram[layout.width :, layout.width :])
            gram[layout.width :, layout.width :] = root.T @ root
        self.equations = NormalEquations(groups, gram, cross, weights)
        # The parameters are measured from their mean, so that no large sums cancel.
        self.origin = unknowns.mean(axis=1, keepdims=True)
        fitted = groups.z @ self.origin[joint.width :, 0]
        self.origin[joint.width :] = 0
        of_free = layout.free_gradient(free, gradient).mean(axis=1) + cross.T @ fitted
        self.pull = np.append(of_free, groups.z.T @ (scores + weights * fitted))[:, None]

    def conditional(self, points: Floats) -> tuple[Covariances, Factorisation, Floats]:
        """For covariances' parameters × draws: the factor L, and the whitened mean L⁻¹ h."""
        covariances = self.joint.groups.covariances(points)
        factor = self.equations.factorise(covariances)
        return covariances, factor, factor.whiten(self.pull)

    def log_marginal(self, points: Floats) -> Floats:
        found = []
        for start in range(0, points.shape[1], self.equations.batch):
            covariances, factor, mean = self.conditional(
                points[:, start:][:, : self.equations.batch]
            )
            found.append(
                covariances.log_density + (mean**2).sum(axis=0) / 2 - factor.log_determinant()
            )
        return np.concatenate(found)


def settle(
    joint: JointDensity, start: Floats, rng: np.random.Generator
) -> tuple[WorkingModel, Mode]:
    """Improve the working model and the mode of its covariances in turn, until both rest."""
    groups, point = joint.groups, joint.groups.start()
    mean = np.append(start, np.zeros(groups.z.shape[1]))[:, None]
    noise = rng.standard_normal((len(mean), _PAIRS))
    noise = np.hstack([noise, -noise]) / np.sqrt((noise**2).mean(axis=1, keepdims=True))
    spread, is_near = np.zeros((len(mean), 1)), False
    mode = Mode(point, np.eye(len(point)), 0.0, converged=False)
    for done in range(_ROUNDS):
        working = WorkingModel(joint, mean + spread)
        if is_near:
            expand = by_differences(working.log_marginal)
            mode = newton(expand, point, tolerance=0.5, longest=1.0, most_steps=4)
        moved, point = mode.root @ (mode.point - point), mode.point
        covariances, factor, whitened = working.conditional(point[:, None])
        step = working.origin + factor.colour(whitened) - mean
        step /= max(1.0, np.abs(step[: joint.width, 0] / joint.density.longest_steps).max())
        share, gain = _climb(joint, covariances, mean + spread, step)
        mean = mean + share * step
        if is_near and spread.any() and gain < 0.05 + len(mean) / 2000 and moved @ moved < 0.1:
            break
        is_near = is_near or gain < len(mean) or done > _ROUNDS // 2
        if is_near:
            spread = factor.colour(noise)
    return working, mode


def _climb(
    joint: JointDensity, covariances: Covariances, draws: Floats, step: Floats
) -> tuple[float, float]:
    """The share of the step that raises the draws' mean log density, and the gain."""

    def height(share: float) -> float:
        moved = draws + share * step
        given = joint.density.log_density(*joint.about_mean(moved))
        return float((given + joint.log_prior(moved[joint.width :], covariances)).mean())

    level = height(0.0)
    for share in 0.5 ** np.arange(30):
        if (gain := height(share) - level) > -0.01:
            return share, gain
    return 0.0, 0.0
