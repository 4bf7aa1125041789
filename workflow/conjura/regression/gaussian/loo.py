"""Exact leave-one-out prediction, with no refit.

Within a component, taking a row out is a closed form in its residual and leverage. The
components are then reweighted by 1 / p(y_i | the other rows, component).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import ModelError
from conjura.probability.numerics.student import normal_deviate, standard_cdf, standard_log_pdf
from conjura.regression.gaussian.conditional import Components
from conjura.regression.gaussian.posterior import GaussianPosterior
from conjura.regression.gaussian.quadrature import integrate
from conjura.regression.gaussian.svd import SVD
from conjura.regression.inputs.rows import Rows

_ALONE = 1 - 1e-10  # a leverage at which the other rows say nothing of this one
_EDGE_WEIGHT = 1e-7
_SOUND = 1e-12
_LEAST_FREE = 1e-100
_FARTHEST = 37.0  # a normal deviate whose tail is near the least float


@dataclass(frozen=True)
class LeftOut:
    """By row. All but `fitted` and `leverage` are NaN for a row that the others cannot predict."""

    fitted: Floats
    """The posterior mean of x · β, with the row in."""
    leverage: Floats
    mean: Floats
    log_density: Floats
    score: Floats
    """The normal deviate with the same tail probability as the row has in its prediction."""

    @cached_property
    def is_predicted(self) -> Mask:
        return ~np.isnan(self.log_density)

    def is_covered(self, level: float) -> Mask:
        return np.asarray(np.abs(self.score) <= special.ndtri((1 + level) / 2))


def has_leave_one_out(posterior: GaussianPosterior) -> bool:
    """Whether the posterior stays proper, and has noise, when a row is taken out."""
    spare, tail = posterior.svd.free_rows, posterior.conditional.noise_prior.tail
    return spare > max(1 - tail, 0) and not posterior.is_exact


def leave_one_out(posterior: GaussianPosterior, rows: Rows) -> LeftOut:
    """Predict each row from all the others."""
    if not has_leave_one_out(posterior):
        raise ModelError(
            "Leave-one-out has no answer here: the fit is exact, or would be without one row. "
            "Add rows, or give proper priors."
        )
    result, ones = np.empty((5, len(rows))), np.broadcast_to(1.0, len(rows))
    weights = ones if rows.fit_weights is None else rows.fit_weights
    precisions = ones if rows.weights is None else rows.weights
    maps = np.column_stack([posterior.svd.origin, posterior.svd.basis])
    for part, mapped in rows.products(maps, 4 * len(posterior.components.noise)):
        absorbed = np.broadcast_to(rows.absorbed_leverage(part), mapped.shape[1])
        given = mapped.T, rows.target[part], weights[part], precisions[part], absorbed
        block = _Block(posterior.svd, posterior.components, *given)
        result[:, part] = block.summarise()
        # Without an outlying row, σ may lie beyond the fit's grid. Such a row gets its own.
        for row in np.flatnonzero(block.is_at_edge()) if posterior.grid else ():
            alone = _on_own_grid(posterior, *(one[row : row + 1] for one in given))
            result[2:, part.start + row] = alone[2:, 0]
    if rows.target is not rows.y:
        result[[0, 2]] += rows.y - rows.target
    return LeftOut(*result)


class _Block:
    """Some rows, each left out of each component. Arrays are (rows, components).

    A row's residual and 1 - leverage are those of least squares, plus what the prior holds back.
    As differences from y and from 1 they would have no digits when the fit is all but exact.
    """

    def __init__(
        self,
        svd: SVD,
        components: Components,
        mapped: Floats,
        y: Floats,
        weights: Floats,
        precisions: Floats,
        absorbed: Floats,
    ) -> None:
        self.prior_weights, self.y, df = components.weights, y, components.df
        flat, singular_values = svd.flat, svd.singular_values
        offsets, loadings = mapped[:, 0], mapped[:, 1:]  # x · origin and x · basis
        of_flat = absorbed + weights * np.einsum("ij,ij->i", loadings[:, :flat], loadings[:, :flat])
        free, errors = (1 - of_flat)[:, None], (y - offsets)[:, None]
        self.fitted, self.leverage, self.is_alone = offsets, of_flat, of_flat > _ALONE
        if len(seen := np.flatnonzero(singular_values)):
            units, effects = loadings[:, flat + seen] / singular_values[seen], svd.effects[seen]
            squares, penalties = weights[:, None] * np.square(units), components.penalties[:, None]
            total = np.hypot(singular_values[seen], penalties)
            held = (penalties / total) ** 2
            learnt = self.prior_weights @ (singular_values[seen] / total) ** 2
            self.fitted = offsets + units @ (learnt * effects)
            self.leverage = of_flat + squares @ learnt
            free, errors = free - squares.sum(axis=1)[:, None], errors - (units @ effects)[:, None]
            is_saturated = len(seen) == svd.free_rows
            is_met = is_saturated | (free < 1 - _ALONE)  # least squares passes through the row
            free = np.where(is_met, 0, free) + squares @ held.T
            errors = np.where(is_met, 0, errors) + units @ (held * effects).T
            self.is_alone = self.is_alone if is_saturated else self.leverage > _ALONE
        free = np.maximum(free, _LEAST_FREE)
        self.errors, scales = errors / free, components.noise / np.sqrt(precisions[:, None] * free)
        self._rest: Floats | float = 1.0
        if math.isfinite(df):
            # The row's share of the sum of squares goes with it, as does one degree of freedom.
            self._rest = np.maximum(1 - (self.errors / scales) ** 2 / df, np.finfo(float).eps)
            scales *= np.sqrt(self._rest * (df / (df - 1)))
        self.z, self.df = self.errors / scales, df - 1
        self.log_densities: Floats = standard_log_pdf(self.z, self.df) - np.log(scales)

    def is_sound(self) -> Mask:
        """Elsewhere, taking the row out cancels so many digits that only rounding is left."""
        return np.asarray((self._rest > _SOUND) & (np.abs(self.log_densities) < _SOUND**-1))

    @cached_property
    def weights(self) -> Floats:
        logs: Floats = np.log(self.prior_weights) - self.log_densities
        return special.softmax(logs, axis=1)

    def is_at_edge(self) -> Mask:
        at_ends: Floats = self.weights[:, [0, -1]].max(axis=1)
        return np.asarray((at_ends > _EDGE_WEIGHT) & ~self.is_alone)

    def summarise(self, weights: Floats | None = None) -> Floats:
        """LeftOut's fields, as rows; `weights` are the components' without the row, if known."""
        if self.z.shape[1] == 1:
            error, log_density = self.errors[:, 0], self.log_densities[:, 0]
            score = normal_deviate(self.z[:, 0], self.df)
        else:
            weights = self.weights if weights is None else weights
            top, error = self.log_densities.max(axis=1), np.vecdot(weights, self.errors)
            with np.errstate(divide="ignore"):
                density = np.vecdot(weights, np.exp(self.log_densities - top[:, None]))
                log_density = top + np.log(density)
            side = np.where(error > 0, -1, 1)
            tail = np.vecdot(weights, standard_cdf(side[:, None] * self.z, self.df))
            score = side * special.ndtri(tail)
        score = np.clip(score, -_FARTHEST, _FARTHEST)
        summary = np.array([self.fitted, self.leverage, self.y - error, log_density, score])
        summary[2:, self.is_alone] = np.nan
        return summary


def _on_own_grid(posterior: GaussianPosterior, *row: Floats) -> Floats:
    conditional, whole = posterior.conditional, posterior.grid
    assert whole is not None

    def block(nodes: Floats) -> _Block:
        components = conditional.components(nodes, np.ones(len(nodes)) / len(nodes))
        return _Block(posterior.svd, components, *row)

    def log_density(nodes: Floats) -> Floats:
        without = block(nodes)
        difference = conditional.log_density(nodes) - without.log_densities[0]
        return np.where(without.is_sound()[0], difference, -np.inf)

    grid = integrate(log_density, float(whole.nodes @ whole.weights))
    left_out = block(grid.nodes)
    left_out.is_alone[:] = False
    summary = left_out.summarise(grid.weights[None])
    summary[3] = whole.log_integral - grid.log_integral
    return summary
