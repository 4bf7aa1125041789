"""Bayesian linear regression: `regress`, its result, and the comparison of results."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.errors import ConjuraWarning, SettingsError
from conjura.core.seeds import stream
from conjura.display.digits import count
from conjura.display.displayed import Charts, Displayed
from conjura.regression import comparison
from conjura.regression.diagnostics.prior_checks import only_the_prior
from conjura.regression.effects import Population
from conjura.regression.gaussian.loo import LeftOut, has_leave_one_out, leave_one_out
from conjura.regression.model import FORMAT, Model, fit_model
from conjura.regression.prediction import Predictor
from conjura.regression.priors import PriorLike, Ridge, as_prior
from conjura.regression.result.base import FormulaResult
from conjura.regression.rows import Missing, Rows, Weights

_R_SQUARED_DRAWS = 4000


def regress(
    formula: str,
    table: pd.DataFrame,
    prior: PriorLike = None,
    weights: Weights = None,
    *,
    missing: Missing = "error",
) -> "Fit":
    """The exact posterior of a Gaussian linear model.

    `prior` is a `Prior`, or the mapping that a config uses; by default p(β, σ) ∝ 1/σ. `weights`
    is a column, an expression of columns or a number for each row, and a row's noise variance is
    σ² / weight. Rows with blanks are an error, unless `missing="drop"`.

    >>> fit = regress("log(foodexp) ~ log(income)", table)
    >>> fit.summary(), fit.predict(new), fit.checks()
    """
    fit = Fit(*fit_model(formula, table, as_prior(prior), weights, missing))
    posterior = fit.model.posterior
    is_ridge = isinstance(posterior.prior.coefficients, Ridge)
    if not is_ridge and posterior.svd.unidentified.any():
        warnings.warn(only_the_prior(posterior), ConjuraWarning, stacklevel=2)
    return fit


@dataclass(frozen=True, repr=False)
class Loo(Displayed):
    """Each row predicted from all the others, on the scale of the model's response."""

    elpd: float
    """The sum of the rows' log predictive densities; higher is better."""
    se: float
    """Its standard error."""
    rmse: float
    coverage: float
    """The share of rows within their predictive interval."""
    pointwise: pd.DataFrame
    """observed, mean, log_density, score (a normal deviate) and leverage, by row."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        scores = {name: getattr(self, name) for name in ("elpd", "se", "rmse", "coverage")}
        heading = f"Leave-one-out on {count(self.pointwise['mean'].count(), 'row')}"
        return heading, pd.DataFrame([scores], ["all"])

    def _charts(self) -> Charts:
        from conjura.regression.charts.loo import leverage_chart, prediction_chart

        return {
            "predictions": lambda: prediction_chart(self.pointwise),
            "leverage": lambda: leverage_chart(self.pointwise),
        }


class Fit(FormulaResult):
    """A fitted regression. No method changes it."""

    def __init__(self, model: Model, rows: Rows | None = None) -> None:
        self.model, self._own = model, rows

    @property
    def predictor(self) -> Predictor:
        return self.model.predictor

    @property
    def rows(self) -> int:
        """The number of rows used."""
        return self.model.factor.rows

    @property
    def notes(self) -> list[str]:
        """Rows used, and whatever was settled without being asked."""
        model = self.model
        used = rows_used(self.rows, self.rows + model.dropped)
        empty = (piece.name for piece in model.design.formula_terms if not piece.names)
        return [
            *[used] * bool(model.dropped),
            *(f"{term} has one level only, so it adds nothing to the model." for term in empty),
        ]

    def r_squared(self, level: float = 0.95, *, seed: int = 0) -> "pd.Series[float]":
        """Bayesian R², var(Xβ) / (var(Xβ) + σ²), summarised from 4,000 draws."""
        tail = (1 - limits.require_level(level)) / 2
        shares = comparison.r_squared(self.model, _R_SQUARED_DRAWS, stream(seed, "r_squared"))
        values = [shares.mean(), shares.std(), *np.quantile(shares, [tail, 1 - tail])]
        return pd.Series(values, ["mean", "sd", "lower", "upper"], name="r_squared")

    def update(self, more: pd.DataFrame, *, weights: Weights = None) -> "Fit":
        """The fit to the earlier rows and these, with the first fit's levels, centres and knots.

        It keeps no rows, so feeding a table block by block takes constant memory.
        """
        return Fit(self.model.update(more, weights))

    def log_evidence(self) -> float:
        """log p(y). Under an improper prior there is none, and this is an error."""
        return self.model.posterior.log_evidence()

    def log_bayes_factor(self, other: "Fit") -> float:
        """The log of how much likelier the response is under this model than under the other."""
        return comparison.log_bayes_factor(self.model, _require_fit(other).model)

    def bayes_factor(self, other: "Fit") -> float:
        """How much likelier the response is under this model than under the other."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bayes_factor(other)))

    def loo(
        self, table: pd.DataFrame | None = None, level: float = 0.95, *, weights: Weights = None
    ) -> Loo:
        """Exact leave-one-out. A loaded or updated fit needs the `table` of all its rows."""
        _, rows, left_out = self.with_rows(table, weights).left_out
        kept = left_out.is_predicted
        by_row = {name: getattr(left_out, name) for name in ("mean", "log_density", "score")}
        return Loo(
            *comparison.total_and_error(left_out.log_density[kept]),
            rmse=float(np.sqrt(np.mean((rows.y - left_out.mean)[kept] ** 2))),
            coverage=float(left_out.is_covered(limits.require_level(level))[kept].mean()),
            pointwise=pd.DataFrame(
                {"observed": rows.y, **by_row, "leverage": left_out.leverage}, rows.table.index
            ),
        )

    def checks(
        self,
        table: pd.DataFrame | None = None,
        level: float = 0.95,
        *,
        new: pd.DataFrame | None = None,
        weights: Weights = None,
    ) -> pd.DataFrame:
        """Each check by name: whether it `passed`, its `p_value`, and its `finding` in words.

        A loaded or updated fit needs the `table` of all its rows. Rows given as `new` are
        checked for extrapolation and for predictions of an impossible sign.
        """
        from conjura.regression.diagnostics.checks import check

        fit, level = self.with_rows(table, weights), limits.require_level(level)
        left_out = fit.left_out[2] if has_leave_one_out(self.model.posterior) else None
        with self.model.threads(self.rows):
            verdicts = list(check(self.model, fit.own_rows, left_out, level, new))
        fields = ("passed", "p_value", "finding")
        columns = {field: [getattr(one, field) for one in verdicts] for field in fields}
        return pd.DataFrame(columns, pd.Index([one.check for one in verdicts], name="check"))

    def with_rows(self, table: pd.DataFrame | None, weights: Weights = None) -> "Fit":
        """This fit with its rows given back, so that it can be compared and plotted in full."""
        return self if table is None else Fit(self.model, self.model.own_rows(table, weights))

    @property
    def own_rows(self) -> Rows:
        if self._own is None:
            raise SettingsError(
                "A loaded or updated fit keeps no rows. Pass the table of all of them, as in "
                "fit.loo(table), fit.checks(table) or fit.with_rows(table)."
            )
        return self._own

    @cached_property
    def left_out(self) -> tuple[Model, Rows, LeftOut]:
        with self.model.threads(self.rows):
            return self.model, self.own_rows, leave_one_out(self.model.posterior, self.own_rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON that `conjura.load` reads. It holds sums over the rows, not the rows."""
        FORMAT.save(path, self.model.to_stored())

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> Self:
        return cls(Model.from_stored(content))

    def _population(self) -> Population:
        return Population(self.predictor, self.own_rows.table)

    def _heading(self) -> str:
        return f"{self.formula}, on {count(self.rows, 'row')}, with 95% credible intervals"

    def _charts(self) -> Charts:
        from conjura.regression.charts.fit import FitCharts

        return FitCharts(self).builders()


def rows_used(used: int, given: int) -> str:
    return f"{used:,} of {given:,} rows were used; the rest had blanks."


def compare(fits: Mapping[str, Fit] | Sequence[Fit]) -> pd.DataFrame:
    """Rank fits to the same rows by exact leave-one-out, best first.

    `elpd_diff` and `log_bayes_factor` are against the best. Evidence and Bayes factors are NaN
    where a prior is improper. Responses on different scales, such as y and log(y), are all
    scored on the scale of y.
    """
    if not isinstance(fits, Mapping | Sequence):
        raise SettingsError("Give the fits to compare as a list, or as a mapping from their names.")
    if not isinstance(fits, Mapping):
        formulas = [_require_fit(fit).formula for fit in fits]
        fits = {
            fit.formula + f" ({place + 1})" * (formulas.count(fit.formula) > 1): fit
            for place, fit in enumerate(fits)
        }
    if not fits:
        raise SettingsError("There are no fits to compare.")
    return comparison.rank({name: _require_fit(fit).left_out for name, fit in fits.items()})


def _require_fit(given: object) -> Fit:
    if not isinstance(given, Fit):
        raise SettingsError(f"Only results of regress can be compared, not {type(given).__name__}.")
    return given
