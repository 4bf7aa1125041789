"""The options of a regression. The library, the config and the command all take these."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from conjura.core.settings import StrictModel
from conjura.regression.priors import Prior

Errors = Literal["auto", "iid", "robust", "serial"]
Missing = Literal["error", "drop"]


def _listed(given: object) -> object:
    return [] if given is None else [given] if isinstance(given, str) else given


Columns = Annotated[list[str], BeforeValidator(_listed, str | list[str])]


class RegressionOptions(StrictModel):
    """All that a regression takes beside its formula, its table and its weights."""

    prior: Prior = Field(default_factory=Prior)
    """By default the reference prior, which has no units."""
    missing: Missing = "error"
    """What to do about rows with a blank in a column that is used."""
    errors: Errors = "auto"
    """`iid` takes the errors to be independent, normal and of one spread; `robust` allows any
    spread and shape; `serial` lets them follow `time`. `auto` chooses from the data."""
    time: str | None = None
    """The column of dates or numbers along which errors may be correlated."""
    cluster: Columns = []
    """One or two columns whose groups of rows may have correlated errors."""
    strata: str | None = None
    """The column of a survey's strata. Clusters are numbered within them."""
    sampling_weights: str | None = None
    """The column, or an expression, of how many people each row of a survey stands for."""
    absorb: Columns = []
    """Categories whose effects are fitted and not shown, such as a panel's units and years."""

    @model_validator(mode="after")
    def _errors_agree(self) -> Self:
        if len(self.cluster) > (most := 1 if self.is_survey else 2):
            limit = "a survey takes its first-stage units alone" if most == 1 else "give one or two"
            raise ValueError(f"cluster has {len(self.cluster)} columns; {limit}.")
        for key, names in (("cluster", self.cluster), ("absorb", self.absorb)):
            if len(set(names)) < len(names):
                raise ValueError(f"{key} names a column twice.")
        design = "cluster" if self.cluster else "a survey design" if self.is_survey else None
        if design and self.errors in ("iid", "serial"):
            raise ValueError(f"{design} sets the errors, so leave out errors={self.errors!r}.")
        if self.errors == "serial" and self.time is None:
            raise ValueError("serial errors need `time`, the column that orders the rows.")
        if self.time and (design or self.errors in ("iid", "robust")):
            raise ValueError("time serves only serial or auto errors, without cluster or a survey.")
        return self

    def regression_options(self) -> "RegressionOptions":
        """These fields alone, of settings that have more."""
        own = {key: getattr(self, key) for key in RegressionOptions.model_fields}
        return RegressionOptions.model_construct(**own)

    @property
    def is_survey(self) -> bool:
        return bool(self.strata or self.sampling_weights)

    @property
    def chooses_errors(self) -> bool:
        """Whether the data decide. A stated prior states the whole model, errors included."""
        is_open = self.errors == "auto" and not (self.cluster or self.is_survey)
        return is_open and self.prior == Prior()

    @property
    def has_model_errors(self) -> bool:
        """Whether the errors are those of the likelihood, whatever the data show."""
        is_stated = self.errors != "auto" or self.cluster or self.is_survey or self.time
        return self.errors == "iid" or not (is_stated or self.chooses_errors)

    def named_columns(self) -> dict[str, list[str]]:
        """The columns that each option names, but for the weights, which may be expressions."""
        single = {"time": self.time, "strata": self.strata}
        named = {key: [name] for key, name in single.items() if name}
        return named | {"cluster": self.cluster, "absorb": self.absorb}
