"""Every output that a project can have, as steps. Planning reads no data and imports no numpy."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conjura.core.addresses import public_path, public_settings
from conjura.core.errors import SettingsError, about, suggest
from conjura.data.settings import Source, resolve
from conjura.pipeline import layout
from conjura.pipeline.config.project import FIGURE_FORMATS, TABLE_FORMATS, parse_project
from conjura.pipeline.config.thesis import Item, Published, Thesis, read_thesis
from conjura.pipeline.step import Step
from conjura.study.settings import Study


@dataclass(frozen=True)
class Omissions:
    """Studies that a report is written without, each with its absent files or its error."""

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
        self.steps |= {step.output: step for step in self._thesis_steps()}

    def origins(self, study: str) -> list[Source]:
        """The files and example data sets that a study reads."""
        return [origin for source in self.sources[study].values() for origin in source.origins()]

    def reads(self, study: str, path: str) -> bool:
        return any(origin.file() == path for origin in self.origins(study))

    def data_files(self) -> list[str]:
        """Each file of data that a study reads, local or downloaded."""
        files = (origin.file() for study in self.sources for origin in self.origins(study))
        return list(dict.fromkeys(filter(None, files)))

    def public_message(self, message: str) -> str:
        """A message without the absolute paths of the data, which may hold a user's name."""
        for path in self.data_files():
            message = message.replace(path, public_path(path))
        return message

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

    def tables(self, study: str) -> list[str]:
        names = self.project.studies[study].names("table")
        return [*names, layout.CLEANING] if self.sources[study] else names

    def study_targets(self, name: str) -> list[str]:
        """What a plain run writes for one study."""
        study = self.project.studies[name]
        tables, figures = self._formats(is_figure=False), self._formats(is_figure=True)
        return [
            *(layout.table(name, table, form) for table in self.tables(name) for form in tables),
            *(
                layout.figure(name, figure, form)
                for figure in study.names("figure")
                for form in figures
            ),
            *(layout.file(name, file) for file in study.names("file")),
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

    def closing_steps(self, omissions: Omissions) -> dict[str, Step]:
        """The steps that gather all studies, and so depend on which of them are there."""
        names = [name for name in self.project.studies if name not in omissions]
        findings = {name: layout.FINDINGS.format(study=name) for name in names}
        shown = [
            path
            for path in (
                *(path for name in names for path in self.study_targets(name)),
                *self.thesis_targets(omissions),
            )
            if path.endswith((".png", ".csv")) and self.steps[path].rule != "file"
        ]
        contents = {
            "title": self.project.title,
            "studies": {name: self._heading(name) for name in names},
            "unreachable": dict(omissions.unreachable),
            "reproduced": layout.REPRODUCTION in shown,
            "checked": sorted({value.study for value in self.published}),
            "failed": dict(omissions.failed),
            "thesis": self.thesis and self.thesis.model_dump(mode="json", exclude={"published"}),
        }
        bundles = list(findings.values())
        steps = [
            Step("delivery", layout.DELIVERY, bundles, {"findings": findings}),
            Step("report", layout.REPORT, [*bundles, *shown], {"contents": contents}, contents),
        ]
        return {step.output: step for step in steps}

    def _heading(self, name: str) -> dict[str, Any]:
        study, fit = self.project.studies[name], self.steps[layout.FINDINGS.format(study=name)]
        heading = {"title": study.title or name, "part": study.part}
        return heading | {"files": study.names("file"), "settings": fit.settings}

    def _formats(self, is_figure: bool) -> list[str]:
        figures, tables = (
            ["png", *self.project.figure_formats],
            ["csv", *self.project.table_formats],
        )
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
        sources = self.sources[name]
        recipes = {key: _settings(source) for key, source in sources.items()}
        # The title and part bear only on the report.
        settings = _settings(study, exclude={"title", "part"}) | {"seed": study.seed} | recipes
        given = {"name": name, "study": study}
        wording = {type(study).model_fields[key].alias or key for key in study.wording_keys}
        wording |= study.wording_keys
        earlier = []

        def step(rule: str, output: str, inputs: list[str], **arguments: object) -> Step:
            return Step(rule, output, list(inputs), arguments, settings, name)

        def fitting_step(rule: str, output: str, inputs: list[str], **arguments: object) -> Step:
            made = step(rule, output, inputs, **given, **arguments)
            numeric = {key: one for key, one in settings.items() if key not in wording}
            module = study.fitting_module() or study.wording_module()
            return replace(made, settings=numeric, modules=(module,))

        if sources:
            files = dict.fromkeys(filter(None, (origin.file() for origin in self.origins(name))))
            earlier.append(layout.CLEAN.format(study=name))
            arguments = {"name": name, "sources": sources, "carried": study.carried()}
            recipes = recipes | {"carried": study.carried()}
            yield Step("clean", earlier[0], list(files), arguments, recipes, name)
        clean = list(earlier)
        if study.has_baseline():
            earlier.append(layout.BASELINE.format(study=name))
            yield fitting_step("baseline", earlier[-1], clean)
        for index in range(study.shard_count()):
            earlier.append(layout.SHARD.format(study=name, index=index))
            yield fitting_step("shard", earlier[-1], clean, index=index)
        bundle = layout.FINDINGS.format(study=name)
        if study.fitting_module():
            numbers = layout.NUMBERS.format(study=name)
            yield fitting_step("fit", numbers, earlier)
            earlier = [*earlier[: len(earlier) - study.shard_count()], numbers]
        described = step("describe", bundle, earlier, **given)
        yield replace(described, modules=(study.wording_module(),))
        for table in self.tables(name):
            for form in TABLE_FORMATS:
                output = layout.table(name, table, form)
                yield step("table", output, [bundle], bundle=bundle, name=table, form=form)
        for figure in study.names("figure"):
            for form in FIGURE_FORMATS:
                output = layout.figure(name, figure, form)
                yield step("figure", output, [bundle], bundle=bundle, name=figure, form=form)
        for file in study.names("file"):
            yield step("file", layout.file(name, file), [bundle], bundle=bundle, name=file)

    def _thesis_steps(self) -> Iterator[Step]:
        if self.thesis is None:
            return
        for item in self.thesis.items():
            for form in FIGURE_FORMATS if item.is_figure else TABLE_FORMATS:
                yield self._item_step(item, form)
        tables = sorted({layout.table(value.study, value.table) for value in self.published})
        citations = self.thesis.sources
        rows = [
            value.model_dump() | {"source": citations[value.source]} for value in self.published
        ]
        settings = {"published": rows}
        yield Step("reproduction", layout.REPRODUCTION, tables, settings, settings)
        yield Step("agreement", layout.AGREEMENT, [layout.REPRODUCTION], {})

    def _item_step(self, item: Item, form: str) -> Step:
        original = (layout.figure if item.is_figure else layout.table)(item.study, item.name, form)
        output = layout.THESIS_ITEM.format(number=item.number, format=form)
        settings = self.steps[original].settings
        return Step("thesis_item", output, [original], {"path": original}, settings, item.study)


def _settings(model: Study | Source, exclude: set[str] | None = None) -> dict[str, Any]:
    """Only what differs from the defaults, which the code's hash stands for."""
    dumped = model.model_dump(mode="json", exclude=exclude, exclude_defaults=True)
    kind = {"kind": model.kind} if isinstance(model, Study) else {}
    return kind | public_settings(dumped)  # type: ignore[no-any-return]
