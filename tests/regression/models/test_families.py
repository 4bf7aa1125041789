"""Each family against scipy's distributions, and its derivatives against differences."""

import numpy as np
import pytest
from scipy import special, stats

from conjura.regression.families.continuous import GammaFamily, GaussianFamily, StudentFamily
from conjura.regression.families.counts import BinomialFamily, NegativeBinomialFamily, PoissonFamily
from conjura.regression.families.ordinal import OrdinalFamily
from conjura.regression.laplace.pareto import smooth
from conjura.regression.multilevel.groups import Varying

ETA, CUTS = 0.7, [-1.0, 0.2, 1.5]
MU, SIZE = np.exp(ETA), np.full((4, 1), 5.0)
SHARES = np.diff([0, *special.expit(np.array(CUTS) - ETA), 1])
CASES = {
    "gaussian": (GaussianFamily(), SIZE, [0.3], stats.norm(ETA, np.exp(0.3) / 5**0.5)),
    "t4": (StudentFamily(4), 1.0, [0.3], stats.t(4, ETA, np.exp(0.3))),
    "t": (StudentFamily(), SIZE, [0.3, np.log(6)], stats.t(7, ETA, np.exp(0.3) / 5**0.5)),
    "gamma": (GammaFamily(), SIZE, [np.log(0.6)], stats.gamma(3, scale=MU / 3)),
    "bernoulli": (BinomialFamily(), 1.0, [], stats.bernoulli(special.expit(ETA))),
    "binomial": (BinomialFamily(), SIZE, [], stats.binom(5, special.expit(ETA))),
    "poisson": (PoissonFamily(), 1.0, [], stats.poisson(MU)),
    "nb": (NegativeBinomialFamily(), 1.0, [np.log(2)], stats.nbinom(2, 2 / (2 + MU))),
    "ordinal": (OrdinalFamily(4, 1), 1.0, CUTS, stats.rv_discrete(values=([1, 2, 3, 4], SHARES))),
}


@pytest.fixture(params=CASES)
def case(request):
    family, size, extra, known = CASES[request.param]
    y = known.ppf([[0.01], [0.3], [0.6], [0.99]]).astype(float)
    return family, y, size, [np.full((4, 1), ETA), *(np.full((1, 1), one) for one in extra)], known


def test_it_is_the_distribution_that_it_names(case):
    family, y, size, predictors, known = case
    expected = known.logpmf(y) if family.is_discrete else known.logpdf(y)
    assert family.log_likelihood(y, size, *predictors) == pytest.approx(expected)
    assert family.cdf(y, size, *predictors) == pytest.approx(known.cdf(y))
    assert family.cdf(y - 1, size, *predictors) == pytest.approx(known.cdf(y - 1))
    assert family.mean(size, *predictors) == pytest.approx(known.mean())
    assert family.variance(size, *predictors) == pytest.approx(known.var())
    assert not family.is_outside(y, size).any()


def test_its_draws_follow_it(case):
    family, y, size, predictors, known = case
    drawn = family.sample(np.random.default_rng(0), size, np.full((4, 9000), ETA), *predictors[1:])
    assert (drawn <= y).mean(axis=1) == pytest.approx(known.cdf(y[:, 0]), abs=0.02)


def test_its_derivatives_match_differences(case):
    family, y, size, predictors, _ = case

    def slope(function, place):
        up, down = (
            [p + s * (at == place) for at, p in enumerate(predictors)] for s in (1e-6, -1e-6)
        )
        return (np.array(function(y, size, *up)) - function(y, size, *down)) / 2e-6

    information = family.information(y, size, *predictors)
    for b, score in enumerate(family.score(y, size, *predictors)):
        assert score == pytest.approx(slope(family.log_likelihood, b), abs=1e-6)
        for a in range(b + 1):
            expected = -slope(family.score, b)[a]
            assert information.get((a, b), 0 * y) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("anchor", range(4))
def test_any_free_parameters_give_ordered_cutpoints(anchor):
    family, free = OrdinalFamily(5, anchor), np.array([[0.4], [-2.0], [1.0], [0.1]])
    cuts = family.constrain(free)
    assert (np.diff(cuts, axis=0) > 0).all()
    assert family.unconstrain(cuts[:, 0]) == pytest.approx(free[:, 0])
    differences = (family.constrain(free + 1e-7 * np.eye(4)) - cuts) / 1e-7
    assert family.jacobian(free)[..., 0] == pytest.approx(differences, abs=1e-5)


@pytest.mark.parametrize("k", [0.2, 0.9])
def test_pareto_k_recovers_the_tail_of_the_weights(k):
    weights = stats.genpareto(k).rvs((20, 4000), random_state=1)
    assert smooth(np.log(weights))[1].mean() == pytest.approx(k, abs=0.06)


def test_correlations_of_three_effects_are_uniform_over_all_matrices():
    varying, axis = Varying("g", 2, [["a", "b", "c"]], np.eye(3)), np.linspace(-7, 7, 41)
    partials = np.reshape(np.meshgrid(axis, axis, axis), (3, -1))
    masses = np.exp(varying.log_uniform(partials)) * (axis[1] - axis[0]) ** 3
    correlations = varying.reported(np.vstack([0 * partials, partials]))[3:]
    assert masses.sum() == pytest.approx(1, abs=1e-4)
    # Each is then a beta(3/2, 3/2) on (-1, 1).
    assert correlations**2 @ masses == pytest.approx([1 / 4] * 3, abs=1e-4)
