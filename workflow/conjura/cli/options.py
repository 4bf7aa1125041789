"""The options that the one-shot commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from conjura.cli.output import note
from conjura.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

    from conjura.data.settings import Source

Format = Annotated[
    Literal["csv", "json", "table"] | None,
    Parameter(name="--format", help="By default a table on a terminal, and CSV otherwise."),
]
_Codes = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    na: _Codes = None
    """A code that means missing, such as -200. Repeat it for more."""
    keep: _Codes = None
    """A value that looks like a missing code but is real."""
    text: list[str] | None = None
    """A column to take as text (categories), whatever it looks like."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    date_format: str | None = None
    """How dates are written, such as %d/%m/%Y."""
    sheet: str | None = None
    """A workbook's sheet, by name or counting from 1."""
    header: int | None = None
    """The line that holds the column names; 0 if there is none."""
    separator: str | None = None
    """The character between cells, or tab."""
    pad: bool = False
    """Take the cells that a short row lacks to be its last ones, and blank."""
    encoding: str | None = None
    """The text's encoding, such as cp1258."""

    def source(self, file: str | Path) -> "Source":
        """The file with these options, as a config would give it."""
        from conjura.core.settings import parse
        from conjura.data.settings import Source

        given = {key: value for key, value in vars(self).items() if value is not None}
        return parse(Source, {"path": str(file), **given})

    def read(self, file: str | Path, used: dict[str, list[str]] | None = None) -> "pd.DataFrame":
        """The file's table. What the reader did to it is said on stderr."""
        from conjura.core.columns import require_used
        from conjura.data.read import read_file

        table, notes = read_file(str(file), self.source(file))
        for line in notes:
            note(f"{Path(file).name}: {line}.")
        require_used(table, used or {})
        return table


AS_FOUND = ReadingOptions()
"""The default for a command's `reading` parameter."""


def choose_table(
    show: str | None, asked: Sequence[str], offered: list[str], needs: dict[str, str]
) -> str:
    """The one table to print: `show`, or else that which the other options ask for."""
    if show is None and len(asked) > 1:
        raise SettingsError(f"One table is printed. Choose with --show {' or '.join(asked)}.")
    chosen = show or asked[0]
    if chosen not in offered:
        raise SettingsError(f"--show {chosen} needs {needs[chosen]}.")
    return chosen


def refuse_overwriting(save: str | None, inputs: Sequence[str | None]) -> None:
    if save and Path(save).resolve() in [Path(name).resolve() for name in inputs if name]:
        raise SettingsError(f"--save would overwrite {save}, which is an input. Choose another.")


def prior_from_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise SettingsError(
            f"prior: {text!r} is not YAML. Write it as "
            '"{coefficients: {mean: 0, sd: 10}, sigma: {family: half_normal, scale: 10}}".'
        ) from None
