"""A classifier with the cross-validation that says how far to trust it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator

from conjura.core.arrays import Floats
from conjura.core.arrow import accepts_arrow
from conjura.core.columns import require_columns
from conjura.core.errors import DataError
from conjura.core.limits import require_count, require_level
from conjura.foundations.classification.settings import ClassifierSettings
from conjura.probability.classifiers.classifier import Classifier
from conjura.probability.classifiers.cross_validation import HeldOut, cross_validate
from conjura.probability.classifiers.decisions import LossMatrix, loss_matrix, risks
from conjura.probability.classifiers.features import read_labelled
from conjura.probability.classifiers.gaussian_classifier import GaussianClassifier
from conjura.probability.classifiers.naive_bayes import NaiveBayes

_GRID = 160


class CrossValidatedClassifier:
    """`model` is fitted to all rows. Every score comes from rows that its fit had not seen."""

    def __init__(
        self,
        table: pd.DataFrame,
        settings: ClassifierSettings,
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
        """The cross-validated scores.

        Returns
        -------
        DataFrame
            One row: accuracy, log loss, Brier score, calibration error, the decisions' average
            cost, and the accuracy and log loss of knowing only how common each class is.
        """
        return pd.DataFrame([self.held_out.scores(self.loss, self.settings.reject)], ["all"])

    def confusion(self) -> pd.DataFrame:
        """The confusion matrix of the held-out rows.

        Returns
        -------
        DataFrame
            Counts by true class (down) and decision (across).
        """
        return self.held_out.confusion(self.loss, self.settings.reject)

    def calibration(self) -> pd.DataFrame:
        """How often the held-out predictions came true, in ten bins of probability.

        Returns
        -------
        DataFrame
            The predicted and observed shares of the second of two classes, or of the most probable
            of more; the rows in the bin; and Jeffreys' interval for the observed share.
        """
        return self.held_out.calibration(self.level)

    @accepts_arrow
    def predict_proba(self, table: pd.DataFrame) -> pd.DataFrame:
        """The probability of each class.

        Parameters
        ----------
        table : DataFrame
            New rows, with the columns that were fitted.

        Returns
        -------
        DataFrame
            A column for each class.
        """
        return self.model.predict_proba(table)

    @accepts_arrow
    def predict(self, table: pd.DataFrame) -> pd.Series:
        """The decision with the least risk for each row.

        Parameters
        ----------
        table : DataFrame
            New rows, with the columns that were fitted.

        Returns
        -------
        Series
            Blank where it is cheaper to reject.
        """
        return self.model.predict(table, self.loss, self.settings.reject)

    def boundary(self, plane: Sequence[Any]) -> dict[str, Any]:
        """The decision boundaries of the same kind of classifier, fitted to two columns alone."""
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
        classes = enumerate(self.model.classes)
        found = {
            "points": [(str(name), x[:, self._data.codes == k]) for k, name in classes],
            "limits": axes[:, [0, -1]].tolist(),
            "fewest_errors": _borders(axes, plain),
        }
        if not np.array_equal(plain, costly):
            found["least_loss"] = _borders(axes, costly)
            found["moved"] = (plain.argmin(axis=-1) != costly.argmin(axis=-1)).mean()
        if self.settings.reject is not None:
            found["rejected"] = _contours(axes, costly.min(axis=-1) - self.settings.reject)
        return found


def _contours(axes: Floats, heights: Floats) -> list[Floats]:
    return contour_generator(axes[0], axes[1], heights).lines(0)  # type: ignore[return-value]


def _borders(axes: Floats, risks: Floats) -> list[Floats]:
    """Where one decision stops being the best. The last has no border that another lacks."""
    leads = (
        risks[..., k] - np.delete(risks, k, axis=-1).min(axis=-1)
        for k in range(risks.shape[-1] - 1)
    )
    return [piece for lead in leads for piece in _contours(axes, lead)]
