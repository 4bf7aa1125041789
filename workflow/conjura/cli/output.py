"""Results go to stdout; notes, warnings and progress go to stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def print_table(frame: "pd.DataFrame", form: str | None = None) -> None:
    """Print as a `table`, `json` or a file's format; by default a table on a terminal, else CSV."""
    from conjura.display import tables

    form = form or ("table" if sys.stdout.isatty() else "csv")
    writers = tables.WRITERS | {"json": tables.json_text, "table": tables.aligned_text}
    sys.stdout.flush()
    sys.stdout.buffer.write(writers[form](frame).encode())
    sys.stdout.buffer.flush()


def note(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    note(f"Warning: {message}")


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `report(done, total)`. The bar shows on a terminal only, and leaves nothing behind."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
