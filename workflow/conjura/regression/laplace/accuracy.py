"""Weighted draws, the error of their summary, and how large that is allowed to be."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError

Method = Literal["normal", "importance", "interpolated", "hamiltonian"]

PROMISED = np.array([0.1, 0.1, 0.25])
"""The largest error of a mean, an sd and a 95% limit, in posterior sds."""
AIM = PROMISED / 3.5
"""Work goes on until each standard error is under this, or the budget is spent."""
BUDGET = 1e11
"""Draws × the cost of each: about ten minutes."""

_TAILS, _BAND = np.array([0.025, 0.975]), 0.0125
_RUN = 256
_EFFECT_CELLS = 1 << 22


class Evaluated(NamedTuple):
    """What is known of some draws, which lie along the last axis."""

    log_density: Floats
    values: Floats
    """The natural parameters, then any of the groups' covariances."""
    effects: Floats
    """Each group's effects. They may be kept for the first draws only."""

    def after(self, earlier: int) -> "Evaluated":
        """With as many of the effects as there is room for, after that many earlier draws."""
        room = max(effect_draws(len(self.effects)) - earlier, 0)
        return self._replace(effects=self.effects[:, :room].copy())


@dataclass(frozen=True)
class Computation:
    """How a posterior was found. The errors are the largest standard errors, in posterior sds."""

    method: Method
    draws: int
    mean_error: float
    sd_error: float
    limit_error: float
    pareto_k: float | None = None

    @classmethod
    def of(cls, method: Method, draws: int, errors: Floats, k: float | None = None) -> Self:
        mean, sd, limit = errors.max(axis=1).tolist()
        return cls(method, draws, mean, sd, limit, k)


@dataclass(frozen=True)
class WeightedDraws:
    values: Floats
    weights: Floats
    effects: Floats
    computation: Computation
    log_evidence: float | None = None


def effect_draws(effects: int) -> int:
    """How many draws of that many group effects there is room for."""
    return max(_EFFECT_CELLS // max(effects, 1), 256)


def joined(parts: list[Evaluated]) -> Evaluated:
    return Evaluated(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def quantiles(values: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """Probabilities × rows, for rows × draws. Each draw stands at the middle of its weight."""
    found = np.empty((len(probabilities), len(values)))
    for row, draws in enumerate(values):
        order = draws.argsort()
        ordered = weights[order]
        found[:, row] = np.interp(probabilities, ordered.cumsum() - ordered / 2, draws[order])
    return found


def standard_errors(values: Floats, weights: Floats, chains: int | None = None) -> Floats:
    """Of each row's mean, sd and worse limit, as 3 × rows, by the delta method.

    With `chains`, draw i belongs to chain i mod chains, and whole chains count as independent.
    Otherwise the draws are quasi-random. To count either each draw or each run of 256 as
    independent overstates their error, so the smaller is taken.
    """

    def error(influence: Floats) -> Floats:
        terms = influence * weights
        if chains:
            return np.asarray(np.linalg.norm(terms.reshape(len(values), -1, chains).sum(1), axis=1))
        runs = terms.reshape(len(values), -1, _RUN).sum(axis=2)
        of_runs = np.linalg.norm(runs, axis=1) * (1 + 2 / runs.shape[1])  # few runs say little
        return np.asarray(np.minimum(np.linalg.norm(terms, axis=1), of_runs))

    centred = values - (values @ weights)[:, None]
    z = centred / np.sqrt(centred**2 @ weights)[:, None]
    around = quantiles(z, weights, (_TAILS[:, None] + [-_BAND, 0, _BAND]).ravel()).reshape(2, 3, -1)
    of_limits = [
        error((z < limit[:, None]) - tail) * (high - low) / (2 * _BAND)
        for tail, (low, limit, high) in zip(_TAILS, around, strict=True)
    ]
    return np.nan_to_num([error(z), error((z**2 - 1) / 2), np.maximum(*of_limits)], nan=np.inf)


def shortfall(errors: Floats) -> float:
    """How many times the draws so far are needed to reach the aim."""
    return float((errors / AIM[:, None]).max() ** 2)


def is_tolerable(errors: Floats) -> bool:
    """Whether two standard errors are within the promise."""
    return bool((2 * errors <= PROMISED[:, None]).all())


def inaccurate(errors: Floats, names: list[str]) -> ModelError:
    worst = names[int((errors / PROMISED[:, None]).max(axis=0).argmax())]
    return ModelError(
        "The posterior could not be computed to a tenth of its sd, so none is given. The trouble "
        f"is greatest in {worst!r}, of which the rows may say too little. Simplify the model, or "
        "give that parameter a narrower prior with light tails."
    )
