"""The settings of a joint study: regressions that are fitted together with their blanks."""

import re
from typing import Literal

from conjura.data.settings import Source
from conjura.design.syntax import check_formula, formula_columns
from conjura.imputation.joint.equations import JointModel
from conjura.study.outputs import Output, figures, tables
from conjura.study.settings import Study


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
