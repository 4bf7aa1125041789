"""What the user should be told of a plan."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from conjura.core.errors import listing
from conjura.imputation.planning.deduction import contradictable
from conjura.imputation.planning.plan import ImputationPlan
from conjura.imputation.planning.variables import with_text_names


def _unused(names: list[str], is_public: bool) -> str:
    """A report may not name the columns that a study does not use."""
    if is_public:
        return f"{len(names):,} unused column{'s' * (len(names) > 1)}"
    return listing(names)


def notes(plan: ImputationPlan, is_public: bool = False) -> list[str]:
    """What was chosen without being asked for."""
    notes = []
    for reason in dict.fromkeys(plan.unused.values()):
        names = [name for name, its in plan.unused.items() if its == reason]
        listed = _unused(names, is_public)
        notes.append(f"Carried through, neither used nor filled: {listed} ({reason}).")
    if plan.screened:
        notes.append(
            f"There are too many columns for the rows, so {listing(plan.screened)} "
            "took only the most correlated as predictors. Choose others with `predictors`."
        )
    if weighed := [name for name in plan.order if name in plan.compatible]:
        notes.append(
            f"Draws of {listing(weighed)} were weighed by the likelihood of "
            f"{plan.settings.formula!r}, to keep its interactions and curves."
        )
    for name, variable in plan.layout.variables.items():
        asked = plan.settings.methods.get(name, plan.settings.method)
        if name in plan.blanks and asked == "normal" and variable.method == "pmm":
            notes.append(
                f"{name!r} was matched, not drawn from a normal: it is constant, "
                "or the formula takes it as categories or transforms it as the response."
            )
    return notes


def _never_together(plan: ImputationPlan) -> Iterator[tuple[str, str]]:
    for first, second in combinations(plan.order, 2):
        could_be = len(plan.blanks[first]) + len(plan.blanks[second]) >= plan.rows
        if could_be and np.isnan(plan.known[first][plan.observed[second]]).all():
            yield first, second


def warnings(plan: ImputationPlan, is_public: bool = False) -> list[str]:
    """Reasons to doubt the fills that are known before any is drawn."""
    warnings = [
        f"Derived column {name!r} is known in {rows:,} of the rows where the columns that it "
        "reads are not. It was left as it is, so those rows may not satisfy its expression."
        for name, rows in contradictable(plan.layout, plan.known).items()
    ]
    guessed = [name for name in plan.unused if name not in plan.settings.ignore]
    if left := [name for name in guessed if with_text_names(plan.table)[name].hasnans]:
        warnings.append(
            f"The blanks of {_unused(left, is_public)} were not filled, since identifiers, free "
            "text and dates are not imputed unasked. List such a column in `ignore`, or give it a "
            "`method`: pmm for dates, or logistic for text."
        )
    if apart := next(_never_together(plan), None):
        warnings.append(
            f"{listing(apart)} are never observed in the same row, so the data cannot show "
            "how they are related, and neither can the fills."
        )
    if scarce := [name for name in plan.order if len(plan.observed[name]) < 0.1 * plan.rows]:
        warnings.append(f"Over 90% of {listing(scarce)} is blank, so its fills rest on few rows.")
    return warnings
