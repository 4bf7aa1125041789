"""All that Conjura uses of Snakemake beyond its rule language: its internals and its log's wording.

None of this is a stable interface, so pyproject.toml holds Snakemake to one minor version.
"""

import logging
import re
import runpy
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from snakemake import cli
from snakemake.dag import DAG
from snakemake.logging import DefaultFormatter, logger
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_logger_plugins.common import LogEvent

from conjura.core.files import as_write_error
from conjura.pipeline.running.terminal import Terminal

_WRAPPED = re.compile(r'RuleException:\nWorkflowError in file .*?:\n(.*?)\n  File "', re.S)
_NO_RULE = re.compile(r"MissingRuleException:\nNo rule to produce (.*?) \(if you use")
_GONE = re.compile(r"--latency-wait:\s+(?!\s|results/)(.*?) \(missing locally")
_INTERRUPTED = "Terminating processes on user request"
_UP_TO_DATE = "Nothing to be done"
# What Snakemake says of a failed job, beside the job's own message.
_ON_FAILURE = (
    "Exiting because a job execution failed",
    "Job failed, going on",
    "Removing output files of failed job",
    "WorkflowError:\nAt least one job did not complete",
)
_OURS = {"is_conjuras": True}


class Snakemake:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.config_files = [str(file) for file in workflow.config_settings.configfiles]
        self.config_entries: list[str] = list(workflow.config_settings.config_args or [])
        """What followed --config, as it was typed."""
        self.is_main: bool = workflow.is_main_process
        """False on a cluster's node, where the Snakefile is read again for one job."""
        self.is_dry_run: bool = workflow.output_settings.dryrun
        self.is_deleting = any(word.startswith("--delete-a") for word in sys.argv)
        self.is_interrupted = False
        self._is_running = False
        DAG.check_output_mtime = _accept_any_date

    @property
    def heeds_memory(self) -> bool:
        """Whether what a job asks for is sent to a cluster, held to a budget, or shown."""
        workflow = self._workflow
        has_budget = any(name.startswith("mem") for name in workflow.resource_settings.resources)
        return self.is_main and (self.is_dry_run or has_budget or not workflow.local_exec)

    def on_each_job(self, notice: Callable[[str], None]) -> None:
        """Call `notice` with each output that enters the graph, by way of an empty input."""

        def no_input(patterns: list[Any], wildcards: Any) -> list[str]:
            for pattern in patterns:
                notice(str(pattern.apply_wildcards(wildcards)))
            return []

        for rule in self._workflow.rules:
            rule.set_input(partial(no_input, list(rule.output)))

    def when_planned(self, check: Callable[[set[str]], None]) -> None:
        """Call `check` with the outputs that are due. Unlike `onstart`, a dry run does so too."""
        dag = self._workflow.dag

        def process() -> None:
            check({str(path) for job in dag.needrun_jobs() for path in job.output})

        dag.dag_processors.append(SimpleNamespace(process=process))

    def force(self, output: str) -> None:
        self._workflow.dag.forcefiles.add(output)

    def reword_log(self, no_target: Callable[[str], str]) -> None:
        """Put a job's own message, or the nearest target, in place of Snakemake's account."""

        def reworded(record: logging.LogRecord) -> bool:
            if wrapped := _WRAPPED.match(str(record.msg)):
                record.msg, record.is_of_job = f"Error: {wrapped[1]}", True
            elif unknown := _NO_RULE.match(str(record.msg)):
                record.msg = f"Error: {no_target(unknown[1])}"
            elif gone := _GONE.search(str(record.msg)):
                record.msg = f"Error: {gone[1]} was removed during the run."
            self.is_interrupted |= str(record.msg).startswith(_INTERRUPTED)
            self._is_running |= getattr(record, "event", None) == LogEvent.WORKFLOW_STARTED
            return True

        logger.addFilter(reworded)

    def shorten_output(self, terminal: Terminal, when_up_to_date: Callable[[], None]) -> None:
        """Once a run begins, show only progress, warnings and our own words, unless --verbose.

        Snakemake's views, such as --dag and --lint, begin no run, and are left as they are.
        """
        is_verbose = self._workflow.output_settings.verbose

        def is_shown(handler: logging.Handler, record: logging.LogRecord) -> bool:
            event, message, fields = getattr(record, "event", None), str(record.msg), vars(record)
            if message.startswith(_UP_TO_DATE):
                terminal.say(message)
                when_up_to_date()
            elif is_verbose or not self._is_running:
                return True
            elif event == LogEvent.RUN_INFO:
                terminal.begin(fields["stats"]["total"])
            elif event == LogEvent.PROGRESS:
                terminal.advance(fields["done"], fields["total"])
            elif _OURS.keys() <= fields.keys() or _is_trouble(record):
                terminal.say(handler.format(record))
            return False

        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(partial(is_shown, handler))

    @staticmethod
    def keep_log(path: str) -> None:
        """Write all that Snakemake says from now on to a file, in place of the last run's."""
        with as_write_error(Path(path)):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            handler = logging.FileHandler(path, "w", encoding="utf-8")
        handler.setFormatter(DefaultFormatter())
        handler.addFilter(lambda record: record.msg is not None)
        logger.addHandler(handler)

    info = staticmethod(partial(logger.info, extra=_OURS))
    warning = staticmethod(logger.warning)
    error = staticmethod(logger.error)

    @staticmethod
    def job_failure(message: str) -> Exception:
        """The exception that fails one job with this message, and with no traceback."""
        failure: Exception = WorkflowError(message)
        return failure

    @staticmethod
    def plain(arguments: dict[str, Any]) -> dict[str, Any]:
        """A rule's values in Python's own types. An empty list stands for no such input."""

        def text(value: Any) -> Any:
            return f"{value}" if isinstance(value, str) else value

        return {
            name: list(map(text, value)) if isinstance(value, list) else text(value)
            for name, value in arguments.items()
            if value != []
        }


def main(arguments: list[str]) -> None:
    """Run Snakemake in this process, which it ends, without its two opening lines."""

    def say(text: object = "", *more: object, **how: Any) -> None:
        if not str(text).startswith("Using profile "):  # the plural names a profile of the user's
            print(text, *more, **how)

    cli.print = say
    logger.addFilter(lambda record: not str(record.msg).startswith("Assuming unrestricted"))
    sys.argv[1:] = arguments
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)


async def _accept_any_date(*_: object) -> None:
    """Snakemake would fail a job whose input is dated ahead. The audit goes by content."""


def _is_trouble(record: logging.LogRecord) -> bool:
    """A warning or an error, but not of a failed job: the run ends by naming those."""
    is_of_job = hasattr(record, "is_of_job") or str(record.msg).startswith(_ON_FAILURE)
    is_of_job |= getattr(record, "event", None) in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR)
    return record.levelno >= logging.WARNING and not is_of_job
