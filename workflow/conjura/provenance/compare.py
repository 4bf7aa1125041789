"""Which numbers of a table moved between two builds."""

import csv
import math
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

TOLERANCE = 1e-6


def moved_cells(before: Path, after: Path, tolerance: float = TOLERANCE) -> Iterator[str]:
    """Each cell that differs by more than `tolerance` times the larger of its two values.

    A number that is zero but for rounding has no digits to keep, so a difference below
    `tolerance`² times the largest number in its column does not count.
    """
    (header, *old), (new_header, *new) = _rows(before), _rows(after)
    if header != new_header or len(old) != len(new):
        yield f"{len(old)} rows of {', '.join(header)} became {len(new)} of {', '.join(new_header)}"
        return
    scales = [
        max((abs(value) for value in map(_number, column) if math.isfinite(value)), default=0)
        for column in zip_longest(*old, fillvalue="")
    ]
    for line, (was, now) in enumerate(zip(old, new, strict=True), start=2):
        for name, scale, a, b in zip(header, scales, was, now, strict=False):
            floor = tolerance**2 * scale
            is_close = math.isclose(_number(a), _number(b), rel_tol=tolerance, abs_tol=floor)
            if a != b and not is_close:
                yield f"line {line} ({was[0]}), {name}: {a} became {b}"


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as stream:
        return list(csv.reader(stream)) or [[]]


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan
