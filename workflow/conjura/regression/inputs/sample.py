"""From the table that was given to the rows that a model uses."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, ModelError, about
from conjura.design.design import Design, ParsedFormula, read_formula
from conjura.design.right_side import Values
from conjura.design.syntax import Factor, columns_of
from conjura.design.variables import Numeric
from conjura.regression.inputs.rows import (
    Rows,
    Weights,
    aligned,
    refuse_blanks,
    weight_columns,
    weight_variable,
    weights_of,
)
from conjura.regression.options import RegressionOptions

Made = TypeVar("Made")


@dataclass(frozen=True)
class Sample:
    """The usable rows of a table, before a design is learned from them or replayed on them."""

    table: pd.DataFrame
    weights: Weights
    sampling_weights: Floats | None
    kept: Integers | slice

    def rows(self, design: Design, values: Values, y: Floats) -> Rows:
        weights = weights_of(self.weights, self.table)
        return Rows(design, self.table, values, y, weights, self.sampling_weights, self.kept)


def option_columns(table: pd.DataFrame, options: RegressionOptions, weights: Weights) -> list[str]:
    """The columns that a model reads beside those of its formula."""
    named = options.named_columns() | {
        "weights": weight_columns(weights, table),
        "sampling_weights": weight_columns(options.sampling_weights, table),
        "trials": weight_columns(options.trials, table),
        "exposure": weight_columns(options.exposure, table),
    }
    for key, names in named.items():
        with about(key * (key != "weights")):
            require_columns(table, names)
    return [name for names in named.values() for name in names]


def read_model_formula(
    formula: str,
    table: pd.DataFrame,
    options: RegressionOptions,
    weights: Weights,
    also_spare: Collection[str] = (),
) -> ParsedFormula:
    """`.` stands for no column that an option names, but for the time and the spread's."""
    require_columns(table, ())
    spare = {
        *option_columns(table, options.model_copy(update={"spread": None}), weights),
        *also_spare,
    }
    if options.time and table[options.time].dtype.kind in "iuf":
        spare.discard(options.time)
    return read_formula(formula, table, spare, extended=True)


def on_usable_rows(
    make: Callable[[Sample], Made],
    table: pd.DataFrame,
    factors: Sequence[Factor],
    options: RegressionOptions,
    weights: Weights,
) -> Made:
    """Call `make` without the rows that have blanks, if they may go, or no sampling weight."""
    of_options = option_columns(table, options, weights)
    columns = list(dict.fromkeys([*columns_of(factors), *of_options]))
    # The shallow copy is copied on write, so later edits by the caller cannot reach the fit.
    table, is_kept = table.copy(deep=False), np.ones(len(table), dtype=bool)
    if options.missing == "drop":
        is_kept &= table[columns].notna().all(axis=1).to_numpy()
        if len(table) and not is_kept.any():
            refuse_blanks(
                table, columns, "No row is left. Use fewer columns, or impute the blanks."
            )
    elif any(table[name].hasnans for name in of_options):
        refuse_blanks(table, columns)
    sampling = None
    if options.sampling_weights:
        sampling = _sampling_weights(options.sampling_weights, table, is_kept)
        is_kept &= sampling > 0
        sampling = sampling[is_kept] / sampling[is_kept].mean()
    kept: Integers | slice = slice(None)
    if not is_kept.all():
        if not (weights is None or isinstance(weights, str)):
            weights = aligned(weights, table)[is_kept]
        table, kept = table[is_kept], np.flatnonzero(is_kept)
    try:
        return make(Sample(table, weights, sampling, kept))
    except (DataError, ModelError):
        # Blanks surface as values that are not finite. Counting only then saves a pass.
        refuse_blanks(table, columns)
        raise


def _sampling_weights(given: str, table: pd.DataFrame, is_kept: np.ndarray) -> Floats:
    values = np.where(is_kept, Numeric(weight_variable(given, table)).values(table)[:, 0], 0)
    if not (is_valid := (values >= 0) & (values < np.inf)).all():
        place = int(is_valid.argmin())
        raise DataError(
            f"sampling_weights must be finite and not negative, but row {table.index[place]} has "
            f"{values[place]}. Mend it, or filter the row out."
        )
    if not values.any():
        raise DataError("sampling_weights: every row's weight is zero. Name another column.")
    return values
