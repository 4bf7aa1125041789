"""Absorbed categories give what their indicators would."""

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.errors import DataError, ModelError, SettingsError


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(25, size=300), "c": rng.choice(list("uvw"), 300)})
    table["b"] = rng.integers(4, size=300) + 4 * (table["a"] > 11)  # two sets that share no row
    table = table.assign(x=rng.normal(size=300) + table["a"] / 9, w=rng.uniform(0.5, 2, 300))
    return table.assign(y=table["x"] + np.sin(table["a"]) + table["b"] + rng.normal(size=300))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("absorb", [["a"], ["c", "a"], ["a", "b"], ["a", "b", "c"]])
@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_the_slope_and_the_fitted_values_are_those_of_least_squares(table, absorb, weights):
    from statsmodels.formula.api import wls

    indicators = "".join(f" + C({name})" for name in absorb)
    peer = wls(f"y ~ x{indicators}", table, weights=table["w"] if weights else 1.0).fit()
    fit = cj.regress("y ~ x", table, weights=weights, absorb=absorb, errors="iid")
    assert fit.summary().index.tolist() == ["Intercept", "x", "sigma"]
    np.testing.assert_allclose(fit.summary().loc["x", ["lower", "upper"]], peer.conf_int().loc["x"])
    np.testing.assert_allclose(fit.predict(table)["mean"], peer.fittedvalues, atol=1e-7)
    assert fit.r_squared()["mean"] == pytest.approx(peer.rsquared, abs=0.03)


@pytest.mark.parametrize("start", ["", "0 + "])
def test_one_category_gives_the_same_limits_and_leave_one_out(table, start, tmp_path):
    fit = cj.regress(f"y ~ {start}x", table, absorb="a", errors="iid")
    full = cj.regress("y ~ x + C(a)", table, errors="iid")
    fit.save(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(
        cj.load(tmp_path / "fit.json").predict(table), full.predict(table)
    )
    pd.testing.assert_frame_equal(fit.loo().pointwise, full.loo().pointwise)
    assert fit.checks().index.size == full.checks().index.size


def test_clustering_on_the_absorbed_category_is_that_of_its_indicators(table):
    absorbed = cj.regress("y ~ x", table, absorb="a", cluster="a")
    full = cj.regress("y ~ x + C(a)", table, cluster="a")
    pd.testing.assert_series_equal(absorbed.summary().loc["x"], full.summary().loc["x"])


def test_what_absorbing_rules_out_is_refused(table):
    with pytest.raises(ModelError, match="nothing is left of 'trait'"):
        cj.regress(
            "y ~ x + trait", table.assign(trait=np.cos(table["a"]) + table["b"]), absorb=["a", "b"]
        )
    fit = cj.regress("y ~ x", table, absorb="a")
    with pytest.raises(DataError, match="level 99"):
        fit.predict(table.assign(a=99))
    with pytest.raises(SettingsError, match="cannot be updated"):
        fit.update(table)


def test_marginal_means_count_the_absorbed_levels_equally(table):
    absorbed = cj.regress("y ~ x + c", table, absorb="a", errors="iid").means("c")
    full = cj.regress("y ~ x + c + C(a)", table, errors="iid").means("c")
    pd.testing.assert_frame_equal(absorbed, full, rtol=0.02)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ x + c", "y ~ 0 + x + on", "log(y + 9) ~ x + c"])
def test_means_allow_for_the_doubt_about_small_levels(table, formula, weights):
    table = table.assign(a=table["a"].where(table.index < 30, 0), on=table["c"] == "u")
    column, given = formula.split()[-1], {"weights": weights, "errors": "iid"}
    absorbed = cj.regress(formula, table, absorb="a", **given)
    indicators = cj.regress(f"{formula} + C(a)", table, **given)
    np.testing.assert_allclose(absorbed.means(column), indicators.means(column), 1e-7)
    np.testing.assert_allclose(absorbed.effects("x"), indicators.effects("x"), 1e-5)
