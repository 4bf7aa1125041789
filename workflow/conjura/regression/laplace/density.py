"""The log posterior of a model's parameters, and its derivatives, for many draws at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats
from conjura.regression.families.family import Information
from conjura.regression.laplace.layout import ParameterLayout
from conjura.regression.laplace.newton import Expansion
from conjura.regression.laplace.observations import Observations, RowBlock

LogDensity = Callable[[Floats], Floats]

_STEP = 1e-4


@dataclass(frozen=True)
class ParameterPrior:
    """A normal prior on the natural parameters, but for those that are logs of a scale."""

    root: Floats
    centre: Floats
    """root · parameters − centre is standard normal. The root's columns are zero for the scales."""
    scales: dict[int, LogDensity]
    log_constant: float = 0.0

    def log_density(self, natural: Floats) -> Floats:
        deviates = self.root @ natural - self.centre[:, None]
        of_scales = sum(density(natural[place]) for place, density in self.scales.items())
        return np.asarray(self.log_constant - 0.5 * (deviates**2).sum(axis=0) + of_scales)

    def gradient(self, natural: Floats) -> Floats:
        gradient = self.root.T @ (self.centre[:, None] - self.root @ natural)
        for place, density in self.scales.items():
            at = natural[place]
            gradient[place] = (density(at + _STEP) - density(at - _STEP)) / (2 * _STEP)
        return gradient

    def curvature(self, natural: Floats) -> Floats:
        curvature = self.root.T @ self.root
        for place, density in self.scales.items():
            at = natural[place]
            bend = 2 * density(at) - density(at + _STEP) - density(at - _STEP)
            curvature[place, place] = bend.mean() / _STEP**2
        return curvature


@dataclass(frozen=True)
class Density:
    """Functions of free parameters × draws. A `shift`, rows × draws, is added to η."""

    layout: ParameterLayout
    prior: ParameterPrior
    observations: Observations

    @property
    def cost(self) -> float:
        """Of one draw, counted in rows of a narrow logistic model."""
        layout = self.layout
        return len(self.observations) * (1 + layout.width / 50 + len(layout.family.extras) / 2)

    @property
    def longest_steps(self) -> Floats:
        """Newton's quadratic holds only so far in the log of a scale or of a gap."""
        longest = np.full(len(self.layout.names), np.inf)
        longest[[*self.layout.logged, *self.prior.scales]] = 1.5
        return longest

    def log_prior(self, free: Floats) -> Floats:
        return self.prior.log_density(self.layout.natural(free)) + self.layout.log_jacobian(free)

    def log_density(self, free: Floats, shift: Floats | None = None) -> Floats:
        natural, total = self.layout.natural(free), self.log_prior(free)
        for rows, block in self.observations.blocks(free.shape[1]):
            predictors = self.layout.predictors(block, natural)
            if shift is not None:
                predictors[0] += shift[rows]
            total += self._log_likelihood(block, predictors)
        return total

    def gradient(self, free: Floats, shift: Floats | None = None) -> Floats:
        """The shift is overwritten with the gradient by itself."""
        layout, natural = self.layout, self.layout.natural(free)
        gradient = self.prior.gradient(natural)
        for rows, block in self.observations.blocks(free.shape[1]):
            predictors = layout.predictors(block, natural)
            if shift is not None:
                predictors[0] += shift[rows]
            scores = self.scores(block, predictors)
            gradient += layout.gradient(block, scores)
            if shift is not None:
                shift[rows] = scores[0]
        return layout.free_gradient(free, gradient)

    def expand(self, free: Floats) -> Expansion:
        """The value, gradient and negative Hessian at a point, or their means over draws."""
        layout, free = self.layout, free.reshape(len(free), -1)
        natural, value = layout.natural(free), self.log_prior(free)
        gradient, curvature = self.prior.gradient(natural), self.prior.curvature(natural)
        for _, block in self.observations.blocks(free.shape[1]):
            predictors = layout.predictors(block, natural)
            value += self._log_likelihood(block, predictors)
            gradient += layout.gradient(block, self.scores(block, predictors))
            curvature += layout.gram(block, self.information(block, predictors))
        gradient = layout.free_gradient(free, gradient).mean(axis=1)
        return float(value.mean()), gradient, layout.free_curvature(free, curvature)

    def scores(self, block: RowBlock, predictors: list[Floats]) -> list[Floats]:
        scores = self.layout.family.score(block.y, block.size, *predictors)
        return [block.weighted(score) for score in scores]

    def information(self, block: RowBlock, predictors: list[Floats]) -> Information:
        """Each row's mean over the draws."""
        pairs = self.layout.family.information(block.y, block.size, *predictors)
        return {
            pair: block.weighted(one.mean(axis=1, keepdims=True)) for pair, one in pairs.items()
        }

    def _log_likelihood(self, block: RowBlock, predictors: list[Floats]) -> Floats:
        by_row = self.layout.family.log_likelihood(block.y, block.size, *predictors)
        return np.asarray(block.weighted(by_row).sum(axis=0))
