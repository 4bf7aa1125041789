import numpy as np
import pytest
from scipy import stats
from statsmodels.stats import proportion, rates

from conjura import ConjuraError
from conjura.core.errors import SettingsError
from conjura.probability import frequentist

A, B = np.array([3.1, 4.5, 2.2, 5.9, 4.0]), np.array([1.0, 2.5, 2.0, 1.1])


def limits(result):
    return result.lower, result.upper


@pytest.mark.parametrize("successes", [0, 26, 100])
def test_proportion(successes):
    ours = frequentist.estimate(successes=successes, trials=100, null=0.3)
    assert limits(ours) == pytest.approx(
        proportion.proportion_confint(successes, 100, method="wilson")
    )
    assert ours.p_value == pytest.approx(
        proportion.proportions_ztest(successes, 100, 0.3, prop_var=0.3)[1]
    )


@pytest.mark.parametrize("counts", [0, 7])
def test_rate(counts):
    ours = frequentist.estimate(counts=counts, exposure=3, null=1)
    assert limits(ours) == pytest.approx(rates.confint_poisson(counts, 3, method="exact-c"))
    assert ours.p_value == pytest.approx(rates.test_poisson(counts, 3, 1, method="exact-c").pvalue)


def test_waits():
    expected = np.array(stats.chi2.interval(0.95, 10)) / 2 / A.sum()
    assert limits(frequentist.estimate(waits=A)) == pytest.approx(expected)


def test_mean():
    ours, theirs = frequentist.estimate(0.9, null=3, values=A), stats.ttest_1samp(A, 3)
    assert (*limits(ours), ours.p_value) == pytest.approx(
        (*theirs.confidence_interval(0.9), theirs.pvalue)
    )
    known = frequentist.estimate(n=4, mean=1, sd=2)
    assert limits(known) == pytest.approx(stats.norm.interval(0.95, 1))


def test_variance():
    ours = frequentist.variance(values=A)
    assert (ours.biased, ours.unbiased) == pytest.approx((A.var(), A.var(ddof=1)))
    assert limits(ours) == pytest.approx(5 * A.var() / stats.chi2.ppf([0.975, 0.025], 4))


def test_two_samples():
    ours, theirs = (
        frequentist.difference({"values": A}, {"values": B}),
        stats.ttest_ind(A, B, equal_var=False),
    )
    assert (*limits(ours), ours.p_value) == pytest.approx(
        (*theirs.confidence_interval(), theirs.pvalue)
    )
    ratio = frequentist.variance_ratio({"values": A}, {"values": B})
    assert limits(ratio) == pytest.approx(
        A.var(ddof=1) / B.var(ddof=1) / stats.f.ppf([0.975, 0.025], 4, 3)
    )
    gap = frequentist.difference({"successes": 9, "trials": 20}, {"successes": 0, "trials": 15})
    assert limits(gap) == pytest.approx(
        proportion.confint_proportions_2indep(9, 20, 0, 15, "newcomb")
    )
    assert gap.p_value == pytest.approx(proportion.proportions_ztest([9, 0], [20, 15])[1])
    events = frequentist.difference({"counts": 9, "exposure": 2}, {"counts": 3, "exposure": 4})
    assert events.p_value == pytest.approx(
        rates.test_poisson_2indep(9, 2, 3, 4, method="score").pvalue
    )


def test_the_difference_of_known_means_and_of_rates():
    gap = frequentist.difference({"n": 4, "mean": 1, "sd": 6}, {"n": 1, "mean": 0, "sd": 4})
    assert limits(gap) == pytest.approx(stats.norm.interval(0.95, 1, 5))
    gap = frequentist.difference({"counts": 9, "exposure": 2}, {"counts": 3, "exposure": 4})
    mover = rates.confint_poisson_2indep(9, 2, 3, 4, "mover", "diff", method_mover="exact-c")
    assert limits(gap) == pytest.approx(mover)


def test_no_data_have_no_estimate():
    with pytest.raises(ConjuraError, match="no data"):
        frequentist.estimate(successes=0, trials=0)


def test_an_impossible_null_is_named():
    with pytest.raises(SettingsError, match="null is 2, but a proportion lies between 0 and 1"):
        frequentist.estimate(successes=1, trials=3, null=2)
