"""The result of `regress`."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.errors import SettingsError
from conjura.core.limits import require_level
from conjura.design.design import Design
from conjura.display.digits import count
from conjura.display.displayed import Charts
from conjura.regression import comparison
from conjura.regression.charts.engines import charts_of
from conjura.regression.diagnostics.verdict import faults, verdict_table
from conjura.regression.engines import restore
from conjura.regression.fitted import FORMAT, FittedModel
from conjura.regression.inference.effects import Population
from conjura.regression.inference.posterior import Posterior
from conjura.regression.inference.prediction import Predictor
from conjura.regression.inputs.rows import Weights
from conjura.regression.result.base import FormulaResult
from conjura.regression.result.loo import Loo


class Fit(FormulaResult):
    """A fitted regression, which `conjura.regress` makes. No method changes it."""

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted

    @property
    def design(self) -> Design:
        return self.fitted.model.design

    @property
    def posterior(self) -> Posterior:
        return self.fitted.model.posterior

    @property
    def predictor(self) -> Predictor:
        return self.fitted.predictor

    @property
    def rows(self) -> int:
        """The number of rows used."""
        return self.fitted.model.rows

    @property
    def family(self) -> str:
        """The one that was used, such as "gaussian" or "binomial"."""
        return self.fitted.family

    @property
    def method(self) -> str:
        """How the posterior was computed, and how large its error may be."""
        return self.fitted.method

    @property
    def ratio(self) -> str | None:
        return self.fitted.ratio

    def facts(self) -> dict[str, int | float | str]:
        return self.fitted.facts()

    @property
    def errors(self) -> str:
        """Those that were used: "iid", "robust", "serial" or "cluster"."""
        return self.fitted.model.errors.kind

    @property
    def cluster(self) -> list[str]:
        """The columns by which the errors are clustered."""
        return list(self.fitted.model.errors.cluster)

    @property
    def notes(self) -> list[str]:
        """Rows used, the errors, and whatever else was settled without being asked."""
        return self.fitted.notes

    @cached_property
    def warnings(self) -> list[str]:
        """The faults that the checks find, the weightiest first. A fit with no rows has none."""
        if self.fitted.rows is None:
            return []
        return [verdict.finding for verdict in faults(self.fitted.verdicts(0.95))]

    def groups(self, name: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """Give each group's effects: how far it departs from the coefficients.

        Parameters
        ----------
        name : str, optional
            The grouping, such as `"school"` or `"school:class"`; needed if there are several.
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper` by level, and also by term if several vary.
        """
        return self.fitted.groups(name, require_level(level))

    def r_squared(self, level: float = 0.95, *, seed: int = 0) -> "pd.Series[float]":
        """Summarise the Bayesian R²: var(mean) / (var(mean) + the variance about the mean).

        Parameters
        ----------
        level : float
            The probability of the interval.
        seed : int
            The seed of the draws.

        Returns
        -------
        Series
            Its `mean`, `sd`, `lower` and `upper`.
        """
        return self.fitted.r_squared(level, seed)

    @accepts_arrow
    def update(self, more: pd.DataFrame, *, weights: Weights = None) -> "Fit":
        """Add rows, keeping the first fit's levels, centres, knots and widening.

        The result keeps no rows, so feeding a table block by block takes constant memory.

        Parameters
        ----------
        more : DataFrame
            The new rows.
        weights : str or array, optional
            The rows' weights, if the fit's were given as numbers.

        Returns
        -------
        Fit
            The fit to the earlier rows and these.
        """
        return Fit(self.fitted.update(more, weights))

    def log_evidence(self) -> float:
        """Give log p(y). Under an improper prior there is none, and this is an error.

        Returns
        -------
        float
            The log of the density that the prior gave to the observed response.
        """
        return self.fitted.log_evidence()

    def log_bayes_factor(self, other: "Fit") -> float:
        """Give the log of the Bayes factor against another model of the same rows.

        Parameters
        ----------
        other : Fit
            The other model.

        Returns
        -------
        float
            log p(y | this) - log p(y | other).
        """
        return comparison.log_bayes_factor(self.fitted, require_fit(other).fitted)

    def bayes_factor(self, other: "Fit") -> float:
        """Say how much likelier the response is under this model than under another.

        Parameters
        ----------
        other : Fit
            Another model of the same rows.

        Returns
        -------
        float
            p(y | this) / p(y | other).
        """
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bayes_factor(other)))

    @accepts_arrow
    def loo(
        self, table: pd.DataFrame | None = None, level: float = 0.95, *, weights: Weights = None
    ) -> Loo:
        """Predict each row from all the others, with no refit.

        Parameters
        ----------
        table : DataFrame, optional
            All the fitted rows. A loaded or updated fit needs them, as it keeps none.
        level : float
            The probability of the intervals whose coverage is counted.
        weights : str or array, optional
            The rows' weights, if the fit's were given as numbers.

        Returns
        -------
        Loo
            `elpd`, `se`, `rmse`, `coverage`, and the table `pointwise`.
        """
        fitted = self.with_rows(table, weights).fitted
        rows, left_out = fitted.own_rows, fitted.left_out
        names, found = ("mean", "log_density", "score", "leverage", "pareto_k"), vars(left_out)
        by_row = {"observed": rows.y} | {name: found[name] for name in names if name in found}
        return Loo(
            **fitted.loo_scores(level),
            pointwise=pd.DataFrame(by_row, rows.table.index),
            notes=fitted.loo_notes(),
        )

    @accepts_arrow
    def checks(
        self,
        table: pd.DataFrame | None = None,
        level: float = 0.95,
        *,
        new: pd.DataFrame | None = None,
        weights: Weights = None,
    ) -> pd.DataFrame:
        """Check the model against its rows and its prior.

        Parameters
        ----------
        table : DataFrame, optional
            All the fitted rows. A loaded or updated fit needs them, as it keeps none.
        level : float
            The probability of the intervals whose coverage is checked.
        new : DataFrame, optional
            Rows to predict, which are checked for extrapolation and for an impossible sign.
        weights : str or array, optional
            The rows' weights, if the fit's were given as numbers.

        Returns
        -------
        DataFrame
            Each check by name, the weightiest fault first: whether it `passed`, its `p_value`,
            and its `finding` in words.
        """
        fitted = self.with_rows(table, weights).fitted
        return verdict_table(fitted.verdicts(require_level(level), new))

    @accepts_arrow
    def with_rows(self, table: pd.DataFrame | None, weights: Weights = None) -> "Fit":
        """Give a loaded or updated fit its rows back, and find its errors from all of them.

        Parameters
        ----------
        table : DataFrame
            All the fitted rows, in any order, and no others.
        weights : str or array, optional
            The rows' weights, if the fit's were given as numbers.

        Returns
        -------
        Fit
            A fit that can be checked, compared and plotted in full.
        """
        return self if table is None else Fit(self.fitted.with_rows(table, weights))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON that `conjura.load` reads. It holds sums or draws, and no row.

        Parameters
        ----------
        path : str or path
            The file to write. One that Conjura did not save is never replaced.
        """
        FORMAT.save(path, self.fitted.to_stored())

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> Self:
        return cls(restore(content))

    def _population(self) -> Population:
        return self.fitted.population()

    def _term_columns(self) -> Mapping[str, list[int]]:
        return self.fitted.term_columns

    def _heading(self) -> str:
        family = f" ({self.family.replace('_', ' ')})" * (self.family != "gaussian")
        return f"{self.formula}{family}, on {count(self.rows, 'row')}, with 95% credible intervals"

    def _remarks(self) -> list[str]:
        return self.notes  # the checks take several passes over the rows, so they wait to be asked

    def _charts(self) -> Charts:
        return charts_of(self.fitted).builders()


def require_fit(given: object) -> Fit:
    if not isinstance(given, Fit):
        raise SettingsError(f"Only results of regress can be compared, not {type(given).__name__}.")
    return given
