"""Runs in a container, on a shared server, and where the system lacks something."""

import ctypes
import os
import re
import time

import pytest

from conjura.pipeline.launch import snakemake_arguments
from tests.workflow.folder import LENGTHS, WITHOUT_POSIX, hooked

TABLE = "results/studies/fish/posterior.csv"
CLEAN = "results/work/fish/clean.zip"


def test_a_container_with_no_home_no_locks_and_data_dated_ahead(built, tmp_path):
    no_locks = "import fcntl\ndef flock(*_): raise OSError(37, 'No locks')\nfcntl.flock = flock"
    homeless = {"HOME": str(built / "data/fish.csv/home"), "XDG_CACHE_HOME": ""}
    built.write("data/fish.csv", LENGTHS + "39,b\n")
    os.utime(built / "data/fish.csv", (time.time() + 7200,) * 2)
    run = built.run(env=homeless | hooked(tmp_path, no_locks))
    assert TABLE in run.written
    assert run.stderr.startswith("Running")
    assert "Matplotlib" not in run.stderr
    assert not (built / ".snakemake/conjura.running").exists()
    assert built.run().written == set()


def test_a_user_whom_the_system_does_not_know(built, tmp_path, monkeypatch):
    for name in ("HOME", "LOGNAME", "USER", "LNAME", "USERNAME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    unknown = "import pwd\ndef getpwuid(uid): raise KeyError(uid)\npwd.getpwuid = getpwuid"
    assert TABLE in built.run("--force", TABLE, env=hooked(tmp_path, unknown)).written


def test_a_read_only_project_is_refused_in_a_line_and_still_verifies(built):
    def as_a_plain_user():
        if os.geteuid() == 0:
            ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)  # PR_CAPBSET_DROP of CAP_DAC_OVERRIDE

    folders = [built.path, *(path for path in built.path.rglob("*") if path.is_dir())]
    for folder in folders:
        folder.chmod(0o555)
    refusal = built.run(status=1, preexec_fn=as_a_plain_user).stderr
    assert re.fullmatch(r"Error: Cannot write to .* Copy the project .*\n", refusal)
    built.call("verify", preexec_fn=as_a_plain_user)
    built.call("trace", TABLE, preexec_fn=as_a_plain_user)


@pytest.mark.parametrize("target", ["all", TABLE])
def test_data_edited_during_a_run_are_named(built, tmp_path, target):
    edit_after_cleaning = (
        "import sys\n"
        "def edit(event, arguments):\n"
        "    if event == 'os.rename' and str(arguments[1]).endswith('fish/clean.zip'):\n"
        "        with open('data/fish.csv', 'a') as file: file.write('50,b\\n')\n"
        "sys.addaudithook(edit)"
    )
    built.write("data/fish.csv", LENGTHS + "39,b\n")
    run = built.run(target, status=1, env=hooked(tmp_path, edit_after_cleaning))
    assert run.stderr.endswith("Failed: fish: data/fish.csv changed during the run. Run again.\n")
    assert "latency" not in run.text


def test_data_removed_before_their_job_are_named(built, tmp_path):
    remove_at_start = (
        "import os, sys\n"
        "def remove(event, arguments):\n"
        "    if event == 'os.rename' and str(arguments[1]).endswith('conjura-config.json'):\n"
        "        os.remove('data/fish.csv')\n"
        "sys.addaudithook(remove)"
    )
    options = ["--force", CLEAN, "--latency-wait=0"]
    run = built.run(*options, status=1, env=hooked(tmp_path, remove_at_start))
    assert "data/fish.csv was removed during the run" in run.stderr
    assert "latency" not in run.text


def test_a_users_profile_overrides_ours_in_a_run_without_exec(built, tmp_path):
    built.write("mine/config.yaml", "cores: 1\n")
    built.call("run", "--profile", "mine", "--force", TABLE, env=hooked(tmp_path, WITHOUT_POSIX))
    assert "Provided cores: 1" in max((built / ".snakemake/log").iterdir()).read_text()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([], ["default", "site"]),
        (["--profile=slurm"], ["default", "slurm"]),
        (["--profile=none"], ["default", "default"]),
    ],
)
def test_the_profile_of_the_environment_holds_unless_one_is_given(monkeypatch, given, expected):
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "/profiles/site")
    assert re.findall(r"profiles/(\w+)", " ".join(snakemake_arguments(given))) == expected


def test_the_request_for_memory_follows_the_model_and_not_the_file(folder):
    rows = "".join(f"{row % 7},c{row % 4900}\n" for row in range(14_700))
    folder.write("wide.csv", f"y,g\n{rows}")
    study = {"kind": "regression", "data": "wide.csv", "formula": "y ~ g", "baseline": False}
    folder.configure(studies={"fish": study})
    folder.run(CLEAN)
    planned = folder.run("--dry-run", "results/work/fish/numbers.zip").text
    assert 2300 < int(re.search(r"mem_mb=(\d+)", planned)[1]) < 10_000
