"""From a posterior to new rows, on the model's scale or back on the response's own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.core.errors import SettingsError
from conjura.core.limits import require_level
from conjura.core.threads import threads_for
from conjura.design.design import Design
from conjura.design.syntax import Logarithm
from conjura.regression.inference.marginals import Marginal, Marginals, Tabulated
from conjura.regression.inference.posterior import Posterior, summarise
from conjura.regression.inputs.rows import (
    Weights,
    drop_blanks,
    new_blocks,
    weight_columns,
    weights_of,
)
from conjura.regression.options import Missing

COLUMNS = ["mean", "median", "lower", "upper", "mean_lower", "mean_upper"]


class Block(NamedTuple):
    """Some rows whose linear predictor is x · β + offset, with noise variance σ² / weight."""

    x: Floats
    offset: Floats
    weights: Floats
    offset_variance: Floats | None = None
    """In units of σ², if the offset is an estimate."""

    @property
    def predictive_weights(self) -> Floats:
        extra = self.offset_variance
        return self.weights if extra is None else 1 / (1 / self.weights + extra)


Average = Iterable[tuple[pd.DataFrame, Floats]]
"""The sum, over these tables, of each row's mean response times its multiplier."""


@dataclass(frozen=True)
class Predictor:
    """A design and its posterior, under an identity link. Other models override the steps."""

    design: Design
    posterior: Posterior
    weights: str | bool = False
    """The weights' column or expression; otherwise, whether numbers were given."""
    missing: Missing = "error"

    @property
    def columns(self) -> list[str]:
        """The columns that a row needs to be predicted, but for those of its weight."""
        return self.design.columns

    @property
    def categories(self) -> list[str]:
        """Those of `columns` whose values are labels, even if they are numbers."""
        return self.design.categories

    @property
    def outputs(self) -> list[str]:
        """The columns of a prediction."""
        return COLUMNS

    def weights_for(self, given: Weights) -> Weights:
        return weights_for(self.weights, given)

    def blocks(self, new: pd.DataFrame, weights: Weights) -> Iterator[tuple[slice, Block]]:
        require_columns(new, self.columns)
        precisions = weights_of(weights, new)
        precisions = np.ones(len(new)) if precisions is None else precisions
        offset = self.design.offset(new)
        for part, x in new_blocks(self.design, new, 4 * self.posterior.size):
            yield part, Block(x, offset[part], precisions[part])

    def predict(
        self, new: pd.DataFrame, level: float, weights: Weights, *, original_scale: bool = False
    ) -> pd.DataFrame:
        """For each row: mean, median and limits of a new observation, and limits of its mean.

        If the fit dropped rows with blanks, such rows get blank predictions.
        """
        tail, weights = (1 - require_level(level)) / 2, self.weights_for(weights)
        is_undone = original_scale and not self.design.response.is_plain
        logarithm = self._logarithm() if is_undone else None
        needed = [*self.columns, *weight_columns(weights, new)]
        require_columns(new, self.columns)
        complete, usable = np.ones(len(new), dtype=bool), new
        if self.missing == "drop" and set(needed) <= set(new):
            complete = new[list(dict.fromkeys(needed))].notna().all(axis=1).to_numpy()
            usable, weights = (
                drop_blanks(new, needed, weights) if complete.any() else (new[:0], None)
            )
        with threads_for(len(new), len(self.design.terms) + 1):
            found = self._predict_rows(usable, weights, tail, logarithm)
        if not complete.all():
            found, some = np.full((len(new), found.shape[1]), np.nan), found
            found[complete] = some
        return pd.DataFrame(found, new.index, self.outputs, copy=False)

    def _predict_rows(
        self, new: pd.DataFrame, weights: Weights, tail: float, log: Logarithm | None
    ) -> Floats:
        found = np.empty((len(new), len(COLUMNS)))
        for part, block in self.blocks(new, weights):
            found[part] = self._predict(block, tail, log).T
        return found

    def _logarithm(self) -> Logarithm:
        if logarithm := Logarithm.of(self.design.response):
            return logarithm
        raise SettingsError(
            "original_scale needs a logged response, as log(y) or log(y + 1), not "
            f"{self.design.response.name}."
        )

    def _predict(self, block: Block, tail: float, log: Logarithm | None) -> Floats:
        linear = self.posterior.linear(block.x)
        line = self.line(block, linear)
        quantiles = self.quantiles(block, linear, np.array([[0.5], [tail], [1 - tail]]))
        mean_limits = line.quantile([[tail], [1 - tail]]) + block.offset
        if log is None:
            return np.vstack([line.mean() + block.offset, quantiles, mean_limits])
        lift = self.smearing(block, log.rate)
        centre = self.posterior.exponential_mean(block.x, log.rate) + block.offset
        return undo(log, np.vstack([centre + lift, quantiles, mean_limits + lift]))

    def line(self, block: Block, linear: Marginals) -> Marginals:
        """The distribution of each row's mean, less its offset; `linear` is that of x · β."""
        if block.offset_variance is None:
            return linear
        return self.posterior.observed(linear, 1 / block.offset_variance)

    def quantiles(self, block: Block, linear: Marginals, probabilities: Floats) -> Floats:
        """Those of a new observation in each row; `probabilities` is a column."""
        observation = self.posterior.observed(linear, block.predictive_weights)
        return observation.quantile(probabilities) + block.offset

    def distribution(self, row: Block) -> Marginal:
        """That of a new observation in this one row, to be drawn."""
        mean = float((row.x @ self.posterior.mean() + row.offset)[0])
        linear = self.posterior.linear(row.x)
        return Tabulated.of(lambda p: self.quantiles(row, linear, p[:, None])[:, 0], mean)

    def smearing(self, block: Block, rate: float) -> Floats:
        """log E exp(rate · noise) / rate: what the noise adds to the log of a mean.

        The exponential of a Student t has no mean, so σ is held at its posterior median.
        """
        return rate * self.posterior.median_sigma() ** 2 / (2 * block.weights)

    def offset_variance(self, _average: Average) -> float:
        """That of a sum of rows' offsets, in units of σ², if they are estimates."""
        return 0.0

    def averages(self, each: Sequence[Average], level: float, *, original_scale: bool) -> Floats:
        """Mean, sd, lower and upper of each. A logarithm is undone by the delta method."""
        log = Logarithm.of(self.design.response) if original_scale else None
        beta = self.posterior.mean()
        values, gradients = np.zeros(len(each)), np.zeros((len(each), len(beta)))
        named = self.weights if isinstance(self.weights, str) else None
        variances = np.zeros(len(each))
        for place, average in enumerate(each):
            pulls = []
            for table, multipliers in average:
                pull = multipliers.copy()
                for part, block in self.blocks(table, named):
                    means = block.x @ beta + block.offset
                    if log:
                        means = undo(log, means + self.smearing(block, log.rate))
                        pull[part] *= log.rate * (means + log.shift)
                    values[place] += multipliers[part] @ means
                    gradients[place] += pull[part] @ block.x
                pulls.append((table, pull))
            variances[place] = self.offset_variance(pulls)
        line = self.posterior.linear(gradients)
        if variances.any():
            line = self.posterior.predictive(gradients, 1 / np.maximum(variances, 1e-300))
        summary = summarise(line, level)
        summary[:, [0, 2, 3]] += (values - gradients @ beta)[:, None]
        return summary


def weights_for(own: str | bool, given: Weights) -> Weights:
    """The weights of other rows: those given, or else the fit's own column or expression."""
    if given is None and own is True:
        raise SettingsError(
            "This fit's weights were given as numbers, so other rows need theirs too. "
            "Pass weights=, which may be one number such as 1."
        )
    return own if given is None and isinstance(own, str) else given


def undo(log: Logarithm, u: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(log.rate * u) - log.shift
