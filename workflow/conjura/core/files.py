"""Write a file whole or not at all, and take a file's checksum."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from conjura.core.errors import ConjuraError

PARTIAL_SUFFIX = ".conjura-partial"


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that is renamed to `path` when the block succeeds.

    The scratch name is fixed, so the next attempt replaces whatever a killed one left.
    """
    target = Path(path)
    scratch = target.with_name(f".{target.name}{PARTIAL_SUFFIX}")
    with as_write_error(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write bytes, or text as UTF-8 with its line ends as they are."""
    with writing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def as_write_error(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConjuraError(
            f"Cannot write {target}: {error.strerror or error}. "
            "Check the path, its permissions and the free space, then run again."
        ) from error


def file_hash(path: str | Path) -> str | None:
    """The file's checksum, or None if there is no such file."""
    file = Path(path).absolute()
    if not file.is_file():
        return None
    status = file.stat()
    # The change time cannot be set back, so one process need not read the same bytes twice.
    return _hash(file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _hash(file: Path, _state: tuple[int, ...]) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
