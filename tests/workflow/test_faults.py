import os
import random
import resource
import signal
import time

import pytest
from filelock import FileLock

from tests.workflow.folder import two_studies


def results(folder):
    """All but the two files that hold the day's date, or its checksum."""
    return {
        path: sha
        for path, sha in folder.hashes().items()
        if path.count("/") > 1 or ".json" not in path
    }


def test_a_failing_study_is_named_and_the_others_are_delivered(built):
    built.write("data/fish.csv", "length,site\n30,a\n?31,b\n35,a\n33,b\n36,a\n")
    built.edit("config/config.yaml", "successes: 26", "successes: 27")
    run = built.run(status=1)
    assert "Failed: fish: studies.fish.value" in run.stderr
    assert "results/studies/coin/posterior.csv" in run.written
    assert not (built / "results/studies/fish/posterior.csv").exists()
    assert (built / "logs/set-aside/results/studies/fish/posterior.csv").exists()
    top = (built / "results/report.html").read_text().split("<nav")[0]
    assert "as they failed" in top
    assert "logs/studies/fish/fit.log" in top
    assert "?31" in (built / "logs/studies/fish/fit.log").read_text()
    built.edit("data/fish.csv", "?31", "31")
    assert built.run().studies == {"fish"}
    built.call("verify")


@pytest.mark.parametrize("seed", range(4))
def test_runs_killed_at_random_moments_recover(reference_build, tmp_path, seed):
    folder, chance = two_studies(tmp_path / "killed"), random.Random(seed)
    for _ in range(5):
        run = folder.start("run", "--forceall", "--verbose", start_new_session=True)
        # Counting lines, not seconds, spreads the kills over the jobs on a machine of any speed.
        for _ in range(chance.randrange(1, 20)):
            next((line for line in run.stderr if "jobid" in line), None)
        time.sleep(chance.uniform(0, 0.05))
        chance.choice([os.kill, os.killpg])(run.pid, signal.SIGKILL)
        run.communicate(timeout=60)
        for path, sha in results(folder).items():
            assert "/." in path or sha == results(reference_build)[path]
    folder.run()
    assert results(folder) == results(reference_build)
    folder.call("verify")


def test_a_full_disk_leaves_nothing_half_written(reference_build, tmp_path):
    folder = two_studies(tmp_path / "full")

    def limit_file_size():
        # Room for a figure, but not for the report.
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    run = folder.run(status=1, preexec_fn=limit_file_size, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert "Cannot write results/" in run.stderr
    assert "free space" in run.stderr
    whole = results(reference_build)
    assert all(sha == whole[path] for path, sha in results(folder).items() if "/." not in path)
    folder.run()
    assert results(folder) == whole


def test_a_second_run_is_told_to_wait(built):
    with FileLock(built / ".snakemake/conjura.lock"):
        run = built.run("--forceall", status=1)
    assert run.stderr.splitlines()[-1].startswith("Error: Another run is at work")
    assert run.written == set()


def test_two_runs_at_once_end_with_the_right_bytes(reference_build, tmp_path):
    folder = two_studies(tmp_path / "twice")
    runs = [folder.start("run") for _ in range(2)]
    for run in runs:
        _, stderr = run.communicate(timeout=300)
        assert run.returncode == 0 or "Another run is at work" in stderr
    assert results(folder) == results(reference_build)


def test_the_same_bytes_under_an_awkward_path_another_locale_and_one_core(
    reference_build, tmp_path
):
    folder = two_studies(tmp_path / "my study's dữ liệu {x}")
    folder.write("matplotlibrc", "font.size: 30\naxes.facecolor: red\n")
    folder.write("pandas.py", "raise SystemExit('the project ran its own code')")
    folder.write("profiles/default/config.yaml", "cores: ?__import__('sys').exit('ran')")
    elsewhere = {"TZ": "Asia/Ho_Chi_Minh", "LC_ALL": "C", "SOURCE_DATE_EPOCH": "86400"}
    folder.run(env=elsewhere)
    assert results(folder) == results(reference_build)


def test_data_under_an_awkward_name(folder):
    name = "my study's data/đo {length} $HOME.csv"
    folder.write(name, "length\n1\n2\n6\n")
    folder.configure(studies={"Cá hồi 1": {"kind": "mean", "data": name, "value": "length"}})
    folder.run("results/studies/Cá hồi 1/posterior.csv")
    assert ",3," in (folder / "results/studies/Cá hồi 1/posterior.csv").read_text()


@pytest.mark.parametrize(
    ("study", "named"),
    [
        ({"valeu": "length"}, "studies.fish.valeu: unknown key. Did you mean 'value'?"),
        ({"value": "mean", "data": "./results/studies/coin/posterior.csv"}, "is under results/"),
        ({"value": "length", "data": "data/absent.csv"}, "data/absent.csv"),
    ],
)
def test_config_errors_come_before_any_fit(tmp_path, study, named):
    folder = two_studies(tmp_path / "wrong")
    folder.configure(
        offline="skip", studies={"fish": {"kind": "mean", "data": "data/fish.csv"} | study}
    )
    run = folder.run(status=1)
    assert named in run.stderr
    assert run.studies == set()


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_wrong_columns_are_all_named_before_any_job(built, options):
    stepped = {"path": "data/fish.csv", "steps": [{"filter": "sight == 'a'"}]}
    selected = {"path": "data/fish.csv", "steps": [{"select": ["site"]}]}
    built.configure(
        studies={
            "coin": {"kind": "proportion", "successes": 27, "trials": 100},
            "fish": {"kind": "mean", "data": "data/fish.csv", "value": "lenght"},
            "new": {"kind": "mean", "data": stepped, "value": "length"},
            "slim": {"kind": "mean", "data": selected, "value": "length"},
        }
    )
    run = built.run(*options, status=1)
    assert run.stderr.splitlines()[-3:] == [
        "Error: studies.fish.value: There is no column 'lenght'. Did you mean 'length'?",
        "studies.new.data.steps.0.filter: There is no column 'sight'. Did you mean 'site'?",
        "studies.slim.value: studies.slim.data.steps.0.select leaves out the column 'length'.",
    ]
    assert run.written == set()
    if options:
        built.run(*options, "results/studies/coin/posterior.csv")


def test_a_dry_run_names_an_absent_file_and_the_nearest_target(built):
    built.edit("config/config.yaml", "fish.csv", "fosh.csv")
    assert "'fish' will fail: there is no data/fosh.csv" in built.run("-n").text
    assert "mean 'results/report.html'" in built.run("-n", "report.html", status=1).text


def test_ctrl_c_leaves_no_traceback_and_the_next_run_finishes(reference_build, tmp_path):
    folder = two_studies(tmp_path / "interrupted")
    run = folder.start("run", "--cores=1", start_new_session=True)
    next(line for line in run.stderr if line.startswith("Running"))
    while "localrule fit" not in folder.log() and run.poll() is None:
        time.sleep(0.01)
    time.sleep(0.2)  # Snakemake names a job before it starts it
    os.killpg(run.pid, signal.SIGINT)
    stderr = run.stderr.read()
    assert run.wait(60) != 0
    assert "Traceback" not in stderr
    assert "Failed:" not in stderr
    assert stderr.endswith("Interrupted. Run again to finish.\n")
    assert not (folder / "logs/set-aside").exists()
    folder.run()
    assert results(folder) == results(reference_build)


def test_a_template_is_not_a_config(folder):
    folder.write("theirs.yaml", "__use_yte__: true\nstudies: ?open('ran', 'w')")
    assert "__use_yte__" in folder.run("--configfile", "theirs.yaml", status=1).stderr
    assert not (folder / "ran").exists()
