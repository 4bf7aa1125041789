"""Priors for a linear model, as settings. The config and the library share these forms."""

import math
from collections.abc import Mapping
from functools import cache
from numbers import Real
from statistics import NormalDist
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    GetJsonSchemaHandler,
    PositiveFloat,
    Tag,
    model_validator,
)

from conjura.core.errors import SettingsError, suggest
from conjura.core.settings import StrictModel, parse


class NormalPrior(StrictModel):
    """A normal prior in the data's own units: `{mean, sd}`, or `{between: [a, b]}`."""

    mean: float = 0
    """The prior mean."""
    sd: PositiveFloat | None = None
    """The prior standard deviation."""
    between: tuple[float, float] | None = None
    """Limits that hold the coefficient with probability `level`, in place of mean and sd."""
    level: float = Field(default=0.95, gt=0, lt=1)
    """The probability of `between`."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.sd is None) == (self.between is None) or (self.between and self.mean):
            raise ValueError("give either mean and sd, or between: [a, b].")
        if self.between and self.between[0] >= self.between[1]:
            raise ValueError("between takes the lower limit first, then a higher one.")
        return self

    def moments(self) -> tuple[float, float]:
        """The mean and sd, whichever way they were given."""
        if self.between is None:
            return self.mean, self.sd or math.nan
        low, high = self.between
        return (low + high) / 2, (high - low) / 2 / NormalDist().inv_cdf((1 + self.level) / 2)


class JointNormal(StrictModel):
    """A normal prior with correlations, over all coefficients in the order of the summary."""

    family: Literal["joint_normal"] = "joint_normal"
    mean: list[float]
    """One prior mean per coefficient."""
    covariance: list[list[float]]
    """A symmetric, positive definite matrix."""

    @model_validator(mode="after")
    def _square(self) -> Self:
        if {len(self.covariance), *map(len, self.covariance)} != {len(self.mean)}:
            raise ValueError("covariance needs one row and one column for each mean.")
        return self


class Zellner(StrictModel):
    """Zellner's prior: slopes ~ N(0, g σ² (X'X)⁻¹) on centred X, and a flat intercept."""

    family: Literal["zellner"] = "zellner"
    g: PositiveFloat | None = None
    """By default the number of rows, so that the prior is worth one row."""


class Ridge(StrictModel):
    """The k standardised slopes ~ N(0, σ² τ² / k), with a flat intercept.

    τ is the ratio of signal to noise. It has a log-normal prior, and is integrated out.
    """

    family: Literal["ridge"] = "ridge"
    signal: PositiveFloat = 1
    """The prior median of τ."""
    log_sd: float = Field(default=2, ge=0.01, le=5)
    """The prior sd of log τ."""


SigmaFamily = Literal[
    "half_normal",
    "half_cauchy",
    "half_t",
    "exponential",
    "inverse_gamma",
    "inverse_gamma_variance",
    "known",
]


class Sigma(StrictModel):
    """A proper prior on the noise sd σ, or its known value."""

    family: SigmaFamily
    """`inverse_gamma` is on σ itself; `inverse_gamma_variance` is the conjugate one, on σ²."""
    scale: PositiveFloat
    """The family's scale: the mean of `exponential`, and σ itself for `known`."""
    df: PositiveFloat | None = None
    """The degrees of freedom of `half_t`."""
    shape: PositiveFloat | None = None
    """The shape of either inverse gamma."""

    @model_validator(mode="after")
    def _own_parameters(self) -> Self:
        needs = {"df": self.family == "half_t", "shape": self.family.startswith("inverse_gamma")}
        for key, needed in needs.items():
            if needed != (getattr(self, key) is not None):
                raise ValueError(f"{self.family} {'needs' if needed else 'takes no'} {key}.")
        return self


_NAMED = ("zellner", "ridge")
_FAMILIES = ("joint_normal", *_NAMED)
_PRIOR_NAMES = ("reference", "flat", *_NAMED)


def _word_or_model(given: object) -> str:
    return "word" if isinstance(given, str) else "model"


def _form_of_coefficients(given: object) -> str:
    if isinstance(given, str):
        return "word"
    if not isinstance(given, Mapping):
        return getattr(given, "family", "normal")
    if given.get("family") in _FAMILIES:
        return str(given["family"])
    by_term = any(
        isinstance(value, Mapping | NormalPrior) or value == "flat" for value in given.values()
    )
    return "terms" if by_term or not given.keys() & NormalPrior.model_fields else "normal"


def _expand_family(given: object) -> object:
    if given in _NAMED:
        return {"family": given}
    family = given.get("family", "flat") if isinstance(given, Mapping) else "flat"
    if isinstance(family, str) and family not in (*_FAMILIES, "flat"):
        raise ValueError(f"there is no family {family!r}. {suggest(family, _FAMILIES)}")
    return given


def _is_normal(given: object) -> bool:
    """Whether it is a `probability.Normal`, told without loading the numeric libraries."""
    return getattr(getattr(given, "dist", None), "name", None) == "norm"


def _as_settings(given: Any) -> Any:
    if _is_normal(given):
        return {"mean": float(given.mean()), "sd": float(given.std())}
    if isinstance(given, Mapping):
        return {key: _as_settings(value) for key, value in given.items()}
    return given


def _expand_known(given: object) -> object:
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    return {"family": "known", "scale": given} if is_number else given


TermPrior = Annotated[
    Annotated[Literal["flat"], Tag("word")] | Annotated[NormalPrior, Tag("model")],
    Discriminator(_word_or_model),
]
_CoefficientModel = NormalPrior | dict[str, TermPrior] | JointNormal | Zellner | Ridge
Coefficients = Annotated[
    Annotated[Literal["flat"], Tag("word")]
    | Annotated[NormalPrior, Tag("normal")]
    | Annotated[dict[str, TermPrior], Tag("terms")]
    | Annotated[JointNormal, Tag("joint_normal")]
    | Annotated[Zellner, Tag("zellner")]
    | Annotated[Ridge, Tag("ridge")],
    Discriminator(_form_of_coefficients),
    BeforeValidator(_expand_family, Literal["flat", "zellner", "ridge"] | _CoefficientModel),
]
SigmaPrior = Annotated[
    Annotated[Literal["reference", "flat"], Tag("word")] | Annotated[Sigma, Tag("model")],
    Discriminator(_word_or_model),
    BeforeValidator(_expand_known, Literal["reference", "flat"] | PositiveFloat | Sigma),
]


class _Explained(type(StrictModel)):  # type: ignore[misc]
    """Makes a mistake in `Prior(...)` a SettingsError, as it is in the mapping."""

    def __call__(cls, **given: Any) -> Any:
        return parse(cast("type[StrictModel]", cls), given, "prior")


class Prior(StrictModel, metaclass=_Explained):
    """The prior of a regression.

    A Gaussian linear model's default is the reference prior, p(β, σ) ∝ 1/σ. In any other model,
    whatever is flat or not given gets a weak prior that has no units.
    """

    coefficients: Coefficients = "flat"
    """`flat`, one normal for all, one per term (the rest are flat), `zellner` or `ridge`."""
    sigma: SigmaPrior = "reference"
    """`reference` (1/σ), `flat`, `{family, scale}`, or a number if σ is known."""
    scaled: bool = False
    """Whether the normals' sds are multiples of σ, as in the normal-inverse-gamma prior."""
    group_sd: SigmaPrior | None = None
    """Of each sd between groups, in the forms of `sigma`. Correlations are uniform."""
    shape: SigmaPrior | None = None
    """Of the shape of a negative binomial or a gamma, in the forms of `sigma`."""
    cutpoints: NormalPrior | None = None
    """Of each cutpoint of an ordinal model; they are kept in order."""
    spread: NormalPrior | None = None
    """Of each coefficient of the `spread` formula, which gives log σ."""

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, given: object) -> object:
        if _is_normal(given):
            given = {"coefficients": given}
        if not isinstance(given, str):
            return _as_settings(given)
        if given not in _PRIOR_NAMES:
            raise ValueError(f"there is no prior named {given!r}. {suggest(given, _PRIOR_NAMES)}")
        return {"coefficients": given} if given in _NAMED else {}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [{"enum": list(_PRIOR_NAMES)}, handler(schema)]}

    @property
    def has_closed_sigma(self) -> bool:
        """Whether σ is known, or has a conjugate prior."""
        closed = ("inverse_gamma_variance", "known")
        return isinstance(self.sigma, str) or self.sigma.family in closed

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if isinstance(self.coefficients, Ridge) and not self.has_closed_sigma:
            raise ValueError(
                "with ridge, sigma must be reference, flat, inverse_gamma_variance or known."
            )
        return self

    @classmethod
    def normal_inverse_gamma(cls, *, mean: float, sd: float, shape: float, scale: float) -> Self:
        """Each β | σ ~ N(mean, (sd σ)²), and σ² ~ inverse gamma(shape, scale)."""
        sigma = {"family": "inverse_gamma_variance", "shape": shape, "scale": scale}
        given = {"coefficients": {"mean": mean, "sd": sd}, "sigma": sigma, "scaled": True}
        return parse(cls, given, "prior")


def refuse_idle_keys(given: Prior, **is_used: bool) -> None:
    """A prior on a parameter that the model does not have would be ignored, so it is an error."""
    for key in ("sigma", "shape", "cutpoints", "spread", "group_sd"):
        if getattr(given, key) != Prior.model_fields[key].default and not is_used.get(key):
            raise SettingsError(f"prior.{key}: this model has no such parameter. Leave it out.")


PriorLike = Prior | Mapping[str, Any] | str | None


def as_prior(given: PriorLike) -> Prior:
    """Validate a prior in any of its forms; None is the reference prior."""
    return _reference() if given is None else parse(Prior, given, "prior")


@cache
def _reference() -> Prior:
    return Prior()
