"""All that is settled before any chain runs: the variables, their methods and their predictors."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, ModelError, SettingsError, listing
from conjura.core.limits import require_memory
from conjura.design.syntax import check_formula, formula_columns
from conjura.imputation.planning.deduction import deduce
from conjura.imputation.planning.layout import PredictorLayout, SubstantiveModel, Values
from conjura.imputation.planning.predictors import PredictorSelection
from conjura.imputation.planning.skips import with_rules
from conjura.imputation.planning.structure import MOST_INDICATORS, group_structure
from conjura.imputation.planning.substantive import (
    curved_terms,
    learn,
    must_match,
    random_slopes,
    require_applicable,
    with_analysis,
    with_open_tails,
)
from conjura.imputation.planning.variables import (
    NOT_DATA,
    ModelVariable,
    describe,
    why_unused,
    with_text_names,
)
from conjura.imputation.settings import Imputing, Method

if TYPE_CHECKING:
    from conjura.design.design import Design

FIRST_SWEEPS = 10
_IGNORED = "listed in `ignore`"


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
        variables, given = self._read(table)
        self.structure = structure = group_structure(
            table, variables, given, settings, self._identifiers()
        )
        for name in structure.found:
            self.unused.pop(name, None)
            is_wide = name in variables and variables[name].width > MOST_INDICATORS
            if is_wide and name not in settings.modelled_columns():
                del variables[name], given[name]
        self.given, names = given, list(variables)
        layout = PredictorLayout(variables, settings.derived_in_order())
        self.layout, self.pattern_notes, self.pattern_warnings = with_rules(
            layout, given, settings, set(structure.groupings)
        )
        self.missing = {name: int(np.isnan(values).sum()) for name, values in given.items()}
        cells = 2 * self.rows * self.layout.width + 2 * settings.m * sum(self.missing.values())
        require_memory(cells, "This imputation", "Lower m, or list some columns in `ignore`.")

        self.known = deduce(self.layout, self.given, structure.constants)
        """The given values, and those that need no draw."""
        self.observed = {n: np.flatnonzero(~np.isnan(values)) for n, values in self.known.items()}
        blanks = {name: np.flatnonzero(np.isnan(values)) for name, values in self.known.items()}
        drawn = [name for name in names if len(blanks[name]) and name not in settings.derived]
        self.order = sorted(drawn, key=lambda name: len(blanks[name]))
        self.blanks = {name: blanks[name] for name in self.order}
        """The rows to draw, for the variables that have any."""

        start = self._any_completion()
        if (formula := settings.linear_formula()) and not (
            settings.drops_rows and self._is_linear(formula)
        ):
            require_applicable(self.layout, formula_columns(formula, given), given)
            self.layout = with_analysis(self.layout, formula, start, table)
            response = check_formula(str(settings.formula)).response
            if settings.trials in variables and response.is_plain:
                self.layout = replace(
                    self.layout, successes=[response.columns[0], str(settings.trials)]
                )
        self._choose_predictors(PredictorSelection(self.layout, settings, self.known, start))

    def _read(self, table: pd.DataFrame) -> tuple[dict[str, ModelVariable], Values]:
        settings = self.settings
        keys = {name for columns in settings.groupings() for name in columns}
        left = self.unused.keys() | (keys - settings.modelled_columns())
        names = [name for name in table.columns if name not in left]
        require_columns(table, names)
        if not names:
            raise DataError(
                f"There is nothing to impute: {listing(self.unused) or 'the table'} "
                "holds no numbers or categories. Name a column in `method` to use it regardless."
            )
        if blank := [name for name in names if not table[name].count()]:
            subject = "Column {} is" if len(blank) == 1 else "Columns {} are"
            raise DataError(
                f"{subject.format(listing(blank, len(blank)))} wholly blank, so there is nothing "
                "to impute from. Drop such columns, or list them in `ignore`."
            )
        variables = {name: describe(name, table[name], settings) for name in names}
        return variables, {name: one.read(table[name]) for name, one in variables.items()}

    def _identifiers(self) -> list[str]:
        """The unused columns that may yet group the rows."""
        return [name for name, why in self.unused.items() if why not in (_IGNORED, NOT_DATA)]

    @cached_property
    def donors(self) -> Values:
        """The known values of each column that a fill may start from."""
        donors = {name: values[self.observed[name]] for name, values in self.known.items()}
        for name in self.layout.rules:
            values = self.given[name][self.layout.settled(name, self.known)[1]]
            donors[name] = values[~np.isnan(values)]
        return donors

    def _units(self, name: str, rows: int) -> int:
        """How many of `rows` inform a column's model: for a group's value, that is of groups."""
        if grouping := self.structure.constants.get(name):
            return (
                grouping.count
                if rows == self.rows
                else len(set(grouping.codes[self.observed[name]]))
            )
        return rows if name not in self.layout.rules else min(rows, len(self.donors[name]))

    def _any_completion(self) -> Values:
        """Values from which a design can learn its levels, centres and knots."""
        repeated = {
            name: np.resize(self.donors[name][: len(rows)], len(rows))
            for name, rows in self.blanks.items()
        }
        start = self.layout.complete(self.known, repeated)
        for name in self.layout.derived:
            if not (np.isfinite(start[name]).all() or self.layout.leaving_blanks(name)):
                raise DataError(
                    f"Derived column {name!r} is infinite or undefined in row "
                    f"{self.table.index[~np.isfinite(start[name])][0]}. "
                    "Mend the expression or the columns that it reads."
                )
        return start

    def _choose_predictors(self, chooser: PredictorSelection) -> None:
        layout = self.layout

        def choose(name: str, rows: int, without: set[str]) -> Integers:
            return chooser.choose(name, self._units(name, rows), without, self.structure.of(name))

        self.predictors = {
            name: choose(name, len(self.observed[name]), {name})
            for name in layout.variables
            if name not in layout.derived
        }
        self.slopes: dict[str, list[int]] = {}
        """By grouping, the columns of Z whose effects on the analysis's response vary by group."""
        self.compatible = {}
        """The predictors, without the outcome, of each variable that its likelihood weighs."""
        if analysis := layout.analysis:
            response, curved = list(analysis.design.response.columns), self._curved(analysis)
            outcome = layout.sources_of(response) - layout.sources_of(analysis.predictors)
            for grouping, sloped in random_slopes(analysis.design).items():
                self.slopes[grouping] = [at for name in sloped for at in layout.as_analysed(name)]
            # Under a logistic model, a predictor's mean given y is not linear in the others.
            is_logistic = isinstance(layout.response, str) and not self.structure.of(response[0])
            weighed = layout.sources_of(analysis.predictors) if is_logistic else curved
            for name in sorted(weighed - set(layout.derived)) if outcome else []:
                self.compatible[name] = choose(name, self.rows, outcome | {name})
            lacking = np.isnan([self.known[name] for name in response]).any(axis=0)
            self.outcome_predictors = choose(response[0], int((~lacking).sum()), outcome)
            self._open_tails(analysis, curved)
        self.screened = [name for name in self.order if name in chooser.screened]

    def _curved(self, analysis: SubstantiveModel) -> set[str]:
        """The columns whose part in the analysis no linear model of them would keep."""
        terms = analysis.reads[: len(analysis.curved) + analysis.has_offset]
        names = [
            name for read in (*terms, *random_slopes(analysis.design).values()) for name in read
        ]
        names += [
            name
            for name in analysis.predictors
            if name in self.layout.derived or self.has_counts or self._is_grouped_and_skewed(name)
        ]
        return self.layout.sources_of(names)

    @cached_property
    def has_counts(self) -> bool:
        """Whether the response is a count with no groups, and so has its own likelihood."""
        if self.settings.family not in ("poisson", "negative_binomial"):
            return False
        response = check_formula(str(self.settings.formula)).response
        name = response.columns[0]
        is_number = self.layout.variables[name].levels is None
        return response.is_plain and is_number and not self.structure.of(name)

    def _is_grouped_and_skewed(self, name: str) -> bool:
        """Past a skewness of 1, normal group effects leave its slope too steep and too sure."""
        if name not in self.structure.varies_within or self.layout.variables[name].levels:
            return False
        deviations = self.donors[name] - self.donors[name].mean()
        return bool(abs(np.mean(deviations**3)) > deviations.std() ** 3)

    def _open_tails(self, analysis: SubstantiveModel, curved: set[str]) -> None:
        """Matching cannot pass the observed extremes, on which curves and close fits rest."""
        variables, settings, design = dict(self.layout.variables), self.settings, analysis.design
        methods: dict[str, Method] = {
            name: "lrd" if name in analysis.stand_ins else "copula"
            for name in curved & self.compatible.keys()
        }
        response, *others = design.response.columns
        if (curved or self.structure.of(response)) and not (others or response in settings.derived):
            methods.setdefault(response, "lrd")
        for name in methods.keys() - must_match(design):
            is_default = settings.method != "pmm" and name not in settings.methods
            if is_default and variables[name].method == "pmm":
                variables[name] = with_open_tails(variables[name], self.donors[name], methods[name])
        self.layout = replace(self.layout, variables=variables)

    @cached_property
    def dropouts(self) -> dict[str, Mask]:
        """By column, the rows that lack it and every later one, as when a subject drops out."""
        if any(name in self.compatible or self.structure.of(name) for name in self.order):
            return {}  # such a draw needs the outcome or its group's rows, which may come later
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

    def agrees_with(self, wanted: Imputing) -> bool:
        """Whether its imputations keep the terms and groups of the analysis in `wanted`."""
        formula = str(wanted.linear_formula())
        if (
            formula == self.settings.linear_formula()
            and wanted.groupings() == self.settings.groupings()
        ):
            return True
        table = with_text_names(self.table)
        require_columns(
            table,
            [
                name
                for key in ("formula", "cluster", "strata", "absorb", "trials", "exposure")
                for name in wanted.named_columns()[key]
            ],
        )
        named = [name for name in formula_columns(formula) if name in wanted.modelled_columns()]
        columns = [name for name in formula_columns(formula, self.given) if name in self.given]
        if any(name not in self.given and name not in self.settings.ignore for name in named):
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
        if not all(self._has_groups(name, wanted) for name in columns if self.missing[name]):
            return False
        if self._is_linear(formula):
            return True
        if (analysis := self.layout.analysis) is None:
            return False
        told, design = analysis.design, self._design_of(formula)
        is_covered = curved_terms(design, self.layout.variables) <= curved_terms(
            told, self.layout.variables
        )
        is_covered &= (self.layout.derived.keys() & columns) <= set(analysis.columns)
        return is_covered and told.response.name == design.response.name

    def _design_of(self, formula: str) -> "Design":
        return learn(self.layout, formula, self._any_completion(), with_text_names(self.table))[0]

    def _is_linear(self, formula: str) -> bool:
        """Whether models that know nothing of the formula keep its terms."""
        design = self._design_of(formula)
        is_derived = self.layout.derived.keys() & formula_columns(formula, self.given)
        return design.response.is_plain and not (
            curved_terms(design, self.layout.variables) or is_derived
        )

    def _has_groups(self, name: str, wanted: Imputing) -> bool:
        """Whether a column's model has the analysis's groups, and the indicators that it has."""
        own, analysis = self.structure.of(name), self.layout.analysis
        fixed = wanted.modelled_columns() - set(analysis.columns if analysis else ())
        if any(one in fixed and self.layout.variables[one].levels for one in own):
            return False
        lacking = [
            ":".join(one) for one in wanted.groupings() if one not in self.settings.groupings()
        ]
        return name in self.structure.constant_within or set(lacking) <= set(own)


def _unused(table: pd.DataFrame, settings: Imputing) -> dict[str, str]:
    named = {name for names in settings.named_columns().values() for name in names}
    require_columns(table, sorted(named))
    require_columns(table, [name for name in settings.ignore if name not in table.columns])
    reasons = {
        name: _IGNORED if name in settings.ignore else why_unused(name, table)
        for name in table.columns
        if name not in named
    }
    return {name: reason for name, reason in reasons.items() if reason}
