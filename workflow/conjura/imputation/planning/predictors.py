"""Which columns of Z each variable is imputed from."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from conjura.core.arrays import Floats, Integers, Mask
from conjura.imputation.planning.layout import PredictorLayout, Values
from conjura.imputation.settings import Imputing

_MOST_CHOSEN = 100
_SCREENED_ROWS = 20_000


class PredictorSelection:
    """All predictors that are allowed; or, if the rows are too few, the most correlated."""

    def __init__(
        self, layout: PredictorLayout, settings: Imputing, known: Values, start: Values
    ) -> None:
        self.layout, self.settings, self.known, self.start = layout, settings, known, start
        self.screened: set[str] = set()
        self.essential = np.zeros(layout.width, bool)
        if layout.analysis:
            self.essential = self._columns_of(layout.analysis.columns)

    def choose(
        self, name: str, rows: int, without: set[str], grouped: Collection[str] = ()
    ) -> Integers:
        """The intercept, then predictors of `name` that do not move with those of `without`.

        The categories in `grouped` have random effects in place of indicators, unless the
        analysis has those.
        """
        listed = self.settings.predictors.get(name)
        allowed = np.ones(self.layout.width, bool) if listed is None else self._columns_of(listed)
        allowed &= ~self.layout.moved_by(without)
        for other in grouped:
            if other in self.layout.variables and self.layout.variables[other].levels:
                allowed[self.layout.slots[other]] &= self.essential[self.layout.slots[other]]
        allowed[0] = False
        columns = np.flatnonzero(allowed)
        most = rows - 2 if listed is not None else max(min(rows // 2, _MOST_CHOSEN), rows > 2)
        if len(columns) > max(most, 0):
            self.screened.add(name)
            # Picking many from more would fit noise, so fewer are kept than would have been let in.
            kept = max(min(rows // 4, _MOST_CHOSEN), self.essential[columns].sum(), 1)
            ranked = np.lexsort([-self._relevance(name)[columns], ~self.essential[columns]])
            columns = np.sort(columns[ranked[: max(min(kept, rows - 2), 0)]])
        return np.append(0, columns)

    def _columns_of(self, names: list[str]) -> Mask:
        """Those variables' columns, and the terms that are made from them alone."""
        layout = self.layout
        columns = np.zeros(layout.width, bool)
        for name in names:
            columns[layout.slots[name]] = True
        if layout.analysis:
            columns[layout.term_slots] = [set(read) <= set(names) for read in layout.analysis.reads]
        return columns

    def _relevance(self, name: str) -> Floats:
        """Each column's correlation with `name`, less the fewer rows that they share."""
        own = self._standard[:, self.layout.slots[name]]
        relevance: Floats = np.abs(own.T @ self._standard).max(axis=0, initial=0)
        return relevance

    @cached_property
    def _standard(self) -> Floats:
        """Evenly spaced rows of Z, with columns of mean 0 and length 1, and 0 for a blank."""
        rows = slice(None, None, 1 + len(next(iter(self.start.values()))) // _SCREENED_ROWS)
        sample = {name: values[rows] for name, values in self.start.items()}
        z = self.layout.matrix(sample, len(next(iter(sample.values()))))
        seen = np.ones(z.shape, bool)
        for name, slot in self.layout.slots.items():
            seen[:, slot] = ~np.isnan(self.known[name][rows, None])
        z = (z - (z * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)) * seen
        standard: Floats = z / np.maximum(np.linalg.norm(z, axis=0), 1e-9)
        return standard
