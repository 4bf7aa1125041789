"""Read a file as the commands and the workflow do."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from conjura.core.columns import as_names, require_columns
from conjura.core.errors import SettingsError, warn
from conjura.core.settings import parse
from conjura.data.read import SUMMARY_NOTE, read_file, read_with_cells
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
    suffixes: Mapping[str, float] | None = None,
    date_format: str | Mapping[str, str] | None = None,
    last_year: int | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    skip: Sequence[int] | int | None = None,
    all_rows: bool = False,
    separator: str | None = None,
    pad: bool = False,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, Excel, Parquet, Stata, SPSS or R file as people save it.

    A cell is converted only if it has one reading. A column that could mean two things is left as
    it is, and is an error once it is named in `columns` or used in a model.

    Parameters
    ----------
    path : str or path
        The file, which may be packed with gzip, bzip2 or xz.
    na : list, or dict of lists by column, optional
        Codes that mean missing; -200 also matches "-200,0".
    columns : list of str, optional
        Return only these columns.
    verbatim : list of str, optional
        Columns to return exactly as they were typed, to carry them through unused.
    keep : list, or dict of lists by column, optional
        Values that look like missing codes or labels of totals, but are real.
    text : list of str, optional
        Columns to take as categories, whatever they look like.
    decimal : {".", ","}, optional
        The decimal mark; the other one then groups thousands.
    suffixes : dict, optional
        What each suffix multiplies its number by, such as ``{"M": 1e6}`` or ``{"-": -1}``.
    date_format : str, or dict by column, optional
        How dates are written, such as ``"%d/%m/%Y"``.
    last_year : int, optional
        The latest year that a two-digit year can mean.
    sheet : str or int, optional
        A workbook's sheet, by name or counting from 1; or a table's name in an R data file.
    header : int, optional
        The line that holds the column names, counting from 1; 0 if there is none.
    skip : list of int, optional
        Lines below the header to leave out, counting from the file's first.
    all_rows : bool, default False
        Take every line as it stands: look for no titles, units, summaries, notes or empty rows.
    separator : str, optional
        The character between cells, or "tab".
    pad : bool, default False
        Take the cells that a short row lacks to be its last ones, and blank.
    encoding : str, optional
        The text's encoding, if it is not UTF-8, UTF-16 or cp1252.

    Returns
    -------
    pandas.DataFrame
        The table. Its ``attrs["conjura.notes"]`` says what was done to read the file.

    Examples
    --------
    >>> import conjura as cj
    >>> from pathlib import Path
    >>> _ = Path("sales.csv").write_text("day;price\n13.01.2024;1,5\n14.01.2024;-99\n")
    >>> cj.read_table("sales.csv", na=[-99])
             day  price
    0 2024-01-13    1.5
    1 2024-01-14    NaN
    """
    if not isinstance(path, str | os.PathLike):
        raise SettingsError(f"path must be a file's path, not {type(path).__name__}.")
    given = {key: value for key, value in locals().items() if key in Reading.model_fields}
    reading = parse(Reading, {key: value for key, value in given.items() if value is not None})
    if verbatim:
        table, notes, cells = read_with_cells(Path(path).expanduser(), reading)
        names = as_names(verbatim)
        require_columns(cells, names)
        table[names] = cells[names]
    else:
        table, notes = read_file(Path(path).expanduser(), reading)
    if columns is not None:
        names = as_names(columns)
        require_columns(table, names)
        table = table[names]
    if notes:
        table.attrs[NOTES] = notes
    for note in notes:
        if note.startswith(SUMMARY_NOTE):
            warn(f"{path}: {note}.")
    return table
