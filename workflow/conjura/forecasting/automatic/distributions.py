"""The joint distributions of the steps ahead that the automatic models give."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.forecasting.adjustment.scale import Scale
from conjura.forecasting.interface import StepForecasts
from conjura.probability.numerics.student import standard_quantile

_NODES = np.sinh(np.linspace(-4.5, 4.5, 61))


@dataclass(frozen=True)
class ScaledStudent:
    """The value at a score t is scale.around(centre, spread · t), kept within the bounds.

    It rises with t, so a Student t score gives the quantiles, and a path of scores a path.
    """

    scale: Scale
    centre: Floats
    spread: Floats
    df: float
    bounds: tuple[float, float]
    is_whole: bool
    response: Floats
    """How far a shock moves each later step, relative to its own."""
    lasting: Floats
    """Each step's share of variance that is doubt about coefficients and models."""
    horizon: int
    """The last so many steps are the forecast; any others follow the last known value."""

    @classmethod
    def constant(cls, value: float, horizon: int, bounds: tuple[float, float]) -> "ScaledStudent":
        flat, ones = np.zeros(horizon), np.ones(horizon)
        return cls(Scale(value, 0, 1, 1), flat, flat, 30, bounds, False, ones, ones, horizon)

    def _at(self, scores: Floats) -> Floats:
        centre = self.centre[-self.horizon :]
        values = self.scale.around(centre, self.spread[-self.horizon :] * scores)
        return (np.floor(values + 0.5) if self.is_whole else values).clip(*self.bounds)

    def marginals(self, probabilities: Floats) -> StepForecasts:
        values = self._at(np.append(_NODES, standard_quantile(probabilities, self.df))[:, None])
        weights = np.sqrt(1 + _NODES**2) * (1 + _NODES**2 / self.df) ** (-(self.df + 1) / 2)
        middle = values[len(_NODES) // 2]
        away = (weights[:, None] * (values[: len(_NODES)] - middle)).sum(axis=0) / weights.sum()
        return StepForecasts(middle + away, values[len(_NODES) :])

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        """A path's score is its shocks so far plus one lasting error, over one draw of σ."""
        steps = len(self.response)
        _require_room(count, steps)
        shocks = np.fft.rfft(generator.standard_normal((count, steps)), 2 * steps)
        scores = np.fft.irfft(shocks * np.fft.rfft(self.response, 2 * steps))[:, :steps]
        scores *= np.sqrt((1 - self.lasting) / np.cumsum(self.response**2))
        scores += np.sqrt(self.lasting) * generator.standard_normal((count, 1))
        scores *= np.sqrt(self.df / generator.chisquare(self.df, (count, 1)))
        return self._at(scores[:, -self.horizon :])


@dataclass(frozen=True)
class Rate:
    """A rate times each step's exposure. The rate takes a random walk of gamma factors."""

    mean: Floats
    doubt: Floats
    """At each step, the rate's variance over its squared mean."""

    def draw(self, count: int, generator: np.random.Generator) -> Floats:
        _require_room(count, len(self.mean))
        added = np.maximum((1 + self.doubt) / np.append(1, 1 + self.doubt[:-1]) - 1, 1e-9)
        factors = generator.gamma(1 / added, added, (count, len(added)))
        return np.asarray(self.mean * factors.cumprod(axis=1))


@dataclass(frozen=True)
class NegativeBinomialCounts:
    """Given the rate, a count has `dispersion` times its mean as its variance."""

    rate: Rate
    dispersion: float
    bounds: tuple[float, float]

    def marginals(self, probabilities: Floats) -> StepForecasts:
        """Of the negative binomial with the mean and variance of the paths."""
        mean = self.rate.mean
        ratio = self.dispersion + mean * self.rate.doubt + 1e-9
        shape, chance = mean / (ratio - 1), 1 / ratio
        counts = np.arange(int((mean + 8 * np.sqrt(mean * ratio) + 16 * ratio).max()))[:, None]
        steps = np.log((shape + counts[:-1]) / counts[1:] * (1 - chance))
        log_masses = shape * np.log(chance) + np.vstack([0 * mean, steps.cumsum(axis=0)])
        masses = np.exp(log_masses)
        below = masses.cumsum(axis=0) < probabilities[:, None, None]
        mean = mean + (masses * (counts.clip(*self.bounds) - counts)).sum(axis=0)
        return StepForecasts(mean, below.sum(axis=1).astype(float).clip(*self.bounds))

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        rates, extra = self.rate.draw(count, generator), self.dispersion - 1 + 1e-9
        return (
            generator.poisson(generator.gamma(rates / extra, extra))
            .astype(float)
            .clip(*self.bounds)
        )


@dataclass(frozen=True)
class Hurdle:
    """Something happens with a chance that drifts, and its size is a gamma."""

    chance: Rate
    size: Floats
    shape: float
    size_doubt: float
    """The variance of the sizes' mean, over its square."""
    bounds: tuple[float, float]
    is_whole: bool

    def _finished(self, sizes: Floats) -> Floats:
        return (np.maximum(np.rint(sizes), sizes > 0) if self.is_whole else sizes).clip(
            *self.bounds
        )

    def marginals(self, probabilities: Floats) -> StepForecasts:
        chance, shape = self.chance.mean, 1 / ((1 + 1 / self.shape) * (1 + self.size_doubt) - 1)
        within = (1 - (1 - probabilities[:, None]) / chance).clip(0)
        slices = special.gammaincinv(shape, (np.arange(50)[:, None] + 0.5) / 50)
        mean = self._finished(self.size * slices / slices.mean()).mean(axis=0)
        return StepForecasts(
            chance * mean, self._finished(self.size * special.gammaincinv(shape, within) / shape)
        )

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        chance, doubt = self.chance.mean, self.chance.doubt
        _require_room(count, len(chance))
        # One lasting error, in a probit, keeps each step's chance as it is.
        share = np.minimum(doubt * (chance / _density(special.ndtri(chance))) ** 2, 0.6)
        lasting, own = (
            generator.standard_normal((count, 1)),
            generator.standard_normal((count, len(chance))),
        )
        happens = np.sqrt(share) * lasting + np.sqrt(1 - share) * own < special.ndtri(chance)
        usual = generator.gamma(1 / self.size_doubt, self.size_doubt, (count, 1))
        return self._finished(
            happens * self.size * usual * generator.gamma(self.shape, 1 / self.shape, happens.shape)
        )


def _density(score: Floats) -> Floats:
    return np.asarray(np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi))


def _require_room(count: int, steps: int) -> None:
    limits.require_memory(10 * count * steps, f"{count:,} paths", "Ask for fewer, or shorter.")
