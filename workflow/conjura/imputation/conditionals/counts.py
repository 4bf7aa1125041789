"""The likelihood of a count response, by which the draws of its predictors are weighed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from conjura.core.arrays import Floats
from conjura.regression.laplace.newton import Expansion, newton

_PRIOR_SD = 10.0  # of each coefficient, on standardised columns
_LARGEST_SHAPE = 1e4  # as good as Poisson


@dataclass(frozen=True)
class CountModel:
    """y is negative binomial, with mean μ = exp(x·coefficients) and variance μ + μ²/shape."""

    coefficients: Floats
    shape: float
    kind: Literal["count"] = "count"

    def log_density(self, x: Floats, values: Floats) -> Floats:
        """Up to a constant."""
        linear = x @ self.coefficients
        total = np.logaddexp(linear, np.log(self.shape))
        return np.asarray(values * linear - (values + self.shape) * total)


def draw_counts(x: Floats, y: Floats, rng: np.random.Generator) -> CountModel:
    """The shape by moments from a Poisson fit; then β from the normal approximation at its mode."""
    start, shape = np.zeros(x.shape[1]), _LARGEST_SHAPE
    start[0] = np.log(y.mean() + 0.1)

    def expand(beta: Floats) -> Expansion:
        model, mean, pull = CountModel(beta, shape), np.exp(x @ beta), beta / _PRIOR_SD**2
        share = shape / (shape + mean)
        curvature = (x.T * (mean * share)) @ x + np.eye(len(beta)) / _PRIOR_SD**2
        value = model.log_density(x, y).sum() - beta @ pull / 2
        return float(value), x.T @ ((y - mean) * share) - pull, curvature

    mode = newton(expand, start, tolerance=0.1, longest=2.0)
    mean = np.exp(x @ mode.point)
    excess = float(((y - mean) ** 2 / mean - 1).sum() / mean.sum())
    shape = 1 / max(excess, 1 / _LARGEST_SHAPE)
    mode = newton(expand, mode.point, tolerance=0.1, longest=2.0)
    noise = np.linalg.solve(mode.root, rng.standard_normal(len(start)))
    return CountModel(mode.point + noise, shape)
