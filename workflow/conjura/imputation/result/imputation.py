"""Multiple imputation by chained equations."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.errors import ConjuraError, SettingsError, warn
from conjura.core.limits import require_level
from conjura.core.settings import parse
from conjura.design.syntax import formula_columns
from conjura.display.displayed import Charts
from conjura.imputation.chained import summaries
from conjura.imputation.chained.frozen import FrozenChains
from conjura.imputation.chained.recovery import recovery
from conjura.imputation.chained.run import ChainSet, run_chains
from conjura.imputation.charts.imputed import distributions_chart, traces_chart
from conjura.imputation.planning import remarks
from conjura.imputation.planning.plan import ImputationPlan
from conjura.imputation.planning.substantive import require_applicable
from conjura.imputation.pooling.regression import PooledModel
from conjura.imputation.result.imputer import Completions, Imputer
from conjura.imputation.result.pooled import PooledFit, PooledRegression, pool_fits
from conjura.imputation.result.pooling import Pooled
from conjura.imputation.settings import Imputing, ImputingToDrop
from conjura.regression.inputs.rows import Weights
from conjura.regression.options import Errors, FamilyName, Missing, RegressionOptions
from conjura.regression.priors import PriorLike, as_prior

_OF_THE_MODEL = ("family", "trials", "exposure", "absorb")


@accepts_arrow
def impute(
    table: pd.DataFrame,
    m: int = 20,
    iterations: int | None = None,
    method: str | Mapping[str, str] | None = None,
    formula: str | None = None,
    seed: int = 0,
    *,
    family: FamilyName | None = None,
    trials: str | None = None,
    exposure: str | None = None,
    absorb: str | Sequence[str] | None = None,
    predictors: Mapping[str, Sequence[str]] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    derived: Mapping[str, str] | None = None,
    where: Mapping[str, str | bool] | None = None,
    otherwise: Mapping[str, object] | None = None,
    cluster: str | Sequence[str] | None = None,
    strata: str | None = None,
    ignore: Sequence[str] | None = None,
    donors: int = 5,
) -> "Imputation":
    """Fill the blanks of `table` m times, each with draws from a chain of its own.

    Parameters
    ----------
    table : DataFrame
        Numbers, categories and text, with blanks. It is not changed.
    m : int
        The number of completed tables.
    iterations : int, optional
        Sweeps per chain. By default 10, doubled up to 80 until the chains have settled.
    method : str or mapping, optional
        "pmm" or "normal" for all numbers, or by column one of those, "lrd", "copula", "logistic"
        or "ordinal". Dates are imputed only if they are given one.
    formula : str, optional
        The analysis to come, so that the fills keep its interactions, curves and groups.
    seed : int
        The same seed gives the same fills.
    family, trials, exposure, absorb : optional
        Those of the analysis to come, as for `conjura.regress`.
    predictors : mapping, optional
        By column, the columns from which it is imputed. By default all the others.
    bounds : mapping, optional
        By column, its least and greatest possible value, either of which may be None.
    derived : mapping, optional
        By column, the expression from which its blanks are computed.
    where : mapping, optional
        By column, the condition under which it has a value, or True for every row. Elsewhere it
        stays blank or takes its fixed value. Plain cases are found without it.
    otherwise : mapping, optional
        By column, its fixed value in the rows where it does not apply.
    cluster : str or list of str, optional
        Columns that group the rows, for multilevel models. By default they are searched for.
    strata : str, optional
        The column of a survey's strata, within which clusters are numbered.
    ignore : list of str, optional
        Columns to carry through, neither used nor filled.
    donors : int
        The number of nearest rows from which matching picks one.

    Returns
    -------
    Imputation
        The `completed` tables, their diagnostics, and `regress` and `pool` to analyse them.

    Examples
    --------
    >>> import conjura as cj, pandas as pd
    >>> table = pd.DataFrame({"x": [1, 2, None, 4, 5, 6], "y": [1.1, 1.9, 3.2, None, 5.1, 6.2]})
    >>> cj.impute(table, m=5).regress("y ~ x").summary()
    """
    given = {"m": m, "iterations": iterations, "method": method, "formula": formula, "seed": seed}
    optional: dict[str, object] = {
        "predictors": predictors,
        "bounds": bounds,
        "derived": derived,
        "ignore": ignore,
    }
    optional |= {"where": where, "otherwise": otherwise, "cluster": cluster, "strata": strata}
    optional |= {"family": family, "trials": trials, "exposure": exposure, "absorb": absorb}
    settings = given | {key: value for key, value in optional.items() if value is not None}
    plan = ImputationPlan(table, parse(Imputing, settings | {"donors": donors}))
    imputation = Imputation(run_chains(plan))
    for message in imputation.warnings:
        warn(message)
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
        weights: Weights = None,
        *,
        family: FamilyName | None = None,
        trials: str | None = None,
        exposure: str | None = None,
        df: float | None = None,
        spread: str | None = None,
        missing: Missing = "error",
        errors: Errors = "auto",
        time: str | None = None,
        cluster: str | Sequence[str] | None = None,
        strata: str | None = None,
        sampling_weights: str | None = None,
        absorb: str | Sequence[str] | None = None,
        seed: int | None = None,
    ) -> PooledRegression:
        """Fit a regression to every table, and pool the fits.

        If the imputations did not know of its curves, groups or counts, new ones are made for it.

        Parameters
        ----------
        formula : str, optional
            By default the one given to `impute`, with its family, trials, exposure and absorb.
        prior, weights, family, trials, exposure, df, spread, errors, time, sampling_weights, absorb
            As for `conjura.regress`. What is left to the data is chosen on the first table.
        missing : {"error", "drop"}
            What to do about rows in which a column does not apply, and so stays blank.
        cluster, strata
            As for `conjura.regress`. By default those given to `impute`, if the errors allow.
        seed : int, optional
            For posteriors that are drawn. By default that of `impute`.

        Returns
        -------
        PooledRegression
            With summaries, contrasts, tests, predictions, effects and means.
        """
        told = self.settings
        if not (formula := formula or told.formula):
            raise SettingsError("Give a formula, such as 'y ~ x + z'.")
        self._require_several()
        given: dict[str, object] = {
            "family": family,
            "trials": trials,
            "exposure": exposure,
            "absorb": absorb,
        }
        given |= {"cluster": cluster, "strata": strata, "sampling_weights": sampling_weights}
        given |= {"df": df, "spread": spread, "missing": missing, "errors": errors, "time": time}
        usual: dict[str, object] = {"prior": as_prior(prior)}
        if formula == told.formula and family in (None, told.family):
            usual |= {key: getattr(told, key) for key in _OF_THE_MODEL}
        if errors == "auto" and not time:
            usual |= {"cluster": told.clustered_in(formula), "strata": told.strata}
        options = parse(
            RegressionOptions, usual | {k: v for k, v in given.items() if v is not None}
        )
        if missing != "drop":
            self._require_applicable(formula_columns(formula, self._run.plan.given))
        wanted = {key: getattr(options, key) for key in _OF_THE_MODEL}
        wanted["cluster"] = list(dict.fromkeys([*told.cluster, *options.cluster]))
        wanted["strata"] = options.strata or told.strata
        source, notes = self._suited_to(formula, wanted, drops_rows=missing == "drop")
        seed = told.seed if seed is None else seed
        model = PooledModel(source._fills, formula, options, weights, told.ignore, seed)
        return PooledRegression(model, source._run, notes)

    def pool(
        self, analysis: Callable[[pd.DataFrame], Any], df_complete: float | None = None
    ) -> PooledFit:
        """Fit a statsmodels model to every table, and pool the results.

        Parameters
        ----------
        analysis : callable
            Takes a completed table and returns a fitted result.
        df_complete : float, optional
            As for `conjura.pool_fits`.

        Returns
        -------
        PooledFit
            With `summary`, `contrast`, `test` and `variances`.
        """
        self._require_several()
        notes: list[str] = []
        try:
            source, first = self, analysis(self.complete(0))
        except Exception as error:
            if type(error).__name__ == "MissingDataError":  # of statsmodels, which is slow to load
                self._require_applicable(self._run.plan.given)
            raise
        model: Any = getattr(first, "model", None)
        if isinstance(formula := getattr(model, "formula", None), str):
            if len(getattr(model.data, "missing_row_idx", ())):  # statsmodels drops such rows
                self._require_applicable(
                    n
                    for n in self._run.plan.given
                    if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", formula)
                )
            try:
                source, notes = self._suited_to(formula, self._model_of(formula))
            except ConjuraError as error:
                notes = [f"The imputations were not checked against {formula!r}. {error}"]
                warn(notes[0])
        first = first if source is self else analysis(source.complete(0))
        fits = (analysis(source.complete(n)) if n else first for n in range(self.m))
        fit = pool_fits(fits, df_complete)
        fit.notes.extend(notes)
        return fit

    def _model_of(self, formula: str) -> dict[str, object]:
        """Another formula than the one that was told has none of its family, trials or exposure."""
        return {} if formula == self.settings.formula else dict.fromkeys(_OF_THE_MODEL[:3])

    def _require_applicable(self, columns: Iterable[str]) -> None:
        require_applicable(self._run.plan.layout, columns, self._run.plan.given)

    def _require_several(self) -> None:
        if self.m < 2:
            raise SettingsError("Pooling needs m of at least 2; m is 1. Impute with a larger m.")

    def _suited_to(
        self, formula: str, changes: Mapping[str, object], *, drops_rows: bool = False
    ) -> tuple["Imputation", list[str]]:
        """These imputations, or new ones if these would flatten the analysis's terms or groups."""
        settings = self.settings.model_copy(update={"formula": formula, **changes})
        if self._run.plan.agrees_with(settings):
            return self, []
        settings = ImputingToDrop.model_construct(**vars(settings)) if drops_rows else settings
        if (key := repr(settings)) not in self._again:
            self._again[key] = Imputation(run_chains(ImputationPlan(self.table, settings)))
        notes = [
            f"Imputed again for {formula!r}: the first imputations did not know of its terms, "
            "family or groups, and would bias them. Give those to impute to do it once.",
            *self._again[key].warnings,
        ]
        warn(" ".join(notes))
        return self._again[key], notes

    def means(self, *, complete_cases: bool = False) -> Pooled:
        """Pool the mean of each number and the share of each level.

        Parameters
        ----------
        complete_cases : bool
            Give those of the rows with no blank instead.

        Returns
        -------
        Pooled
            Its `summary` has a row for each.
        """
        self._require_several()
        return Pooled(**vars(summaries.means(self._run, complete_cases=complete_cases)))

    def summary(self) -> pd.DataFrame:
        """Say how each column was filled.

        Returns
        -------
        DataFrame
            Its blanks and method, its observed and imputed means and sds, and its R-hat.
        """
        return summaries.columns(self._run)

    def traces(self) -> pd.DataFrame:
        """Follow the chains.

        Returns
        -------
        DataFrame
            The mean and sd of each column's fills, and its residual sd, by chain and sweep.
        """
        return summaries.traces(self._run)

    def convergence(self) -> pd.DataFrame:
        """Check that the chains agree.

        Returns
        -------
        DataFrame
            The R-hat of each trace, and whether it has `settled`.
        """
        return summaries.convergence(self._run)

    def recovery(self, level: float = 0.95) -> pd.DataFrame:
        """Hide a tenth of the known cells of each incomplete column, and impute them.

        Parameters
        ----------
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            By column, the error of the fills, that of a baseline, and the intervals' coverage.
        """
        return recovery(self._run.plan, require_level(level))

    @cached_property
    def imputer(self) -> Imputer:
        """The fitted models, without the table."""
        return Imputer(FrozenChains.of(self._run))

    @accepts_arrow
    def apply(self, new: pd.DataFrame, seed: int = 0) -> Completions:
        """Fill new rows m times. The models learn nothing from them.

        Parameters
        ----------
        new : DataFrame
            Rows with the columns that were used. Other columns pass through.
        seed : int
            The same seed gives the same fills.

        Returns
        -------
        Completions
            With `completed`, `long` and `cells`.
        """
        return self.imputer.apply(new, seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the imputer as JSON, for `conjura.load`. It holds observed values.

        Parameters
        ----------
        path : str or path
            A new file, or one that Conjura saved before.
        """
        self.imputer.save(path)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = f"{self.description} Each chain made {self.iterations} sweeps."
        return "\n".join([heading, *self.notes, *self.warnings]), self.summary()

    def _charts(self) -> Charts:
        own = {
            "distributions": lambda: distributions_chart(self._fills, {}),
            "traces": lambda: traces_chart(self._run.traces, self.convergence()),
        }
        return own | super()._charts()
