"""A table whose blanks all hold some value, and the step that redraws one column of them."""

from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import ModelError
from conjura.imputation.chained.categorical import Softmax
from conjura.imputation.chained.numeric import Matching, NormalModel, ShiftedMatching
from conjura.imputation.planning.layout import Layout, Values

CANDIDATES = 16
_CANDIDATE_CELLS = 1 << 20


@dataclass(frozen=True)
class FullConditional:
    """How to draw one column: from `model`, or from it times the likelihood of `outcome`.

    The second is p(x | the rest) ∝ p(x | other predictors) p(y | all predictors), where the
    model of y has the analysis's terms, so that fills agree with its interactions and curves.
    """

    model: NormalModel | Matching | ShiftedMatching | Softmax
    outcome: NormalModel | Softmax | None = None


class CompletedData:
    """`known` values, with `fills` in their blanks. Derived columns are computed, not filled."""

    def __init__(self, layout: Layout, known: Values, rows: int, fills: Values) -> None:
        self.layout, self.values = layout, layout.complete(known, fills)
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
        if step.outcome is None:
            new: Floats = self._sample(name, step, block, rng, 1)[0]
        else:
            candidates = self._sample(name, step, block, rng, CANDIDATES)
            candidates[0] = self.values[name][rows]
            size = max(_CANDIDATE_CELLS // (CANDIDATES * self.layout.width), 1)
            parts = [slice(start, start + size) for start in range(0, len(rows), size)]
            weights = [self._weigh(name, rows[p], candidates[:, p], step.outcome) for p in parts]
            # The current value is a candidate too, which makes this an exact Markov chain step.
            chosen = (np.hstack(weights) + rng.gumbel(size=candidates.shape)).argmax(axis=0)
            new = candidates[chosen, np.arange(len(rows))]
        values, blank = self._inputs(name, rows, new)
        for slot, encoded in self.layout.follow(name, values, blank):
            self._write(name, rows, block, slot, encoded)
        for changed in [name, *blank]:
            self.values[changed][rows] = values[changed]
        return new

    def _sample(
        self, name: str, step: FullConditional, block: Floats, rng: np.random.Generator, count: int
    ) -> Floats:
        drawn, variable = step.model.sample(block, rng, count), self.layout.variables[name]
        if variable.whole and variable.method == "normal":
            return np.rint(drawn)
        return drawn

    def _inputs(self, name: str, rows: Integers, new: Floats) -> tuple[Values, dict[str, Mask]]:
        inputs = self.layout.inputs[name]
        values = {other: self.values[other].take(rows) for other in inputs} | {name: new}
        return values, {other: self.blank[other][rows] for other in inputs if other in self.blank}

    def _weigh(
        self, name: str, rows: Integers, candidates: Floats, outcome: NormalModel | Softmax
    ) -> Floats:
        """The log likelihood of each row's outcome under each of its candidates."""
        layout, repeated = self.layout, np.tile(rows, len(candidates))
        z = self.z.take(repeated, axis=0)
        values, blank = self._inputs(name, repeated, candidates.ravel())
        with np.errstate(all="ignore"):
            for slot, encoded in layout.follow(name, values, blank):
                z[:, slot] = encoded
            response = layout.response
            y = z[:, response] if isinstance(response, int) else self.values[response][repeated]
            weights = outcome.log_density(z, y)
        return np.where(np.isnan(weights), -np.inf, weights).reshape(candidates.shape)

    def _write(self, name: str, rows: Integers, block: Floats, slot: slice, new: Floats) -> None:
        if slot != self.layout.slots[name] and not np.isfinite(new).all():
            raise ModelError(
                f"A value drawn for {name!r} makes the formula or a derived column infinite or "
                f"undefined. Give {name!r} bounds, or leave its method as matching."
            )
        block[:, slot] = new
        for column, values in enumerate(new.T, slot.start):
            self.z[:, column][rows] = values
