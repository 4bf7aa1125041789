import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.evaluation import evaluate
from conjura.regression.diagnostics.residual_checks import thirds
from tests.regression import simulate


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 9, 400), "z": rng.normal(size=400)})
    table = table.assign(g=rng.choice(["a", "b"], 400), e=rng.normal(size=400))
    return table.assign(y=table["x"] - 5 + table["e"], t=rng.standard_t(2.5, 400))


def failures(fit, **options):
    checks = fit.checks(**options)
    return checks["finding"][~checks["passed"]].to_dict()


@pytest.mark.parametrize("design", simulate.DESIGNS)
def test_checks_stay_quiet_on_a_right_model(design):
    assert simulate.false_alarms(design, rows=60, runs=100).any(axis=1).sum() <= 5


@pytest.mark.parametrize(
    ("response", "check", "words"),
    [
        ("y + 0.5 * z**2", "curvature", "curve with z"),
        ("y + 0.05 * (x - 5)**3", "curvature", "curve with x"),
        ("x + e * exp(z / 2)", "spread", "where z is high"),
        ("x + e * where(g == 'a', 2, 1)", "spread", "where g is 'a'"),
        ("x + e * x**2 / 50", "coverage_by_fit", "cannot be trusted"),
        ("x + t", "tails", "heavy tails"),
        ("maximum(y, 0)", "sign", "never negative"),
    ],
)
def test_each_fault_is_found_and_placed(table, response, check, words):
    fit = cj.regress("y ~ x + z + g", table.assign(y=evaluate(response, table)), errors="iid")
    assert words in failures(fit)[check]


def test_unequal_spread_is_not_taken_for_a_curve_and_weights_cure_it(table):
    table["y"] = table["x"] - 5 + table["e"] * table["x"] ** 2
    assert "curvature" not in failures(cj.regress("y ~ x", table))
    assert not failures(cj.regress("y ~ x", table, weights="1 / x**4"))


def test_an_influential_row_is_named_by_its_label(table):
    table.index = [f"id{i}" for i in range(400)]
    table.loc["id7", ["x", "y"]] = 30, 15
    assert "'id7'" in failures(cj.regress("y ~ x", table))["influence"]


def test_serial_correlation_is_found(table):
    table["y"] = table["x"] - 5 + table["e"].rolling(3, min_periods=1).sum()
    assert "serial_correlation" in failures(cj.regress("y ~ x", table))


def test_a_known_sigma_that_is_wrong_spoils_the_coverage(table):
    found = failures(cj.regress("y ~ x", table, {"sigma": 0.5}))
    assert "too narrow" in found["coverage"]
    assert "'sigma'" in found["prior_conflict"]


@pytest.mark.parametrize("scaled", [False, True])
def test_a_prior_in_the_wrong_units_conflicts_and_matters(table, scaled):
    found = failures(
        cj.regress("y ~ x", table, {"coefficients": {"x": {"sd": 0.02}}, "scaled": scaled})
    )
    assert "'x'" in found["prior_conflict"]
    assert "sensitive" in found["prior_sensitivity"]


def test_new_rows_are_checked_for_range_combination_and_sign(table):
    table = table.assign(z=table["x"] + table["z"] / 5, y=table["y"] + 10)
    fit = cj.regress("y ~ x + z", table)
    assert not failures(fit, new=table[:50])
    far = failures(fit, new=pd.DataFrame({"x": [5, -20], "z": [5, -20]}))
    assert "1 of 2 new rows" in far["extrapolation"]
    assert "negative mean for 1 of the new rows" in far["sign"]
    assert "combination" in failures(fit, new=pd.DataFrame({"x": [2], "z": [8]}))["extrapolation"]


def test_a_trifle_among_many_rows_is_no_alarm():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000)
    fit = cj.regress(
        "y ~ x", pd.DataFrame({"x": x, "y": x + 0.02 * x**2 + rng.normal(size=len(x))})
    )
    checks = fit.checks()
    assert checks.loc["curvature", "p_value"] < 1e-9
    assert checks["passed"].all()


def test_only_serial_correlation_depends_on_row_order(table):
    table["x"] = table["x"].round()
    first, second = (
        cj.regress("y ~ x + g", rows).checks().drop("serial_correlation")
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(("y", "words"), [([1, 3, 2], "Too few"), ([1, 2, 3], "exact")])
def test_what_cannot_be_checked_is_not_passed(y, words):
    assert (
        words in failures(cj.regress("y ~ x", pd.DataFrame({"x": [1, 2, 3], "y": y})))["residuals"]
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5, 0, 3, 1, 4, 2], [2, 0, 1, 0, 2, 1]),
        ([0, 1, 1, 1, 1, 1], [0, 0, 0, 0, 0, 0]),
        ([0, 0, 1, 2, 2, 2], [0, 0, 1, 2, 2, 2]),
        ([0, 0, 0, 1, 1, 1], [0, 0, 0, 2, 2, 2]),
    ],
)
def test_thirds_keep_equal_values_together(values, expected):
    assert thirds(np.array(values, dtype=float)).argmax(axis=0).tolist() == expected


def test_a_ridge_says_when_the_rows_cannot_settle_sigma():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(25, 60))).add_prefix("x")
    fit = cj.regress("y ~ .", table.assign(y=table.sum(axis=1)), "ridge")
    assert "cannot tell noise from many small effects" in failures(fit)["prior_sensitivity"]


@pytest.mark.parametrize(
    "response", ["x + e * exp(z / 2)", "x + e * x**2 / 50 - 5", "x + t / 3 - 5"]
)
def test_a_fault_that_the_errors_allow_for_is_no_warning(table, response):
    table["t"] = table["t"].clip(-6, 6)
    table = table.assign(y=evaluate(response, table) - 5)
    assert 'errors="robust"' in cj.regress("y ~ x + z", table, errors="iid").warnings[0]
    assert not cj.regress("y ~ x + z", table, errors="robust").warnings


def test_the_cure_for_a_curve_cures_it_and_symptoms_are_not_warned_of(table):
    table["y"] = table["x"] ** 2 + table["e"] * table["x"] ** 2 / 4
    fit = cj.regress("y ~ x", table, errors="iid")
    first, second = fit.warnings
    assert len(failures(fit)) > 2
    assert "Add I(x**2) + I(x**3) to the formula" in first
    assert second.startswith("The spread is unequal")
    assert "curvature" not in failures(cj.regress("y ~ x + I(x**2) + I(x**3)", table))


def test_a_row_is_influential_by_its_cooks_distance_however_unsurprising():
    from statsmodels.formula.api import ols

    table = pd.DataFrame({"x": np.append(np.linspace(0, 1, 19), 3), "y": np.resize([1.0, -1], 20)})
    table.loc[19, "y"] = 5
    distance = ols("y ~ x", table).fit().get_influence().cooks_distance[0].max()
    assert distance > 1
    assert f"Cook's distance {distance:.2g})" in failures(cj.regress("y ~ x", table))["influence"]


def test_serial_correlation_names_the_time_and_excuses_a_sorted_response(table):
    table["y"] = table["x"] - 5 + table["e"].rolling(3, min_periods=1).sum()
    finding = failures(cj.regress("y ~ x", table.assign(step=range(400))))["serial_correlation"]
    assert finding.endswith('add errors="serial", time="step".')
    assert cj.regress("y ~ x", table.assign(year=range(1600, 2000))).errors == "serial"
    assert "serial_correlation" not in failures(cj.regress("y ~ z", table.sort_values("y")))


def test_counts_that_fail_a_check_are_told_of_the_count_family_once(table):
    table["y"] = np.random.default_rng(0).poisson(np.exp(2 + table["x"] / 2))
    assert sum("negative_binomial" in one for one in cj.regress("y ~ x", table).warnings) == 1
