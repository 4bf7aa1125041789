"""Charts of a response against its predictors."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.design.syntax import Logarithm
from conjura.display.certainty import to_margin
from conjura.display.chart import Band, Chart, Intervals, Line, Mark, Panel, Points
from conjura.display.digits import count, number, percent
from conjura.display.labels import split_label, with_unit
from conjura.regression.charts.posterior import first_of
from conjura.regression.inference.prediction import undo

_HELD = (
    " Other predictors are held at their median or commonest level, and the points are moved to "
    "match."
)
_BELLS = (0.08, 0.33, 0.58, 0.83)  # places along the line
_BELL_WIDTH = 0.1  # of the range of x


@dataclass(frozen=True)
class Along:
    """The response along one predictor. Both tables are indexed by that predictor's values."""

    label: str
    is_numeric: bool
    observed: "pd.Series[float]"
    predictions: pd.DataFrame
    points_label: str = "Rows"

    @property
    def x(self) -> Floats:
        return self.predictions.index.to_numpy(dtype=float)

    @property
    def names(self) -> list[str]:
        return [str(level) for level in self.predictions.index]

    def points(self) -> Points:
        x = self.observed.index.to_numpy(dtype=float)
        return Points(x, self.observed.to_numpy(), label=self.points_label, colour="grey")

    def column(self, name: str) -> Floats:
        return self.predictions[name].to_numpy()

    def unlogged(self, log: Logarithm) -> "Along":
        """On the response's own scale, where the mean of its log becomes its median."""
        observed = pd.Series(undo(log, np.asarray(self.observed, float)), self.observed.index)
        return replace(
            self, observed=observed, predictions=self.predictions.apply(partial(undo, log))
        )


def require_predictors(each: list[Along]) -> None:
    if not each:
        raise ModelError("This figure needs a predictor, and the formula has none.")


def data_chart(each: list[Along], response: str) -> Chart:
    require_predictors(each)
    panels = []
    for along in each:
        if along.is_numeric:
            points = along.points()
            panels.append(Panel([Points(points.x, points.y)], along.label, response))
            continue
        groups = along.observed.groupby(level=0, observed=True)
        quartiles = (
            groups.quantile(p).reindex(along.predictions.index).to_numpy()
            for p in (0.5, 0.25, 0.75)
        )
        panels.append(Panel([Intervals(along.names, *quartiles)], response, along.label))
    y = each[0].observed
    caption = f"{response} against {' and '.join(along.label for along in each)}."
    if not all(along.is_numeric for along in each):
        caption += " For a category, the dot is the median and the line joins the quartiles."
    reading = f"Over {count(len(y), 'row')}, {response} runs from {y.min():,.6g} to {y.max():,.6g}."
    return Chart(panels, caption, reading)


def effects_chart(
    each: list[Along],
    response: str,
    level: float,
    predictors: int,
    *,
    rows: bool = True,
    average: str = "mean",
) -> Chart:
    """Without `rows`, the interval of a new row is left out."""
    require_predictors(each)
    new, mean = (f"{percent(level)} interval of {what}" for what in ("a new row", f"the {average}"))
    panels = []
    for along in each:
        centre = along.column("mean")
        outer = along.column("lower"), along.column("upper")
        inner = along.column("mean_lower"), along.column("mean_upper")
        marks: list[Mark]
        if along.is_numeric:
            marks = [
                along.points(),
                *[Band(along.x, *outer, label=new, colour=1)] * rows,
                Band(along.x, *inner, label=mean),
                Line(along.x, centre, label=f"Estimated {average}"),
            ]
            panels.append(Panel(marks, along.label, response))
        else:
            marks = [
                *[Intervals(along.names, centre, *outer, label=new, colour=1)] * rows,
                Intervals(along.names, centre, *inner, label=mean),
            ]
            panels.append(Panel(marks, response, along.label))
    caption = (
        f"The effect of each predictor. The {'narrow ' * rows}interval holds the {average} "
        f"with probability {percent(level)}{', and the wide one a new observation' * rows}."
        f"{_HELD * (predictors > 1)}{first_of(len(each), predictors, 'predictors')}"
    )
    widest = max(each, key=lambda along: np.ptp(along.column("mean")))
    means = widest.column("mean")
    margin = float(np.median(widest.column("mean_upper") - means))
    low, high = (to_margin(end, margin) for end in (means.min(), means.max()))
    name, unit = split_label(widest.label)[0], split_label(response)[1]
    reading = f"Across {name}, the {average} runs from {low} to {with_unit(high, unit)}."
    return Chart(panels, caption, reading)


def lines_chart(
    along: Along, lines: Floats, ols: Floats | None, response: str, predictors: int
) -> Chart:
    """`lines` holds one posterior draw of the mean response per row."""
    marks = [along.points(), Line(along.x, lines, weight="faint", label="Posterior lines")]
    caption = f"{len(lines)} lines drawn from the posterior, over the data"
    widths = along.column("mean_upper") - along.column("mean_lower")
    reading = f"The interval of the mean is {number(widths.min(), 3)} wide at its narrowest"
    if ols is not None:
        marks.append(Line(along.x, ols, "dashed", label="OLS line", colour="red"))
        caption += ", and the least-squares (OLS) line"
        gap = np.abs(ols - along.column("mean")).max()
        reading += f", and the posterior mean is within {number(gap, 2)} of the OLS line"
    panel = Panel(marks, along.label, response)
    return Chart([panel], f"{caption}.{_HELD * (predictors > 1)}", f"{reading}.")


def assumption_chart(along: Along, sds: Floats, response: str, is_known: bool) -> Chart:
    """The normal curve of the noise, standing on the fitted line at several values of x."""
    x, mean, z = along.x, along.column("mean"), np.linspace(-3.2, 3.2, 81)
    marks: list[Mark] = [along.points(), Line(x, mean, label="Mean response")]
    for share in _BELLS:
        at = round(share * (len(x) - 1))
        y, height = mean[at] + sds[at] * z, _BELL_WIDTH * np.ptp(x) * np.exp(-(z**2) / 2)
        marks += [
            Line(np.full(2, x[at]), y[[0, -1]], weight="thin", colour=1),
            Line(x[at] + height, y, label="Distribution of the response", colour=1),
        ]
    if np.ptp(sds):
        caption = (
            "At each x the response is normal about the line, with a spread set by its weight."
        )
        reading = f"The sd of the noise runs from {number(sds.min())} to {number(sds.max())}."
    else:
        caption = (
            "The equal-variance assumption: at each x the response is normal about the line, and "
            "the normal curve is the same at every x."
        )
        source = "taken as known" if is_known else "its posterior median"
        reading = f"Each curve has sd σ = {number(sds[0])}, which is {source}."
    return Chart([Panel(marks, along.label, response)], caption, reading)
