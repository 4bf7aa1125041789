"""The settings of a regression study."""

from collections.abc import Callable, Collection
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from conjura.core.errors import ConjuraError, listing
from conjura.core.settings import StrictModel, as_invalid, parse
from conjura.data.settings import Source
from conjura.design.syntax import (
    Logarithm,
    check_formula,
    check_right_side,
    columns_of,
    formula_columns,
    weight_factor,
)
from conjura.regression.options import Columns, Errors, FamilyName, RegressionOptions
from conjura.regression.priors import NormalPrior, Prior, Ridge, Zellner
from conjura.study.outputs import Output, figures, files, tables
from conjura.study.settings import Study

MAIN = "main"

Figure = Literal[
    "data",
    "assumption",
    "priors",
    "prior_predictive",
    "summary",
    "coefficients",
    "densities",
    "prior_posterior",
    "lines",
    "effects",
    "predictive",
    "residuals",
    "calibration",
    "groups",
]


def _readable_by(read: Callable[[str], object]) -> AfterValidator:
    def check(text: str) -> str:
        with as_invalid(ConjuraError):
            read(text)
        return text

    return AfterValidator(check)


Formula = Annotated[str, _readable_by(check_formula)]
Weights = Annotated[str, _readable_by(weight_factor)]
Row = dict[str, bool | int | float | str]


def weighed(weights: str | None, present: Collection[str]) -> list[str]:
    """The columns that weights read. A column's own name comes before an expression."""
    if weights is None or weights in present:
        return []
    try:
        return list(weight_factor(weights).columns)
    except ConjuraError:
        return [weights]


class Alternative(StrictModel):
    """Another model of the same rows. Whatever it leaves out is the study's own."""

    formula: Formula | None = None
    """Its formula."""
    prior: Prior | None = None
    """Its prior."""
    weights: Weights | Literal[False] | None = None
    """Its weights; `false` for none."""
    family: FamilyName | None = None
    """Its family. The study's `df` and `spread` then do not carry over."""
    df: PositiveFloat | None = None
    """Its degrees of freedom, for `student_t`."""
    spread: str | None = None
    """Its formula for log sigma."""
    errors: Errors | None = None
    """Its errors. They replace the study's `cluster` too."""
    cluster: Columns | None = None
    """The columns by which its errors are clustered."""
    absorb: Columns | None = None
    """The categories that it absorbs; `[]` for none."""


class SideBySide(StrictModel):
    """How the table of models is worded."""

    ratios: bool = False
    """Show odds ratios, rate ratios or ratios of means, where a model has them."""
    terms: list[str] | None = None
    """The parameters to show, in order; by default all."""
    decimals: int | None = Field(default=None, ge=0, le=15)
    """By default as many as each interval supports."""


class Candidate(NamedTuple):
    """One model of a study, with nothing left to inherit."""

    formula: str
    options: RegressionOptions
    weights: str | None


class RegressionStudy(RegressionOptions, Study):
    """A regression, with its checks and its rivals."""

    wording_keys: ClassVar[frozenset[str]] = Study.wording_keys | {"model_table"}

    kind: Literal["regression"] = "regression"
    data: str | Source
    """A path, a data set's name, or a source with its cleaning steps."""
    formula: Formula | Annotated[list[Formula], Field(min_length=1)]
    """Such as `units ~ price + region`. Of a list, the first is reported and all are ranked."""
    weights: Weights | None = None
    """A column or an expression, such as `1 / x**2`. A row's variance is σ² / weight."""
    predict: Annotated[list[Row], Field(min_length=1)] | str | Source | None = None
    """The rows to predict: a list such as `[{price: 9.5}]`, a path or a data set."""
    original_scale: bool = False
    """Predict a logged response in its own units."""
    contrasts: list[str] = []
    """Statements to give the probability of, such as `price < 0` or `a - b > 2`."""
    effects: Columns = []
    """Predictors whose average effect on the response is wanted."""
    means: Columns = []
    """Categories whose marginal means are wanted, with the differences between them."""
    tests: Columns = []
    """Terms to test, each with all its levels together."""
    compare: dict[str, Alternative] = {}
    """Other models by name, each with another formula, family, prior, weights or errors."""
    model_table: SideBySide | None = None
    """Set the models side by side, even if there is only one, as in `{ratios: true}`."""
    baseline: bool = True
    """Show statsmodels' estimates beside the posterior, unless a family or groups are stated."""
    drawn: list[Figure] | None = Field(default=None, alias="figures")
    """The figures to draw; by default those that suit the other settings."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        syntax = check_formula(self.main_formula)
        if self.original_scale and not Logarithm.of(syntax.response):
            raise ValueError("original_scale needs a logged response, as log(y) or log(y + 1).")
        if MAIN in self.compare:
            raise ValueError(f"compare: {MAIN!r} is the study's own model. Choose another name.")
        with as_invalid():
            models = self.models().values()
        responses = {check_formula(one.formula).response.columns for one in models}
        if len(responses) > 1:
            raise ValueError("models can be compared only if they have the same response column.")
        for figure, need in self._unmet_needs().items():
            if figure in (self.drawn or ()):
                raise ValueError(f"the figure {figure!r} needs {need}.")
        if isinstance(self.predict, list) and not syntax.has_dot:
            needed = [name for name in syntax.columns if name not in syntax.response.columns]
            grouping = columns_of(one for group in syntax.groups for one in group.grouping)
            needed = [name for name in needed if name not in grouping] + self.absorb
            for place, row in enumerate(self.predict):
                if absent := [name for name in needed if name not in row]:
                    raise ValueError(
                        f"predict.{place} has no value for {listing(absent)}, which the formula "
                        f"names. It gives {listing(row) or 'none'}."
                    )
        return self

    @property
    def main_formula(self) -> str:
        return self.formula if isinstance(self.formula, str) else self.formula[0]

    @property
    def has_groups(self) -> bool:
        return bool(check_formula(self.main_formula).groups)

    @property
    def may_be_linear(self) -> bool:
        """Without a stated family, only the response can tell."""
        return self.family in (None, "gaussian") and not (
            self.trials or self.spread or self.has_groups
        )

    def models(self) -> dict[str, Candidate]:
        """Every model in full, the study's own first."""
        own = Candidate(self.main_formula, self.regression_options(), self.weights)
        if isinstance(self.formula, str):
            listed = {MAIN: own}
        else:
            listed = {formula: own._replace(formula=formula) for formula in self.formula}
        for name, other in self.compare.items():
            weights = own.weights if other.weights is None else other.weights or None
            changes = {key: value for key, value in other if value is not None}
            changes = {key: changes[key] for key in changes.keys() & RegressionOptions.model_fields}
            changes = {"df": None, "spread": None} | changes if other.family else changes
            if changes.keys() & {"errors", "cluster"}:
                time = self.time if other.errors in ("auto", "serial") else None
                changes = {"errors": "auto", "cluster": [], "time": time} | changes
            options = parse(RegressionOptions, dict(own.options) | changes, f"compare.{name}")
            listed[name] = Candidate(other.formula or own.formula, options, weights)
        return listed

    def _unmet_needs(self) -> dict[Figure, str]:
        """The figures that these settings rule out, and what each lacks."""
        syntax, given = check_formula(self.main_formula), self.prior.coefficients
        each = list(given.values()) if isinstance(given, dict) else [given]
        has_normal = any(one != "flat" for one in each)
        has_sigma = not isinstance(self.prior.sigma, str)
        if isinstance(given, dict):
            is_proper = syntax.is_covered_by(
                k for k, v in given.items() if isinstance(v, NormalPrior)
            )
        else:
            is_proper = has_normal and not isinstance(given, Ridge | Zellner)
        # Only the data can settle the other cases, so a figure that is asked for is tried.
        is_proper = is_proper or (has_normal and self.drawn is not None)
        has_predictor = syntax.has_dot or bool(syntax.factors)
        is_estimated = not isinstance(self.prior.sigma, str) and self.prior.sigma.family != "known"
        along: list[Figure] = ["data", "assumption", "lines", "effects"]
        needs: dict[Figure, tuple[bool, str]] = {
            "priors": (has_normal, "a proper prior on a coefficient"),
            "prior_posterior": (has_normal or is_estimated, "a proper prior"),
            "prior_predictive": (
                is_proper and has_sigma,
                "proper priors on every term and on sigma",
            ),
            "predictive": (self.predict is not None, "rows to predict"),
            **dict.fromkeys(along, (has_predictor, "a predictor")),
            "groups": (self.has_groups, "a group term, such as (1 | school)"),
        }
        if not self.may_be_linear:
            linear: list[Figure] = ["assumption", "prior_predictive"]
            needs |= dict.fromkeys(linear, (False, "a Gaussian linear model"))
        return {figure: need for figure, (is_met, need) in needs.items() if not is_met}

    def outputs(self) -> list[Output]:
        return [
            *tables("posterior", holds_rows=False),
            *tables("groups", holds_rows=True, when=self.has_groups),
            *tables("contrasts", holds_rows=False, when=self.contrasts),
            *tables("effects", holds_rows=False, when=self.effects),
            *tables("means", "differences", holds_rows=False, when=self.means),
            *tables("tests", holds_rows=False, when=self.tests),
            *tables(
                "predictions",
                holds_rows="predict" in self.sources(),
                when=self.predict is not None,
            ),
            *tables("ols", holds_rows=False, when=self.has_baseline()),
            *tables("comparison", "models", holds_rows=False, when=len(self.models()) > 1),
            *tables(
                "model_table", holds_rows=False, when=self.model_table or len(self.models()) > 1
            ),
            *tables("checks", "scores", holds_rows=False),
            *figures(*self._figures()),
            *files("fit.json", holds_rows=bool(self.absorb) or self.has_groups),
        ]

    def _figures(self) -> list[str]:
        usual: list[Figure] = ["coefficients", "effects", "groups", "predictive", "prior_posterior"]
        usual += ["prior_predictive", "residuals", "calibration"]
        chosen = usual if self.drawn is None else dict.fromkeys(self.drawn)
        unmet = self._unmet_needs()
        return [figure for figure in chosen if figure not in unmet]

    def columns(self) -> dict[str, list[str]]:
        # With a dot, a column may be named only to be left out.
        has_dot = any(check_formula(one.formula).has_dot for one in self.models().values())
        return {} if has_dot else self.mentioned(())

    def mentioned(self, present: Collection[str]) -> dict[str, list[str]]:
        formulas = [self.formula] if isinstance(self.formula, str) else self.formula
        own = (name for formula in formulas for name in formula_columns(formula))
        named = {"formula": list(dict.fromkeys(own)), "weights": weighed(self.weights, present)}
        named |= self.named_columns() | {"effects": self.effects, "means": self.means}
        for key in ("sampling_weights", "trials", "exposure"):
            named[key] = weighed(getattr(self, key), present)
        for name, other in self.compare.items():
            named[f"compare.{name}.cluster"] = other.cluster or []
            named[f"compare.{name}.absorb"] = other.absorb or []
            if other.spread:
                named[f"compare.{name}.spread"] = list(check_right_side(other.spread).columns)
            if other.formula:
                named[f"compare.{name}.formula"] = formula_columns(other.formula)
            named[f"compare.{name}.weights"] = weighed(other.weights or None, present)
        return named

    def sources(self) -> dict[str, str | Source]:
        if isinstance(self.predict, str | Source):
            return {"data": self.data, "predict": self.predict}
        return {"data": self.data}

    def carried(self) -> list[str]:
        return [key for key in self.sources() if key == "predict"]

    def has_baseline(self) -> bool:
        return self.baseline and self.may_be_linear
