"""Whether the rows to predict are like those that were fitted."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Mask
from conjura.core.errors import listing
from conjura.design.design import Design
from conjura.design.transforms import as_numbers
from conjura.regression.diagnostics.verdict import Verdict
from conjura.regression.inputs.rows import Extent

_MARGIN = 0.1  # of a predictor's range; new rows from the same source stray a little past it


def extrapolation(
    design: Design, extent: Extent, new: pd.DataFrame, is_remote: Mask | None = None
) -> Verdict:
    """`is_remote` marks the rows whose combination of predictors is far from any that was seen."""
    outside, reasons = np.zeros(len(new), dtype=bool), []
    for name, (low, high) in extent.items():
        if name in design.predictors:
            values, margin = as_numbers(new[name], name), _MARGIN * (high - low)
            if (beyond := (values < low - margin) | (values > high + margin)).any():
                outside |= beyond
                reasons.append(f"{name} is {values[beyond][0]:g}, and was {low:g} to {high:g}")
    if is_remote is not None and not reasons:
        outside = is_remote
        reasons = ["each predictor is within its range, but not in this combination"]
    if not outside.any():
        return Verdict("extrapolation", True, "The new rows are like those that were fitted.")
    finding = (
        f"The model extrapolates for {outside.sum():,} of {len(new):,} new rows (labelled "
        f"{listing(new.index[outside], 3)}): {'; '.join(reasons[:3])}. Their intervals assume "
        "that the model's form still holds there. Fit rows like them, or leave them out."
    )
    return Verdict("extrapolation", False, finding)
