"""The study of a rate."""

from dataclasses import replace

import numpy as np
from scipy import special

from conjura.display.digits import count, number
from conjura.foundations.estimation.findings import findings
from conjura.foundations.estimation.observations import observe
from conjura.foundations.groups import rows_by_group
from conjura.foundations.rate.settings import RateStudy
from conjura.probability.priors import likelihoods
from conjura.probability.priors.likelihoods import Events, Likelihood
from conjura.study.findings import Findings
from conjura.study.job import Job

_DISPERSED = 1.25  # a smaller excess of variance widens intervals by under 12%


def describe(job: Job[RateStudy]) -> Findings:
    settings = job.settings
    if settings.waits is None:
        given = {"counts": settings.counts, "exposure": settings.exposure}
        observed = observe(job, likelihoods.poisson, given)
    else:
        observed = observe(job, likelihoods.exponential, {"waits": settings.waits})
    totals = [seen.of_kind(Events, "gamma") for seen in observed.values()]
    events, exposure = sum(one.events for one in totals), sum(one.exposure for one in totals)
    basis = f"{count(int(events), 'event')} in an exposure of {number(exposure, 3)}"
    found = findings(settings, observed, "Rate (events per unit of exposure)", basis)
    if settings.data is None:
        return found
    return replace(found, warnings=found.warnings + _overdispersion(job, observed))


def _overdispersion(job: Job[RateStudy], observed: dict[str, Likelihood]) -> list[str]:
    """Pearson's statistic, for counts or waits that vary more than one rate per group allows."""
    settings, table = job.settings, job.data
    values = table[str(settings.waits or settings.counts)].to_numpy(dtype=float)
    exposure = table[settings.exposure] if isinstance(settings.exposure, str) else settings.exposure
    spans = np.broadcast_to(np.asarray(1 if exposure is None else exposure, float), values.shape)
    statistic, df = 0.0, 0
    for group, rows in rows_by_group(table, settings.by).items():
        rate = observed[group].peak()
        if rate > 0:
            seen = spans[rows] > 0
            mean = 1 / rate if settings.waits else rate * spans[rows][seen]
            variance = mean**2 if settings.waits else mean
            statistic += float(((values[rows][seen] - mean) ** 2 / variance).sum())
            df += int(seen.sum()) - 1
    # Squared exponential residuals vary four times as much as squared normal ones.
    share = 4 if settings.waits else 1
    if (
        not df
        or statistic < _DISPERSED * df
        or special.chdtrc(df / share, statistic / share) > 1e-3
    ):
        return []
    return [
        f"The rows vary {number(statistic / df, 2)} times as much as one rate allows, so the "
        f"intervals are too narrow by a factor of about {number((statistic / df) ** 0.5, 2)}. "
        "Split the rows into groups that share a rate, or study their mean instead."
    ]
