"""The tables of an imputation study, each with its caption and a sentence on what it shows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import listing
from conjura.display.certainty import chance, margin_of, to_margin, with_interval
from conjura.display.digits import count, number, percent
from conjura.display.labels import name_and_unit
from conjura.imputation.chained.fills import Fills
from conjura.imputation.pooling import sensitivity
from conjura.study.findings import Table

_MOST_PATTERNS = 1000
_METHODS = {
    "pmm": "(predictive mean matching) takes a value from a row with a similar prediction",
    "lrd": "(local residual draw) adds to the prediction the error of a row with a similar one",
    "copula": "draws from a regression that keeps the column's own skew",
}
_ASSUMPTION = (
    "The fills assume that the known values explain why a value is missing, which the data cannot "
    "confirm."
)


def description(fills: Fills) -> str:
    blanks, rows = sum(map(len, fills.rows.values())), count(len(fills.table), "row")
    if not blanks:
        return f"There is no blank to fill in the {rows}."
    return (
        f"{count(blanks, 'blank')} in {count(len(fills.rows), 'column')} of {rows} "
        f"{'was' if blanks == 1 else 'were'} filled, to make {count(fills.m, 'completed table')}."
    )


def least_known(summary: pd.DataFrame, labels: Mapping[str, str], level: float) -> str:
    """The pooled mean, or share of a level, that the blanks leave most in doubt."""
    row = summary.iloc[int(summary["fmi"].fillna(0).argmax())]
    name, unit = name_and_unit(str(row.name), labels)
    estimate = with_interval(row["mean"], row["lower"], row["upper"], level, unit)
    return f"With the blanks filled, the mean of {name} is {estimate}."


def trust(fills: Fills, summary: pd.DataFrame | None, has_formula: bool) -> str:
    told = [description(fills)] * has_formula
    if not any(map(len, fills.rows.values())):
        return " ".join(told)
    if summary is not None:
        told.append(
            f"The intervals allow for the blanks, which cause up to "
            f"{percent(summary['fmi'].max(), 0)} of an estimate's uncertainty."
        )
    return " ".join([*told, _ASSUMPTION])


def posterior(summary: pd.DataFrame, formula: str | None, level: float) -> Table:
    subject = f"coefficient of {formula}" if formula else "column's mean or level's share"
    caption = f"Each {subject}, pooled by Rubin's rules, with its sd and {percent(level)} interval."
    return Table(summary.reset_index(), caption, main=True)


def comparison(
    summary: pd.DataFrame, mc_error: Floats, complete: pd.DataFrame | None, rows: int, level: float
) -> Table:
    names = ["mean", "sd", "lower", "upper"]
    cases = pd.DataFrame(np.nan, summary.index, [*names, "rows"]) if complete is None else complete
    table = pd.concat([summary[names], cases[[*names, "rows"]].add_prefix("complete_")], axis=1)
    table.insert(4, "mc_error", pd.Series(mc_error, summary.index[: len(mc_error)]))
    caption = (
        f"Pooled estimates with their {percent(level)} intervals and Monte Carlo errors, beside "
        "those from only the rows that have no blank in the columns used."
    )
    reading = "The complete rows are too few, or too alike, to give a result alone."
    if complete is not None:
        shifts = ((table["complete_mean"] - table["mean"]).abs() / table["sd"]).fillna(0)
        shifts = shifts.mask(shifts.index.isin(["Intercept", "sigma"]), -1)
        row = table.iloc[int(shifts.argmax())]
        margin = margin_of(row["mean"], row["lower"], row["upper"])
        reading = (
            "Dropping the rows that have a blank in these columns would leave "
            f"{int(row['complete_rows']):,} of {rows:,}, and "
            f"would move {row.name} the most, from {to_margin(row['mean'], margin)} to "
            f"{to_margin(row['complete_mean'], margin)}."
        )
    return Table(table.reset_index(), caption, reading)


def tests(table: pd.DataFrame) -> Table:
    small = table.index[table["p_value"] < 0.05]
    return Table(
        table.reset_index(),
        "Pooled Wald tests that all the coefficients of a term are zero: the F statistic, its two "
        "degrees of freedom, the p-value, and the relative increase in variance from the blanks.",
        f"p is below 0.05 for {listing(small) or 'no term'}.",
    )


def contrasts(table: pd.DataFrame, level: float) -> Table:
    first = table.iloc[0]
    return Table(
        table.reset_index(),
        f"Each pooled sum of coefficients with its {percent(level)} interval, and the probability "
        "of the statement. Without < or >, the statement is that the sum is above zero.",
        f"Among the coefficients, the chance of {first.name} is {chance(first['probability'])}.",
    )


def averages(table: pd.DataFrame, kind: str, level: float) -> Table:
    return Table(
        table.reset_index(),
        f"Each pooled {kind} the response, in its own units, with its {percent(level)} interval.",
    )


def tipping_sentence(estimates: pd.DataFrame, column: str) -> str:
    """On the conclusion that the smallest shift would turn."""
    points = sensitivity.tipping_points(estimates)
    points = points.drop(index="Intercept", errors="ignore") if len(points) > 1 else points
    turns = points[["turns_below", "turns_above"]].stack().dropna()
    if turns.empty:
        ends = " to ".join(number(end) for end in estimates["shift"].iloc[[0, -1]])
        return f"No conclusion turns as the fills of {column} are shifted from {ends}."
    place = int(np.abs(turns.to_numpy()).argmin())
    term, shift = turns.index[place][0], float(turns.to_numpy()[place])
    return (
        f"The first conclusion to turn is that on {term}, now {points.loc[term, 'conclusion']}: it "
        f"would if the fills of {column} were shifted {'up' if shift > 0 else 'down'} by "
        f"{number(abs(shift), 2)} (in its own units, or in log odds for a category)."
    )


def tipping_points(estimates: pd.DataFrame, column: str) -> Table:
    return Table(
        sensitivity.tipping_points(estimates).reset_index(),
        "Whether each coefficient's interval lies above zero, below it or across it, and the "
        f"nearest shift of the fills of {column}, down and up, that would change that. A blank "
        "means that none in the range would. A category is shifted in log odds.",
        tipping_sentence(estimates, column),
        main=True,
    )


def shifts(estimates: pd.DataFrame, column: str, *, level: float) -> Table:
    caption = (
        f"Each pooled coefficient and its {percent(level)} interval, at each shift of {column}."
    )
    return Table(estimates, caption)


def predictions(new: pd.DataFrame, predicted: pd.DataFrame, level: float) -> Table:
    given = new.rename(columns={name: f"{name}_given" for name in predicted.columns})
    return Table(
        pd.concat([given, predicted], axis=1),
        f"Pooled predictions: lower and upper bound the {percent(level)} interval of a new "
        "observation, and mean lower and mean upper that of its mean.",
        f"The predictions run from {number(predicted['mean'].min())} to "
        f"{number(predicted['mean'].max())}.",
    )


def patterns(table: pd.DataFrame) -> Table:
    shown, names = table.head(_MOST_PATTERNS), table.columns.astype(str)
    missing = [", ".join(names[blank]) or "nothing" for blank in shown.to_numpy(bool)]
    limit = f" Only the first {len(shown):,} are listed." if len(shown) < len(table) else ""
    return Table(
        pd.DataFrame({"rows": shown.index, "missing": missing}),
        f"The columns that are missing together, commonest first.{limit}",
        f"The commonest of {count(len(table), 'pattern')} lacks {missing[0]}.",
    )


def columns(table: pd.DataFrame) -> Table:
    used = {str(method).partition(",")[0] for method in table["method"]}
    return Table(
        table.reset_index(),
        "How each column was filled, with the mean and sd of its observed and imputed numbers, and "
        "the largest R-hat of its chains."
        + "".join(f" The method {name} {does}." for name, does in _METHODS.items() if name in used),
        f"{int((table['missing'] > 0).sum()):,} of {count(len(table), 'column')} had blanks.",
    )


def convergence(table: pd.DataFrame, sweeps: int) -> Table:
    largest = table["rhat"].max()
    return Table(
        table,
        "Split R-hat of the mean and sd of each column's fills, and of its model's residual sd. "
        "A trace has settled unless its "
        "R-hat exceeds 1.1 by more than chance explains in chains of this length.",
        "" if pd.isna(largest) else f"After {sweeps} sweeps the largest R-hat is {largest:.2f}.",
    )


def recovery(table: pd.DataFrame, level: float) -> Table:
    better = int((table["error"] < table["baseline_error"]).sum())
    reading = f"The fills beat the baseline in {better:,} of {count(len(table), 'column')}."
    if len(numbers := table.dropna(subset="coverage")):
        coverage = np.average(numbers["coverage"], weights=numbers["hidden"])
        reading += f" The intervals held {percent(coverage)} of the hidden numbers."
    return Table(
        table.reset_index(),
        "Known cells were hidden and imputed. The error is that of their means or modes, the "
        "baseline fills in the column's mean or mode, and coverage is the share of hidden numbers "
        f"within their {percent(level)} intervals.",
        reading if len(table) else "There was no incomplete column with enough cells to hide.",
    )


def cells(table: pd.DataFrame, level: float) -> Table:
    """`table` is of a data set whose index counts from 0."""
    return Table(
        table.assign(row=table["row"] + 1),
        f"Each blank, by row (from 1): a number's mean and {percent(level)} interval, or a "
        "category's mode and the share of tables that have it. Analyse the completed tables, not "
        "these: one value per cell hides the uncertainty.",
        f"{count(len(table), 'cell was', 'cells were')} filled.",
    )
