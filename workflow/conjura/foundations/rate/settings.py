"""The settings of a study of a rate."""

from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, model_validator

from conjura.core.settings import StrictModel
from conjura.data.settings import Text
from conjura.foundations.estimation.settings import Estimation


class Occurrences(StrictModel):
    """One group's events."""

    counts: NonNegativeInt
    """The number of events."""
    exposure: PositiveFloat = 1
    """The time, area or population in which they were counted."""


class RateStudy(Estimation):
    """Events per unit of exposure, from counts or from waits. The prior is Jeffreys' by default."""

    default_prior = "jeffreys"
    column_keys = ("counts", "exposure", "waits")

    kind: Literal["rate"] = "rate"
    counts: NonNegativeInt | str | None = None
    """The number of events, or a column of them."""
    exposure: PositiveFloat | str | None = None
    """The time, area or population behind each count, or a column of them; 1 by default."""
    waits: Text | None = None
    """A column of exponential times until an event, in place of counts."""
    groups: dict[Text, Occurrences] = {}
    """Counts by group, without a file: `{A: {counts: 12, exposure: 3.5}, B: ...}`."""

    def stated_groups(self) -> list[str]:
        return list(self.groups)

    @model_validator(mode="after")
    def _has_observations(self) -> Self:
        self.require_one_form(
            "counts exposure?", "groups", "data counts exposure? by?", "data waits by?"
        )
        return self
