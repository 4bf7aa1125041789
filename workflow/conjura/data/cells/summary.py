"""Rows that are labelled as totals or means, and whose numbers bear that out."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.columns import DOUBTS
from conjura.core.errors import DataError
from conjura.data.grid import Grid, how_to_set, matches
from conjura.data.settings import Reading, codes_for

_TOTAL = r"(sub-?|grand )?totals?|totale|totaal|sum|summe|suma|gesamt|insgesamt|tổng( cộng| số)?"
_MEAN = r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|trung bình"
_WORD = f"({_TOTAL}|{_MEAN}|overall|all)"
_SUMMARY = rf"(?i)^\W*{_WORD}\W*$|^{_WORD}[ :(]|[ (]({_TOTAL}|{_MEAN})\W*$"
_STATISTIC = r"(?i)^(median|s\.?d|st(d|andard)?\.? ?(dev\w*)?|min(imum)?|max(imum)?|count|n)\W*$"
_NO_NAME = r"(?i)^(sub-?total|grand total|median|st(d|andard)\.? ?dev)"
_LABEL_COLUMNS = 3  # the text columns after these are looked at in the last rows only
_FOOT = 10
_MOST_COLUMNS = 40


def summary_rows(table: pd.DataFrame, reading: Reading, grid: Grid) -> Integers:
    """The positions of the summary rows. A row that may be either kind is an error."""
    doubts = table.attrs.get(DOUBTS, {})
    numeric = [name for name, kind in table.dtypes.items() if kind.kind in "iuf" or name in doubts]
    labels = _labels(table, reading) if numeric and len(table) > 2 else {}
    rows = np.array(sorted(labels), np.intp)
    if not labels:
        return rows
    words = pa.array([labels[row] for row in rows])
    numbers = table[numeric[:_MOST_COLUMNS]].apply(pd.to_numeric, errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    adds_up, partly = _arithmetic(values, rows, words)

    which = np.asarray(words.dictionary_encode().indices)
    times = np.bincount(which)[which]
    share = np.bincount(which, adds_up)[which] / times
    is_blank = ~matches(words, ".")
    is_statistic = matches(words, _STATISTIC)
    goes = (share == 1) & ~is_blank & ~is_statistic
    # Totals that miss by a suppressed cell still top every column.
    largest = np.fmax.reduce(np.delete(values, rows, axis=0), initial=-np.inf)
    tops = (values[rows] > largest).any(axis=1) & ~(values[rows] < largest).any(axis=1)
    tops &= matches(words, rf"(?i)^({_TOTAL})\W*$")
    is_last = rows - np.arange(len(rows)) == len(table) - len(rows)
    is_plain = is_last & (times == 1) & (is_statistic | matches(words, rf"(?i)^{_WORD}\W*$"))
    is_foot = is_plain & (is_plain.sum() > 1)
    is_suspect = (times == 1) & ~is_blank & (partly | tops | is_foot)
    is_lone_last = is_last & (times == 1)
    is_suspect |= matches(words, _NO_NAME) & (is_lone_last | matches(words, "(?i)total"))
    if (is_unclear := ~goes & (is_suspect | ((share > 0.5) & ~is_statistic))).any():
        label = labels[rows[is_unclear][0]]
        lines = grid.lines[rows[is_unclear][:12]].tolist()
        as_data = how_to_set("keep", [label]) if label else how_to_set("all_rows", True)
        raise DataError(
            f"{grid.unit} {lines[0]} ({repr(label) if label else 'no label'}) may be data, or a "
            f"summary of other rows. To leave it out, add {how_to_set('skip', lines)}. "
            f"If it is data, add {as_data}."
        )
    return np.compress(goes, rows)


def _labels(table: pd.DataFrame, reading: Reading) -> dict[int, str]:
    """The rows whose label could name a summary, and a last row that alone has no label."""
    labels: dict[int, str] = {}
    texts = [name for name, dtype in table.dtypes.items() if dtype.name in ("str", "category")]
    for name in map(str, texts[:_MOST_COLUMNS][::-1]):
        start = 0 if name in texts[:_LABEL_COLUMNS] else max(0, len(table) - _FOOT)
        cells = pa.array(table[name].array[start:]).cast(pa.large_string())
        kept = codes_for(reading.keep, name)
        if _holds_a_word(cells):
            rows = np.flatnonzero(matches(cells, _SUMMARY))
            found = zip((start + rows).tolist(), cells.take(rows).to_pylist(), strict=True)
            labels |= {row: cell for row, cell in found if cell not in kept}
        # Max and SD are also a name and a state, so they count only once, at the table's foot.
        for row in range(len(table) - 1, max(1, len(table) - _FOOT), -1):
            cell = cells[row - start].as_py() or ""
            if re.match(_STATISTIC, cell) and cell not in kept and (table[name] == cell).sum() == 1:
                labels[row] = cell
            if row not in labels:
                break
    first = table.iloc[:, 0]
    if len(table) > 4 and pd.isna(first.iloc[-1]) and first.count() == len(table) - 1:
        labels.setdefault(len(table) - 1, "")
    return labels


def _holds_a_word(cells: pa.Array | pa.ChunkedArray) -> bool:
    """One search of all the cells' bytes, which is many times quicker than one of each cell."""
    texts = [bytes(chunk.buffers()[2] or b"") for chunk in getattr(cells, "chunks", [cells])]
    return bool(
        matches(pa.array(texts, pa.large_binary()).view(pa.large_string()), f"(?i){_WORD}").any()
    )


def _arithmetic(values: Floats, rows: Integers, words: pa.Array) -> tuple[Mask, Mask]:
    """Which rows hold, in most columns, the sums or means of a run of others; and which in some.

    A run is the block above or below, all rows back to the same label, or the whole table.
    """
    own, others = values[rows], np.delete(values, rows, axis=0)
    if not len(others):
        return np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    sums, counts = (
        np.vstack([np.zeros(own.shape[1]), np.nancumsum(part, axis=0)])
        for part in (others, ~np.isnan(others))
    )
    here = rows - np.arange(len(rows))
    edges = np.unique([0, *here, len(others)])
    above = edges[np.maximum(np.searchsorted(edges, here) - 1, 0)]
    below = edges[np.minimum(np.searchsorted(edges, here) + 1, len(edges) - 1)]
    same = pd.Series(here).groupby(words.to_pylist()).shift(fill_value=0).to_numpy()
    whole_table = np.zeros_like(here), np.full_like(here, len(others))
    runs = [(above, here), (here, below), (same, here), whole_table]

    rounding = np.full(own.shape, 1e-9)
    for digits in range(6, -1, -1):
        rounding[own == own.round(digits)] = 0.501 * 10.0**-digits
    rounding = np.minimum(rounding, 0.05 * np.abs(own))
    may_be_mean = matches(words, f"(?i){_MEAN}|overall|^all$")
    is_only_mean = matches(words, rf"(?i)\b({_MEAN})\b") & ~matches(words, f"(?i){_TOTAL}")
    may_repeat = matches(words, "(?i)total") & ~np.isnan(own).all(axis=1)
    adds_up, partly, repeats = np.zeros((3, len(rows)), bool)
    for start, end in runs:
        total, count = sums[end] - sums[start], counts[end] - counts[start]
        mean = total / np.maximum(count, 1)
        # A key that the whole run shares, such as its year, is no evidence either way.
        is_key = (own == others[end - 1]) & np.isclose(own, mean, 1e-12, 0)
        tells = ~np.isnan(own) & ~is_key & (own != 0)
        is_sum = tells & (count > 1) & (np.abs(own - total) <= rounding + 5e-4 * np.abs(own))
        is_mean = tells & (count > 2) & (np.abs(own - mean) <= rounding)
        agrees = 2 * (is_sum | is_mean).sum(axis=1) > tells.sum(axis=1)
        adds_up |= agrees & np.where(
            is_only_mean, is_mean.any(axis=1), is_sum.any(axis=1) | may_be_mean
        )
        partly |= agrees | is_sum.any(axis=1)
        repeats |= may_repeat & (end - start == 1) & ~tells.any(axis=1)
    # Beside true subtotals, that of a single row repeats it.
    return adds_up | (repeats & adds_up.any()), partly
