"""Naive Bayes over measurements, counts and categories, by their posterior predictives."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from conjura import limits
from conjura.arrays import Floats, Integers
from conjura.errors import SettingsError, suggest
from conjura.probability import checks
from conjura.probability.classifier import WORTH_OF_MEAN, Classifier, Members, typical_variance
from conjura.probability.families import NegativeBinomial, StudentT
from conjura.probability.features import Features, is_moderate, require_moderate, stacked
from conjura.probability.gamma import Gamma
from conjura.probability.mixture import standard_log_pdf
from conjura.probability.normal import NormalGamma
from conjura.probability.sample import Sample, summarise


class NaiveBayes(Classifier):
    """Columns are independent within a class, and a blank cell is simply left out.

    A number has a Student t predictive; text, booleans and the columns in `categorical` have a
    Dirichlet one; the columns in `poisson` hold counts, and have a negative binomial one. Each
    prior is centred on what the classes have in common, and is `worth` that many rows.
    """

    def __init__(
        self,
        *,
        categorical: Iterable[Hashable] = (),
        poisson: Iterable[Hashable] = (),
        worth: float = 2,
    ) -> None:
        self.categorical, self.poisson = (
            [names] if isinstance(names, str) else list(names) for names in (categorical, poisson)
        )
        self.worth = checks.positive("worth", worth)

    def _learn(self, data: Features, members: Members) -> None:
        for name in set(self.poisson) - data.measurements.keys():
            hint = suggest(name, data.measurements)
            raise SettingsError(f"poisson names {name!r}, which is no column of numbers. {hint}")
        self._students: dict[Hashable, list[StudentT]] = {}
        self._counts: dict[Hashable, list[NegativeBinomial]] = {}
        for name, column in data.measurements.items():
            samples = _by_class(name, column, members)
            mean, variance = typical_variance(samples)
            if name in self.poisson:
                _require_counts(name, column)
            if not variance:
                continue  # a constant or blank column says nothing of the class
            if name in self.poisson:
                rates = (Gamma(self.worth * mean + s.n * s.mean, self.worth + s.n) for s in samples)
                self._counts[name] = [rate.predictive() for rate in rates]  # type: ignore[misc]
            else:
                prior = NormalGamma(mean, WORTH_OF_MEAN, self.worth / 2, self.worth / 2 * variance)
                self._students[name] = [prior.given(sample).predictive() for sample in samples]
        self._log_shares = {
            name: self._learn_category(name, codes, len(data.levels[name]), members)
            for name, codes in data.categories.items()
        }
        parameters = np.array([[t.args for t in row] for row in self._students.values()])
        df, self._centres, scales = parameters.reshape(-1, len(members), 3).T
        self._powers, self._shrinks = -(df + 1) / 2, 1 / (scales * np.sqrt(df))
        peaks = [float(standard_log_pdf(np.zeros(()), each)) for each in df.ravel()]
        self._log_peaks = np.reshape(peaks, df.shape) - np.log(scales)

    def _learn_category(
        self, name: Hashable, codes: Integers, levels: int, members: Members
    ) -> Floats:
        """(classes, levels + 1): the last column, for a blank, is 0."""
        limits.require_memory(4 * levels * len(members), f"Column {name!r}", "Is it an identifier?")
        counts = np.array([np.bincount(codes[at] + 1, n, levels + 1)[1:] for at, n in members])
        common = counts.sum(axis=0) + 1
        alpha = counts + self.worth * common / common.sum()
        shares = alpha / alpha.sum(axis=1, keepdims=True)
        # A level that no class has shown would favour the smallest class.
        logs = np.where(counts.any(axis=0), np.log(shares), 0)
        return np.column_stack([logs, np.zeros(len(members))])

    def _log_likelihood(self, block: Features) -> Floats:
        total = np.zeros((len(self.classes), block.rows))
        if self._students:
            used = {name: block.measurements[name] for name in self._students}
            self._add_students(total, *stacked(replace(block, measurements=used)))
        for name, predictives in self._counts.items():
            values, places = np.unique(block.measurements[name], return_inverse=True)
            _require_counts(name, values)
            total += np.nan_to_num([one.logpmf(values) for one in predictives])[:, places]
        for name, logs in self._log_shares.items():
            total += logs.take(block.categories[name], axis=1)
        return total

    def _add_students(self, total: Floats, x: Floats, has_blanks: bool) -> None:
        blank = np.isnan(x) if has_blanks else None
        total += self._log_peaks.sum(axis=1)[:, None] if blank is None else self._log_peaks @ ~blank
        z = np.empty_like(x)
        for k, powers in enumerate(self._powers):
            np.subtract(x, self._centres[k, :, None], out=z)
            z *= self._shrinks[k, :, None]
            z *= z
            if blank is not None:
                np.fmax(z, 0, out=z)
            z += 1
            total[k] += powers @ np.log(z, out=z)

    def summary(self) -> pd.DataFrame:
        rows: dict[tuple[Hashable, Hashable], object] = {("(class)", "rows"): self.sizes}
        for name, students in self._students.items():
            rows[name, "centre"] = [one.loc for one in students]
            rows[name, "scale"] = [one.scale for one in students]
        for name, predictives in self._counts.items():
            rows[name, "mean"] = [one.mean() for one in predictives]
        for name, levels in (self._layout.levels if self._layout else {}).items():
            for level, logs in zip(levels, self._log_shares[name].T, strict=False):
                if len(levels) == 1 or logs.any():
                    rows[name, f"P({level})"] = np.exp(logs)
        index = pd.MultiIndex.from_tuples(rows, names=["predictor", "quantity"])
        return pd.DataFrame(list(rows.values()), index, self.classes)


def _by_class(name: Hashable, column: Floats, members: Members) -> list[Sample]:
    samples = []
    for rows, counts in members:
        values = column[rows]
        if not is_moderate(values):
            require_moderate([name], values[None])
            seen = ~np.isnan(values)
            values, counts = values[seen], None if counts is None else counts[seen]
        samples.append(summarise(values, counts))
    return samples


def _require_counts(name: Hashable, values: Floats) -> None:
    known = np.where(np.isnan(values), 0, values)
    checks.whole_numbers(f"Column {name!r}", known)
