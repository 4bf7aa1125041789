"""The automatic forecast of one series: an average of quantiles over its scales."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.forecasting.automatic.candidates import POWERS, TRAITS
from conjura.forecasting.interface import Marginals
from conjura.probability.numerics.student import standard_quantile

_LEAST = 1e-100
_NODES = np.linspace(-4, 4, 41)
_NODE_WEIGHTS = special.softmax(-(_NODES**2) / 2)


def to_scale(relative: Floats, power: float) -> Floats:
    """u^p / p, or log u for p = 0. Its slope is u^(p - 1)."""
    if power == 0:
        return np.log(np.maximum(relative, _LEAST))
    return relative if power == 1 else np.maximum(relative, 0) ** power / power


def from_scale(centre: Floats, power: float, away: Floats | float = 0) -> Floats:
    """The value at `centre + away`. Far above a log's centre it rises only in a line."""
    if power == 0:
        growth = np.exp(np.minimum(away, 1)) * np.maximum(away, 1)
        return np.asarray(np.exp(np.minimum(centre, -np.log(_LEAST))) * growth)
    return centre + away if power == 1 else np.maximum((centre + away) * power, 0) ** (1 / power)


@dataclass(frozen=True)
class Blend:
    """The value at a score z is unit · (Σ weight · from_scale(centre + spread · z) - shift).

    It rises with z, so a Student t score gives the quantiles, and a path of scores a path.
    """

    weights: Floats
    """(scales,)."""
    centres: Floats
    """(scales, steps)."""
    spreads: Floats
    df: float
    unit: float
    shift: float
    bounds: tuple[float, float]
    response: Floats
    """How far a shock moves each later step, relative to its own."""
    lasting: Floats
    """Each step's share of variance that is doubt about coefficients and models."""
    traits: Floats
    """The weight of the candidates with each of `candidates.TRAITS`."""
    lead: int = 0
    """Steps between the last known value and the first that is forecast."""

    @classmethod
    def constant(cls, value: float, steps: int) -> "Blend":
        flat, ones = np.zeros((1, steps)), np.ones(steps)
        unknown = np.full(len(TRAITS), np.nan)
        return cls(ones[:1], flat + 1, flat, np.inf, value, 0, (value, value), ones, ones, unknown)

    def facts(self) -> dict[str, float]:
        shares = dict(zip(TRAITS, self.traits.round(12), strict=True))
        return {"is_constant": not self.spreads.any(), **shares}

    def _at(self, scores: Floats) -> Floats:
        total = np.zeros((len(scores), self.centres.shape[1] - self.lead))
        parts = zip(self.weights, self.centres, self.spreads, POWERS, strict=False)
        for weight, centre, spread, power in parts:
            if weight:
                total += weight * from_scale(
                    centre[self.lead :], power, spread[self.lead :] * scores
                )
        return np.asarray((self.unit * (total - self.shift)).clip(*self.bounds))

    def marginals(self, probabilities: Floats) -> Marginals:
        """The mean is taken over normal scores: powers of a Student t need not have one."""
        values = self._at(np.append(_NODES, standard_quantile(probabilities, self.df))[:, None])
        middle = values[len(_NODES) // 2]
        mean = middle + (_NODE_WEIGHTS[:, None] * (values[: len(_NODES)] - middle)).sum(axis=0)
        return Marginals(mean, values[len(_NODES) :])

    def paths(self, count: int, generator: np.random.Generator) -> Floats:
        """A path's score is its shocks so far plus one lasting error, over one draw of σ."""
        steps = len(self.response)
        limits.require_memory(10 * count * steps, f"{count:,} paths", "Ask for fewer, or shorter.")
        shocks = np.fft.rfft(generator.standard_normal((count, steps)), 2 * steps)
        scores = np.fft.irfft(shocks * np.fft.rfft(self.response, 2 * steps))[:, :steps]
        scores *= np.sqrt((1 - self.lasting) / np.cumsum(self.response**2))
        scores += np.sqrt(self.lasting) * generator.standard_normal((count, 1))
        if np.isfinite(self.df):
            scores *= np.sqrt(self.df / generator.chisquare(self.df, (count, 1)))
        return self._at(scores[:, self.lead :])


def censored_to_match(mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """The centre and spread of the normal whose positive part has this mean and sd."""
    score = np.linspace(-3.5, 8, 461)
    below, height = special.ndtr(score), np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi)
    means = score * below + height
    sds = np.sqrt((score**2 + 1) * below + score * height - means**2)
    ratio = mean / sd
    matched = np.where(ratio > score[-1], ratio, np.interp(ratio, means / sds, score))
    spread = sd / np.interp(matched, score, sds)
    return matched * spread, spread
