"""Lay out the graph of rules as a column of boxes with arcs beside it, which suits any width."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

_STEP, _BOX_WIDTH, _BOX_HEIGHT, _LEFT = 44, 120, 26, 100


@dataclass(frozen=True)
class Drawing:
    boxes: list[tuple[str, int, int, int, int]]
    """Each rule with its x, y, width and height."""
    paths: list[str]
    width: int
    height: int


def lay_out(edges: set[tuple[str, str]]) -> Drawing:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for before, after in sorted(edges):
        sorter.add(after, before)
    place = {rule: row for row, rule in enumerate(sorter.static_order())}
    paths = []
    for before, after in sorted(edges):
        top, bottom = (2 + _STEP * place[rule] for rule in (before, after))
        span = place[after] - place[before]
        if span == 1:
            paths.append(f"M{_LEFT + _BOX_WIDTH // 2} {top + _BOX_HEIGHT}V{bottom}")
            continue
        # Arcs into neighbouring rules go on opposite sides, so fewer of them cross.
        x, bulge = (_LEFT, -20 * span) if place[after] % 2 else (_LEFT + _BOX_WIDTH, 20 * span)
        start, end = top + _BOX_HEIGHT // 2, bottom + _BOX_HEIGHT // 2
        control = x + max(-125, min(125, bulge))
        paths.append(f"M{x} {start}C{control} {start} {control} {end} {x} {end}")
    boxes = [(rule, _LEFT, 2 + _STEP * row, _BOX_WIDTH, _BOX_HEIGHT) for rule, row in place.items()]
    return Drawing(boxes, paths, 2 * _LEFT + _BOX_WIDTH, _STEP * len(place))
