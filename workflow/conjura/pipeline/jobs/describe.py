"""Turn a study's numbers into its tables, charts and sentences."""

from dataclasses import replace
from importlib import import_module
from itertools import chain
from pathlib import PurePosixPath

import pandas as pd

from conjura.core.errors import listing
from conjura.display.chart import Chart, Panel, TextTable
from conjura.display.digits import count
from conjura.display.labels import name_and_unit
from conjura.display.renderer.fonts import fonts_for
from conjura.display.tables import csv_text, parquet_bytes
from conjura.pipeline import layout
from conjura.pipeline.jobs.fit import read_job
from conjura.study.bundle import pack
from conjura.study.findings import Findings, Table
from conjura.study.numbers import read_numbers
from conjura.study.outline import OUTLINE, Entry, Outline, Preview
from conjura.study.preview import preview, with_labels
from conjura.study.settings import Study
from conjura.study.stored_chart import encode_chart
from conjura.study.stored_frames import encode_frames, read_frame, read_frames

_MOST_EMBEDDED_CELLS = 100_000


def describe(
    name: str,
    settings: Study,
    clean: str | None = None,
    baseline: str | None = None,
    numbers: str | None = None,
) -> bytes:
    job = replace(
        read_job(name, settings, clean, baseline),
        numbers=read_numbers(numbers) if numbers else {},
        cells=read_frames(clean, "cells") if clean else {},
    )
    findings: Findings = import_module(settings.wording_module()).describe(job)
    used = {*findings.used, *chain(*settings.columns().values())}
    unused = {column for table in job.inputs.values() for column in table.columns} - used
    tables = {key: findings.tables[key] for key in settings.names("table")}
    charts = {key: findings.charts[key] for key in settings.names("figure")}
    if clean:
        log = _with_notes_on(read_frame(clean, "log", "steps"), used)
        tables[layout.CLEANING] = _cleaning(log, len(next(iter(job.inputs.values()))))
    # What the report would show of each table of rows, were it asked to.
    shown = {key: _without(tables[key], unused) for key in settings.row_tables()}
    facts = dict(findings.facts)
    if "data" in job.inputs:
        facts.setdefault("Rows", f"{len(job.data):,}")
    outline = Outline(
        findings.answer,
        findings.warnings,
        findings.notes,
        findings.failures,
        {key: _table_entry(table, settings, used) for key, table in (tables | shown).items()},
        {key: _figure_entry(chart, settings) for key, chart in charts.items()},
        findings.trust,
        facts | {"Seed": str(settings.seed)},
        sorted({*used, *(name_and_unit(name, settings.labels)[0] for name in settings.labels)}),
        fonts_for(charts.values()).advice,
    )
    members = {OUTLINE: outline.to_json()}
    members |= encode_frames("tables", {key: table.frame for key, table in tables.items()})
    for key, table in shown.items():
        if table.frame.size <= _MOST_EMBEDDED_CELLS:
            members[f"shown/{key}"] = csv_text(table.frame).encode()
    for key in settings.names("file"):
        members |= _file(key, findings.files[key])
    for key, chart in charts.items():
        members |= {f"charts/{key}/{part}": data for part, data in encode_chart(chart).items()}
    return pack(members)


def _table_entry(table: Table, settings: Study, used: set[str]) -> Entry:
    shown = preview(table, settings.labels, settings.level, used)
    return Entry(table.caption, table.reading, shown, table.main)


def _figure_entry(chart: Chart, settings: Study) -> Entry:
    """A figure that is a picture of a table is shown as that table."""
    match chart.panels:
        case [Panel(marks=[TextTable(header, rows)])]:
            right = [place > 0 for place in range(len(header))]
            shown = Preview(header, rows, right, len(rows), len(header))
            return Entry(chart.caption, chart.reading, with_labels(shown, settings.labels))
    return Entry(chart.caption, chart.reading)


def _file(name: str, content: str | pd.DataFrame) -> dict[str, bytes]:
    path = PurePosixPath("files", name)
    if isinstance(content, str):
        return {str(path): content.encode()}
    return {str(path.with_suffix(".parquet")): parquet_bytes(content)}


def _without(table: Table, columns: set[str]) -> Table:
    def kept(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.loc[:, ~frame.columns.isin(columns)]

    excerpt = None if table.excerpt is None else kept(table.excerpt)
    return replace(table, frame=kept(table.frame), excerpt=excerpt)


def _with_notes_on(log: pd.DataFrame, used: set[str]) -> pd.DataFrame:
    """The cleaning steps, with the reader's notes on these columns and on no other."""
    is_step = log["column"].isna()
    steps = log[is_step].drop(columns="column").reset_index(drop=True)
    notes = log.assign(place=is_step.cumsum() - 1)[log["column"].isin(used)]
    details = steps["detail"].tolist()
    for _, alike in notes.groupby(["place", "detail"], sort=False):
        place, note = alike.iloc[0][["place", "detail"]]
        details[place] += f"; in {listing(alike['column'])}, {note}"
    return steps.assign(detail=details)


def _cleaning(log: pd.DataFrame, rows: int) -> Table:
    caption = "Each step from the file to the clean table, with its rows in and out."
    return Table(log, caption, f"The clean table has {count(rows, 'row')}.")
