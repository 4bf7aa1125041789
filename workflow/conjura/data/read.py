"""The one reader."""

import pandas as pd

from conjura.config.data import Reading


def read_file(path: str, reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """A file's table, and notes on what was done to read it."""
    if path.endswith(".rda"):
        import rdata

        table = next(iter(rdata.read_rda(path).values())).reset_index(drop=True)
        return table.rename(columns=str), []
    table = pd.read_csv(path, na_values=reading.na)
    for name in table.select_dtypes("str"):
        if table[name].str.fullmatch(r"\d{4}-\d\d-\d\d.*").all():
            table[name] = pd.to_datetime(table[name])
    return table, []
