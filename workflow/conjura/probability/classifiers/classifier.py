"""What generative classifiers share: P(class | x) ∝ P(class) p(x | class), in log space."""

import copy
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.arrow import accepts_arrow
from conjura.core.errors import DataError, ModelError, warn
from conjura.display.chart import Chart, Heatmap, Panel
from conjura.display.digits import percent
from conjura.display.displayed import Charts, Displayed
from conjura.probability.classifiers.decisions import LossMatrix, decide
from conjura.probability.classifiers.features import (
    Features,
    NewLevels,
    TrainingData,
    as_table,
    blocks,
    read_labelled,
    replay,
    unseen_caveat,
)
from conjura.probability.distributions import plotting
from conjura.probability.distributions.distribution import Continuous, Distribution
from conjura.probability.numerics.sufficient import NormalStatistics, pool

MEAN_PRIOR_SAMPLE_SIZE = 0.01
"""Of each class's mean, in rows: enough to be proper, too little to pull."""
_MOST_CLASSES_DRAWN = 8
_MOST_LEVELS_DRAWN = 6

Predictives = dict[Hashable, list[Distribution] | pd.DataFrame]
"""By predictor: a distribution for each class, or each level's share (down) in each (across)."""


class Classifier(Displayed):
    """Each class has the chance (rows + 1) / (all rows + classes), its Dirichlet predictive."""

    classes: pd.Index
    sizes: Floats
    """The number of rows of each class."""
    categorical: Iterable[Hashable] = ()
    _layout: Features
    is_fitted = False

    def _learn(self, data: TrainingData) -> None:
        raise NotImplementedError

    def _log_likelihood(self, block: Features) -> Floats:
        """(classes, rows)."""
        raise NotImplementedError

    def _predictives(self) -> Predictives:
        raise NotImplementedError

    @accepts_arrow
    def fit(self, table: pd.DataFrame | ArrayLike, labels: Any, weights: Any = None) -> Self:
        """Learn from labelled rows, forgetting any earlier fit.

        Parameters
        ----------
        table : DataFrame or array_like
            A row for each case and a column for each predictor.
        labels : array_like or str
            Each row's class, or the name of that column.
        weights : array_like or str, optional
            How many times each row was seen, or the name of that column.

        Returns
        -------
        self
        """
        data = read_labelled(as_table(table), labels, weights, self.categorical)
        vars(self).update(vars(self.trained(data)))
        return self

    def trained(self, data: TrainingData) -> Self:
        """A fitted copy."""
        fitted = copy.copy(self)
        fitted.classes, fitted._layout = data.classes, data.features.take(np.arange(0))
        sizes = np.bincount(data.codes + 1, data.counts, len(data.classes) + 1)
        fitted.sizes = sizes[1:].astype(float)
        fitted._learn(data)
        fitted.is_fitted = True
        return fitted

    def posterior(self, data: Features, log: bool) -> Floats:
        """(classes, rows): the probability of each class, or its log."""
        limits.require_memory(
            data.rows * len(self.classes), "The probabilities", "Predict fewer rows at a time."
        )
        result = np.empty((len(self.classes), data.rows))
        log_prior = np.log(self.sizes + 1)[:, None]
        for rows in blocks(data.rows, max(len(data.names), len(self.classes))):
            joint = self._log_likelihood(data.take(rows))
            joint += log_prior
            joint -= joint.max(axis=0)
            scaled = np.exp(joint, out=result[:, rows])
            total = scaled.sum(axis=0)
            if log:
                np.subtract(joint, np.log(total), out=scaled)
            else:
                scaled /= total
        return result

    @property
    def predictors(self) -> list[Hashable]:
        self._require_fitted()
        return [*self._layout.names, *self._layout.categories]

    @accepts_arrow
    def predict_proba(self, table: pd.DataFrame | ArrayLike) -> pd.DataFrame:
        """The probability of each class.

        Parameters
        ----------
        table : DataFrame or array_like
            New rows, with the columns that were fitted.

        Returns
        -------
        DataFrame
            A column for each class.
        """
        return self._predict(table, log=False)

    @accepts_arrow
    def predict_log_proba(self, table: pd.DataFrame | ArrayLike) -> pd.DataFrame:
        """The log of `predict_proba`, which keeps the digits of tiny probabilities."""
        return self._predict(table, log=True)

    @accepts_arrow
    def predict(
        self,
        table: pd.DataFrame | ArrayLike,
        loss: LossMatrix | None = None,
        reject: float | None = None,
    ) -> pd.Series:
        """The decision with the least risk for each row.

        Parameters
        ----------
        table : DataFrame or array_like
            New rows, with the columns that were fitted.
        loss, reject : optional
            As for `decide`.

        Returns
        -------
        Series
            Blank where it is cheaper to reject.
        """
        return decide(self.predict_proba(table), loss, reject)

    @accepts_arrow
    def unseen(self, table: pd.DataFrame) -> list[NewLevels]:
        """Each column of new rows that has a level which the fit never saw."""
        self._require_fitted()
        return replay(table, self._layout)[1]

    def predictives(self) -> Predictives:
        """What each class predicts of each column by itself; a constant one is left out."""
        self._require_fitted()
        return self._predictives()

    def summary(self) -> pd.DataFrame:
        """What was learnt of each predictor, with a column for each class."""
        predictives = self.predictives()
        rows: dict[tuple[Hashable, str], ArrayLike] = {("(class)", "rows"): self.sizes}
        for name, each in predictives.items():
            if isinstance(each, pd.DataFrame):
                by_level = zip(each.index, each.to_numpy(), strict=True)
                rows |= {(name, f"P({level})"): shares for level, shares in by_level}
            elif isinstance(each[0], Continuous):
                _, centres, scales = np.array([student.args for student in each]).T
                rows[name, "centre"], rows[name, "scale"] = centres, scales
            else:
                rows[name, "mean"] = [one.mean() for one in each]
        index = pd.MultiIndex.from_tuples(rows, names=["predictor", "quantity"])
        return pd.DataFrame(np.array(list(rows.values())), index, self.classes)

    def _require_fitted(self) -> None:
        if not self.is_fitted:
            raise ModelError(f"This {type(self).__name__} has seen no data. Call fit first.")

    def _predict(self, table: pd.DataFrame | ArrayLike, log: bool) -> pd.DataFrame:
        self._require_fitted()
        frame = as_table(table)
        if not isinstance(table, pd.DataFrame):
            frame = self._named(frame)
        data, unseen = replay(frame, self._layout)
        for column in unseen:
            warn(unseen_caveat(*column))
        result = self.posterior(data, log)
        return pd.DataFrame(result.T, frame.index, self.classes, copy=False)

    def _named(self, unnamed: pd.DataFrame) -> pd.DataFrame:
        """An array's columns are taken in order, so it must have as many as the fit."""
        names = self.predictors
        if unnamed.shape[1] != len(names):
            raise DataError(
                f"table has {unnamed.shape[1]} columns, unlike the one that was fitted."
            )
        return unnamed if self._layout.categories else unnamed.set_axis(names, axis="columns")

    def _overview(self) -> tuple[str, pd.DataFrame]:
        name = type(self).__name__
        if not self.is_fitted:
            return f"{name}, not yet fitted", pd.DataFrame()
        return f"{name}: {len(self.classes)} classes, {self.sizes.sum():,.0f} rows", self.summary()

    def _charts(self) -> Charts:
        return {"predictors": self.predictors_chart}

    def predictors_chart(self) -> Chart:
        """Numbers as a curve for each class; categories as the shares of their commonest levels."""
        if not (predictives := self.predictives()):
            raise ModelError("Every predictor is constant, so there is nothing to draw.")
        names = [str(name) for name in self.classes[:_MOST_CLASSES_DRAWN]]

        def panel(predictor: Hashable, by_class: list[Distribution] | pd.DataFrame) -> Panel:
            if not isinstance(by_class, pd.DataFrame):
                return plotting.overlay(by_class[: len(names)], names, str(predictor))
            commonest = np.sort(np.argsort(-by_class.to_numpy().sum(axis=1))[:_MOST_LEVELS_DRAWN])
            shares = by_class.iloc[commonest, : len(names)]
            cells = [[percent(share, 0) for share in row] for row in shares.to_numpy()]
            mark = Heatmap(list(map(str, shares.index)), names, shares.to_numpy(), cells)
            return Panel([mark], "Class", str(predictor))

        return Chart(
            [panel(*item) for item in islice(predictives.items(), plotting.MOST_PANELS)],
            f"What each class predicts of each column, for up to {plotting.MOST_PANELS} columns "
            f"and {_MOST_CLASSES_DRAWN} classes. A column tells the classes apart where their "
            "predictions differ.",
        )


def pooled_moments(by_class: NormalStatistics) -> tuple[Floats, Floats]:
    """Each column's mean over all rows and variance within classes, on which priors are centred.

    One pseudo-observation with the overall variance keeps it positive when each class is constant.
    """
    whole = pool(by_class)
    within, residual_df = by_class.scatter.sum(axis=0), whole.n - (by_class.n > 0).sum(axis=0)
    return whole.mean, (within + whole.scatter / np.maximum(whole.n, 1)) / (residual_df + 1)
