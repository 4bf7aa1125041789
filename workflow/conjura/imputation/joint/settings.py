"""The settings of a joint model: several regressions that share their missing values."""

import re
from typing import Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from conjura.core.expressions import check_expression
from conjura.core.limits import DRAWS, IMPUTATIONS
from conjura.core.settings import StrictModel, as_invalid
from conjura.data.settings import Source
from conjura.design.syntax import check_formula, formula_columns
from conjura.regression.priors import Sigma
from conjura.study.outputs import Output, figures, tables
from conjura.study.settings import Study


class InterceptPrior(StrictModel):
    """A Student t prior."""

    mean: float
    """Its centre."""
    scale: PositiveFloat
    """Its scale, in the response's units."""
    df: PositiveFloat = 3
    """Its degrees of freedom."""


class JointEquation(StrictModel):
    """One regression of a joint model. Its slopes have flat priors."""

    formula: str
    """A column, then its predictors: `bmi ~ age * chl`."""
    intercept: Literal["flat"] | InterceptPrior = "flat"
    """The prior of the intercept, once the terms that have no blanks are centred."""
    sigma: Literal["reference"] | Sigma = "reference"
    """The prior of the noise sd: `reference`, or `{family: half_t, df, scale}`."""

    @model_validator(mode="before")
    @classmethod
    def _from_formula(cls, given: object) -> object:
        return {"formula": given} if isinstance(given, str) else given

    @field_validator("formula")
    @classmethod
    def _models_a_column(cls, formula: str) -> str:
        with as_invalid():
            check_formula(formula, extended=False)
            columns = check_expression(formula.partition("~")[0], ())
        if len(columns) != 1:
            raise ValueError("the left of each formula must be one column.")
        return formula

    @field_validator("sigma")
    @classmethod
    def _has_conjugate_step(cls, sigma: str | Sigma) -> str | Sigma:
        if isinstance(sigma, Sigma) and sigma.family != "half_t":
            raise ValueError("in a joint model, sigma is reference or of the family half_t.")
        return sigma

    @property
    def response(self) -> str:
        return check_expression(self.formula.partition("~")[0], ())[0]


class JointModel(StrictModel):
    """The equations of a joint model, and how long to sample it."""

    equations: list[JointEquation] = Field(min_length=1)
    """A formula, or `{formula, intercept, sigma}`, for each column with blanks."""
    chains: int | None = Field(default=None, ge=2, le=IMPUTATIONS)
    """By default 64 for a small table, falling to 4 for a large one."""
    iterations: int = Field(default=500, ge=10, le=DRAWS)
    """The draws kept from each chain, after half as many are discarded."""
    seed: int = Field(default=0, ge=0)
    """The seed of every random draw."""

    @model_validator(mode="after")
    def _one_equation_each(self) -> Self:
        responses = [equation.response for equation in self.equations]
        for name in responses:
            if responses.count(name) > 1:
                raise ValueError(f"{name!r} is the response of more than one equation.")
        return self


class JointStudy(Study, JointModel):
    """Several regressions and their missing values, by Gibbs sampling."""

    kind: Literal["joint"] = "joint"
    data: str | Source
    """A path, a data set's name, or a source with its cleaning steps."""
    em: bool = False
    """Also estimate the mean and covariance of all numeric columns by EM."""

    def outputs(self) -> list[Output]:
        distributions, predictions = self.figures_by_response()
        return [
            *tables("first_rows", holds_rows=True),
            *tables("missing", "totals", "posterior", holds_rows=False),
            *tables("completed", holds_rows=True),
            *tables("em", holds_rows=False, when=self.em),
            *figures("missing", *distributions.values(), "parameters", *predictions.values()),
        ]

    def figures_by_response(self) -> tuple[dict[str, str], dict[str, str]]:
        """The names of the distribution figures, and of the predictions where there are terms."""
        names = [equation.response for equation in self.equations]
        words = [name.lower() for name in names]
        if len(set(words)) < len(words) or not all(re.fullmatch("[a-z0-9_]+", w) for w in words):
            words = [str(place + 1) for place in range(len(names))]
        distributions, predictions = {}, {}
        for equation, word in zip(self.equations, words, strict=True):
            distributions[equation.response] = f"distribution_{word}"
            if len((syntax := check_formula(equation.formula)).columns) > 1 or syntax.has_dot:
                predictions[equation.response] = f"predicted_{word}"
        return distributions, predictions

    def columns(self) -> dict[str, list[str]]:
        formulas = enumerate(equation.formula for equation in self.equations)
        return {f"equations.{place}": formula_columns(formula) for place, formula in formulas}

    def carried(self) -> list[str]:
        return ["data"]
