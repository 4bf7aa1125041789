"""The cumulative logit, or proportional odds, model of ordered levels."""

from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.regression.families.family import Family, Information, Size, logistic, softplus


@dataclass(frozen=True)
class OrdinalFamily(Family):
    """P(y ≤ k) = logistic(cut[k] − η) for levels y = 1, 2, …; the cuts are the extra predictors.

    The free parameters are one cut, the `anchor`, and the logs of the gaps outward from it. The
    cut nearest the median serves best, as the rows pin it down.
    """

    levels: int
    anchor: int = 0

    name = "ordinal"
    link = "logit"
    support = "the levels that it was fitted to"
    is_discrete = True
    is_log_concave = True

    @property
    def extras(self) -> tuple[str, ...]:
        return tuple(f"cut[{k}]" for k in range(1, self.levels))

    def is_outside(self, y: Floats, _size: Size) -> Mask:
        return ~np.isin(y, np.arange(1, self.levels + 1))

    def kernel(self, y: Floats, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        below, above = _around(y, extra)
        return -softplus(eta - above) - softplus(below - eta)

    def normaliser(self, y: Floats, _size: Size, *extra: Floats) -> Floats:
        return np.asarray(np.log(-np.expm1(-np.diff(_padded(extra), axis=0)))[_index(y) - 1])

    def score(self, y: Floats, _size: Size, eta: Floats, *extra: Floats) -> list[Floats]:
        under, over, push = _parts(y, eta, extra)
        up, down = over + push, under + push
        return [under - over, *((y == k) * up - (y == k + 1) * down for k in range(1, self.levels))]

    def information(self, y: Floats, _size: Size, eta: Floats, *extra: Floats) -> Information:
        under, over, push = _parts(y, eta, extra)
        at_below, at_above, stiffness = under * (1 - under), over * (1 - over), push * (1 + push)
        pairs = {(0, 0): at_below + at_above}
        for k in range(1, self.levels):
            density = (y == k) * at_above + (y == k + 1) * at_below
            pairs[0, k] = -density
            pairs[k, k] = density + ((y == k) | (y == k + 1)) * stiffness
            if k > 1:
                pairs[k - 1, k] = (y == k) * -stiffness
        return pairs

    def inverse_link(self, eta: Floats, *extra: Floats) -> Floats:
        """The mean of the level's number."""
        return self.mean_of(np.arange(1.0, self.levels + 1), eta, *extra)

    def mean_of(self, values: Floats, eta: Floats, *extra: Floats) -> Floats:
        """The mean, if the levels count as these values."""
        steps = zip(np.diff(values).tolist(), extra, strict=True)
        return np.asarray(values[0] + sum(step * logistic(eta - cut) for step, cut in steps))

    def weight(self, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        """(1 − Σ p³) / 3, over the levels' probabilities."""
        below = [0 * eta, *(logistic(cut - eta) for cut in extra), 1 + 0 * eta]
        return np.asarray((1 - (np.diff(below, axis=0) ** 3).sum(axis=0)) / 3)

    def variance(self, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        squares = sum((2 * k + 1) * logistic(eta - cut) for k, cut in enumerate(extra, 1))
        return np.asarray(1 + squares - self.inverse_link(eta, *extra) ** 2)

    def cdf(self, y: Floats, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        return logistic(_padded(extra)[np.clip(_index(y), 0, self.levels)] - eta)

    def sample(self, rng: np.random.Generator, _size: Size, eta: Floats, *extra: Floats) -> Floats:
        latent = eta + rng.logistic(size=eta.shape)
        return np.asarray(1.0 + sum(latent > cut for cut in extra))

    def logged(self) -> Mask:
        return np.asarray(np.arange(self.levels - 1) != self.anchor)

    def _sums(self) -> Floats:
        """The cuts are this matrix times the anchor and the gaps."""
        cut, gap = np.ogrid[: self.levels - 1, : self.levels - 1]
        upward, downward = (self.anchor < gap) & (gap <= cut), (cut <= gap) & (gap < self.anchor)
        return np.asarray(1.0 * (gap == self.anchor) + upward - downward)

    def constrain(self, free: Floats) -> Floats:
        return self._sums() @ np.where(self.logged()[:, None], np.exp(free), free)

    def unconstrain(self, extra: Floats) -> Floats:
        return np.insert(np.log(np.diff(extra)), self.anchor, extra[self.anchor])

    def jacobian(self, free: Floats) -> Floats:
        return self._sums()[:, :, None] * np.where(self.logged()[:, None], np.exp(free), 1.0)

    def reported(self, _name: str, extra: Floats) -> Floats:
        return extra


def _index(y: Floats) -> Integers:
    return y[:, 0].astype(np.intp)


def _padded(cuts: tuple[Floats, ...]) -> Floats:
    end = np.full_like(cuts[0], np.inf)
    return np.vstack([-end, *cuts, end])


def _around(y: Floats, cuts: tuple[Floats, ...]) -> tuple[Floats, Floats]:
    """The cuts below and above each row's level."""
    padded = _padded(cuts)
    return padded[_index(y) - 1], padded[_index(y)]


def _parts(y: Floats, eta: Floats, cuts: tuple[Floats, ...]) -> tuple[Floats, Floats, Floats]:
    """The chances of a lower and of a higher level, and the slope of the normaliser in the gap."""
    below, above = _around(y, cuts)
    push = 1 / np.expm1(np.diff(_padded(cuts), axis=0))
    return logistic(below - eta), logistic(eta - above), push[_index(y) - 1]
