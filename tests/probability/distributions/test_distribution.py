"""Estimates, intervals, comparisons and transforms."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from conjura import ConjuraError
from conjura import probability as p

SKEWED = p.Gamma(3, 2)


@pytest.mark.parametrize(
    ("loss", "cost"),
    [
        ("squared", lambda at: SKEWED.expect(lambda x: (x - at) ** 2)),
        ("absolute", lambda at: integrate.quad(SKEWED.cdf, 0, at)[0] * 2 - at),
        ("zero-one", lambda at: 1 - SKEWED.probability(at - 1e-3, at + 1e-3)),
    ],
)
def test_each_estimate_is_the_optimum_of_its_loss(loss, cost):
    best = optimize.minimize_scalar(cost, bounds=(0.1, 4)).x
    assert SKEWED.estimate(loss) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize(
    "one",
    [
        SKEWED,
        p.Beta(2, 9),
        p.PiecewiseLinear([0, 1, 4], [0, 1, 0]),
        p.Normal(0, 1).update(values=[1, 2, 4]),
    ],
)
def test_highest_density_limits_are_equally_dense(one):
    lower, upper = one.highest_density(0.9)
    assert one.probability(lower, upper) == pytest.approx(0.9)
    assert one.pdf(lower) == pytest.approx(one.pdf(upper), rel=1e-5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (p.Beta(2, 3), stats.beta(2, 3)),
        (p.Gamma(2, 4), stats.gamma(2, scale=0.25)),
        (p.StudentT(5, 1, 2), stats.t(5, 1, 2)),
        (p.PiecewiseLinear([0, 0.3, 1], [0, 1, 0]), stats.triang(0.3)),
        (p.MixturePrior([p.Beta(2, 1), p.Beta(1, 2)]), stats.uniform()),
        (p.Transformed(p.Normal(0, 0.3), np.exp, np.log), stats.lognorm(0.3)),
        (p.Transformed(p.Gamma(12, 2), np.reciprocal, np.reciprocal), stats.invgamma(12, scale=2)),
        (p.Difference(p.Normal(1, 3), p.Normal(2, 4)), stats.norm(-1, 5)),
        (p.Beta(2, 3).predictive(9), stats.betabinom(9, 2, 3)),
        (p.Gamma(2, 3).predictive(6), stats.nbinom(2, 1 / 3)),
        (p.MixturePrior([p.Beta(2, 1), p.Beta(1, 2)]).predictive(6), stats.randint(0, 7)),
    ],
)
def test_behaves_like_a_frozen_distribution(ours, theirs):
    x, q = np.array([[-1, 0.25], [1.5, 3], [0.9, 50]]), [0.01, 0.4, 0.99]
    density = "pmf" if hasattr(ours, "pmf") else "pdf"
    for method, arguments in [
        *((name, [x]) for name in (density, "cdf", "sf")),
        *((name, [q]) for name in ("ppf", "isf")),
        *((name, []) for name in ("mean", "std", "median", "support")),
        ("interval", [0.8]),
        ("moment", [2]),
    ]:
        expected = getattr(theirs, method)(*arguments)
        np.testing.assert_allclose(
            getattr(ours, method)(*arguments), expected, 1e-6, 1e-12, True, method
        )
    assert ours.entropy() == pytest.approx(theirs.entropy(), abs=1e-3)
    assert abs(ours.rvs(400, random_state=1).mean() - theirs.mean()) < 4 * theirs.std() / 20


def test_the_mode_of_a_mixture_is_its_highest_peak():
    mixture = p.MixturePrior([p.Normal(0, 1), p.Normal(40, 0.01)], [9, 1])
    assert mixture.mode() == pytest.approx(40)


def test_highest_density_of_counts():
    assert p.Poisson(3).highest_density(0.9) == (1, 6)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (p.Beta(27, 75), p.Beta(0.5, 4)),
        (p.Gamma(3, 1), p.Gamma(9, 4)),
        (p.Normal(1, 2), p.Normal(0, 1)),
        (p.StudentT(2, 1, 2), p.StudentT(9, 0, 0.1)),
        (p.Beta(3, 3), p.MixturePrior([p.Beta(20, 80), p.Beta(9, 2)])),
        (p.PiecewiseLinear([0, 0.2, 1], [0, 1, 0]).update(outcomes=[1]), p.Beta(2, 2)),
    ],
)
def test_the_chance_of_exceeding_matches_integration(first, second):
    expected = integrate.quad(lambda x: first.pdf(x) * second.cdf(x), *first.support())[0]
    assert first.exceeds(second) == pytest.approx(expected, abs=1e-6)
    assert second.exceeds(first) == pytest.approx(1 - expected, abs=1e-6)


def test_exceeding_at_a_billion_and_with_ties():
    shift = 1e4 / 1e9 / (2 * 0.21 / 1e9) ** 0.5
    chance = p.Beta(3e8 + 1e4, 7e8 - 1e4).exceeds(p.Beta(3e8, 7e8))
    assert chance == pytest.approx(stats.norm.cdf(shift), abs=1e-5)
    assert p.Discrete([1, 2]).exceeds(p.Discrete([1, 2])) == 0.25


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (p.Beta(1, 1), stats.triang(0.5, -1, 2)),
        (p.StudentT(1), stats.cauchy(0, 2)),
        (p.Exponential(1), stats.laplace()),
    ],
)
def test_differences_with_edges_and_heavy_tails(one, expected):
    assert p.Difference(one, one).interval() == pytest.approx(expected.interval(0.95), rel=1e-5)


def test_two_groups_that_never_fail_are_even():
    assert p.Beta(50, 0.05).exceeds(p.Beta(50, 0.05)) == pytest.approx(0.5)
    assert p.Beta(0.01, 0.01).exceeds(p.Beta(0.01, 0.01)) == pytest.approx(0.5, abs=1e-4)


def test_bayes_factors():
    data = {"successes": 1, "trials": 3}
    assert p.bayes_factor(0.5, p.Beta(1, 1), **data) == pytest.approx((3 / 8) / (1 / 4))
    assert p.interval_bayes_factor(p.Beta(1, 1), p.Beta(2, 3), lower=0.5) == pytest.approx(5 / 11)
    assert p.bayes_factor(p.Beta(1, 1), 0.5, successes=0, trials=10**9) == np.inf
    assert p.Normal(0, 1).probability(lower=30) == pytest.approx(stats.norm.sf(30), abs=0)


def test_error_of_the_posterior_mean():
    k = np.arange(11)
    expected = stats.binom.pmf(k, 10, 0.4) @ ((k + 2) / 15 - 0.4) ** 2
    assert p.Beta(2, 3).mean_squared_error(0.4, 10) == pytest.approx(expected)


def test_a_vector_transform_has_the_jacobian():
    polar = p.TransformedVector(
        p.Gaussian([0, 0], np.eye(2)),
        lambda v: np.array([np.hypot(*v), np.arctan2(v[1], v[0])]),
        lambda v: v[0] * np.array([np.cos(v[1]), np.sin(v[1])]),
    )
    expected = stats.rayleigh.pdf([1.3, 0.2, -1]) / (2 * np.pi)
    np.testing.assert_allclose(polar.pdf([[1.3, 0], [0.2, -2], [-1, 1]]), expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: p.Beta.from_moments(0.5, 0.6), "sd must be below 0.5"),
        (lambda: p.Beta.from_quantiles({0.1: 0.6, 0.9: 0.2}), "rise"),
        (lambda: p.Gamma.from_quantiles({0.1: 1}), "two probabilities"),
        (lambda: p.Beta(1, 1).estimate("square"), "Did you mean 'squared'"),
        (lambda: p.Transformed(p.Normal(0, 1), np.square, np.sqrt), "monotone"),
        (lambda: p.Transformed(p.Normal(0, 1), np.exp, np.log10), "does not undo"),
        (lambda: p.exponential_form(p.StudentT(3)), "not an exponential family"),
    ],
)
def test_impossible_input_is_named(call, words):
    with pytest.raises(ConjuraError, match=words):
        call()
