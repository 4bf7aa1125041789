"""The options of a regression. The library, the config and the command all take these."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from conjura.core.errors import ConjuraError
from conjura.core.settings import StrictModel, as_invalid
from conjura.design.syntax import check_right_side
from conjura.regression.priors import Prior

Errors = Literal["auto", "iid", "robust", "serial"]
Missing = Literal["error", "drop"]
FamilyName = Literal[
    "gaussian", "student_t", "binomial", "poisson", "negative_binomial", "gamma", "ordinal"
]

_FAMILIES_OF: dict[str, tuple[FamilyName | None, ...]] = {
    "trials": ("binomial", None),
    "exposure": ("poisson", "negative_binomial"),
    "df": ("student_t",),
    "spread": ("gaussian", "student_t", None),
}


def _listed(given: object) -> object:
    return [] if given is None else [given] if isinstance(given, str) else given


Columns = Annotated[list[str], BeforeValidator(_listed, str | list[str])]


class RegressionOptions(StrictModel):
    """All that a regression takes beside its formula, its table and its weights."""

    prior: Prior = Field(default_factory=Prior)
    """By default one that has no units: for a Gaussian linear model, the reference prior."""
    family: FamilyName | None = None
    """The response's distribution. By default two values are `binomial`, ordered levels
    `ordinal`, and any other numbers `gaussian`."""
    trials: str | None = None
    """The column of how many trials each row's successes came from."""
    exposure: str | None = None
    """The column of the time or the number at risk behind each count."""
    df: Annotated[float, Field(gt=0)] | None = None
    """The degrees of freedom of `student_t`; learned unless given."""
    spread: str | None = None
    """The right side of a formula for log sigma, such as `x + g`."""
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
    def _suit_the_family(self) -> Self:
        for key, families in _FAMILIES_OF.items():
            if getattr(self, key) is not None and self.family not in families:
                named = " or ".join(filter(None, families))
                raise ValueError(f"{key} needs the family {named}.")
        if self.trials and self.spread:
            raise ValueError("trials and spread belong to different families. Leave one out.")
        if self.spread is not None:
            with as_invalid(ConjuraError):
                check_right_side(self.spread)
        return self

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
        """The columns that each option names, but for those that may be expressions."""
        single = {"time": self.time, "strata": self.strata}
        named = {key: [name] for key, name in single.items() if name}
        named["spread"] = list(check_right_side(self.spread).columns) if self.spread else []
        return named | {"cluster": self.cluster, "absorb": self.absorb}
