"""What a run prints."""

import os
import subprocess

from tests.workflow.folder import BIN, CHECKOUT, Folder

TABLE = "results/studies/coin/posterior.csv"


def test_a_log_gets_a_few_lines_that_end_with_the_answers(built):
    (built / TABLE).unlink()
    run = Folder(built.path, BIN / "snakemake").call("-s", CHECKOUT / "Snakefile", "-c1")
    *_, coin, fish, _, last = lines = run.text.splitlines()
    assert len(lines) < 15
    assert (coin[:6], fish[:6]) == ("coin: ", "fish: ")
    assert "33" in fish
    assert last == "The report is results/report.html."
    assert "rule table" in built.log()
    assert built.run().text.splitlines()[-4:] == lines[-4:]


def test_a_terminal_gets_a_bar(built):
    (built / TABLE).unlink()
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([built.program, "run"], cwd=built.path, stderr=terminal, env=environment)
    shown = os.read(screen, 1 << 16).decode()
    assert "━" in shown
    assert ("jobid" in shown, "steps done" in shown) == (False, False)
    assert shown.endswith("The report is results/report.html.\r\n")


def test_detail_comes_on_request(built):
    (built / TABLE).unlink()
    assert "rule table" in built.run("--verbose", TABLE).stderr


def test_a_failure_is_said_once_and_last_with_no_stale_answer(built):
    built.write("data/fish.csv", "length\n")
    lines = built.run(status=1).stderr.splitlines()
    assert [line for line in lines if "fish" in line] == lines[-1:]
    assert lines[-1].startswith("Failed: fish: ")
    assert sum(line.startswith("coin: ") for line in lines) == 1
    assert len(lines) < 15
