"""`classify`: a classifier with the cross-validation that says how far to trust it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.columns import require_columns
from conjura.core.errors import DataError
from conjura.core.limits import require_count, require_level
from conjura.core.settings import parse
from conjura.display.chart import Chart
from conjura.display.displayed import Charts, Displayed
from conjura.foundations.classification import charts
from conjura.foundations.classification.settings import Classifying
from conjura.probability.classifiers.classifier import Classifier
from conjura.probability.classifiers.cross_validation import HeldOut, cross_validate
from conjura.probability.classifiers.decisions import LossMatrix, loss_matrix, risks
from conjura.probability.classifiers.features import read_labelled
from conjura.probability.classifiers.gaussian_classifier import GaussianClassifier
from conjura.probability.classifiers.naive_bayes import NaiveBayes

_GRID = 160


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
        table, parse(Classifying, {"value": value, **settings}), loss, level, seed
    )


class Classification(Displayed):
    """`model` is fitted to all rows. Every score comes from rows that its fit had not seen."""

    def __init__(
        self,
        table: pd.DataFrame,
        settings: Classifying,
        loss: LossMatrix | None,
        level: float,
        seed: int,
    ) -> None:
        self.settings, self.level = settings, require_level(level)
        self._seed = require_count("seed", seed, least=0)
        spent = [settings.value, *filter(None, [settings.weights])]
        require_columns(table, [*spent, *(settings.predictors or [])])
        self._table = table.copy(deep=False)
        used = (
            table[[*dict.fromkeys(settings.predictors), *spent]]
            if settings.predictors
            else self._table
        )
        self._data = read_labelled(used, settings.value, settings.weights, settings.categorical)
        self.model = self._unfitted(settings.categorical, settings.poisson).trained(self._data)
        self.loss = loss_matrix(loss, self.model.classes)

    def _unfitted(self, categorical: Sequence[str] = (), poisson: Sequence[str] = ()) -> Classifier:
        if self.settings.model == "gaussian":
            return GaussianClassifier()
        return NaiveBayes(categorical=categorical, poisson=poisson, power=self.settings.power)

    @cached_property
    def held_out(self) -> HeldOut:
        return cross_validate(self.model, self._data, self.settings.folds, self._seed)

    def summary(self) -> pd.DataFrame:
        """One row: accuracy, log loss, Brier score, calibration error and the decisions' cost."""
        return pd.DataFrame([self.held_out.scores(self.loss, self.settings.reject)], ["all"])

    def confusion(self) -> pd.DataFrame:
        return self.held_out.confusion(self.loss, self.settings.reject)

    def calibration(self) -> pd.DataFrame:
        return self.held_out.calibration(self.level)

    def predict_proba(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.model.predict_proba(table)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """The decision with the least risk; blank where it is cheaper to reject."""
        return self.model.predict(table, self.loss, self.settings.reject)

    def boundary_chart(self, plane: Sequence[Any], labels: Mapping[str, str]) -> Chart:
        """The boundaries of the same kind of classifier, fitted to two columns alone."""
        require_columns(self._table, plane)
        pair = read_labelled(self._table[list(plane)], self._data.codes, self._data.counts, [])
        x = pair.features.measurements
        if len(x) < 2 or not (np.fmax.reduce(x, axis=1) > np.fmin.reduce(x, axis=1)).all():
            raise DataError("A boundary is drawn in the plane of two columns of numbers that vary.")
        low, high = np.nanmin(x, axis=1), np.nanmax(x, axis=1)
        axes = np.linspace(low - (high - low) / 20, high + (high - low) / 20, _GRID).T
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        chances = self._unfitted().trained(pair).predict_proba(grid).to_numpy()
        plain, costly = (
            risks(chances, loss).to_numpy().reshape(_GRID, _GRID, -1)
            for loss in (None, self.loss.to_numpy())
        )
        points = {
            str(name): x[:, self._data.codes == k] for k, name in enumerate(self.model.classes)
        }
        names = [labels.get(name, str(name)) for name in (*plane, self.settings.value)]
        return charts.boundary_chart(
            points, axes, plain, costly, self.loss, self.settings.reject, names
        )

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
            "boundary": lambda: self.boundary_chart(self._data.features.names[:2], {}),
            "predictors": self.model.predictors_chart,
        }
