"""A table that is worded for a paper, and is still a DataFrame."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, TextIO

import pandas as pd

from conjura.core.errors import SettingsError, listing
from conjura.core.files import write_file
from conjura.display import typeset

FilePath = str | os.PathLike[str]
Target = FilePath | TextIO | None


class PaperTable(pd.DataFrame):
    """A DataFrame of rounded text that prints and saves itself as a journal's table.

    Rows and columns can be chosen and renamed as in any DataFrame.

    Attributes
    ----------
    numbers : DataFrame
        The numbers behind the whole table, not rounded, with one value in each cell.
    """

    _metadata: ClassVar[list[str]] = ["numbers"]
    numbers: pd.DataFrame

    @classmethod
    def of(
        cls, cells: pd.DataFrame, numbers: pd.DataFrame, layout: typeset.Arrangement
    ) -> "PaperTable":
        table = cls(cells)
        table.numbers, table.attrs[typeset.LAYOUT] = numbers, layout
        return table

    @property
    def _constructor(self) -> Callable[..., "PaperTable"]:
        return PaperTable

    @property
    def note(self) -> str:
        """What the cells hold, as it is written under the table."""
        return str(self.attrs.get(typeset.LAYOUT, {}).get("note", ""))

    def flat(self) -> pd.DataFrame:
        """A plain DataFrame with the labels as its first columns, as a study stores a table."""
        frame = pd.DataFrame(self).rename(columns=str)
        if layout := self.attrs.get(typeset.LAYOUT):
            frame.attrs[typeset.LAYOUT] = layout
        if isinstance(frame.index, pd.RangeIndex):
            return frame
        names = [str(name or "") for name in frame.index.names]
        if layout:
            frame.attrs[typeset.LAYOUT] = layout | {"stub": len(names)}
        names = [f"{name} " if name in frame else name for name in names]
        return frame.rename_axis(names).reset_index(allow_duplicates=True)

    def save(self, path: FilePath) -> None:
        """Write the table in the format that the file's name asks for.

        Parameters
        ----------
        path : str or path
            It ends in `.csv`, `.md`, `.tex` or `.html`. A file that is there is replaced.
        """
        form = Path(path).suffix.lower().removeprefix(".")
        if form not in typeset.WRITERS:
            endings = listing(f".{known}" for known in typeset.WRITERS)
            raise SettingsError(f"Cannot tell the format of {path}. The endings are {endings}.")
        self._write(form, path)

    def to_csv(  # type: ignore[override]
        self, path_or_buf: Target = None, *, index: bool = True
    ) -> str | None:
        """Write CSV in which no text would run as a spreadsheet's formula.

        Parameters
        ----------
        path_or_buf : str, path or open file, optional
            Where to write it.
        index : bool
            Whether to write the rows' labels.

        Returns
        -------
        str or None
            The text, if there is nowhere to write it.
        """
        table = self if index else PaperTable(self.reset_index(drop=True))
        return table._write("csv", path_or_buf)

    def to_markdown(self, buf: Target = None) -> str | None:  # type: ignore[override]
        """Write a pipe table.

        Parameters
        ----------
        buf : str, path or open file, optional
            Where to write it.

        Returns
        -------
        str or None
            The text, if there is nowhere to write it.
        """
        return self._write("md", buf)

    def to_latex(self, buf: Target = None) -> str | None:  # type: ignore[override]
        """Write a `tabular` for the booktabs package.

        Parameters
        ----------
        buf : str, path or open file, optional
            Where to write it.

        Returns
        -------
        str or None
            The text, if there is nowhere to write it.
        """
        return self._write("tex", buf)

    def to_html(self, buf: Target = None) -> str | None:  # type: ignore[override]
        """Write HTML that pastes into a word processor.

        Parameters
        ----------
        buf : str, path or open file, optional
            Where to write it.

        Returns
        -------
        str or None
            The text, if there is nowhere to write it.
        """
        return self._write("html", buf)

    def _write(self, form: str, target: Target) -> str | None:
        text = typeset.WRITERS[form](self.flat())
        if isinstance(target, str | os.PathLike):
            write_file(target, text)
        elif target is not None:
            target.write(text)
        return text if target is None else None

    def __repr__(self) -> str:
        return typeset.aligned_text(self.flat()).rstrip("\n")

    def _repr_html_(self) -> str:
        return typeset.html_text(self.flat())
