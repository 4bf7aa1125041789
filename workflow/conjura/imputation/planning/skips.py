"""Questions that do not apply: the rules that were given, and the plain ones that the data show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

import numpy as np
from scipy import special

from conjura.core.arrays import Integers, Mask
from conjura.core.errors import DataError, SettingsError, listing
from conjura.core.expressions import quote_name
from conjura.core.scalars import as_cell
from conjura.imputation.planning.deduction import settle
from conjura.imputation.planning.layout import PredictorLayout, SkipRule, Values
from conjura.imputation.planning.variables import ModelVariable
from conjura.imputation.settings import Imputing

_MOST_LEVELS = 6
_CHANCE = 1e-6
_AS_A_SITE = ", as for a site or a wave that did not take the measure"
# Words for where and when the data were collected, and for whether they were.
_OF_THE_DESIGN = re.compile(
    r"(site|cent(er|re)|clinic|hospital|ward|school|lab|laborator(y|ies)|facility|plant|station|"
    r"study|trial|cohort|sample|source|dataset|survey|batch|machine|device|interviewer|cluster|"
    r"countr(y|ies)|region|state|province|district|county|city|town|village|area|location|place|"
    r"wave|visit|round|cycle|sweep|phase|period|session|occasion|time|timepoint|year|yr|quarter|"
    r"month|week|day|season|version|form|id|"
    r"missing|miss|dropout|dropped|responded|measured|observed)s?"
)
# After one of these, such a word is part of a question, as in worked_last_week or full_time.
_OF_A_QUESTION = re.compile(r"(last|past|this|next|per|in|at|to|full|part|ever|any|own|has|had)")


@dataclass(frozen=True)
class _Pattern:
    """`column` is always blank, or always zero, where `decider` has an `excluded` value."""

    column: str
    decider: str
    excluded: list[Any]
    levels: list[Any]
    is_at_level: Mask
    is_seen: Mask
    """The rows that bear on it."""
    is_hit: Mask
    """Those that are blank, or zero."""
    otherwise: float | None

    def log_chance(self, among: Mask) -> float:
        """That of so many rows, taken at random, all being hits."""
        seen = self.is_seen & among
        rows, hits, drawn = seen.sum(), (seen & self.is_hit).sum(), (seen & self.is_at_level).sum()
        ways = special.gammaln(np.array([hits, rows - drawn, hits - drawn, rows]) + 1)
        return float(ways @ [1, 1, -1, -1])

    @property
    def condition(self) -> str:
        others = [one for one in self.levels if one not in self.excluded]
        name = quote_name(self.decider)
        if len(others) == 1:
            return f"{name} == {others[0]!r}"
        return (
            f"{name} != {self.excluded[0]!r}" if len(self.excluded) == 1 else f"{name} in {others}"
        )


def with_rules(
    layout: PredictorLayout, given: Values, settings: Imputing, groupings: set[str]
) -> tuple[PredictorLayout, list[str], list[str]]:
    """The layout with its rules; and notes and warnings on patterns that were not made rules."""
    rules = {name: SkipRule(text) for name, text in settings.conditions().items()}
    layout, imputed, doubted = replace(layout, rules=rules), [], []
    patterns, tried = _patterns(layout, given, settings)
    chosen: dict[str, list[_Pattern]] = {}
    everywhere = np.ones(len(next(iter(given.values()))), bool)
    patterns.sort(key=lambda p: (p.otherwise is not None, len(p.levels), p.log_chance(everywhere)))
    for pattern in patterns:
        name, earlier = pattern.column, chosen.get(pattern.column, [])
        among = ~np.any([~everywhere, *(one.is_at_level for one in earlier)], axis=0)
        is_alike = all(one.otherwise == pattern.otherwise for one in earlier)
        is_plain = pattern.log_chance(among) + np.log(tried) < np.log(_CHANCE)
        if not (is_alike and is_plain) or name in layout.sources[pattern.decider]:
            continue
        if pattern.decider in groupings or _is_of_the_design(pattern.decider, pattern.levels):
            imputed += [pattern] * (pattern.otherwise is None)
            continue
        if len(pattern.excluded) > 1:
            doubted.append(pattern)
            continue
        chosen[name] = [*earlier, pattern]
        condition = " and ".join(one.condition for one in chosen[name])
        layout = _with_rule(layout, name, SkipRule(condition, pattern.otherwise, is_found=True))
    for name in (name for name in layout.in_order if name in layout.rules):
        if name in chosen:
            condition = " and ".join(_past_blanks(one, layout, given) for one in chosen[name])
            layout = _with_rule(layout, name, replace(layout.rules[name], condition=condition))
        layout = _with_rule(layout, name, _completed(name, layout, given, settings))
    if idle := [name for name in settings.otherwise if name not in layout.rules]:
        raise SettingsError(
            f"otherwise: {listing(idle)} applies in every row. Give its `where` too."
        )
    notes, warnings = (
        [_imputed_regardless(one, reason) for one in each if one.column not in layout.rules]
        for each, reason in [(imputed, _AS_A_SITE), (doubted, "")]
    )
    return layout, notes, warnings


def _with_rule(layout: PredictorLayout, name: str, rule: SkipRule) -> PredictorLayout:
    return replace(layout, rules=layout.rules | {name: rule})


def _patterns(
    layout: PredictorLayout, given: Values, settings: Imputing
) -> tuple[list[_Pattern], int]:
    """Zeros at one level alone, or blanks at any; and the number of pairs that were tried."""
    names = [name for name in layout.variables if name not in layout.derived]
    is_blank = {name: np.isnan(given[name]) for name in names}
    patterns, tried = [], 0
    for decider, levels, codes in _deciders(layout, given, names):
        for name in names:
            if name == decider or name in settings.where:
                continue
            if not (is_blank[name].any() or is_blank[decider].any()):
                continue
            kinds: list[tuple[Mask, Mask, float | None]] = [(codes >= 0, is_blank[name], None)]
            if (zero := _zero(layout.variables[name])) is not None:
                kinds.append(((codes >= 0) & ~is_blank[name], given[name] == zero, zero))
            for is_seen, is_hit, otherwise in kinds:
                tried += len(levels)
                counts = np.bincount((2 * codes + is_hit)[is_seen], minlength=2 * len(levels))
                always = np.flatnonzero((counts[::2] == 0) & (counts[1::2] > 0))
                if len(always) == 1 or (len(always) and otherwise is None):
                    found = [levels[at] for at in always], levels, np.isin(codes, always)
                    patterns.append(_Pattern(name, decider, *found, is_seen, is_hit, otherwise))
    return patterns, tried


def _deciders(
    layout: PredictorLayout, given: Values, names: list[str]
) -> Iterator[tuple[str, list[Any], Integers]]:
    """Each column with few levels that a condition can name; its levels, and each row's."""
    for name in names:
        variable, values = layout.variables[name], given[name]
        if variable.time or len(np.unique(values[:200])) > _MOST_LEVELS + 1:
            continue
        found = np.unique(values[~np.isnan(values)])
        levels = np.asarray(variable.decode(found), object).tolist()
        kinds = {isinstance(level, str) for level in levels}
        is_plain = len(kinds) == 1 and all(isinstance(one, str | int | float) for one in levels)
        if is_plain and 2 <= len(levels) <= _MOST_LEVELS:
            levels = [int(one) if isinstance(one, float) and not one % 1 else one for one in levels]
            yield name, levels, np.where(np.isnan(values), -1, found.searchsorted(values))


def _zero(variable: ModelVariable) -> float | None:
    """The value that stands for zero or false, if the column has it."""
    if variable.levels is not None:
        return float(variable.levels.index(0)) if 0 in variable.levels else None
    return 0.0 if variable.least <= 0 <= variable.most and not variable.time else None


def _is_of_the_design(name: str, levels: list[Any]) -> bool:
    """Whether it is a site, a wave or the like: by its name, or by levels that are mere labels."""

    def has_word(text: str) -> bool:
        words = map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text))
        first = takewhile(lambda word: not _OF_A_QUESTION.fullmatch(word), words)
        return any(map(_OF_THE_DESIGN.fullmatch, first))

    texts = sorted(map(str, levels))
    if {text.lower() for text in texts} in ({"no", "yes"}, {"n", "y"}, {"false", "true"}):
        return bool(re.search("miss|drop|respon|measured|observed", name.lower()))
    stems = {re.sub(r"(\d+|\b[A-Z])$", "", text) for text in texts}
    is_numbered = len(stems) == 1 and stems != {""} and isinstance(levels[0], str)
    is_lettered = "".join(texts).upper() == ascii_uppercase[: len(texts)]
    are_years = all(re.fullmatch(r"(19|20)\d\d([-_/]\d+)?", text) for text in texts)
    return has_word(name) or is_numbered or is_lettered or are_years


def _imputed_regardless(pattern: _Pattern, reason: str) -> str:
    levels = " or ".join(map(repr, pattern.excluded))
    return (
        f"{pattern.column!r} is always blank where {pattern.decider!r} is {levels}, and was "
        f"imputed there{reason}. If it does not apply there, set its `where` to "
        f'"{pattern.condition}"; if it does, to true.'
    )


def _past_blanks(pattern: _Pattern, layout: PredictorLayout, given: Values) -> str:
    """The condition, widened if the column has values where the decider itself does not apply."""
    decider = pattern.decider
    if decider in layout.rules and layout.rules[decider].otherwise is None:
        is_settled, applies = layout.settled(decider, settle(layout, given))
        has_value = ~np.isnan(given[pattern.column]) & ~pattern.is_hit
        if (has_value & is_settled & ~applies).any():
            return f"(blank({quote_name(decider)}) or {pattern.condition})"
    return pattern.condition


def _completed(name: str, layout: PredictorLayout, given: Values, settings: Imputing) -> SkipRule:
    """The rule with its fixed value, and how often that is seen where the column applies."""
    rule, values = layout.rules[name], given[name]
    is_settled, applies = layout.settled(name, settle(layout, given))
    elsewhere = values[is_settled & ~applies]
    seen = elsewhere[~np.isnan(elsewhere)]
    otherwise = rule.otherwise
    if name in settings.otherwise:
        otherwise = _as_value(layout.variables[name], settings.otherwise[name])
    elif not rule.is_found and len(seen):
        # A few stray answers are no fixed value, and a few strays do not undo one.
        found, counts = np.unique(seen, return_counts=True)
        if counts.max() >= max(0.9 * len(seen), 0.1 * len(elsewhere)):
            otherwise = float(found[counts.argmax()])
    known = values[is_settled & applies & ~np.isnan(values)]
    if not len(known):
        raise DataError(
            f"Column {name!r} has no value where {rule.condition}, so there is nothing to impute "
            "it from. Check that condition in `where`."
        )
    return replace(rule, otherwise=otherwise, share=float(np.mean(known == otherwise)))


def _as_value(variable: ModelVariable, cell: object) -> float:
    value = as_cell(cell, variable.levels or [0.0])
    if variable.levels is None and isinstance(value, int | float) and not variable.time:
        return float(value)
    if value not in (variable.levels or []):
        kinds = f"one of {listing(variable.levels)}" if variable.levels else "a number"
        raise SettingsError(
            f"otherwise: the value of {variable.name!r} must be {kinds}, not {cell!r}."
        )
    return float((variable.levels or []).index(value))
