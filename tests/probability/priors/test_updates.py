"""Each prior on one number, against numerical integration of scipy's own densities."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from conjura import ConjuraError
from conjura.probability import (
    Beta,
    Discrete,
    Flat,
    Gamma,
    Jeffreys,
    MixturePrior,
    Normal,
    NormalGamma,
    PiecewiseLinear,
)

X = np.array([1.2, 0.4, 2.9, 1.7])
DATA = {
    "binomial": ({"successes": 3, "trials": 11}, lambda p: stats.binom.pmf(3, 11, p)),
    "binomials": (
        {"successes": [3, 0], "trials": [11, 2]},
        lambda p: stats.binom.pmf([3, 0], [11, 2], p).prod(),
    ),
    "outcomes": ({"outcomes": [True, False, False]}, lambda p: p * (1 - p) ** 2),
    "counts": (
        {"counts": [3, 0, 4], "exposure": [1, 0.5, 2]},
        lambda r: stats.poisson.pmf([3, 0, 4], r * np.array([1, 0.5, 2])).prod(),
    ),
    "waits": ({"waits": X}, lambda r: r**4 * np.exp(-r * X.sum())),
    "precision": (
        {"values": X[:1], "mean": 2},
        lambda t: np.sqrt(t / 2 / np.pi) * np.exp(-t * 0.8**2 / 2),
    ),
    "on the mean": ({"values": [2], "mean": 2}, lambda t: np.sqrt(t / 2 / np.pi)),
    "known sd": ({"values": X, "sd": 1.5}, lambda m: stats.norm.pdf(X, m, 1.5).prod()),
    "summary": ({"n": 4, "mean": 1, "sd": 3}, lambda m: stats.norm.pdf(1, m, 1.5)),
    "unknown sd": (
        {"values": X},
        lambda m: integrate.quad(
            lambda s: np.exp(-((X - m) ** 2).sum() / 2 / s**2) / s**5 / (2 * np.pi) ** 2, 0, np.inf
        )[0],
    ),
}
TENT = PiecewiseLinear([0, 0.2, 1], [0, 3, 0]), stats.triang(0.2).pdf, [0, 0.2, 1]
PROPORTIONS = [
    (Beta(2, 5), stats.beta(2, 5).pdf, [0, 1]),
    (
        MixturePrior([Beta(2, 9), Beta(8, 3)], [1, 3]),
        lambda p: np.array([0.25, 0.75]) @ stats.beta.pdf(p, [2, 8], [9, 3]),
        [0, 1],
    ),
]
RATE = Gamma(3, 2), stats.gamma(3, scale=0.5).pdf, [0, 2, 40]
MEAN = Normal(0.5, 2), stats.norm(0.5, 2).pdf, [-20, 1, 20]
CASES = [
    *((*prior, name) for prior in PROPORTIONS for name in ("binomial", "binomials", "outcomes")),
    *((*RATE, name) for name in ("counts", "waits", "precision", "on the mean")),
    *((*MEAN, name) for name in ("known sd", "summary", "unknown sd")),
    *((*TENT, name) for name in ("binomial", "counts", "precision", "known sd", "unknown sd")),
]


@pytest.mark.parametrize(("prior", "density", "breaks", "name"), CASES)
def test_update_matches_numerical_integration(prior, density, breaks, name):
    data, likelihood = DATA[name]

    def integral(power, upto=np.inf):
        pieces = pairwise(np.minimum(breaks, upto))
        return sum(
            integrate.quad(lambda x: x**power * density(x) * likelihood(x), a, b, epsabs=0)[0]
            for a, b in pieces
        )

    total, posterior = integral(0), prior.update(**data)
    mean = integral(1) / total
    assert prior.evidence(**data) == pytest.approx(total, rel=1e-7)
    assert posterior.mean() == pytest.approx(mean, rel=1e-7)
    assert posterior.var() == pytest.approx(integral(2) / total - mean**2, rel=1e-6)
    assert integral(0, posterior.ppf(0.3)) / total == pytest.approx(0.3, rel=1e-7)
    assert posterior.pdf(mean) == pytest.approx(density(mean) * likelihood(mean) / total, rel=1e-7)


def test_normal_gamma_matches_integration_on_a_grid():
    prior = NormalGamma(1, 2, 3, 4)
    mu, tau = np.meshgrid(np.linspace(-9, 11, 801), np.linspace(1e-6, 8, 801))
    density = stats.gamma.pdf(tau, 3, scale=0.25) * stats.norm.pdf(mu, 1, (2 * tau) ** -0.5)
    joint = density * np.prod([stats.norm.pdf(x, mu, tau**-0.5) for x in X], axis=0)
    posterior, shares = prior.update(values=X), joint / joint.sum()
    np.testing.assert_allclose(prior.pdf(mu, tau), density, atol=1e-12)
    assert prior.evidence(values=X) == pytest.approx(joint.sum() * 0.025 * 0.01, rel=1e-5)
    assert posterior.mean() == pytest.approx(((shares * mu).sum(), (shares * tau).sum()), rel=1e-5)
    spread = (shares * (mu - posterior.loc) ** 2).sum()
    assert posterior.marginal_mean().var() == pytest.approx(spread, rel=1e-4)
    following = (shares * stats.norm.pdf(3, mu, tau**-0.5)).sum()
    assert posterior.predictive().pdf(3) == pytest.approx(following, rel=1e-5)


def test_discrete_prior_is_bayes_table():
    prior = Discrete([0.5, 0.2, 0.8], [2, 1, 1])
    joint = np.array([0.25, 0.5, 0.25]) * stats.binom.pmf(1, 3, [0.2, 0.5, 0.8])
    posterior = prior.update(successes=1, trials=3)
    np.testing.assert_allclose(posterior.pmf([0.2, 0.5, 0.8]), joint / joint.sum())
    assert prior.evidence(successes=1, trials=3) == pytest.approx(joint.sum())


def test_a_discrete_value_recovers_from_underflow():
    first = Discrete([0.1, 0.9]).update(successes=5000, trials=5000)
    np.testing.assert_allclose(first.update(successes=0, trials=5000).weights, 0.5)


BITS, COUNTS = st.integers(0, 1), st.integers(0, 50)
REALS, WAITS = st.floats(-20, 20), st.floats(0.01, 20)
SEQUENCES = {
    "beta": (Beta(0.5, 2), BITS, "outcomes", {}, {}),
    "beta mixture": (PROPORTIONS[1][0], BITS, "outcomes", {}, {}),
    "poisson": (Gamma(2, 1), COUNTS, "counts", {"exposure": 2.5}, {"exposure": 2.5}),
    "gamma mixture": (MixturePrior([Gamma(2, 1), Gamma(30, 2)]), COUNTS, "counts", {}, {}),
    "exponential": (Gamma(2, 1), WAITS, "waits", {}, {"wait": True}),
    "precision": (Gamma(2, 1), REALS, "values", {"mean": 1}, {"mean": 1}),
    "normal": (Normal(0, 3), REALS, "values", {"sd": 2}, {"sd": 2}),
    "normal mixture": (
        MixturePrior([Normal(0, 3), Normal(5, 1)]),
        REALS,
        "values",
        {"sd": 2},
        {"sd": 2},
    ),
    "normal-gamma": (NormalGamma(0, 1, 2, 3), REALS, "values", {}, {}),
}


@pytest.mark.parametrize("name", SEQUENCES)
@given(draw=st.data())
def test_steps_equal_a_batch_and_evidence_is_the_product_of_predictives(name, draw):
    prior, element, key, known, next_one = SEQUENCES[name]
    sequence = draw.draw(st.lists(element, max_size=5))
    stepped, total = prior, 0.0
    for x in sequence:
        predictive = stepped.predictive(**next_one)
        total += predictive.logpmf(x) if hasattr(predictive, "pmf") else predictive.logpdf(x)
        stepped = stepped.update(**{key: [x]}, **known)
    batch = prior.update(**{key: sequence}, **known)
    assert stepped.mean() == pytest.approx(batch.mean(), abs=1e-12)
    assert stepped.predictive(**next_one).var() == pytest.approx(batch.predictive(**next_one).var())
    assert prior.log_evidence(**{key: sequence}, **known) == pytest.approx(total, abs=1e-9)


@pytest.mark.parametrize(
    ("prior", "key", "values", "known"),
    [
        (TENT[0], "outcomes", [1, 0, 0, 1, 0], {}),
        (TENT[0], "counts", [1, 0, 3, 1, 0], {}),
        (TENT[0], "values", X, {"sd": 2}),
        (Normal(0, 2), "values", X, {}),
        (Discrete([0, 0.3, 0.6]), "outcomes", [0, 0, 1, 1], {}),
    ],
)
def test_numerical_posteriors_update_in_steps(prior, key, values, known):
    head, tail, whole = ({key: part, **known} for part in (values[:2], values[2:], values))
    middle = prior.update(**head)
    assert middle.update(**tail).interval() == pytest.approx(prior.update(**whole).interval())
    assert prior.evidence(**head) * middle.evidence(**tail) == pytest.approx(
        prior.evidence(**whole)
    )


def test_sufficient_statistics_stand_for_the_data():
    summary = {"n": 4, "mean": X.mean()}
    for prior, rows, totals in [
        (Gamma(2, 1), {"waits": X}, {"n": 4, "total_wait": X.sum()}),
        (Gamma(2, 1), {"counts": [3, 0, 4]}, {"counts": 7, "exposure": 3}),
        (Gamma(2, 1), {"values": X, "mean": 1}, {"n": 4, "squares": ((X - 1) ** 2).sum()}),
        (Normal(0, 1), {"values": X, "sd": 2}, summary | {"sd": 2}),
        (NormalGamma(0, 1, 2, 3), {"values": X}, summary | {"sample_sd": X.std(ddof=1)}),
    ]:
        assert prior.update(**rows).mean() == pytest.approx(prior.update(**totals).mean())


def test_counts_of_a_billion():
    n, data = 10**9, {"successes": 3 * 10**8, "trials": 10**9}
    assert Beta(1, 1).log_evidence(**data) == pytest.approx(-np.log(n + 1), rel=1e-12)
    assert Gamma(1, 1).log_evidence(counts=n, exposure=n) == pytest.approx(
        -np.log(n + 1) - n * np.log1p(1 / n), rel=1e-12
    )
    limits = stats.norm.interval(0.95, 0.3, (0.21 / n) ** 0.5)
    for prior in (Beta(1, 1), TENT[0], PROPORTIONS[1][0]):
        assert prior.update(**data).interval() == pytest.approx(limits, abs=1e-8)
        assert prior.update(**data).highest_density() == pytest.approx(limits, abs=1e-8)
    assert Beta(1, 1).predictive(n).interval() == pytest.approx((0.025 * n, 0.975 * n), rel=1e-6)


def test_data_far_outside_a_piecewise_prior_pile_up_at_its_edge():
    posterior = PiecewiseLinear([0, 0.5], [1, 1]).update(successes=9e8, trials=1e9)
    slope = 9e8 / 0.5 - 1e8 / 0.5
    assert 0.5 - posterior.mean() == pytest.approx(1 / slope, rel=1e-4)


def test_data_in_a_gap_of_a_piecewise_prior_leave_two_peaks():
    prior = PiecewiseLinear([0, 0.3, 0.4, 0.6, 0.7, 1], [1, 1, 0, 0, 1, 1])
    assert prior.update(successes=5e5, trials=1e6).cdf(0.5) == pytest.approx(0.5)


def test_counts_of_zero():
    assert Beta(2, 3).update(successes=0, trials=0) == Beta(2, 3)
    assert Beta(2, 3).evidence(successes=0, trials=0) == pytest.approx(1)
    assert Gamma(2, 1).update(counts=[]) == Gamma(2, 1)
    assert Gamma(2, 1).evidence(counts=[0, 0]) == pytest.approx(1 / 9)
    assert TENT[0].update(successes=0, trials=0).mean() == pytest.approx(0.4)
    none = Beta(1, 1).update(successes=0, trials=10**9)
    assert none.highest_density() == pytest.approx((0, -np.log(0.05) / 1e9), rel=1e-6)


def test_improper_priors_give_the_classical_intervals():
    t = stats.t.interval(0.95, 3, X.mean(), stats.sem(X))
    assert Flat().update(values=X).interval() == pytest.approx(t)
    assert NormalGamma.fit(values=X).marginal_mean().interval() == pytest.approx(t)
    assert Jeffreys().update(counts=0, exposure=2) == Gamma(0.5, 2)
    assert Jeffreys().update(waits=[1, 2]) == Gamma(2, 3)
    assert Flat().update(successes=1, trials=3) == Beta(2, 3)


def test_a_numerical_posterior_can_be_pickled():
    posterior = TENT[0].update(successes=1, trials=3)
    assert posterior.median() == pickle.loads(pickle.dumps(posterior)).median()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Beta(0, 1), "alpha must be above 0"),
        (lambda: Beta(1, float("nan")), "beta must be a finite number"),
        (lambda: Beta(1, 1).update(successes=5, trials=3), "5 successes in 3 trials"),
        (lambda: Beta(1, 1).update(successes=-1, trials=3), "successes cannot be negative"),
        (lambda: Beta(1, 1).update(successes=0.26, trials=3), "successes must hold whole"),
        (lambda: Beta(1, 1).update(successes=[1, 2], trials=[3] * 3), "trials has 3 entries"),
        (lambda: Beta(1, 1).update(outcomes=[0, 2]), "0 or 1, but has 2 at position 1"),
        (lambda: Beta(1, 1).update(counts=[1]), r"\(successes, trials\) or \(outcomes\)"),
        (lambda: Beta(1, 1).interval(95), "level must lie between"),
        (lambda: Gamma(2, 1).update(counts=[3, -1]), "counts cannot be negative, but has -1"),
        (lambda: Gamma(2, 1).update(counts=[3, None]), "counts must have no missing"),
        (lambda: Gamma(2, 1).update(counts=["three"]), "counts must hold numbers"),
        (lambda: Gamma(2, 1).update(counts=[3], exposure=0), "must be 0 where exposure is 0"),
        (lambda: Gamma(2, 1).update(waits=np.array([2], "m8[D]")), "not times"),
        (lambda: Gamma(2, 1).update(waits=[-2]), "waits cannot be negative"),
        (lambda: Normal(0, 1).update(values=X, sd=0), "sd must be above 0"),
        (lambda: Flat().update(values=[3, 3]), "fewer than two different values"),
        (lambda: Flat().evidence(values=X, sd=1), "improper"),
        (lambda: PiecewiseLinear([0, 0], [1, 1]), "knots must be two or more rising"),
        (lambda: PiecewiseLinear([0, 2], [1, 1]).update(outcomes=[1]), "between 0 and 1"),
        (lambda: Discrete([0]).update(outcomes=[1]), "impossible"),
        (lambda: MixturePrior([Beta(1, 1), Gamma(1, 1)]).update(outcomes=[1]), "for a rate"),
    ],
)
def test_impossible_input_is_named(call, words):
    with pytest.raises(ConjuraError, match=words):
        call()
