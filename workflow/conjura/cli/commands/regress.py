"""`conjura regress`: one table from a regression, with no project."""

from conjura.cli.options import (
    REPORT_KEYS,
    Format,
    choose_table,
    input_files,
    read_inputs,
    reading_options,
    refuse_overwriting,
    source,
)
from conjura.cli.output import note, print_table, warn
from conjura.cli.settings_options import Given, options_from
from conjura.core.settings import parse
from conjura.regression.settings import RegressionStudy

_NEEDS = {
    "predictions": "--predict",
    "contrasts": "--contrast",
    "effects": "--effects",
    "means": "--means",
    "differences": "--means",
    "tests": "--tests",
    "comparison": "--compare",
    "models": "--compare",
    "model_table": "--compare or --model-table",
    "groups": "a group term in the formula, such as (1 | school)",
}


@reading_options
@options_from(
    RegressionStudy,
    "given",
    omit={*REPORT_KEYS, "baseline", "drawn"},
    spellings={"contrasts": ["--contrast"]},
)
def regress(
    file: str,
    formula: str,
    *,
    compare: list[str] | None = None,
    hdi: bool = False,
    show: str | None = None,
    save: str | None = None,
    format: Format = None,
    given: Given,
    reading: Given,
) -> None:
    """Fit a Bayesian regression, and print its posterior or its predictions.

    The model is checked, and whatever is wrong with it is said on stderr.

    For example:
      conjura regress sales.csv "units ~ price + region"
      conjura regress visits.csv "visits ~ age + (1 | clinic)" --family poisson
      conjura regress sales.csv "units ~ price" --predict plan.csv
      conjura regress sales.csv "units ~ price" --prior "coefficients: {sd: 10}"
      conjura regress sales.csv "units ~ price" --compare "units ~ bs(price, df=4)"

    Parameters
    ----------
    file
        A table: CSV, Excel, Parquet, Stata, SPSS or R data.
    formula
        The model, such as "y ~ x + C(group) + bs(age, df=4)".
    compare
        Another formula to rank against this one. Repeat it for more.
    hdi
        Add highest-density limits to the posterior.
    show
        The table to print, such as posterior, predictions, effects, differences, comparison,
        groups, checks or scores. By default the one that the other options ask for.
    save
        Also write the fit to this file, for conjura.load.
    """
    own = {"data": file, "formula": [formula, *compare] if compare else formula, "baseline": False}
    settings = parse(RegressionStudy, given | own)
    refuse_overwriting(save, [*input_files(settings).values()])
    offered = settings.names("table")
    incidental = ("differences", "models", "model_table", "groups")
    asked = [name for name in _NEEDS if name in offered and name not in incidental]
    asked = ["model_table"] if settings.model_table else asked
    chosen = choose_table(show, asked or ["posterior"], offered, _NEEDS)

    from conjura.data.read import read_with_cells
    from conjura.regression.fitted import FORMAT
    from conjura.regression.fitting import RegressionAnalysis, beside

    inputs = read_inputs(settings, reading)
    analysis = RegressionAnalysis(settings, inputs["data"], inputs.get("predict"))
    if chosen == "model_table":
        from conjura.regression.result.model_table import study_table

        frame = study_table(analysis.columns(), settings).frame
    elif chosen == "posterior":
        frame = analysis.posterior(hdi=hdi)
    else:
        frame = getattr(analysis, chosen)()
    if chosen == "predictions":
        new = input_files(settings)["predict"]
        frame = beside(read_with_cells(new, source(new, reading))[2], frame)
    if save:
        FORMAT.save(save, analysis.fit.to_stored())
    print_table(frame, format)
    if chosen == "predictions":
        note(
            f"lower and upper bound a new observation with probability {100 * settings.level:g}%; "
            "mean_lower and mean_upper bound its mean."
        )
    for line in analysis.notes():
        note(line)
    for line in analysis.warnings():
        warn(f"For {formula}: {line}" if compare else line)
