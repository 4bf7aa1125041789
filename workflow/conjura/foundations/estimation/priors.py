"""A prior on one proportion, rate or mean, as the config states it."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, NonNegativeFloat, PositiveFloat, Tag, model_validator

from conjura.core.settings import StrictModel

_FORMS = {
    "moments": ("mean", "sd"),
    "quantiles": ("quantiles",),
    "between": ("between",),
    "beta": ("alpha", "beta"),
    "gamma": ("shape", "rate"),
    "normal-gamma": ("mean", "worth", "shape", "rate"),
    "piecewise linear": ("knots", "weights"),
    "discrete": ("values", "weights"),
    "mixture": ("mixture", "weights"),
}
_OF_ONE_PARAMETER = {"beta": "proportion", "gamma": "rate", "normal-gamma": "mean"}
_NOT_IN_MIXTURES = ("normal-gamma", "discrete")
BOUNDS = {"proportion": (0, 1), "rate": (0, math.inf), "mean": (-math.inf, math.inf)}


class StatedPrior(StrictModel):
    """A proper prior. `{mean, sd}`, `between` and `quantiles` choose a conjugate one."""

    mean: float | None = None
    """The prior mean."""
    sd: PositiveFloat | None = None
    """The prior standard deviation."""
    between: tuple[float, float] | None = None
    """Limits with equal tails that hold probability `level`."""
    level: float = Field(default=0.95, gt=0, lt=1)
    """The probability of `between`."""
    quantiles: dict[float, float] | None = Field(default=None, min_length=2, max_length=2)
    """Two values by the probability below each: `{0.05: 0.1, 0.95: 0.4}`."""
    alpha: PositiveFloat | None = None
    """Of a beta prior: its prior successes."""
    beta: PositiveFloat | None = None
    """Of a beta prior: its prior failures."""
    shape: PositiveFloat | None = None
    """Of a gamma prior: on a rate, or on the precision in a normal-gamma prior."""
    rate: PositiveFloat | None = None
    """Of that gamma prior, whose mean is shape / rate."""
    worth: PositiveFloat | None = None
    """Of a normal-gamma prior: the prior sample size behind its `mean`."""
    knots: list[float] | None = Field(default=None, min_length=2, max_length=1000)
    """Rising values whose `weights` are joined by straight lines."""
    values: list[float] | None = Field(default=None, min_length=1, max_length=1000)
    """The only possible values, in rising order."""
    mixture: "list[StatedPrior] | None" = Field(default=None, min_length=1)
    """Priors to mix."""
    weights: list[NonNegativeFloat] | None = None
    """One for each knot, value or part of the mixture, in any scale; equal by default."""

    @property
    def form(self) -> str:
        given = {key for key, value in self if value is not None} - {"level"}
        for name, keys in _FORMS.items():
            if set(keys) - {"weights"} <= given <= set(keys):
                return name
        choices = ", ".join(f"{{{', '.join(keys)}}}" for keys in _FORMS.values())
        raise ValueError(f"a prior is flat, jeffreys or one of {choices}.")

    @property
    def is_conjugate(self) -> bool:
        return not (self.knots or self.values or self.mixture)

    def stated_quantiles(self) -> dict[float, float]:
        if self.between is None:
            return dict(sorted((self.quantiles or {}).items()))
        return {(1 - self.level) / 2: self.between[0], (1 + self.level) / 2: self.between[1]}

    def stated_weights(self) -> list[float]:
        return self.weights or [1.0] * len(self.knots or self.values or self.mixture or [])

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        form, quantiles = self.form, self.stated_quantiles()
        listed = self.knots or self.values or self.mixture or []
        if self.weights is not None and (len(self.weights) != len(listed) or not any(self.weights)):
            raise ValueError(f"weights must be {len(listed)} numbers, not all of them 0.")
        if any(a >= b for a, b in pairwise(self.knots or self.values or quantiles.values())):
            raise ValueError(f"the numbers of {_FORMS[form][0]} must rise.")
        if not all(0 < probability < 1 for probability in quantiles):
            raise ValueError("the keys of quantiles are probabilities, between 0 and 1.")
        if any(part.form in _NOT_IN_MIXTURES for part in self.mixture or []):
            raise ValueError(f"a mixture cannot hold a {' or '.join(_NOT_IN_MIXTURES)} prior.")
        return self

    def check_for(self, parameter: str) -> None:
        """Raise ValueError if this cannot be the prior of a proportion, a rate or a mean."""
        if _OF_ONE_PARAMETER.get(self.form, parameter) != parameter:
            raise ValueError(f"a {self.form} prior is for a {_OF_ONE_PARAMETER[self.form]}.")
        low, high = BOUNDS[parameter]
        inner = [*self.stated_quantiles().values(), *([] if self.mean is None else [self.mean])]
        outside = [x for x in inner if not low < x < high]
        outside += [x for x in self.knots or self.values or [] if not low <= x <= high]
        if outside:
            raise ValueError(f"a {parameter} lies between {low} and {high}, not at {outside[0]:g}.")
        if parameter == "proportion" and self.mean and self.sd:
            widest = math.sqrt(self.mean * (1 - self.mean))
            if self.sd >= widest:
                raise ValueError(f"with mean {self.mean:g}, sd must be below {widest:.4g}.")
        for part in self.mixture or []:
            part.check_for(parameter)


PriorChoice = Annotated[
    Annotated[Literal["flat", "jeffreys"], Tag("word")] | Annotated[StatedPrior, Tag("model")],
    Discriminator(lambda given: "model" if isinstance(given, Mapping | StatedPrior) else "word"),
]
