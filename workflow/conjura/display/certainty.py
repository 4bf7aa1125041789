"""Estimates and chances, in the digits that their uncertainty supports."""

import math

from conjura.display.digits import number, percent


def telling(value: float, width: float) -> str:
    """At least three digits, and enough to tell apart the ends of an interval of this `width`."""
    if not (0 < abs(value) < math.inf and 0 < width < math.inf):
        return number(value, 3)
    magnitude = math.floor(math.log10(abs(value))) - math.floor(math.log10(width))
    return number(value, min(max(3, magnitude + 2), 15))


def with_interval(centre: float, lower: float, upper: float, level: float) -> str:
    return f"{number(centre)} ({percent(level)} interval {number(lower)} to {number(upper)})"


def chance(probability: float) -> str:
    """A percentage that is never rounded to certainty."""
    if probability > 0.999:
        return "over 99.9%"
    return "under 0.1%" if probability < 0.001 else percent(probability)
