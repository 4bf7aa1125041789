"""A linear model with its rows, if it still has them: every number that a fit gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError, listing
from conjura.core.progress import progress_bar
from conjura.design.design import ParsedFormula, learn_design
from conjura.regression.diagnostics.checks import check
from conjura.regression.diagnostics.verdict import Verdict
from conjura.regression.errors.choice import ErrorChoice, errors_of
from conjura.regression.errors.residuals import ResidualDistribution, learn_residuals
from conjura.regression.fitted import FittedModel
from conjura.regression.gaussian.loo import LeftOut, has_leave_one_out, leave_one_out
from conjura.regression.gaussian.rank import too_few_rows
from conjura.regression.inputs.rows import Rows, Weights
from conjura.regression.inputs.sample import Sample, on_usable_rows
from conjura.regression.linear import evidence
from conjura.regression.linear.model import LinearModel
from conjura.regression.linear.prediction import LinearPredictor
from conjura.regression.options import RegressionOptions

_R_SQUARED_DRAWS = 4000
_SLOW_COLUMNS = 1000


def fit_linear(
    parsed: ParsedFormula,
    table: pd.DataFrame,
    options: RegressionOptions,
    weights: Weights,
    note: str,
) -> "LinearFit":
    """Learn the design, reduce the rows, and find the errors and the posterior."""
    prior = options.prior

    def make(sample: Sample) -> tuple[LinearModel, Rows]:
        design, values, y = learn_design(parsed, sample.table)
        is_flat = prior.coefficients == "flat"
        design = design.without_empty_cells(values) if is_flat else design
        width, count = len(design.terms), len(y)
        if is_flat and count < width + isinstance(prior.sigma, str):
            raise ModelError(f"{too_few_rows(count, width, width + 1)}{design.suspected_id(count)}")
        design.require_room(count)
        rows, statistics, extent = sample.rows(design, values, y).reduce(options.absorb)
        kept = weights if isinstance(weights, str) else weights is not None
        total, dropped = float(y.sum()), len(table) - count
        model = LinearModel(
            design, options, statistics, extent, total, kept, dropped, rows.absorbed, note=note
        )
        return model, rows

    model, rows = on_usable_rows(make, table, [parsed.response, *parsed.factors], options, weights)
    return LinearFit(_with_errors(model, rows, table), rows)


def _with_errors(model: LinearModel, rows: Rows, table: pd.DataFrame) -> LinearModel:
    iid, errors = model.iid, ErrorChoice()  # a model with no answer fails here
    if not model.options.has_model_errors:
        try:
            with model.threads(len(rows)):
                working = model.working_fit(rows)
        except ModelError as error:
            raise ModelError(
                f"These errors need a least-squares fit, and there is none. {error} Or keep the "
                "prior, and leave the errors as they are."
            ) from None
        with model.threads(len(rows)):
            errors = errors_of(working, model.options, table) if working else errors
    chosen = replace(model, errors=errors, judged_on=None)
    vars(chosen)["iid"] = iid  # the same, and slow to find again in a wide design
    return chosen


@dataclass(frozen=True)
class LinearFit(FittedModel):
    model: LinearModel
    rows: Rows | None = None
    known_residuals: tuple[ResidualDistribution | None] | None = None
    """What was learned from the rows of a loaded or updated fit."""

    @cached_property
    def left_out(self) -> LeftOut:
        with self.model.threads(self.model.rows):
            return leave_one_out(self.model.iid, self.own_rows)

    @property
    def has_left_out(self) -> bool:
        return has_leave_one_out(self.model.iid)

    @cached_property
    def residuals(self) -> ResidualDistribution | None:
        """Their spread and shape, where the errors are free to follow them and they need to."""
        if self.known_residuals:
            return self.known_residuals[0]
        model = self.model
        if model.options.has_model_errors or not self.has_left_out:
            return None
        is_suspected = model.errors.kind == "robust" and not model.options.is_survey
        with model.threads(model.rows):
            estimate, sigma = model.posterior.mean(), model.iid.median_sigma()
            return learn_residuals(
                self.own_rows, estimate, sigma, model.iid, is_suspected=is_suspected
            )

    @cached_property
    def predictor(self) -> LinearPredictor:
        model = self.model
        return LinearPredictor(
            *(model.design, model.posterior, model.weights, model.options.missing),
            *(model.absorbed, self.residuals, model.iid.median_sigma(), model.iid.df),
            model.statistics.weight,
        )

    @property
    def method(self) -> str:
        if self.model.errors.sandwich:
            return (
                "The posterior is a Student t about least squares, scaled by a sandwich estimate."
            )
        if self.model.iid.grid is None:
            return "The posterior is exact."
        return "The posterior is exact but for one integral, whose quadrature errs by under 1e-8."

    def _own_notes(self) -> list[str]:
        model = self.model
        notes = [model.note] * bool(model.note)
        if absorbed := model.absorbed:
            sizes = " and ".join(f"{len(levels):,}" for levels in absorbed.levels)
            notes += [f"The effects of {listing(absorbed.columns)} ({sizes} levels) are absorbed."]
        for term in model.design.formula_terms:
            if len(term.names) >= _SLOW_COLUMNS and term.is_plain:
                notes += [
                    f"{term.name} makes {len(term.names):,} columns. If its own effects are not "
                    f'wanted, absorb="{term.columns[0]}" in its place is far quicker.'
                ]
        notes += model.errors.notes(model.options)
        if model.judged_on and not model.options.has_model_errors:
            notes += [
                f"The errors were found from the first {model.judged_on:,} rows, and any widening "
                "is carried forward. with_rows(table) finds them from all the rows."
            ]
        return notes

    def _r_squared_draws(self, generator: np.random.Generator) -> Floats:
        return evidence.r_squared(self.model, _R_SQUARED_DRAWS, generator)

    def log_evidence(self) -> float:
        return evidence.log_evidence(self.model)

    def log_bayes_factor(self, other: FittedModel) -> float:
        if isinstance(other, LinearFit):
            return evidence.log_bayes_factor(self.model, other.model)
        return super().log_bayes_factor(other)

    def loo_notes(self) -> list[str]:
        if not (self.has_left_out and (skipped := int((~self.left_out.is_predicted).sum()))):
            return []
        return [
            f"Leave-one-out skips {skipped:,} {'row' if skipped == 1 else 'rows'} that the "
            "others cannot predict, such as the only row of a level."
        ]

    def verdicts(self, level: float, new: pd.DataFrame | None = None) -> list[Verdict]:
        with progress_bar("Checking"), self.model.threads(self.model.rows):
            left_out = self.left_out if self.has_left_out else None
            return check(self.model, self.predictor, self.own_rows, left_out, level, new)

    def update(self, more: pd.DataFrame, weights: Weights = None) -> "LinearFit":
        return LinearFit(self.model.update(more, weights), None, (self.residuals,))

    def refit(self, table: pd.DataFrame, weights: Weights = None) -> "LinearFit":
        first = self.model
        rows, statistics, extent = first.read(table, weights)
        model = replace(
            first,
            options=first.errors.stated(first.options),
            statistics=statistics,
            extent=extent,
            response_total=float(rows.y.sum()),
            dropped=len(table) - len(rows),
            absorbed=rows.absorbed,
        )
        errors = replace(_with_errors(model, rows, table).errors, reason=first.errors.reason)
        return LinearFit(replace(model, options=first.options, errors=errors), rows)

    def with_rows(self, table: pd.DataFrame, weights: Weights = None) -> "LinearFit":
        """With its rows given back, and its errors found from all of them."""
        rows = self.model.own_rows(table, weights)
        return LinearFit(_with_errors(self.model, rows, table), rows)

    def rejoined(self, table: pd.DataFrame) -> "LinearFit":
        """A loaded fit beside the rows that it was saved from, with nothing found again."""
        return replace(self, rows=self.model.own_rows(table))

    def to_stored(self) -> dict[str, Any]:
        return self.model.to_stored() | {"residuals": self.residuals and self.residuals.to_stored()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "LinearFit":
        given = stored.get("residuals")
        residuals = ResidualDistribution.from_stored(given) if given else None
        return cls(LinearModel.from_stored(stored), None, (residuals,))
