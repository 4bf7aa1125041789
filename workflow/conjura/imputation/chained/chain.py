"""One chain of chained equations.

The Gram matrix Z'Z is kept current. Subtracting the rows where a column is blank leaves that of
the rows where it is known, so a regression costs the blank rows rather than all of them.
"""

import math
from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.seeds import stream
from conjura.imputation.chained.categorical import (
    Softmax,
    draw_levels,
)
from conjura.imputation.chained.linear import LinearDraw, draw_linear, independent
from conjura.imputation.chained.numeric import Matching, NormalModel, ShiftedMatching
from conjura.imputation.chained.state import CompletedData, FullConditional
from conjura.imputation.planning.layout import Values
from conjura.imputation.planning.plan import FIRST_SWEEPS, ImputationPlan


@dataclass(frozen=True)
class ChainState:
    """All that a chain needs in order to go on."""

    fills: Values
    """The blanks' values, by column, in row order."""
    trace: Floats
    """Sweeps × the plan's traced quantities."""


def advance(
    plan: ImputationPlan, number: int, sweeps: int, earlier: ChainState | None = None
) -> ChainState:
    """Run chain `number` for `sweeps` more. The result depends on these arguments alone."""
    done = len(earlier.trace) if earlier else 0
    rng = stream(plan.settings.seed, "chain", number, done)
    if earlier:
        chain = Chain(plan, earlier.fills, rng)
    else:
        starts = {
            name: plan.known[name].take(rng.choice(plan.observed[name], len(plan.blanks[name])))
            for name in plan.order
        }
        chain = Chain(plan, starts, rng)
        chain.begin()
    trace = np.array([chain.sweep(done + sweep >= FIRST_SWEEPS) for sweep in range(sweeps)])
    fills = {name: chain.values[name].take(rows) for name, rows in plan.blanks.items()}
    return ChainState(fills, np.vstack([earlier.trace, trace]) if earlier else trace)


class Chain(CompletedData):
    def __init__(self, plan: ImputationPlan, fills: Values, rng: np.random.Generator) -> None:
        super().__init__(plan.layout, plan.known, plan.rows, fills)
        self.plan, self.rng, self.gram = plan, rng, self.z.T @ self.z
        plan.require_finite(self.gram)
        self.modes: dict[tuple[str, bytes], Floats | None] = {}
        self.sigma = 1.0
        """That of the latest regression."""

    def begin(self) -> None:
        """Fill each column from those filled before it.

        Rows that lack several related columns then start from a plausible whole, which sweeps
        of one column at a time would be slow to reach.
        """
        for name in self.plan.order:
            # Unweighed, a normal draw could fall where the formula is undefined.
            if name not in self.plan.compatible or self.layout.variables[name].method != "normal":
                self._redraw_from_earlier(name, self.plan.blanks[name], self.plan.observed[name])

    def _redraw_from_earlier(self, name: str, rows: Integers, others: Integers) -> None:
        """Draw `rows` from a fit to all the `others` that leaves out the later columns."""
        order, predictors = self.plan.order, self.plan.predictors[name]
        earlier = predictors[~self.layout.moved_by(set(order[order.index(name) :]))[predictors]]
        block = self.z.take(rows, axis=0)
        self.redraw(
            name, rows, block, FullConditional(self._model(name, earlier, others, block)), self.rng
        )

    def sweep(self, in_blocks: bool) -> list[float]:
        """Redraw every blank once, and return the plan's traced quantities.

        With `in_blocks`, a row that lacks all the last columns has them drawn afresh, each from
        those before it. Conditioned on each other, closely related ones would barely move.
        """
        traced = []
        for name in self.plan.order:
            rows = self.plan.blanks[name]
            block = self.z.take(rows, axis=0)
            new = self.redraw(name, rows, block, self.step(name, block), self.rng)
            sigma = round(self.sigma, 4)  # an exact fit's is only rounding error
            if in_blocks and name in self.plan.dropouts:
                is_tail = self.plan.dropouts[name]
                self._redraw_from_earlier(name, np.flatnonzero(is_tail), np.flatnonzero(~is_tail))
                new = self.values[name].take(rows)
            variable, mean = self.layout.variables[name], new.sum() / len(new)
            deviations = (new - mean) / variable.scale
            traced += [mean, variable.scale * math.sqrt(deviations @ deviations / len(new))]
            if variable.levels is None:
                traced.append(sigma)
        return traced

    def step(self, name: str, block: Floats) -> FullConditional:
        """Draw the parameters of one column's model; `block` is Z where the column is blank."""
        plan = self.plan
        if name not in plan.compatible:
            return FullConditional(
                self._model(name, plan.predictors[name], plan.observed[name], block)
            )
        # Whether x is blank may depend on y, so x's model without y is fitted to the fills too.
        model = self._model(name, plan.compatible[name], np.arange(plan.rows), block[:0])
        if isinstance(model, Matching):
            nearest = max(model.nearest, plan.wide_donors)
            return FullConditional(ShiftedMatching.of(model, nearest, self.rng), self._outcome())
        return FullConditional(model, self._outcome())

    def _model(
        self, name: str, predictors: Integers, rows: Integers, block: Floats
    ) -> NormalModel | Matching | Softmax:
        """Fit to `rows`, which are all but those of `block`."""
        variable, nearest = self.layout.variables[name], self.plan.settings.donors
        if variable.levels is not None:
            return self._softmax(name, predictors, rows, block)
        draw = self._regress(self.plan.target(name), predictors, block)
        if variable.method == "pmm":
            predicted = (self.z @ draw.fitted).take(rows)
            return Matching.among(draw.drawn, predicted, self.values[name].take(rows), nearest)
        coefficients = variable.scale * draw.drawn
        coefficients[0] += variable.centre
        return NormalModel(coefficients, variable.scale * draw.sigma, *variable.limits())

    def _outcome(self) -> NormalModel | Softmax:
        plan, response = self.plan, self.layout.response
        block = self.z.take(plan.outcome_blanks, axis=0)
        if isinstance(response, str):
            return self._softmax(response, plan.outcome_predictors, plan.observed[response], block)
        draw = self._regress(response, plan.outcome_predictors, block)
        return NormalModel(draw.drawn, draw.sigma)

    def _softmax(self, name: str, predictors: Integers, rows: Integers, block: Floats) -> Softmax:
        variable = self.layout.variables[name]
        levels, is_ordered = variable.width + 1, variable.method == "ordinal"
        coefficients = np.zeros((levels, self.layout.width))
        if levels > 1:
            kept = predictors[independent(self._gram(predictors, block))]
            x = self.z.take(rows, axis=0).take(kept, axis=1)
            codes = self.values[name].take(rows).astype(np.intp)
            key = name, kept.tobytes()
            coefficients[:, kept], self.modes[key] = draw_levels(
                x, codes, levels, is_ordered, self.rng, self.modes.get(key)
            )
        return Softmax(coefficients)

    def _regress(self, target: int, predictors: Integers, block: Floats) -> LinearDraw:
        """With coefficients for every column of Z."""
        draw = draw_linear(self._gram(np.append(predictors, target), block), self.rng)
        fitted, drawn = np.zeros((2, self.layout.width))
        fitted[predictors], drawn[predictors] = draw.fitted, draw.drawn
        self.sigma = draw.sigma
        return LinearDraw(fitted, drawn, draw.sigma)

    def _gram(self, columns: Integers, block: Floats) -> Floats:
        """The Gram matrix of these columns of Z, over the rows outside `block`."""
        gram = self.gram.take(columns, 0).take(columns, 1)
        if 2 * len(columns) > self.layout.width:  # cheaper than copying most of the block
            return gram - (block.T @ block).take(columns, 0).take(columns, 1)
        part = block.take(columns, axis=1)
        return gram - part.T @ part

    def _write(self, name: str, rows: Integers, block: Floats, slot: slice, new: Floats) -> None:
        change = new - block[:, slot]
        before = change.T @ block
        super()._write(name, rows, block, slot, new)
        self.gram[slot] += before
        self.gram[:, slot] += before.T
        self.gram[slot, slot] += change.T @ change
