"""A file's columns as a draft sees them: their roles, and which are made from others."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.columns import DOUBTS, Doubt
from conjura.data.roles import names_a_unit, role, words

FEWEST_GROUPS = 5

_SAMPLE = 5_000
_MOST_COMPARED = 100
_FEWEST_ROWS = 8
_TIMES = {"year", "yr", "quarter", "month", "week", "day", "hour", "hr", "time", "period", "date"}
_TIMES |= {"visit", "wave", "occasion", "t", "năm", "tháng"}
_OF_A_SURVEY = {
    "cluster": re.compile(r".*psu"),
    "strata": re.compile(r".*strat(a|um)|sdmvstra"),
    "sampling_weights": re.compile(r"(p|samp|sampling|survey|svy)(wt|wgt|weight)|wt(mec|int).*"),
}
_TRANSFORMS = (np.positive, np.log, np.log1p, np.square, np.sqrt, np.reciprocal, lambda x: x**3)


class Inventory:
    """What is learned of a table before any study is drafted."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.sample = table.sample(min(len(table), _SAMPLE), random_state=0)
        self.doubts: dict[str, Doubt] = table.attrs.get(DOUBTS, {})
        self.roles: dict[str, str] = {str(name): self._role(str(name)) for name in table}

    def having(self, *roles: str) -> list[str]:
        return [name for name, its in self.roles.items() if its in roles]

    def is_time(self, name: str) -> bool:
        """A column of numbers that says when, as a duration or a count of days does not."""
        if self.roles[name] != "numbers" or not is_named(name, _TIMES):
            return False
        column = self.table[name].dropna()
        is_in_order = column.is_monotonic_increasing or column.is_monotonic_decreasing
        recurs = (column.value_counts() > 1).mean() > 0.9
        return is_in_order or recurs or bool(column.between(1800, 2100).all())

    def is_balanced(self, name: str) -> bool:
        """Whether its values recur equally often, as those that an experimenter sets do."""
        counts = self.table[name].value_counts()
        return bool(counts.min() >= max(3, 0.9 * counts.max()))

    def varies_within(self, name: str, group: str) -> bool:
        return bool((self.table.groupby(group, observed=True)[name].nunique() > 1).any())

    @cached_property
    def made_from(self) -> dict[str, str]:
        """Each column that is a simple function of another, with that other.

        Of `wage` and `lwage`, the one with the longer name is taken to be made, or else the later.
        """
        numbers = sorted(self.having("numbers"), key=len)[:_MOST_COMPARED]
        head = self.sample.head(200)
        values = {name: head[name].to_numpy(float, na_value=np.nan) for name in numbers}
        order = list(self.roles)
        made: dict[str, str] = {}
        for place, name in enumerate(numbers):
            for other in numbers[:place]:
                if other in made or not _is_transform(values[other], values[name]):
                    continue
                is_later = order.index(name) > order.index(other)
                if is_later or other.casefold() in name.casefold():
                    made[name] = other
                else:
                    made[other] = name
                break
        return made

    def are_related(self, one: str, other: str) -> bool:
        """Whether they are functions of one column, or one is the other cut into bands."""
        made, pair = self.made_from, self.sample[[one, other]].dropna()
        if made.get(one, one) == made.get(other, other):
            return True
        return _is_banded(pair[one], pair[other]) or _is_banded(pair[other], pair[one])

    def parts_of(self, name: str) -> list[str]:
        """The columns of which this one is a weighted sum, or a product or ratio."""
        others = [one for one in self.having("numbers") if one != name][:_MOST_COMPARED]
        if self.roles[name] != "numbers":
            return []
        rows = self.sample[[name, *others]].astype(float).dropna(subset=name).dropna(axis=1)
        for scale in (rows, rows.loc[:, (rows > 0).all()].apply(np.log)):
            scale = ((scale - scale.mean()) / scale.std()).dropna(axis=1)
            if name in scale and 1 < scale.shape[1] < len(scale) - _FEWEST_ROWS:
                x, y = scale.drop(columns=name), scale[name].to_numpy()
                weights = np.linalg.lstsq(x, y, rcond=1e-6)[0]
                if np.std(y - x.to_numpy() @ weights) < 1e-4:
                    return list(x.columns[abs(weights) > 1e-3])
        return []

    def survey_design(self) -> dict[str, str]:
        """The settings of a survey, if the table has its weights."""
        found = {
            str(_survey_key(name)): name for name in reversed(self.having("a survey's design"))
        }
        return found if "sampling_weights" in found else {}

    def _role(self, name: str) -> str:
        column = self.table[name]
        if name in self.doubts:
            return "in doubt"
        if _survey_key(name):
            return "a survey's design"
        found = role(column)
        is_many = column.nunique() >= FEWEST_GROUPS
        if found == "categories" and is_many and names_a_unit(name):
            return "groups"
        return "categories" if found == "groups" and not is_many else found


def is_named(name: str, vocabulary: Collection[str]) -> bool:
    """Whether the whole name is one of these words, in the singular or the plural."""
    joined = "".join(words(name))
    return joined in vocabulary or joined.removesuffix("s") in vocabulary


def _survey_key(name: str) -> str | None:
    joined = "".join(words(name))
    return next((key for key, pattern in _OF_A_SURVEY.items() if pattern.fullmatch(joined)), None)


def _is_transform(one: Floats, other: Floats) -> bool:
    """Whether one is a line in a logarithm or a power of the other, but for rounding."""
    known = np.isfinite(one) & np.isfinite(other)
    one, other = one[known], other[known]
    if min(len(np.unique(one)), len(np.unique(other))) < 4 or len(one) < _FEWEST_ROWS:
        return False
    with np.errstate(all="ignore"):
        if abs(np.corrcoef(one.argsort().argsort(), other.argsort().argsort())[0, 1]) < 0.9:
            return bool(abs(np.corrcoef(one**2, other)[0, 1]) > 0.99999)
        return any(
            abs(np.corrcoef(transform(x), y)[0, 1]) > 0.99999
            for x, y in ((one, other), (other, one))
            for transform in _TRANSFORMS
        )


def _is_banded(numbers: "pd.Series[Any]", bands: "pd.Series[Any]") -> bool:
    """Whether each band holds a stretch of the numbers, which ends where the next begins."""
    if numbers.dtype.kind not in "iuf" or not 1 < bands.nunique() < numbers.nunique():
        return False
    ranges = numbers.groupby(pd.factorize(bands)[0]).agg(["min", "max"]).sort_values("min")
    gaps = ranges["min"].to_numpy(float)[1:] - ranges["max"].to_numpy(float)[:-1]
    is_small = gaps <= max(numbers.std() / 3, 1 if (numbers % 1 == 0).all() else 0)
    has_rows = len(numbers) >= 2 * bands.nunique() + _FEWEST_ROWS
    return has_rows and bool((is_small & (gaps > 0)).all())
