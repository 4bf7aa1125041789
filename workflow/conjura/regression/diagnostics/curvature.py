"""The check for curvature: would the square or cube of a predictor, or of the fit, earn a place?"""

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.probability.numerics.student import standard_cdf
from conjura.regression.diagnostics.residual_checks import FITTED, Residuals
from conjura.regression.diagnostics.verdict import ALARM, Verdict, bonferroni

_NOTABLE_SHARE = 0.01  # of the residual variance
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
    if p_value >= ALARM or share < _NOTABLE_SHARE:
        return Verdict("curvature", True, "The residuals show no curvature that matters.", p_value)
    remedy = "an interaction" if name == FITTED else f"a power or a spline of {name}"
    finding = (
        f"The residuals curve with {name}: a curve would explain {100 * share:.0f}% of what "
        f"the model leaves. Try {remedy}, or a transformed response."
    )
    return Verdict("curvature", False, finding, p_value)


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
