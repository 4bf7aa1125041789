"""One output of the workflow, and all but its inputs that decides its bytes."""

from dataclasses import dataclass, field
from typing import Any

from conjura.provenance.code import code_hash, versions

_TABLES = ("numpy", "pandas", "pyarrow")
_FITS = (*_TABLES, "scipy", "formulaic", "statsmodels", "holidays", "contourpy")
_READERS = ("charset-normalizer", "pyreadstat", "python-calamine", "rdata", "statsmodels")

# Rule: its module in pipeline/jobs, and the libraries whose versions can change its output.
JOBS: dict[str, tuple[str, tuple[str, ...]]] = {
    "clean": ("clean", (*_TABLES, *_READERS)),
    "baseline": ("fit", _FITS),
    "shard": ("fit", _FITS),
    "fit": ("fit", _FITS),
    "describe": ("describe", _FITS),
    "table": ("table", _TABLES),
    "file": ("table", _TABLES),
    "figure": ("figure", ("numpy", "matplotlib", "pillow")),
    "thesis_item": ("copy", ()),
    "reproduction": ("reproduction", _TABLES),
    "numbers": ("numbers", _TABLES),
    "agreement": ("verdict", ()),
    "delivery": ("verdict", ()),
    "report": ("report", ("jinja2",)),
}


@dataclass(frozen=True)
class Step:
    rule: str
    output: str
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings that bear on the output, in a form that is safe to publish."""
    study: str | None = None
    modules: tuple[str, ...] = ()
    """Modules that the job loads by name, and so cannot be found from its imports."""
    holds_rows: bool = False
    """Whether the output holds rows of the data, and so is withheld from a deposit."""

    @property
    def code(self) -> str:
        return code_hash(f"conjura.pipeline.jobs.{JOBS[self.rule][0]}", *self.modules)

    @property
    def packages(self) -> dict[str, str]:
        return versions(*JOBS[self.rule][1])
