"""Gather the finished results into the report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from conjura.pipeline import layout
from conjura.pipeline.config.thesis import Item, Section, Thesis
from conjura.pipeline.jobs.verdict import read_reproduction
from conjura.provenance.chain import Link, chain
from conjura.provenance.manifest import read_manifest
from conjura.report import parts, published
from conjura.report.page import render
from conjura.study.bundle import members
from conjura.study.outline import Entry, read_outline, sentences

_LARGEST_EMBEDDED_TABLE = 500_000  # bytes
_FEW_STUDIES = 3  # up to these, every figure is in sight
_MANY_STUDIES = 10  # past these in one part, only the answers are
_MOST_LEADING_ROWS = 16
_INITIALS = ("em", "ols")
_CHECKED_PART = "Studies made for that comparison"


def report(contents: dict[str, Any]) -> bytes:
    return render(_Gatherer(contents).report()).encode()


class _Gatherer:
    def __init__(self, contents: dict[str, Any]) -> None:
        self.contents, self.manifest = contents, read_manifest()
        self.headings = names = contents["studies"]
        self.outlines = {name: read_outline(layout.FINDINGS.format(study=name)) for name in names}
        self.said = {
            name: set(sentences(" ".join([outline.answer, *outline.warnings])))
            for name, outline in self.outlines.items()
        }
        self.anchors = {name: f"study-{place}" for place, name in enumerate(names, 1)}
        self.thesis = contents["thesis"] and Thesis(**contents["thesis"], published="")
        self.rule_edges: set[tuple[str, str]] = set()
        self.sources: set[str] = set()
        items: list[Item] = self.thesis.items() if self.thesis else []
        self.items = [item for item in items if item.study in names]
        self.tables: dict[tuple[str, str], parts.Exhibit] = {}
        self.numbered = {
            item.number: self._of_study(item.study, item.name, item.is_figure, item)
            for item in self.items
        }
        self.grouped = self._grouped()
        self.studies = {name: self._study(name) for name in names}

    def report(self) -> parts.Report:
        chapters = [
            parts.ThesisChapter(
                chapter.title,
                [
                    self._section(section, f"section-{number}-{place}")
                    for place, section in enumerate(chapter.sections, 1)
                ],
            )
            for number, chapter in enumerate(self.thesis.chapters if self.thesis else [], 1)
        ]
        reproduction = self._reproduction() if self.contents["reproduced"] else None
        return parts.Report(
            title=self.contents["title"],
            parts=[
                parts.Part(title, [self.studies[name] for name in names])
                for title, names in self.grouped.items()
            ],
            unreachable=self.contents["unreachable"],
            failed=self.contents["failed"],
            sources={name: self.manifest.sources[name] for name in sorted(self.sources)},
            rule_edges=self.rule_edges,
            about=self.thesis.about if self.thesis else "",
            chapters=chapters,
            reproduction=reproduction,
        )

    def _grouped(self) -> dict[str, list[str]]:
        """The studies that stand in no section of the thesis, by the title of their part."""
        grouped: dict[str, list[str]] = {_CHECKED_PART: []}
        for name, heading in self.headings.items():
            if all(item.study != name for item in self.items):
                is_checked = self.contents["reproduced"] and name in self.contents["checked"]
                title = heading["part"] or (_CHECKED_PART if is_checked else "Studies")
                grouped.setdefault(title, []).append(name)
        return {title: names for title, names in grouped.items() if names}

    def _section(self, section: Section, anchor: str) -> parts.ThesisSection:
        present = [item for item in section.items if item.number in self.numbered]
        last = {item.study: item for item in self.items}
        studies = [self.studies[item.study] for item in present if last[item.study] is item]
        if len(studies) == 1:  # the section is that study, under one heading
            studies, anchor = [replace(studies[0], title=section.title)], studies[0].anchor
        return parts.ThesisSection(
            anchor,
            section.title,
            section.text,
            studies,
            [self.numbered[item.number] for item in present],
            [_label(item.number) for item in section.items if item not in present],
            [self.studies[name] for name in section.see_also if name in self.studies],
        )

    def _study(self, name: str) -> parts.StudySection:
        outline, heading = self.outlines[name], self.headings[name]
        taken = {(item.name, item.is_figure) for item in self.items if item.study == name}
        private = [
            key
            for key in heading["row_tables"]
            if key not in heading["show_rows"] and (key, False) not in taken
        ]
        figures = [(key, True) for key in outline.figures if (key, True) not in taken]
        tables = [(key, False) for key in outline.tables if key not in private]
        tables = [table for table in tables if table not in taken]
        leading = self._leading(name, figures, tables)
        folded = [one for one in (*figures, *tables) if one not in leading]
        return parts.StudySection(
            anchor=self.anchors[name],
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
            chain=list(chain(self.manifest, layout.FINDINGS.format(study=name)).lines()),
            leading=[self._of_study(name, *one) for one in leading],
            folded=[self._of_study(name, *one) for one in folded],
        )

    def _leading(
        self, name: str, figures: list[tuple[str, bool]], tables: list[tuple[str, bool]]
    ) -> list[tuple[str, bool]]:
        """Which of a study's figures and tables stand with its answer, unfolded."""
        entries = self.outlines[name].tables
        main = [table for table in tables if entries[table[0]].main]
        part = next((title for title, names in self.grouped.items() if name in names), None)
        if part is None:  # the thesis's items stand for its first table and its figures
            return [table for table in main if table[0] != next(iter(entries))]
        if part == _CHECKED_PART or len(self.grouped[part]) > _MANY_STUDIES:
            return []
        main = main or [table for table in tables[:1] if table[0] != layout.CLEANING]
        asked = [table for table in tables if table[0] in self.headings[name]["show_rows"]]
        if len(self.headings) <= _FEW_STUDIES:
            return list(dict.fromkeys([*figures[:1], *main, *figures[1:], *asked]))
        previews = {table: entries[table[0]].preview for table in main}
        short = [t for t, one in previews.items() if one and len(one.rows) <= _MOST_LEADING_ROWS]
        return list(dict.fromkeys([*figures[:1], *short, *asked]))

    def _of_study(
        self, study: str, name: str, is_figure: bool, item: Item | None = None
    ) -> parts.Exhibit:
        """One of a study's figures or tables, under its own name or as an item of the thesis."""
        outline, form = self.outlines[study], "png" if is_figure else "csv"
        entry = (outline.figures if is_figure else outline.tables)[name]
        entry = replace(entry, reading=self._unsaid(study, entry.reading))
        if item:
            path = layout.THESIS_ITEM.format(number=item.number, format=form)
            entry, anchor = replace(entry, caption=item.caption), item.number
        else:
            path = (layout.figure if is_figure else layout.table)(study, name)
            anchor = f"{self.anchors[study]}-{'figure' if is_figure else 'table'}-{name}"
        label = _label(item.number if item else name)
        exhibit = self._exhibit("_".join(anchor.split()), label, entry, path, study)
        if is_figure:
            return exhibit
        if name in self.headings[study]["row_tables"]:
            # A table of rows goes into the page without the columns that its study does not use.
            content = members(layout.FINDINGS.format(study=study), "shown").get(name)
            fits = content is not None and len(content) <= _LARGEST_EMBEDDED_TABLE
            exhibit = replace(exhibit, content=content if fits else None)
        self.tables[study, name] = exhibit
        return exhibit

    def _unsaid(self, study: str, text: str) -> str:
        """The sentences that the study's answer, warnings and earlier readings do not have."""
        new = [sentence for sentence in sentences(text) if sentence not in self.said[study]]
        self.said[study].update(new)
        return " ".join(new)

    def _reproduction(self) -> parts.Reproduction:
        def ours(row: published.Row) -> tuple[parts.Exhibit | None, parts.Exhibit | None]:
            return self.tables.get((row["study"], row["table"])), self.numbered.get(row["figure"])

        entry, path = Entry(published.CAPTION, ""), layout.REPRODUCTION
        exhibit = self._exhibit("reproduction-table", "Reproduction", entry, path)
        rows = read_reproduction(path)
        return published.compared(exhibit, rows, self.thesis.published_note, ours)

    def _exhibit(
        self, anchor: str, label: str, entry: Entry, path: str, study: str | None = None
    ) -> parts.Exhibit:
        link, file = chain(self.manifest, path), Path(path)
        self._note_rules(link, "report")
        fits = file.suffix == ".png" or file.stat().st_size <= _LARGEST_EMBEDDED_TABLE
        content, lines = file.read_bytes() if fits else None, list(_to_findings(link).lines())
        return parts.Exhibit(
            anchor, label, entry.caption, entry.reading, path, content, lines, entry.preview, study
        )

    def _note_rules(self, link: Link, user: str) -> None:
        if rule := link.facts.get("rule"):
            self.rule_edges.add((rule, user))
            for source in link.inputs:
                self._note_rules(source, rule)
        elif link.path in self.manifest.sources:
            self.sources.add(link.path)
            if link.sha256 and link.facts["address"]:
                self.rule_edges.add(("download", user))


def _to_findings(link: Link) -> Link:
    """The chain as far as a study's findings. The page gives the rest once, with the study."""
    ends = link.facts.get("rule") == "describe"
    return replace(link, inputs=[] if ends else list(map(_to_findings, link.inputs)))


def _label(name: str) -> str:
    """`figure-3.4` as `Figure 3.4`, and `prior_predictive` as `Prior predictive`."""
    words = name.replace("-", " ").replace("_", " ")
    return words.upper() if words in _INITIALS else words.capitalize()
