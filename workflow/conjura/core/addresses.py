"""Addresses, paths and settings in a form that is safe to publish."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_PATH_KEYS = ("path", "data", "predict", "future", "apply", "thesis")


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


def public_settings(settings: Any, key: str = "") -> Any:
    """Settings as JSON data, with no secret from an address and no absolute path."""
    if isinstance(settings, dict):
        return {name: public_settings(value, name) for name, value in settings.items()}
    if isinstance(settings, list):
        return [public_settings(value, key) for value in settings]
    if isinstance(settings, str) and key == "url":
        return public_address(settings)
    if isinstance(settings, str) and key in _PATH_KEYS:
        return public_path(settings)
    return settings


def absolute_paths(settings: Any, key: str = "") -> list[str]:
    if isinstance(settings, dict):
        return [path for name, value in settings.items() for path in absolute_paths(value, name)]
    if isinstance(settings, list):
        return [path for value in settings for path in absolute_paths(value, key)]
    return [settings] if key in _PATH_KEYS and Path(str(settings)).is_absolute() else []
