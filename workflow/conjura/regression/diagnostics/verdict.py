"""What a check of the model reports."""

import math
from dataclasses import dataclass

ALARM = 0.002
"""Each test's chance of a false alarm. All together stay near 1 in 100."""


@dataclass(frozen=True)
class Verdict:
    check: str
    passed: bool
    finding: str
    p_value: float = math.nan
    """Allowing for the number of places that the check looked in."""


def bonferroni(p_value: float, tests: int) -> float:
    """Bonferroni's bound on the least of several p-values."""
    return min(1.0, float(p_value) * tests)
