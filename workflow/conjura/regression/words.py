"""A regression study's tables in plain words."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from conjura.core.errors import DataError
from conjura.core.scalars import number as as_number
from conjura.design.syntax import check_formula
from conjura.display.certainty import chance, with_interval
from conjura.display.digits import count, number, percent
from conjura.display.labels import name_and_unit
from conjura.regression.answer import answer
from conjura.regression.errors.choice import LEVERAGE
from conjura.regression.fitted import FittedModel
from conjura.regression.inference.headline import Headline
from conjura.regression.settings import MAIN, RegressionStudy
from conjura.study.findings import Table

_CLEAR_LEAD = 2  # standard errors
_ERRORS = {
    "robust": "scatter unequally",
    "cluster": "are alike within groups",
    "serial": "are alike from one time to the next",
}


def prior_text(prior: BaseModel) -> str:
    """Each part that was stated, with all its numbers."""
    stated = prior.model_dump(exclude_defaults=True)
    whole = prior.model_dump(mode="json", exclude_none=True, include=set(stated))
    parts = [f"{key} {in_words(value)}" for key, value in whole.items()]
    return "; ".join(parts) or "the defaults, which are flat or weak"


def in_words(setting: object) -> str:
    """`{family: half_normal, scale: 10}` as `half normal (scale 10)`."""
    if isinstance(setting, dict):
        idle = {"family"} if "between" in setting else {"family", "level"}
        rest = [f"{key} {in_words(value)}" for key, value in setting.items() if key not in idle]
        return f"{setting.get('family', '').replace('_', ' ')} ({', '.join(rest)})".strip()
    if isinstance(setting, list):
        return f"[{', '.join(map(in_words, setting))}]"
    return f"{setting:g}" if isinstance(setting, float) else str(setting)


@dataclass(frozen=True)
class Wording:
    """Each method named for a table gives that table its caption and its reading."""

    settings: RegressionStudy
    fit: FittedModel
    new: pd.DataFrame | None

    def answer(self, tables: Mapping[str, Table]) -> str:
        settings = self.settings
        asked = (*settings.effects, *settings.means, *settings.contrasts)
        effect = Headline(self.fit, settings.level, asked).effect()
        readings = [tables[name].reading for name in ("contrasts", "predictions") if name in tables]
        return " ".join([answer(effect, settings.labels, settings.level), *readings])

    def trust(self, tables: Mapping[str, Table]) -> str:
        """How the model did in its checks, on rows that it had not seen, and against its rivals."""
        passed = tables["checks"].frame["passed"]
        rows, checks = count(self.fit.model.rows, "row"), count(len(passed), "check")
        outcome = f"all its {checks}" if passed.all() else f"{passed.sum()} of its {checks}"
        told = [f"It rests on {rows}, and the model passed {outcome}."]
        if self.fit.model.options.is_survey:
            told.append("Its intervals allow for the survey's design.")
        elif (errors := self.fit.model.errors).sandwich:
            how = "have high leverage" if errors.reason == LEVERAGE else _ERRORS[errors.kind]
            told.append(f"Its intervals allow for rows that {how}.")
        if "comparison" in tables:
            told.append(tables["comparison"].reading)
        return " ".join(told)

    def facts(self) -> dict[str, str]:
        model = self.fit.model
        facts = {"Formula": self.settings.main_formula, "Priors": prior_text(model.options.prior)}
        if self.fit.family != "gaussian":
            facts["Family"] = self.fit.family.replace("_", " ")
        facts["Rows"] = f"{model.rows:,}"
        return facts | ({"Errors": model.errors.name} if model.errors.sandwich else {})

    @property
    def _level(self) -> str:
        return percent(self.settings.level)

    def _estimate(self, row: "pd.Series[float]") -> str:
        return with_interval(row["mean"], row["lower"], row["upper"], self.settings.level)

    def posterior(self, frame: pd.DataFrame) -> Table:
        caption = (
            f"Each coefficient's mean and sd, with its {self._level} credible interval in two "
            "forms: with equal tails, and the HDI."
        )
        if "ratio" in frame:
            caption += f" The column ratio is the {self.fit.ratio}: the median of exp(coefficient)."
        return Table(frame, caption)

    def contrasts(self, frame: pd.DataFrame) -> Table:
        caption = (
            "The posterior of each sum of terms, and the probability of the statement about it "
            "(without < or >, that it is above zero)."
        )
        statement, probability = frame.iloc[0][["contrast", "probability"]]
        statement += " > 0" * (not set(statement) & set("<>"))
        reading = f"Among the coefficients, the chance that {statement} is {chance(probability)}."
        term, *rest = re.split(r"\s*([<>])=?\s*", statement.strip())
        if (
            len(rest) == 2
            and term in self.fit.model.posterior.terms
            and as_number(rest[1]) is not None
        ):
            side = "below" if rest[0] == "<" else "above"
            reading = (
                f"The chance that the coefficient of {term} is {side} {rest[1]} is "
                f"{chance(probability)}."
            )
        return Table(frame, caption, reading)

    def effects(self, frame: pd.DataFrame) -> Table:
        caption = (
            f"How the mean response changes with each predictor, averaged over the rows, with "
            f"{self._level} intervals: by the unit for a number, and from the baseline for a level."
        )
        first = frame.iloc[0]
        subject = f"{first['predictor']} {first['level']}".strip()
        return Table(frame, caption, f"The average effect of {subject} is {self._estimate(first)}.")

    def means(self, frame: pd.DataFrame) -> Table:
        caption = (
            f"The mean response at each level, with {self._level} intervals. The levels of other "
            "categories count equally, and numbers are held at their means."
        )
        top = frame.iloc[int(frame["mean"].argmax())]
        reading = (
            f"It is highest where {top['predictor']} is {top['level']}: {self._estimate(top)}."
        )
        return Table(frame, caption, reading)

    def differences(self, frame: pd.DataFrame) -> Table:
        caption = f"The difference between each pair of means, with {self._level} intervals."
        clear = int(((frame["lower"] > 0) | (frame["upper"] < 0)).sum())
        return Table(frame, caption, f"Intervals that exclude zero: {clear:,} of {len(frame):,}.")

    def tests(self, frame: pd.DataFrame) -> Table:
        caption = (
            "The F test that all of a term's coefficients are zero, with the other terms kept."
        )
        first = frame.iloc[0]
        return Table(frame, caption, f"For {first['term']}, p is {number(first['p_value'], 2)}.")

    @property
    def first_row(self) -> pd.DataFrame:
        """The first row to predict that has no blank."""
        assert self.new is not None
        complete = self.new.dropna(subset=self.fit.predictor.columns)
        if not len(complete):
            raise DataError("predict: every row has a blank. Fill them, or leave `predict` out.")
        return complete.head(1)

    @property
    def where(self) -> str:
        """Words for that row, such as "where x is 3". A row of a file is never quoted."""
        names = self.fit.predictor.columns
        if not (0 < len(names) <= 3 and isinstance(self.settings.predict, list)):
            return "like the first row to predict"
        labelled = {name: name_and_unit(name, self.settings.labels) for name in names}
        return "where " + " and ".join(
            f"{label} is {self.first_row[name].iloc[0]} {unit}".strip()
            for name, (label, unit) in labelled.items()
        )

    def predictions(self, frame: pd.DataFrame) -> Table:
        response = self.fit.model.design.response
        name = response.columns[0] if self.settings.original_scale else response.name
        caption = (
            f"{self.settings.labels.get(name, name)} in each new row, with {self._level} intervals "
            "for one observation "
            "(lower, upper) and for its mean (mean lower, mean upper)."
        )
        caption += " OLS is the least-squares prediction." * ("ols" in frame)
        label, unit = name_and_unit(name, self.settings.labels)
        mean, lower, upper = frame.iloc[self.first_row.index[0] - 1][["mean", "lower", "upper"]]
        estimate = with_interval(mean, lower, upper, self.settings.level, unit)
        return Table(
            frame, caption, f"For a new case {self.where}, {label} is predicted as {estimate}."
        )

    def groups(self, frame: pd.DataFrame) -> Table:
        caption = f"How far each group departs from the coefficient, with {self._level} intervals."
        clear = int(((frame["lower"] > 0) | (frame["upper"] < 0)).sum())
        return Table(frame, caption, f"Intervals that exclude zero: {clear:,} of {len(frame):,}.")

    def ols(self, frame: pd.DataFrame) -> Table:
        method = "Maximum likelihood" if self.fit.is_discrete else "Least squares"
        caption = f"{method} by statsmodels, with {self._level} confidence intervals"
        caption += (
            " that take the errors to be independent and equal."
            if self.fit.model.errors.sandwich
            else "."
        )
        if frame["estimate"].isna().any():
            return Table(frame, caption, f"{method} gives no estimates for these rows.")
        gaps = np.abs(frame["estimate"] - self.fit.model.posterior.mean())
        furthest = (gaps / frame["se"].where(frame["se"] > 0, np.inf)).max()
        if furthest < 0.005:
            return Table(frame, caption, "The estimates equal the posterior means.")
        reading = (
            f"The posterior means are within {furthest:.2f} standard errors of these estimates."
        )
        return Table(frame, caption, reading)

    def comparison(self, frame: pd.DataFrame) -> Table:
        caption = (
            "The models ranked by leave-one-out log score (elpd; higher is better). Differences "
            "and Bayes factors are against the first. Evidence is blank under an improper prior."
        )
        responses = {
            check_formula(one.formula).response.name for one in self.settings.models().values()
        }
        if len(responses) > 1:
            caption += (
                f" All are scored on the scale of {self.fit.model.design.response.columns[0]} "
                "itself, so a model of its log has another elpd here than in the table of scores."
            )
        second = frame.iloc[1]
        one, other = (self._model_name(name) for name in frame["model"].iloc[:2])
        if -second["elpd_diff"] > max(_CLEAR_LEAD * second["diff_se"], 4):
            reading = f"On rows left out of the fit, {one} clearly predicts better than {other}."
        else:
            reading = f"On rows left out of the fit, {one} and {other} predict about as well."
        return Table(frame, caption, reading)

    def _model_name(self, name: str) -> str:
        is_own = name in (MAIN, self.settings.main_formula)
        return "this model" if is_own else f"the model {name!r}"

    def models(self, frame: pd.DataFrame) -> Table:
        return Table(frame, "The posterior of each model, one beneath another.")

    def checks(self, frame: pd.DataFrame) -> Table:
        caption = (
            "A check fails only if its fault is both beyond chance and large enough to matter."
        )
        return Table(frame, caption)

    def scores(self, frame: pd.DataFrame) -> Table:
        caption = (
            "Bayesian R² with its sd, and how well each row is predicted from the others (loo), "
            f"on the scale of {self.fit.model.design.response.name}."
        )
        share = frame.set_index("score")["value"]["r_squared"]
        return Table(frame, caption, f"The model accounts for {percent(share)} of the variance.")
