"""The figures of a Gaussian linear model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.seeds import stream
from conjura.display.chart import Chart
from conjura.display.displayed import Charts
from conjura.regression.charts import diagnostics as diagnostic_charts
from conjura.regression.charts import posterior as posterior_charts
from conjura.regression.charts import prior as prior_charts
from conjura.regression.charts import response as regression_charts
from conjura.regression.charts.curves import Curve, adjusted_response
from conjura.regression.charts.fit import LINES, FitCharts
from conjura.regression.charts.response import Along
from conjura.regression.diagnostics.residuals import Residuals
from conjura.regression.linear.fit import LinearFit

_PRIOR_DRAWS, _PRIOR_ROWS = 200, 200


@dataclass(frozen=True)
class LinearCharts(FitCharts):
    fit: LinearFit
    ols: Floats | None = None
    """The least-squares coefficients, to be drawn beside the posterior."""

    def builders(self) -> Charts:
        model, level, titles = self.fit.model, self.level, self._titles
        return {
            "coefficients": lambda: posterior_charts.coefficient_chart(
                model.posterior.summary(level), level, self.response
            ),
            **super().builders(),
            "priors": lambda: prior_charts.priors_chart(prior_charts.Priors.of(model.iid), titles),
            "prior_posterior": lambda: prior_charts.prior_posterior_chart(
                prior_charts.Priors.of(model.iid), model.posterior.coefficients(), titles
            ),
            "prior_predictive": self._prior_predictive,
            "lines": self._lines,
            "assumption": self._assumption,
            "residuals": lambda: self._of_residuals(self._residual_chart),
            "calibration": lambda: self._of_residuals(
                lambda residuals: diagnostic_charts.calibration_chart(residuals.by_third, level)
            ),
        }

    def _along(self, one: Curve, is_adjusted: bool) -> Along:
        rows, is_moved = self.fit.own_rows, is_adjusted and one.is_numeric
        y = adjusted_response(self.fit.predictor, rows, one) if is_moved else rows.y
        return self._rows_along(one, y)

    def _lines(self) -> Chart:
        one, model = self._first_numeric("lines"), self.fit.model
        beta, _ = model.posterior.draw(LINES, stream(self.seed, "lines"))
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

    def _of_residuals(self, build: Callable[[Residuals], Chart]) -> Chart:
        fit = self.fit
        if not fit.has_left_out:
            return diagnostic_charts.exact_fit_chart(fit.own_rows.y, self.response)
        return build(Residuals(fit.model.iid, fit.own_rows, fit.left_out, fit.residuals))

    def _residual_chart(self, residuals: Residuals) -> Chart:
        fitted = residuals.left_out.fitted[residuals.left_out.is_predicted]
        return diagnostic_charts.residual_chart(residuals.scores, fitted, self.response, self.level)

    def predictive(self, row: pd.DataFrame, where: str) -> Chart:
        predictor = self.fit.predictor
        ((_, block),) = predictor.blocks(row, predictor.weights_for(None))
        ols = None if self.ols is None else float(block.x[0] @ self.ols + block.offset[0])
        return posterior_charts.predictive_chart(
            predictor.distribution(block), self.level, self.response, ols, where=where
        )
