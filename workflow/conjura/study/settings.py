"""What the settings of every kind of study share."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import ClassVar, Self

from pydantic import Field

from conjura.core.settings import StrictModel
from conjura.data.settings import Source
from conjura.study.outputs import Form, Output


class Study(StrictModel):
    """One analysis. A subclass adds its keys and names what it writes, so a run can be planned."""

    wording_keys: ClassVar[frozenset[str]] = frozenset({"title", "part", "labels", "show_rows"})
    """The fields that bear on no number. A fit sees their defaults, and is not redone for them."""

    kind: str
    """The kind of analysis."""
    title: str | None = None
    """The study's heading in the report."""
    part: str | None = None
    """A heading under which the report groups this study with others."""
    data: str | Source | None = None
    """A path, a data set's name, or a source with its cleaning steps."""
    level: float = Field(default=0.95, gt=0, lt=1)
    """The probability of each interval."""
    seed: int = Field(default=0, ge=0)
    """The seed of every random draw."""
    labels: dict[str, str] = {}
    """Axis labels by column, with units: `{Temp: "Minimum temperature (°C)"}`."""
    show_rows: list[str] = []
    """Tables of the data's rows to show in the report, such as `[predictions]`."""

    @classmethod
    def fitting_module(cls) -> str | None:
        """The module beside these settings that gives the numbers, if there is anything to fit."""
        name = f"{cls.__module__.rpartition('.')[0]}.fitting"
        return name if find_spec(name) else None

    @classmethod
    def wording_module(cls) -> str:
        """The module beside these settings that turns the numbers into findings."""
        return f"{cls.__module__.rpartition('.')[0]}.study"

    def without_wording(self) -> Self:
        fields = type(self).model_fields
        return self.model_copy(update={key: fields[key].get_default() for key in self.wording_keys})

    def outputs(self) -> list[Output]:
        """Every table, figure and file that the study writes, in the report's order."""
        raise NotImplementedError

    def names(self, form: Form) -> list[str]:
        """The names of the outputs of one form."""
        return [output.name for output in self.outputs() if output.form == form]

    def row_tables(self) -> list[str]:
        """The names of the tables that hold rows of the data."""
        return [one.name for one in self.outputs() if one.form == "table" and one.holds_rows]

    def columns(self) -> dict[str, list[str]]:
        """The columns of `data` that must be there and beyond doubt, by the key that names them."""
        return {}

    def mentioned(self, present: Collection[str]) -> dict[str, list[str]]:  # noqa: ARG002
        """`columns()`, and any that need only be among those `present`."""
        return self.columns()

    def sources(self) -> dict[str, str | Source]:
        """Each table that the study reads, by the key that names it."""
        return {} if self.data is None else {"data": self.data}

    def carried(self) -> list[str]:
        """The sources whose rows the study writes out again, and so needs as typed too."""
        return []

    def shard_count(self) -> int:
        """The number of jobs that share the work before the fit; 0 if it is not split."""
        return 0

    def has_baseline(self) -> bool:
        """Whether a classical fit is made first, to be shown beside the Bayesian one."""
        return False
