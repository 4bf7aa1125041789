"""The notes and checks of a family agree with their figures, and their cures can be followed."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special
from statsmodels.formula.api import glm
from statsmodels.genmod import families

import conjura as cj
from conjura.core.errors import DataError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_straight_line_that_is_offered_for_text_can_be_fitted():
    table = pd.DataFrame({"x": range(8), "y": ["no", "no", "yes", "no"] + ["yes"] * 4})
    response = re.search(r"model (I\(.*\)) with", cj.regress("y ~ x", table).notes[0])[1]
    line = cj.regress(f"{response} ~ x", table, family="gaussian").summary()
    assert line["mean"]["x"] == pytest.approx(np.polyfit(range(8), table["y"] == "yes", 1)[0])


def test_rows_with_no_event_are_not_taken_for_a_series(rng):
    table = pd.DataFrame({"x": rng.normal(size=60), "day": pd.date_range("2020", periods=60)})
    assert cj.regress("y ~ x", table.assign(y=False)).errors == "iid"


def test_the_widening_of_an_ordinal_fit_counts_its_cutpoints(rng):
    g = np.repeat(np.arange(15), 10)
    y = np.digitize(2 * rng.normal(size=15)[g] + rng.logistic(size=150), [-1, 1])
    table = pd.DataFrame({"y": y, "g": g})
    own, wide = (
        cj.regress("y ~ 1", table, family="ordinal", **errors)
        for errors in ({"errors": "iid"}, {"cluster": "g"})
    )
    ratios = wide.summary().eval("upper - lower") / own.summary().eval("upper - lower")
    assert ratios.max() > 1.5
    assert f"up to {ratios.max():.2f} times" in " ".join(wide.notes)


def test_a_bend_in_a_column_of_three_values_is_cured_by_a_category(rng):
    dose = rng.integers(3, size=300)
    table = pd.DataFrame({"my dose": dose, "y": rng.poisson(np.where(dose == 1, 9, 3))})
    finding = cj.regress("y ~ `my dose`", table, family="poisson").checks()["finding"]["curvature"]
    assert finding.endswith("with C(`my dose`).")
    assert cj.regress("y ~ C(`my dose`)", table, family="poisson").warnings == []


def test_a_slight_bend_is_not_denied(rng):
    x = rng.uniform(-1, 1, 8000)
    table = pd.DataFrame({"x": x, "y": rng.random(8000) < special.expit(x / 2 + 0.5 * x**2)})
    checks = cj.regress("y ~ x", table).checks().loc[["curvature", "calibration"]]
    assert checks["passed"].all()
    assert (checks["p_value"] < 0.002).all()
    assert checks["finding"].str.endswith("too little to matter.").all()


def test_the_spread_that_is_offered_keeps_the_one_that_was_given(rng):
    table = pd.DataFrame({"x": rng.normal(size=300), "z": rng.normal(size=300)})
    table["y"] = rng.normal(size=300) * np.exp(table["x"] / 2 + table["z"] / 2)
    warning = cj.regress("y ~ x + z", table, spread="x").warnings[0]
    assert warning.endswith('Add spread="x + z".')
    assert cj.regress("y ~ x + z", table, spread="x + z").warnings == []


def test_under_a_stated_prior_the_checks_name_the_errors_to_add(rng):
    g = np.repeat(np.arange(20), 8)
    chances = special.expit(rng.normal(size=20)[g])
    table = pd.DataFrame({"y": rng.binomial(20, chances), "n": 20, "school_id": g})
    fit = cj.regress("y ~ 1", table, {"coefficients": {"sd": 2}}, trials="n")
    findings = fit.checks()["finding"]
    assert 'cluster="school_id"' in findings["dependence"]
    assert 'errors="robust"' in findings["dispersion"]


def test_under_a_stated_prior_the_checks_name_the_dates(rng):
    x, drift = rng.normal(size=(2, 120)).cumsum(axis=1) / 5
    table = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(3 + drift))})
    table = table.assign(day=pd.date_range("2020", periods=120)).sample(frac=1, random_state=0)
    fit = cj.regress("y ~ x", table, {"coefficients": {"sd": 5}}, family="negative_binomial")
    assert 'errors="serial", time="day"' in fit.checks()["finding"]["dependence"]


@pytest.mark.parametrize("family", ["gamma", "negative_binomial"])
def test_a_shape_that_changes_gets_robust_errors_and_one_that_does_not_keeps_its_own(rng, family):
    def fit(x, shape):
        y = rng.gamma(shape, 50 / shape, len(x))
        table = pd.DataFrame({"x": x, "y": y if family == "gamma" else rng.poisson(y)})
        return table, cj.regress("y ~ x", table, family=family)

    x = rng.normal(size=600)
    table, unequal = fit(x, 1 / (0.02 + 0.1 * x**2))
    peer = glm("y ~ x", table, family=families.Gamma(families.links.Log())).fit(cov_type="HC0")
    assert unequal.errors == "robust"
    assert unequal.summary()["sd"]["x"] == pytest.approx(peer.bse["x"], rel=0.12)
    assert [fit(x[:100], 1.0)[1].errors for _ in range(10)].count("iid") >= 9


def test_rows_with_their_responses_in_another_order_are_not_the_fitted_ones(rng):
    table = pd.DataFrame({"x": rng.normal(size=50), "y": rng.random(50) < 0.5})
    with pytest.raises(DataError, match="not the 50"):
        cj.regress("y ~ x", table).with_rows(table.assign(y=table["y"].to_numpy()[::-1]))
