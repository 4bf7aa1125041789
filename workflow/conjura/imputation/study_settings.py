"""The settings of an imputation study."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, model_validator

from conjura.core.expressions import check_expression
from conjura.core.limits import SHARDS
from conjura.data.settings import Source
from conjura.imputation.settings import Imputing, Shifting
from conjura.regression.options import RegressionOptions
from conjura.regression.settings import weighed
from conjura.study.outputs import Output, figures, files, tables
from conjura.study.settings import Study


class ImputationStudy(Study, Imputing, Shifting, RegressionOptions):
    """Fill a table's blanks m times, check the fills, and pool a regression or the means."""

    kind: Literal["imputation"] = "imputation"
    data: str | Source
    """A path, a data set's name, or a source with its cleaning steps."""
    weights: str | None = None
    """The weights of `formula`: a column, or an expression of columns."""
    contrasts: list[str] = []
    """Statements to give the probability of, such as `price < 0` or `a - b > 2`."""
    effects: list[str] = []
    """Predictors whose average effect on the response to give."""
    means: list[str] = []
    """Categories at whose levels to give the marginal mean of the response."""
    tests: list[list[str]] = []
    """Sets of terms to test jointly, beside each term of the formula: `[[age, race]]`."""
    predict: str | Source | None = None
    """A table of new rows for which to pool predictions."""
    apply: str | Source | None = None
    """A table of new rows to fill from the fitted imputer, into applied.csv."""
    write: list[Literal["completed", "long", "imputer"]] = ["completed", "long"]
    """What to write beside the tables: the m completed files, long.csv, and imputer.json."""
    shards: int = Field(default=1, ge=1, le=SHARDS)
    """The number of jobs that share the chains. It changes no result."""

    @model_validator(mode="after")
    def _needs_formula(self) -> Self:
        analysed = {*RegressionOptions.model_fields} - {"cluster", "strata"}
        analysed |= {"weights", "tests", "predict", "contrasts", "effects", "means", "shift"}
        for key in sorted(analysed) if not self.formula else ():
            if getattr(self, key) != type(self).model_fields[key].get_default(
                call_default_factory=True
            ):
                raise ValueError(f"{key} needs a formula.")
        if self.formula and self.m < 2:
            raise ValueError("pooling a formula needs m of at least 2.")
        return self

    def outputs(self) -> list[Output]:
        return [
            *tables("posterior", "comparison", holds_rows=False, when=self.m > 1),
            *tables("tests", holds_rows=False, when=self.formula),
            *tables("contrasts", holds_rows=False, when=self.contrasts),
            *tables("effects", holds_rows=False, when=self.effects),
            *tables("means", holds_rows=False, when=self.means),
            *tables("tipping_points", "shifts", holds_rows=False, when=self.shift),
            *tables("predictions", holds_rows=True, when=self.predict),
            *tables("missing", "totals", "patterns", holds_rows=False),
            *tables("columns", "convergence", "recovery", holds_rows=False),
            *tables("cells", holds_rows=True),
            *figures("estimates", when=self.m > 1),
            *figures("shifts", when=self.shift),
            *figures("missing", "patterns", "distributions", "traces"),
            *files(*self.completed_files(), holds_rows=True, when="completed" in self.write),
            *files("long.csv", holds_rows=True, when="long" in self.write),
            *files("imputer.json", holds_rows=True, when="imputer" in self.write),
            *files("applied.csv", holds_rows=True, when=self.apply),
        ]

    def completed_files(self) -> list[str]:
        digits = max(len(str(self.m)), 2)
        return [f"completed_{number:0{digits}}.csv" for number in range(1, self.m + 1)]

    def columns(self) -> dict[str, list[str]]:
        return self.named_columns()

    def mentioned(self, present: Collection[str]) -> dict[str, list[str]]:
        weights = {
            key: weighed(getattr(self, key), present) for key in ("weights", "sampling_weights")
        }
        shifted = [*self.shift, *(check_expression(self.shift_where) if self.shift_where else ())]
        others = {
            "ignore": self.ignore,
            "shift": shifted,
            "effects": self.effects,
            "means": self.means,
        }
        return self.columns() | RegressionOptions.named_columns(self) | weights | others

    @property
    def drops_rows(self) -> bool:
        return self.missing == "drop"

    def regression_options(self) -> RegressionOptions:
        cluster = self.clustered_in(str(self.formula))
        return super().regression_options().model_copy(update={"cluster": cluster})

    def sources(self) -> dict[str, str | Source]:
        given = {"data": self.data, "predict": self.predict, "apply": self.apply}
        return {key: source for key, source in given.items() if source is not None}

    def carried(self) -> list[str]:
        return list(self.sources())

    def shard_count(self) -> int:
        return min(self.shards, self.m) if self.shards > 1 else 0
