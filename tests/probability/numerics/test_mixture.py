import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from conjura.probability.numerics.intervals import highest_density
from conjura.probability.numerics.mixture import Mixture
from conjura.probability.numerics.student import standard_cdf

components = st.lists(
    st.tuples(st.floats(0.01, 1), st.floats(-50, 50), st.floats(-6, 6)), min_size=1, max_size=5
)


@given(components, st.sampled_from([1.0, 4.5, np.inf]), st.floats(1e-6, 1 - 1e-6))
def test_a_quantile_has_its_probability(parts, df, probability):
    weights, locations, log_scales = np.array(parts).T
    mixture = Mixture(weights / weights.sum(), locations, np.exp(log_scales), df)
    x = mixture.quantile(probability)
    found = mixture.weights @ stats.t.cdf(x, df, locations, mixture.scales)
    assert found == pytest.approx(probability, abs=1e-8)
    assert mixture.pdf(x) == pytest.approx(
        mixture.weights @ stats.t.pdf(x, df, locations, mixture.scales)
    )


def test_a_batch_is_its_members():
    batch = Mixture(
        np.array([0.3, 0.7]), np.array([[0.0, 2], [5, 5]]), np.array([[1.0, 2], [0, 0]])
    )
    np.testing.assert_allclose(batch.mean(), [1.4, 5])
    np.testing.assert_allclose(batch.sd(), [np.sqrt(0.3 + 2.8 + 0.84), 0])
    np.testing.assert_allclose(batch.interval(), np.transpose([batch[0].interval(), (5, 5)]))
    lower, upper = batch[0].highest_density()
    assert batch[0].pdf(lower) == pytest.approx(batch[0].pdf(upper), rel=1e-4)
    np.testing.assert_allclose(batch.highest_density(), [[lower, 5], [upper, 5]], atol=1e-5)


@pytest.mark.parametrize("df", [100, 1e6])
def test_the_quick_t_distribution_function_is_accurate(df):
    z = np.linspace(-8, 8, 33)
    np.testing.assert_allclose(standard_cdf(z, df), stats.t.cdf(z, df), rtol=1e-8)
    np.testing.assert_allclose(standard_cdf(z, df), stats.t.cdf(z, df), rtol=0, atol=1e-12)


def test_the_shortest_interval_of_a_falling_density_starts_at_its_edge():
    assert highest_density(stats.expon.ppf, 0.9) == pytest.approx((0, np.log(10)))


@pytest.mark.parametrize("df", [5, 20, 300])
def test_the_quantiles_of_many_large_mixtures_have_their_probabilities(df):
    nodes, rng = np.linspace(-14, 14, 113), np.random.default_rng(0)
    weights, shares = stats.norm.pdf(nodes, 0, 2), 1 / (1 + np.exp(-2 * nodes))
    locations, scales = (np.outer(rng.uniform(1, 3, 80), part) for part in (shares, shares**0.5))
    mixture = Mixture(weights / weights.sum(), locations, scales, df)
    probabilities = np.array([[0.025], [0.5], [0.975]])
    x = mixture.quantile(probabilities)[..., None]
    found = stats.t.cdf(x, df, locations, scales) @ mixture.weights
    np.testing.assert_allclose(found - probabilities, 0, atol=1e-9)
