"""Charts of ratios, chances, counts and groups."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.display.certainty import with_interval
from conjura.display.chart import (
    Band,
    Bars,
    Chart,
    Histogram,
    Intervals,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Stems,
)
from conjura.display.digits import count, number, percent
from conjura.regression.charts.posterior import MOST_ROWS, first_of, limit_rules
from conjura.regression.charts.response import Along, require_predictors
from conjura.regression.inference.posterior import Posterior, ratio_table

_MOST_GROUP_PANELS = 6
_MOST_STEMS = 60


def ratio_chart(posterior: Posterior, name: str, level: float) -> Chart:
    ratios = ratio_table(posterior, level).drop(index="Intercept", errors="ignore")
    shown = ratios.head(MOST_ROWS).clip(1e-30, 1e30)
    marks = [
        Rule("x", 1, "dotted", colour="grey"),
        Intervals([str(term) for term in shown.index], *shown.to_numpy().T),
    ]
    caption = (
        f"The {name} for one unit of each term: its posterior median (dot) and {percent(level)} "
        f"credible interval (line). A ratio of 1 is no effect.{first_of(len(shown), len(ratios))}"
    )
    clear = int(((ratios["lower"] > 1) | (ratios["upper"] < 1)).sum())
    is_wide = shown.to_numpy().max(initial=1) > 20 * shown.to_numpy().min(initial=1)
    reading = f"Intervals that exclude 1: {clear:,} of {len(ratios):,}."
    return Chart([Panel(marks, name.capitalize(), x_log=is_wide)], caption, reading)


def shares_chart(each: list[Along], label: str) -> Chart:
    """The observed mean along each predictor. A number's rows are already in bins."""
    require_predictors(each)
    panels = []
    for along in each:
        if along.is_numeric:
            points = along.points()
            panels.append(Panel([Points(points.x, points.y)], along.label, label))
        else:
            means = along.observed.groupby(level=0, observed=True).mean()
            lengths = means.reindex(along.predictions.index).to_numpy()
            panels.append(Panel([Bars(along.names, lengths)], label, along.label))
    shown = each[0].observed
    reading = (
        f"Along {each[0].label}, it runs from {number(shown.min(), 2)} to {number(shown.max(), 2)}."
    )
    caption = "The observed mean by level, or among rows with like values."
    return Chart(panels, caption, reading * each[0].is_numeric)


def reliability_chart(
    chances: Floats, shares: Floats, trials: Floats, codes: Integers, level: float
) -> Chart:
    """`codes` puts the rows in bins of like chances."""
    totals = np.bincount(codes, trials)
    predicted, observed = (np.bincount(codes, trials * one) / totals for one in (chances, shares))
    sds = np.sqrt(np.bincount(codes, trials * chances * (1 - chances))) / totals
    reach = special.ndtri((1 + level) / 2) * sds
    lower, upper = np.clip([predicted - reach, predicted + reach], 0, 1)
    marks = [
        Band(100 * predicted, 100 * lower, 100 * upper, label="Range of chance", colour="grey"),
        Line(100 * predicted, 100 * predicted, "dotted", "thin", colour="black"),
        Line(100 * predicted, 100 * observed, markers=True, label="Rows with like predictions"),
    ]
    caption = (
        "How often the event happened, against its chance as predicted from the other rows. If "
        f"the chances are right, {percent(level)} of the points lie in the band."
    )
    inside = int(((lower <= observed) & (observed <= upper)).sum())
    panel = Panel(marks, "Predicted chance (%)", "Observed share (%)")
    return Chart([panel], caption, f"{inside} of {count(len(totals), 'point')} lie in it.")


def groups_chart(tables: Mapping[tuple[str, str], pd.DataFrame], level: float) -> Chart:
    """Keyed by grouping and term. Few levels are named; many are drawn by their rank."""
    panels = []
    for (name, term), table in list(tables.items())[:_MOST_GROUP_PANELS]:
        ordered = table.sort_values("mean", ascending=False)
        centre, lower, upper = ordered[["mean", "lower", "upper"]].to_numpy().T
        label = f"Departure in {term}"
        if len(table) <= MOST_ROWS:
            intervals = Intervals([str(one) for one in ordered.index], centre, lower, upper)
            panels.append(Panel([Rule("x", 0, "dotted", colour="grey"), intervals], label, name))
            continue
        ranks = np.arange(len(table), 0, -1.0)
        marks = [
            Rule("y", 0, "dotted", colour="grey"),
            Band(ranks, lower, upper),
            Line(ranks, centre),
        ]
        panels.append(Panel(marks, f"{name}, by rank", label))
    caption = (
        "How far each group departs from the overall coefficient: the posterior mean and its "
        f"{percent(level)} credible interval, in order of size."
        f"{first_of(len(panels), len(tables), 'varying terms')}"
    )
    (name, term), first = next(iter(tables.items()))
    clear = int(((first["lower"] > 0) | (first["upper"] < 0)).sum())
    reading = f"In {term}, {clear:,} of the {len(first):,} levels of {name} clearly depart."
    return Chart(panels, caption, reading)


def counts_chart(
    drawn: Floats, predicted: "pd.Series[float]", level: float, label: str, where: str
) -> Chart:
    """The predictive distribution of one whole number, from draws of it."""
    lower, upper = predicted["lower"], predicted["upper"]
    shown = drawn[drawn <= max(np.quantile(drawn, 0.999), upper)]
    values, times = np.unique(shown, return_counts=True)
    mark: Mark = Stems(values, times / len(drawn), label="Predictive probability", colour="blue")
    if len(values) > _MOST_STEMS:
        width = np.ceil(np.ptp(values) / _MOST_STEMS)
        times, edges = np.histogram(shown, np.arange(values[0] - 0.5, values[-1] + width, width))
        mark = Histogram(edges, times / len(drawn) / width, label=mark.label, colour="blue")
    marks = [mark, *limit_rules(lower, upper, f"{percent(level)} predictive interval", "purple")]
    caption = f"The probability of each value of a new observation {where}".strip()
    if upper - lower > 1:
        reading = f"The prediction is {with_interval(predicted['mean'], lower, upper, level)}."
    else:
        marks, reading = [mark], f"Its mean is {number(predicted['mean'], 2)}."
    return Chart([Panel(marks, label, "Probability")], f"{caption}.", reading)
