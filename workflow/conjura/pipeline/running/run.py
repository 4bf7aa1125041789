"""One run of Snakemake: what its rules ask for, and what they call."""

import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from conjura.core.addresses import public_path
from conjura.core.errors import ConjuraError, DataError, SettingsError
from conjura.core.files import PARTIAL_SUFFIX, file_hash, write_file
from conjura.data.download import fetch
from conjura.data.settings import Source
from conjura.pipeline import layout
from conjura.pipeline.audit import Audit
from conjura.pipeline.config.project import read_overrides
from conjura.pipeline.configure import configure, remember
from conjura.pipeline.plan import Omissions
from conjura.pipeline.running.adapter import Snakemake
from conjura.pipeline.running.aside import set_aside, sweep
from conjura.pipeline.running.builder import Builder
from conjura.pipeline.running.lock import take_lock
from conjura.pipeline.running.offline import unreachable_studies
from conjura.pipeline.running.preflight import Preflight
from conjura.pipeline.running.resources import model_memory
from conjura.pipeline.running.terminal import Terminal, answers
from conjura.pipeline.running.workers import Interruption, JobError, Workers
from conjura.pipeline.step import Step
from conjura.provenance.manifest import MANIFEST, journal_entries, read_manifest

_NO_OMISSIONS = Omissions({}, {})
_INTERRUPTED = "Interrupted. Run again to finish."
_REPORT_JOB = "conjura.pipeline.jobs.report:report"


@contextmanager
def _ending_on_error() -> Iterator[None]:
    """Snakemake would wrap the message in a traceback of the Snakefile."""
    try:
        yield
    except ConjuraError as error:
        sys.exit(f"Error: {error}")
    except Interruption:
        sys.exit(_INTERRUPTED)


class Run:
    def __init__(self, workflow: Any) -> None:
        self._snakemake = snakemake = Snakemake(workflow)
        self._failures: dict[str, str] = {}
        self._logs: dict[str, str] = {}
        self._planned: set[str] = set()
        self._data_at_start: dict[str, str | None] = {}
        self._workers, self._terminal = Workers(), Terminal()
        with _ending_on_error():
            self._given = snakemake.config_files, read_overrides(snakemake.config_entries)
            self.plan, self._origin = configure(*self._given)
            snakemake.reword_log(self.plan.no_target)
            self._builder = Builder(self.plan, self._origin, self._workers)
            if snakemake.is_main and not snakemake.is_dry_run:
                self._lock = take_lock()
                snakemake.shorten_output(self._terminal, self._conclude)
                if journal_entries():
                    self._builder.settle()
            self._audit = Audit(self.plan, read_manifest(), _NO_OMISSIONS)
        self.model = model_memory(self.plan, self._workers, snakemake)
        """The megabytes of a study's model."""

    def audit_jobs(self) -> None:
        """Have every rule so far redo an output with which the audit finds fault.

        Snakemake's own triggers miss imported code, edited results, and data replaced by an older
        file.
        """
        if self._snakemake.is_main:
            self._snakemake.on_each_job(self._notice)

    @property
    def studies(self) -> str:
        """A pattern for the names of the studies."""
        return _any_name(self.plan.project.studies)

    @property
    def downloads(self) -> str:
        """A pattern for the files that have an address; others in data/raw are the user's own."""
        # Snakemake would delete a file that was put there by hand, unless no rule claims it.
        spared = self._snakemake.is_deleting
        return _any_name(p for p in self.plan.downloads if not (spared and Path(p).exists()))

    @property
    def files(self) -> str:
        """A pattern for the studies' files that are neither tables nor figures."""
        return _any_name(path for path, step in self.plan.steps.items() if step.rule == "file")

    def everything(self, _wildcards: object) -> list[str]:
        """The targets of a plain run, with any other format that was built once and is there."""
        omitted, steps = self._omissions, self.plan.steps
        studies = self.plan.delivered(omitted)
        targets = [path for name in studies for path in self.plan.study_targets(name)]
        targets += self.plan.thesis_targets(omitted) + self.plan.number_targets(omitted)
        if layout.REPRODUCTION in targets:
            targets.append(layout.AGREEMENT)
        extras = (
            path
            for path in self._audit.manifest.outputs
            if path in steps and steps[path].rule in ("table", "figure", "file", "thesis_item")
            if steps[path].study not in omitted and Path(path).exists()
        )
        return list(dict.fromkeys([*targets, *extras, layout.DELIVERY, layout.REPORT]))

    def thesis(self, _wildcards: object) -> list[str]:
        with _ending_on_error():
            if self.plan.thesis is None:
                raise SettingsError(
                    "This config has no thesis. `conjura init DIR --thesis` makes one that has."
                )
        posteriors = (layout.table(item.study, "posterior") for item in self.plan.thesis.items())
        tables = [path for path in dict.fromkeys(posteriors) if path in self.plan.steps]
        return [*self.plan.thesis_targets(), *tables, layout.AGREEMENT]

    def original(self, wildcards: Any) -> str:
        with _ending_on_error():
            return self.plan.original(wildcards.number, wildcards.format)

    def delivered(self, _wildcards: object) -> list[str]:
        """The studies in the report."""
        return self.plan.delivered(self._omissions)

    def exhibits(self, _wildcards: object) -> list[str]:
        return self.plan.exhibits(self._omissions)

    def contents(self, _wildcards: object) -> dict[str, Any]:
        """The report's headings, and what it leaves out."""
        return self._step(layout.REPORT).settings

    def settings_of(self, output: str) -> dict[str, Any]:
        return self._step(output).settings

    def download(self, source: Source, output: Any, log: Any) -> None:
        users = [name for name in self.plan.sources if str(output) in self.plan.data_files(name)]
        with self._logged(str(log), users):
            fetch(str(source.url), str(source.sha256), Path(str(output)))

    def job(self, function: str, input: Any, output: Any, log: Any) -> Callable[..., None]:
        """`module:function`, made to write its result whole to `output` and to record it."""
        step, paths = self._step(str(output)), [str(path) for path in input]

        needed = self.plan.data_files(step.study) if step.rule == "clean" else paths

        def call(**arguments: object) -> None:
            with self._logged(str(log), [step.study or step.rule]):
                for path in needed:
                    if public_path(path) in self._audit.manifest.withheld and not file_hash(path):
                        raise DataError(
                            f"{path} was withheld from this archive. Put it there to rerun."
                        )
                self._builder.build(step, function, self._snakemake.plain(arguments), paths)

        return call

    def start(self) -> None:
        with _ending_on_error():
            self._snakemake.keep_log(layout.RUN_LOG)
            remember(*self._given)
        for scratch in Path("results").rglob(f".*{PARTIAL_SUFFIX}"):
            scratch.unlink()
        for path in sorted(self._planned):
            self._keep_edit(path)
        self._data_at_start = {
            path: self._audit.digest(path)
            for name in self.plan.sources
            if layout.CLEAN.format(study=name) in self._planned
            for path in self.plan.data_files(name)
        }

    def write_manifest(self, log: Any) -> None:
        if self._overtaken():
            raise self._snakemake.job_failure("Data changed during the run.")
        with self._logged(str(log), ["manifest"]):
            self._sweep()
            self._builder.settle(is_complete=True)

    def succeed(self) -> None:
        with _ending_on_error():
            if journal_entries():
                self._builder.settle()
        if self._overtaken():
            self.fail()
            sys.exit(1)
        self._terminal.end()
        self._conclude()

    def fail(self) -> None:
        """Report on the studies that did finish, and end by naming those that did not."""
        self._terminal.end()
        with suppress(ConjuraError):  # a full disk must not hide the reasons below
            self._failures |= self._overtaken()
            # An archive without its data could not make its results again, so they stay.
            may_tidy = not (self._snakemake.is_interrupted or self._audit.manifest.withheld)
            if layout.REPORT in self._planned and may_tidy:
                self._sweep()
                self._report_the_rest()
            self._builder.settle()
        for name, message in sorted(self._failures.items()):
            self._snakemake.error(f"Failed: {name}: {message}")
        if self._snakemake.is_interrupted:
            self._snakemake.error(_INTERRUPTED)

    def _overtaken(self) -> dict[str, str]:
        """A message for each study whose data changed after this run had read them."""
        edited = [p for p, sha in self._data_at_start.items() if self._audit.digest(p) != sha]
        audit = Audit(self.plan, read_manifest()) if edited else self._audit
        return {
            name: f"{path} changed during the run. Run again."
            for path in edited
            for name in self.plan.sources
            if path in self.plan.data_files(name) and audit.fault(layout.CLEAN.format(study=name))
        }

    def _conclude(self, omissions: Omissions | None = None) -> None:
        """End a run that has a report with what the report says."""
        if layout.REPORT not in self._planned or not Path(layout.REPORT).exists():
            return
        omissions, audit = omissions or self._omissions, Audit(self.plan, read_manifest())
        studies = self.plan.delivered(omissions)
        # Options such as --until leave the report as it was.
        if not any(audit.fault(layout.FINDINGS.format(study=name)) for name in studies):
            self._snakemake.info("\n".join(["", *answers(studies), ""]))
            self._tell_unreachable(omissions.unreachable)
            self._snakemake.info(f"The report is {layout.REPORT}.")

    @cached_property
    def _omissions(self) -> Omissions:
        """With `offline: skip`, the studies that need a file whose address gives no answer."""
        if self.plan.project.offline != "skip":
            return _NO_OMISSIONS
        unreachable = unreachable_studies(self._audit)
        if self._snakemake.is_dry_run:  # a real run ends by saying so
            self._tell_unreachable(unreachable)
        return Omissions(unreachable, {})

    def _tell_unreachable(self, unreachable: Mapping[str, list[str]]) -> None:
        if unreachable and self._snakemake.is_main:
            files = dict.fromkeys(path for paths in unreachable.values() for path in paths)
            self._snakemake.warning(
                f"Left out, as their data cannot be reached: {', '.join(unreachable)}. "
                f"Put the files at {', '.join(files)}, "
                "or set CONJURA_MIRROR to a folder that holds them, and run again."
            )

    @cached_property
    def _closing_audit(self) -> Audit:
        return Audit(self.plan, self._audit.manifest, self._omissions)

    def _notice(self, output: str) -> None:
        if not output.startswith("results/") or output == MANIFEST:
            return
        if self._snakemake.is_deleting and not self._snakemake.is_dry_run:
            self._keep_edit(output)
        if output == layout.CRATE:
            is_faulty = self._is_manifest_outdated()
        else:
            is_faulty = self._is_faulty(self._step(output))
            if not self._planned:
                self._snakemake.when_planned(self._preflight)
            self._planned.add(output)
        if is_faulty:
            self._snakemake.force(output)

    def _keep_edit(self, path: str) -> None:
        """Keep a copy of a file that is about to go, if it is not as the workflow wrote it."""
        fault = self._audit.fault(path)
        if fault and fault.kind in ("edited", "unrecorded"):
            with _ending_on_error():
                self._snakemake.warning(f"{path} is {fault.kind}; a copy is at {set_aside(path)}.")

    def _preflight(self, due: set[str]) -> None:
        with _ending_on_error():
            Preflight(self.plan, self._workers).check(due)
        for name in self.plan.sources:
            if layout.CLEAN.format(study=name) not in due:
                continue
            for path in self.plan.data_files(name):
                if path not in self.plan.downloads and not Path(path).exists():
                    self._snakemake.warning(f"The study {name!r} will fail: there is no {path}.")

    def _step(self, output: str) -> Step:
        if output in (layout.REPORT, layout.DELIVERY):
            return self._closing_audit.steps[output]
        with _ending_on_error():
            if output not in self.plan.steps:
                raise SettingsError(self.plan.no_target(output))
        return self.plan.steps[output]

    def _is_faulty(self, step: Step) -> bool:
        audit = self._audit if step.output in self.plan.steps else self._closing_audit
        fault = audit.fault(step.output)
        was_built = step.output in audit.manifest.outputs
        return fault is not None and (fault.kind != "missing" or was_built)

    def _is_manifest_outdated(self) -> bool:
        audit = self._audit
        return bool(
            audit.fault(layout.CRATE)
            or audit.manifest.config != self._origin
            or audit.outdated()
            or not all(map(audit.digest, audit.manifest.outputs))
        )

    def _sweep(self) -> None:
        if moved := sweep(Audit(self.plan, read_manifest(), self._omissions)):
            self._snakemake.warning(f"Moved {moved} outdated results to {layout.SET_ASIDE}.")

    def _report_the_rest(self) -> None:
        audit, unreachable = Audit(self.plan, read_manifest()), self._omissions.unreachable
        items = [self.plan.steps[path] for path in self.plan.thesis_targets()]
        failed = {
            name: self._logs.get(name, f"logs/studies/{name}/")
            for name in self.plan.project.studies
            if name not in unreachable
            if any(map(audit.fault, self.plan.study_targets(name)))
            or any(audit.fault(item.output) for item in items if item.study == name)
        }
        for name, log in failed.items():  # a job on another node leaves no message here
            self._failures.setdefault(name, f"It did not finish: see {log}.")
        omissions = Omissions(unreachable, failed)
        findings = [layout.FINDINGS.format(study=name) for name in self.plan.delivered(omissions)]
        paths = [*findings, *self.plan.exhibits(omissions)]
        if failed and not any(map(audit.fault, paths)):
            step = self.plan.closing_steps(omissions)[layout.REPORT]
            self._builder.build(step, _REPORT_JOB, {"contents": step.settings}, paths)
        self._conclude(omissions)

    @contextmanager
    def _logged(self, log: str, owners: list[str]) -> Iterator[None]:
        try:
            yield
        except Interruption:
            self._snakemake.is_interrupted = True
            raise self._snakemake.job_failure(_INTERRUPTED) from None
        except ConjuraError as error:
            for owner in owners:
                self._failures.setdefault(owner, str(error))
                self._logs.setdefault(owner, log)
            details = error.details if isinstance(error, JobError) else traceback.format_exc()
            with suppress(ConjuraError):
                write_file(log, details or str(error))
            raise self._snakemake.job_failure(str(error)) from None
        write_file(log, "Done.\n")


def _any_name(paths: Iterable[str]) -> str:
    return "|".join(sorted({re.escape(Path(path).name) for path in paths})) or "(?!)"
