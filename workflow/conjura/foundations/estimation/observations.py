"""From a study's stated numbers or its table to the likelihood of each group."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conjura.core.errors import about
from conjura.foundations.estimation.settings import Estimation
from conjura.foundations.groups import require_filled, rows_by_group
from conjura.probability.numerics.arguments import as_floats
from conjura.probability.priors.likelihoods import Likelihood
from conjura.study.job import Job


def observe(
    job: Job[Estimation], form: Callable[..., Likelihood], given: dict[str, Any]
) -> dict[str, Likelihood]:
    """Call `form` for each group. In `given`, text names a column and None is left out."""
    settings = job.settings
    given = {key: value for key, value in given.items() if value is not None}
    if settings.data is None:
        groups = dict(settings)["groups"].items()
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
