"""Pooled fits, cell summaries and saved imputers."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import conjura as cj
from conjura.core.errors import ConjuraWarning
from tests.benchmarks.accuracy_imputation import curved, mixed

FORMULA = "y ~ age + size + region"


@pytest.fixture(scope="module")
def imputation():
    table = mixed(np.random.default_rng(0), 300)
    return cj.impute(table.assign(name=[f"case {k}" for k in range(300)]), m=5, iterations=4)


@pytest.fixture(scope="module")
def fits(imputation):
    return [smf.ols(FORMULA, table).fit() for table in imputation.completed]


def test_regress_pools_least_squares(imputation, fits):
    summary = imputation.regress(FORMULA).summary()
    estimates, sds = pd.DataFrame([f.params for f in fits]), pd.DataFrame([f.bse for f in fits])
    expected = cj.pool(estimates, sds**2, 295).summary()
    pd.testing.assert_frame_equal(summary.loc[expected.index], expected)
    pd.testing.assert_frame_equal(cj.pool_fits(fits).summary(), expected)
    sigma = np.mean([fit.scale**0.5 for fit in fits])
    assert summary.loc["sigma", "mean"] == pytest.approx(sigma, rel=0.01)


def test_complete_cases(imputation):
    cases, fit = (
        imputation.regress(FORMULA).complete_cases(),
        smf.ols(FORMULA, imputation.table).fit(),
    )
    assert cases.loc[fit.params.index, "lower"].tolist() == pytest.approx(
        fit.conf_int()[0].tolist()
    )
    assert cases["rows"].iloc[0] == fit.nobs


def test_predictions_pool_each_fits_own(imputation, fits):
    new = pd.DataFrame({"age": [0, 2], "size": [1, -1], "region": ["west", "east"]}, index=[8, 3])
    predicted, each = (
        imputation.regress(FORMULA).predict(new),
        [f.get_prediction(new) for f in fits],
    )
    means = [one.predicted_mean for one in each]
    for prefix, sd in [("mean_", "se_mean"), ("", "se_obs")]:
        limits = cj.pool(means, [getattr(one, sd) ** 2 for one in each], 295).interval()
        assert predicted[[f"{prefix}lower", f"{prefix}upper"]].T.values == pytest.approx(
            np.array(limits)
        )
    assert predicted.index.tolist() == [8, 3]


def test_weights_priors_and_dot(imputation):
    weighted = imputation.regress("y ~ size", weights="skewed").summary()
    slopes = [
        smf.wls("y ~ size", t, weights=t["skewed"]).fit().params["size"]
        for t in imputation.completed
    ]
    assert weighted.loc["size", "mean"] == pytest.approx(np.mean(slopes))
    tight = imputation.regress("y ~ size", {"coefficients": {"size": {"mean": 5, "sd": 1e-4}}})
    assert tight.summary().loc["size", ["mean", "sd"]].tolist() == pytest.approx([5, 1e-4], 1e-3)
    assert len(imputation.regress("y ~ .").terms) == 9


def test_a_category_is_tested_whole(imputation, fits):
    ours, theirs = imputation.regress(FORMULA).test("region"), cj.pool_fits(fits).test("region")
    assert ours.terms == ["region[T.north]", "region[T.west]"]
    assert ours.p_value == pytest.approx(theirs.p_value)
    with pytest.raises(cj.ConjuraError, match="Did you mean 'region'"):
        imputation.regress(FORMULA).test(["regoin"])


def test_terms_that_were_told_need_no_second_imputation():
    imputation = cj.impute(curved("y ~ x * z", np.random.default_rng(0)), 2, 2, formula="y ~ x*z")
    with warnings.catch_warnings(action="error"):
        for formula in ("y ~ z * x", "y ~ x"):
            assert imputation.regress(formula, errors="iid").notes == []
    with pytest.warns(ConjuraWarning, match="Imputed again"):
        imputation.regress("y ~ x + I(x**2)")


def test_one_imputation_cannot_be_pooled():
    with pytest.raises(cj.ConjuraError, match="m is 1"):
        cj.impute(pd.DataFrame({"y": [1, 2, 4, None]}), m=1).regress("y ~ 1")


def test_means_agree_with_a_regression_on_the_intercept(imputation):
    means = imputation.means().summary()
    expected = imputation.regress("size ~ 1").summary().loc["Intercept"]
    assert means.loc["size"].tolist() == pytest.approx(expected.tolist())
    share = np.mean([table["region"].eq("west").mean() for table in imputation.completed])
    assert means.loc["region = west", "mean"] == pytest.approx(share)


@pytest.mark.parametrize("m", [5, 20, 60])
def test_cell_intervals_hold_the_truth(m):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    y = x + rng.normal(size=4000)
    cells = cj.impute(
        pd.DataFrame({"x": x, "y": pd.Series(y[:2000]).reindex(range(4000))}), m, 1, "normal"
    ).cells()
    truth = y[cells["row"]]
    assert ((cells["lower"] < truth) & (truth < cells["upper"])).mean() == pytest.approx(0.95, 0.02)


def test_recovery_finds_the_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    table = pd.DataFrame(
        {"x": x, "y": 3 * x + rng.normal(size=4000), "sign": np.where(x > 0, "+", "-")}
    )
    table.loc[:99, ["y", "sign"]] = None
    scores = cj.impute(table, m=1, iterations=2).recovery()
    assert scores.loc["y", ["error", "baseline_error"]].tolist() == pytest.approx(
        [1, 10**0.5], 0.12
    )
    assert scores.loc["sign", "error"] < 0.05 < 0.4 < scores.loc["sign", "baseline_error"]


@pytest.mark.parametrize("formula", [None, "y ~ center(x) * z"])
def test_saved_imputer_fills_new_rows(tmp_path, formula):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 900))
    truth = pd.DataFrame({"x": x, "z": z, "y": 3 * x + rng.normal(size=900)})
    imputation = cj.impute(truth[:600].assign(y=truth["y"][20:600]), 4, 3, formula=formula)
    imputation.save(tmp_path / "imputer.json")
    new = truth[600:].assign(x=np.nan, note="kept")
    applied = cj.load(tmp_path / "imputer.json").apply(new)
    pd.testing.assert_frame_equal(applied.long(), imputation.apply(new).long())
    assert np.std(applied.cells()["mean"] - x[600:]) < 0.45
    assert applied.completed[0].index.equals(new.index)
    assert imputation.apply(new.head(1).assign(y=None)).completed[0].notna().all(axis=None)
    assert imputation.apply(new.head(0)).completed[0].empty


def test_new_rows_may_come_in_other_types():
    grade = pd.Categorical(["1", "2", "3"] * 4, ordered=True)
    table = pd.DataFrame({"x": np.arange(12) + 0.5, "grade": grade, "word": ["a", "b"] * 6})
    new = pd.DataFrame({"x": pd.array([3, None], "Int64"), "grade": [np.nan, 2], "word": np.nan})
    completed = cj.impute(table, m=1).apply(new).completed[0]
    assert completed["x"][1] in set(table["x"])
    assert set(completed["word"]) <= {"a", "b"}
    assert set(completed["grade"].astype(float)) <= {1, 2, 3}


def test_imputer_refuses_what_it_has_not_seen(imputation, tmp_path):
    with pytest.raises(cj.ConjuraError, match=r"'region' has 'south'.*'east', 'north' and 'west'"):
        imputation.apply(imputation.table.assign(region="south"))
    with pytest.raises(cj.ConjuraError, match="no column 'size'"):
        imputation.apply(imputation.table.drop(columns="size"))
    stored = json.loads(imputation.imputer.to_json())
    stored["chains"][0]["size"]["model"]["coefficients"].pop()
    (tmp_path / "cut.json").write_text(json.dumps(stored))
    with pytest.raises(cj.ConjuraError, match="damaged"):
        cj.load(tmp_path / "cut.json")


def test_views(imputation):
    assert "5 completed tables" in repr(imputation)
    assert "fmi" in imputation.regress(FORMULA)._repr_html_()
    assert len(imputation.plot().axes) >= 5


def test_effects_and_contrasts_pool_each_fits_own(imputation):
    formula = "y ~ age * size + region"
    again = cj.impute(imputation.table, m=4, iterations=2, formula=formula)
    fit, slopes = again.regress(), []
    for table in again.completed:
        test = smf.ols(formula, table).fit().t_test(f"age + {table['size'].mean()} * age:size")
        slopes.append([test.effect.item(), test.sd.item() ** 2])
    expected = cj.pool(*np.transpose(slopes), 294).summary().iloc[0]
    assert fit.effects("age").iloc[0].tolist() == pytest.approx(expected.tolist(), rel=1e-5)
    difference = fit.differences("region").loc["west - north"]
    contrast = fit.contrast("region[T.west] - region[T.north]")
    assert contrast[:4].tolist() == pytest.approx(difference[:4].tolist())
    draws, summary = fit.draws(20_000), fit.summary()
    assert (draws.quantile(0.975) - summary["upper"]).abs().lt(0.15 * summary["sd"]).all()


def test_without_blanks_sigma_is_that_of_the_one_fit(imputation):
    table = imputation.complete(0).head(12)
    pooled, single = cj.impute(table, m=2).regress("y ~ age"), cj.regress("y ~ age", table)
    expected = single.summary().loc["sigma"].tolist()
    assert pooled.summary().loc["sigma"][:4].tolist() == pytest.approx(expected, rel=0.01)
    assert pooled.probability("sigma > 2") == pytest.approx(
        single.probability("sigma > 2"), abs=0.01
    )


def test_results_can_be_pickled(imputation, fits):
    fit, joint = (
        imputation.regress(FORMULA),
        cj.regress_jointly(["size ~ age"], imputation.table, iterations=10),
    )
    others = [imputation.imputer, imputation.apply(imputation.table), imputation.means()]
    for result in [imputation, fit, fit.test("region"), cj.pool_fits(fits), joint, *others]:
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
