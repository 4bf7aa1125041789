"""A bar on a terminal for work that turns out to be long. Short work shows nothing."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int], None]
"""Is told how many steps are done, and how many there are."""

_DELAY = 2.0  # seconds
_SHOWING = threading.Lock()


def quietly(_done: int, _total: int) -> None:
    """Report no progress."""


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Until it is told a total, the bar pulses. Of work within work, only the outer has one."""
    # A worker shares its parent's terminal, where the workflow has a bar of its own.
    is_seen = sys.stderr and sys.stderr.isatty() and not multiprocessing.parent_process()
    if not (is_seen and _SHOWING.acquire(blocking=False)):
        yield quietly
        return
    from rich import progress
    from rich.console import Console

    columns = "{task.description}", progress.BarColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True)
    bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task, timer = bar.add_task(description, total=None), threading.Timer(_DELAY, bar.start)
    timer.start()
    try:
        yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        _SHOWING.release()
        timer.cancel()
        timer.join()
        bar.live.stop()
