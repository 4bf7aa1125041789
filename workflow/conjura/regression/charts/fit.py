"""Work out what each of a regression's figures shows, and hand it to the chart builders."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.core.seeds import stream
from conjura.display.chart import Chart
from conjura.display.displayed import Charts
from conjura.regression.charts import diagnostics as diagnostic_charts
from conjura.regression.charts import posterior as posterior_charts
from conjura.regression.charts import prior as prior_charts
from conjura.regression.charts import response as regression_charts
from conjura.regression.charts.curves import Curve, adjusted_response, curve
from conjura.regression.charts.response import Along
from conjura.regression.diagnostics.residuals import Residuals
from conjura.regression.fitted import LinearFit

_MOST_EFFECTS = 6
_LINES = 100
_PRIOR_DRAWS, _PRIOR_ROWS = 200, 200
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class FitCharts:
    fit: LinearFit
    level: float = 0.95
    seed: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    ols: Floats | None = None
    """The least-squares coefficients, to be drawn beside the posterior."""

    def builders(self) -> Charts:
        model, level, posterior = self.fit.model, self.level, self.fit.model.posterior
        return {
            "coefficients": lambda: posterior_charts.coefficient_chart(
                posterior.summary(level), level, self.response
            ),
            "summary": lambda: posterior_charts.summary_chart(
                posterior.summary(level, hdi=True), level
            ),
            "densities": lambda: posterior_charts.density_chart(posterior, level, self._titles),
            "priors": lambda: prior_charts.priors_chart(model.iid, self._titles),
            "prior_posterior": lambda: prior_charts.prior_posterior_chart(
                model.iid, posterior.coefficients(), self._titles
            ),
            "prior_predictive": self._prior_predictive,
            "data": lambda: regression_charts.data_chart(
                self._each_predictor(False), self.response
            ),
            "effects": lambda: regression_charts.effects_chart(
                self._each_predictor(True), self.response, level, len(model.design.predictors)
            ),
            "lines": self._lines,
            "assumption": self._assumption,
            "residuals": lambda: self._of_residuals(diagnostic_charts.residual_chart),
            "calibration": lambda: self._of_residuals(diagnostic_charts.calibration_chart),
        }

    @property
    def response(self) -> str:
        """The axis label of the response, on the scale on which it is modelled."""
        name = self.fit.model.design.response.name
        return self.labels.get(name, name)

    @property
    def _titles(self) -> list[str]:
        design = self.fit.model.design
        first = 0 if design.has_intercept else 1
        numbered = enumerate(design.terms, first)
        return [f"β{str(place).translate(_SUBSCRIPTS)} ({term})" for place, term in numbered]

    @cached_property
    def _effects(self) -> list[Curve]:
        model, rows = self.fit.model, self.fit.own_rows
        columns = model.design.predictors[:_MOST_EFFECTS]
        return [curve(self.fit.predictor, rows, column, self.level) for column in columns]

    def _along(self, one: Curve, is_adjusted: bool) -> Along:
        rows, is_moved = self.fit.own_rows, is_adjusted and one.is_numeric
        y = adjusted_response(self.fit.predictor, rows, one) if is_moved else rows.y
        at = rows.table[one.column]
        observed = pd.Series(y, at.to_numpy(dtype=float) if one.is_numeric else at.array)
        label = self.labels.get(one.column, one.column)
        predictions = one.predictions.set_axis(one.grid[one.column])
        return Along(label, one.is_numeric, observed, predictions)

    def _each_predictor(self, is_adjusted: bool) -> list[Along]:
        return [self._along(one, is_adjusted) for one in self._effects]

    def _first_numeric(self, figure: str) -> Curve:
        for one in self._effects:
            if one.is_numeric:
                return one
        raise ModelError(f"The figure {figure!r} needs a numeric predictor. Leave it out.")

    def _lines(self) -> Chart:
        one, model = self._first_numeric("lines"), self.fit.model
        beta, _ = model.posterior.draw(_LINES, stream(self.seed, "lines"))
        ols = None if self.ols is None else one.block.x @ self.ols + one.block.offset
        along, predictors = self._along(one, True), len(model.design.predictors)
        lines = beta @ one.block.x.T + one.block.offset
        return regression_charts.lines_chart(along, lines, ols, self.response, predictors)

    def _assumption(self) -> Chart:
        one, model = self._first_numeric("assumption"), self.fit.model
        sigma = model.iid.median_sigma()
        is_known = model.iid.conditional.noise_prior.family == "known"
        return regression_charts.assumption_chart(
            self._along(one, True), sigma / np.sqrt(one.block.weights), self.response, is_known
        )

    def _prior_predictive(self) -> Chart:
        model, rows = self.fit.model, self.fit.own_rows
        generator = stream(self.seed, "prior_predictive")
        beta, sigma = model.iid.draw_prior(_PRIOR_DRAWS, generator)
        ranks = np.linspace(0, len(rows) - 1, _PRIOR_ROWS).round().astype(int)
        chosen = np.argsort(rows.y, kind="stable")[ranks]
        noise = generator.standard_normal((_PRIOR_DRAWS, _PRIOR_ROWS)) * sigma[:, None]
        means = beta @ rows.take(chosen).T + (rows.y - rows.target)[chosen]
        simulated = means + noise / np.sqrt(rows.precisions[chosen])
        return prior_charts.prior_predictive_chart(simulated, rows.y, self.response, self.level)

    def _of_residuals(self, build: Callable[[Residuals, str, float], Chart]) -> Chart:
        if not self.fit.has_left_out:
            return diagnostic_charts.exact_fit_chart(self.fit.own_rows.y, self.response)
        fit = self.fit
        return build(
            Residuals(fit.model.iid, fit.own_rows, fit.left_out, fit.residuals),
            self.response,
            self.level,
        )
