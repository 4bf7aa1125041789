import numpy as np
import pytest
from scipy import stats

from conjura.core.errors import ConjuraError
from conjura.probability import Beta, Discrete, Flat, MixturePrior, PiecewiseLinear


@pytest.mark.parametrize("trials", [1, 12, 20_000])
def test_a_ramp_predicts_as_the_beta_that_it_is(trials):
    ramp = PiecewiseLinear([0, 1], [0, 1])
    for prior, a, b in [(ramp, 2, 1), (ramp.update(successes=3, trials=9), 5, 7)]:
        found, known = prior.predictive(trials=trials), stats.betabinom(trials, a, b)
        k = [0, trials // 3, trials]
        assert found.pmf(k) == pytest.approx(known.pmf(k), rel=1e-8, abs=0)
        assert found.cdf(k) == pytest.approx(known.cdf(k), rel=1e-8, abs=0)
        assert (found.mean(), found.var()) == pytest.approx(known.stats())
    assert found.median() == np.searchsorted(np.cumsum(known.pmf(range(trials + 1))), 0.5)


def test_listed_rates_predict_a_mixture_of_poissons():
    found = Discrete([0, 1, 4], [1, 1, 2]).predictive(exposure=2)
    masses = stats.poisson.pmf(np.arange(60)[:, None], [0, 2, 8]) @ [0.25, 0.25, 0.5]
    assert found.pmf(range(60)) == pytest.approx(masses)
    assert found.interval(0.9) == tuple(np.searchsorted(np.cumsum(masses), [0.05, 0.95]))
    assert found.mode() == 0
    assert found.rvs(20_000, random_state=0).mean() == pytest.approx(4.5, abs=0.1)


def test_a_level_mean_predicts_its_smoothed_box():
    found, x = PiecewiseLinear([2, 5], [1, 1]).predictive(sd=0.01), np.array([1.98, 3, 5.01])
    box = (stats.norm.cdf(x, 2, 0.01) - stats.norm.cdf(x, 5, 0.01)) / 3
    assert found.pdf(x) == pytest.approx(box)
    assert found.interval(0.5) == pytest.approx((2.75, 4.25))
    assert found.var() == pytest.approx(0.75 + 1e-4)
    assert Discrete([0, 9], [1, 2]).predictive(sd=1).mode() == pytest.approx(9, abs=1e-6)


def test_a_mixture_may_hold_a_piecewise_linear_part():
    prior = MixturePrior([Beta(1, 1), PiecewiseLinear([0, 1], [0, 1])])
    assert prior.predictive(trials=1).pmf(1) == pytest.approx((1 / 2 + 2 / 3) / 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Discrete([0.5, 2]).predictive(trials=3),
        lambda: Discrete([0.5]).predictive(),
        lambda: Beta(2, 2).exceeds(0.5),
        lambda: Beta(2, 2).exceeds(Flat()),
        lambda: Beta(2, 2).probability("a"),
        lambda: Beta(2, 2).interval("95%"),
    ],
)
def test_a_question_with_no_meaning_is_refused(call):
    with pytest.raises(ConjuraError):
        call()
