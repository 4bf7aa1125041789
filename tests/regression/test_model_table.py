import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import conjura as cj
from conjura.cli.main import main
from conjura.core.errors import SettingsError
from conjura.data.examples import read_example
from conjura.display.typeset import latex_text
from conjura.pipeline.in_process import run_study
from conjura.regression.settings import RegressionStudy
from conjura.study.stored_frames import decode_frame


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=1200), "g": np.tile(list("abc"), 400)})
    rows["school"] = np.repeat(range(40), 30)
    rows["y"] = 1 - 2 * rows["x"] + (rows["g"] == "b") + rng.normal(size=1200)
    return rows.assign(passed=rng.random(1200) < 1 / (1 + np.exp(-rows["x"])))


@pytest.fixture(scope="module")
def fits(table):
    return {
        "(1)": cj.regress("y ~ x", table, errors="iid"),
        "(2)": cj.regress("y ~ g + x", table, cluster="school"),
    }


def numbers_in(cell):
    return [float(one) for one in re.findall(r"-?[\d.]+", cell)]


def test_cells_are_those_of_least_squares(table, fits):
    shown, ols = cj.model_table(fits, level=0.9), smf.ols("y ~ x", table).fit()
    assert list(shown.columns) == ["(1)", "(2)"]
    assert list(shown.index[:5]) == ["Intercept", "x", "g[T.b]", "g[T.c]", "sigma"]
    expected = [ols.params["x"], *ols.conf_int(0.1).loc["x"]]
    assert shown.loc["x", "(1)"] == "{:.3f} ({:.3f} to {:.3f})".format(*expected)
    assert shown.numbers.loc[("(1)", "x")].tolist() == pytest.approx(expected)
    assert shown.loc[["g[T.b]", "Response", "Rows"], "(1)"].tolist() == ["", "y", "1,200"]
    assert float(shown.loc["R²", "(1)"]) == pytest.approx(ols.rsquared, abs=0.005)
    assert "school" in shown.loc["Errors", "(2)"]
    assert "90% credible" in str(shown)


def test_ratios_are_given_only_where_they_mean_something(table, fits):
    models = [fits["(1)"], cj.regress("passed ~ x + (1 | school)", table)]
    shown = cj.model_table(models, ratios=True)
    logit = smf.logit("passed ~ x", table.astype({"passed": int})).fit(disp=0)
    expected = np.exp([logit.params["x"], *logit.conf_int().loc["x"]])
    assert numbers_in(shown.loc["x", "(2)"]) == pytest.approx(expected, rel=0.02)
    assert shown.loc["Shown as"].tolist() == ["coefficient", "odds ratio"]
    plain = cj.model_table(models)
    assert shown.loc["x", "(1)"] == plain.loc["x", "(1)"]
    assert shown.loc["sd(Intercept | school)", "(2)"] == plain.loc["sd(Intercept | school)", "(2)"]
    assert list(plain.index[-5:]) == ["Rows", "Family", "Groups: school", "R²", "Errors"]


def test_pooled_and_loaded_fits_have_columns_too(table, fits, tmp_path):
    fits["(2)"].save(tmp_path / "fit.json")
    holed = table[["x", "y"]].head(60).assign(x=lambda rows: rows["x"].mask(rows.index < 9))
    pooled = cj.impute(holed, m=3).regress("y ~ x")
    shown = cj.model_table({"pooled": pooled, "loaded": cj.load(tmp_path / "fit.json")})
    assert (
        shown["loaded"].to_dict().items() >= cj.model_table([fits["(2)"]])["(1)"].to_dict().items()
    )
    expected = pooled.summary().loc["x", ["mean", "lower", "upper"]]
    assert numbers_in(shown.loc["x", "pooled"]) == pytest.approx(list(expected), abs=0.006)


def test_terms_are_chosen_and_labelled(fits):
    shown = cj.model_table(fits, terms=["g", "x"], labels={"g": "Diet", "y": "Gain"}, decimals=1)
    assert list(shown.index[:4]) == ["Diet: b", "Diet: c", "x", "Response"]
    assert shown.loc[["x", "Response"], "(2)"].tolist() == ["-2.0 (-2.1 to -2.0)", "Gain"]
    assert "not shown" in shown.note


def test_labels_reach_the_rows_of_groups():
    firms = read_example("grunfeld")
    fit = cj.regress("invest ~ value + (1 + value | firm)", firms)
    assert list(cj.model_table([fit], labels={"value": "Worth", "firm": "Firm"}).index[2:5]) == [
        "sd(Intercept | Firm)",
        "sd(Worth | Firm)",
        "cor(Intercept, Worth | Firm)",
    ]
    assert "Groups: Firm" in cj.model_table([fit], labels={"firm": "Firm"}).index


def test_many_models_get_their_intervals_on_a_second_line(fits):
    lines = cj.model_table([fits["(1)"]] * 4, terms=["x"], decimals=0).to_latex().splitlines()
    assert lines[4:7] == [
        "x" + " & $-$2" * 4 + r" \\",
        " & ($-$2 to $-$2)" * 4 + r" \\",
        r"\midrule",
    ]


def test_wrong_arguments_are_named(fits):
    for arguments, message in [
        ({"models": {"a": "y ~ x"}}, "The model 'a' is a str"),
        ({"models": []}, "one fitted model or more"),
        ({"models": fits, "terms": ["X"]}, "Did you mean 'x'"),
        ({"models": fits, "ratios": True}, "none has ratios"),
    ]:
        with pytest.raises(SettingsError, match=message):
            cj.model_table(**arguments)


def test_a_study_and_the_command_give_the_same_table(table, tmp_path, capsys):
    formulas = ["passed ~ x", "passed ~ x + g"]
    expected = cj.model_table([cj.regress(one, table) for one in formulas], ratios=True)
    settings = RegressionStudy(
        data="t.csv", formula=formulas, model_table={"ratios": True}, figures=[], baseline=False
    )
    stored = run_study(settings, {"data": table}).tables["model_table"]
    assert latex_text(decode_frame(stored.frame.to_parquet())) == expected.to_latex()
    assert "(2) is passed ~ x + g" in stored.caption
    table.to_parquet(file := tmp_path / "t.parquet")
    options = ["--compare", formulas[1], "--model-table", "ratios: true", "--format", "md"]
    assert main(["regress", str(file), formulas[0], *options]) == 0
    assert capsys.readouterr().out == expected.to_markdown()
