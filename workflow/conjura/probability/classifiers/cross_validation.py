"""How well a classifier does on rows that it was not fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError
from conjura.core.limits import FOLDS, require_count, require_level
from conjura.core.seeds import stream
from conjura.probability.classifiers.classifier import Classifier
from conjura.probability.classifiers.decisions import least_risk
from conjura.probability.classifiers.features import TrainingData

REJECTED = "(rejected)"
_BINS = 10

Fold = tuple[TrainingData, Integers, Floats]
"""What to fit, the rows to predict, and how many times each of those counts."""


@dataclass(frozen=True)
class HeldOut:
    """Predictions, each by a fit that had not seen its row. A counted row may have several."""

    classes: pd.Index
    rows: Integers
    truth: Integers
    counts: Floats
    log_probabilities: Floats
    """(predictions, classes)."""

    def take(self, chosen: Integers | slice) -> "HeldOut":
        parts = (self.rows, self.truth, self.counts, self.log_probabilities)
        return HeldOut(self.classes, *(part[chosen] for part in parts))  # type: ignore[arg-type]

    def _average(self, values: Floats) -> float:
        return float(self.counts @ values / self.counts.sum())

    def scores(self, loss: pd.DataFrame, reject: float | None) -> dict[str, float]:
        """With the accuracy and log loss of knowing only how common each class is."""
        logs, each = self.log_probabilities, np.arange(len(self.truth))
        own, bins = logs[each, self.truth], self._bins()
        costs = loss.to_numpy() if reject is None else np.c_[loss, np.full(len(loss), reject)]
        shares = np.bincount(self.truth, self.counts) / self.counts.sum()
        return {
            "rows": int(self.counts.sum()),
            "accuracy": self._average(logs.argmax(axis=1) == self.truth),
            "log_loss": -self._average(own),
            "brier": self._average(np.exp(2 * logs).sum(axis=1) - 2 * np.exp(own) + 1),
            "calibration_error": float(np.abs(bins[1] - bins[2]).sum() / bins[0].sum()),
            "cost": self._average(costs[self.truth, self._decisions(loss, reject)]),
            "baseline_accuracy": float(shares.max()),
            "baseline_log_loss": float(special.entr(shares).sum()),
        }

    def _bins(self) -> Floats:
        """By bin of probability: the rows, the events predicted, and the events seen."""
        logs = self.log_probabilities
        event = 1 if len(self.classes) == 2 else logs.argmax(axis=1)
        chances = np.exp(logs[np.arange(len(logs)), event])
        bins = np.minimum(chances * _BINS, _BINS - 1).astype(np.intp)
        amounts = (1, chances, self.truth == event)
        return np.array([np.bincount(bins, self.counts * each, _BINS) for each in amounts])

    def calibration(self, level: float = 0.95) -> pd.DataFrame:
        """Predicted and observed shares of the second of two classes, or of the most probable."""
        bins, tail = self._bins(), (1 - require_level(level)) / 2
        rows, predicted, seen = bins[:, bins[0] > 0]
        lower, upper = (
            special.betaincinv(seen + 0.5, rows - seen + 0.5, q) for q in (tail, 1 - tail)
        )
        share = seen / rows
        columns = {"predicted": predicted / rows, "observed": share, "rows": rows.astype(int)}
        limits = {"lower": np.minimum(lower, share), "upper": np.maximum(upper, share)}
        return pd.DataFrame(columns | limits)

    def _decisions(self, loss: pd.DataFrame, reject: float | None) -> Integers:
        return least_risk(np.exp(self.log_probabilities) @ loss.to_numpy(), reject)

    def confusion(self, loss: pd.DataFrame, reject: float | None) -> pd.DataFrame:
        """Rows counted by true class (down) and decision (across)."""
        names = [*loss.columns, *([] if reject is None else [REJECTED])]
        cells = self.truth * len(names) + self._decisions(loss, reject)
        counts = np.bincount(cells, self.counts, len(loss) * len(names)).reshape(len(loss), -1)
        truths, decisions = self.classes.rename("truth"), pd.Index(names, name="decision")
        return pd.DataFrame(counts.astype(int), truths, decisions)


def cross_validate(model: Classifier, data: TrainingData, folds: int, seed: int) -> HeldOut:
    total = len(data.codes) if data.counts is None else int(data.counts.sum())
    if require_count("folds", folds, least=2, most=FOLDS) > total:
        raise DataError(f"folds is {folds}, but there are only {total} rows. Ask for fewer.")
    split = _stratified_folds if data.counts is None else _weighted_folds
    parts = []
    for rest, rows, counts in split(data, folds, stream(seed, "folds")):
        logs = model.trained(rest).posterior(data.features.take(rows), log=True)
        parts.append((rows, data.codes[rows], counts, logs.T))
    return HeldOut(data.classes, *map(np.concatenate, zip(*parts, strict=True)))


def _stratified_folds(
    data: TrainingData, folds: int, generator: np.random.Generator
) -> Iterator[Fold]:
    """Rows are shuffled and dealt class by class, so each fold has its share of each."""
    dealt = np.concatenate([generator.permutation(rows) for rows, _ in data.members()])
    for fold in range(folds):
        rows, codes = np.sort(dealt[fold::folds]), data.codes.copy()
        codes[rows] = -1
        yield replace(data, codes=codes), rows, np.ones(len(rows))


def _weighted_folds(
    data: TrainingData, folds: int, generator: np.random.Generator
) -> Iterator[Fold]:
    """The copies of a counted row fall at random: even shares would make all folds alike."""
    counts = np.asarray(data.counts)
    left = counts.astype(np.int64)
    for fold in range(folds):
        drawn = generator.binomial(left, 1 / (folds - fold))
        left, rows = left - drawn, np.flatnonzero(drawn)
        yield replace(data, counts=counts - drawn), rows, drawn[rows].astype(float)
