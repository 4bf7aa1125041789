"""The megabytes that a job asks a cluster for. Each retry asks for twice as many."""

from collections.abc import Callable
from functools import cache
from typing import Any

from conjura.core.files import file_hash
from conjura.pipeline import layout
from conjura.pipeline.plan import Plan
from conjura.pipeline.running.adapter import Snakemake
from conjura.pipeline.running.workers import JobError, Workers

_LIBRARIES = 1000


def memory(times_input: int, model: Callable[[str], int] | None = None) -> Callable[..., int]:
    """The libraries, a multiple of the job's inputs, and what `model` gives for its study."""

    def megabytes(wildcards: Any, input: Any, attempt: int) -> int:
        files = times_input * input.size_mb  # until they exist, Snakemake leaves this open
        own = model(wildcards.study) if model else 0
        return int((_LIBRARIES + files + own) * 2 ** (attempt - 1))

    return megabytes


def model_memory(plan: Plan, workers: Workers, snakemake: Snakemake) -> Callable[[str], int]:
    """Each study's estimate, made once for each state of its clean table, and only if heeded."""

    @cache
    def estimate(study: str, clean: str, _digest: str) -> int:
        arguments = {"settings": plan.project.studies[study], "clean": clean}
        try:
            return int(workers.call("conjura.pipeline.footprint:megabytes", **arguments))
        except JobError as error:
            snakemake.warning(f"The memory that {study!r} needs could not be estimated. {error}")
            return 0

    def of_study(study: str) -> int:
        clean = layout.CLEAN.format(study=study)
        digest = snakemake.heeds_memory and file_hash(clean)
        return estimate(study, clean, digest) if digest else 0

    return of_study
