"""Fits to each completed table, pooled by Rubin's rules."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.errors import DataError, ModelError, SettingsError, listing
from conjura.core.limits import require_level
from conjura.core.settings import parse
from conjura.display.chart import Chart
from conjura.display.digits import number
from conjura.display.displayed import Charts
from conjura.imputation.chained.run import ChainSet
from conjura.imputation.charts.imputed import estimates_chart
from conjura.imputation.pooling.posterior import PooledPosterior
from conjura.imputation.pooling.regression import PooledModel
from conjura.imputation.pooling.sensitivity import shifted_estimates
from conjura.imputation.pooling.statsmodels_fits import read_fit
from conjura.imputation.result.pooling import JointTest, Pooled, require_df
from conjura.imputation.result.sensitivity import Sensitivity
from conjura.imputation.settings import Shifting
from conjura.regression.diagnostics.verdict import verdict_table
from conjura.regression.inference.effects import Population
from conjura.regression.inference.prediction import Predictor
from conjura.regression.inputs.rows import Weights
from conjura.regression.result.base import FormulaResult, Result


def pool_fits(fits: Iterable[Any], df_complete: float | None = None) -> "PooledFit":
    """Pool statsmodels results, one from each completed table.

    Parameters
    ----------
    fits : iterable of statsmodels results
        The same model, fitted to each table. A kind that cannot be pooled is refused by name.
    df_complete : float, optional
        The degrees of freedom that the analysis would have had without blanks. By default the
        residual ones, or with clusters or groups, their number less one.

    Returns
    -------
    PooledFit
        With `summary`, `contrast`, `test` and `variances`.

    Examples
    --------
    >>> import conjura as cj, pandas as pd, statsmodels.formula.api as smf
    >>> table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [1.1, 1.9, None, 3.9, 5.1, 6.2]})
    >>> fits = [smf.ols("y ~ x", one).fit() for one in cj.impute(table, m=5).completed]
    >>> cj.pool_fits(fits).summary()
    """
    read = [read_fit(fit) for fit in fits]
    if len(read) < 2:
        raise SettingsError(f"Pooling needs m of at least 2 fits; m is {len(read)}.")
    terms = read[0].terms
    for place, one in enumerate(read, 1):
        if one.terms != terms:
            odd = listing(sorted({*one.terms} ^ {*terms}) or terms)
            raise DataError(
                f"The fits have different terms: {odd}. Fit the same model to every table."
            )
        is_sound = np.isfinite(one.estimates + one.covariance.diagonal())
        if not (is_sound := is_sound & (one.covariance.diagonal() >= 0)).all():
            raise DataError(
                f"Fit {place} has no estimate or standard error for "
                f"{listing(np.array(terms)[~is_sound])}. Check that it converged."
            )
    df = np.array([one.df for one in read]).min(axis=0) if df_complete is None else df_complete
    estimates = np.array([one.estimates for one in read])
    covariances = np.array([one.covariance for one in read])
    notes = []
    if components := pd.DataFrame([one.variance_components for one in read]).mean().to_dict():
        means = "; ".join(f"{name} {number(value)}" for name, value in components.items())
        notes.append(
            f"Only the fixed effects are pooled. The variance components average: {means}. "
            "For their intervals, give regress a formula with group terms."
        )
    return PooledFit(PooledPosterior(terms, estimates, covariances, require_df(df)), notes)


class PooledFit(Result):
    """m sets of coefficients, pooled."""

    def __init__(
        self,
        posterior: PooledPosterior,
        notes: Sequence[str] = (),
        term_columns: dict[str, list[int]] | None = None,
    ) -> None:
        self._posterior, self._notes, self._columns = posterior, list(notes), term_columns
        self.terms, self.pooled = posterior.terms, Pooled(**vars(posterior.rubin))

    @property
    def posterior(self) -> PooledPosterior:
        return self._posterior

    @property
    def notes(self) -> list[str]:
        return self._notes

    @property
    def warnings(self) -> list[str]:
        """Advice on m, if another seed could move the results noticeably."""
        return self.pooled.advice()

    def summary(self, level: float = 0.95, *, hdi: bool = False) -> pd.DataFrame:
        """Summarise each pooled parameter.

        Parameters
        ----------
        level : float
            The probability of each equal-tail interval.
        hdi : bool
            Add the limits of the highest-density interval.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower`, `upper`, the degrees of freedom `df`, and the fraction of
            missing information `fmi`.
        """
        return self.posterior.summary(level, hdi=hdi)

    def variances(self) -> pd.DataFrame:
        """Split each coefficient's variance by Rubin's rules.

        Returns
        -------
        DataFrame
            The variance `within` tables, `between` them and in all, its relative increase `riv`,
            the Monte Carlo error and the p-value.
        """
        names = ("within", "between", "variance", "riv", "mc_error", "p_value")
        columns = {name: getattr(self.pooled, name) for name in names}
        return pd.DataFrame(columns, pd.Index(self.terms, name="term"))

    def test(self, terms: str | Sequence[str]) -> JointTest:
        return JointTest(**vars(super().test(terms)))

    def facts(self) -> dict[str, int | float | str]:
        return {"Imputations": self.pooled.m}

    def _term_columns(self) -> Mapping[str, list[int]]:
        return self._columns or super()._term_columns()

    def _heading(self) -> str:
        return f"Pooled over {self.pooled.m} imputations, with 95% intervals"

    def _estimates_chart(self) -> Chart:
        return estimates_chart(self.summary(), None, 0.95)

    def _charts(self) -> Charts:
        return {"estimates": self._estimates_chart} | super()._charts()


class PooledRegression(PooledFit, FormulaResult):
    """Conjura's regression on each completed table, pooled."""

    def __init__(self, model: PooledModel, run: ChainSet, notes: Sequence[str] = ()) -> None:
        first = model.first
        super().__init__(model.posterior, [*notes, *first.notes], dict(first.term_columns))
        self._model, self._run, self.family = model, run, first.family
        self.errors, self.cluster = first.model.errors.kind, list(first.model.errors.cluster)
        """The kind of errors, as chosen on the first table, and the columns that cluster them."""

    @property
    def predictor(self) -> Predictor:
        """That of the first table, whose design all share."""
        return self._model.first.predictor

    @property
    def ratio(self) -> str | None:
        return self._model.first.ratio

    def facts(self) -> dict[str, int | float | str]:
        return self._model.facts()

    @accepts_arrow
    def predict(
        self,
        new: pd.DataFrame,
        level: float = 0.95,
        weights: Weights = None,
        *,
        original_scale: bool = False,
    ) -> pd.DataFrame:
        return self._model.predict(new, level, weights, original_scale)

    def effects(
        self, column: str, level: float = 0.95, *, original_scale: bool = True
    ) -> pd.DataFrame:
        return self._model.averages(lambda rows: rows.effects(column), level, original_scale)

    def means(
        self, columns: str | Sequence[str], level: float = 0.95, *, original_scale: bool = True
    ) -> pd.DataFrame:
        names = [columns] if isinstance(columns, str) else list(columns)
        return self._model.averages(lambda rows: rows.means(names), level, original_scale)

    def differences(
        self, columns: str | Sequence[str], level: float = 0.95, *, original_scale: bool = True
    ) -> pd.DataFrame:
        names = [columns] if isinstance(columns, str) else list(columns)
        return self._model.averages(lambda rows: rows.differences(names), level, original_scale)

    def groups(self, name: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """Give each group's pooled effects: how far it departs from the coefficients.

        Parameters
        ----------
        name : str, optional
            The grouping; needed if there are several.
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower`, `upper`, `df` and `fmi` by level, and by term if several vary.
        """
        return self._model.groups(name, level)

    def sensitivity(
        self,
        column: str,
        shifts: tuple[float, float],
        where: str | None = None,
        level: float = 0.95,
    ) -> Sensitivity:
        """Refit with one column's fills shifted, as if its values were not missing at random.

        Parameters
        ----------
        column : str
            A column with blanks.
        shifts : pair of float
            The range of amounts to add: in its own units, or in log odds for a category.
        where : str, optional
            The rows whose fills are shifted, such as `"arm == 'drug'"`. By default all.
        level : float
            The probability of the intervals on which conclusions rest.

        Returns
        -------
        Sensitivity
            Its `summary` gives the shifts at which each conclusion turns, and `estimates` the
            coefficients at each shift.
        """
        ends = parse(Shifting, {"shift": {column: shifts}}).shift[column]
        found = shifted_estimates(self._run, self._model, column, ends, where, require_level(level))
        return Sensitivity(found, column, level)

    def checks(self, level: float = 0.95) -> pd.DataFrame:
        """Make the checks of a regression, on the first completed table.

        Parameters
        ----------
        level : float
            The probability of the intervals whose coverage is checked.

        Returns
        -------
        DataFrame
            Each check by name: whether it `passed`, its `p_value`, and its `finding` in words.
        """
        return verdict_table(self._model.first.verdicts(require_level(level)))

    def complete_cases(self, level: float = 0.95) -> pd.DataFrame:
        """Fit the same model to only the rows with no blank in its columns.

        Parameters
        ----------
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper` of each parameter, and the number of `rows`.
        """
        return self._model.complete_cases(level)

    def _population(self) -> Population:
        return self._model.first.population()

    def _heading(self) -> str:
        return f"{self.formula}, pooled over {self.pooled.m} imputations, with 95% intervals"

    def _estimates_chart(self) -> Chart:
        with suppress(DataError, ModelError):
            return estimates_chart(self.summary(), self.complete_cases(), 0.95)
        return super()._estimates_chart()
