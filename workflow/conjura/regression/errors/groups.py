"""Find the columns that group a table's rows: codes within which the residuals are alike."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.design.levels import factorize

FEWEST_GROUPS = 10
_FEWEST_EFFECTIVE = 6  # groups, counted as 1 / Σ share²
_FEWEST_ASSIGNED = 4  # where a predictor is a trait of the groups, so that the stakes are high
_MOST_LEVELS = 0.8  # of the rows
_MOST_SINGLES = 0.35  # of the levels; the values of a measure repeat only now and then
_ALARM = 0.007  # the chance of finding a group where there is none, for each of two tests
_LENIENT_ALARM = 0.06
_MOST_PREDICTORS = 20
_FIRST_ROWS, _MANY_ROWS = 100, 100_000
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|code|nr|no|key)s?([\W_]|$))|[a-z]I[Dd]$")
_MEASURE = re.compile(r"(?i)(^|[\W_])(age|years|hours|hrs)(?![a-z])")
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
    found: dict[tuple[int, str, int], tuple[Grouping, float]] = {}
    profiles = [residuals] if response is None else [residuals, response]
    for name, codes in _candidates(table, passed_over):
        # Blanks could make the other rows look alike, so they are no part of the evidence.
        given = codes >= 0 if codes.min() < 0 else slice(None)
        rows, inner, e = table[given], codes[given], residuals[given]
        others = [one for one in predictors if one != name][:_MOST_PREDICTORS]
        p_value, alarm = _alike(inner, e), _ALARM
        if is_few := inner.max() + 1 < FEWEST_GROUPS or _effective(inner) < _FEWEST_EFFECTIVE:
            if name in terms or not _are_assigned(rows, name, inner, others):
                continue
            alarm = _LENIENT_ALARM
        elif _ALARM**2 < p_value < _LENIENT_ALARM and _has_group_level(inner, rows, others):
            alarm = _LENIENT_ALARM
        elif p_value > _ALARM**2 and (name in terms or len(table) <= _MANY_ROWS):
            p_value = min(p_value, _slopes_differ(inner, e, rows, others))
        smooth = [profile[given] for profile in profiles]
        if is_few or not _is_measure(rows, name, inner, smooth, others, is_found=p_value < alarm):
            # A name and a number for the same groups are one test.
            key = int(inner.max()), f"{np.square(np.bincount(inner, e)).sum():.8g}", len(inner)
            found.setdefault(key, (Grouping(name, with_blanks_apart(codes), p_value), alarm))
    kept = [
        replace(one, p_value=one.p_value * len(found))
        for one, alarm in found.values()
        if one.p_value * len(found) < alarm
    ]
    return sorted(kept, key=lambda one: one.p_value)


def with_blanks_apart(codes: Integers) -> Integers:
    """With each blank, whose code is -1, as a group of its own after the others."""
    is_blank = codes < 0
    return np.where(is_blank, codes.max() + is_blank.cumsum(), codes) if is_blank.any() else codes


def _candidates(
    table: pd.DataFrame, passed_over: Collection[str]
) -> Iterator[tuple[str, Integers]]:
    """Columns whose levels have rows to share, and of which no one or two hold most of them."""
    for name in table.columns.drop_duplicates(keep=False):
        if not isinstance(name, str) or name in passed_over or _is_fractional(table[name]):
            continue
        try:
            codes, levels = pd.factorize(table[name])
            if not _FEWEST_ASSIGNED <= len(levels) <= _MOST_LEVELS * (codes >= 0).sum():
                continue
            codes = np.append(factorize(pd.Series(levels))[0], -1)[codes]  # only now worth sorting
        except (DataError, TypeError):  # lists, say
            continue
        if _effective(codes[codes >= 0]) > _FEWEST_ASSIGNED - 0.5 and (codes >= 0).mean() > 0.5:
            yield name, codes


def _effective(codes: Integers) -> float:
    shares = np.bincount(codes) / len(codes)
    return float(1 / (shares @ shares))


def _are_assigned(table: pd.DataFrame, name: str, codes: Integers, predictors: list[str]) -> bool:
    """Whether these few groups each have one value of a predictor, as in a cluster trial.

    If the groups have an order, that predictor could be a mere cut through a measure.
    """
    traits = [steps[steps != 0] for steps in _steps(table[predictors], codes) if steps.any()]
    if not traits or (_has_order(table[name]) and _MEASURE.search(name)):
        return False
    is_code = not _has_order(table[name]) or bool(_IDENTIFIER.search(name))
    is_balanced = not np.ptp(np.bincount(codes))
    return is_code or is_balanced or any(np.count_nonzero(np.diff(one)) >= 2 for one in traits)


def _numbers(column: "pd.Series[Any]") -> Floats:
    if is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return factorize(column)[0].astype(float)


def _has_group_level(codes: Integers, table: pd.DataFrame, predictors: Sequence[str]) -> bool:
    """Whether a predictor varies mostly between groups, so that a slight likeness matters."""
    sizes = np.bincount(codes)
    for name in predictors:
        values = _numbers(table[name])
        centred = values - values.mean()
        within = centred @ centred - np.square(np.bincount(codes, centred)) @ (1 / sizes)
        if within / (len(codes) - len(sizes)) < 0.5 * centred.var():
            return True
    return False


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
        values = _numbers(table[name])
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


def _is_measure(
    table: pd.DataFrame,
    name: str,
    codes: Integers,
    profiles: Sequence[Floats],
    predictors: Sequence[str],
    *,
    is_found: bool,
) -> bool:
    """Whether the column measures something, as an age does, and is no code.

    Neighbouring values of a measure have like responses or predictors, or are about as common.
    Or it is a predictor in other units.
    """
    if not _has_order(table[name].iloc[_members(codes)]) or _IDENTIFIER.search(name):
        return False
    if _MEASURE.search(name):
        return True
    sizes = np.bincount(codes)
    is_smooth = _neighbours_alike(np.sqrt(sizes), np.ones(len(sizes))) or any(
        _neighbours_alike(np.bincount(codes, profile) / sizes, sizes) for profile in profiles
    )
    is_smooth = is_smooth or bool(np.mean(sizes == 1) > _MOST_SINGLES)
    if not is_found:
        return is_smooth
    numeric = table[[one for one in predictors if is_numeric_dtype(table[one])]]
    if any(abs(steps.sum()) == len(sizes) - 1 for steps in _steps(numeric, codes)):
        return True
    for values in map(_numbers, (numeric[one] for one in numeric)):
        means = np.bincount(codes, values) / sizes
        # A trait of the groups, such as a treatment, may be why their codes are in that order.
        is_smooth = is_smooth or (
            _neighbours_alike(means, sizes) and not np.allclose(means[codes], values)
        )
    # Only a code has traits that jump about: what a measure decides, such as its square, is smooth.
    traits = _steps(table.drop(columns=name), codes)
    return is_smooth and not any(np.count_nonzero(np.diff(one[one != 0])) >= 3 for one in traits)


def _has_order(values: "pd.Series[Any]") -> bool:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Series(values.cat.remove_unused_categories().cat.categories)
    if is_numeric_dtype(values) or isinstance(values.dtype, pd.IntervalDtype):
        return True
    return values.dtype.kind != "M" and all(_BAND.match(str(one)) for one in values)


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


def _members(codes: Integers) -> Integers:
    """One row of each group."""
    members = np.empty(codes.max() + 1, dtype=int)
    members[codes] = np.arange(len(codes))
    return members


def _steps(table: pd.DataFrame, codes: Integers) -> Iterator[Floats]:
    """For each column that is constant within groups, the sign of each change between them."""
    members, first = _members(codes), np.arange(min(len(codes), _FIRST_ROWS))
    pairs = np.append(first, members[codes[first]])
    for _, column in table.items():
        # Most columns are seen to vary within groups in their first rows.
        own, partners = np.split(_ranks(column.iloc[pairs]), 2)
        if not np.array_equal(own, partners, equal_nan=True):
            continue
        values = _ranks(column)
        by_group = values[members]
        if np.array_equal(by_group[codes], values, equal_nan=True):
            yield np.sign(np.diff(by_group[~np.isnan(by_group)]))


def _ranks(column: "pd.Series[Any]") -> Floats:
    """Numbers in the order of any column's values."""
    return _numbers(column if is_numeric_dtype(column) else column.astype(str))
