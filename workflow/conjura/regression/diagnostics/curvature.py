"""The check for curvature: would the square or cube of a predictor, or of the fit, earn a place?"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.expressions import quote_name
from conjura.design.design import Design
from conjura.probability.numerics.student import standard_cdf
from conjura.regression.diagnostics.residuals import FITTED, Residuals
from conjura.regression.diagnostics.verdict import ALARM, Verdict, bonferroni

_NOTABLE_SHARE = 0.01  # of the residual variance
_FEW_VALUES = 6
_LEADERS = 3
_TIED = 1 - 1e-6


def curvature(residuals: Residuals) -> Verdict:
    names = list(residuals.directions)
    if not names:
        return Verdict("curvature", True, "There is no predictor to curve along.")
    curves = _Curves(residuals)
    t = curves.t_values()
    # With one predictor the fitted value ties with it, and the predictor is the better name.
    worst = int(np.argmax(t >= t.max() * _TIED))
    tail = 2 * float(standard_cdf(-t[worst], curves.df))
    p_value = bonferroni(tail, max(int(curves.is_new.sum()), 1))
    share, name = min(curves.explained[worst] / curves.total, 1), names[worst % len(names)]
    if p_value >= ALARM:
        return Verdict("curvature", True, "The residuals show no curvature beyond chance.", p_value)
    percent = f"{share:.0%}" if share > 0.1 else f"{share:.1%}"
    finding = f"The residuals curve with {name}: a curve would explain {percent} of their variance"
    if share < _NOTABLE_SHARE:
        return Verdict("curvature", True, f"{finding}, which is too little to matter.", p_value)
    square = worst % len(names)
    is_new = curves.is_new[[square, square + len(names)]]
    size = math.sqrt(share * residuals.df / len(residuals.posterior.terms))
    return Verdict(
        "curvature", False, f"{finding}. {_cure(residuals, name, is_new)}", p_value, size
    )


def _cure(residuals: Residuals, name: str, is_new: Mask) -> str:
    """What to put in the formula, as suits the column; `is_new` is of its square and its cube."""
    rows = residuals.rows
    if name == FITTED:
        return fit_cure(rows.design, can_log=rows.design.response.is_plain and rows.y.min() > 0)
    return curve_cure(name, residuals.directions[name], np.array([2, 3])[is_new].tolist())


def fit_cure(design: Design, *, can_log: bool) -> str:
    """For residuals that curve with the fitted value."""
    first, *others = map(quote_name, design.predictors)
    cures = [f"model log({design.response.name})"] if can_log else []
    cures += [f"add an interaction, such as {first}:{other}" for other in others[:1]]
    cure = ", or ".join(cures or [f"replace {first} with cr({first}, df=5)"])
    return f"{cure[0].upper()}{cure[1:]}."


def curve_cure(name: str, values: ArrayLike, powers: Sequence[int] = ()) -> str:
    """For residuals that curve with a column. Its `powers` are offered beside a spline."""
    column = quote_name(name)
    if len(np.unique(values)) <= _FEW_VALUES:
        return f"Replace {column} in the formula with C({column})."
    added = " + ".join(f"I({column}**{power})" for power in powers)
    start = f"Add {added} to the formula, or replace" if added else "Replace"
    return f"{start} {column} with a spline: cr({column}, df=5)."


class _Curves:
    """Each direction's square, and then each one's cube, added to the model one at a time."""

    def __init__(self, residuals: Residuals) -> None:
        self._residuals, self.df, e = residuals, residuals.df - 1, residuals.weighted
        self._units = [(x, x.mean(), 1 / x.std()) for x in residuals.directions.values()]
        every = np.arange(2 * len(self._units))
        shadow, lengths, scores = np.zeros(()), np.zeros(()), np.zeros(())
        for part, hat in residuals.hat_blocks(len(every)):
            added = self._columns(every, part)
            shadow, scores = shadow + added @ hat.T, scores + added @ e[part]
            lengths = lengths + np.vecdot(added, added)
        information = lengths - np.square(shadow).sum(axis=1)
        self._shadow, self.is_new = shadow, information > 1e-9 * lengths
        self._scores = np.where(self.is_new, scores, 0)
        self._information = np.where(self.is_new, information, 1)
        self._slopes = self._scores / self._information
        self.total, self.explained = e @ e, self._slopes * self._scores

    def t_values(self) -> Floats:
        """Unequal spread must not pass for a curve, so the larger of two variances is used.

        The second, the sandwich, only lowers t, so it is found only for curves that could lead.
        """
        residuals = self._residuals
        # Shrunken residuals are no projection, so what a curve explains cannot be taken from them.
        is_shrunk = len(residuals.rows) - residuals.df < len(residuals.posterior.terms) - 1
        left = np.maximum(self.total - self.explained * (not is_shrunk), 1e-16 * self.total)
        t: Floats = np.abs(self._scores) / np.sqrt(left / self.df * self._information)
        leaders, others = np.split(np.argsort(-t), [_LEADERS])
        t[leaders] = np.fmin(t[leaders], self._sandwich_t(leaders))
        if len(rivals := others[t[others] >= t[leaders].max() * _TIED]):
            t[rivals] = np.fmin(t[rivals], self._sandwich_t(rivals))
        return t

    def _sandwich_t(self, chosen: Integers) -> Floats:
        variances = np.zeros(len(chosen))
        for part, hat in self._residuals.hat_blocks(len(chosen)):
            apart = self._columns(chosen, part) - self._shadow[chosen] @ hat
            apart *= self._residuals.weighted[part] - self._slopes[chosen, None] * apart
            variances += np.vecdot(apart, apart)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.abs(self._scores[chosen]) / np.sqrt(variances))

    def _columns(self, chosen: Integers, part: slice) -> Floats:
        """The weighted values of each chosen curve, as a row."""
        columns = np.empty((len(chosen), part.stop - part.start))
        for row, number in zip(columns, chosen.tolist(), strict=True):
            is_cube, direction = divmod(number, len(self._units))
            values, centre, factor = self._units[direction]
            unit = (values[part] - centre) * factor
            np.square(unit, out=row)
            if is_cube:
                row *= unit
        return self._residuals.weigh(columns, part)
