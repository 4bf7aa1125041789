"""A project's config: its data sets, its studies and the formats to write."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args

from pydantic import Discriminator, field_validator

from conjura.core.errors import SettingsError, listing, suggest
from conjura.core.settings import StrictModel, parse
from conjura.data.settings import Source
from conjura.pipeline.config.kinds import KINDS
from conjura.pipeline.config.named_numbers import NamedNumber
from conjura.pipeline.config.typed import Unquoted, alternatives, typed
from conjura.pipeline.config.yaml_file import read_yaml, untyped_yaml
from conjura.study.settings import Study

FigureFormat = Literal["png", "pdf", "svg"]
TableFormat = Literal["csv", "md", "tex", "html", "parquet"]
FIGURE_FORMATS: tuple[str, ...] = get_args(FigureFormat)
TABLE_FORMATS: tuple[str, ...] = get_args(TableFormat)

# A study's name becomes a folder's, so it holds no separator and cannot be `..`.
_STUDY_NAME = re.compile(r"\w([\w .-]{0,78}\w)?")


class Project(StrictModel):
    """The config of a Conjura project."""

    version: Literal[1, 2] = 2
    """The version of this format. Version 2 only adds keys, so version 1 is read as it stands."""
    title: str = "Conjura report"
    """The report's heading."""
    datasets: dict[str, Source] = {}
    """Tables that studies can name."""
    studies: dict[str, Study]
    """The analyses, by name. Each writes to results/studies/NAME."""
    numbers: dict[str, NamedNumber] = {}
    """Numbers for a manuscript to quote, by name. They are written to results/numbers.*."""
    offline: Literal["error", "skip"] = "error"
    """What a bare run does with a study whose download address gives no answer."""
    figure_formats: list[FigureFormat] = ["png"]
    """Formats to write each figure in. PNG is always written, for the report."""
    table_formats: list[TableFormat] = ["csv"]
    """Formats to write each table in. CSV is always written."""
    thesis: str | None = None
    """The path of a thesis map, which gives figures and tables their numbers."""

    @field_validator("studies")
    @classmethod
    def _check_names(cls, studies: dict[str, Study]) -> dict[str, Study]:
        if not studies:
            raise ValueError("add at least one study.")
        folders: dict[str, str] = {}
        for name in studies:
            if not _STUDY_NAME.fullmatch(name):
                raise ValueError(
                    f"{name!r} cannot name a study. Use up to 80 letters, digits and underscores, "
                    "with spaces, dots or hyphens only between them."
                )
            if folders.setdefault(name.casefold(), name) != name:
                raise ValueError(
                    f"{name!r} and {folders[name.casefold()]!r} differ only in case, and would "
                    "share a folder on some systems. Rename one."
                )
        return studies


AnyStudy: Any = Annotated[Union[*KINDS.values()], Discriminator("kind")]


class _ProjectOfKinds(Project):
    """For typing scalars. `parse_project` takes each study apart, which gives plainer errors."""

    studies: dict[str, AnyStudy]


def read_config(path: str | Path) -> dict[str, Any]:
    """A config file as plain data, not yet validated."""
    return read_yaml(path, _ProjectOfKinds)


def read_overrides(entries: Iterable[str]) -> dict[str, Any]:
    """What `--config key=value ...` gives. A value is YAML, unless its key takes text."""
    overrides: dict[str, Any] = {}
    for key, _, text in (entry.partition("=") for entry in entries):
        field = Project.model_fields.get(key)
        is_text = field and str in alternatives(field.annotation) and text[:1] not in ("'", '"')
        value = Unquoted(text) if is_text else untyped_yaml(text, f"--config {key}")
        overrides = merged(overrides, typed({key: value}, _ProjectOfKinds))
    return overrides


def merged(*configs: Mapping[str, Any]) -> dict[str, Any]:
    """Later values replace earlier ones, and mappings are merged key by key."""
    result: dict[str, Any] = {}
    for config in configs:
        for key, value in config.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both else value
    return result


def parse_project(config: Mapping[str, Any]) -> Project:
    """Validate a whole config, reporting the faults of all its studies at once."""
    given = config.get("studies")
    if not isinstance(given, Mapping):
        return parse(Project, config)
    studies, problems = {}, []
    for name, settings in given.items():
        try:
            studies[str(name)] = _parse_study(settings, f"studies.{name}")
        except SettingsError as error:
            problems.append(str(error))
    if problems:
        raise SettingsError("\n".join(problems))
    return parse(Project, {**config, "studies": studies})


def _parse_study(settings: object, where: str) -> Study:
    if not isinstance(settings, Mapping) or "kind" not in settings:
        raise SettingsError(f"{where}.kind: this key is required. The kinds are {listing(KINDS)}.")
    kind = str(settings["kind"])
    if kind not in KINDS:
        raise SettingsError(f"{where}.kind: there is no kind {kind!r}. {suggest(kind, KINDS)}")
    return parse(KINDS[kind], settings, where)
