"""All that is settled before any chain runs: the variables, their methods and their predictors."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Mask
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, ModelError, SettingsError, listing
from conjura.core.limits import require_memory
from conjura.design.syntax import formula_columns
from conjura.imputation.planning.deduction import deduce
from conjura.imputation.planning.layout import Layout, Values
from conjura.imputation.planning.predictors import PredictorSelection
from conjura.imputation.planning.substantive import curved_terms, learn, with_analysis
from conjura.imputation.planning.variables import describe, why_unused, with_text_names
from conjura.imputation.settings import Imputing

FIRST_SWEEPS = 10


class ImputationPlan:
    def __init__(self, table: pd.DataFrame, settings: Imputing) -> None:
        require_columns(table, [])
        self.table, self.settings = table.copy(deep=False), settings
        table = with_text_names(self.table)
        self.rows, self.sweeps = len(table), settings.iterations or FIRST_SWEEPS
        if not self.rows:
            raise DataError("The table has no rows.")
        self.unused = _unused(table, settings)
        """Why each column that is carried through is not used."""
        names = [name for name in table.columns if name not in self.unused]
        require_columns(table, names)
        if not names:
            raise DataError(
                f"There is nothing to impute: {listing(self.unused) or 'the table'} "
                "holds no numbers or categories. Name a column in `method` to use it regardless."
            )
        variables = {name: describe(name, table[name], settings) for name in names}
        self.layout = Layout(variables, settings.derived_in_order())
        self.given = {name: variable.read(table[name]) for name, variable in variables.items()}
        self.missing = {name: int(np.isnan(values).sum()) for name, values in self.given.items()}
        cells = 2 * self.rows * self.layout.width + 2 * settings.m * sum(self.missing.values())
        require_memory(cells, "This imputation", "Lower m, or list some columns in `ignore`.")

        self.known = deduce(self.layout, self.given)
        """The given values, and those that derived columns settle."""
        self.observed = {n: np.flatnonzero(~np.isnan(values)) for n, values in self.known.items()}
        blanks = {name: np.flatnonzero(np.isnan(values)) for name, values in self.known.items()}
        drawn = [name for name in names if len(blanks[name]) and name not in settings.derived]
        self.order = sorted(drawn, key=lambda name: len(blanks[name]))
        self.blanks = {name: blanks[name] for name in self.order}
        """The rows to draw, for the variables that have any."""

        start = self._any_completion()
        if settings.formula:
            self.layout = with_analysis(self.layout, settings.formula, start, table.index)
        self._choose_predictors(PredictorSelection(self.layout, settings, self.known, start))

    def _any_completion(self) -> Values:
        """Values from which a design can learn its levels, centres and knots."""
        repeated = {
            name: self.known[name][np.resize(self.observed[name][: len(rows)], len(rows))]
            for name, rows in self.blanks.items()
        }
        start = self.layout.complete(self.known, repeated)
        for name in self.layout.derived:
            if not np.isfinite(start[name]).all():
                raise DataError(
                    f"Derived column {name!r} is infinite or undefined in row "
                    f"{self.table.index[~np.isfinite(start[name])][0]}. "
                    "Mend the expression or the columns that it reads."
                )
        return start

    def _choose_predictors(self, chooser: PredictorSelection) -> None:
        layout = self.layout
        self.predictors = {
            name: chooser.choose(name, len(self.observed[name]), {name})
            for name in layout.variables
            if name not in layout.derived
        }
        self.compatible = {}
        """The predictors, without the outcome, of each variable that enters the analysis curved."""
        if analysis := layout.analysis:
            response = list(analysis.design.response.columns)
            predictors = analysis.design.predictors
            outcome = layout.sources_of(response) - layout.sources_of(predictors)
            curved = [name for read in analysis.reads[: len(analysis.curved)] for name in read]
            curved += [name for name in predictors if name in layout.derived]
            for name in sorted(layout.sources_of(curved) - set(layout.derived)) if outcome else []:
                self.compatible[name] = chooser.choose(name, self.rows, outcome | {name})
            lacking = np.isnan([self.known[name] for name in response]).any(axis=0)
            self.outcome_blanks = np.flatnonzero(lacking)
            self.outcome_predictors = chooser.choose(response[0], int((~lacking).sum()), outcome)
        self.screened = [name for name in self.order if name in chooser.screened]

    def target(self, name: str) -> int:
        """The column of Z to regress for a number: the analysis's response if it is a transform."""
        analysis = self.layout.analysis
        if analysis and analysis.design.response.columns == (name,):
            return int(self.layout.response)
        return int(self.layout.slots[name].start)

    @property
    def wide_donors(self) -> int:
        """Donors enough to stand for a whole conditional distribution, which is then weighed."""
        return min(round(2 * math.sqrt(self.rows)), self.rows)

    @cached_property
    def dropouts(self) -> dict[str, Mask]:
        """By column, the rows that lack it and every later one, as when a subject drops out."""
        if self.compatible.keys() & self.order:
            return {}  # a weighed draw needs the outcome, which may be a later column
        tails, is_tail = {}, np.ones(self.rows, bool)
        for name in reversed(self.order):
            is_tail = is_tail & np.isnan(self.known[name])
            if is_tail.any() and name != self.order[-1]:
                tails[name] = is_tail
        return tails

    @cached_property
    def traced(self) -> list[tuple[str, str]]:
        """The column and statistic of each quantity that a sweep records.

        The residual sd, as a share of the whole sd, shows whether the columns' relations have
        settled, which their means and sds do not. For a weighed column it is the outcome's.
        """
        return [
            (name, statistic)
            for name in self.order
            for statistic in ("mean", "sd", "residual sd")
            if statistic != "residual sd" or self.layout.variables[name].levels is None
        ]

    def require_finite(self, gram: Floats) -> None:
        if not np.isfinite(gram.diagonal()).all():
            raise ModelError(
                "The formula or a derived column is infinite or undefined for some combination "
                "of the observed values. Change the expression."
            )

    def agrees_with(self, formula: str) -> bool:
        """Whether imputations from this plan keep the terms of `formula`."""
        if formula == self.settings.formula:
            return True
        named = formula_columns(formula)
        require_columns(with_text_names(self.table), named)
        columns = formula_columns(formula, self.given)
        if any(name in self.unused and name not in self.settings.ignore for name in named):
            return False
        if not any(self.missing.get(name) for name in columns):
            return True
        if ignored := [name for name in named if name in self.settings.ignore]:
            raise SettingsError(
                f"The imputations ignored {listing(ignored)}, which would bias its effect towards "
                "zero. Take it out of `ignore` and impute again."
            )
        if any(name in self.screened for name in columns):
            return False
        design = learn(self.layout, formula, self._any_completion(), self.table.index)[0]
        wanted = curved_terms(design, self.layout.variables)
        if not wanted and design.response.is_plain and not self.layout.derived.keys() & columns:
            return True
        if (analysis := self.layout.analysis) is None:
            return False
        told = analysis.design
        is_covered = wanted <= curved_terms(told, self.layout.variables)
        is_covered &= (self.layout.derived.keys() & columns) <= set(analysis.columns)
        return is_covered and told.response.name == design.response.name


def _unused(table: pd.DataFrame, settings: Imputing) -> dict[str, str]:
    named = {name for names in settings.named_columns().values() for name in names}
    require_columns(table, sorted(named))
    require_columns(table, [name for name in settings.ignore if name not in table.columns])
    reasons = {
        name: "listed in `ignore`" if name in settings.ignore else why_unused(name, table)
        for name in table.columns
        if name not in named
    }
    return {name: reason for name, reason in reasons.items() if reason}
