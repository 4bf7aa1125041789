"""The settings of a classification study."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from conjura.core import limits
from conjura.core.settings import StrictModel
from conjura.data.settings import Source, Text, Texts
from conjura.study.outputs import Output, figures, tables
from conjura.study.settings import Study


class ClassifierSettings(StrictModel):
    """What to predict from what, and how to decide. The library and the config share these."""

    value: Text
    """The column of classes."""
    predictors: Texts | None = Field(default=None, min_length=1)
    """The columns to predict from; by default all the others."""
    model: Literal["naive_bayes", "gaussian"] = "naive_bayes"
    """Naive Bayes takes any columns and blanks; `gaussian` learns correlations between numbers."""
    categorical: Texts = []
    """Columns of numbers that are codes of categories (naive Bayes)."""
    poisson: Texts = []
    """Columns of counts (naive Bayes)."""
    power: PositiveFloat | None = None
    """The exponent on naive Bayes' likelihood: 1 is the textbook rule; by default it is learnt."""
    weights: Text | None = None
    """A column with the number of times that each row was seen, for a table of counts."""
    folds: int = Field(default=10, ge=2, le=limits.FOLDS)
    """The number of parts in cross-validation."""
    reject: float | None = None
    """The cost of declining to decide, beside a cost of 1 for a mistake."""

    @model_validator(mode="after")
    def _suits_the_model(self) -> Self:
        if self.model == "gaussian" and (self.categorical or self.poisson or self.power):
            raise ValueError("categorical, poisson and power go with model: naive_bayes.")
        if both := set(self.categorical) & set(self.poisson):
            raise ValueError(f"{min(both)!r} cannot be both categorical and poisson.")
        if self.predictors:
            if spent := {self.value, self.weights} & set(self.predictors):
                raise ValueError(f"{spent.pop()!r} cannot be a predictor as well.")
            if stray := {*self.categorical, *self.poisson} - set(self.predictors):
                raise ValueError(f"{min(stray)!r} is not among the predictors.")
        return self


class ClassificationStudy(ClassifierSettings, Study):
    """Class probabilities and decisions, judged by cross-validation."""

    kind: Literal["classification"] = "classification"
    data: str | Source
    """A path, a data set's name, or a source with its cleaning steps."""
    loss: dict[bool | Text, dict[bool | Text, float]] = {}
    """Costs by true class and decision: `{sick: {well: 10}}`. Any other mistake costs 1."""
    by: Text | None = None
    """A column of groups, in each of which the one classifier is also scored."""
    boundary: tuple[Text, Text] | None = None
    """Two columns of numbers in whose plane to draw the decision boundary."""
    predict: str | Source | None = None
    """A table of new rows to classify."""

    def sources(self) -> dict[str, str | Source]:
        return super().sources() | ({"predict": self.predict} if self.predict else {})

    def columns(self) -> dict[str, list[str]]:
        named = {"value": self.value, "weights": self.weights, "by": self.by}
        used = {key: [name] for key, name in named.items() if name is not None}
        listed = ("predictors", "categorical", "poisson", "boundary")
        return used | {key: list(getattr(self, key) or []) for key in listed}

    def outputs(self) -> list[Output]:
        return [
            *tables("scores", "confusion", "calibration", holds_rows=False),
            *tables("posterior", "predictors", holds_rows=False),
            *tables("predictions", holds_rows=True, when=self.predict),
            *figures("boundary", when=self.boundary),
            *figures("confusion", "calibration"),
        ]

    @model_validator(mode="after")
    def _has_a_plane(self) -> Self:
        if self.boundary and len({*self.boundary, self.value}) < 3:
            raise ValueError("boundary names two different columns, and not the one of classes.")
        return self
