"""Every kind of regression, pooled; and fills that are shifted."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import conjura as cj
from conjura.core.errors import ConjuraWarning

pytestmark = pytest.mark.filterwarnings("ignore:After")


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 360
    g, x = np.arange(n) // 12, rng.normal(size=n)
    eta = 0.5 * x + 0.5 * rng.normal(size=30)[g]
    trials = rng.integers(1, 9, n)
    table = pd.DataFrame(
        {
            "g": g.astype(str).astype(object) + "g",
            "stratum": g // 3,
            "weight": rng.uniform(1, 4, n),
            "n": trials,
        }
    )
    table["arm"] = rng.choice(["drug", "placebo"], n)
    table["x"] = pd.Series(x).mask(rng.random(n) < 0.2)
    responses = {
        "y": eta + rng.normal(size=n),
        "yes": np.where(rng.random(n) < expit(eta), "yes", "no"),
        "count": rng.poisson(trials * np.exp(eta)),
        "wins": rng.binomial(trials, expit(eta + 1)),
        "cost": rng.gamma(4, np.exp(eta)),
        "grade": pd.cut(eta + rng.logistic(size=n), [-99, -1, 1, 99], labels=[*"abc"]),
    }
    return table.assign(**pd.DataFrame(responses).mask(rng.random((n, 6)) < 0.1))


MODELS = {
    "binomial": ("yes ~ x + arm", {}),
    "trials": ("wins ~ x + arm", {"trials": "n"}),
    "poisson": ("count ~ x + arm", {"family": "poisson", "exposure": "n", "errors": "iid"}),
    "gamma": ("cost ~ x + arm", {"family": "gamma", "errors": "iid"}),
    "ordinal": ("grade ~ x + arm", {}),
    "student": ("y ~ x + arm", {"family": "student_t", "df": 4}),
    "spread": ("y ~ x + arm", {"spread": "arm"}),
    "multilevel": ("y ~ x + arm + (1 | g)", {}),
    "robust": ("y ~ x + arm", {"errors": "robust"}),
    "cluster": ("y ~ x + arm", {"cluster": "g"}),
    "absorb": ("y ~ x + arm", {"absorb": "g"}),
    "survey": (
        "yes ~ x + arm",
        {"cluster": "g", "strata": "stratum", "sampling_weights": "weight"},
    ),
}
TOLD = ("family", "trials", "exposure", "absorb", "cluster", "strata")


@pytest.mark.parametrize("name", MODELS)
def test_the_pooled_fit_is_rubins_rules_on_each_tables_own(table, name):
    formula, options = MODELS[name]
    own = table[["g", "stratum", "weight", "n", "arm", "x", formula.split()[0]]]
    imputation = cj.impute(
        own, 3, 2, formula=formula, **{k: v for k, v in options.items() if k in TOLD}
    )
    with warnings.catch_warnings(action="error", category=ConjuraWarning):
        fit = imputation.regress(**{k: v for k, v in options.items() if k not in TOLD})
    stated = (
        {"cluster": fit.cluster}
        if fit.cluster
        else {}
        if fit.errors == "iid"
        else {"errors": fit.errors}
    )
    stated = stated or ({} if "|" in formula else {"errors": "iid"})
    each = [cj.regress(formula, one, **options | stated) for one in imputation.completed]
    # Rubin's rules take standard errors: the scale of a t, which few clusters put below its sd.
    df = own[fit.cluster[0]].nunique() - 1 if fit.cluster else np.inf
    for pooled, rows in [
        (fit.summary().loc["x"], [one.summary().loc["x"] for one in each]),
        (fit.effects("x").iloc[0], [one.effects("x").iloc[0] for one in each]),
        (fit.means("arm").iloc[0], [one.means("arm").iloc[0] for one in each]),
    ]:
        means, sds = pd.DataFrame(rows)[["mean", "sd"]].to_numpy().T
        assert pooled["mean"] == pytest.approx(means.mean(), abs=0.05 * sds[0])
        total = (np.mean(sds**2) * (1 - 2 / df) + 4 / 3 * means.var(ddof=1)) ** 0.5
        assert pooled["sd"] == pytest.approx(total, rel=0.08)
    assert fit.summary().index.equals(each[0].summary().index)
    assert fit.complete_cases()["rows"].iloc[0] == len(own.dropna())
    new = own.dropna().head(4)
    predicted, single = fit.predict(new), each[0].predict(new)
    assert predicted.columns.equals(single.columns)
    assert predicted["mean"].between(predicted["mean_lower"], predicted["mean_upper"]).all()
    if name == "trials":
        assert all((one["wins"] <= one["n"]).all() for one in imputation.completed)


def test_an_analysis_with_groups_or_counts_that_were_not_told_imputes_again(table):
    imputation = cj.impute(table[["x", "count", "stratum"]], 2, 2, ignore=["stratum"])
    for formula, options in [
        ("count ~ x + (1 | stratum)", {}),
        ("count ~ x", {"family": "poisson"}),
    ]:
        with pytest.warns(ConjuraWarning, match="Imputed again"):
            imputation.regress(formula, **options)


@pytest.mark.parametrize("formula", ["y ~ x", "I(y > 0) ~ x"])
def test_clusters_that_are_found_may_have_blanks(formula):
    """Each such row is a cluster of its own, in every completed table."""
    rng, firm = np.random.default_rng(0), np.arange(600) // 15
    x, y = rng.normal(size=(2, 40))[:, firm] + rng.normal(size=(2, 600))
    table = pd.DataFrame({"firm_id": pd.Series(firm).mask(np.arange(600) < 20), "x": x, "y": y})
    apart = table.fillna({"firm_id": pd.Series(np.arange(100, 700))})
    found = cj.impute(table, 2, 1).regress(formula).summary()
    expected = cj.impute(apart, 2, 1).regress(formula, cluster="firm_id").summary()
    assert found.loc["x", "sd"] == pytest.approx(expected.loc["x", "sd"])


def test_the_predictor_of_a_logistic_model_follows_its_likelihood():
    """x is far from linear in z and y, and plain matching overstates its slope by a fifth."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=6000)
    x = np.exp(z + rng.normal(size=6000) / 2)
    table = pd.DataFrame({"z": z, "x": x, "y": 1 * (x - 2 * z - 1 > rng.logistic(size=6000))})
    expected = smf.logit("y ~ z + x", table).fit(disp=0).params["x"]
    table["x"] = table["x"].mask(rng.random(6000) < 0.5)
    completed = cj.impute(table, 3, 8, formula="y ~ z + x").completed
    found = [smf.logit("y ~ z + x", one).fit(disp=0).params["x"] for one in completed]
    assert np.mean(found) == pytest.approx(expected, rel=0.08)


def test_pooled_groups_and_ratios(table):
    fit = cj.impute(table[["g", "x", "yes"]], 2, 2, formula="yes ~ x + (1 | g)").regress()
    assert len(fit.groups("g")) == 30
    assert fit.ratios().loc["x", "lower"] == pytest.approx(np.exp(fit.summary().loc["x", "lower"]))
    assert fit.facts()["Imputations"] == 2


def test_an_analysis_may_drop_the_rows_where_a_column_does_not_apply(table):
    asked = table[["arm", "x", "y"]].assign(x=table["x"].where(table["arm"] == "drug"))
    fit = cj.impute(asked, 2, 2).regress("y ~ x", missing="drop")
    assert fit.facts()["Rows"] == (table["arm"] == "drug").sum()


@pytest.fixture(scope="module")
def trial():
    rng, arm = np.random.default_rng(0), np.arange(400) % 2
    y = pd.Series(0.5 * arm + rng.normal(size=400)).mask(np.arange(400) < 120)
    return pd.DataFrame({"arm": arm, "y": y})


def test_a_shift_moves_a_difference_by_its_share_of_the_blanks(trial):
    """Three tenths of the treated are blank, so each unit of shift moves the effect by 0.3."""
    imputation = cj.impute(trial, 10, 1)
    found = imputation.regress("y ~ arm", errors="iid").sensitivity("y", (-2, 1), "arm == 1")
    own = found.estimates.query("term == 'arm'")
    assert np.diff(own["mean"]) / np.diff(own["shift"]) == pytest.approx(0.3)
    conclusion, below, above = found.summary().loc["arm"]
    assert (conclusion, np.isnan(above)) == ("positive", True)
    moved = below * (trial["y"].isna() & (trial["arm"] == 1))
    fits = [
        smf.ols("y ~ arm", one.assign(y=one["y"] + moved)).fit() for one in imputation.completed
    ]
    assert cj.pool_fits(fits).summary().loc["arm", "lower"] == pytest.approx(0, abs=0.003)
    assert "shifted down by" in repr(found)
    assert len(found.plot().axes) == 1


def test_two_levels_are_shifted_in_log_odds():
    yes = pd.Series(np.resize([0.0, 1], 4000)).mask(np.arange(4000) >= 2000)
    fit = cj.impute(pd.DataFrame({"yes": yes}), 3, 1).regress("yes ~ 1", family="gaussian")
    found = fit.sensitivity("yes", (-2, 2)).estimates
    assert found["mean"].tolist() == pytest.approx((0.5 + expit(found["shift"])) / 2, abs=0.012)
    assert found["mean"][2] == fit.summary()["mean"].iloc[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("arm", (0, 1)), "No value of 'arm' is imputed"),
        (("y", (1, 0)), "lower, then a higher"),
        (("y", (0, 1), "arm + 1"), "not true or false"),
    ],
)
def test_bad_shifts(trial, arguments, message):
    with pytest.raises(cj.ConjuraError, match=message):
        cj.impute(trial, 2, 1).regress("y ~ arm").sensitivity(*arguments)


def test_a_rate_ratio_is_not_flattened(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = rng.poisson(np.exp(x))
    table = pd.DataFrame({"y": y, "x": pd.Series(x).mask(rng.random(3000) < expit(y / 2 - 1.5))})
    imputation = cj.impute(table, 2, 30, formula="y ~ x", family="poisson")
    assert imputation.regress().summary().loc["x", "mean"] == pytest.approx(1, abs=0.05)
    imputation.save(tmp_path / "imputer.json")
    applied = cj.load(tmp_path / "imputer.json").apply(table.assign(x=np.nan)).complete(0)
    assert np.corrcoef(applied["x"], y)[0, 1] == pytest.approx(np.corrcoef(x, y)[0, 1], abs=0.05)
