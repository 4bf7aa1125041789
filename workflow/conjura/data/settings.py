"""Where a table comes from, how to read it and how to clean it."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from conjura.core.errors import SettingsError, listing, suggest
from conjura.core.expressions import check_expression
from conjura.core.settings import StrictModel, as_invalid

RAW = "data/raw"
_ORIGINS = ("path", "url", "example", "dataset")


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str | int | float) else given


def _allowed(expression: str) -> str:
    with as_invalid():
        check_expression(expression)
    return expression


def _one_character(separator: str) -> str:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if not re.fullmatch(r"[\t -!#-~]", separator):
        raise ValueError(f"give one plain character, such as ';', or tab; not {separator!r}.")
    return separator


# YAML reads a header such as 1960, or a code such as -200, as a number.
Text = Annotated[str, Field(coerce_numbers_to_str=True)]
Texts = Annotated[
    list[Text], BeforeValidator(_as_list, json_schema_input_type=list[str | float] | str | float)
]
Codes = Texts | dict[Text, Texts]
Allowed = Annotated[Text, AfterValidator(_allowed)]


def codes_for(codes: list[str] | dict[str, list[str]], column: str) -> list[str]:
    """The codes of `na` or `keep` that apply to one column."""
    return codes.get(column, []) if isinstance(codes, dict) else codes


class Reading(StrictModel):
    """How to read a file. Each is worked out from the file unless it is given."""

    na: Codes = []
    """Codes that mean missing: `[-200, "?0.2"]`, or by column: `{age: [99]}`."""
    keep: Codes = []
    """Values that look like missing codes or totals but are real: `[-999, NA]`, or by column."""
    text: Texts = []
    """Columns to take as text (categories), whatever they look like."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark; the other one then groups thousands."""
    suffixes: dict[Text, Annotated[float, Field(allow_inf_nan=False)]] = {}
    """What a suffix multiplies its number by: `{M: 1000000}`, `{M: 1}` for a unit, `{"-": -1}`."""
    date_format: str | dict[Text, str] | None = None
    """How dates are written: `"%d/%m/%Y"`, or by column: `{Month: "%y-%m"}`."""
    last_year: int | None = Field(default=None, ge=100, le=9999)
    """The latest year that a two-digit year can mean."""
    sheet: Text | None = None
    """A workbook's sheet, by name or counting from 1; or the table's name in an R data file."""
    header: int | None = Field(default=None, ge=0)
    """The line that holds the column names, counting from 1; 0 if there is none."""
    skip: Annotated[
        list[Annotated[int, Field(ge=1)]],
        BeforeValidator(_as_list, json_schema_input_type=list[int] | int),
    ] = []
    """Lines below the header to leave out, counting from the file's first."""
    all_rows: bool = False
    """Take every line as it stands: look for no titles, units, summaries, notes or empty rows."""
    separator: Annotated[str, AfterValidator(_one_character)] | None = None
    """The character between cells, or `tab`."""
    pad: bool = False
    """Take the cells that a short row lacks to be its last ones, and blank."""
    encoding: str | None = None
    """The text's encoding, such as `cp1258`."""

    def named_columns(self) -> dict[str, list[str]]:
        """The columns that these settings name, by key."""
        by_column = {"na": self.na, "keep": self.keep, "date_format": self.date_format}
        named = {key: list(given) for key, given in by_column.items() if isinstance(given, dict)}
        return named | {"text": self.text}


class Join(StrictModel):
    """Add the columns of another table, in which each key appears at most once."""

    data: "str | Source"
    """A path, a data set's name, or a source."""
    on: Texts = Field(min_length=1)
    """The key columns, named alike in both tables."""
    how: Literal["left", "inner"] = "left"
    """`left` keeps rows without a match, with blanks; `inner` drops them."""

    @model_validator(mode="before")
    @classmethod
    def _restore_on(cls, given: object) -> object:
        """Snakemake reads the bare key `on` as true, and a trip through JSON makes that "true"."""
        if isinstance(given, Mapping):
            return {"on" if key in (True, "true") else key: value for key, value in given.items()}
        return given


class CleaningStep(StrictModel):
    """One cleaning step: a mapping with exactly one of these keys."""

    join: Join | None = None
    """Add another table's columns: `{data: other.csv, on: id}`."""
    select: Texts | None = None
    """Keep only these columns."""
    rename: dict[Text, Text] | None = None
    """New names by old name."""
    filter: Allowed | None = None
    """Keep the rows where this is true: `age >= 18 and region != 'north'`."""
    first: int | None = Field(default=None, ge=1)
    """Keep this many rows from the top."""
    derive: dict[Text, Allowed] | None = None
    """New columns by name: `{bmi: "weight / height**2"}`."""
    na: Codes | None = None
    """Blank these codes, everywhere or by column: `{age: [99]}`."""
    recode: dict[Text, dict[Text, Text]] | None = None
    """New labels by old label, by column: `{region: {North: north}}`."""
    order: dict[Text, list[Text | bool]] | None = None
    """Each column's categories from lowest to highest; the first is a regression's baseline."""
    drop_blanks: Literal[True] | Texts | None = None
    """Drop the rows with a blank in these columns; `true` for any column."""

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        given = [key for key, value in self if value is not None]
        if len(given) != 1:
            raise ValueError(
                f"a step has exactly one of the keys {listing(type(self).model_fields)}. "
                "Start each step with its own dash."
            )
        return self

    @property
    def name(self) -> str:
        return next(key for key, value in self if value is not None)


class Source(Reading):
    """A table: a local file, a download, a statsmodels example or another data set."""

    path: str | None = Field(default=None, min_length=1)
    """A local file, relative to the project folder."""
    url: str | None = Field(default=None, pattern=r"^https?://")
    """The address of a file to download into data/raw."""
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")
    """The file's checksum; required with `url`."""
    file_name: str | None = Field(default=None, alias="file")
    """The download's name in data/raw; by default the last part of `url`."""
    example: str | None = None
    """A data set that installs with statsmodels, such as `engel`."""
    dataset: str | None = None
    """The name of another data set to start from."""
    credit: str | None = None
    """Who made the data, for the report and the manifest."""
    steps: list[CleaningStep] = []
    """Cleaning steps, done in order."""

    @field_validator("sha256")
    @classmethod
    def _lower_case(cls, checksum: str | None) -> str | None:
        return checksum and checksum.lower()

    @field_validator("example")
    @classmethod
    def _is_installed(cls, name: str | None) -> str | None:
        if name is None:
            return None
        known = sorted(module.parent.name for module in example_folder().glob("*/data.py"))
        if name not in known:
            raise ValueError(f"statsmodels has no data set {name!r}. {suggest(name, known)}")
        return name

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(getattr(self, key) is not None for key in _ORIGINS) != 1:
            raise ValueError(f"give exactly one of {listing(_ORIGINS)}.")
        if self.url is None:
            if self.sha256 or self.file_name:
                raise ValueError("sha256 and file go with url.")
        elif self.sha256 is None:
            raise ValueError("a url needs its sha256, so that everyone gets the same file.")
        elif not re.fullmatch(r"[^./\\:{}\x00-\x1f][^/\\:{}\x00-\x1f]*", self._download_name()):
            raise ValueError(
                f"{self._download_name()!r} cannot name a file in {RAW}. "
                "Give a plain name with the key file, such as `file: sales.csv`."
            )
        return self

    def _download_name(self) -> str:
        return self.file_name or unquote(PurePosixPath(urlsplit(self.url or "").path).name)

    def file(self) -> str | None:
        """The local path of this source's own file; None for an example or a data set."""
        return f"{RAW}/{self._download_name()}" if self.url else self.path

    def origins(self) -> "list[Source]":
        """The files and examples that a resolved source is made from, without their steps."""
        found = [self.model_copy(update={"steps": []})]
        for step in self.steps:
            if step.join and isinstance(step.join.data, Source):
                found += [leaf for leaf in step.join.data.origins() if leaf not in found]
        return found


def example_folder() -> Path:
    """Where statsmodels keeps its data sets, found without importing it."""
    spec = find_spec("statsmodels")
    assert spec is not None
    return Path(str(spec.origin)).with_name("datasets")


def resolve(
    data: str | Source, datasets: Mapping[str, Source], _within: tuple[str, ...] = ()
) -> Source:
    """`data` with each data set's name replaced by its recipe, in joins too."""
    if isinstance(data, str):
        is_path = data not in datasets and re.search(r"[./\\]", data)
        data = Source(path=data) if is_path else Source(dataset=data)
    steps = [_resolve_step(step, datasets, _within) for step in data.steps]
    name = data.dataset
    if name is None:
        return data.model_copy(update={"steps": steps})
    if name in _within:
        circle = " → ".join([*_within[_within.index(name) :], name])
        raise SettingsError(f"Data set {name!r} is made from itself: {circle}.")
    if name not in datasets:
        raise SettingsError(
            f"There is no data set {name!r}. {suggest(name, datasets)} "
            f"For a file of that name, write ./{name}."
        )
    base = resolve(datasets[name], datasets, (*_within, name))
    changes: dict[str, object] = {"steps": [*base.steps, *steps]}
    for key in (*Reading.model_fields, "credit"):
        if (given := getattr(data, key)) != Source.model_fields[key].default:
            changes[key] = _added_to(getattr(base, key), given, key, name)
    return base.model_copy(update=changes)


def _added_to(inherited: object, given: object, key: str, name: str) -> object:
    """Codes and columns add to those of the data set, so that none is lost by naming another."""
    if not (inherited and isinstance(inherited, list | dict)):
        return given
    if isinstance(inherited, list) and isinstance(given, list):
        return [*inherited, *given]
    if isinstance(inherited, dict) and isinstance(given, dict):
        return inherited | {
            column: _added_to(inherited.get(column), value, key, name)
            for column, value in given.items()
        }
    raise SettingsError(f"Give {key} in the same form as data set {name!r} does: {inherited}.")


def _resolve_step(
    step: CleaningStep, datasets: Mapping[str, Source], within: tuple[str, ...]
) -> CleaningStep:
    if step.join is None:
        return step
    other = resolve(step.join.data, datasets, within)
    return CleaningStep(join=step.join.model_copy(update={"data": other}))
