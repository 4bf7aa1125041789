"""Lay a chart out as a matplotlib figure, and turn it into an image."""

import io
import math
import textwrap
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from conjura.core.errors import warn
from conjura.display.chart import Bars, Chart, Heatmap, Intervals, Line, Panel, Stems, TextTable
from conjura.display.renderer.fonts import fonts_for
from conjura.display.renderer.marks import draw_mark, shorten
from conjura.display.renderer.palette import compact
from conjura.display.renderer.style import DPI, RC, WIDTH

# Without these, a file would carry the time at which it was made.
_NO_DATES: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


def image(chart: Chart, extension: str) -> bytes:
    """The chart as a PNG, PDF or SVG file.

    Its bytes depend on the chart alone, unless its text needs one of the system's fonts.
    """
    buffer = io.BytesIO()
    with matplotlib.style.context(_style(chart)):
        if extension == "png":
            _save_png(_lay_out(chart), buffer)
        else:
            _lay_out(chart).savefig(buffer, format=extension, metadata=_NO_DATES[extension])
    return buffer.getvalue()


def draw(chart: Chart) -> Figure:
    """The chart as a figure, with one legend below its panels."""
    if advice := fonts_for([chart]).advice:
        warn(advice)
    with matplotlib.style.context(_style(chart)):
        return _lay_out(chart)


def _style(chart: Chart) -> list[Any]:
    # "default" sets a user's matplotlibrc aside.
    return ["default", RC, {"font.family": fonts_for([chart]).families}]


def _lay_out(chart: Chart) -> Figure:
    count = len(chart.panels)
    columns = min(count, chart.columns or (2 if count in (2, 4) else 3))
    rows = math.ceil(count / columns)
    height = rows * max(_height(panel, columns, rows) for panel in chart.panels)
    figure = NotebookFigure(figsize=(WIDTH, height), dpi=DPI)
    FigureCanvasAgg(figure)
    grid = figure.add_gridspec(rows, columns)
    handles: dict[str, Artist] = {}
    for place, panel in enumerate(chart.panels):
        axes = figure.add_subplot(grid[place])
        axes.grid()
        for mark in panel.marks:
            handle = draw_mark(mark, axes, panel)
            if mark.label and handle:
                handles.setdefault(shorten(mark.label, 80), handle)
        _frame(axes, panel, columns, height / rows)
    footer = _add_legend(figure, handles) if handles else 0
    # Done once, here: a layout engine would measure every label three times over.
    TightLayoutEngine(pad=0.6, h_pad=1.4, w_pad=1.4, rect=(0, footer, 1, 1)).execute(figure)
    return figure


def _height(panel: Panel, columns: int, rows: int) -> float:
    """In inches. A panel of named rows is as tall as they need."""
    names = 0.0
    for mark in panel.marks:
        if isinstance(mark, TextTable):
            return 0.3 * (len(mark.rows) + 1) + 0.25 + 0.3 * bool(panel.title)
        if isinstance(mark, Intervals):
            names += len(mark.names) * (0.55 if names else 1)
        if isinstance(mark, Bars | Heatmap):
            names = 1.3 * len(mark.names if isinstance(mark, Bars) else mark.rows)
    if names:
        return min(0.22 * names + 1.1, 11)
    return {1: 3.8 if rows == 1 else 2.4, 2: 2.9 if rows == 1 else 2.4}.get(columns, 2.1)


def _frame(axes: Axes, panel: Panel, columns: int, height: float) -> None:
    across = 84 if columns == 1 else 84 // columns - 4  # letters
    axes.set_xlabel(_wrap(panel.x_label, across))
    axes.set_ylabel(_wrap(panel.y_label, int(11 * height)))
    if panel.title:
        # A given height spares matplotlib a search for it on every pass.
        axes.set_title(_wrap(panel.title, across), y=1.0)
    if panel.x_log:
        axes.set_xscale("log")
        _plain_log_labels(axes.xaxis)
    if panel.y_log:
        axes.set_yscale("log")
        _plain_log_labels(axes.yaxis)
    _space_x_ticks(axes, panel, columns)
    if panel.x_limits:
        axes.set_xlim(panel.x_limits)
    if panel.y_limits:
        axes.set_ylim(panel.y_limits)


def _space_x_ticks(axes: Axes, panel: Panel, columns: int) -> None:
    locator = axes.xaxis.get_major_locator()
    if isinstance(locator, AutoDateLocator):
        dates = AutoDateLocator(minticks=3, maxticks=max(6, 12 // columns))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(dates)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    elif isinstance(locator, MaxNLocator):
        curves = [mark for mark in panel.marks if isinstance(mark, Line | Stems)]
        whole = bool(curves) and all(curve.x.dtype.kind in "iu" for curve in curves)
        locator.set_params(nbins={1: 9, 2: 5}.get(columns, 3), integer=whole)


def _plain_log_labels(axis: Axis) -> None:
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def _wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def _add_legend(figure: Figure, handles: dict[str, Artist]) -> float:
    """Make the figure taller by the legend, and return the share of its height that this takes."""
    lengths = [len(label) + 8 for label in handles]
    per_row = len(lengths) if sum(lengths) <= 104 else max(1, 104 // max(lengths))
    rows = math.ceil(len(lengths) / per_row)
    inches = 0.1 + 0.2 * rows
    figure.set_figheight(round(figure.get_figheight() + inches, 2))
    columns = math.ceil(len(lengths) / rows)
    figure.legend(handles.values(), handles, loc="lower center", ncols=columns, borderaxespad=0.2)
    return inches / figure.get_figheight()


def _save_png(figure: Figure, file: io.BytesIO) -> None:
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    compact(np.asarray(canvas.buffer_rgba())).save(file, "png", dpi=(DPI, DPI), compress_level=8)
