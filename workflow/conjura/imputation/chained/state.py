"""A table whose blanks all hold some value, and the step that redraws one column of them."""

from dataclasses import dataclass, field

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import ModelError
from conjura.imputation.chained import constraints
from conjura.imputation.conditionals.categorical import Softmax
from conjura.imputation.conditionals.counts import CountModel
from conjura.imputation.conditionals.matching import LocalResiduals, Matching, ShiftedMatching
from conjura.imputation.conditionals.multilevel import MultilevelDraw
from conjura.imputation.conditionals.numeric import Copula, NormalModel
from conjura.imputation.planning.layout import PredictorLayout, Values
from conjura.imputation.planning.structure import GroupPlan

CANDIDATES = 16
_CANDIDATE_CELLS = 1 << 20

ColumnModel = NormalModel | Matching | LocalResiduals | ShiftedMatching | Copula | Softmax


@dataclass(frozen=True)
class FullConditional:
    """How to draw one column: from `model`, or from it times the likelihood of `outcome`.

    The second is p(x | the rest) ∝ p(x | other predictors) p(y | all predictors), where the
    model of y has the analysis's terms, so that fills agree with its interactions and curves.
    """

    model: ColumnModel
    outcome: NormalModel | Softmax | CountModel | None = None
    groups: MultilevelDraw | None = None
    """The group effects of `model`, which takes their sum as columns after those of Z."""
    outcome_groups: MultilevelDraw | None = None
    nonresponse: dict[str, float] = field(default_factory=dict)
    """For a column on which follow-up questions depend: see `constraints.draw_nonresponse`."""


def units_of(structure: GroupPlan, blanks: dict[str, Integers]) -> dict[str, Integers]:
    """For each column that is constant within groups, its blanks' groups, numbered from 0."""
    return {
        name: np.unique(structure.groupings[grouping].codes[blanks[name]], return_inverse=True)[1]
        for name, grouping in structure.constant_within.items()
        if name in blanks
    }


class CompletedData:
    """`known` values, with `fills` in their blanks. Derived columns are computed, not filled."""

    def __init__(
        self, layout: PredictorLayout, structure: GroupPlan, known: Values, rows: int, fills: Values
    ) -> None:
        self.layout, self.structure, self.known = layout, structure, known
        self.values = layout.complete(known, fills)
        self.blank = {name: np.isnan(known[name]) for name in layout.derived}
        self.z = layout.matrix(self.values, rows)

    def redraw(
        self,
        name: str,
        rows: Integers,
        block: Floats,
        step: FullConditional,
        rng: np.random.Generator,
    ) -> Floats:
        """Draw the blanks of one column, whose rows of Z are `block`, and return them."""
        x, unit = self.predictors_of(name, rows, block, step)
        if step.outcome is None and not self.layout.is_constrained(name):
            new = step.model.sample(x, rng)[0]
            new = np.rint(new) if self.layout.variables[name].whole else new
        else:
            current = self.values[name][rows]
            current = current if unit is None else current[np.unique(unit, return_index=True)[1]]
            candidates, weights = self._candidates(name, step, x, current, rng)
            weights = weights + self._weigh(name, rows, unit, candidates, step)
            chosen = (weights + rng.gumbel(size=candidates.shape)).argmax(axis=0)
            new = candidates[chosen, np.arange(len(x))]
        new = new if unit is None else new[unit]
        values, blank = self._inputs(name, rows, new)
        for slot, encoded in self.layout.follow(name, values, blank):
            self._write(name, rows, block, slot, encoded)
        for changed in [name, *blank]:
            self.values[changed][rows] = values[changed]
        return np.asarray(new)

    def predictors_of(
        self, name: str, rows: Integers, block: Floats, step: FullConditional
    ) -> tuple[Floats, Integers | None]:
        """What the model takes: a row for each blank, or for each group, and then each blank's."""
        if (grouping := self.structure.constants.get(name)) is None:
            return self.with_offsets(block, rows, step.groups), None
        groups, unit = np.unique(grouping.codes[rows], return_inverse=True)
        return grouping.means(self.z)[groups], unit

    def with_offsets(self, z: Floats, rows: Integers, groups: MultilevelDraw | None) -> Floats:
        if groups is None:
            return z
        return np.hstack([z, groups.offsets(z, rows, self.structure.groupings).T])

    def _candidates(
        self, name: str, step: FullConditional, x: Floats, current: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats | float]:
        """With their log weights under the column's own model."""
        variable, weights = self.layout.variables[name], np.zeros(1)
        if isinstance(step.model, NormalModel | Copula):
            half = 0.499 if variable.whole else 1e-9 * variable.scale
            candidates, weights = step.model.around(
                x, (current - half, current + half), rng, CANDIDATES
            )
            candidates = np.rint(candidates) if variable.whole else candidates
        else:
            candidates = step.model.sample(x, rng, CANDIDATES)
        # The current value is a candidate too, which makes this an exact Markov chain step.
        candidates[0] = current
        return candidates, weights

    def _inputs(self, name: str, rows: Integers, new: Floats) -> tuple[Values, dict[str, Mask]]:
        inputs = self.layout.inputs[name]
        values = {other: self.values[other].take(rows) for other in inputs} | {name: new}
        return values, {other: self.blank[other][rows] for other in inputs if other in self.blank}

    def _weigh(
        self,
        name: str,
        rows: Integers,
        unit: Integers | None,
        candidates: Floats,
        step: FullConditional,
    ) -> Floats:
        """The log likelihood of each candidate, for each row or else for each group in `unit`."""
        candidates = candidates if unit is None else candidates[:, unit]
        size = max(_CANDIDATE_CELLS // (CANDIDATES * self.layout.width), 1)
        parts = [slice(start, start + size) for start in range(0, len(rows), size)]
        found = [self._weigh_rows(name, rows[part], candidates[:, part], step) for part in parts]
        weights, residuals = np.concatenate(found, axis=2)
        if unit is None:
            return np.asarray(weights)
        totals = np.array([np.bincount(unit, each) for each in weights])
        return totals + self._without_effects(name, rows, np.nan_to_num(residuals), step)

    def _weigh_rows(
        self, name: str, rows: Integers, candidates: Floats, step: FullConditional
    ) -> Floats:
        """Each row's log likelihood under each of its candidates, and its outcome's residual."""
        layout, repeated = self.layout, np.tile(rows, len(candidates))
        z, (weights, residuals) = self.z.take(repeated, axis=0), np.zeros((2, len(repeated)))
        values, blank = self._inputs(name, repeated, candidates.ravel())
        with np.errstate(all="ignore"):
            for slot, encoded in layout.follow(name, values, blank):
                z[:, slot] = encoded
            if step.outcome:
                response = layout.response
                if layout.analysis and isinstance(step.outcome, CountModel):
                    response = layout.analysis.design.response.columns[0]
                y = (
                    z[:, response]
                    if isinstance(response, int)
                    else layout.shown(response, self.values)[repeated]
                )
                x = self.with_offsets(z, repeated, step.outcome_groups)
                weights = step.outcome.log_density(x, y)
                if step.outcome_groups and isinstance(step.outcome, NormalModel):
                    residuals = y - x @ step.outcome.coefficients
        if layout.is_constrained(name):
            weights += constraints.log_likelihood(
                layout, name, values, self.known, repeated, step.nonresponse
            )
        weights[~(np.isfinite(weights) & np.isfinite(residuals))] = -np.inf
        return np.reshape([weights, residuals], (2, *candidates.shape))

    def _without_effects(
        self, name: str, rows: Integers, residuals: Floats, step: FullConditional
    ) -> Floats | float:
        """What integrating out each group's effects b adds to the log likelihood of its outcomes.

        Held fixed, b would pin a group's value to the last one. The term is g' A⁻¹ g / 2, with
        g = U'e / σ² - Ψ⁻¹ b and A = U'U / σ² + Ψ⁻¹.
        """
        draw = step.outcome_groups
        grouping = self.structure.groupings[self.structure.constant_within[name]]
        own = [one for one in draw.effects if one.grouping == grouping.name] if draw else []
        if not (own and isinstance(step.outcome, NormalModel)):
            return 0.0
        groups, u = np.unique(grouping.codes[rows]), self.z[rows][:, own[0].columns]
        summing, prior = (
            grouping.summing(rows) / step.outcome.sigma**2,
            np.linalg.inv(own[0].covariance[0]),
        )
        pull = np.stack([summing @ (residuals * column).T for column in u.T], axis=1)[groups]
        pull -= (own[0].values[0, groups] @ prior)[..., None]
        inner = np.stack([summing @ (u * column[:, None]) for column in u.T], axis=1)[groups]
        return np.asarray((pull * np.linalg.solve(inner + prior, pull)).sum(axis=1).T / 2)

    def _write(self, name: str, rows: Integers, block: Floats, slot: slice, new: Floats) -> None:
        if slot != self.layout.slots[name] and not np.isfinite(new).all():
            raise ModelError(
                f"A value drawn for {name!r} makes the formula or a derived column infinite or "
                f"undefined. Give {name!r} bounds, or the method pmm."
            )
        block[:, slot] = new
        for column, values in enumerate(new.T, slot.start):
            self.z[:, column][rows] = values
