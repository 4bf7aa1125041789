"""The charts of a study of one proportion, mean or rate."""

from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.display.chart import (
    Chart,
    Intervals,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Stems,
    Stroke,
    stroke_at,
)
from conjura.display.digits import number, percent
from conjura.probability.distributions.plotting import density_mark, density_panel
from conjura.study.numbers import Numbers

_MOST_GROUPS = 40
_MEASURES = {Line: "density", Stems: "probability"}


def _densities(drawn: Numbers, labels: dict[str, str], quantity: str, stage: str) -> Panel:
    """The curves that the fit gave, in the order of `labels`."""
    marks = []
    for place, (name, label) in enumerate(labels.items()):
        x, y, is_continuous = drawn["curves"][name]
        marks.append(density_mark(x, y, is_continuous, place, label))
    kinds = {type(mark) for mark in marks}
    measure = " or ".join(word for kind, word in _MEASURES.items() if kind in kinds)
    return density_panel(marks, quantity, f"{stage} {measure}", tuple(drawn["limits"]))


def prior_chart(drawn: Numbers, priors: pd.DataFrame, kind: str, quantity: str) -> Chart:
    improper = drawn["improper"]
    labels = {name: f"{name} (improper)" if name in improper else name for name in priors["prior"]}
    caption = f"What was believed of the {kind} before the data."
    if improper:
        caption += " An improper prior has no total, so only its shape has meaning, not its height."
    each = [
        f"{name}: mean {number(mean, 3)}, sd {number(sd, 3)}"
        for name, mean, sd in priors[["prior", "mean", "sd"]].itertuples(index=False)
        if name not in improper
    ]
    return Chart([_densities(drawn, labels, quantity, "Prior")], caption, f"{'; '.join(each)}.")


def posterior_chart(drawn: Numbers, estimates: pd.DataFrame, mle: float, quantity: str) -> Chart:
    is_alone, (low, high) = len(estimates) == 1, drawn["limits"]
    labels = {name: "Posterior" if is_alone else name for name in estimates["prior"]}
    panel = _densities(drawn, labels, quantity, "Posterior")
    caption = "The posterior" if is_alone else "The posterior under each prior"
    caption += ", which is highest at the most probable values."
    if is_alone:
        mean = estimates["mean"].item()
        panel.marks.append(Rule("x", mean, stroke="dotted", label="Posterior mean"))
    if low <= mle <= high:
        panel.marks.append(Rule("x", mle, label="Maximum likelihood", colour="grey"))
        caption += " The grey line is the maximum-likelihood estimate, which uses no prior."
    return Chart([panel], caption)


def group_chart(
    estimates: pd.DataFrame,
    classical: pd.DataFrame,
    level: float,
    quantity: str,
    by: str,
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
    return Chart([Panel(marks, quantity, by)], caption)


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
        each.append(f"{name}, {few:.0%} and {many:.0%}")
    return Chart(
        [
            Panel(absolute, "Trials", "Root mean squared error", x_log=True, y_log=True),
            Panel(relative, "Trials", "Error over maximum likelihood's", x_log=True),
        ],
        f"{caption} On the right, a prior helps where its curve is below 1.",
        f"As a share of the error with no prior, at 10 and 1,000 trials: {'; '.join(each)}.",
    )


def conditional_chart(
    drawn: Numbers, table: pd.DataFrame, points: Floats, at: float, labels: list[str]
) -> Chart:
    """The second column of `points`, overall and given that the first is `at`."""
    overall, given = table.iloc[0], table.iloc[1]
    condition = given["among"]
    scatter: list[Mark] = [Points(points[:, 0], points[:, 1], colour="grey", label="Data")]
    strokes: list[Stroke] = ["dotted", "solid"]
    for (share, ellipse), stroke in zip(drawn["ellipses"], strokes, strict=True):
        (x, y), label = ellipse.T, f"{percent(share)} ellipse"
        scatter.append(Line(x, y, stroke, "thin", label=label, colour="black"))
    scatter.append(Rule("x", at, colour=1, label=f"Given {condition}"))
    names = {overall["among"]: "Overall", condition: f"Given {condition}"}
    return Chart(
        [Panel(scatter, labels[0], labels[1]), _densities(drawn, names, labels[1], "Fitted")],
        "Left: the data, and ellipses that hold the stated share of the fitted Gaussian. Right: "
        "its slice along the dashed line, which is Gaussian again, beside the overall curve.",
        f"The two have a correlation of {drawn['correlation']:.2f}, so knowing one narrows the sd "
        f"of the other from {number(overall['sd'], 2)} to {number(given['sd'], 2)}.",
    )
