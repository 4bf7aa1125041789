"""The exact posterior of y = Xβ + noise, from a triangular factor and a prior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import ModelError, listing
from conjura.core.threads import threads_for
from conjura.probability.numerics.mixture import Mixture
from conjura.regression.gaussian.conditional import Components, Conditional, GivenSigma, GivenSignal
from conjura.regression.gaussian.noise import GridNoise, InverseChi, Noise, NoisePrior
from conjura.regression.gaussian.prior import GaussianPrior, Groups, resolve
from conjura.regression.gaussian.quadrature import QuadratureGrid, integrate
from conjura.regression.gaussian.rank import too_few_rows
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.gaussian.svd import ROUNDING, SVD, diagonalise
from conjura.regression.inference.marginals import Index, Marginal
from conjura.regression.inference.posterior import SIGMA, Posterior, WaldTest
from conjura.regression.priors import Prior, Ridge

_ONE = np.ones(1)


@dataclass(frozen=True, kw_only=True)
class _HeavyTailed(Mixture):
    """A finite mixture always has a variance, where the posterior that it stands for may not."""

    is_unbounded: Mask

    def __getitem__(self, index: Index) -> "_HeavyTailed":
        return _HeavyTailed(
            **vars(super().__getitem__(index)), is_unbounded=self.is_unbounded[index]
        )

    def sd(self) -> Floats:
        return np.where(self.is_unbounded, np.inf, super().sd())


@dataclass(frozen=True)
class GaussianPosterior(Posterior):
    """A finite mixture of Gaussians or Student t over β, and the distribution of σ."""

    terms: list[str]
    prior: Prior
    coefficient_prior: GaussianPrior
    conditional: Conditional
    grid: QuadratureGrid | None
    """The quadrature that made the mixture; None for a closed form."""
    components: Components
    sigma: Noise
    node: float
    """Without a grid, the one value of its variable."""

    @property
    def log_marginal(self) -> float:
        """log p(y), with any improper part of the prior taken to have the constant 1."""
        if self.grid:
            return float(self.grid.log_integral)
        if self.node == -math.inf:
            return math.inf
        return float(self.conditional.log_density(np.array([self.node]))[0])

    @property
    def df(self) -> float:
        return self.components.df

    @property
    def size(self) -> int:
        return len(self.components.weights)

    @property
    def svd(self) -> SVD:
        return self.conditional.svd

    @property
    def is_exact(self) -> bool:
        """Whether σ is 0, or has the size of rounding, as it does under a ridge."""
        rounding = ROUNDING * float(np.abs(self.mean()) @ self.svd.lengths)
        noise = self.components.weights @ self.components.noise
        is_learnt = self.conditional.noise_prior.family != "known"
        return bool(is_learnt and noise * math.sqrt(max(self.svd.free_rows, 1)) <= rounding)

    def coefficients(self) -> Mixture:
        """The marginal distribution of each coefficient."""
        loadings = self.svd.own_loadings
        with threads_for(len(self.components.weights), len(loadings)):
            marginals = self.components.along(self.svd.origin, loadings)
        return _HeavyTailed(**vars(marginals), is_unbounded=self.unbounded)

    def linear(self, x: Floats) -> Mixture:
        """The distribution of x · β for each row of x: a mean response, or a contrast."""
        line = self.components.along(x @ self.svd.origin, self.svd.loadings(x))
        is_unbounded = np.asarray(x[:, self.unbounded].any(axis=1))
        return _HeavyTailed(**vars(line), is_unbounded=is_unbounded)

    def predictive(self, x: Floats, weights: Floats | float = 1.0) -> Mixture:
        """The distribution of a new observation at each row of x."""
        return self.observed(self.linear(x), weights)

    def observed(self, line: Mixture, weights: Floats | float) -> Mixture:
        return self.components.observed(line, 1 / weights)

    def mean(self) -> Floats:
        """The posterior mean of β."""
        centre = self.components.weights @ self.components.centres
        return self.svd.origin + self.svd.basis @ centre

    def scale_matrix(self) -> Floats:
        """The mean of the components' scale matrices; under the reference prior, s² (X'X)⁻¹."""
        basis, squares = self.svd.basis, self.components.weights @ self.components.spreads**2
        matrix: Floats = (basis * squares) @ basis.T
        if null_space := self.svd.null_space:
            loadings = null_space.loadings(np.eye(len(basis)))
            matrix += squares[-1] * loadings @ loadings.T
        return matrix

    def covariance(self) -> Floats:
        """The posterior covariance of β; entries that do not exist are infinite."""
        weights, centres, df = self.components.weights, self.components.centres, self.components.df
        between = self.svd.basis @ (centres - weights @ centres).T
        inflation = 1 / (1 - 2 / df) if df > 2 else 1
        covariance = (between * weights) @ between.T + inflation * self.scale_matrix()
        return np.where(np.outer(self.unbounded, self.unbounded), np.inf, covariance)

    @property
    def unbounded(self) -> Mask:
        """The coefficients that have no variance, because they grow with a σ that has none."""
        return (self.coefficient_prior.flat | self.coefficient_prior.scaled) & math.isinf(
            self.sigma.sd()
        )

    def auxiliary(self) -> dict[str, Marginal]:
        return {SIGMA: self.sigma}

    def median_sigma(self) -> float:
        return float(self.sigma.quantile(0.5))

    def exponential_mean(self, x: Floats, rate: float) -> Floats:
        held = self.at_median_sigma().along(x @ self.svd.origin, self.svd.loadings(x))
        logs = rate * held.locations + (rate * held.scales) ** 2 / 2
        return np.asarray(logsumexp(logs, axis=-1, b=held.weights) / rate)

    def test(self, columns: Sequence[int]) -> WaldTest:
        """Exact for one Student t; a mixture is tested by its mean and covariance."""
        if len(self.components.weights) == 1:
            return super().test(columns)
        chosen, names = list(columns), [self.terms[column] for column in columns]
        covariance = self.covariance()[np.ix_(chosen, chosen)]
        return WaldTest.of(names, self.mean()[chosen], covariance * (1 - 2 / self.df), self.df)

    def draw(self, count: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """Independent draws of β (count, p) and σ (count,)."""
        if isinstance(self.sigma, GridNoise):
            sigma = self.sigma.draw(count, generator)
            given = self.conditional.components(np.log(sigma), _ONE)
            centres, spreads = given.centres, given.spreads
        else:
            given, df = self.components, self.components.df
            chosen = generator.choice(len(given.weights), count, p=given.weights)
            stretch = np.sqrt(df / generator.chisquare(df, count)) if math.isfinite(df) else _ONE
            sigma = given.noise[chosen] * stretch
            centres, spreads = given.centres[chosen], given.spreads[chosen] * stretch[:, None]
        z = centres + spreads * generator.standard_normal(centres.shape)
        beta = self.svd.origin + z @ self.svd.basis.T
        if null_space := self.svd.null_space:
            u = generator.standard_normal((len(null_space.rotation), count))
            beta += null_space.move(spreads[:, -1] * u).T
        return beta, sigma

    def draw_prior(self, count: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws of β and σ from the prior, which must be proper."""
        if improper := self.improper_parts():
            raise ModelError(f"The prior on {listing(improper)} is improper, and has no draws.")
        sigma = self.conditional.noise_prior.quantile(generator.random(count))
        stretch = sigma if self.coefficient_prior.scaled else _ONE
        if isinstance(ridge := self.prior.coefficients, Ridge):
            stretch = stretch * generator.lognormal(math.log(ridge.signal), ridge.log_sd, count)
        u = stretch * generator.standard_normal((len(self.terms), count))
        return self.coefficient_prior.mean + self.coefficient_prior.before(u).T, sigma

    def prior_marginals(self) -> Mixture:
        """The prior of each coefficient that is not flat, given σ if its sd is a multiple of σ.

        σ is then at its posterior median, as is a ridge's τ at its prior one.
        """
        coefficient_prior, given = self.coefficient_prior, self.prior.coefficients
        stretch = self.sigma.quantile(0.5) if coefficient_prior.scaled else 1.0
        signal = given.signal if isinstance(given, Ridge) else 1.0
        return Mixture(
            _ONE,
            coefficient_prior.mean[:, None],
            signal * stretch * coefficient_prior.sds()[:, None],
        )

    def at_median_sigma(self) -> Components:
        """The Gaussian posterior given that σ is at its posterior median."""
        given, sigma = self.components, self.sigma.quantile([0.5])
        if isinstance(self.sigma, GridNoise):
            return self.conditional.components(np.log(sigma), _ONE)
        if self.sigma.is_fixed:
            return replace(given, df=math.inf)
        ratios = given.noise / sigma
        logs = np.log(given.weights) + given.df * (np.log(ratios) - ratios**2 / 2)
        spreads, noise = given.spreads / ratios[:, None], given.noise / ratios
        return replace(given, weights=softmax(logs), spreads=spreads, noise=noise, df=math.inf)

    def hat_root(self) -> Floats:
        """B, such that a row's leverage is its weight times the squared length of x · B."""
        given = self.at_median_sigma()
        return np.asarray(self.svd.basis * (given.weights @ given.spreads / given.noise[0]))

    def whitened_prior(self) -> tuple[Floats, Floats]:
        """L and m, such that the prior is L β ~ N(m, I), with σ and a ridge's τ held typical."""
        prior, given = self.coefficient_prior, self.components
        stretch = 1.0
        if prior.scaled:
            stretch = self.median_sigma() / math.exp(given.weights @ np.log(given.penalties))
        root = np.diag(prior.root) if prior.root.ndim == 1 else prior.root
        whitener = np.linalg.inv(root * stretch)
        return whitener @ np.eye(len(self.terms))[~prior.flat], whitener @ prior.mean

    def improper_parts(self) -> list[str]:
        """The parameters whose prior does not integrate to one."""
        flat = [
            term
            for term, is_flat in zip(self.terms, self.coefficient_prior.flat, strict=True)
            if is_flat
        ]
        return flat if self.conditional.noise_prior.is_proper else [*flat, SIGMA]

    def log_evidence(self) -> float:
        """log p(y): the probability density that the prior gave to the observed response."""
        if improper := self.improper_parts():
            raise ModelError(
                f"There is no evidence under an improper prior: the prior on {listing(improper)} "
                "has an arbitrary constant, which the evidence would inherit. Give proper priors, "
                "or compare by leave-one-out."
            )
        return self.log_marginal


def solve(
    factor: SufficientStatistics, prior: Prior, terms: Sequence[str], groups: Groups | None = None
) -> GaussianPosterior:
    """The posterior of the coefficients named `terms`, one for each column of X."""
    coefficient_prior, noise_prior = (
        resolve(prior, factor, terms, groups or {}),
        NoisePrior(prior.sigma),
    )
    needed = max(math.floor(coefficient_prior.flat.sum() - min(noise_prior.tail, 1)) + 1, 0)
    if factor.rows < needed:
        raise too_few_rows(factor.rows, len(terms), needed)
    svd = diagonalise(factor, coefficient_prior, terms)
    conditional: Conditional
    if coefficient_prior.scaled and prior.has_closed_sigma:
        conditional, grid, node = _over_signal(svd, noise_prior, prior)
    else:
        conditional = GivenSigma(svd, noise_prior, coefficient_prior.scaled)
        grid, node = _over_sigma(conditional, factor)
    components = conditional.components(*grid.coarse() if grid else (np.array([node]), _ONE))
    sigma: Noise = InverseChi(components.weights, components.noise, components.df)
    if grid and isinstance(conditional, GivenSigma):
        sigma = GridNoise(grid, svd.free_rows + noise_prior.tail)
    return GaussianPosterior(
        list(terms), prior, coefficient_prior, conditional, grid, components, sigma, node
    )


def _over_signal(
    svd: SVD, noise_prior: NoisePrior, prior: Prior
) -> tuple[GivenSignal, QuadratureGrid | None, float]:
    size = math.hypot(*svd.effects)
    has_signal = size + svd.residual + noise_prior.scale > 0
    if not (isinstance(prior.coefficients, Ridge) and has_signal):
        return GivenSignal(svd, noise_prior, None), None, 0.0
    # An exact fit would send τ to infinity; rounding bounds how exact it can be known to be.
    svd = replace(svd, residual=max(svd.residual, 1e-16 * size))
    conditional = GivenSignal(svd, noise_prior, prior.coefficients)
    return conditional, integrate(conditional.log_density, math.log(prior.coefficients.signal)), 0.0


def _over_sigma(
    conditional: GivenSigma, factor: SufficientStatistics
) -> tuple[QuadratureGrid | None, float]:
    """A grid over log σ, or else the single value that it takes."""
    svd, noise_prior = conditional.svd, conditional.noise_prior
    if noise_prior.family == "known":
        return None, math.log(noise_prior.scale)
    misfit = math.hypot(svd.residual, *svd.effects)
    is_exact = (misfit if conditional.scaled else svd.residual) == 0
    if is_exact and not noise_prior.family.startswith("inverse_gamma"):
        rank = 0 if conditional.scaled else int(np.count_nonzero(svd.singular_values))
        if svd.free_rows > rank:
            return None, -math.inf
        if noise_prior.family == "reference":
            raise ModelError(
                f"With n = {factor.rows:,} rows and p = {len(svd.origin):,} coefficients the "
                "fit is exact, so the rows cannot rule out a sigma of zero. Give sigma a proper "
                "prior, such as {family: half_normal, scale: ...}, or use the prior `ridge`."
            )
    typical = (svd.residual or misfit) / math.sqrt(max(factor.rows, 1))
    tail = svd.free_rows + noise_prior.tail
    near = math.log(typical or noise_prior.scale or 1)
    return integrate(conditional.log_density, near, 2 if tail > 2 else int(tail > 1)), 0.0
