"""Checks of a model against its own rows.

A check fails only if its fault is both beyond chance and large enough to matter, so that a
million rows do not raise an alarm over a trifle; and only if the fit does not allow for it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.core.errors import listing
from conjura.core.expressions import quote_name
from conjura.regression.diagnostics.residuals import FITTED, THIRDS, Residuals, thirds
from conjura.regression.diagnostics.verdict import ALARM, Verdict, bonferroni, faults
from conjura.regression.inputs.rows import Rows
from conjura.regression.linear.model import LinearModel

_SMALLEST_GROUP = 5
_COVERAGE_FACTOR = 1.3  # how far the share of misses must be from its promise
_SPREAD_RATIO = 1.25
_HEAVY_KURTOSIS = 3.4
_COOKS_DISTANCE = 1.0
_GROSS_SHARE = 0.2  # of the residual sum of squares
_FEW_COUNTS = 5
_OF_FORM = ("coverage", "coverage_by_fit", "curvature", "spread", "tails", "influence", "sign")
_COUNT_CURE = 'If the response counts something, add family="negative_binomial".'
_ROBUST = 'Add errors="robust"'


def coverage(model: LinearModel, residuals: Residuals, level: float) -> Iterator[Verdict]:
    # Rows that share coefficients miss together, so they count for less.
    counts = residuals.covered(level)
    rows, hits = counts * residuals.df / len(residuals.rows)
    too_many = special.betainc(rows - hits, hits + 1, 1 - level)
    too_few = special.betainc(hits, rows - hits + 1, level)
    p_values = 2 * np.fmin(too_many, too_few)
    ratios = (1 - hits / rows) / (1 - level)
    is_off = (ratios > _COVERAGE_FACTOR) | (ratios < 1 / _COVERAGE_FACTOR)
    shares = [f"{100 * one:.1f}%" for one in counts[1] / counts[0]]
    intervals = f"The {100 * level:g}% intervals for a new row hold"
    cure = other_family(residuals.rows)
    if model.options.has_model_errors:
        cure = f"{_ROBUST}, so that they follow the residuals."
    causes = ("curvature", "spread", "tails", "prior_conflict")
    failed = bool(is_off[0] and p_values[0] < ALARM)
    advice = f" They are too {'narrow' if ratios[0] > 1 else 'wide'}. {cure}" * failed
    finding = f"{intervals} {shares[0]} of rows, each predicted from the others.{advice}"
    yield Verdict("coverage", not failed, finding, min(p_values[0], 1), follows=causes)
    if len(rows) > 2 and not residuals.fitted_holds_noise:
        failed = bool((is_off & (3 * p_values < ALARM))[1:].any())
        (share, name), *rest = zip(shares[1:], list(residuals.fitted_thirds)[1:], strict=True)
        others = " and ".join(f"{one} where it is {its_name}" for one, its_name in rest)
        advice = f" They cannot be trusted across the whole range. {cure}" * failed
        finding = f"{intervals} {share} of rows where {FITTED} is {name}, against {others}.{advice}"
        p_value = bonferroni(p_values[1:].min(), 3)
        yield Verdict(
            "coverage_by_fit", not failed, finding, p_value, follows=(*causes, "coverage")
        )


def other_family(rows: Rows) -> str:
    """The cure for errors whose shape changes with the mean, as suits these values."""
    name, least = rows.design.response.name, rows.y.min()
    if _may_count(rows) and least < _FEW_COUNTS:
        return _COUNT_CURE
    if least > 0:
        return f'Model log({name}), or add family="gamma".'
    if least == 0:
        return f"Model log({name} + 1), or whether it is zero: I({name} > 0)."
    predictors = " + ".join(map(quote_name, rows.design.predictors))
    return f'Add spread="{predictors}".' if predictors else 'Add family="student_t".'


def _may_count(rows: Rows) -> bool:
    y = rows.y
    return rows.design.response.is_plain and bool(y.min() >= 0 and (y == np.floor(y)).all())


def with_count_cure(verdicts: list[Verdict], rows: Rows) -> list[Verdict]:
    """Whole numbers that fail a check of their form get the count family named, once."""
    causes = [one for one in faults(verdicts) if one.check in _OF_FORM]
    if not (causes and _may_count(rows)) or any(_COUNT_CURE in one.finding for one in causes):
        return verdicts
    named = replace(causes[0], finding=f"{causes[0].finding} {_COUNT_CURE}")
    return [named if one is causes[0] else one for one in verdicts]


def _by_group(residuals: Residuals, amounts: Floats) -> Iterator[tuple[str, Floats, Sequence[str]]]:
    """For each way to group the rows: the total of each row of `amounts` in each group."""
    for name, values in residuals.directions.items():
        yield name, np.array([amounts @ mask for mask in thirds(values)]).T, THIRDS
    for name in residuals.rows.design.categories:
        codes, levels = residuals.rows.factorized(name)
        totals = np.array([np.bincount(codes, amount) for amount in amounts], dtype=float)
        yield name, totals, [repr(str(level)) for level in levels]


def spread(model: LinearModel, residuals: Residuals) -> Verdict:
    """An analysis of variance of √|score|, which is nearly normal, over groups of rows."""
    kept, found = residuals.left_out.is_predicted, []
    sizes = np.where(kept, np.abs(residuals.left_out.score), 0)
    amounts = np.array([kept, np.sqrt(sizes), sizes])
    for name, (counts, sums, squares), labels in _by_group(residuals, amounts):
        used = np.flatnonzero(counts >= _SMALLEST_GROUP)
        counts, sums, squares = counts[used], sums[used], squares[used]
        if len(used) < 2 or not (within := (squares - sums**2 / counts).sum()) > 0:
            continue
        between = (sums**2 / counts).sum() - sums.sum() ** 2 / counts.sum()
        df = len(used) - 1, counts.sum() - len(used)
        ratio = max(between, 0) / df[0] / (within / df[1]) * residuals.df / len(residuals.rows)
        means = np.maximum(squares / counts, 1e-12)
        ends = labels[used[means.argmax()]], labels[used[means.argmin()]]
        found.append((special.fdtrc(*df, ratio), means.max() / means.min(), name, *ends))
    p_value = bonferroni(min((one[0] for one in found), default=1), max(len(found), 1))
    for its_p, ratio, name, wide, narrow in sorted(found, key=lambda one: one[0]):
        if its_p * len(found) >= ALARM or ratio <= _SPREAD_RATIO:
            continue
        times = f"{ratio:.1f} times as large" if ratio < 1e3 else "far larger"
        finding = (
            f"The spread is unequal: residuals are {times} where {name} is {wide} "
            f"{'as' if ratio < 1e3 else 'than'} where it is {narrow}."
        )
        if model.options.has_model_errors:
            size = 2 * (math.sqrt(min(ratio, 10)) - 1)
            return Verdict("spread", False, f"{finding} {_ROBUST}.", p_value, size)
        if residuals.followed and residuals.followed.spread:
            return Verdict(
                "spread", True, f"{finding} The intervals for a new row follow it.", p_value
            )
        cure = (
            f'Add spread="{quote_name(name)}".' if name != FITTED else other_family(residuals.rows)
        )
        return Verdict("spread", False, f"{finding} {cure}", p_value)
    even = "is about even" if p_value >= ALARM else f"differs by less than {_SPREAD_RATIO} times"
    return Verdict("spread", True, f"The spread of the residuals {even}.", p_value)


def tails(residuals: Residuals) -> Verdict:
    """Bonett and Seier's (2002) test of the ratio of the sd to the mean deviation."""
    centred = residuals.scores - residuals.scores.mean()
    kurtosis = 13.29 * math.log(centred.std() / np.abs(centred).mean())
    # The cube root evens out the statistic's skew in small samples.
    z = 9 * (np.cbrt(kurtosis / 3) - 1) * math.sqrt(residuals.df + 2) / 3.54
    p_value = float(special.ndtr(-z))
    if p_value >= ALARM or kurtosis < _HEAVY_KURTOSIS:
        how = "no heavier than normal, beyond chance" if p_value >= ALARM else "only slightly heavy"
        return Verdict("tails", True, f"The residuals' tails are {how}.", p_value)
    finding = (
        f"The residuals have heavy tails: their kurtosis is {kurtosis:.1f}, and a normal's is 3."
    )
    if residuals.followed:
        return Verdict(
            "tails", True, f"{finding} The intervals for a new row follow them.", p_value
        )
    cure = 'Add family="student_t", or errors="robust" for intervals that follow the residuals.'
    return Verdict("tails", False, f"{finding} {cure}", p_value, follows=("spread", "influence"))


def influence(model: LinearModel, residuals: Residuals) -> Verdict:
    """Rows with a Cook's distance over 1; and outliers that move the fit, or much of σ."""
    left_out, kept = residuals.left_out, residuals.left_out.is_predicted
    leverage = np.maximum(left_out.leverage - residuals.rows.absorbed_leverage(slice(None)), 0)[
        kept
    ]
    errors = residuals.weigh(residuals.rows.y - left_out.mean, slice(None))[kept]
    given = model.iid.components
    moves = np.abs(errors) * np.sqrt(leverage) / (given.weights @ given.noise)
    distances = moves**2 / max(leverage.sum(), 1)
    # The chance of a false alarm is shared out by leverage, where an outlier does most harm.
    shares = np.maximum(leverage, 1e-300) / max(leverage.sum(), 1e-300)
    p_values = 2 * special.ndtr(-np.abs(residuals.scores)) / shares
    of_sigma = errors * residuals.weighted[kept] / (residuals.weighted @ residuals.weighted)
    # A sandwich has already widened the intervals by as much as the row moves the fit.
    is_harmful = (moves > (2 if model.errors.sandwich else 1)) | (of_sigma > _GROSS_SHARE)
    is_ruling = (leverage > 0.9) & (leverage.mean() < 0.1)
    found = np.flatnonzero(
        (distances > _COOKS_DISTANCE) | is_ruling | (is_harmful & (p_values < ALARM))
    )
    p_value, most = min(float(p_values.min()), 1.0), float(distances.max())
    if not len(found):
        finding = f"No single row has undue influence: the largest Cook's distance is {most:.2g}."
        return Verdict("influence", True, finding, p_value)
    found = found[np.argsort(-moves[found], kind="stable")]
    labels, worst = listing(residuals.rows.table.index[kept][found], 5), found[0]
    subject = f"Row {labels} is" if len(found) == 1 else f"Rows {labels} are each"
    cure = 'add family="student_t"'
    if leverage[worst] > 0.5:
        cure = "fit without it, or take the log of the predictor that sets it apart"
    finding = (
        f"{subject} far from the others and influential: leaving out the worst moves the fit by "
        f"{moves[worst]:.1f} sd (Cook's distance {distances[worst]:.2g}). Look for a mistake in "
        f"the data. If there is none, {cure}."
    )
    return Verdict("influence", False, finding, p_value, float(moves[worst]))
