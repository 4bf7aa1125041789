"""The automatic forecast of any series but small counts: a Student t on its own scale."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from conjura.core.arrays import Floats
from conjura.forecasting.adjustment.effects import Effects
from conjura.forecasting.adjustment.history import Adjusted, row_weights
from conjura.forecasting.automatic import spread
from conjura.forecasting.automatic.averaging import Averaging
from conjura.forecasting.automatic.candidates import TRAITS, catalogue_for
from conjura.forecasting.automatic.direct import DirectForecast, direct_forecast
from conjura.forecasting.automatic.distributions import ScaledStudent

_CLEAR = 0.25  # of the mean: an amount that keeps so far from zero is taken never to cross it
_WIDEST = 1.5  # times a long series' own variance, for up to a quarter of its length ahead


class _Moments(NamedTuple):
    """Of each step ahead, on the series' scale."""

    centre: Floats
    variance: Floats
    lasting: Floats
    """The part of the variance that is doubt about coefficients and models."""


def forecast_continuous(
    batch: Sequence[Adjusted], horizon: int
) -> Iterator[tuple[ScaledStudent, dict[str, float]]]:
    """Each forecast and the weights of its kinds of model, for series of one shape."""
    history, ahead = batch[0].history, batch[0].ahead
    recent = slice(-history.reach, None)
    scaled = np.array([one.scaled[recent] for one in batch])
    catalogue = catalogue_for(history.short_periods, scaled.shape[1])
    start = catalogue.filters.first_steps().max()
    weights = [row_weights(one.is_known[recent], start, history.half_life) for one in batch]
    kept = Averaging(scaled, np.array(weights), catalogue, ahead).forecast()

    def average(values: Floats) -> Floats:
        return np.asarray((kept.weight[..., None] * values).sum(axis=1))

    centres, errors = average(kept.centre), spread.past_errors(kept)
    lasting = average(kept.from_fit + (kept.centre - centres[:, None]) ** 2)
    shocks = average(np.sqrt(kept.noise[..., None] * np.cumsum(kept.response**2, axis=-1))) ** 2
    by_phase = spread.by_phase(kept, catalogue.shortest_season())
    plain = (kept.weight * catalogue.is_plain[kept.candidate]).sum(axis=1)
    noise = plain - (kept.weight * catalogue.is_cycle[kept.candidate]).sum(axis=1)
    correction = spread.correction(kept, errors, catalogue.shortest_season())
    shocks *= correction ** (1 - plain[:, None] / 2)  # a true model needs less of it
    dfs, narrowing = spread.student(kept, plain)
    responses = average(kept.response)
    traits = average(catalogue.traits[kept.candidate]).round(12)
    for i, one in enumerate(batch):
        made = _Moments(centres[i], shocks[i] + lasting[i], lasting[i])
        direct = direct_forecast(one.scaled, one.is_known, history.seasons, errors[i], ahead)
        direct = direct and direct._replace(weight=direct.weight * (1 - noise[i]))
        made = _with_direct(made, direct, one.scaled) if direct else made
        made = made._replace(variance=made.lasting + (made.variance - made.lasting) * by_phase[i])
        made = _with_effects(made, one.effects) if one.effects else made
        forecast = ScaledStudent(
            one.scale,
            made.centre,
            np.sqrt(made.variance * narrowing[i]),
            dfs[i],
            _bounds(one, np.sqrt(shocks[i, 0])),
            one.history.series.is_count(),
            responses[i],
            (made.lasting / made.variance).clip(0, 1),
            horizon,
        )
        shares = dict(zip(TRAITS, traits[i], strict=True))
        yield forecast, shares | {"direct_weight": direct.weight.mean() if direct else 0}


def _with_direct(made: _Moments, direct: DirectForecast, past: Floats) -> _Moments:
    """Average the two. A long series will not soon stray much further than it ever has."""
    centre = made.centre + direct.weight * (direct.centre - made.centre)
    sd = (1 - direct.weight) * np.sqrt(made.variance) + direct.weight * np.sqrt(direct.variance)
    spans = np.maximum(4 * np.arange(1, len(sd) + 1) / len(past), 1)
    widest = _WIDEST * past.var() * spans + (centre - past.mean()) ** 2
    variance = np.minimum(sd**2, np.maximum(widest, 2 * sd[0] ** 2)) + 1e-300
    return _Moments(centre, variance, variance * made.lasting / made.variance)


def _with_effects(made: _Moments, effects: Effects) -> _Moments:
    """Any steps before those of the effects stand for a last value that was discounted."""
    lead = len(made.centre) - len(effects.ahead), 0
    ahead, doubt = np.pad(effects.ahead, lead), np.pad(effects.variance, lead)
    variance = made.variance / (1 - effects.used_up) + doubt
    return _Moments(made.centre + ahead, variance, made.lasting + doubt)


def _bounds(one: Adjusted, shock: float) -> tuple[float, float]:
    """An amount that has never been negative stays so, unless it has come near zero unchecked."""
    series, scale = one.history.series, one.scale
    lower, upper = series.bounds
    if lower == -np.inf and series.is_never_negative():
        recent = one.history.values[-round(max([12, *one.history.periods])) :]
        is_clear = np.nanmin(recent) > (4 * shock + _CLEAR) * scale.unit
        lower = 0 if scale.power < 1 or is_clear else lower
    return lower, upper
