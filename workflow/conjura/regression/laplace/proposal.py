"""The distribution that importance sampling draws from, and how it learns from its own draws."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg, optimize, special

from conjura.core.arrays import Floats
from conjura.regression.gaussian.triangular import triangle
from conjura.regression.laplace.newton import Mode


@dataclass(frozen=True)
class Warp:
    """Coordinates u in which some logs of sds are log(c sinh u): linear below c, logarithmic above.

    Where an sd may be zero, its log has a long thin arm that a proposal would miss.
    """

    places: list[int] = field(default_factory=list)
    log_scales: Floats = field(default_factory=lambda: np.empty((0, 1)))

    def forward(self, warped: Floats) -> tuple[Floats, Floats]:
        """The points, and the log Jacobian, which is −∞ where a u is negative."""
        points, u = warped.copy(), warped[self.places]
        points[self.places] = self.log_scales + np.log(np.sinh(np.abs(u)))
        return points, np.where(u > 0, -np.log(np.tanh(np.abs(u))), -np.inf).sum(axis=0)

    def inverse(self, points: Floats) -> Floats:
        warped = points.copy()
        warped[self.places] = np.arcsinh(np.exp(points[self.places] - self.log_scales))
        return warped


@dataclass(frozen=True)
class Proposal:
    """The warp of centre + root · x, where the axes of x are independent, with mean 0 and sd 1.

    Each is sinh(tail × normal + lean), standardised: Johnson's SU distribution. Its tails are
    heavier than any exponential, and it needs no slow quantile function, as Student's t would.
    """

    centre: Floats
    root: Floats
    """Lower triangular."""
    skewness: Floats
    heavy: int = 0
    """The first axes, which get heavier tails than many could afford."""
    warp: Warp = field(default_factory=Warp)

    @classmethod
    def at(cls, mode: Mode, *, heavy: int = 0, widest: float = math.inf) -> "Proposal":
        """With the curvature of a mode, but no sd above `widest`."""
        size = len(mode.point)
        # Two triangular factorisations, as a product would square the condition.
        upper = triangle(np.vstack([mode.root, np.eye(size) / widest]))
        lower = triangle(linalg.solve_triangular(upper, np.eye(size)).T).T
        return cls(mode.point, lower * np.sign(lower.diagonal()), np.zeros(size), heavy)

    def warped(self, places: list[int]) -> "Proposal":
        """With those axes, which are logs of sds, made linear below the centre."""
        warp, root = Warp(places, self.centre[places, None]), self.root.copy()
        root[places] /= math.sqrt(2)
        return replace(self, centre=warp.inverse(self.centre[:, None])[:, 0], root=root, warp=warp)

    def draw(self, uniform: Floats) -> tuple[Floats, Floats, Floats]:
        """The points, their x and their log density, from axes × draws in the unit cube."""
        size, skewness = len(self.centre), self.skewness[:, None]
        tail = np.clip(np.abs(skewness) / 2, 0.55 * size**-0.25, 0.7)
        tail[: self.heavy] = np.maximum(tail[: self.heavy], 0.7 * max(self.heavy, 4) ** -0.25)
        lean = np.arctanh(np.clip(skewness / (3 * tail), -0.7, 0.7))
        growth = np.exp(tail**2)
        sd = np.sqrt((growth - 1) * (growth * np.cosh(2 * lean) + 1) / 2)
        normal = special.ndtri(uniform)
        angle = tail * normal + lean
        x = (np.sinh(angle) - np.sqrt(growth) * np.sinh(lean)) / sd
        root = self.root * (1 + 0.2 / math.sqrt(size))
        slopes = np.cosh(angle) * (tail / sd * root.diagonal()[:, None] * math.sqrt(math.tau))
        points, log_jacobian = self.warp.forward(self.centre[:, None] + root @ x)
        return points, x, -(normal**2 / 2 + np.log(slopes)).sum(axis=0) - log_jacobian

    def adapted(self, x: Floats, log_weights: Floats) -> "Proposal":
        """The proposal with the moments of the weighted draws."""
        size, count = x.shape
        weights = _tempered(log_weights, max(count / 10, 3 * size))
        # Setting the draws' own moments aside leaves only the noise that the weights bring.
        x = x - x.mean(axis=1, keepdims=True)
        x = linalg.solve_triangular(np.linalg.cholesky(x @ x.T / count), x, lower=True)
        noise = math.sqrt(max(weights @ weights - 1 / count, 0))
        mean = x @ weights
        x -= mean[:, None]
        covariance = (x * weights) @ x.T
        sds = np.sqrt(covariance.diagonal())
        correlation = covariance / sds / sds[:, None]
        # Among many axes most correlations are noise, so all shrink by the share that is.
        signal = ((correlation**2).sum() - size) / max(size * (size - 1), 1)
        kept = max(1 - noise**2 / (signal + 1e-12), 0) * 0.999
        factor = sds[:, None] * np.linalg.cholesky(kept * correlation + (1 - kept) * np.eye(size))
        skewness = linalg.solve_triangular(factor, x, lower=True) ** 3 @ weights
        skewness = np.sign(skewness) * np.maximum(np.abs(skewness) - 2 * noise, 0)
        root = self.root * (1 + 0.2 / math.sqrt(size))
        return replace(
            self, centre=self.centre + root @ mean, root=root @ factor, skewness=skewness
        )


def effective_size(log_weights: Floats) -> float:
    weights = special.softmax(log_weights)
    return float(1 / (weights @ weights))


def _tempered(log_weights: Floats, least: float) -> Floats:
    """The weights, raised to the largest power up to 1 that leaves that effective size."""
    log_weights = np.maximum(log_weights - log_weights.max(), -1e6)
    power = 1.0
    if effective_size(log_weights) < least:
        power = optimize.brentq(lambda p: effective_size(p * log_weights) - least, 0, 1, rtol=0.01)
    return np.asarray(special.softmax(power * log_weights))
