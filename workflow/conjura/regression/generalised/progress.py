"""A bar on stderr for a fit that turns out to be long. A short one shows nothing."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from conjura.regression.laplace.accuracy import ReportProgress

_TERMINAL_DELAY, _LOG_DELAY = 2.0, 15.0  # seconds


@contextmanager
def progress_bar() -> Iterator[ReportProgress]:
    """Yield `report(done, total)`. The total grows whenever the engine has to work harder."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    delay, started = _TERMINAL_DELAY if is_terminal else _LOG_DELAY, time.monotonic()
    bar: Any = None

    def report(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - started > delay:
            from tqdm import tqdm

            layout = "Fitting: {percentage:3.0f}% {bar} {elapsed}"
            options = {"mininterval": 0.2 if is_terminal else delay, "miniters": 0, "leave": False}
            bar = stack.enter_context(tqdm(total=total, bar_format=layout, **options))
        if bar is not None:
            bar.total = total
            bar.update(done - bar.n)

    with ExitStack() as stack:
        yield report
