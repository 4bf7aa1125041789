"""Leave-one-out by Pareto-smoothed importance sampling: a draw weighs 1 / p(the row | the draw)."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.seeds import stream
from conjura.regression.families.family import Family
from conjura.regression.families.ordinal import OrdinalFamily
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.generalised.posterior import FamilyPosterior
from conjura.regression.generalised.specification import Specification
from conjura.regression.inputs.rows import Rows
from conjura.regression.laplace import pareto
from conjura.regression.laplace.observations import RowBlock

_CELLS = 1e7  # rows × draws in the first pass; the rows that need more get a second
_BLOCK_CELLS = 1 << 18
_FEWEST_DRAWS, _FEWEST_SMOOTHED, _CDF_DRAWS = 32, 200, 128
_NOTABLE = 0.02  # the variance of a row's log weights


@dataclass(frozen=True)
class FamilyLeftOut(LeftOut):
    """A discrete row's score is drawn from within its own step of the cdf."""

    pareto_k: Floats
    """0 where the weights are too even to need smoothing."""
    variance: Floats
    """Of the row's prediction from the others."""


def leave_one_out(
    specification: Specification, posterior: FamilyPosterior, rows: Rows
) -> FamilyLeftOut:
    """A first pass takes as many draws as all rows can afford. Influential rows then get more."""
    rest, groups = specification.observations(rows).rest, [*specification.group_columns(rows.table)]
    jitter, first = stream(0, "loo").random(len(rows)), int(specification.is_ordinal)
    found = np.empty((len(fields(FamilyLeftOut)) + 1, len(rows)))
    waiting, count = np.arange(len(rows)), 0
    for cells, fewest in ((_CELLS, _FEWEST_DRAWS), (3 * _CELLS, _FEWEST_SMOOTHED)):
        more = int(min(max(cells / max(len(waiting), 1), fewest), len(posterior.draws.chosen)))
        if more <= count:
            break
        count, length = more, max(_BLOCK_CELLS // more, 1)
        for start in range(0, len(waiting), length):
            some = waiting[start : start + length]
            block = replace(rest[some], x=rows.take(some)[:, first:])
            eta, extra, _ = posterior.at(block, [(c[some], z[some]) for c, z in groups], count)
            with np.errstate(all="ignore"):
                found[:, some] = _of_block(specification, block, [eta, *extra], jitter[some])
        waiting = np.flatnonzero(found[-1] > _NOTABLE)
    left_out = FamilyLeftOut(*found[:-1])
    if specification.family.is_discrete:
        return replace(left_out, log_density=left_out.log_density * rows.precisions)
    return left_out


def _of_block(
    specification: Specification, block: RowBlock, predictors: list[Floats], jitter: Floats
) -> list[Floats]:
    """The fields of FamilyLeftOut, and then the variance of each row's log weights."""
    family, (eta, *extra) = specification.family, predictors
    log_likelihood = family.log_likelihood(block.y, block.size, *predictors)
    # Of a row that stands for several, one is left out.
    log_weights = -log_likelihood * (1 if block.weights is None else np.minimum(block.weights, 1))
    weights, k = special.softmax(log_weights, axis=1), np.zeros(len(block))
    unevenness = log_weights.var(axis=1)
    if eta.shape[1] >= _FEWEST_SMOOTHED and (is_uneven := unevenness > _NOTABLE).any():
        weights[is_uneven], k[is_uneven] = pareto.smooth(log_weights[is_uneven])
    means, variances = specification.moments(block.size, eta, extra)
    mean, peak = np.vecdot(weights, means), log_likelihood.max(axis=1)
    middle = [one.mean(axis=1, keepdims=True) for one in predictors]
    below, through = _steps(family, block, predictors, weights)
    return [
        means.mean(axis=1),
        np.minimum(eta.var(axis=1) * family.weight(block.size, *middle)[:, 0], 1),
        mean,
        peak + np.log(np.vecdot(weights, np.exp(log_likelihood - peak[:, None]))),
        special.ndtri(np.clip(below + jitter * (through - below), 1e-16, 1 - 1e-16)),
        k,
        np.vecdot(weights, variances + (means - mean[:, None]) ** 2),
        unevenness,
    ]


def _steps(
    family: Family, block: RowBlock, predictors: list[Floats], weights: Floats
) -> tuple[Floats, Floats]:
    """The predictive probability of less than each row's y, and of y or less."""
    if not isinstance(family, OrdinalFamily):  # the others' cdfs are slow, so few draws serve
        picks = _resampled(weights, min(weights.shape[1], _CDF_DRAWS))
        predictors = [np.take_along_axis(one, picks, 1) for one in predictors]
        weights = np.full(picks.shape, 1 / picks.shape[1])
    through = np.vecdot(weights, family.cdf(block.y, block.size, *predictors))
    if not family.is_discrete:
        return through, through
    return np.vecdot(weights, family.cdf(block.y - 1, block.size, *predictors)), through


def _resampled(weights: Floats, count: int) -> Integers:
    """For each row, that many draws at even steps of its cumulative weight."""
    reached = np.floor(weights.cumsum(axis=1) * count + 0.5).astype(np.intp)
    reached[:, -1] = count
    copies = np.diff(np.clip(reached, 0, count), axis=1, prepend=0).ravel()
    return np.repeat(np.tile(np.arange(weights.shape[1]), len(weights)), copies).reshape(-1, count)
