"""Charts of a classifier's mistakes, calibration and decision boundaries."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.display.chart import Chart, Heatmap, Line, Mark, Panel, Points
from conjura.display.digits import count, percent

_MOST_PRINTED = 15
_MOST_NAMED = 12


def confusion_chart(confusion: pd.DataFrame, label: str) -> Chart:
    counts, truths, decisions = confusion.to_numpy(), confusion.index, confusion.columns
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    cells = [[f"{n:,}" for n in row] for row in counts] if len(counts) <= _MOST_PRINTED else None
    mark = Heatmap(list(map(str, truths)), list(map(str, decisions)), shares, cells)
    is_mistake = np.array([[d in truths and d != t for d in decisions] for t in truths])
    row, column = np.unravel_index((counts * is_mistake).argmax(), counts.shape)
    reading = "No row was put in a wrong class."
    if (counts * is_mistake).any():
        reading = (
            f"The commonest mistake takes class {truths[row]} for {decisions[column]}: "
            f"{count(int(counts[row, column]), 'row')}, or {percent(shares[row, column])} "
            "of that class."
        )
    caption = "Held-out rows by true class and decision, shaded by their share of the true class."
    return Chart([Panel([mark], "Decision", f"{label}: true class")], caption, reading)


def calibration_chart(bins: pd.DataFrame, classes: pd.Index, level: float) -> Chart:
    event = f"class {classes[1]}" if len(classes) == 2 else "the most probable class"
    x, y, lower, upper = bins[["predicted", "observed", "lower", "upper"]].to_numpy(float).T
    ends = np.array([0.0, 1.0])
    marks: list[Mark] = [
        Line(ends, ends, "dashed", "thin", label="Perfect calibration", colour="grey"),
        _joined([np.array([[at, a], [at, b]]) for at, a, b in zip(x, lower, upper, strict=True)]),
        Points(x, y, label=f"Observed, with {percent(level)} interval"),
    ]
    agree = int(((lower <= x) & (x <= upper)).sum())
    limits = (-0.03, 1.03)
    labels = f"Predicted probability of {event}", "Share of rows in that class"
    return Chart(
        [Panel(marks, *labels, x_limits=limits, y_limits=limits)],
        "Held-out rows in bins of predicted probability, against how often the prediction came "
        f"true. Each bar is a {percent(level)} credible interval for that share.",
        f"The predicted probability lies within the interval in {agree} of {count(len(x), 'bin')}.",
    )


def _joined(pieces: Iterable[Floats], **style: object) -> Line:
    """Separate curves, each (points, 2), as one line with gaps."""
    gap = np.full((1, 2), np.nan)
    points = np.concatenate([gap, *(part for piece in pieces for part in (piece, gap)), gap])
    return Line(points[:, 0], points[:, 1], **style)  # type: ignore[arg-type]


def boundary_chart(boundary: dict[str, Any], loss: pd.DataFrame, labels: list[str]) -> Chart:
    """`labels` are those of the two axes and of the classes."""
    points, is_costly = boundary["points"], "least_loss" in boundary
    marks: list[Mark] = [
        Points(x, y, label=f"{labels[2]}: {name}" if len(points) <= _MOST_NAMED else None, colour=k)
        for k, (name, (x, y)) in enumerate(points)
    ]
    caption = "The rows by class, and the boundary of a classifier fitted to these two columns."
    colour, reading = "grey" if is_costly else "black", ""
    marks.append(_joined(boundary["fewest_errors"], label="Fewest errors", colour=colour))
    if is_costly:
        marks.append(_joined(boundary["least_loss"], label="Least expected loss", colour="black"))
        caption += " The loss matrix moves the boundary from the grey line to the black one."
        reading = _movement(boundary["moved"], loss)
    if "rejected" in boundary:
        label = "Edge of the rejected region"
        marks.append(_joined(boundary["rejected"], stroke="dotted", label=label, colour="black"))
        caption += " Within the dotted lines it is cheaper not to decide."
    x_limits, y_limits = map(tuple, boundary["limits"])
    return Chart([Panel(marks, labels[0], labels[1], "", x_limits, y_limits)], caption, reading)


def _movement(moved: float, loss: pd.DataFrame) -> str:
    if list(loss.columns) != list(loss.index):
        return ""
    if len(loss) == 2:
        (right_first, false_alarm), (miss, right_second) = loss.to_numpy()
        regrets = false_alarm - right_first, miss - right_second
        if min(regrets) > 0:
            return (
                f"Class {loss.index[1]} is chosen once its probability passes "
                f"{percent(regrets[0] / sum(regrets))}, rather than 50%."
            )
    return f"The loss matrix changes the decision over {percent(moved)} of the area drawn."
