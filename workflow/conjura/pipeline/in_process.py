"""A study's jobs, one after another in this process."""

import io
from dataclasses import replace
from importlib import import_module

from conjura.study.findings import Findings
from conjura.study.job import Frames, Job
from conjura.study.numbers import Numbers, encode_numbers, read_numbers
from conjura.study.settings import Study


def run_study(settings: Study, inputs: Frames, cells: Frames | None = None) -> Findings:
    """Fit and describe a study of clean tables, with the same results as in the workflow."""
    job = Job(settings.without_wording(), inputs)
    if module := settings.fitting_module():
        fitting = import_module(module)
        baseline = _stored(fitting.baseline(job)) if settings.has_baseline() else {}
        shards = [_stored(fitting.shard(job, share)) for share in range(settings.shard_count())]
        numbers = _stored(fitting.fit(replace(job, baseline=baseline, shards=shards)))
        job = replace(job, baseline=baseline, numbers=numbers)
    wording = import_module(settings.wording_module())
    typed = {key: inputs[key] for key in settings.carried()} | (cells or {})
    findings: Findings = wording.describe(replace(job, settings=settings, cells=typed))
    return findings


def _stored(numbers: Numbers) -> Numbers:
    return read_numbers(io.BytesIO(encode_numbers(numbers)))
