"""The regression engine against NIST, posteriordb and values computed for the thesis."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import conjura as cj

QR_DIGITS = {
    "norris": 12.1,
    "pontius": 12.2,
    "noint1": 14.7,
    "noint2": 15,
    "filip": 8.1,
    "longley": 10.9,
    "wampler1": 9.3,
    "wampler2": 13.7,
    "wampler3": 9.1,
    "wampler4": 7.8,
    "wampler5": 5.9,
}
KOEHRSEN = {"coefficients": {"mean": 0, "sd": 10}, "sigma": {"family": "half_normal", "scale": 10}}


@pytest.fixture(scope="module")
def calories(shared):
    exercise, burned = (
        pd.read_csv(shared / f"data/{name}.csv") for name in ("exercise", "calories")
    )
    return exercise.merge(burned)


@pytest.mark.parametrize("name", QR_DIGITS)
def test_nist(shared, name):
    case = json.loads((shared / "cases/nist/certified.json").read_text())[name]
    table = pd.read_csv(shared / "cases/nist" / case["file"])
    for rows in (table, table[::-1], table.sample(frac=1, random_state=0)):
        posterior = cj.regress(case["formula"], rows, errors="iid").posterior
        assert posterior.terms == list(case["coefficients"])
        tolerance = 10 ** (1.5 - QR_DIGITS[name])
        np.testing.assert_allclose(posterior.mean(), list(case["coefficients"].values()), tolerance)
        errors = np.sqrt(posterior.scale_matrix().diagonal())
        np.testing.assert_allclose(errors, list(case["standard_errors"].values()), 1e-6)


@pytest.mark.parametrize("number", range(22))
def test_posteriordb(shared, number):
    case = json.loads((shared / "cases/posteriordb/reference.json").read_text())[number]
    table = pd.read_csv(shared / "cases/posteriordb" / case["file"])
    summary = cj.regress(case["formula"], table, case["prior"]).summary()
    reference = pd.DataFrame(case["parameters"]).T.loc[summary.index]
    assert ((summary["mean"] - reference["mean"]).abs() < 0.04 * reference["sd"]).all()
    np.testing.assert_allclose(summary["sd"], reference["sd"], rtol=0.03)


@pytest.mark.parametrize("rows", ["first500", "all"])
@pytest.mark.parametrize("kept", ["unfiltered", "below300"])
def test_calories(shared, calories, rows, kept):
    computed = json.loads((shared / "thesis/computed.json").read_text())["calories"]
    values = computed[f"{rows}_{kept}"]["values"]
    table = calories[calories["Calories"] < 300] if kept == "below300" else calories
    fit = cj.regress("Calories ~ Duration", table[: values["rows"]], KOEHRSEN)
    expected = [
        [values[name]["mean"], values[name]["sd"], *values[name]["interval95"]]
        for name in ("intercept", "slope", "sigma")
    ]
    np.testing.assert_allclose(fit.summary(), expected, rtol=1e-7)
    new, mean = values["predictive_at_15_5"], values["mean_response_at_15_5"]
    found = fit.predict(pd.DataFrame({"Duration": [15.5]})).drop(columns="median").iloc[0]
    np.testing.assert_allclose(found, [new["mean"], *new["interval95"], *mean["interval95"]], 1e-7)


def test_checks_fault_the_calorie_line_and_pass_the_better_model(calories):
    line = cj.regress("Calories ~ Duration", calories, KOEHRSEN)
    assert not line.checks()["passed"][["curvature", "spread", "coverage_by_fit", "sign"]].any()
    better = cj.regress(
        "Calories ~ 0 + Duration + I(Duration**2)", calories, weights="1 / Duration**2"
    )
    assert better.checks()["passed"].all()
    assert cj.compare({"line": line, "better": better}).index[0] == "better"


@pytest.mark.parametrize("name", ["petersen_firm", "petersen_year", "fatalities", "exam"])
def test_clustered_errors_are_those_of_r(shared, name):
    case = json.loads((shared / "cases/models/classical.json").read_text())[name]
    table = pd.read_csv(shared / "cases/models" / case["data"])
    row = cj.regress(case["formula"], table, cluster=case["cluster"])
    row = row.summary().loc[case["term"]]
    half = stats.t.ppf(0.975, case["satterthwaite_df"]) * case["cr2"]
    assert [row["mean"], row["upper"] - row["mean"]] == pytest.approx(
        [case["estimate"], half], 1e-6
    )


def test_the_default_finds_the_groups_of_the_textbook_tables_and_no_measure(shared):
    models = json.loads((shared / "cases/textbook/models.json").read_text())
    codes = {"CASchools": "county", "injury": "injdes"}  # groups too, though the cases name none
    for name, model in models.items():
        table = pd.read_csv(shared / f"cases/textbook/{name}.csv")
        group = model["group"] or codes.get(name)
        assert cj.regress(model["formula"], table, missing="drop").cluster == [group] * bool(group)
