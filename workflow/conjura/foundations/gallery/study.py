"""A gallery of the distributions that the library works with."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from conjura import probability as p
from conjura.core.seeds import stream
from conjura.display.chart import Chart, Mark, Panel, Points
from conjura.foundations.gallery.settings import GalleryStudy
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.plotting import density_mark, span
from conjura.study.findings import Findings, Table
from conjura.study.job import Job

Families = dict[str, tuple[str, dict[str, Distribution]]]
"""By family: what its value is, and some members by their parameters."""

_DRAWS = 1_500


def _members(
    make: Callable[..., Distribution], *parameters: tuple[float, ...]
) -> dict[str, Distribution]:
    return {", ".join(f"{x:g}" for x in each): make(*each) for each in parameters}


def _families() -> dict[str, tuple[str, Families]]:
    observations: Families = {
        "Bernoulli(p)": ("Outcome", _members(p.Bernoulli, (0.3,))),
        "Binomial(trials, p)": ("Successes", _members(p.Binomial, (10, 0.3))),
        "Poisson(rate)": ("Count", _members(p.Poisson, (3,))),
        "Exponential(rate)": ("Wait", _members(p.Exponential, (1,), (2,))),
    }
    priors: Families = {
        "Beta(alpha, beta)": ("Proportion", _members(p.Beta, (1, 1), (2, 3), (8, 4))),
        "Gamma(shape, rate)": ("Rate or precision", _members(p.Gamma, (1, 1), (2, 1), (6, 2))),
        "Normal(mean, sd)": ("Mean", _members(p.Normal, (0, 1), (2, 0.5))),
    }
    predictives: Families = {
        "BetaBinomial(trials, α, β)": ("Successes", _members(p.BetaBinomial, (10, 3, 7))),
        "NegativeBinomial(shape, p)": ("Count", _members(p.NegativeBinomial, (3, 0.5))),
        "Lomax(shape, scale)": ("Wait", _members(p.Lomax, (3, 2), (3, 1))),
        "StudentT(df)": ("Value", _members(p.StudentT, (1,), (30,))),
    }
    return {
        "observations": ("Distributions of one observation, given its parameter.", observations),
        "priors": ("Conjugate priors: after data, each is again of its own family.", priors),
        "predictives": (
            "Predictives: an observation averaged over the prior, and so more widely spread.",
            predictives,
        ),
    }


def _family_chart(caption: str, families: Families) -> Chart:
    """A panel for each family, with its members named by their parameters."""
    panels, colour = [], 0
    for title, (quantity, members) in families.items():
        limits = span(members.values(), 0.005)
        marks: list[Mark] = []
        for place, (parameters, one) in enumerate(members.items()):
            label = f"{title.partition('(')[0]}({parameters})"
            mark = density_mark(*one.curve(limits), one.is_continuous, place, label)
            marks.append(replace(mark, colour=colour))
            colour += 1
        panels.append(
            Panel(marks, quantity, "Density" if one.is_continuous else "Probability", title)
        )
    return Chart(panels, caption)


def _vectors_chart(seed: int) -> Chart:
    generator, covariance = stream(seed, "gallery"), np.array([[1, 0.6], [0.6, 1]])
    counts = p.Multinomial(20, [0.2, 0.3, 0.5]).rvs(_DRAWS, generator)
    shares = p.Dirichlet([2, 3, 5]).rvs(_DRAWS, generator)
    vectors = p.Gaussian([0, 0], covariance).rvs(_DRAWS, generator)
    pairs = np.column_stack(p.NormalGamma(0, 2, 5, 6).rvs(_DRAWS, generator))
    precisions = p.Wishart(6, covariance / 6).rvs(_DRAWS, generator)
    means, _ = p.NormalWishart([0, 0], 1, 6, np.linalg.inv(covariance) / 6).rvs(_DRAWS, generator)
    planes = [
        ("Multinomial", "First count", "Second count", counts),
        ("Dirichlet", "First share", "Second share", shares),
        ("Gaussian", "First value", "Second value", vectors),
        ("Normal-gamma", "Mean", "Precision", pairs),
        ("Wishart", "Diagonal entry", "Off-diagonal entry", precisions[:, 0]),
        ("Normal-Wishart", "First mean", "Second mean", means),
    ]
    return Chart(
        [Panel([Points(draws[:, 0], draws[:, 1])], x, y, title) for title, x, y, draws in planes],
        f"Distributions of several numbers, each as {_DRAWS:,} random draws.",
    )


def describe(job: Job[GalleryStudy]) -> Findings:
    figures, level = _families(), job.settings.level

    def chart(name: str) -> Chart:
        if name == "vectors":
            return _vectors_chart(job.settings.seed)
        return _family_chart(*figures[name])

    rows = [
        (family, parameters, one.mean(), one.std(), one.mode(), *one.interval(level))
        for _, families in figures.values()
        for family, (_, members) in families.items()
        for parameters, one in members.items()
    ]
    columns = ["family", "parameters", "mean", "sd", "mode", "lower", "upper"]
    return Findings(
        answer=(
            "These are the common shapes of chance, for reference; no data are used. Each kind of "
            "observation has a conjugate prior, whose posterior needs only sums of the data, and a "
            "predictive distribution that carries what is still unknown."
        ),
        tables={
            "moments": Table(
                pd.DataFrame(rows, columns=columns),
                "The distributions of one number, with their equal-tail intervals.",
            )
        },
        charts={name: chart(name) for name in job.settings.names("figure")},
    )
