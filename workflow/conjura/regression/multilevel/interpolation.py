"""Where each factorisation is costly, the log density of the few sds is interpolated."""

from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.cluster.vq import kmeans2, vq
from scipy.interpolate import RBFInterpolator

from conjura.core.arrays import Floats
from conjura.core.progress import Progress, quietly
from conjura.regression.laplace import accuracy, importance
from conjura.regression.laplace.accuracy import Evaluated, WeightedDraws
from conjura.regression.laplace.proposal import Proposal
from conjura.regression.multilevel.gaussian import GaussianMarginal

_TESTS, _ROUNDS, _ANCHORS = 24, 20, 24
_LARGEST_MISFIT = 0.03  # in the log density; no mean can move by more sds than this
_DEPTH = 25.0  # points this far under the peak would only bend the surface


class _Surface:
    """A polyharmonic spline through the exact values, as a target for importance sampling."""

    cost, batch = 1.0, 4096

    def __init__(self, frame: Proposal, points: Floats, heights: Floats) -> None:
        self.frame = frame
        heights = heights + self._log_jacobian(points)
        self.peak = np.nanmax(heights)
        kept = heights > self.peak - _DEPTH
        self.knots, self.heights = self.whitened(points[:, kept]), heights[kept] - self.peak
        self.spline = RBFInterpolator(self.knots, self.heights, kernel="quintic", smoothing=1e-9)

    def whitened(self, points: Floats) -> Floats:
        centred = self.frame.warp.inverse(points) - self.frame.centre[:, None]
        return np.asarray(linalg.solve_triangular(self.frame.root, centred, lower=True).T)

    def _log_jacobian(self, points: Floats) -> Floats:
        """In the warped coordinates the density is level, and so smooth, where an sd is zero."""
        return self.frame.warp.forward(self.frame.warp.inverse(points))[1]

    def log_density(self, points: Floats) -> Floats:
        whitened = self.whitened(points)
        # Beyond its knots a spline may turn upward; the nearest knot holds it down.
        ceiling = self.heights[vq(whitened, self.knots)[0]] + 4
        heights = self.peak + np.minimum(self.spline(whitened), ceiling)
        return np.asarray(heights - self._log_jacobian(points))

    def evaluate(self, points: Floats, _rng: np.random.Generator) -> Evaluated:
        return Evaluated(self.log_density(points), points, points[:0])

    def judged(self, values: Floats) -> Floats:
        """Logs as the sds that they stand for, but flattened where they range widely."""
        return np.asarray(np.exp(values / np.maximum(np.ptp(values, axis=1)[:, None] / 6, 1)))


def interpolate(
    marginal: GaussianMarginal, start: Proposal, rng: np.random.Generator, progress: Progress
) -> WeightedDraws | None:
    """Add exact values until the spline foretells fresh ones. None if it never does."""
    size = len(start.centre)
    wide = replace(start, root=1.4 * start.root)
    points = wide.draw(importance.sobol(size, rng)(64 if size < 6 else 128))[0]
    heights, proposal = marginal.log_density(points), start
    for done in range(_ROUNDS):
        progress(done + 1, done + 3)
        surface = _Surface(start, points, heights)
        run = importance.adapt(surface, proposal, rng, quietly).extend(2048)
        # Half as the posterior has them, and half from its edges, where the limits lie.
        pool = run.typical(16 * _TESTS)
        distances = vq(surface.whitened(pool), surface.knots)[1]
        loneliest = _TESTS // 2 + np.argsort(-distances[_TESTS // 2 :])[: _TESTS // 2]
        tests, proposal = np.hstack([pool[:, : _TESTS // 2], pool[:, loneliest]]), run.proposal
        exact = marginal.log_density(tests)
        misses = (exact - surface.log_density(tests)).reshape(2, -1) ** 2
        misfit = float(np.sqrt(misses.mean(axis=1) @ [0.97, 0.03]))
        points, heights = np.hstack([points, tests]), np.append(heights, exact)
        if misfit < _LARGEST_MISFIT:
            surface = _Surface(start, points, heights)
            found = importance.complete(importance.adapt(surface, proposal, rng, quietly))
            return found and _with_effects(marginal, surface, found, misfit, rng)
    return None


def _with_effects(
    marginal: GaussianMarginal,
    surface: _Surface,
    found: WeightedDraws,
    misfit: float,
    rng: np.random.Generator,
) -> WeightedDraws:
    """Draws that lie close together share one factorisation, at the centre of their cluster."""
    points, weights = found.values, found.weights
    whitened = surface.whitened(points)
    chosen = whitened[rng.choice(len(weights), 2000, p=weights)]
    nearest = vq(whitened, kmeans2(chosen, _ANCHORS, minit="++", rng=rng)[0])[0]
    labels = np.unique(nearest, return_inverse=True)[1]
    masses, mean = np.bincount(labels, weights), (points @ weights)[:, None]
    centres = np.array([np.bincount(labels, weights * row) for row in points - mean]) / masses
    # Centres vary less than their draws, so they are moved out to the same variance.
    centres *= np.sqrt((points - mean) ** 2 @ weights / (centres**2 @ masses))[:, None]
    width, unknowns = marginal.layout.width, len(marginal.pull)
    beta = np.empty((width, len(weights)))
    effects = np.empty((unknowns - width, min(accuracy.effect_draws(unknowns), len(weights))))
    for label, centre in enumerate((mean + centres).T):
        _, factor, pull = marginal.conditional(centre[:, None])
        members = np.flatnonzero(labels == label)
        noise = rng.standard_normal((unknowns, (len(members) + 1) // 2))
        mirrored = np.stack([noise, -noise], axis=2).reshape(unknowns, -1)[:, : len(members)]
        drawn = factor.colour(pull + mirrored)
        kept = members[members < effects.shape[1]]
        beta[:, members], effects[:, kept] = drawn[:width], drawn[width:, : len(kept)]
    values = marginal.evaluated(weights, points, beta).values
    errors = np.hypot(accuracy.standard_errors(marginal.judged(values), weights), misfit / 2)
    computation = accuracy.Computation.of(
        "interpolated", len(weights), errors, found.computation.pareto_k
    )
    return WeightedDraws(values, weights, effects, computation, found.log_evidence)
