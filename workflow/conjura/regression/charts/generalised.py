"""The figures of a model with another family, or with groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, special

from conjura.core.arrays import Floats
from conjura.core.seeds import stream
from conjura.display.chart import Chart
from conjura.display.displayed import Charts
from conjura.regression.charts import diagnostics as diagnostic_charts
from conjura.regression.charts import family as family_charts
from conjura.regression.charts import prior as prior_charts
from conjura.regression.charts import response as response_charts
from conjura.regression.charts.curves import Curve
from conjura.regression.charts.fit import LINES, FitCharts
from conjura.regression.charts.posterior import coefficient_chart, predictive_chart
from conjura.regression.generalised.checks import bins
from conjura.regression.generalised.fit import GeneralisedFit
from conjura.regression.generalised.model import Reduced, prior_of
from conjura.regression.inference.marginals import Sampled, Students


@dataclass(frozen=True)
class GeneralisedCharts(FitCharts):
    fit: GeneralisedFit

    def builders(self) -> Charts:
        posterior = self.fit.model.posterior
        own: Charts = {
            "coefficients": self._coefficients,
            "priors": lambda: prior_charts.priors_chart(self._priors, self._titles),
            "prior_posterior": lambda: prior_charts.prior_posterior_chart(
                self._priors, posterior.coefficients(), self._titles
            ),
            "lines": self._lines,
            "residuals": self._residuals,
            "calibration": self._calibration,
        }
        return {
            **super().builders(),
            **own,
            **({"groups": self._groups} if posterior.varying else {}),
        }

    @property
    def _is_share(self) -> bool:
        """Whether single rows take too few values to be worth drawing."""
        return self.fit.family in ("binomial", "ordinal")

    @property
    def _mean_label(self) -> str:
        model = self.fit.model
        if self.fit.family != "binomial":
            return f"{self.response}, mean level" if self._is_share else self.response
        levels = model.design.response_levels
        if not levels:
            return f"{self.response} per trial"
        is_yes = levels[1] == 1  # or true
        return (
            f"Chance of {self.response}" if is_yes else f"Chance of {self.response} = {levels[1]}"
        )

    def _coefficients(self) -> Chart:
        posterior, ratio = self.fit.model.posterior, self.fit.ratio
        summary = posterior.summary(self.level)
        units = {"logit": "log odds", "log": f"log {self.response}"}
        unit = units.get(posterior.layout.family.link, self.response)
        if ratio and self.fit.family != "gaussian" and set(posterior.terms) - {"Intercept"}:
            return family_charts.ratio_chart(posterior, ratio, self.level)
        return coefficient_chart(summary.loc[posterior.terms or summary.index], self.level, unit)

    @cached_property
    def _priors(self) -> prior_charts.Priors:
        reduced = Reduced(*self.fit.own_rows.reduce())
        root, centre = prior_of(self.fit.model.specification, reduced).coefficients()
        inverse = linalg.inv(root) if len(root) else root
        sds = np.linalg.norm(inverse, axis=1)
        each = Students(inverse @ centre, sds, np.full(len(sds), np.inf))
        return prior_charts.Priors({place: each[place] for place in range(len(sds))})

    @cached_property
    def _trials(self) -> Floats:
        rows = self.fit.own_rows
        size = self.fit.model.specification.observations(rows).rest.size
        return np.ones(len(rows)) * (np.ravel(size) if self.fit.family == "binomial" else 1)

    def _typical_means(self, table: pd.DataFrame, count: int | None = None) -> Floats:
        """Rows × draws of the mean response in a typical group, whose effects are zero."""
        predictor = self.fit.predictor
        each = predictor.row_draws(table, None, count, in_groups=False)
        return np.vstack([predictor.specification.mean(one.eta, one.extra) for _, _, one in each])

    def _along(self, one: Curve, is_adjusted: bool) -> response_charts.Along:
        rows, tail = self.fit.own_rows, (1 - self.level) / 2
        means = self._typical_means(one.grid)
        lower, upper = np.quantile(means, [tail, 1 - tail], axis=1)
        predictions = one.predictions.assign(mean=means.mean(1), mean_lower=lower, mean_upper=upper)
        along = self._rows_along(replace(one, predictions=predictions), rows.y / self._trials)
        if not one.is_numeric:
            return along
        x, y = along.observed.index.to_numpy(), np.asarray(along.observed, dtype=float)
        fitted = self._fitted if is_adjusted else y
        if self._is_share:
            counts = self._trials * rows.precisions
            codes = bins(x, 25, counts.sum())
            x, y, fitted = (
                np.asarray(np.bincount(codes, counts * values) / np.bincount(codes, counts))
                for values in (x, y, fitted)
            )
        there = np.interp(x, along.x, along.column("mean"))
        y = self._moved(y, fitted, there) if is_adjusted else y
        name = "Means of like rows" if self._is_share else "Rows"
        return replace(along, observed=pd.Series(y, x), points_label=name)

    @cached_property
    def _fitted(self) -> Floats:
        return np.asarray(self._typical_means(self.fit.own_rows.table, 64).mean(axis=1))

    def _moved(self, y: Floats, fitted: Floats, there: Floats) -> Floats:
        """Responses as far from the curve `there`, on the link's scale, as from their own fit."""
        if self.fit.family == "binomial":
            return np.asarray(
                special.expit(special.logit([y, there]).sum(0) - special.logit(fitted))
            )
        is_log = self.fit.model.specification.family.link == "log"
        return y * there / fitted if is_log else y + there - fitted

    def _data(self) -> Chart:
        if not self._is_share:
            return super()._data()
        return family_charts.shares_chart(self._each_predictor(False), self._mean_label)

    def _effects(self) -> Chart:
        model, chart = self.fit.model, self._effects_on(self._mean_label, rows=not self._is_share)
        if not model.posterior.varying:
            return chart
        where = " The mean is that of a typical group" + ", and a new row is in a new one" * (
            not self._is_share
        )
        return replace(chart, caption=f"{chart.caption}{where}.")

    def _lines(self) -> Chart:
        one = self._first_numeric("lines")
        lines, predictors = self._typical_means(one.grid, LINES).T, self.fit.model.design.predictors
        along = self._along(one, True)
        return response_charts.lines_chart(along, lines, None, self._mean_label, len(predictors))

    def _residuals(self) -> Chart:
        chart = diagnostic_charts.residual_chart(
            self.fit.left_out.score, self.fit.left_out.mean, self.response, self.level
        )
        jitter = " Whole numbers are spread at random over their own step of probability."
        return replace(chart, caption=chart.caption + jitter * self.fit.is_discrete)

    def _calibration(self) -> Chart:
        left_out, rows = self.fit.left_out, self.fit.own_rows
        if self.fit.family == "binomial":
            chances, counts = left_out.mean / self._trials, self._trials * rows.precisions
            shares = rows.y / self._trials
            return family_charts.reliability_chart(
                chances, shares, counts, bins(chances, rows=counts.sum()), self.level
            )
        by_third = diagnostic_charts.by_third(left_out.score, left_out.mean)
        return diagnostic_charts.calibration_chart(by_third, self.level)

    def _groups(self) -> Chart:
        varying, panels = self.fit.model.posterior.varying, {}
        for one in varying:
            table = self.fit.groups(one.name, self.level)
            for term in one.terms:
                own = table.xs(term, level="term") if len(one.terms) > 1 else table
                panels[self.labels.get(one.name, one.name), term] = pd.DataFrame(own)
        return family_charts.groups_chart(panels, self.level)

    def predictive(self, row: pd.DataFrame, where: str) -> Chart:
        predictor, rng = self.fit.predictor, stream(self.seed, "predictive")
        weights = predictor.weights_for(None)
        drawn = np.concatenate([predictor.simulate(row, weights, rng) for _ in range(10)])
        if not self.fit.is_discrete:
            return predictive_chart(Sampled(drawn), self.level, self.response, where=where)
        limits = predictor.predict(row, self.level, weights).iloc[0]
        return family_charts.counts_chart(drawn, limits, self.level, self.response, where)
