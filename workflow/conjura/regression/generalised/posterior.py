"""The posterior of a model of any family, with or without groups, as weighted draws."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.probability.numerics.student import standard_quantile
from conjura.regression.gaussian.triangular import triangle
from conjura.regression.inference.posterior import SampledPosterior
from conjura.regression.laplace.accuracy import Computation
from conjura.regression.laplace.layout import ParameterLayout
from conjura.regression.laplace.observations import RowBlock
from conjura.regression.multilevel.groups import Varying, spans


class Draws(NamedTuple):
    """What an engine found. Draws lie along the last axis."""

    natural: Floats
    covariances: Floats
    """The free parameters of the groups' covariances."""
    weights: Floats
    chosen: Integers
    """Draws that count equally, in random order: few enough to be used on every row."""
    effects: NDArray[np.float32]
    """The groups' effects in each of those."""

    def to_stored(self) -> dict[str, Any]:
        """As little-endian bytes in base 64, a quarter of the size of their digits."""
        return {
            name: {
                "shape": array.shape,
                "bytes": base64.b64encode(array.astype(_TYPES[name]).tobytes()).decode(),
            }
            for name, array in self._asdict().items()
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Draws":
        arrays = {
            name: np.frombuffer(base64.b64decode(one["bytes"]), _TYPES[name]).reshape(one["shape"])
            for name, one in stored.items()
        }
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("the draws are not finite")
        return cls(**arrays)


_LEAST_ELLIPTICAL_DF = 30  # with fewer, the draws' tails are cut short of a Student t's
_TYPES = dict.fromkeys(Draws._fields, "<f8") | {"chosen": "<i4", "effects": "<f4"}


class RowDraws(NamedTuple):
    """The predictors of some rows, as rows × draws."""

    eta: Floats
    """With the effects of the groups that are known."""
    extra: list[Floats]
    unknown: Floats | None
    """The sd of what the effects of new groups add to η."""


@dataclass(frozen=True, kw_only=True)
class FamilyPosterior(SampledPosterior):
    layout: ParameterLayout
    varying: list[Varying]
    draws: Draws
    computation: Computation
    log_evidence: float | None
    """Known only if every parameter has a stated, proper prior."""
    student_df: float = math.inf
    """That of a sandwich, if the draws were widened by one."""

    @classmethod
    def of(
        cls,
        layout: ParameterLayout,
        varying: list[Varying],
        draws: Draws,
        computation: Computation,
        log_evidence: float | None,
        student_df: float = math.inf,
    ) -> "FamilyPosterior":
        others: dict[str, Floats] = {}
        for one, span in zip(varying, spans([len(one.names) for one in varying]), strict=True):
            others |= dict(zip(one.names, one.reported(draws.covariances[span]), strict=True))
        reported = zip(layout.names, layout.reported(draws.natural), strict=True)
        return cls(
            layout.terms,
            np.ascontiguousarray(draws.natural[: layout.width].T),
            others | dict(list(reported)[layout.width :]),
            draws.weights,
            layout=layout,
            varying=varying,
            draws=draws,
            computation=computation,
            log_evidence=log_evidence,
            student_df=student_df,
        )

    @property
    def df(self) -> float:
        return self.student_df

    @cached_property
    def natural(self) -> Floats:
        """The chosen draws, moved by their slight error to have the mean of all.

        With groups they stay put, as the sum of a coefficient and an effect can be far more
        certain than either.
        """
        chosen = self.draws.natural[:, self.draws.chosen]
        error = chosen.mean(axis=1) - self.draws.natural @ self.draws.weights
        return chosen if self.varying else np.asarray(chosen - error[:, None])

    @cached_property
    def effects(self) -> list[NDArray[np.float32]]:
        """For each grouping, terms × levels × chosen draws, in its basis."""
        pairs = zip(self.varying, spans([one.size for one in self.varying]), strict=True)
        return [
            self.draws.effects[span].reshape(len(one.terms), one.levels, -1) for one, span in pairs
        ]

    @cached_property
    def _roots(self) -> list[Floats]:
        free = self.draws.covariances[:, self.draws.chosen]
        pairs = zip(self.varying, spans([len(one.names) for one in self.varying]), strict=True)
        return [one.root(free[span]) for one, span in pairs]

    @property
    def is_elliptical(self) -> bool:
        """Whether η is the only predictor, and has one known shape in every row."""
        is_normal = self.computation.method == "normal" and self.df >= _LEAST_ELLIPTICAL_DF
        return is_normal and not (self.varying or self.others)

    def quantiles_at(self, block: RowBlock, count: int) -> RowDraws:
        """Equally likely values of each row's η, from its mean and sd, if `is_elliptical`."""
        mean, root = self._mean_and_root
        scales = np.linalg.norm(block.x @ root, axis=1) * math.sqrt(1 - 2 / self.df)
        eta = np.multiply.outer(scales, _student_strata(count, self.df))
        eta += self.layout.predictors(block, mean[:, None])[0]
        return RowDraws(eta, [], None)

    @cached_property
    def _mean_and_root(self) -> tuple[Floats, Floats]:
        mean = self.mean()
        centred = (self.beta - mean) * np.sqrt(self.draws.weights)[:, None]
        return mean, triangle(centred).T

    def at(
        self, block: RowBlock, groups: Iterable[tuple[Integers, Floats]], count: int | None = None
    ) -> RowDraws:
        """For the first `count` chosen draws. `groups` gives each row's level and terms."""
        eta, *extra = self.layout.predictors(block, self.natural[:, :count])
        unknown = None
        for one, effects, root, (codes, z) in zip(
            self.varying, self.effects, self._roots, groups, strict=True
        ):
            z, is_new = z @ one.basis, codes[:, None] < 0
            if not is_new.all():
                for column, own in zip(z.T, effects, strict=True):
                    eta += own[codes, :count] * (column[:, None] * ~is_new)
            if is_new.any():
                pairs = np.einsum("sak,sbk->abs", root[:count], root[:count])
                products = (z[:, :, None] * z[:, None] * is_new[..., None]).reshape(len(z), -1)
                variance = np.maximum(products @ pairs.reshape(products.shape[1], -1), 0)
                unknown = variance if unknown is None else unknown + variance
        return RowDraws(eta, extra, None if unknown is None else np.sqrt(unknown))


def strata(count: int, order: int = 0) -> Floats:
    """The middles of `count` equal slices of (0, 1). Each `order` shuffles them in its own way."""
    steps: Sequence[float] = ((5**0.5 - 1) / 2, 2**0.5 - 1, 3**0.5 - 1)
    ranks = np.argsort(np.argsort(np.arange(count) * steps[order] % 1))
    return np.asarray((ranks + 0.5) / count)


@cache
def _student_strata(count: int, df: float) -> Floats:
    return standard_quantile((np.arange(count) + 0.5) / count, df)


def normal_strata(count: int, order: int = 0) -> Floats:
    return np.asarray(special.ndtri(strata(count, order)))
