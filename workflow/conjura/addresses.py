"""Addresses and paths in a form that is safe to publish."""

import hashlib
from pathlib import Path
from urllib.parse import urlsplit


def public_address(url: str) -> str:
    """The address without its user, password, query and fragment, any of which may be a secret."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def public_path(path: str) -> str:
    """A path relative to the project. An absolute one elsewhere may hold a user's name."""
    given = Path(path)
    if not given.is_absolute():
        return given.as_posix()
    located = given.parent.resolve() / given.name
    if located.is_relative_to(Path.cwd()):
        return located.relative_to(Path.cwd()).as_posix()
    folder = hashlib.sha256(bytes(given.parent)).hexdigest()[:8]
    return f"outside-{folder}/{given.name}"
