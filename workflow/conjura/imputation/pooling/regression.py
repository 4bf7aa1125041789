"""Conjura's regression on each completed table."""

from collections.abc import Callable
from dataclasses import replace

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
from conjura.regression.diagnostics.verdict import verdict_table
from conjura.regression.effects import Averages, Population
from conjura.regression.linear.fit import LinearFit, fit_linear
from conjura.regression.options import RegressionOptions
from conjura.regression.prediction import Predictor
from conjura.regression.priors import Prior
from conjura.regression.rows import Weights, weight_columns
from conjura.regression.sample import read_model_formula


class PooledModel:
    """m fits of one formula, all with the levels, centres and knots of the first table."""

    def __init__(self, fills: Fills, formula: str, prior: Prior, weights: Weights) -> None:
        self.fills, self.weights = fills, weights
        self.columns = formula_columns(formula, fills.variables)
        self.columns += weight_columns(weights, fills.table)
        with one_thread():
            options = RegressionOptions(prior=prior, errors="iid", family="gaussian")
            table = self.table(0)
            parsed = read_model_formula(formula, table, options, weights)
            self.first = fit_linear(parsed, table, options, weights, "")
            first = self.first.model
            others = [first.read(self.table(number), weights)[1] for number in range(1, fills.m)]
        self.models = [first, *(replace(first, statistics=one) for one in others)]
        self.posterior = PooledPosterior.of([model.posterior for model in self.models])

    def table(self, number: int) -> pd.DataFrame:
        """A completed table without the unused columns, so that `.` leaves them out."""
        completed = with_text_names(self.fills.completed(number, self.columns))
        kept = {*self.columns, *self.fills.variables}
        return completed.drop(columns=[name for name in completed.columns if name not in kept])

    @property
    def predictor(self) -> Predictor:
        """That of the first table, whose design all share."""
        return LinearFit(self.models[0]).predictor

    def predict(
        self, new: pd.DataFrame, level: float, weights: Weights, original_scale: bool = False
    ) -> pd.DataFrame:
        each = [
            LinearFit(model).predictor.predict(new, level, weights, original_scale=original_scale)
            for model in self.models
        ]
        pooled = {name: np.array([one[name] for one in each]) for name in each[0].columns}
        table = pd.DataFrame(
            {name: values.mean(axis=0) for name, values in pooled.items()}, new.index
        )
        for name in ("lower", "upper", "mean_lower", "mean_upper"):
            centres = pooled["mean" if name.startswith("mean") else "median"]
            rubin = self._pool(centres, pooled[name] - centres, level)
            table[name] = rubin.interval(level)[name.endswith("upper")]
        return table

    def _pool(self, centres: Floats, reaches: Floats, level: float) -> Rubin:
        """From each fit's estimate, and the distance from that to a limit of its interval."""
        df = np.array([model.posterior.df for model in self.models])
        errors = reaches / special.stdtrit(df, (1 + level) / 2)[:, None]
        return Rubin.of(centres, errors**2, df.min())

    def population(self, number: int) -> Population:
        return Population(LinearFit(self.models[number]).predictor, self.table(number))

    def averages(
        self, choose: Callable[[Population], Averages], level: float, original_scale: bool
    ) -> pd.DataFrame:
        """Effects or means, each taken over its own completed table, and then pooled."""
        found = []
        for number, model in enumerate(self.models):
            index, each = choose(self.population(number))
            found.append(
                LinearFit(model).predictor.averages(each, level, original_scale=original_scale)
            )
        mean, _, lower, upper = np.array(found).transpose(2, 0, 1)
        return self._pool(mean, (upper - lower) / 2, level).summary(level).set_axis(index)

    def complete_cases(self, level: float) -> pd.DataFrame:
        require_level(level)
        model = self.models[0]
        model = replace(model, options=model.options.model_copy(update={"missing": "drop"}))
        factor = model.read(with_text_names(self.fills.table), self.weights)[1]
        return replace(model, statistics=factor).posterior.summary(level).assign(rows=factor.rows)

    def checks(self, level: float) -> pd.DataFrame:
        with one_thread():
            return verdict_table(self.first.verdicts(require_level(level)))
