"""How to impute: the settings that the library, the config and the command share."""

import math
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from conjura.core.errors import SettingsError, listing
from conjura.core.expressions import check_expression
from conjura.core.limits import IMPUTATIONS, SWEEPS
from conjura.core.settings import StrictModel, as_invalid
from conjura.design.syntax import check_formula, columns_of, formula_columns

Method = Literal["pmm", "copula", "normal", "logistic", "ordinal"]
Bound = Annotated[
    float | None, BeforeValidator(lambda v: None if v in (math.inf, -math.inf) else v)
]

Condition = Annotated[str, BeforeValidator(lambda v: "true" if v is True else v)]
Columns = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Imputing(StrictModel):
    """The choices of a multiple imputation. All have defaults."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column may be named 1960

    m: int = Field(default=20, ge=1, le=IMPUTATIONS)
    """The number of completed tables, each from a chain of its own."""
    iterations: int | None = Field(default=None, ge=1, le=SWEEPS)
    """Sweeps per chain. By default 10, doubled up to 80 while the chains have not settled."""
    method: Literal["pmm", "normal"] | dict[str, Method] | None = None
    """`pmm` (the default) or `normal` for all numbers, or a method by column, which may also be
    `copula` for numbers, `logistic` for categories or `ordinal` for ordered ones."""
    formula: str | None = None
    """The regression to be fitted, so that the imputations keep its interactions and curves."""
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
    """Columns that group the rows, such as school or patient. By default they are searched for."""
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
            "strata": [self.strata] if self.strata else [],
            "method": list(self.methods),
            "predictors": [*self.predictors, *listed],
            "bounds": list(self.bounds),
            "derived": [*self.derived, *read],
        }

    def modelled_columns(self) -> set[str]:
        """The named columns, but for those that only group the rows."""
        named: dict[str, list[str]] = self.named_columns() | {"cluster": [], "strata": []}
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
        return list(dict.fromkeys(tuple(columns) for columns in declared if columns))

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
