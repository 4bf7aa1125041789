"""Every output that a project can have. What each is made from is in workflow/rules.

Planning reads no data and imports no numpy.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conjura.core.addresses import public_settings
from conjura.core.errors import SettingsError, about, suggest
from conjura.data.settings import Source, resolve
from conjura.pipeline import layout
from conjura.pipeline.config.named_numbers import located
from conjura.pipeline.config.project import FIGURE_FORMATS, TABLE_FORMATS, parse_project
from conjura.pipeline.config.thesis import Published, Thesis, read_thesis
from conjura.pipeline.step import Step
from conjura.study.outputs import Output, tables
from conjura.study.settings import Study

_FOR_THE_REPORT = {"title", "part", "show_rows"}


@dataclass(frozen=True)
class Omissions:
    """Studies that a report is written without, each with its absent files or its job's log."""

    unreachable: Mapping[str, list[str]]
    failed: Mapping[str, str]

    def __contains__(self, study: object) -> bool:
        return study in self.unreachable or study in self.failed


class Plan:
    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.project = project = parse_project(config)
        self.sources = {name: self._resolve(name) for name in project.studies}
        self.downloads = self._downloads()
        self.thesis: Thesis | None = None
        self.published: list[Published] = []
        if project.thesis:
            self.thesis, self.published = read_thesis(project.thesis, project.studies)
        studies = project.studies.items()
        steps = [step for name, study in studies for step in self._study_steps(name, study)]
        self.steps = {step.output: step for step in steps}
        self.numbers = located(project.numbers, project.studies)
        self.steps |= {step.output: step for step in (*self._thesis_steps(), *self._number_steps())}

    def origins(self, study: str) -> list[Source]:
        """The files and example data sets that a study reads."""
        return [origin for source in self.sources[study].values() for origin in source.origins()]

    def data_files(self, study: str | None = None) -> list[str]:
        """Each file of data, local or downloaded, that one study reads, or that any does."""
        studies = [study] if study else self.sources
        files = (origin.file() for name in studies for origin in self.origins(name))
        return list(dict.fromkeys(filter(None, files)))

    def no_target(self, wanted: str) -> str:
        """The error for a target that is not in the plan. A bare name may be a study or a file."""
        if wanted in self.project.studies:
            return f"A target is a file, such as {self.study_targets(wanted)[0]}."
        known = [layout.REPORT, *(path for path in self.steps if not path.startswith(layout.WORK))]
        named = next((path for path in known if Path(path).name == wanted), wanted)
        return f"No study makes {wanted}. {suggest(named, known)}"

    def own_files(self) -> list[str]:
        """The files of settings that the config refers to."""
        return [str(self.project.thesis), self.thesis.published] if self.thesis else []

    def outputs(self, study: str) -> list[Output]:
        """A study's own outputs, and the table of its cleaning steps."""
        cleaning = tables(layout.CLEANING, holds_rows=False, when=self.sources[study])
        return [*self.project.studies[study].outputs(), *cleaning]

    def study_targets(self, name: str) -> list[str]:
        """What a plain run writes for one study."""
        forms = {*self._formats(is_figure=False), *self._formats(is_figure=True)}
        return [
            path
            for output in self.outputs(name)
            for path in _paths(name, output)
            if path.rpartition(".")[2] in forms or path == layout.file(name, output.name)
        ]

    def thesis_targets(self, without: Collection[str] | Omissions = ()) -> list[str]:
        """The thesis's items, and the reproduction table if all of its studies are there."""
        if self.thesis is None:
            return []
        targets = [
            layout.THESIS_ITEM.format(number=item.number, format=form)
            for item in self.thesis.items()
            if item.study not in without
            for form in self._formats(item.is_figure)
        ]
        if not any(value.study in without for value in self.published):
            targets.append(layout.REPRODUCTION)
        return targets

    def number_targets(self, without: Omissions) -> list[str]:
        """The files of named numbers, if all of their studies are there."""
        if any(number.study in without for number in self.numbers.values()):
            return []
        return [path for path, step in self.steps.items() if step.rule == "numbers"]

    def quoted_tables(self) -> list[str]:
        """The tables that the named numbers come from."""
        return sorted({layout.table(one.study, str(one.table)) for one in self.numbers.values()})

    def original(self, number: str, form: str) -> str:
        """The study's own figure or table that has this number in the thesis."""
        items = self.thesis.items() if self.thesis else []
        for item in items:
            if item.number == number:
                place = layout.figure if item.is_figure else layout.table
                return place(item.study, item.name, form)
        raise SettingsError(self.no_target(layout.THESIS_ITEM.format(number=number, format=form)))

    def delivered(self, omissions: Omissions) -> list[str]:
        return [name for name in self.project.studies if name not in omissions]

    def exhibits(self, omissions: Omissions) -> list[str]:
        """The figures and tables in the report. Rows of the data are there only on request."""
        paths = [
            (layout.figure if output.form == "figure" else layout.table)(name, output.name)
            for name in self.delivered(omissions)
            for output in self.outputs(name)
            if output.form != "file"
            if not output.holds_rows or output.name in self.project.studies[name].show_rows
        ]
        return paths + [p for p in self.thesis_targets(omissions) if p.endswith((".png", ".csv"))]

    def closing_steps(self, omissions: Omissions) -> dict[str, Step]:
        """The steps that gather all studies, and so depend on which of them are there."""
        names = self.delivered(omissions)
        contents = {
            "title": self.project.title,
            "studies": {name: self._heading(name) for name in names},
            "unreachable": dict(omissions.unreachable),
            "reproduced": layout.REPRODUCTION in self.thesis_targets(omissions),
            "checked": sorted({value.study for value in self.published}),
            "failed": dict(omissions.failed),
            "thesis": self.thesis and self.thesis.model_dump(mode="json", exclude={"published"}),
        }
        return {
            layout.DELIVERY: Step("delivery", layout.DELIVERY, {"studies": names}),
            layout.REPORT: Step("report", layout.REPORT, contents),
        }

    def _heading(self, name: str) -> dict[str, Any]:
        study = self.project.studies[name]
        return {
            "title": study.title or name,
            "part": study.part,
            "files": study.names("file"),
            "row_tables": study.row_tables(),
            "show_rows": study.show_rows,
            "settings": self.steps[layout.FINDINGS.format(study=name)].settings,
        }

    def _formats(self, is_figure: bool) -> list[str]:
        figures = ["png", *self.project.figure_formats]
        tables = ["csv", *self.project.table_formats]
        return list(dict.fromkeys(figures if is_figure else tables))

    def _resolve(self, name: str) -> dict[str, Source]:
        resolved = {}
        for key, source in self.project.studies[name].sources().items():
            with about(f"studies.{name}.{key}"):
                resolved[key] = resolve(source, self.project.datasets)
            for path in filter(None, (origin.path for origin in resolved[key].origins())):
                if Path(os.path.relpath(path)).parts[:1] == ("results",):
                    raise SettingsError(
                        f"studies.{name}.{key}: {path} is under results/, which a run rewrites. "
                        "Copy it to data/ to use it as data."
                    )
        return resolved

    def _downloads(self) -> dict[str, Source]:
        downloads: dict[str, Source] = {}
        for name in self.sources:
            for origin in self.origins(name):
                path = str(origin.file())
                if origin.url and downloads.setdefault(path, origin).sha256 != origin.sha256:
                    raise SettingsError(
                        f"studies.{name}: two different downloads would both be {path}. "
                        "Give one another name with the key `file`."
                    )
        return downloads

    def _study_steps(self, name: str, study: Study) -> Iterator[Step]:
        for table in study.show_rows:
            if table not in study.names("table"):
                hint = suggest(table, study.row_tables())
                raise SettingsError(
                    f"studies.{name}.show_rows: there is no table of rows {table!r}. {hint}"
                )
        recipes = {key: _settings(source) for key, source in self.sources[name].items()}
        added = {"seed": study.seed} | recipes
        numeric = _settings(study.without_wording()) | added
        settings = _settings(study, exclude=_FOR_THE_REPORT) | added

        def work(rule: str, output: str, settings: dict[str, Any], *modules: str) -> Step:
            return Step(rule, output, settings, name, modules, holds_rows=True)

        own = type(study).__module__
        fitting = own, study.fitting_module() or study.wording_module()
        if recipes:
            carried = {"carried": study.carried()} if study.carried() else {}
            yield work("clean", layout.CLEAN.format(study=name), {**recipes, **carried})
        if study.has_baseline():
            yield work("baseline", layout.BASELINE.format(study=name), numeric, *fitting)
        for share in range(study.shard_count()):
            yield work("shard", layout.SHARD.format(study=name, share=share), numeric, *fitting)
        if study.fitting_module():
            yield work("fit", layout.NUMBERS.format(study=name), numeric, *fitting)
        findings = layout.FINDINGS.format(study=name)
        yield work("describe", findings, settings, own, study.wording_module())
        for output in self.outputs(name):
            for path in _paths(name, output):
                yield Step(output.form, path, settings, name, holds_rows=output.holds_rows)

    def _number_steps(self) -> Iterator[Step]:
        numbers, studies = self.numbers, self.project.studies
        if not numbers:
            return
        settings = {
            "named": {
                name: one.model_dump(mode="json", exclude_defaults=True)
                for name, one in numbers.items()
            },
            "levels": {one.study: studies[one.study].level for one in numbers.values()},
        }
        holds_rows = any(one.table in studies[one.study].row_tables() for one in numbers.values())
        for form in layout.NUMBER_FORMATS:
            path = layout.NAMED_NUMBERS.format(format=form)
            yield Step("numbers", path, settings, holds_rows=holds_rows)

    def _thesis_steps(self) -> Iterator[Step]:
        if self.thesis is None:
            return
        for item in self.thesis.items():
            for form in FIGURE_FORMATS if item.is_figure else TABLE_FORMATS:
                path = self.original(item.number, form)
                yield replace(
                    self.steps[path],
                    rule="thesis_item",
                    output=layout.THESIS_ITEM.format(number=item.number, format=form),
                    settings=self.steps[path].settings | {"original": path},
                )
        citations = self.thesis.sources
        rows = [
            value.model_dump() | {"source": citations[value.source]} for value in self.published
        ]
        yield Step("reproduction", layout.REPRODUCTION, {"published": rows})
        yield Step("agreement", layout.AGREEMENT)


def _paths(study: str, output: Output) -> list[str]:
    """Where an output can be written, in each of its formats."""
    if output.form == "table":
        return [layout.table(study, output.name, form) for form in TABLE_FORMATS]
    if output.form == "figure":
        return [layout.figure(study, output.name, form) for form in FIGURE_FORMATS]
    stem, _, form = output.name.rpartition(".")
    forms = ["csv", "parquet"] if form == "csv" else [form]
    return [layout.file(study, f"{stem}.{form}") for form in forms]


def _settings(model: Study | Source, exclude: set[str] | None = None) -> dict[str, Any]:
    """Only what differs from the defaults, which the code's hash stands for."""
    dumped = model.model_dump(mode="json", exclude=exclude, exclude_defaults=True)
    kind = {"kind": model.kind} if isinstance(model, Study) else {}
    return kind | public_settings(dumped)  # type: ignore[no-any-return]
