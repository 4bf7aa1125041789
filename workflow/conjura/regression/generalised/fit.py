"""A model of any family, with or without groups: fitting it to a table, and all that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError, SettingsError, listing, suggest
from conjura.core.threads import one_thread
from conjura.design.design import ParsedFormula
from conjura.regression.diagnostics.verdict import Verdict
from conjura.regression.fitted import FittedModel
from conjura.regression.generalised.checks import check
from conjura.regression.generalised.loo import FamilyLeftOut, leave_one_out
from conjura.regression.generalised.model import GeneralisedModel, fit_rows, learn, lengths_of, read
from conjura.regression.generalised.prediction import FamilyPredictor
from conjura.regression.inference.effects import Population
from conjura.regression.inference.marginals import Sampled
from conjura.regression.inference.posterior import summarise
from conjura.regression.inference.prediction import weights_for
from conjura.regression.inputs.rows import Rows, Weights
from conjura.regression.laplace.pareto import LARGEST_K
from conjura.regression.options import RegressionOptions

_METHODS = {
    "normal": "a normal approximation corrected for skewness, which so many rows allow",
    "importance": "importance sampling",
    "interpolated": "importance sampling on an interpolated density of the sds",
    "hamiltonian": "Hamiltonian Monte Carlo, as importance sampling fell short",
}


def fit_generalised(
    parsed: ParsedFormula,
    table: pd.DataFrame,
    options: RegressionOptions,
    weights: Weights,
    note: str,
    seed: int,
) -> "GeneralisedFit":
    specification, reduced = learn(parsed, table, options, weights)
    return GeneralisedFit(
        fit_rows(specification, reduced, table, weights, note, seed), reduced.rows
    )


@dataclass(frozen=True)
class GeneralisedFit(FittedModel):
    model: GeneralisedModel
    rows: Rows | None = None

    @cached_property
    def predictor(self) -> FamilyPredictor:
        model = self.model
        return FamilyPredictor(
            design=model.design,
            posterior=model.posterior,
            weights=not self.is_discrete and model.weights,
            missing=model.options.missing,
            specification=model.specification,
            dispersion=model.dispersion,
        )

    @cached_property
    def left_out(self) -> FamilyLeftOut:
        """Under the family's own errors, as it is the family that is being scored."""
        with one_thread():
            return leave_one_out(self.model.specification, self.model.own, self.own_rows)

    @property
    def term_columns(self) -> Mapping[str, list[int]]:
        first = int(self.model.specification.is_ordinal)
        shifted = {
            name: [place - first for place in places if place >= first]
            for name, places in self.model.design.groups.items()
        }
        return {name: places for name, places in shifted.items() if places}

    @property
    def method(self) -> str:
        found = self.model.posterior.computation
        k = "" if found.pareto_k is None else f", Pareto k {found.pareto_k:z.2f}"
        return (
            f"The posterior was computed by {_METHODS[found.method]} ({found.draws:,} draws{k}). "
            f"Standard errors of computation are at most {max(found.mean_error, 0.001):.3f} sd "
            f"for a mean, {found.sd_error:.1%} of an sd and {found.limit_error:.2f} sd for a limit."
        )

    def _own_notes(self) -> list[str]:
        model, levels = self.model, self.model.design.response_levels or []
        notes = [model.note] * bool(model.note)
        if self.family == "binomial" and levels and not set(levels) <= {0, 1}:
            notes += [f"The event is {levels[1]!r}, as against {levels[0]!r}."]
        if self.family == "ordinal":
            names = listing(model.specification.level_names)
            notes += [f"From lowest to highest, the levels are {names}."]
        return [*notes, *model.errors.notes(model.options), self.method]

    def loo_notes(self) -> list[str]:
        if not (count := int((self.left_out.pareto_k > LARGEST_K).sum())):
            return []
        return [
            f"Leave-one-out is rough, and probably too kind, for {count:,} of {self.model.rows:,} "
            f"rows whose Pareto k is over {LARGEST_K}."
        ]

    def _r_squared_draws(self, generator: np.random.Generator) -> Floats:
        if self.rows is None:
            return np.array(self.model.r_squared)
        return self.model.r_squared_draws(self.rows, generator)

    def population(self) -> Population:
        """A row of several trials counts as that many."""
        rows = self.own_rows
        rest = self.model.specification.observations(rows).rest
        counts = rest.weighted(np.ones((len(rows), 1)) * (rest.size if self.is_discrete else 1))
        return replace(super().population(), sampling_weights=counts[:, 0])

    def groups(self, name: str | None, level: float) -> pd.DataFrame:
        posterior, known = self.model.posterior, list(self.model.specification.group_terms)
        if not known:
            return super().groups(name, level)
        if name not in known and not (name is None and len(known) == 1):
            raise SettingsError(f"Name one of the model's groups. {suggest(name, known)}")
        place = known.index(name) if name else 0
        varying, effects = posterior.varying[place], posterior.effects[place]
        levels = self.model.specification.group_terms[varying.name][0].levels
        values = np.stack(
            [summarise(Sampled(np.tensordot(row, effects, 1)), level) for row in varying.basis], 1
        )
        index = pd.MultiIndex.from_product([levels, varying.terms], names=[varying.name, "term"])
        table = pd.DataFrame(values.reshape(-1, 4), index, ["mean", "sd", "lower", "upper"])
        return table if len(varying.terms) > 1 else table.droplevel("term")

    def log_evidence(self) -> float:
        evidence = self.model.posterior.log_evidence
        if evidence is None:
            raise ModelError(
                "There is no evidence here. It needs a stated, proper prior on every parameter, "
                "the family's own errors, and a posterior that importance sampling can reach. "
                "Compare by leave-one-out."
            )
        return evidence

    def verdicts(self, level: float, new: pd.DataFrame | None = None) -> list[Verdict]:
        with one_thread():
            return check(self.model, self.own_rows, self.left_out, level, new)

    def update(self, _more: pd.DataFrame, _weights: Weights = None) -> NoReturn:
        raise SettingsError(
            "Only a Gaussian linear model can be updated, as no sums stand for the rows of any "
            "other. Fit all the rows together."
        )

    def refit(self, table: pd.DataFrame, weights: Weights = None) -> "GeneralisedFit":
        model, weights = self.model, weights_for(self.model.weights, weights)
        reduced = read(model.specification, table, weights)
        again = fit_rows(
            model.specification, reduced, table, weights, model.note, model.seed, model.errors
        )
        return GeneralisedFit(again, reduced.rows)

    def with_rows(self, table: pd.DataFrame, weights: Weights = None) -> "GeneralisedFit":
        model = self.model
        rows, statistics, _ = read(model.specification, table, weights_for(model.weights, weights))
        is_same = np.allclose(lengths_of(statistics), model.lengths, 1e-9, 0)
        rows.require_fitted(model.rows, is_same=is_same)
        return replace(self, rows=rows)

    def rejoined(self, table: pd.DataFrame) -> "GeneralisedFit":
        return self.with_rows(table)

    def to_stored(self) -> dict[str, Any]:
        shares = self._r_squared_draws(np.random.default_rng(0))
        return replace(self.model, r_squared=shares.round(6).tolist()).to_stored()

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "GeneralisedFit":
        return cls(GeneralisedModel.from_stored(stored))
