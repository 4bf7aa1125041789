"""Read a file as the commands and the workflow do."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from conjura.core.columns import require_columns
from conjura.core.errors import ConjuraWarning, SettingsError
from conjura.core.settings import parse
from conjura.data.files.layout import TOTALS_NOTE
from conjura.data.read import read_file, read_with_cells
from conjura.data.settings import Reading

NOTES = "conjura.notes"

_Codes = Sequence[str | float] | Mapping[str, Sequence[str | float]] | str | float | None


def read_table(
    path: str | os.PathLike[str],
    na: _Codes = None,
    columns: Sequence[str] | None = None,
    *,
    verbatim: Sequence[str] = (),
    keep: _Codes = None,
    text: Sequence[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    date_format: str | Mapping[str, str] | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    separator: str | None = None,
    pad: bool = False,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SPSS or R file as people save it.

    A column that could mean two things comes back as text, and is an error once it is named in
    `columns` or used in a model. `attrs["conjura.notes"]` says what was done to read the file.

    Parameters
    ----------
    na
        Codes that mean missing, for all columns or by column; -200 also matches "-200,0".
    columns
        Return only these columns.
    verbatim
        Columns to return exactly as they were typed, to carry them through unused.
    keep
        Values that look like missing codes but are real.
    text
        Columns to take as categories, whatever they look like.
    decimal, date_format, separator, encoding
        How the file is written, where that cannot be told from the file.
    sheet
        A workbook's sheet, by name or counting from 1; or a table's name in an R data file.
    header
        The line that holds the column names, counting from 1; 0 if there is none.
    pad
        Take the cells that a short row lacks to be its last ones, and blank.
    """
    if not isinstance(path, str | os.PathLike):
        raise SettingsError(f"path must be a file's path, not {type(path).__name__}.")
    given = {
        "na": na,
        "keep": keep,
        "text": text,
        "decimal": decimal,
        "date_format": date_format,
        "sheet": sheet,
        "header": header,
        "separator": separator,
        "pad": pad,
        "encoding": encoding,
    }
    reading = parse(Reading, {key: value for key, value in given.items() if value is not None})
    if verbatim:
        table, notes, cells = read_with_cells(Path(path).expanduser(), reading)
        require_columns(cells, names := [verbatim] if isinstance(verbatim, str) else list(verbatim))
        table[names] = cells[names]
    else:
        table, notes = read_file(Path(path).expanduser(), reading)
    if columns is not None:
        names = [columns] if isinstance(columns, str) else list(columns)
        require_columns(table, names)
        table = table[names]
    if notes:
        table.attrs[NOTES] = notes
    for note in notes:
        if note.startswith(TOTALS_NOTE):
            warnings.warn(f"{path}: {note}.", ConjuraWarning, stacklevel=2)
    return table
