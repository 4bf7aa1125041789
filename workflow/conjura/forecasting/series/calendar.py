"""Named days: a country's public holidays, or the user's own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from conjura.core.arrays import Floats
from conjura.core.errors import DataError, SettingsError, listing
from conjura.data.cells.dates import parse_dates
from conjura.forecasting.series.grids import ONE_DAY
from conjura.forecasting.series.times import Stamps, holds_dates
from conjura.forecasting.settings import Holiday

Days = Mapping[str, Sequence[date]]
"""The dates of each name."""


@dataclass(frozen=True)
class Holidays:
    given: str | Days
    """A country such as "US" or a part of one such as "US-CA"; or the dates themselves."""

    @classmethod
    def of(cls, given: str | list[Holiday]) -> "Holidays":
        if isinstance(given, str):
            _public(given, 2000, 2000)  # an unknown country fails before any work
            return cls(given)
        return cls(_by_name((one.name, one.date) for one in given))

    def indicators(self, times: Stamps, shift: int) -> Floats:
        """(names, times): whether the time is `shift` days after that holiday.

        With steps longer than a day, it is `shift` steps after the one that holds the holiday.
        """
        days, named = times.astype("datetime64[D]"), self.given
        if isinstance(named, str):
            first, last = days[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
            named = _public(named, int(first) - 1, int(last) + 1)
        columns = np.zeros((len(named), len(days)))
        is_coarse = np.diff(days).min().astype(int) > 1
        edges = np.append(days, days[-1] + (days[-1] - days[-2]))
        for column, name in zip(columns, sorted(named), strict=True):
            dates = np.array(named[name], "datetime64[D]")
            if is_coarse:
                steps = (
                    np.searchsorted(
                        edges, dates[(dates >= edges[0]) & (dates < edges[-1])], "right"
                    )
                    - 1
                )
                column[:] = np.isin(np.arange(len(days)), steps + shift)
            else:
                column[:] = np.isin(days, dates + shift * ONE_DAY)
        return columns


@lru_cache(maxsize=32)
def _public(code: str, first_year: int, last_year: int) -> Days:
    """A day off in place of a holiday goes by that holiday's name, and by its own as well."""
    import holidays

    country, _, part = code.partition("-")
    try:
        years = range(first_year, last_year + 1)
        found = holidays.country_holidays(
            country, subdiv=part or None, years=years, language="en_US"
        )
    except NotImplementedError as error:
        raise SettingsError(
            f"holidays: {error}. Give a country's code such as US or US-CA, or a table of dates "
            "and names."
        ) from None
    named = [(name, day) for day in found for name in found.get_list(day)]
    pairs = {*named, *((name.partition(" (")[0], day) for name, day in named)}
    return _by_name(sorted(pairs))


def _by_name(pairs: Iterable[tuple[str, date]]) -> Days:
    named: dict[str, list[date]] = {}
    for name, day in pairs:
        named.setdefault(name, []).append(day)
    return named


def listed(table: pd.DataFrame) -> list[Holiday]:
    """From a table with a column of dates, and perhaps one of names."""
    table = table.reset_index() if holds_dates(table.index) else table
    for place, (_, column) in enumerate(table.items()):
        if is_numeric_dtype(column):
            continue
        try:
            dates = column if column.dtype.kind == "M" else parse_dates(column.astype("str"))
        except DataError:
            continue
        others = (one for i, (_, one) in enumerate(table.items()) if i != place)
        texts = [one for one in others if not (is_numeric_dtype(one) or holds_dates(one))]
        names = texts[0].astype("str").fillna("holiday") if texts else ["holiday"] * len(table)
        pairs = zip(dates, names, strict=True)
        if dates.dtype.kind == "M":
            return [Holiday(date=day.date(), name=name) for day, name in pairs if pd.notna(day)]
    raise DataError(
        f"The table of holidays has no column of dates among {listing(table.columns)}. Give one, "
        "written year first as in 2024-12-25, and one of names."
    )
