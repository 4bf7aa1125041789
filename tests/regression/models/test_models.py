"""What users do with a model of any family: defaults, predictions, effects, checks and errors."""

import json
import os
import pickle
import subprocess
import sys
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from statsmodels.genmod import families

import conjura as cj
from conjura.core import limits
from conjura.core.errors import DataError, LimitError, ModelError, SettingsError
from conjura.core.settings import parse
from conjura.display.renderer.draw import image
from conjura.pipeline.in_process import run_study
from conjura.regression.laplace import accuracy
from conjura.regression.settings import Figure, RegressionStudy
from tests.regression.models.simulate import SCENARIOS, TYPICAL, fit_of, prior_of, table_of


def simulated(name, rows=None, seed=0, **changes):
    return table_of(SCENARIOS[name], TYPICAL | changes, np.random.default_rng(seed), rows)


@pytest.fixture(scope="module")
def binary():
    return simulated("binomial", 200)


@pytest.mark.parametrize(
    ("recode", "family", "words"),
    [
        (lambda y: y, "binomial", 'family="gaussian"'),
        (lambda y: y == 1, "binomial", "binomial"),
        (lambda y: y.map({0: "no", 1: "yes"}), "binomial", "The event is 'yes'"),
        (lambda y: y + 1, "gaussian", 'family="binomial"'),
        (lambda y: pd.Categorical(y + (y.index % 2), ordered=True), "ordinal", "ordered levels"),
    ],
)
def test_the_response_settles_the_family_with_a_note(binary, recode, family, words):
    fit = cj.regress("y ~ x", binary.assign(y=recode(binary["y"])))
    assert fit.family == family
    assert words in " ".join(fit.notes)
    assert fit.probability("x > 0") > 0.99


def test_gaussian_gives_a_line_for_zeros_and_ones(binary):
    fit = cj.regress("y ~ x", binary, family="gaussian", errors="iid")
    assert fit.posterior.mean() == pytest.approx(np.polyfit(binary["x"], binary["y"], 1)[::-1])
    assert (fit.notes, fit.method) == ([], "The posterior is exact.")


@pytest.mark.parametrize("name", ["binomial", "gamma", "ordinal", "student_t", "spread", "slopes"])
def test_default_priors_have_no_units_and_no_origin(name):
    table, unit = simulated(name, 60), 1e6 if name in ("student_t", "spread", "slopes") else 1
    moved = table.assign(x=2000 + table["x"] / 100, y=table["y"] * unit)
    one, other = (fit_of(SCENARIOS[name], each).summary().loc["x"] for each in (table, moved))
    assert list(other / 100 / unit) == pytest.approx(list(one), abs=0.2 * one["sd"])


def test_separation_is_finite_and_named():
    table = pd.DataFrame({"g": list("aaaaaabbbbbb"), "y": [0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 1, 1]})
    fit = cj.regress("y ~ g", table)
    assert 0 < fit.summary().loc["g[T.b]", "lower"] < fit.summary().loc["g[T.b]", "upper"] < 20
    assert "'g[T.b]' on one side only" in fit.warnings[0]
    assert cj.regress("y ~ g", table.assign(y=[0, 1, 1] * 4)).checks()["passed"].all()


def test_five_equal_groups_keep_their_sd_off_zero():
    table = pd.DataFrame({"g": np.arange(20) // 4, "y": [1.0, 2, 3, 4] * 5})
    assert cj.regress("y ~ (1 | g)", table).summary().loc["sd(Intercept | g)", "mean"] > 0.2


def test_trials_weights_and_repeated_rows_agree():
    table = simulated("trials", 30)
    tallies = pd.concat([table.assign(n=table["y"], y=1), table.assign(n=table.eval("m - y"), y=0)])
    tallies = tallies[tallies["n"] > 0].reset_index()
    prior = {"coefficients": {"sd": 3}}
    repeated = cj.regress("y ~ x", tallies.loc[tallies.index.repeat(tallies["n"])], prior)
    for fit in (
        cj.regress("y ~ x", table, prior, trials="m"),
        cj.regress("y ~ x", tallies, prior, "n"),
    ):
        assert fit.summary().to_numpy() == pytest.approx(repeated.summary().to_numpy(), abs=0.02)
        assert fit.effects("x").to_numpy() == pytest.approx(repeated.effects("x"), abs=0.005)


def test_exposure_is_an_offset_and_rates_have_ratios():
    table = simulated("poisson", 50)
    fit = cj.regress("y ~ x", table, family="poisson", exposure="m")
    same = cj.regress("y ~ x + offset(log(m))", table, family="poisson")
    pd.testing.assert_frame_equal(fit.predict(table), same.predict(table))
    assert fit.ratio == "rate ratio"
    limits = np.exp(fit.summary()[["lower", "upper"]])
    pd.testing.assert_frame_equal(fit.ratios()[["lower", "upper"]], limits)


@pytest.mark.parametrize("counts", [[0, 1, 0, 2], [40, 55, 47, 60], [9000, 9100, 8950, 9020]])
def test_counts_have_the_whole_limits_of_their_conjugate_predictive(counts):
    table, prior = pd.DataFrame({"y": counts}), {"coefficients": {"sd": 1000}}
    found = cj.regress("y ~ 1", table, prior, family="poisson").predict(table.head(1)).iloc[0]
    exact = stats.nbinom(sum(counts), 4 / 5)
    assert found["mean"] == pytest.approx(exact.mean(), rel=0.02)
    limits = found[["median", "lower", "upper"]].to_numpy()
    assert (limits % 1 == 0).all()
    assert limits == pytest.approx(exact.ppf([0.5, 0.025, 0.975]), abs=0.03 * exact.std())


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_right_model_passes_its_checks_and_holds_new_rows(name):
    scenario, table = SCENARIOS[name], simulated(name, 900, seed=2)
    is_fitted = np.random.default_rng(0).random(900) < 0.5
    fit, new = fit_of(scenario, table[is_fitted]), table[~is_fitted]
    found = fit.predict(new, 0.8)
    held = new["y"].between(found["lower"], found["upper"]).mean()
    assert 0.74 < held <= (1 if fit.fitted.is_discrete else 0.86)
    pd.testing.assert_frame_equal(fit.predict(new.tail(2), 0.8), found.tail(2))
    assert 0.92 < fit.loo().coverage < 0.98
    assert fit.warnings == []


def test_an_ordinal_model_predicts_each_level():
    table = simulated("ordinal", 300)
    table["y"] = pd.Categorical.from_codes(table["y"] - 1, ["low", "mid", "high"], ordered=True)
    fit = cj.regress("y ~ x", table)
    assert list(fit.summary().index) == ["x", "cut[1]", "cut[2]"]
    shares = fit.predict(table)[["P(low)", "P(mid)", "P(high)"]]
    assert list(shares.mean()) == pytest.approx(
        list(table["y"].value_counts(True, False)), abs=0.01
    )
    assert fit.test("x").statistic == pytest.approx(fit.summary().eval("mean / sd")["x"] ** 2, 0.01)


def test_groups_shrink_as_theory_says_and_a_new_one_is_less_certain():
    table = simulated("five groups")
    prior = {"coefficients": {"sd": 1000}, "sigma": 1, "group_sd": 0.5}
    fit, means = cj.regress("y ~ (1 | g)", table, prior), table.groupby("g")["y"].mean()
    kept = 0.25 / (0.25 + 1 / 6)
    assert list(fit.groups("g")["mean"]) == pytest.approx(kept * (means - means.mean()), abs=0.02)
    known, new = fit.predict(pd.DataFrame({"g": [0, 99]})).to_dict("records")
    assert known["mean"] == pytest.approx(kept * means[0] + (1 - kept) * means.mean(), abs=0.03)
    assert new["mean"] == pytest.approx(means.mean(), abs=0.03)
    variance = 1 + 0.25 + (0.25 + 1 / 6) / 5
    assert new["upper"] - new["mean"] == pytest.approx(1.96 * variance**0.5, rel=0.03)
    assert known["upper"] - known["lower"] < new["upper"] - new["lower"]
    assert fit.predict(pd.DataFrame(index=[0])).iloc[0].to_dict() == new


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("(x || g)", ["sd(Intercept | g)", "sd(x | g)"]),
        ("(1 | g) + (0 + x | g)", ["sd(Intercept | g)", "sd(x | g)"]),
        ("(1 | a/g)", ["sd(Intercept | a)", "sd(Intercept | a:g)"]),
        ("(1 | g) + (1 | h)", ["sd(Intercept | g)", "sd(Intercept | h)"]),
    ],
)
def test_group_terms_name_their_rows(terms, names):
    table = simulated("slopes", 120).eval("a = g // 4")
    assert list(cj.regress(f"y ~ x + {terms}", table).summary().index[2:-1]) == names


def test_slopes_by_group_follow_each_groups_own_line():
    table = simulated("slopes", 120, sigma=0.01).eval("x = x + 5")
    fit = cj.regress("y ~ x + (x | g)", table)
    own = [np.polyfit(rows["x"], rows["y"], 1)[::-1] for _, rows in table.groupby("g")]
    found = fit.groups()["mean"].unstack()[["Intercept", "x"]] + fit.posterior.mean()
    assert found.to_numpy() == pytest.approx(np.array(own), abs=0.08)


def test_leave_one_out_matches_refitting():
    scenario, table = SCENARIOS["poisson"], simulated("poisson", 12)
    pointwise = fit_of(scenario, table, prior_of(scenario)).loo().pointwise
    found = pointwise["log_density"]
    assert (pointwise["leverage"] < 0.4).sum() >= 9
    for place, row in table[pointwise["leverage"] < 0.4].iterrows():
        draws = fit_of(scenario, table.drop(place), prior_of(scenario)).draws(20_000)
        rates = row["m"] * np.exp(draws["Intercept"] + draws["x"] * row["x"])
        assert found[place] == pytest.approx(
            np.log(stats.poisson.pmf(row["y"], rates).mean()), abs=0.1
        )


def test_families_are_compared_but_never_a_density_with_a_probability():
    table = simulated("negative_binomial", 200, Intercept=2).query("y > 0")
    names = ("poisson", "negative_binomial", "gamma")
    poisson, better, gamma = (cj.regress("y ~ x", table, family=name) for name in names)
    assert cj.compare({"poisson": poisson, "better": better}).index[0] == "better"
    assert len(cj.compare([gamma, cj.regress("log(y) ~ x", table)])) == 2
    with pytest.raises(ModelError, match="probabilities and a gamma one gives densities"):
        cj.compare([better, gamma])


@pytest.mark.parametrize(
    ("name", "family"),
    [("binomial", families.Binomial()), ("gamma", families.Gamma(families.links.Log()))],
)
def test_clustered_errors_match_statsmodels(name, family):
    table = simulated(name, 300).rename_axis("g").reset_index().loc[np.arange(900) // 3]
    fit = fit_of(SCENARIOS[name], table, cluster="g")
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": table["g"]}}
    known = smf.glm("y ~ x", table, family=family).fit(**clustered)
    assert list(fit.summary()["sd"].head(2)) == pytest.approx(list(known.bse), rel=0.05)
    assert fit_of(SCENARIOS[name], table).cluster == ["g"]


def test_clustered_errors_undo_repeated_ordinal_rows():
    table = simulated("ordinal", 300).rename_axis("g").reset_index()
    once = cj.regress("y ~ x", table, family="ordinal").summary()["sd"]
    thrice = cj.regress("y ~ x", pd.concat([table] * 3), family="ordinal", cluster="g").summary()
    assert list(thrice["sd"]) == pytest.approx(list(once), rel=0.12)


def test_overdispersed_counts_in_groups_get_wider_intervals_and_limits():
    table = simulated("negative_binomial", 400, Intercept=2).eval("g = index // 20")
    fit, own = (
        cj.regress("y ~ x + (1 | g)", table, family="poisson", errors=e) for e in ("auto", "iid")
    )
    assert fit.errors == "robust"
    assert fit.summary().loc["x", "sd"] > 1.8 * own.summary().loc["x", "sd"]
    found = fit.predict(table)
    assert table["y"].between(found["lower"], found["upper"]).mean() > 0.93


@pytest.mark.parametrize(
    ("name", "formula", "change", "check", "words"),
    [
        ("poisson", "y ~ x", "y = y * (index % 5)", "dispersion", "negative_binomial"),
        ("negative_binomial", "y ~ x", "y = (y + 6) * (index % 3 > 0)", "zeros", "whether it is"),
        ("binomial", "y ~ x", "y = abs(x + 0.3 * y) > 0.8", "curvature", "cr(x, df=5)"),
        (
            "binomial",
            "y ~ x",
            "y = (x > 0) * (index % 2) + (x < 0) * (index % 19 == 0)",
            "calibration",
            "miss",
        ),
        ("ordinal", "y ~ x", "y = 1 + (y > 1) + (y > 1) * (x < 0)", "proportional_odds", "of x"),
        ("five groups", "y ~ x + (1 | g)", "y = y * exp(x)", "spread", 'spread="x"'),
        ("five groups", "y ~ x + (1 | g)", "y = y + 9 * (index % 40 == 0)", "tails", "student_t"),
        ("crossed counts", "y ~ x + (1 | h)", "y = y", "dependence", "(1 | g)"),
    ],
)
def test_a_wrong_model_fails_the_check_that_names_its_fault(name, formula, change, check, words):
    table = simulated(name, 600).eval(change, engine="python")
    row = cj.regress(formula, table, family=SCENARIOS[name].family).checks().loc[check]
    assert not row["passed"]
    assert words in row["finding"]


@pytest.mark.parametrize("name", ["ordinal", "trials", "spread", "slopes", "negative_binomial"])
def test_a_saved_or_pickled_fit_gives_the_same_answers(name, tmp_path):
    table = simulated(name, 60)
    fit = fit_of(SCENARIOS[name], table, errors="auto" if name == "slopes" else "robust")
    fit.save(tmp_path / "fit.json")
    for again in cj.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        pd.testing.assert_frame_equal(again.summary(), fit.summary())
        pd.testing.assert_frame_equal(again.predict(table), fit.predict(table))
        pd.testing.assert_frame_equal(
            again.checks(table[::-1])[["passed"]], fit.checks()[["passed"]]
        )
        assert (again.notes, again.facts()) == (fit.notes, pytest.approx(fit.facts(), abs=0.02))
    with pytest.raises(DataError, match="not the 60"):
        fit.loo(table.assign(x=table["x"] + 1))
    stored = json.loads((tmp_path / "fit.json").read_text())
    stored["draws"]["natural"]["bytes"] = stored["draws"]["natural"]["bytes"][:400]
    (tmp_path / "fit.json").write_text(json.dumps(stored))
    with pytest.raises(DataError, match="damaged"):
        cj.load(tmp_path / "fit.json")


def test_the_bytes_do_not_depend_on_the_threads():
    script = """
import hashlib, json, numpy as np
from tests.regression.models.simulate import *
scenario = SCENARIOS["crossed counts"]
fit = fit_of(scenario, table_of(scenario, TYPICAL, np.random.default_rng(0), 1500))
told = [fit.fitted.to_stored(), fit.loo().elpd, fit.summary().to_csv(), fit.effects("x").to_csv()]
print(hashlib.sha256(json.dumps(told).encode()).hexdigest())
"""
    variables = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | dict.fromkeys(variables, count)
        )
        for count in "14"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("formula", "options", "error", "words"),
    [
        (
            "x ~ m",
            {"family": "poisson"},
            DataError,
            "whole numbers from 0 up, but x is .* in row 0",
        ),
        ("y ~ x", {"family": "gamma"}, DataError, "numbers above 0"),
        ("m ~ x", {"family": "binomial"}, DataError, "give `trials`"),
        ("I(m + 1) ~ x", {"trials": "m"}, DataError, "from 0 to the number of trials"),
        ("y ~ x", {"trials": "x"}, DataError, "trials must be a whole number above 0"),
        ("m ~ x", {"family": "poisson", "exposure": "y"}, DataError, "exposure must be above 0"),
        ("m ~ x", {"exposure": "m"}, SettingsError, "exposure needs the family poisson"),
        ("m ~ x", {"family": "poison"}, SettingsError, "poisson"),
        ("m ~ 0 + x", {"family": "ordinal"}, SettingsError, "replace the intercept"),
        ("x ~ m", {"family": "ordinal"}, LimitError, "200 levels"),
        ("y ~ x + (1 | one)", {}, DataError, "one level"),
        ("y ~ x + (1 | id)", {}, DataError, "a level for every row"),
        ("y ~ x + (one | m)", {}, ModelError, "effects of 'm'.*dependent"),
        ("y ~ x + I(2 * x)", {}, ModelError, "linearly dependent"),
        ("y ~ x + (1 | m)", {"cluster": "m"}, SettingsError, "takes no cluster"),
        ("y ~ x", {"absorb": "m"}, SettingsError, 'absorb is for.*family="gaussian"'),
        ("y ~ x", {"prior": "ridge"}, SettingsError, "for the Gaussian linear model"),
        ("y ~ x", {"prior": {"sigma": 2}}, SettingsError, "prior.sigma: this model has no such"),
        ("x ~ m", {"prior": {"group_sd": 2}}, SettingsError, "prior.group_sd"),
        ("one ~ x + (1 | m)", {}, DataError, "the same in every row"),
        ("I(2 * m) ~ x + (1 | m)", {}, ModelError, "no noise"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_explained(binary, formula, options, error, words):
    with pytest.raises(error, match=words):
        cj.regress(formula, binary.assign(one=3.0, id=range(200)), **options)


def test_a_model_past_the_limits_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "CROSSED_EFFECTS", 4)
    with pytest.raises(LimitError, match="5 effects outside its largest group; the limit is 4"):
        fit_of(SCENARIOS["crossed counts"], simulated("crossed counts"))


def test_a_posterior_that_misses_its_accuracy_is_an_error(binary, monkeypatch):
    monkeypatch.setattr(accuracy, "PROMISED", accuracy.PROMISED / 1000)
    monkeypatch.setattr(accuracy, "AIM", accuracy.AIM / 1000)
    with pytest.raises(ModelError, match="could not be computed"):
        cj.regress("y ~ x", binary.head(30))


@pytest.mark.parametrize(
    "name", ["binomial", "trials", "ordinal", "poisson", "student_t", "slopes"]
)
def test_a_study_gives_every_table_and_figure(name):
    scenario, table = SCENARIOS[name], simulated(name, 90)
    table["kind"] = np.where(table.index % 3, "a", "b")
    given = {"family": scenario.family, **scenario.options} if name != "binomial" else {}
    absent = {"assumption", "prior_predictive", *["groups"] * (not scenario.groups)}
    settings = parse(
        RegressionStudy,
        {
            **given,
            "data": "d.csv",
            "formula": [f"{scenario.formula} + kind", "y ~ 1"],
            "prior": {"coefficients": {"sd": 5}},
            "predict": [{"x": 1, "m": 5, "kind": "a"}],
            "effects": "x",
            "means": "kind",
            "tests": "kind",
            "contrasts": ["x > 0"],
            "figures": [figure for figure in get_args(Figure) if figure not in absent],
        },
    )
    findings = run_study(settings, {"data": table})
    assert list(findings.tables) == settings.names("table")
    assert findings.tables["effects"].frame["mean"].iloc[0] > 0
    assert ("groups" in findings.tables) == bool(scenario.groups)
    assert all(chart.caption for chart in findings.charts.values())
    assert image(findings.charts["effects"], "svg").count(b"<path") > 2
    if name == "binomial":
        known = smf.logit("y ~ x + kind", table).fit(disp=False).params
        found = findings.tables["ols"].frame.set_index("term")["estimate"]
        assert found.to_dict() == pytest.approx(known.to_dict())
        assert 0.5 < findings.tables["predictions"].frame["mean"].iloc[0] < special.expit(3)


def test_a_study_of_groups_alone_has_no_figure_of_effects():
    settings = parse(RegressionStudy, {"data": "d.csv", "formula": "y ~ (1 | g)"})
    findings = run_study(settings, {"data": simulated("five groups")})
    assert list(findings.charts) == ["coefficients", "groups", "residuals", "calibration"]


def test_effects_and_means_are_those_of_the_population_of_groups():
    fit = fit_of(SCENARIOS["slopes"], simulated("slopes"))
    slope = fit.summary().loc["x"]
    assert list(fit.effects("x").iloc[0]) == pytest.approx(list(slope), abs=0.15 * slope["sd"])
    table = simulated("binary in fours", 1200, Intercept=2, x=0, **{"sd(Intercept | g)": 2.5})
    table["kind"] = np.where(table.index % 2, "a", "b")
    means = cj.regress("y ~ kind + (1 | g)", table).means("kind")["mean"]
    assert list(means) == pytest.approx(list(table.groupby("kind")["y"].mean()), abs=0.02)


def test_a_known_group_is_predicted_closely_when_groups_dwarf_the_noise():
    table = simulated("five groups", 120, sigma=0.001, **{"sd(Intercept | g)": 10})
    found = fit_of(SCENARIOS["five groups"], table).predict(table)
    assert table["y"].between(found["lower"], found["upper"]).mean() > 0.92
    assert (found["upper"] - found["lower"]).max() < 0.006


def test_a_level_with_no_events_keeps_its_low_rate_under_clustered_errors():
    table = simulated("negative_binomial", 120, Intercept=2).eval("g = index // 20")
    table["kind"] = np.where(table.index % 20, "a", "b")
    table.loc[table["kind"] == "b", "y"] = 0
    fit = cj.regress("y ~ x + kind", table, family="poisson", cluster="g")
    assert fit.summary().loc["kind[T.b]", "upper"] < -2
    assert fit.means("kind").loc["b", "mean"] < 1


def test_the_default_prior_cancels_the_overshoot_of_a_logistic_mean():
    """9 of 30 against 20 of 30. Under a flat prior each arm's log odds has the mean ψ(s) - ψ(f)."""
    table = pd.DataFrame(
        {"x": np.repeat([0, 1], 30), "y": np.repeat([1, 0, 1, 0], [9, 21, 20, 10])}
    )
    found = cj.regress("y ~ x", table, errors="iid").summary().loc["x", "mean"]
    level, slope = np.meshgrid(np.linspace(-3, 3, 301), np.linspace(-3, 6, 301))
    density = stats.norm.pdf(level, special.logit(29 / 60), 5) * stats.norm.pdf(slope / 2, 0, 1.25)
    for successes, side in ((9, -0.5), (20, 0.5)):
        density *= stats.binom.pmf(successes, 30, special.expit(level + side * slope))
    assert found == pytest.approx(np.average(slope, weights=density), abs=0.015)
    assert found < np.log(20 / 10 * 21 / 9) < special.psi([20, 10, 21, 9]) @ [1, -1, 1, -1]
