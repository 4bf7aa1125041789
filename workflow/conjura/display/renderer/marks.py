"""Draw each kind of mark on matplotlib axes. Each function returns its handle for the legend."""

import math
from functools import singledispatch

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.dates import date2num
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from conjura.core.arrays import Floats
from conjura.display import chart
from conjura.display.renderer.style import hue

_WEIGHTS = {"faint": (0.7, 0.18), "thin": (0.7, 1.0), "normal": (1.7, 1.0)}  # width, opacity
_MOST_DOTS = 30_000
_GRID = (420, 260)
_LINE_BINS = 2_000  # more than the pixels across a figure
_LONGEST_NAME = 38
_MOST_NAMES = 60


def shorten(text: str, most: int = _LONGEST_NAME) -> str:
    """Cut from the middle, as terms and series often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def _positions(axes: Axes, x: chart.Values) -> Floats:
    x = np.asarray(x)
    if x.dtype.kind != "M":
        return x.astype(float)
    axes.xaxis_date()
    return np.asarray(date2num(x))  # type: ignore[no-untyped-call]


def _name_rows(axes: Axes, names: list[str]) -> None:
    step = math.ceil(len(names) / _MOST_NAMES) or 1
    axes.set_yticks(range(0, len(names), step), [shorten(name) for name in names[::step]])
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")


def _earlier(mark: chart.Mark, panel: chart.Panel) -> list[chart.Mark]:
    place = next(index for index, other in enumerate(panel.marks) if other is mark)
    return [other for other in panel.marks[:place] if type(other) is type(mark)]


def _envelope(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest value in each bin, which at this width looks like all of them."""
    starts = np.linspace(0, len(x), _LINE_BINS, endpoint=False).astype(int)
    extremes = [np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)]
    return np.repeat(x[starts], 2), np.column_stack(extremes).ravel()


@singledispatch
def draw_mark(mark: chart.Mark, axes: Axes, panel: chart.Panel) -> Artist | None:
    raise TypeError(f"{mark} cannot be drawn on {axes} in {panel.title!r}")


@draw_mark.register
def _line(mark: chart.Line, axes: Axes, _: chart.Panel) -> Artist:
    x, y, colour = _positions(axes, mark.x), np.asarray(mark.y, float), hue(mark.colour)
    width, opacity = _WEIGHTS[mark.weight]
    if y.ndim == 2:
        curves = list(np.stack(np.broadcast_arrays(x, y), axis=-1))
        axes.add_collection(
            LineCollection(
                curves, colors=colour, linewidths=width, alpha=opacity, linestyles=mark.stroke
            )
        )
        return Line2D([], [], color=colour, linewidth=1, alpha=max(opacity, 0.6))
    if len(x) > 5 * _LINE_BINS and np.all(np.diff(x) >= 0):
        x, y = _envelope(x, y)
    if mark.filled:
        area = axes.fill_between(x, y, color=colour, alpha=0.15, linewidth=0)
        area.sticky_edges.y.append(0)
    marker = "o" if mark.markers or len(x) == 1 else None
    style = {"linewidth": width, "alpha": opacity, "linestyle": mark.stroke, "marker": marker}
    return axes.plot(x, y, color=colour, markersize=4, **style)[0]  # type: ignore[arg-type]


@draw_mark.register
def _band(mark: chart.Band, axes: Axes, panel: chart.Panel) -> Artist:
    x, colour = _positions(axes, mark.x), hue(mark.colour)
    if len(x) == 1:
        axes.vlines(x, mark.lower, mark.upper, color=colour, alpha=0.2, linewidth=10)
    else:
        axes.fill_between(x, mark.lower, mark.upper, color=colour, alpha=0.2, linewidth=0)
    beneath = {other.label for other in _earlier(mark, panel) if other.colour == mark.colour}
    layers = len(beneath - {mark.label}) + 1
    return Patch(color=colour, alpha=1 - 0.8**layers, linewidth=0)


@draw_mark.register
def _points(mark: chart.Points, axes: Axes, panel: chart.Panel) -> Artist:
    x, y, colour = _positions(axes, mark.x), np.asarray(mark.y, float), hue(mark.colour)
    if len(x) > _MOST_DOTS and not (panel.x_log or panel.y_log):
        _shade_counts(axes, x, y, colour)
    else:
        size = np.interp(len(x), [50, 500, 5000], [4.5, 3.2, 2])
        opacity = float(np.interp(len(x), [50, 500, 5000], [0.85, 0.55, 0.3]))
        dots = axes.plot(x, y, "o", color=colour, markersize=size, mew=0, alpha=opacity)[0]
        dots.set(rasterized=len(x) > 5000, zorder=1.5 if len(x) > 50 else 2.5)
    return Line2D([], [], color=colour, marker="o", markersize=4.5, mew=0, linestyle="")


def _shade_counts(axes: Axes, x: Floats, y: Floats, colour: str) -> None:
    finite = np.isfinite(x) & np.isfinite(y)
    if not finite.all():
        x, y = x[finite], y[finite]
    if not len(x):
        return
    spans = [(v.min(), v.max() if v.max() > v.min() else v.min() + 1) for v in (x, y)]
    across, up = (
        ((v - low) * ((cells - 1) / (high - low))).astype(np.intp)
        for v, (low, high), cells in zip((x, y), spans, _GRID, strict=True)
    )
    counts = np.bincount(up * _GRID[0] + across, minlength=_GRID[0] * _GRID[1])
    pixels = np.tile(to_rgba(colour), (len(counts), 1))
    # A lone point stays visible: outliers are what a reader looks for.
    pixels[:, 3] = (counts > 0) * (0.35 + 0.65 * np.log1p(counts) / np.log1p(counts.max()))
    picture = pixels.reshape(_GRID[1], _GRID[0], 4)
    extent = (*spans[0], *spans[1])
    axes.imshow(picture, extent=extent, origin="lower", aspect="auto").set(
        interpolation="nearest", zorder=0.9
    )
    axes.use_sticky_edges = False


@draw_mark.register
def _stems(mark: chart.Stems, axes: Axes, _: chart.Panel) -> Artist:
    x, colour = _positions(axes, mark.x), hue(mark.colour)
    axes.vlines(x, 0, mark.y, color=colour, linewidth=1.1)
    return axes.plot(x, mark.y, "o", color=colour, markersize=4)[0]


@draw_mark.register
def _histogram(mark: chart.Histogram, axes: Axes, _: chart.Panel) -> Artist:
    colour = hue(mark.colour)
    return axes.stairs(
        mark.heights,
        _positions(axes, mark.edges),
        fill=True,
        facecolor=to_rgba(colour, 0.3),
        edgecolor=colour,
        linewidth=0.9,
    )


@draw_mark.register
def _bars(mark: chart.Bars, axes: Axes, panel: chart.Panel) -> Artist:
    left = sum(other.lengths for other in _earlier(mark, panel) if isinstance(other, chart.Bars))
    rows, colour = range(len(mark.names)), hue(mark.colour)
    axes.barh(rows, mark.lengths, 0.7, left, color=colour, edgecolor="#555555", linewidth=0.4)
    _name_rows(axes, mark.names)
    return Patch(facecolor=colour, edgecolor="#555555", linewidth=0.4)


@draw_mark.register
def _intervals(mark: chart.Intervals, axes: Axes, panel: chart.Panel) -> Artist:
    group = [other for other in panel.marks if isinstance(other, chart.Intervals)]
    names = list(dict.fromkeys(name for other in group for name in other.names))
    place, colour = len(_earlier(mark, panel)), hue(mark.colour)
    shift = (place - (len(group) - 1) / 2) * min(0.25, 0.75 / len(group))
    row_of = {name: row for row, name in enumerate(names)}
    rows = np.array([row_of[name] for name in mark.names]) + shift
    marker = "osD^vPX"[place % 7]
    axes.hlines(rows, mark.lower, mark.upper, color=colour, linewidth=1.7)
    axes.plot(mark.centre, rows, marker, color=colour, markersize=4.5)
    _name_rows(axes, names)
    return Line2D([], [], color=colour, marker=marker, markersize=4.5)


@draw_mark.register
def _rule(mark: chart.Rule, axes: Axes, _: chart.Panel) -> Artist:
    across = axes.axvline if mark.axis == "x" else axes.axhline
    width = 1.4 if mark.label or mark.colour not in ("grey", "black") else 0.9
    return across(mark.at, color=hue(mark.colour), linestyle=mark.stroke, linewidth=width)


@draw_mark.register
def _heatmap(mark: chart.Heatmap, axes: Axes, _: chart.Panel) -> Artist:
    colour, values = hue(mark.colour), np.asarray(mark.values, float)
    shades = LinearSegmentedColormap.from_list("", ["#E8E8E8", colour])
    top = np.nanmax(values, initial=0) or 1
    axes.pcolormesh(
        np.arange(len(mark.columns) + 1) - 0.5,
        np.arange(len(mark.rows) + 1) - 0.5,
        values,
        cmap=shades,
        vmin=0,
        vmax=top,
        edgecolors="white",
        linewidth=1 if max(values.shape) <= _MOST_NAMES else 0,
    )
    for row, cells in enumerate(mark.cells or []):
        for column, cell in enumerate(cells):
            ink = "white" if values[row, column] > 0.6 * top else "black"
            axes.text(column, row, cell, ha="center", va="center", color=ink, fontsize=8.5)
    step = math.ceil(len(mark.columns) / 40) or 1
    names = [shorten(name, 24) for name in mark.columns[::step]]
    axes.set_xticks(range(0, len(mark.columns), step), names)
    panels_across = grid.ncols if (grid := axes.get_gridspec()) else 1
    if len(names) * max(map(len, names), default=0) > 60 / panels_across:
        axes.tick_params(axis="x", labelrotation=40, labelrotation_mode="xtick")
    _name_rows(axes, mark.rows)
    axes.grid(visible=False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return Patch(color=colour)


@draw_mark.register
def _text_table(mark: chart.TextTable, axes: Axes, _: chart.Panel) -> None:
    lines = [[shorten(cell) for cell in line] for line in [mark.header, *mark.rows]]
    widths = np.array([max(map(len, column)) + 3 for column in zip(*lines, strict=True)])
    edges = np.cumsum(widths) / widths.sum()
    size = min(10, 800 / widths.sum())
    for row, line in enumerate(lines):
        weight = "normal" if row else "bold"
        for column, cell in enumerate(line):
            x, side = (edges[column] - 0.01, "right") if column else (0.01, "left")
            axes.text(x, row, cell, ha=side, va="center", size=size, weight=weight, in_layout=False)
    rules = [-0.6, 0.5, len(lines) - 0.4]
    axes.hlines(rules, 0, 1, color=hue("black"), linewidth=[1.2, 0.6, 1.2])
    axes.set(xlim=(0, 1), ylim=(len(lines) - 0.3, -0.7))
    axes.set_axis_off()
