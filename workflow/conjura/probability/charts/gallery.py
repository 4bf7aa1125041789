"""Charts of families of distributions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from conjura.core.arrays import Floats
from conjura.display.chart import Chart, Panel, Points, Stems
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.plotting import density_mark, span


@dataclass(frozen=True)
class Plane:
    """Draws of a vector, of which the first two coordinates are shown."""

    title: str
    x_label: str
    y_label: str
    draws: Floats


def family_chart(
    families: Mapping[str, tuple[str, Mapping[str, Distribution]]], caption: str
) -> Chart:
    """A panel for each family, with its members named by their parameters."""
    panels, place = [], 0
    for title, (quantity, members) in families.items():
        limits, marks, family = span(list(members.values()), 0.005), [], title.split("(")[0]
        for within, (parameters, one) in enumerate(members.items()):
            mark = density_mark(one, limits, within, f"{family}({parameters})")
            marks.append(replace(mark, colour=place))
            place += 1
        measure = "Probability" if isinstance(marks[0], Stems) else "Density"
        panels.append(Panel([*marks], quantity, measure, title))
    return Chart(panels, caption)


def plane_chart(planes: list[Plane]) -> Chart:
    panels = [
        Panel([Points(*one.draws.T[:2])], one.x_label, one.y_label, one.title) for one in planes
    ]
    caption = f"Distributions of several numbers, each as {len(planes[0].draws):,} random draws."
    return Chart(panels, caption)
