"""Numbers that a config names, for a manuscript to quote."""

import re
from collections.abc import Mapping

from pydantic import Field

from conjura.core.errors import SettingsError, suggest
from conjura.core.settings import StrictModel
from conjura.study.settings import Study

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


class NamedNumber(StrictModel):
    """One cell of a study's table, with its interval if it has one."""

    study: str
    """The study's name."""
    table: str | None = None
    """The table's name; by default the study's first."""
    row: str | dict[str, str] | None = None
    """The row's label in the first column, or cells that pick it: `{model: curved, term: x}`."""
    column: str | None = None
    """By default the first of `mean`, `estimate`, `value` and `median` that the table has."""
    interval: tuple[str, str] | bool = True
    """The columns of its limits; by default those that the table has for it. `false`: none."""
    times: float = Field(default=1, gt=0)
    """A factor to multiply by, such as 100 for a percentage."""
    unit: str = ""
    """What follows the estimate, such as `%` or `kg`."""
    decimals: int | None = Field(default=None, ge=0, le=15)
    """By default as many as the interval supports, or else three digits."""


def located(
    numbers: Mapping[str, NamedNumber], studies: Mapping[str, Study]
) -> dict[str, NamedNumber]:
    """The numbers, each with its table named. A wrong name of a study or table is an error."""
    found, faults = {}, []
    for name, number in numbers.items():
        study = studies.get(number.study)
        tables = study.names("table") if study else []
        if not _NAME.fullmatch(name):
            faults.append(
                f"numbers: {name!r} cannot name a number. Begin with a letter from a to z, and go "
                "on with those, digits, underscores or hyphens."
            )
        elif study is None:
            hint = suggest(number.study, studies)
            faults.append(f"numbers.{name}.study: there is no study {number.study!r}. {hint}")
        elif (table := number.table or tables[0]) not in tables:
            hint = suggest(table, tables)
            faults.append(f"numbers.{name}.table: {number.study} has no table {table!r}. {hint}")
        else:
            found[name] = number.model_copy(update={"table": table})
    if faults:
        raise SettingsError("\n".join(faults))
    return found
