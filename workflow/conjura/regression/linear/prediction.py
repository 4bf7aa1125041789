"""A linear model's predictions: with its absorbed effects, and with its residuals as they are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.probability.numerics.student import standard_quantile
from conjura.regression.errors.residuals import ResidualDistribution
from conjura.regression.inference.marginals import Marginals
from conjura.regression.inference.prediction import Average, Block, Predictor
from conjura.regression.inputs.absorb import Absorbed
from conjura.regression.inputs.rows import Weights, refuse_blanks

_ONE_SD = np.array([[0.158655254], [0.841344746]])


@dataclass(frozen=True)
class LinearPredictor(Predictor):
    absorbed: Absorbed | None = None
    residuals: ResidualDistribution | None = None
    """None if they are normal and of one spread."""
    sigma: float = 1.0
    """The unit of `residuals`."""
    residual_df: float = np.inf
    total_weight: float = np.inf
    """That of the fitted rows."""

    @property
    def columns(self) -> list[str]:
        return [*self.design.columns, *(self.absorbed.columns if self.absorbed else ())]

    @property
    def categories(self) -> list[str]:
        return [*self.design.categories, *(self.absorbed.columns if self.absorbed else ())]

    def blocks(self, new: pd.DataFrame, weights: Weights) -> Iterator[tuple[slice, Block]]:
        codes = None
        for part, block in super().blocks(new, weights):
            if self.absorbed is None:
                yield part, block
                continue
            if codes is None:
                refuse_blanks(new, self.absorbed.columns, "Drop those rows, or fill them.")
                codes = self.absorbed.codes(new)
            effects, variance = self.absorbed.at(codes, part), self.absorbed.variance(codes, part)
            x, offset = block.x - effects[:, :-1], block.offset + effects[:, -1]
            yield part, Block(x, offset, block.weights, variance)

    def offset_variance(self, average: Average) -> float:
        if self.absorbed is None:
            return 0.0
        parts = [(self.absorbed.codes(table), multipliers) for table, multipliers in average]
        return self.absorbed.variance_of_sum(
            parts, self.total_weight, intercept=self.design.has_intercept
        )

    def _noise(self, block: Block) -> Floats:
        assert self.residuals is not None
        return self.sigma * self.residuals.scales(block.x, block.offset) / np.sqrt(block.weights)

    def quantiles(self, block: Block, linear: Marginals, probabilities: Floats) -> Floats:
        """The residuals' own quantiles, stretched to allow for the doubt about the mean."""
        if self.residuals is None:
            return super().quantiles(block, linear, probabilities)
        line, noise, shape = self.line(block, linear), self._noise(block), self.residuals.shape
        deviates = standard_quantile(probabilities, self.residual_df)
        doubt = np.ptp(line.quantile(_ONE_SD), axis=0) / 2
        median = shape.quantile(np.zeros(1))
        apart = np.hypot((shape.quantile(deviates) - median) * noise, deviates * doubt)
        return np.asarray(line.mean() + block.offset + median * noise + np.sign(deviates) * apart)

    def smearing(self, block: Block, rate: float) -> Floats:
        if self.residuals is None:
            return super().smearing(block, rate)
        return self.residuals.shape.log_mean_exp(rate * self._noise(block)) / rate
