"""From a study's stated numbers or its table to the likelihood of each group."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from conjura.core.arrays import Floats
from conjura.core.errors import DataError, about, listing
from conjura.foundations.estimation.settings import (
    Estimation,
    MeanStudy,
    ProportionStudy,
    RateStudy,
)
from conjura.foundations.groups import label, require_filled, rows_by_group, spelled
from conjura.probability.numerics.arguments import as_floats
from conjura.probability.priors import likelihoods
from conjura.probability.priors.likelihoods import Likelihood
from conjura.study.job import Job


def likelihoods_by_group(job: Job[Estimation]) -> dict[str, Likelihood]:
    """Without groups, the one likelihood has the key ""."""
    match settings := job.settings:
        case ProportionStudy(value=str(column)):
            require_filled(job.data, [column])
            outcomes = _outcomes(job.data[column], settings.success)
            observed = _observe(job, likelihoods.bernoulli, outcomes=outcomes)
        case ProportionStudy(successes=successes, trials=trials):
            observed = _observe(job, likelihoods.binomial, successes=successes, trials=trials)
        case RateStudy(waits=str(column)):
            observed = _observe(job, likelihoods.exponential, waits=column)
        case RateStudy(counts=counts, exposure=exposure):
            observed = _observe(job, likelihoods.poisson, counts=counts, exposure=exposure)
        case MeanStudy(value=str(column), sd=sd):
            of_values = likelihoods.known_sd if sd else likelihoods.unknown_sd
            observed = _observe(job, of_values, values=column, sd=sd)
        case MeanStudy(n=n, mean=mean, sd=sd, sample_sd=sample_sd):
            of_totals = likelihoods.known_sd_total if sd else likelihoods.unknown_sd_total
            observed = _observe(job, of_totals, n=n, mean=mean, sd=sd, sample_sd=sample_sd)
    if settings.by and len(observed) < 2:
        raise DataError(f"Column {settings.by!r} holds only one group. Leave `by` out.")
    return observed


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


def _observe(
    job: Job[Estimation], form: Callable[..., Likelihood], **given: Any
) -> dict[str, Likelihood]:
    """Call `form` for each group. In `given`, text names a column and None is left out."""
    settings = job.settings
    given = {key: value for key, value in given.items() if value is not None}
    if settings.data is None:
        groups = settings.stated_groups().items()
        stated = {name: group.model_dump(exclude_none=True) for name, group in groups} or {"": {}}
        return {name: form(**given, **numbers) for name, numbers in stated.items()}
    names = {key: name for key, name in given.items() if isinstance(name, str)}
    require_filled(job.data, [*names.values(), *([settings.by] if settings.by else [])])
    given |= {key: as_floats(f"Column {name!r}", job.data[name]) for key, name in names.items()}
    # All rows go first, so that an error gives its position in the table rather than in a group.
    with about(" and ".join(f"{key} is column {name!r}" for key, name in names.items())):
        whole = form(**given)
    if settings.by is None:
        return {"": whole}
    return {
        group: form(**{key: x[rows] if np.ndim(x) else x for key, x in given.items()})
        for group, rows in rows_by_group(job.data, settings.by).items()
    }
