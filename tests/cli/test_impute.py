from pathlib import Path

import pandas as pd
import pytest

from conjura.cli.folder import RECORD
from conjura.cli.main import main

PHONES = [f"+141555501{row:02}" for row in range(30)]
CODES = ["008.5", "010.0", "250.00"] * 10


@pytest.fixture(autouse=True)
def _file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = [None if row % 7 == 0 else row * 17 % 11 + row / 2 for row in range(30)]
    table = pd.DataFrame({"phone": PHONES, "code": CODES, "x": range(30), "y": y})
    table.to_csv("data.csv", index=False)


def impute(*options):
    quick = ["--m", "2", "--iterations", "2", "--ignore", "phone", "--ignore", "code"]
    return main(["impute", "data.csv", *([] if "--imputer" in options else quick), *options])


def test_unused_columns_come_back_as_typed():
    assert impute("--out", "out", "--save", "imputer.json") == 0
    assert impute("--out", "more", "--imputer", "imputer.json") == 0
    for name, copies in [("out/completed_02", 1), ("out/long", 3), ("more/completed_01", 1)]:
        written = pd.read_csv(f"{name}.csv", dtype=str)
        assert written["phone"].str.lstrip("'").tolist() == PHONES * copies
        assert written["code"].tolist() == CODES * copies


def test_parquet_holds_the_same_tables_and_replaces_the_earlier_run():
    assert impute("--out", "out") == 0
    names = {path.stem for path in Path("out").glob("*.csv")}
    filled = pd.read_csv("out/completed_01.csv")["y"]
    assert impute("--out", "out", "--format", "parquet") == 0
    assert {path.name for path in Path("out").glob("[!.]*")} == {f"{n}.parquet" for n in names}
    written = pd.read_parquet("out/completed_01.parquet")
    assert (written["phone"].tolist(), written["y"].tolist()) == (PHONES, filled.tolist())
    assert impute("--format", "parquet") == 1


@pytest.mark.parametrize(
    ("options", "mine"),
    [
        (["--save", "notes.json"], "notes.json"),
        (["--out", "."], "long.csv"),
        (["--out", "."], RECORD),
        (["--out", ".", "--format", "parquet"], "completed_09.parquet"),
    ],
)
def test_a_file_of_the_users_is_left_and_nothing_is_written(options, mine, capsys):
    Path(mine).write_text("mine")
    assert impute(*options) == 1
    assert mine in capsys.readouterr().err
    assert Path(mine).read_text() == "mine"
    assert {path.name for path in Path().iterdir()} == {"data.csv", mine}
