"""What the report is made of."""

from dataclasses import dataclass, field

from conjura.provenance.manifest import Origin
from conjura.study.outline import Outline, Preview

Chain = list[tuple[int, str]]
"""The files that a result came from, each line with its depth."""


@dataclass(frozen=True)
class Exhibit:
    """A figure or a table."""

    anchor: str
    label: str
    caption: str
    reading: str
    path: str
    """From the project's folder."""
    content: bytes | None
    """None for a table too large to carry in the page."""
    chain: Chain
    """Down to its study's findings, from where the study's own chain goes on."""
    preview: Preview | None = None
    """The cells of a table, or of a figure that is a picture of one."""
    study: str | None = None
    links: dict[tuple[int, int], str] = field(default_factory=dict)
    """Where a cell leads, by its row and column."""

    @property
    def is_figure(self) -> bool:
        return self.path.endswith(".png")

    @property
    def download(self) -> str:
        file = self.path.rpartition("/")[2]
        return f"{self.study}-{file}" if self.study else file


@dataclass(frozen=True)
class StudySection:
    anchor: str
    name: str
    title: str
    outline: Outline
    settings: str
    chain: Chain
    files: list[str]
    private: list[str]
    """Its tables of rows that the report was not asked to show."""
    leading: list[Exhibit]
    """Those that stand with the answer. Any that the thesis numbers are in its sections."""
    folded: list[Exhibit]


@dataclass(frozen=True)
class Part:
    title: str
    studies: list[StudySection]


@dataclass(frozen=True)
class ThesisSection:
    anchor: str
    title: str
    text: str
    studies: list[StudySection]
    """Those whose last numbered item is here. They stand nowhere else."""
    exhibits: list[Exhibit]
    absent: list[str]
    see_also: list[StudySection]


@dataclass(frozen=True)
class ThesisChapter:
    title: str
    sections: list[ThesisSection]


@dataclass(frozen=True)
class Reproduction:
    exhibit: Exhibit
    note: str
    by_source: dict[str, tuple[int, int]]
    """For each citation, how many values agree and how many there are."""

    @property
    def summary(self) -> str:
        agreeing, total = (sum(pair[at] for pair in self.by_source.values()) for at in (0, 1))
        return f"{agreeing} of {total} published values are reproduced within tolerance."


@dataclass(frozen=True)
class Report:
    title: str
    parts: list[Part]
    unreachable: dict[str, list[str]]
    failed: dict[str, str]
    """Each failed study's log. The error itself may quote the data, and so is not published."""
    sources: dict[str, Origin]
    rule_edges: set[tuple[str, str]]
    about: str = ""
    chapters: list[ThesisChapter] = field(default_factory=list)
    reproduction: Reproduction | None = None

    @property
    def studies(self) -> dict[str, StudySection]:
        """By name, in the order of the page."""
        holders: list[ThesisSection | Part] = [*self._sections, *self.parts]
        return {study.name: study for holder in holders for study in holder.studies}

    @property
    def numbered(self) -> list[Exhibit]:
        """The thesis's figures and tables, and the table of its published values."""
        exhibits = [exhibit for section in self._sections for exhibit in section.exhibits]
        return exhibits + ([self.reproduction.exhibit] if self.reproduction else [])

    @property
    def font_advice(self) -> str:
        return max((study.outline.font_advice for study in self.studies.values()), default="")

    @property
    def _sections(self) -> list[ThesisSection]:
        return [section for chapter in self.chapters for section in chapter.sections]
