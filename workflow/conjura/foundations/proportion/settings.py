"""The settings of a study of a proportion."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from conjura.core.settings import StrictModel
from conjura.data.settings import Text
from conjura.foundations.estimation.settings import Estimation
from conjura.study.outputs import Output, figures, tables


def _require_possible(successes: object, trials: object) -> None:
    if isinstance(successes, int) and isinstance(trials, int) and successes > trials:
        raise ValueError(f"successes ({successes}) cannot exceed trials ({trials}).")


class Tally(StrictModel):
    """One group's counts."""

    successes: NonNegativeInt
    """The number of successes."""
    trials: NonNegativeInt
    """The number of trials."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        _require_possible(self.successes, self.trials)
        return self


class ProportionStudy(Estimation):
    """The chance of success, from counts or a column of outcomes. The default prior is flat."""

    column_keys = ("value", "successes", "trials")

    kind: Literal["proportion"] = "proportion"
    value: Text | None = None
    """A column with one outcome in each row: 0 and 1, true and false, or see `success`."""
    success: bool | float | str | None = None
    """What `value` holds in a row that is a success; all else is a failure."""
    successes: NonNegativeInt | str | None = None
    """The number of successes, or a column of them."""
    trials: NonNegativeInt | str | None = None
    """The number of trials, or a column of them."""
    groups: dict[Text, Tally] = {}
    """Counts by group, without a file: `{A: {successes: 26, trials: 100}, B: ...}`."""
    truth: float | None = Field(default=None, gt=0, lt=1)
    """A supposed true proportion, at which to show each beta prior's error as trials grow."""

    def stated_groups(self) -> list[str]:
        return list(self.groups)

    def outputs(self) -> list[Output]:
        return [
            *super().outputs(),
            *tables("error", holds_rows=False, when=self.truth is not None),
            *figures("error", when=self.truth is not None),
        ]

    @model_validator(mode="after")
    def _has_observations(self) -> Self:
        self.require_one_form(
            "successes trials", "groups", "data value success? by?", "data successes trials by?"
        )
        _require_possible(self.successes, self.trials)
        if self.truth and not all(one.is_conjugate for one in self.beliefs().values()):
            raise ValueError("truth goes with beta priors only, whose error has a closed form.")
        return self
