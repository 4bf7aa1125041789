import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from conjura import ConjuraError
from conjura.probability import Gaussian

MEAN, COVARIANCE = (
    np.array([1.0, -2, 0.5]),
    np.array([[2, 0.6, -0.4], [0.6, 1, 0.2], [-0.4, 0.2, 3]]),
)
JOINT, POINT = Gaussian(MEAN, COVARIANCE), np.array([0.3, 0.5, 2])
density = stats.multivariate_normal.pdf


def test_joint_is_marginal_times_conditional():
    both = JOINT.marginal(1).pdf(0.5) * JOINT.conditional({1: 0.5}).pdf([0.3, 2])
    assert both == pytest.approx(density(POINT, MEAN, COVARIANCE))
    assert JOINT.conditional({2: 2, 0: 0.3}).pdf(0.5) * JOINT.marginal([2, 0]).pdf(
        [2, 0.3]
    ) == pytest.approx(both)


def test_a_conditional_in_two_dimensions():
    given = Gaussian([0, 1], [[1, 0.8], [0.8, 4]]).conditional({1: 3})
    assert (given.mean[0], given.cov[0, 0]) == pytest.approx((0.4, 0.84))


def test_names_are_followed():
    named = Gaussian(pd.Series(MEAN, list("abc")), COVARIANCE)
    assert named.conditional({"b": 0}).names == ["a", "c"]
    shuffled = pd.DataFrame([POINT], columns=list("abc"))[list("cab")]
    assert named.pdf(shuffled) == pytest.approx([density(POINT, MEAN, COVARIANCE)])
    np.testing.assert_allclose((named + named.marginal(list("cba"))).mean, 2 * MEAN)


def test_product_of_densities():
    other = Gaussian([0, 0, 1], np.diag([1, 2, 3]))
    ours = JOINT.product(other).pdf(POINT) * (JOINT - other).pdf(0)
    assert ours == pytest.approx(JOINT.pdf(POINT) * other.pdf(POINT))


def test_linear_gaussian_obeys_bayes_rule():
    a, b, noise, y = np.array([[1, 2, 0], [0, -1, 1]]), [1, 0], [[1, 0.2], [0.2, 0.5]], [0, 3]
    joint = density(POINT, MEAN, COVARIANCE) * density(y, a @ POINT + b, noise)
    ours = JOINT.observe(y, a, noise, b).pdf(POINT) * JOINT.linear(a, b, noise).pdf(y)
    assert ours == pytest.approx(joint)


def test_sharp_data_under_a_vague_prior_keep_their_digits():
    posterior = Gaussian([0, 0], 1e12 * np.eye(2)).update(
        n=10**9, mean=[1, 2], covariance=np.eye(2)
    )
    np.testing.assert_allclose(posterior.cov * 1e9, np.eye(2), atol=1e-9)


def test_geometry():
    variances, axes = JOINT.principal_axes()
    np.testing.assert_allclose(axes * variances @ axes.T, COVARIANCE)
    assert list(variances) == sorted(variances, reverse=True)
    assert JOINT.correlation()[0, 1] == pytest.approx(0.6 / 2**0.5)
    gap, plane = POINT - MEAN, JOINT.marginal([0, 1])
    assert JOINT.mahalanobis(POINT) ** 2 == pytest.approx(gap @ np.linalg.solve(COVARIANCE, gap))
    np.testing.assert_allclose(plane.mahalanobis(plane.ellipse(0.9)) ** 2, stats.chi2.ppf(0.9, 2))


def test_fit_without_blanks_is_the_sample_moments():
    x = JOINT.rvs(50, 0) + 1e8
    np.testing.assert_allclose(Gaussian.fit(x).cov, np.cov(x.T, bias=True), rtol=1e-7)


def test_em_maximises_the_likelihood_of_what_was_observed():
    x = JOINT.rvs(120, 1)
    x[np.random.default_rng(2).random(x.shape) < 0.3] = np.nan
    seen, lower = ~np.isnan(x), np.tril_indices(3)
    patterns = [(p, x[(seen == p).all(axis=1)][:, p]) for p in np.unique(seen, axis=0) if p.any()]

    def moments(theta):
        factor = np.zeros((3, 3))
        factor[lower] = theta[3:]
        return theta[:3], factor @ factor.T

    def loss(theta):
        mean, cov = moments(theta)
        log = stats.multivariate_normal.logpdf
        return -sum(log(rows, mean[p], cov[np.ix_(p, p)]).sum() for p, rows in patterns)

    mean, cov = moments(
        optimize.minimize(loss, np.r_[MEAN, np.linalg.cholesky(COVARIANCE)[lower]]).x
    )
    ours = Gaussian.fit(pd.DataFrame(x).convert_dtypes())
    np.testing.assert_allclose(ours.mean, mean, atol=1e-4)
    np.testing.assert_allclose(ours.cov, cov, atol=1e-4)


@pytest.mark.parametrize("noise", [1, 1e-4])
def test_em_on_many_rows_with_one_incomplete_column_is_a_regression(noise):
    rng = np.random.default_rng(3)
    x = rng.normal(50, 2, 2000)
    y = 3 * x + noise * rng.normal(size=2000)
    line = stats.linregress(x[:1500], y[:1500])
    left = np.var(y[:1500] - line.slope * x[:1500])
    ours = fit(x=x, y=np.r_[y[:1500], np.full(500, np.nan)])
    np.testing.assert_allclose(ours.mean, [x.mean(), line.intercept + line.slope * x.mean()])
    np.testing.assert_allclose(ours.cov[0], x.var() * np.array([1, line.slope]))
    assert ours.conditional({"x": 50}).cov[0, 0] == pytest.approx(left, rel=1e-3)


def fit(**columns):
    return Gaussian.fit(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Gaussian([0, 0], [[1, 2], [2, 1]]), "covariance is not positive definite"),
        (lambda: Gaussian([0, 0], [[0.1, 0.3], [0.3, 0.9]]), "not positive definite"),
        (lambda: Gaussian([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Gaussian([0, 0], np.eye(3)), "2 by 2"),
        (lambda: JOINT.conditional({3: 0}), "no coordinate 3"),
        (lambda: JOINT.conditional(dict(enumerate(POINT))), "Every coordinate"),
        (lambda: JOINT - 1, "Expected another Gaussian"),
        (lambda: JOINT.pdf([1, 2]), "3 coordinates"),
        (lambda: fit(a=[1, 2, 3], b=[None] * 3), "'b' has fewer than two"),
        (lambda: fit(a=[1, 2, 3], b=list("xyz")), "'b' must hold numbers"),
        (lambda: fit(a=[1, 2, None, None], b=[None, None, 1, 2]), "never observed in the same"),
        (lambda: fit(a=[1, 2, 3, 5], b=[2, 4, 6, None]), "'a' and 'b' are linearly dependent"),
    ],
)
def test_impossible_input_is_named(call, words):
    with pytest.raises(ConjuraError, match=words):
        call()
