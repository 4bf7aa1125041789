"""The study of a normal mean."""

from dataclasses import replace

import pandas as pd

from conjura.display.digits import count, percent
from conjura.foundations.estimation.findings import findings
from conjura.foundations.estimation.observations import observe
from conjura.foundations.mean.settings import MeanStudy
from conjura.probability.charts.priors import conditional_chart
from conjura.probability.conjugate.gaussian import Gaussian
from conjura.probability.conjugate.normal import Normal
from conjura.probability.priors import likelihoods
from conjura.study.findings import Findings, Table
from conjura.study.job import Job


def describe(job: Job[MeanStudy]) -> Findings:
    settings = job.settings
    if settings.value is None:
        form = likelihoods.known_sd_total if settings.sd else likelihoods.unknown_sd_total
        given = settings.model_dump(include={"n", "mean", "sd", "sample_sd"})
        observed = observe(job, form, given)
        n, quantity = (settings.n or 0) + sum(group.n for group in settings.groups.values()), "Mean"
    else:
        of_values = likelihoods.known_sd if settings.sd else likelihoods.unknown_sd
        observed = observe(job, of_values, {"values": settings.value, "sd": settings.sd})
        n, name = len(job.data), settings.labels.get(settings.value, settings.value)
        quantity = f"{name}: mean"
    known = f" with a known sd of {settings.sd:g}" if settings.sd else ""
    found = findings(settings, observed, quantity, count(n, "observation") + known)
    return _with_conditional(job, found) if settings.given else found


def _with_conditional(job: Job[MeanStudy], found: Findings) -> Findings:
    settings = job.settings
    ((other, at),) = settings.given.items()
    pair = job.data[[other, str(settings.value)]]
    joint = Gaussian.fit(pair)
    both = {
        "overall": joint.marginal([settings.value]),
        f"{other} = {at:g}": joint.conditional({other: at}),
    }
    curves = {name: Normal(one.mean[0], one.std()[0]) for name, one in both.items()}
    frame = pd.DataFrame(
        [
            (name, one.mean(), one.std(), *one.interval(settings.level))
            for name, one in curves.items()
        ],
        columns=["among", "mean", "sd", "lower", "upper"],
    )
    caption = (
        f"One value of {settings.value} under the maximum-likelihood Gaussian of both columns, "
        f"overall and given {other}, with {percent(settings.level)} limits. "
        "The fit is taken as known."
    )
    labels = [settings.labels.get(name, name) for name in pair.columns]
    chart = conditional_chart(
        pair.to_numpy(float, na_value=float("nan")), joint, at, curves, settings.level, labels
    )
    return replace(
        found,
        answer=f"{found.answer} {chart.reading}",
        tables=found.tables | {"conditional": Table(frame, caption)},
        charts=found.charts | {"conditional": chart},
    )
