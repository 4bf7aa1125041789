"""Whether a table is a time series, or a panel of them."""

from itertools import product

import numpy as np

from conjura.cli.drafting.columns import Inventory

# The fewest times of one series and of each of many: a short panel is for a regression.
_SHORTEST = (8, 16)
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
    times = [dates, *product(dates, clocks), years, *product(years, named("month", "quarter"))]
    times.append([name for name in named("t", "step") if table[name].mod(1).eq(0).all()][:1])
    labels = having("groups", "categories", "identifiers")
    for by, time in product([[], *([name] for name in labels[:5])], map(list, filter(None, times))):
        keys = table[[*by, *time]]
        if keys.isna().any(axis=None) or keys.duplicated().any():
            continue
        if (keys[by[0]].value_counts().min() if by else len(keys)) < _SHORTEST[bool(by)]:
            continue
        found: dict[str, object] = {"time": time[0] if len(time) == 1 else time}
        steps = keys[time[0]].drop_duplicates().sort_values().diff().dropna()
        days = steps.dt.total_seconds() / 86_400 if time[0] in dates else 365 * steps
        if (days > 4 * days.median()).mean() > 0.1 or (days < 0.8 * days.median()).mean() > 0.1:
            continue  # events, rather than a series
        step = days.median() / keys[time[1]].nunique() if len(time) > 1 else days.median()
        found["horizon"] = next(ahead for most, ahead in _HORIZONS.items() if step <= most)
        return found | ({"by": by[0]} if by else {})
    return None
