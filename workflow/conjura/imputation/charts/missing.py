"""Charts of where a table's blanks are, and of what was put in them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.display.chart import Bars, Chart, Heatmap, Histogram, Line, Mark, Panel
from conjura.display.digits import count, number, percent
from conjura.regression.charts.posterior import MOST_ROWS, first_of

Labels = Mapping[str, str]

_MOST_PATTERNS = 15


def counts_chart(counts: pd.DataFrame) -> Chart:
    """From `missing_counts`."""
    shown = counts if len(counts) <= MOST_ROWS else counts.nlargest(MOST_ROWS, "missing")
    names = [str(name) for name in shown.index]
    marks: list[Mark] = [
        Bars(names, shown["missing"].to_numpy(), label="Missing", colour="red"),
        Bars(names, shown["present"].to_numpy(), label="Present", colour="yellow"),
    ]
    caption = "Missing (red) and present (yellow) values in each column."
    if len(shown) < len(counts):
        caption += f" Only the {len(shown)} with most blanks, of {len(counts):,}, are shown."
    worst, total = counts.nlargest(1, "missing"), int(counts["missing"].sum())
    reading = (
        f"{count(total, 'cell is', 'cells are')} missing; {worst.index[0]} lacks the most, "
        f"{worst['missing'].iloc[0]:,} ({percent(worst['share'].iloc[0])})."
    )
    return Chart([Panel(marks, "Rows", "Column")], caption, reading if total else "None is blank.")


def patterns_chart(patterns: pd.DataFrame) -> Chart:
    """From `missing_patterns`."""
    shown = patterns.iloc[:_MOST_PATTERNS, :MOST_ROWS]
    if shown.empty:
        return no_blanks_chart()
    rows = [count(int(size), "row") for size in shown.index]
    grid = Heatmap(rows, [str(name) for name in shown], shown.to_numpy(float), colour="red")
    caption = (
        "Patterns of blanks, commonest first: a shaded cell marks a column that those rows lack."
        f"{first_of(len(shown), len(patterns), 'patterns')}"
        f"{first_of(shown.shape[1], patterns.shape[1], 'columns')}"
    )
    share = percent(patterns.index[0] / patterns.index.to_numpy().sum())
    reading = f"There are {count(len(patterns), 'pattern')}; the commonest has {share} of the rows."
    return Chart([Panel([grid], "Column", "Pattern")], caption, reading)


def no_blanks_chart() -> Chart:
    """Stands in for a chart of fills, which a study names before it has seen the data."""
    return Chart([Panel([], title="No blanks were filled")], "There was nothing to impute.")


def numbers_panel(observed: Floats, imputed: Floats, label: str) -> Panel:
    """Both as densities, on the same bins unless the draws are many and can fill finer ones."""
    imputed = imputed.ravel()
    both = np.concatenate([observed, np.quantile(imputed, [0.002, 0.998]) if imputed.size else []])
    bins = int(np.clip(2 * np.sqrt(len(observed)), 5, 40))
    edges = np.histogram_bin_edges(both, bins)
    is_whole = (both % 1 == 0).all()
    if is_whole:  # bins that hold unequal numbers of integers would make a comb
        width = np.ceil(edges[1] - edges[0])
        edges = np.arange(both.min() - 0.5, both.max() + width, width)
    heights = np.histogram(observed, edges, density=True)[0]
    marks: list[Mark] = [Histogram(edges, heights, label="Observed", colour=0)]
    if imputed.size:
        if not is_whole and len(np.unique(imputed[:5000])) > max(2000, len(observed)):
            edges = np.linspace(edges[0], edges[-1], 41)
        heights = np.histogram(imputed, edges)[0] / (imputed.size * np.diff(edges))
        steps = np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1)
        marks.append(Line(*steps, label="Imputed", colour=1))
    return Panel(marks, label, "Density")


def distribution_chart(observed: Floats, imputed: Floats, name: str, labels: Labels) -> Chart:
    """One column's known values, beside the draws of its blanks (draws × blanks)."""
    caption = f"Distribution of {name}: its {count(len(observed), 'observed value')} (bars)"
    reading = f"The observed values average {number(observed.mean())}"
    if imputed.size:
        caption += f" and the posterior draws of its {count(imputed.shape[1], 'blank')} (line)"
        reading += f" and the imputed ones {number(imputed.mean())}"
    panel = numbers_panel(observed, imputed, labels.get(name, name))
    return Chart([panel], f"{caption}.", f"{reading}.")
