"""One chain of chained equations.

The Gram matrix Z'Z is kept current. Subtracting the rows where a column is blank leaves that of
the rows where it is known, so a regression costs the blank rows rather than all of them.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.core.seeds import stream
from conjura.imputation.chained.constraints import draw_nonresponse, repair
from conjura.imputation.chained.state import ColumnModel, CompletedData, FullConditional, units_of
from conjura.imputation.conditionals.categorical import (
    Softmax,
    draw_levels,
)
from conjura.imputation.conditionals.counts import CountModel, draw_counts
from conjura.imputation.conditionals.linear import LinearDraw, draw_linear, independent
from conjura.imputation.conditionals.matching import LocalResiduals, Matching, ShiftedMatching
from conjura.imputation.conditionals.multilevel import MultilevelDraw, MultilevelSampler
from conjura.imputation.conditionals.numeric import Copula, NormalModel
from conjura.imputation.planning.layout import Values
from conjura.imputation.planning.plan import FIRST_SWEEPS, ImputationPlan

NEVER = -1000.0  # the log odds of a level that no fitted row has
_MOST_GROUPED_LEVELS = 12

Outcome = tuple[NormalModel | Softmax | CountModel, MultilevelDraw | None]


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
        units = units_of(plan.structure, plan.blanks)
        starts = {
            name: rng.choice(plan.donors[name], len(rows)) for name, rows in plan.blanks.items()
        }
        starts |= {name: starts[name][unit] for name, unit in units.items()}
        repair(plan.layout, plan.known, starts, plan.donors, units, rng)
        chain = Chain(plan, starts, rng)
        chain.begin()
    trace = np.array([chain.sweep(sweep) for sweep in range(done, done + sweeps)])
    fills = {name: chain.values[name].take(rows) for name, rows in plan.blanks.items()}
    return ChainState(fills, np.vstack([earlier.trace, trace]) if earlier else trace)


class RegressionSample(NamedTuple):
    """What one column's model is fitted to."""

    name: str
    z: Floats
    """Z, or for a column that is constant within groups, its group means."""
    rows: Integers
    values: Floats
    """Those of the column, in `rows`."""
    others: Floats | None
    """All the other rows of Z, if they are at hand."""
    is_outcome: bool = False


class Chain(CompletedData):
    def __init__(self, plan: ImputationPlan, fills: Values, rng: np.random.Generator) -> None:
        super().__init__(plan.layout, plan.structure, plan.known, plan.rows, fills)
        self.plan, self.rng, self.gram = plan, rng, self.z.T @ self.z
        plan.require_finite(self.gram)
        self.modes: dict[tuple[str, bytes], Floats | None] = {}
        self.samplers: dict[tuple[str, bool, bytes], MultilevelSampler] = {}
        self.sigma = 1.0
        """That of the latest regression."""
        self.outcome: Outcome | None = None
        """The analysis's model, of which one draw serves all the columns of a sweep."""

    def begin(self) -> None:
        """Fill each column from those filled before it.

        Rows that lack several related columns then start from a plausible whole, which sweeps
        of one column at a time would be slow to reach.
        """
        for name in self.plan.order:
            self._redraw_from_earlier(name, self.plan.blanks[name], self.plan.observed[name])

    def _redraw_from_earlier(self, name: str, rows: Integers, others: Integers) -> None:
        """Draw `rows` from a fit to all the `others` that leaves out the later columns."""
        order, predictors = self.plan.order, self.plan.predictors[name]
        earlier = predictors[~self.layout.moved_by(set(order[order.index(name) :]))[predictors]]
        block = self.z.take(rows, axis=0)
        step = self.conditional(name, earlier, others, block)
        self.redraw(name, rows, block, step, self.rng)

    def sweep(self, number: int) -> list[float]:
        """Redraw every blank once, and return the plan's traced quantities.

        In later sweeps, a row that lacks all the last columns has them drawn afresh, each from
        those before it. Conditioned on each other, closely related ones would barely move.
        """
        traced, in_blocks, self.outcome = [], number >= FIRST_SWEEPS, None
        is_early = number < min(self.plan.sweeps, FIRST_SWEEPS) // 5
        for name in self.plan.order:
            rows = self.plan.blanks[name]
            block = self.z.take(rows, axis=0)
            new = self.redraw(name, rows, block, self.step(name, block, is_early), self.rng)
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

    def step(self, name: str, block: Floats, is_early: bool = False) -> FullConditional:
        """Draw the parameters of one column's model; `block` is Z where the column is blank."""
        plan = self.plan
        if name not in plan.compatible:
            return self.conditional(name, plan.predictors[name], plan.observed[name], block)
        # Whether x is blank may depend on y, so x's model without y is fitted to the fills too.
        step = self.conditional(name, plan.compatible[name], np.arange(plan.rows), block[:0], True)
        if is_early or self.outcome is None:
            self.outcome = self._outcome(self._outcome_sample(name, block, is_early))
        outcome, groups = self.outcome
        self.sigma = outcome.sigma if isinstance(outcome, NormalModel) else self.sigma
        return replace(step, outcome=outcome, outcome_groups=groups)

    def conditional(
        self,
        name: str,
        predictors: Integers,
        rows: Integers,
        block: Floats,
        is_proposal: bool = False,
    ) -> FullConditional:
        """Fit to `rows`, which are all but those of `block`, or to those where it applies."""
        layout, variable = self.layout, self.layout.variables[name]
        model: ColumnModel
        if name in layout.rules:
            rows = rows[layout.applies(name, self.values)[rows]]
        sample = self._sample_of(name, rows, None if name in layout.rules else block)
        if variable.levels is not None:
            model, groups = self._softmax(sample, predictors)
        else:
            draw, groups = self._regress(sample, self.layout.target(name), predictors)
            model = self._numeric(sample, draw, groups, is_proposal)
        blanks = self.plan.blanks.get(name, rows[:0])
        nonresponse = draw_nonresponse(layout, name, self.values, self.known, blanks, self.rng)
        return FullConditional(model, groups=groups, nonresponse=nonresponse)

    def _sample_of(self, name: str, rows: Integers, block: Floats | None) -> RegressionSample:
        if (grouping := self.structure.constants.get(name)) is None:
            return RegressionSample(name, self.z, rows, self.values[name].take(rows), block)
        groups, first = np.unique(grouping.codes[rows], return_index=True)
        z, own = grouping.means(self.z), self.layout.moves[name]
        z[np.ix_(groups, own)] = self.z[rows[first]][:, own]
        return RegressionSample(name, z, groups, self.values[name].take(rows[first]), None)

    def _numeric(
        self,
        sample: RegressionSample,
        draw: LinearDraw,
        groups: MultilevelDraw | None,
        is_proposal: bool,
    ) -> ColumnModel:
        name, variable = sample.name, self.layout.variables[sample.name]
        # Unweighed, a value that was never seen could fall where the formula is undefined.
        method = "pmm" if name in self.plan.compatible and not is_proposal else variable.method
        if method == "normal":
            coefficients = variable.scale * draw.drawn
            coefficients[0] += variable.centre
            return NormalModel(coefficients, variable.scale * draw.sigma, *variable.limits())
        predicted, nearest = self._predictions(sample, draw, groups), self.plan.settings.donors
        if method == "pmm" and not (is_proposal or self.structure.of(name)):
            return Matching.among(draw.drawn, predicted, sample.values, nearest)
        targets = sample.z[sample.rows, self.layout.target(name)]
        observed = variable.least, variable.most
        if method == "copula" or is_proposal:
            # Donors enough to stand for a whole conditional distribution, which may be weighed.
            nearest = min(max(nearest, round(2 * math.sqrt(len(predicted)))), len(predicted))
        if method == "copula" or (is_proposal and method == "pmm"):
            matching = Matching.among(draw.drawn, predicted, sample.values, nearest)
            shifted = ShiftedMatching.of(matching, nearest, self.rng)
            error = float((targets - predicted).std())
            if shifted.suits(error / (float(targets.std()) or 1.0)):
                inflation = draw.sigma / max(error, draw.sigma / 3)
                if method == "copula":
                    return Copula.of(shifted, inflation, observed, variable.limits())
                return shifted
        is_open = method != "pmm" and self.layout.target(name) == self.layout.slots[name].start
        bounds = variable.limits() if is_open else observed
        matching = Matching.among(draw.drawn, predicted, targets, nearest)
        return LocalResiduals.of(matching, sample.values, targets, *bounds)

    def _predictions(
        self, sample: RegressionSample, draw: LinearDraw, groups: MultilevelDraw | None
    ) -> Floats:
        """The donors'. Matching would undo any error in level and slope that they shared."""
        if not groups:
            return np.asarray((sample.z @ draw.fitted).take(sample.rows))
        predicted = self.with_offsets(self.z[sample.rows], sample.rows, groups) @ draw.drawn
        target = self.z[sample.rows, self.layout.target(sample.name)]
        predicted -= predicted.mean()
        slope = max(predicted @ target / (predicted @ predicted + 1e-9), 0.5)
        return np.asarray(target.mean() + slope * predicted)

    def _outcome_sample(self, weighed: str, block: Floats, is_early: bool) -> RegressionSample:
        """Every row, since the likelihood also weighs those where y is filled.

        Early sweeps leave out the `block` where the weighed column is blank. Its first fills ignore
        the curve, and would hold a fit that took them in for dozens of sweeps.
        """
        plan, layout = self.plan, self.layout
        assert layout.analysis
        name, rows = layout.analysis.design.response.columns[0], plan.observed[weighed]
        has_enough = len(rows) > 3 * len(plan.outcome_predictors)
        if not (is_early and has_enough) or isinstance(layout.response, str):
            rows, block = np.arange(plan.rows), block[:0]
        values = layout.shown(name, self.values).take(rows)
        return RegressionSample(name, self.z, rows, values, block, True)

    def _outcome(self, sample: RegressionSample) -> Outcome:
        plan, response = self.plan, self.layout.response
        if isinstance(response, str):
            return self._softmax(sample, plan.outcome_predictors)
        if plan.has_counts:
            kept = plan.outcome_predictors[independent(self._gram(sample, plan.outcome_predictors))]
            model = draw_counts(self.z[np.ix_(sample.rows, kept)], sample.values, self.rng)
            coefficients = np.zeros(self.layout.width)
            coefficients[kept] = model.coefficients
            return replace(model, coefficients=coefficients), None
        draw, groups = self._regress(sample, response, plan.outcome_predictors)
        return NormalModel(draw.drawn, draw.sigma), groups

    def _softmax(
        self, sample: RegressionSample, predictors: Integers
    ) -> tuple[Softmax, MultilevelDraw | None]:
        variable, codes = self.layout.variables[sample.name], sample.values.astype(np.intp)
        is_present = np.bincount(codes, minlength=variable.width + 1) > 0
        present, codes = np.flatnonzero(is_present), (is_present.cumsum() - 1).take(codes)
        fitted, groups = np.zeros((len(present), self.layout.width)), None
        key = sample.name, sample.is_outcome, present.tobytes()
        is_grouped = self._is_grouped(sample) and 1 < len(present) <= _MOST_GROUPED_LEVELS
        if len(present) > 1 and key not in self.samplers:
            kept = predictors[independent(self._gram(sample, predictors))]
            x = sample.z.take(sample.rows, axis=0).take(kept, axis=1)
            start = (sample.name, kept.tobytes())
            is_ordered, earlier = variable.method == "ordinal", self.modes.get(start)
            drawn = draw_levels(x, codes, len(present), is_ordered, self.rng, earlier)
            fitted[:, kept], self.modes[start] = drawn
        if is_grouped:
            groups = self._multilevel(
                key, sample, codes.astype(float), predictors, fitted - fitted[0]
            )
            fitted = np.hstack([groups.coefficients, np.eye(len(present))])
        coefficients = np.zeros((len(is_present), fitted.shape[1]))
        coefficients[present], coefficients[~is_present, 0] = fitted, NEVER
        return Softmax(coefficients), groups

    def _regress(
        self, sample: RegressionSample, target: int, predictors: Integers
    ) -> tuple[LinearDraw, MultilevelDraw | None]:
        """With coefficients for every column of Z, and then 1 for any group effects."""
        if self._is_grouped(sample):
            key, start = (sample.name, sample.is_outcome, b""), np.zeros((1, self.layout.width))
            groups = self._multilevel(key, sample, self.z[sample.rows, target], predictors, start)
            drawn, self.sigma = np.append(groups.coefficients, 1), groups.sigma
            return LinearDraw(drawn, drawn, groups.sigma), groups
        draw = self._draw_linear(sample, np.append(predictors, target))
        fitted, drawn = np.zeros((2, self.layout.width))
        fitted[predictors], drawn[predictors], self.sigma = draw.fitted, draw.drawn, draw.sigma
        return LinearDraw(fitted, drawn, draw.sigma), None

    def _draw_linear(self, sample: RegressionSample, columns: Integers) -> LinearDraw:
        return draw_linear(self._gram(sample, columns), self.rng)

    def _is_grouped(self, sample: RegressionSample) -> bool:
        return sample.name in self.structure.varies_within

    def _multilevel(
        self,
        key: tuple[str, bool, bytes],
        sample: RegressionSample,
        y: Floats,
        predictors: Integers,
        start: Floats,
    ) -> MultilevelDraw:
        slopes, averaged = self._group_terms(sample, predictors)
        if key not in self.samplers:
            groupings = [self.structure.groupings[one] for one in self.structure.of(sample.name)]
            self.samplers[key] = MultilevelSampler(groupings, slopes, start)
        return self.samplers[key].draw(self.z, y, sample.rows, predictors, averaged, self.rng)

    def _group_terms(
        self, sample: RegressionSample, predictors: Integers
    ) -> tuple[dict[str, list[int]], Integers]:
        """The columns with random slopes, and those whose group means are predictors too."""
        analysis = self.layout.analysis
        is_response = analysis and sample.name in analysis.design.response.columns
        is_plain = (predictors > 0) & (predictors < self.layout.term_slots.start)
        return self.plan.slopes if is_response else {}, predictors[is_plain]

    def _gram(self, sample: RegressionSample, columns: Integers) -> Floats:
        """The Gram matrix of these columns over the sample's rows."""
        if (block := sample.others) is None:
            x = sample.z.take(sample.rows, axis=0).take(columns, axis=1)
            return x.T @ x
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
