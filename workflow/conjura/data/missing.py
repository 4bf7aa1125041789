"""The marks and codes that stand for a missing value."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from conjura.arrays import Floats

MARKS = frozenset(
    ["NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "#N/A", r"\N", "?"]
)
"""Missing in any column."""

WEAK_MARK = (
    r"(?i)^([-–—.*?_:]+|n\.?/?[ad]\.?|nan|null|none|nil|missing|\(blank\)|\.[a-z]"
    r"|#(n/a|div/0!|value!|ref!|num!|name\?|null!))$"
)
"""Missing among numbers or dates; among words, "None" or "-" may well be a category."""

_NINES = re.compile(r"-?(9+[7-9]|99+[56]|8{2,}|7{2,}|6{3,})(\.9+)?|-[7-9](\.9+)?|-?3276[78]|65535")
_ROUND = re.compile(r"-[1-9]00+|-1")
_MOST_CODES = 4
_FEW_VALUES = 10


def numeric_codes(codes: Collection[str]) -> list[float]:
    """Those of `codes` that are numbers, so that -200 matches -200.0 too."""
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(re.sub(r",(?=\d\d?$)", ".", code)))
    return numbers


def far_codes(values: Floats, keep: Collection[float]) -> list[float]:
    """The values at either end that look like codes, are repeated, and lie far from the rest."""
    if not len(values) or not any(_is_code(end.reduce(values)) for end in (np.fmin, np.fmax)):
        return []
    distinct, counts = np.unique(values[np.isfinite(values)].astype(float), return_counts=True)
    low, high = _codes_at_start(distinct), _codes_at_start(distinct[::-1])
    found: list[float] = []
    for step, most, at_other_end in ((1, low, high), (-1, high, low)):
        ordered, times = distinct[::step], counts[::step]
        for size in range(most, 0, -1):
            rest = ordered[size : len(ordered) - at_other_end]
            # No measurement is -999 by chance, so that code counts even once.
            is_repeated = times[:size].max() > 1 or _is_long_negative_code(ordered[0])
            if is_repeated and _is_far(ordered[size - 1], rest):
                found += ordered[:size].tolist()
                break
    return [code for code in found if code not in keep]


def written(code: float) -> str:
    return f"{code:.15g}"


def _is_code(value: float) -> bool:
    text = f"{value:.7g}" if abs(value) < 1e6 else written(value)  # files may hold 32-bit floats
    return bool(_NINES.fullmatch(text) or _ROUND.fullmatch(text))


def _is_long_negative_code(value: float) -> bool:
    return written(value).startswith("-999")


def _codes_at_start(ordered: Floats) -> int:
    ends = ordered[:_MOST_CODES]
    if len(ends) and 0 < ends[0] < 97:  # 77 and 88 are codes only in the company of a larger one
        return 0
    return next((at for at, value in enumerate(ends) if not _is_code(value)), len(ends))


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
