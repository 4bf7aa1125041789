"""Keep BLAS to one thread for all but very wide matrices.

A second thread gains little on the others, and on a busy machine each call waits for it.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_LEAST = 1e5  # multiplications; with fewer, BLAS starts no threads
_MOST, _BLOCK_ROWS = 1e9, 10_000  # with more in a block of rows, threads pay
_LIMITING = threading.Lock()


def threads_for(rows: int, columns: int) -> AbstractContextManager[None]:
    """Run work on a matrix of this shape."""
    is_middling = rows * columns**2 > _LEAST and min(rows, _BLOCK_ROWS) * columns**2 < _MOST
    return one_thread() if is_middling else nullcontext()


@contextmanager
def one_thread() -> Iterator[None]:
    """Also for work whose bytes must repeat: a product's last bits depend on the threads."""
    # The limit is the whole process's, so only one caller at a time sets and restores it.
    if not _LIMITING.acquire(blocking=False):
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
    return ThreadpoolController().select(user_api="blas")
