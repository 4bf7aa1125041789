"""The posterior given its one awkward variable, over which quadrature then runs.

That variable is log σ when the prior is not conjugate, and log τ for a ridge.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from conjura.core.arrays import Floats
from conjura.probability.numerics.mixture import Mixture
from conjura.probability.numerics.student import standard_log_pdf
from conjura.regression.gaussian.noise import NoisePrior
from conjura.regression.gaussian.svd import SVD
from conjura.regression.priors import Ridge


@dataclass(frozen=True)
class Components:
    """A finite mixture. In component k, z is centres[k] + spreads[k] · t, and σ has scale noise[k].

    t is a standard multivariate t, or normal if `df` is infinite.
    """

    weights: Floats
    centres: Floats
    spreads: Floats
    noise: Floats
    penalties: Floats
    df: float

    def along(self, offsets: Floats, loadings: Floats) -> Mixture:
        """The distributions of offsets + loadings · z."""
        variances = np.square(loadings) @ np.square(self.spreads).T
        locations = offsets[:, None] + loadings @ self.centres.T
        return Mixture(self.weights, locations, np.sqrt(variances), self.df)

    def observed(self, line: Mixture, shares: Floats | float) -> Mixture:
        """What `along` gave, plus noise of variance shares · σ²."""
        noise = np.multiply.outer(shares, self.noise**2)
        return replace(line, scales=np.sqrt(line.scales**2 + noise))


@dataclass(frozen=True)
class GivenSigma:
    """Nodes are values of log σ, and components are Gaussian."""

    svd: SVD
    noise_prior: NoisePrior
    scaled: bool

    def penalty(self, sigma: Floats) -> Floats:
        return np.ones_like(sigma) if self.scaled else sigma

    def log_density(self, nodes: Floats) -> Floats:
        """log p(y, log σ), or log p(y) if σ is known."""
        svd, sigma = self.svd, np.exp(nodes)
        squares, volume = svd.misfit(self.penalty(sigma))
        prior = 0 if self.noise_prior.family == "known" else self.noise_prior.log_density(nodes)
        fit = svd.free_rows * nodes + volume + squares / (2 * sigma**2)
        return np.asarray(svd.log_constant + prior - fit)

    def components(self, nodes: Floats, weights: Floats) -> Components:
        sigma = np.exp(nodes)
        penalty = self.penalty(sigma)
        return Components(weights, *self.svd.given(sigma, penalty), sigma, penalty, math.inf)


@dataclass(frozen=True)
class GivenSignal:
    """Nodes are values of log τ, which multiplies the prior's sd, and σ is integrated out.

    Components are Student t, or Gaussian if σ is known. Without a ridge, the one node is 0.
    """

    svd: SVD
    noise_prior: NoisePrior
    ridge: Ridge | None

    @property
    def df(self) -> float:
        return self.svd.free_rows + self.noise_prior.tail

    def _noise(self, squares: Floats) -> Floats:
        if self.noise_prior.family == "known":
            return np.full(len(squares), self.noise_prior.scale)
        return np.sqrt((squares + 2 * self.noise_prior.scale) / self.df)

    def log_density(self, nodes: Floats) -> Floats:
        """log p(y, log τ), or log p(y) without a ridge."""
        svd, df = self.svd, self.df
        squares, volume = svd.misfit(np.exp(-nodes))
        noise = self._noise(squares)
        with np.errstate(divide="ignore"):
            if math.isinf(df):
                fit = -svd.free_rows * np.log(noise) - squares / (2 * noise**2)
            else:
                fit = math.lgamma(df / 2) - math.log(2) - df / 2 * np.log(df * noise**2 / 2)
        density: Floats = svd.log_constant + self.noise_prior.log_constant + fit - volume
        if self.ridge:
            standard = (nodes - math.log(self.ridge.signal)) / self.ridge.log_sd
            density += standard_log_pdf(standard, math.inf) - math.log(self.ridge.log_sd)
        return density

    def components(self, nodes: Floats, weights: Floats) -> Components:
        penalty = np.exp(-nodes)
        noise = self._noise(self.svd.misfit(penalty)[0])
        return Components(weights, *self.svd.given(noise, penalty), noise, penalty, self.df)


Conditional = GivenSigma | GivenSignal
