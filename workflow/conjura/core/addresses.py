"""Addresses, paths and settings in a form that is safe to publish."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_PATH_KEYS = ("path", "data", "predict", "future", "apply", "holidays", "thesis")


def public_address(url: str) -> str:
    """The address without its user, password, query and fragment, any of which may be a secret."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def public_path(path: str) -> str:
    """A path within the project. One that leads elsewhere may name a user or a private folder."""
    given = Path(path)
    if is_inside(path):
        return given.as_posix()
    located = given.parent.resolve() / given.name
    if given.is_absolute() and located.is_relative_to(Path.cwd()):
        return located.relative_to(Path.cwd()).as_posix()
    folder = hashlib.sha256(bytes(given.parent)).hexdigest()[:8]
    return f"outside-{folder}/{given.name}"


def is_inside(path: str) -> bool:
    """Whether a path is relative, and stays within the folder that it starts from."""
    return not Path(path).is_absolute() and ".." not in Path(path).parts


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


def outside_paths(settings: Any, key: str = "") -> list[str]:
    """The paths among some settings that are absolute or lead up from the project's folder."""
    if isinstance(settings, dict):
        return [path for name, value in settings.items() for path in outside_paths(value, name)]
    if isinstance(settings, list):
        return [path for value in settings for path in outside_paths(value, key)]
    return [settings] if key in _PATH_KEYS and not is_inside(str(settings)) else []
