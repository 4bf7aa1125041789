"""Conjura's regression on each completed table."""

from collections.abc import Callable, Collection, Sequence
from copy import copy

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.limits import require_level
from conjura.core.threads import one_thread
from conjura.design.syntax import formula_columns
from conjura.imputation.chained.fills import Fills
from conjura.imputation.planning.variables import with_text_names
from conjura.imputation.pooling.posterior import PooledPosterior
from conjura.imputation.pooling.rubin import Rubin
from conjura.regression.engines import fit_model
from conjura.regression.inference.effects import Averages, Population
from conjura.regression.inputs.rows import Weights
from conjura.regression.inputs.sample import option_columns
from conjura.regression.options import RegressionOptions


class PooledModel:
    """m fits of one formula, all with the design, family and kind of errors of the first."""

    def __init__(
        self,
        fills: Fills,
        formula: str,
        options: RegressionOptions,
        weights: Weights,
        ignored: Collection[str],
        seed: int,
    ) -> None:
        """Unused columns are searched for groups and dates, unless they are `ignored`."""
        given = with_text_names(fills.table)
        named = [
            *formula_columns(formula, fills.variables),
            *option_columns(given, options, weights),
        ]
        self.columns, self.weights = list(dict.fromkeys(named)), weights
        self._ignored = [name for name in ignored if name not in named]
        spare = [name for name in given.columns if name not in {*named, *fills.variables}]
        with one_thread():
            table = self._table(fills, 0)
            self.first = fit_model(formula, table, options, weights, spare=spare, seed=seed)
        self._refit(fills, first_is_fitted=True)

    def _table(self, fills: Fills, number: int) -> pd.DataFrame:
        return with_text_names(fills.completed(number, self.columns)).drop(columns=self._ignored)

    def _refit(self, fills: Fills, *, first_is_fitted: bool) -> None:
        self.fills, self.fits = fills, [self.first] * first_is_fitted
        with one_thread():
            for number in range(len(self.fits), fills.m):
                self.fits.append(self.first.refit(self._table(fills, number), self.weights))
        self.posterior = PooledPosterior.of([fit.model.posterior for fit in self.fits])

    def with_fills(self, fills: Fills) -> "PooledModel":
        """The same model of other completions."""
        other = copy(self)
        other._refit(fills, first_is_fitted=False)
        return other

    def facts(self) -> dict[str, int | float | str]:
        """Those of the first fit, less its R², which is of one table only."""
        own = {key: fact for key, fact in self.first.facts().items() if key != "R²"}
        return own | {"Imputations": self.fills.m}

    def predict(
        self, new: pd.DataFrame, level: float, weights: Weights, original_scale: bool = False
    ) -> pd.DataFrame:
        """Each limit is widened by Rubin's rules, on the scale of the link."""
        tables = [
            fit.predictor.predict(new, level, weights, original_scale=original_scale)
            for fit in self.fits
        ]
        each = {name: np.array([one[name] for one in tables]) for name in tables[0].columns}
        table = pd.DataFrame(
            {name: values.mean(axis=0) for name, values in each.items()}, new.index
        )
        link, inverse = self._link(original_scale, each)
        for name in ("lower", "upper", "mean_lower", "mean_upper"):
            is_mean, side = name.startswith("mean"), name.endswith("upper")
            if self.first.is_discrete and not is_mean:
                table[name] = np.quantile(each[name], 0.75 if side else 0.25, 0, method="nearest")
            else:
                centres = link(each["mean" if is_mean else "median"])
                pooled = self._pool(centres, link(each[name]) - centres, level)
                table[name] = inverse(pooled.interval(level)[side])
        if self.first.is_discrete:
            table["median"] = np.quantile(each["median"], 0.5, axis=0, method="nearest")
        return table

    def _link(
        self, original_scale: bool, predicted: dict[str, Floats]
    ) -> tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]:
        family = self.first.family
        if family == "binomial" and not self.first.model.options.trials:
            return lambda p: special.logit(p.clip(1e-15, 1 - 1e-15)), special.expit
        is_positive = original_scale or family not in ("gaussian", "student_t", "ordinal")
        if (
            is_positive
            and not (predicted["mean" if self.first.is_discrete else "lower"] <= 0).any()
        ):
            return np.log, np.exp
        return np.asarray, np.asarray

    def _pool(self, centres: Floats, reaches: Floats, level: float) -> Rubin:
        """From each fit's estimate, and the distance from that to a limit of its interval."""
        df = np.array([fit.model.posterior.df for fit in self.fits])
        errors = reaches / special.stdtrit(df, (1 + level) / 2)[:, None]
        return Rubin.of(centres, errors**2, df.min())

    def _pool_summaries(self, found: Sequence[Floats], level: float) -> pd.DataFrame:
        """From rows of mean, sd, lower and upper. A lopsided interval stays so."""
        mean, _, lower, upper = np.array(found).transpose(2, 0, 1)
        summary = self._pool(mean, (upper - lower) / 2, level).summary(level)
        summary["lower"] = self._pool(mean, mean - lower, level).interval(level)[0]
        summary["upper"] = self._pool(mean, upper - mean, level).interval(level)[1]
        return summary

    def averages(
        self, choose: Callable[[Population], Averages], level: float, original_scale: bool = True
    ) -> pd.DataFrame:
        """Effects or means, each taken over its own completed table, and then pooled."""
        found = []
        for fit in self.fits:
            index, each = choose(rows := fit.population())
            found.append(rows.predictor.averages(each, level, original_scale=original_scale))
        return self._pool_summaries(found, level).set_axis(index)

    def groups(self, name: str | None, level: float) -> pd.DataFrame:
        tables = [fit.groups(name, require_level(level)) for fit in self.fits]
        return self._pool_summaries([one.to_numpy() for one in tables], level).set_axis(
            tables[0].index
        )

    def complete_cases(self, level: float) -> pd.DataFrame:
        table, weights = with_text_names(self.fills.table), self.weights
        is_complete = table[self.columns].notna().all(axis=1).to_numpy()
        if np.ndim(weights):  # type: ignore[arg-type]
            weights = np.asarray(weights)[is_complete]
        with one_thread():
            model = self.first.refit(table[is_complete].drop(columns=self._ignored), weights).model
        return model.posterior.summary(require_level(level)).assign(rows=model.rows)
