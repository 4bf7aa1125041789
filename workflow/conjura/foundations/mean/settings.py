"""The settings of a study of a normal mean."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from conjura.core.settings import StrictModel
from conjura.data.settings import Text
from conjura.foundations.estimation.settings import Estimation
from conjura.study.outputs import Output, figures, tables


class Summary(StrictModel):
    """One group's sample."""

    n: NonNegativeInt
    """The number of observations."""
    mean: float
    """Their mean."""
    sample_sd: PositiveFloat | None = None
    """Their standard deviation, with divisor n − 1, unless the study's `sd` is known."""


class MeanStudy(Estimation):
    """The mean of normal observations, from a column or a summary. The prior is flat by default."""

    column_keys = ("value",)

    kind: Literal["mean"] = "mean"
    value: Text | None = None
    """The column of observations."""
    n: NonNegativeInt | None = None
    """The number of observations, without a file."""
    mean: float | None = None
    """Their mean."""
    sample_sd: PositiveFloat | None = None
    """Their standard deviation, with divisor n − 1."""
    sd: PositiveFloat | None = None
    """The standard deviation of one observation, if it is known rather than estimated."""
    groups: dict[Text, Summary] = {}
    """Summaries by group, without a file: `{A: {n: 12, mean: 32, sample_sd: 2}, B: ...}`."""
    given: dict[Text, float] = Field(default={}, max_length=1)
    """`{column: number}`: also show `value` given that, if the two are jointly Gaussian."""

    def stated_groups(self) -> list[str]:
        return list(self.groups)

    def columns(self) -> dict[str, list[str]]:
        return super().columns() | ({"given": list(self.given)} if self.given else {})

    def outputs(self) -> list[Output]:
        return [
            *super().outputs(),
            *tables("conditional", holds_rows=False, when=self.given),
            *figures("conditional", when=self.given),
        ]

    @model_validator(mode="after")
    def _has_observations(self) -> Self:
        self.require_one_form(
            "n mean sd", "n mean sample_sd", "groups sd?", "data value sd? by? given?"
        )
        for name, group in self.groups.items():
            if (group.sample_sd is None) == (self.sd is None):
                raise ValueError(f"give either groups.{name}.sample_sd or the known sd.")
        if self.sd and any(one.form == "normal-gamma" for one in self.beliefs().values()):
            raise ValueError("a normal-gamma prior is for an unknown sd. Give {mean, sd} instead.")
        if self.value in self.given:
            raise ValueError("given must name another column than value.")
        return self
