"""All that is settled before any chain runs: the variables, their methods and their predictors."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from conjura.arrays import Floats, Mask
from conjura.columns import require_columns
from conjura.errors import DataError, ModelError, SettingsError, listing
from conjura.imputation.deduction import contradictable, deduce
from conjura.imputation.layout import Analysis, Layout, Values
from conjura.imputation.predictors import Chooser
from conjura.imputation.settings import Imputing
from conjura.imputation.variables import Variable, describe, why_unused
from conjura.limits import require_memory
from conjura.regression.syntax import check_formula, formula_columns

if TYPE_CHECKING:
    from conjura.regression.design import Design

FIRST_SWEEPS = 10


def with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its column names as settings write them."""
    require_columns(table, [])
    named = table.set_axis([str(name) for name in table.columns], axis=1)
    require_columns(named, named.columns[named.columns.duplicated()])
    return named


class Plan:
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
            self.layout = _with_analysis(self.layout, settings.formula, start, table.index)
        self._choose_predictors(Chooser(self.layout, settings, self.known, start))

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

    def _choose_predictors(self, chooser: Chooser) -> None:
        layout = self.layout
        self.predictors = {
            name: chooser.choose(name, len(self.observed[name]), {name})
            for name in layout.variables
            if name not in layout.derived
        }
        self.weighed = {}
        """The predictors, without the outcome, of each variable that enters the analysis curved."""
        if analysis := layout.analysis:
            response, predictors = (
                list(analysis.design.response.columns),
                analysis.design.predictors,
            )
            outcome = layout.sources_of(response) - layout.sources_of(predictors)
            curved = [name for read in analysis.reads[: len(analysis.curved)] for name in read]
            curved += [name for name in predictors if name in layout.derived]
            for name in sorted(layout.sources_of(curved) - set(layout.derived)) if outcome else []:
                self.weighed[name] = chooser.choose(name, self.rows, outcome | {name})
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
    def tails(self) -> dict[str, Mask]:
        """By column, the rows that lack it and every later one, as when a subject drops out."""
        if self.weighed.keys() & self.order:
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
        design = _learn(self.layout, formula, self._any_completion(), self.table.index)[0]
        wanted = _curved_terms(design, self.layout.variables)
        if not wanted and design.response.is_plain and not self.layout.derived.keys() & columns:
            return True
        if (analysis := self.layout.analysis) is None:
            return False
        told = analysis.design
        is_covered = wanted <= _curved_terms(told, self.layout.variables)
        is_covered &= (self.layout.derived.keys() & columns) <= set(analysis.columns)
        return is_covered and told.response.name == design.response.name

    def notes(self) -> list[str]:
        """What was chosen without being asked for."""
        notes = []
        for reason in dict.fromkeys(self.unused.values()):
            names = [name for name, its in self.unused.items() if its == reason]
            notes.append(f"Carried through, neither used nor filled: {listing(names)} ({reason}).")
        if self.screened:
            notes.append(
                f"There are too many columns for the rows, so {listing(self.screened)} "
                "took only the most correlated as predictors. Choose others with `predictors`."
            )
        if weighed := [name for name in self.order if name in self.weighed]:
            notes.append(
                f"Draws of {listing(weighed)} were weighed by the likelihood of "
                f"{self.settings.formula!r}, to keep its interactions and curves."
            )
        for name, variable in self.layout.variables.items():
            asked = self.settings.methods.get(name, self.settings.method)
            if name in self.blanks and asked == "normal" and variable.method == "pmm":
                notes.append(
                    f"{name!r} was matched, not drawn from a normal: it is constant, "
                    "or the formula transforms it as the response."
                )
        return notes

    def warnings(self) -> list[str]:
        warnings = [
            f"Derived column {name!r} is known in {rows:,} of the rows where the columns that it "
            "reads are not. It was left as it is, so those rows may not satisfy its expression."
            for name, rows in contradictable(self.layout, self.known).items()
        ]
        guessed = [name for name in self.unused if name not in self.settings.ignore]
        if left := [name for name in guessed if with_text_names(self.table)[name].hasnans]:
            warnings.append(
                f"The blanks of {listing(left)} were not filled, since identifiers, free text and "
                "dates are not imputed. List such a column in `ignore`, or give it a `method`."
            )
        if scarce := [name for name in self.order if len(self.observed[name]) < 0.1 * self.rows]:
            warnings.append(
                f"Over 90% of {listing(scarce)} is blank, so its fills rest on few rows."
            )
        return warnings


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


def _is_curved(design: "Design", variables: dict[str, Variable]) -> list[bool]:
    """For each piece, whether it is more than a variable's own columns of Z."""
    numbers = {name for name, variable in variables.items() if variable.levels is None}
    return [
        len(piece.names) > 1 and piece.columns[0] in numbers
        if piece.is_plain
        else bool(piece.columns)
        for piece in design.pieces
    ]


def _curved_terms(design: "Design", variables: dict[str, Variable]) -> set[frozenset[str]]:
    pieces = zip(design.pieces, _is_curved(design, variables), strict=True)
    return {frozenset(piece.term.split(":")) for piece, is_curved in pieces if is_curved}


def _learn(
    layout: Layout, formula: str, start: Values, index: pd.Index
) -> tuple["Design", pd.DataFrame]:
    """The formula's design, and the table from which it was learned."""
    from conjura.regression.design import Design  # formulaic is slow to load

    table = layout.table(start, formula_columns(formula, start)).set_axis(index)
    if (response := check_formula(formula).response).is_plain:
        # A design wants numbers, though this response may be levels.
        table[response.columns[0]] = start[response.columns[0]]
    return Design.learn(formula, table), table


def _with_analysis(layout: Layout, formula: str, start: Values, index: pd.Index) -> Layout:
    design, table = _learn(layout, formula, start, index)
    variables, response = layout.variables, design.response
    own = variables[response.columns[0]]
    if not response.is_plain and own.method == "normal" and len(response.columns) == 1:
        # The transform has no known inverse to take a normal draw back through.
        variables = variables | {own.name: replace(own, method="pmm")}
    is_curved = np.repeat(_is_curved(design, variables), [len(p.names) for p in design.pieces])
    terms = design.matrix(table)[:, is_curved]
    if not response.is_plain:
        terms = np.column_stack([terms, design.outcome(table)])
    scale = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
    curved, centre = np.flatnonzero(is_curved).tolist(), terms.mean(axis=0).tolist()
    return Layout(variables, layout.derived, Analysis(design, curved, centre, scale.tolist()))
