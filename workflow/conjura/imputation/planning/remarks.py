"""What the user should be told of a plan."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from conjura.core.errors import listing
from conjura.imputation.planning.deduction import contradictable
from conjura.imputation.planning.plan import ImputationPlan
from conjura.imputation.planning.variables import with_text_names
from conjura.imputation.settings import UNMATCHED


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
    notes += [*_rule_notes(plan), *plan.pattern_notes, *_group_notes(plan)]
    if plan.screened:
        notes.append(
            f"There are too many columns for the rows, so {listing(plan.screened)} "
            "took only the most correlated as predictors. Choose others with `predictors`."
        )
    if weighed := [name for name in plan.order if name in plan.compatible]:
        notes.append(
            f"Draws of {listing(weighed)} were weighed by the likelihood of "
            f"{plan.settings.formula!r}, so that they agree with that model."
        )
    for name, variable in plan.layout.variables.items():
        asked = plan.settings.methods.get(name, plan.settings.method)
        if name in plan.blanks and asked in UNMATCHED and variable.method == "pmm":
            notes.append(
                f"{name!r} was matched, not drawn by {asked}: it is constant, "
                "or the formula takes it as categories or transforms it as the response."
            )
    return notes


def _rule_notes(plan: ImputationPlan) -> Iterator[str]:
    for name, rule in plan.layout.rules.items():
        elsewhere = "blank"
        if rule.otherwise is not None:
            (value,) = plan.layout.variables[name].decode(np.array([rule.otherwise]))
            elsewhere = f"{value:g}" if isinstance(value, float) else repr(str(value))
        if rule.is_found:
            yield (
                f"{name!r} is always {elsewhere} unless {rule.condition}, so it was imputed only "
                "there. To impute it in every row, set its `where` to true."
            )
        else:
            yield f"{name!r} was imputed where {rule.condition}, and is {elsewhere} elsewhere."


def _group_notes(plan: ImputationPlan) -> Iterator[str]:
    structure, incomplete = plan.structure, [name for name in plan.given if plan.missing[name]]
    for grouping in structure.groupings.values():
        own = [name for name in incomplete if grouping.name in structure.of(name)]
        constant = [name for name in own if name in structure.constant_within]
        varying, is_found = [n for n in own if n not in constant], grouping.name in structure.found
        sentences = {
            f"{grouping.name!r} {'was found to make' if is_found else 'makes'} "
            f"{grouping.count:,} groups of rows.": True,
            f"Imputed from multilevel models: {listing(varying)}.": varying,
            f"Constant within groups, and imputed once for each: {listing(constant)}.": constant,
            f"To overrule this, give `cluster`, or list {grouping.name!r} in `ignore`.": is_found,
        }
        if own:
            yield " ".join(sentence for sentence, is_said in sentences.items() if is_said)


def _broken_rules(plan: ImputationPlan) -> Iterator[str]:
    for name, rule in plan.layout.rules.items():
        is_settled, applies = plan.layout.settled(name, plan.known)
        values = plan.given[name][is_settled & ~applies]
        if count := int((~np.isnan(values) & (values != rule.otherwise)).sum()):
            yield (
                f"{name!r} has a value in {count:,} of the rows where {rule.condition} is not "
                "true. Those cells were left as they are, and its model did not use them."
            )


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
    warnings += [*_broken_rules(plan), *plan.pattern_warnings]
    keys = {name for one in plan.structure.groupings.values() for name in one.columns}
    if blank := sorted(
        n for n in keys - plan.given.keys() if with_text_names(plan.table)[n].hasnans
    ):
        warnings.append(
            f"The blanks of {listing(blank)} were not filled, since it groups the rows. "
            "Each such row was taken for a group of its own."
        )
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
