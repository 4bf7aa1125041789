"""Charts of a regression's prior: alone, against the posterior, and against the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.display.chart import Chart, Line, Mark, Panel
from conjura.display.digits import number, percent
from conjura.regression.charts.posterior import MOST_PANELS, density, first_of, span
from conjura.regression.gaussian.posterior import GaussianPosterior
from conjura.regression.inference.marginals import Marginal, Marginals

_CURVES = 30
_GIVEN_SIGMA = " A prior that scales with σ is drawn with σ at its posterior median."


@dataclass(frozen=True)
class Priors:
    coefficients: Mapping[int, Marginal]
    """The prior of each coefficient that has one, by its place."""
    linear: GaussianPosterior | None = None
    """A linear model's posterior, whose σ is drawn too."""

    @classmethod
    def of(cls, posterior: GaussianPosterior) -> "Priors":
        each, places = (
            posterior.prior_marginals(),
            np.flatnonzero(~posterior.coefficient_prior.flat),
        )
        return cls({int(place): each[at] for at, place in enumerate(places)}, posterior)

    def remarks(self, shown: int) -> str:
        total = len(self.coefficients)
        is_scaled = self.linear is not None and self.linear.coefficient_prior.scaled
        return _GIVEN_SIGMA * (is_scaled and total > 0) + first_of(shown, total)


def priors_chart(given: Priors, titles: Sequence[str]) -> Chart:
    priors = given.coefficients
    if not priors:
        raise ModelError("Every coefficient's prior is flat, so there is none to draw.")
    shown = list(priors.items())[:MOST_PANELS]
    panels = [
        Panel([density(one, span(one), "Prior", 1)], titles[at], "Density") for at, one in shown
    ]
    reading = "; ".join(
        f"{titles[at]} has mean {number(float(one.mean()))} and sd {number(float(one.sd()))}"
        for at, one in shown[:3]
    )
    caption = f"Prior density of each coefficient.{given.remarks(len(shown))}"
    return Chart(panels, caption, f"Before the data, {reading}.")


def prior_posterior_chart(given: Priors, marginals: Marginals, titles: Sequence[str]) -> Chart:
    """Each proper prior with its posterior, both scaled to a peak of 1 so that both show."""
    priors, panels, ratios = given.coefficients, [], []
    for at, prior in list(priors.items())[: MOST_PANELS - 1]:
        after = marginals[at]
        x = np.union1d(span(prior), span(after))
        marks = [_to_peak(density(prior, x, "Prior", 1)), _to_peak(density(after, x, "Posterior"))]
        panels.append(Panel(marks, titles[at], "Relative density"))
        (low, high), (new_low, new_high) = (one.quantile([0.025, 0.975]) for one in (prior, after))
        ratios.append(float((new_high - new_low) / (high - low)) if high > low else 0.0)
    remarks, linear = given.remarks(len(panels)), given.linear
    if linear and linear.conditional.noise_prior.is_proper and not linear.sigma.is_fixed:
        noise_prior, sigma = linear.conditional.noise_prior, linear.sigma
        ends = noise_prior.quantile([0.002, 0.95]), sigma.quantile([5e-4, 0.9995])
        x = np.union1d(*(np.linspace(low, high, 161) for low, high in ends))
        before = np.exp(noise_prior.log_density(np.log(x))) / x
        marks = [
            _to_peak(Line(x, before, filled=True, label="Prior", colour=1)),
            _to_peak(Line(x, sigma.pdf(x), filled=True, label="Posterior")),
        ]
        panels.append(Panel(marks, "σ", "Relative density"))
    if not panels:
        raise ModelError("No parameter has a proper prior to draw against its posterior.")
    caption = f"Each proper prior and its posterior, both scaled to a peak of 1.{remarks}"
    if not ratios:
        return Chart(
            panels, caption, f"The posterior median of σ is {number(float(sigma.quantile(0.5)))}."
        )
    reading = (
        f"No coefficient's interval keeps more than {percent(max(ratios))} of its prior width."
    )
    return Chart(panels, caption, reading)


def _to_peak(mark: Mark) -> Mark:
    if not isinstance(mark, Line) or not mark.y.any():
        return mark
    return replace(mark, y=mark.y / mark.y.max())


def prior_predictive_chart(simulated: Floats, observed: Floats, label: str, level: float) -> Chart:
    """`simulated` holds one set of responses per row, each from one draw of the prior."""
    shares = (np.arange(simulated.shape[1]) + 0.5) / simulated.shape[1]
    marks: list[Mark] = [
        Line(np.sort(one), shares, weight="thin", label="Simulated from the prior", colour=1)
        for one in simulated[:_CURVES]
    ]
    marks.append(Line(np.quantile(observed, shares), shares, label="Observed", colour="black"))
    low, high = np.quantile(simulated, [(1 - level) / 2, (1 + level) / 2])
    left, right = min(low, observed.min()), max(high, observed.max())
    panel = Panel(marks, label, "Share of rows at or below", x_limits=(left, right))
    caption = (
        f"Prior predictive check: the response's distribution in {_CURVES} data sets simulated "
        "from the prior at the observed predictors, and the observed one."
    )
    reading = (
        f"Before the data, {percent(level)} of responses were expected from {number(low, 3)} to "
        f"{number(high, 3)}; the observed ones run from {number(observed.min(), 3)} to "
        f"{number(observed.max(), 3)}."
    )
    return Chart([panel], caption, reading)
