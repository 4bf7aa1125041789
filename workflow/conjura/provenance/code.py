"""A hash of just the package code that a job can reach, and the versions of its libraries."""

import hashlib
import platform
import re
from functools import cache
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
# Parsing every module would double the cost of a run with nothing to do.
_IMPORT = re.compile(
    r"^[ \t]*(?:import (conjura[\w.]*)|from (conjura[\w.]*|\.[\w.]*) import (\([^)]*\)|.*))", re.M
)
_ASSETS = ("*.html", "*.css", "*.js")


@cache
def code_hash(*modules: str) -> str:
    """SHA-256 over the modules, all that they import from the package, and their templates."""
    digest = hashlib.sha256()
    for file in sorted(reachable_files(*modules)):
        digest.update(f"{file.relative_to(_ROOT).as_posix()}\0{_text(file)}\0".encode())
    return digest.hexdigest()


def reachable_files(*modules: str) -> set[Path]:
    found: set[Path] = set()
    pending = [file for module in modules for file in _files(module)]
    while pending:
        file = pending.pop()
        if file not in found:
            found.add(file)
            pending.extend(_imported_by(file))
    return found


@cache
def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")


@cache
def _files(module: str) -> list[Path]:
    """A module's source, with the stub or templates that belong to it; none for other names."""
    stem = _ROOT.joinpath(*module.split("."))
    candidates = [stem.with_suffix(".py"), stem / "__init__.py", stem / "__init__.pyi"]
    if not any(candidate.is_file() for candidate in candidates):
        return []
    assets = [file for pattern in _ASSETS for file in stem.parent.glob(f"{stem.name}{pattern}")]
    return [file for file in candidates if file.is_file()] + assets


@cache
def _imported_by(file: Path) -> list[Path]:
    files = []
    for plain, origin, names in _IMPORT.findall(_text(file)):
        if origin.startswith("."):
            origin = ".".join([*file.parent.relative_to(_ROOT).parts, origin[1:]]).rstrip(".")
        if plain:
            files += _files(plain)
        for name in re.findall(r"(?:^|[(,])\s*(\w+)", re.sub("#.*", "", names)):
            files += _files(f"{origin}.{name}") or _files(origin)
    return files


@cache
def versions(*libraries: str) -> dict[str, str]:
    found = {name: metadata.version(name) for name in libraries}
    return {"python": platform.python_version()} | found
