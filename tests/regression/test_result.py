import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import conjura as cj
from conjura.core.errors import DataError, LimitError, ModelError, SettingsError
from tests.regression.simulate import PROPER_PRIORS

HALF_NORMAL = PROPER_PRIORS["half_normal"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 9, 40), "g": list("abca") * 10}, rng.permutation(40))
    table["w"] = rng.uniform(0.5, 2, 40)
    return table.assign(y=10 + table["x"] + (table["g"] == "b") + rng.normal(size=40))


def test_weighted_predictions_are_those_of_least_squares(table):
    from statsmodels.formula.api import wls

    peer = wls("y ~ x + g", table, weights=table["w"]).fit()
    frame = peer.get_prediction(table, weights=table["w"]).summary_frame(alpha=0.2)
    expected = frame[["mean", "obs_ci_lower", "obs_ci_upper", "mean_ci_lower", "mean_ci_upper"]]
    found = cj.regress("y ~ x + g", table, weights="w").predict(table, 0.8)
    np.testing.assert_allclose(found.drop(columns="median"), expected)
    assert found.index.equals(table.index)


def test_weights_in_any_form_agree_and_new_rows_need_theirs(table):
    expected = cj.regress("y ~ x", table, weights="w").predict(table)
    for weights in ("w * 1", table["w"].sort_index(), table["w"].tolist()):
        fit = cj.regress("y ~ x", table, weights=weights)
        pd.testing.assert_frame_equal(fit.predict(table, weights=weights), expected)
    with pytest.raises(SettingsError, match="weights="):
        fit.predict(table)
    with pytest.raises(DataError, match="weights are 'w'"):
        cj.regress("y ~ x", table, weights="w").predict(table[["x"]])


@pytest.mark.parametrize("weights", ["w - 1 + 0", [1, 2], "g", "1 / (x * 0)", pd.Series([1.0])])
def test_bad_weights_are_refused(table, weights):
    with pytest.raises(DataError):
        cj.regress("y ~ x", table, weights=weights)


@pytest.mark.parametrize("response", ["log(y)", "np.log10(y)", "log1p(y)", "log2(y + 3)"])
def test_a_logged_response_is_predicted_on_its_own_scale(table, response):
    fit = cj.regress(f"{response} ~ x", table)
    own, logged = fit.predict(table[:3], original_scale=True), fit.predict(table[:3])
    for column in ("median", "lower", "upper"):
        np.testing.assert_allclose(
            fit.design.outcome(pd.DataFrame({"y": own[column]})), logged[column]
        )
    assert (own["mean_lower"] < own["mean"]).all()
    assert (own["mean"] < own["mean_upper"]).all()


def test_the_mean_on_the_original_scale_is_the_lognormals(table):
    fit = cj.regress("log(y) ~ 1", table)
    logs = np.log(table["y"])
    variance = 39 * logs.var() / stats.chi2.median(39)
    expected = np.exp(logs.mean() + variance * (1 + 1 / 40) / 2)
    assert fit.predict(table[:1], original_scale=True)["mean"].item() == pytest.approx(expected)


@pytest.mark.parametrize("prior", [None, HALF_NORMAL, "ridge", "zellner"])
def test_updating_equals_one_fit_with_the_first_design(table, prior):
    first = cj.regress("y ~ center(x) + g", table[:10], prior, "w", errors="iid")
    updated = first.update(table[10:11]).update(table[:0]).update(table[11:])
    table["moved"] = table["x"] - table["x"][:10].mean()
    whole = cj.regress("y ~ moved + g", table, prior, "w", errors="iid")
    np.testing.assert_allclose(updated.summary(), whole.summary(), rtol=1e-7)
    assert updated.loo(table).elpd == pytest.approx(whole.loo().elpd)
    assert (first.rows, updated.rows) == (10, 40)


def test_feeding_blocks_takes_constant_memory():
    rng = np.random.default_rng(0)

    def peak(blocks):
        tracemalloc.start()
        fit = cj.regress("y ~ x", pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["x", "y"]))
        for _ in range(blocks):
            fit = fit.update(pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["x", "y"]))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(40) < 1.5 * peak(3)


def test_a_saved_fit_holds_no_rows_and_answers_alike(table, tmp_path):
    prior = {"coefficients": {"g": {"between": [-3, 3]}}, "sigma": HALF_NORMAL["sigma"]}
    fit, path = cj.regress("y ~ bs(x, df=4) + g", table, prior, "w"), tmp_path / "fit.json"
    fit.save(path)
    loaded = cj.load(path)
    pd.testing.assert_frame_equal(loaded.predict(table), fit.predict(table), rtol=1e-12)
    pd.testing.assert_frame_equal(loaded.checks(table), fit.checks())
    assert repr(float(table["y"].median())) not in path.read_text()
    with pytest.raises(SettingsError, match="keeps no rows"):
        loaded.loo()
    with pytest.raises(DataError, match="not the 40"):
        loaded.loo(table.assign(y=table["y"][::-1].to_numpy()))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "version 3"),
        ({"format": "x"}, "not a whole fit"),
        ({"statistics": {}}, "damaged"),
    ],
)
def test_a_file_that_is_not_a_whole_fit_is_refused(table, tmp_path, change, words):
    path = tmp_path / "fit.json"
    cj.regress("y ~ x", table).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(DataError, match=words):
        cj.load(path)


def test_editing_the_table_later_does_not_reach_the_fit(table):
    fit, expected = cj.regress("y ~ x", table), cj.regress("y ~ x", table).loo().elpd
    table.iloc[0, [0, 3]] = 100.0
    assert fit.loo().elpd == expected


@pytest.mark.parametrize("outlier", [0, 30, 1e4])
@pytest.mark.parametrize(
    "name", [None, "half_cauchy", "half_normal", "normal_inverse_gamma", "known"]
)
def test_leave_one_out_equals_refitting(table, name, outlier):
    table, prior = table[:12].copy(), PROPER_PRIORS.get(name)
    table.iloc[0, 3] += outlier
    fit = cj.regress("y ~ x", table, prior, "w")
    found = fit.loo().pointwise
    for label in table.index[:3]:
        model = cj.regress("y ~ x", table.drop(label), prior, "w", errors="iid")
        row = table.loc[[label]]
        predictive = model.posterior.predictive(model.design.matrix(row), row["w"].to_numpy())[0]
        assert found.loc[label, "mean"] == pytest.approx(predictive.mean(), rel=1e-5)
        y = row["y"].item()
        if prior:
            expected = fit.log_evidence() - model.posterior.log_evidence()
        else:
            expected = np.log(predictive.pdf(y))
        assert found.loc[label, "log_density"] == pytest.approx(expected, rel=1e-6)
        tail = stats.norm.sf(found.loc[label, "score"])
        assert tail == pytest.approx(predictive.sf(y), rel=1e-5, abs=1e-9)


def test_leave_one_out_under_a_ridge_with_more_predictors_than_rows():
    """Columns of ±1 have the same scale without any one row, so a refit has the same prior."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice([-1.0, 1], size=(10, 25))).add_prefix("x")
    table["y"] = table["x0"] + rng.normal(size=10)
    prior = {"coefficients": "ridge", "sigma": PROPER_PRIORS["ridge"]["sigma"]}
    whole, rest = (cj.regress("y ~ 0 + .", rows, prior) for rows in (table, table[1:]))
    expected = whole.log_evidence() - rest.log_evidence()
    assert whole.loo().pointwise["log_density"][0] == pytest.approx(expected, rel=1e-6)


def test_the_only_row_of_a_level_is_left_out_of_leave_one_out(table):
    table.iloc[0, 1] = "only"
    loo = cj.regress("y ~ x + g", table).loo()
    assert loo.elpd == pytest.approx(cj.regress("y ~ x + g", table[1:]).loo().elpd)
    assert loo.pointwise["mean"].isna().sum() == 1


def test_evidence_and_bayes_factors_are_refused_under_improper_priors(table):
    flat, proper = cj.regress("y ~ x", table), cj.regress("y ~ x", table, HALF_NORMAL)
    with pytest.raises(ModelError, match="'Intercept', 'x' and 'sigma' has an arbitrary constant"):
        flat.log_evidence()
    with pytest.raises(ModelError, match="improper"):
        proper.bayes_factor(flat)
    with pytest.raises(ModelError, match="same rows"):
        proper.bayes_factor(cj.regress("y ~ x", table[1:], HALF_NORMAL))


def test_zellners_bayes_factor_has_its_closed_form(table):
    """(1 + g)^((n - 1 - k) / 2) / (1 + g (1 - R²))^((n - 1) / 2), against the intercept alone."""
    line, level = (cj.regress(formula, table, "zellner") for formula in ("y ~ x", "y ~ 1"))
    unexplained = 1 - table["x"].corr(table["y"]) ** 2
    assert line.bayes_factor(level) == pytest.approx(41**19 / (1 + 40 * unexplained) ** 19.5)


def test_models_are_ranked_on_the_responses_own_scale(table):
    fits = [
        cj.regress(formula, table) for formula in ("y ~ 1", "log(y) ~ x", "y ~ x", "I(y / 9) ~ x")
    ]
    ranked = cj.compare(fits)
    assert ranked.index[-1] == "y ~ 1"
    assert ranked["elpd"]["I(y / 9) ~ x"] == pytest.approx(fits[2].loo().elpd)
    assert ranked["elpd"]["log(y) ~ x"] == pytest.approx(
        fits[1].loo().elpd - np.log(table["y"]).sum()
    )
    assert ranked["log_evidence"].isna().all()
    with pytest.raises(ModelError, match="same rows"):
        cj.compare([fits[0], cj.regress("y ~ 1", table[::-1])])


def test_a_contrast_has_the_probability_of_the_one_sided_t_test(table):
    from statsmodels.formula.api import ols

    test = ols("y ~ x + g", table).fit().t_test("g[T.b] - 2 * g[T.c] = 0.5")
    expected, fit = stats.t.cdf(test.tvalue.item(), 36), cj.regress("y ~ x + g", table)
    for statement in (
        "g[T.b] - 2*g[T.c] > 5e-1",
        "0.5 + 2 * g[T.c] <= g[T.b]",
        "g[T.b]/2-g[T.c]>.25",
    ):
        assert fit.probability(statement) == pytest.approx(expected)
    assert fit.contrast({"g[T.b]": 1, "g[T.c]": -2})["mean"] == pytest.approx(test.effect.item())
    assert fit.probability(f"sigma < {fit.summary()['upper']['sigma']}") == pytest.approx(0.975)


@pytest.mark.parametrize(
    "statement",
    ["xx > 0", "x * x", "0 < x > 1", "1 < x < 0", "x = 1", "x - x", "x >", "x + sigma", ""],
)
def test_a_bad_contrast_is_refused(table, statement):
    with pytest.raises(SettingsError):
        cj.regress("y ~ x", table).contrast(statement)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ 0 + x"])
def test_bayesian_r_squared_follows_its_definition(table, formula):
    fit = cj.regress(formula, table)
    draws = fit.draws(4000, seed=5).to_numpy()
    explained = (draws[:, :-1] @ fit.design.matrix(table).T).var(axis=1, ddof=1)
    expected = np.mean(explained / (explained + draws[:, -1] ** 2))
    assert fit.r_squared()["mean"] == pytest.approx(expected, abs=0.005)


def test_draws_follow_the_seed_and_have_a_limit(table):
    fit = cj.regress("y ~ x", table)
    assert fit.draws(5, seed=1).equals(fit.draws(5, seed=1))
    assert not fit.draws(5, seed=1).equals(fit.draws(5, seed=2))
    with pytest.raises(LimitError):
        fit.draws(10**9)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_export_to_arviz(table):
    pytest.importorskip("arviz")
    fit = cj.regress("y ~ x + g", table)
    means = fit.to_arviz().posterior.mean()
    assert [float(means[term]) for term in fit.summary().index] == pytest.approx(
        fit.summary()["mean"].tolist(), abs=0.03
    )


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        ({"coefficients": {"xx": {"sd": 1}}}, "no term 'xx'. Did you mean 'x'"),
        ({"coefficients": {"x": {"sd": -1}}}, "coefficients.x.sd"),
        ({"coefficients": {"mean": 0, "sdd": 1}}, "Did you mean 'sd'"),
        ({"coefficients": {"mean": 0}}, "either mean and sd"),
        ({"coefficients": {"between": [2, 1]}}, "lower limit first"),
        ({"coefficients": {"family": "rigde"}}, "Did you mean 'ridge'"),
        ({"sigma": {"family": "half_t", "scale": 1}}, "needs df"),
        ({"sigmas": "flat"}, "Did you mean 'sigma'"),
        ("zelner", "Did you mean 'zellner'"),
    ],
)
def test_a_bad_prior_is_explained(table, prior, words):
    with pytest.raises(SettingsError, match=words):
        cj.regress("y ~ x", table, prior)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("g ~ x", "text with no order"),
        ("y ~ log(x - 5)", "is nan in row"),
        ("y ~ scale(x * 0)", "constant"),
    ],
)
def test_values_that_cannot_be_fitted_are_explained(table, formula, words):
    with pytest.raises(DataError, match=words):
        cj.regress(formula, table)


def test_an_id_column_is_named_when_it_uses_up_the_rows(table):
    with pytest.raises(ModelError, match="'who' has 40 levels: if it is an ID"):
        cj.regress("y ~ x + who", table.assign(who=[f"p{i}" for i in range(40)]))


def test_a_design_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 1e9}))
    rows = np.arange(100_000)
    with pytest.raises(
        LimitError, match=r"100,000 rows and 4,000 columns.*'shop' has 4,000 levels"
    ):
        cj.regress("y ~ C(shop)", pd.DataFrame({"y": rows, "shop": rows % 4000}))


def test_leave_one_out_shows_its_scores_and_draws_its_rows():
    table = pd.DataFrame({"y": [1.0, 2, 4, 9]})
    loo = cj.regress("y ~ 1", table).loo()
    assert "<th>elpd</th>" in loo._repr_html_()
    assert loo.plot().axes[0].get_ylabel() == "Observed"
    assert loo.plot("leverage").axes[0].get_xlabel() == "Leverage"


def test_a_usual_fit_and_its_checks_load_no_slow_library():
    code = (
        "import sys, numpy, pandas, conjura;"
        "table = pandas.DataFrame(numpy.random.rand(2000, 3), columns=list('xzy'));"
        "[conjura.regress('y ~ x + z', rows).checks() for rows in (table, table[:50])];"
        "slow = {'scipy.linalg', 'scipy.stats', 'formulaic', 'matplotlib'};"
        "sys.exit(' '.join(slow & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
