import json

import jsonschema
import numpy as np
import pandas as pd
import pytest
import yaml

from conjura.cli.main import main
from conjura.core.columns import require_used
from conjura.data.load import load
from conjura.data.settings import resolve
from conjura.pipeline.config.project import parse_project


def init(folder, *options):
    """The new project's config, once each study has been checked against its data."""
    assert main(["init", str(folder), *map(str, options)]) == 0
    config = yaml.safe_load((folder / "config/config.yaml").read_text("utf-8"))
    jsonschema.validate(config, json.loads((folder / "config/schema.json").read_text("utf-8")))
    project = parse_project(config)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for study in project.studies.values() if "--thesis" not in options else ():
            require_used(load(resolve(study.data, project.datasets))[0], study.columns())
    return config


def test_the_sample_has_each_kind_of_study_and_no_thesis(tmp_path):
    config = init(tmp_path / "my study's dữ liệu")
    kinds = {study["kind"] for study in config["studies"].values()}
    assert (kinds, "thesis" in config) == ({"regression", "forecast", "imputation"}, False)


def test_the_thesis_project_is_whole(tmp_path):
    assert (tmp_path / init(tmp_path, "--thesis")["thesis"]).is_file()


def test_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/co2.csv").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "data/co2.csv" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40).round(3)
    return pd.DataFrame(
        {
            "User_ID": range(40),
            "owner's: #price": x,
            "twice": 2 * x,
            "on": rng.choice(["a", "b"], 40),
            "y": (x + rng.normal(size=40)).round(3),
        }
    )


def drafted(table, folder, *options):
    (folder / "data").mkdir()
    table.to_csv(file := folder / "data/my: file.csv", index=False)
    return init(folder, "--data", file, *options)


def test_a_draft_leaves_out_identifiers_and_dependent_columns(table, tmp_path):
    (study,) = drafted(table, tmp_path)["studies"].values()
    assert (study["kind"], study["formula"]) == ("regression", 'y ~ Q("owner\'s: #price") + on')


def test_a_draft_imputes_what_a_code_leaves_blank(table, tmp_path):
    table.loc[:3, "owner's: #price"] = -999
    del table["twice"]
    config = drafted(table, tmp_path, "--na", "-999")
    assert (list(config["studies"]), config["datasets"]["table"]["na"]) == (
        ["imputation"],
        ["-999"],
    )


def test_a_draft_finds_the_series(table, tmp_path):
    table["month"] = np.tile(pd.date_range("2020-01-01", periods=20, freq="MS"), 2)
    table["on"] = np.repeat(["a", "b"], 20)
    study = drafted(table, tmp_path)["studies"]["forecast"]
    assert (study["time"], study["by"], study["horizon"]) == ("month", "on", 12)


def test_a_draft_finds_series_whose_steps_are_numbered(table, tmp_path):
    table["t"], table["on"] = np.tile(np.arange(1, 21), 2), np.repeat(["a", "b"], 20)
    study = drafted(table, tmp_path)["studies"]["forecast"]
    assert (study["time"], study["by"]) == ("t", "on")


def test_a_doubtful_cell_is_quoted_on_screen_and_not_in_the_config(tmp_path, capsys):
    weights = ["ask Mrs Lan" if row == 7 else 50 + row % 13 for row in range(60)]
    pd.DataFrame({"weight": weights, "age": np.arange(60) % 17}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert main(["init", str(tmp_path / "project"), "--data", str(tmp_path / "t.csv")]) == 0
    config = (tmp_path / "project/config/config.yaml").read_text("utf-8")
    assert "Mrs Lan" in capsys.readouterr().err
    assert "Mrs Lan" not in config
    assert "'weight': in doubt" in config
