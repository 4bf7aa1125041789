"""Keep BLAS to one thread for jobs of middling size.

A second thread gains little on these, and on a busy machine each call waits for it.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_LEAST, _MOST = 1e5, 1e9  # below the first, BLAS starts no threads; above the second, they pay
_LIMITING = threading.Lock()


@contextmanager
def threads_for(multiplications: float) -> Iterator[None]:
    """Run a job of about this many multiplications."""
    # The limit is the whole process's, so only one caller at a time sets and restores it.
    if not (_LEAST < multiplications < _MOST and _LIMITING.acquire(blocking=False)):
        yield
        return
    try:
        with _libraries("scipy.linalg" in sys.modules).limit(limits=1):
            yield
    finally:
        _LIMITING.release()


@cache
def _libraries(_with_scipy: bool) -> Any:
    """The search takes milliseconds, so it is repeated only once scipy has loaded its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
