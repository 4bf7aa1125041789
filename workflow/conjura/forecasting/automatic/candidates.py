"""The small models that the automatic forecaster averages, and their priors.

A candidate is a filter, and a conjugate regression of the filtered series on its own lags, a
constant, a filtered straight line and perhaps Fourier terms.
The constants were chosen on the training parts of competition data (see docs/forecasting.md).
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.forecasting.filters import Filters, Stage, filterable

_NOTHING: Stage = (0, 0)
_RETURNING = (_NOTHING, (0.8, 0), (0.9, 0.5), (0.95, 0.3), (0.97, 0.7))
_WANDERING = ((1, 0), (1, 0.4), (1, 0.7), (1, 0.9))
_TRENDS = ((0.9, 0.6), (1, 0.8))
_SEASONS = ((1, 0.3), (1, 0.6), (1, 0.85), (1, 1))
_SECOND_SEASONS = ((1, 0.6), (1, 1))

# Log priors, which add up.
_LEVEL_LOG_PRIORS = (0.7, 0.0, 0.0)  # of a level that returns, one that wanders, and a trend
_SEASON_LOG_PRIORS = (0.0, 0.7, -0.7, -0.7)  # of none, and a smooth, fixed and changing one
_SMOOTHING_LOG_PRIOR = -0.5  # times the level's b
_STEEP_LOG_PRIOR = 1.0
_PLAIN_LOG_PRIOR = 1.0

_FAMILIAR = 12  # cycles of a short season, after which its kinds are equally likely
_LEAST_FOR_TREND = 6
_LEAST_FOR_FLAT = 40  # in fewer steps, a series that shows no drift may well have one

# Prior sds. Those of lags are plain numbers; the others are multiples of the noise sd.
_LAG_SD = 0.15
_FIRST_LAG_SD = 0.5  # where no filter has taken out the level
_SEASONAL_LAG_SD = 0.1
_LONG_SEASONAL_LAG_SD = 0.25
_DRIFT_SD = 0.1
_STEEP_DRIFT_SD = 1.0
_FOURIER_SDS = (0.3, 2.0)
_FINE_FOURIER_SDS = (50.0,)
_CYCLE_SD = 3.0
_ABSENT = 1e-8

_LONG = 12  # a longer season has more phases than its filter can learn quickly, so lags help it
_LONG_SEASON_LAGS = 3
_FINE = 60  # steps in the shortest season
_HARMONICS = 8

TRAITS = {
    "returning_level": "a level that returns to a line",
    "wandering_level": "a level that wanders",
    "changing_trend": "a trend that changes",
    "no_season": "no season",
    "smooth_season": "a smooth season",
    "fixed_season": "a fixed season",
    "changing_season": "a season that changes",
}
"""Three kinds of level and four of season. Each candidate has one of each."""


@dataclass(frozen=True)
class Catalogue:
    """Candidates are numbered with those that have no Fourier terms first."""

    filters: Filters
    lags: Integers
    frequencies: Floats
    """Of each Fourier term, in cycles per step: a sine if negative, and else a cosine."""
    filter_of: Integers
    without_fourier: int
    sds: Floats
    """(candidates, columns): prior sds of the Fourier terms, constant, line and lags."""
    log_prior: Floats
    traits: Floats
    """(candidates, kinds of level and of season), as in `TRAITS`."""
    is_plain: Mask
    """Noise or a cycle about a fixed mean: models that may well be true as they stand."""
    is_cycle: Mask

    def shortest_season(self) -> int:
        """Of those that can be filtered out; 1 if there is none."""
        return min(self.filters.lags[2:], default=1)

    def shared_columns(self, steps: int) -> Floats:
        """The Fourier terms and the constant, which are the same for every filter."""
        turns = np.outer(np.append(self.frequencies, 0), np.arange(steps)) % 1
        is_sine = np.append(self.frequencies < 0, False)
        return np.asarray(np.cos(2 * np.pi * (turns + is_sine[:, None] / 4)))


def catalogue_for(periods: tuple[float, ...], steps: int) -> Catalogue:
    """The candidates for a series of this length. Up to two seasons can be filtered out."""
    filtered = filterable(periods, steps)
    is_familiar = bool(filtered) and filtered[0] <= _LONG and steps >= _FAMILIAR * filtered[0]
    return _catalogue(
        periods, filtered, steps >= _LEAST_FOR_TREND, steps >= _LEAST_FOR_FLAT, is_familiar
    )


@lru_cache(maxsize=32)
def _catalogue(
    periods: tuple[float, ...],
    filtered: tuple[int, ...],
    trends: bool,
    flat: bool,
    is_familiar: bool,
) -> Catalogue:
    # In fine steps, a day's curve dwarfs one step's noise, and would pass for a changing trend.
    is_fine = min(periods, default=0) > _FINE
    stages = np.array(_stages(len(filtered), trends and not is_fine), float)
    filters = Filters((1, 1, *filtered), stages[..., 0], stages[..., 1])
    lag_sds = {lag: _LAG_SD / lag for lag in (1, 2, 3)}
    for lag in filtered:
        repeats = range(1, _LONG_SEASON_LAGS + 1) if lag > _LONG else [1]
        sd = _LONG_SEASONAL_LAG_SD if lag > _LONG else _SEASONAL_LAG_SD
        lag_sds |= {lag * k: max(sd, lag_sds.get(lag * k, 0)) for k in repeats}
    lags = np.array(sorted(lag_sds))
    frequencies, harmonics = _fourier_terms(periods)
    fourier_sds = filters.gain(np.abs(frequencies)) / harmonics
    usual = np.array([lag_sds[lag] for lag in lags])
    rows = [
        (number, smooth, [*smooth * fourier_sds[number], *one.sds], *one[1:])
        for smooth in ((0, *_FOURIER_SDS, *_FINE_FOURIER_SDS * is_fine) if periods else (0,))
        for number, own in enumerate(stages.tolist())
        for one in _candidates(
            own, usual, is_smooth=smooth > 0, is_long=flat, is_familiar=is_familiar
        )
    ]
    filter_of, smooth, sds, log_prior, traits, is_plain, is_cycle = map(
        np.array, zip(*rows, strict=True)
    )
    return Catalogue(
        filters, lags, frequencies, filter_of, int((smooth == 0).sum()),
        np.maximum(sds, _ABSENT), log_prior, traits.astype(float), is_plain, is_cycle,
    )  # fmt: skip


class _Candidate(NamedTuple):
    sds: list[float]
    """Of the constant, the line and the lags."""
    log_prior: float
    traits: Mask
    is_plain: bool = False
    is_cycle: bool = False


def _candidates(
    stages: list[Stage], lag_sds: Floats, *, is_smooth: bool, is_long: bool, is_familiar: bool
) -> Iterator[_Candidate]:
    """Those that share one filter. A season is followed by the filter or by Fourier terms."""
    (a, b), (trend, _), *seasons = stages
    has_season, is_changing = any(a for a, _ in seasons), any(a and b < 1 for a, b in seasons)
    if is_smooth and has_season:
        return
    level = 2 if trend else int(a == 1)
    season = 2 + is_changing if has_season else int(is_smooth)
    traits = np.isin(np.arange(len(TRAITS)), [level, 3 + season])
    log_prior = _LEVEL_LOG_PRIORS[level] + _SMOOTHING_LOG_PRIOR * b
    log_prior += 0 if is_familiar else _SEASON_LOG_PRIORS[season]
    unit_roots = sum(stage[0] == 1 for stage in stages)
    constant, lags = float(unit_roots == 0), [lag_sds[0] if a else _FIRST_LAG_SD, *lag_sds[1:]]
    yield _Candidate([constant, _DRIFT_SD * (1 - b) * (unit_roots < 2), *lags], log_prior, traits)
    if a == 1 and not (has_season or trend):
        steep = [constant, _STEEP_DRIFT_SD * (1 - b), *lags]
        yield _Candidate(steep, log_prior + _STEEP_LOG_PRIOR, traits)
    elif is_long and not (has_season or trend):
        yield _Candidate([constant, 0, *lags], log_prior, traits)
    if not (a or is_changing):
        yield _Candidate([constant, 0, *0 * lag_sds], _PLAIN_LOG_PRIOR, traits, is_plain=True)
        if not (has_season or is_smooth):
            cycle = [constant, 0, _CYCLE_SD, _CYCLE_SD, *0 * lag_sds[2:]]
            yield _Candidate(cycle, _PLAIN_LOG_PRIOR, traits, is_plain=True, is_cycle=True)


def _stages(seasons: int, trends: bool) -> list[tuple[Stage, ...]]:
    """Each filter's stages for level, trend and seasons. A seasonal stage carries its own trend."""
    choices = [(_NOTHING, *options) for options in (_SEASONS, _SECOND_SEASONS)[:seasons]]
    stages: list[tuple[Stage, ...]] = [
        (level, _NOTHING, *chosen)
        for chosen in itertools.product(*choices)
        for level in (*_RETURNING, *_WANDERING)
    ]
    if trends:
        no_season = [_NOTHING] * seasons
        stages += [(level, trend, *no_season) for level in _WANDERING[:3] for trend in _TRENDS]
    return stages


def _fourier_terms(periods: tuple[float, ...]) -> tuple[Floats, Floats]:
    """The signed frequency of each Fourier term, and which harmonic of its season it is."""
    harmonics: dict[float, int] = {}
    for period in periods:
        for harmonic in range(1, min(int(period // 2), _HARMONICS) + 1):
            harmonics.setdefault(harmonic / period, harmonic)
            if 2 * harmonic < period:
                harmonics.setdefault(-harmonic / period, harmonic)
    return np.array(list(harmonics), float), np.array(list(harmonics.values()), float)
