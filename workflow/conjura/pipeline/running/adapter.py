"""All that Conjura uses of Snakemake beyond its rule language: its internals and its log's wording.

None of this is a stable interface, so pyproject.toml holds Snakemake to one minor version.
"""

import re
import sys
from collections.abc import Callable
from functools import partial
from logging import LogRecord
from types import SimpleNamespace
from typing import Any

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_common.exceptions import WorkflowError

_WRAPPED = re.compile(r'RuleException:\nWorkflowError in file .*?:\n(.*?)\n  File "', re.S)
_NO_RULE = re.compile(r"MissingRuleException:\nNo rule to produce (.*?) \(if you use")
_INTERRUPTED = "Terminating processes on user request"
_CHATTER = ("Select jobs", "Execute ", "Finished jobid")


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
        is_brief = Quietness.RULES in (self._workflow.output_settings.quiet or ())

        def reworded(record: LogRecord) -> bool:
            if wrapped := _WRAPPED.match(str(record.msg)):
                record.msg = f"Error: {wrapped[1]}"
            elif unknown := _NO_RULE.match(str(record.msg)):
                record.msg = f"Error: {no_target(unknown[1])}"
            self.is_interrupted |= str(record.msg).startswith(_INTERRUPTED)
            return not (is_brief and str(record.msg).startswith(_CHATTER))

        logger.addFilter(reworded)

    info = staticmethod(logger.info)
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
