"""The jobs that give a study's numbers. They reach no words or charts."""

from dataclasses import replace
from importlib import import_module
from types import ModuleType

from conjura.core.columns import require_used
from conjura.core.stored_frames import read_frames
from conjura.pipeline import layout
from conjura.study.job import Job
from conjura.study.numbers import encode_numbers, read_numbers
from conjura.study.settings import Study


def baseline(name: str, study: Study) -> bytes:
    return encode_numbers(_fitting(study).baseline(clean_job(name, study.without_wording())))


def shard(name: str, study: Study, index: int) -> bytes:
    return encode_numbers(_fitting(study).shard(clean_job(name, study.without_wording()), index))


def fit(name: str, study: Study) -> bytes:
    return encode_numbers(_fitting(study).fit(full_job(name, study.without_wording(), True)))


def full_job(name: str, study: Study, with_shards: bool) -> Job[Study]:
    count = study.shard_count() * with_shards
    shards = [layout.SHARD.format(study=name, index=index) for index in range(count)]
    job = replace(clean_job(name, study), shards=[read_numbers(path) for path in shards])
    if study.has_baseline():
        job = replace(job, baseline=read_numbers(layout.BASELINE.format(study=name)))
    return job


def clean_job(name: str, study: Study) -> Job[Study]:
    inputs = read_frames(layout.CLEAN.format(study=name), "tables") if study.sources() else {}
    if "data" in inputs:
        require_used(inputs["data"], study.columns(), f"studies.{name}")
    return Job(study, inputs)


def _fitting(study: Study) -> ModuleType:
    return import_module(study.fitting_module() or study.wording_module())
