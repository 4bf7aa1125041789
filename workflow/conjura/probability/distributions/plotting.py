"""The table and the charts by which distributions show themselves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats
from conjura.display.chart import Chart, Line, Mark, Panel, Points, Rule, Stems, stroke_at
from conjura.display.digits import percent

LEVEL = 0.95
LIMITS = f"lower and upper hold {percent(LEVEL)} of the probability"
QUANTILES = [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]
COLUMNS = ["mean", "sd", "median", "lower", "upper"]
DRAWS = 2000
MOST_PANELS = 9
POINTS = 300
_MOST_STEMS = 120
_TAIL = 1e-3


class Plottable(Protocol):
    """A distribution of one number."""

    is_continuous: ClassVar[bool]

    def mean(self) -> float: ...
    def std(self) -> float: ...
    def support(self) -> tuple[float, float]: ...
    def cdf(self, x: ArrayLike) -> Any: ...
    def ppf(self, q: ArrayLike) -> Any: ...
    def curve(self, limits: tuple[float, float]) -> tuple[Floats, Floats]: ...


def summary(distributions: Mapping[str, Plottable]) -> pd.DataFrame:
    rows = [[one.mean(), one.std(), *one.ppf(QUANTILES)] for one in distributions.values()]
    return pd.DataFrame(rows, list(distributions), COLUMNS, float)


def span(distributions: Iterable[Plottable], tail: float = 2e-4) -> tuple[float, float]:
    """Limits that hold nearly all of each distribution, cutting short only a very heavy tail."""
    lows, highs = [], []
    for one in distributions:
        low, first, third, high = one.ppf([tail, 0.25, 0.75, 1 - tail])
        reach = 5 * (third - first) if one.is_continuous else np.inf
        lows.append(max(low, first - reach))
        highs.append(min(high, third + reach))
    margin = 0.05 * (max(highs) - min(lows)) or 0.5
    return min(lows) - margin, max(highs) + margin


def within(limits: tuple[float, float], bounds: tuple[float, float]) -> tuple[float, float]:
    return max(limits[0], bounds[0]), min(limits[1], bounds[1])


def axis_limits(distributions: Sequence[Plottable], tail: float = _TAIL) -> tuple[float, float]:
    """The span, kept within the support unless a stem would then stand on the axis."""
    limits = span(distributions, tail)
    if not all(one.is_continuous for one in distributions):
        return limits
    supports = np.array([one.support() for one in distributions])
    return within(limits, (supports.min(), supports.max()))


def density_mark(
    x: Floats, y: Floats, is_continuous: bool, place: int, label: str | None
) -> Line | Stems:
    """A density as a line, or probabilities as stems."""
    if is_continuous:
        return Line(x, y, stroke_at(place), label=label, colour=place)
    # Whole numbers are passed as integers, so that the axis has no ticks between them.
    is_whole = (x == np.round(x)).all() and np.abs(x).max(initial=0) < 1e15
    return Stems(x.astype(np.intp) if is_whole else x, y, label=label, colour=place)


def density_panel(
    marks: Sequence[Mark], quantity: str, measure: str, limits: tuple[float, float]
) -> Panel:
    top = max(np.nanmax(mark.y, initial=0) for mark in marks if isinstance(mark, Line | Stems))
    return Panel(list(marks), quantity, measure, x_limits=limits, y_limits=(0, 1.06 * top))


def overlay(
    distributions: Sequence[Plottable], labels: Sequence[str | None], quantity: str
) -> Panel:
    limits, marks = axis_limits(distributions), []
    for place, (one, label) in enumerate(zip(distributions, labels, strict=True)):
        mark = density_mark(*one.curve(limits), one.is_continuous, place, label)
        # Many stems, or those of several distributions, would hide one another.
        if len(mark.x) > _MOST_STEMS or len(distributions) > 1:
            mark = Line(mark.x, mark.y, stroke_at(place), label=label, colour=place)
        marks.append(mark)
    measure = "Density" if distributions[0].is_continuous else "Probability"
    return density_panel(marks, quantity, measure, limits)


def density_chart(one: Plottable, title: str) -> Chart:
    panel, label = overlay([one], [None], "Value"), f"{percent(LEVEL)} limits"
    rules = [Rule("x", float(end), label=label, colour="grey") for end in one.ppf(QUANTILES[1:])]
    caption = "The distribution, with the limits of its equal-tail interval."
    return Chart([replace(panel, marks=[*rules, *panel.marks], title=title)], caption)


def cumulative_chart(one: Plottable, title: str) -> Chart:
    limits = axis_limits([one])
    if one.is_continuous:
        x = np.linspace(*limits, POINTS)
        line = Line(x, one.cdf(x))
    else:
        x = one.curve(limits)[0]
        below = np.r_[one.cdf(np.nextafter(x[0], -np.inf)), one.cdf(x)]
        line = Line(np.r_[limits[0], x.repeat(2), limits[1]], below.repeat(2))
    panel = Panel([line], "Value", "Cumulative probability", title, limits, (0, 1.02))
    return Chart([panel], "The distribution function.")


def marginals_chart(marginals: Mapping[str, Plottable]) -> Chart:
    panels = [overlay([one], [None], name) for name, one in islice(marginals.items(), MOST_PANELS)]
    return Chart(panels, f"The marginal distribution of each number, for up to {MOST_PANELS}.")


def draws_chart(draws: Floats, names: Sequence[str]) -> Chart:
    panel = Panel([Points(draws[:, 0], draws[:, 1])], names[0], names[1])
    return Chart([panel], f"The first two numbers in {len(draws):,} random draws.")
