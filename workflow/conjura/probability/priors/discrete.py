"""A prior that allows only listed values."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError, SettingsError
from conjura.probability.distributions.distribution import Countable, Distribution
from conjura.probability.distributions.predictive import QuadraturePrior
from conjura.probability.numerics.arguments import numbers, shares
from conjura.probability.priors.base import ScalarPrior
from conjura.probability.priors.likelihoods import Likelihood


class LogWeights:
    """Probabilities kept as logs, so that one that underflows can recover in a later update."""

    def __init__(self, logs: Floats) -> None:
        self.log_total = float(special.logsumexp(logs))
        if self.log_total == -np.inf:
            raise ModelError("The data are impossible under all that the prior allows. Widen it.")
        self.logs = logs - self.log_total
        scaled = np.exp(logs - logs.max())
        self.shares: Floats = scaled / scaled.sum()

    @classmethod
    def of(cls, given: "ArrayLike | LogWeights | None", length: int) -> "LogWeights":
        if isinstance(given, LogWeights):
            return given
        weights = shares("weights", np.ones(length) if given is None else given, length)
        with np.errstate(divide="ignore"):
            return cls(np.log(weights))


class Discrete(Countable, QuadraturePrior, ScalarPrior["Discrete"]):
    """A prior that allows only listed values, of a proportion, a rate or a mean.

    Parameters
    ----------
    values : array_like
        The possible values.
    weights : array_like, optional
        Their probabilities, in any scale; equal by default.

    Examples
    --------
    >>> from conjura.probability import Discrete
    >>> Discrete([0.25, 0.75]).update(outcomes=[1, 1]).weights
    array([0.1, 0.9])
    """

    def __init__(self, values: ArrayLike, weights: ArrayLike | LogWeights | None = None) -> None:
        given = numbers("values", values)
        self.values, order = np.unique(given, return_index=True)
        if not len(given) or len(self.values) < len(given):
            raise SettingsError(f"values must be one or more different numbers, not {given}.")
        self._weights = LogWeights(LogWeights.of(weights, len(given)).logs[order])
        self.weights = self._weights.shares

    def __repr__(self) -> str:
        return f"Discrete(values={self.values.tolist()}, weights={self.weights.tolist()})"

    @cached_property
    def dist(self) -> Any:
        return stats.rv_discrete(values=(self.values, self.weights))

    def nodes(self) -> tuple[Floats, Floats]:
        return self.values, self.weights

    def curve(self, limits: tuple[float, float]) -> tuple[Floats, Floats]:
        shown = (limits[0] <= self.values) & (self.values <= limits[1])
        return self.values[shown], self.weights[shown]

    def sf(self, x: ArrayLike) -> Any:
        beyond = np.r_[np.cumsum(self.weights[::-1])[::-1], 0]
        return beyond[np.searchsorted(self.values, np.asarray(x, dtype=float), side="right")]

    def mean(self) -> float:
        return float(self.weights @ self.values)

    def var(self) -> float:
        return float(self.weights @ (self.values - self.mean()) ** 2)

    def mode(self) -> float:
        return float(self.values[self.weights.argmax()])

    def exceeds(self, other: Distribution, by: float = 0) -> float:
        """P(X − Y > by) for an independent Y from `other`; a tie does not count."""
        return float(self.weights @ other.cdf(np.nextafter(self.values - by, -np.inf)))

    def minus(self, other: "Discrete") -> "Discrete":
        """The distribution of X − Y for an independent Y from `other`."""
        gaps, places = np.unique(np.subtract.outer(self.values, other.values), return_inverse=True)
        masses = np.outer(self.weights, other.weights)
        return Discrete(gaps, np.bincount(places.ravel(), masses.ravel()))

    def _joint_logs(self, likelihood: Likelihood) -> Floats:
        likelihood.require_within_bounds(self.values[0], self.values[-1])
        logs: Floats = self._weights.logs + likelihood.log(self.values)
        return logs

    def posterior(self, likelihood: Likelihood) -> "Discrete":
        return Discrete(self.values, LogWeights(self._joint_logs(likelihood)))

    def log_marginal(self, likelihood: Likelihood) -> float:
        return float(special.logsumexp(self._joint_logs(likelihood)))
