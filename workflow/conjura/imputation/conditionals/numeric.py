"""Draws of a numeric column from its regression on the others: normal, or by a normal copula."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.imputation.conditionals.matching import ShiftedMatching

_SCORES = np.linspace(-10, 10, 101)
_LAST_FEW = 3


@dataclass(frozen=True)
class NormalModel:
    """value ~ Normal(x·coefficients, sigma), truncated to the bounds that are given."""

    coefficients: Floats
    sigma: float
    lower: float | None = None
    upper: float | None = None
    kind: Literal["normal"] = "normal"

    def sample(self, x: Floats, rng: np.random.Generator, count: int = 1) -> Floats:
        """`count` × rows draws."""
        mean, shape = x @ self.coefficients, (count, len(x))
        if self.lower is None and self.upper is None:
            return mean + self.sigma * rng.standard_normal(shape)
        lower = -np.inf if self.lower is None else self.lower
        upper = np.inf if self.upper is None else self.upper
        start, end = (lower - mean) / self.sigma, (upper - mean) / self.sigma
        # The log CDF is accurate only below the mean, so an interval above it is mirrored.
        side = np.where(start > 0, -1, 1)
        low, high = special.log_ndtr(np.sort([side * start, side * end], axis=0))
        share = 1 - rng.random(shape)
        z = special.ndtri_exp(high + np.log(share + (1 - share) * np.exp(low - high)))
        within: Floats = np.clip(mean + self.sigma * side * z, lower, upper)  # against rounding
        return within

    def around(
        self, x: Floats, cell: tuple[Floats, Floats], rng: np.random.Generator, count: int
    ) -> tuple[Floats, Floats]:
        """Candidates and their log densities. The first is the current value, within `cell`."""
        mean = x @ self.coefficients
        z = _lattice((rng.uniform(*cell) - mean) / self.sigma, rng, count)
        values = mean + self.sigma * z
        within = np.clip(values, self.lower, self.upper)
        return within, np.where(within == values, -0.5 * z**2, -np.inf)

    def log_density(self, x: Floats, values: Floats) -> Floats:
        """Up to a constant, and without the truncation."""
        return -0.5 * ((values - x @ self.coefficients) / self.sigma) ** 2


@dataclass(frozen=True)
class Copula:
    """value = the column's quantile at a normal score u ~ Normal(x·coefficients, sigma).

    The fills keep the column's skew, as matched ones do, but can pass its observed extremes.
    """

    coefficients: Floats
    sigma: float
    values: Floats
    """The quantiles at `_SCORES`."""
    kind: Literal["copula"] = "copula"

    @classmethod
    def of(
        cls,
        shifted: ShiftedMatching,
        inflation: float,
        observed: tuple[float, float],
        limits: tuple[float | None, float | None],
    ) -> "Copula":
        """`inflation` is the drawn σ over the fitted one, and `observed` the known range."""
        values = shifted.values
        quantiles = np.interp(
            special.ndtr(_SCORES) * len(values) - 0.5, np.arange(len(values)), values
        )
        _extend(quantiles, _SCORES, values, observed[1], limits[1], 1)
        _extend(quantiles, -_SCORES, values[::-1], observed[0], limits[0], -1)
        coefficients = shifted.coefficients.copy()
        coefficients[0] += shifted.residuals.mean()
        return cls(coefficients, max(inflation * float(shifted.residuals.std()), 1e-6), quantiles)

    def sample(self, x: Floats, rng: np.random.Generator, count: int = 1) -> Floats:
        """`count` × rows draws."""
        scores = x @ self.coefficients + self.sigma * rng.standard_normal((count, len(x)))
        return np.interp(scores, _SCORES, self.values)

    def around(
        self, x: Floats, cell: tuple[Floats, Floats], rng: np.random.Generator, count: int
    ) -> tuple[Floats, Floats]:
        """As `NormalModel.around`."""
        low, high = (np.interp(end, self.values, _SCORES) for end in cell)
        mean, scores = x @ self.coefficients, rng.uniform(low, high)
        z = _lattice((scores - mean) / self.sigma, rng, count)
        return np.interp(mean + self.sigma * z, _SCORES, self.values), -0.5 * z**2


def _lattice(current: Floats, rng: np.random.Generator, count: int) -> Floats:
    """`count` × rows evenly spaced points, with the current one first and at a random place.

    Picking one by its density is an exact Gibbs step. Unlike draws from the model, wide lattices
    reach the far tail that an extreme outcome calls for, and narrow ones then refine the value.
    """
    is_wide, share = rng.random(len(current)) < 0.7, rng.random(len(current))
    spacing = np.where(is_wide, 0.4 + 0.5 * share, 0.05 + 0.15 * share)
    place = rng.integers(count, size=len(current))
    return current + spacing * ((np.arange(count)[:, None] + place) % count - place)


def _extend(
    quantiles: Floats, scores: Floats, values: Floats, end: float, limit: float | None, side: int
) -> None:
    """Put the quantiles past the last few `values` up to `end` on a line in their normal scores.

    Its slope is that of the outermost 2√n of them. Towards a limit it bends so as never to pass it.
    Fills past the observed `end` count only by their number, or each sweep would stretch the next.
    """
    known = values[: max((side * values).searchsorted(side * end, "right"), 1)]
    size = len(known)
    count = max(min(round(2 * size**0.5), size // 2), min(size, _LAST_FEW))
    outer = special.ndtri((np.arange(size - count, size) + 0.5) / len(values))
    centred, last = outer - outer.mean(), -min(_LAST_FEW, count)
    slope = side * (centred @ known[-count:]) / (centred @ centred + 1e-12)
    is_past = scores > max(outer[last], 0)
    excess = max(slope, 0) * (scores[is_past] - max(outer[last], 0))
    start = side * max(side * known[last], side * np.median(values))
    if limit is not None:
        room = abs(limit - start)
        excess = -room * np.expm1(-excess / room) if room else 0 * excess
    quantiles[is_past] = start + side * excess
