"""The Dirichlet prior of category probabilities, the multinomial, and their predictive."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from conjura.core.arrays import Floats
from conjura.core.arrow import accepts_arrow
from conjura.core.errors import DataError, SettingsError, suggest
from conjura.probability.conjugate.beta import Beta, BetaBinomial
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.families import Binomial
from conjura.probability.distributions.multivariate import Joint, Multivariate
from conjura.probability.numerics import arguments
from conjura.probability.numerics.densities import log_beta_binomial
from conjura.probability.priors.base import BasePrior, exponentiated


def _log_mass(counts: Floats, alpha: Floats) -> Any:
    """The Dirichlet-multinomial, as a beta-binomial for each category against all later ones."""

    def later(x: Floats) -> Floats:
        return np.cumsum(x[..., :0:-1], axis=-1)[..., ::-1]

    return log_beta_binomial(counts[..., :-1], later(counts), alpha[:-1], later(alpha)).sum(axis=-1)


class Dirichlet(Multivariate, BasePrior):
    """The conjugate prior of the shares of categories, with density ∝ Π θ_k^(alpha_k − 1).

    Parameters
    ----------
    alpha : array_like or mapping
        The prior count of each category. A mapping or a Series also names the categories.

    Examples
    --------
    >>> from conjura.probability import Dirichlet
    >>> Dirichlet({"a": 1, "b": 1}).update(outcomes=["a", "a", "b"])
    Dirichlet({'a': 3.0, 'b': 2.0})
    """

    def __init__(self, alpha: ArrayLike | Mapping[Any, float]) -> None:
        given = pd.Series(alpha) if isinstance(alpha, Mapping) else alpha
        self.alpha = arguments.numbers("alpha", given).copy()
        arguments.require("alpha", self.alpha, self.alpha > 0, "must be above 0")
        self.categories = (
            given.index if isinstance(given, pd.Series) else pd.RangeIndex(len(self.alpha))
        )
        if len(self.alpha) < 2 or not self.categories.is_unique:
            raise SettingsError(
                "alpha needs an entry for each of two or more different categories."
            )

    def __repr__(self) -> str:
        if isinstance(self.categories, pd.RangeIndex):
            return f"Dirichlet({self.alpha.tolist()})"
        return f"Dirichlet({dict(zip(self.categories, self.alpha.tolist(), strict=True))})"

    def frozen(self) -> Any:
        return stats.dirichlet(self.alpha)

    def worth(self) -> float:
        """The prior sample size."""
        return float(self.alpha.sum())

    def mean(self) -> Floats:
        return self.alpha / self.worth()

    def var(self) -> Floats:
        return self.cov().diagonal()

    def cov(self) -> Floats:
        return (np.diag(self.mean()) - np.outer(self.mean(), self.mean())) / (self.worth() + 1)

    def mode(self) -> Floats:
        if (self.alpha < 1).any() or (self.alpha == 1).all():
            raise SettingsError("There is one mode only if no alpha is below 1, and one is above.")
        return (self.alpha - 1) / (self.worth() - len(self.alpha))

    def marginal(self, category: Hashable) -> Beta:
        """The probability of one category."""
        (at,) = self._positions([category])
        return Beta(float(self.alpha[at]), float(np.delete(self.alpha, at).sum()))

    def marginals(self) -> dict[str, Distribution]:
        return {f"share[{name}]": self.marginal(name) for name in self.categories}

    def update(
        self,
        *,
        counts: ArrayLike | Mapping[Any, float] | None = None,
        outcomes: Iterable[Hashable] | None = None,
    ) -> "Dirichlet":
        """The posterior, given observations or their sufficient statistics.

        Parameters
        ----------
        counts : array_like or mapping, optional
            The count of each category, by position or by name; or a row of them per sample.
        outcomes : iterable, optional
            The category of each observation, in place of `counts`.

        Returns
        -------
        Dirichlet
        """
        totals, _ = self._read(arguments.data_in(locals()))
        return Dirichlet(pd.Series(self.alpha + totals, self.categories))

    def log_evidence(
        self,
        *,
        counts: ArrayLike | Mapping[Any, float] | None = None,
        outcomes: Iterable[Hashable] | None = None,
    ) -> float:
        """log p(data), the likelihood averaged over this prior. The data go as to `update`."""
        totals, log_given_totals = self._read(arguments.data_in(locals()))
        return float(_log_mass(totals, self.alpha) + log_given_totals)

    evidence = exponentiated(log_evidence)

    def predictive(self, trials: int = 1) -> "DirichletMultinomial":
        """The counts in further trials."""
        return DirichletMultinomial(trials, self)

    def _positions(self, names: Any) -> Any:
        wanted = pd.Index(names)
        positions = self.categories.get_indexer(wanted)
        if unknown := wanted[positions < 0].tolist():
            hint = suggest(unknown[0], self.categories)
            raise DataError(f"There is no category {unknown[0]!r}. {hint}")
        return positions

    def _read(self, data: dict[str, Any]) -> tuple[Floats, float]:
        """Each category's total, and the log probability of the data given those totals."""
        return arguments.by_keywords((self._counted, self._listed), data)

    @accepts_arrow
    def _counted(self, counts: ArrayLike | Mapping[Any, float]) -> tuple[Floats, float]:
        if isinstance(counts, Mapping | pd.Series):
            named = pd.Series(counts)
            amounts = arguments.whole_numbers("counts", named)
            positions = self._positions(named.index)
            totals = np.bincount(positions, amounts, len(self.alpha)).astype(float)
            return totals, 0.0
        if isinstance(counts, pd.DataFrame) and set(counts.columns) == set(self.categories):
            counts = counts[self.categories]
        rows = arguments.whole_numbers("counts", counts, 2)
        if rows.shape[1] != len(self.alpha):
            raise DataError(f"counts must have {len(self.alpha)} categories, not {rows.shape[1]}.")
        totals = rows.sum(axis=0)
        return totals, float(
            log_multinomial_coefficient(rows).sum() - log_multinomial_coefficient(totals)
        )

    def _listed(self, outcomes: Iterable[Hashable]) -> tuple[Floats, float]:
        counts = np.bincount(self._positions(outcomes), minlength=len(self.alpha)).astype(float)
        return counts, -float(log_multinomial_coefficient(counts))


def log_multinomial_coefficient(counts: Floats) -> Any:
    return special.gammaln(counts.sum(axis=-1) + 1) - special.gammaln(counts + 1).sum(axis=-1)


class DirichletMultinomial(Joint):
    """The counts in `trials` that share one set of probabilities, drawn from a Dirichlet.

    Parameters
    ----------
    trials : int
        The number of trials.
    probabilities : Dirichlet
        The distribution of the probabilities.

    Examples
    --------
    >>> from conjura.probability import Dirichlet, DirichletMultinomial
    >>> DirichletMultinomial(8, Dirichlet([1, 3])).mean()
    array([2., 6.])
    """

    def __init__(self, trials: int, probabilities: Dirichlet) -> None:
        self.trials = int(arguments.whole_number("trials", trials))
        self.probabilities = probabilities

    def __repr__(self) -> str:
        return f"DirichletMultinomial({self.trials}, {self.probabilities!r})"

    def logpmf(self, counts: ArrayLike) -> Any:
        alpha = self.probabilities.alpha
        x = arguments.whole_numbers("counts", counts, np.ndim(counts) or 1)
        if x.shape[-1] != len(alpha):
            raise DataError(f"counts must have {len(alpha)} categories, not {x.shape[-1]}.")
        return np.where(x.sum(axis=-1) == self.trials, _log_mass(x, alpha), -np.inf)[()]

    def pmf(self, counts: ArrayLike) -> Any:
        return np.exp(self.logpmf(counts))

    def mean(self) -> Floats:
        return self.trials * self.probabilities.mean()

    def cov(self) -> Floats:
        return self.trials * (self.trials + self.probabilities.worth()) * self.probabilities.cov()

    def var(self) -> Floats:
        return self.cov().diagonal()

    def marginal(self, category: Hashable) -> BetaBinomial:
        return self.probabilities.marginal(category).predictive(self.trials)

    def marginals(self) -> dict[str, Distribution]:
        return {f"count[{name}]": self.marginal(name) for name in self.probabilities.categories}

    def rvs(self, size: int | None = None, random_state: Any = None) -> Any:
        generator = np.random.default_rng(random_state)
        return generator.multinomial(
            self.trials, generator.dirichlet(self.probabilities.alpha, size)
        )


class Multinomial(Joint):
    """The counts of each category in independent trials.

    Parameters
    ----------
    trials : int
        The number of trials.
    p : array_like
        Each category's probability, in any scale.

    Examples
    --------
    >>> from conjura.probability import Multinomial
    >>> Multinomial(8, [1, 3]).mean()
    array([2., 6.])
    """

    def __init__(self, trials: int, p: ArrayLike) -> None:
        self.trials = int(arguments.whole_number("trials", trials))
        self.p = arguments.shares("p", p, np.size(p))

    def __repr__(self) -> str:
        return f"Multinomial({self.trials}, {self.p.tolist()})"

    def logpmf(self, counts: ArrayLike) -> Any:
        return stats.multinomial.logpmf(np.asarray(counts), self.trials, self.p)

    def pmf(self, counts: ArrayLike) -> Any:
        return np.exp(self.logpmf(counts))

    def mean(self) -> Floats:
        return self.trials * self.p

    def cov(self) -> Floats:
        return self.trials * (np.diag(self.p) - np.outer(self.p, self.p))

    def marginals(self) -> dict[str, Distribution]:
        return {f"count[{at}]": Binomial(self.trials, p) for at, p in enumerate(self.p)}

    def rvs(self, size: int | None = None, random_state: Any = None) -> Any:
        return np.random.default_rng(random_state).multinomial(self.trials, self.p, size)
