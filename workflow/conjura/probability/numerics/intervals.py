"""Quantiles from a distribution function, and intervals from a quantile function."""

from collections.abc import Callable

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.limits import require_level

Quantile = Callable[[Floats], Floats]
"""Probabilities to values, broadcasting against a batch of distributions if it has one."""

_NEWTON_STEPS = 200
_CLOSED = 1e-12  # a bracket, as a share of the distribution's width
_CANDIDATES = np.linspace(0, 1, 17)
_ZOOMS = 8


def invert(
    excess_and_density: Callable[[Floats, Integers], tuple[Floats, Floats]],
    *,
    start: Floats,
    low: Floats,
    high: Floats,
    width: Floats,
    last_step: float = 1e-6,
) -> Floats:
    """Solve cdf(x) = p for a vector of problems, by Newton steps kept within [low, high].

    `excess_and_density(x, which)` gives cdf(x) - p and pdf(x) for the problems numbered `which`.
    `width` is each distribution's rough spread, which sets the precision. The search ends after a
    step of `last_step` widths, which leaves Newton's method an error of about its square.
    scipy's `find_root` uses no density, and takes several times as long on many mixtures.
    """
    root, low, high = start.copy(), low.copy(), high.copy()
    which = np.flatnonzero(high > low)
    for _ in range(_NEWTON_STEPS):
        if not which.size:
            break
        x = root[which]
        excess, density = excess_and_density(x, which)
        below = low[which] = np.where(excess < 0, x, low[which])
        above = high[which] = np.where(excess > 0, x, high[which])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            newton = x - np.where(excess == 0, 0, excess / density)
        inside = (below <= newton) & (newton <= above)
        root[which] = np.where(inside, newton, (below + above) / 2)
        tolerance = np.where(inside, last_step, _CLOSED) * width[which]
        which = which[np.abs(root[which] - x) > tolerance + 2 * np.spacing(np.abs(x))]
    return root


def equal_tail(quantile: Quantile, level: float) -> tuple[Floats, Floats]:
    """The interval that leaves (1 - level) / 2 on each side."""
    tail = (1 - require_level(level)) / 2
    return quantile(np.asarray(tail)), quantile(np.asarray(1 - tail))


def highest_density(quantile: Quantile, level: float) -> tuple[Floats, Floats]:
    """The shortest single interval of probability `level`: the least Q(p + level) - Q(p).

    For a density with one peak, this is the highest-density interval.
    """
    alpha = 1 - require_level(level)
    batch = np.shape(quantile(np.asarray(0.5)))
    fractions = _CANDIDATES.reshape(-1, *[1] * len(batch))
    low, high = np.zeros(batch), np.full(batch, alpha)
    for _ in range(_ZOOMS):
        tails = low + (high - low) * fractions
        lower, upper = quantile(tails), quantile(np.minimum(1 - (alpha - tails), 1))
        best = np.argmin(upper - lower, axis=0)[None]
        low = np.take_along_axis(tails, np.maximum(best - 1, 0), 0)[0]
        high = np.take_along_axis(tails, np.minimum(best + 1, len(tails) - 1), 0)[0]
    return np.take_along_axis(lower, best, 0)[0], np.take_along_axis(upper, best, 0)[0]
