"""Charts of a linear model's posterior, whatever its columns stand for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.display.certainty import margin_of, to_margin, with_interval
from conjura.display.chart import Chart, Colour, Intervals, Line, Mark, Panel, Rule, TextTable
from conjura.display.digits import percent
from conjura.probability.numerics.intervals import equal_tail
from conjura.regression.inference.marginals import Marginal
from conjura.regression.inference.posterior import SIGMA, Posterior

MOST_PANELS = 12
MOST_ROWS = 30


def first_of(shown: int, total: int, noun: str = "coefficients") -> str:
    """A caption's sentence on what was left out, if anything was."""
    return f" Only the first {shown} of {total:,} {noun} are shown." if shown < total else ""


def span(distribution: Marginal, level: float = 0.95) -> Floats:
    """Points over which a density shows its whole shape, and its interval."""
    tail = min(5e-4 if getattr(distribution, "df", np.inf) > 4 else 1e-2, (1 - level) / 4)
    low, high = distribution.quantile([tail, 1 - tail])
    return np.linspace(float(low), float(high), 241)


def density(distribution: Marginal, x: Floats, label: str, colour: Colour = 0) -> Mark:
    """A filled curve, or an upright line if all the mass is at one point."""
    if distribution.sd() == 0:
        return Rule("x", float(distribution.mean()), "solid", label=label, colour=colour)
    return Line(x, distribution.pdf(x), filled=True, label=label, colour=colour)


def limit_rules(lower: float, upper: float, label: str, colour: Colour) -> list[Mark]:
    return [Rule("x", float(limit), label=label, colour=colour) for limit in (lower, upper)]


def leading_term(summary: pd.DataFrame, level: float) -> str:
    """A sentence on the term that is furthest from zero, in sds."""
    terms = summary.drop(index=[SIGMA, "Intercept"], errors="ignore")
    terms = terms if len(terms) else summary
    widths = (terms["upper"] - terms["lower"]).clip(lower=np.finfo(float).eps)
    row = terms.iloc[int(np.argmax(terms["mean"].abs() / widths))]
    estimate = with_interval(row["mean"], row["lower"], row["upper"], level)
    if len(terms) > 1:
        return f"The clearest coefficient is that of {row.name}: {estimate}."
    return f"The coefficient of {row.name} is {estimate}."


def summary_chart(summary: pd.DataFrame, level: float) -> Chart:
    """A posterior summary, indexed by term, drawn as a table."""
    shown = summary if len(summary) <= MOST_ROWS else summary.iloc[[*range(MOST_ROWS - 1), -1]]
    names = {end: f"{end} {percent(level)}" for end in ("lower", "upper")}
    names |= {"hdi_lower": "HDI lower", "hdi_upper": "HDI upper"}
    header = ["term", *(names.get(column, column) for column in shown.columns)]
    rows = []
    for term, row in shown.iterrows():
        margin = margin_of(row["mean"], row["lower"], row["upper"])
        rows.append(
            [
                str(term),
                *(to_margin(row[key], margin, limit=key != "mean") for key in shown.columns),
            ]
        )
    shortest = ", and the highest-density one (HDI)" if "hdi_lower" in summary else ""
    caption = (
        f"Posterior mean and sd of each parameter, with the {percent(level)} equal-tail credible "
        f"interval{shortest}.{first_of(len(shown) - 1, len(summary) - 1)}"
    )
    return Chart([Panel([TextTable(header, rows)])], caption, leading_term(summary, level))


def density_chart(posterior: Posterior, level: float, titles: Sequence[str] | None = None) -> Chart:
    """Each coefficient's marginal posterior, with the limits of its interval."""
    marginals, summary = posterior.coefficients(), posterior.summary(level)
    panels = []
    for place, title in enumerate((titles or posterior.terms)[:MOST_PANELS]):
        one, row = marginals[place], summary.iloc[place]
        marks = [
            density(one, span(one, level), "Posterior"),
            *limit_rules(row["lower"], row["upper"], f"{percent(level)} interval", "grey"),
        ]
        panels.append(Panel(marks, title, "Density"))
    caption = (
        f"Posterior density of each coefficient. Dashed lines bound its {percent(level)} "
        f"equal-tail credible interval.{first_of(len(panels), len(posterior.terms))}"
    )
    return Chart(panels, caption, leading_term(summary, level))


def coefficient_chart(summary: pd.DataFrame, level: float, unit: str = "") -> Chart:
    """Coefficients side by side with their intervals; the intercept only if it stands alone."""
    terms = summary.drop(index=SIGMA, errors="ignore")
    terms = terms.drop(index="Intercept", errors="ignore") if len(terms) > 1 else terms
    shown = terms.head(MOST_ROWS)
    centre, lower, upper = (shown[key].to_numpy() for key in ("mean", "lower", "upper"))
    marks: list[Mark] = [
        Rule("x", 0, "dotted", colour="grey"),
        Intervals([str(term) for term in shown.index], centre, lower, upper),
    ]
    caption = (
        f"Posterior mean of each coefficient (dot) and its {percent(level)} credible interval "
        f"(line), each in its own term's units.{first_of(len(shown), len(terms))}"
    )
    clear = int(((terms["lower"] > 0) | (terms["upper"] < 0)).sum())
    reading = f"Intervals that exclude zero: {clear:,} of {len(terms):,}."
    label = f"Change in {unit} per unit of the term" if unit else "Coefficient"
    return Chart([Panel(marks, label)], caption, reading)


def predictive_chart(
    distribution: Marginal,
    level: float,
    x_label: str,
    baseline: float | None = None,
    baseline_label: str = "OLS prediction",
    actual: float | None = None,
    where: str = "",
) -> Chart:
    """One predictive density. `where` completes "for a new observation", as in "at x = 3"."""
    lower, upper = map(float, equal_tail(distribution.quantile, level))
    marks = [
        density(distribution, span(distribution, level), "Predictive density", "blue"),
        *limit_rules(lower, upper, f"{percent(level)} predictive interval", "purple"),
    ]
    subject = f"a new observation {where}".strip()
    caption = (
        f"Posterior predictive density of {subject} (blue), with the limits of its "
        f"{percent(level)} interval (purple)"
    )
    reading = f"The prediction is {with_interval(float(distribution.mean()), lower, upper, level)}"
    margin = margin_of(float(distribution.mean()), lower, upper)
    if baseline is not None:
        marks.append(Rule("x", baseline, "solid", label=baseline_label, colour="red"))
        caption += f" and the {baseline_label} (red)"
        reading += f"; the {baseline_label} is {to_margin(baseline, margin)}"
    if actual is not None:
        marks.append(Rule("x", actual, "dotted", label="Actual", colour="black"))
        caption += "; the dotted line is the actual value"
        reading += f"; the actual value was {actual:,.6g}"
    return Chart([Panel(marks, x_label, "Density")], f"{caption}.", f"{reading}.")
