"""How one vector of parameters makes each row's predictors.

The vector holds the coefficients, then the family's own parameters. It comes in three forms: free,
as the solver moves it; natural, in which every predictor is linear; and reported, as in a summary.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conjura.core.arrays import Floats
from conjura.regression.families.family import Family, Information
from conjura.regression.laplace.observations import RowBlock


@dataclass(frozen=True)
class ParameterLayout:
    family: Family
    terms: list[str]
    spread_terms: list[str] | None = None

    @property
    def width(self) -> int:
        return len(self.terms)

    @cached_property
    def constants(self) -> tuple[str, ...]:
        """The family's parameters that are the same in every row. They come last."""
        return self.family.extras[self.spread_terms is not None :]

    @cached_property
    def names(self) -> list[str]:
        spread = [f"log_sigma[{term}]" for term in self.spread_terms or []]
        return [*self.terms, *spread, *self.constants]

    @cached_property
    def first_constant(self) -> int:
        return len(self.names) - len(self.constants)

    def natural(self, free: Floats) -> Floats:
        return np.vstack([free[: self.width], self.family.constrain(free[self.width :])])

    def reported(self, natural: Floats) -> Floats:
        pairs = zip(self.constants, natural[self.first_constant :], strict=True)
        shown = [self.family.reported(name, values) for name, values in pairs]
        return np.vstack([natural[: self.first_constant], *shown])

    def judged(self, natural: Floats) -> Floats:
        """As reported, for their error to be judged by.

        The sd of a count's shape can rest on the remote chance that it is all but infinite, which
        changes no prediction. So draws far past its upper limit are brought in.
        """
        shown = self.reported(natural)
        if self.family.is_discrete and self.constants == ("shape",):
            shown[-1] = np.minimum(shown[-1], 3 * np.quantile(shown[-1], 0.975))
        return shown

    def predictors(self, block: RowBlock, natural: Floats) -> list[Floats]:
        """η without any group effects, then the extra predictors, for parameters × draws."""
        eta = block.x @ natural[: self.width]
        if block.offset is not None:
            eta += block.offset
        constants = list(natural[self.first_constant : len(self.names), None])
        if block.spread is not None:
            return [eta, block.spread @ natural[self.width : self.first_constant], *constants]
        return [eta, *constants]

    def designs(self, block: RowBlock) -> list[tuple[slice, Floats]]:
        """For each predictor, its parameters and the columns that they multiply."""
        designs = [(slice(0, self.width), block.x)]
        if block.spread is not None:
            designs.append((slice(self.width, self.first_constant), block.spread))
        ones = np.ones((len(block), 1))
        places = range(self.first_constant, len(self.names))
        return designs + [(slice(place, place + 1), ones) for place in places]

    def gradient(self, block: RowBlock, scores: list[Floats]) -> Floats:
        """By the natural parameters, summed over the rows."""
        pairs = zip(self.designs(block), scores, strict=True)
        return np.vstack([columns.T @ score for (_, columns), score in pairs])

    def gram(self, block: RowBlock, information: Information) -> Floats:
        """The information of the natural parameters, from one column of it for each pair."""
        designs, gram = self.designs(block), np.zeros((len(self.names), len(self.names)))
        for (a, b), weights in information.items():
            (first, left), (second, right) = designs[a], designs[b]
            if a == b and weights.min() >= 0:
                left = right = left * np.sqrt(weights)  # a symmetric product takes half the time
            else:
                right = right * weights
            gram[first, second] = left.T @ right
            gram[second, first] = gram[first, second].T
        return gram

    def free_gradient(self, free: Floats, gradient: Floats) -> Floats:
        """The chain rule, for parameters × draws, with the log Jacobian's own gradient added."""
        jacobian = self.family.jacobian(free[self.width :])
        if jacobian is None:
            return gradient
        own = np.einsum("abs,as->bs", jacobian, gradient[self.width :])
        return np.vstack([gradient[: self.width], own + self.family.logged()[:, None]])

    def log_jacobian(self, free: Floats) -> Floats:
        return np.asarray(free[self.logged].sum(axis=0))

    @cached_property
    def logged(self) -> list[int]:
        return [self.width + int(place) for place in np.flatnonzero(self.family.logged())]

    def jacobian(self, free: Floats) -> Floats:
        """d natural / d free, averaged over the draws."""
        matrix, own = np.eye(len(free)), self.family.jacobian(free[self.width :])
        if own is not None:
            matrix[self.width :, self.width :] = own.mean(axis=2)
        return matrix

    def free_curvature(self, free: Floats, curvature: Floats) -> Floats:
        """The chain rule. Its term in the gradient is taken at the mode, where it is 1."""
        if not self.logged:
            return curvature
        jacobian = self.jacobian(free)
        curvature = jacobian.T @ curvature @ jacobian
        curvature[self.logged, self.logged] += 1
        return curvature
