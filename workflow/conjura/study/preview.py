"""What the report shows of a table."""

import numpy as np
import pandas as pd

from conjura.display.outline import Preview
from conjura.display.tables import cells
from conjura.study.findings import Table

_MOST_ROWS = 32
_MOST_COLUMNS = 20
_WIDEST_LONE_ROW = 10  # columns


def preview(table: Table) -> Preview:
    frame = table.frame
    if len(frame) == 1 and _WIDEST_LONE_ROW < frame.shape[1] <= _MOST_ROWS:
        names, (values,), _ = cells(frame)
        rows = [list(pair) for pair in zip(names, values, strict=True)]
        return Preview(["column", "value"], rows, [False, True], len(rows), 2)
    shown = frame if table.excerpt is None else table.excerpt
    return Preview(*cells(shown.iloc[:_MOST_ROWS, :_MOST_COLUMNS]), *frame.shape)


def spread_over(frame: pd.DataFrame, column: str, most: int) -> pd.DataFrame:
    """The rows of a few of a column's values, evenly spread from its first to its last."""
    codes, values = pd.factorize(frame[column])
    places = np.linspace(0, len(values) - 1, min(most, len(values))).round()
    return frame.iloc[np.concatenate([np.flatnonzero(codes == place) for place in places])]
