"""The one look of every figure."""

from typing import Any

from conjura.display.chart import Colour

# Okabe and Ito's colours, which stay apart under each common form of colour blindness.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]
NAMED = {
    "black": "#1A1A1A",
    "grey": "#8C8C8C",
    "blue": "#0072B2",
    "red": "#D62728",
    "purple": "#7B3294",
    "yellow": "#F0E442",
}
WIDTH = 7.0  # inches: the text width of a page
DPI = 200

RC: dict[Any, Any] = {
    "font.size": 9.5,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "axes.xmargin": 0.02,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "agg.path.chunksize": 10_000,
    "savefig.dpi": DPI,
    "pdf.fonttype": 42,
    "svg.hashsalt": "conjura",  # otherwise each SVG gets random identifiers
}


def hue(colour: Colour) -> str:
    return PALETTE[colour % len(PALETTE)] if isinstance(colour, int) else NAMED[colour]
