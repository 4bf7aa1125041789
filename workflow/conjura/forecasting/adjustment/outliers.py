"""Values that say little of the future: outliers, closures, breaks and an incomplete last period.

A jump is a change from one step to the next that neither the changes around it, nor those at the
same phase of other seasons, would lead one to expect.
"""

from collections.abc import Iterator
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from conjura.core.arrays import Floats, Mask
from conjura.forecasting.adjustment.scale import Scale
from conjura.forecasting.series.blanks import quantile_past_blanks

Kind = Literal["outlier", "closure", "not begun", "break", "incomplete"]

_LEAST_VALUES = 10
_JUMP = 5.5  # robust sds of a change
_LAST_DROP = 4.0
_INCOMPLETE, _INCREDIBLE = 0.7, 5.0  # of what the last value was expected to be
_RETURNED = 0.35  # of the furthest departure
_RECOVERED = 0.2  # likewise, for a closure
_LONGEST_OUTLIER = 3
_MOST_BREAKS = 3  # a series with more is one that jumps, and is left so
_MOST_CLOSURES = 3
_MOST_SPIKES = 3
_MOMENT = 50  # a move in the last fiftieth of a long season is too new to be believed
_RARE = 0.01  # of the values: more outliers than this, and than three, are none
_CYCLES_TRUSTED = 4
_LEAST_AFTER = 3  # values, by which a new level is judged
_FAR = 2.0  # times the level's usual large move
_REVERTING = 0.4  # minus the correlation of successive changes, which is 0.5 for noise


class Event(NamedTuple):
    """Steps from `first` up to `end` are discounted; or at a break, the earlier ones are moved."""

    kind: Kind
    first: int
    end: int
    size: float = 0
    """Of a break, on the series' scale."""


def closures(values: Floats, periods: tuple[float, ...]) -> list[Event]:
    """Runs of zeros that ended, are too long for chance, and do not come back each season."""
    is_zero = values == 0
    if not is_zero.any() or np.nanmin(values) < 0:
        return []
    firsts, ends = np.flatnonzero(np.diff(is_zero, prepend=False, append=False)).reshape(-1, 2).T
    longest = np.argsort(firsts - ends, kind="stable")
    lengths = (ends - firsts)[longest]
    least = max(3 * lengths[_MOST_CLOSURES:].max(initial=0), 2)
    suspects = longest[lengths >= least]
    stray = lengths[lengths < least].sum()
    usual = (stray + 0.5) / ((values > 0).sum() + stray + 1)
    # Where zeros are common, a long run may well be a true lull.
    odds, found = 1e3 if usual < 0.1 else 1e9, []
    for first, end in zip(firsts[suspects].tolist(), ends[suspects].tolist(), strict=True):
        run = np.arange(first, end)
        others = [run + sign * round(p) for p in periods if p > len(run) for sign in (-1, 1)]
        inside = [steps for steps in others if steps[0] >= 0 and steps[-1] < len(values)]
        recurs = any(is_zero[steps].mean() > 0.5 for steps in inside)
        is_chance = len(run) * np.log(usual) > -np.log(odds * len(values))
        if end < len(values) and not (recurs or is_chance):
            found.append(Event("closure" if first else "not begun", first, end))
    return found if (values > 0).sum() >= _LEAST_VALUES else []


def spikes_in(counts: Floats) -> list[Event]:
    """In small or intermittent counts, up to three values that dwarf a good number of others."""
    sizes = np.sort(counts[counts > 0])
    for others in range(max(len(sizes) - _MOST_SPIKES, _LEAST_VALUES // 2), len(sizes)):
        times = 5 if others >= _LEAST_VALUES * (len(sizes) - others) else 20
        if sizes[others] >= times * (sizes[others - 1] + sizes[0]):
            steps = np.flatnonzero(counts >= sizes[others]).tolist()
            return [Event("outlier", step, step + 1) for step in steps]
    return []


def jumps(scaled: Floats, is_known: Mask, seasons: tuple[int, ...]) -> tuple[Floats, Floats]:
    """For rows of series, the unexpected part of the change into each step, and its robust sd."""
    changes = np.diff(scaled, prepend=np.nan)
    # After a blank, the change is partly the stand-in's, and looks too small.
    is_plain = is_known & np.roll(is_known, 1, axis=-1)
    options = [np.nan_to_num(changes - _around(changes, lag, 3)) for lag in (1, *seasons)]
    sizes = np.where(is_plain, np.abs(options), np.nan)
    usual = quantile_past_blanks(sizes, 0.9) / 1.645
    best, own = usual.argmin(axis=0), np.arange(len(scaled))
    sizes = sizes[best, own]
    floor = np.maximum(usual[best, own], np.nan_to_num(sizes).mean(axis=-1) / 2)
    sd = floor[:, None] + 1e-9 * np.abs(scaled).max(axis=-1, keepdims=True) + 1e-300
    for lag, reach in ((1, 6), *((lag, 4) for lag in seasons if scaled.shape[1] > 5 * lag)):
        sd = np.fmax(sd, 1.2 * _around(sizes, lag, reach))
    # A move that any of them expects is no jump; but a season seen often enough has the last word.
    misses = np.abs(options)
    if seasons and scaled.shape[1] >= _CYCLES_TRUSTED * seasons[0]:
        misses[0, usual[1] < 0.8 * usual[0]] = np.inf
    least = misses.argmin(axis=0)
    return np.take_along_axis(np.array(options), least[None], 0)[0], sd


def events(
    rest: Floats,
    scaled: Floats,
    moves: tuple[Floats, Floats],
    values: Floats,
    scale: Scale,
    cycle: int,
) -> list[Event]:
    """What the large jumps of one series amount to. `rest` is `scaled` less its effects."""
    jump, sd = moves
    if not (np.abs(jump) > _LAST_DROP * sd).any() or np.isfinite(values).sum() < _LEAST_VALUES:
        return []
    departures, last = list(_departures(rest, jump, sd, cycle)), len(jump) - 1
    breaks = [one for one in departures if one.kind == "break"]
    found = _rare([one for one in departures if one.kind != "break"], jump)
    settled = max([last - cycle // _MOMENT, *(one.end for one in found)]) + 1
    sudden = np.flatnonzero(np.abs(jump[settled:]) > _JUMP * sd[settled:])
    if len(sudden) and cycle > 2 * _MOMENT:
        found.append(Event("outlier", settled + int(sudden[0]), last + 1))
    elif abs(jump[last]) > _LAST_DROP * sd[last] and all(one.end < last for one in found):
        actual, expected = scale.back(np.array([scaled[last], scaled[last] - jump[last]]))
        ratio = actual / expected if np.nanmin(values) >= 0 and expected > 0 else 1
        if kind := _kind_of_last(ratio, jump, sd, is_seasonal=cycle > 1):
            found.append(Event(kind, last, last + 1))
    return found + breaks if len(breaks) <= _MOST_BREAKS else found


def _rare(spikes: list[Event], jump: Floats) -> list[Event]:
    """Where spikes are many they are the series' nature, and only those that dwarf the rest go."""
    if len(spikes) <= max(_MOST_BREAKS, _RARE * len(jump)):
        return spikes
    sizes = np.array([np.abs(jump[one.first : one.end]).max() for one in spikes])
    return list(compress(spikes, sizes > _INCREDIBLE * np.median(sizes)))


def _kind_of_last(ratio: float, jump: Floats, sd: Floats, *, is_seasonal: bool) -> Kind | None:
    """A last value is `ratio` times what was expected. If the series wanders, it may be a level."""
    earlier = jump[:-1].clip(-3 * sd[:-1], 3 * sd[:-1])
    reverts = earlier[1:] @ earlier[:-1] < -_REVERTING * (earlier @ earlier)
    if ratio < (_INCOMPLETE if reverts or is_seasonal else 1 / _INCREDIBLE):
        return "incomplete"
    is_large = abs(jump[-1]) > _JUMP * sd[-1]
    return "outlier" if is_large and (reverts or ratio > _INCREDIBLE) else None


def _departures(rest: Floats, jump: Floats, sd: Floats, cycle: int) -> Iterator[Event]:
    """A large jump is an outlier if the series soon returns, and else a closure or a break."""
    done = 0
    for first in np.flatnonzero(np.abs(jump) > _JUMP * sd).tolist():
        if first <= done:
            continue
        start = first - int(first - 1 > done and jump[first - 1] / jump[first] < _RETURNED - 1)
        if first == 1 and abs(jump[2]) < abs(jump[1]) / 2:
            yield Event("outlier", 0, 1)
        elif length := _return(np.cumsum(jump[start : start + _LONGEST_OUTLIER + 1]), _RETURNED):
            done = start + length
            yield Event("outlier", start, done)
        elif event := _lasting(rest, first, jump[first], cycle):
            done = event.end - (event.kind == "break")
            yield event


def _return(away: Floats, share: float) -> int:
    """The first step that is back within a share of the furthest departure so far, or else 0."""
    onward = away * np.sign(away[0])
    return int((onward < share * np.maximum.accumulate(onward)).argmax())


def _lasting(rest: Floats, first: int, jump: float, cycle: int) -> Event | None:
    """If the level stayed moved, and by more than it otherwise moves in that time."""
    width = cycle * -(-_LEAST_AFTER // cycle)
    moves = rest[width:] - rest[:-width]
    across = moves[max(first - width, 0) : first]
    if len(across) < max(2, width / 6):
        return None
    usual, length = np.median(moves), 0
    if first >= width:  # beside the last cycle before the jump, carried on
        cycles, phases = np.divmod(np.arange(min(len(rest) - first, len(rest) // 3)), width)
        away = (
            rest[first : first + len(cycles)] - rest[first - width + phases] - usual * (cycles + 1)
        )
        length = _return(away, _RECOVERED) if len(away) else 0
    others = np.delete(moves, np.s_[max(first - width, 0) : first + length])
    shift = np.median(across[: min(length, _LEAST_AFTER) or None]) - usual
    far = np.quantile(np.abs(others - usual), 0.9) if len(others) >= _LEAST_AFTER else 0
    if not (0.6 < shift / jump < 1.6 and abs(shift) > _FAR * far > 0):
        return None
    if abs(shift) < 2 * np.median(np.abs(np.diff(rest))):  # as when the clocks move a daily shape
        return None
    if length:
        return Event("closure", first, first + length)
    return Event("break", first, first + 1, float(jump))


def _around(x: Floats, lag: int, reach: int) -> Floats:
    """The median of the values 1 to `reach` lags before and after each one."""
    steps = x.shape[-1]
    others = np.full((*x.shape, 2 * reach), np.nan)
    for place, shift in enumerate(range(lag, min(reach * lag + 1, steps), lag)):
        others[..., shift:, 2 * place] = x[..., :-shift]
        others[..., :-shift, 2 * place + 1] = x[..., shift:]
    return quantile_past_blanks(others, 0.5)
