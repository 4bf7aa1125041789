"""What a check of the model reports."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

ALARM = 0.002
"""Each test's chance of a false alarm. All together stay near 1 in 100."""


@dataclass(frozen=True)
class Verdict:
    check: str
    passed: bool
    finding: str
    p_value: float = math.nan
    """Allowing for the number of places that the check looked in."""
    size: float = 0.5
    """Roughly how far the fault moves an estimate or a limit, in posterior sds."""
    follows: tuple[str, ...] = ()
    """The checks whose faults would cause this one."""


def bonferroni(p_value: float, tests: int) -> float:
    """The bound on the least of several p-values."""
    return min(1.0, float(p_value) * tests)


def weightiest_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The faults by their size, then their symptoms, then the checks that passed."""
    verdicts = list(verdicts)
    causes = faults(verdicts)
    return causes + sorted((one for one in verdicts if one not in causes), key=lambda v: v.passed)


def faults(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The failed checks that no other failed check explains, the largest first."""
    failed = {one.check for one in verdicts if not one.passed}
    causes = (one for one in verdicts if not (one.passed or failed & {*one.follows}))
    return sorted(causes, key=lambda one: -one.size)


def verdict_table(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    fields = ("passed", "p_value", "finding")
    columns = {field: [getattr(one, field) for one in verdicts] for field in fields}
    return pd.DataFrame(columns, pd.Index([one.check for one in verdicts], name="check"))
