"""Fit every candidate to a batch of series of one length, and forecast with the best.

Arrays run over series, then candidates, then steps. Series are only ever stacked, never summed or
multiplied across, so a result does not depend on its batch even in the last bit.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers, Mask
from conjura.forecasting.automatic.candidates import Catalogue
from conjura.forecasting.filters import tempering
from conjura.forecasting.recursion import unroll
from conjura.regression.batched import Regressions

KEPT = 16
_BLOCK_STEPS = 256  # so that the columns stay in the cache
_TINY = 1e-28
_LEAST_CYCLES = 2
_KPSS = 0.463
_PLAIN_ODDS = 2.0  # added to their log prior, as each has dozens of rivals that mimic it


@dataclass(frozen=True)
class Kept:
    """The best candidates of each series, and their forecasts: (series, kept[, horizon])."""

    candidate: Integers
    weight: Floats
    centre: Floats
    response: Floats
    """How far a unit shock moves each later step."""
    noise: Floats
    """The variance of a shock."""
    from_fit: Floats
    """The variance that is due to the coefficients."""
    residuals: Floats
    """(series, kept, rows), at the steps that all candidates can predict."""
    row_weights: Floats
    """(series, rows)."""


class Averaging:
    """Columns are: Fourier terms, constant, line, lags, and last the filtered series."""

    def __init__(self, scaled: Floats, weights: Floats, catalogue: Catalogue, horizon: int) -> None:
        """`weights` are less for older steps, and zero where a stand-in would be scored."""
        self.weights, self.catalogue, self.horizon = weights, catalogue, horizon
        self.steps, self.last = scaled.shape[1], scaled[:, -1:, None]
        length = self.steps + horizon
        # The filter is linear, so any guess at the future will do; `undo` gives the correction.
        middle = (weights * scaled).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        guessed = np.pad(scaled - middle, ((0, 0), (0, horizon)), "edge")
        self.is_level = _is_level(scaled)
        line = np.arange(length) - (self.steps - 1) / 2
        self.filtered = catalogue.filters.apply(np.vstack([guessed, line]), horizon)
        self.series, self.line = self.filtered.values[:-1], self.filtered.values[-1]
        self.shared = catalogue.shared_columns(length)
        self.start = int(catalogue.filters.first_steps().max())

    def forecast(self) -> Kept:
        """Weigh all candidates on the steps that all can predict; refit the best on all theirs."""
        catalogue, weight = self.catalogue, self._posterior()
        candidate = np.argsort(-weight, axis=1, kind="stable")[:, :KEPT]
        weight, chosen = np.take_along_axis(weight, candidate, 1), catalogue.filter_of[candidate]
        series, line = self.series[np.arange(len(chosen))[:, None], chosen], self.line[chosen]
        is_fitted = np.arange(self.steps) >= catalogue.filters.first_steps()[chosen, None]
        # A plain model of a series whose mean has never moved has no reason to forget.
        remembers = (catalogue.is_plain[candidate] & self.is_level[:, None])[..., None]
        weights = np.where(remembers, self.weights[:, None] > 0, self.weights[:, None]) * is_fitted
        rows = weights.sum(axis=-1)
        gram = self._gram(series, line, self.shared, weights, 0)
        fits, _ = self._fit(gram, catalogue.sds[candidate], rows)
        noise = fits.residual / rows
        residuals, changes = self._run(series, line, fits.mean, fits.root)
        changes = catalogue.filters.undo(self.filtered, chosen, changes)
        return Kept(
            candidate,
            weight / weight.sum(axis=1, keepdims=True),
            centre=changes[..., 0, :] + self.last,
            response=changes[..., 1, :],
            noise=noise,
            from_fit=noise[..., None] * np.square(changes[..., 2:, :]).sum(axis=-2),
            residuals=residuals[..., self.start :],
            row_weights=self.weights[:, self.start :],
        )

    def _posterior(self) -> Floats:
        """(series, candidates). Plain ones get their full due; the rest is shared more evenly."""
        catalogue = self.catalogue
        rows = self.weights[:, self.start :].sum(axis=-1, keepdims=True)
        evidence = self._evidence(rows)
        exact = (
            special.softmax(
                evidence
                + catalogue.log_prior
                + _PLAIN_ODDS * catalogue.is_plain * self.is_level[:, None],
                axis=1,
            )
            * catalogue.is_plain
        )
        tempered = special.softmax(evidence * tempering(rows) + catalogue.log_prior, axis=1)
        return np.asarray(exact + (1 - exact.sum(axis=1, keepdims=True)) * tempered)

    def _evidence(self, rows: Floats) -> Floats:
        catalogue, weights = self.catalogue, self.weights[:, None]
        plain, terms = catalogue.without_fourier, len(catalogue.frequencies)
        parts = []
        for group, first in ((slice(plain), terms), (slice(plain, None), 0)):
            filters, place = np.unique(catalogue.filter_of[group], return_inverse=True)
            if not len(filters):
                continue
            series, line = self.series[:, filters], self.line[filters]
            gram = self._gram(series, line, self.shared[first:], weights, self.start)
            fits, precision = self._fit(gram[:, place], catalogue.sds[group, first:], rows)
            shrinkage = fits.log_determinant - np.log(precision).sum(axis=-1)
            parts.append(-shrinkage / 2 - rows / 2 * np.log(fits.residual))
            if first == terms:
                is_cycle = np.flatnonzero(catalogue.is_cycle)
                slopes = Regressions(fits.factor[:, is_cycle]).mean[..., 2:5]
                parts[0][:, is_cycle] -= np.where(
                    _turns(slopes, rows, catalogue.shortest_season()), 0, 1e6
                )
        log_variance = self.filtered.log_variance[:, self.start : self.steps]
        start_up = (log_variance @ weights[..., self.start :].mT)[:, catalogue.filter_of, 0]
        return np.asarray(np.hstack(parts) - start_up / 2)

    def _gram(
        self, series: Floats, line: Floats, shared: Floats, weights: Floats, start: int
    ) -> Floats:
        """The weighted cross-products of the columns, from step `start` on."""
        lags, edge = [*self.catalogue.lags.tolist(), 0], len(shared) + 1
        gram = np.zeros((*series.shape[:2], edge + len(lags), edge + len(lags)))
        for first in range(start, self.steps, _BLOCK_STEPS):
            last = min(first + _BLOCK_STEPS, self.steps)
            columns = np.zeros((*gram.shape[:3], last - first))
            columns[..., : edge - 1, :], columns[..., edge - 1, :] = (
                shared[:, first:last],
                line[..., first:last],
            )
            for place, lag in enumerate(lags, edge):
                if lag < last:
                    columns[..., place, max(lag - first, 0) :] = series[
                        ..., max(first - lag, 0) : last - lag
                    ]
            columns *= np.sqrt(weights[..., None, first:last])
            gram += columns @ columns.mT
        return gram

    def _fit(self, gram: Floats, sds: Floats, rows: Floats) -> tuple[Regressions, Floats]:
        """The posteriors, and their prior precision. Changes `gram`."""
        precision = np.broadcast_to(sds**-2, (*gram.shape[:2], sds.shape[-1])).copy()
        # A conjugate prior is in units of σ, for which the filtered series' own size stands in.
        precision[..., -len(self.catalogue.lags) :] *= (gram[..., -1, -1] / rows + _TINY)[..., None]
        return Regressions.of(gram, precision), precision

    def _run(
        self, series: Floats, line: Floats, coefficients: Floats, inverse: Floats
    ) -> tuple[Floats, Floats]:
        """The residuals, and the changes ahead to the filtered series.

        Those are: from the guess to the forecast; after a unit shock; and, in units of σ, after
        an error in each independent direction of the coefficients.
        """
        lags, steps, edge = self.catalogue.lags, self.steps, len(self.shared)
        slopes = np.ascontiguousarray(np.moveaxis(coefficients[..., -len(lags) :], -1, 0))
        outside = coefficients[..., :edge] @ self.shared
        outside += coefficients[..., edge, None] * line
        residuals = (series - outside)[..., :steps]
        for lag, slope in zip(lags[lags < steps], slopes, strict=False):
            residuals[..., lag:] -= slope[..., None] * series[..., : steps - lag]

        past = np.zeros((lags[-1], *series.shape[:2]))
        past[-steps:] = np.moveaxis(series[..., :steps][..., -lags[-1] :], -1, 0)
        ahead = unroll(lags, slopes, np.moveaxis(outside[..., steps:], -1, 0), past)
        lagged = np.concatenate([past, ahead])[lags[-1] - lags[:, None] + np.arange(self.horizon)]
        columns = np.empty((*inverse.shape[:-1], self.horizon))
        columns[..., :edge, :] = self.shared[:, steps:]
        columns[..., edge, :] = line[..., steps:]
        columns[..., -len(lags) :, :] = lagged.transpose(2, 3, 0, 1)

        changes = np.zeros((*series.shape[:2], 2 + inverse.shape[-1], self.horizon))
        changes[..., 1, 0], changes[..., 2:, :] = 1, inverse @ columns
        changes[:] = np.moveaxis(
            unroll(lags, slopes[..., None], np.moveaxis(changes, -1, 0)), 0, -1
        )
        changes[..., 0, :] = np.moveaxis(ahead, 0, -1) - series[..., steps:]
        return residuals, changes


def _is_level(scaled: Floats) -> Mask:
    """Whether each series passes the KPSS test of a fixed mean, at 5%."""
    away = scaled - scaled.mean(axis=1, keepdims=True)
    wander = np.square(away.cumsum(axis=1)).mean(axis=1)
    return np.asarray(wander < _KPSS * np.square(away).sum(axis=1))


def _turns(slopes: Floats, rows: Floats, season: int) -> Mask:
    """Whether two lags make a cycle that dies away, comes round often enough, and is no season."""
    first, second = slopes[..., 0], slopes[..., 1]
    cosine = (first / 2 / np.sqrt(np.maximum(-second, _TINY))).clip(-1, 1)
    period = 2 * np.pi / (np.arccos(cosine) + _TINY)
    is_seen = (period > 3) & (rows > _LEAST_CYCLES * period) & (np.abs(period / season - 1) > 0.4)
    return np.asarray(is_seen & (second > -1) & (second < -0.3))
