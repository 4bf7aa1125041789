"""The study and the command."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.cli.main import main
from conjura.core.settings import parse
from conjura.display.tables import csv_text
from conjura.imputation.study_settings import ImputationStudy
from conjura.pipeline.in_process import run_study
from tests.benchmarks.accuracy_imputation import mixed


@pytest.fixture
def table():
    return mixed(np.random.default_rng(0), 120)[["y", "age", "size", "region"]]


def findings(table, **given):
    settings = parse(ImputationStudy, {"data": "d.csv", "m": 4, **given})
    inputs = {"data": table, "predict": table.dropna().head(3), "apply": table.head(9)}
    found = run_study(settings, inputs)
    assert list(found.tables) == settings.names("table")
    assert list(found.charts) == settings.names("figure")
    assert list(found.files) == settings.names("file")
    assert all(table.frame.to_parquet() for table in found.tables.values())
    return found


def texts(found):
    parts = {name: table.frame for name, table in found.tables.items()} | found.files
    return {name: one if isinstance(one, str) else csv_text(one) for name, one in parts.items()}


def test_unused_columns_are_carried_as_typed_and_named_nowhere_else(table):
    given = table.assign(secret=[None, *(f"note {k}" for k in range(119))], icd=8.5)
    cells = given.assign(icd="008.5")
    keys = {"formula": "y ~ age", "ignore": ["icd"], "apply": "a.csv", "predict": "p.csv"}
    settings = parse(ImputationStudy, {"data": "d.csv", "m": 2, "iterations": 2, **keys})
    found = run_study(settings, *(dict.fromkeys(settings.sources(), one) for one in (given, cells)))
    for output in settings.outputs():
        if output.form == "file" or output.name == "predictions":
            frame = found.files.get(output.name, found.tables["predictions"].frame)
            assert set(frame["icd"]) == {"008.5"}
    public = [
        found.tables[o.name]
        for o in settings.outputs()
        if o.name in found.tables and not o.holds_rows
    ]
    text = repr([found.answer, found.notes, found.warnings, found.charts, public, found.used])
    assert "secret" not in text
    assert "icd" not in text
    assert "1 unused column" in text


def test_a_failed_check_of_the_pooled_model_is_a_warning(table):
    curved = table.assign(y=table["y"] + 5 * table["age"] ** 2)
    checks = cj.impute(curved, m=4, formula="y ~ age + size").regress().checks()
    assert not checks["passed"]["curvature"]
    assert checks["finding"]["curvature"] in findings(curved, formula="y ~ age + size").warnings


def test_shards_change_no_byte(table):
    given = {"formula": "y ~ size * region", "predict": "p.csv", "apply": "a.csv", "iterations": 4}
    given["write"] = ["completed", "long", "imputer"]
    assert texts(findings(table, **given)) == texts(findings(table, shards=3, **given))


def test_shards_change_no_byte_when_the_chains_run_longer():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(900, 1)) + 0.2 * rng.normal(size=(900, 2)), columns=["a", "b"]
    )
    table.loc[30:464, "a"] = table.loc[465:, "b"] = np.nan
    whole = findings(table)
    assert "After 10 sweeps" not in whole.tables["convergence"].reading
    assert texts(whole) == texts(findings(table, shards=9))


def test_a_study_takes_the_options_of_a_regression_and_a_shift(table):
    given = table.assign(high=(table["y"] > 2) * 1, site=np.arange(120) // 6).drop(columns="y")
    asked = {"contrasts": ["size > 0"], "effects": ["size"], "means": ["region"], "iterations": 2}
    found = findings(
        given, formula="high ~ size + region", cluster="site", shift={"size": [-1, 1]}, **asked
    )
    fit = cj.impute(given, 4, 2, formula="high ~ size + region", cluster="site").regress()
    assert (fit.family, fit.cluster) == ("binomial", ["site"])
    assert found.tables["effects"].frame["sd"].tolist() == fit.effects("size")["sd"].tolist()
    assert found.tables["contrasts"].frame["probability"][0] == fit.probability("size > 0")
    assert len(found.tables["shifts"].frame) == 5 * 4


def test_table_without_blanks(table):
    assert "no blank to fill" in findings(table.dropna(), shards=2).answer


def test_no_complete_row(table):
    table.loc[::2, "y"] = table.loc[1::2, "age"] = np.nan
    found = findings(table, formula="y ~ age", iterations=2)
    assert found.tables["comparison"].frame["complete_mean"].isna().all()


def test_single_imputation(table):
    assert "posterior" not in findings(table, m=1).tables


@pytest.fixture
def run(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.to_csv("data.csv", index=False)

    def run(*arguments, file="data.csv"):
        quick = [] if "--imputer" in arguments else ["--iterations", "2"]
        return main(["impute", file, *quick, *arguments]), *capsys.readouterr()

    return run


def test_command_agrees_with_the_library(run):
    status, out, _ = run("--formula", "y ~ size", "--m", "4", "--seed", "3", "--format", "json")
    expected = cj.impute(cj.read_table("data.csv"), 4, 2, seed=3).regress("y ~ size").summary()
    assert status == 0
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(out)).set_index("term"), expected)


def test_command_prints_the_cells_by_default(run, table):
    options = [
        "--order",
        "region=west,east,north",
        "--method",
        "size=normal",
        "--bounds",
        "size=-9,",
    ]
    cells = pd.read_csv(io.StringIO(run(*options)[1]))
    assert cells.query("column == 'size'")["row"].tolist() == [
        *table.index[table["size"].isna()] + 1
    ]
    assert set(cells["mode"].dropna()) <= {"west", "east", "north"}


def test_out_replaces_only_its_own_files(run, tmp_path):
    out = tmp_path / "out"
    run("--m", "4", "--out", "out", "--formula", "y ~ size")
    (out / "notes.txt").write_text("mine")
    assert run("--m", "2", "--out", "out")[0] == 0
    assert sorted(path.name for path in out.glob("completed*")) == [
        "completed_01.csv",
        "completed_02.csv",
    ]
    assert not (out / "tests.csv").exists()
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["long.csv", "completed_02.csv", "completed_77.csv"])
def test_out_keeps_files_that_it_did_not_write(run, tmp_path, name):
    run("--m", "2", "--out", "out")
    (tmp_path / "out" / name).write_text("mine")
    status, _, error = run("--m", "1", "--out", "out")
    assert (status, (tmp_path / "out" / name).read_text()) == (1, "mine")
    assert name in error


def test_out_never_replaces_the_input(run):
    run("--m", "2", "--out", "out")
    status, _, error = run("--m", "1", "--out", "out", file="out/completed_02.csv")
    assert (status, "replace the input" in error) == (1, True)
    assert run("--out", "data.csv")[0] == 1


def test_saved_imputer(run, table):
    run("--m", "2", "--save", "imputer.json")
    assert run("--imputer", "imputer.json", "--out", "more")[0] == 0
    assert pd.read_csv("more/completed_02.csv").notna().to_numpy().sum() == table.size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--formula", "y ~ sise"], "Did you mean 'size'"),
        (["--bounds", "size"], "COLUMN=VALUE"),
        (["--bounds", "size=a,b"], "bounds.size"),
        (["--show", "tests"], "needs --formula"),
        (["--save", "./data.csv"], "would overwrite"),
        (["--m", "1", "--formula", "y ~ size"], "at least 2"),
    ],
)
def test_bad_options(run, arguments, message):
    status, out, error = run(*arguments)
    assert (status, out) == (1, "")
    assert message in error
