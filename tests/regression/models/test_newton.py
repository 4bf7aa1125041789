import numpy as np
import pytest

from conjura.core.errors import ModelError
from conjura.regression.laplace.newton import by_differences, newton


def test_steps_that_overshoot_are_halved():
    # The log of a gamma(30) variable has its mode at log 30, with curvature 30.
    def expand(point):
        return float(30 * point[0] - np.exp(point[0])), 30 - np.exp(point), np.diag(np.exp(point))

    mode = newton(expand, np.array([-2.0]), tolerance=1e-12)
    assert mode.converged
    assert mode.point == pytest.approx([np.log(30)])
    assert mode.root[0, 0] ** 2 == pytest.approx(30, rel=1e-4)


def test_it_climbs_out_of_a_tail_that_curves_upward():
    precision, centre = np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([[1.0], [-2.0]])

    def student(points):
        return -3 * np.log1p(((points - centre) * (precision @ (points - centre))).sum(axis=0) / 4)

    mode = newton(by_differences(student, 1e-3), np.array([30.0, 20.0]), tolerance=1e-10)
    assert mode.point == pytest.approx(centre[:, 0], abs=1e-4)
    assert mode.root.T @ mode.root == pytest.approx(1.5 * precision, rel=1e-3)


def test_a_density_of_zero_is_an_error():
    with pytest.raises(ModelError, match="no probability"):
        newton(lambda point: (-np.inf, point, np.eye(1)), np.zeros(1))
