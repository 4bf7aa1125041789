"""A regression's answer in a sentence: what the predictor of interest does to the response."""

from collections.abc import Mapping, Sequence

from conjura.display.certainty import with_interval
from conjura.display.digits import count, number, percent
from conjura.display.labels import name_and_unit, with_unit
from conjura.regression.inference.headline import RISE, Change, LeadingEffect

_MOST_NAMED = 4
_FINE = 0.6  # percent: only a narrower interval than this needs a second decimal
_UNITS = {"percent": "%", "points": "percentage points", "odds": "times"}


def answer(effect: LeadingEffect, labels: Mapping[str, str], level: float) -> str:
    """Such as "10% more income goes with 8.5% (95% interval 8.1 to 8.9) more food spending."."""
    name, unit = name_and_unit(effect.response, labels)
    centre, lower, upper = effect.estimate
    if effect.event:
        name = f"the chance {event_words(effect.response, effect.event, labels)}"
    elif effect.measure == "points":
        name = f"the share of {name}"
    if effect.change is None:
        is_share = effect.measure == "points"
        size = with_interval(centre, lower, upper, level, "%" if is_share else unit)
        return f"{f'Overall, {name}' if is_share else f'The mean of {name}'} is {size}."
    unit, neutral = _UNITS.get(effect.measure, unit), int(effect.measure == "odds")
    name = f"the rate of {name}" if effect.is_rate else name
    is_unclear, is_up = lower < neutral < upper, centre > neutral
    if not (is_unclear or is_up or neutral):
        centre, lower, upper = -centre, -upper, -lower
    size = with_interval(centre, lower, upper, level, unit)
    if effect.measure in ("percent", "points") and _FINE < upper - lower < 2:
        size = with_unit(f"{centre:z.1f}", unit)
        size += f" ({percent(level)} interval {lower:.1f} to {upper:.1f})"
    if neutral:
        size += f" the odds of a higher {name}"
    if is_unclear:
        result = f"no clear change in {name}: {size}"
    elif neutral:
        result = size
    elif effect.is_rate or effect.measure == "points":
        article = "a" if effect.is_rate else "an average"  # a chance moves most near a half
        result = f"{article} {'gain' if is_up else 'fall'} of {size} in {name}"
    else:
        result = f"{size} {'more' if is_up else 'less'} {name}"
    equal = ", other things in the model being equal" * effect.is_adjusted
    text = f"{_cause(effect.change, labels)} goes with {result}{equal}."
    return f"{text} {_others(effect.clear, labels)}" if is_unclear and effect.clear else text


def event_words(column: str, event: str, labels: Mapping[str, str]) -> str:
    """What follows "the chance": `of voting`, for a labelled yes, or `that site is north`."""
    name = name_and_unit(column, labels)[0]
    is_yes = column in labels and event.lower() in ("1", "1.0", "true", "yes")
    return f"of {name}" if is_yes else f"that {name} is {event}"


def _cause(change: Change, labels: Mapping[str, str]) -> str:
    name, unit = name_and_unit(change.column, labels)
    match change.kind:
        case "levels":
            widest = " (the two that differ most)" * change.is_widest
            return f"Having {name} {change.end!r} in place of {change.start!r}{widest}"
        case "ratio":
            return f"{percent(RISE)} more {name}"
        case "step":
            return f"A rise of {with_unit(f'{change.end:,.12g}', unit)} in {name}"
    ends = f"{number(change.start, 3)} to {with_unit(number(change.end, 3), unit)}"
    return f"A rise in {name} from {ends}, along a curve,"


def _others(columns: Sequence[str], labels: Mapping[str, str]) -> str:
    names = [name_and_unit(column, labels)[0] for column in columns[:_MOST_NAMED]]
    if rest := columns[_MOST_NAMED:]:
        names.append(count(len(rest), "other column"))
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return f"There is a clear link with {listed}."
