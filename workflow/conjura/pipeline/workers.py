"""Processes that stay up and take one job after another.

A process per job would spend seconds on imports each time, and threads would share one core and
matplotlib's global state. A worker only computes: if the run is killed, it cannot spoil a file.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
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
    """A job failed in a worker. `details` is the traceback, for the log."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class Interruption(Exception):
    """The user pressed Ctrl-C during a job."""


class Workers:
    def __init__(self) -> None:
        self._idle: LifoQueue[subprocess.Popen[bytes]] = LifoQueue()

    def call(self, module: str, function: str, **arguments: object) -> Any:
        """Run a function of the package in an idle worker, or in a new one."""
        try:
            worker = self._idle.get_nowait()
        except Empty:
            command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
            worker = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, env=os.environ | _ENVIRONMENT
            )
        assert worker.stdin
        assert worker.stdout
        try:
            worker.stdin.write(pickle.dumps((module, function, arguments)))
            worker.stdin.flush()
            value, failure = pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            if worker.wait() == -signal.SIGINT:
                raise Interruption from None
            raise JobError(
                f"The job's process ended with status {worker.wait()}. "
                "If memory ran out, run again with fewer --cores."
            ) from None
        self._idle.put(worker)
        if failure:
            raise JobError(*failure)
        return value


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: LifoQueue[tuple[str, str, dict[str, object]]] = LifoQueue()

    def listen() -> None:
        # The pipe closes when the run ends, however it ends, and takes a busy worker with it.
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            pickle.dump(_attempt(*requests.get()), replies)
            replies.flush()
    os._exit(1)


def _attempt(module: str, function: str, arguments: dict[str, object]) -> tuple[Any, Any]:
    try:
        return getattr(import_module(module), function)(**arguments), None
    except ConjuraError as error:
        return None, (str(error), traceback.format_exc())
    except Exception as error:
        message = f"Conjura met a fault of its own ({error!r}). The job's log has the details."
        return None, (message, traceback.format_exc())


if __name__ == "__main__":
    _serve()
