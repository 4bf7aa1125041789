"""A Bayesian autoregression: the linear engine, with the series' own past as predictors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.errors import ModelError
from conjura.core.seeds import stream
from conjura.forecasting.autoregression.equation import LagEquation
from conjura.forecasting.interface import Outlier, StepForecasts
from conjura.forecasting.recursion import is_stationary, unroll
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Forecasting, LagDecay
from conjura.regression.gaussian.posterior import GaussianPosterior, solve
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.gaussian.triangular import triangle
from conjura.regression.priors import NormalPrior, Prior

_PATHS = 4_000
_STATIONARITY_DRAWS = 2_000


@dataclass(frozen=True)
class FittedLags:
    equation: LagEquation
    factor: SufficientStatistics
    posterior: GaussianPosterior
    seed: int

    def ahead(self, horizon: int) -> "Simulation":
        """The next `horizon` steps after the last row, be it blank or not."""
        series = self.equation.series
        end = len(series.trimmed().values)
        return Simulation(
            self, end, self.equation.outside(len(series.values) + horizon)[end:], horizon
        )

    @cached_property
    def stationarity(self) -> float:
        """The posterior probability that the (differenced) series is stationary, from draws."""
        lags = self.equation.lags
        # The test costs the square of the longest lag.
        count = int(np.clip(2e8 // max(lags.max(initial=1) ** 2, 1), 20, _STATIONARITY_DRAWS))
        generator = stream(self.seed, self.equation.series.name, "stationarity")
        draws, _ = self.posterior.draw(count, generator)
        return float(is_stationary(lags, draws[:, self.equation.lag_columns].T).mean())

    def facts(self) -> dict[str, float]:
        return {"n_rows": self.factor.rows, "p_stationary": self.stationarity}

    def lag_order(self) -> pd.DataFrame:
        """The posterior probability of keeping only the lags up to each one, on the same rows.

        Orders are equally likely a priori. Under Zellner's prior with g = n, k lags that leave
        a share u of the residual sum of squares have evidence (1 + g)^((d - k)/2) (1 + g u)^(-d/2),
        where d is n less the number of other coefficients.
        """
        lags, columns = self.equation.lags, self.equation.lag_columns
        others = np.setdiff1d(np.arange(len(self.equation.terms)), columns)
        r = triangle(self.factor.r[:, [*others, *columns, -1]])
        left = np.cumsum(r[len(others) :, -1][::-1] ** 2)[::-1]
        g, free, kept = self.factor.rows, self.factor.rows - len(others), np.arange(len(left))
        share = left / left[0] if left[0] else np.ones_like(left)
        evidence = (free - kept) / 2 * np.log1p(g) - free / 2 * np.log1p(g * share)
        return pd.DataFrame({"order": np.append(0, lags), "probability": special.softmax(evidence)})


def fit(series: Series, settings: Forecasting, seed: int) -> FittedLags:
    """The posterior, from every step at which the value and all its predictors are known."""
    known = series.observed()
    if len(known) and known.min() == known.max():
        raise ModelError(
            "The series is constant, so an autoregression has nothing to fit. "
            "Leave out lags: the automatic forecaster carries a constant on."
        )
    equation = LagEquation.of(series, settings)
    factor = equation.factor(len(series.values))
    count = len(equation.terms)
    is_flat = isinstance(settings.prior, Prior) and settings.prior.coefficients == "flat"
    if factor.rows < (needed := count + 1 if is_flat else 1):
        raise ModelError(
            f"The series is too short: it gives {factor.rows:,} usable rows for {count:,} "
            f"coefficients, and needs {equation.depth + needed:,} values in a row, where it has "
            f"{len(known):,} in all. Use fewer lags, a proper prior such as `lag_decay`, or the "
            "automatic forecaster."
        )
    return FittedLags(equation, factor, posterior_at(equation, factor, len(series.values)), seed)


def posterior_at(
    equation: LagEquation, factor: SufficientStatistics, end: int
) -> GaussianPosterior:
    """From the reduced rows of the steps before `end`."""
    return solve(factor, _prior_at(equation, end), equation.terms)


def _prior_at(equation: LagEquation, end: int) -> Prior:
    """The engine's prior, given the steps before `end`."""
    given = equation.settings.prior
    if not isinstance(given, LagDecay):
        return given
    known = equation.response[:end][~np.isnan(equation.response[:end])]
    spreads = [known.std(), np.sqrt(np.square(np.diff(known)).sum() / len(known))]
    noise = float(min(spreads)) or 1.0
    return Prior(
        coefficients={
            equation.terms[column]: NormalPrior(
                mean=given.first * (place == 1), sd=given.sd / place**given.decay / noise
            )
            for place, column in enumerate(equation.lag_columns, 1)
        }
        or "flat",
        scaled=True,
    )


@dataclass(frozen=True)
class Simulation:
    """Paths that each draw their own coefficients, σ and shocks. Explosive draws are kept."""

    fitted: FittedLags
    end: int
    """The step after the last known value."""
    outside: Floats
    """The predictors other than lags, from `end` on."""
    horizon: int
    outliers: tuple[Outlier, ...] = ()

    @property
    def bounds(self) -> tuple[float, float]:
        return self.fitted.equation.series.bounds

    def facts(self) -> dict[str, float]:
        return self.fitted.facts()

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        equation, steps = self.fitted.equation, len(self.outside)
        limits.require_memory(
            count * (4 * steps + equation.depth), f"{count:,} paths", "Ask for fewer, or shorter."
        )
        # Each draw is used again mirrored about the centre, which cancels most simulation error.
        half = (count + 1) // 2
        coefficients, sigma = self.fitted.posterior.draw(half, generator)
        shocks = generator.standard_normal((steps, half)) * sigma
        is_symmetric = self.fitted.posterior.size == 1
        mirrored = 2 * self.fitted.posterior.mean() - coefficients if is_symmetric else coefficients
        coefficients = np.vstack([coefficients, mirrored])
        inputs = self.outside @ coefficients[:, equation.other_columns].T
        inputs[:, :half] += shocks
        inputs[:, half:] -= shocks
        past = equation.series.window(self.end, equation.depth)[:, None]
        paths = unroll(*equation.on_levels(coefficients), inputs, past)[-self.horizon :, :count]
        return paths.clip(*equation.series.bounds, out=paths).T

    def marginals(self, probabilities: Floats) -> StepForecasts:
        equation = self.fitted.equation
        lower, upper = equation.series.bounds
        paths = self.paths(_PATHS, stream(self.fitted.seed, equation.series.name, "marginals"))
        mean = paths.mean(axis=0)
        ordered = paths.T
        ordered.sort()
        places = np.clip(probabilities * _PATHS - 0.5, 0, _PATHS - 1)
        below, above = np.floor(places).astype(int), np.ceil(places).astype(int)
        quantiles = (ordered[:, below] + places % 1 * (ordered[:, above] - ordered[:, below])).T
        if len(self.outside) == self.horizon:  # the first step needs no simulation
            first = equation.next_step(self.fitted.posterior, self.end)
            quantiles[:, 0] = np.clip(first.quantile(probabilities), lower, upper)
            if lower < ordered[0, 0] and ordered[0, -1] < upper:
                mean[0] = first.mean()
        return StepForecasts(mean, quantiles)
