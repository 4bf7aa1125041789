"""How well a classifier does on rows that it was not fitted to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from conjura.arrays import Floats, Integers
from conjura.errors import DataError
from conjura.limits import require_count, require_level
from conjura.probability.classifier import Classifier
from conjura.probability.decisions import LossMatrix, decide, loss_matrix
from conjura.probability.features import Features
from conjura.seeds import stream

MOST_FOLDS = 1_000
_BINS = 10


@dataclass(frozen=True)
class HeldOut:
    """Predictions, each by a fit that had not seen its row. A counted row may have several."""

    classes: pd.Index
    rows: Integers
    truth: Integers
    counts: Floats
    log_probabilities: Floats
    """(predictions, classes)."""

    def take(self, chosen: Integers) -> "HeldOut":
        parts = (self.rows, self.truth, self.counts, self.log_probabilities)
        return HeldOut(self.classes, *(part[chosen] for part in parts))  # type: ignore[arg-type]

    def _average(self, values: Floats) -> float:
        return float(self.counts @ values / self.counts.sum())

    def scores(self) -> dict[str, float]:
        """With the accuracy and log loss of knowing only how common each class is."""
        logs, each = self.log_probabilities, np.arange(len(self.truth))
        own, bins = logs[each, self.truth], self._bins()
        shares = np.bincount(self.truth, self.counts) / self.counts.sum()
        return {
            "rows": int(self.counts.sum()),
            "accuracy": self._average(logs.argmax(axis=1) == self.truth),
            "log_loss": -self._average(own),
            "brier": self._average(np.exp(2 * logs).sum(axis=1) - 2 * np.exp(own) + 1),
            "calibration_error": float(np.abs(bins[1] - bins[2]).sum() / bins[0].sum()),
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
        """Predicted beside observed shares: of the second of two classes, or of the most probable."""
        bins, tail = self._bins(), (1 - require_level(level)) / 2
        rows, predicted, seen = bins[:, bins[0] > 0]
        lower, upper = (
            special.betaincinv(seen + 0.5, rows - seen + 0.5, q) for q in (tail, 1 - tail)
        )
        share = seen / rows
        columns = {"predicted": predicted / rows, "observed": share, "rows": rows.astype(int)}
        limits = {"lower": np.minimum(lower, share), "upper": np.maximum(upper, share)}
        return pd.DataFrame(columns | limits)

    def confusion(
        self, loss: LossMatrix | None = None, reject: float | None = None
    ) -> pd.DataFrame:
        """Rows counted by true class (down) and decision (across)."""
        matrix = loss_matrix(loss, self.classes)
        names = [*matrix.columns, *(["(rejected)"] if reject is not None else [])]
        numbered = pd.DataFrame(matrix.to_numpy())
        decided = decide(np.exp(self.log_probabilities), numbered, reject)
        codes = decided.fillna(matrix.shape[1]).to_numpy(dtype=np.intp)
        cells = np.bincount(self.truth * len(names) + codes, self.counts, len(matrix) * len(names))
        counts = cells.reshape(len(matrix), -1).astype(int)
        return pd.DataFrame(counts, self.classes.rename("truth"), pd.Index(names, name="decision"))


def cross_validate(
    model: Classifier,
    data: Features,
    codes: Integers,
    classes: pd.Index,
    counts: Floats | None,
    *,
    folds: int,
    seed: int,
) -> HeldOut:
    """Single rows are dealt to folds class by class; the copies of a counted row fall at random."""
    generator = stream(seed, "folds")
    total = len(codes) if counts is None else int(counts.sum())
    if require_count("folds", folds, least=2, most=MOST_FOLDS) > total:
        raise DataError(f"folds is {folds}, but there are only {total} rows. Ask for fewer.")
    if counts is None:
        shuffled = generator.permutation(total)
        dealt = shuffled[np.argsort(codes[shuffled].astype(np.int8), kind="stable")]
    else:
        undealt = counts.astype(np.int64)
    parts = []
    for fold in range(folds):
        if counts is None:
            rows, kept, rest = np.sort(dealt[fold::folds]), codes.copy(), None
            kept[rows], held = -1, np.ones(len(rows))
        else:
            drawn = generator.binomial(undealt, 1 / (folds - fold))
            undealt -= drawn
            rows, kept, rest = np.flatnonzero(drawn), codes, counts - drawn
            held = drawn[rows].astype(float)
        logs = model.trained(data, kept, classes, rest).posterior(data.take(rows), log=True)
        parts.append((rows, codes[rows], held, logs.T))
    return HeldOut(classes, *map(np.concatenate, zip(*parts, strict=True)))
