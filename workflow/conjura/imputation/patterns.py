"""Where the blanks are."""

import numpy as np
import pandas as pd


def missing_counts(table: pd.DataFrame) -> pd.DataFrame:
    """By column: the cells that are missing, those present, and the share missing."""
    missing = table.isna().sum().to_numpy()
    counts = {"missing": missing, "present": len(table) - missing, "share": missing / len(table)}
    return pd.DataFrame(counts, index=pd.Index(table.columns, name="column"))


def missing_totals(table: pd.DataFrame) -> dict[str, int]:
    blank = table.isna().to_numpy()
    complete = int((~blank.any(axis=1)).sum())
    return {"rows": len(table), "complete_rows": complete, "missing_cells": int(blank.sum())}


def missing_patterns(table: pd.DataFrame) -> pd.DataFrame:
    """Each pattern of blanks, commonest first: True where a column is missing.

    The index is the number of rows with the pattern. Complete columns are left out.
    """
    blank = table.isna()
    blank = blank.loc[:, blank.any().to_numpy()]
    packed = np.packbits(
        np.column_stack([blank.to_numpy(bool), np.zeros(len(blank), bool)]), axis=1
    )
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, rows = np.unique(keys, return_index=True, return_counts=True)
    order = np.argsort(-rows, kind="stable")
    return blank.iloc[first[order]].set_axis(pd.Index(rows[order], name="rows"))
