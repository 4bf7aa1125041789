"""Naive Bayes over measurements, counts and categories, by their posterior predictives."""

import math
from collections.abc import Hashable, Iterable
from functools import cache

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev
from scipy import special

from conjura.core import limits
from conjura.core.arrays import Floats, Integers
from conjura.core.columns import as_names
from conjura.core.errors import SettingsError, suggest
from conjura.probability.classifiers.classifier import (
    MEAN_PRIOR_SAMPLE_SIZE,
    Classifier,
    Predictives,
    pooled_moments,
)
from conjura.probability.classifiers.features import Features, TrainingData, blocks, has_blanks
from conjura.probability.distributions.families import NegativeBinomial, StudentT
from conjura.probability.numerics import arguments
from conjura.probability.numerics.densities import log_negative_binomial
from conjura.probability.numerics.sufficient import NormalStatistics, pool, stack, summarise_each

_ROWS_FOR_POWER = 4_000
_GRID = (np.arange(32) + 0.5) / 32 - 1  # of log power / log columns
_LEAST_EXPONENT = -80.0  # below it, single precision has only slow, subnormal numbers


class NaiveBayes(Classifier):
    """P(class | x) ∝ P(class) Π p(x_j | class)^power. A blank cell is simply left out.

    A number has a Student t predictive, a category a Dirichlet-categorical one, and a count a
    negative binomial one. Each prior is centred on what the classes have in common.

    Parameters
    ----------
    categorical : list of str, optional
        Columns of numbers that are codes. Text and booleans are always categories.
    poisson : list of str, optional
        Columns of counts.
    worth : float, default 2
        The prior sample size, in rows.
    power : float, optional
        1 is the textbook rule. Dependent columns make that too sure, so by default the power is
        learnt, and kept as `fitted_power`.

    Examples
    --------
    >>> from conjura.probability import NaiveBayes
    >>> NaiveBayes().fit([[1], [2], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """

    fitted_power: float

    def __init__(
        self,
        *,
        categorical: Iterable[Hashable] = (),
        poisson: Iterable[Hashable] = (),
        worth: float = 2,
        power: float | None = None,
    ) -> None:
        self.categorical, self.poisson = as_names(categorical), as_names(poisson)
        self.worth = arguments.positive("worth", worth)
        self.power = None if power is None else arguments.positive("power", power)

    def _learn(self, data: TrainingData) -> None:
        names, members = data.features.names, data.members()
        for name in self.poisson:
            if name not in names:
                hint = suggest(name, names)
                raise SettingsError(
                    f"poisson names {name!r}, which is no column of numbers. {hint}"
                )
            _require_counts(name, data.features.measurements[names.index(name)])
        by_class = stack(_summarise(data.features, rows, counts) for rows, counts in members)
        mean, variance = pooled_moments(by_class)
        # A constant or blank column says nothing of the class.
        counted, varies = np.array([name in self.poisson for name in names], bool), variance > 0
        self._students = _StudentPredictives(
            np.flatnonzero(varies & ~counted),
            NormalStatistics(MEAN_PRIOR_SAMPLE_SIZE, mean, self.worth * variance) + by_class,
            self.worth + by_class.n,
        )
        shapes, rates = self.worth * mean + by_class.n * by_class.mean, self.worth + by_class.n
        self._gammas = {
            at: (shapes[:, [at]], rates[:, [at]]) for at in np.flatnonzero(varies & counted)
        }
        self._log_shares = {
            name: self._learn_category(name, codes, members)
            for name, codes in data.features.categories.items()
        }
        self.fitted_power = self.power or self._learn_power(data, members)

    def _learn_category(
        self, name: Hashable, codes: Integers, members: list[tuple[Integers, Floats | None]]
    ) -> Floats:
        """(classes, levels + 1): the last column, for a blank, is 0."""
        levels = len(self._layout.levels[name])
        limits.require_memory(4 * levels * len(members), f"Column {name!r}", "Is it an identifier?")
        counts = np.array([np.bincount(codes[at] + 1, n, levels + 1)[1:] for at, n in members])
        common = counts.sum(axis=0) + 1
        alpha = counts + self.worth * common / common.sum()
        shares = alpha / alpha.sum(axis=1, keepdims=True)
        # A level that no class has shown would favour the smallest class.
        logs = np.where(counts.any(axis=0), np.log(shares), 0)
        return np.column_stack([logs, np.zeros(len(members))])

    def _learn_power(
        self, data: TrainingData, members: list[tuple[Integers, Floats | None]]
    ) -> float:
        """The posterior mean given the labels, from a flat prior between 1 and 1 / columns.

        At one end the columns are independent; at the other they are all copies of one.
        """
        columns = len(self._students.columns) + len(self._gammas) + len(self._log_shares)
        if columns < 2:
            return 1.0
        rows = np.concatenate([at for at, _ in members])
        rows = rows[:: len(rows) // _ROWS_FOR_POWER + 1]
        logs = self._log_product(data.features.take(rows))
        logs -= logs.max(axis=0)
        counts = np.ones(len(rows)) if data.counts is None else data.counts[rows]
        shares = self.sizes + 1
        own = logs[data.codes[rows], np.arange(len(rows))] @ counts
        # Σ log Σ exp is smooth in log power, so a few nodes and a polynomial give all the grid.
        nodes, spread = _interpolation(math.ceil(3 * math.log(columns)) + 2)
        # Single precision is four times as quick, and its error is far below the polynomial's.
        steps = (columns**nodes).astype(np.float32)[:, None, None]
        tempered = steps * np.maximum(logs, _LEAST_EXPONENT * columns).astype(np.float32)
        np.exp(np.maximum(tempered, _LEAST_EXPONENT, out=tempered), out=tempered)
        sums = np.log(shares.astype(np.float32) @ tempered)
        totals = np.einsum("pr,r->p", sums, counts)
        # The grid is even in the log, so each point stands for a stretch as long as its value.
        powers = columns**_GRID
        heights = powers * own - spread @ totals
        weights = powers * np.exp(heights - heights.max())
        return float(weights @ powers / weights.sum())

    def _log_likelihood(self, block: Features) -> Floats:
        logs = self._log_product(block)
        logs *= self.fitted_power
        return logs

    def _log_product(self, block: Features) -> Floats:
        total = self._students.log_density(block)
        for at, (shape, rate) in self._gammas.items():
            values, places = np.unique(block.measurements[at], return_inverse=True)
            _require_counts(block.names[at], values)
            total += np.nan_to_num(log_negative_binomial(values, 1, shape, rate))[:, places]
        for name, logs in self._log_shares.items():
            total += logs.take(block.categories[name], axis=1)
        return total

    def _predictives(self) -> Predictives:
        found: Predictives = {}
        students, names = self._students, self._layout.names
        for place, at in enumerate(students.columns):
            parts = (part[:, place] for part in (students.df, students.centres, students.scales))
            found[names[at]] = list(map(StudentT, *parts))
        for at, (shape, rate) in self._gammas.items():
            found[names[at]] = list(map(NegativeBinomial, shape.flat, (rate / (rate + 1)).flat))
        for name, levels in self._layout.levels.items():
            shares = np.exp(self._log_shares[name].T[:-1])
            found[name] = pd.DataFrame(shares, pd.Index(levels, tupleize_cols=False), self.classes)
        return found


class _StudentPredictives:
    """The Student t predictive of each class (down) and measurement (across)."""

    def __init__(self, columns: Integers, posterior: NormalStatistics, df: Floats) -> None:
        self.columns, self.centres = columns, posterior.mean[:, columns]
        self.scales = np.sqrt(posterior.predictive_scale(df)[:, columns])
        self.df = df = df[:, columns]
        self._exponents, self._shrinks = -(df + 1) / 2, 1 / (self.scales * np.sqrt(df))
        self._log_peaks = np.log(self._shrinks) - special.betaln(df / 2, 0.5)
        self._share_df = bool(len(columns) and (df == df[:, :1]).all())

    @np.errstate(over="ignore")
    def log_density(self, block: Features) -> Floats:
        every = len(self.columns) == len(block.names)
        x = np.ascontiguousarray(block.measurements if every else block.measurements[self.columns])
        blanks = has_blanks(block.names if every else [block.names[j] for j in self.columns], x)
        total, z = np.empty((len(self.centres), block.rows)), np.empty_like(x)
        for k, row in enumerate(total):
            np.subtract(x, self.centres[k, :, None], out=z)
            z *= self._shrinks[k, :, None]
            np.square(z, out=z)
            z += 1
            if blanks:
                np.fmax(z, 1, out=z)
            if self._share_df:
                # Logs are the whole cost, and one serves a row unless its product overflows.
                np.multiply.reduce(z, axis=0, out=row)
                if row.max() < np.inf:
                    np.log(row, out=row)
                    row *= self._exponents[k, 0]
                    continue
            np.einsum("j,jr->r", self._exponents[k], np.log(z, out=z), out=row)
        total += self._log_peaks @ ~np.isnan(x) if blanks else self._log_peaks.sum(axis=1)[:, None]
        return total


@cache
def _interpolation(count: int) -> tuple[Floats, Floats]:
    """Chebyshev nodes in (−1, 0), and the matrix that carries values from them to the grid."""
    nodes = chebyshev.chebpts1(count)
    at_grid, at_nodes = (chebyshev.chebvander(x, count - 1) for x in (2 * _GRID + 1, nodes))
    return (nodes - 1) / 2, at_grid @ np.linalg.inv(at_nodes)


def _summarise(features: Features, rows: Integers, counts: Floats | None) -> NormalStatistics:
    parts = []
    for part in blocks(len(rows), len(features.names)):
        x = np.ascontiguousarray(features.gather(rows[part]))
        blanks = has_blanks(features.names, x)
        parts.append(summarise_each(x, None if counts is None else counts[part], blanks))
    if len(parts) > 1:
        return pool(stack(parts))
    return parts[0] if parts else NormalStatistics(*np.zeros((3, len(features.names))))


def _require_counts(name: Hashable, values: Floats) -> None:
    arguments.whole_numbers(f"Column {name!r}", np.where(np.isnan(values), 0, values))
