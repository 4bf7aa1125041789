"""Fit every candidate to a batch of series of one length, and forecast with the best.

Arrays run over series, then scales or candidates, then steps. Series are only ever stacked, never
summed or multiplied across, so a result does not depend on its batch even in the last bit.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.forecasting.automatic.candidates import Catalogue
from conjura.forecasting.recursion import unroll
from conjura.regression.batched import Regressions

_KEPT = 32
# No candidate is true, so the evidence overstates their differences, and more so with more rows.
_TEMPERING = 1.75  # over the square root of the rows, up to:
_TEMPERED_ROWS = 80
_REGRESSOR_SD = 3.0  # the noise sds by which one sd of a filtered regressor may move the series
_CACHE_CELLS = 1 << 17
_BLOCK_STEPS = 1024
_TINY = 1e-28


@dataclass(frozen=True)
class Batch:
    scaled: Floats
    """(series, scales, steps): centred, with stand-ins for blanks."""
    log_slopes: Floats
    """(series, scales, steps): the log Jacobian of each scale."""
    log_prior: Floats
    """(series, scales): minus infinity for a scale that does not suit the series."""
    weights: Floats
    """(series, steps): less for older steps, and zero where a stand-in would be scored."""
    regressors: Floats
    """(series, regressors, steps + horizon), centred."""


@dataclass(frozen=True)
class Kept:
    """The best candidates of each series, and their forecasts: (series, kept[, horizon])."""

    candidate: Integers
    scale: Integers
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
    """Columns are: Fourier terms, constant | line, regressors | lags | the filtered series."""

    def __init__(self, batch: Batch, catalogue: Catalogue, horizon: int) -> None:
        self.batch, self.catalogue, self.horizon = batch, catalogue, horizon
        count, scales, self.steps = batch.scaled.shape
        length = self.steps + horizon
        # The filter is linear, so any guess at the future will do; `undo` gives the correction.
        guess = np.repeat(batch.scaled[..., -1:], horizon, axis=-1)
        line = np.broadcast_to(np.arange(length) - (self.steps - 1) / 2, (count, 1, length))
        channels = np.concatenate(
            [np.dstack([batch.scaled, guess]), line, batch.regressors], axis=1
        )
        self.filtered = catalogue.filters.apply(channels, horizon)
        self.series = self.filtered.values[:, :scales]
        self.inputs = self.filtered.values[:, scales:].swapaxes(1, 2)
        self.shared = catalogue.shared_columns(length)
        self.start = int(catalogue.filters.first_steps().max())

    def forecast(self) -> Kept:
        """Weigh all candidates on the steps that all can predict; refit the best on all theirs."""
        catalogue, compared = self.catalogue, slice(self.start, self.steps)
        rows = self.batch.weights[:, compared].sum(axis=-1)
        gram = self._grams(self.series, self.inputs[:, None], compared)
        evidence = self._evidence(gram, rows)
        best = np.argsort(-evidence, axis=1, kind="stable")[:, :_KEPT]
        weight = np.exp(np.take_along_axis(evidence, best, 1) - evidence.max(axis=1, keepdims=True))
        scale, candidate = np.divmod(best, len(catalogue.filter_of))
        own, chosen = np.arange(len(rows))[:, None], catalogue.filter_of[candidate]

        series, inputs = self.series[own, scale, chosen], self.inputs[own, chosen]
        early = self._grams(series[:, None], inputs[:, None], slice(1, self.start))[:, 0]
        is_fitted = np.arange(self.steps) >= catalogue.filters.first_steps()[chosen, None].clip(1)
        row_weights = self.batch.weights[:, None] * is_fitted
        used = row_weights.sum(axis=-1)
        fits, _ = self._fit(gram[own, scale, chosen] + early, catalogue.sds[candidate], used)
        noise = fits.residual / used

        residuals, changes = self._run(series, inputs, fits.mean, fits.root)
        changes = catalogue.filters.undo(self.filtered, chosen, changes)
        return Kept(
            candidate,
            scale,
            weight / weight.sum(axis=1, keepdims=True),
            centre=changes[..., 0, :] + self.batch.scaled[own, scale, -1:],
            response=changes[..., 1, :],
            noise=noise,
            from_fit=noise[..., None] * np.square(changes[..., 2:, :]).sum(axis=-2),
            residuals=residuals[..., compared],
            row_weights=self.batch.weights[:, compared],
        )

    def _grams(self, series: Floats, inputs: Floats, steps: slice) -> Floats:
        """The weighted cross-products of all columns, (series, scales, filters, side, side)."""
        edges = [*range(steps.start + _BLOCK_STEPS, steps.stop, _BLOCK_STEPS), steps.stop]
        gram = self._block_grams(series, inputs, slice(steps.start, edges[0]))
        for first, last in pairwise(edges):  # the Fourier terms stay in the cache
            gram += self._block_grams(series, inputs, slice(first, last))
        return gram

    def _block_grams(self, series: Floats, inputs: Floats, steps: slice) -> Floats:
        lags = [*self.catalogue.lags.tolist(), 0]
        root = np.sqrt(self.batch.weights[:, None, None, steps])
        shared = (self.shared[:, steps] * root[..., None, :]).swapaxes(-1, -2)
        (length, edge), given = shared.shape[-2:], inputs.shape[-2]
        width = given + len(lags)
        gram = np.empty((*series.shape[:3], edge + width, edge + width))
        gram[..., :edge, :edge] = shared.swapaxes(-1, -2) @ shared
        size = max(_CACHE_CELLS // (series[:, :, 0, 0].size * width * max(length, 1)), 1)
        for first in range(0, series.shape[2], size):
            part = slice(first, first + size)
            count, scales, filters = series[:, :, part].shape[:3]
            stacked = np.zeros((count, filters, scales * width, length))  # for one larger product
            columns = stacked.reshape(count, filters, scales, width, length).swapaxes(1, 2)
            columns[..., :given, :] = inputs[:, :, part, :, steps] * root[..., None, :]
            for place, lag in enumerate(lags, given):
                if (skipped := max(lag - steps.start, 0)) < length:
                    lagged = series[:, :, part, steps.start + skipped - lag : steps.stop - lag]
                    np.multiply(lagged, root[..., skipped:], out=columns[..., place, skipped:])
            cross = (
                (stacked @ shared[:, 0]).reshape(count, filters, scales, width, edge).swapaxes(1, 2)
            )
            gram[:, :, part, edge:, :edge] = cross
            gram[:, :, part, :edge, edge:] = cross.swapaxes(-1, -2)
            gram[:, :, part, edge:, edge:] = columns @ columns.swapaxes(-1, -2)
        return gram

    def _fit(self, gram: Floats, sds: Floats, rows: Floats) -> tuple[Regressions, Floats]:
        """The posteriors, and their prior precision. Changes `gram`."""
        diagonal = np.einsum("...ii->...i", gram)
        squares = diagonal / rows[..., None] + _TINY
        lags, regressors = len(self.catalogue.lags), self.batch.regressors.shape[1]
        fixed = sds.shape[-1] - lags
        precision = np.empty(diagonal[..., :-1].shape)
        precision[..., :fixed] = sds[..., :fixed] ** -2
        given = slice(fixed, fixed + regressors)
        precision[..., given] = squares[..., given] / _REGRESSOR_SD**2
        # A conjugate prior is in units of σ, for which the filtered series' own size stands in.
        precision[..., -lags:] = sds[..., fixed:] ** -2 * squares[..., -1:]
        return Regressions.of(gram, precision), precision

    def _evidence(self, gram: Floats, rows: Floats) -> Floats:
        """(series, scales × candidates): each one's tempered log evidence plus its log prior."""
        catalogue, batch, rows = self.catalogue, self.batch, rows[:, None, None]
        plain, terms = catalogue.without_fourier, len(catalogue.frequencies)
        groups = []
        for group, first in ((slice(plain), terms), (slice(plain, None), 0)):
            grams = np.take(gram[..., first:, first:], catalogue.filter_of[group], axis=2)
            fits, precision = self._fit(grams, catalogue.sds[group, first:], rows)
            shrinkage = fits.log_determinant - np.log(precision).sum(axis=-1)
            groups.append(-shrinkage / 2 - rows / 2 * np.log(fits.residual))
        weights = batch.weights[:, self.start :, None]
        start_up = self.filtered.log_variance[:, self.start : self.steps] @ weights
        evidence = np.dstack(groups) + batch.log_slopes[..., self.start :] @ weights
        evidence -= start_up[:, None, catalogue.filter_of, 0] / 2
        evidence *= _TEMPERING / np.sqrt(np.minimum(rows, _TEMPERED_ROWS))
        evidence += catalogue.log_prior + batch.log_prior[..., None]
        return np.asarray(evidence.reshape(len(evidence), -1))

    def _run(
        self, series: Floats, inputs: Floats, coefficients: Floats, inverse: Floats
    ) -> tuple[Floats, Floats]:
        """The residuals, and the changes ahead to the filtered series.

        Those are: from the guess to the forecast; after a unit shock; and, in units of σ, after
        an error in each independent direction of the coefficients.
        """
        lags, steps, edge = self.catalogue.lags, self.steps, len(self.shared)
        slopes = np.ascontiguousarray(np.moveaxis(coefficients[..., -len(lags) :], -1, 0))
        outside = coefficients[..., :edge] @ self.shared
        outside += (coefficients[..., None, edge : -len(lags)] @ inputs)[..., 0, :]
        residuals = (series - outside)[..., :steps]
        for lag, slope in zip(lags[lags < steps], slopes, strict=False):
            residuals[..., lag:] -= slope[..., None] * series[..., : steps - lag]

        past = np.zeros((lags[-1], *series.shape[:2]))
        past[-steps:] = np.moveaxis(series[..., :steps][..., -lags[-1] :], -1, 0)
        ahead = unroll(lags, slopes, np.moveaxis(outside[..., steps:], -1, 0), past)
        lagged = np.concatenate([past, ahead])[lags[-1] - lags[:, None] + np.arange(self.horizon)]
        columns = np.empty((*inverse.shape[:-1], self.horizon))
        columns[..., :edge, :] = self.shared[:, steps:]
        columns[..., edge : -len(lags), :] = inputs[..., steps:]
        columns[..., -len(lags) :, :] = lagged.transpose(2, 3, 0, 1)

        changes = np.zeros((*series.shape[:2], 2 + inverse.shape[-1], self.horizon))
        changes[..., 1, 0], changes[..., 2:, :] = 1, inverse @ columns
        changes[:] = np.moveaxis(
            unroll(lags, slopes[..., None], np.moveaxis(changes, -1, 0)), 0, -1
        )
        changes[..., 0, :] = np.moveaxis(ahead, 0, -1) - series[..., steps:]
        return residuals, changes
