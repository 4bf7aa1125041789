"""`classify`: a classifier with the cross-validation that says how far to trust it."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.settings import parse
from conjura.display.chart import Chart
from conjura.display.displayed import Charts, Displayed
from conjura.foundations.classification import charts
from conjura.foundations.classification.settings import ClassifierSettings
from conjura.foundations.classification.validation import CrossValidatedClassifier
from conjura.probability.classifiers.decisions import LossMatrix
from conjura.probability.classifiers.naive_bayes import NaiveBayes


@accepts_arrow
def classify(
    table: pd.DataFrame,
    value: str,
    *,
    predictors: Sequence[str] | None = None,
    model: Literal["naive_bayes", "gaussian"] = "naive_bayes",
    categorical: Sequence[str] = (),
    poisson: Sequence[str] = (),
    power: float | None = None,
    weights: str | None = None,
    folds: int = 10,
    reject: float | None = None,
    loss: LossMatrix | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> "Classification":
    """Fit a classifier, and score it by cross-validation.

    Parameters
    ----------
    table : DataFrame
        A row for each case.
    value : str
        The column of classes.
    predictors : list of str, optional
        The columns to predict from; by default all the others.
    model : {"naive_bayes", "gaussian"}, default "naive_bayes"
        Naive Bayes takes any columns and blanks; "gaussian" learns correlations between numbers.
    categorical, poisson : list of str, optional
        For naive Bayes: columns of numbers that are codes of categories, and columns of counts.
    power : float, optional
        The exponent on naive Bayes' likelihood. 1 is the textbook rule; by default it is learnt.
    weights : str, optional
        A column with the number of times that each row was seen.
    folds : int, default 10
        The number of parts in cross-validation.
    reject : float, optional
        The cost of declining to decide.
    loss : mapping, DataFrame or array_like, optional
        `{truth: {decision: cost}}`, in which any other mistake costs 1; or a matrix with a row for
        each true class and a column for each decision.
    level : float, default 0.95
        The probability of the intervals in `calibration()`.
    seed : int, default 0
        The seed of the split into folds.

    Returns
    -------
    Classification
        With `summary`, `confusion`, `calibration`, `predict`, `predict_proba` and `plot`.

    Examples
    --------
    >>> import pandas as pd
    >>> import conjura as cj
    >>> table = pd.DataFrame({"size": [1, 2, 3, 7, 8, 9], "kind": list("aaabbb")})
    >>> cj.classify(table, "kind", folds=3).summary()["accuracy"].item()
    1.0
    """
    given = {key: x for key, x in locals().items() if key in ClassifierSettings.model_fields}
    return Classification(table, parse(ClassifierSettings, given), loss, level, seed)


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
