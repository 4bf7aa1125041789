"""The one way in: settle the family, and hand the model to the engine that suits it."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from conjura.core.errors import DataError, SettingsError, listing
from conjura.core.expressions import quote_name
from conjura.core.progress import progress_bar
from conjura.design.design import ParsedFormula
from conjura.design.levels import factorize
from conjura.design.response import response_kind
from conjura.regression.fitted import FittedModel
from conjura.regression.inputs.rows import Weights
from conjura.regression.inputs.sample import read_model_formula
from conjura.regression.linear.fit import LinearFit, fit_linear
from conjura.regression.options import FamilyName, RegressionOptions
from conjura.regression.priors import refuse_idle_keys

_DEFAULTS: dict[str, FamilyName] = {"binary": "binomial", "ordinal": "ordinal"}


def fit_model(
    formula: str,
    table: pd.DataFrame,
    options: RegressionOptions,
    weights: Weights = None,
    *,
    spare: Collection[str] = (),
    seed: int = 0,
) -> FittedModel:
    """A formula's `.` skips the `spare` columns. The `seed` serves posteriors that are drawn."""
    parsed = read_model_formula(formula, table, options, weights, spare)
    family, note = (
        (options.family, "") if options.family else default_family(parsed, table, options)
    )
    options = options.model_copy(update={"family": family})
    if family == "gaussian" and not (parsed.syntax.groups or options.spread):
        refuse_idle_keys(options.prior, sigma=True)
        with progress_bar("Fitting"):
            return fit_linear(parsed, table, options, weights, note)
    # Its libraries take longer to load than a linear model takes to fit.
    from conjura.regression.generalised.fit import fit_generalised

    try:
        return fit_generalised(parsed, table, options, weights, note, seed)
    except SettingsError as error:
        raise SettingsError(f"{error} {note}".strip()) from None


def default_family(
    parsed: ParsedFormula, table: pd.DataFrame, options: RegressionOptions
) -> tuple[FamilyName, str]:
    """The family that the response calls for, and a note if that needs saying."""
    if options.trials or options.spread or not len(table):
        return "binomial" if options.trials else "gaussian", ""
    name, kind = parsed.response.name, response_kind(parsed.response, table)
    if kind == "nominal":
        levels = table[parsed.response.columns[0]].dropna().unique()
        raise DataError(
            f"The response {name!r} holds text with no order: {listing(levels, 4)}. Model one "
            f"level, as in I({name} == {str(next(iter(levels), ''))!r}), or give an order, as in "
            f"C({name}, levels=[...]). If it should hold numbers, convert it."
        )
    line = "add"
    if kind == "binary" and name in table and infer_dtype(table[name]) in ("string", "categorical"):
        event = factorize(table[name])[1][-1]
        line = f"model I({quote_name(name)} == {event!r}) with"
    notes = {
        "binary": (
            f"{name} has two values, so the family is binomial: a logistic model. For a straight "
            f'line, {line} family="gaussian".'
        ),
        "ordinal": f"{name} has ordered levels, so the family is ordinal (proportional odds).",
        "two_numbers": (
            f"{name} takes only two values, and is fitted as a number. If they stand for no and "
            'yes, add family="binomial".'
        ),
    }
    return _DEFAULTS.get(kind, "gaussian"), notes.get(kind, "")


def restore(stored: Mapping[str, Any]) -> FittedModel:
    """A fit from what `to_stored` gave, in any version of the format."""
    if "draws" not in stored:
        return LinearFit.from_stored(stored)
    from conjura.regression.generalised.fit import GeneralisedFit

    return GeneralisedFit.from_stored(stored)
