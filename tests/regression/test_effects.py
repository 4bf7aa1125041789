"""Effects, marginal means, joint tests and contrasts, against statsmodels and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols

import conjura as cj
from conjura.core.errors import SettingsError


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 9, 90), "g": rng.choice(list("abc"), 90)})
    table["h"] = rng.choice(["no", "yes"], 90, p=[0.7, 0.3])
    return table.assign(y=9 + table["x"] ** 2 / 9 + (table["g"] == "b") + rng.normal(size=90))


def limits(peer, multipliers):
    return peer.t_test(pd.Series(multipliers, peer.params.index).fillna(0)).conf_int()[0]


def test_the_effect_of_a_number_runs_through_all_its_terms(table):
    formula = "y ~ x * h + I(x ** 2)"
    peer, fit = ols(formula, table).fit(), cj.regress(formula, table, errors="iid")
    slope = {"x": 1, "I(x ** 2)": 2 * table["x"].mean(), "x:h[T.yes]": (table["h"] == "yes").mean()}
    np.testing.assert_allclose(fit.effects("x").loc["x", ["lower", "upper"]], limits(peer, slope))
    step = {"h[T.yes]": 1, "x:h[T.yes]": table["x"].mean()}
    np.testing.assert_allclose(fit.effects("h").loc["yes", ["lower", "upper"]], limits(peer, step))


def test_the_effect_on_a_logged_response_is_in_its_own_units(table):
    fit = cj.regress("log(y) ~ x", table, errors="iid")
    slope, means = fit.summary()["mean"]["x"], fit.predict(table, original_scale=True)["mean"]
    assert fit.effects("x")["mean"].item() == pytest.approx(slope * means.mean(), rel=1e-3)
    assert fit.effects("x", original_scale=False)["mean"].item() == pytest.approx(slope)


def test_marginal_means_count_the_other_levels_equally(table):
    fit, cells = cj.regress("y ~ g * h", table, errors="iid"), table.groupby(["g", "h"])["y"].mean()
    means = cells.groupby(level="g").mean()
    pd.testing.assert_series_equal(fit.means("g")["mean"], means, check_names=False)
    np.testing.assert_allclose(fit.means(["g", "h"])["mean"], cells)
    assert fit.differences("g")["mean"]["c - b"] == pytest.approx(means["c"] - means["b"])
    with pytest.raises(SettingsError, match="no predictor 'x'"):
        fit.means("x")


def test_a_joint_test_is_the_f_test(table):
    expected = ols("y ~ x + g", table).fit().f_test("g[T.b] = 0, g[T.c] = 0")
    found = cj.regress("y ~ x + g", table, errors="iid").test("g")
    assert [found.statistic, found.p_value] == pytest.approx([expected.fvalue, expected.pvalue])


def test_a_clustered_joint_test_keeps_its_size():
    rng, p_values = np.random.default_rng(0), []
    groups = np.repeat(np.arange(18), 6)
    for _ in range(200):
        y = rng.normal(size=18)[groups] + rng.normal(size=len(groups))
        table = pd.DataFrame({"y": y, "school": groups, "arm": groups % 3})
        p_values.append(cj.regress("y ~ C(arm)", table, cluster="school").test("arm").p_value)
    assert 0.01 <= np.mean(np.array(p_values) < 0.05) <= 0.08


def test_a_contrast_may_have_two_limits_or_name_the_baseline(table):
    peer, fit = ols("y ~ x + g", table).fit(), cj.regress("y ~ x + g", table, errors="iid")
    posterior = stats.t(peer.df_resid, peer.params["g[T.c]"], peer.bse["g[T.c]"])
    between = posterior.cdf(0.2) - posterior.cdf(-0.1)
    for statement in ("-0.1 < g[T.c] < 0.2", "0.2 > g[c] - g[a] > -0.1"):
        assert fit.probability(statement) == pytest.approx(between)
    assert fit.probability("g[T.a] > g[T.c]") == pytest.approx(posterior.cdf(0))


def test_a_distribution_serves_as_a_prior(table):
    stated = cj.regress("y ~ x", table, {"coefficients": {"x": {"mean": 2, "sd": 0.1}}})
    found = cj.regress("y ~ x", table, {"coefficients": {"x": cj.probability.Normal(2, 0.1)}})
    pd.testing.assert_frame_equal(found.summary(), stated.summary())


@pytest.mark.parametrize("family", ["gaussian", "student_t"])
def test_weights_given_as_numbers_give_the_averages_that_their_column_gives(table, family):
    table = table.assign(w=100 * table["x"])
    by_name, by_number = (
        cj.regress("log(y) ~ x + g", table, weights=w, family=family) for w in ("w", table["w"])
    )
    pd.testing.assert_frame_equal(by_number.effects("x"), by_name.effects("x"))
    pd.testing.assert_frame_equal(by_number.means("g"), by_name.means("g"))


def test_a_baseline_level_counts_as_zero_in_an_interaction(table):
    fit, peer = cj.regress("y ~ x * g", table, errors="iid"), ols("y ~ x * g", table).fit()
    assert fit.contrast("x:g[b] - x:g[a]")["mean"] == pytest.approx(peer.params["x:g[T.b]"])


def test_a_drawn_posterior_gives_contrasts_of_its_other_parameters(table):
    fit = cj.regress("y ~ x", table, spread="g")
    draws = fit.draws(20_000)
    gap = draws["log_sigma[g[T.b]]"] - draws["log_sigma[g[T.c]]"]
    found = fit.contrast("-0.2 < log_sigma[g[T.b]] - log_sigma[g[T.c]] < 0.2")
    expected = [gap.mean(), gap.std(), gap.between(-0.2, 0.2).mean()]
    assert list(found[["mean", "sd", "probability"]]) == pytest.approx(expected, abs=0.015)


def test_the_means_of_a_grouping_or_an_absorbed_category_say_what_to_ask_for(table):
    with pytest.raises(SettingsError, match="Ask for its groups"):
        cj.regress("y ~ x + (1 | g)", table).means("g")
    with pytest.raises(SettingsError, match="'g' is absorbed"):
        cj.regress("y ~ x", table, absorb="g").means("g")
