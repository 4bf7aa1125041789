import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conjura import ConjuraError
from conjura import probability as p


@pytest.mark.parametrize("family", [p.Beta, p.Gamma, p.Normal])
@given(low=st.floats(1e-4, 0.9), share=st.floats(0.001, 0.9), tail=st.floats(0.01, 0.4))
def test_a_prior_has_the_stated_quantiles(family, low, share, tail):
    high = low + share * (1 - low)
    prior = family.from_quantiles({0.75: high, tail: low})
    np.testing.assert_allclose(prior.cdf([low, high]), [tail, 0.75], rtol=1e-6)


@pytest.mark.parametrize("family", [p.Beta, p.Gamma, p.Normal])
def test_a_prior_has_the_stated_moments(family):
    np.testing.assert_allclose(family.from_moments(0.2, 0.08).stats(), [0.2, 0.0064])


def test_worth_is_the_sample_size_that_weighs_as_much_as_the_prior():
    beta, gamma, normal = p.Beta(2, 6), p.Gamma(6, 3), p.Normal(0, 0.5)
    assert beta.update(successes=8, trials=beta.worth()).mean() == (0.25 + 1) / 2
    assert gamma.update(counts=0, exposure=gamma.worth()).mean() == 2 / 2
    assert normal.update(n=normal.worth(sd=2), mean=6, sd=2).mean() == pytest.approx(3)


def test_quantiles_that_no_prior_has_are_refused():
    with pytest.raises(ConjuraError, match="Choose milder ones"):
        p.Gamma.from_quantiles({0.01: 1, 0.99: 1 + 1e-13})
