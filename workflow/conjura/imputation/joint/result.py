"""Regressions fitted jointly with their missing values."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.settings import parse
from conjura.display.chart import Chart
from conjura.display.displayed import Charts, Displayed
from conjura.imputation.charts import missing as missing_charts
from conjura.imputation.charts.missing import Labels
from conjura.imputation.joint import charts as joint_charts
from conjura.imputation.joint import summary as joint_summary
from conjura.imputation.joint.equations import JointEquation, JointModel
from conjura.imputation.joint.gibbs import sample_joint
from conjura.imputation.patterns import missing_counts
from conjura.imputation.planning.variables import floats

_MOST_RHAT = 1.05
_LEAST_EFFECTIVE_SIZE = 400


def regress_jointly(
    equations: Sequence[str | JointEquation | Mapping[str, Any]],
    table: pd.DataFrame,
    *,
    chains: int | None = None,
    iterations: int = 500,
    seed: int = 0,
) -> "JointFit":
    """Fit several regressions at once by Gibbs sampling, with their blanks as unknowns.

    Each column with blanks is the response of one equation: a formula, or a mapping
    `{formula, intercept, sigma}` that adds priors.

    >>> regress_jointly(["bmi ~ age * chl", "chl ~ age"], table).summary()
    """
    listed = [equations] if isinstance(equations, str) else equations
    given = {"equations": listed, "chains": chains, "iterations": iterations, "seed": seed}
    return JointFit(table, parse(JointModel, given))


class JointFit(Displayed):
    """The posterior of a joint model. Its parameters are named `response ~ term`."""

    def __init__(self, table: pd.DataFrame, model: JointModel) -> None:
        self._draws = sample_joint(table, model)
        self.table, self.model, self.chains = table.copy(deep=False), model, self._draws.chains

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """By parameter: mean, sd, lower, upper, R-hat, effective sample size, Monte Carlo error."""
        return joint_summary.parameter_summary(self._draws, level)

    def draws(self) -> pd.DataFrame:
        """Every kept draw of the parameters, chain after chain."""
        return joint_summary.parameter_draws(self._draws)

    def records(self, level: float = 0.95) -> pd.DataFrame:
        """The table with each blank's posterior mean; its limits are in `x_lower`, `x_upper`."""
        return joint_summary.completed_records(self.table, self._draws, level)

    @property
    def warnings(self) -> list[str]:
        summary = self.summary()
        rhat, size = summary["rhat"].max(), summary["ess"].min()
        if rhat <= _MOST_RHAT and size >= _LEAST_EFFECTIVE_SIZE:
            return []
        return [
            f"The chains have not mixed well: R-hat is up to {rhat:.2f} and the effective sample "
            f"size down to {size:,.0f}. Raise `iterations`, or give the equations priors."
        ]

    def distribution_chart(self, response: str, labels: Labels) -> Chart:
        values = floats(response, self.table[response])
        observed, fills = values[~np.isnan(values)], self._draws.fills[response]
        return missing_charts.distribution_chart(observed, fills, response, labels)

    def predicted_chart(self, response: str, level: float, labels: Labels) -> Chart:
        curves = joint_summary.predicted_curves(self.table, self._draws, response, level)
        return joint_charts.curves_chart(curves, response, level, labels)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        formulas = "; ".join(equation.formula for equation in self.model.equations)
        heading = f"Joint model {formulas}: {self.chains} chains of {self.model.iterations:,} draws"
        return "\n".join([heading, *self.warnings]), self.summary()

    def _charts(self) -> Charts:
        charts: Charts = {
            "parameters": lambda: joint_charts.parameters_chart(self.draws(), self.summary(), 0.95),
            "missing": lambda: missing_charts.counts_chart(missing_counts(self.table)),
        }
        for name, design in self._draws.designs.items():
            charts[f"distribution_{name}"] = partial(self.distribution_chart, name, {})
            if design.predictors:
                charts[f"predicted_{name}"] = partial(self.predicted_chart, name, 0.95, {})
        return charts
