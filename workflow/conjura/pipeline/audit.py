"""Whether each result still follows from the config, the data and the code.

A run and `conjura verify` both ask here, and go by content alone: never by a file's date.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from conjura.core.addresses import public_path
from conjura.core.files import file_hash
from conjura.pipeline import layout
from conjura.pipeline.plan import Omissions, Plan
from conjura.pipeline.step import Step
from conjura.provenance.manifest import JOURNAL, MANIFEST, Manifest, Record

Kind = Literal["edited", "missing", "stale", "unrecorded", "left over"]

# Settings that the plan works out from the config, and that another release may put otherwise.
_DERIVED = ("carried", "original", "studies")


@dataclass(frozen=True)
class Fault:
    kind: Kind
    reason: str


class Audit:
    """A view of the folder at one moment. Without `omissions`, those of the last report hold."""

    def __init__(
        self,
        plan: Plan,
        manifest: Manifest,
        omissions: Omissions | None = None,
        *,
        any_software: bool = False,
    ) -> None:
        self.plan, self.manifest, self._any_software = plan, manifest, any_software
        self.steps = plan.steps | plan.closing_steps(omissions or self._recorded_omissions())
        self._data = {public_path(path): path for path in plan.data_files()}
        self._faults: dict[str, Fault | None] = {}

    def fault(self, path: str) -> Fault | None:
        """What is wrong with one result, or with anything that it was made from."""
        if path not in self._faults:
            self._faults[path] = self._find_fault(path)
        return self._faults[path]

    def faults(self) -> dict[str, Fault]:
        """Each fault among the results, recorded or merely present, and their sources."""
        found = {}
        for path in sorted({*self.manifest.outputs, *_files_in_results()}):
            is_gone = path not in self.steps and path != layout.CRATE and not Path(path).exists()
            if not is_gone and (fault := self.fault(path)):
                found[path] = fault
        return self._source_faults() | found

    def outdated(self) -> list[str]:
        """Results of the present studies that no longer follow from the config, data and code.

        So too named numbers that the config has dropped, which a manuscript would go on quoting.
        """
        studies = self.plan.project.studies
        return [
            path
            for path, record in self.manifest.outputs.items()
            if record.study in studies or path in self.plan.steps or record.rule == "numbers"
            if (fault := self.fault(path)) and fault.kind in ("stale", "left over")
            if Path(path).exists()
        ]

    def digest(self, path: str) -> str | None:
        """A file's checksum. An absent download, or a withheld file, has the one it should."""
        download = self.plan.downloads.get(path)
        return (
            file_hash(path)
            or (download and download.sha256)
            or self.manifest.withheld.get(public_path(path))
        )

    def _find_fault(self, path: str) -> Fault | None:
        record, step = self.manifest.outputs.get(path), self.steps.get(path)
        digest = self.digest(path)
        if digest is None:
            return Fault("missing", "there is no such file")
        if record is None:
            return Fault("unrecorded", "the manifest has no record of it")
        if digest != record.sha256:
            return Fault("edited", "its bytes are not those that were written")
        if path == layout.CRATE:
            return None
        if step is None:
            return Fault("left over", "the config no longer asks for it")
        reason = self._change(step, record)
        return Fault("stale", reason) if reason else None

    def _change(self, step: Step, record: Record) -> str | None:
        # As text, because the order of keys can matter: a dict of priors is drawn in order.
        changed = [
            key
            for key in step.settings | record.settings
            if json.dumps(step.settings.get(key)) != json.dumps(record.settings.get(key))
            if key not in _DERIVED or step.code == record.code or not self._any_software
        ]
        if changed:
            return f"settings changed: {', '.join(changed)}"
        if not self._any_software:
            if step.code != record.code:
                return "Conjura's code changed"
            for name, version in step.packages.items():
                if record.packages.get(name) != version:
                    return f"{name} went from {record.packages.get(name)} to {version}"
        # The settings and the code decide which files are read, so the record's list still holds.
        for name, digest in record.inputs.items():
            path = self._data.get(name, name)
            if digest is None:
                continue
            if path not in self.steps and name not in self._data:
                return "it is now made from other files"
            if path in self.steps and (fault := self.fault(path)):
                return f"{name} is {fault.kind}"
            if self.digest(path) != digest:
                return f"{name} {'changed' if self.digest(path) else 'is missing'}"
        return None

    def _source_faults(self) -> dict[str, Fault]:
        found = {}
        for step in self.steps.values():
            record = self.manifest.outputs.get(step.output)
            if record is None or step.rule != "clean":
                continue
            for path in self.plan.data_files(step.study):
                name, digest = public_path(path), self.digest(path)
                if digest is None:
                    found[name] = Fault("missing", "there is no such file of data")
                elif record.inputs.get(name, digest) != digest:
                    found[name] = Fault("edited", "these are not the data that were used")
        return found

    def _recorded_omissions(self) -> Omissions:
        report = self.manifest.outputs.get(layout.REPORT)
        return Omissions(report.settings.get("unreachable", {}) if report else {}, {})


def _files_in_results() -> set[str]:
    files = (path for path in Path("results").rglob("*") if path.is_file())
    present = {path.as_posix() for path in files if path.name not in (".DS_Store", "Thumbs.db")}
    bookkeeping = (MANIFEST, layout.RESULTS_README)
    return {path for path in present if path not in bookkeeping and not path.startswith(JOURNAL)}
