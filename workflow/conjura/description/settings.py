"""The settings of a description."""

from typing import Literal

from pydantic import Field

from conjura.data.settings import Source
from conjura.study.outputs import Output, tables
from conjura.study.settings import Study


class DescriptionStudy(Study):
    """Each column summarised, in all rows and by group, with its blanks counted."""

    kind: Literal["description"] = "description"
    data: str | Source
    """A path, a data set's name, or a source with its cleaning steps."""
    by: str | None = None
    """A column of groups, each of which gets a column of the table."""
    variables: list[str] | None = Field(default=None, min_length=1)
    """The columns to describe, in order; by default all but identifiers and free text."""
    categorical: list[str] = []
    """Columns of numbers to count by value, as categories are."""

    def outputs(self) -> list[Output]:
        return tables("description", "statistics", holds_rows=False)

    def columns(self) -> dict[str, list[str]]:
        return {
            "by": [self.by] if self.by else [],
            "variables": self.variables or [],
            "categorical": self.categorical,
        }
