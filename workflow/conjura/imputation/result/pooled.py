"""Fits to each completed table, pooled by Rubin's rules."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, ModelError, SettingsError, listing, suggest
from conjura.core.limits import require_level
from conjura.core.threads import one_thread
from conjura.display.chart import Chart
from conjura.display.displayed import Charts, Displayed
from conjura.imputation.charts.imputed import estimates_chart
from conjura.imputation.pooling.rubin import joint_test
from conjura.imputation.result.pooling import JointTest, Pooled, pool

if TYPE_CHECKING:
    from conjura.regression.model import Model
    from conjura.regression.rows import Rows

_SIGMA_POINTS = np.array([0.158655254, 0.841344746])  # one sd either side, were it normal


def pool_fits(fits: Iterable[Any]) -> "PooledFit":
    """Pool statsmodels results, one from each completed table.

    >>> pool_fits(smf.logit("ill ~ age", table).fit() for table in imputation.completed).summary()
    """
    terms: list[str] = []
    estimates: list[Floats] = []
    covariances, df = [], math.inf
    for fit in fits:
        if not (hasattr(fit, "params") and hasattr(fit, "cov_params")):
            raise SettingsError(
                f"Expected a statsmodels result, with params and cov_params, not "
                f"{type(fit).__name__}. Call .fit() on the model, or give numbers to conjura.pool."
            )
        names = _names_of(fit)
        if estimates and names != terms:
            raise DataError(
                f"The fits have different terms: {listing(sorted({*names} ^ {*terms}) or names)}. "
                "Fit the same model to every table."
            )
        terms, df = names, min(df, float(getattr(fit, "df_resid", math.inf)))
        estimates.append(np.asarray(fit.params, dtype=float).ravel(order="F"))
        covariances.append(np.asarray(fit.cov_params(), dtype=float))
    if len(estimates) < 2:
        raise SettingsError(f"Pooling needs m of at least 2 fits; m is {len(estimates)}.")
    return PooledFit(terms, np.array(estimates), np.array(covariances), df)


def _names_of(fit: Any) -> list[str]:
    params = fit.params
    if isinstance(params, pd.Series):
        return [str(name) for name in params.index]
    if np.ndim(params) == 2:  # a multinomial model has a column of them for each outcome
        table = pd.DataFrame(params)
        return [f"{outcome}: {name}" for outcome in table.columns for name in table.index]
    names = list(getattr(getattr(fit, "model", None), "exog_names", None) or [])
    return names if len(names) == len(params) else [f"x{place}" for place in range(len(params))]


class PooledFit(Displayed):
    """m sets of coefficients, with their covariances."""

    def __init__(self, terms: list[str], estimates: Floats, covariances: Floats, df: float) -> None:
        self.terms, self._estimates, self._covariances = terms, estimates, covariances
        variances = covariances.diagonal(axis1=1, axis2=2)
        self.pooled: Pooled = pool(pd.DataFrame(estimates, columns=terms), variances, df)
        self.notes: list[str] = []
        self._groups: dict[str, list[int]] = {}
        for place, name in enumerate(terms):
            term = ":".join(part.partition("[")[0] for part in name.split(":"))
            self._groups.setdefault(term, []).append(place)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """By term: mean, sd, lower, upper, degrees of freedom, fraction of missing information."""
        return self.pooled.summary(level)

    def variances(self) -> pd.DataFrame:
        """By term: Rubin's parts of the variance, the Monte Carlo error and the p-value."""
        names = ("within", "between", "variance", "riv", "mc_error", "p_value")
        columns = {name: getattr(self.pooled, name) for name in names}
        return pd.DataFrame(columns, pd.Index(self.terms, name="term"))

    @property
    def warnings(self) -> list[str]:
        """Advice on m, if another seed could move the results noticeably."""
        return self.pooled.advice()

    def test(self, terms: str | Sequence[str]) -> JointTest:
        """Test that these terms are all zero. A category's name stands for all its levels."""
        known = {name: [place] for place, name in enumerate(self.terms)} | self._groups
        places: list[int] = []
        for term in [terms] if isinstance(terms, str) else terms:
            if term not in known:
                raise SettingsError(f"There is no term {term!r}. {suggest(term, known)}")
            places += [place for place in known[term] if place not in places]
        if not places:
            raise SettingsError("Name at least one term to test.")
        test = joint_test(
            [self.terms[place] for place in places],
            self._estimates[:, places],
            self._covariances[:, places][:, :, places],
            self.pooled.df_complete,
        )
        return JointTest(**vars(test))

    def tests(self, together: Sequence[Sequence[str]] = ()) -> pd.DataFrame:
        """A joint test of each term of the formula, and of each list of terms in `together`."""
        sets = [[term] for term, places in self._groups.items() if places and term != "Intercept"]
        tests = {" + ".join(terms): vars(self.test(terms)) for terms in [*sets, *together]}
        columns = ["statistic", "df_terms", "df", "p_value", "riv"]
        return pd.DataFrame(list(tests.values()), pd.Index(list(tests), name="term"), columns)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = f"Pooled over {self.pooled.m} imputations, with 95% intervals"
        return "\n".join([heading, *self.notes, *self.warnings]), self.summary()

    def _charts(self) -> Charts:
        return {"estimates": lambda: estimates_chart(self.summary(), None, 0.95)}


class PooledRegression(PooledFit):
    """Conjura's regression on each completed table.

    Under the reference prior each table gives its least-squares estimate and covariance, as in
    mice; under another prior, its posterior mean and covariance.
    """

    def __init__(
        self,
        models: list["Model"],
        first_rows: "Rows",
        table: pd.DataFrame,
        weights: str | ArrayLike | None,
    ) -> None:
        self._model, self._first_rows = models[0], first_rows
        self._table, self._weights = table, weights
        posteriors = [model.posterior for model in models]
        super().__init__(
            self._model.design.terms,
            np.array([posterior.mean() for posterior in posteriors]),
            np.array([posterior.scale_matrix() for posterior in posteriors])
            if math.isfinite(df := posteriors[0].components.df)
            else np.array([posterior.covariance() for posterior in posteriors]),
            df,
        )
        self._groups = self._model.design.groups
        parts = [posterior.components for posterior in posteriors]
        self._noise = float(np.mean([part.weights @ part.noise**2 for part in parts]))
        self._sigmas = np.array([post.sigma.quantile(_SIGMA_POINTS) for post in posteriors])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """By term, then sigma: mean, sd, lower, upper, df and fmi."""
        summary = super().summary(level)
        summary.loc["sigma"] = self._sigma(level)
        return summary

    def checks(self, level: float = 0.95) -> pd.DataFrame:
        """The checks of `Fit.checks`, made on the first completed table."""
        from conjura.regression.result import Fit

        with one_thread():
            return Fit(self._model, self._first_rows).checks(level=level)

    def _sigma(self, level: float) -> list[float]:
        """Pooled as log σ, which is nearer to normal, and taken back as a log-normal."""
        if not self._sigmas.all():
            sigma = self._sigmas.mean(axis=1)
            return [sigma.mean(), sigma.std(), sigma.min(), sigma.max(), math.nan, math.nan]
        logs = np.log(self._sigmas)
        pooled = pool(logs.mean(axis=1), (np.ptp(logs, axis=1) / 2) ** 2)
        mean = math.exp(pooled.estimate + pooled.variance / 2)
        sd = mean * math.sqrt(math.expm1(pooled.variance))
        return [mean, sd, *np.exp(pooled.interval(level)), pooled.df, pooled.fmi]

    def predict(
        self, new: pd.DataFrame, level: float = 0.95, weights: str | ArrayLike | None = None
    ) -> pd.DataFrame:
        """Mean, median and limits of a new observation, and limits of its mean, for each row."""
        from conjura.regression.rows import refuse_blanks, weights_of

        design, m = self._model.design, self.pooled.m
        require_columns(new, design.predictors)
        refuse_blanks(new, design.predictors, "Drop those rows, or fill them with the imputer.")
        x, precisions = design.matrix(new), weights_of(self._model.weights_for(weights), new)
        deviations = self._estimates - self.pooled.estimate
        within, between = (
            np.maximum(((x @ covariance) * x).sum(axis=1), 0)
            for covariance in (self._covariances.mean(axis=0), deviations.T @ deviations / (m - 1))
        )
        line = Pooled(x @ self.pooled.estimate, within, between, m, self.pooled.df_complete)
        noise = self._noise if precisions is None else self._noise / precisions
        limits = [*replace(line, within=within + noise).interval(level), *line.interval(level)]
        names = ["mean", "median", "lower", "upper", "mean_lower", "mean_upper"]
        values = np.column_stack([line.estimate, line.estimate, *limits])
        return pd.DataFrame(values, new.index, names)

    def complete_cases(self, level: float = 0.95) -> pd.DataFrame:
        """The same fit to only the rows with no blank in its columns: mean, sd, limits and rows."""
        require_level(level)
        model = replace(self._model, missing="drop")
        factor = model.read(self._table, self._weights)[1]
        return replace(model, factor=factor).posterior.summary(level).assign(rows=factor.rows)

    def _charts(self) -> Charts:
        def chart() -> Chart:
            try:
                return estimates_chart(self.summary(), self.complete_cases(), 0.95)
            except (DataError, ModelError):
                return estimates_chart(self.summary(), None, 0.95)

        return {"estimates": chart}
