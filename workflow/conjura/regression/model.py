"""A fitted model without its rows: all that predicting, updating and saving need."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from conjura.core.columns import require_columns
from conjura.core.errors import DataError, ModelError, SettingsError
from conjura.core.stored import SavedFormat
from conjura.core.threads import threads_for
from conjura.design.design import Design, learn_design, read_formula
from conjura.design.syntax import Factor
from conjura.regression.gaussian.posterior import GaussianPosterior, solve
from conjura.regression.gaussian.rank import too_few_rows
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.prediction import Predictor, weights_for
from conjura.regression.priors import Prior, as_prior
from conjura.regression.rows import (
    Extent,
    Missing,
    Rows,
    Weights,
    drop_blanks,
    refuse_blanks,
    weight_columns,
    weights_of,
)

FORMAT = SavedFormat("regression", 2)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Model:
    design: Design
    prior: Prior
    factor: SufficientStatistics
    extent: Extent
    """The range of each numeric predictor, and of the response as it is modelled."""
    response_total: float
    """Its plain sum, by which two fits can tell that they had the same rows."""
    weights: str | bool
    """The weights' column or expression; otherwise, whether numbers were given."""
    missing: Missing
    dropped: int

    @cached_property
    def posterior(self) -> GaussianPosterior:
        try:
            # Only a prior by term needs the groups, which take a while to list in a wide design.
            groups = self.design.groups if isinstance(self.prior.coefficients, dict) else None
            with self.threads(min(self.factor.rows, len(self.design.terms))):
                return solve(self.factor, self.prior, self.design.terms, groups)
        except ModelError as error:
            raise ModelError(f"{error}{self.design.suspected_id(self.factor.rows)}") from None

    def threads(self, rows: int) -> AbstractContextManager[None]:
        """The BLAS threads that suit work on this many rows of the design."""
        return threads_for(rows, len(self.design.terms) + 1)

    def weights_for(self, given: Weights) -> Weights:
        return weights_for(self.weights, given)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.design, self.posterior, self.weights, self.missing)

    def read(
        self, table: pd.DataFrame, weights: Weights = None
    ) -> tuple[Rows, SufficientStatistics, Extent]:
        """Other rows under this design, and their reduction."""
        design, weights = self.design, self.weights_for(weights)
        require_columns(table, [*design.response.columns, *design.predictors])
        atoms = [design.response, *(variable.factor for variable in design.variables)]

        def prepare(
            table: pd.DataFrame, weights: Weights
        ) -> tuple[Rows, SufficientStatistics, Extent]:
            y = design.outcome(table, check=False)
            rows = Rows(design, table, design.values(table), y, weights_of(weights, table))
            return rows, *rows.reduce()

        return _on_complete_rows(prepare, table, atoms, weights, self.missing)

    def update(self, table: pd.DataFrame, weights: Weights = None) -> "Model":
        """The model of the earlier rows and these, with the first fit's design."""
        rows, factor, extent = self.read(table, weights)
        for name, (low, high) in self.extent.items():
            new_low, new_high = extent.get(name, (low, high))
            extent[name] = min(low, new_low), max(high, new_high)
        return replace(
            self,
            factor=self.factor.merge(factor),
            extent=extent,
            response_total=self.response_total + float(rows.y.sum()),
            weights=self.weights or weights is not None,
            dropped=self.dropped + len(table) - len(rows),
        )

    def own_rows(self, table: pd.DataFrame, weights: Weights = None) -> Rows:
        """The table's rows, provided that they are those of the fit, in any order."""
        rows, factor, _ = self.read(table, weights)
        ours, theirs = self.factor.r.T @ self.factor.r, factor.r.T @ factor.r
        lengths = np.sqrt(ours.diagonal())
        is_same = (np.abs(ours - theirs) <= 1e-9 * np.outer(lengths, lengths)).all()
        if factor.rows != self.factor.rows or not is_same:
            raise DataError(
                f"These {factor.rows:,} rows are not the {self.factor.rows:,} that the model was "
                "fitted to. Pass all of those, and no others."
            )
        return rows

    def to_stored(self) -> dict[str, Any]:
        factor = self.factor
        triangle = [row[place:].tolist() for place, row in enumerate(factor.r)]
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "design": self.design.to_stored(),
            "prior": self.prior.model_dump(mode="json", exclude_none=True),
            "factor": vars(factor) | {"r": triangle, "totals": factor.totals.tolist()},
            "extent": {name: ends for name, ends in self.extent.items() if np.isfinite(ends).all()},
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Model":
        design, given = Design.from_stored(stored["design"]), stored["factor"]
        side = len(design.terms) + 1
        r = np.zeros((side, side))
        r[np.triu_indices(side)] = np.concatenate(given["r"], dtype=float)
        totals = np.array(given["totals"], dtype=float).reshape(side)
        if not np.isfinite(r).all():
            raise ValueError("the factor is not finite")
        return cls(
            design,
            as_prior(stored["prior"]),
            SufficientStatistics(
                r, int(given["rows"]), totals, float(given["weight"]), float(given["log_weight"])
            ),
            {name: (float(low), float(high)) for name, (low, high) in stored["extent"].items()},
            float(stored["response_total"]),
            stored["weights"],
            stored["missing"],
            int(stored["dropped"]),
        )


def fit_model(
    formula: str, table: pd.DataFrame, prior: Prior, weights: Weights, missing: Missing
) -> tuple[Model, Rows]:
    """Learn the design, reduce the rows and find the posterior."""
    if missing not in ("error", "drop"):
        raise SettingsError(f"missing must be 'error' or 'drop', not {missing!r}.")
    parsed, given = read_formula(formula, table, weight_columns(weights, table)), len(table)

    def prepare(table: pd.DataFrame, weights: Weights) -> tuple[Model, Rows]:
        design, values, y = learn_design(parsed, table)
        width = len(design.terms)
        if prior.coefficients == "flat" and len(table) < width + isinstance(prior.sigma, str):
            error = too_few_rows(len(table), width, width + 1)
            raise ModelError(f"{error}{design.suspected_id(len(table))}")
        design.require_room(len(table))
        rows = Rows(design, table, values, y, weights_of(weights, table))
        kept = weights if isinstance(weights, str) else weights is not None
        factor, extent = rows.reduce()
        dropped = given - len(table)
        return Model(design, prior, factor, extent, float(y.sum()), kept, missing, dropped), rows

    model, rows = _on_complete_rows(
        prepare, table, [parsed.response, *parsed.factors], weights, missing
    )
    _ = model.posterior  # so that a model with no answer fails here
    return model, rows


def _on_complete_rows(
    prepare: Callable[[pd.DataFrame, Weights], Result],
    table: pd.DataFrame,
    atoms: list[Factor],
    weights: Weights,
    missing: Missing,
) -> Result:
    of_weights = weight_columns(weights, table)
    require_columns(table, of_weights)
    columns = [*(name for atom in atoms for name in atom.columns), *of_weights]
    # The shallow copy is copied on write, so later edits by the caller cannot reach the fit.
    table = table.copy(deep=False)
    if missing == "drop":
        return prepare(*drop_blanks(table, columns, weights))
    try:
        return prepare(table, weights)
    except (DataError, ModelError):
        # Blanks surface as values that are not finite. Counting only then saves a pass.
        refuse_blanks(table, columns)
        raise
