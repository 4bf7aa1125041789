import getpass
import hashlib
import json
import shutil
import socket
import subprocess
import zipfile

import pytest
from rocrate.rocrate import ROCrate

from tests.workflow.folder import LENGTHS, WITHOUT_POSIX, Folder, hooked

TABLE = "results/studies/fish/posterior.csv"


def forge(folder, old, new):
    """Change a table and its record together, as only a rebuild can notice."""
    folder.edit(TABLE, old, new)
    before = folder.manifest()["outputs"][TABLE]["sha256"]
    folder.edit("results/manifest.json", before, folder.hashes()[TABLE])


def test_the_manifest_records_every_output_and_nothing_of_the_machine(reference_build):
    manifest, files = reference_build.manifest(), reference_build.hashes()
    del files["results/manifest.json"]
    assert manifest["version"] == 1
    assert {path: record["sha256"] for path, record in manifest["outputs"].items()} == files
    clean = manifest["outputs"]["results/work/fish/clean.zip"]
    assert clean["inputs"] == {"data/fish.csv": hashlib.sha256(LENGTHS.encode()).hexdigest()}
    fit = manifest["outputs"]["results/work/coin/numbers.zip"]
    assert (fit["rule"], fit["seed"], fit["settings"]["successes"]) == ("fit", 0, 26)
    assert {"python", "numpy", "scipy"} <= fit["packages"].keys()
    for name in ("manifest.json", "ro-crate-metadata.json", "report.html"):
        text = (reference_build / f"results/{name}").read_text()
        assert str(reference_build.path.parent) not in text
        assert f'"{getpass.getuser()}"' not in text
        assert f'"{socket.gethostname()}"' not in text


def test_an_absolute_path_is_not_published_and_the_commit_is(folder, tmp_path):
    data = tmp_path / "someone's home" / "fish.csv"
    data.parent.mkdir()
    data.write_text(LENGTHS)
    folder.configure(studies={"fish": {"kind": "mean", "data": str(data), "value": "length"}})
    git = ["git", "-C", folder.path, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    folder.run()
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert folder.manifest()["outputs"][TABLE]["commit"] == commit
    assert not any(b"s home" in (folder / path).read_bytes() for path in folder.hashes())
    folder.call("verify")


def test_verify_reads_the_config_of_the_last_run_wherever_it_is(built, tmp_path):
    outside = Folder(tmp_path)
    shutil.copy(built / "config/config.yaml", outside / "other.yaml")
    outside.edit("other.yaml", "data/fish.csv", str(shutil.copy(built / "data/fish.csv", tmp_path)))
    built.run("--configfile", outside / "other.yaml", "--config", "title=Mine")
    built.call("verify")
    outside.edit("other.yaml", "successes: 26", "successes: 27")
    assert "settings changed: successes" in built.call("verify", status=1).stdout


def test_a_run_with_nothing_to_rebuild_still_records_its_config(built, tmp_path):
    shutil.copy(built / "config/config.yaml", built / "other.yaml")
    built.run("--configfile", "other.yaml")
    linked = shutil.move(built / "config/config.yaml", tmp_path / "linked.yaml")
    (built / "config/config.yaml").symlink_to(linked)
    assert built.run().studies == set()
    built.edit("config/config.yaml", "successes: 26", "successes: 27")
    built.call("verify", status=1)


def test_a_partial_run_forgets_no_missing_result_and_loses_no_edit(built):
    (built / "results/report.html").unlink()
    built.write("results/ro-crate-metadata.json", "my authors")
    for edit in ("first", "second"):
        built.write("results/studies/coin/posterior.csv", edit)
        built.run("results/studies/coin/posterior.csv")
    kept = {path.read_text() for path in (built / "logs/set-aside").rglob("*.*")}
    assert kept == {"first", "second", "my authors"}
    assert "missing: results/report.html" in built.call("verify", status=1).stdout


def test_an_unused_absolute_path_is_not_packed(built):
    built.edit(
        "config/config.yaml", "studies:", "datasets: {old: {path: /home/me/a.csv}}\nstudies:"
    )
    assert "absolute path" in built.call("pack", status=1).stderr


def test_trace_leads_back_to_the_data(reference_build):
    link = json.loads(reference_build.call("trace", TABLE, "--format", "json").stdout)
    (described,) = link["inputs"]
    cleaned, fitted = described["inputs"]
    rules = [one["rule"] for one in (link, described, fitted, cleaned)]
    assert rules == ["table", "describe", "fit", "clean"]
    (link,) = cleaned["inputs"]
    assert link["sha256"] == hashlib.sha256(LENGTHS.encode()).hexdigest()
    assert TABLE in reference_build.call("trace", TABLE.replace("rior", "ior"), status=1).stderr


def test_a_copy_without_dates_or_snakemakes_records_verifies_and_rebuilds(
    reference_build, tmp_path
):
    ignore = shutil.ignore_patterns(".snakemake", "logs")
    shutil.copytree(
        reference_build.path, tmp_path / "copy", ignore=ignore, copy_function=shutil.copy
    )
    run = Folder(tmp_path / "copy").call("verify", "--rebuild", env=hooked(tmp_path, WITHOUT_POSIX))
    assert "byte for byte" in run.stdout
    assert ", 0 different" in run.stdout
    assert run.written == set()


def test_a_rebuild_names_the_number_that_was_forged(built):
    forge(built, ",33,", ",33.0000000001,")
    built.call("verify")
    moved = built.call("verify", "--rebuild", status=1).stdout
    assert f"differs: {TABLE}" in moved
    assert "mean: 33.0000000001 became 33" in moved


def test_another_environment_is_held_to_the_tolerance(built):
    forge(built, ",33,", ",33.0000000001,")
    built.edit("results/manifest.json", '"numpy": "', '"numpy": "0.')
    assert "1 table within a relative 1e-06" in built.call("verify", "--rebuild").stdout


def test_the_crate_opens_and_lists_every_output(reference_build):
    crate = ROCrate(reference_build / "results")
    listed = {f"results/{entity.id}": entity["sha256"] for entity in crate.data_entities}
    assert listed == reference_build.hashes(".csv", ".png", ".zip", ".html", ".txt")
    assert len(crate.get_by_type("CreateAction")) == len(listed)
    assert crate.metadata["conformsTo"] == "https://w3id.org/ro/crate/1.1"


@pytest.mark.parametrize("with_data", [False, True])
def test_an_archive_verifies_elsewhere_and_holds_data_only_on_request(built, tmp_path, with_data):
    built.write("secrets.txt", "mine")
    built.call("pack", "deposit.zip", *["--with-data"] * with_data)
    with zipfile.ZipFile(built / "deposit.zip") as archive:
        archive.extractall(tmp_path / "reviewer")
        names = [name for name in archive.namelist() if "ro-crate" not in name]
        packed = {name: hashlib.sha256(archive.read(name)).hexdigest() for name in names}
    crate = ROCrate(built / "deposit.zip")
    assert {entity.id: entity["sha256"] for entity in crate.data_entities} == packed
    reviewer = Folder(tmp_path / "reviewer")
    assert (reviewer / "data/fish.csv").exists() == with_data
    assert (reviewer / "results/work/fish/clean.zip").exists() == with_data
    assert not (reviewer / "secrets.txt").exists()
    reviewer.call("verify")
    reviewer.edit(TABLE, ",33,", ",34,")
    assert f"edited: {TABLE}" in reviewer.call("verify", status=1).stdout
    assert "Cannot pack" in reviewer.call("pack", status=1).stderr
    if not with_data:
        assert "data/fish.csv was withheld" in reviewer.run(status=1).stderr
        assert (reviewer / "results/studies/fish/posteriors.png").exists()


@pytest.mark.parametrize(
    ("text", "named"), [("{", "is damaged"), ('{"version": 2}', "Upgrade"), (None, "There is no")]
)
def test_a_manifest_that_cannot_be_read_is_explained(folder, text, named):
    if text:
        folder.write("results/manifest.json", text)
    assert named in folder.call("verify", status=1).stderr


@pytest.mark.parametrize(
    ("option", "shown"), [("--dag", "digraph"), ("--summary", TABLE), ("--lint", "good condition")]
)
def test_snakemakes_own_views_work(built, option, shown):
    run = built.run(option)
    assert shown in run.text
    assert run.written == set()


def test_a_config_in_utf_16_is_packed_without_its_credentials(built):
    config = built / "config/config.yaml"
    config.write_text(f"# https://me:hunter2@example.org/a\n{config.read_text()}", "utf-16")
    built.call("pack")
    with zipfile.ZipFile(built / "project.zip") as archive:
        assert "# https://example.org/a\n" in archive.read("config/config.yaml").decode()
