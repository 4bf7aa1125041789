"""One output of the workflow, and all that decides its bytes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conjura.addresses import public_address, public_path
from conjura.provenance.code import code_hash, versions

_PATH_KEYS = ("path", "data", "predict", "future", "apply", "thesis")
_TABLES = ("numpy", "pandas", "pyarrow")
_FITS = (*_TABLES, "scipy", "formulaic", "statsmodels")
_READERS = ("charset-normalizer", "pyreadstat", "python-calamine", "rdata", "statsmodels")

# Rule: its module in pipeline/jobs, and the libraries whose versions can change its output.
JOBS: dict[str, tuple[str, tuple[str, ...]]] = {
    "clean": ("clean", (*_TABLES, *_READERS)),
    "baseline": ("study", _FITS),
    "shard": ("study", _FITS),
    "fit": ("study", _FITS),
    "table": ("table", _TABLES),
    "file": ("copy", ()),
    "figure": ("figure", ("numpy", "matplotlib", "pillow")),
    "thesis_item": ("copy", ()),
    "reproduction": ("reproduction", _TABLES),
    "agreement": ("verdict", ()),
    "delivery": ("verdict", ()),
    "report": ("report", ("jinja2",)),
}


@dataclass(frozen=True)
class Step:
    rule: str
    output: str
    inputs: list[str]
    arguments: dict[str, Any]
    """What the rule's function in pipeline/jobs is called with."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings that bear on the output, in a form that is safe to publish."""
    study: str | None = None
    modules: tuple[str, ...] = ()
    """Modules that the job loads by name, and so cannot be found from its imports."""

    @property
    def module(self) -> str:
        return f"conjura.pipeline.jobs.{JOBS[self.rule][0]}"

    @property
    def code(self) -> str:
        return code_hash(self.module, *self.modules)

    @property
    def packages(self) -> dict[str, str]:
        return versions(*JOBS[self.rule][1])


def publishable(settings: Any, key: str = "") -> Any:
    """Settings as JSON data, with no secret from an address and no absolute path."""
    if isinstance(settings, dict):
        return {name: publishable(value, name) for name, value in settings.items()}
    if isinstance(settings, list):
        return [publishable(value, key) for value in settings]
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
