"""What the studies of one proportion, rate or mean share: priors, groups and a hypothesis."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from conjura.data.settings import Text
from conjura.foundations.estimation.priors import BOUNDS, PriorSettings, Stated
from conjura.study.outputs import Output, figures, tables
from conjura.study.settings import Study


class Estimation(Study):
    """One unknown number, overall or by group, under one prior or several."""

    default_prior: ClassVar[Stated] = "flat"
    column_keys: ClassVar[tuple[str, ...]]
    """The keys that name a column when they hold text."""

    by: Text | None = None
    """The column of groups, each of which gets its own posterior."""
    prior: Stated | None = None
    """`flat`, `jeffreys`, or a proper prior such as `{mean: 0.2, sd: 0.08}`."""
    priors: dict[Text, Stated] = Field(default={}, max_length=7)
    """Several priors by name, to compare, in place of `prior`."""
    threshold: float | None = None
    """A value to test: the chance of lying above it, Bayes factors and the p-value."""

    def stated_groups(self) -> list[str]:
        """The groups whose numbers stand in the config."""
        raise NotImplementedError

    def named_priors(self) -> dict[str, Stated]:
        only = self.prior or self.default_prior
        return self.priors or {only.capitalize() if isinstance(only, str) else "Stated": only}

    def beliefs(self) -> dict[str, PriorSettings]:
        """The priors that are more than a word."""
        return {
            name: one for name, one in self.named_priors().items() if isinstance(one, PriorSettings)
        }

    @property
    def is_grouped(self) -> bool:
        return self.by is not None or bool(self.stated_groups())

    def columns(self) -> dict[str, list[str]]:
        given = {key: getattr(self, key) for key in (*self.column_keys, "by")}
        return {key: [name] for key, name in given.items() if isinstance(name, str)}

    def outputs(self) -> list[Output]:
        beliefs = self.beliefs().values()
        has_weights = any(one.knots or one.values for one in beliefs)
        return [
            *tables("posterior", "estimates", holds_rows=False),
            *tables("comparisons", holds_rows=False, when=self.is_grouped),
            *tables("hypothesis", holds_rows=False, when=self.threshold is not None),
            *tables("frequentist", holds_rows=False),
            *tables("priors", holds_rows=False, when=beliefs),
            *tables("weights", holds_rows=False, when=has_weights),
            *figures("priors", when=beliefs),
            *figures("groups" if self.is_grouped else "posteriors"),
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
            choices = "; ".join(" + ".join(form.split()) for form in forms).replace(
                "?", " (optional)"
            )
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
        for name, belief in self.beliefs().items():
            try:
                belief.check_for(self.kind)
            except ValueError as error:
                raise ValueError(
                    f"{f'priors.{name}' if self.priors else 'prior'}: {error}"
                ) from None
        low, high = BOUNDS[self.kind]
        if self.threshold is not None and not low < self.threshold < high:
            raise ValueError(f"threshold must lie between {low} and {high}.")
        if len(self.stated_groups()) == 1:
            raise ValueError("groups needs at least two groups.")
        return self
