"""The drawn models of each chain, kept so that new rows are imputed without refitting."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers
from conjura.core.limits import require_count
from conjura.core.seeds import stream
from conjura.core.stored import SavedFormat
from conjura.core.threads import one_thread
from conjura.imputation.chained.categorical import Softmax
from conjura.imputation.chained.chain import Chain
from conjura.imputation.chained.fills import Fills
from conjura.imputation.chained.linear import LinearDraw
from conjura.imputation.chained.numeric import Matching, NormalModel, ShiftedMatching
from conjura.imputation.chained.run import ChainSet
from conjura.imputation.chained.state import CompletedData, FullConditional
from conjura.imputation.planning.deduction import deduce
from conjura.imputation.planning.layout import Layout, SubstantiveModel, Values
from conjura.imputation.planning.plan import FIRST_SWEEPS, ImputationPlan
from conjura.imputation.planning.variables import ModelVariable, suit, with_text_names

FORMAT = SavedFormat("imputer", 1)
KEPT_DONORS = 300
_MOST_SWEEPS = 200
_MODELS: dict[str, Any] = {
    one.kind: one for one in (NormalModel, Matching, ShiftedMatching, Softmax)
}


class _Frozen(Chain):
    """A finished chain, whose regressions all come from one Bayesian bootstrap of its table.

    They then belong to one joint distribution. Drawn separately they would not, and sweeps that
    never refit them could drift without limit.
    """

    def __init__(self, plan: ImputationPlan, fills: Values, rng: np.random.Generator) -> None:
        super().__init__(plan, fills, rng)
        weights = rng.standard_exponential(plan.rows)
        self.gram = (self.z.T * (weights / weights.mean())) @ self.z

    def _gram(self, columns: Integers, block: Floats) -> Floats:
        return super()._gram(columns, block[:0])

    def _regress(self, target: int, predictors: Integers, block: Floats) -> LinearDraw:
        draw = super()._regress(target, predictors, block)
        return replace(draw, drawn=draw.fitted)


@dataclass(frozen=True)
class FrozenChains:
    layout: Layout
    sweeps: int
    chains: list[dict[str, FullConditional]]
    """A step for every variable, since new rows may lack what the first ones had."""

    @classmethod
    def of(cls, run: ChainSet) -> "FrozenChains":
        plan, least_sigma = run.plan, 1.0
        chains: list[dict[str, FullConditional]] = []
        with one_thread():
            for number, progress in enumerate(run.chains):
                chain = _Frozen(plan, progress.fills, stream(plan.settings.seed, "imputer", number))
                chains.append({})
                for name in plan.predictors:
                    step = chain.step(name, chain.z[:0])
                    chains[-1][name], least_sigma = _thinned(step), min(least_sigma, chain.sigma)
        # Columns that predict each other to a residual sd s take about 1/s² sweeps to cross.
        sweeps = min(max(round(3 / least_sigma**2), FIRST_SWEEPS), _MOST_SWEEPS)
        return cls(plan.layout, sweeps, chains)

    def apply(self, table: pd.DataFrame, seed: int) -> Fills:
        named, (table, variables) = with_text_names(table), suit(table, self.layout.variables)
        given = {name: variable.read(named[name]) for name, variable in variables.items()}
        known, m = deduce(self.layout, given), len(self.chains)
        with one_thread():
            tables = (self._complete(known, len(table), number, seed) for number in range(m))
            return Fills.gather(table, variables, given, m, tables)

    def _complete(self, known: Values, size: int, number: int, seed: int) -> Values:
        steps, rng = self.chains[number], stream(seed, "new rows", number)
        blanks = {name: np.flatnonzero(np.isnan(known[name])) for name in steps}
        blanks = {name: rows for name, rows in blanks.items() if len(rows)}
        starts = {n: np.full(len(r), self.layout.variables[n].centre) for n, r in blanks.items()}
        state = CompletedData(self.layout, known, size, starts)
        is_shared = (np.isnan([known[name] for name in steps]).sum(axis=0) > 1).any()
        is_weighed = any(steps[name].outcome for name in blanks)
        for _ in range(self.sweeps if is_shared or is_weighed else 1):
            for name, rows in blanks.items():
                state.redraw(name, rows, state.z.take(rows, axis=0), steps[name], rng)
        return state.values

    def to_stored(self) -> dict[str, Any]:
        layout, analysis = self.layout, self.layout.analysis
        return {
            "variables": [variable.to_stored() for variable in layout.variables.values()],
            "derived": layout.derived,
            "analysis": analysis and _plain(analysis) | {"design": analysis.design.to_stored()},
            "sweeps": self.sweeps,
            "chains": [
                {
                    name: [_plain(model) for model in (step.model, step.outcome) if model]
                    for name, step in steps.items()
                }
                for steps in self.chains
            ],
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "FrozenChains":
        analysis = None
        if given := stored["analysis"]:
            from conjura.design.design import Design  # formulaic is slow to load

            analysis = SubstantiveModel(**given | {"design": Design.from_stored(given["design"])})
        variables = {given["name"]: ModelVariable(**given) for given in stored["variables"]}
        layout = Layout(variables, stored["derived"], analysis)
        drawn = [name for name in variables if name not in layout.derived]
        chains = [
            {
                name: FullConditional(*(_model(one, layout.width) for one in steps[name]))
                for name in drawn
            }
            for steps in stored["chains"]
        ]
        return cls(layout, require_count("sweeps", stored["sweeps"], most=_MOST_SWEEPS), chains)


def _thinned(step: FullConditional) -> FullConditional:
    if isinstance(step.model, Matching | ShiftedMatching):
        return replace(step, model=step.model.thinned(KEPT_DONORS))
    return step


def _plain(instance: Any) -> dict[str, Any]:
    values = {field.name: getattr(instance, field.name) for field in fields(instance)}
    return {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in values.items()}


def _model(stored: Mapping[str, Any], width: int) -> Any:
    arrays = {key: np.array(v, dtype=float) for key, v in stored.items() if isinstance(v, list)}
    if arrays["coefficients"].shape[-1] != width:
        raise ValueError("the coefficients do not suit the columns")
    return _MODELS[stored["kind"]](**{**stored, **arrays})
