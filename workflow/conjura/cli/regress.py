"""`conjura regress`: one table from a regression, with no project."""

from typing import Annotated, Literal

from cyclopts import Parameter

from conjura.cli.options import (
    AS_FOUND,
    Format,
    ReadingOptions,
    choose_table,
    prior_from_yaml,
    refuse_overwriting,
)
from conjura.cli.output import note, print_table, warn

Shown = Literal["posterior", "predictions", "contrasts", "comparison", "models", "checks", "scores"]
_NEEDS = {
    "predictions": "--predict",
    "contrasts": "--contrast",
    "comparison": "--compare",
    "models": "--compare",
}


def regress(
    file: str,
    formula: str,
    *,
    predict: str | None = None,
    prior: str | None = None,
    weights: str | None = None,
    missing: Literal["error", "drop"] = "error",
    level: float = 0.95,
    hdi: bool = False,
    original_scale: bool = False,
    contrast: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    compare: list[str] | None = None,
    show: Shown | None = None,
    save: str | None = None,
    seed: int = 0,
    format: Format = None,
    reading: ReadingOptions = AS_FOUND,
) -> None:
    """Fit a Bayesian linear regression exactly, and print its posterior or its predictions.

    The model is checked, and whatever is wrong with it is said on stderr.

    For example:
      conjura regress sales.csv "units ~ price + region"
      conjura regress sales.csv "units ~ price" --predict plan.csv
      conjura regress sales.csv "units ~ price" --prior "coefficients: {sd: 10}"
      conjura regress sales.csv "units ~ price" --compare "units ~ bs(price, df=4)"

    Parameters
    ----------
    file
        A table: CSV, Excel, Parquet, Stata, SPSS or R data.
    formula
        The model, such as "y ~ x + C(group) + bs(age, df=4)".
    predict
        A file of rows to predict.
    prior
        ridge, zellner, or a prior in YAML as in a config. By default the reference prior.
    weights
        A column or an expression; a row's variance is sigma^2 / weight.
    missing
        What to do about rows with a blank in a column that is used.
    level
        The probability of each interval.
    hdi
        Add highest-density limits to the posterior.
    original_scale
        Predict a logged response in its own units.
    contrast
        A statement to give the probability of, such as "price < 0". Repeat it for more.
    compare
        Another formula to rank against this one. Repeat it for more.
    show
        The table to print; by default the one that the other options ask for.
    save
        Also write the fit to this file, for conjura.load.
    seed
        The seed of the draws behind R^2.
    """
    from conjura.core.settings import parse
    from conjura.regression.settings import RegressionStudy

    settings = parse(
        RegressionStudy,
        {
            "data": reading.source(file),
            "formula": [formula, *compare] if compare else formula,
            "prior": {} if prior is None else prior_from_yaml(prior),
            "weights": weights,
            "missing": missing,
            "level": level,
            "predict": predict and reading.source(predict),
            "original_scale": original_scale,
            "contrasts": contrast or [],
            "seed": seed,
        },
    )
    refuse_overwriting(save, [file, predict])
    offered = settings.names("table")
    asked = [name for name in ("predictions", "contrasts", "comparison") if name in offered]
    chosen = choose_table(show, asked or ["posterior"], offered, _NEEDS)

    from conjura.regression.analysis import Analysis

    data = reading.read(file, settings.columns())
    analysis = Analysis(settings, data, reading.read(predict) if predict else None)
    frame = analysis.posterior(hdi=hdi) if chosen == "posterior" else getattr(analysis, chosen)()
    if save:
        analysis.fit.save(save)
    print_table(frame, format)
    if chosen == "predictions":
        note(
            f"lower and upper bound a new observation with probability {100 * level:g}%; "
            "mean_lower and mean_upper bound its mean."
        )
    for line in analysis.notes():
        note(line)
    for line in analysis.warnings():
        warn(f"For {formula}: {line}" if compare else line)
