"""Work out what each of a regression's figures shows, and hand it to the chart builders."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.design.syntax import INTERCEPT, Logarithm
from conjura.display.chart import Chart
from conjura.display.displayed import Charts
from conjura.regression.charts import posterior as posterior_charts
from conjura.regression.charts import response as regression_charts
from conjura.regression.charts.curves import Curve, curve
from conjura.regression.charts.response import Along
from conjura.regression.fitted import FittedModel

_MOST_EFFECTS = 6
LINES = 100
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class FitCharts(ABC):
    fit: FittedModel
    level: float = 0.95
    seed: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)

    def builders(self) -> Charts:
        level, posterior = self.level, self.fit.model.posterior
        return {
            "summary": lambda: posterior_charts.summary_chart(
                posterior.summary(level, hdi=True), level
            ),
            "densities": lambda: posterior_charts.density_chart(posterior, level, self._titles),
            "data": self._data,
            "effects": self._effects,
        }

    def _data(self) -> Chart:
        return regression_charts.data_chart(self._each_predictor(False), self.response)

    def _effects(self) -> Chart:
        return self._effects_on(self.response)

    def _effects_on(self, response: str, *, rows: bool = True) -> Chart:
        """A logged response is drawn in its own units."""
        design, each, average = self.fit.model.design, self._each_predictor(True), "mean"
        if log := Logarithm.of(design.response):
            each, average = [along.unlogged(log) for along in each], "median"
            response = self.labels.get(column := design.response.columns[0], column)
        return regression_charts.effects_chart(
            each, response, self.level, len(design.predictors), rows=rows, average=average
        )

    @property
    def response(self) -> str:
        """The axis label of the response, on the scale on which it is modelled."""
        response = self.fit.model.design.response
        if Logarithm.of(response) and (label := self.labels.get(response.columns[0])):
            return self.labels.get(response.name, f"{label}, as {response.name}")
        return self.labels.get(response.name, response.name)

    @property
    def _titles(self) -> list[str]:
        terms = self.fit.model.posterior.terms
        numbered = enumerate(terms, int(INTERCEPT not in terms))
        return [f"β{str(place).translate(_SUBSCRIPTS)} ({term})" for place, term in numbered]

    @cached_property
    def _curves(self) -> list[Curve]:
        model, rows = self.fit.model, self.fit.own_rows
        columns = model.design.predictors[:_MOST_EFFECTS]
        return [curve(self.fit.predictor, rows, column, self.level) for column in columns]

    @abstractmethod
    def _along(self, one: Curve, is_adjusted: bool) -> Along:
        """If adjusted, the rows are moved to where the other predictors are typical."""

    def _rows_along(self, one: Curve, y: Floats) -> Along:
        rows = self.fit.own_rows
        at = rows.table[one.column]
        observed = pd.Series(y, at.to_numpy(dtype=float) if one.is_numeric else at.array)
        label = self.labels.get(one.column, one.column)
        predictions = one.predictions.set_axis(one.grid[one.column])
        return Along(label, one.is_numeric, observed, predictions)

    def _each_predictor(self, is_adjusted: bool) -> list[Along]:
        return [self._along(one, is_adjusted) for one in self._curves]

    def _first_numeric(self, figure: str) -> Curve:
        for one in self._curves:
            if one.is_numeric:
                return one
        raise ModelError(f"The figure {figure!r} needs a numeric predictor. Leave it out.")

    @abstractmethod
    def predictive(self, row: pd.DataFrame, where: str) -> Chart:
        """The distribution of a new observation in one row, which `where` puts in words."""
