"""Each source of uncertainty reaches the intervals. Leaving any one out fails a test here."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import conjura as cj
from conjura.imputation.pooling.rubin import joint_test
from tests.imputation.tools import fills

pytestmark = pytest.mark.filterwarnings("ignore:Over 90%")

KNOWN, BLANK, M = 60, 1200, 150


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=KNOWN + BLANK)


def with_blanks(x, y):
    return pd.DataFrame({"x": x, "y": pd.Series(y[:KNOWN]).reindex(range(len(x)))})


@pytest.mark.parametrize("method", ["normal", "pmm", {"y": "lrd"}])
def test_mean_of_the_fills_varies_as_the_known_rows_allow(x, method):
    """The blank rows are like the known ones, so the variance is σ² (1/known + 1/blank)."""
    table = with_blanks(x, 3 * x + np.random.default_rng(1).normal(size=len(x)))
    means = fills(cj.impute(table, M, 1, method), "y").mean(axis=1)
    assert means.std() == pytest.approx((1 / KNOWN + 1 / BLANK) ** 0.5, rel=0.25)


def test_saved_imputer_keeps_that_variance(x):
    table = with_blanks(x, 3 * x + np.random.default_rng(1).normal(size=len(x)))
    applied = cj.impute(table[:KNOWN], M, 1, "normal").apply(table[KNOWN:])
    assert fills(applied, "y").mean(axis=1).std() == pytest.approx(KNOWN**-0.5, rel=0.25)


@pytest.mark.parametrize(("levels", "most_parameters"), [(2, 200), (3, 200), (3, 0)])
def test_share_and_slope_of_a_level_vary_as_the_known_rows_allow(
    x, levels, most_parameters, monkeypatch
):
    """With no parameters allowed, the levels are drawn by discriminant analysis."""
    monkeypatch.setattr(
        "conjura.imputation.conditionals.categorical.MOST_PARAMETERS", most_parameters
    )
    table = with_blanks(x, np.resize([*"abc"][:levels], KNOWN))
    is_first = fills(cj.impute(table, M, 1), "y") == "a"
    expected = ((levels - 1) / levels**2 * (1 / KNOWN + 1 / BLANK)) ** 0.5
    assert is_first.mean(axis=1).std() == pytest.approx(expected, rel=0.25)
    assert (is_first * x[KNOWN:]).mean(axis=1).std() == pytest.approx(expected, rel=0.3)


def test_pooled_sigma_has_the_error_of_the_known_rows(x):
    table = with_blanks(x, np.random.default_rng(1).normal(size=len(x)))
    sigma = cj.impute(table, 60, 1, "normal").regress("y ~ x").summary().loc["sigma"]
    assert sigma["sd"] / sigma["mean"] == pytest.approx((2 * KNOWN) ** -0.5, rel=0.25)


def test_joint_test_of_one_term_is_the_square_of_its_t():
    estimates, variances = np.array([13.0, 14, 15, 16, 17]), np.array([3.0, 4, 5, 6, 7])
    test = joint_test(["a"], estimates[:, None], variances[:, None, None], np.inf)
    assert test.statistic == pytest.approx(15**2 / 8)
    assert test.p_value == pytest.approx(2 * stats.t.sf(15 / 8**0.5, 4 * (8 / 3) ** 2))


def test_joint_model_gives_a_blank_predictor_its_conditional_normal():
    """x ~ N(0, 1) and y = x + N(0, 1) give x | y ~ N(y / 2, 1 / 2)."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    table = pd.DataFrame(
        {"x": pd.Series(x).mask(np.arange(1000) < 100), "y": x + rng.normal(size=1000)}
    )
    records = cj.regress_jointly(["y ~ x", "x ~ 1"], table, iterations=100).records()[:100]
    assert np.polyfit(records["y"], records["x"], 1)[0] == pytest.approx(0.5, abs=0.05)
    widths = records["x_upper"] - records["x_lower"]
    assert widths.mean() == pytest.approx(2 * 1.96 * 0.5**0.5, rel=0.07)
