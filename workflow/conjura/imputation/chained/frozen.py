"""The drawn models of each chain, kept so that new rows are imputed without refitting."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.limits import require_count
from conjura.core.seeds import stream
from conjura.core.stored import SavedFormat
from conjura.core.threads import one_thread
from conjura.imputation.chained.chain import NEVER, Chain, RegressionSample
from conjura.imputation.chained.constraints import repair
from conjura.imputation.chained.fills import Fills
from conjura.imputation.chained.run import ChainSet
from conjura.imputation.chained.state import CompletedData, FullConditional, units_of
from conjura.imputation.conditionals.categorical import Softmax
from conjura.imputation.conditionals.counts import CountModel
from conjura.imputation.conditionals.linear import LinearDraw
from conjura.imputation.conditionals.matching import LocalResiduals, Matching, ShiftedMatching
from conjura.imputation.conditionals.multilevel import MultilevelDraw, RandomEffects
from conjura.imputation.conditionals.numeric import Copula, NormalModel
from conjura.imputation.planning.deduction import deduce
from conjura.imputation.planning.groups import RowGroups
from conjura.imputation.planning.layout import PredictorLayout, SkipRule, SubstantiveModel, Values
from conjura.imputation.planning.plan import FIRST_SWEEPS, ImputationPlan
from conjura.imputation.planning.structure import GroupPlan
from conjura.imputation.planning.variables import ModelVariable, suit, with_text_names

FORMAT = SavedFormat("imputer", 2)
KEPT_DONORS = 300
_MOST_SWEEPS = 200
_MODELS: dict[str, Any] = {
    one.kind: one
    for one in (NormalModel, Matching, LocalResiduals, ShiftedMatching, Copula, Softmax, CountModel)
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

    def _draw_linear(self, sample: RegressionSample, columns: Integers) -> LinearDraw:
        draw = super()._draw_linear(sample, columns)
        return draw if sample.others is None else replace(draw, drawn=draw.fitted)

    def _gram(self, sample: RegressionSample, columns: Integers) -> Floats:
        others = None if sample.others is None else self.z[:0]
        return super()._gram(sample._replace(others=others), columns)

    def _group_terms(
        self,
        sample: RegressionSample,  # noqa: ARG002
        predictors: Integers,
    ) -> tuple[dict[str, list[int]], Integers]:
        """Intercepts alone: new rows may be too few to show their group's means."""
        return {}, predictors[:0]


@dataclass(frozen=True)
class KnownGroups:
    """The groups that the chains were fitted to, without their rows."""

    columns: dict[str, list[str]] = field(default_factory=dict)
    """By grouping, as are the `labels` of its groups."""
    labels: dict[str, list[str | None]] = field(default_factory=dict)
    constant_within: dict[str, str] = field(default_factory=dict)
    values: dict[str, list[list[float]]] = field(default_factory=dict)
    """Chains × groups, for each column that is constant within them."""

    @classmethod
    def of(cls, run: ChainSet) -> "KnownGroups":
        plan, groupings = run.plan, run.plan.structure.groupings
        tables = [plan.layout.complete(plan.known, one.fills) for one in run.chains if groupings]
        return cls(
            {name: list(one.columns) for name, one in groupings.items()},
            {name: one.labels() for name, one in groupings.items()},
            plan.structure.constant_within,
            {
                name: [grouping.value_of_each(table[name]).tolist() for table in tables]
                for name, grouping in plan.structure.constants.items()
            },
        )

    def match(self, table: pd.DataFrame) -> tuple[GroupPlan, dict[str, Integers]]:
        """The groups of new rows, and each one's place among these, or -1.

        Without its column, each row is a new group.
        """
        lacking = {name for names in self.columns.values() for name in names} - set(table.columns)
        table = table.assign(**dict.fromkeys(lacking, np.nan))
        groupings = {name: RowGroups.of(table, columns) for name, columns in self.columns.items()}
        places = {}
        for name, grouping in groupings.items():
            known = {label: at for at, label in enumerate(self.labels[name]) if label is not None}
            places[name] = np.array(
                [known.get(str(label), -1) for label in grouping.labels()], np.intp
            )
        return GroupPlan(groupings, constant_within=self.constant_within), places


@dataclass(frozen=True)
class FrozenChains:
    layout: PredictorLayout
    sweeps: int
    chains: list[dict[str, FullConditional]]
    """A step for every variable, since new rows may lack what the first ones had."""
    groups: KnownGroups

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
        return cls(plan.layout, sweeps, chains, KnownGroups.of(run))

    def apply(self, table: pd.DataFrame, seed: int) -> Fills:
        named, (table, variables) = with_text_names(table), suit(table, self.layout.variables)
        given = {name: variable.read(named[name]) for name, variable in variables.items()}
        m, (structure, places) = len(self.chains), self.groups.match(named)
        with one_thread():
            tables = (self._complete(given, structure, places, number, seed) for number in range(m))
            fills = Fills.gather(table, self.layout, given, m, tables)
        return replace(fills, variables=variables)

    def _complete(
        self,
        given: Values,
        structure: GroupPlan,
        places: dict[str, Integers],
        number: int,
        seed: int,
    ) -> Values:
        layout, rng = self.layout, stream(seed, "new rows", number)
        steps = {name: _for_groups(step, places) for name, step in self.chains[number].items()}
        known = deduce(layout, given, structure.constants)
        for name, grouping in structure.constants.items():
            earlier = np.append(self.groups.values[name][number], np.nan)[places[grouping.name]]
            known[name] = np.where(np.isnan(known[name]), earlier[grouping.codes], known[name])
        blanks = {name: np.flatnonzero(np.isnan(known[name])) for name in steps}
        blanks = {name: rows for name, rows in blanks.items() if len(rows)}
        starts = {n: np.full(len(r), layout.variables[n].centre) for n, r in blanks.items()}
        donors = {name: _possible(layout.variables[name], steps[name]) for name in blanks}
        repair(layout, known, starts, donors, units_of(structure, blanks), rng)
        state = CompletedData(layout, structure, known, len(next(iter(known.values()))), starts)
        is_shared = (np.isnan([known[name] for name in steps]).sum(axis=0) > 1).any()
        is_iterated = any(
            steps[n].outcome or steps[n].groups or layout.is_constrained(n) for n in blanks
        )
        is_new = {name: at < 0 for name, at in places.items()}
        for _ in range(self.sweeps if is_shared or is_iterated else 1):
            for name, rows in blanks.items():
                steps[name] = _with_new_groups_redrawn(state, name, steps[name], is_new, rng)
                state.redraw(name, rows, state.z.take(rows, axis=0), steps[name], rng)
        return state.values

    def to_stored(self) -> dict[str, Any]:
        layout, analysis = self.layout, self.layout.analysis
        return {
            "variables": [variable.to_stored() for variable in layout.variables.values()],
            "derived": layout.derived,
            "rules": _plain(layout.rules),
            "successes": layout.successes,
            "groups": vars(self.groups),
            "analysis": analysis and _plain(replace(analysis, design=analysis.design.to_stored())),  # type: ignore[arg-type]
            "sweeps": self.sweeps,
            "chains": _plain(self.chains),
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "FrozenChains":
        analysis = None
        if given := stored["analysis"]:
            from conjura.design.design import Design  # formulaic is slow to load

            analysis = SubstantiveModel(**given | {"design": Design.from_stored(given["design"])})
        variables = {one["name"]: ModelVariable.from_stored(one) for one in stored["variables"]}
        rules = {name: SkipRule(**rule) for name, rule in stored.get("rules", {}).items()}
        layout = PredictorLayout(
            variables, stored["derived"], analysis, rules, stored.get("successes", [])
        )
        drawn = [name for name in variables if name not in layout.derived]
        chains = [
            {n: _conditional(steps[n], layout.width) for n in drawn} for steps in stored["chains"]
        ]
        sweeps = require_count("sweeps", stored["sweeps"], most=_MOST_SWEEPS)
        return cls(layout, sweeps, chains, KnownGroups(**stored.get("groups", {})))


def _thinned(step: FullConditional) -> FullConditional:
    if isinstance(step.model, Matching | LocalResiduals | ShiftedMatching):
        return replace(step, model=step.model.thinned(KEPT_DONORS))
    return step


def _for_groups(step: FullConditional, places: dict[str, Integers]) -> FullConditional:
    """With the effects of another table's groups, which start at zero if they are new."""

    def placed(one: RandomEffects) -> RandomEffects:
        values = one.values[:, places[one.grouping]] * (places[one.grouping] >= 0)[:, None]
        return replace(one, values=values, contextual=0 * values[..., 0])

    own, outcome = (
        draw and replace(draw, effects=[placed(one) for one in draw.effects])
        for draw in (step.groups, step.outcome_groups)
    )
    return replace(step, groups=own, outcome_groups=outcome)


def _possible(variable: ModelVariable, step: FullConditional) -> Floats:
    """Values that a blank may start from."""
    if isinstance(step.model, Softmax):
        return np.flatnonzero(step.model.coefficients[:, 0] > NEVER).astype(float)
    if isinstance(step.model, NormalModel | Copula):
        return np.linspace(variable.least, variable.most, 101).round(0 if variable.whole else 9)
    return step.model.values


def _with_new_groups_redrawn(
    state: CompletedData,
    name: str,
    step: FullConditional,
    is_new: dict[str, Mask],
    rng: np.random.Generator,
) -> FullConditional:
    """Their intercepts come from the column's known rows, and from all those of the outcome."""
    layout, groupings = state.layout, state.structure.groupings

    def redrawn(
        draw: MultilevelDraw, model: object, of: int | str, rows: Integers
    ) -> MultilevelDraw:
        if isinstance(model, Softmax):
            places = (model.coefficients[:, 0] > NEVER).cumsum() - 1.0
            y = places[layout.shown(str(of), state.values)[rows].astype(np.intp)]
        else:
            y = state.z[rows, int(of)]
        return draw.with_intercepts_redrawn(state.z[rows], y, rows, groupings, is_new, rng)

    if step.groups:
        is_known = ~np.isnan(state.known[name])
        is_known &= layout.applies(name, state.values) if name in layout.rules else True
        of = name if isinstance(step.model, Softmax) else layout.target(name)
        step = replace(step, groups=redrawn(step.groups, step.model, of, np.flatnonzero(is_known)))
    if draw := step.outcome_groups:
        draw = redrawn(draw, step.outcome, layout.response, np.arange(len(state.z)))
        step = replace(step, outcome_groups=draw)
    return step


def _plain(value: Any) -> Any:
    """Dataclasses and arrays as JSON holds them."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def _with_arrays(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: np.array(each, dtype=float) if isinstance(each, list) and key != "columns" else each
        for key, each in stored.items()
    }


def _conditional(stored: Any, width: int) -> FullConditional:
    if isinstance(stored, list):  # version 1 has only the model, and then any outcome
        stored = dict(zip(("model", "outcome"), stored, strict=False))
    parts = dict(stored)
    for key, of_groups in {"model": "groups", "outcome": "outcome_groups"}.items():
        extra = 0
        if groups := parts.get(of_groups):
            effects = [RandomEffects(**_with_arrays(one)) for one in groups["effects"]]
            coefficients = np.array(groups["coefficients"], float)
            parts[of_groups] = MultilevelDraw(coefficients, groups["sigma"], effects)
            extra = len(coefficients)
        if given := parts.get(key):
            parts[key] = _MODELS[given["kind"]](**_with_arrays(given))
            if parts[key].coefficients.shape[-1] != width + extra:
                raise ValueError("the coefficients do not suit the columns")
    return FullConditional(**parts)
