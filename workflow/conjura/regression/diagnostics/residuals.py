"""A fit's residuals, in the forms that its checks and charts need."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers, Mask
from conjura.regression.errors.residuals import ResidualDistribution
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.gaussian.posterior import GaussianPosterior
from conjura.regression.inputs.rows import Rows

FITTED = "the fitted value"
THIRDS = ("low", "middling", "high")

_MOST_PREDICTORS = 60
_NOISY_FIT = 0.2  # a correlation


def thirds(values: Floats) -> Mask:
    """A row for each third by size. Equal values stay together, so their order does not matter."""
    first, second = (len(values) - 1) // 3, (2 * len(values) - 1) // 3
    parted = np.partition(values, second)  # one place at a time is ten times as quick as both
    parted[: second + 1].partition(first)
    low, high, top = parted[first], parted[first : second + 1].max(), parted[second:].max()
    rounding = 1e-9 * (top - parted[: first + 1].min())
    if high >= top - rounding:
        high = values.max(where=values < top - rounding, initial=low)
    is_low, is_high = values <= low + rounding, values > high + rounding
    return np.array([is_low, ~(is_low | is_high), is_high])


@dataclass(frozen=True)
class Residuals:
    posterior: GaussianPosterior
    rows: Rows
    left_out: LeftOut
    followed: ResidualDistribution | None = None
    """The spread and shape that the limits of new rows follow, if they are not the model's."""

    @cached_property
    def df(self) -> float:
        """The residual degrees of freedom."""
        return len(self.rows) - float(self.left_out.leverage.sum())

    @cached_property
    def scores(self) -> Floats:
        return self.left_out.score[self.left_out.is_predicted]

    @cached_property
    def noise(self) -> Floats:
        """The scale of each row's error."""
        scales = self.posterior.median_sigma() / np.sqrt(self.rows.precisions)
        if self.followed:
            offset = self.rows.y - self.rows.target
            for part, x in self.rows.blocks():
                scales[part] *= self.followed.scales(x, offset[part])
        return np.asarray(scales)

    @cached_property
    def limit_scores(self) -> Floats:
        """Each row's place, as a normal deviate, among the limits that a new row would get."""
        if not self.followed:
            return self.scores
        kept = self.left_out.is_predicted
        errors = (self.rows.y - self.left_out.mean)[kept] / self.noise[kept]
        return self.followed.shape.deviate(errors * np.sqrt(1 - self.left_out.leverage[kept]))

    @cached_property
    def weighted(self) -> Floats:
        return self.weigh(self.rows.y - self.left_out.fitted, slice(None))

    @cached_property
    def fitted_holds_noise(self) -> bool:
        """Under strong shrinkage the residual rises with the fitted value, in a right model too."""
        centred = self.left_out.fitted - self.left_out.fitted.mean()
        centred *= np.sqrt(self.rows.precisions)
        bound = _NOISY_FIT * np.linalg.norm(centred) * np.linalg.norm(self.weighted)
        return bool(
            not self.posterior.coefficient_prior.flat.all() and centred @ self.weighted > bound
        )

    @cached_property
    def directions(self) -> dict[str, Floats]:
        """The numbers along which a fault is sought."""
        table = self.rows.table
        names = self.rows.design.numeric_predictors(table)[:_MOST_PREDICTORS]
        found = {name: table[name].to_numpy(dtype=float) for name in names}
        if not self.fitted_holds_noise:
            found[FITTED] = self.left_out.fitted
        return {
            name: values
            for name, values in found.items()
            if 1e-12 * abs(values[0]) < np.ptp(values) < np.inf
        }

    @cached_property
    def hat_root(self) -> Floats:
        return self.posterior.hat_root()

    def hat_blocks(self, width: int = 0) -> Iterator[tuple[slice, Floats]]:
        """Blocks of the columns of G, where G'G is the hat matrix of the weighted rows."""
        for part, hat in self.rows.products(self.hat_root, width):
            yield part, self.weigh(hat, part)

    def weigh(self, columns: Floats, part: slice) -> Floats:
        """Scale a column for each of these rows, in place, by the root of its weight."""
        if self.rows.fit_weights is not None:
            columns *= np.sqrt(self.rows.fit_weights[part])
        return columns

    @cached_property
    def fitted_thirds(self) -> dict[str, Mask]:
        """Among the rows with a score: all, and each third of the fitted values that has any."""
        masks = thirds(self.left_out.fitted).compress(self.left_out.is_predicted, axis=1)
        found = {name: mask for name, mask in zip(THIRDS, masks, strict=True) if mask.any()}
        return {"all": np.ones(len(self.scores), dtype=bool)} | found

    @property
    def by_third(self) -> dict[str, Floats]:
        """The scores of all rows, and of each third of the fitted values that has any."""
        return {name: self.limit_scores[mask] for name, mask in self.fitted_thirds.items()}

    def covered(self, level: float) -> Integers:
        """In the order of `by_third`: the rows, and beneath them those within their interval."""
        is_within = np.abs(self.limit_scores) <= special.ndtri((1 + level) / 2)
        masks = self.fitted_thirds.values()
        return np.array([[np.count_nonzero(m), np.count_nonzero(m & is_within)] for m in masks]).T
