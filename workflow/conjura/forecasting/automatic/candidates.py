"""The small models that the automatic forecaster averages, and their priors.

A candidate is a scale, a filter, and a conjugate regression of the filtered series on its own
lags, a constant, a filtered straight line, any filtered regressors and perhaps Fourier terms.
The constants were chosen on the training parts of competition data (see docs/forecasting.md).
"""

import itertools
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.forecasting.automatic.filters import Filters

Stage = tuple[float, float]
"""(a, b) of (1 - a Bᵐ) / (1 - b Bᵐ)."""

POWERS = (1.0, 0.5, 0.25, 0.0)
"""The scales. Zero is the logarithm, whose forecasts run away most easily, so it must earn more."""
SCALE_LOG_PRIORS = (0.0, 0.0, 0.0, -2.0)

_NOTHING: Stage = (0, 0)
_RETURNING = (_NOTHING, (0.8, 0), (0.9, 0.5), (0.95, 0.3), (0.97, 0.7))
_WANDERING = ((1, 0), (1, 0.4), (1, 0.7), (1, 0.9))
_TRENDS = ((0.9, 0.7), (1, 0.9))
_SEASONS = ((1, 0.3), (1, 0.6), (1, 0.85), (1, 1))
_SECOND_SEASONS = ((1, 0.6), (1, 1))
_LOG_PRIORS = (0.7, 0.0, -1.0)  # of a level that returns, one that wanders, and a changing trend
_LEAST_FOR_TREND = 6
_LEAST_FOR_FLAT = 100  # in fewer steps, a series that shows no drift may well have one

# Prior sds. Those of lags are plain numbers; the others are multiples of the noise sd.
_LAG_SD = 0.15
_FIRST_LAG_SD = 0.5  # where no filter has taken out the level
_SEASONAL_LAG_SD = 0.1
_LONG_SEASONAL_LAG_SD = 0.25
_DRIFT_SD = 0.1
_STEEP_DRIFT_SD = 1.0
_FOURIER_SDS = (0.3, 2.0)
_ABSENT = 1e-8

_LONG = 12  # a longer season has more phases than its filter can learn quickly, so lags help it
_LONG_SEASON_LAGS = 3
_HARMONICS = 8
_MOST_ROUNDED = (
    60  # 52.18 weeks are near enough 52 for a filter; 365.25 days are left to Fourier terms
)

TRAITS = {
    "on_raw_scale": "the values as they are",
    "on_root_scale": "their square roots",
    "on_fourth_root_scale": "their fourth roots",
    "on_log_scale": "their logarithms",
    "returning_level": "a level that returns to a line",
    "wandering_level": "a level that wanders",
    "changing_trend": "a trend that changes",
    "no_season": "no season",
    "smooth_season": "a smooth season",
    "fixed_season": "a fixed season",
    "changing_season": "a season that changes",
}
"""Four scales, three kinds of level and four of season. Each candidate has one of each."""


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

    def shortest_season(self) -> int:
        """Of those that can be filtered out; 1 if there is none."""
        return min(self.filters.lags[2:], default=1)

    def shared_columns(self, steps: int) -> Floats:
        """The Fourier terms and the constant, which are the same for every filter."""
        turns = np.outer(np.append(self.frequencies, 0), np.arange(steps)) % 1
        is_sine = np.append(self.frequencies < 0, False)
        return np.asarray(np.cos(2 * np.pi * (turns + is_sine[:, None] / 4)))


def usable_periods(periods: tuple[float, ...], steps: int) -> tuple[float, ...]:
    """The seasons that have been seen more than once."""
    return tuple(period for period in periods if steps >= 1.2 * period)


def is_whole(period: float) -> bool:
    """Whether a season is near enough a whole number of steps to be filtered out."""
    return period == round(period) or (
        period <= _MOST_ROUNDED and abs(round(period) / period - 1) < 0.005
    )


def catalogue_for(periods: tuple[float, ...], steps: int) -> Catalogue:
    """The candidates for a series of this length. Up to two seasons can be filtered out."""
    filtered: list[int] = []
    for period in periods:
        lag = round(period)
        if is_whole(period) and len(filtered) < 2 and steps >= 1.5 * (sum(filtered) + lag) + 2:
            filtered.append(lag)
    return _catalogue(periods, tuple(filtered), steps >= _LEAST_FOR_TREND, steps >= _LEAST_FOR_FLAT)


@lru_cache(maxsize=32)
def _catalogue(
    periods: tuple[float, ...], filtered: tuple[int, ...], trends: bool, flat: bool
) -> Catalogue:
    stages = np.array(_stages(len(filtered), trends), float)
    filters = Filters((1, 1, *filtered), stages[..., 0], stages[..., 1])
    lag_sds = {lag: _LAG_SD / lag for lag in (1, 2, 3)}
    for lag in filtered:
        repeats = range(1, _LONG_SEASON_LAGS + 1) if lag > _LONG else [1]
        sd = _LONG_SEASONAL_LAG_SD if lag > _LONG else _SEASONAL_LAG_SD
        lag_sds |= {lag * k: max(sd, lag_sds.get(lag * k, 0)) for k in repeats}
    lags = np.array(sorted(lag_sds))
    frequencies, harmonics = _fourier_terms(periods)
    fourier_sds = filters.gain(np.abs(frequencies)) / harmonics
    is_left_to_fourier = any(round(period) not in filtered for period in periods)

    rows = []
    for fourier_sd in (0, *_FOURIER_SDS) if periods else (0,):
        for number, (level, trend, *seasons) in enumerate(stages.tolist()):
            has_season, has_trend = any(a for a, _ in seasons), trend[0] > 0
            if fourier_sd and has_season and not is_left_to_fourier:
                continue
            unit_roots = int((filters.a[number] == 1).sum())
            own_lags = [lag_sds[lag] for lag in lags]
            own_lags[0] = own_lags[0] if level[0] else _FIRST_LAG_SD
            is_changing = any(a and b < 1 for a, b in seasons)
            kinds = [2 if has_trend else int(level[0] == 1), 3 + bool(fourier_sd)]
            kinds[1] = 5 + is_changing if has_season else kinds[1]
            others = [_STEEP_DRIFT_SD] if level[0] == 1 else [0.0] * flat
            for drift_sd in [_DRIFT_SD, *others * (not has_season and not has_trend)]:
                line = drift_sd * (1 - level[1]) * (unit_roots < 2)
                sds = [*fourier_sd * fourier_sds[number], unit_roots == 0, line, *own_lags]
                traits = np.isin(np.arange(7), kinds)
                rows.append((number, fourier_sd, sds, _LOG_PRIORS[kinds[0]], traits))
    filter_of, smooth, all_sds, log_prior, all_traits = map(np.array, zip(*rows, strict=True))
    return Catalogue(
        filters,
        lags,
        frequencies,
        filter_of,
        int((smooth == 0).sum()),
        np.maximum(all_sds, _ABSENT),
        log_prior,
        all_traits.astype(float),
    )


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
