"""Charts of a series, its forecast and its backtest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from conjura.core.arrays import Integers
from conjura.display.chart import (
    Band,
    Chart,
    Colour,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Stems,
    TextTable,
    Values,
    stroke_at,
)
from conjura.display.digits import count, number, percent
from conjura.display.labels import split_label, with_unit
from conjura.forecasting import words
from conjura.forecasting.backtesting.tables import MODEL
from conjura.forecasting.series.collection import Collection
from conjura.forecasting.series.series import Series
from conjura.forecasting.series.times import on_the_wall
from conjura.forecasting.settings import Forecasting
from conjura.forecasting.tables import INNER

_FURTHER = 3  # times the usual stretch of the past, a fan chart reaches back to show an outlier
_APART = 0.06  # of the outer band's width: where the mean is drawn beside the median
_MARKED: list[tuple[str, Colour, bool]] = [("Discounted", "red", False), ("Break", "yellow", True)]
_FEW = 24  # points, up to which a line shows each one


@dataclass(frozen=True)
class SeriesAxes:
    """How the steps and values of a collection's series are shown."""

    collection: Collection
    x_label: str
    y_label: str

    @classmethod
    def of(
        cls, collection: Collection, settings: Forecasting, labels: Mapping[str, str]
    ) -> "SeriesAxes":
        time, value = collection.time_name, settings.value
        return cls(collection, labels.get(time, time), labels.get(value, value))

    @property
    def unit(self) -> str:
        return split_label(self.y_label)[1]

    def x(self, series: Series, places: Integers) -> Values:
        """Times on the wall clock, or plain numbers."""
        return on_the_wall(series.frequency.at(places), self.collection.times.zone)

    def panel(self, marks: list[Mark], title: str = "") -> Panel:
        return Panel(marks, self.x_label, self.y_label, title)

    def history(self, series: Series, start: int, end: int, label: str | None = "Actual") -> Line:
        places = np.arange(max(start, 0), min(end, len(series.values)))
        x, y = self.x(series, places), series.values[places]
        return Line(x, y, weight="thin", markers=len(y) <= _FEW, colour="black", label=label)


def fan_chart(
    axes: SeriesAxes, fans: Sequence[Mapping[str, Any]], level: float, series_count: int
) -> Chart:
    """Each series with its part of `Forecasts.fans`."""
    panels = []
    for fan in fans:
        series, quantiles = axes.collection.series_at(fan["place"]), fan["quantiles"]
        end, horizon = len(series.values), quantiles.shape[1]
        season = max((p for p in series.periods if p <= 8 * horizon), default=0)
        # The fan opens from the last value, so that a single step has a shape too.
        joined = np.column_stack([np.full(len(quantiles), series.values[-1]), quantiles])
        x = axes.x(series, np.arange(end - 1, end + horizon))
        shown = int(max(4 * horizon, 2 * season, 40))
        odd = [step for step, _ in fan["outliers"] if step >= end - _FURTHER * shown]
        start = min(end - shown, min(odd, default=end) - 3)
        marks: list[Mark] = [
            Band(x, joined[0], joined[1], label=f"{percent(INNER)} and {percent(level)} intervals"),
            Band(x, joined[2], joined[3]),
            axes.history(series, start, end),
            Line(x, joined[4], label="Median forecast"),
        ]
        if (np.abs(fan["mean"] - quantiles[4]) > _APART * (quantiles[1] - quantiles[0])).any():
            marks.append(
                Line(
                    x[1:],
                    fan["mean"],
                    "dashed",
                    markers=horizon == 1,
                    label="Mean forecast",
                    colour="purple",
                )
            )
        for label, colour, is_break in _MARKED:
            steps = [
                step
                for step, kind in fan["outliers"]
                if step >= start and (kind == "break") == is_break
            ]
            if steps:
                at = np.array(steps)
                marks.append(
                    Points(axes.x(series, at), series.values[at], label=label, colour=colour)
                )
        panels.append(axes.panel(marks, series.name))
    caption = (
        f"The latest values and the forecast. The next values fall in the dark band with "
        f"probability {percent(INNER)} and in the light one with {percent(level)}, step by step."
    )
    if series_count > len(fans):
        caption += f" Only the first {len(fans)} of {series_count:,} series are shown."
    series, quantiles = axes.collection.series_at(fans[0]["place"]), fans[0]["quantiles"]
    last = pd.Series(quantiles[[0, 1, 4], -1], ["lower", "upper", "median"])
    whose = f" for {series.name!r}" if series.name else ""
    ahead = count(quantiles.shape[1], "step")
    reading = (
        f"Looking {ahead} ahead, the forecast{whose} is {words.estimate(last, level, axes.unit)}."
    )
    return Chart(panels, caption, reading, columns=min(len(panels), 2))


def _by_method(table: pd.DataFrame, x: str, y: str) -> list[Mark]:
    return [
        Line(
            rows[x].to_numpy(),
            rows[y].to_numpy(),
            stroke_at(place),
            markers=len(rows) <= _FEW,
            label=str(method),
            colour=place,
        )
        for place, (method, rows) in enumerate(table.groupby("method", sort=False))
    ]


def backtest_chart(
    axes: SeriesAxes,
    example: Mapping[str, Any],
    by_horizon: pd.DataFrame,
    level: float,
    reading: str = "",
) -> Chart:
    """Some past forecasts of one series, above each method's score by horizon."""
    series, horizon = axes.collection.series_at(example["place"]), example["limits"].shape[-1]
    places = example["origins"][:, None] + np.arange(horizon)
    start, end = places.min(), places.max() + 1
    # Steps between two forecasts stay blank, so that no line bridges them.
    lower, median, upper = laid = np.full((3, end - start), np.nan)
    laid[:, places - start] = example["limits"]
    x = axes.x(series, np.arange(start, end))
    is_dotted = places.size <= _FEW or horizon == 1
    marks: list[Mark] = [
        Band(x, lower, upper, label=f"{percent(level)} interval"),
        axes.history(series, start - horizon, end),
        Line(x, median, markers=is_dotted, label=MODEL),
    ]
    scores = Panel(_by_method(by_horizon, "horizon", "crps"), "Steps ahead", "Error (CRPS)")
    caption = (
        f"Above, the latest past forecasts, each of {horizon:,} steps made with only what "
        f"was then known: the median, in its {percent(level)} interval. Below, each method's mean "
        "CRPS over all origins, in the units of the values; lower is better."
    )
    return Chart([axes.panel(marks, series.name), scores], caption, reading, columns=1)


def calibration_chart(calibration: pd.DataFrame, by_horizon: pd.DataFrame, level: float) -> Chart:
    ends = np.array([0.0, 1.0])
    ideal = Line(ends, ends, weight="thin", colour="grey", label="Ideal")
    overall = [ideal, *_by_method(calibration, "level", "coverage")]
    ahead = [
        Rule("y", level, "solid", colour="grey"),
        *_by_method(by_horizon[by_horizon["method"] == MODEL], "horizon", "coverage"),
    ]
    panels = [
        Panel(overall, "Probability of the interval", "Share of values inside"),
        Panel(ahead, "Steps ahead", f"Share inside the {percent(level)} interval"),
    ]
    caption = (
        "How often the backtest's intervals held the actual value, by their probability and, for "
        "this model, by horizon. Below the grey line they were too narrow; above it, too wide."
    )
    ours = calibration[calibration["method"] == MODEL]
    middle = ours.iloc[int(np.abs(ours["level"] - INNER).argmin())]
    reading = (
        f"The {percent(middle['level'])} intervals held {percent(middle['coverage'])} of values."
    )
    return Chart(panels, caption, reading, columns=2)


def untested_chart(reason: str) -> Chart:
    """What stands in for a backtest's figure when there could be no backtest."""
    return Chart([Panel([TextTable(["Backtest"], [["Not possible"]])])], "No backtest.", reason)


def series_chart(axes: SeriesAxes, series: Series) -> Chart:
    known = series.observed()
    reading = (
        f"The {len(known):,} values run from {known.min():,.6g} to "
        f"{with_unit(f'{known.max():,.6g}', axes.unit)}, with mean {number(known.mean(), 3)}."
    )
    whole = axes.history(series, 0, len(series.values), label=None)
    line = Line(whole.x, whole.y, weight="thin")
    return Chart([axes.panel([line])], "The whole series, in order of time.", reading)


def autocorrelation_chart(table: pd.DataFrame, level: float, *, stems: int | None = None) -> Chart:
    """All lags as a curve, or the first few as stems."""
    shown = table if stems is None else table.head(stems + 1)
    lags, values = shown["lag"].to_numpy(), shown["autocorrelation"].to_numpy()
    limit = np.full(len(lags), ndtri((1 + level) / 2) / len(table) ** 0.5)
    marks: list[Mark] = [
        Band(lags, -limit, limit, colour="grey", label=f"{percent(level)} range of pure noise"),
        Line(lags, values) if stems is None else Stems(lags, values),
    ]
    caption = (
        f"Autocorrelation at {'every lag' if stems is None else f'lags 0 to {lags[-1]:,}'}. For "
        f"independent values it would lie in the grey band {percent(level)} of the time."
    )
    reading = f"It is {values[1]:.2f} at lag 1 and {values[-1]:.2f} at lag {lags[-1]:,}."
    if stems is None and (values < 0).any():
        peak = (dip := int((values < 0).argmax())) + int(values[dip:].argmax())
        reading = f"After it first turns negative, it peaks at lag {peak:,}, at {values[peak]:.2f}."
    return Chart([Panel(marks, "Lag (steps)", "Autocorrelation")], caption, reading)


def baseline_chart(
    axes: SeriesAxes, series: Series, baseline: pd.DataFrame, scores: "pd.Series[float]", name: str
) -> Chart:
    """AutoReg's forecasts of the held-out end of `series`, and their mean squared errors."""
    actual = axes.history(series, len(series.values) - len(baseline), len(series.values))
    kinds = {"static": "all from one start", "walk_forward": "one step ahead"}
    marks: list[Mark] = [actual]
    for place, (kind, meaning) in enumerate(kinds.items()):
        y, label = baseline[kind].to_numpy(), f"{name}, {meaning}"
        marks.append(
            Line(actual.x, y, stroke_at(place), markers=actual.markers, label=label, colour=place)
        )
    caption = (
        f"The {len(baseline):,} held-out values, and the forecasts of {name} by least squares."
    )
    errors = [
        f"{number(scores[f'autoreg_{kind}'], 3)} {meaning}" for kind, meaning in kinds.items()
    ]
    reading = (
        f"{name}'s mean squared error is {' and '.join(errors)}; repeating the last value gives "
        f"{number(scores['persistence'], 3)}."
    )
    return Chart([axes.panel(marks)], caption, reading)
