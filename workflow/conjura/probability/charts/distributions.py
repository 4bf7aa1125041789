"""Charts of one distribution, classifier or estimate by itself, as its `plot` draws it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.display.chart import (
    Chart,
    Heatmap,
    Histogram,
    Intervals,
    Line,
    Mark,
    Panel,
    Rule,
    Stems,
    stroke_at,
)
from conjura.display.digits import percent
from conjura.probability.charts.priors import curve, span
from conjura.probability.classifiers.classifier import Predictives
from conjura.probability.distributions.distribution import Continuous, Distribution
from conjura.probability.priors.discrete import Discrete

_MOST_PANELS = 9
_MOST_CLASSES = 8
_MOST_LEVELS = 6
_MOST_STEMS = 120
_POINTS = 300
_TAIL = 1e-3


def _limits(distributions: Sequence[Distribution]) -> tuple[float, float]:
    low, high = span(list(distributions), _TAIL)
    if not isinstance(distributions[0], Continuous):
        return low, high
    supports = np.array([one.support() for one in distributions])
    return max(low, supports.min()), min(high, supports.max())


def _whole(x: Floats) -> Floats:
    """As integers if they are, so that the axis has no ticks between them."""
    return x.astype(np.intp) if (x == np.round(x)).all() and np.abs(x).max() < 1e15 else x


def _curves(
    distributions: Sequence[Distribution], labels: Sequence[str | None], quantity: str
) -> Panel:
    limits = _limits(distributions)
    marks: list[Mark] = []
    for place, (one, label) in enumerate(zip(distributions, labels, strict=True)):
        if isinstance(one, Continuous):
            marks.append(curve(one, limits, place, label))
            continue
        x, y = _masses(one, limits)
        # Many stems, or those of several distributions, would hide one another.
        if len(x) <= _MOST_STEMS and len(distributions) == 1:
            marks.append(Stems(_whole(x), y))
        else:
            stroke = stroke_at(place)
            marks.append(Line(_whole(x), y, stroke, label=label, colour=place))
    measure = "Density" if isinstance(distributions[0], Continuous) else "Probability"
    top = max(np.nanmax(mark.y) for mark in marks if isinstance(mark, Line | Stems))
    return Panel(marks, quantity, measure, x_limits=limits, y_limits=(0, 1.06 * top))


def _masses(one: Any, limits: tuple[float, float]) -> tuple[Floats, Floats]:
    if isinstance(one, Discrete):
        return one.nodes()
    low, high = np.clip(limits, *one.support())
    x = np.unique(np.linspace(np.ceil(low), np.floor(high), _POINTS).round())
    return x, one.pmf(x)


def density_chart(one: Distribution, level: float, title: str) -> Chart:
    panel, label = _curves([one], [None], "Value"), f"{percent(level)} limits"
    rules = [Rule("x", end, label=label, colour="grey") for end in one.interval(level)]
    caption = "The distribution, with the limits of its equal-tail interval."
    return Chart([replace(panel, marks=[*rules, *panel.marks], title=title)], caption)


def cumulative_chart(one: Distribution, title: str) -> Chart:
    limits = _limits([one])
    if isinstance(one, Continuous):
        x = np.linspace(*limits, _POINTS)
        line = Line(x, one.cdf(x))
    else:
        x = _masses(one, limits)[0]
        below = np.r_[one.cdf(np.nextafter(x[0], -np.inf)), one.cdf(x)]
        line = Line(np.r_[limits[0], x.repeat(2), limits[1]], below.repeat(2))
    panel = Panel([line], "Value", "Cumulative probability", title, limits, (0, 1.02))
    return Chart([panel], "The distribution function.")


def marginals_chart(marginals: Mapping[str, Distribution]) -> Chart:
    panels = [_curves([one], [None], name) for name, one in islice(marginals.items(), _MOST_PANELS)]
    return Chart(panels, f"The distribution of each number by itself, for up to {_MOST_PANELS}.")


def histograms_chart(draws: Mapping[str, Floats]) -> Chart:
    panels = []
    for name, values in islice(draws.items(), _MOST_PANELS):
        heights, edges = np.histogram(values, 40, tuple(np.quantile(values, [0.005, 0.995])))
        density = heights / len(values) / np.diff(edges)
        panels.append(Panel([Histogram(edges, density)], name, "Density"))
    return Chart(panels, f"Random draws of each number by itself, for up to {_MOST_PANELS}.")


def predictors_chart(predictives: Predictives, classes: pd.Index) -> Chart:
    """Numbers as a curve for each class, and categories as the shares of their commonest levels."""
    if not predictives:
        raise ModelError("Every predictor is constant, so there is nothing to draw.")
    names = [str(name) for name in classes[:_MOST_CLASSES]]

    def panel(predictor: Hashable, by_class: Sequence[Distribution] | pd.DataFrame) -> Panel:
        if not isinstance(by_class, pd.DataFrame):
            return _curves(by_class[:_MOST_CLASSES], names, str(predictor))
        commonest = np.sort(np.argsort(-by_class.to_numpy().sum(axis=1))[:_MOST_LEVELS])
        shares = by_class.iloc[commonest, :_MOST_CLASSES]
        cells = [[percent(share, 0) for share in row] for row in shares.to_numpy()]
        mark = Heatmap(list(map(str, shares.index)), names, shares.to_numpy(), cells)
        return Panel([mark], "Class", str(predictor))

    caption = (
        f"What each class predicts of each column, for up to {_MOST_PANELS} columns and "
        f"{_MOST_CLASSES} classes. A column tells the classes apart where their predictions differ."
    )
    return Chart([panel(*item) for item in islice(predictives.items(), _MOST_PANELS)], caption)


def interval_chart(name: str, centre: float, lower: float, upper: float) -> Chart:
    mark = Intervals([name], np.array([centre]), np.array([lower]), np.array([upper]))
    return Chart([Panel([mark], "Value")], "The estimate and its confidence interval.")


def f_test_chart(statistic: float, df_terms: int, df: float) -> Chart:
    x = np.linspace(0, max(special.fdtri(df_terms, df, 0.999), 1.1 * statistic), _POINTS)
    marks: list[Mark] = [
        Line(x, special.fdtrc(df_terms, df, x), label="If all the terms are zero"),
        Rule("x", statistic, label="Observed", colour="grey"),
    ]
    return Chart([Panel(marks, "F", "Chance of a larger F")], "The p-value of each F statistic.")
