"""The drawn models of each chain, kept so that new rows are imputed without refitting."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from conjura.columns import require_columns
from conjura.imputation.categorical import Softmax
from conjura.imputation.chain import Chain
from conjura.imputation.deduction import deduce
from conjura.imputation.fills import Fills
from conjura.imputation.layout import Analysis, Layout, Values
from conjura.imputation.numeric import Matching, Normal
from conjura.imputation.plan import FIRST_SWEEPS, with_text_names
from conjura.imputation.run import MOST_SWEEPS, Run, one_thread
from conjura.imputation.state import State, Step
from conjura.imputation.variables import Variable
from conjura.limits import require_count
from conjura.seeds import stream

KEPT_DONORS = 300
_MODELS: dict[str, Any] = {"normal": Normal, "matching": Matching, "softmax": Softmax}


@dataclass(frozen=True)
class Fitted:
    layout: Layout
    sweeps: int
    chains: list[dict[str, Step]]
    """A step for every variable, since new rows may lack what the first ones had."""

    @classmethod
    def of(cls, run: Run) -> "Fitted":
        plan, chains = run.plan, []
        with one_thread():
            for number, progress in enumerate(run.chains):
                chain = Chain(plan, progress.fills, stream(plan.settings.seed, "imputer", number))
                blocks = ((name, chain.z[np.isnan(plan.known[name])]) for name in plan.predictors)
                chains.append({name: _thinned(chain.step(name, block)) for name, block in blocks})
        return cls(plan.layout, min(max(run.sweeps, 2 * FIRST_SWEEPS), MOST_SWEEPS), chains)

    def apply(self, table: pd.DataFrame, seed: int) -> Fills:
        named, table, variables = with_text_names(table), table.copy(deep=False), {}
        require_columns(named, self.layout.variables)
        for name, variable in self.layout.variables.items():
            variables[name], column = variable.suited(named[name])
            table.isetitem(list(named.columns).index(name), column)  # type: ignore[arg-type]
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
        state = State(self.layout, known, size, starts)
        for _ in range(self.sweeps):
            for name, rows in blanks.items():
                state.redraw(name, rows, state.z.take(rows, axis=0), steps[name], rng)
        return state.values

    def to_stored(self) -> dict[str, Any]:
        layout, analysis = self.layout, self.layout.analysis
        return {
            "variables": [_stored_variable(variable) for variable in layout.variables.values()],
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
    def from_stored(cls, stored: Mapping[str, Any]) -> "Fitted":
        analysis = None
        if given := stored["analysis"]:
            from conjura.regression.design import Design  # formulaic is slow to load

            analysis = Analysis(**given | {"design": Design.from_stored(given["design"])})
        variables = {given["name"]: Variable(**given) for given in stored["variables"]}
        layout = Layout(variables, stored["derived"], analysis)
        drawn = [name for name in variables if name not in layout.derived]
        chains = [
            {name: Step(*(_model(one, layout.width) for one in steps[name])) for name in drawn}
            for steps in stored["chains"]
        ]
        return cls(layout, require_count("sweeps", stored["sweeps"], most=MOST_SWEEPS), chains)


def _thinned(step: Step) -> Step:
    if isinstance(step.model, Matching):
        return replace(step, model=step.model.thinned(KEPT_DONORS))
    return step


def _plain(instance: Any) -> dict[str, Any]:
    values = {field.name: getattr(instance, field.name) for field in fields(instance)}
    return {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in values.items()}


def _stored_variable(variable: Variable) -> dict[str, Any]:
    """Levels that JSON has no type for, such as intervals, are kept as text."""
    levels = [
        one if isinstance(one, str | int | float) else str(one) for one in variable.levels or []
    ]
    return _plain(variable) | {"levels": levels or None}


def _model(stored: Mapping[str, Any], width: int) -> Any:
    arrays = {key: np.array(v, dtype=float) for key, v in stored.items() if isinstance(v, list)}
    if arrays["coefficients"].shape[-1] != width:
        raise ValueError("the coefficients do not suit the columns")
    return _MODELS[stored["kind"]](**{**stored, **arrays})
