"""The counts, moments and quartiles of each column within each group."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Integers
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, LimitError
from conjura.data.roles import is_label, role
from conjura.design.levels import factorize

OVERALL = "Overall"
NO_GROUP = "(blank)"
MOST_GROUPS = 50
MOST_LISTED_LEVELS = 30

_QUARTILES = ["first_quartile", "median", "third_quartile"]
_COLUMNS = ["variable", "level", "group", "count", "percent", "mean", "sd", *_QUARTILES]
_COLUMNS += ["distinct", "blank"]

Groups = dict[Hashable, Integers]
"""The places of each group's rows."""
_Row = dict[str, Any]


def groups_of(table: pd.DataFrame, by: str | None) -> Groups:
    """The levels of `by` in order, then any rows that have none, then all rows."""
    require_columns(table, [] if by is None else [by])
    if table.empty:
        raise DataError("The table has no rows to describe.")
    groups: Groups = {}
    if by is not None:
        codes, levels = factorize(table[by])
        if len(levels) > MOST_GROUPS:
            raise LimitError(
                f"by: {by!r} has {len(levels):,} values, and a table has room for {MOST_GROUPS} "
                "groups. Choose a category, or cut the numbers into bands."
            )
        groups = {_plain(level): np.flatnonzero(codes == at) for at, level in enumerate(levels)}
        if (codes < 0).any():
            groups[_free(NO_GROUP, groups)] = np.flatnonzero(codes < 0)
    return groups | {_free(OVERALL, groups): np.arange(len(table))}


def describable(table: pd.DataFrame, by: str | None, categorical: Collection[str]) -> list[str]:
    """All columns but those whose values could name someone."""
    return [name for name in table.columns if name in categorical or _is_safe(table, name, by)]


def _is_safe(table: pd.DataFrame, name: str, by: str | None) -> bool:
    if name == by:
        return False
    if not isinstance(table[name], pd.Series):
        return True  # a repeated name, which is refused later
    column = table[name].infer_objects()
    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    found = role(column)
    if found == "one value":  # such as the only comment that anyone left
        return column.count() > len(column) / 2 or column.dtype.kind in "biuf"
    return found not in ("identifiers", "text")


def statistics(
    table: pd.DataFrame, groups: Groups, variables: Sequence[str], categorical: Collection[str]
) -> pd.DataFrame:
    """A row for each variable and group, and for a category, one for each level and group too.

    The sd divides by n - 1, quartiles interpolate linearly, and a percentage is of the group's
    rows that are not blank.
    """
    require_columns(table, [*variables, *categorical])
    rows: list[_Row] = [{"group": str(name), "count": len(at)} for name, at in groups.items()]
    for name in variables:
        found = _of_column(table[name].infer_objects(), groups, name in categorical)
        rows += [{"variable": str(name)} | row for row in found]
    frame = pd.DataFrame(rows, columns=_COLUMNS)
    texts, counts = ["variable", "level", "group"], ["count", "distinct", "blank"]
    frame[texts] = frame[texts].astype("str").fillna("")
    return frame.astype(dict.fromkeys(counts, "Int64"))


def _of_column(column: "pd.Series[Any]", groups: Groups, is_category: bool) -> Iterator[_Row]:
    is_known = column.notna().to_numpy()
    known = {str(name): at[is_known[at]] for name, at in groups.items()}
    heads = {
        name: {"group": name, "count": len(at), "blank": len(every) - len(at)}
        for (name, at), every in zip(known.items(), groups.values(), strict=True)
    }
    is_number = column.dtype.kind in "iuf"
    if is_number and not (is_category or column[is_known].isin([0, 1]).all()):
        values = column.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            raise DataError(f"Column {column.name!r} holds infinities. Blank or recode them.")
        if role(column) not in ("identifiers", "groups"):
            yield from (heads[name] | _moments(values[at]) for name, at in known.items())
            return
    codes, levels = factorize(column)
    counts = {name: np.bincount(codes[at], minlength=len(levels)) for name, at in known.items()}
    is_listed = is_category or (len(levels) <= MOST_LISTED_LEVELS and _has_levels(column, levels))
    if not is_listed:
        yield from (heads[name] | {"distinct": np.count_nonzero(counts[name])} for name in heads)
        return
    yield from heads.values()
    for place, level in enumerate(levels):
        for name, each in counts.items():
            share = 100 * each[place] / each.sum() if each.any() else np.nan
            label = str(_plain(level))
            yield {"level": label, "group": name, "count": each[place], "percent": share}


def _has_levels(column: "pd.Series[Any]", levels: list[Any]) -> bool:
    """Whether its values are worth a row each, as dates and names of people or units are not."""
    if column.dtype.kind in "mM" or (len(levels) > 2 and is_label(column.dropna())):
        return False
    return role(column) != "identifiers"


def _moments(values: "np.ndarray[Any, Any]") -> _Row:
    if not len(values):
        return {}
    quartiles = dict(zip(_QUARTILES, np.quantile(values, [0.25, 0.5, 0.75]), strict=True))
    sd = values.std(ddof=1) if len(values) > 1 else np.nan
    return {"mean": values.mean(), "sd": sd, **quartiles}


def _plain(level: Hashable) -> Hashable:
    """A whole number without the decimal point that blanks beside it gave it; a day as a date."""
    if isinstance(level, pd.Timestamp) and level == level.normalize():
        return level.date()
    return int(level) if isinstance(level, float) and level.is_integer() else level


def _free(name: str, taken: Collection[Hashable]) -> str:
    return _free(f"{name}*", taken) if name in taken else name
