"""Charts of how well a regression predicts each of its rows from the others."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.display.chart import Chart, Line, Mark, Panel, Points, Rule
from conjura.display.digits import percent
from conjura.regression.diagnostics.residuals import THIRDS, thirds

_BINS = 20
_QUANTILES = 400


def residual_chart(scores: Floats, fitted: Floats, response: str, level: float) -> Chart:
    limit = float(special.ndtri((1 + level) / 2))
    marks: list[Mark] = [
        Points(fitted, scores, colour="grey"),
        *(Rule("y", side * limit, label=f"{percent(level)} limits") for side in (-1, 1)),
    ]
    if (bins := min(len(scores) // 20, _BINS)) > 2:
        groups = np.array_split(np.argsort(fitted, kind="stable"), bins)
        x, y = np.array([[fitted[group].mean(), scores[group].mean()] for group in groups]).T
        marks.append(Line(x, y, label="Local mean", colour=1))
    ordered, normal = np.sort(scores), special.ndtri((np.arange(len(scores)) + 0.5) / len(scores))
    # Thinned evenly along the axis, which keeps every point of the tails.
    shown = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], _QUANTILES)))
    ends = normal[[0, -1]]
    quantiles: list[Mark] = [
        Line(ends, ends, "dotted", "thin", colour="black"),
        Points(normal[shown], ordered[shown]),
    ]
    panels = [
        Panel(marks, f"{response}, fitted", "Leave-one-out residual (sd)"),
        Panel(quantiles, "Normal quantile", "Leave-one-out residual (sd)"),
    ]
    caption = (
        "Each row's error when predicted from all the others, as a normal deviate. If the model is "
        "right, they form a level, even band (left) and follow the dotted line (right)."
    )
    outside = percent(float(np.mean(np.abs(scores) > limit)))
    return Chart(
        panels, caption, f"{outside} lie outside the limits, against {percent(1 - level)}."
    )


def by_third(scores: Floats, fitted: Floats) -> dict[str, Floats]:
    """The scores of all rows, and of each third of the fitted values that has any."""
    masks = zip(THIRDS, thirds(fitted), strict=True)
    return {"all": scores} | {name: scores[mask] for name, mask in masks if mask.any()}


def calibration_chart(groups: Mapping[str, Floats], level: float) -> Chart:
    """`groups` holds the scores as `by_third` gives them."""
    levels = np.linspace(0.01, 0.99, 50)
    limits, marks = special.ndtri((1 + levels) / 2), []
    for colour, (name, scores) in enumerate(groups.items()):
        covered = np.searchsorted(np.sort(np.abs(scores)), limits) / len(scores)
        label = "All rows" if name == "all" else f"Fitted value {name}"
        line = Line(100 * levels, 100 * covered, label=label, colour=colour)
        marks.append(line if name == "all" else replace(line, weight="thin"))
    ideal = Line(np.array([0, 100]), np.array([0, 100]), "dotted", "thin", colour="black")
    panel = Panel([ideal, *marks], "Level of the interval (%)", "Rows within it (%)")
    caption = (
        "How often a row lies in its leave-one-out interval, for all rows and by "
        "thirds of the fitted value. Honest intervals follow the dotted line."
    )
    limit = special.ndtri((1 + level) / 2)
    whole, *parts = (percent(float(np.mean(np.abs(one) <= limit))) for one in groups.values())
    reading = f"{percent(level)} intervals hold {whole} of rows: {', '.join(parts)} by third."
    return Chart([panel], caption, reading)


def exact_fit_chart(y: Floats, response: str) -> Chart:
    """What stands in for the charts above when no row can be left out."""
    panel = Panel([Points(np.arange(1.0, len(y) + 1), y)], "Row", response)
    return Chart([panel], "The response by row.", "The fit is exact, or has no row to spare.")
