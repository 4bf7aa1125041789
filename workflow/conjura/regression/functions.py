"""The public functions of regression."""

import warnings
from collections.abc import Mapping, Sequence

import pandas as pd

from conjura.core.errors import ConjuraWarning, SettingsError
from conjura.core.settings import parse
from conjura.regression import comparison
from conjura.regression.diagnostics.prior_checks import only_the_prior
from conjura.regression.fitted import fit_linear
from conjura.regression.options import Errors, Missing, RegressionOptions
from conjura.regression.priors import PriorLike, Ridge, as_prior
from conjura.regression.result.fit import Fit, require_fit
from conjura.regression.rows import Weights


def regress(
    formula: str,
    table: pd.DataFrame,
    prior: PriorLike = None,
    weights: Weights = None,
    *,
    missing: Missing = "error",
    errors: Errors = "auto",
    time: str | None = None,
    cluster: str | Sequence[str] | None = None,
    strata: str | None = None,
    sampling_weights: str | None = None,
    absorb: str | Sequence[str] | None = None,
) -> Fit:
    """Fit a Bayesian regression.

    Parameters
    ----------
    formula : str
        The model, such as `"log(units) ~ price + region"`.
    table : DataFrame
        The rows. Columns that the formula does not name are searched for groups and dates.
    prior : Prior, mapping or str, optional
        By default the reference prior, p(β, σ) ∝ 1/σ.
    weights : str or array, optional
        A column, an expression or a number for each row, whose noise variance is σ² / weight.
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
        "missing": missing,
        "errors": errors,
        "time": time,
        "cluster": cluster,
        "strata": strata,
        "sampling_weights": sampling_weights,
        "absorb": absorb,
    }
    fitted = fit_linear(formula, table, parse(RegressionOptions, given), weights)
    iid = fitted.model.iid
    if not isinstance(iid.prior.coefficients, Ridge) and iid.svd.unidentified.any():
        warnings.warn(only_the_prior(iid), ConjuraWarning, stacklevel=2)
    return Fit(fitted)


def compare(fits: Mapping[str, Fit] | Sequence[Fit]) -> pd.DataFrame:
    """Rank fits to the same rows by leave-one-out, best first.

    Responses on different scales, such as y and log(y), are all scored on the scale of y.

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
    return comparison.rank({name: require_fit(fit).fitted.candidate for name, fit in fits.items()})
