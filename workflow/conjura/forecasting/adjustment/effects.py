"""The regression of a series on what is known ahead: regressors, the calendar and long seasons.

Both sides pass through the filter that best whitens what is left. Each group of coefficients has
its own prior variance, set by the evidence (MacKay's updates), so most groups shrink to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from conjura.core import limits
from conjura.core.arrays import Floats, Mask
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
        steps, one = self.steps, self.filters.only(self.chosen)
        horizon = self.columns.shape[1] - steps
        filtered = one.apply(self.columns, horizon)
        rows = np.flatnonzero(is_scored & (np.arange(steps) >= one.first_steps()[0]))
        y = one.apply(responses - responses.mean(axis=1, keepdims=True), 1).values[:, 0, rows]
        x = np.vstack([filtered.values[:, 0, rows], np.ones(len(rows))])
        owner = np.append(self.owner, len(self.groups))
        doubts = np.array([*(group.doubt for group in self.groups), 0])
        # Start each prior where the data outweigh it tenfold.
        variances = 10 * np.bincount(owner) / (np.bincount(owner, (x**2).sum(axis=1)) + 1e-9)
        least = np.where(doubts == 0, variances * len(rows) / 100, 0)
        kept, weights = np.arange(len(x)), np.ones(len(rows))
        for update in range(_ROUNDS * _UPDATES):
            if update % _UPDATES == 0:
                joined = np.vstack([x[kept], y[0]]) * np.sqrt(weights)
                gram, in_gram = joined @ joined.T, kept
            places = np.append(np.searchsorted(in_gram, kept), -1)
            precision = 1 / np.maximum(variances, least)[owner[kept]]
            fits = Regressions.of(gram[np.ix_(places, places)], precision)
            noise, fitted_to = fits.residual / max(len(rows), 1), kept
            taken = 1 - precision * (fits.root**2).sum(axis=0)
            squares, counts = (
                np.bincount(owner[kept], v, len(doubts)) for v in (fits.mean**2, taken)
            )
            variances = squares / noise / (counts.clip(1e-9) + doubts)
            if is_robust and (update + 1) in range(_UPDATES, _ROUNDS * _UPDATES, _UPDATES):
                errors = (y[0] - fits.mean @ x[kept]) ** 2
                usual = np.median(errors) / 0.455 + noise / 100
                weights = (_STUDENT_DF + 1) / (_STUDENT_DF + errors / usual)
            kept = kept[np.maximum(variances, least)[owner[kept]] > _ABSENT]
        kept, root = fitted_to[:-1], fits.root[:, :-1]
        slopes = (y * weights) @ x[fitted_to].T @ fits.root.T @ root
        ahead = one.undo(filtered, np.zeros(1, int), filtered.values[None, kept, 0, steps:])[0]
        scores = (
            np.bincount(owner[fitted_to], fits.mean**2 / (fits.root**2).sum(axis=0), len(doubts))
            / noise
        )
        found = {
            one.effect
            for one, score in zip(self.groups, scores - counts, strict=False)
            if score > _CLEAR
        }
        return Effects(
            slopes @ self.columns[kept, :steps],
            slopes[0] @ self.columns[kept, steps:],
            noise * ((root @ ahead) ** 2).sum(axis=0),
            float(taken[:-1].sum() / (len(rows) + 1)),
            tuple(sorted(found)),
        )


@lru_cache(maxsize=32)
def _filters(seasons: tuple[int, ...]) -> Filters:
    return Filters.crossing((1, *seasons), [_LEVELS, *[_SEASONS] * len(seasons)])
