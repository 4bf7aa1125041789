"""The automatic forecaster: prepare each series, batch those of one shape, blend the result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.errors import ConjuraError
from conjura.forecasting.automatic import spread
from conjura.forecasting.automatic.averaging import Averaging, Batch, Kept
from conjura.forecasting.automatic.blend import Blend, censored_to_match, from_scale, to_scale
from conjura.forecasting.automatic.candidates import (
    POWERS,
    SCALE_LOG_PRIORS,
    TRAITS,
    Catalogue,
    catalogue_for,
    is_whole,
    usable_periods,
)
from conjura.forecasting.interface import Marginals, Origins, Rolled
from conjura.forecasting.series.blanks import fill_blanks
from conjura.forecasting.series.series import Series

_HALF_LIFE = 30  # steps, and so many of the longest season:
_HALF_LIFE_SEASONS = 2
_HALF_LIFE_FOURIER = (
    6  # a season that only Fourier terms can follow is fixed, and needs more cycles
)
_HALF_LIVES_KEPT = 10
_MOST_STEPS = 4_000  # or three of the longest season
_ZERO_SHIFT = 0.1  # of the mean: a root is infinitely steep at zero
_SPARSE = 0.2  # the share of zeros from which a series is intermittent
_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class Prepared:
    """The stretch of a series that is fitted: from a known value to the last."""

    values: Floats
    periods: tuple[float, ...]
    regressors: Floats
    steps_ahead: int
    lead: int
    bounds: tuple[float, float]


def prepare(series: Series, horizon: int) -> Prepared:
    known = np.flatnonzero(~np.isnan(series.values))
    end = known[-1] + 1
    periods = usable_periods(series.periods, end - known[0])
    longest = max(periods, default=1)
    reach = min(_HALF_LIVES_KEPT * _half_life(periods), max(_MOST_STEPS, 3 * longest))
    start = known[min(np.searchsorted(known, end - reach), len(known) - 2)]
    lead = len(series.values) - end
    limits.require_count(
        "The horizon, with the blanks before it,", lead + horizon, most=limits.HORIZON
    )
    return Prepared(
        series.values[start:end],
        usable_periods(periods, end - start),
        series.regressors_until(len(series.values) + horizon)[start:].T,
        lead + horizon,
        lead,
        series.bounds,
    )


class AutomaticForecaster:
    fact_types: ClassVar[Mapping[str, str]] = {
        "is_constant": "boolean",
        **dict.fromkeys(TRAITS, "float64"),
    }

    def forecast(
        self, panel: Sequence[Series], horizon: int
    ) -> Iterator[tuple[int, Blend | ConjuraError]]:
        prepared = {}
        for place, series in enumerate(panel):
            try:
                prepared[place] = prepare(series, horizon)
            except ConjuraError as error:
                yield place, error
        yield from _forecast_all(prepared)

    def rolling(self, panel: Sequence[Origins], horizon: int, probabilities: Floats) -> Rolled:
        """A whole new forecast from each origin."""
        for series, steps in panel:
            made = dict(self.forecast([series.before(step) for step in steps], horizon))
            yield _stacked([made[place] for place in range(len(steps))], probabilities)


def _stacked(made: list[Blend | ConjuraError], probabilities: Floats) -> Marginals | ConjuraError:
    each = []
    for one in made:
        if isinstance(one, ConjuraError):
            return one
        each.append(one.marginals(probabilities))
    quantiles = np.stack([one.quantiles for one in each], axis=1)
    return Marginals(np.array([one.mean for one in each]), quantiles)


def _forecast_all(prepared: Mapping[int, Prepared]) -> Iterator[tuple[int, Blend]]:
    """Each series' place and its forecast, a batch at a time."""
    alike = defaultdict(list)
    for place, one in prepared.items():
        if np.nanmin(one.values) == np.nanmax(one.values):
            yield place, Blend.constant(one.values[-1], one.steps_ahead - one.lead)
        else:
            alike[len(one.values), one.periods, one.steps_ahead, len(one.regressors)].append(place)
    for (steps, periods, horizon, regressors), places in alike.items():
        catalogue = catalogue_for(periods, steps)
        side = catalogue.sds.shape[1] + regressors
        cells = len(catalogue.filters.a) * (4 + regressors) * (steps + horizon)
        cells += 3 * len(catalogue.filter_of) * side**2 + 100 * side * horizon
        limits.require_memory(3 * cells, "The automatic forecast", "Offer a shorter period.")
        size = max(_BATCH_CELLS // cells, 1)
        for first in range(0, len(places), size):
            some = places[first : first + size]
            yield from zip(some, _forecast([prepared[i] for i in some], catalogue), strict=True)


def _half_life(periods: tuple[float, ...]) -> float:
    longest = max(periods, default=1)
    return _HALF_LIFE + longest * (_HALF_LIFE_SEASONS if is_whole(longest) else _HALF_LIFE_FOURIER)


def _forecast(group: list[Prepared], catalogue: Catalogue) -> Iterator[Blend]:
    values = np.array(
        [fill_blanks(one.values, one.periods).clip(np.nanmin(one.values)) for one in group]
    )
    weights = np.array([_row_weights(one, catalogue) for one in group])
    unit = np.abs(values).mean(axis=1)
    least, floors = values.min(axis=1), np.array([one.bounds[0] for one in group])
    zeros = np.array([(one.values == 0).sum() / np.isfinite(one.values).sum() for one in group])
    is_sparse = (zeros >= _SPARSE) & (floors == 0)
    # A root scale never goes below zero, so it is not for a series that is said to be able to.
    takes_roots = (least >= 0) & ~is_sparse & ~(np.isfinite(floors) & (floors < 0))
    shift = np.where(takes_roots & (least < 1e-6 * unit), _ZERO_SHIFT, 0)
    relative = values / unit[:, None] + shift[:, None]
    positive = np.where(takes_roots[:, None], relative, 1)
    scaled = np.stack([relative, *(to_scale(positive, power) for power in POWERS[1:])], axis=1)
    middle = scaled.mean(axis=-1, keepdims=True)
    batch = Batch(
        scaled - middle,
        (np.array(POWERS)[:, None] - 1) * np.log(positive)[:, None],
        np.where((np.array(POWERS) == 1) | takes_roots[:, None], SCALE_LOG_PRIORS, -np.inf),
        weights,
        np.array([_standardised(one.regressors, values.shape[1]) for one in group]),
    )
    kept = Averaging(batch, catalogue, group[0].steps_ahead).forecast()
    correction = spread.correction(kept, catalogue.shortest_season(), is_sparse)
    by_scale, centres, spreads, lasting = _pooled(kept, middle[..., 0], correction)
    dfs = np.where(is_sparse, np.inf, spread.degrees_of_freedom(kept))
    response = (kept.weight[..., None] * kept.response).sum(axis=1)
    kinds = (kept.weight[..., None] * catalogue.traits[kept.candidate]).sum(axis=1)
    for i, one in enumerate(group):
        if is_sparse[i]:
            centres[i, 0], spreads[i, 0] = censored_to_match(centres[i, 0], spreads[i, 0])
        traits = np.append(by_scale[i], kinds[i])
        yield Blend(
            by_scale[i], centres[i], spreads[i], dfs[i], unit[i], shift[i], one.bounds,
            response[i], lasting[i], traits, one.lead,
        )  # fmt: skip


def _row_weights(one: Prepared, catalogue: Catalogue) -> Floats:
    """Older rows count for less. One that follows a stand-in looks too easy, so is left out."""
    is_known = ~np.isnan(one.values)
    is_scored = is_known & np.append(False, is_known[:-1])
    start = catalogue.filters.first_steps().max()
    if is_scored[start:].sum() < min(max(is_known[start:].sum() / 4, 4), 30):
        is_scored = is_known
    age = np.cumsum(is_known[::-1])[::-1] - 1
    return np.asarray(is_scored * 0.5 ** (age / _half_life(one.periods)))


def _standardised(regressors: Floats, steps: int) -> Floats:
    """Centred and scaled by their past. One that never varied can tell nothing, so is zero."""
    past = regressors[:, :steps]
    reach = np.ptp(past, axis=1, keepdims=True)
    return np.asarray(
        (regressors - past.mean(axis=1, keepdims=True)) / np.where(reach, reach, np.inf)
    )


def _pooled(
    kept: Kept, middle: Floats, correction: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each scale's weight, centre and spread; and the share of variance that lasts."""
    shares = (kept.scale[:, None] == np.arange(len(POWERS))[:, None]) * kept.weight[:, None]
    weights = shares.sum(axis=-1)
    shares /= np.where(weights, weights, 1)[..., None]
    centre = kept.centre + np.take_along_axis(middle, kept.scale, 1)[..., None]
    centres = shares @ centre
    median = np.zeros_like(centres[:, 0])
    for scale, power in enumerate(POWERS):
        median += weights[:, scale, None] * from_scale(centres[:, scale], power)
    agreed = np.stack([to_scale(median, power) for power in POWERS], axis=1)
    apart = centre - np.take_along_axis(agreed, kept.scale[..., None], 1)
    lasting = kept.from_fit + apart**2
    shocks = kept.noise[..., None] * np.cumsum(kept.response**2, axis=-1)
    variance = correction[:, None] * shocks + lasting
    share = (kept.weight[..., None] * lasting / variance).sum(axis=1).clip(max=1)
    return weights, centres, shares @ np.sqrt(spread.squared_scale(variance)), share
