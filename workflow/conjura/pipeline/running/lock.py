"""One run at a time in a folder."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from conjura.core.errors import ConjuraError
from conjura.core.files import as_write_error
from conjura.pipeline import layout

_BUSY = "Another run is at work in this folder. Run again when it ends."


def take_lock() -> BaseFileLock:
    """The system frees this lock when a run dies, which Snakemake's own lock would outlive.

    Where the file system has no locks, a marker file names the process that is running.
    """
    try:
        return _acquired(FileLock(layout.LOCK, fallback_to_soft=False), _BUSY)
    except (OSError, NotImplementedError):
        with as_write_error(Path(layout.MARKER)):
            busy = f"{_BUSY} If it was on another machine and is dead, delete {layout.MARKER}."
            return _acquired(SoftFileLock(layout.MARKER), busy)


def _acquired(lock: BaseFileLock, busy: str) -> BaseFileLock:
    try:
        # The second try follows the removal of a dead run's marker.
        lock.acquire(timeout=0.2)
    except Timeout:
        raise ConjuraError(busy) from None
    return lock
