"""The regression of a series on what is known ahead: regressors, the calendar and long seasons.

Both sides pass through the filter that best whitens what is left. Each group of coefficients has
its own prior variance, set by the evidence (MacKay's updates), so most groups shrink to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from conjura.core import limits
from conjura.core.arrays import Floats, Integers, Mask
from conjura.forecasting.adjustment.terms import TermGroup
from conjura.forecasting.filters import Filters
from conjura.regression.batched import Regressions

_LEVELS = ((1, 0.6), (0, 0), (0.8, 0), (1, 0), (1, 0.9))
_SEASONS = ((1, 0.85), (0, 0))
_ROUNDS, _UPDATES = 3, 4  # of the rows' weights, and within each of the prior variances
_STUDENT_DF = 5
_CLEAR = 8  # the sum of squared z scores, beyond chance, at which an effect is said to be found
_ABSENT = 1e-7  # a prior variance, in σ², below which a group is dropped


@dataclass(frozen=True)
class Effects:
    past: Floats
    """(responses, steps)."""
    ahead: Floats
    """(horizon,): for the first response."""
    variance: Floats
    """(horizon,): of the forecast, from doubt about the coefficients."""
    used_up: float
    """The share of the rows' degrees of freedom that the coefficients took."""
    found: tuple[str, ...]


class EffectsRegression:
    def __init__(self, groups: Sequence[TermGroup], steps: int, seasons: tuple[int, ...]) -> None:
        kept = [
            one._replace(columns=one.columns[np.ptp(one.columns[:, :steps], axis=1) > 1e-9])
            for one in groups
        ]
        self.groups = [one for one in kept if len(one.columns)]
        self.steps, self.filters, self.chosen = steps, _filters(seasons), 0
        self.owner = np.repeat(np.arange(len(self.groups)), [len(g.columns) for g in self.groups])
        length = groups[0].columns.shape[1]
        limits.require_memory(8 * len(self.owner) * length, "The regressors", "Use fewer.")
        self.columns = np.vstack([np.empty((0, length)), *(one.columns for one in self.groups)])

    def choose_filter(self, rest: Floats, is_scored: Mask) -> None:
        """By the mean absolute shock of the series less its effects."""
        start = max(int(self.filters.first_steps().max()), 1)
        filtered = self.filters.apply(rest - rest.mean(), 1)
        rows = np.flatnonzero(is_scored[start:]) + start
        if len(rows):
            shocks = filtered.values[:, rows]
            sizes = np.abs(shocks - np.median(shocks, axis=1, keepdims=True)).mean(axis=1)
            misfit = 2 * np.log(sizes + 1e-300) + filtered.log_variance[:, rows].mean(axis=1)
            self.chosen = int(misfit.argmin())

    def fit(self, responses: Floats, is_scored: Mask, *, is_robust: bool = True) -> Effects:
        """The first response sets the priors and the rows' weights, which the others share."""
        steps, chosen = self.steps, self.filters.only(self.chosen)
        filtered = chosen.apply(self.columns, self.columns.shape[1] - steps)
        rows = np.flatnonzero(is_scored & (np.arange(steps) >= chosen.first_steps()[0]))
        y = chosen.apply(responses - responses.mean(axis=1, keepdims=True), 1).values[:, 0, rows]
        # A constant, in a last group of its own, takes the level or the drift.
        x = np.vstack([filtered.values[:, 0, rows], np.ones(len(rows))])
        owner = np.append(self.owner, len(self.groups))
        doubts = np.array([*(group.doubt for group in self.groups), 0])
        fit, kept, weights, taken = _relevant(x, y[0], owner, doubts, is_robust=is_robust)

        noise, root, used = fit.residual / max(len(rows), 1), fit.root[:, :-1], kept[:-1]
        slopes = (y * weights) @ x[kept].T @ fit.root.T @ root
        # The part of each column ahead that the filter would not have foreseen.
        news = chosen.undo(filtered, np.zeros(1, int), filtered.values[None, used, 0, steps:])[0]
        clarity = np.bincount(owner[kept], fit.mean**2 / (fit.root**2).sum(axis=0) / noise - taken)
        found = {self.groups[group].effect for group in np.flatnonzero(clarity[:-1] > _CLEAR)}
        return Effects(
            slopes @ self.columns[used, :steps],
            slopes[0] @ self.columns[used, steps:],
            noise * ((root @ news) ** 2).sum(axis=0),
            float(taken[:-1].sum() / (len(rows) + 1)),
            tuple(sorted(found)),
        )


def _relevant(
    x: Floats, y: Floats, owner: Integers, doubts: Floats, *, is_robust: bool
) -> tuple[Regressions, Integers, Floats, Floats]:
    """The fit, the columns that it kept, the rows' weights, and the df that each column took.

    A group's prior variance becomes |β|² / (σ² (its df + its doubt)). Rows get Student t weights.
    """
    # Start each prior where the data outweigh it tenfold.
    variances = 10 * np.bincount(owner) / (np.bincount(owner, (x**2).sum(axis=1)) + 1e-9)
    least = np.where(doubts == 0, variances * len(y) / 100, 0)
    variances = np.maximum(variances, least)
    kept, weights = np.arange(len(x)), np.ones(len(y))
    for rounds_left in reversed(range(_ROUNDS)):
        joined = np.vstack([x[kept], y]) * np.sqrt(weights)
        gram, in_gram = joined @ joined.T, kept
        for _ in range(_UPDATES):
            kept = kept[(variances[owner[kept]] > _ABSENT) | (doubts[owner[kept]] == 0)]
            places = np.append(np.searchsorted(in_gram, kept), -1)
            precision = 1 / variances[owner[kept]]
            fit = Regressions.of(gram[np.ix_(places, places)], precision)
            noise, taken = fit.residual / max(len(y), 1), 1 - precision * (fit.root**2).sum(axis=0)
            squares, dfs = np.bincount(owner[kept], fit.mean**2), np.bincount(owner[kept], taken)
            variances = np.maximum(squares / noise / (dfs.clip(1e-9) + doubts), least + 1e-300)
        if is_robust and rounds_left and len(y):
            errors = (y - fit.mean @ x[kept]) ** 2
            usual = np.median(errors) / 0.455 + noise / 100  # 0.455 is the median of χ²(1)
            weights = (_STUDENT_DF + 1) / (_STUDENT_DF + errors / usual)
    return fit, kept, weights, taken


@lru_cache(maxsize=32)
def _filters(seasons: tuple[int, ...]) -> Filters:
    return Filters.crossing((1, *seasons), [_LEVELS, *[_SEASONS] * len(seasons)])
