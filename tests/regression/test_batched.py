import numpy as np
import pytest

from conjura.regression.batched import Regressions


def test_each_regression_is_its_ridge_solution():
    rows = np.random.default_rng(0).normal(size=(4, 20, 4))
    fits = Regressions.of(rows.mT @ rows, np.array([0, 2, 5.0]))
    for place, one in enumerate(rows):
        x = np.vstack([one[:, :3], np.diag(np.sqrt([0, 2, 5]))])
        slopes, residual, *_ = np.linalg.lstsq(x, np.append(one[:, 3], np.zeros(3)))
        assert fits.mean[place] == pytest.approx(slopes)
        assert fits.residual[place] == pytest.approx(residual[0])
        assert fits.log_determinant[place] == pytest.approx(np.linalg.slogdet(x.T @ x)[1])


def test_draws_have_the_posterior_covariance():
    rows = np.random.default_rng(0).normal(size=(9, 3)) @ np.triu(np.ones((3, 3)))
    fits = Regressions.of(np.tile(rows.T @ rows, (20_000, 1, 1)))
    draws = fits.draw(2.0, np.random.default_rng(1))
    assert np.cov(draws.T) == pytest.approx(
        4 * np.linalg.inv(rows[:, :2].T @ rows[:, :2]), rel=0.05
    )
