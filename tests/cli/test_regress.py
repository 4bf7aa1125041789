import io
from pathlib import Path

import pandas as pd
import pytest

import conjura as cj
from conjura.cli.main import main


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("five.csv").write_text("x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n")
    Path("six.csv").write_text("x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n6,-200\n")
    Path("new.csv").write_text("id,x\nfirst,3\nfar,30\n")


def run(capsys, *arguments):
    status, (out, err) = main(["regress", *arguments]), capsys.readouterr()
    return pd.read_csv(io.StringIO(out), index_col=0) if status == 0 else None, err


def test_the_posterior_goes_to_stdout_and_the_checks_to_stderr(capsys):
    table, err = run(capsys, "five.csv", "y ~ x", "--save", "fit.json")
    assert list(table.columns) == ["mean", "sd", "lower", "upper"]
    assert table["mean"][["Intercept", "x"]].tolist() == pytest.approx([2.2, 0.6])
    assert "Too few rows" in err
    assert cj.load("fit.json").rows == 5


def test_predictions_keep_their_rows_and_name_their_intervals(capsys):
    table, err = run(capsys, "five.csv", "y ~ x", "--predict", "new.csv")
    assert table.loc["first", "upper"] == pytest.approx(7.118, abs=1e-3)
    assert "new observation with probability 95%" in err
    assert "extrapolates for 1 of 2" in err


def test_blanks_stop_the_command_unless_dropping_is_asked_for(capsys):
    table, err = run(capsys, "six.csv", "y ~ x", "--na", "-200")
    assert table is None
    assert "--missing drop" in err
    table, err = run(capsys, "six.csv", "y ~ x", "--na", "-200", "--missing", "drop")
    assert table["mean"]["x"] == pytest.approx(0.6)
    assert "5 of 6 rows" in err


def test_a_prior_is_written_as_in_a_config(capsys):
    prior = "{coefficients: {x: {mean: 0, sd: 1}}, sigma: 1}"
    table, _ = run(capsys, "five.csv", "y ~ x", "--prior", prior, "--contrast", "x > 0")
    assert table.loc["x > 0", "mean"] == pytest.approx(6 / 11)


def test_formulas_are_ranked(capsys):
    table, _ = run(capsys, "five.csv", "y ~ x", "--compare", "y ~ 1")
    assert sorted(table.index) == ["y ~ 1", "y ~ x"]
    assert table["elpd_diff"].iloc[0] == 0 > table["elpd_diff"].iloc[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["y ~ xx"], "Did you mean 'x'"),
        (["y ~ x", "--prior", "{a: ["], "Correct the YAML"),
        (["y ~ x", "--show", "predictions"], "needs --predict"),
        (["y ~ x", "--predict", "new.csv", "--contrast", "x"], "Choose with --show"),
        (["y ~ x", "--save", "./five.csv"], "would overwrite"),
        (["y ~ x", "--level", "95"], "level"),
    ],
)
def test_a_mistake_gets_a_message(capsys, arguments, words):
    table, err = run(capsys, "five.csv", *arguments)
    assert table is None
    assert words in err
