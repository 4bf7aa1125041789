"""The thesis map, which numbers ordinary figures and tables, and the published values."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field

from conjura.core.errors import SettingsError, suggest
from conjura.core.settings import StrictModel, parse
from conjura.pipeline.config.yaml_file import read_yaml
from conjura.study.outputs import Form
from conjura.study.settings import Study


class Item(StrictModel):
    number: str = Field(pattern=r"^(figure|table)-\d+\.\d+$")
    """Such as `figure-3.4`."""
    study: str
    name: str
    """The study's own name for the figure or table."""
    caption: str

    @property
    def is_figure(self) -> bool:
        return self.number.startswith("figure")


class Section(StrictModel):
    title: str
    text: str = ""
    items: list[Item]
    see_also: list[str] = []
    """Studies to link to, such as a better model of the same data."""


class Chapter(StrictModel):
    title: str
    sections: list[Section]


class Thesis(StrictModel):
    version: Literal[1, 2] = 2
    """Version 2 only adds keys, so version 1 is read as it stands."""
    about: str
    """The opening of the report: what is reproduced, and against what."""
    published: str
    """The path of the table of published values."""
    published_note: str = ""
    """What a reader should know before comparing them with the numbered items."""
    sources: dict[str, str]
    """Citations, by the key that the published values use. Each may end in a web address."""
    chapters: list[Chapter]

    def sections(self) -> list[Section]:
        return [section for chapter in self.chapters for section in chapter.sections]

    def items(self) -> list[Item]:
        return [item for section in self.sections() for item in section.items]


class Published(StrictModel):
    """A number seen in print, and the cell of a study's table that should equal it."""

    quantity: str
    published: float
    tolerance: float = Field(ge=0)
    basis: str
    """The argument for the tolerance."""
    source: str
    study: str
    table: str
    row: str = Field(pattern=r"^([^=;]+=[^;]*(;|$))*$")
    """Cells that pick the row, as `column=value;column=value`."""
    column: str
    offset: float = 0
    """Added to our value, where the source coded the data differently."""
    figure: str = ""
    """The number of the figure that it bears on, such as `figure-3.4`."""


def read_thesis(path: str, studies: Mapping[str, Study]) -> tuple[Thesis, list[Published]]:
    """The map and its published values, with each study, figure and table checked to exist."""
    thesis = parse(Thesis, read_yaml(path, Thesis), path)
    for item in thesis.items():
        kind: Form = "figure" if item.is_figure else "table"
        _require_output(studies, item.study, kind, item.name, f"{path}, {item.number}")
    for section in thesis.sections():
        for name in section.see_also:
            _require_study(studies, name, f"{path}, see_also of {section.title!r}")
    numbers = [item.number for item in thesis.items()]
    try:
        lines = Path(thesis.published).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{path}.published: {error}. Name a CSV file in UTF-8.") from None
    values = []
    for line, row in enumerate(csv.DictReader(lines), start=2):
        where = f"{thesis.published}, line {line}"
        value = parse(Published, row, where)
        _require_output(studies, value.study, "table", value.table, where)
        if value.source not in thesis.sources:
            hint = suggest(value.source, thesis.sources)
            raise SettingsError(f"{where}: there is no source {value.source!r}. {hint}")
        if value.figure and value.figure not in numbers:
            hint = suggest(value.figure, numbers)
            raise SettingsError(f"{where}: {path} has no {value.figure!r}. {hint}")
        values.append(value)
    return thesis, values


def _require_study(studies: Mapping[str, Study], study: str, where: str) -> None:
    if study not in studies:
        raise SettingsError(
            f"{where}: there is no study {study!r}. {suggest(study, studies)} "
            "To run without the thesis, remove the `thesis` key from the config."
        )


def _require_output(
    studies: Mapping[str, Study], study: str, kind: Form, name: str, where: str
) -> None:
    _require_study(studies, study, where)
    names = studies[study].names(kind)
    if name not in names:
        raise SettingsError(f"{where}: {study!r} has no {kind} {name!r}. {suggest(name, names)}")
