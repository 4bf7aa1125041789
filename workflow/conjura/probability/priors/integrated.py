"""Densities that are normalised by quadrature: piecewise-linear priors, and their posteriors."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import SettingsError
from conjura.probability.distributions.derived import DerivedContinuous, local_maxima
from conjura.probability.distributions.predictive import QuadraturePrior
from conjura.probability.numerics import quadrature
from conjura.probability.numerics.arguments import numbers, shares
from conjura.probability.priors.base import ScalarPrior
from conjura.probability.priors.likelihoods import Likelihood


class Kernel(Protocol):
    """A prior whose posterior has no closed form."""

    def log_kernel(self, x: Floats) -> Floats:
        """The log density."""

    def edges(self, mle: float) -> Floats:
        """Points between which it is smooth, and which enclose its product with a likelihood."""

    def support(self) -> tuple[float, float]: ...


class QuadratureDensity(DerivedContinuous, QuadraturePrior):
    """exp(log_kernel), integrated on panels within each of which it is smooth."""

    def __init__(self, edges: Floats) -> None:
        self._edges = edges
        self._points, widths = quadrature.on_panels(edges[:-1], edges[1:])
        logs = self.log_kernel(self._points)
        # The top is kept apart from the area, whose digits it would swamp in a large sample.
        self._top = float(logs.max())
        areas = widths * np.exp(logs - self._top)
        self._log_area = math.log(areas.sum())
        self.log_total = self._top + self._log_area
        self._masses: Floats = areas / areas.sum()
        panels = self._masses.sum(axis=1)
        self._below: Floats = np.r_[0, np.cumsum(panels)]
        self._above: Floats = np.r_[np.cumsum(panels[::-1])[::-1], 0]

    def log_kernel(self, x: Floats) -> Floats:
        raise NotImplementedError

    def nodes(self) -> tuple[Floats, Floats]:
        matters = self._masses > 1e-30
        return self._points[matters], self._masses[matters]

    def nodes_refined_at(self, mle: float) -> tuple[Floats, Floats]:
        edges = quadrature.refined(self._edges, np.clip([mle], self._edges[0], self._edges[-1]))
        points, widths = quadrature.on_panels(edges[:-1], edges[1:])
        return points.ravel(), (widths * np.exp(self._log_density(points))).ravel()

    def _log_density(self, x: Floats) -> Floats:
        return self.log_kernel(x) - self._top - self._log_area

    def _panel(self, marks: Floats, x: Floats) -> Integers:
        return np.clip(np.searchsorted(marks, x) - 1, 0, len(marks) - 2)

    def _between(self, starts: Floats, ends: Floats) -> Floats:
        points, widths = quadrature.on_panels(starts, ends)
        masses: Floats = (widths * np.exp(self._log_density(points))).sum(axis=1)
        return masses

    def _cdf(self, x: Floats) -> Floats:
        panel = self._panel(self._edges, x)
        inside = np.clip(x, self._edges[0], self._edges[-1])
        return np.minimum(self._below[panel] + self._between(self._edges[panel], inside), 1)

    def _sf(self, x: Floats) -> Floats:
        panel = self._panel(self._edges, x) + 1
        inside = np.clip(x, self._edges[0], self._edges[-1])
        return np.minimum(self._above[panel] + self._between(inside, self._edges[panel]), 1)

    def _bracket(self, q: Floats) -> tuple[Floats, Floats]:
        panel = self._panel(self._below, q * self._below[-1])
        return self._edges[panel], self._edges[panel + 1]


class PiecewiseLinear(QuadratureDensity, ScalarPrior["NumericalPosterior"]):
    """A prior whose density is made of straight lines, for a proportion, a rate or a mean.

    Parameters
    ----------
    knots : array_like
        Rising values, outside which the density is zero.
    weights : array_like
        The density at each knot, in any scale.

    Examples
    --------
    >>> from conjura.probability import PiecewiseLinear
    >>> round(PiecewiseLinear([0, 1], [0, 1]).update(successes=1, trials=2).mean(), 6)
    0.6
    """

    def __init__(self, knots: ArrayLike, weights: ArrayLike) -> None:
        self.knots = numbers("knots", knots).copy()
        if len(self.knots) < 2 or (np.diff(self.knots) <= 0).any():
            raise SettingsError(f"knots must be two or more rising values, not {self.knots}.")
        weights = shares("weights", weights, len(self.knots))
        self.heights: Floats = weights / np.trapezoid(weights, self.knots)
        super().__init__(self.knots)

    def __repr__(self) -> str:
        return f"PiecewiseLinear(knots={self.knots.tolist()}, weights={self.heights.tolist()})"

    def log_kernel(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(np.interp(x, self.knots, self.heights, left=0, right=0))

    def edges(self, mle: float) -> Floats:  # noqa: ARG002
        return self.knots

    def support(self) -> tuple[float, float]:
        held = self.knots[np.convolve(self.heights, np.ones(3))[1:-1] > 0]
        return float(held[0]), float(held[-1])

    def mode(self) -> float:
        return float(self.knots[self.heights.argmax()])

    def posterior(self, likelihood: Likelihood) -> "NumericalPosterior":
        likelihood.require_within_bounds(self.knots[0], self.knots[-1])
        return NumericalPosterior(self, likelihood)

    def log_marginal(self, likelihood: Likelihood) -> float:
        return self.posterior(likelihood).log_total


class NumericalPosterior(QuadratureDensity, ScalarPrior["NumericalPosterior"]):
    """A prior times a likelihood, normalised. `log_total` is the log evidence."""

    def __init__(self, prior: Kernel, likelihood: Likelihood) -> None:
        self.prior, self.likelihood = prior, likelihood
        mle = likelihood.mle()
        edges = prior.edges(mle)
        # The first edge is an anchor too, since a likelihood can be a fractional power there.
        edges = quadrature.refined(edges, [edges[0], *([] if math.isnan(mle) else [mle])])
        peaks = local_maxima(self.log_kernel, np.sort(np.r_[edges, (edges[1:] + edges[:-1]) / 2]))
        # A search finds half the digits of a smooth maximum; under a level prior it is the MLE.
        found, at_mle = self.log_kernel(np.array([peaks[0], np.clip(mle, edges[0], edges[-1])]))
        exact = edges[0] <= mle <= edges[-1] and at_mle >= found - 1e-13
        self._mode = mle if exact else float(peaks[0])
        super().__init__(quadrature.refined(edges, peaks))

    def __repr__(self) -> str:
        return f"NumericalPosterior({self.prior!r}: mean={self.mean():.6g}, sd={self.std():.6g})"

    def log_kernel(self, x: Floats) -> Floats:
        logs: Floats = self.prior.log_kernel(x) + self.likelihood.log(x)
        return logs

    def support(self) -> tuple[float, float]:
        return self.prior.support()

    def mode(self) -> float:
        return self._mode

    def posterior(self, likelihood: Likelihood) -> "NumericalPosterior":
        return NumericalPosterior(self.prior, self.likelihood * likelihood)

    def log_marginal(self, likelihood: Likelihood) -> float:
        return self.posterior(likelihood).log_total - self.log_total
