"""Charts that check an imputation, and that show what was pooled from it."""

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats
from conjura.display.chart import Band, Chart, Intervals, Line, Mark, Panel, Rule
from conjura.display.digits import count, number, percent
from conjura.imputation.chained.fills import Fills
from conjura.imputation.charts.missing import Labels, no_blanks_chart, numbers_panel
from conjura.imputation.pooling.sensitivity import curves, tipping_points
from conjura.regression.charts.posterior import MOST_PANELS, first_of

_MOST_CHAINS = 20
_MOST_LEVELS = 6


def traces_chart(traces: Floats, convergence: pd.DataFrame) -> Chart:
    """`traces` is chains × sweeps × the rows of `convergence`."""
    if convergence.empty:
        return no_blanks_chart()
    worst_first = np.argsort(-convergence["rhat"].to_numpy(), kind="stable")
    sweeps, panels = np.arange(1, traces.shape[1] + 1), []
    for place in np.sort(worst_first[:MOST_PANELS]):
        column, statistic, rhat, _ = convergence.iloc[place]
        marks: list[Mark] = [
            Line(sweeps, traces[:_MOST_CHAINS, :, place], weight="faint", label="One chain"),
            Line(sweeps, traces[..., place].mean(axis=0), label="All chains", colour="black"),
        ]
        title = column if np.isnan(rhat) else f"{column}: R-hat {rhat:.2f}"
        panels.append(Panel(marks, "Sweep", statistic.capitalize(), title))
    caption = (
        "After each sweep, the mean and sd of each column's fills (for categories, of the level's "
        "number), and its model's residual sd as a share of the whole. "
        "Chains that have settled cross each other freely and show no trend."
    )
    if len(panels) < len(convergence):
        caption += f" The {len(panels)} of {len(convergence):,} with the largest R-hat are shown."
    settled = int(convergence["settled"].sum())
    reading = f"{settled:,} of {count(len(convergence), 'trace')} have settled."
    if convergence["rhat"].isna().all():
        reading = "There are too few sweeps to tell whether the chains have settled."
    return Chart(panels, caption, reading)


def distributions_chart(fills: Fills, labels: Labels) -> Chart:
    if not fills.draws:
        return no_blanks_chart()
    panels, shifts = [], {}
    for name, drawn in list(fills.draws.items())[:MOST_PANELS]:
        variable, label = fills.variables[name], labels.get(name, name)
        observed, imputed = fills.observed(name), drawn[~np.isnan(drawn)]
        if time := variable.time:
            label += " (days)" if time.is_duration else " (year)"
            panels.append(
                numbers_panel(time.for_display(observed), time.for_display(imputed), label)
            )
        elif variable.levels is None:
            panels.append(numbers_panel(observed, imputed, label))
            shifts[name] = (imputed.mean() - observed.mean()) / variable.scale
        else:
            panels.append(_levels_panel(observed, imputed, variable.level_names, label))
    caption = (
        "Observed values beside the imputed ones of all tables. They need not agree, since rows "
        "with blanks may differ in other columns, but a difference should make sense."
        f"{first_of(len(panels), len(fills.draws), 'incomplete columns')}"
    )
    reading = ""
    if shifts:
        name = max(shifts, key=lambda name: abs(shifts[name]))
        side = "above" if shifts[name] > 0 else "below"
        reading = (
            f"The numbers that differ most are those of {name}, whose fills average "
            f"{abs(shifts[name]):.2f} sd {side} its observed values."
        )
    return Chart(panels, caption, reading)


def _levels_panel(observed: Floats, imputed: Floats, levels: list[str], label: str) -> Panel:
    shares = [
        np.bincount(values.ravel().astype(np.intp), minlength=len(levels)) / values.size
        for values in (observed, imputed)
    ]
    shown = np.sort(np.argsort(-shares[0], kind="stable")[:_MOST_LEVELS])
    names = [levels[place] for place in shown]
    marks: list[Mark] = [
        Intervals(names, share[shown], 0 * share[shown], share[shown], label=kind, colour=colour)
        for colour, (kind, share) in enumerate(zip(("Observed", "Imputed"), shares, strict=True))
    ]
    return Panel(marks, f"Share of {label}", x_limits=(0, 1.03))


def estimates_chart(pooled: pd.DataFrame, complete: pd.DataFrame | None, level: float) -> Chart:
    """A panel per term, since each has its own units."""
    terms = [term for term in pooled.index if term not in ("Intercept", "sigma")] or [*pooled.index]
    fits = {"Imputed": pooled} | ({} if complete is None else {"Complete cases": complete})
    panels = []
    for term in terms[:MOST_PANELS]:
        marks: list[Mark] = [
            Intervals(
                [""],
                *fit.loc[[term], ["mean", "lower", "upper"]].to_numpy().T,
                label=kind,
                colour=colour,
            )
            for colour, (kind, fit) in enumerate(fits.items())
        ]
        panels.append(Panel(marks, str(term)))
    caption = (
        f"Each estimate with its {percent(level)} interval, pooled over the imputations"
        f"{'' if complete is None else ' and from the complete rows alone'}."
        f"{first_of(len(panels), len(terms), 'terms')}"
    )
    reading = f"Up to {percent(pooled['fmi'][terms].max(), 0)} of the information is missing."
    if complete is not None:
        shifts = ((complete["mean"] - pooled["mean"]).abs() / pooled["sd"])[terms].fillna(0)
        reading = (
            f"Dropping incomplete rows moves {shifts.idxmax()} the most, by "
            f"{number(shifts.max(), 2)} of its pooled sd."
        )
    return Chart(panels, caption, reading)


def shifts_chart(estimates: pd.DataFrame, column: str, level: float) -> Chart:
    points = tipping_points(estimates)
    terms, panels = [term for term in points.index if term != "Intercept"] or [*points.index], []
    for term in terms[:MOST_PANELS]:
        shifts, mean, lower, upper = curves(estimates[estimates["term"] == term])
        marks: list[Mark] = [
            Band(shifts, lower, upper, label=f"{percent(level)} interval"),
            Line(shifts, mean, label="Pooled coefficient"),
            Rule("y", 0, "solid", colour="grey"),
        ]
        turns = points.loc[[term], ["turns_below", "turns_above"]].to_numpy()[0]
        marks += [Rule("x", at, label="Tipping point", colour=1) for at in turns[~np.isnan(turns)]]
        panels.append(Panel(marks, f"Shift of the fills of {column}", "Coefficient", str(term)))
    caption = (
        f"Each pooled coefficient if the missing values of {column} differ from their fills by the "
        "amount shown. At a tipping point, its interval reaches or leaves zero."
        f"{first_of(len(panels), len(terms), 'terms')}"
    )
    return Chart(panels, caption)


def f_test_chart(statistic: float, df_terms: int, df: float) -> Chart:
    x = np.linspace(0, max(special.fdtri(df_terms, df, 0.999), 1.1 * statistic), 201)
    marks: list[Mark] = [
        Line(x, special.fdtrc(df_terms, df, x), label="If all the terms are zero"),
        Rule("x", statistic, label="Observed", colour="grey"),
    ]
    return Chart([Panel(marks, "F", "Chance of a larger F")], "The p-value of each F statistic.")
