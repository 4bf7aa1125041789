"""Sandwich estimates of the coefficients' variance: by row, by cluster and by survey design."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import DataError
from conjura.regression.errors.working import ALONE, WorkingFit
from conjura.regression.gaussian.triangular import quadratic_forms

_HEAVY = 0.05  # a cluster's total leverage, under which CR2 is CR1 to within 2.5%
_BATCH_CELLS = 1 << 19
_LEAST_BATCH_ROWS = 2048  # each batch adds to the whole meat, which a wide design makes slow
_MOST_DF_CELLS = 10_000_000


@dataclass(frozen=True)
class Sandwich:
    """Var(β̂) = B · meat · B', where B B' is the variance under the model's own errors."""

    meat: Floats
    df: Floats
    """Of each coefficient's Student t."""
    own: Mask
    """The clusters' own indicators, which keep the model's errors."""

    def widening(self, basis: Floats) -> Floats:
        """Each coefficient's standard error over the model's own."""
        ratios = quadratic_forms(basis, self.meat) / np.vecdot(basis, basis)
        return np.where(self.own, 1, np.sqrt(np.maximum(ratios, 0)))

    def to_stored(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in vars(self).items()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], size: int) -> "Sandwich":
        meat = np.array(stored["meat"], dtype=float).reshape(size, size)
        df = np.array(stored["df"], dtype=float).reshape(size)
        if not (np.isfinite(meat).all() and (df > 0).all()):
            raise ValueError("the errors are not finite")
        return cls(meat, df, np.array(stored["own"], dtype=bool).reshape(size))


def _with_df(meat: Floats, df: float) -> Sandwich:
    return Sandwich(meat, np.full(len(meat), float(df)), np.zeros(len(meat), dtype=bool))


def robust(fit: WorkingFit) -> tuple[Sandwich, Floats]:
    """HC3 (MacKinnon and White 1985) with the residual degrees of freedom; and the leverages."""
    meat, leverage = fit.row_meat(power=2)
    return _with_df(meat, fit.df), leverage


def clustered(fit: WorkingFit, codes: Integers) -> Sandwich:
    """CR2 with Satterthwaite's degrees of freedom (Bell and McCaffrey 2002).

    Cluster g adds u u' to the meat, with u = (I - G)^-½ Q_g' e_g and G = Q_g' Q_g. In a direction
    where G is 1 the cluster fits itself, and the model's own variance is kept.
    """
    sizes, size = np.bincount(codes), len(fit.basis)
    if len(sizes) == len(codes):
        return _with_df(fit.row_meat(power=1)[0], fit.df)
    total = _Total(fit, keeps_overlaps=len(sizes) * size**2 <= _MOST_DF_CELLS)
    heavy = np.arange(len(sizes))
    if not fit.is_small and len(sizes) * _HEAVY > size:
        scores, traces = cluster_scores(fit, codes, len(sizes))
        heavy, is_light = np.flatnonzero(traces > _HEAVY), traces <= _HEAVY
        total.add_light(scores[:, is_light], traces[is_light])
    if not fit.is_small and len(heavy) == len(sizes) and total.keeps_overlaps:
        grams = _grams(fit, codes, len(sizes))
        total.add(*np.linalg.eigh(grams[:, :-1, :-1]), grams[:, :-1, -1])
    else:
        for q, residuals in _batches(fit, codes, sizes, heavy):
            total.add(*_principal_axes(q), (residuals[:, None] @ q)[:, 0])
    # Absorbed effects cost the residuals their freedom only if they reach across clusters.
    crossing, is_nested = fit.rows.absorbed_across(codes)
    meat = total.meat * (len(codes) / max(len(codes) - crossing, 1)) + total.unseen
    if is_nested and fit.rows.design.has_intercept:
        meat[0, 0] += 1
    own = quadratic_forms(fit.basis, total.unseen) > 1e-8 * np.vecdot(fit.basis, fit.basis)
    return Sandwich(meat, np.where(own, fit.df, np.clip(total.df(), 1, fit.df)), own)


def two_way(fit: WorkingFit, first: Integers, second: Integers) -> Sandwich:
    """V₁ + V₂ - V₁₂ (Cameron, Gelbach and Miller 2011), where V₁₂ clusters on their cells."""
    cells = pd.factorize(first * (int(second.max()) + 1) + second)[0]
    for one, other in ((first, second), (second, first)):
        if cells.max() == one.max():  # nested, so the coarser one says it all
            return clustered(fit, other)
    a, b, both = (clustered(fit, codes) for codes in (first, second, cells))
    values, vectors = np.linalg.eigh(a.meat + b.meat - both.meat)
    # The difference can be negative by chance. Such a direction takes the variance of the cells.
    values = np.where(values > 0, values, np.vecdot(vectors.T @ both.meat, vectors.T))
    meat, own = (vectors * values) @ vectors.T, a.own | b.own
    parts = [one.widening(fit.basis) ** 4 / one.df for one in (a, b)]
    squared = Sandwich(meat, a.df, own).widening(fit.basis) ** 4
    df = np.clip(squared / np.maximum(sum(parts), 1e-300), np.fmin(a.df, b.df), np.fmax(a.df, b.df))
    return Sandwich(meat, np.where(own, fit.df, df), own)


def surveyed(fit: WorkingFit, units: Integers, strata: Integers) -> Sandwich:
    """Taylor linearisation for units sampled with replacement, with units - strata df.

    `units` has a code for each row, and `strata` one for each unit, which may have no row left.
    A stratum's only unit is compared with the mean of all units, which is zero.
    """
    scores, counts = cluster_scores(fit, units, len(strata))[0], np.bincount(strata)
    if len(strata) <= len(counts):
        raise DataError(
            "Every stratum has one sampling unit, so the design gives no variance. Merge strata, "
            "or leave out `strata`."
        )
    means = np.array([np.bincount(strata, row) for row in scores]) * (counts > 1) / counts
    centred = (scores - means[:, strata]) * np.sqrt(counts / np.maximum(counts - 1, 1))[strata]
    return _with_df(centred @ centred.T, len(strata) - len(counts))


def cluster_scores(fit: WorkingFit, codes: Integers, count: int) -> tuple[Floats, Floats]:
    """Q_g' e_g as a column for each cluster, and each cluster's total leverage."""
    scores, traces = np.zeros((len(fit.basis), count)), np.zeros(count)
    for part, q in fit.blocks():
        np.add.at(traces, codes[part], np.einsum("ij,ij->j", q, q))
        q *= fit.residuals[part]
        for total, row in zip(scores, q, strict=True):
            np.add.at(total, codes[part], row)
    return scores, traces


def _grams(fit: WorkingFit, codes: Integers, count: int) -> Floats:
    """[Q e]' [Q e] of each of a few long clusters, from stretches of rows that stay in cache."""
    side = len(fit.basis) + 1
    grams, length = np.zeros((count, side, side)), max(_BATCH_CELLS // side, 100 * count)
    for start in range(0, len(codes), length):
        stretch = codes[start : start + length].astype(np.min_scalar_type(count))
        rows = start + np.argsort(stretch, kind="stable")
        z = np.vstack([fit.take(rows).T, fit.residuals[rows]])
        edges = np.cumsum(np.bincount(stretch, minlength=count))[:-1]
        for gram, part in zip(grams, np.split(z, edges, axis=1), strict=True):
            gram += part @ part.T
    return grams


def _principal_axes(q: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and vectors of each Q'Q, from Q Q' if that is the smaller."""
    if q.shape[1] >= q.shape[2]:
        return np.linalg.eigh(q.mT @ q)
    values, left = np.linalg.eigh(q @ q.mT)
    return values, q.mT @ (left / np.sqrt(np.where(values > 1e-14, values, np.inf))[:, None])


def _batches(
    fit: WorkingFit, codes: Integers, sizes: Integers, chosen: Integers
) -> Iterator[tuple[Floats, Floats]]:
    """Q (clusters, rows, p) and e (clusters, rows) for clusters of like size, padded with zeros."""
    if not len(chosen):
        return
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    starts, size = np.cumsum(sizes) - sizes, len(fit.basis)
    waiting = chosen[np.argsort(-sizes[chosen], kind="stable")]
    while len(waiting):
        longest = int(sizes[waiting[0]])
        batch = waiting[: max(max(_BATCH_CELLS // size, _LEAST_BATCH_ROWS) // longest, 1)]
        batch = batch[2 * sizes[batch] > longest]
        waiting, is_real = waiting[len(batch) :], np.arange(longest) < sizes[batch, None]
        rows = order[np.where(is_real, starts[batch, None] + np.arange(longest), 0)]
        q = fit.take(rows.ravel())
        q[~is_real.ravel()] = 0
        yield q.reshape(*rows.shape, size), fit.residuals[rows]


class _Total:
    """The sums over clusters that CR2 and its degrees of freedom need.

    For coefficient j the variance is a quadratic form in the errors, with a matrix P over pairs
    of clusters; its degrees of freedom are tr(P)² / tr(P²).
    """

    def __init__(self, fit: WorkingFit, *, keeps_overlaps: bool) -> None:
        self._basis, size = fit.basis, len(fit.basis)
        self.meat, self.unseen = np.zeros((2, size, size))
        self._trace, self._squares = np.zeros((2, size))
        self._overlaps: list[Floats] | None = [] if keeps_overlaps else None
        self._light, self.keeps_overlaps = np.empty(0), keeps_overlaps

    def add_light(self, scores: Floats, traces: Floats) -> None:
        """Clusters of slight leverage, whose G is taken as a multiple of the identity."""
        self.meat += (scores / (1 - traces / len(scores))) @ scores.T
        self._light, self._overlaps = traces, None

    def add(self, leverages: Floats, axes: Floats, raw_scores: Floats) -> None:
        """Clusters, by the eigenvalues and vectors of their G, and their Q'e."""
        is_unseen = leverages > ALONE
        gains = np.where(is_unseen, 0, 1 / np.sqrt(np.maximum(1 - leverages, 1 - ALONE)))
        along = (raw_scores[:, None] @ axes)[:, 0] * gains
        scores, unseen = (axes @ along[..., None])[..., 0], axes.mT[is_unseen]
        self.meat += scores.T @ scores
        self.unseen += unseen.T @ unseen
        loadings = np.tensordot(self._basis, axes, (1, 1)).swapaxes(0, 1)
        diagonal = (np.square(loadings) @ (leverages * ~is_unseen)[..., None])[..., 0]
        self._trace += diagonal.sum(axis=0)
        self._squares += np.square(diagonal).sum(axis=0)
        if self._overlaps is not None:
            self._overlaps.append((loadings * (leverages * gains)[:, None]) @ axes.mT)

    def df(self) -> Floats:
        trace, squares = self._trace, self._squares
        if self._light.any():
            rest = np.vecdot(self._basis, self._basis) - trace
            shares = self._light / self._light.sum()
            trace, squares = trace + rest, squares + rest**2 * (shares @ shares)
        if self._overlaps:
            v = np.concatenate(self._overlaps).swapaxes(0, 1)
            gram = v @ v.mT if v.shape[1] < v.shape[2] else v.mT @ v
            squares = squares + np.square(gram).sum(axis=(1, 2)) - np.square(np.vecdot(v, v)).sum(1)
        # Without the overlaps between clusters, one degree of freedom is allowed for them.
        return np.asarray(trace**2 / np.maximum(squares, 1e-300) - (not self._overlaps))
