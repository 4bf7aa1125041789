"""Numbers as a reader wants to see them."""

import math


def number(value: float, digits: int = 4) -> str:
    """`digits` significant digits, but never fewer than the whole part has; no `.00` if exact."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == round(value) and abs(value) < 1e4:
        return str(round(value))
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}" if abs(value) >= 1e4 else f"{value:.{decimals}f}"


def percent(share: float, decimals: int = 1) -> str:
    """A share as a percentage without trailing zeros: 0.95 is `95%`."""
    return f"{round(100 * share, decimals):g}%"


def count(n: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `15,000 rows`."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"
