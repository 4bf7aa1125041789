"""What a benchmark declares. Each `bench_*.py` here has a list `CASES`."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"
R_READS = 'd <- read.csv("data.csv", na.strings = "", stringsAsFactors = TRUE)'

# A contender imports its library and builds its input, untimed, then returns the work to time.
# It runs in a process of its own, in an empty scratch folder.
Contender = Callable[[], Callable[[], object]]


class NotInstalledError(Exception):
    """Raised by a contender whose program or data are absent. An ImportError counts too."""


@dataclass(frozen=True)
class Peer:
    prepare: Contender
    target: float = 2
    """Peer's time over ours must be at least this."""
    scale: float = 1
    """A peer that is timed on a sample has its time multiplied by this."""


def floor(prepare):
    """The least that the job could cost; ours should be within twice that."""
    return Peer(prepare, target=0.5)


@dataclass(frozen=True)
class Case:
    job: str
    size: str
    ours: Contender
    peers: dict[str, Peer] = field(default_factory=dict)
    interface: str = "library"


def require_r(package):
    check = ["Rscript", "-e", f"quit(status = !nzchar(system.file(package = '{package}')))"]
    if not shutil.which("Rscript") or subprocess.run(check).returncode:
        raise NotInstalledError


def in_r(package, table, code, setup="NULL"):
    """Work for a running R that holds the table as `d`, so that only `code` is timed."""
    require_r(package)
    table.to_csv("data.csv", index=False)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    session = subprocess.Popen(["R", "--no-echo", "--vanilla"], **pipes)

    def run(line):
        print(f"result <- {{{line}}}; cat('done\\n')", file=session.stdin, flush=True)
        assert session.stdout.readline() == "done\n"

    run(f"library({package}); {R_READS}; {setup}")
    return partial(run, code)


def command(*words):
    return partial(subprocess.run, words, check=True, capture_output=True)
