"""The m values drawn for each blank of a table, and the forms in which they are handed over."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.core.limits import require_level, require_memory
from conjura.imputation.planning.layout import PredictorLayout, Values
from conjura.imputation.planning.variables import ModelVariable, filled, suit, with_text_names

_CELL_COLUMNS: dict[str, Any] = {
    "mean": float,
    "lower": float,
    "upper": float,
    "mode": "str",
    "share": float,
}


@dataclass(frozen=True)
class Fills:
    table: pd.DataFrame
    variables: dict[str, ModelVariable]
    m: int
    rows: dict[str, Integers]
    """Where each incomplete variable is blank."""
    draws: dict[str, Floats]
    """m × blanks, for the same variables; NaN in a table where the column does not apply."""

    @classmethod
    def gather(
        cls,
        table: pd.DataFrame,
        layout: PredictorLayout,
        given: Values,
        m: int,
        tables: Iterable[Values],
    ) -> "Fills":
        """From the `given` values, with their blanks, and those of each completed table."""
        rows = {name: np.flatnonzero(np.isnan(values)) for name, values in given.items()}
        rows = {name: blank for name, blank in rows.items() if len(blank)}
        draws = {name: np.empty((m, len(blank))) for name, blank in rows.items()}
        for number, values in enumerate(tables):
            for name, blank in rows.items():
                draws[name][number] = layout.shown(name, values).take(blank)
        for name in [name for name in rows if layout.leaving_blanks(name)]:
            is_filled = ~np.isnan(draws[name]).all(axis=0)
            rows[name], draws[name] = rows[name][is_filled], draws[name][:, is_filled]
            if not is_filled.any():
                del rows[name], draws[name]
        return cls(table, layout.variables, m, rows, draws)

    def to_numbers(self) -> dict[str, Any]:
        variables = [variable.to_stored() for variable in self.variables.values()]
        return {"variables": variables, "m": self.m, "rows": self.rows, "draws": self.draws}

    @classmethod
    def from_numbers(
        cls,
        table: pd.DataFrame,
        numbers: Mapping[str, Any],
        cells: pd.DataFrame | None,
        is_new: bool = False,
    ) -> "Fills":
        variables = {
            given["name"]: ModelVariable.from_stored(given) for given in numbers["variables"]
        }
        fills = cls(
            *suit(table, variables, is_new), numbers["m"], numbers["rows"], numbers["draws"]
        )
        return fills.as_typed(cells)

    def as_typed(self, cells: pd.DataFrame | None) -> "Fills":
        return replace(self, table=as_typed(self.table, cells, self.variables))

    def observed(self, name: str) -> Floats:
        """The known values of one variable."""
        values = self.variables[name].read(with_text_names(self.table)[name])
        return values[~np.isnan(values)]

    def completed(self, number: int, only: Iterable[str] | None = None) -> pd.DataFrame:
        """One completed table; with `only`, the other columns keep their blanks."""
        wanted = self.rows.keys() & (self.rows if only is None else only)
        return self._fill(self.table, {n: (self.rows[n], self.draws[n][number]) for n in wanted})

    def _fill(self, table: pd.DataFrame, fills: Mapping[str, tuple[Any, Floats]]) -> pd.DataFrame:
        table = table.copy(deep=False)
        for place, name in enumerate(map(str, table.columns)):
            if name in fills:
                rows, values = (each[~np.isnan(fills[name][1])] for each in fills[name])
                new = self.variables[name].decode(values)
                table.isetitem(place, filled(table.iloc[:, place], rows, new))  # type: ignore[arg-type]
        return table

    def long(self) -> pd.DataFrame:
        """The table as given (`.imp` 0), then each completed one; `.id` counts rows from 1."""
        if taken := {".imp", ".id"} & set(self.table.columns):
            raise DataError(f"The long table needs the name {min(taken)!r}. Rename that column.")
        size = len(self.table)
        require_memory(2 * (self.m + 1) * self.table.size, "The long table", "Lower m.")
        number, row = np.divmod(np.arange((self.m + 1) * size), size or 1)
        starts = size * np.arange(1, self.m + 1)[:, None]
        fills = {
            n: ((starts + rows).ravel(), self.draws[n].ravel()) for n, rows in self.rows.items()
        }
        long = self._fill(self.table.iloc[row].reset_index(drop=True), fills)
        long.insert(0, ".id", row + 1)
        long.insert(0, ".imp", number)
        return long

    def cells(self, level: float) -> pd.DataFrame:
        """By blank: a number's mean and interval, or a category's mode and its share."""
        require_level(level)
        labels = self.table.index.to_flat_index()
        parts = [pd.DataFrame({"row": labels[:0], "column": pd.array([], "str")})]
        for name, rows in self.rows.items():
            summary = summarise(self.variables[name], self.draws[name], level)
            parts.append(pd.DataFrame({"row": labels[rows], "column": name, **summary}))
        cells = pd.concat(parts, ignore_index=True).reindex(
            columns=["row", "column", *_CELL_COLUMNS]
        )
        return cells.astype(_CELL_COLUMNS)


def as_typed(
    table: pd.DataFrame, cells: pd.DataFrame | None, used: Collection[str]
) -> pd.DataFrame:
    """`table`, with each unused column taken from `cells`, which has it as it was typed."""
    table = table.copy(deep=False)
    if cells is not None:
        for name in (name for name in table.columns if name not in used):
            table[name] = cells[name]
    return table


def commonest(draws: Floats, levels: int) -> tuple[Integers, Floats]:
    """For each column of level numbers, the most frequent and its share."""
    keys = draws.astype(np.intp) + levels * np.arange(draws.shape[1])
    counts = np.bincount(keys.ravel(), minlength=levels * draws.shape[1]).reshape(-1, levels)
    return counts.argmax(axis=1), counts.max(axis=1) / len(draws)


def interval(variable: ModelVariable, draws: Floats, level: float) -> tuple[Floats, Floats]:
    """Limits that hold one more draw with probability `level`.

    The range of m draws holds another with probability only (m - 1)/(m + 1). If that is too
    little, the limits are Student's, mean ± t s √(1 + 1/m), kept to possible values.
    """
    m, tail = len(draws), (1 - level) / 2
    if (m + 1) * tail >= 1 - 1e-9:
        lower, upper = np.quantile(draws, [tail, 1 - tail], axis=0, method="weibull")
        return lower, upper
    mean = draws.mean(axis=0)
    if m == 1:
        return mean * np.nan, mean * np.nan
    sd = variable.scale * (draws / variable.scale).std(axis=0, ddof=1)
    half = special.stdtrit(m - 1, 1 - tail) * sd * np.sqrt(1 + 1 / m)
    least, most = variable.possible()
    lower = np.maximum(mean - half, np.minimum(least, draws.min(axis=0)))
    upper = np.minimum(mean + half, np.maximum(most, draws.max(axis=0)))
    return np.minimum(lower, mean), np.maximum(upper, mean)


def summarise(variable: ModelVariable, draws: Floats, level: float) -> dict[str, object]:
    """A date has its median for a mode. Tables in which a number does not apply are left out."""
    is_partial = np.isnan(draws).any(axis=0)
    if variable.time:
        median = np.nanquantile(draws, 0.5, axis=0, method="nearest")
        return {"mode": pd.Series(variable.decode(median)).astype("str").array}
    if variable.levels is None:
        lower, upper = interval(variable, draws, level)
        for place in np.flatnonzero(is_partial):
            own = draws[~np.isnan(draws[:, place]), place, None]
            (lower[place],), (upper[place],) = interval(variable, own, level)
        return {"mean": np.nanmean(draws, axis=0), "lower": lower, "upper": upper}
    names = [*variable.level_names, "(does not apply)"]
    mode, share = commonest(np.nan_to_num(draws, nan=len(names) - 1), len(names))
    return {"mode": pd.array(names, "str").take(mode), "share": share}
