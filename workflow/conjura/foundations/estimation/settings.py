"""The settings of the studies of one proportion, mean or rate."""

from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from conjura.core.settings import StrictModel
from conjura.data.settings import Text
from conjura.foundations.estimation.priors import BOUNDS, PriorChoice, StatedPrior
from conjura.study.outputs import Output, figures, tables
from conjura.study.settings import Study

MOST_GROUPS_IN_PAIRS = 10
"""With more groups, each is compared with the first alone."""


class Estimation(Study):
    """One unknown number, overall or by group, under one prior or several."""

    default_prior: ClassVar[PriorChoice] = "flat"
    column_keys: ClassVar[tuple[str, ...]]
    """The keys that name a column when they hold text."""

    by: Text | None = None
    """The column of groups, each of which gets its own posterior."""
    prior: PriorChoice | None = None
    """`flat`, `jeffreys`, or a proper prior such as `{mean: 0.2, sd: 0.08}`."""
    priors: dict[Text, PriorChoice] = Field(default={}, max_length=7)
    """Several priors by name, to compare, in place of `prior`."""
    threshold: float | None = None
    """A value to test: the chance of lying above it, Bayes factors and the p-value."""

    def stated_groups(self) -> dict[str, StrictModel]:
        """The groups whose numbers stand in the config: each kind's `groups`."""
        return dict(dict(self)["groups"])

    def named_priors(self) -> dict[str, PriorChoice]:
        only = self.prior or self.default_prior
        return self.priors or {only.capitalize() if isinstance(only, str) else "Stated": only}

    def proper_priors(self) -> dict[str, StatedPrior]:
        """The priors that are more than a word."""
        return {
            name: one for name, one in self.named_priors().items() if isinstance(one, StatedPrior)
        }

    @property
    def is_grouped(self) -> bool:
        return self.by is not None or bool(self.stated_groups())

    def columns(self) -> dict[str, list[str]]:
        given = {key: getattr(self, key) for key in (*self.column_keys, "by")}
        return {key: [name] for key, name in given.items() if isinstance(name, str)}

    def outputs(self) -> list[Output]:
        proper_priors = self.proper_priors().values()
        has_weights = any(one.knots or one.values for one in proper_priors)
        return [
            *tables("posterior", "estimates", holds_rows=False),
            *tables("comparisons", holds_rows=False, when=self.is_grouped),
            *tables("hypothesis", holds_rows=False, when=self.threshold is not None),
            *tables("frequentist", holds_rows=False),
            *tables("priors", holds_rows=False, when=proper_priors),
            *tables("weights", holds_rows=False, when=has_weights),
            *figures("groups" if self.is_grouped else "posteriors"),
            *figures("priors", when=proper_priors),
        ]

    def require_one_form(self, *forms: str) -> None:
        """The data keys that are given must be those of one form; `?` marks an optional key."""
        keys = {key.rstrip("?") for form in forms for key in form.split()}
        given = {key for key in keys if getattr(self, key) not in (None, {})}
        for form in forms:
            required = {key for key in form.split() if not key.endswith("?")}
            if required <= given <= set(form.replace("?", "").split()):
                break
        else:
            choices = "; ".join(" + ".join(form.split()) for form in forms)
            choices = choices.replace("?", " (optional)")
            raise ValueError(f"give the observations as one of: {choices}.")
        names_columns = bool(self.columns().keys() - {"by"})
        if self.data is None and names_columns:
            raise ValueError(f"{next(iter(self.columns()))} names a column, so give data too.")
        if self.data is not None and not isinstance(getattr(self, form.split()[1]), str):
            raise ValueError(f"with data, {form.split()[1]} must name a column.")

    @model_validator(mode="after")
    def _priors_suit_the_kind(self) -> Self:
        if self.prior and self.priors:
            raise ValueError("give prior or priors, not both.")
        for name, stated in self.proper_priors().items():
            try:
                stated.check_for(self.kind)
            except ValueError as error:
                key = f"priors.{name}" if self.priors else "prior"
                raise ValueError(f"{key}: {error}") from None
        low, high = BOUNDS[self.kind]
        if self.threshold is not None and not low < self.threshold < high:
            raise ValueError(f"threshold must lie between {low} and {high}.")
        if len(self.stated_groups()) == 1:
            raise ValueError("groups needs at least two groups.")
        return self


def _require_possible(successes: object, trials: object) -> None:
    if isinstance(successes, int) and isinstance(trials, int) and successes > trials:
        raise ValueError(f"successes ({successes}) cannot exceed trials ({trials}).")


class BinomialCounts(StrictModel):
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
    groups: dict[Text, BinomialCounts] = {}
    """Counts by group, without a file: `{A: {successes: 26, trials: 100}, B: ...}`."""
    truth: float | None = Field(default=None, gt=0, lt=1)
    """A supposed true proportion, at which to show each beta prior's error as trials grow."""

    def outputs(self) -> list[Output]:
        return [
            *figures("error", when=self.truth is not None),
            *super().outputs(),
            *tables("error", holds_rows=False, when=self.truth is not None),
        ]

    @model_validator(mode="after")
    def _has_observations(self) -> Self:
        self.require_one_form(
            "successes trials", "groups", "data value success? by?", "data successes trials by?"
        )
        _require_possible(self.successes, self.trials)
        if self.truth and not all(one.is_conjugate for one in self.proper_priors().values()):
            raise ValueError("truth goes with beta priors only, whose error has a closed form.")
        return self


class SampleSummary(StrictModel):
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
    groups: dict[Text, SampleSummary] = {}
    """Summaries by group, without a file: `{A: {n: 12, mean: 32, sample_sd: 2}, B: ...}`."""
    given: dict[Text, float] = Field(default={}, max_length=1)
    """`{column: number}`: also show `value` given that, if the two are jointly Gaussian."""

    def columns(self) -> dict[str, list[str]]:
        return super().columns() | ({"given": list(self.given)} if self.given else {})

    def outputs(self) -> list[Output]:
        return [
            *figures("conditional", when=self.given),
            *super().outputs(),
            *tables("conditional", holds_rows=False, when=self.given),
        ]

    @model_validator(mode="after")
    def _has_observations(self) -> Self:
        self.require_one_form(
            "n mean sd", "n mean sample_sd", "groups sd?", "data value sd? by? given?"
        )
        for name, group in self.groups.items():
            if (group.sample_sd is None) == (self.sd is None):
                raise ValueError(f"give either groups.{name}.sample_sd or the known sd.")
        if self.sd and any(one.form == "normal-gamma" for one in self.proper_priors().values()):
            raise ValueError("a normal-gamma prior is for an unknown sd. Give {mean, sd} instead.")
        if self.value in self.given:
            raise ValueError("given must name another column than value.")
        return self


class EventCounts(StrictModel):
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
    groups: dict[Text, EventCounts] = {}
    """Counts by group, without a file: `{A: {counts: 12, exposure: 3.5}, B: ...}`."""

    @model_validator(mode="after")
    def _has_observations(self) -> Self:
        self.require_one_form(
            "counts exposure?", "groups", "data counts exposure? by?", "data waits by?"
        )
        return self
