"""Processes that stay up and take one job after another.

A process per job would spend seconds on imports each time, and threads would share one core and
matplotlib's global state. A worker only computes: if the run is killed, it cannot spoil a file.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pkgutil import resolve_name
from queue import Empty, LifoQueue
from typing import Any

from conjura.core.errors import ConjuraError

# One thread in each linear algebra library, as sums differ in their last bits with more.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONSAFEPATH": "1",  # a project's own pandas.py must never be imported
}


class JobError(ConjuraError):
    """A job failed. `details` is the traceback, for the log."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class Interruption(Exception):
    """The user pressed Ctrl-C during a job."""


class Workers:
    """Each worker is a pool of its own, since a pool whose process dies fails all of its jobs."""

    def __init__(self) -> None:
        self._idle: LifoQueue[ProcessPoolExecutor] = LifoQueue()

    def call(self, function: str, **arguments: object) -> Any:
        """Run `module:function` in an idle worker, or in a new one."""
        try:
            worker = self._idle.get_nowait()
        except Empty:
            os.environ.update(_ENVIRONMENT)
            worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
        try:
            outcome = worker.submit(_interruptible, function, arguments)
            if isinstance(outcome.exception(), JobError | None):
                self._idle.put(worker)
            return outcome.result()
        except KeyboardInterrupt:
            raise Interruption from None
        except BrokenExecutor:
            raise JobError(
                "The job's process was ended. If memory ran out, run again with fewer --cores."
            ) from None


def attempt(function: str, arguments: dict[str, object]) -> Any:
    """Run `module:function` in this process. Any failure is a JobError."""
    try:
        return resolve_name(function)(**arguments)
    except ConjuraError as error:
        raise JobError(str(error), traceback.format_exc()) from None
    except MemoryError:
        message = "Memory ran out. Give the job more, or use fewer rows, columns or levels."
        raise JobError(message, traceback.format_exc()) from None
    except Exception as error:
        message = f"Conjura met a fault of its own ({error!r}). The job's log has the details."
        raise JobError(message, traceback.format_exc()) from None


def _start() -> None:
    def end_with_the_run() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an idle worker would print a traceback
    threading.Thread(target=end_with_the_run, daemon=True).start()


def _interruptible(function: str, arguments: dict[str, object]) -> Any:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return attempt(function, arguments)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
