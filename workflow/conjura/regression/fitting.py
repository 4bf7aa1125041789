"""The fits and tables of a regression study, each made only when it is asked for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from conjura.core.errors import DataError, about
from conjura.core.scalars import as_cell
from conjura.design.design import Design
from conjura.design.syntax import Logarithm, columns_of, spelling
from conjura.regression import comparison
from conjura.regression.diagnostics.verdict import Verdict, faults, verdict_table
from conjura.regression.engines import fit_model
from conjura.regression.fitted import FORMAT, FittedModel, rows_used
from conjura.regression.gaussian.prior import columns_by_name
from conjura.regression.inference import contrasts
from conjura.regression.inference.effects import Averages
from conjura.regression.inference.model_column import ModelColumn, model_column
from conjura.regression.inference.posterior import ratio_table
from conjura.regression.inputs.rows import drop_blanks
from conjura.regression.inputs.sample import option_columns, read_model_formula
from conjura.regression.ols import least_squares, maximum_likelihood
from conjura.regression.priors import Prior
from conjura.regression.settings import Candidate, RegressionStudy
from conjura.study.job import Job
from conjura.study.numbers import Numbers


def baseline(job: Job[RegressionStudy]) -> Numbers:
    settings = job.settings
    analysis = RegressionAnalysis(settings, job.data)
    formula, options, weights = next(iter(analysis.candidates.values()))
    # Only the rows are wanted, so no time goes on the errors.
    unclustered = {"errors": "iid"} if not options.is_survey else {}
    fit = fit_model(formula, analysis.table, options.model_copy(update=unclustered), weights)
    estimate = maximum_likelihood if fit.is_discrete else least_squares
    return {"ols": estimate(fit.own_rows, settings.level)}


def fit(job: Job[RegressionStudy]) -> Numbers:
    analysis = RegressionAnalysis(job.settings, job.data, job.inputs.get("predict"))
    names = [name for name in job.settings.names("table") if name not in ("ols", "model_table")]
    return {
        "tables": {name: getattr(analysis, name)() for name in names},
        "columns": analysis.columns(),
        "fit": FORMAT.dumps(analysis.fit.to_stored()),
        "warnings": analysis.warnings(),
        "notes": analysis.notes(),
        "used": analysis.used(),
    }


@dataclass(frozen=True)
class RegressionAnalysis:
    settings: RegressionStudy
    data: pd.DataFrame
    predict_file: pd.DataFrame | None = None

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows that every model uses, numbered from 1 for the messages that name them."""
        table, models = _numbered(self.data), self.settings.models().values()
        if self.settings.missing == "error" or len(models) == 1:
            return table
        columns: list[str] = []
        for formula, options, weights in models:
            parsed = read_model_formula(formula, table, options, weights)
            columns += columns_of([parsed.response, *parsed.factors])
            columns += option_columns(table, options, weights)
        return drop_blanks(table, columns)[0]

    @cached_property
    def new(self) -> pd.DataFrame | None:
        given, rows = self.settings.predict, self.predict_file
        if isinstance(given, list):
            rows = pd.DataFrame([{k: self._cell(k, v) for k, v in row.items()} for row in given])
        if rows is not None and not len(rows):
            raise DataError("predict: the table has no rows.")
        return None if rows is None else _numbered(rows)

    def _cell(self, column: str, typed: object) -> object:
        if not isinstance(typed, str):
            return typed
        known = self.data[column].dropna() if column in self.data else pd.Series()
        return as_cell(typed, known.head(1) if known.dtype.kind == "f" else known.unique())

    @cached_property
    def candidates(self) -> dict[str, Candidate]:
        def own(one: Candidate) -> Candidate:
            prior = self._own_part(one.options.prior, one.formula)
            return one._replace(options=one.options.model_copy(update={"prior": prior}))

        return {name: own(one) for name, one in self.settings.models().items()}

    @cached_property
    def fit(self) -> FittedModel:
        """The study's own model."""
        return self._fit(next(iter(self.candidates.values())))

    @cached_property
    def fits(self) -> dict[str, FittedModel]:
        (first, _), *others = self.candidates.items()
        fits = {first: self.fit}
        for name, candidate in others:
            with about(f"In the model {name!r}"):
                fits[name] = self._fit(candidate)
        return fits

    def _fit(self, candidate: Candidate) -> FittedModel:
        formula, options, weights = candidate
        return fit_model(formula, self.table, options, weights, seed=self.settings.seed)

    def _own_part(self, prior: Prior, formula: str) -> Prior:
        """A prior that several formulas share, without the terms that only the others have."""
        models = self.settings.models().values()
        sharing = {one.formula for one in models if one.options.prior == prior}
        if len(sharing) < 2 or not isinstance(prior.coefficients, dict):
            return prior
        designs = {one: Design.learn(one, self.table, extended=True) for one in sharing}
        names = {one: columns_by_name(its.terms, its.groups) for one, its in designs.items()}
        elsewhere = set().union(*names.values()) - set(names[formula])
        kept = {
            key: one for key, one in prior.coefficients.items() if spelling(key) not in elsewhere
        }
        return prior.model_copy(update={"coefficients": kept})

    def posterior(self, *, hdi: bool = True) -> pd.DataFrame:
        """With a log or logit link, each coefficient's ratio stands beside it."""
        posterior, level = self.fit.model.posterior, self.settings.level
        table = posterior.summary(level, hdi=hdi)
        if self.fit.ratio and self.fit.family not in ("gaussian", "student_t"):
            names = ["ratio", "ratio_lower", "ratio_upper"]
            table = table.join(ratio_table(posterior, level).set_axis(names, axis=1))
        return table.reset_index()

    def groups(self) -> pd.DataFrame:
        tables = {}
        for term in self.fit.model.design.group_terms:
            table = self.fit.groups(term.name, self.settings.level)
            table = table.rename_axis(["level", "term"][: table.index.nlevels]).reset_index()
            if "term" not in table:
                table.insert(1, "term", term.effects.terms[0])
            tables[term.name] = table.astype({"level": str})
        return pd.concat(tables, names=["group", None]).reset_index("group").reset_index(drop=True)

    def contrasts(self) -> pd.DataFrame:
        model, level = self.fit.model, self.settings.level
        zeros = contrasts.baseline_terms(model.design)
        rows = [
            contrasts.evaluate(model.posterior, one, level, zeros)
            for one in self.settings.contrasts
        ]
        return pd.DataFrame(rows).rename_axis("contrast").reset_index()

    def effects(self) -> pd.DataFrame:
        return self._averages(self.settings.effects, self.fit.population().effects)

    def means(self) -> pd.DataFrame:
        return self._averages(self.settings.means, lambda name: self.fit.population().means([name]))

    def differences(self) -> pd.DataFrame:
        population = self.fit.population()
        return self._averages(self.settings.means, lambda name: population.differences([name]))

    def _averages(self, columns: list[str], choose: Callable[[str], Averages]) -> pd.DataFrame:
        tables = {}
        for name in columns:
            table = self.fit.population().table_of(choose(name), self.settings.level)
            tables[name] = table.set_axis([str(one) * (one != name) for one in table.index])
        return pd.concat(tables, names=["predictor", "level"]).reset_index()

    def tests(self) -> pd.DataFrame:
        model = self.fit.model
        sets = [[term] for term in self.settings.tests]
        return contrasts.joint_tests(model.posterior, self.fit.term_columns, sets).reset_index()

    def predictions(self) -> pd.DataFrame:
        """A row for each row to predict, without its own columns."""
        assert self.new is not None
        level, original_scale = self.settings.level, self.settings.original_scale
        with about("In the rows to predict"):
            found = self.fit.predictor.predict(self.new, level, None, original_scale=original_scale)
        return found.reset_index(drop=True)

    def comparison(self) -> pd.DataFrame:
        """The models ranked, each with the checks that it fails."""
        ranked = comparison.rank(self.fits)
        each = (self.fits[name].verdicts(self.settings.level) for name in ranked.index)
        failed = [", ".join(one.check for one in its if not one.passed) or "none" for its in each]
        return ranked.assign(failed_checks=failed).reset_index()

    def models(self) -> pd.DataFrame:
        level = self.settings.level
        summaries = {name: fit.model.posterior.summary(level) for name, fit in self.fits.items()}
        return pd.concat(summaries, names=["model"]).reset_index()

    def columns(self) -> dict[str, ModelColumn]:
        """What the table of models shows of each."""
        level = self.settings.level
        return {
            name: model_column(fit.model.posterior, level, fit.ratio, fit.facts(), fit.model.design)
            for name, fit in self.fits.items()
        }

    @cached_property
    def verdicts(self) -> list[Verdict]:
        with about("In the rows to predict" * (self.new is not None)):
            return self.fit.verdicts(self.settings.level, self.new)

    def checks(self) -> pd.DataFrame:
        return verdict_table(self.verdicts).reset_index()

    def scores(self) -> pd.DataFrame:
        """Measures of the whole fit, with an uncertainty where they have one."""
        fit, level = self.fit, self.settings.level
        r_squared = fit.r_squared(level, self.settings.seed)
        rows = [
            ("rows", fit.model.rows, math.nan),
            ("r_squared", r_squared["mean"], r_squared["sd"]),
        ]
        if fit.has_left_out:
            loo = fit.loo_scores(level)
            rows += [("loo_elpd", loo["elpd"], loo["se"]), ("loo_rmse", loo["rmse"], math.nan)]
            rows += [("loo_coverage", loo["coverage"], math.nan)]
        if not math.isnan(evidence := comparison.or_blank(fit.log_evidence)):
            rows += [("log_evidence", evidence, math.nan)]
        return pd.DataFrame(rows, columns=["score", "value", "se"])

    def warnings(self) -> list[str]:
        return [verdict.finding for verdict in faults(self.verdicts)]

    def notes(self) -> list[str]:
        fit, model, response = self.fit, self.fit.model, self.fit.model.design.response
        notes = fit.notes
        if len(self.table) < len(self.data):
            notes = [
                rows_used(model.rows, len(self.data), model.options),
                *notes[bool(model.dropped) :],
            ]
        if self.new is not None and Logarithm.of(response) and not self.settings.original_scale:
            notes.append(
                f"Predictions are of {response.name}. For {response.columns[0]} itself, set "
                "original_scale (on the command line, --original-scale)."
            )
        return notes + fit.loo_notes()

    def used(self) -> list[str]:
        """The columns that the data, and not the settings, brought into the models."""
        models = [fit.model for fit in self.fits.values()]
        formulas = (
            name for one in models for name in (*one.design.response.columns, *one.design.columns)
        )
        options = (option_columns(self.table, *one[1:]) for one in self.candidates.values())
        chosen = (name for one in models for name in one.errors.columns)
        return list(dict.fromkeys([*formulas, *(name for its in options for name in its), *chosen]))


def beside(given: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """The rows to predict, each followed by its prediction."""
    given = given.rename(columns={name: f"{name}_given" for name in [*predictions, "ols"]})
    return pd.concat([given.reset_index(drop=True), predictions], axis=1)


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))
