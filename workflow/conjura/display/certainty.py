"""Estimates and chances, in the digits that their uncertainty supports."""

import math

from conjura.display.digits import number, percent
from conjura.display.labels import with_unit

_MOST_DIGITS = 15


def telling(value: float, width: float) -> str:
    """At least three digits, and enough to tell apart the ends of an interval of this `width`."""
    if not (0 < abs(value) < math.inf and 0 < width < math.inf):
        return number(value, 3)
    magnitude = math.floor(math.log10(abs(value))) - math.floor(math.log10(width))
    return number(value, min(max(3, magnitude + 2), _MOST_DIGITS))


def margin_of(centre: float, lower: float, upper: float) -> float:
    """The shorter arm of an interval, or half its width if the centre is not well within it."""
    arm, half = min(centre - lower, upper - centre), (upper - lower) / 2
    return arm if arm > 0 and (arm > half / 1000 or math.isinf(half)) else half


def to_margin(value: float, margin: float, *, limit: bool = False) -> str:
    """`value` rounded at the second significant digit of its margin of error.

    A `limit` of an interval is never rounded to zero, as its side of zero is what a reader asks.
    """
    if not (math.isfinite(value) and abs(value) * 10.0**-_MOST_DIGITS < margin < math.inf):
        return number(value)
    decimals = 1 - int(f"{margin:.1e}".partition("e")[2])
    if limit and round(value, decimals) == 0 and abs(value) > margin * 1e-6:
        return number(value, 1)
    rounded = round(value, decimals)
    if not -12 < decimals <= 7 or abs(value) >= 1e12:
        digits = decimals + math.floor(math.log10(abs(rounded))) if rounded else 0
        return f"{rounded:.{max(digits, 0)}e}" if rounded else "0"
    return f"{rounded:z{',' if abs(rounded) >= 1e4 else ''}.{max(decimals, 0)}f}"


def rounded_interval(centre: float, lower: float, upper: float) -> tuple[str, str, str]:
    """An estimate and its limits, as the report's tables round them."""
    margin = margin_of(centre, lower, upper)
    low, high = (to_margin(end, margin, limit=True) for end in (lower, upper))
    return to_margin(centre, margin), low, high


def with_interval(centre: float, lower: float, upper: float, level: float, unit: str = "") -> str:
    """`10.6 °C (95% interval 5.6 to 15.5)`."""
    middle, low, high = rounded_interval(centre, lower, upper)
    return f"{with_unit(middle, unit)} ({percent(level)} interval {low} to {high})"


def chance(probability: float) -> str:
    """A percentage that is never rounded to certainty."""
    if probability > 0.999:
        return "over 99.9%"
    return "under 0.1%" if probability < 0.001 else percent(probability)
