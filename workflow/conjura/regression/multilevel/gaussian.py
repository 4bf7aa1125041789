"""Groups with normal errors. Coefficients and effects integrate out exactly, leaving the sds."""

import math

import numpy as np

from conjura.core.arrays import Floats
from conjura.regression.laplace.accuracy import Evaluated
from conjura.regression.laplace.density import Density
from conjura.regression.multilevel.elimination import Factorisation, NormalEquations
from conjura.regression.multilevel.groups import GroupStructure


class GaussianMarginal:
    """The posterior of the groups' covariances and, in the last place, log σ.

    With H the precision of coefficients and effects, and h their pull from the rows and the prior,
    the integral over them is exp(h' H⁻¹ h / 2) / √|H / 2π| times the density where they are zero.
    """

    def __init__(self, density: Density, groups: GroupStructure, start: Floats) -> None:
        self.groups, self.layout = groups, density.layout
        block, prior, width = density.observations.whole(), density.prior, density.layout.width
        # Coefficients are measured from least squares, so that no large sums cancel.
        self.origin = start[:width, None]
        residuals = block.y - self.layout.predictors(block, start[:, None])[0]
        weights = np.broadcast_to(block.size, block.y.shape)
        cross = block.x * weights
        self.equations = NormalEquations(groups, block.x.T @ cross, cross, weights[:, 0])
        self.pull = np.vstack([cross.T @ residuals, groups.z.T @ (weights * residuals)])
        self.squares, self.rows = float((weights * residuals**2).sum()), len(block)
        root = prior.root[:, :width]
        deviates = prior.centre[:, None] - root @ self.origin
        self.precision, self.prior_pull = root.T @ root, root.T @ deviates
        self.sigma_prior = prior.scales[width]
        self.constant = prior.log_constant + 0.5 * float(
            np.log(weights / math.tau).sum()
            - (deviates**2).sum()
            + len(self.pull) * math.log(math.tau)
        )
        self.cost, self.batch = self.equations.cost, self.equations.batch

    def conditional(self, points: Floats) -> tuple[Floats, Factorisation, Floats]:
        """The log density, the factor L of H, and L⁻¹ h."""
        log_sigma, covariances = points[-1], self.groups.covariances(points[:-1])
        scale = np.exp(-2 * log_sigma)
        factor = self.equations.factorise(covariances, scale, self.precision)
        pull = self.pull * scale
        pull[: self.layout.width] += self.prior_pull
        whitened = factor.whiten(pull)
        at_zero = self.constant - self.rows * log_sigma - self.squares * scale / 2
        at_zero += covariances.log_density + self.sigma_prior(log_sigma)
        return at_zero + (whitened**2).sum(axis=0) / 2 - factor.log_determinant(), factor, whitened

    def log_density(self, points: Floats) -> Floats:
        starts = range(0, points.shape[1], self.batch)
        return np.concatenate(
            [self.conditional(points[:, at : at + self.batch])[0] for at in starts]
        )

    def evaluate(self, points: Floats, rng: np.random.Generator) -> Evaluated:
        log_density, factor, whitened = self.conditional(points)
        drawn = factor.colour(whitened + rng.standard_normal(whitened.shape))
        return self.evaluated(log_density, points, drawn)

    def evaluated(self, log_density: Floats, points: Floats, drawn: Floats) -> Evaluated:
        width = self.layout.width
        values = np.vstack([self.origin + drawn[:width], points[-1:], points[:-1]])
        return Evaluated(log_density, values, drawn[width:])

    def judged(self, values: Floats) -> Floats:
        return self.groups.judged(self.layout, values)
