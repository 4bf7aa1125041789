"""The study of a proportion."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from conjura.core.arrays import Floats
from conjura.core.errors import DataError, listing
from conjura.display.digits import count
from conjura.foundations.estimation.findings import findings
from conjura.foundations.estimation.fits import build_prior
from conjura.foundations.estimation.observations import observe
from conjura.foundations.groups import label, require_filled, spelled
from conjura.foundations.proportion.settings import ProportionStudy
from conjura.probability.charts.priors import error_chart
from conjura.probability.conjugate.beta import Beta
from conjura.probability.priors import likelihoods
from conjura.probability.priors.likelihoods import Trials
from conjura.study.findings import Findings, Table
from conjura.study.job import Job

_SIZES = np.unique(np.geomspace(1, 10_000, 41).round())


def describe(job: Job[ProportionStudy]) -> Findings:
    settings = job.settings
    if settings.value is None:
        given = {"successes": settings.successes, "trials": settings.trials}
        observed = observe(job, likelihoods.binomial, given)
    else:
        require_filled(job.data, [settings.value])
        outcomes = _outcomes(job.data[settings.value], settings.success)
        observed = observe(job, likelihoods.bernoulli, {"outcomes": outcomes})
    tallies = [seen.of_kind(Trials, "beta") for seen in observed.values()]
    successes, trials = sum(one.successes for one in tallies), sum(one.size() for one in tallies)
    basis = f"{count(int(successes), 'success', 'successes')} in {count(int(trials), 'trial')}"
    found = findings(settings, observed, "Proportion", basis)
    if settings.truth is None:
        return found
    errors = _errors(settings, settings.truth)
    caption = (
        "The root mean squared error of each estimate over repeated samples, if the true "
        f"proportion is {settings.truth:g}."
    )
    return replace(
        found,
        tables=found.tables | {"error": Table(errors, caption)},
        charts=found.charts | {"error": error_chart(errors, caption)},
    )


def _outcomes(column: pd.Series, success: bool | float | str | None) -> Floats:
    codes, values = pd.factorize(column)
    labels = [label(value) for value in values.tolist()]
    if success is None:
        if (is_bool_dtype(column) or is_numeric_dtype(column)) and values.isin([0, 1]).all():
            return column.to_numpy(dtype=float)
        raise DataError(
            f"Column {column.name!r} holds {listing(labels, 6)}, not just 0 and 1. "
            "Say which is a success with the key `success`."
        )
    return np.isin(labels, spelled(success, labels, str(column.name))).astype(float)[codes]


def _errors(settings: ProportionStudy, truth: float) -> pd.DataFrame:
    columns = {"trials": _SIZES.astype(int), "maximum_likelihood": truth * (1 - truth) / _SIZES}
    for name, stated in settings.named_priors().items():
        prior: Beta = build_prior(stated, settings.kind)
        columns[f"{name} prior"] = prior.mean_squared_error(truth, _SIZES)
    return pd.DataFrame({key: x if key == "trials" else np.sqrt(x) for key, x in columns.items()})
