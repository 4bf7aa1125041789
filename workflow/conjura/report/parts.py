"""What the report is made of."""

from dataclasses import dataclass, field

from conjura.display.outline import Outline, Preview
from conjura.provenance.manifest import Origin


@dataclass(frozen=True)
class Exhibit:
    """A figure, or a table if it has a preview."""

    anchor: str
    label: str
    caption: str
    reading: str
    path: str
    """From the project's folder."""
    content: bytes | None
    """None for a table too large to carry in the page."""
    chain: list[tuple[int, str]]
    preview: Preview | None = None


@dataclass(frozen=True)
class StudySection:
    anchor: str
    name: str
    title: str
    outline: Outline
    settings: str
    files: list[str]
    private: list[str]
    """Its tables of rows that the report was not asked to show."""
    exhibits: list[Exhibit]
    elsewhere: list[Exhibit]
    """Those of its figures and tables that stand in a chapter of the thesis."""


@dataclass(frozen=True)
class Part:
    title: str
    studies: list[StudySection]
    folded: bool
    """Whether each study shows only its answer and warnings until it is opened."""


@dataclass(frozen=True)
class ThesisSection:
    title: str
    text: str
    studies: list[StudySection]
    exhibits: list[Exhibit]
    absent: list[str]


@dataclass(frozen=True)
class ThesisChapter:
    title: str
    sections: list[ThesisSection]


@dataclass(frozen=True)
class Reproduction:
    exhibit: Exhibit
    by_source: dict[str, tuple[int, int]]
    """For each citation, how many values agree and how many there are."""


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
