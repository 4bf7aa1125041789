"""A joint study: regressions and their missing values, sampled together."""

import pandas as pd

from conjura.design.design import Design
from conjura.display.certainty import with_interval
from conjura.display.digits import count, number, percent
from conjura.imputation.chained.fills import as_typed
from conjura.imputation.charts.missing import counts_chart
from conjura.imputation.joint.charts import parameters_chart
from conjura.imputation.joint.gibbs import JointDraws
from conjura.imputation.joint.result import JointFit
from conjura.imputation.joint.settings import JointStudy
from conjura.imputation.patterns import missing_counts
from conjura.imputation.words.missing import missing_tables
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
    leading = _leading_slope(summary, level)
    tables = {
        "first_rows": Table(
            first,
            f"The first {len(first)} of {count(len(table), 'record')}; an empty cell is missing.",
            f"Of these, {int(first.isna().any(axis=1).sum())} have at least one blank.",
        ),
        **missing_tables(table[used]),
        "posterior": Table(
            summary.reset_index(),
            f"Posterior mean, sd and {percent(level)} equal-tail interval of each parameter, named "
            "as response ~ term, with R-hat, the effective sample size and the mean's Monte Carlo "
            "error.",
            leading,
        ),
        "completed": Table(
            joint.records(level),
            f"The records, with the posterior mean of each modelled blank and its {percent(level)} "
            "interval. Observed values have no interval.",
            f"The model fills {blanks}.",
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
    formulas = " and ".join(equation.formula for equation in settings.equations)
    return Findings(
        f"The model {formulas} was fitted to all {count(len(table), 'row')}, with {blanks} as "
        f"unknowns. {leading}",
        tables,
        charts,
        warnings=joint.warnings,
        used=used,
        notes=[
            f"{joint.chains} Gibbs chains each kept {settings.iterations:,} draws, after "
            f"discarding {settings.iterations // 2:,}."
        ],
    )


def _leading_slope(summary: pd.DataFrame, level: float) -> str:
    """A sentence on the slope that is furthest from zero, in sds."""
    slopes = summary[~summary.index.str.endswith((" ~ Intercept", " ~ sigma"))]
    slopes = slopes if len(slopes) else summary.head(1)
    row = slopes.iloc[int((slopes["mean"].abs() / slopes["sd"]).argmax())]
    estimate = with_interval(row["mean"], row["lower"], row["upper"], level)
    return f"The clearest coefficient is that of {row.name}: {estimate}."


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
