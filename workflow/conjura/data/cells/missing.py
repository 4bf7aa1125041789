"""The marks and codes that stand for a missing value."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers, Mask

MARKS = frozenset(
    ["NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "#N/A", r"\N", "?"]
)
"""Missing in any column."""

WEAK_MARK = (
    r"(?i)^([-–—.*?_:]+|n\.?/?[ad]\.?|nan|null|missing|\(blank\)|\.[a-z]"
    r"|#(n/a|div/0!|value!|ref!|num!|name\?|null!))$"
)
"""Missing among numbers or dates; among words, "-" may well be a category."""

NOTHING = r"^(?i:none|nil)$"
"""Missing among dates; among numbers it may as well mean 0."""

_NINES = re.compile(r"-?(9+[7-9]|99+[56]|8{2,}|7{2,}|6{3,})(\.9+)?|-[7-9](\.9+)?|-?3276[78]|65535")
_ROUND = re.compile(r"-[1-9]00+|-1")
_FILLS = re.compile(r"-?(1|9\.9\d*|3\.40282\d*)e\+[23]\d")  # of netCDF and raster files
_MOST_CODES = 4
_FEW_VALUES = 10
_SAMPLE = 4_000


def numeric_codes(codes: Collection[str]) -> list[float]:
    """Those of `codes` that are numbers, so that -200 matches -200.0 too."""
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(re.sub(r",(?=\d\d?$)", ".", code)))
    return numbers


def are_coded(dates: "pd.Series[Any]", codes: Collection[str]) -> Mask:
    """Which of the dates are among `codes`, such as 1900-01-01."""
    days = [code for code in codes if re.match(r"\d{4}-", code)]
    coded = pd.to_datetime(days, format="ISO8601", errors="coerce", utc=True).dropna()
    return np.asarray(dates.dt.tz_localize(None).isin(coded.tz_localize(None)))


def far_codes(values: Floats, keep: Collection[float]) -> list[float]:
    """The values at either end that look like codes, are repeated, and lie far from the rest."""
    if not _may_hold_codes(values):
        return []
    distinct, counts = _finite_counts(values)
    low, high = _codes_at_start(distinct), _codes_at_start(distinct[::-1])
    found: list[float] = []
    for step, most, at_other_end in ((1, low, high), (-1, high, low)):
        ordered, times = distinct[::step], counts[::step]
        for size in range(most, 0, -1):
            rest = ordered[size : len(ordered) - at_other_end]
            is_repeated = times[:size].max() > 1 or _counts_once(ordered[0], rest)
            is_apart = _is_far(ordered[size - 1], rest) and not _is_price(ordered[size - 1], rest)
            if (is_repeated and is_apart) or (size == 1 and _is_heaped(ordered[0], times)):
                found += ordered[:size].tolist()
                break
    return [code for code in found if code not in keep]


def _may_hold_codes(values: Floats) -> bool:
    """Spares most columns a sort: a value near a sample is nearer still to the whole."""
    if not len(values):
        return False
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if not any(np.isinf(end) or _is_code(end) for end in (low, high)):
        return False
    if _is_long_negative_code(low):
        return True
    inner = _finite_counts(values[:: len(values) // _SAMPLE + 1])[0][_MOST_CODES:-_MOST_CODES]
    return len(inner) <= _FEW_VALUES or _is_far(low, inner) or _is_far(high, inner[::-1])


def _finite_counts(values: Floats) -> tuple[Floats, Integers]:
    distinct, counts = np.unique(values, return_counts=True)
    is_finite = np.isfinite(distinct)
    return distinct[is_finite].astype(float), counts[is_finite]


def written(code: float) -> str:
    return f"{code:.15g}"


def _is_code(value: float) -> bool:
    text = f"{value:.7g}" if abs(value) < 1e6 else written(value)  # files may hold 32-bit floats
    return any(form.fullmatch(text) for form in (_NINES, _ROUND, _FILLS))


def _is_long_negative_code(value: float) -> bool:
    return written(value).startswith("-999")


def _counts_once(code: float, rest: Floats) -> bool:
    """No measurement is -999 by chance, and few are all nines and remote from every other."""
    is_remote = len(rest) > 2 and (code < 0 <= rest[0] or abs(code - rest[0]) > 2 * np.ptp(rest))
    is_nines = bool(re.fullmatch(r"-?9{2,}(\.9+)?|-9", written(code)))
    return _is_long_negative_code(code) or bool(is_nines and is_remote)


def _codes_at_start(ordered: Floats) -> int:
    ends = ordered[:_MOST_CODES]
    if len(ends) and 0 < ends[0] < 97:  # 77 and 88 are codes only in the company of a larger one
        return 0
    return next((at for at, value in enumerate(ends) if not _is_code(value)), len(ends))


def _is_heaped(code: float, times: Integers) -> bool:
    """-999 need not be far from the next values if it is far commoner than they are."""
    return _is_long_negative_code(code) and bool(times[0] > 3 * times[1:_FEW_VALUES].max(initial=1))


def _is_price(code: float, rest: Floats) -> bool:
    """Beside 199, 249 and 399, the value 999 is one more price."""
    nearest = rest[:_FEW_VALUES]
    return code > 0 and len(nearest) > 2 and all(written(value)[-1] == "9" for value in nearest)


def _is_far(code: float, rest: Floats) -> bool:
    """Whether `code` stands apart from `rest`, whose distinct values run away from it."""
    if len(rest) < 2:
        return len(rest) == 1 and _is_long_negative_code(code)
    is_varied = len(rest) > _FEW_VALUES
    if code < 0 <= rest[0] and code < rest[-1]:  # the only negative value of the column
        if code == -1:
            return is_varied and bool(rest[0] >= 10)
        if is_varied or _NINES.fullmatch(written(code)):
            return True
    return code != -1 and bool(abs(code - rest[0]) > np.ptp(rest) * (0.5 if is_varied else 2))
