"""Whether a table is a time series, or a panel of them."""

from itertools import product

import numpy as np
import pandas as pd

from conjura.cli.drafting.columns import Inventory

# The fewest times of one series and of each of many: a short panel is for a regression.
_SHORTEST_ALONE, _SHORTEST_IN_A_PANEL = 8, 16
# The longest step, in days, for which each horizon is a natural one.
_HORIZONS = {0.9: 24, 4: 14, 10: 13, 40: 12, 100: 8, np.inf: 5}


def find_series(inventory: Inventory) -> dict[str, object] | None:
    """The times, and at most one column of groups, that tell each row from the others."""
    table, having = inventory.table, inventory.having
    calendar = {name.casefold(): name for name in having("numbers")}

    def named(*words: str) -> list[str]:
        return [calendar[word] for word in words if word in calendar]

    dates, years = having("dates")[:1], named("year")
    years = years or [name for name in named("time") if table[name].isin(range(1500, 2100)).all()]
    clocks = [*having("times of day"), *named("hour", "hr")]
    choices = [dates, *product(dates, clocks), years, *product(years, named("month", "quarter"))]
    numbered = [name for name in named("t", "step") if table[name].mod(1).eq(0).all()]
    times = [list(columns) for columns in (*choices, numbered[:1]) if columns]
    for by in [None, *having("groups", "categories", "identifiers")[:5]]:
        for time in times:
            if _indexes_series(table, by, time) and (horizon := _horizon(table, time)):
                found: dict[str, object] = {"time": time[0] if len(time) == 1 else time}
                found["horizon"] = horizon
                return found if by is None else found | {"by": by}
    return None


def _indexes_series(table: pd.DataFrame, by: str | None, time: list[str]) -> bool:
    """Whether these columns tell all rows apart, and leave each series long enough."""
    keys = table[time if by is None else [by, *time]]
    if keys.isna().any(axis=None) or keys.duplicated().any():
        return False
    if by is None:
        return len(keys) >= _SHORTEST_ALONE
    return bool(keys[by].value_counts().min() >= _SHORTEST_IN_A_PANEL)


def _horizon(table: pd.DataFrame, time: list[str]) -> int | None:
    """A natural one for the step; None if the times are uneven, as those of events are."""
    first = table[time[0]]
    steps = first.drop_duplicates().sort_values().diff().dropna()
    days = steps.dt.total_seconds() / 86_400 if first.dtype.kind == "M" else 365 * steps
    usual = days.median()
    if (days > 4 * usual).mean() > 0.1 or (days < 0.8 * usual).mean() > 0.1:
        return None
    step = usual / table[time[1]].nunique() if len(time) > 1 else usual
    return next(ahead for most, ahead in _HORIZONS.items() if step <= most)
