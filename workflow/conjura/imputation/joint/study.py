"""A joint study: regressions and their missing values, sampled together."""

import pandas as pd

from conjura.design.design import Design
from conjura.display.certainty import with_interval
from conjura.display.digits import count, number, percent
from conjura.display.labels import name_and_unit
from conjura.imputation.chained.fills import as_typed
from conjura.imputation.charts.missing import counts_chart
from conjura.imputation.joint.charts import parameters_chart
from conjura.imputation.joint.gibbs import JointDraws
from conjura.imputation.joint.result import JointFit
from conjura.imputation.joint.settings import JointEquation, JointStudy
from conjura.imputation.patterns import missing_counts
from conjura.imputation.words.missing import missing_tables
from conjura.regression.answer import answer
from conjura.regression.inference.headline import Change, LeadingEffect
from conjura.regression.words import in_words
from conjura.study.findings import Findings, Table
from conjura.study.job import Job
from conjura.study.numbers import Numbers

_FIRST_ROWS = 6


def describe(job: Job[JointStudy]) -> Findings:
    settings, table, level = job.settings, job.data, job.settings.level
    stored = job.numbers["draws"]
    designs = {name: Design.from_stored(one) for name, one in stored["designs"].items()}
    named = {*designs, *(name for design in designs.values() for name in design.predictors)}
    used = [
        n for n in table.columns if n in named or n in job.numbers.get("em", {}).get("names", ())
    ]
    table = as_typed(table, job.cells.get("data"), used)
    joint = JointFit(table, settings, JointDraws(**stored | {"designs": designs}))
    summary, first = joint.summary(level), table[used].head(_FIRST_ROWS)
    responses = [equation.response for equation in settings.equations]
    blanks = count(int(table[responses].isna().to_numpy().sum()), "blank")
    tables = {
        "first_rows": Table(
            first,
            f"The first {len(first)} of {count(len(table), 'record')}; an empty cell is missing.",
            f"Of these, {int(first.isna().any(axis=1).sum())} have at least one blank.",
        ),
        **missing_tables(table[used]),
        "posterior": Table(
            summary.reset_index(),
            f"Each parameter, named as response ~ term, with its sd and {percent(level)} credible "
            "interval, and checks of the simulation.",
            main=True,
        ),
        "completed": Table(
            joint.records(level),
            f"The records, with the posterior mean of each modelled blank and its {percent(level)} "
            "interval. Observed values have no interval.",
            f"The model fills the {blanks} of its responses, and leaves any in other columns.",
        ),
    }
    if settings.em:
        tables["em"] = _em_table(job.numbers["em"], table, responses[0])
    charts = {
        "missing": counts_chart(missing_counts(table[used])),
        "parameters": parameters_chart(joint.draws(), summary, level),
    }
    distributions, predictions = settings.figures_by_response()
    for response, name in distributions.items():
        charts[name] = joint.distribution_chart(response, settings.labels)
    for response, name in predictions.items():
        charts[name] = joint.predicted_chart(response, level, settings.labels)
    return Findings(
        _answer(summary, designs, settings),
        tables,
        charts,
        warnings=joint.warnings,
        used=used,
        trust=_trust(joint, table[responses], settings),
        facts={
            "Formula": "; ".join(equation.formula for equation in settings.equations),
            "Priors": "; ".join(map(_priors, settings.equations)),
        },
        notes=[
            f"{joint.chains} Gibbs chains each kept {settings.iterations:,} draws, after "
            f"discarding {settings.iterations // 2:,}."
        ],
    )


def _answer(summary: pd.DataFrame, designs: dict[str, Design], settings: JointStudy) -> str:
    """The slope that is furthest from zero, among those that can be read by themselves."""
    labels, level = settings.labels, settings.level
    plain = {
        f"{response} ~ {column}": (response, column)
        for response, design in designs.items()
        for column in design.predictors
        if column in design.terms
        and sum(column in term.columns for term in design.formula_terms) == 1
    }
    slopes = summary[~summary.index.str.endswith((" ~ Intercept", " ~ sigma"))]
    slopes = summary.loc[list(plain)] if plain else slopes if len(slopes) else summary.head(1)
    row = slopes.iloc[int((slopes["mean"].abs() / slopes["sd"]).argmax())]
    centre, lower, upper = row[["mean", "lower", "upper"]]
    if not plain:
        estimate = with_interval(centre, lower, upper, level)
        return f"The clearest coefficient is that of {row.name}: {estimate}."
    response, column = plain[str(row.name)]
    change, is_adjusted = Change(column, "step", end=1), len(designs[response].predictors) > 1
    effect = LeadingEffect(
        change, response, "amount", [centre, lower, upper], is_adjusted=is_adjusted
    )
    return answer(effect, labels, level)


def _trust(joint: JointFit, responses: pd.DataFrame, settings: JointStudy) -> str:
    blanks = count(int(responses.isna().to_numpy().sum()), "blank")
    names = " and ".join(name_and_unit(name, settings.labels)[0] for name in responses.columns)
    worst = joint.summary(settings.level)["rhat"].max()
    return (
        f"It rests on {count(len(responses), 'row')}, and its intervals allow for the {blanks} in "
        f"{names}, assuming that the known values explain why they are blank. The simulation has "
        f"{'not ' * bool(joint.warnings)}settled: its largest R-hat is {worst:.3f}."
    )


def _priors(equation: JointEquation) -> str:
    stated = equation.model_dump(mode="json", include={"intercept", "sigma"}, exclude_none=True)
    parts = ", ".join(f"{key} {in_words(value)}" for key, value in stated.items())
    return f"{equation.response}: flat slopes, {parts}"


def _em_table(em: Numbers, table: pd.DataFrame, example: str) -> Table:
    names = em["names"]
    frame = pd.DataFrame(em["covariance"], columns=[f"covariance_{name}" for name in names])
    frame.insert(0, "mean", em["mean"])
    frame.insert(0, "column", names)
    return Table(
        frame,
        "The mean and covariance (divisor n) of a multivariate normal, by maximum likelihood "
        "from all rows, found by EM.",
        f"The mean of {example} is {number(em['mean'][names.index(example)])}, against "
        f"{number(table[example].mean())} among its observed values.",
    )
