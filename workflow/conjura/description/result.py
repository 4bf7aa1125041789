"""`describe`: the statistics worded as a paper's first table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.columns import as_names
from conjura.core.errors import DataError
from conjura.description.statistics import describable, groups_of, statistics
from conjura.display.certainty import to_margin
from conjura.display.digits import number
from conjura.display.paper_table import PaperTable


@accepts_arrow
def describe(
    table: pd.DataFrame,
    by: str | None = None,
    *,
    variables: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    labels: Mapping[str, str] | None = None,
) -> PaperTable:
    """Summarise each column, in all rows and by group, with its blanks counted.

    Numbers get their mean, sd, median and quartiles. Categories and 0/1 columns get the count
    and percentage of each level. A column of over 30 labels gets its number of distinct values.

    Parameters
    ----------
    table : DataFrame
        The rows.
    by : str, optional
        A column of groups. Rows in which it is blank make a group of their own.
    variables : list of str, optional
        The columns to describe, in order; by default all but identifiers and free text.
    categorical : list of str
        Columns of numbers to count by value, as categories are.
    labels : mapping, optional
        Names to print in place of those of the columns.

    Returns
    -------
    PaperTable
        A DataFrame of text, with a column for each group and one for all rows, indexed by variable
        and statistic. Its `numbers` are not rounded, and `save` writes it as CSV, Markdown, LaTeX
        or HTML.

    Examples
    --------
    >>> table = pd.DataFrame({"arm": list("aaabbb"), "age": [30, 40, 50, 35, 45, None]})
    >>> cj.describe(table, by="arm").loc["age", "a"].tolist()
    ['40.0 (10.0)', '40.0 (35.0 to 45.0)', '0']
    """
    groups = groups_of(table, by)
    categorical, labels = as_names(categorical), labels or {}
    usual = describable(table, by, categorical) if variables is None else as_names(variables)
    chosen = [name for name in dict.fromkeys(usual) if name != by]
    if not chosen and by is None:
        raise DataError("No column holds numbers or categories. Name some with `variables`.")
    numbers = statistics(table, groups, chosen, categorical)
    rows = {("Rows", ""): [f"{len(places):,}" for places in groups.values()]}
    for name, own in numbers.iloc[len(groups) :].groupby("variable", sort=False):
        label = labels.get(str(name), str(name))
        if any(label == other for other, _ in rows):
            label += f" ({name})"
        rows |= {(label, statistic): cells for statistic, cells in _rows(own, len(groups))}
    index = pd.MultiIndex.from_tuples(rows, names=["variable", "statistic"])
    cells = pd.DataFrame(list(rows.values()), index, list(groups), dtype="str")
    left_out = 0 if variables else table.shape[1] - len(chosen) - (by is not None)
    note = _note(numbers, by and labels.get(by, by), left_out)
    return PaperTable.of(cells, numbers, {"stub": 2, "foot": [], "is_stacked": False, "note": note})


def _rows(own: pd.DataFrame, groups: int) -> Iterator[tuple[str, list[str]]]:
    heads, levels = own.iloc[:groups], own.iloc[groups:]
    overall = heads.iloc[-1]
    if pd.notna(overall["mean"]):
        spread = overall["sd"] if overall["sd"] > 0 else abs(overall["mean"]) or 1
        yield "mean (SD)", _cells(heads[["mean", "sd"]], spread)
        quartiles = heads[["median", "first_quartile", "third_quartile"]]
        spread = min(spread, overall["third_quartile"] - overall["first_quartile"] or spread)
        yield "median (quartiles)", _cells(quartiles, spread)
    elif pd.notna(overall["distinct"]):
        yield "distinct values", [f"{n:,}" for n in heads["distinct"]]
    for level, each in levels.groupby("level", sort=False):
        label = "blank*" if level == "blank" else str(level)
        yield label, list(map(_count, each["count"], each["percent"]))
    if overall["blank"]:
        yield "blank", [f"{n:,}" for n in heads["blank"]]


def _cells(values: pd.DataFrame, spread: float) -> list[str]:
    """As journals round: to two digits of the spread, with a decimal if that is under 100."""
    margin = min(spread, 9 if spread < 100 else 90)

    def cell(row: Sequence[Any]) -> str:
        first, *others = (to_margin(value, margin) for value in row)
        return f"{first} ({' to '.join(others)})" if all(others) else first

    return [cell(row) for row in values.itertuples(index=False)]


def _count(count: int, percent: float) -> str:
    if pd.isna(percent):
        return "0"
    digits = number(percent, 1) if 0 < percent < 0.05 else f"{percent:.1f}"
    return f"{count:,} ({digits}%)"


def _note(numbers: pd.DataFrame, by: str | None, left_out: int) -> str:
    parts = [f"By {by}."] if by else []
    if numbers["percent"].notna().any():
        parts.append("Percentages are of the rows that are not blank.")
    if not numbers["blank"].any():
        parts.append("No value is blank.")
    if left_out:
        parts.append(f"Columns of identifiers or free text are left out ({left_out}).")
    return " ".join(parts)
