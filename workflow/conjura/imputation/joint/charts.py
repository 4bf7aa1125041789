"""Charts of a joint model's posterior."""

import numpy as np
import pandas as pd

from conjura.display.certainty import to_margin
from conjura.display.chart import Band, Chart, Histogram, Intervals, Line, Mark, Panel
from conjura.display.digits import percent
from conjura.display.labels import name_and_unit, with_unit
from conjura.imputation.charts.missing import Labels
from conjura.imputation.joint.summary import Curves
from conjura.regression.charts.posterior import MOST_PANELS, first_of, limit_rules


def parameters_chart(draws: pd.DataFrame, summary: pd.DataFrame, level: float) -> Chart:
    panels = []
    for term, values in draws.iloc[:, :MOST_PANELS].items():
        edges = np.linspace(values.quantile(0.0005), values.quantile(0.9995), 51)
        counts = np.histogram(values, edges)[0]
        lower, upper = summary.loc[[term], ["lower", "upper"]].to_numpy()[0]
        marks = [
            Histogram(edges, counts / (len(values) * np.diff(edges)), label="Posterior"),
            *limit_rules(lower, upper, f"{percent(level)} interval", "grey"),
        ]
        panels.append(Panel(marks, str(term), "Density"))
    caption = (
        f"Posterior of each parameter, named as response ~ term, from {len(draws):,} Gibbs draws. "
        f"Dashed lines bound its {percent(level)} equal-tail credible interval."
        f"{first_of(len(panels), draws.shape[1], 'parameters')}"
    )
    return Chart(panels, caption)


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def curves_chart(curves: Curves, response: str, level: float, labels: Labels) -> Chart:
    along, outcome = (labels.get(name, name) for name in (curves.along, response))
    (cause, its_unit), (effect, unit) = (name_and_unit(n, labels) for n in (curves.along, response))
    by = name_and_unit(curves.by, labels)[0] if curves.by else ""
    is_numeric, x = pd.api.types.is_any_real_numeric_dtype(curves.x), curves.x.to_numpy()
    marks: list[Mark] = []
    changes, shading = [], f"{percent(level)} interval of {'each' if curves.by else 'the'} mean"
    for colour, (value, band) in enumerate(curves.bands.items()):
        label = f"{by} = {_shown(value)}" if curves.by else "Posterior mean"
        mean, lower, upper = band["mean"], band["lower"], band["upper"]
        if is_numeric:
            marks.append(Band(x.astype(float), lower, upper, label=shading, colour=colour))
            marks.append(Line(x.astype(float), mean, label=label, colour=colour))
        else:
            names = [str(name) for name in x]
            marks.append(Intervals(names, mean, lower, upper, label=label, colour=colour))
        where = f" at {label}" if curves.by else ""
        first, last = (to_margin(mean[at], float(np.median(upper - mean))) for at in (0, -1))
        changes.append(f"from {first} to {with_unit(last, unit)}{where}")
    held = ", ".join(f"{name} = {_shown(value)}" for name, value in curves.held.items())
    caption = (
        f"Predicted mean of {effect} against {cause}"
        f"{f', by {by}' if curves.by else ''}{f', at {held}' if held else ''}, with the "
        f"{percent(level)} credible interval of that mean (not of a new observation)."
    )
    reading = (
        f"As {cause} goes from {_shown(x[0])} to {with_unit(_shown(x[-1]), its_unit)}, the mean of "
        f"{effect} goes {'; '.join(changes)}."
    )
    panel = Panel(marks, along, outcome) if is_numeric else Panel(marks, outcome, along)
    return Chart([panel], caption, reading)
