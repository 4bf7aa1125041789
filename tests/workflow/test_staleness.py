import os
import shutil
from importlib import metadata

import pandas as pd
import pytest

from tests.workflow.folder import CHECKOUT


def posterior_mean(folder, study):
    return pd.read_csv(folder / f"results/studies/{study}/posterior.csv")["mean"][0]


def test_a_changed_prior_rebuilds_that_study_and_the_report_and_then_nothing(built):
    built.edit("config/config.yaml", "trials: 100", "trials: 100\n    prior: {alpha: 4, beta: 6}")
    assert "stale: results/studies/coin/posterior.csv" in built.call("verify", status=1).stdout
    rerun = built.run()
    assert rerun.studies == {"coin"}
    assert "results/report.html" in rerun.written
    assert posterior_mean(built, "coin") == pytest.approx(30 / 110)
    assert built.run().written == set()


def test_older_data_of_the_same_size_refit_even_without_snakemakes_own_records(built):
    shutil.rmtree(built / ".snakemake")
    built.edit("data/fish.csv", "30,a", "35,a")
    os.utime(built / "data/fish.csv", (1e9, 1e9))
    assert "edited: data/fish.csv" in built.call("verify", status=1).stdout
    assert built.run().studies == {"fish"}
    assert posterior_mean(built, "fish") == pytest.approx(34)


def test_touching_files_reruns_no_fit(built):
    for name in ("data/fish.csv", "config/config.yaml", "results/work/fish/clean.zip"):
        (built / name).touch()
    assert built.run().studies == set()


@pytest.mark.parametrize(
    ("module", "rules"),
    [
        ("pipeline/jobs/figure.py", {"figure"}),
        ("foundations/estimation/words.py", {"describe", "table", "figure"}),
    ],
)
def test_changed_code_reruns_just_what_imports_it(built, tmp_path, module, rules):
    for name in ("workflow", "profiles"):
        shutil.copytree(CHECKOUT / name, tmp_path / "code" / name)
    shutil.copy(CHECKOUT / "Snakefile", tmp_path / "code")
    with (tmp_path / "code/workflow/conjura" / module).open("a") as code:
        code.write("# changed\n")
    rerun = built.run(env={"PYTHONPATH": str(tmp_path / "code/workflow")})
    records = built.manifest()["outputs"]
    assert {records[path]["rule"] for path in rerun.written if path.count("/") > 1} == rules


def test_a_label_is_redrawn_without_a_refit(built):
    built.edit("config/config.yaml", "value: length", "value: length\n    labels: {length: cm}")
    work = {path for path in built.run().written if path.startswith("results/work")}
    assert work == {"results/work/fish/findings.zip"}


def test_another_version_of_a_numeric_library_refits(built, tmp_path):
    info = tmp_path / "site/scipy-9.9.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 9.9\n")
    newer = {"PYTHONPATH": f"{info.parent}:{os.environ.get('PYTHONPATH', '')}"}
    reason = f"scipy went from {metadata.version('scipy')} to 9.9"
    assert reason in built.call("verify", status=1, env=newer).stdout
    rerun = built.run(env=newer)
    assert "results/work/fish/numbers.zip" in rerun.written
    assert "results/work/fish/clean.zip" not in rerun.written


def test_an_edited_result_is_rebuilt_and_the_edit_is_kept_aside(built, reference_build):
    table = "results/studies/fish/posterior.csv"
    built.write(table, "my edit")
    built.write("results/studies/fish/notes.txt", "mine")
    (built / "results/studies/coin/posteriors.png").unlink()
    faults = built.call("verify", status=1).stdout
    assert f"edited: {table}" in faults
    assert "unrecorded: results/studies/fish/notes.txt" in faults
    assert "missing: results/studies/coin/posteriors.png" in faults
    built.run()
    kinds = (".csv", ".png", ".html")
    assert built.hashes(*kinds) == reference_build.hashes(*kinds)
    assert (built / f"logs/set-aside/{table}").read_text() == "my edit"
    assert (built / "results/studies/fish/notes.txt").read_text() == "mine"


def test_a_study_that_left_the_config_leaves_the_report_and_keeps_its_files(built):
    built.configure(studies={"fish": {"kind": "mean", "data": "data/fish.csv", "value": "length"}})
    assert built.run().studies == set()
    assert "coin" not in (built / "results/report.html").read_text().split("<main>")[0]
    assert "left over: results/studies/coin/posterior.csv" in built.call("verify", status=1).stdout
    for kind in ("studies", "work"):
        shutil.rmtree(built / f"results/{kind}/coin")
    built.call("verify")


def test_a_format_built_once_by_its_path_is_kept_up_to_date(built):
    extras = ["results/studies/coin/posteriors.pdf", "results/studies/coin/posterior.tex"]
    built.run(*extras)
    assert (built / extras[0]).read_bytes().startswith(b"%PDF")
    assert set(extras) <= built.manifest()["outputs"].keys()
    built.edit("config/config.yaml", "successes: 26", "successes: 50")
    assert set(extras) <= built.run().written
    assert "0.5000" in (built / extras[1]).read_text()
    (built / extras[0]).unlink()
    assert extras[0] not in built.run().written
    built.call("verify")


def test_deleting_all_output_sets_an_edited_result_aside_first(built):
    edited = ["results/studies/fish/posterior.csv", "results/ro-crate-metadata.json"]
    for path in edited:
        built.write(path, "my edit")
    built.run("--delete-all-output", "--dry-run")
    assert not (built / "logs/set-aside").exists()
    built.run("--delete-all-output")
    assert built.hashes() == {}
    kept = built / "logs/set-aside"
    assert {str(path.relative_to(kept)): path.read_text() for path in kept.rglob("*.*")} == (
        dict.fromkeys(edited, "my edit")
    )
