"""Nothing private reaches the report, the manifest, the crate or a deposit, in any kind of study.

Whatever must stay private has the word "secret" in it: the cells and names of unused columns, the
lines around the table, and the folder that the data are in.
"""

import base64
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from conjura.pipeline.config.kinds import KINDS
from tests.workflow.folder import Folder

DATA = "../secret-folder/people.csv"
LINE = {"kind": "regression", "formula": "y ~ age", "figures": [], "predict": DATA}
STUDIES = {
    "regression": LINE | {"figures": ["effects", "predictive"]},
    "asked": LINE | {"show_rows": ["predictions"]},
    "mapped": LINE,
    "forecast": {"kind": "forecast", "time": "day", "value": "y", "horizon": 2, "lags": 1}
    | {"holdout": 3, "backtest": 2},
    "proportion": {"kind": "proportion", "value": "member", "success": "yes"},
    "mean": {"kind": "mean", "value": "y", "by": "member"},
    "rate": {"kind": "rate", "counts": "age"},
    "classification": {"kind": "classification", "value": "member", "predict": DATA},
    "imputation": {"kind": "imputation", "m": 2, "formula": "y ~ bmi", "ignore": ["ward", "day"]}
    | {"predict": "new.csv", "apply": DATA, "write": ["completed", "long", "imputer"]},
    "description": {"kind": "description", "data": "plain.csv", "by": "member"},
    "joint": {"kind": "joint", "equations": [{"formula": "bmi ~ age"}], "iterations": 200},
}
STUDIES["classification"]["predictors"] = ["age", "y"]
THESIS = """
about: One table of rows.
published: config/published.csv
sources: {}
chapters:
  - title: Results
    sections:
      - title: Predictions
        items: [{number: table-1.1, study: mapped, name: predictions, caption: Each person.}]
"""
ROWS = {
    *(f"{name}/predictions" for name in ("regression", "asked", "mapped")),
    *("classification/predictions", "forecast/holdout", "forecast/baseline_holdout"),
    *(f"imputation/{name}" for name in ("predictions", "cells", "long", "applied", "imputer")),
    *("imputation/completed_01", "imputation/completed_02", "joint/first_rows", "joint/completed"),
}


def people():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"secret contact": [f"secret-{row}@example.org" for row in range(60)]})
    table.loc[3, "secret contact"] = "NA"  # which the reader notes
    table["ward"] = random.choice(["secret north", "secret south"], 60)
    table["day"] = pd.date_range("2024-01-01", periods=60)
    table["age"] = random.integers(20, 70, 60)
    table["member"] = random.choice(["yes", "no"], 60)
    table["y"] = (150 + table["age"] + random.normal(0, 9, 60)).round(2)
    table["bmi"] = np.where(random.random(60) < 0.2, np.nan, random.normal(26, 3, 60).round(1))
    return table


def leaks(content):
    """Each private word with its surroundings, also in the tables that a page carries."""
    carried = re.findall(rb"data:text/csv;base64,([\w+/=]+)", content)
    text = re.sub(rb"base64,[\w+/=]+", b"", content) + b"".join(map(base64.b64decode, carried))
    return re.findall(rb".{0,60}secret.{0,30}", text, re.I)


def unpacked(folder, name, *options):
    outcome = folder.call("pack", f"../{name}.zip", *options)
    with zipfile.ZipFile(folder / f"../{name}.zip") as archive:
        archive.extractall(folder.path.parent / "reviewer" / name)
    return Folder(folder.path.parent / "reviewer" / name), outcome


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("private") / "project")
    (folder / DATA).resolve().parent.mkdir()
    folder.write(
        DATA, f"A secret survey\n\n{people().to_csv(index=False)}\nSource: a secret file\n"
    )
    folder.write("new.csv", people().dropna().to_csv(index=False))
    folder.write("plain.csv", people().drop(columns="ward").to_csv(index=False))
    folder.write("config/thesis.yaml", THESIS)
    folder.write("config/published.csv", "quantity\n")
    studies = {name: {"data": DATA} | study for name, study in STUDIES.items()}
    studies["gallery"] = {"kind": "gallery", "show": ["priors"]}
    assert {study["kind"] for study in studies.values()} == set(KINDS)
    folder.configure(studies=studies, thesis="config/thesis.yaml", table_formats=["parquet"])
    folder.run()
    return folder


@pytest.fixture(scope="module")
def deposit(project):
    return unpacked(project, "deposit")


pytestmark = pytest.mark.xdist_group("privacy")


def test_no_file_of_a_deposit_holds_anything_private(deposit):
    files = [path for path in deposit[0].path.rglob("*") if path.is_file()]
    assert {"report.html", "manifest.json", "ro-crate-metadata.json"} < {f.name for f in files}
    texts = {
        str(file.relative_to(deposit[0].path)): pd.read_parquet(file).to_csv().encode()
        if file.suffix == ".parquet"
        else file.read_bytes()
        for file in files
    }
    assert {name: leaks(text)[:3] for name, text in texts.items() if leaks(text)} == {}


@pytest.mark.parametrize("name", ["manifest.json", "ro-crate-metadata.json"])
def test_nor_do_the_projects_own_records(project, name):
    assert leaks((project / "results" / name).read_bytes()) == []


@pytest.mark.parametrize("study", STUDIES)
def test_no_figure_is_drawn_from_anything_private(project, study):
    with zipfile.ZipFile(project / f"results/work/{study}/findings.zip") as findings:
        charts = [name for name in findings.namelist() if name.startswith("charts/")]
        assert [leak for name in charts for leak in leaks(findings.read(name))] == []


def test_pack_lists_what_it_withheld_and_the_rest_verifies(deposit):
    reviewer, packed = deposit
    withheld = set(re.findall("withheld: (.*)", packed.stdout))
    assert withheld == reviewer.manifest()["withheld"].keys()
    assert {"new.csv", "results/thesis/table-1.1.csv"} < withheld
    assert set(re.findall(r"withheld: results/studies/(.*)\.", packed.stdout)) == ROWS
    assert not any((reviewer / path).exists() for path in withheld)
    reviewer.call("verify")


@pytest.mark.parametrize(
    "name",
    ["regression/predictions", "imputation/completed_01", "imputation/long", "imputation/applied"],
)
def test_rows_stay_whole_in_results_as_csv_and_as_parquet(project, name):
    path = project / "results/studies" / name
    for table in (pd.read_csv(f"{path}.csv"), pd.read_parquet(f"{path}.parquet")):
        assert table["secret contact"][0] == "secret-0@example.org"


def test_the_report_shows_rows_only_where_asked(project):
    page = (project / "results/report.html").read_text()
    shown = set(re.findall(r"--force results/(?:studies/)?(\S+)\.csv", page))
    assert shown & {*ROWS, "thesis/table-1.1"} == {"asked/predictions", "thesis/table-1.1"}
    assert "show_rows: [predictions]" in page
    (carried,) = re.findall(
        r'download="asked-predictions.csv" href="data:text/csv;base64,(.*?)"', page
    )
    assert base64.b64decode(carried).startswith(b"age,y,mean")


def test_with_data_a_deposit_holds_the_rows(folder):
    folder.write("people.csv", people().to_csv(index=False))
    folder.configure(studies={"line": LINE | {"data": "people.csv", "predict": "people.csv"}})
    folder.run()
    reviewer, packed = unpacked(folder, "whole", "--with-data")
    assert "withheld" not in packed.text
    assert leaks((reviewer / "results/studies/line/predictions.csv").read_bytes())
    assert leaks((reviewer / "results/report.html").read_bytes()) == []


def test_an_error_is_told_to_the_user_and_not_published(folder):
    table = people().astype({"y": object})
    table.loc[5, "y"] = "secret"
    folder.write("people.csv", table.to_csv(index=False))
    shops = pd.DataFrame({"shop": np.repeat(["a", "b"], 30), "t": [*range(30)] * 2})
    shops["y"] = [*np.sin(np.arange(59)), -7.654321]
    folder.write("shops.csv", shops.to_csv(index=False))
    forecast = {"kind": "forecast", "time": "t", "value": "y", "by": "shop", "horizon": 1}
    folder.configure(
        studies={
            "cell": {"kind": "mean", "data": "people.csv", "value": "y"},
            "path": {"kind": "mean", "data": "../secret-folder/absent.csv", "value": "y"},
            "part": forecast | {"data": "shops.csv", "bounds": [-2, 2], "lags": 1},
        }
    )
    run = folder.run(status=1)
    assert "'secret'" in run.stderr
    assert "secret-folder" in run.stderr
    for name in ("report.html", "manifest.json", "ro-crate-metadata.json"):
        assert leaks((folder / "results" / name).read_bytes()) == []
    page = (folder / "results/report.html").read_text()
    assert "logs/studies/cell/fit.log" in page
    assert "has no forecast" in page
    assert "7.65" not in page + (folder / "results/studies/part/series.csv").read_text()
