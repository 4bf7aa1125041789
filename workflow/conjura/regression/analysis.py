"""The fits and tables of a regression study, each made only when it is asked for."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from conjura.core.errors import about
from conjura.design.design import Design, read_formula
from conjura.design.syntax import Logarithm, spelling
from conjura.display.digits import count
from conjura.regression.gaussian.loo import has_leave_one_out
from conjura.regression.gaussian.prior import columns_by_name
from conjura.regression.model import fit_model
from conjura.regression.priors import Prior
from conjura.regression.result.fit import Fit, compare, rows_used
from conjura.regression.rows import drop_blanks, weight_columns
from conjura.regression.settings import Candidate, RegressionStudy


@dataclass(frozen=True)
class Analysis:
    settings: RegressionStudy
    data: pd.DataFrame
    predict_file: pd.DataFrame | None = None

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows that every model uses, numbered from 1 for the messages that name them."""
        table = _numbered(self.data)
        if self.settings.missing == "error":
            return table
        columns: list[str] = []
        for formula, _, weights in self.settings.models().values():
            spare = weight_columns(weights, table)
            parsed = read_formula(formula, table, spare)
            columns += [
                name for atom in (parsed.response, *parsed.factors) for name in atom.columns
            ]
            columns += [name for name in spare if name in table]
        return drop_blanks(table, columns)[0]

    @cached_property
    def new(self) -> pd.DataFrame | None:
        given = self.settings.predict
        rows = pd.DataFrame(given) if isinstance(given, list) else self.predict_file
        return None if rows is None else _numbered(rows)

    @cached_property
    def fit(self) -> Fit:
        """The study's own model."""
        return self._fit(next(iter(self.settings.models().values())))

    @cached_property
    def fits(self) -> dict[str, Fit]:
        (first, _), *others = self.settings.models().items()
        fits = {first: self.fit}
        for name, candidate in others:
            with about(f"In the model {name!r}"):
                fits[name] = self._fit(candidate)
        return fits

    def _fit(self, candidate: Candidate) -> Fit:
        formula, prior, weights = candidate
        return Fit(
            *fit_model(formula, self.table, self._own_part(prior, formula), weights, "error")
        )

    def _own_part(self, prior: Prior, formula: str) -> Prior:
        """A prior that several formulas share, without the terms that only the others have."""
        sharing = {one.formula for one in self.settings.models().values() if one.prior == prior}
        if len(sharing) < 2 or not isinstance(prior.coefficients, dict):
            return prior
        designs = {one: Design.learn(one, self.table) for one in sharing}
        names = {one: columns_by_name(its.terms, its.groups) for one, its in designs.items()}
        elsewhere = set().union(*names.values()) - set(names[formula])
        kept = {
            key: one for key, one in prior.coefficients.items() if spelling(key) not in elsewhere
        }
        return prior.model_copy(update={"coefficients": kept})

    def posterior(self, *, hdi: bool = True) -> pd.DataFrame:
        return self.fit.summary(self.settings.level, hdi=hdi).reset_index()

    def contrasts(self) -> pd.DataFrame:
        rows = [self.fit.contrast(one, self.settings.level) for one in self.settings.contrasts]
        return pd.DataFrame(rows).rename_axis("contrast").reset_index()

    def predictions(self) -> pd.DataFrame:
        """The rows to predict, each followed by its prediction."""
        assert self.new is not None
        fit, level, original_scale = self.fit, self.settings.level, self.settings.original_scale
        with about("In the rows to predict"):
            found = fit.predict(self.new, level, original_scale=original_scale)
        given = self.new.rename(columns={name: f"{name}_given" for name in [*found, "ols"]})
        return pd.concat([given, found], axis=1).reset_index(drop=True)

    def comparison(self) -> pd.DataFrame:
        """The models ranked, each with the checks that it fails."""
        ranked = compare(self.fits)
        verdicts = (self.fits[name].checks(level=self.settings.level) for name in ranked.index)
        failed = [", ".join(one.index[~one["passed"]]) or "none" for one in verdicts]
        return ranked.assign(failed_checks=failed).reset_index()

    def models(self) -> pd.DataFrame:
        summaries = {name: fit.summary(self.settings.level) for name, fit in self.fits.items()}
        return pd.concat(summaries, names=["model"]).reset_index()

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self.fit.checks(level=self.settings.level, new=self.new)

    def checks(self) -> pd.DataFrame:
        return self.verdicts.reset_index()

    def scores(self) -> pd.DataFrame:
        """Measures of the whole fit, with an uncertainty where they have one."""
        fit, level = self.fit, self.settings.level
        r_squared = fit.r_squared(level, seed=self.settings.seed)
        rows = [("rows", fit.rows, math.nan), ("r_squared", r_squared["mean"], r_squared["sd"])]
        if has_leave_one_out(fit.model.posterior):
            loo = fit.loo(level=level)
            rows += [("loo_elpd", loo.elpd, loo.se), ("loo_rmse", loo.rmse, math.nan)]
            rows += [("loo_coverage", loo.coverage, math.nan)]
        if not fit.model.posterior.improper_parts():
            rows += [("log_evidence", fit.log_evidence(), math.nan)]
        return pd.DataFrame(rows, columns=["score", "value", "se"])

    def warnings(self) -> list[str]:
        return self.verdicts["finding"][~self.verdicts["passed"]].tolist()

    def notes(self) -> list[str]:
        fit, response = self.fit, self.fit.model.design.response
        notes = list(fit.notes)
        if fit.rows < len(self.data):
            notes.append(rows_used(fit.rows, len(self.data)))
        if self.new is not None and Logarithm.of(response) and not self.settings.original_scale:
            notes.append(
                f"Predictions are of {response.name}. For {response.columns[0]} itself, set "
                "original_scale (on the command line, --original-scale)."
            )
        if has_leave_one_out(fit.model.posterior) and (n := (~fit.left_out[2].is_predicted).sum()):
            notes.append(
                f"Leave-one-out skips {count(int(n), 'row')} that the others cannot predict, such "
                "as the only row of a level."
            )
        return notes


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))
