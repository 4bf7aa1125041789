"""Mixtures of conjugate priors, whose posteriors and predictives are mixtures again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError
from conjura.probability.distributions.derived import (
    DerivedContinuous,
    DerivedCountable,
    local_maxima,
)
from conjura.probability.distributions.distribution import Continuous, Countable, Distribution
from conjura.probability.numerics.arguments import data_in
from conjura.probability.priors.base import ScalarPrior
from conjura.probability.priors.discrete import LogWeights
from conjura.probability.priors.likelihoods import Likelihood


class _Mixed(Distribution):
    def __init__(self, components: Sequence[Any], weights: ArrayLike | LogWeights | None = None):
        self.components = list(components)
        self._weights = LogWeights.of(weights, len(self.components))
        self.weights = self._weights.shares

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.components}, weights={self.weights.tolist()})"

    def _each(self, method: str, *arguments: Any) -> Floats:
        return np.array([getattr(part, method)(*arguments) for part in self.components])

    def support(self) -> tuple[float, float]:
        ends = self._each("support")
        return float(ends.min()), float(ends.max())

    def mean(self) -> float:
        return float(self.weights @ self._each("mean"))

    def var(self) -> float:
        return float(self.weights @ (self._each("var") + (self._each("mean") - self.mean()) ** 2))

    def _log_density(self, x: Floats) -> Floats:
        logs = self._each("logpmf" if isinstance(self, Countable) else "logpdf", x)
        return np.asarray(special.logsumexp(logs, axis=0, b=self.weights[:, None]))

    def _cdf(self, x: Floats) -> Floats:
        return self.weights @ self._each("cdf", x)

    def _sf(self, x: Floats) -> Floats:
        return self.weights @ self._each("sf", x)

    def _bracket(self, q: Floats) -> tuple[Floats, Floats]:
        quantiles = self._each("ppf", q)[self.weights > 0]
        return quantiles.min(axis=0), quantiles.max(axis=0)


class CountMixture(_Mixed, DerivedCountable):
    """Σ weights[k] components[k], over whole numbers."""


class ContinuousMixture(_Mixed, DerivedContinuous):
    """Σ weights[k] components[k]."""

    def nodes(self) -> tuple[Floats, Floats]:
        points, weights = zip(*(part.nodes() for part in self.components), strict=True)
        scaled = [share * each for share, each in zip(self.weights, weights, strict=True)]
        return np.concatenate(points), np.concatenate(scaled)

    def mode(self) -> float:
        grid = np.unique(np.r_[self.nodes()[0], self._each("mode")])
        return float(local_maxima(self._log_density, grid)[0])

    def weighted_components(self) -> list[tuple[float, Continuous]]:
        pairs = zip(self.weights, self.components, strict=True)
        return [
            (share * inner, leaf)
            for share, part in pairs
            for inner, leaf in part.weighted_components()
        ]

    def _finest_width(self) -> float:
        return float(self._each("iqr").min())


class MixturePrior(ContinuousMixture, ScalarPrior["MixturePrior"]):
    """Σ weights[k] components[k]. Data update each component, and weigh it by its evidence.

    Parameters
    ----------
    components : sequence
        Proper continuous priors, such as `Beta`, `Gamma` or `Normal`.
    weights : array_like, optional
        Their probabilities, in any scale; equal by default.

    Examples
    --------
    >>> from conjura.probability import Beta, MixturePrior
    >>> MixturePrior([Beta(3, 1), Beta(1, 3)]).update(outcomes=[1]).weights
    array([0.75, 0.25])
    """

    def __init__(
        self, components: Sequence[Continuous], weights: ArrayLike | LogWeights | None = None
    ) -> None:
        usable = (
            isinstance(part, Continuous) and isinstance(part, ScalarPrior) for part in components
        )
        if not components or not all(usable):
            raise SettingsError(
                f"components must be proper priors such as Beta, Gamma or Normal, not {components}."
            )
        super().__init__(components, weights)

    def posterior(self, likelihood: Likelihood) -> "MixturePrior":
        weights = LogWeights(self._weights.logs + self._each("log_marginal", likelihood))
        return MixturePrior([part.posterior(likelihood) for part in self.components], weights)

    def log_marginal(self, likelihood: Likelihood) -> float:
        return LogWeights(self._weights.logs + self._each("log_marginal", likelihood)).log_total

    def predictive(
        self,
        first: float | None = None,
        /,
        *,
        trials: int | None = None,
        exposure: float | None = None,
        wait: bool = False,
        mean: float | None = None,
        sd: float | None = None,
    ) -> CountMixture | ContinuousMixture:
        """The mixture of the components' predictives, which take the arguments that are given."""
        keywords = data_in(locals()) | ({"wait": True} if wait else {})
        by_position = [] if first is None else [first]
        parts = [part.predictive(*by_position, **keywords) for part in self.components]
        mixture = CountMixture if isinstance(parts[0], Countable) else ContinuousMixture
        return mixture(parts, self._weights)
