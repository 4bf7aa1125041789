"""Newton's method for the mode of a log density."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError

Expansion = tuple[float, Floats, Floats]
"""A log density at a point, its gradient, and its negative Hessian (the upper triangle is read)."""


class Mode(NamedTuple):
    point: Floats
    root: Floats
    """Upper triangular U, with U'U the negative Hessian before the last step."""
    value: float
    """The log density, by the quadratic of the last step."""
    converged: bool


def newton(
    expand: Callable[[Floats], Expansion],
    start: Floats,
    *,
    tolerance: float = 1e-4,
    done: Callable[[Floats], bool] | None = None,
    longest: Floats | float | None = None,
    most_steps: int = 100,
) -> Mode:
    """Climb from `start`, halving any step that goes downhill.

    It stops once a step's squared length, in posterior sds, is under `tolerance`, or `done(step)`
    is true; that last step is taken. No parameter moves by more than `longest` at once.
    """
    point, step, best, found = start, np.zeros(len(start)), -np.inf, None
    for _ in range(most_steps):
        value, gradient, curvature = expand(point)
        if not (value >= best - 1e-13 * abs(best) and np.isfinite(value + curvature.sum())):
            step = step / 2
            point = point - step
            continue
        root = positive_root(curvature)
        step = lapack.dpotrs(root, gradient)[0]
        best, length = value, float(gradient @ step)
        if length < tolerance or (done and done(step)):
            return Mode(point + step, root, value + length / 2, True)
        found = Mode(point, root, value, False)
        if longest is not None:
            step = step / max(1.0, np.abs(step / longest).max())
        point = point + step
    if found is None:
        raise ModelError(
            "The model gives these rows no probability at its starting values. Look for extreme "
            "values in the response or the offset, and check the prior's units."
        )
    return found


def positive_root(curvature: Floats) -> Floats:
    """The upper Cholesky factor. Where the density curves upward, the curvature's size is used."""
    root, failed = lapack.dpotrf(curvature)
    if not failed:
        return np.asarray(root)
    scales = np.sqrt(np.abs(curvature.diagonal())) + 1e-150
    values, vectors = np.linalg.eigh(curvature / scales / scales[:, None], UPLO="U")
    mended = (vectors * np.maximum(np.abs(values), 1e-8 * max(values[-1], 1))) @ vectors.T
    return np.asarray(np.linalg.cholesky(mended).T * scales)


def by_differences(
    log_density: Callable[[Floats], Floats], step: float = 0.02
) -> Callable[[Floats], Expansion]:
    """Central differences, from one call of a function of parameters × points."""

    def expand(point: Floats) -> Expansion:
        size = len(point)
        first, second = np.array(list(itertools.combinations(range(size), 2)), int).reshape(-1, 2).T
        axes = step * np.eye(size)
        moves = np.hstack([axes, axes[:, first] + axes[:, second]])
        values = log_density(point[:, None] + np.hstack([np.zeros((size, 1)), moves, -moves]))
        up, down = values[1:].reshape(2, -1)
        along = (2 * values[0] - up - down) / step**2
        curvature = np.diag(along[:size])
        curvature[first, second] = (along[size:] - along[first] - along[second]) / 2
        return float(values[0]), (up - down)[:size] / (2 * step), curvature

    return expand
