"""The result of leave-one-out cross-validation."""

from dataclasses import dataclass

import pandas as pd

from conjura.display.digits import count
from conjura.display.displayed import Charts, Displayed
from conjura.regression.charts.loo import leverage_chart, prediction_chart


@dataclass(frozen=True, repr=False)
class Loo(Displayed):
    """Each row predicted from all the others, on the scale of the model's response."""

    elpd: float
    """The sum of the rows' log predictive densities; higher is better."""
    se: float
    """Its standard error."""
    rmse: float
    coverage: float
    """The share of rows within their predictive interval."""
    pointwise: pd.DataFrame
    """observed, mean, log_density, score (a normal deviate) and leverage, by row; and pareto_k,
    where importance sampling was needed."""
    notes: list[str]

    def _overview(self) -> tuple[str, pd.DataFrame]:
        scores = {name: getattr(self, name) for name in ("elpd", "se", "rmse", "coverage")}
        heading = f"Leave-one-out on {count(self.pointwise['mean'].count(), 'row')}"
        return "\n".join([heading, *self.notes]), pd.DataFrame([scores], ["all"])

    def _charts(self) -> Charts:
        return {
            "predictions": lambda: prediction_chart(self.pointwise),
            "leverage": lambda: leverage_chart(self.pointwise),
        }
