"""Gather the finished results into the report."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from conjura.core.bundle import members
from conjura.display.certainty import telling
from conjura.display.digits import number
from conjura.display.outline import Entry, Preview, read_outline
from conjura.pipeline import layout
from conjura.pipeline.config.thesis import Item, Section, Thesis
from conjura.pipeline.jobs.verdict import read_reproduction
from conjura.provenance.chain import Link, chain
from conjura.provenance.manifest import read_manifest
from conjura.report import parts
from conjura.report.page import render

_LARGEST_EMBEDDED_TABLE = 500_000  # bytes
_MOST_OPEN_STUDIES = 10
_MOST_LEADING_ROWS = 16
_INITIALS = ("em", "ols")
_THESIS_PART = "The thesis's studies in full"


def report(contents: dict[str, Any]) -> bytes:
    return render(_Gatherer(contents).report()).encode()


class _Gatherer:
    def __init__(self, contents: dict[str, Any]) -> None:
        self.contents, self.manifest = contents, read_manifest()
        names = contents["studies"]
        self.outlines = {name: read_outline(layout.FINDINGS.format(study=name)) for name in names}
        self.thesis = contents["thesis"] and Thesis(**contents["thesis"], published="")
        self.rule_edges: set[tuple[str, str]] = set()
        self.sources: set[str] = set()
        self.items: list[Item] = self.thesis.items() if self.thesis else []
        present = [item for item in self.items if item.study in names]
        self.numbered = {item.number: self._numbered(item) for item in present}
        self.studies = {name: self._study(name, place) for place, name in enumerate(names, 1)}

    def report(self) -> parts.Report:
        reproduction = self._reproduction() if self.contents["reproduced"] else None
        chapters = [
            parts.ThesisChapter(chapter.title, list(map(self._section, chapter.sections)))
            for chapter in (self.thesis.chapters if self.thesis else [])
        ]
        return parts.Report(
            title=self.contents["title"],
            parts=self._parts(),
            unreachable=self.contents["unreachable"],
            failed=self.contents["failed"],
            sources={name: self.manifest.sources[name] for name in sorted(self.sources)},
            rule_edges=self.rule_edges,
            about=self.thesis.about if self.thesis else "",
            chapters=chapters,
            reproduction=reproduction,
        )

    def _parts(self) -> list[parts.Part]:
        grouped: dict[str, list[parts.StudySection]] = {}
        for name, study in self.studies.items():
            default = (
                _THESIS_PART if study.elsewhere or name in self.contents["checked"] else "Studies"
            )
            grouped.setdefault(self.contents["studies"][name]["part"] or default, []).append(study)
        return [
            parts.Part(title, studies, title == _THESIS_PART or len(studies) > _MOST_OPEN_STUDIES)
            for title, studies in sorted(grouped.items(), key=lambda part: part[0] == _THESIS_PART)
        ]

    def _section(self, section: Section) -> parts.ThesisSection:
        present = [item for item in section.items if item.number in self.numbered]
        # A study's answer stands once, in the section that has its last item.
        last = {item.study: item for item in self.items}
        return parts.ThesisSection(
            section.title,
            section.text,
            [self.studies[item.study] for item in present if last[item.study] is item],
            [self.numbered[item.number] for item in present],
            [_label(item.number) for item in section.items if item not in present],
        )

    def _numbered(self, item: Item) -> parts.Exhibit:
        outline = self.outlines[item.study]
        entry = (outline.figures if item.is_figure else outline.tables)[item.name]
        path = layout.THESIS_ITEM.format(
            number=item.number, format="png" if item.is_figure else "csv"
        )
        entry = Entry(item.caption, entry.reading, entry.preview)
        exhibit = self._exhibit(item.number, _label(item.number), entry, path)
        return exhibit if item.is_figure else self._trimmed(exhibit, item.study, item.name)

    def _study(self, name: str, place: int) -> parts.StudySection:
        outline, heading = self.outlines[name], self.contents["studies"][name]
        own = [item for item in self.items if item.study == name]
        taken = {(item.is_figure, item.name) for item in own}
        private = [
            key
            for key in heading["row_tables"]
            if key not in heading["show_rows"] and (False, key) not in taken
        ]
        tables = [
            self._trimmed(
                self._exhibit(
                    f"study-{place}-table-{key}", _label(key), entry, layout.table(name, key)
                ),
                name,
                key,
            )
            for key, entry in outline.tables.items()
            if (False, key) not in taken and key not in private
        ]
        figures = [
            self._exhibit(
                f"study-{place}-figure-{key}", _label(key), entry, layout.figure(name, key)
            )
            for key, entry in outline.figures.items()
            if (True, key) not in taken
        ]
        # The main table comes first, unless it would push the figures off the screen.
        first = tables[0].preview if tables else None
        leading = int(first is not None and len(first.rows) <= _MOST_LEADING_ROWS)
        return parts.StudySection(
            anchor=f"study-{place}",
            name=name,
            title=heading["title"],
            outline=outline,
            files=heading["files"],
            private=private,
            settings=yaml.dump(
                heading["settings"],
                Dumper=yaml.CSafeDumper,
                sort_keys=False,
                allow_unicode=True,
                default_flow_style=None,
            ),
            exhibits=[*tables[:leading], *figures, *tables[leading:]],
            elsewhere=[self.numbered[item.number] for item in own],
        )

    def _reproduction(self) -> parts.Reproduction:
        rows = read_reproduction(layout.REPRODUCTION)
        totals = Counter(row["source"] for row in rows)
        agreeing = Counter(row["source"] for row in rows if row["agrees"] == "true")
        header = ["quantity", "published", "recomputed", "tolerance", "agrees"]
        cells = [
            [
                row["quantity"],
                f"{float(row['published']):.15g}",  # as printed, with no added zeros
                telling(float(row["recomputed"] or "nan"), float(row["tolerance"])),
                number(float(row["tolerance"]), 2),
                "yes" if row["agrees"] == "true" else "NO",
            ]
            for row in sorted(rows, key=lambda row: row["agrees"] == "true")
        ]
        entry = Entry(
            "Each value seen in print beside the one computed here. The file also gives each "
            "value's source, and the argument for its tolerance.",
            f"{agreeing.total()} of {len(rows)} published values are reproduced within tolerance.",
            Preview(header, cells, [False, True, True, True, False], len(cells), len(header)),
        )
        exhibit = self._exhibit("reproduction-table", "Reproduction", entry, layout.REPRODUCTION)
        return parts.Reproduction(exhibit, {key: (agreeing[key], n) for key, n in totals.items()})

    def _exhibit(self, anchor: str, label: str, entry: Entry, path: str) -> parts.Exhibit:
        link, file = chain(self.manifest, path), Path(path)
        self._note_rules(link, "report")
        fits = entry.preview is None or file.stat().st_size <= _LARGEST_EMBEDDED_TABLE
        content, lines = file.read_bytes() if fits else None, list(link.lines())
        return parts.Exhibit(
            anchor, label, entry.caption, entry.reading, path, content, lines, entry.preview
        )

    def _trimmed(self, exhibit: parts.Exhibit, study: str, table: str) -> parts.Exhibit:
        """A table of rows goes into the page without the columns that its study does not use."""
        if table not in self.contents["studies"][study]["row_tables"]:
            return exhibit
        content = members(layout.FINDINGS.format(study=study), "shown").get(table)
        fits = content is not None and len(content) <= _LARGEST_EMBEDDED_TABLE
        return replace(exhibit, content=content if fits else None)

    def _note_rules(self, link: Link, user: str) -> None:
        if rule := link.facts.get("rule"):
            self.rule_edges.add((rule, user))
            for source in link.inputs:
                self._note_rules(source, rule)
        elif link.path in self.manifest.sources:
            self.sources.add(link.path)
            if link.sha256 and link.facts["address"]:
                self.rule_edges.add(("download", user))


def _label(name: str) -> str:
    """`figure-3.4` as `Figure 3.4`, and `prior_predictive` as `Prior predictive`."""
    words = name.replace("-", " ").replace("_", " ")
    return words.upper() if words in _INITIALS else words.capitalize()
