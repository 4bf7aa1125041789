"""One run of Snakemake: what its rules ask for, and what they call."""

import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from logging import LogRecord
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from filelock import FileLock, Timeout
from snakemake.io import ancient
from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_common.exceptions import WorkflowError

from conjura.core.errors import ConjuraError, DataError, SettingsError
from conjura.core.files import PARTIAL_SUFFIX, write_file
from conjura.data.download import fetch
from conjura.pipeline import layout
from conjura.pipeline.aside import set_aside, sweep
from conjura.pipeline.audit import Audit
from conjura.pipeline.builder import Builder
from conjura.pipeline.configure import configure, remember
from conjura.pipeline.offline import unreachable_studies
from conjura.pipeline.plan import Omissions
from conjura.pipeline.preflight import Preflight
from conjura.pipeline.step import Step
from conjura.pipeline.workers import Interruption, JobError, Workers
from conjura.provenance.manifest import journal_entries, read_manifest

_WRAPPED = re.compile(r'RuleException:\nWorkflowError in file .*?:\n(.*?)\n  File "', re.S)
_NO_RULE = re.compile(r"MissingRuleException:\nNo rule to produce (.*?) \(if you use")
_CHATTER = ("Select jobs", "Execute ", "Finished jobid")
_NO_OMISSIONS = Omissions({}, {})
_INTERRUPTED = "Interrupted. Run again to finish."
_NO_MESSAGE = "It did not finish: see logs/."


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
        self._workflow = workflow
        self._failures: dict[str, str] = {}
        self._planned: set[str] = set()
        self._workers = Workers()
        self._is_interrupted = False
        logger.addFilter(self._reworded)
        with _ending_on_error():
            files = [str(file) for file in workflow.config_settings.configfiles]
            self._given = files, workflow.config_settings.config
            self.plan, self._origin = configure(*self._given)
            self._builder = Builder(self.plan, self._origin, self._workers)
            if workflow.is_main_process and not workflow.output_settings.dryrun:
                self._lock = _take_lock()
                if journal_entries():
                    self._builder.settle()
            self._audit = Audit(self.plan, read_manifest(), _NO_OMISSIONS)

    @property
    def downloads(self) -> str:
        """A pattern for the files that have an address; others in data/raw are the user's own."""
        # Snakemake would delete a file that was put there by hand, unless no rule claims it.
        is_deleting = any(word.startswith("--delete-a") for word in sys.argv)
        return _any_name(p for p in self.plan.downloads if not (is_deleting and Path(p).exists()))

    @property
    def files(self) -> str:
        """A pattern for the studies' files that are neither tables nor figures."""
        return _any_name(path for path, step in self.plan.steps.items() if step.rule == "file")

    def everything(self, _wildcards: object) -> list[str]:
        """The targets of a plain run, with any other format that was built once and is there."""
        omitted, steps = self._omissions, self.plan.steps
        studies = [name for name in self.plan.project.studies if name not in omitted]
        targets = [path for name in studies for path in self.plan.study_targets(name)]
        targets += self.plan.thesis_targets(omitted)
        if layout.REPRODUCTION in targets:
            targets.append(layout.AGREEMENT)
        extras = (
            path
            for path in self._audit.manifest.outputs
            if path in steps and steps[path].rule in ("table", "figure", "thesis_item")
            if steps[path].study not in omitted and Path(path).exists()
        )
        self._redo_manifest()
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

    def inputs(self, pattern: str) -> Callable[[Any], list[str]]:
        """The input function of the rule whose output is `pattern`.

        It also forces the job if the audit finds fault with its output, because Snakemake's own
        triggers miss imported code, edited results, and data replaced by an older file.
        """

        def of(wildcards: Any) -> list[str]:
            step = self._step(pattern.format(**wildcards))
            if self._workflow.is_main_process and not self._planned:
                # Unlike `onstart`, this is called in a dry run too.
                self._workflow.dag.dag_processors.append(SimpleNamespace(process=self._preflight))
            self._planned.add(step.output)
            if self._workflow.is_main_process and self._is_faulty(step):
                self._workflow.dag.forcefiles.add(step.output)
            if step.rule != "clean":
                return step.inputs
            # Data count by content alone. The job names a missing file, so other studies go on.
            there = (
                path for path in step.inputs if path in self.plan.downloads or Path(path).is_file()
            )
            return [ancient(path) for path in there if "{" not in path]  # braces mean a wildcard

        return of

    def download(self, output: Any, log: Any) -> None:
        source = self.plan.downloads[str(output)]
        users = [name for name in self.plan.sources if self.plan.reads(name, str(output))]
        with self._logged(str(log), users):
            fetch(str(source.url), str(source.sha256), Path(str(output)))

    def build(self, output: Any, log: Any) -> None:
        step = self._step(str(output))
        with self._logged(str(log), [step.study or step.rule]):
            for path in step.inputs:
                if path in self._audit.manifest.withheld and not Path(path).exists():
                    raise DataError(
                        f"{path} was withheld from this archive. Put it there to rerun."
                    )
            self._builder.build(step)

    def start(self) -> None:
        """Keep a copy of each file about to be replaced that is not as the workflow wrote it."""
        with _ending_on_error():
            remember(*self._given)
        for scratch in Path("results").rglob(f".*{PARTIAL_SUFFIX}"):
            scratch.unlink()
        for path in sorted(self._planned):
            fault = self._audit.fault(path)
            if fault and fault.kind in ("edited", "unrecorded"):
                with _ending_on_error():
                    logger.warning(f"{path} is {fault.kind}; a copy is at {set_aside(path)}.")

    def write_manifest(self, log: Any) -> None:
        with self._logged(str(log), ["manifest"]):
            self._sweep()
            self._builder.settle(is_complete=True)

    def succeed(self) -> None:
        with _ending_on_error():
            if journal_entries():
                self._builder.settle()
        if layout.REPORT in self._planned:
            # Said at the start too, but that has scrolled away by now.
            self._tell_unreachable(self._omissions.unreachable)
            logger.info(f"The report is {layout.REPORT}.")

    def fail(self) -> None:
        """Report on the studies that did finish, and end by naming those that did not."""
        with suppress(ConjuraError):  # a full disk must not hide the reasons below
            # An archive without its data could not make its results again, so they stay.
            may_tidy = not (self._is_interrupted or self._audit.manifest.withheld)
            if layout.REPORT in self._planned and may_tidy:
                self._sweep()
                self._report_the_rest()
            self._builder.settle()
        for name, message in sorted(self._failures.items()):
            logger.error(f"Failed: {name}: {message}")

    @cached_property
    def _omissions(self) -> Omissions:
        """With `offline: skip`, the studies that need a file whose address gives no answer."""
        if self.plan.project.offline != "skip":
            return _NO_OMISSIONS
        unreachable = unreachable_studies(self._audit)
        self._tell_unreachable(unreachable)
        return Omissions(unreachable, {})

    def _tell_unreachable(self, unreachable: Mapping[str, list[str]]) -> None:
        if unreachable and self._workflow.is_main_process:
            files = dict.fromkeys(path for paths in unreachable.values() for path in paths)
            logger.warning(
                f"Left out, as their data cannot be reached: {', '.join(unreachable)}. "
                f"Put the files at {', '.join(files)}, "
                "or set CONJURA_MIRROR to a folder that holds them, and run again."
            )

    @cached_property
    def _closing_audit(self) -> Audit:
        return Audit(self.plan, self._audit.manifest, self._omissions)

    def _preflight(self) -> None:
        due = {str(path) for job in self._workflow.dag.needrun_jobs() for path in job.output}
        with _ending_on_error():
            Preflight(self.plan, self._workers).check(due)
        cleaned = (self.plan.steps[path] for path in sorted(due & self.plan.steps.keys()))
        for step in (step for step in cleaned if step.rule == "clean"):
            for path in step.inputs:
                if path not in self.plan.downloads and not Path(path).exists():
                    logger.warning(f"The study {step.study!r} will fail: there is no {path}.")

    def _reworded(self, record: LogRecord) -> bool:
        """Put a job's own message, or the nearest target, in place of Snakemake's account."""
        if wrapped := _WRAPPED.match(str(record.msg)):
            record.msg = f"Error: {wrapped[1]}"
        elif unknown := _NO_RULE.match(str(record.msg)):
            record.msg = f"Error: {self.plan.no_target(unknown[1])}"
        is_brief = Quietness.RULES in (self._workflow.output_settings.quiet or ())
        return not (is_brief and str(record.msg).startswith(_CHATTER))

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

    def _redo_manifest(self) -> None:
        audit = self._audit
        if self._workflow.is_main_process and (
            audit.fault(layout.CRATE)
            or audit.manifest.config != self._origin
            or audit.outdated()
            or not all(map(audit.digest, audit.manifest.outputs))
        ):
            self._workflow.dag.forcefiles.add(layout.CRATE)

    def _sweep(self) -> None:
        if moved := sweep(Audit(self.plan, read_manifest(), self._omissions)):
            logger.warning(f"Moved {moved} outdated results to {layout.SET_ASIDE}.")

    def _report_the_rest(self) -> None:
        audit, unreachable = Audit(self.plan, read_manifest()), self._omissions.unreachable
        items = [self.plan.steps[path] for path in self.plan.thesis_targets()]
        failed = {
            name: self.plan.public_message(self._failures.get(name, _NO_MESSAGE))
            for name in self.plan.project.studies
            if name not in unreachable
            if any(map(audit.fault, self.plan.study_targets(name)))
            or any(audit.fault(item.output) for item in items if item.study == name)
        }
        self._failures = failed | self._failures  # a job on another node leaves no message here
        if failed:
            step = self.plan.closing_steps(Omissions(unreachable, failed))[layout.REPORT]
            if any(map(audit.fault, step.inputs)):
                return
            self._builder.build(step)

    @contextmanager
    def _logged(self, log: str, owners: list[str]) -> Iterator[None]:
        try:
            yield
        except Interruption:
            self._is_interrupted = True
            raise WorkflowError(_INTERRUPTED) from None
        except ConjuraError as error:
            for owner in owners:
                self._failures.setdefault(owner, str(error))
            details = error.details if isinstance(error, JobError) else traceback.format_exc()
            with suppress(ConjuraError):
                write_file(log, details or str(error))
            raise WorkflowError(str(error)) from None
        write_file(log, "Done.\n")


def memory(times_input: int) -> Callable[..., int]:
    """A job's megabytes: the libraries, and a multiple of its inputs that doubles on each retry."""

    def megabytes(_wildcards: object, input: Any, attempt: int) -> int:
        return int((1000 + times_input * input.size_mb) * 2 ** (attempt - 1))

    return megabytes


def _any_name(paths: Iterable[str]) -> str:
    return "|".join(sorted({re.escape(Path(path).name) for path in paths})) or "(?!)"


def _take_lock() -> FileLock:
    """The system frees this lock when a run dies, which Snakemake's own lock would outlive."""
    lock = FileLock(layout.LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ConjuraError(
            "Another run is at work in this folder. Run again when it ends."
        ) from None
    return lock
