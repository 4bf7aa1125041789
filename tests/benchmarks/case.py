"""What a benchmark declares. Each `bench_*.py` here has a list `CASES`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"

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
