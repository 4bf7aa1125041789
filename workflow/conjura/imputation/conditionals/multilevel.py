"""Gibbs draws of a regression with random effects: y = x·β + Σ u·bⱼ + noise, bⱼ ~ Normal(0, Ψ).

β is drawn with b integrated out. The effects are expanded as b = a v, with a ~ Normal(0, I) and
v ~ Normal(0, Φ), Φ ~ InvWishart(q + 1, I). That gives each sd a half t prior, and keeps the chain
from sticking near zero. A category's logits are made normal by Pólya-Gamma weights, one level at
a time.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.imputation.conditionals.linear import independent
from conjura.imputation.planning.groups import RowGroups
from conjura.regression.batched import Regressions

# Prior sds, per sd of the predictor. Those of group means are tighter, as groups may be few.
_INTERCEPT_SD, _SLOPE_SD, _CONTEXTUAL_SD = 10.0, 4.0, 1.5
_WARM_UP, _ITERATIONS = 6, 1  # a category takes twice as many
_SERIES = (np.arange(4)[:, None] + 0.5) ** 2


@dataclass(frozen=True)
class RandomEffects:
    """Those of one grouping. The first axis is a category's level, or has length 1."""

    grouping: str
    columns: list[int]
    """The columns of Z that have effects; 0 is the intercept."""
    values: Floats
    """Levels × groups × columns."""
    covariance: Floats
    """Levels × columns × columns."""
    contextual: Floats
    """Levels × groups: what the means of each group's predictors add."""

    def at(self, z: Floats, codes: Integers) -> Floats:
        """Levels × rows."""
        own = np.einsum("krq,rq->kr", self.values[:, codes], z[:, self.columns])
        return np.asarray(own + self.contextual[:, codes])


@dataclass(frozen=True)
class MultilevelDraw:
    coefficients: Floats
    """Levels × columns of Z."""
    sigma: float
    effects: list[RandomEffects]

    def offsets(self, z: Floats, rows: Integers, groupings: Mapping[str, RowGroups]) -> Floats:
        """Levels × rows: what the groups of these rows add to x·β."""
        parts = [one.at(z, groupings[one.grouping].codes[rows]) for one in self.effects]
        return np.asarray(np.sum(parts, axis=0))

    def with_intercepts_redrawn(
        self,
        z: Floats,
        y: Floats,
        rows: Integers,
        groupings: Mapping[str, RowGroups],
        is_new: Mapping[str, Mask],
        rng: np.random.Generator,
    ) -> "MultilevelDraw":
        """One Gibbs step for groups that the fit never saw, from their known `rows`."""
        draw = replace(
            self, effects=[replace(one, values=one.values.copy()) for one in self.effects]
        )
        for one in draw.effects:
            grouping, new = groupings[one.grouping], is_new[one.grouping]
            codes = grouping.codes[rows]
            for level in _free_levels(len(one.values)):
                fitted = draw.coefficients @ z.T + draw.offsets(z, rows, groupings)
                target, weights = _working(y, fitted, level, self.sigma, rng)
                rest = weights * (target - fitted[level] + one.values[level, codes, 0])
                precision = np.bincount(codes, weights, len(new)) + 1 / one.covariance[level, 0, 0]
                noise = np.sqrt(precision) * rng.standard_normal(len(new))
                drawn = (np.bincount(codes, rest, len(new)) + noise) / precision
                one.values[level, new, 0] = drawn[new]
        return draw


class MultilevelSampler:
    """One column's model in one chain. It keeps its state from sweep to sweep."""

    def __init__(
        self, groupings: list[RowGroups], slopes: Mapping[str, list[int]], start: Floats
    ) -> None:
        """`slopes` are the columns of Z that vary by group; `start` is levels × columns of Z."""
        self.groupings, self.sigma, self.iterations = groupings, 0.7, _WARM_UP
        self.columns = [[0, *slopes.get(one.name, [])] for one in groupings]
        self.beta = np.hstack([start, *[np.zeros_like(start)] * len(groupings)])
        shapes = [
            (len(start), one.count, len(own))
            for one, own in zip(groupings, self.columns, strict=True)
        ]
        self.values = [np.zeros(shape) for shape in shapes]
        self.scales = [np.full(shape[::2], 0.5) for shape in shapes]
        self.spreads = [np.tile(np.eye(shape[2]), (len(start), 1, 1)) for shape in shapes]

    def draw(
        self,
        z: Floats,
        y: Floats,
        rows: Integers,
        predictors: Integers,
        averaged: Integers,
        rng: np.random.Generator,
    ) -> MultilevelDraw:
        """Fit `y`, of these `rows`, to the `predictors` and the group means of the `averaged`."""
        width, known = z.shape[1], z.take(rows, axis=0)
        means = [one.means(z) for one in self.groupings]
        parts, places = [known.take(predictors, axis=1)], [predictors]
        squares = np.einsum("rc,rc->c", z, z)
        for number, (one, mean) in enumerate(zip(self.groupings, means, strict=True), 1):
            varying = averaged[(one.sizes @ mean**2 < (1 - 1e-9) * squares)[averaged]]
            parts.append(mean[:, varying].take(one.codes[rows], axis=0))
            places.append(number * width + varying)
        xy = np.column_stack([*parts, y])
        kept = independent((xy.T @ xy)[:-1, :-1])
        self._iterate(xy[:, [*kept, -1]], known, rows, np.concatenate(places)[kept], rng)
        fixed, *contextual = np.split(self.beta.copy(), len(means) + 1, axis=1)
        effects = [
            RandomEffects(
                one.name,
                self.columns[g],
                self.values[g].copy(),
                self.scales[g][:, None] * self.spreads[g] * self.scales[g][..., None],
                contextual[g] @ means[g].T,
            )
            for g, one in enumerate(self.groupings)
        ]
        return MultilevelDraw(fixed, self.sigma, effects)

    def _iterate(
        self, xy: Floats, known: Floats, rows: Integers, places: Integers, rng: np.random.Generator
    ) -> None:
        x, y, beta = xy[:, :-1], xy[:, -1].copy(), self.beta[:, places]
        sds = np.select(
            [places == 0, places < known.shape[1]], [_INTERCEPT_SD, _SLOPE_SD], _CONTEXTUAL_SD
        )
        u = [known[:, columns] for columns in self.columns]
        codes = [one.codes[rows] for one in self.groupings]
        summing = [one.summing(rows) for one in self.groupings]
        added = np.array(
            [(v[:, c] * own).sum(axis=2) for v, c, own in zip(self.values, codes, u, strict=True)]
        )
        fixed, is_number = beta @ x.T, len(beta) == 1
        for _ in range(self.iterations * (1 if is_number else 2)):
            for k in _free_levels(len(beta)):
                target, weights = _working(y, fixed + added.sum(axis=0), k, self.sigma, rng)
                for g in range(len(u)):
                    xy[:, -1] = target - added[:, k].sum(axis=0) + added[g, k]
                    state = self.scales[g][k], self.spreads[g][k]
                    beta[k], self.values[g][k] = _draw_block(
                        xy, weights, u[g], summing[g], sds, *state, rng
                    )
                    added[g, k] = (self.values[g][k][codes[g]] * u[g]).sum(axis=1)
                fixed[k] = x @ beta[k]
            if is_number:
                residuals = y - fixed[0] - added[:, 0].sum(axis=0)
                self.sigma = max(math.sqrt(residuals @ residuals / rng.chisquare(len(y))), 1e-4)
        self.beta[:], self.iterations = 0, _ITERATIONS
        self.beta[:, places] = beta


def _free_levels(count: int) -> range:
    """A number has one linear predictor; a category's first is zero."""
    return range(count > 1, count)


def _draw_block(
    xy: Floats,
    weights: Floats,
    u: Floats,
    summing: Any,
    prior_sds: Floats,
    scale: Floats,
    spread: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """β and one grouping's effects, for rows of known precision. a and Φ are updated in place."""
    weighted, q = xy * weights[:, None], len(scale)
    crossed = np.stack([summing @ (weighted * u[:, [a]] if a else weighted) for a in range(q)], 1)
    inner = np.stack([summing @ (u * (weights * u[:, a])[:, None]) for a in range(q)], 1)
    whitened = _root(inner, scale, spread) @ (crossed * scale[:, None])
    stacked = whitened.reshape(-1, xy.shape[1])
    gram = xy.T @ weighted - stacked.T @ stacked
    gram[-1, -1] += 1 + 1e-6 * abs(gram[-1, -1])  # unused, but it must leave a positive residual
    beta = Regressions.of(gram, prior_sds**-2).draw(1.0, rng)
    pull = crossed[..., -1] - crossed[..., :-1] @ beta
    for _ in range(2):
        root = _root(inner, scale, spread)
        scores = np.einsum("jab,jb->ja", root, pull * scale) + rng.standard_normal(pull.shape)
        v = np.einsum("jba,jb->ja", root, scores)
        precision = np.einsum("ja,jab,jb->ab", v, inner, v) + np.eye(q)
        noise = np.linalg.cholesky(precision) @ rng.standard_normal(q)
        scale[:] = np.linalg.solve(precision, (v * pull).sum(axis=0) + noise)
        normals = rng.standard_normal((len(v) + q + 1, q))
        lower = np.linalg.cholesky(v.T @ v + np.eye(q))
        spread[:] = lower @ np.linalg.solve(normals.T @ normals, lower.T)
    return beta, v * scale


def _root(inner: Floats, scale: Floats, spread: Floats) -> Floats:
    """For each group, the matrix R with R'R the covariance of v, (a U'WU a + Φ⁻¹)⁻¹."""
    if len(scale) == 1:
        return np.asarray((inner * scale**2 + 1 / spread) ** -0.5)
    precision = inner * np.outer(scale, scale) + np.linalg.inv(spread)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(precision)), float)


def _working(
    y: Floats, fitted: Floats, level: int, sigma: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A normal response for one linear predictor, and each row's precision."""
    if len(fitted) == 1:
        return y, np.full(len(y), sigma**-2)
    others = np.logaddexp.reduce(np.delete(fitted, level, axis=0), axis=0)
    weights = polya_gamma(fitted[level] - others, rng)
    return ((y == level) - 0.5) / weights + others, weights


def polya_gamma(logits: Floats, rng: np.random.Generator) -> Floats:
    """PG(1, c) = Σ Eₖ / (2π² (k - ½)² + c²/2), with all but four terms at their mean."""
    c = np.abs(logits) + 1e-6
    terms = 1 / (2 * math.pi**2 * _SERIES + c * c / 2)
    deviations = (rng.standard_exponential(terms.shape) - 1) * terms
    return np.asarray(np.tanh(c / 2) / (2 * c) + deviations.sum(axis=0))
