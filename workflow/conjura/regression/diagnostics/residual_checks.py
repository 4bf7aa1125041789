"""Checks of a model against its own rows.

A check fails only if its fault is both beyond chance and large enough to matter, so that a
million rows do not raise an alarm over a trifle.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import listing
from conjura.regression.diagnostics.verdict import ALARM, Verdict, bonferroni
from conjura.regression.gaussian.loo import LeftOut
from conjura.regression.gaussian.posterior import GaussianPosterior
from conjura.regression.rows import Rows

LEAST_RESIDUAL_DF = 5
FITTED = "the fitted value"
THIRDS = ("low", "middling", "high")

_MOST_PREDICTORS = 60
_SMALLEST_GROUP = 5
_COVERAGE_FACTOR = 1.3  # how far the share of misses must be from its promise
_SPREAD_RATIO = 1.25
_HEAVY_KURTOSIS = 3.4
_SERIAL_CORRELATION = 0.1
_NOISY_FIT = 0.2  # a correlation


def thirds(values: Floats) -> Mask:
    """A row for each third by size. Equal values stay together, so their order does not matter."""
    first, second = (len(values) - 1) // 3, (2 * len(values) - 1) // 3
    parted = np.partition(values, second)  # one place at a time is ten times as quick as both
    parted[: second + 1].partition(first)
    low, high, top = parted[first], parted[first : second + 1].max(), parted[second:].max()
    rounding = 1e-9 * (top - parted[: first + 1].min())
    if high >= top - rounding:
        high = values.max(where=values < top - rounding, initial=low)
    is_low, is_high = values <= low + rounding, values > high + rounding
    return np.array([is_low, ~(is_low | is_high), is_high])


@dataclass(frozen=True)
class Residuals:
    posterior: GaussianPosterior
    rows: Rows
    left_out: LeftOut

    @cached_property
    def df(self) -> float:
        """The residual degrees of freedom."""
        return len(self.rows) - float(self.left_out.leverage.sum())

    @cached_property
    def scores(self) -> Floats:
        return self.left_out.score[self.left_out.is_predicted]

    @cached_property
    def weighted(self) -> Floats:
        return (self.rows.y - self.left_out.fitted) * np.sqrt(self.rows.precisions)

    @cached_property
    def fitted_holds_noise(self) -> bool:
        """Under strong shrinkage the residual rises with the fitted value, in a right model too."""
        centred = self.left_out.fitted - self.left_out.fitted.mean()
        centred *= np.sqrt(self.rows.precisions)
        bound = _NOISY_FIT * np.linalg.norm(centred) * np.linalg.norm(self.weighted)
        return bool(
            not self.posterior.coefficient_prior.flat.all() and centred @ self.weighted > bound
        )

    @cached_property
    def directions(self) -> dict[str, Floats]:
        """The numbers along which a fault is sought."""
        table = self.rows.table
        names = self.rows.design.numeric_predictors(table)[:_MOST_PREDICTORS]
        found = {name: table[name].to_numpy(dtype=float) for name in names}
        if not self.fitted_holds_noise:
            found[FITTED] = self.left_out.fitted
        return {
            name: values
            for name, values in found.items()
            if 1e-12 * abs(values[0]) < np.ptp(values) < np.inf
        }

    @cached_property
    def _hat_root(self) -> Floats:
        given = self.posterior.at_median_sigma()
        return np.asarray(
            self.posterior.svd.basis * (given.weights @ given.spreads / given.noise[0])
        )

    def hat_blocks(self, width: int = 0) -> Iterator[tuple[slice, Floats]]:
        """Blocks of the columns of G, where G'G is the hat matrix of the weighted rows."""
        for part, x in self.rows.blocks(width):
            yield part, self.weigh(self._hat_root.T @ x.T, part)

    def weigh(self, columns: Floats, part: slice) -> Floats:
        """Scale a column for each of these rows, in place, by the root of its weight."""
        if self.rows.weights is not None:
            columns *= np.sqrt(self.rows.weights[part])
        return columns

    @cached_property
    def _fitted_thirds(self) -> dict[str, Mask]:
        """Among the rows with a score: all, and each third of the fitted values that has any."""
        masks = thirds(self.left_out.fitted).compress(self.left_out.is_predicted, axis=1)
        found = {name: mask for name, mask in zip(THIRDS, masks, strict=True) if mask.any()}
        return {"all": np.ones(len(self.scores), dtype=bool)} | found

    @property
    def by_third(self) -> dict[str, Floats]:
        """The scores of all rows, and of each third of the fitted values that has any."""
        return {name: self.scores[mask] for name, mask in self._fitted_thirds.items()}

    def _covered(self, level: float) -> Integers:
        """In the order of `by_third`: the rows, and beneath them those within their interval."""
        is_within = self.left_out.is_covered(level)[self.left_out.is_predicted]
        masks = self._fitted_thirds.values()
        return np.array([[np.count_nonzero(m), np.count_nonzero(m & is_within)] for m in masks]).T

    def coverage_by_third(self, level: float) -> pd.DataFrame:
        """How many rows there are, and how many lie in their interval."""
        rows, covered = self._covered(level)
        columns = {"rows": rows, "covered": covered, "coverage": covered / rows}
        return pd.DataFrame(columns, pd.Index(self._fitted_thirds, name="fitted"))

    def coverage(self, level: float) -> Iterator[Verdict]:
        # Rows that share coefficients miss together, so they count for less.
        counts = self._covered(level)
        rows, hits = counts * self.df / len(self.rows)
        too_many = special.betainc(rows - hits, hits + 1, 1 - level)
        too_few = special.betainc(hits, rows - hits + 1, level)
        p_values = 2 * np.fmin(too_many, too_few)
        ratios = (1 - hits / rows) / (1 - level)
        is_off = (ratios > _COVERAGE_FACTOR) | (ratios < 1 / _COVERAGE_FACTOR)
        shares = [f"{100 * one:.1f}%" for one in counts[1] / counts[0]]
        intervals = f"{100 * level:g}% intervals"
        failed = bool(is_off[0] and p_values[0] < ALARM)
        advice = f" The intervals are too {'narrow' if ratios[0] > 1 else 'wide'}." * failed
        finding = f"The {intervals} hold {shares[0]} of rows, each predicted from the others."
        yield Verdict("coverage", not failed, finding + advice, min(p_values[0], 1))
        if len(rows) > 2 and not self.fitted_holds_noise:
            failed = bool((is_off & (3 * p_values < ALARM))[1:].any())
            (share_at, name), *rest = zip(shares[1:], list(self._fitted_thirds)[1:], strict=True)
            others = " and ".join(f"{one} where it is {its_name}" for one, its_name in rest)
            advice = " They cannot be trusted across the whole range." * failed
            finding = (
                f"The {intervals} hold {share_at} of rows where {FITTED} is {name}, "
                f"against {others}.{advice}"
            )
            yield Verdict("coverage_by_fit", not failed, finding, bonferroni(p_values[1:].min(), 3))

    def _by_group(self, amounts: Floats) -> Iterator[tuple[str, Floats, Sequence[str]]]:
        """For each way to group the rows: the total of each row of `amounts` in each group."""
        for name, values in self.directions.items():
            yield name, np.array([amounts @ mask for mask in thirds(values)]).T, THIRDS
        for name in self.rows.design.categories:
            codes, levels = pd.factorize(self.rows.table[name], sort=True)
            totals = np.array([np.bincount(codes, amount) for amount in amounts], dtype=float)
            yield name, totals, [repr(str(level)) for level in levels]

    def spread(self) -> Verdict:
        """An analysis of variance of √|score|, which is nearly normal, over groups of rows."""
        kept, found = self.left_out.is_predicted, []
        sizes = np.where(kept, np.abs(self.left_out.score), 0)
        amounts = np.array([kept, np.sqrt(sizes), sizes])
        for name, (counts, sums, squares), labels in self._by_group(amounts):
            used = np.flatnonzero(counts >= _SMALLEST_GROUP)
            counts, sums, squares = counts[used], sums[used], squares[used]
            if len(used) < 2 or not (within := (squares - sums**2 / counts).sum()) > 0:
                continue
            between = (sums**2 / counts).sum() - sums.sum() ** 2 / counts.sum()
            df = len(used) - 1, counts.sum() - len(used)
            ratio = max(between, 0) / df[0] / (within / df[1]) * self.df / len(self.rows)
            means = np.maximum(squares / counts, 1e-12)
            ends = labels[used[means.argmax()]], labels[used[means.argmin()]]
            found.append((special.fdtrc(*df, ratio), means.max() / means.min(), name, *ends))
        p_value = bonferroni(min((one[0] for one in found), default=1), max(len(found), 1))
        for its_p, ratio, name, wide, narrow in sorted(found, key=lambda one: one[0]):
            if its_p * len(found) < ALARM and ratio > _SPREAD_RATIO:
                finding = (
                    f"The spread is unequal: residuals are {ratio:.1f} times as large where {name} "
                    f"is {wide} as where it is {narrow}. Give weights, or log the response."
                )
                return Verdict("spread", False, finding, p_value)
        return Verdict("spread", True, "The spread of the residuals is about even.", p_value)

    def tails(self) -> Verdict:
        """Bonett and Seier's (2002) test of the ratio of the sd to the mean deviation."""
        centred = self.scores - self.scores.mean()
        kurtosis = 13.29 * math.log(centred.std() / np.abs(centred).mean())
        # The cube root evens out the statistic's skew in small samples.
        z = 9 * (np.cbrt(kurtosis / 3) - 1) * math.sqrt(self.df + 2) / 3.54
        p_value = float(special.ndtr(-z))
        if p_value >= ALARM or kurtosis < _HEAVY_KURTOSIS:
            return Verdict(
                "tails", True, "The residuals' tails are no heavier than normal.", p_value
            )
        far = int((np.abs(self.scores) > 3).sum())
        finding = (
            f"The residuals have heavy tails: {far:,} of {len(centred):,} lie beyond 3 sd, where "
            f"{0.0027 * len(centred):,.1f} would be expected. Extreme values are likelier than the "
            "intervals say; unequal spread has this effect too."
        )
        return Verdict("tails", False, finding, p_value)

    def influence(self) -> Verdict:
        """Rows that move the fit by a posterior sd and are also surprising, or that rule it."""
        kept = self.left_out.is_predicted
        leverage, labels = self.left_out.leverage[kept], self.rows.table.index[kept]
        moves = np.abs(self.scores) * np.sqrt(leverage / np.maximum(1 - leverage, 1e-16))
        # The chance of a false alarm is shared out by leverage, where an outlier does most harm.
        shares = np.maximum(leverage, 1e-300) / max(leverage.sum(), 1e-300)
        p_values = 2 * special.ndtr(-np.abs(self.scores)) / shares
        is_ruling = (leverage > 0.9) & (leverage.mean() < 0.1)
        is_gross = (np.abs(self.scores) > 6) & (p_values < ALARM)
        found = np.flatnonzero(((moves > 1) & (p_values < ALARM)) | is_ruling | is_gross)
        p_value = min(float(p_values.min()), 1.0)
        if not len(found):
            return Verdict("influence", True, "No single row has undue influence.", p_value)
        worst_first = labels[found[np.argsort(-moves[found], kind="stable")]]
        subject = "Row {} is" if len(found) == 1 else "Rows {} are each"
        finding = (
            f"{subject.format(listing(worst_first, 5))} far from the others and influential. Check "
            "for a mistake in the data, and see whether the answer holds without."
        )
        return Verdict("influence", False, finding, p_value)

    def serial_correlation(self) -> Verdict:
        """The residuals' correlation at lag 1, less what fitting alone puts there."""
        overlap, last = 0.0, np.zeros(self._hat_root.shape[1])
        for _, hat in self.hat_blocks():
            overlap += np.vecdot(hat[:, 1:], hat[:, :-1]).sum() + last @ hat[:, 0]
            last = hat[:, -1]
        e = self.weighted
        correlation = e[1:] @ e[:-1] / (e @ e) + overlap / self.df
        p_value = float(2 * special.ndtr(-abs(correlation) * self.df / math.sqrt(len(e))))
        if p_value >= ALARM or abs(correlation) < _SERIAL_CORRELATION:
            return Verdict(
                "serial_correlation", True, "Neighbouring rows look independent.", p_value
            )
        finding = (
            f"In the order of the rows, each residual has a serial correlation of "
            f"{correlation:.2f} with the one before. If that order is only how the file was "
            "sorted, this does no harm. If it follows time or groups, the intervals are wrong: "
            "add the trend or group as a term, or forecast."
        )
        return Verdict("serial_correlation", False, finding, p_value)
