"""The settings of an imputation study."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, model_validator

from conjura.core.limits import SHARDS
from conjura.data.settings import Source
from conjura.imputation.settings import Imputing
from conjura.regression.priors import Prior
from conjura.regression.settings import weighed
from conjura.study.outputs import Output, figures, files, tables
from conjura.study.settings import Study


class ImputationStudy(Study, Imputing):
    """Fill a table's blanks m times, check the fills, and pool a regression or the means."""

    kind: Literal["imputation"] = "imputation"
    data: str | Source
    """A path, a data set's name, or a source with its cleaning steps."""
    prior: Prior | None = None
    """The prior of `formula`; by default the reference prior."""
    weights: str | None = None
    """The weights of `formula`: a column, or an expression of columns."""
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
        for key in ("prior", "weights", "tests", "predict"):
            if getattr(self, key) and not self.formula:
                raise ValueError(f"{key} needs a formula.")
        if self.formula and self.m < 2:
            raise ValueError("pooling a formula needs m of at least 2.")
        return self

    def outputs(self) -> list[Output]:
        return [
            *tables("posterior", "comparison", holds_rows=False, when=self.m > 1),
            *tables("tests", holds_rows=False, when=self.formula),
            *tables("predictions", holds_rows=True, when=self.predict),
            *tables("missing", "totals", "patterns", holds_rows=False),
            *tables("columns", "convergence", "recovery", holds_rows=False),
            *tables("cells", holds_rows=True),
            *figures("estimates", when=self.m > 1),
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
        return self.columns() | {"ignore": self.ignore, "weights": weighed(self.weights, present)}

    def sources(self) -> dict[str, str | Source]:
        given = {"data": self.data, "predict": self.predict, "apply": self.apply}
        return {key: source for key, source in given.items() if source is not None}

    def carried(self) -> list[str]:
        return list(self.sources())

    def shard_count(self) -> int:
        return min(self.shards, self.m) if self.shards > 1 else 0
