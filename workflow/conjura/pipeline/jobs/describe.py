"""Turn a study's numbers into its tables, charts and sentences."""

from dataclasses import replace
from importlib import import_module

from conjura.core.bundle import pack
from conjura.core.stored_frames import encode_frames, read_frame, read_frames
from conjura.display.digits import count
from conjura.display.outline import OUTLINE, Entry, Outline
from conjura.display.stored_chart import encode_chart
from conjura.display.tables import csv_text
from conjura.pipeline import layout
from conjura.pipeline.jobs.fit import full_job
from conjura.study.findings import Findings, Table
from conjura.study.numbers import read_numbers
from conjura.study.preview import preview
from conjura.study.settings import Study


def describe(name: str, study: Study) -> bytes:
    job = full_job(name, study, not study.fitting_module())
    if study.fitting_module():
        job = replace(job, numbers=read_numbers(layout.NUMBERS.format(study=name)))
    if study.carried():
        job = replace(job, cells=read_frames(layout.CLEAN.format(study=name), "cells"))
    findings: Findings = import_module(study.wording_module()).describe(job)
    tables = {key: findings.tables[key] for key in study.names("table")}
    charts = {key: findings.charts[key] for key in study.names("figure")}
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
    for key in study.names("file"):
        file = findings.files[key]
        members[f"files/{key}"] = (file if isinstance(file, str) else csv_text(file)).encode()
    for key, chart in charts.items():
        members |= {f"charts/{key}/{part}": data for part, data in encode_chart(chart).items()}
    return pack(members)


def _cleaning(name: str, rows: int) -> Table:
    log = read_frame(layout.CLEAN.format(study=name), "log", "steps")
    caption = "Each step from the file to the clean table, with its rows in and out."
    return Table(log, caption, f"The clean table has {count(rows, 'row')}.")
