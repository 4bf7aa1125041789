"""Find the columns that group a table's rows: codes within which the residuals are alike."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.design.levels import factorize

FEWEST_GROUPS = 10
_ALARM = 0.01  # the chance of finding a group where there is none, for each of two tests
_MOST_SLOPES = 20
_MANY_ROWS = 100_000
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|code|nr|no|key)s?([\W_]|$))|[a-z]I[Dd]$")
_BAND = re.compile(r"[\[(<>≤≥]|\d+(\.\d+)?\s*(\+|$|[-–]\s*\d|to\s)")


@dataclass(frozen=True)
class Grouping:
    column: str
    codes: Integers
    """From 0, in the order of the levels. A row with a blank is a group of its own."""
    p_value: float
    """Of the evidence that rows are alike within groups, allowing for the columns tried."""

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


def find_groups(
    table: pd.DataFrame,
    residuals: Floats,
    *,
    response: Floats | None = None,
    passed_over: Collection[str] = (),
    terms: Collection[str] = (),
    predictors: Sequence[str] = (),
) -> list[Grouping]:
    """The columns whose groups have like residuals, beyond chance; the surest first.

    `passed_over` holds the response and the numeric terms. Groups that are `terms` have residuals
    that sum to zero, so there the evidence is that their slopes on the `predictors` differ.
    """
    candidates = []
    for name, codes in _candidates(table, passed_over):
        p_value = _alike(codes, residuals)
        if p_value > _ALARM**2 and (name in terms or len(table) <= _MANY_ROWS):
            others = [one for one in predictors if one != name][:_MOST_SLOPES]
            p_value = min(p_value, _slopes_differ(codes, residuals, table, others))
        candidates.append(Grouping(name, codes, p_value))
    profiles = [residuals] if response is None else [residuals, response]
    # A measure is no rival for the evidence, so the cheap signs of one are sought in every column.
    codes_only = [one for one in candidates if not _is_measure(table, one, profiles)]
    distinct = {(one.count, f"{one.p_value:.6g}"): one for one in reversed(codes_only)}
    found = [
        Grouping(one.column, one.codes, one.p_value * len(distinct)) for one in distinct.values()
    ]
    return sorted((one for one in found if one.p_value < _ALARM), key=lambda one: one.p_value)


def _candidates(
    table: pd.DataFrame, passed_over: Collection[str]
) -> Iterator[tuple[str, Integers]]:
    for name in table.columns.drop_duplicates(keep=False):
        if not isinstance(name, str) or name in passed_over or _is_fractional(table[name]):
            continue
        try:
            if table[name].nunique() not in range(FEWEST_GROUPS, int(0.8 * len(table)) + 1):
                continue
        except TypeError:  # lists, say
            continue
        codes, levels = factorize(table[name])
        is_blank = codes < 0
        codes[is_blank] = len(levels) + np.arange(is_blank.sum())
        if codes.max() < 0.8 * len(table):
            yield name, codes


def _is_fractional(values: "pd.Series[Any]") -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "bcm"
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    with np.errstate(invalid="ignore"):
        return any((part % 1 > 0).any() for part in (numbers[:100], numbers))


def _alike(codes: Integers, residuals: Floats) -> float:
    """The p-value of the groups' means, by the likelihood ratio for a random intercept."""
    sizes, sums = np.bincount(codes), np.bincount(codes, residuals - residuals.mean())
    total = residuals.var() * len(codes)
    ratios = np.geomspace(0.1 / sizes.max(), 100, 30)[:, None]  # of the two variances
    # Groups of one size count alike, which makes a million of them as quick as a few.
    counts, squares = np.bincount(sizes), np.bincount(sizes, sums**2)
    size = np.flatnonzero(counts)
    left = 1 - (ratios / (1 + ratios * size)) @ squares[size] / max(total, 1e-300)
    deviance = (
        len(codes) * np.log(np.maximum(left, 1e-300)) + np.log1p(ratios * size) @ counts[size]
    )
    return float(special.ndtr(-np.sqrt(max(-deviance.min(), 0))))


def _slopes_differ(
    codes: Integers, residuals: Floats, table: pd.DataFrame, predictors: Sequence[str]
) -> float:
    """Whether the scores e · x add up within groups more than they would with random signs."""
    sizes = np.bincount(codes)

    def centred(values: Floats) -> Floats:
        return np.asarray(values - (np.bincount(codes, values) / sizes)[codes])

    within, p_values = centred(residuals), []
    for name in predictors:
        column = table[name]
        values = column.to_numpy(dtype=float) if is_numeric_dtype(column) else factorize(column)[0]
        x = centred(values - values.mean())
        if not np.abs(x).max() > 1e-9 * np.ptp(values):
            continue
        scores = within * x / np.abs(x).max()
        squares = np.square(scores) * (sizes / np.maximum(sizes - 1, 1))[codes]
        variances = np.bincount(codes, squares)
        if (overlap := variances @ variances - squares @ squares) > 0:
            df = variances.sum() ** 2 / overlap
            ratio = np.square(np.bincount(codes, scores)).sum() / variances.sum()
            p_values.append(float(special.chdtrc(df, df * ratio)))
    return min(p_values, default=1.0) * max(len(p_values), 1)


def _is_measure(table: pd.DataFrame, grouping: Grouping, profiles: Sequence[Floats]) -> bool:
    """Whether the column measures something, as an age does, and is no code.

    Neighbouring values of a measure have like responses, or are about as common as each other.
    """
    values = table[grouping.column]
    if not _has_order(values) or _IDENTIFIER.search(grouping.column):
        return False
    is_given = values.notna().to_numpy()
    codes = grouping.codes[is_given]
    sizes = np.bincount(codes)
    is_smooth = _neighbours_alike(np.sqrt(sizes), np.ones(len(sizes))) or any(
        _neighbours_alike(np.bincount(codes, profile[is_given]) / sizes, sizes)
        for profile in profiles
    )
    if not is_smooth or grouping.p_value >= _ALARM:
        return is_smooth
    return not _has_traits(table[is_given].drop(columns=grouping.column), codes)


def _has_order(values: "pd.Series[Any]") -> bool:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Series(values.cat.remove_unused_categories().cat.categories)
    if is_numeric_dtype(values) or isinstance(values.dtype, pd.IntervalDtype):
        return True
    return values.dtype.kind != "M" and all(
        _BAND.match(str(one)) for one in values.dropna().unique()
    )


def _neighbours_alike(means: Floats, sizes: Floats | Integers) -> bool:
    """By their correlation, or by a smooth trend: each has power where the other lacks it."""
    root = np.sqrt(np.minimum(sizes, 2 * np.median(sizes)))
    z = root * (means - np.average(means, weights=root**2))
    if not z @ z > 1e-12 * np.square(root * means).sum() + 1e-20:
        return False
    count = len(z)
    neighbours = 1 - np.square(np.diff(z)).sum() / (2 * z @ z)
    waves = root[:, None] * np.cos(np.outer((np.arange(count) + 0.5) / count, np.pi * np.arange(4)))
    trend = 1 - np.square(z - waves @ np.linalg.lstsq(waves, z)[0]).sum() / (z @ z)
    p_trend = special.betaincc(1.5, (count - 4) / 2, np.clip(trend, 0, 1))
    return bool(neighbours > max(0.3, 2.3 / count**0.5) or (trend > 0.2 and p_trend < 0.01))


def _has_traits(others: pd.DataFrame, codes: Integers) -> bool:
    """Whether another column is constant within groups and jumps about between them.

    Only a code has such a column: one that a measure decides, such as its square, runs smoothly.
    """
    firsts = np.unique(codes, return_index=True)[1]
    for _, column in others.items():
        values = column.to_numpy(dtype=float, na_value=np.nan) if is_numeric_dtype(column) else None
        if values is None:
            values = pd.factorize(column.astype(str))[0].astype(float)
        by_group = values[firsts]
        if np.array_equal(by_group[codes], values, equal_nan=True):
            steps = np.sign(np.diff(by_group[~np.isnan(by_group)]))
            if np.count_nonzero(np.diff(steps[steps != 0])) >= 3:
                return True
    return False
