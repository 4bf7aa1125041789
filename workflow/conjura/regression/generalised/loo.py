"""Leave-one-out by Pareto-smoothed importance sampling: a draw weighs 1 / p(the row | the draw)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.seeds import stream
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.generalised.posterior import FamilyPosterior
from conjura.regression.generalised.specification import Specification
from conjura.regression.laplace import pareto
from conjura.regression.rows import Rows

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
    family, observations = specification.family, specification.observations(rows)
    groups, available = list(specification.group_columns(rows.table)), len(posterior.draws.chosen)
    uniform, first = stream(0, "loo").random(len(rows)), int(specification.is_ordinal)
    found = np.empty((8, len(rows)))

    def fill(chosen: Integers, count: int) -> None:
        for some in np.array_split(chosen, -(-len(chosen) * count // _BLOCK_CELLS)):
            block = replace(observations.rest[some], x=rows.take(some)[:, first:])
            eta, extra, _ = posterior.at(block, [(c[some], z[some]) for c, z in groups], count)
            given, size = [eta, *extra], block.size
            log_likelihood = family.log_likelihood(block.y, size, *given)
            # Of a row that stands for several, one is left out.
            share = 1.0 if block.weights is None else np.minimum(block.weights, 1)
            log_weights = -share * log_likelihood
            weights, k = special.softmax(log_weights, axis=1), np.zeros(len(some))
            unevenness = log_weights.var(axis=1)
            if count >= _FEWEST_SMOOTHED and (is_uneven := unevenness > _NOTABLE).any():
                weights[is_uneven], k[is_uneven] = pareto.smooth(log_weights[is_uneven])
            means, variances = specification.moments(size, eta, extra)
            mean = np.vecdot(weights, means)
            likelihoods = np.exp(log_likelihood - (peak := log_likelihood.max(axis=1))[:, None])
            log_density = peak + np.log(np.vecdot(weights, likelihoods))
            # The cdf is slow, so a few draws are picked for it by their weights.
            picks = _resampled(weights, min(count, _CDF_DRAWS))
            few = [np.take_along_axis(one, picks, 1) for one in given]
            if first:  # a cutpoint is not picked row by row
                above, below = (
                    np.vecdot(weights, family.cdf(block.y - s, size, *given)) for s in (0, 1)
                )
            else:
                above = below = family.cdf(block.y, size, *few).mean(axis=1)
                if family.is_discrete:
                    below = family.cdf(block.y - 1, size, *few).mean(axis=1)
            share_below = below + uniform[some] * (above - below)
            middle = [one.mean(axis=1, keepdims=True) for one in given]
            found[:, some] = [
                means.mean(axis=1),
                np.minimum(eta.var(axis=1) * family.weight(size, *middle)[:, 0], 1),
                mean,
                log_density,
                special.ndtri(np.clip(share_below, 1e-16, 1 - 1e-16)),
                k,
                np.vecdot(weights, variances + (means - mean[:, None]) ** 2),
                unevenness,
            ]

    count = int(min(max(_CELLS / len(rows), _FEWEST_DRAWS), available))
    with np.errstate(all="ignore"):
        fill(np.arange(len(rows)), count)
        again = np.flatnonzero(found[-1] > _NOTABLE)
        more = int(min(max(3 * _CELLS / max(len(again), 1), _FEWEST_SMOOTHED), available))
        if len(again) and more > count:
            fill(again, more)
    if family.is_discrete and rows.weights is not None:
        found[3] *= rows.weights
    return FamilyLeftOut(*found[:-1])


def _resampled(weights: Floats, count: int) -> Integers:
    """For each row, that many draws at even steps of its cumulative weight."""
    reached = np.floor(weights.cumsum(axis=1) * count + 0.5).astype(np.intp)
    reached[:, -1] = count
    copies = np.diff(np.clip(reached, 0, count), axis=1, prepend=0).ravel()
    return np.repeat(np.tile(np.arange(weights.shape[1]), len(weights)), copies).reshape(-1, count)
