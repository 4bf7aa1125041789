"""What earlier releases stored still opens."""

import json
import shutil

import pandas as pd
import pytest

import conjura as cj
from tests.workflow.folder import Folder


@pytest.fixture(scope="module", params=["0.1.0"])
def release(shared, request):
    return shared / "releases" / request.param


@pytest.fixture
def project(release, tmp_path):
    folder = Folder(tmp_path / "project")
    shutil.copytree(release / "project", folder.path, dirs_exist_ok=True)
    for path in [folder.path, *folder.path.rglob("*")]:
        path.chmod(0o755)
    return folder


@pytest.mark.parametrize("name", ["fit_prior", "fit_ridge", "fit_spline", "fit_weighted"])
def test_a_saved_fit_gives_its_numbers(release, name):
    expected = json.loads((release / "expected.json").read_text())[name]
    fit = cj.load(release / f"{name}.json")
    summary = fit.summary()
    assert list(summary.index) == list(expected["summary"])
    for term, values in expected["summary"].items():
        assert summary.loc[term, list(values)].to_dict() == pytest.approx(values, rel=1e-9)
    predicted = fit.predict(pd.read_csv(release / expected["data"]).head(3))
    for column, values in expected["first_three_predictions"].items():
        assert predicted[column].tolist() == pytest.approx(values, rel=1e-9)


def test_a_saved_imputer_fills_new_rows(release):
    columns = ["y1970", "y1990", "y2010"]
    whole = pd.read_csv(release / "project/data/fertility.csv")[columns].dropna()
    filled = cj.load(release / "imputer.json").apply(whole.assign(y1990=float("nan"))).complete(0)
    pd.testing.assert_frame_equal(filled[["y1970", "y2010"]], whole[["y1970", "y2010"]])
    assert filled["y1990"].notna().all()
    assert filled["y1990"].corr(whole["y1990"]) > 0.8


def test_stored_results_are_traced_to_their_data(project):
    link = project.call("trace", "results/studies/investment/total.csv", "--format", "json").stdout
    assert '"path": "data/grunfeld.csv"' in link
    assert "data/engel.csv" in project.call("trace", "results/studies/food/coefficients.png").stdout


def test_a_stored_project_runs_and_gives_its_posteriors_again(project, release):
    project.run()
    project.call("verify")
    for name in ("coin/posterior", "food/posterior", "food/predictions", "investment/posterior"):
        path = f"results/studies/{name}.csv"
        before, after = pd.read_csv(release / "project" / path), pd.read_csv(project / path)
        pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-9)


def test_a_stored_project_without_its_data_verifies_as_a_deposit(project):
    manifest = project.manifest()
    rows = {path: source["sha256"] for path, source in manifest["sources"].items()}
    rows |= {path: one["sha256"] for path, one in manifest["outputs"].items() if "/work/" in path}
    for path in rows:
        (project / path).unlink()
    project.write("results/manifest.json", json.dumps(manifest | {"withheld": rows}))
    project.call("verify")
    project.edit("config/config.yaml", "trials: 100", "trials: 100, threshold: 0.5")
    assert "settings changed: threshold" in project.call("verify", status=1).stdout
