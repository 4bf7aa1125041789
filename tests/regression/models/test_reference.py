"""Posteriors against long runs of NUTS, results of R and statsmodels, and quadrature on a grid."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import conjura as cj
from conjura.regression.laplace import importance
from conjura.regression.multilevel import fit as multilevel
from tests.regression.models import simulate

CASES = [
    "birthwt",
    "wells",
    "separated",
    "menarche",
    "insurance",
    "quine",
    "stackloss",
    "housing",
    "cars",
    "sleepstudy",
    "dyestuff2",
    "penicillin",
    "cbpp",
    "bacteria",
    "epil",
    "verbagg",
]


def case_of(shared, file, name):
    case = json.loads((shared / "cases/models" / file).read_text())[name]
    return case, pd.read_csv(shared / "cases/models" / case["data"])


def assert_as_promised(summary, reference):
    misses = (summary - reference[summary.columns]).abs().div(reference["sd"], axis=0).max()
    assert (misses < [0.1, 0.1, 0.25, 0.25]).all(), misses


def assert_matches_nuts(shared, name):
    case, table = case_of(shared, "posteriors.json", name)
    fit = cj.regress(case["formula"], table, case["prior"], **case["options"])
    assert list(fit.summary().index) == list(case["reference"])
    assert_as_promised(fit.summary(), pd.DataFrame(case["reference"]).T)
    return fit


@pytest.mark.parametrize("name", CASES)
def test_it_matches_nuts_without_any_chain(shared, name):
    assert "Hamiltonian" not in assert_matches_nuts(shared, name).method


@pytest.mark.parametrize("name", ["separated", "stackloss", "sleepstudy", "bacteria"])
def test_the_last_resort_matches_nuts_too(shared, monkeypatch, name):
    monkeypatch.setattr(importance, "complete", lambda _run: None)
    assert "Hamiltonian" in assert_matches_nuts(shared, name).method


@pytest.mark.parametrize("name", ["dyestuff2", "penicillin", "sleepstudy"])
def test_interpolated_sds_match_nuts_too(shared, monkeypatch, name):
    monkeypatch.setattr(multilevel, "_COSTLY", 0)
    assert "interpolated" in assert_matches_nuts(shared, name).method


def test_three_large_crossed_groups_match_lme4(shared):
    case, table = case_of(shared, "classical.json", "insteval")
    summary = cj.regress(case["formula"], table).summary()
    assert summary.loc["service", "mean"] == pytest.approx(case["estimate"], abs=0.1 * case["se"])
    assert summary.loc["service", "sd"] == pytest.approx(case["se"], rel=0.05)
    for name, sd in case["reml_sd"].items():
        row = summary.loc["sigma" if name == "Residual" else f"sd(Intercept | {name})"]
        assert abs(row["mean"] - sd) < 0.4 * row["sd"]


def test_a_logistic_survey_matches_r(shared):
    case, table = case_of(shared, "classical.json", "nhanes_logistic")
    keys = ("family", "sampling_weights", "cluster", "strata", "missing")
    fit = cj.regress(case["formula"], table, **{key: case[key] for key in keys})
    row, reach = fit.summary().loc[case["term"]], stats.t.ppf(0.975, case["design_df"])
    assert row["mean"] == pytest.approx(case["estimate"], abs=0.05 * case["design_se"])
    assert (row["upper"] - row["lower"]) / 2 == pytest.approx(reach * case["design_se"], rel=0.04)


def test_an_average_effect_on_the_probability_matches_r(shared):
    case, table = case_of(shared, "classical.json", "wells_effect")
    row = cj.regress(case["formula"], table).effects(case["effects"]).iloc[0]
    assert row["mean"] == pytest.approx(case["estimate"], abs=0.1 * case["delta_se"])
    assert row["sd"] == pytest.approx(case["delta_se"], rel=0.04)


def on_grid(log_density, *axes):
    """The summary of each axis, and the log of the density's integral."""
    values = log_density(*np.meshgrid(*axes, indexing="ij"))
    weights, rows = special.softmax(values), []
    for place, axis in enumerate(axes):
        own = np.moveaxis(weights, place, 0).reshape(len(axis), -1).sum(axis=1)
        mean, limits = own @ axis, np.interp([0.025, 0.975], own.cumsum() - own / 2, axis)
        rows.append([mean, np.sqrt(own @ (axis - mean) ** 2), *limits])
    volume = np.prod([axis[1] - axis[0] for axis in axes])
    summary = pd.DataFrame(rows, columns=["mean", "sd", "lower", "upper"])
    return summary, special.logsumexp(values) + np.log(volume)


def test_a_separated_fit_and_its_evidence_match_quadrature():
    table = pd.DataFrame({"x": [-2.0, -1, -0.5, 1, 1.5, 3], "y": [0, 0, 0, 1, 1, 1]})

    def log_density(a, b):
        eta = (a[..., None] + b[..., None] * table["x"].to_numpy()) * (
            2 * table["y"].to_numpy() - 1
        )
        return special.log_expit(eta).sum(axis=-1) + stats.norm.logpdf([a, b], 0, 5).sum(axis=0)

    summary, evidence = on_grid(log_density, *[np.linspace(-25, 25, 401)] * 2)
    fit = cj.regress("y ~ x", table, {"coefficients": {"sd": 5}})
    assert_as_promised(fit.summary().reset_index(drop=True), summary)
    assert fit.log_evidence() == pytest.approx(evidence, abs=0.02)


def test_both_modes_of_a_student_t_are_found():
    y = np.concatenate([np.linspace(-0.3, 0.3, 6), np.linspace(19.7, 20.3, 6)])

    def log_density(mean):
        return stats.t.logpdf(y, 2, mean[:, None]).sum(axis=1) + stats.norm.logpdf(mean, 0, 20)

    summary, evidence = on_grid(log_density, np.linspace(-20, 40, 6001))
    prior = {"coefficients": {"sd": 20}, "sigma": 1}
    fit = cj.regress("y ~ 1", pd.DataFrame({"y": y}), prior, family="student_t", df=2)
    assert_as_promised(fit.summary().head(1).reset_index(drop=True), summary)
    assert fit.log_evidence() == pytest.approx(evidence, abs=0.03)


def test_a_group_sd_that_may_be_zero_and_the_evidence_match_quadrature():
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"g": np.arange(20) // 4, "y": rng.normal(size=20)})
    same = np.equal.outer(*[table["g"].to_numpy()] * 2)

    @np.vectorize
    def log_density(sd, sigma):
        covariance = 9 + sd**2 * same + sigma**2 * np.eye(20)
        rows = stats.multivariate_normal.logpdf(table["y"], cov=covariance)
        return rows + np.log(2 / np.pi) - (sd**2 + sigma**2) / 2

    summary, evidence = on_grid(log_density, np.arange(0.025, 4, 0.05), np.arange(0.5, 3, 0.08))
    prior = {"coefficients": {"sd": 3}, "sigma": simulate.SCALE, "group_sd": simulate.SCALE}
    fit = cj.regress("y ~ 1 + (1 | g)", table, prior)
    assert_as_promised(fit.summary().tail(2).reset_index(drop=True), summary)
    assert fit.log_evidence() == pytest.approx(evidence, abs=0.03)


@pytest.mark.parametrize("rare", [0, 6])
def test_many_rows_match_maximum_likelihood_but_for_a_rare_level(rare):
    rows, scenario = 170_000 if not rare else 20_000, simulate.SCENARIOS["binomial"]
    table = simulate.table_of(scenario, simulate.TYPICAL, np.random.default_rng(0), rows)
    table = table.assign(
        m=np.arange(rows) < (rare or rows // 2), y=table["y"] * (table.index >= rare)
    )
    fit = cj.regress("y ~ x + m", table)
    classical = sm.Logit(table["y"], sm.add_constant(table[["x", "m"][: 2 - bool(rare)]] * 1.0))
    classical, slope = classical.fit(disp=False), fit.summary().loc["x"]
    assert slope["mean"] == pytest.approx(classical.params["x"], abs=0.1 * slope["sd"])
    assert slope["sd"] == pytest.approx(classical.bse["x"], rel=0.03)
    assert ("normal approximation" in fit.method) == (not rare)
    # A normal about the mode would put this limit far above zero.
    assert fit.summary()["upper"].iloc[-1] < (-2 if rare else 0.1)


@pytest.mark.parametrize("name", simulate.SCENARIOS)
def test_ranks_of_the_truth_are_uniform(name):
    runs = 30 if simulate.SCENARIOS[name].groups else 60
    assert simulate.uniformity(simulate.ranks(name, runs, seed=1)) > 0.005


def test_that_test_sees_a_posterior_that_is_too_narrow():
    narrow = special.ndtr(1.5 * np.random.default_rng(0).normal(size=(60, 2)))
    assert simulate.uniformity(pd.DataFrame(narrow)) < 0.005


def test_overdispersed_counts_get_honest_poisson_intervals():
    assert simulate.overdispersed_coverage(100) > 0.9
    assert simulate.overdispersed_coverage(40, errors="iid") < 0.75


def test_the_default_prior_keeps_a_logistic_model_with_many_predictors_honest():
    assert 0.925 < simulate.many_predictors_coverage(40) < 0.975


def test_the_default_prior_does_not_hold_back_strong_effects():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(800, 8))).add_prefix("x")
    y = 6 * table["x0"] > rng.logistic(size=800)
    classical = sm.Logit(y, sm.add_constant(table)).fit(disp=False)
    slope = cj.regress("y ~ .", table.assign(y=y)).summary().loc["x0"]
    assert abs(slope["mean"] - classical.params["x0"]) < 0.6 * classical.bse["x0"]
    assert slope["sd"] > 0.85 * classical.bse["x0"]
