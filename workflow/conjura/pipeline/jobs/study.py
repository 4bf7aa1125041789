"""Run the baseline, a shard or the fit of a study of any kind."""

from dataclasses import replace
from importlib import import_module
from types import ModuleType

from conjura.core.bundle import pack
from conjura.core.columns import require_used
from conjura.core.stored_frames import encode_frames, read_frame, read_frames
from conjura.display.digits import count
from conjura.display.outline import OUTLINE, Entry, Outline
from conjura.display.stored_chart import encode_chart
from conjura.pipeline import layout
from conjura.study.findings import Findings, Table
from conjura.study.job import Job
from conjura.study.preview import preview
from conjura.study.settings import Study


def baseline(name: str, study: Study) -> bytes:
    return pack(encode_frames("tables", _kind(study).baseline(_job(name, study))))


def shard(name: str, study: Study, index: int) -> bytes:
    return pack(encode_frames("tables", _kind(study).shard(_job(name, study), index)))


def fit(name: str, study: Study) -> bytes:
    shards = [layout.SHARD.format(study=name, index=index) for index in range(study.shard_count())]
    job = replace(_job(name, study), shards=[read_frames(path, "tables") for path in shards])
    if study.has_baseline():
        job = replace(job, baseline=read_frames(layout.BASELINE.format(study=name), "tables"))
    findings: Findings = _kind(study).fit(job)
    tables = {key: findings.tables[key] for key in study.tables()}
    charts = {key: findings.charts[key] for key in study.figures()}
    if job.inputs:
        tables[layout.CLEANING] = _cleaning(name, len(next(iter(job.inputs.values()))))
    outline = Outline(
        findings.answer,
        findings.warnings,
        findings.notes,
        findings.failures,
        {key: Entry(t.caption, t.reading, preview(t)) for key, t in tables.items()},
        {key: Entry(chart.caption, chart.reading) for key, chart in charts.items()},
    )
    members = {OUTLINE: outline.to_json()}
    members |= encode_frames("tables", {key: table.frame for key, table in tables.items()})
    members |= {f"files/{key}": findings.files[key].encode() for key in study.files()}
    for key, chart in charts.items():
        members |= {f"charts/{key}/{part}": data for part, data in encode_chart(chart).items()}
    return pack(members)


def _kind(study: Study) -> ModuleType:
    return import_module(f"{study.package()}.study")


def _job(name: str, study: Study) -> Job[Study]:
    inputs = read_frames(layout.CLEAN.format(study=name), "tables") if study.sources() else {}
    if "data" in inputs:
        require_used(inputs["data"], study.columns(), f"studies.{name}")
    return Job(study, inputs)


def _cleaning(name: str, rows: int) -> Table:
    log = read_frame(layout.CLEAN.format(study=name), "log", "steps")
    caption = "Each step from the file to the clean table, with its rows in and out."
    return Table(log, caption, f"The clean table has {count(rows, 'row')}.")
