"""Charts of priors and posteriors of one number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.display.certainty import telling
from conjura.display.chart import (
    STROKES,
    Chart,
    Intervals,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Stems,
    stroke_at,
)
from conjura.display.digits import number, percent
from conjura.probability.conjugate.gaussian import Gaussian
from conjura.probability.distributions.distribution import Continuous, Distribution
from conjura.probability.distributions.plotting import (
    axis_limits,
    density_mark,
    density_panel,
    span,
    within,
)
from conjura.probability.priors.likelihoods import Likelihood

_MOST_GROUPS = 40


def _panel(marks: list[Mark], quantity: str, stage: str, limits: tuple[float, float]) -> Panel:
    kinds = {type(mark) for mark in marks}
    measure = " or ".join(["density"] * (Line in kinds) + ["probability"] * (Stems in kinds))
    return density_panel(marks, quantity, f"{stage} {measure}", limits)


def prior_chart(priors: Mapping[str, Any], likelihood: Likelihood, quantity: str) -> Chart:
    """`priors` are distributions, or improper priors that have only a shape."""
    proper = {name: one for name, one in priors.items() if isinstance(one, Distribution)}
    limits = within(span(list(proper.values())), likelihood.bounds)
    marks: list[Mark] = []
    for place, (name, prior) in enumerate(priors.items()):
        if name in proper:
            marks.append(density_mark(prior, limits, place, name))
            continue
        x = np.linspace(*limits, 200)[1:]
        y = prior.relative_density(x, likelihood)
        height = y / np.trapezoid(y, x)
        height = np.where(height > 4 * np.median(height), np.nan, height)
        stroke = stroke_at(place)
        marks.append(Line(x, height, stroke=stroke, label=f"{name} (improper)", colour=place))
    caption = f"What was believed of the {likelihood.parameter} before the data."
    if len(proper) < len(priors):
        caption += " An improper prior has no total, so only its shape has meaning, not its height."
    each = [
        f"{name}: mean {number(one.mean(), 3)}, sd {number(one.std(), 3)}"
        for name, one in proper.items()
    ]
    return Chart([_panel(marks, quantity, "Prior", limits)], caption, f"{'; '.join(each)}.")


def posterior_chart(
    posteriors: Mapping[str, Distribution], estimate: float, quantity: str, reading: str
) -> Chart:
    """`estimate` is the maximum-likelihood one. One posterior gets a reading of its own."""
    limits = axis_limits(list(posteriors.values()), 2e-4)
    marks: list[Mark] = [
        density_mark(one, limits, place, name if len(posteriors) > 1 else "Posterior")
        for place, (name, one) in enumerate(posteriors.items())
    ]
    caption = "The posterior under each prior." if len(posteriors) > 1 else "The posterior."
    if len(posteriors) == 1:
        (only,) = posteriors.values()
        marks.append(Rule("x", only.mean(), stroke="dotted", label="Posterior mean"))
        width = limits[1] - limits[0]
        reading = f"The posterior mean is {telling(only.mean(), width / 2)}"
        reading += (
            "."
            if np.isnan(estimate)
            else f"; maximum likelihood gives {telling(estimate, width / 2)}."
        )
    if limits[0] <= estimate <= limits[1]:
        marks.append(Rule("x", estimate, label="Maximum likelihood", colour="grey"))
        caption += " The grey line is the maximum-likelihood estimate, which uses no prior."
    return Chart([_panel(marks, quantity, "Posterior", limits)], caption, reading)


def group_chart(
    estimates: pd.DataFrame,
    classical: pd.DataFrame,
    level: float,
    quantity: str,
    by: str,
    reading: str,
) -> Chart:
    """`estimates` has a row for each group and prior; `classical` has one for each group."""
    caption = (
        f"Each group's posterior mean with its {percent(level)} credible interval, and in grey the "
        "maximum-likelihood estimate with its confidence interval."
    )
    groups = list(classical["term"])
    if len(groups) > _MOST_GROUPS:
        ranked = estimates.groupby("group")["mean"].mean().sort_values().index
        half = _MOST_GROUPS // 2
        groups = [*ranked[:half], *ranked[-half:]]
        caption += f" Only the {half} lowest and the {half} highest groups are drawn."

    def bars(rows: pd.DataFrame, centre: str, label: str, colour: Any) -> Intervals:
        values = rows.loc[groups, [centre, "lower", "upper"]].to_numpy(dtype=float).T
        return Intervals(groups, values[0], values[1], values[2], label=label, colour=colour)

    by_prior = estimates.set_index("group").groupby("prior", sort=False)
    marks: list[Mark] = [
        bars(rows, "mean", str(name) if len(by_prior) > 1 else "Posterior", place)
        for place, (name, rows) in enumerate(by_prior)
    ]
    marks.append(bars(classical.set_index("term"), "estimate", "Maximum likelihood", "grey"))
    return Chart([Panel(marks, quantity, by)], caption, reading)


def error_chart(errors: pd.DataFrame, caption: str) -> Chart:
    """`errors` has the columns trials and maximum_likelihood, and then one for each prior."""
    n, plain = errors["trials"].to_numpy(float), errors["maximum_likelihood"].to_numpy()
    absolute: list[Mark] = [Line(n, plain, label="Maximum likelihood", colour="grey")]
    relative: list[Mark] = [Rule("y", 1, stroke="solid", colour="grey")]
    each = []
    for place, name in enumerate(errors.columns[2:]):
        error, stroke = errors[name].to_numpy(), stroke_at(place)
        absolute.append(Line(n, error, stroke=stroke, label=name, colour=place))
        relative.append(Line(n, error / plain, stroke=stroke, label=name, colour=place))
        few, many = np.interp([10, 1000], n, error / plain)
        each.append(f"{name}, {few:.2f} and {many:.2f}")
    return Chart(
        [
            Panel(absolute, "Trials", "Root mean squared error", x_log=True, y_log=True),
            Panel(relative, "Trials", "Error over maximum likelihood's", x_log=True),
        ],
        f"{caption} On the right, a prior helps where its curve is below 1.",
        f"The error over maximum likelihood's, at 10 and at 1,000 trials: {'; '.join(each)}.",
    )


def conditional_chart(
    points: Floats,
    joint: Gaussian,
    at: float,
    curves: Mapping[str, Continuous],
    level: float,
    labels: list[str],
) -> Chart:
    """The second column of `points`, overall and given that the first is `at`: two `curves`."""
    (_, overall), (condition, given) = curves.items()
    scatter: list[Mark] = [Points(points[:, 0], points[:, 1], colour="grey", label="Data")]
    for share, stroke in zip((level, 0.5), STROKES[2::-2], strict=True):
        x, y = joint.ellipse(share).T
        scatter.append(
            Line(x, y, stroke, "thin", label=f"{percent(share)} ellipse", colour="black")
        )
    scatter.append(Rule("x", at, colour=1, label=f"Given {condition}"))
    limits = span([overall, given])
    slices: list[Mark] = [
        density_mark(overall, limits, 0, "Overall"),
        density_mark(given, limits, 1, f"Given {condition}"),
    ]
    return Chart(
        [Panel(scatter, *labels[:2]), _panel(slices, labels[1], "Fitted", limits)],  # type: ignore[arg-type]
        "Left: the data, and ellipses that hold the stated share of the fitted Gaussian. Right: "
        "its slice along the dashed line, which is Gaussian again, beside the marginal.",
        f"With a correlation of {joint.correlation()[0, 1]:.2f}, knowing that {condition} moves "
        f"the mean from {number(overall.mean(), 3)} to {number(given.mean(), 3)}, and the sd "
        f"from {number(overall.std(), 3)} to {number(given.std(), 3)}.",
    )
