"""Predictions and averages on the response's own scale, for known groups or new ones.

All rows share their random numbers, so a row's prediction does not depend on the rows beside it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.design.syntax import Logarithm
from conjura.regression.families.counts import NegativeBinomialFamily, PoissonFamily
from conjura.regression.families.family import Family, Size, logistic
from conjura.regression.generalised.posterior import (
    FamilyPosterior,
    RowDraws,
    normal_strata,
    strata,
)
from conjura.regression.generalised.specification import Specification
from conjura.regression.inference.marginals import Sampled
from conjura.regression.inference.posterior import summarise
from conjura.regression.inference.prediction import COLUMNS, Average, Predictor, undo
from conjura.regression.inputs.rows import (
    Weights,
    new_blocks,
    refuse_blanks,
    weight_columns,
    weights_of,
)
from conjura.regression.laplace.observations import RowBlock

_BLOCK_CELLS = 1 << 18
_AVERAGED_CELLS, _FEWEST_DRAWS = 1e8, 1000
_FEW_NODES, _MANY_NODES = 16, 256
_NODES = np.linspace(-3.6, 3.6, 13)
_NODE_WEIGHTS = special.softmax(-(_NODES**2) / 2)
_LARGEST_COUNT = 1e15
_LEAST_TAIL = 2 / _MANY_NODES


@dataclass(frozen=True, kw_only=True)
class FamilyPredictor(Predictor):
    posterior: FamilyPosterior
    specification: Specification
    dispersion: float = 1.0
    """The variance of counts over the family's own, where the errors allow for it."""

    @property
    def columns(self) -> list[str]:
        return self.specification.columns

    @property
    def outputs(self) -> list[str]:
        levels = self.specification.level_names if self.specification.is_ordinal else []
        return [*COLUMNS, *(f"P({level})" for level in levels)]

    def row_draws(
        self,
        table: pd.DataFrame,
        weights: Weights,
        count: int | None = None,
        *,
        in_groups: bool = True,
        marginally: bool = False,
    ) -> Iterator[tuple[slice, RowBlock, RowDraws]]:
        """Unless `in_groups`, every row is taken to be in a new group.

        `marginally`, each row gets quantiles of its own in place of the draws that all share.
        """
        count = _MANY_NODES if marginally else count
        specification = self.specification
        require_columns(table, self.columns)
        if not len(table):
            return
        length = max(_BLOCK_CELLS // (count or len(self.posterior.draws.chosen)), 16)
        refuse_blanks(table, self.columns, "Drop those rows, or fill them with conjura impute.")
        rest = specification.rest(table, weights_of(weights, table), is_new=True)
        groups = [
            (c if in_groups else np.full(len(c), -1), z)
            for c, z in specification.group_columns(table)
        ]
        for rows, x in new_blocks(self.design, table, 0):
            for start in range(0, len(x), length):
                some = x[start : start + length, int(specification.is_ordinal) :]
                part = slice(rows.start + start, rows.start + start + len(some))
                block = replace(rest[part], x=some)
                own = [(codes[part], z[part]) for codes, z in groups]
                if marginally:
                    yield part, block, self.posterior.quantiles_at(block, _MANY_NODES)
                else:
                    yield part, block, self.posterior.at(block, own, count)

    def _predict_rows(
        self, new: pd.DataFrame, weights: Weights, tail: float, log: Logarithm | None
    ) -> Floats:
        found = np.empty((len(new), len(self.outputs)))
        family, count = self.specification.family, len(self.posterior.draws.chosen)
        probabilities = np.array([0.5, tail, 1 - tail])
        is_each_alone = self.posterior.is_elliptical and tail >= _LEAST_TAIL
        for part, block, drawn in self.row_draws(new, weights, marginally=is_each_alone):
            eta, extra, unknown = drawn
            eta = eta if unknown is None else eta + unknown * normal_strata(count)
            means = self._means(block.size, eta, extra, log)
            held = means if unknown is None else self._population_means(block.size, drawn, log)
            mean, shares = held.mean(axis=1), np.empty((0, len(eta)))
            if self.specification.is_ordinal:
                below = np.array([logistic(cut - eta).mean(axis=1) for cut in extra])
                shares = np.diff(below, axis=0, prepend=0, append=1)
                mean = self.specification.level_values @ shares
                places = (below < probabilities[:, None, None]).sum(axis=1)
                limits = self.specification.level_values[places]
            elif family.name == "binomial" and self.specification.options.trials is None:
                limits = 1.0 * (mean > 1 - probabilities[:, None])
            elif family.is_discrete:
                mean, means = mean * np.ravel(block.size), means * block.size
                limits = self._whole_quantiles(block.size, eta, extra, probabilities)
            else:
                limits = _quantiles(self._observed(block.size, eta, extra), probabilities)
                limits = undo(log, limits) if log else limits
            found[part] = np.vstack([mean, limits, _quantiles(means, probabilities[1:]), *shares]).T
        return found

    def _means(self, size: Size, eta: Floats, extra: list[Floats], log: Logarithm | None) -> Floats:
        """On the scale of y, if its `log` was modelled. A Student t then gives its median."""
        means = self.specification.mean(eta, extra)
        if log and self.specification.family.name == "gaussian":
            variance = np.exp(2 * np.median(extra[0], axis=1, keepdims=True)) / size
            means = means + log.rate * variance / 2
        return undo(log, means) if log else means

    def _observed(self, size: Size, eta: Floats, extra: list[Floats]) -> Floats:
        """A new observation of a continuous family for each draw."""
        family = self.specification.family
        if family.link == "identity":
            return np.asarray(eta + np.exp(extra[0]) / size**0.5 * self._noise)
        if isinstance(size, float):
            return np.asarray(np.exp(eta) * self._noise)
        return family.quantile(strata(eta.shape[1], 1), size, eta, *extra)

    @cached_property
    def _noise(self) -> Floats:
        """An observation at η = 0, and σ = 1, for each draw. The quantile functions are slow."""
        family, natural = self.specification.family, self.posterior.natural
        zero, extra = np.zeros((1, natural.shape[1])), natural[-len(family.extras) :, None]
        first = zero if family.link == "identity" else extra[0]
        return family.quantile(strata(natural.shape[1], 1), 1.0, zero, first, *extra[1:])

    def _overdispersed(
        self, size: Size, eta: Floats, extra: list[Floats]
    ) -> tuple[Family, Floats, list[Floats]]:
        """The family and predictors that give counts `dispersion` times their variance."""
        family, excess = self.specification.family, self.dispersion - 1
        if excess <= 0:
            return family, eta, extra
        if isinstance(family, PoissonFamily):
            return NegativeBinomialFamily(), eta, [eta - np.log(excess)]
        variance = excess / (family.variance(np.maximum(size - 1, 1e-9), eta) + 1e-9) * (size > 1)
        return family, eta + np.sqrt(np.minimum(variance, 4)) * normal_strata(eta.shape[1], 2), []

    def _whole_quantiles(
        self, size: Size, eta: Floats, extra: list[Floats], probabilities: Floats
    ) -> Floats:
        family = self.specification.family
        ordered, found = np.sort(eta, axis=1), np.empty((len(probabilities), len(eta)))
        few = _nodes(ordered, extra, _FEW_NODES)
        doubt = family.mean(size, few[0]).var(axis=1)
        is_narrow = doubt < 0.05 * family.variance(size, few[0], *few[1]).mean(axis=1)
        is_narrow &= self.dispersion == 1 or family.link == "log"
        for rows, count in ((is_narrow, _FEW_NODES), (~is_narrow, _MANY_NODES)):
            if rows.any():
                own = size if isinstance(size, float) else size[rows]
                mixture = self._overdispersed(own, *_nodes(ordered[rows], extra, count))
                found[:, rows] = [_bisect(*mixture, own, p) for p in probabilities]
        return found

    def simulate(self, row: pd.DataFrame, weights: Weights, rng: np.random.Generator) -> Floats:
        """Draws of a new observation in one row."""
        ((_, block, (eta, extra, unknown)),) = self.row_draws(row, weights)
        eta = eta if unknown is None else eta + unknown * rng.standard_normal(eta.shape)
        family, eta, extra = self._overdispersed(block.size, eta, extra)
        drawn = family.sample(rng, block.size, eta, *extra)[0]
        return self.specification.response(drawn - 1) if self.specification.is_ordinal else drawn

    def _population_means(self, size: Size, drawn: RowDraws, log: Logarithm | None) -> Floats:
        """Averaged over the distribution of any effects that are not known."""
        (eta, extra, unknown), link = drawn, self.specification.family.link
        if unknown is None or (link == "identity" and not log):
            return self._means(size, eta, extra, log)
        if link == "logit":
            each = (self.specification.mean(eta + unknown * node, extra) for node in _NODES)
            return sum((w * one for w, one in zip(_NODE_WEIGHTS, each, strict=True)), np.zeros(1))
        # A mean over every sd that the posterior allows can be infinite, so the median serves.
        variance = np.median(unknown, axis=1, keepdims=True) ** 2
        rate = log.rate if log and link == "identity" else 1.0
        return self._means(size, eta + rate * variance / 2, extra, log)

    def average_draws(self, each: Sequence[Average], *, original_scale: bool) -> Floats:
        """Averages × draws, over the population of groups and not just those that were seen."""
        log = Logarithm.of(self.design.response) if original_scale else None
        named = self.weights if isinstance(self.weights, str) else None
        cells = _AVERAGED_CELLS / (len(_NODES) if self.posterior.varying else 1)
        totals, count = [], None
        for average in each:
            total = np.zeros(1)
            for table, multipliers in average:
                count = count or int(max(cells / len(table), _FEWEST_DRAWS))
                count = min(count, len(self.posterior.draws.chosen))
                rows, shares = self._distinct(table, multipliers, named)
                for part, block, drawn in self.row_draws(rows, named, count, in_groups=False):
                    total = total + shares[part] @ self._population_means(block.size, drawn, log)
            totals.append(total)
        return np.array(totals)

    def _distinct(
        self, table: pd.DataFrame, multipliers: Floats, weights: Weights
    ) -> tuple[pd.DataFrame, Floats]:
        """One of each set of rows that the model cannot tell apart, with their multipliers' sum."""
        trials = self.specification.options.trials
        read = [*self.columns, *weight_columns(weights, table), *weight_columns(trials, table)]
        keys = [name for name in dict.fromkeys(read) if name in table]
        if not keys:
            return table, multipliers
        codes = table.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
        first = np.unique(codes, return_index=True)[1]
        return table.iloc[first], np.bincount(codes, multipliers).astype(float)

    def averages(self, each: Sequence[Average], level: float, *, original_scale: bool) -> Floats:
        return summarise(Sampled(self.average_draws(each, original_scale=original_scale)), level)


def _quantiles(draws: Floats, probabilities: Floats) -> Floats:
    """Probabilities × rows. Sorting is several times quicker than numpy's quantile."""
    ordered = np.sort(draws, axis=1)
    places = np.clip(probabilities * draws.shape[1] - 0.5, 0, draws.shape[1] - 1.001)
    below, share = places.astype(int), places % 1
    return np.asarray(ordered[:, below] * (1 - share) + ordered[:, below + 1] * share).T


def _nodes(ordered: Floats, extra: list[Floats], count: int) -> tuple[Floats, list[Floats]]:
    """Equally likely values of η and of any shape, which stand for all their draws."""
    first, second = ((strata(count, order) * ordered.shape[1]).astype(int) for order in (0, 1))
    return ordered[:, first], [np.sort(one, axis=1)[:, second] for one in extra]


def _bisect(family: Family, eta: Floats, extra: list[Floats], size: Size, p: float) -> Floats:
    """Each row's least count at which the mixture's cdf reaches p, from Cantelli's bounds."""
    with np.errstate(over="ignore", invalid="ignore"):
        means = family.mean(size, eta, *extra)
        sd = np.sqrt(means.var(axis=1) + family.variance(size, eta, *extra).mean(axis=1))
        low = np.fmax(np.floor(means.mean(axis=1) - sd * np.sqrt(1 / p - 1)) - 1, -1)
        high = np.fmin(np.ceil(means.mean(axis=1) + sd * np.sqrt(p / (1 - p))), _LARGEST_COUNT)
        while (high - low > 1).any():
            middle = np.ceil((low + high) / 2)
            is_enough = family.cdf(middle[:, None], size, eta, *extra).mean(axis=1) >= p
            is_enough |= middle == high
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return np.asarray(high)
