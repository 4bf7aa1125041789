"""The spread and shape of the residuals, which the limits of a new row follow."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.regression.gaussian.posterior import GaussianPosterior
from conjura.regression.inputs.rows import Rows

FEWEST_ROWS = 20
_ALARM = 0.002
_LENIENT_ALARM = 0.1
_ROWS_PER_PIECE, _MOST_PIECES = 60, 8
_ROWS_PER_COLUMN, _MOST_COLUMNS = 8, 60
_MOST_ROWS, _MOST_CELLS = 30_000, 30_000_000
_POINTS = 41
_RATES = np.geomspace(1e-3, 20, 100)


@dataclass(frozen=True)
class Spread:
    """log s is piecewise linear in the fitted value, plus linear in each column of X.

    Beyond the range of the fitted rows it stays as it was at the edge.
    """

    beta: Floats
    """The coefficients that make the fitted value."""
    knots: Floats
    heights: Floats
    slopes: Floats
    least: Floats
    """Of each column of X, and then of log s."""
    most: Floats

    def of(self, x: Floats, offset: Floats | float) -> Floats:
        logs = np.interp(x @ self.beta + offset, self.knots, self.heights)
        if self.slopes.any():
            logs += np.clip(x, self.least[:-1], self.most[:-1]) @ self.slopes
        return np.asarray(np.exp(np.clip(logs, self.least[-1], self.most[-1])))


@dataclass(frozen=True)
class Shape:
    """The distribution of residual / (σ s), as its quantile at each normal deviate."""

    deviates: Floats
    quantiles: Floats
    smearing: Floats
    """log E exp(t u) / t², at each t of a fixed grid; a half if u is standard normal."""

    def quantile(self, deviate: Floats) -> Floats:
        return _extended(deviate, self.deviates, self.quantiles)

    def deviate(self, value: Floats) -> Floats:
        return _extended(value, self.quantiles, self.deviates)

    def log_mean_exp(self, rates: Floats) -> Floats:
        return np.asarray(np.interp(rates, _RATES, self.smearing) * rates**2)


@dataclass(frozen=True)
class ResidualDistribution:
    """A row's error is σ s u / √weight, with s from `spread` and u from `shape`."""

    spread: Spread | None
    shape: Shape
    is_normal: bool

    def scales(self, x: Floats, offset: Floats | float) -> Floats:
        return self.spread.of(x, offset) if self.spread else np.ones(len(x))

    def to_stored(self) -> dict[str, Any]:
        def listed(part: Spread | Shape) -> dict[str, Any]:
            return {name: array.tolist() for name, array in vars(part).items()}

        spread = self.spread and listed(self.spread)
        return {"spread": spread, "shape": listed(self.shape), "is_normal": self.is_normal}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "ResidualDistribution":
        def arrays(part: Mapping[str, Any]) -> dict[str, Floats]:
            return {name: np.array(values, dtype=float) for name, values in part.items()}

        spread = stored["spread"] and Spread(**arrays(stored["spread"]))
        return cls(spread, Shape(**arrays(stored["shape"])), bool(stored["is_normal"]))


def learn_residuals(
    rows: Rows, beta: Floats, sigma: float, iid: GaussianPosterior, *, is_suspected: bool
) -> ResidualDistribution | None:
    """None unless the residuals are unequal or not normal, beyond chance.

    Less evidence is asked for if unequal spread `is_suspected` already.
    """
    chosen = _representative(rows, beta)
    x, offset = rows.take(chosen), (rows.y - rows.target)[chosen]
    weights = 1 if rows.fit_weights is None else rows.fit_weights[chosen]
    leverage = np.square(rows.product(chosen, iid.hat_root())).sum(axis=0) * weights
    leverage += rows.absorbed_leverage(chosen)
    errors = (rows.target[chosen] - x @ beta) * np.sqrt(rows.precisions[chosen]) / sigma
    is_free = leverage < 1 - 1e-6
    x, offset, z = x[is_free], offset[is_free], errors[is_free] / np.sqrt(1 - leverage[is_free])
    if len(z) < FEWEST_ROWS or not np.ptp(z) > 0:
        return None
    alarm = _LENIENT_ALARM if is_suspected else _ALARM
    spread, u = _learn_spread(x, offset, beta, z, alarm)
    is_normal = _normality(u) > _ALARM
    if spread is None and is_normal:
        return None
    if is_normal:
        sd, ends = math.sqrt(np.mean(u**2)), np.array([-1.0, 1.0])
        shape = Shape(ends, sd * ends, np.full(len(_RATES), sd**2 / 2))
    else:
        shape = _empirical_shape(u, spread is not None)
    return ResidualDistribution(spread, shape, is_normal)


def _representative(rows: Rows, beta: Floats) -> Integers:
    """All the rows, or of very many an even sample by fitted value, which no reordering changes."""
    most = min(_MOST_ROWS, _MOST_CELLS // len(beta))
    if len(rows) <= most:
        return np.arange(len(rows))
    fitted = np.concatenate([block for _, block in rows.products(beta)])
    order = np.argsort(fitted + 1e-6 * (rows.target - fitted))
    return np.take(order, ((np.arange(most) + 0.5) * len(rows) / most).astype(int))


def _learn_spread(
    x: Floats, offset: Floats, beta: Floats, z: Floats, alarm: float
) -> tuple[Spread | None, Floats]:
    """A gamma regression of |z|; and each z over the s that the other rows would give it."""
    fitted, count = x @ beta + offset, len(z)
    pieces = min(max(count // _ROWS_PER_PIECE, 1), _MOST_PIECES)
    knots = np.quantile(fitted, np.linspace(0, 1, pieces + 1))
    knots = knots[np.append(True, np.diff(knots) > 1e-9 * np.abs(knots).max())]
    tents = np.column_stack([np.interp(fitted, knots, unit) for unit in np.eye(len(knots))])
    centres, sds = x.mean(axis=0), x.std(axis=0)
    used = np.flatnonzero(sds > 1e-12 * np.abs(centres))
    if len(used) > min(count / _ROWS_PER_COLUMN, _MOST_COLUMNS):
        used = used[:0]
    both = np.column_stack([tents, (x[:, used] - centres[used]) / sds[used]])
    sizes = np.abs(z)
    p_fitted, p_columns = _nested_tests(np.sqrt(sizes), tents, both)
    if min(p_fitted, p_columns) > alarm / 2:
        return None, z
    features = both if p_columns < 0.05 else tents
    # Neighbouring knots are held together, and slopes near zero, by a few rows' worth of prior.
    steps = np.diff(np.eye(len(knots), features.shape[1]), axis=0)
    precision = steps.T @ steps + np.diag(4.0 * (np.arange(features.shape[1]) >= len(knots)))

    def expand(theta: Floats) -> tuple[float, Floats, Floats]:
        logs = features @ theta
        ratios = sizes * np.exp(-logs)
        value = -(logs + ratios).sum() - theta @ precision @ theta / 2
        hessian = (features.T * np.maximum(ratios, 0.1)) @ features + precision
        return float(value), (ratios - 1) @ features - precision @ theta, hessian

    from conjura.regression.laplace.newton import newton  # a usual fit loads no scipy.linalg

    theta = newton(expand, np.zeros(features.shape[1]), tolerance=1e-8).point
    logs = features @ theta
    leverage = np.vecdot(features @ np.linalg.inv(features.T @ features + precision), features)
    without = logs - leverage * (sizes * np.exp(-logs) - 1) / (1 - np.minimum(leverage, 0.5))
    slopes = np.zeros(len(beta))
    if features is both:
        slopes[used] = theta[len(knots) :] / sds[used]
    least, most = np.append(x.min(axis=0), logs.min()), np.append(x.max(axis=0), logs.max())
    heights = theta[: len(knots)] - centres @ slopes
    return Spread(beta, knots, heights, slopes, least, most), z * np.exp(-without)


def _nested_tests(y: Floats, small: Floats, large: Floats) -> tuple[float, float]:
    """The p-values of F for `small` against a constant, and for `large` against `small`."""
    fits = [(float(np.square(y - y.mean()).sum()), 1)]
    for columns in (small, large):
        solution, _, rank, _ = np.linalg.lstsq(columns.T @ columns, y @ columns, rcond=1e-10)
        fits.append((float(np.square(y - columns @ solution).sum()), int(rank)))

    def p_value(before: tuple[float, int], after: tuple[float, int]) -> float:
        if after[1] <= before[1] or not before[0] > after[0]:
            return 1.0
        shapes = (len(y) - after[1]) / 2, (after[1] - before[1]) / 2
        return float(special.betainc(*shapes, after[0] / before[0]))

    return p_value(*fits[:2]), p_value(*fits[1:])


def _normality(u: Floats) -> float:
    """Shapiro and Francia's test, with Royston's (1993) approximation of its p-value."""
    count = len(u)
    normal = special.ndtri((np.arange(count) + 0.625) / (count + 0.25))
    misfit = max(1 - float(np.corrcoef(np.sort(u), normal)[0, 1]) ** 2, 1e-300)
    log_n, log_log_n = math.log(count), math.log(math.log(count))
    mean = -1.2725 + 1.0521 * (log_log_n - log_n)
    sd = 1.0308 - 0.26758 * (log_log_n + 2 / log_n)
    return float(special.ndtr((mean - math.log(misfit)) / sd))


def _empirical_shape(u: Floats, has_spread: bool) -> Shape:
    """The k-th of n residuals stands at k / (n + 1), as a new one falls below it that often."""
    ordered, count = np.sort(u), len(u)
    places = special.ndtri(np.arange(1, count + 1) / (count + 1))
    deviates = np.linspace(places[0], places[-1], min(_POINTS, count))
    # The slight slope keeps the quantiles apart where residuals tie.
    quantiles = np.interp(deviates, places, ordered) + 1e-9 * deviates
    # Duan's (1983) smearing. Divided by a small s, one residual could otherwise rule the mean.
    capped = np.minimum(u, np.quantile(u, 0.999)) if has_spread else u
    capped = capped - capped.mean()
    smearing = [special.logsumexp(rate * capped) - math.log(count) for rate in _RATES]
    return Shape(deviates, quantiles, np.array(smearing) / _RATES**2)


def _extended(x: Floats, known: Floats, values: Floats) -> Floats:
    """Interpolate, and go on past each end with the slope of its outer quarter."""
    step = max(len(known) // 4, 1)
    low = (values[step] - values[0]) / (known[step] - known[0])
    high = (values[-1] - values[-1 - step]) / (known[-1] - known[-1 - step])
    beyond = low * np.minimum(x - known[0], 0) + high * np.maximum(x - known[-1], 0)
    return np.asarray(np.interp(x, known, values) + beyond)
