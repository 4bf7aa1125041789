"""A chart as data: marks on panels. Building one costs no plotting library; `draw` renders it.

All text is literal: `$`, `_` and `<` are never markup. x values are numbers or datetime64.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from numpy.typing import NDArray

Values = NDArray[Any]
Colour = int | Literal["black", "grey", "blue", "red", "purple", "yellow"]
"""A place in the colour-blind-safe palette, or a colour that a caption names."""
Stroke = Literal["solid", "dashed", "dotted", "dashdot"]
STROKES: tuple[Stroke, ...] = get_args(Stroke)


def stroke_at(place: int) -> Stroke:
    """That of a panel's line, counting from 0, so that lines differ without their colours."""
    return STROKES[place % len(STROKES)]


@dataclass(frozen=True, kw_only=True)
class Mark:
    label: str | None = None
    """Its entry in the legend, which stands outside the panels; equal labels share one."""
    colour: Colour = 0


@dataclass(frozen=True)
class Line(Mark):
    """A curve; a 2-D `y` holds one curve per row. NaN leaves a gap."""

    x: Values
    y: Values
    stroke: Stroke = "solid"
    weight: Literal["faint", "thin", "normal"] = "normal"
    markers: bool = False
    filled: bool = False
    """Shade down to zero, as for a density."""


@dataclass(frozen=True)
class Band(Mark):
    """The area between two curves. Bands of one colour darken where they overlap."""

    x: Values
    lower: Values
    upper: Values


@dataclass(frozen=True)
class Points(Mark):
    """A scatter of any size; a large one is drawn as counts on a grid."""

    x: Values
    y: Values


@dataclass(frozen=True)
class Stems(Mark):
    """Dots on stalks from zero."""

    x: Values
    y: Values


@dataclass(frozen=True)
class Histogram(Mark):
    """Bins that are already counted: one more edge than heights."""

    edges: Values
    heights: Values


@dataclass(frozen=True)
class Bars(Mark):
    """Horizontal bars, one per name; those of one panel share their names and are stacked."""

    names: list[str]
    lengths: Values


@dataclass(frozen=True)
class Intervals(Mark):
    """Horizontal intervals, one per name; those of one panel stand side by side."""

    names: list[str]
    centre: Values
    lower: Values
    upper: Values


@dataclass(frozen=True)
class Rule(Mark):
    """A line across the panel, at a value of x or of y."""

    axis: Literal["x", "y"]
    at: float
    stroke: Stroke = "dashed"


@dataclass(frozen=True)
class Heatmap(Mark):
    """A matrix shaded from white (zero) to the mark's colour; `cells` are printed on it."""

    rows: list[str]
    columns: list[str]
    values: Values
    cells: list[list[str]] | None = None


@dataclass(frozen=True)
class TextTable(Mark):
    """A table drawn as a figure, alone in its chart. Its cells are already formatted."""

    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Panel:
    marks: list[Mark]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None
    x_log: bool = False
    y_log: bool = False


@dataclass(frozen=True)
class Chart:
    panels: list[Panel]
    caption: str
    """What is drawn, and what each band or line means. Also the image's alternative text."""
    reading: str = ""
    """A sentence on what it shows, with numbers from the result."""
    columns: int | None = field(default=None, kw_only=True)
    """Panels in a row; by default as many as suit their number."""
