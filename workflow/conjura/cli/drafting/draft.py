"""Look at a file's columns and propose studies that can run on them."""

from dataclasses import dataclass

from conjura.cli.drafting.columns import Inventory, is_named
from conjura.cli.drafting.model import TREATMENTS, Settings, model_study
from conjura.cli.drafting.response import clear_response, require_response, response_of
from conjura.cli.drafting.series import find_series
from conjura.core.errors import DataError
from conjura.data.read import read_file
from conjura.data.settings import Reading, Source


@dataclass(frozen=True)
class Draft:
    reading: Settings
    studies: dict[str, Settings]
    columns: list[str]
    """A line on each column."""
    cautions: list[str]
    account: str
    """What was drafted, and why."""
    next_study: Settings
    """A study for the user to complete, if only a description was drafted."""


def draft(source: Source, response: str | None = None) -> Draft:
    """Studies of a local file, each naming the data set `table`. No doubt is settled."""
    inventory = Inventory(read_file(str(source.path), source)[0])
    if response is not None:
        require_response(inventory, response)
    column = clear_response(inventory) if response is None else response
    series = find_series(inventory)
    studies, account = _models(inventory, column, series) if column else ({}, "")
    next_study: Settings = {}
    if not studies:
        studies = {"description": _description(inventory, str(source.path))}
        account = "Drafted a description, as " + (
            f"no column could explain {column!r}." if column else "the response is not clear."
        )
        next_study = {"kind": "regression", "data": "table", "formula": "RESPONSE ~ ONE + OTHER"}
        if series:
            next_study = {"kind": "forecast", "data": "table", "value": "RESPONSE", **series}
    elif response is None:
        account += " If that is not your response, name it with --response."
    return Draft(
        source.model_dump(include=set(Reading.model_fields), exclude_defaults=True),
        studies,
        [_line(inventory, name) for name in inventory.roles],
        [f"In doubt: {doubt['message']}" for doubt in inventory.doubts.values()],
        account,
        next_study,
    )


def _models(
    inventory: Inventory, column: str, series: Settings | None
) -> tuple[dict[str, Settings], str]:
    response, studies = response_of(inventory, column), {}
    is_measure = inventory.roles[column] != "categories" and inventory.table[column].nunique() > 2
    if series and is_measure and not inventory.is_time(column):
        studies["forecast"] = {"kind": "forecast", "data": "table", "value": column, **series}
    # A series' only predictor may be its own time, which the forecast makes better use of.
    is_alone = all(map(inventory.is_time, set(inventory.having("numbers")) - {column}))
    if not (studies and is_alone) and (study := model_study(inventory, response)):
        is_plain = study["kind"] == "regression" and len(study) == 3
        if is_plain and series and "by" not in series and isinstance(series["time"], str):
            study["time"] = series["time"]  # so that errors may be found to follow it
        studies[str(study["kind"])] = study
    kinds = " and ".join(f"{'an' if kind == 'imputation' else 'a'} {kind}" for kind in studies)
    account = f"Drafted {kinds} of {column!r}."
    if response.reason and studies.keys() - {"forecast"}:
        chosen = (response.family or "logged").replace("_", " ")
        account += f" The response is {chosen}, as {response.reason}."
    return studies, account


def _description(inventory: Inventory, path: str) -> Settings:
    usable = inventory.having("numbers", "categories")
    # With nothing else to describe, the run stops at a doubtful column until it is settled.
    if not (usable := usable or inventory.having("in doubt", "groups")):
        raise DataError(
            f"{path} has no column of numbers or categories to draft a study of. "
            "Run `conjura init` without --data, and write a study after its examples."
        )
    arms = [
        name
        for name in usable
        if is_named(name, TREATMENTS) and inventory.table[name].nunique() <= 6
    ]
    by = arms[:1] if len(usable) > 1 else []
    study: Settings = {"kind": "description", "data": "table"} | ({"by": by[0]} if by else {})
    return study | {"variables": [name for name in usable if name not in by]}


def _line(inventory: Inventory, name: str) -> str:
    line = f"{name!r}: {inventory.roles[name]}"
    if name in inventory.made_from:
        line += f", a function of {inventory.made_from[name]!r}"
    blank = inventory.table[name].isna().sum()
    return f"{line}, {blank:,} blank" if blank else line
