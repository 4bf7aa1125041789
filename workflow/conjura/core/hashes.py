"""SHA-256 of files."""

import hashlib
from functools import cache
from pathlib import Path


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
