"""Draws of a numeric column from its regression on the others: normal, or matched to donors."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers

_SCORES = np.linspace(-10, 10, 101)
_LAST_FEW = 3
_TIE_BITS = 36  # predictions that agree to this many bits of their range differ only by rounding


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
class Matching:
    """value = that of one of the `nearest` donors whose predictions are closest to x·coefficients.

    The donors are sorted by `predicted`, which comes from the fitted coefficients, while
    `coefficients` is a posterior draw.
    """

    coefficients: Floats
    predicted: Floats
    values: Floats
    nearest: int
    kind: Literal["matching"] = "matching"

    @classmethod
    def among(
        cls, coefficients: Floats, predicted: Floats, values: Floats, nearest: int
    ) -> "Matching":
        order, rounded = _sorted(predicted)
        return cls(coefficients, rounded, values.take(order), min(nearest, len(values)))

    def sample(self, x: Floats, rng: np.random.Generator, count: int = 1) -> Floats:
        """`count` × rows draws."""
        predicted, k = self.predicted, self.nearest
        order, wanted = _sorted(x @ self.coefficients)
        # The k nearest are k neighbours, and their window moves up one at each of these midpoints.
        first = np.empty_like(order)
        first[order] = (predicted[:-k] + predicted[k:]).searchsorted(2 * wanted)
        chosen = first + rng.integers(k, size=(count, len(x)))
        return self.values.take(_among_equals(predicted, chosen, rng))

    def thinned(self, most: int) -> "Matching":
        """The same with at most `most` donors, evenly spread over the predictions."""
        predicted, values = _spread(self.predicted, most), _spread(self.values, most)
        nearest = max(self.nearest * len(values) // len(self.values), min(self.nearest, 5))
        return Matching(self.coefficients, predicted, values, nearest)


@dataclass(frozen=True)
class ShiftedMatching:
    """value = the quantile of `values` whose normal score is x·coefficients + a donor's residual.

    A wide window of donors is lopsided around an extreme prediction, so their own values would
    be too central. Shifting scores, rather than values, keeps skew, gaps and heaps as observed.
    """

    coefficients: Floats
    predicted: Floats
    residuals: Floats
    nearest: int
    values: Floats
    """In increasing order."""
    kind: Literal["shifted"] = "shifted"

    @classmethod
    def of(cls, plain: Matching, nearest: int, rng: np.random.Generator) -> "ShiftedMatching":
        size = len(plain.values)
        shuffled = rng.permutation(size)  # so that equal values get their ranks at random
        order = shuffled[plain.values[shuffled].argsort(kind="stable")]
        scores = np.empty(size)
        scores[order] = special.ndtri((np.arange(size) + 0.5) / size)
        centred = plain.predicted - plain.predicted.mean()
        # A slope of zero would make every donor tie, so the matching keeps a little of its order.
        slope = max(centred @ scores / (centred @ centred + 1e-9 * size), 1e-9)
        predicted, values = slope * plain.predicted, plain.values[order]
        return cls(slope * plain.coefficients, predicted, scores - predicted, nearest, values)

    @property
    def _donors(self) -> Matching:
        return Matching(self.coefficients, self.predicted, self.residuals, self.nearest)

    def sample(self, x: Floats, rng: np.random.Generator, count: int = 1) -> Floats:
        """`count` × rows draws."""
        scores = x @ self.coefficients + self._donors.sample(x, rng, count)
        places = (special.ndtr(scores) * len(self.values)).astype(np.intp)
        drawn: Floats = self.values.take(places, mode="clip")
        return drawn

    def thinned(self, most: int) -> "ShiftedMatching":
        few, values = self._donors.thinned(most), _spread(self.values, most)
        return replace(
            self, predicted=few.predicted, residuals=few.values, nearest=few.nearest, values=values
        )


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
        cls, shifted: ShiftedMatching, inflation: float, lower: float | None, upper: float | None
    ) -> "Copula":
        """`inflation` is the drawn σ over the fitted one, on the column's own scale."""
        known = shifted.values
        quantiles = np.interp(
            special.ndtr(_SCORES) * len(known) - 0.5, np.arange(len(known)), known
        )
        _extend(quantiles, _SCORES, known, upper, 1)
        _extend(quantiles, -_SCORES, known[::-1], lower, -1)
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
    quantiles: Floats, scores: Floats, known: Floats, limit: float | None, side: int
) -> None:
    """Put the quantiles past the last few `known` values on a line in their normal scores.

    Its slope is that of the outermost 2√n values. Towards a limit it bends so as never to pass it.
    """
    size = len(known)
    count = max(min(round(2 * size**0.5), size // 2), min(size, _LAST_FEW))
    outer = special.ndtri((np.arange(size - count, size) + 0.5) / size)
    centred, last = outer - outer.mean(), -min(_LAST_FEW, count)
    slope = side * (centred @ known[-count:]) / (centred @ centred + 1e-12)
    is_past = scores > max(outer[last], 0)
    excess = max(slope, 0) * (scores[is_past] - max(outer[last], 0))
    start = side * max(side * known[last], side * np.median(known))
    if limit is not None:
        room = abs(limit - start)
        excess = -room * np.expm1(-excess / room) if room else 0 * excess
    quantiles[is_past] = start + side * excess


def _spread(values: Floats, most: int) -> Floats:
    """At most `most` of them, from evenly spaced positions."""
    size = min(most, len(values))
    return values.take(((np.arange(size) + 0.5) * len(values) / size).astype(np.intp))


def _sorted(values: Floats) -> tuple[Integers, Floats]:
    """The order of `values`, and the values in that order, rounded so that near-ties are ties.

    Sorting integers that carry the row in their low bits is several times quicker than a stable
    argsort, and likewise gives the same order on every processor.
    """
    row_bits, least = len(values).bit_length(), values.min()
    step = (values.max() - least) / 2 ** min(_TIE_BITS, 62 - row_bits) or 1.0
    keys = ((values - (least - step / 2)) * (1 / step)).astype(np.intp)
    keys <<= row_bits
    keys |= np.arange(len(values))
    keys.sort()
    return keys & ((1 << row_bits) - 1), (keys >> row_bits) * step + least


def _among_equals(predicted: Floats, chosen: Integers, rng: np.random.Generator) -> Integers:
    """Swap each chosen donor for any with the same prediction, by Bayesian bootstrap weights.

    Equal weights would treat the spread of values in a tied group as known, and make intervals
    too narrow.
    """
    repeats = np.zeros(len(predicted) + 1, bool)
    np.equal(predicted[1:], predicted[:-1], out=repeats[1:-1])
    if not repeats.any():
        return chosen
    # Among a million donors a few tie by chance, so the work is kept to those that tie.
    is_tied = repeats[:-1] | repeats[1:]
    donors, swapped = np.flatnonzero(is_tied), is_tied.take(chosen)
    edges = np.append(np.flatnonzero(~repeats.take(donors)), len(donors))
    group = donors.take(edges[:-1]).searchsorted(chosen[swapped], side="right")
    start, end = edges.take(group - 1), edges.take(group)
    total = np.append(0, rng.standard_exponential(len(donors)).cumsum())
    spot = total[start] + rng.random(len(start)) * (total[end] - total[start])
    chosen[swapped] = donors.take(np.minimum(total.searchsorted(spot, side="right"), end) - 1)
    return chosen
