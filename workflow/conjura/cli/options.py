"""The options that the one-shot commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from conjura.cli.output import note
from conjura.cli.settings_options import Given, options_from
from conjura.core.errors import SettingsError, suggest
from conjura.core.settings import parse
from conjura.core.stored import require_replaceable
from conjura.data.settings import Reading, Source
from conjura.study.settings import Study

if TYPE_CHECKING:
    import pandas as pd

Format = Annotated[
    Literal["csv", "json", "table", "md", "tex", "html"] | None,
    Parameter(name="--format", help="By default a table on a terminal, and CSV otherwise."),
]

REPORT_KEYS = Study.model_fields.keys() - {"level", "seed"}
"""What every study has for the sake of its project and its report."""

reading_options = options_from(Reading, "reading", group=Group("Reading the file", sort_key=2))


def source(file: str | Path, reading: Given) -> Source:
    """The file with the options for reading it, as a config would give it."""
    return parse(Source, {"path": str(file), **reading})


def read_inputs(settings: Study, reading: Given) -> dict[str, "pd.DataFrame"]:
    """Each table that the settings name, by its key. What the reader did is said on stderr."""
    from conjura.core.columns import require_used
    from conjura.data.read import read_file

    inputs = {}
    for key, file in input_files(settings).items():
        inputs[key], notes = read_file(file, source(file, reading))
        for line in notes:
            note(f"{Path(file).name}: {line}.")
    require_used(inputs["data"], settings.columns())
    return inputs


def input_files(settings: Study) -> dict[str, str]:
    files = {key: file for key, file in settings.sources().items() if isinstance(file, str)}
    if others := settings.sources().keys() - files.keys():
        raise SettingsError(f"--{min(others)} takes a file's path. Cleaning steps need a project.")
    return files


def choose_table(
    show: str | None, asked: Sequence[str], offered: list[str], needs: dict[str, str]
) -> str:
    """The one table to print: `show`, or else that which the other options ask for."""
    if show is None and len(asked) > 1:
        raise SettingsError(f"One table is printed. Choose with --show {' or '.join(asked)}.")
    chosen = show or asked[0]
    if chosen in offered:
        return chosen
    if chosen in needs:
        raise SettingsError(f"--show {chosen} needs {needs[chosen]}.")
    raise SettingsError(f"--show: there is no table {chosen!r}. {suggest(chosen, offered)}")


def refuse_overwriting(save: str | None, inputs: Sequence[str | None]) -> None:
    """Check `--save` before the work, which would otherwise be lost."""
    if not save:
        return
    if Path(save).resolve() in [Path(name).resolve() for name in inputs if name]:
        raise SettingsError(f"--save would overwrite {save}, which is an input. Choose another.")
    require_replaceable(save)
