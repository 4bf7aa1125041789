"""Gauss–Legendre rules on panels that shrink towards the places where an integrand is sharp."""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats

_rule = cache(leggauss)
_RUNGS = 0.5 ** np.arange(1, 64)


def on_panels(starts: Floats, ends: Floats, order: int = 16) -> tuple[Floats, Floats]:
    """Points and weights, with a last axis of `order` for each panel."""
    points, weights = _rule(order)
    half = (ends - starts)[..., None] / 2
    return starts[..., None] + half * (points + 1), half * weights


def refined(edges: Floats, anchors: ArrayLike) -> Floats:
    """`edges`, and more that halve in distance to each anchor: a peak of any width is resolved."""
    steps = (edges[-1] - edges[0]) * np.r_[-_RUNGS, 0, _RUNGS]
    added = np.add.outer(anchors, steps).ravel()
    return np.unique(np.r_[edges, added[(edges[0] < added) & (added < edges[-1])]])


@cache
def over_probabilities(halvings: int = 1) -> tuple[Floats, Floats]:
    """A rule on (0, 1) for functions of a quantile, which are singular at both ends (tanh-sinh).

    Every second point makes the rule with one halving fewer.
    """
    t = np.arange(-50 << halvings, (50 << halvings) + 1) / (16 << halvings)
    probabilities = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    weights = np.cosh(t) / np.cosh(np.pi / 2 * np.sinh(t)) ** 2
    return probabilities, weights / weights.sum()
