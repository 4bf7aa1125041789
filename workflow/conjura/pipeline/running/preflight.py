"""Refuse a misspelt column before any job starts.

Data that are absent or cannot be read are passed over: that fault belongs to one study's job.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from conjura.core.errors import SettingsError
from conjura.core.files import file_hash
from conjura.data.download import at_hand
from conjura.data.settings import Source
from conjura.pipeline import layout
from conjura.pipeline.config.names import NameCheck, Names
from conjura.pipeline.plan import Plan
from conjura.pipeline.running.workers import JobError, Workers

_BEAR_ON_NAMES = {
    "example",
    "sheet",
    "header",
    "all_rows",
    "separator",
    "pad",
    "encoding",
    "decimal",
}


class Preflight:
    def __init__(self, plan: Plan, workers: Workers) -> None:
        self._plan, self._workers = plan, workers
        self._headers: dict[tuple[str, bool], Names] = {}

    def check(self, due: Collection[str]) -> None:
        """Raise with every wrong name in the studies that have a result of results/work `due`."""
        steps = (self._plan.steps[path] for path in due if path.startswith(f"{layout.WORK}/"))
        needed = {step.study for step in steps}
        faults = [
            fault
            for name, sources in self._plan.sources.items()
            if name in needed and sources
            # A glance at a large file may be wrong, so only the whole file can refuse a config.
            if self._faults(name, due, exact=False)
            for fault in self._faults(name, due, exact=True)
        ]
        if faults:
            raise SettingsError("\n".join(dict.fromkeys(faults)))

    def _faults(self, name: str, due: Collection[str], *, exact: bool) -> list[str]:
        project, clean = self._plan.project, layout.CLEAN.format(study=name)
        study = project.studies[name]
        check = NameCheck(project.datasets, partial(self._header, exact=exact))
        if clean in due:
            names = check.of_sources(name, study)
        else:
            where = {"bundle": clean, "folder": "tables", "name": "data"}
            names = self._ask("conjura.study.stored_frames:read_names", **where)
        check.of_study(name, study, names)
        return check.faults

    def _header(self, source: Source, *, exact: bool) -> Names:
        path = source.path
        if source.url:
            found = at_hand(Path(str(source.file())))
            if found is None or file_hash(found) != source.sha256:
                return None
            path = str(found)
        elif path and not Path(path).is_file():
            return None
        bare = Source(path=path, **source.model_dump(include=_BEAR_ON_NAMES))
        key = bare.model_dump_json(), exact
        if key not in self._headers:
            names = self._ask("conjura.data.header:column_names", source=bare, exact=exact)
            self._headers[key] = names
        return self._headers[key]

    def _ask(self, function: str, **arguments: object) -> Names:
        """In a worker, whose imports then serve the first job."""
        try:
            return list(self._workers.call(function, **arguments))
        except JobError:
            return None
