"""`classify`: a classifier with the cross-validation that says how far to trust it."""

from typing import Any

import pandas as pd

from conjura.core.settings import parse
from conjura.display.chart import Chart
from conjura.display.displayed import Charts, Displayed
from conjura.foundations.classification import charts
from conjura.foundations.classification.settings import ClassifierSettings
from conjura.foundations.classification.validation import CrossValidatedClassifier
from conjura.probability.classifiers.decisions import LossMatrix
from conjura.probability.classifiers.naive_bayes import NaiveBayes


def classify(
    table: pd.DataFrame,
    value: str,
    *,
    loss: LossMatrix | None = None,
    level: float = 0.95,
    seed: int = 0,
    **settings: Any,
) -> "Classification":
    """Fit a classifier of the column `value`.

    `settings` are those of a classification study: `predictors`, `model`, `categorical`,
    `poisson`, `power`, `weights`, `folds` and `reject`.
    """
    return Classification(
        table, parse(ClassifierSettings, {"value": value, **settings}), loss, level, seed
    )


class Classification(CrossValidatedClassifier, Displayed):
    """What `classify` returns: the fitted `model`, its scores, and their charts."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        name = "Naive Bayes" if isinstance(self.model, NaiveBayes) else "Gaussian classifier"
        heading = (
            f"{name} of {self.settings.value!r}, by {self.settings.folds}-fold cross-validation"
        )
        return heading, self.summary()

    def _charts(self) -> Charts:
        return {
            "confusion": lambda: charts.confusion_chart(self.confusion(), self.settings.value),
            "calibration": lambda: charts.calibration_chart(
                self.calibration(), self.model.classes, self.level
            ),
            "boundary": self._boundary_chart,
            "predictors": self.model.predictors_chart,
        }

    def _boundary_chart(self) -> Chart:
        plane = self._data.features.names[:2]
        labels = [str(name) for name in (*plane, self.settings.value)]
        return charts.boundary_chart(self.boundary(plane), self.loss, labels)
