"""The posterior of a model of any family, with or without groups, as weighted draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from conjura.core.arrays import Floats
from conjura.regression.laplace.accuracy import Computation
from conjura.regression.laplace.layout import Layout
from conjura.regression.multilevel.groups import Varying, spans
from conjura.regression.posterior import SampledPosterior


class JointDraws(NamedTuple):
    """Draws of everything at once, along the last axis: few enough to use on every row."""

    natural: Floats
    covariances: Floats
    """The free parameters of the groups' covariances."""
    effects: NDArray[np.floating[Any]]
    weights: Floats

    def thinned(self, count: int) -> "JointDraws":
        """The first draws, which are a balanced sample of their own."""
        weights = self.weights[:count]
        natural, covariances = self.natural[:, :count], self.covariances[:, :count]
        return JointDraws(natural, covariances, self.effects[:, :count], weights / weights.sum())


@dataclass(frozen=True, kw_only=True)
class FamilyPosterior(SampledPosterior):
    layout: Layout
    varying: list[Varying]
    joint: JointDraws
    computation: Computation
    log_evidence: float | None
    """Known only if every parameter has a stated, proper prior."""

    @cached_property
    def effect_spans(self) -> list[slice]:
        return spans([one.size for one in self.varying])

    @cached_property
    def covariance_spans(self) -> list[slice]:
        return spans([len(one.names) for one in self.varying])
