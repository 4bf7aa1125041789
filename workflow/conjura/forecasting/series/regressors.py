"""The regressors of a table, as columns of numbers for each of its series."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.columns import refuse_numbers_as_text
from conjura.core.errors import DataError
from conjura.design.levels import factorize, known_codes
from conjura.design.right_side import RightSide
from conjura.design.syntax import INTERCEPT
from conjura.forecasting.settings import Forecasting


class Regressors:
    """Levels, centres and knots are learnt from each series' own rows that have a value."""

    def __init__(self, table: pd.DataFrame, settings: Forecasting) -> None:
        self.names = settings.regressors
        used = settings.used(table.columns).get("regressors", [])
        self.table = table[used].reset_index(drop=True).infer_objects()
        refuse_numbers_as_text(table, used)

    def encoded(self, rows: Integers, has_value: Mask) -> dict[str, Floats]:
        if not self.names:
            return {}
        own = self.table.iloc[rows].replace([np.inf, -np.inf], np.nan)
        for name in own.columns[own[has_value].isna().all()]:
            raise DataError(f"The regressor {name!r} is blank wherever there is a value.")
        columns: dict[str, Floats] = {}
        for name in (name for name in self.names if name in own):
            if is_numeric_dtype(own[name]):
                columns[name] = own[name].to_numpy(float, na_value=np.nan)
                continue
            levels = factorize(own[name][has_value])[1]
            codes = known_codes(own[name], levels, f"The regressor {name!r}")
            for code, level in enumerate(levels[1:], 1):
                columns[f"{name}[T.{level}]"] = np.where(codes < 0, np.nan, codes == code)
        if any(name not in own for name in self.names):
            terms = (f"`{name}`" if name in own else name for name in self.names)
            is_whole = own.notna().all(axis=1).to_numpy()
            design = RightSide.learn(" + ".join(terms), own[has_value & is_whole])
            matrix = np.full((len(own), len(design.terms)), np.nan)
            matrix[is_whole] = design.matrix(own[is_whole])
            columns = {t: x for t, x in zip(design.terms, matrix.T, strict=True) if t != INTERCEPT}
        return columns
