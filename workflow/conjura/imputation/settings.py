"""How to impute: the settings that the library, the config and the command share."""

import math
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from conjura.core.errors import SettingsError, listing
from conjura.core.expressions import check_expression, quote_name
from conjura.core.limits import IMPUTATIONS, SWEEPS
from conjura.core.settings import StrictModel, as_invalid
from conjura.design.syntax import (
    check_formula,
    columns_of,
    formula_columns,
    function_of,
    weight_factor,
)
from conjura.regression.options import Columns, FamilyName

Method = Literal["pmm", "lrd", "copula", "normal", "logistic", "ordinal"]
UNMATCHED = ("lrd", "copula", "normal")
"""The methods for numbers that can give a value that was never seen."""
Bound = Annotated[
    float | None, BeforeValidator(lambda v: None if v in (math.inf, -math.inf) else v)
]

Condition = Annotated[str, BeforeValidator(lambda v: "true" if v is True else v)]


def _code(text: str) -> str:
    """A column's name, or an expression, as part of a formula."""
    factor = weight_factor(text)
    return quote_name(factor.columns[0]) if factor.is_plain else f"({text})"


class Imputing(StrictModel):
    """The choices of a multiple imputation. All have defaults."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column may be named 1960

    m: int = Field(default=20, ge=1, le=IMPUTATIONS)
    """The number of completed tables, each from a chain of its own."""
    iterations: int | None = Field(default=None, ge=1, le=SWEEPS)
    """Sweeps per chain. By default 10, doubled up to 80 while the chains have not settled."""
    method: Literal["pmm", "normal"] | dict[str, Method] | None = None
    """`pmm` (the default) or `normal` for all numbers, or a method by column, which may also be
    `lrd` or `copula` for numbers, `logistic` for categories or `ordinal` for ordered ones."""
    formula: str | None = None
    """The regression to be fitted, so that the imputations keep its interactions and curves."""
    family: FamilyName | None = None
    """That of the formula's response, as in a regression. By default it follows from the values."""
    trials: str | None = None
    """The column of how many trials each row's successes came from."""
    exposure: str | None = None
    """The column of the time or the number at risk behind each count."""
    absorb: Columns = []
    """Categories whose effects the formula fits and does not show. They group the rows too."""
    predictors: dict[str, list[str]] = {}
    """The columns from which a column is imputed; by default all the others."""
    bounds: dict[str, tuple[Bound, Bound]] = {}
    """The least and greatest possible value by column: `{age: [0, null]}`."""
    derived: dict[str, str] = {}
    """Columns whose blanks are computed from others: `{bmi: "weight / height**2"}`."""
    where: dict[str, Condition] = {}
    """The rows in which a column has a value: `{smokes_now: "ever_smoked == 'Yes'"}`. Elsewhere it
    stays blank, or takes its fixed value. `true` means every row, whatever the data suggest."""
    otherwise: dict[str, bool | int | float | str] = {}
    """A column's fixed value in the rows where it does not apply: `{cigarettes: 0}`."""
    cluster: Columns = []
    """Columns that group the rows, such as school or patient. By default they are searched for.
    A formula's errors are clustered by them, unless it has their group terms."""
    strata: str | None = None
    """The column of a survey's strata. Clusters are numbered within them."""
    ignore: list[str] = []
    """Columns to carry through as they are, neither used nor filled."""
    donors: int = Field(default=5, ge=1)
    """The number of nearest observed rows from which matching picks one."""
    seed: int = Field(default=0, ge=0)
    """The seed of every random draw."""

    @property
    def methods(self) -> dict[str, Method]:
        """The methods that were chosen column by column."""
        return self.method if isinstance(self.method, dict) else {}

    def named_columns(self) -> dict[str, list[str]]:
        """The columns that the settings put to use, by the key that names them."""
        listed = [name for names in self.predictors.values() for name in names]
        read = [name for text in self.derived.values() for name in check_expression(text)]
        asked = [name for text in self.conditions().values() for name in check_expression(text)]
        return {
            "formula": formula_columns(self.formula) if self.formula else [],
            "where": [*self.where, *asked],
            "otherwise": list(self.otherwise),
            "cluster": self.cluster,
            "absorb": self.absorb,
            "trials": list(weight_factor(self.trials).columns) if self.trials else [],
            "exposure": list(weight_factor(self.exposure).columns) if self.exposure else [],
            "strata": [self.strata] if self.strata else [],
            "method": list(self.methods),
            "predictors": [*self.predictors, *listed],
            "bounds": list(self.bounds),
            "derived": [*self.derived, *read],
        }

    def modelled_columns(self) -> set[str]:
        """The named columns, but for those that only group the rows."""
        named: dict[str, list[str]] = self.named_columns() | {
            "cluster": [],
            "strata": [],
            "absorb": [],
        }
        if self.formula:
            syntax = check_formula(self.formula)
            keys = {id(factor) for group in syntax.groups for factor in group.grouping}
            others = [factor for factor in syntax.extras if id(factor) not in keys]
            named["formula"] = columns_of([syntax.response, *syntax.factors, *others])
        return {name for names in named.values() for name in names}

    def groupings(self) -> list[tuple[str, ...]]:
        """The columns whose cells make each declared set of groups."""
        groups = check_formula(self.formula).groups if self.formula else ()
        strata = [self.strata] if self.strata else []
        declared = [columns_of(group.grouping) for group in groups]
        declared += [strata, *([*strata, name] for name in self.cluster)]
        declared += [[name] for name in self.absorb]
        return list(dict.fromkeys(tuple(columns) for columns in declared if columns))

    def linear_formula(self) -> str | None:
        """The formula as the chains take it, with a count or a share on a linear scale."""
        if not self.formula or not (response := check_formula(self.formula).response).is_plain:
            return self.formula
        y = quote_name(response.columns[0])
        right = self.formula.split("~", 1 + response.name.count("~"))[-1]
        if self.trials:
            return f"I(({y} + 0.5) / ({_code(self.trials)} + 1)) ~{right}"
        if self.family in ("poisson", "negative_binomial"):
            offset = f" + offset(log({_code(self.exposure)}))" if self.exposure else ""
            return f"log({y} + 0.5) ~{right}{offset}"
        if self.family == "gamma":
            return f"log({y}) ~{right}"
        return f"{y} ~{right}" if function_of(response.tree) else self.formula

    @property
    def drops_rows(self) -> bool:
        """Whether the analysis leaves out the rows in which one of its columns does not apply."""
        return False

    def clustered_in(self, formula: str) -> list[str]:
        """The columns of `cluster` that the formula's group terms do not already allow for."""
        grouped = columns_of(
            one for group in check_formula(formula).groups for one in group.grouping
        )
        return [name for name in self.cluster if name not in grouped]

    def conditions(self) -> dict[str, str]:
        """`where`, less the columns that apply in every row."""
        return {name: text for name, text in self.where.items() if text.lower() != "true"}

    def derived_in_order(self) -> dict[str, str]:
        """`derived`, with each column after those that it reads."""
        texts = self.derived | self.conditions()
        reads = {name: check_expression(text) for name, text in texts.items()}
        try:
            order = list(TopologicalSorter(reads).static_order())
        except CycleError as error:
            circle = listing(error.args[1][1:])
            raise SettingsError(f"a column cannot follow from itself: {circle}.") from None
        return {name: self.derived[name] for name in order if name in self.derived}

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        with as_invalid():
            named = self.named_columns()
            self.derived_in_order()
        for key, names in named.items():
            if both := [name for name in names if name in self.ignore]:
                raise ValueError(f"ignore and {key} both name {listing(both)}. Keep one.")
        for name, (lower, upper) in self.bounds.items():
            if lower is not None and upper is not None and lower >= upper:
                raise ValueError(f"the bounds of {name!r} must be a lower, then a higher number.")
            if self.methods.get(name) in ("logistic", "ordinal"):
                raise ValueError(f"{name!r} is imputed as categories, which have no bounds.")
        for name, names in self.predictors.items():
            if name in names:
                raise ValueError(f"{name!r} cannot be among its own predictors.")
        for name in self.derived:
            if name in {*self.methods, *self.predictors, *self.bounds, *self.where}:
                raise ValueError(
                    f"{name!r} is derived: it has no method, predictors, bounds or where."
                )
        for name, text in self.conditions().items():
            if not check_expression(text):
                raise ValueError(f"the condition of {name!r} must read another column, or be true.")
        return self


class ImputingToDrop(Imputing):
    """The same, for an analysis that leaves out the rows in which a column does not apply."""

    @property
    def drops_rows(self) -> bool:
        return True


class Shifting(StrictModel):
    """A check of how far values may be from missing at random."""

    shift: dict[str, tuple[float, float]] = Field(default={}, max_length=1)
    """A column whose fills to shift over a range, to see where the conclusions would turn:
    `{bmi: [-5, 5]}`. A category is shifted in log odds."""
    shift_where: str | None = None
    """The rows whose fills are shifted, such as `arm == 'drug'`; by default all."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if any(low >= high for low, high in self.shift.values()):
            raise ValueError("the range of shift must be a lower, then a higher number.")
        if self.shift_where and not self.shift:
            raise ValueError("shift_where needs shift.")
        if self.shift_where:
            with as_invalid():
                check_expression(self.shift_where)
        return self
