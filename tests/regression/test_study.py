import json
import subprocess
import sys
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from conjura.core.errors import SettingsError
from conjura.core.settings import parse
from conjura.display.renderer.draw import image
from conjura.pipeline.in_process import run_study
from conjura.regression.result.fit import Fit
from conjura.regression.settings import Figure, RegressionStudy

PROPER = {"coefficients": {"sd": 10}, "sigma": {"family": "half_normal", "scale": 5}}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 9, 60), "g $": list("abc") * 20})
    table["z"] = np.where(np.arange(60) < 5, np.nan, rng.normal(size=60))
    return table.assign(y=10 + table["x"] + rng.normal(size=60), flag=np.arange(60) % 2 == 0)


def run(table, inputs=None, **given):
    settings, inputs = parse(RegressionStudy, {"data": "d.csv", **given}), inputs or {}
    findings = run_study(settings, {"data": table, **inputs})
    assert list(findings.tables) == settings.names("table")
    assert list(findings.charts) == settings.names("figure")
    assert list(findings.files) == settings.names("file")
    return findings


def test_every_figure_can_be_drawn(table):
    findings = run(
        table,
        formula="y ~ x + `g $` + flag",
        prior=PROPER,
        weights="1 / x",
        predict=[{"x": 3, "g $": "b", "flag": True}],
        figures=[name for name in get_args(Figure) if name != "groups"],
    )
    for chart in findings.charts.values():
        assert chart.reading
        assert image(chart, "svg").count(b"<path") > 2


@pytest.mark.parametrize(
    "given",
    [
        {"formula": "y ~ 1"},
        {
            "formula": "y ~ 0 + x",
            "prior": PROPER | {"coefficients": "zellner"},
            "figures": ["prior_predictive"],
        },
        {"formula": "y ~ `g $`", "prior": {"sigma": 1}},
        {"formula": "y ~ . - z", "prior": "ridge"},
        {"formula": "y ~ C(x // 3) + flag:x", "prior": "zellner", "baseline": False},
        {"formula": "I(2 * x) ~ I(x + 0)"},
        {"formula": "I(2 * x) ~ I(x + 0)", "prior": PROPER},
        {"formula": "y ~ x + I(2 * x)", "prior": PROPER},
        {"formula": "y ~ center(x)", "prior": {**PROPER, "coefficients": {"Intercept": {"sd": 9}}}},
    ],
)
def test_any_formula_gets_its_tables_and_figures(table, given):
    findings = run(table, **given)
    assert findings.facts["Rows"] == "60"
    loaded = Fit.from_stored(json.loads(findings.files["fit.json"]))
    np.testing.assert_allclose(loaded.summary()["mean"], findings.tables["posterior"].frame["mean"])


def test_least_squares_stands_beside_the_posterior(table):
    new = pd.DataFrame({"x": [15.5], "mean": ["kept"]})
    findings = run(table, {"predict": new}, formula="y ~ x", predict="new.csv")
    slope, intercept = np.polyfit(table["x"], table["y"], 1)
    np.testing.assert_allclose(findings.tables["ols"].frame["estimate"], [intercept, slope])
    row = findings.tables["predictions"].frame.iloc[0]
    assert row["ols"] == pytest.approx(intercept + 15.5 * slope)
    assert row["mean_given"] == "kept"
    assert "extrapolates" in findings.warnings[0]


def test_formulas_are_ranked_on_the_rows_and_the_prior_that_they_share(table):
    findings = run(
        table,
        formula=["y ~ z", "y ~ x"],
        prior={"coefficients": {"x": {"sd": 5}, "z": {"sd": 5}}},
        compare={"weighted": {"weights": "1 / x**4"}},
        missing="drop",
    )
    ranked = findings.tables["comparison"].frame
    assert ranked["model"].tolist() == ["y ~ x", "y ~ z", "weighted"]
    assert (ranked["rows"] == 55).all()
    assert "55 of 60 rows" in findings.notes[0]


def test_a_prior_on_a_term_that_no_formula_has_is_refused(table):
    with pytest.raises(SettingsError, match="no term 'q'"):
        run(table, formula=["y ~ x", "y ~ 1"], prior={"coefficients": {"q": {"sd": 5}}})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"formula": "y ~ exec('1')"}, r"formula: .*not an allowed function.*\Z"),
        ({"formula": ["y ~ x", "y ~"]}, "formula.1: .*ends too soon"),
        ({"formula": ["y ~ x", "z ~ x"]}, "same response"),
        ({"weights": "open(x)"}, "weights: .*not an allowed function"),
        ({"original_scale": True}, "needs a logged response"),
        ({"figures": ["prior_predictive"]}, "needs proper priors"),
        ({"predict": [{"xx": 1}]}, "no value for 'x'"),
        ({"prior": {"coefficients": "ridge", "sigma": PROPER["sigma"]}}, "with ridge"),
    ],
)
def test_settings_are_checked_without_data(given, words):
    with pytest.raises(SettingsError, match=words):
        parse(RegressionStudy, {"data": "d.csv", "formula": "y ~ x", **given})


def test_settings_need_no_numeric_library():
    code = (
        "import sys; from conjura.regression.settings import RegressionStudy as S;"
        "s = S(data='d.csv', formula='y ~ log(x)', prior='ridge'); s.outputs(); s.columns();"
        "assert not {'numpy', 'formulaic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "prior",
    ["ridge", {"sigma": 4}, {"coefficients": "zellner"}, {"coefficients": {"x": "flat"}}, PROPER],
)
def test_the_schema_takes_every_form_of_a_prior(prior):
    jsonschema = pytest.importorskip("jsonschema")
    given = {"data": "d.csv", "formula": "y ~ x", "prior": prior}
    parse(RegressionStudy, given)
    jsonschema.validate(given, RegressionStudy.model_json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            given | {"prior": {"sigma": "wide"}}, RegressionStudy.model_json_schema()
        )


def test_the_report_does_not_take_leverage_or_a_survey_for_unequal_spread(table):
    x = np.append(np.linspace(0, 1, 19), 4)
    remote = pd.DataFrame({"x": x, "y": np.append(np.resize([1, -1], 19), 3)})
    assert "rows that have high leverage" in run(remote, formula="y ~ x").trust
    assert "the survey's design" in run(table, formula="y ~ x", sampling_weights="x").trust


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
@pytest.mark.parametrize("switch", ["flag", "I(x > 5)"])
def test_an_empty_cell_of_a_boolean_is_fitted_and_drawn(table, switch, family):
    is_empty = (table["g $"] == "c") & (table["flag"] if switch == "flag" else table["x"] > 5)
    formula = f"y ~ x + `g $` * {switch}"
    findings = run(table[~is_empty], formula=formula, family=family, figures=["effects"])
    assert any("No row has" in note for note in findings.notes)
    assert image(findings.charts["effects"], "svg").count(b"<path") > 2
