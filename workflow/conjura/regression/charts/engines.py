"""The figures that suit a fit's engine."""

from collections.abc import Mapping

from conjura.core.arrays import Floats
from conjura.regression.charts.fit import FitCharts
from conjura.regression.charts.linear import LinearCharts
from conjura.regression.fitted import FittedModel
from conjura.regression.linear.fit import LinearFit


def charts_of(
    fit: FittedModel,
    level: float = 0.95,
    seed: int = 0,
    labels: Mapping[str, str] | None = None,
    ols: Floats | None = None,
) -> FitCharts:
    if isinstance(fit, LinearFit):
        return LinearCharts(fit, level, seed, labels or {}, ols)
    from conjura.regression.charts.generalised import GeneralisedCharts
    from conjura.regression.generalised.fit import GeneralisedFit

    assert isinstance(fit, GeneralisedFit)
    return GeneralisedCharts(fit, level, seed, labels or {})
