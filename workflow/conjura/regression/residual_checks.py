"""Checks of a model against its own rows.

A check fails only if its fault is both beyond chance and large enough to matter, so that a
million rows do not raise an alarm over a trifle.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from conjura.arrays import Floats, Integers
from conjura.errors import listing
from conjura.probability.mixture import standard_cdf
from conjura.regression.loo import LeftOut
from conjura.regression.posterior import Posterior
from conjura.regression.rows import Rows
from conjura.regression.verdict import ALARM, Verdict, among

FEWEST_SPARE_ROWS = 5
FITTED = "the fitted value"
THIRDS = ("low", "middling", "high")

_MOST_PREDICTORS = 60
_SMALLEST_GROUP = 5
_COVERAGE_FACTOR = 1.3  # how far the share of misses must be from its promise
_CURVED_SHARE = 0.01  # of the residual variance
_SPREAD_RATIO = 1.25
_HEAVY_KURTOSIS = 3.4
_SERIAL_CORRELATION = 0.1
_NOISY_FIT = 0.2  # a correlation


def thirds(values: Floats) -> Integers:
    """0, 1 or 2 by size. Equal values stay together, so the order of the rows does not matter."""
    ordered = np.sort(values)
    rounding = 1e-9 * (ordered[-1] - ordered[0])
    low, high = ordered[[(len(values) - 1) // 3, (2 * len(values) - 1) // 3]]
    below_top = ordered[max(int(np.searchsorted(ordered, ordered[-1] - rounding)) - 1, 0)]
    high = max(low, min(high, below_top))
    return np.asarray(np.add(values > low + rounding, values > high + rounding, dtype=np.intp))


@dataclass(frozen=True)
class Residuals:
    posterior: Posterior
    rows: Rows
    left_out: LeftOut

    @cached_property
    def spare(self) -> float:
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
        return bool(not self.posterior.belief.flat.all() and centred @ self.weighted > bound)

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
    def hat_root(self) -> Floats:
        """A with A A' = cov(β) / σ², so that the hat matrix is (X A)(X A)' in weighted rows."""
        given = self.posterior.at_median_sigma()
        return np.asarray(
            self.posterior.spectrum.basis * (given.weights @ given.spreads / given.noise[0])
        )

    @cached_property
    def by_third(self) -> dict[str, Floats]:
        """The scores of all rows, and of each third of the fitted values that has any."""
        groups = thirds(self.left_out.fitted)[self.left_out.is_predicted]
        parts = {name: self.scores[groups == place] for place, name in enumerate(THIRDS)}
        return {"all": self.scores} | {name: part for name, part in parts.items() if len(part)}

    def coverage_by_third(self, level: float) -> pd.DataFrame:
        """How many rows there are, and how many lie in their interval."""
        limit = special.ndtri((1 + level) / 2)
        counts = [
            (len(part), int((np.abs(part) <= limit).sum())) for part in self.by_third.values()
        ]
        table = pd.DataFrame(counts, pd.Index(self.by_third, name="fitted"), ["rows", "covered"])
        return table.assign(coverage=table["covered"] / table["rows"])

    def coverage(self, level: float) -> Iterator[Verdict]:
        table, share = self.coverage_by_third(level), self.spare / len(self.rows)
        # Rows that share coefficients miss together, so they count for less.
        rows, hits = (share * table[key].to_numpy() for key in ("rows", "covered"))
        too_many = special.betainc(rows - hits, hits + 1, 1 - level)
        too_few = special.betainc(hits, rows - hits + 1, level)
        p_values = 2 * np.fmin(too_many, too_few)
        ratios = (1 - hits / rows) / (1 - level)
        is_off = (ratios > _COVERAGE_FACTOR) | (ratios < 1 / _COVERAGE_FACTOR)
        shares = [f"{100 * one:.1f}%" for one in table["coverage"]]
        intervals = f"{100 * level:g}% intervals"
        failed = bool(is_off[0] and p_values[0] < ALARM)
        advice = f" The intervals are too {'narrow' if ratios[0] > 1 else 'wide'}." * failed
        finding = f"The {intervals} hold {shares[0]} of rows, each predicted from the others."
        yield Verdict("coverage", not failed, finding + advice, min(p_values[0], 1))
        if len(table) > 2 and not self.fitted_holds_noise:
            failed = bool((is_off & (3 * p_values < ALARM))[1:].any())
            (share_at, name), *rest = zip(shares[1:], table.index[1:], strict=True)
            others = " and ".join(f"{one} where it is {its_name}" for one, its_name in rest)
            advice = " They cannot be trusted across the whole range." * failed
            finding = (
                f"The {intervals} hold {share_at} of rows where {FITTED} is {name}, "
                f"against {others}.{advice}"
            )
            yield Verdict("coverage_by_fit", not failed, finding, among(p_values[1:].min(), 3))

    def curvature(self) -> Verdict:
        """Would the square or cube of a predictor, or of the fitted value, earn a place?"""
        names = list(self.directions)
        if not names:
            return Verdict("curvature", True, "There is no predictor to curve along.")
        centres = [values.mean() for values in self.directions.values()]
        spreads = [values.std() for values in self.directions.values()]
        roots, residuals = np.sqrt(self.rows.precisions), self.weighted

        def blocks() -> Iterator[tuple[Floats, Floats, Floats]]:
            for part, x in self.rows.blocks(4 * len(names)):
                columns = np.array([values[part] for values in self.directions.values()]).T
                unit, root = (columns - centres) / spreads, roots[part, None]
                squares = unit * unit * root
                yield (
                    (x * root) @ self.hat_root,
                    np.hstack([squares, squares * unit]),
                    residuals[part],
                )

        shadow, lengths, scores = np.zeros(()), np.zeros(()), np.zeros(())
        for hat, added, e in blocks():
            shadow, scores = shadow + hat.T @ added, scores + e @ added
            lengths = lengths + np.einsum("ij,ij->j", added, added)
        information = lengths - np.square(shadow).sum(axis=0)
        is_new = information > 1e-9 * lengths
        slopes = np.where(is_new, scores, 0) / np.where(is_new, information, 1)
        # Unequal spread must not pass for a curve, so the larger of two variances is used.
        robust = 0.0
        for hat, added, e in blocks():
            apart = added - (shadow.T @ hat.T).T  # in the memory order of `added`
            apart *= e[:, None] - slopes * apart
            robust += np.einsum("ij,ij->j", apart, apart)
        total, explained = residuals @ residuals, slopes * scores
        # Shrunken residuals are no projection, so what a curve explains cannot be taken from them.
        is_shrunk = len(self.rows) - self.spare < len(self.posterior.terms) - 1
        df = self.spare - 1
        classical = (
            np.maximum(total - explained * (not is_shrunk), 1e-16 * total) / df * information
        )
        t = np.where(is_new, np.abs(scores), 0) / np.sqrt(
            np.where(is_new, np.maximum(classical, robust), 1)
        )
        # With one predictor the fitted value ties with it, and the predictor is the better name.
        worst = int(np.argmax(t >= t.max() * (1 - 1e-6)))
        p_value = among(2 * float(standard_cdf(-t[worst], df)), max(int(is_new.sum()), 1))
        share, name = min(explained[worst] / total, 1), names[worst % len(names)]
        if p_value >= ALARM or share < _CURVED_SHARE:
            return Verdict(
                "curvature", True, "The residuals show no curvature that matters.", p_value
            )
        remedy = "an interaction" if name == FITTED else f"a power or a spline of {name}"
        finding = (
            f"The residuals curve with {name}: a curve would explain {100 * share:.0f}% of what "
            f"the model leaves. Try {remedy}, or a transformed response."
        )
        return Verdict("curvature", False, finding, p_value)

    def _groupings(self) -> Iterator[tuple[str, Integers, list[str]]]:
        for name, values in self.directions.items():
            yield name, thirds(values), list(THIRDS)
        for name in self.rows.design.categories:
            codes, levels = pd.factorize(self.rows.table[name], sort=True)
            yield name, codes, [repr(str(level)) for level in levels]

    def spread(self) -> Verdict:
        """An analysis of variance of √|score|, which is nearly normal, over groups of rows."""
        kept, sizes, found = self.left_out.is_predicted, np.abs(self.scores), []
        roots = np.sqrt(sizes)
        for name, codes, labels in self._groupings():
            groups = codes if len(sizes) == len(codes) else codes[kept]
            counts, sums, squares = (np.bincount(groups, w) for w in (None, roots, sizes))
            used = np.flatnonzero(counts >= _SMALLEST_GROUP)
            counts, sums, squares = counts[used], sums[used], squares[used]
            if len(used) < 2 or not (within := (squares - sums**2 / counts).sum()) > 0:
                continue
            between = (sums**2 / counts).sum() - sums.sum() ** 2 / counts.sum()
            df = len(used) - 1, counts.sum() - len(used)
            ratio = max(between, 0) / df[0] / (within / df[1]) * self.spare / len(self.rows)
            means = np.maximum(squares / counts, 1e-12)
            ends = labels[used[means.argmax()]], labels[used[means.argmin()]]
            found.append((special.fdtrc(*df, ratio), means.max() / means.min(), name, *ends))
        p_value = among(min((one[0] for one in found), default=1), max(len(found), 1))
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
        z = 9 * (np.cbrt(kurtosis / 3) - 1) * math.sqrt(self.spare + 2) / 3.54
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
        moves = np.abs(self.scores) * np.sqrt(leverage / (1 - leverage))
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
        roots, overlap, last = np.sqrt(self.rows.precisions), 0.0, np.zeros(len(self.hat_root))
        for part, x in self.rows.blocks():
            hat = (x * roots[part, None]) @ self.hat_root
            overlap, last = overlap + np.vdot(hat[1:], hat[:-1]) + last @ hat[0], hat[-1]
        e = self.weighted
        correlation = e[1:] @ e[:-1] / (e @ e) + overlap / self.spare
        p_value = float(2 * special.ndtr(-abs(correlation) * self.spare / math.sqrt(len(e))))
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
