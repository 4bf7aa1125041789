"""The public functions of regression."""

from collections.abc import Mapping, Sequence

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.core.errors import SettingsError, warn
from conjura.core.settings import parse
from conjura.regression import comparison
from conjura.regression.diagnostics.prior_checks import only_the_prior
from conjura.regression.engines import fit_model
from conjura.regression.inputs.rows import Weights
from conjura.regression.linear.fit import LinearFit
from conjura.regression.options import Errors, FamilyName, Missing, RegressionOptions
from conjura.regression.priors import PriorLike, Ridge, as_prior
from conjura.regression.result.fit import Fit, require_fit


@accepts_arrow
def regress(
    formula: str,
    table: pd.DataFrame,
    prior: PriorLike = None,
    weights: Weights = None,
    *,
    family: FamilyName | None = None,
    trials: str | None = None,
    exposure: str | None = None,
    df: float | None = None,
    spread: str | None = None,
    missing: Missing = "error",
    errors: Errors = "auto",
    time: str | None = None,
    cluster: str | Sequence[str] | None = None,
    strata: str | None = None,
    sampling_weights: str | None = None,
    absorb: str | Sequence[str] | None = None,
    seed: int = 0,
) -> Fit:
    """Fit a Bayesian regression.

    Parameters
    ----------
    formula : str
        The model, such as `"log(units) ~ price + region"`. It may hold `offset(z)`, and group
        terms in lme4's notation: `(1 + x | g)`, `(x || g)` or `(1 | a/b)`.
    table : DataFrame
        The rows. Columns that the formula does not name are searched for groups and dates.
    prior : Prior, mapping or str, optional
        By default p(β, σ) ∝ 1/σ for a Gaussian linear model, and otherwise a weak prior that
        has no units.
    weights : str or array, optional
        A column, an expression or a number for each row, whose noise variance is σ² / weight.
        In a discrete family, a row counts as that many rows.
    family : str, optional
        `gaussian`, `student_t`, `binomial`, `poisson`, `negative_binomial`, `gamma` or `ordinal`.
        By default a response of two values is binomial, an ordered category is ordinal, and
        any other numbers are Gaussian.
    trials : str, optional
        The column of how many trials each row's successes came from.
    exposure : str, optional
        The column of the time or the number at risk behind each count.
    df : float, optional
        The degrees of freedom of `student_t`; learned unless given.
    spread : str, optional
        The right side of a formula for log σ, such as `"x + g"`.
    missing : {"error", "drop"}
        What to do about rows with a blank in a column that is used.
    errors : {"auto", "iid", "robust", "serial"}
        `iid` errors are independent, normal and of one spread. `robust` ones may have any spread
        and shape, and `serial` ones may follow `time`. Under the reference prior, `auto` keeps
        `iid` unless the data show its intervals to be too narrow; under another, it is `iid`.
    time : str, optional
        The column of dates or numbers along which errors may be correlated.
    cluster : str or list of str, optional
        One or two columns whose groups of rows may have correlated errors.
    strata : str, optional
        The column of a survey's strata. Clusters are numbered within them.
    sampling_weights : str, optional
        The column, or an expression, of how many people each row of a survey stands for.
    absorb : str or list of str, optional
        Categories whose effects are fitted and not shown, such as a panel's units and years.
    seed : int
        Of the draws, where the posterior has no closed form. Another seed changes the summary
        only within the error that `Fit.method` states.

    Returns
    -------
    Fit
        The posterior, with its summaries, predictions, checks and figures.

    Examples
    --------
    >>> import conjura as cj, pandas as pd
    >>> table = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]})
    >>> fit = cj.regress("y ~ x", table)
    >>> print(fit.summary()["mean"]["x"].round(2))
    0.6
    """
    given = {
        "prior": as_prior(prior),
        "family": family,
        "trials": trials,
        "exposure": exposure,
        "df": df,
        "spread": spread,
        "missing": missing,
        "errors": errors,
        "time": time,
        "cluster": cluster,
        "strata": strata,
        "sampling_weights": sampling_weights,
        "absorb": absorb,
    }
    fitted = fit_model(formula, table, parse(RegressionOptions, given), weights, seed=seed)
    if isinstance(fitted, LinearFit):
        iid = fitted.model.iid
        if not isinstance(iid.prior.coefficients, Ridge) and iid.svd.unidentified.any():
            warn(only_the_prior(iid))
    return Fit(fitted)


def compare(fits: Mapping[str, Fit] | Sequence[Fit]) -> pd.DataFrame:
    """Rank fits to the same rows by leave-one-out, best first.

    Responses on different scales, such as y and log(y), are all scored on the scale of y. A model
    of probabilities, such as a Poisson, is never compared with one of densities.

    Parameters
    ----------
    fits : mapping or list of Fit
        The fits, by name. Those of a list are named by their formulas.

    Returns
    -------
    DataFrame
        Each model's `elpd` and its `se`. `elpd_diff` and `log_bayes_factor` are against the best.
        Evidence and Bayes factors are NaN where a prior is improper.

    Examples
    --------
    >>> import conjura as cj, pandas as pd
    >>> table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [1.1, 1.9, 3.2, 3.9, 5.1, 5.8]})
    >>> cj.compare([cj.regress("y ~ 1", table), cj.regress("y ~ x", table)]).index[0]
    'y ~ x'
    """
    if not isinstance(fits, Mapping | Sequence):
        raise SettingsError("Give the fits to compare as a list, or as a mapping from their names.")
    if not isinstance(fits, Mapping):
        formulas = [require_fit(fit).formula for fit in fits]
        fits = {
            fit.formula + f" ({place + 1})" * (formulas.count(fit.formula) > 1): fit
            for place, fit in enumerate(fits)
        }
    if not fits:
        raise SettingsError("There are no fits to compare.")
    return comparison.rank({name: require_fit(fit).fitted for name, fit in fits.items()})
