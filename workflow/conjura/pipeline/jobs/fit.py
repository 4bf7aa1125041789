"""The jobs that give a study's numbers. They reach no words or charts."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from conjura.core.columns import require_used
from conjura.study.job import Job
from conjura.study.numbers import encode_numbers, read_numbers
from conjura.study.settings import Study
from conjura.study.stored_frames import read_frames


def baseline(name: str, settings: Study, clean: str | None = None) -> bytes:
    return encode_numbers(_fitting(settings).baseline(read_job(name, settings, clean)))


def shard(name: str, settings: Study, share: int, clean: str | None = None) -> bytes:
    return encode_numbers(_fitting(settings).shard(read_job(name, settings, clean), share))


def fit(
    name: str,
    settings: Study,
    clean: str | None = None,
    baseline: str | None = None,
    shards: Sequence[str] = (),
) -> bytes:
    return encode_numbers(_fitting(settings).fit(read_job(name, settings, clean, baseline, shards)))


def read_job(
    name: str,
    settings: Study,
    clean: str | None,
    baseline: str | None = None,
    shards: Sequence[str] = (),
) -> Job[Study]:
    inputs = read_frames(clean, "tables") if clean else {}
    if "data" in inputs:
        require_used(inputs["data"], settings.columns(), f"studies.{name}")
    classical = read_numbers(baseline) if baseline else {}
    return Job(settings, inputs, classical, [read_numbers(path) for path in shards])


def _fitting(settings: Study) -> ModuleType:
    return import_module(str(settings.fitting_module()))
