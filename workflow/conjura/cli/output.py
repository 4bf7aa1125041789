"""Results go to stdout; notes and warnings go to stderr."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def print_table(frame: "pd.DataFrame", form: str | None = None) -> None:
    """Print as a `table`, `json` or a file's format; by default a table on a terminal, else CSV."""
    from conjura.display import tables, typeset

    form = form or ("table" if sys.stdout.isatty() else "csv")
    writers = typeset.WRITERS | {"json": tables.json_text, "table": typeset.aligned_text}
    sys.stdout.flush()
    sys.stdout.buffer.write(writers[form](frame).encode())
    sys.stdout.buffer.flush()


def note(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    note(f"Warning: {message}")
