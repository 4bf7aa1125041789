"""Each kind of draw against a closed form or an independent fit."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats

from conjura.imputation.conditionals.categorical import Softmax, draw_discriminant, draw_logistic
from conjura.imputation.conditionals.linear import draw_linear
from conjura.imputation.conditionals.matching import LocalResiduals, Matching, ShiftedMatching
from conjura.imputation.conditionals.numeric import NormalModel
from conjura.imputation.convergence import effective_size, is_unsettled, rhat


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def with_intercept(x):
    return np.column_stack([np.ones(len(x)), x])


def test_linear_draws_follow_the_reference_posterior(rng):
    x = with_intercept(rng.normal(1, 1, (15, 2)))
    y = x @ [1, 2, -1] + rng.normal(size=15)
    z = np.column_stack([x, y])
    draws = [draw_linear(z.T @ z, rng) for _ in range(4000)]
    fit = sm.OLS(y, x).fit()
    assert draws[0].fitted == pytest.approx(fit.params)
    spread = np.cov([draw.drawn for draw in draws], rowvar=False)
    assert spread == pytest.approx(fit.cov_params() * 12 / 10, rel=0.1, abs=0.01)
    law = stats.invgamma(6, scale=fit.ssr / 2)
    assert stats.kstest([draw.sigma**2 for draw in draws], law.cdf).pvalue > 0.001


def test_linear_draws_step_around_dependent_columns(rng):
    a = rng.normal(size=50)
    z = with_intercept(np.column_stack([a, 2 * a, np.full(50, 3), 1 + 4 * a]))
    assert z[:, :-1] @ draw_linear(z.T @ z, rng).drawn == pytest.approx(z[:, -1], abs=1e-5)


@pytest.mark.parametrize(("lower", "upper"), [(0, None), (None, -1), (-1, 2), (80, None)])
def test_truncated_normal(rng, lower, upper):
    draws = NormalModel(np.array([0.5]), 2, lower, upper).sample(np.ones((4000, 1)), rng)[0]
    ends = [-np.inf if lower is None else lower, np.inf if upper is None else upper]
    law = stats.truncnorm(*(np.array(ends) - 0.5) / 2, loc=0.5, scale=2)
    assert stats.kstest(draws, law.cdf).pvalue > 0.001


def test_matching_picks_among_exactly_the_nearest(rng):
    predicted, wanted = rng.normal(size=60), rng.normal(0, 2, (30, 1))
    draws = Matching.among(np.ones(1), predicted, np.arange(60.0), 5).sample(wanted, rng, 200)
    for target, chosen in zip(wanted, draws.T, strict=True):
        assert set(chosen) == set(np.argsort(np.abs(predicted - target))[:5])


def test_tied_donors_are_drawn_by_bayesian_bootstrap(rng):
    """The mean of r such draws from n values of variance v has variance v (1/(n + 1) + ~1/r)."""
    values = np.arange(40.0)
    matching = Matching.among(np.zeros(1), np.zeros(40), values, 5)
    draws = np.array([matching.sample(np.ones((100, 1)), rng)[0] for _ in range(1500)])
    assert set(draws.ravel()) == set(values)
    assert draws.mean(axis=1).var() == pytest.approx(values.var() * (1 + 40 / 100) / 41, rel=0.12)


def test_shifted_matching_centres_on_an_extreme_prediction(rng):
    predicted = rng.normal(size=4000)
    plain = Matching.among(np.ones(1), predicted, predicted + rng.normal(size=4000), 1000)
    shifted, wanted = ShiftedMatching.of(plain, 1000, rng), np.array([[2.0]])
    assert plain.sample(wanted, rng, 4000).mean() < 1.4
    for model in (shifted, shifted.thinned(1500)):
        draws = model.sample(wanted, rng, 4000)
        assert [draws.mean(), draws.std()] == pytest.approx([2, 1], abs=0.12)


def test_local_residuals_pass_the_known_values_but_not_a_bound(rng):
    predicted = rng.uniform(size=4000)
    values, wanted = predicted + rng.normal(size=4000) / 10, np.array([[3.0]])
    plain = Matching.among(np.ones(1), predicted, values, 500)
    model = LocalResiduals.of(plain, values, values, None, None)
    for draws in (one.sample(wanted, rng, 4000) for one in (model, model.thinned(2000))):
        assert [draws.mean(), draws.std()] == pytest.approx([3, 0.1], abs=0.02)
    assert LocalResiduals.of(plain, values, values, None, 3).sample(wanted, rng, 4000).max() <= 3


def test_multinomial_draws_follow_statsmodels(rng):
    x = with_intercept(rng.normal(size=(1500, 2)))
    truth = np.array([[0, 0, 0], [0.3, 1, -0.5], [-0.4, 0, 0.8]])
    codes = (x @ truth.T + rng.gumbel(size=(1500, 3))).argmax(axis=1)
    fit, posterior = sm.MNLogit(codes, x).fit(disp=0), partial(draw_logistic, x, codes, 3, False)
    mode = posterior(rng, None)[1]
    draws = np.array([posterior(rng, mode)[0][1:].T for _ in range(300)])
    assert (np.abs(draws.mean(axis=0) - fit.params) < 0.25 * fit.bse).all()
    assert draws.std(axis=0) == pytest.approx(fit.bse, rel=0.15)


def test_ordinal_mode_is_that_of_the_stated_posterior(rng):
    x = rng.normal(size=60)
    codes = (np.outer(x, [0, -1, 2]) + rng.gumbel(size=(60, 3))).argmax(axis=1)

    def loss(theta):
        """The intercepts, the shared step, and each step's departure from it."""
        logits = np.r_[0, theta[:2]] + np.outer(x, np.r_[0, np.cumsum(theta[2] + theta[3:])])
        penalty = 0.5 * ((theta / [10, 10, 4, 0.5, 0.5]) ** 2).sum()
        return penalty - special.log_softmax(logits, axis=1)[np.arange(60), codes].sum()

    best = optimize.minimize(loss, np.zeros(5)).x
    posterior = partial(draw_logistic, with_intercept(x), codes, 3, True)
    mode = posterior(rng, posterior(rng, None)[1])[1]
    assert mode == pytest.approx([*best[:2], *np.cumsum(best[2] + best[3:])], abs=1e-3)


def test_ordered_levels_past_the_limit_take_equal_steps(rng, monkeypatch):
    monkeypatch.setattr("conjura.imputation.conditionals.categorical.MOST_PARAMETERS", 3)
    x, scores = rng.normal(size=1500), np.arange(3)
    codes = (np.outer(x, scores) + rng.gumbel(size=(1500, 3))).argmax(axis=1)

    def loss(theta):
        logits = np.r_[0, theta[:2]] + np.outer(theta[2] * x, scores)
        return -special.log_softmax(logits, axis=1)[np.arange(1500), codes].sum()

    best = optimize.minimize(loss, np.zeros(3)).x
    sds = np.sqrt(np.linalg.inv(sm.tools.numdiff.approx_hess(best, loss)).diagonal())
    posterior = partial(draw_logistic, with_intercept(x), codes, 3, True)
    mode = posterior(rng, None)[1]
    draws = np.array([posterior(rng, mode)[0][[1, 2, 1], [0, 0, 1]] for _ in range(300)])
    assert (np.abs(draws.mean(axis=0) - best) < 0.25 * sds).all()
    assert draws.std(axis=0) == pytest.approx(sds, rel=0.15)


def test_discriminant_gives_the_log_odds_of_two_normals(rng):
    codes = (rng.random(40_000) < 0.25).astype(int)
    covariance, shift = np.array([[1, 0.6], [0.6, 2]]), np.array([1.0, -1])
    x = rng.multivariate_normal([0, 0], covariance, 40_000) + np.outer(codes, shift)
    drawn = draw_discriminant(with_intercept(x), codes, 2, rng)
    slopes = np.linalg.solve(covariance, shift)
    assert drawn[1] - drawn[0] == pytest.approx([-np.log(3) - shift @ slopes / 2, *slopes], 0.05)


def test_softmax_shares(rng):
    draws = Softmax(np.log([[0.2], [0.5], [0.3]])).sample(np.ones((20_000, 1)), rng)
    assert np.bincount(draws[0].astype(int)) / 20_000 == pytest.approx([0.2, 0.5, 0.3], abs=0.012)


def test_effective_size_of_an_autoregression(rng):
    from scipy.signal import lfilter

    draws = lfilter([1], [1, -0.6], rng.normal(size=(8, 4000, 1)), axis=1)
    assert effective_size(draws)[0] == pytest.approx(32_000 * 0.4 / 1.6, rel=0.1)
    assert rhat(draws)[0] == pytest.approx(1, abs=0.005)


def test_rhat_sees_a_shared_drift_but_not_noise(rng):
    noise = rng.normal(size=(5, 8, 20))
    assert not is_unsettled(noise).any()
    assert is_unsettled(noise + 2 * np.arange(8)[:, None]).all()
    assert is_unsettled(noise + 4 * np.arange(5)[:, None, None]).all()
