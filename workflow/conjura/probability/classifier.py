"""What generative classifiers share: P(class | x) ∝ P(class) p(x | class), in log space."""

import copy
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura import limits
from conjura.arrays import Floats, Integers
from conjura.errors import ModelError
from conjura.probability import checks, features
from conjura.probability.decisions import LossMatrix, decide
from conjura.probability.features import Features
from conjura.probability.sample import Sample

WORTH_OF_MEAN = 0.01
"""Of the prior on each class's mean, in rows: enough to be proper, too little to pull."""
_BLOCK_CELLS = 1 << 16  # a block and its scratch stay in the processor's cache

Members = list[tuple[Integers, Floats | None]]
"""For each class, its rows and how many times each was seen (None for once)."""


class Classifier:
    """Each class has the chance (rows + 1) / (all rows + classes), its Dirichlet predictive."""

    classes: pd.Index
    sizes: Floats
    """The number of rows of each class."""
    categorical: Iterable[Hashable] = ()
    _layout: Features | None = None

    def _learn(self, data: Features, members: Members) -> None:
        raise NotImplementedError

    def _log_likelihood(self, block: Features) -> Floats:
        """(classes, rows)."""
        raise NotImplementedError

    def summary(self) -> pd.DataFrame:
        """What was learnt of each predictor, with a column for each class."""
        raise NotImplementedError

    def fit(
        self, table: pd.DataFrame | ArrayLike, labels: Any, weights: ArrayLike | None = None
    ) -> Self:
        """`labels` holds each row's class, or names that column. `weights` count repeated rows."""
        data, codes, classes, counts = self.read(table, labels, weights)
        vars(self).update(vars(self.trained(data, codes, classes, counts)))
        return self

    def read(
        self, table: pd.DataFrame | ArrayLike, labels: Any, weights: ArrayLike | None
    ) -> tuple[Features, Integers, pd.Index, Floats | None]:
        """The arguments of `fit` as those of `trained`, so that many fits can share one reading."""
        frame, counts = features.as_table(table), None
        if weights is not None:
            counts = checks.whole_numbers("weights", features.beside("weights", frame, weights))
        predictors, codes, classes = features.split_labels(frame, labels)
        return features.learn_features(predictors, self.categorical), codes, classes, counts

    def trained(
        self, data: Features, codes: Integers, classes: pd.Index, counts: Floats | None
    ) -> Self:
        """A fitted copy. A row whose code is −1 is left out."""
        fitted, members = copy.copy(self), []
        order = np.argsort(codes.astype(np.int8), kind="stable")
        ends = np.cumsum(np.bincount(codes + 1, minlength=len(classes) + 1))
        for rows in np.split(order, ends[:-1])[1:]:
            members.append((rows, None if counts is None else counts[rows]))
        fitted.classes, fitted._layout = classes, data.take(np.arange(0))
        fitted.sizes = np.array([len(at) if n is None else n.sum() for at, n in members], float)
        fitted._learn(data, members)
        return fitted

    def posterior(self, data: Features, log: bool) -> Floats:
        """(classes, rows): the probability of each class, or its log."""
        limits.require_memory(
            data.rows * len(self.classes), "The probabilities", "Predict fewer rows at a time."
        )
        result = np.empty((len(self.classes), data.rows))
        log_prior = np.log(self.sizes + 1)[:, None]
        step = max(1024, _BLOCK_CELLS // max(len(data.measurements), len(self.classes), 4))
        for start in range(0, data.rows, step):
            rows = slice(start, start + step)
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

    def predict_proba(self, table: pd.DataFrame | ArrayLike) -> pd.DataFrame:
        """The probability of each class, in a column of its name."""
        return self._predict(table, log=False)

    def predict_log_proba(self, table: pd.DataFrame | ArrayLike) -> pd.DataFrame:
        return self._predict(table, log=True)

    def predict(
        self,
        table: pd.DataFrame | ArrayLike,
        loss: LossMatrix | None = None,
        reject: float | None = None,
    ) -> pd.Series:
        """The decision with the least risk for each row, as by `decide`."""
        return decide(self.predict_proba(table), loss, reject)

    def _predict(self, table: pd.DataFrame | ArrayLike, log: bool) -> pd.DataFrame:
        if self._layout is None:
            raise ModelError(f"This {type(self).__name__} has seen no data. Call fit first.")
        frame = features.as_table(table)
        result = self.posterior(features.replay_features(frame, self._layout), log)
        return pd.DataFrame(result.T, frame.index, self.classes, copy=False)

    def _heading(self) -> str:
        if self._layout is None:
            return f"{type(self).__name__}, not yet fitted"
        return f"{type(self).__name__}: {len(self.classes)} classes, {self.sizes.sum():,.0f} rows"

    def __repr__(self) -> str:
        return self._heading() + ("" if self._layout is None else f"\n{self.summary()}")

    def _repr_html_(self) -> str:
        table = "" if self._layout is None else self.summary().to_html(max_rows=40, border=0)
        return f"<p>{self._heading()}</p>{table}"


def typical_variance(samples: list[Sample]) -> tuple[Any, Any]:
    """The mean of all rows, and the (co)variance within classes, on which priors are centred.

    One imagined row with the overall variance keeps it positive when each class is constant.
    """
    whole = sum(samples[1:], samples[0])
    within = sum(sample.scatter for sample in samples)
    spare = whole.n - sum(sample.n > 0 for sample in samples)
    return whole.mean, (within + whole.scatter / max(whole.n, 1)) / (spare + 1)
