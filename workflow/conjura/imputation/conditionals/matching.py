"""Draws of a numeric column from donors: known rows with nearly the same prediction."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers

_TIE_BITS = 36  # predictions that agree to this many bits of their range differ only by rounding
_LOOSER = 1.15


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
class _ResidualDonors:
    """Donors who lend their residuals. They are sorted by `predicted`, as in `Matching`."""

    coefficients: Floats
    predicted: Floats
    residuals: Floats
    nearest: int
    values: Floats
    """The known values, in their order on the scale of the residuals."""

    @property
    def _donors(self) -> Matching:
        return Matching(self.coefficients, self.predicted, self.residuals, self.nearest)

    def _sums(self, x: Floats, rng: np.random.Generator, count: int) -> Floats:
        return x @ self.coefficients + self._donors.sample(x, rng, count)

    def thinned(self, most: int) -> Self:
        few, values = self._donors.thinned(most), _spread(self.values, most)
        return replace(
            self, predicted=few.predicted, residuals=few.values, nearest=few.nearest, values=values
        )


@dataclass(frozen=True)
class LocalResiduals(_ResidualDonors):
    """value = the known one whose target is nearest to x·coefficients + a donor's residual.

    Where donors are few their own values are too central, which flattens slopes. A sum past all the
    targets gives a value on the line through the two ends, if that lies within the bounds.
    """

    targets: Floats
    """Each of `values` on the regression's scale, in increasing order."""
    lower: float | None = None
    upper: float | None = None
    kind: Literal["residuals"] = "residuals"

    @classmethod
    def of(
        cls, plain: Matching, values: Floats, targets: Floats, *bounds: float | None
    ) -> "LocalResiduals":
        """`plain` matches the `targets`."""
        order, residuals = targets.argsort(), plain.values - plain.predicted
        donors = plain.coefficients, plain.predicted, residuals, plain.nearest
        return cls(*donors, values.take(order), targets.take(order), *bounds)  # type: ignore[arg-type]

    def sample(self, x: Floats, rng: np.random.Generator, count: int = 1) -> Floats:
        """`count` × rows draws."""
        sums, targets, values = self._sums(x, rng, count), self.targets, self.values
        known = values.take((targets[:-1] + targets[1:]).searchsorted(2 * sums))
        slope = (values[-1] - values[0]) / (targets[-1] - targets[0] or 1.0)
        drawn = known + slope * (sums - sums.clip(targets[0], targets[-1]))
        return np.where(drawn == np.clip(drawn, self.lower, self.upper), drawn, known)

    def thinned(self, most: int) -> Self:
        return replace(super().thinned(most), targets=_spread(self.targets, most))


@dataclass(frozen=True)
class ShiftedMatching(_ResidualDonors):
    """value = the quantile of `values` whose normal score is x·coefficients + a donor's residual.

    A wide window of donors is lopsided around an extreme prediction, so their own values would
    be too central. Shifting scores, rather than values, keeps skew, gaps and heaps as observed.
    """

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

    def suits(self, share: float) -> bool:
        """Whether the scores fit about as well as the column, whose residual sd is that `share`.

        Nor may any prediction pass the outermost score, as those from skewed predictors can.
        """
        reach = np.abs(self.predicted - self.predicted.mean()).max()
        is_within = reach <= -special.ndtri(0.5 / len(self.values))
        return bool(is_within and self.residuals.std() <= _LOOSER * share)

    def sample(self, x: Floats, rng: np.random.Generator, count: int = 1) -> Floats:
        """`count` × rows draws."""
        places = (special.ndtr(self._sums(x, rng, count)) * len(self.values)).astype(np.intp)
        drawn: Floats = self.values.take(places, mode="clip")
        return drawn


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
