"""A linear model with its rows, if it still has them: every number that a fit gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.errors import ModelError, SettingsError, listing
from conjura.core.limits import require_level
from conjura.core.seeds import stream
from conjura.design.design import learn_design
from conjura.regression import comparison
from conjura.regression.diagnostics.checks import check
from conjura.regression.diagnostics.verdict import Verdict
from conjura.regression.effects import Population
from conjura.regression.errors.choice import ErrorChoice, errors_of
from conjura.regression.errors.residuals import ResidualDistribution, learn_residuals
from conjura.regression.gaussian.loo import LeftOut, has_leave_one_out, leave_one_out
from conjura.regression.gaussian.rank import too_few_rows
from conjura.regression.model import LinearModel
from conjura.regression.new_rows import LinearPredictor
from conjura.regression.options import RegressionOptions
from conjura.regression.rows import Rows, Weights
from conjura.regression.sample import Sample, on_usable_rows, read_model_formula

_R_SQUARED_DRAWS = 4000


def rows_used(used: int, given: int, options: RegressionOptions) -> str:
    cause = "blanks, or a sampling weight of zero" if options.sampling_weights else "blanks"
    return f"{used:,} of {given:,} rows were used; the rest had {cause}."


def fit_linear(
    formula: str, table: pd.DataFrame, options: RegressionOptions, weights: Weights = None
) -> "LinearFit":
    """Learn the design, reduce the rows, and find the errors and the posterior."""
    parsed, prior = read_model_formula(formula, table, options, weights), options.prior
    if parsed.syntax.groups:
        raise SettingsError("This model takes no group terms.")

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
            design, options, statistics, extent, total, kept, dropped, rows.absorbed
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
class LinearFit:
    model: LinearModel
    rows: Rows | None = None
    known_residuals: tuple[ResidualDistribution | None] | None = None
    """What was learned from the rows of a loaded or updated fit."""

    @property
    def own_rows(self) -> Rows:
        if self.rows is None:
            raise SettingsError(
                "A loaded or updated fit keeps no rows. Pass the table of all of them, as in "
                "fit.loo(table), fit.checks(table) or fit.with_rows(table)."
            )
        return self.rows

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
        )

    @property
    def notes(self) -> list[str]:
        """Rows used, the errors, and whatever else was settled without being asked."""
        model, design = self.model, self.model.design
        notes = [rows_used(model.rows, model.rows + model.dropped, model.options)] * bool(
            model.dropped
        )
        empty = (term.name for term in design.formula_terms if not term.names)
        notes += [f"{term} has one level only, so it adds nothing to the model." for term in empty]
        if absorbed := model.absorbed:
            sizes = " and ".join(f"{len(levels):,}" for levels in absorbed.levels)
            notes += [f"The effects of {listing(absorbed.columns)} ({sizes} levels) are absorbed."]
        notes += [*design.notes, *model.errors.notes(model.options)]
        if model.judged_on and not model.options.has_model_errors:
            notes += [
                f"The errors were found from the first {model.judged_on:,} rows, and any widening "
                "is carried forward. with_rows(table) finds them from all the rows."
            ]
        return notes

    def r_squared(self, level: float, seed: int) -> "pd.Series[float]":
        tail = (1 - require_level(level)) / 2
        shares = comparison.r_squared(self.model, _R_SQUARED_DRAWS, stream(seed, "r_squared"))
        values = [shares.mean(), shares.std(), *np.quantile(shares, [tail, 1 - tail])]
        return pd.Series(values, ["mean", "sd", "lower", "upper"], name="r_squared")

    def loo_scores(self, level: float) -> dict[str, float]:
        left_out, kept = self.left_out, self.left_out.is_predicted
        elpd, se = comparison.total_and_error(left_out.log_density[kept])
        rmse = float(np.sqrt(np.mean((self.own_rows.y - left_out.mean)[kept] ** 2)))
        coverage = float(left_out.is_covered(require_level(level))[kept].mean())
        return {"elpd": elpd, "se": se, "rmse": rmse, "coverage": coverage}

    @property
    def candidate(self) -> tuple[LinearModel, Rows, LeftOut]:
        """What a comparison of models needs."""
        return self.model, self.own_rows, self.left_out

    def population(self) -> Population:
        return Population(self.predictor, self.own_rows.table, self.own_rows.sampling_weights)

    def verdicts(self, level: float, new: pd.DataFrame | None = None) -> list[Verdict]:
        left_out = self.left_out if self.has_left_out else None
        with self.model.threads(self.model.rows):
            return check(self.model, self.predictor, self.own_rows, left_out, level, new)

    def update(self, more: pd.DataFrame, weights: Weights = None) -> "LinearFit":
        return LinearFit(self.model.update(more, weights), None, (self.residuals,))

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
