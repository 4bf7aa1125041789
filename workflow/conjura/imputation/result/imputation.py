"""Multiple imputation by chained equations."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.errors import ConjuraError, ConjuraWarning, SettingsError
from conjura.core.limits import require_level
from conjura.core.settings import parse
from conjura.core.threads import one_thread
from conjura.design.syntax import formula_columns
from conjura.display.chart import Chart
from conjura.display.displayed import Charts
from conjura.imputation.chained import summaries
from conjura.imputation.chained.frozen import FrozenChains
from conjura.imputation.chained.recovery import recovery
from conjura.imputation.chained.run import ChainSet, run_chains
from conjura.imputation.charts import imputed as imputation_charts
from conjura.imputation.charts.missing import Labels
from conjura.imputation.planning import remarks
from conjura.imputation.planning.plan import ImputationPlan, with_text_names
from conjura.imputation.result.imputer import Completions, Imputer
from conjura.imputation.result.pooled import PooledFit, PooledRegression, pool_fits
from conjura.imputation.result.pooling import Pooled
from conjura.imputation.settings import Imputing
from conjura.regression.priors import PriorLike, as_prior


def impute(
    table: pd.DataFrame,
    m: int = 20,
    iterations: int | None = None,
    method: str | Mapping[str, str] | None = None,
    formula: str | None = None,
    seed: int = 0,
    *,
    predictors: Mapping[str, Sequence[str]] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    derived: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    donors: int = 5,
) -> "Imputation":
    """Fill the blanks of `table` m times, each with draws from a chain of its own.

    `iterations` is the number of sweeps: by default 10, and more if the chains have not settled.
    `method` is "pmm" or "normal" for all numbers, or a method by column. Give the `formula` that
    will be fitted if it has interactions or transforms. `predictors` and `bounds` are by column;
    `derived` maps a column to its expression; `ignore` lists columns to leave alone.

    >>> impute(table, formula="chl ~ age * bmi").regress().summary()
    """
    given = {"m": m, "iterations": iterations, "method": method, "formula": formula, "seed": seed}
    optional = {"predictors": predictors, "bounds": bounds, "derived": derived, "ignore": ignore}
    settings = given | {key: value for key, value in optional.items() if value is not None}
    plan = ImputationPlan(table, parse(Imputing, settings | {"donors": donors}))
    imputation = Imputation(run_chains(plan))
    for message in imputation.warnings:
        warnings.warn(message, ConjuraWarning, stacklevel=2)
    return imputation


class Imputation(Completions):
    """The completed tables, their diagnostics, and analyses pooled over them."""

    def __init__(self, run: ChainSet) -> None:
        super().__init__(run.fills)
        self._run, self.settings, self.iterations = run, run.plan.settings, run.sweeps
        self.unused: dict[str, str] = run.plan.unused
        """Why each column that was carried through was not used."""
        self.notes = remarks.notes(run.plan)
        self.warnings = remarks.warnings(run.plan) + run.warnings()
        self._again: dict[str, Imputation] = {}

    def regress(
        self,
        formula: str | None = None,
        prior: PriorLike = None,
        weights: str | ArrayLike | None = None,
    ) -> PooledRegression:
        """Fit `formula`, by default the one given to `impute`, to every table and pool the fits."""
        from conjura.regression.model import fit_model  # formulaic is slow to load
        from conjura.regression.rows import weight_columns

        if not (formula := formula or self.settings.formula):
            raise SettingsError("Give a formula, such as 'y ~ x + z'.")
        self._require_several()
        source, notes = self._suited_to(formula)
        plan = source._run.plan
        needed = [*formula_columns(formula, plan.given), *weight_columns(weights, self.table)]
        spare = [name for name in plan.unused if name not in needed]  # so that `.` leaves them out

        def table(number: int) -> pd.DataFrame:
            completed = with_text_names(source._fills.completed(number, needed))
            return completed.drop(columns=spare) if spare else completed

        with one_thread():
            first, rows = fit_model(formula, table(0), as_prior(prior), weights, "error")
            factors = [first.read(table(number), weights)[1] for number in range(1, self.m)]
        models = [first, *(replace(first, factor=factor) for factor in factors)]
        fit = PooledRegression(models, rows, with_text_names(self.table), weights)
        fit.notes += notes
        return fit

    def pool(self, analysis: Callable[[pd.DataFrame], Any]) -> PooledFit:
        """Call `analysis` on every table, and pool the statsmodels results that it returns.

        >>> imputation.pool(lambda table: smf.logit("ill ~ age", table).fit(disp=0)).summary()
        """
        self._require_several()
        notes: list[str] = []
        source, first = self, analysis(self.complete(0))
        if isinstance(formula := getattr(getattr(first, "model", None), "formula", None), str):
            try:
                source, notes = self._suited_to(formula)
            except ConjuraError as error:
                notes = [f"The imputations were not checked against {formula!r}. {error}"]
                warnings.warn(notes[0], ConjuraWarning, stacklevel=2)
        first = first if source is self else analysis(source.complete(0))
        fit = pool_fits(analysis(source.complete(n)) if n else first for n in range(self.m))
        fit.notes += notes
        return fit

    def _require_several(self) -> None:
        if self.m < 2:
            raise SettingsError("Pooling needs m of at least 2; m is 1. Impute with a larger m.")

    def _suited_to(self, formula: str) -> tuple["Imputation", list[str]]:
        """These imputations, or new ones if these would flatten the formula's terms."""
        if self._run.plan.agrees_with(formula):
            return self, []
        if formula not in self._again:
            settings = self.settings.model_copy(update={"formula": formula})
            self._again[formula] = Imputation(run_chains(ImputationPlan(self.table, settings)))
        notes = [
            f"Imputed again for {formula!r}: the first imputations did not know of its terms, "
            "and would bias them towards zero. Give impute this formula to do it once.",
            *self._again[formula].warnings,
        ]
        warnings.warn(" ".join(notes), ConjuraWarning, stacklevel=3)
        return self._again[formula], notes

    def means(self, *, complete_cases: bool = False) -> Pooled:
        """The pooled mean of each number and share of each level; or those of the complete rows."""
        self._require_several()
        return Pooled(**vars(summaries.means(self._run, complete_cases=complete_cases)))

    def summary(self) -> pd.DataFrame:
        """By column: blanks, method, observed and imputed means and sds, and R-hat."""
        return summaries.columns(self._run)

    def traces(self) -> pd.DataFrame:
        """The mean and sd of each column's fills, and its residual sd, by chain and sweep."""
        return summaries.traces(self._run)

    def convergence(self) -> pd.DataFrame:
        """The R-hat of each trace, and whether it has settled."""
        return summaries.convergence(self._run)

    def recovery(self, level: float = 0.95) -> pd.DataFrame:
        """Hide a tenth of the known cells of each incomplete column, impute and score them."""
        return recovery(self._run.plan, require_level(level))

    @cached_property
    def imputer(self) -> Imputer:
        """The fitted models, without the table."""
        return Imputer(FrozenChains.of(self._run))

    def apply(self, new: pd.DataFrame, seed: int = 0) -> Completions:
        """Fill new rows m times, from the models fitted to this table."""
        return self.imputer.apply(new, seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the imputer for `conjura.load(path).apply(new)`. It holds observed values."""
        self.imputer.save(path)

    def traces_chart(self) -> Chart:
        return imputation_charts.traces_chart(self._run.traces, self.convergence())

    def distributions_chart(self, labels: Labels) -> Chart:
        compared = summaries.observed_and_imputed(self._run)
        return imputation_charts.distributions_chart(compared, self._fills.variables, labels)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = f"{self.description} Each chain made {self.iterations} sweeps."
        return "\n".join([heading, *self.notes, *self.warnings]), self.summary()

    def _charts(self) -> Charts:
        own = {"distributions": lambda: self.distributions_chart({}), "traces": self.traces_chart}
        return own | super()._charts()
