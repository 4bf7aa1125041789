"""Small counts and intermittent amounts: a rate that drifts, learnt by discounting the past.

Given a discount δ, the rate is Σ δᵃ y / Σ δᵃ exposure over values of age a, drawn a little towards
the series' mean so far. The exposure carries the seasons and any effects. Discounts and
dispersions are averaged by how well they predicted each next value.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.forecasting.adjustment.history import History, scored_rows
from conjura.forecasting.adjustment.outliers import Event, spikes_in
from conjura.forecasting.automatic.distributions import Hurdle, NegativeBinomialCounts, Rate
from conjura.forecasting.filters import discounted_sums, filterable
from conjura.forecasting.series.blanks import fill_blanks

_SMALL = 6.0  # the largest mean of small counts
_LUMPY = 6.0  # the mean size from which intermittent counts are amounts
_SPARSE = 0.2  # the share of zeros from which a series is intermittent
_ROUGH = 0.4  # half the mean square change, over the variance; it is 1 for independent values
_LEAST_STEADY = 8
_PASSING = 0.5
_RECENT = 50
_DISCOUNTS = (1, 0.99, 0.97, 0.93, 0.87, 0.78, 0.6)
_DISCOUNT_PRIOR = (1.5, 0, 0, 0.5, 0.5, 0.5, -0.5)
_DISPERSIONS = (1, 1.3, 1.8, 2.7, 4.5, 8, 16)
_DISPERSION_PRIOR = (0.5, 0, 0, 0, -0.5, -1, -2)
_PULL = 0.5  # steps' worth of the mean so far
_SEASON_DOUBT = 1.5  # sds by which the phases must differ more than chance has them
_PRIOR_COUNT = 0.15  # so that no run of zeros makes the next one certain
_MOST_STEPS = 1_500  # or eight of the longest season
_LEAST_EXPOSURE = 0.1


def kind_of(history: History) -> str:
    """Which model suits it: counts, intermittent or continuous."""
    series, cycle = history.series, min(history.seasons, default=1)
    if not series.is_never_negative() or series.bounds[0] > 0:
        return "continuous"
    known = history.values[~np.isnan(history.values)]
    recent = known[-max(_RECENT, 4 * max(history.seasons, default=1)) :]
    if len(recent) < 4 or not ((is_count := series.is_count()) or (recent == 0).any()):
        return "continuous"
    recent = np.delete(recent, [spike.first for spike in spikes_in(recent)])
    sizes, zeros, lag = recent[recent > 0], recent == 0, cycle if cycle < len(recent) else 1
    roughness = min(np.mean((recent[k:] - recent[:-k]) ** 2) / 2 for k in (1, lag))
    is_sparse = zeros.mean() >= _SPARSE
    is_lumpy = is_sparse and (sizes.mean() if len(sizes) else known.max()) > _LUMPY
    # With so many ones, counts would have had some twos.
    is_yes_or_no = recent.max() == 1 and len(recent) * recent.mean() ** 2 > 12
    if is_count and recent.mean() <= _SMALL and not (is_lumpy or is_yes_or_no):
        # Counts vary by at least their mean. A steadier series is a measure, or a running total.
        is_steady = roughness < _ROUGH * recent.mean() or (np.diff(recent) >= 0).all()
        return "continuous" if is_steady and len(sizes) >= _LEAST_STEADY else "counts"
    # Showers come in spells, but unlike nights and closed days they keep to no season.
    is_unseasonal = cycle == 1 or (zeros[lag:] != zeros[:-lag]).mean() > zeros.var()
    has_spells = is_unseasonal and zeros.mean() > 0.5 and np.diff(known == 0).sum() >= 10
    is_intermittent = is_sparse and (has_spells or roughness >= _ROUGH * recent.var())
    return "intermittent" if is_intermittent else "continuous"


def forecast_counts(
    batch: Sequence[History], kind: str, horizon: int
) -> Iterator[tuple[NegativeBinomialCounts | Hurdle, list[Event], tuple[str, ...]]]:
    """Each forecast, its outliers and its effects, for series of one shape and kind."""
    first = batch[0]
    values, spikes = (
        np.array([one.values for one in batch]),
        [spikes_in(one.values) for one in batch],
    )
    for row, events in zip(values, spikes, strict=True):
        row[[event.first for event in events]] = np.nan
    exposures, effects = zip(*map(_exposure, batch, values), strict=True)
    reach = max(_MOST_STEPS, 8 * max(first.seasons, default=1))
    values, exposure = values[:, -reach:], np.array(exposures)[:, -reach - first.ahead :]
    is_counts = kind == "counts"
    counts = values if is_counts else np.sign(values)
    mean, doubt, dispersion = _rates(
        counts, exposure if is_counts else np.sqrt(exposure), first.periods, is_counts
    )
    for i, one in enumerate(batch):
        rate, bounds = Rate(mean[i, -horizon:], doubt[i, -horizon:]), one.series.bounds
        if is_counts:
            yield NegativeBinomialCounts(rate, dispersion[i], bounds), spikes[i], effects[i]
        else:
            yield _hurdle(one, rate, values[i], np.sqrt(exposure[i])), spikes[i], effects[i]


def _exposure(history: History, values: Floats) -> tuple[Floats, tuple[str, ...]]:
    """The factor by which its effects raise each step, past and coming."""
    filled = fill_blanks(values, history.periods)
    relative = filled / (filled.mean() or 1)
    if not (filled.any() and (regression := history.effects(relative))):
        return np.ones(len(values) + history.ahead), ()
    is_scored = scored_rows(~np.isnan(values))
    effects = regression.fit(relative[None], is_scored, is_robust=False)
    regression.choose_filter(relative - effects.past[0], is_scored)
    effects = regression.fit(relative[None], is_scored, is_robust=False)
    factor = 1 + np.append(effects.past[0], effects.ahead) - effects.past.mean()
    return factor.clip(_LEAST_EXPOSURE), effects.found


def _rates(
    values: Floats, exposure: Floats, periods: tuple[float, ...], is_counts: bool
) -> tuple[Floats, Floats, Floats]:
    """For each series: the mean and the rate's relative variance ahead, and the dispersion."""
    steps, is_known, y = values.shape[1], ~np.isnan(values), np.nan_to_num(values)
    for lag in filterable(periods, steps):
        seen = exposure[:, :steps] * is_known
        exposure = exposure * _seasonal_index(y, seen, lag, exposure.shape[1])
    seen = exposure[:, :steps] * is_known
    sums, spans = (
        np.stack([discounted_sums(np.pad(x, ((0, 0), (1, 0))), 1, d) for d in _DISCOUNTS], axis=1)
        for x in (y, seen)
    )
    so_far = (sums[:, :1] + 0.5) / (spans[:, :1] + 1)
    rate = (sums + _PULL * so_far + _PRIOR_COUNT) / (spans + _PULL)
    gain = 1 / (spans + _PULL)
    # From here on the axes are series, dispersions, discounts and steps.
    rate, gain, each = rate[:, None], gain[:, None], np.s_[:, None, None, :steps]
    mean, dispersions = rate[..., :-1] * exposure[each], np.ones((1, 1, 1))
    if is_counts:
        dispersions = np.array(_DISPERSIONS)[:, None, None]
        extra = dispersions * (1 + gain[..., :-1] * exposure[each]) - 1
        fit = _log_negative_binomial(y[each], mean, extra)
    else:
        fit = np.log(np.abs(1 - y[each] - mean.clip(max=0.99)))
    evidence = (fit * is_known[each])[..., 1:].sum(axis=-1) + _DISCOUNT_PRIOR
    evidence += np.array(_DISPERSION_PRIOR)[: len(dispersions), None]
    weight = special.softmax(evidence.reshape(len(y), -1), axis=1).reshape(*evidence.shape, 1)
    rate, gain = rate[..., -1:], gain[..., -1:]
    forgotten = (1 - np.array(_DISCOUNTS)[:, None]) * np.arange(exposure.shape[1] - steps)
    # For amounts, a short memory most often means that they come in spells, which pass.
    lasts = np.exp(-_PASSING * forgotten * (not is_counts))
    rate = so_far[:, None, :, -1:] * (1 - lasts) + rate * lasts
    average = (weight * rate).sum(axis=(1, 2))
    variance = dispersions * rate * gain * (1 + forgotten) + (rate - average[:, None, None]) ** 2
    doubt = np.maximum.accumulate((weight * variance).sum(axis=(1, 2)) / average**2, axis=1)
    dispersion = (weight * dispersions).sum(axis=(1, 2, 3))
    return average * exposure[:, steps:], doubt, dispersion


def _log_negative_binomial(y: Floats, mean: Floats, extra: Floats) -> Floats:
    """Up to a constant, with variance mean · (1 + extra)."""
    shape, log_ratio = mean / extra, np.log1p(extra)
    fit = -shape * log_ratio
    is_positive = np.broadcast_to(y > 0, fit.shape)
    y, shape = np.broadcast_to(y, fit.shape)[is_positive], shape[is_positive]
    fit[is_positive] += (
        special.gammaln(y + shape)
        - special.gammaln(shape)
        + y * (np.log(extra[is_positive]) - log_ratio[is_positive])
    )
    return np.asarray(fit)


def _seasonal_index(y: Floats, seen: Floats, lag: int, length: int) -> Floats:
    """Each phase's share, drawn towards 1 as far as chance explains the differences.

    A past step's own value is left out of its index.
    """
    steps, phase = y.shape[1], np.arange(length) % lag

    def by_phase(x: Floats) -> Floats:
        return np.asarray(np.pad(x, ((0, 0), (0, -steps % lag))).reshape(len(x), -1, lag).sum(1))

    def nearby(x: Floats) -> Floats:
        earlier, later = (discounted_sums(x[:, ::way], 1, 1 - 0.5 / lag) for way in (1, -1))
        return earlier + later[:, ::-1] - x

    expected = seen * nearby(y) / (nearby(seen) + 1e-9) + 1e-9
    totals, due = by_phase(y), by_phase(expected)
    fitted = expected * (totals / due)[:, phase[:steps]]
    scatter = ((y - fitted) ** 2).sum(axis=1) / (fitted.sum(axis=1) + 1e-9)
    dispersion = np.maximum(scatter * steps / (steps - lag), 1)
    by_chance = dispersion * (lag - 1 + _SEASON_DOUBT * np.sqrt(2 * lag))
    excess = np.maximum(((totals - due) ** 2 / due).sum(axis=1) - by_chance, 1e-9)
    prior = (dispersion * due.sum(axis=1) / excess)[:, None]
    own, own_due = (np.pad(x, ((0, 0), (0, length - steps))) for x in (y, expected))
    return np.asarray((totals[:, phase] - own + prior) / (due[:, phase] - own_due + prior))


def _hurdle(history: History, chance: Rate, values: Floats, exposure: Floats) -> Hurdle:
    is_positive = values > 0
    sizes = (values / exposure[: len(values)])[is_positive]
    sizes = sizes if len(sizes) else history.values[history.values > 0]
    weights = 0.5 ** (np.arange(len(sizes))[::-1] / _RECENT)
    count, size = weights.sum(), np.average(sizes, weights=weights)
    # One value's worth of an exponential's spread keeps a few like sizes from looking certain.
    relative = (weights @ (sizes / size - 1) ** 2 + 0.5) / count
    series = history.series
    return Hurdle(
        Rate(chance.mean.clip(max=0.99), chance.doubt),
        size * exposure[-len(chance.mean) :],
        1 / relative,
        relative / count,
        series.bounds,
        series.is_count(),
    )
