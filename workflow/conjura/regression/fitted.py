"""What results, studies and figures need of a fitted regression, whichever engine fitted it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError
from conjura.core.limits import require_level
from conjura.core.seeds import stream
from conjura.core.stored import SavedFormat
from conjura.design.design import Design
from conjura.design.syntax import Logarithm
from conjura.regression.diagnostics.verdict import Verdict
from conjura.regression.errors.choice import ErrorChoice
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.inference.effects import Population
from conjura.regression.inference.posterior import Posterior
from conjura.regression.inference.prediction import Predictor
from conjura.regression.inputs.rows import Extent, Rows, Weights
from conjura.regression.options import RegressionOptions

FORMAT = SavedFormat("regression", 2)

_WEIGHTS = "(weights)"
_RATIOS = {
    "binomial": "odds ratio",
    "ordinal": "odds ratio",
    "poisson": "rate ratio",
    "negative_binomial": "rate ratio",
    "gamma": "ratio of means",
}


class RegressionModel(Protocol):
    """A fit without its rows."""

    @property
    def design(self) -> Design: ...
    @property
    def options(self) -> RegressionOptions: ...
    @property
    def posterior(self) -> Posterior: ...
    @property
    def errors(self) -> ErrorChoice: ...
    @property
    def rows(self) -> int: ...
    @property
    def dropped(self) -> int: ...
    @property
    def extent(self) -> Extent: ...
    @property
    def response_total(self) -> float: ...


class FittedModel(ABC):
    """A model with its rows, if it still has them."""

    model: RegressionModel
    rows: Rows | None

    @property
    def own_rows(self) -> Rows:
        if self.rows is None:
            raise SettingsError(
                "A loaded or updated fit keeps no rows. Pass the table of all of them, as in "
                "fit.loo(table), fit.checks(table) or fit.with_rows(table)."
            )
        return self.rows

    @property
    def family(self) -> str:
        return self.model.options.family or "gaussian"

    @property
    def is_discrete(self) -> bool:
        """Whether the model gives its rows probabilities, and not densities."""
        return self.family in ("binomial", "poisson", "negative_binomial", "ordinal")

    @property
    def ratio(self) -> str | None:
        """What the exponential of a coefficient is, if it is anything."""
        logarithm = Logarithm.of(self.model.design.response)
        is_natural = logarithm is not None and (logarithm.rate, logarithm.shift) == (1, 0)
        return _RATIOS.get(self.family, "ratio of geometric means" if is_natural else None)

    @property
    def term_columns(self) -> Mapping[str, list[int]]:
        """The places of each term's coefficients in the posterior."""
        return self.model.design.groups

    @property
    def notes(self) -> list[str]:
        """Rows used, the errors, and whatever else was settled without being asked."""
        model, design = self.model, self.model.design
        used = rows_used(model.rows, model.rows + model.dropped, model.options)
        empty = (term.name for term in design.formula_terms if not term.names)
        return [
            *[used] * bool(model.dropped),
            *(f"{term} has one level only, so it adds nothing to the model." for term in empty),
            *design.notes,
            *self._own_notes(),
        ]

    def facts(self) -> dict[str, int | float | str]:
        """What the foot of a table of models says of this one."""
        model = self.model
        errors = {"iid": "model-based"}.get(model.errors.kind, model.errors.name)
        return {
            "Rows": model.rows,
            **({} if self.family == "gaussian" else {"Family": self.family.replace("_", " ")}),
            **{f"Groups: {term.name}": len(term.levels) for term in model.design.group_terms},
            "R²": float(self.r_squared(0.95, 0)["mean"]),
            "Errors": "survey design" if model.options.is_survey else errors,
        }

    def r_squared(self, level: float, seed: int) -> "pd.Series[float]":
        tail = (1 - require_level(level)) / 2
        shares = self._r_squared_draws(stream(seed, "r_squared"))
        values = [shares.mean(), shares.std(), *np.quantile(shares, [tail, 1 - tail])]
        return pd.Series(values, ["mean", "sd", "lower", "upper"], name="r_squared")

    def loo_scores(self, level: float) -> dict[str, float]:
        left_out, kept = self.left_out, self.left_out.is_predicted
        elpd, se = total_and_error(left_out.log_density[kept])
        rmse = float(np.sqrt(np.mean((self.own_rows.y - left_out.mean)[kept] ** 2)))
        coverage = float(left_out.is_covered(require_level(level))[kept].mean())
        return {"elpd": elpd, "se": se, "rmse": rmse, "coverage": coverage}

    def population(self) -> Population:
        """Weights that were given as numbers become a column: a logged mean depends on them."""
        rows, predictor = self.own_rows, self.predictor
        table = rows.table
        if predictor.weights is True:
            table = table.assign(**{_WEIGHTS: rows.precisions})
            predictor = replace(predictor, weights=_WEIGHTS)
        return Population(predictor, table, rows.sampling_weights)

    def groups(self, _name: str | None, _level: float) -> pd.DataFrame:
        raise SettingsError("This model has no groups. Add a term such as (1 | school).")

    def log_bayes_factor(self, other: "FittedModel") -> float:
        """Against a model of the same response."""
        return self.log_evidence() - other.log_evidence()

    @property
    @abstractmethod
    def predictor(self) -> Predictor: ...

    @property
    @abstractmethod
    def left_out(self) -> LeftOut: ...

    @property
    def has_left_out(self) -> bool:
        return True

    @property
    @abstractmethod
    def method(self) -> str:
        """How the posterior was computed, and how large its error may be."""

    @abstractmethod
    def loo_notes(self) -> list[str]: ...

    @abstractmethod
    def _own_notes(self) -> list[str]: ...

    @abstractmethod
    def _r_squared_draws(self, generator: np.random.Generator) -> Floats: ...

    @abstractmethod
    def log_evidence(self) -> float: ...

    @abstractmethod
    def verdicts(self, level: float, new: pd.DataFrame | None = None) -> list[Verdict]: ...

    @abstractmethod
    def update(self, more: pd.DataFrame, weights: Weights = None) -> Self: ...

    @abstractmethod
    def refit(self, table: pd.DataFrame, weights: Weights = None) -> Self:
        """The fit to another table, with this one's design, family and kind of errors."""

    @abstractmethod
    def with_rows(self, table: pd.DataFrame, weights: Weights = None) -> Self: ...

    @abstractmethod
    def rejoined(self, table: pd.DataFrame) -> Self:
        """A loaded fit beside the rows that it was saved from, with nothing found again."""

    @abstractmethod
    def to_stored(self) -> dict[str, Any]: ...


def rows_used(used: int, given: int, options: RegressionOptions) -> str:
    cause = "blanks, or a sampling weight of zero" if options.sampling_weights else "blanks"
    return f"{used:,} of {given:,} rows were used; the rest had {cause}."


def total_and_error(by_row: Floats) -> tuple[float, float]:
    """A sum over rows, and its standard error."""
    spread = float(by_row.std(ddof=1)) if len(by_row) > 1 else np.nan
    return float(by_row.sum()), len(by_row) ** 0.5 * spread
