"""A table made ready for a design: no blanks, its variables worked out, its weights checked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats, Integers
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, SettingsError
from conjura.design.design import Design
from conjura.design.levels import factorize
from conjura.design.right_side import Values, require_finite
from conjura.design.syntax import INTERCEPT, Factor, weight_factor
from conjura.design.variables import Numeric
from conjura.regression.gaussian.sparse import WIDE, is_sparse, sparse_rows
from conjura.regression.gaussian.statistics import SufficientStatistics, reduce, row_blocks
from conjura.regression.inputs.absorb import Absorbed, absorb, refuse_absorbed_terms

Weights = str | ArrayLike | None
"""A column, an expression of columns, or one number for each row."""
Extent = dict[str, tuple[float, float]]
"""The least and greatest value of each numeric column."""


@dataclass(frozen=True)
class Rows:
    design: Design
    table: pd.DataFrame
    values: Values
    y: Floats
    weights: Floats | None
    """A row's noise variance is σ² / weight."""
    sampling_weights: Floats | None = None
    """With a mean of 1. They weigh a row in the fit, and say nothing of its noise."""
    kept: Integers | slice = field(default_factory=lambda: slice(None))
    """The rows' places in the table that was given."""
    absorbed: Absorbed | None = None
    within: Floats | None = None
    """[X y]' less the offset and the absorbed effects, if there are such effects."""
    _factorized: dict[str, tuple[Integers, list[Any]]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def precisions(self) -> Floats:
        """The weights, which are 1 if none were given."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def fit_weights(self) -> Floats | None:
        """Those of least squares: both kinds of weight together."""
        if self.sampling_weights is None:
            return self.weights
        return self.sampling_weights * self.precisions

    @cached_property
    def target(self) -> Floats:
        """What X β is fitted to: the response less the offset and any absorbed effects."""
        if self.within is not None:
            return np.asarray(self.within[-1])
        return self.y - self.design.offset(self.table) if self.design.offsets else self.y

    def require_fitted(self, count: int, *, is_same: bool) -> None:
        """Raise unless these are a fit's `count` rows; `is_same` says whether their sums agree."""
        if len(self) != count or not is_same:
            raise DataError(
                f"These {len(self):,} rows are not the {count:,} that the model was "
                "fitted to. Pass all of those, and no others."
            )

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, Floats]]:
        """X a block at a time, small enough for the caller to make `width` more columns."""
        if self.within is None:
            return design_blocks(self.design, self.values, len(self), width)
        x = self.within[:-1].T
        return ((part, x[part]) for part in row_blocks(len(self), x.shape[1] + width))

    @cached_property
    def sparse(self) -> Any:
        """All of X as a compressed array, if it is nearly all zeros; otherwise None."""
        if len(self.design.terms) < WIDE or not is_sparse(next(self.blocks())[1]):
            return None
        from scipy.sparse import vstack

        return vstack([sparse_rows(x) for _, x in self.blocks()], format="csr")

    def products(self, matrix: Floats, width: int = 0) -> Iterator[tuple[slice, Floats]]:
        """(X · matrix)' a block of rows at a time, as `blocks` cuts them."""
        if self.sparse is None:
            return ((part, matrix.T @ x.T) for part, x in self.blocks(width))
        parts = row_blocks(len(self), len(self.design.terms) + width)
        matrix = np.ascontiguousarray(matrix)
        return ((part, (self.sparse[part] @ matrix).T) for part in parts)

    def product(self, chosen: Integers, matrix: Floats) -> Floats:
        """(X · matrix)' for those rows."""
        if self.sparse is None:
            return matrix.T @ self.take(chosen).T
        return np.asarray(self.sparse[chosen] @ matrix).T

    def take(self, chosen: Integers) -> Floats:
        """Those rows of X."""
        if self.within is not None:
            return self.within[:-1].take(chosen, axis=1).T
        x = np.empty((len(chosen), len(self.design.terms)), order="F")
        self.design.fill(self.values, chosen, x)
        return x

    def factorized(self, column: str) -> tuple[Integers, list[Any]]:
        if column not in self._factorized:
            self._factorized[column] = factorize(self.table[column])
        return self._factorized[column]

    def codes(self, column: str) -> Integers:
        return self.factorized(column)[0]

    def absorbed_leverage(self, part: slice | Integers) -> Floats | float:
        """Exact for one absorbed category. With more, it has the right total."""
        if self.absorbed is None:
            return 0.0
        leverage = self.absorbed.variance([self.codes(c) for c in self.absorbed.columns], part)
        return leverage if self.fit_weights is None else leverage * self.fit_weights[part]

    def absorbed_across(self, clusters: Integers) -> tuple[int, bool]:
        """How many absorbed effects reach across clusters, and whether any category lies within."""
        if self.absorbed is None:
            return 0, False
        nested = [0]
        for codes, levels in map(self.factorized, self.absorbed.columns):
            cluster_of = np.empty(len(levels), dtype=clusters.dtype)
            cluster_of[codes] = clusters
            nested += [len(levels)] * np.array_equal(cluster_of[codes], clusters)
        return max(self.absorbed.df + 1 - max(*nested, 1), 0), len(nested) > 1

    def reduce(self, absorbing: Sequence[str] = ()) -> tuple["Rows", SufficientStatistics, Extent]:
        """The one pass over the rows. Those that come back have had `absorbing` taken out."""
        design, names = self.design, [*self.design.terms, self.design.response.name]
        least, most = np.full(len(names), np.inf), np.full(len(names), -np.inf)
        intercept, weights = design.has_intercept, self.fit_weights

        def fill(part: slice, block: Floats) -> None:
            design.fill(self.values, part, block)
            block[:, -1] = self.target[part]
            np.minimum(least, block.min(axis=0), out=least)
            np.maximum(most, block.max(axis=0), out=most)
            if not (np.isfinite(least).all() and np.isfinite(most).all()):
                require_finite(block, names, self.table.index[part])

        if not absorbing:
            statistics = reduce(fill, len(self), len(names), weights, intercept=intercept)
            return self, statistics, self._extent(names, least, most)
        z = np.empty((len(names), len(self)))
        for part in row_blocks(len(self), len(names)):
            fill(part, z.T[part])
        categories = {name: self.factorized(name) for name in absorbing}
        absorbed = absorb(z, categories, weights, intercept=intercept)
        statistics = SufficientStatistics.of(z[:-1].T, z[-1], weights)
        refuse_absorbed_terms(absorbed, statistics.r, design.terms, int(intercept))
        statistics = replace(statistics, rows=len(self) - absorbed.df)
        return (
            replace(self, absorbed=absorbed, within=z),
            statistics,
            self._extent(names, least, most),
        )

    def _extent(self, names: list[str], least: Floats, most: Floats) -> Extent:
        ranges = dict(zip(names, zip(least.tolist(), most.tolist(), strict=True), strict=True))
        del ranges[names[-1]]
        ranges.pop(INTERCEPT, None)

        def ends(values: Floats) -> tuple[float, float]:
            return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))

        return {
            name: ranges.get(name) or ends(self.table[name].to_numpy(dtype=float))
            for name in self.design.numeric_predictors(self.table)
        } | {names[-1]: ends(self.y)}


def design_blocks(
    design: Design, values: Values, count: int, width: int = 0
) -> Iterator[tuple[slice, Floats]]:
    for part in row_blocks(count, len(design.terms) + width):
        x = np.empty((part.stop - part.start, len(design.terms)), order="F")
        design.fill(values, part, x)
        yield part, x


def new_blocks(design: Design, new: pd.DataFrame, width: int) -> Iterator[tuple[slice, Floats]]:
    """The design of rows that are to be predicted, which must be complete and finite."""
    try:
        for part, x in design_blocks(
            design, design.values(new) if len(new) else [], len(new), width
        ):
            require_finite(x, design.terms, new.index[part])
            yield part, x
    except DataError:
        refuse_blanks(new, design.columns, "Drop those rows, or fill them with conjura impute.")
        raise


def weight_variable(weights: str, table: pd.DataFrame) -> Factor:
    is_column = isinstance(table, pd.DataFrame) and weights in table.columns
    return Factor.of_column(weights) if is_column else weight_factor(weights)


def weight_columns(weights: Weights, table: pd.DataFrame) -> list[str]:
    return list(weight_variable(weights, table).columns) if isinstance(weights, str) else []


def weights_of(weights: Weights, table: pd.DataFrame) -> Floats | None:
    """One positive weight for each row."""
    if weights is None:
        return None
    if isinstance(weights, str):
        factor = weight_variable(weights, table)
        try:
            require_columns(table, factor.columns)
        except DataError as error:
            raise DataError(f"The weights are {weights!r}. {error}") from None
        variable = Numeric(factor)
        values = variable.values(table)[:, 0]
        if variable.states:
            raise SettingsError("Weights cannot be centred or scaled; only their ratios matter.")
    else:
        values = aligned(weights, table)
    if not (is_valid := (values > 0) & (values < np.inf)).all():
        place = int(is_valid.argmin())
        raise DataError(
            f"Weights must be positive and finite, but row {table.index[place]} has "
            f"{values[place]}. To leave a row out, filter it."
        )
    return values


def aligned(weights: ArrayLike, table: pd.DataFrame) -> Floats:
    """Given weights in the table's order; a Series is matched by its index."""
    try:
        if isinstance(weights, pd.Series) and not weights.index.equals(table.index):
            weights = weights.loc[table.index]
        values = np.array(weights, dtype=float)
        if values.shape not in ((), (len(table),)):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise DataError(
            f"Weights must be a column's name, or a number for each of the {len(table):,} rows. "
            "A Series must have the table's index."
        ) from None
    return np.broadcast_to(values, len(table))


def refuse_blanks(table: pd.DataFrame, columns: Sequence[str], remedy: str | None = None) -> None:
    """Raise if any of these columns has a blank, naming each and its count."""
    counts = {name: int(table[name].isna().sum()) for name in dict.fromkeys(columns)}
    if not any(counts.values()):
        return
    incomplete = table[list(counts)].isna().any(axis=1).to_numpy()
    where = ", ".join(f"{count:,} in {name!r}" for name, count in counts.items() if count)
    remedy = remedy or (
        'Either drop those rows with missing="drop" (in a study, `missing: drop`; on the command '
        "line, --missing drop), or impute the blanks with conjura impute."
    )
    raise DataError(
        f"{incomplete.sum():,} of {len(table):,} rows have blanks: {where}; the first is row "
        f"{table.index[int(incomplete.argmax())]}. {remedy}"
    ) from None


def drop_blanks(
    table: pd.DataFrame, columns: Sequence[str], weights: Weights = None
) -> tuple[pd.DataFrame, Weights]:
    """The rows that are complete in these columns, and their weights."""
    complete = table[list(dict.fromkeys(columns))].notna().all(axis=1).to_numpy()
    if len(table) and not complete.any():
        refuse_blanks(table, columns, "No row is left. Use fewer columns, or impute the blanks.")
    if weights is not None and not isinstance(weights, str):
        weights = aligned(weights, table)[complete]
    return table if complete.all() else table[complete], weights
