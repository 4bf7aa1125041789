"""Regressions fitted jointly with their missing values."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.settings import parse
from conjura.display.chart import Chart
from conjura.display.displayed import Charts
from conjura.imputation.charts import missing as missing_charts
from conjura.imputation.charts.missing import Labels
from conjura.imputation.convergence import effective_size, rhat
from conjura.imputation.joint import charts as joint_charts
from conjura.imputation.joint import summary as joint_summary
from conjura.imputation.joint.gibbs import JointDraws, sample_joint
from conjura.imputation.joint.settings import JointEquation, JointModel
from conjura.imputation.patterns import missing_counts
from conjura.imputation.planning.variables import floats
from conjura.regression.inference.posterior import SampledPosterior
from conjura.regression.result.base import Result

_MOST_RHAT = 1.05
_LEAST_EFFECTIVE_SIZE = 400


@accepts_arrow
def regress_jointly(
    equations: Sequence[str | JointEquation | Mapping[str, Any]],
    table: pd.DataFrame,
    *,
    chains: int | None = None,
    iterations: int = 500,
    seed: int = 0,
) -> "JointFit":
    """Fit several regressions at once by Gibbs sampling, with their blanks as unknowns.

    Parameters
    ----------
    equations : list of str or mapping
        One for each column with blanks: a formula, or `{formula, intercept, sigma}` with priors.
    table : DataFrame
        The rows. The responses must be numbers.
    chains : int, optional
        By default 64 for a small table, falling to 4 for a large one.
    iterations : int
        The draws kept from each chain, after half as many are discarded.
    seed : int
        The same seed gives the same draws.

    Returns
    -------
    JointFit
        Its parameters are named `response ~ term`.

    Examples
    --------
    >>> import conjura as cj, pandas as pd
    >>> table = pd.DataFrame({"x": [1, 2, None, 4, 5, 6, 7], "y": [1, 3, 2, None, 6, 5, 8]})
    >>> cj.regress_jointly(["y ~ x", "x ~ 1"], table).summary()
    """
    listed = [equations] if isinstance(equations, str) else equations
    given = {"equations": listed, "chains": chains, "iterations": iterations, "seed": seed}
    model = parse(JointModel, given)
    return JointFit(table, model, sample_joint(table, model))


class JointFit(Result):
    """The posterior of a joint model. Its parameters are named `response ~ term`."""

    def __init__(self, table: pd.DataFrame, model: JointModel, draws: JointDraws) -> None:
        self.table, self.model, self.chains = table.copy(deep=False), model, draws.chains
        self._draws = draws

    @property
    def posterior(self) -> SampledPosterior:
        draws = self.draws()
        return SampledPosterior(list(draws.columns), draws.to_numpy(), {})

    def summary(self, level: float = 0.95, *, hdi: bool = False) -> pd.DataFrame:
        """Summarise each parameter's posterior, and how well it was sampled.

        Parameters
        ----------
        level : float
            The probability of each interval.
        hdi : bool
            Add the limits of the highest-density interval.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper`; `rhat`, the effective sample size `ess`, and the
            mean's Monte Carlo error.
        """
        summary = super().summary(level, hdi=hdi)
        by_chain = self.posterior.beta.reshape(self.chains, -1, len(summary))
        summary = summary.assign(rhat=rhat(by_chain), ess=effective_size(by_chain))
        return summary.assign(mc_error=summary["sd"] / summary["ess"] ** 0.5)

    def draws(self, n: int | None = None, seed: int = 0) -> pd.DataFrame:
        """Give the draws of the parameters.

        Parameters
        ----------
        n : int, optional
            How many to pick at random. By default all are given, chain after chain.
        seed : int
            The same seed picks the same draws.

        Returns
        -------
        DataFrame
            A row for each draw, and a column for each row of the summary.
        """
        return joint_summary.parameter_draws(self._draws) if n is None else super().draws(n, seed)

    def records(self, level: float = 0.95) -> pd.DataFrame:
        """Fill each blank with its posterior mean.

        Parameters
        ----------
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            The table, with the limits of a column `x` beside it, in `x_lower` and `x_upper`.
        """
        return joint_summary.completed_records(self.table, self._draws, level)

    @property
    def warnings(self) -> list[str]:
        summary = self.summary()
        worst, size = summary["rhat"].max(), summary["ess"].min()
        if worst <= _MOST_RHAT and size >= _LEAST_EFFECTIVE_SIZE:
            return []
        return [
            f"The chains have not mixed well: R-hat is up to {worst:.2f} and the effective sample "
            f"size down to {size:,.0f}. Raise `iterations`, or give the equations priors."
        ]

    def distribution_chart(self, response: str, labels: Labels) -> Chart:
        values = floats(response, self.table[response])
        observed, fills = values[~np.isnan(values)], self._draws.fills[response]
        return missing_charts.distribution_chart(observed, fills, response, labels)

    def predicted_chart(self, response: str, level: float, labels: Labels) -> Chart:
        curves = joint_summary.predicted_curves(self.table, self._draws, response, level)
        return joint_charts.curves_chart(curves, response, level, labels)

    def facts(self) -> dict[str, int | float | str]:
        return {"Rows": len(self.table)}

    def _term_columns(self) -> dict[str, list[int]]:
        terms = self.posterior.terms
        return {
            f"{name} ~ {term}": [terms.index(f"{name} ~ {design.terms[at]}") for at in places]
            for name, design in self._draws.designs.items()
            for term, places in design.groups.items()
            if term != "Intercept"
        }

    def _heading(self) -> str:
        formulas = "; ".join(equation.formula for equation in self.model.equations)
        return f"Joint model {formulas}: {self.chains} chains of {self.model.iterations:,} draws"

    def _charts(self) -> Charts:
        charts: Charts = {
            "parameters": lambda: joint_charts.parameters_chart(self.draws(), self.summary(), 0.95),
            "missing": lambda: missing_charts.counts_chart(missing_counts(self.table)),
        }
        for name, design in self._draws.designs.items():
            charts[f"distribution_{name}"] = partial(self.distribution_chart, name, {})
            if design.predictors:
                charts[f"predicted_{name}"] = partial(self.predicted_chart, name, 0.95, {})
        return charts | super()._charts()
