"""A prior's settings, laid against the columns of one design."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import SettingsError, suggest
from conjura.design.syntax import INTERCEPT, spelling
from conjura.regression.gaussian.rank import independent_inverse
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.priors import JointNormal, NormalPrior, Prior, Ridge, Zellner

Groups = Mapping[str, Sequence[int]]
"""The columns of each formula term, so that one prior can serve all levels of a category."""


@dataclass(frozen=True)
class GaussianPrior:
    """β[~flat] = mean + root · u, with u standard normal (times σ if `scaled`)."""

    flat: Mask
    mean: Floats
    root: Floats
    """A square matrix, or the vector of its diagonal."""
    scaled: bool

    def after(self, rows: Floats) -> Floats:
        """rows · root."""
        return rows * self.root if self.root.ndim == 1 else rows @ self.root

    def before(self, columns: Floats) -> Floats:
        """root · columns."""
        return self.root[:, None] * columns if self.root.ndim == 1 else self.root @ columns

    def sds(self) -> Floats:
        """The length of each row of the root."""
        return self.root if self.root.ndim == 1 else np.linalg.norm(self.root, axis=1)


def resolve(
    prior: Prior, factor: SufficientStatistics, terms: Sequence[str], groups: Groups
) -> GaussianPrior:
    """The Gaussian prior on the coefficients; for a ridge, the one with τ = 1."""
    given = prior.coefficients
    if isinstance(given, Zellner | Ridge):
        return _from_design(given, factor, terms)
    if isinstance(given, JointNormal):
        root = _covariance_root(given, terms)
        return GaussianPrior(np.zeros(len(terms), bool), np.array(given.mean), root, prior.scaled)
    each = _by_column(given, terms, groups) if isinstance(given, dict) else [given] * len(terms)
    flat = np.array([not isinstance(one, NormalPrior) for one in each], dtype=bool)
    moments = np.array([one.moments() for one in each if isinstance(one, NormalPrior)]).reshape(
        -1, 2
    )
    return GaussianPrior(flat, moments[:, 0], moments[:, 1], prior.scaled or bool(flat.all()))


def columns_by_name(terms: Sequence[str], groups: Groups) -> dict[str, Sequence[int]]:
    """The columns that each name of a term or coefficient stands for, keyed exactly and loosely."""
    exact = {**groups, **{name: [column] for column, name in enumerate(terms)}}
    return {spelling(name): columns for name, columns in exact.items()} | exact


def _by_column(
    given: Mapping[str, NormalPrior | str], terms: Sequence[str], groups: Groups
) -> list[NormalPrior | str]:
    known, chosen = columns_by_name(terms, groups), []
    for name, one in given.items():
        columns = known.get(name) or known.get(spelling(name))
        if columns is None:
            hint = suggest(name, [*terms, *groups])
            raise SettingsError(f"prior.coefficients: the model has no term {name!r}. {hint}")
        chosen.append((columns, one))
    each: list[NormalPrior | str] = ["flat"] * len(terms)
    # A prior on one level overrides the prior on its whole category.
    for columns, one in sorted(chosen, key=lambda pair: -len(pair[0])):
        for column in columns:
            each[column] = one
    return each


def _covariance_root(given: JointNormal, terms: Sequence[str]) -> Floats:
    if len(given.mean) != len(terms):
        raise SettingsError(
            f"prior.coefficients: there are {len(given.mean)} means for {len(terms)} coefficients."
        )
    covariance = np.array(given.covariance)
    if np.allclose(covariance, covariance.T, atol=0):
        with suppress(np.linalg.LinAlgError):
            return np.asarray(np.linalg.cholesky(covariance))
    raise SettingsError("prior.coefficients: covariance must be symmetric, positive definite.")


def _from_design(
    given: Zellner | Ridge, factor: SufficientStatistics, terms: Sequence[str]
) -> GaussianPrior:
    first = int(bool(terms) and terms[0] == INTERCEPT)
    flat, slopes = np.arange(len(terms)) < first, len(terms) - first
    if isinstance(given, Zellner):
        # Past the intercept, the inverse factor is that of the centred columns.
        inverse = independent_inverse(factor.r[:-1, :-1], terms, factor.rows)[first:, first:]
        return GaussianPrior(
            flat, np.zeros(slopes), np.sqrt(given.g or factor.rows) * inverse, True
        )
    spread = np.linalg.norm(factor.r[first : factor.rows, first:-1], axis=0)
    size = np.linalg.norm(factor.r[: factor.rows, first:-1], axis=0)
    # A constant column has no spread to standardise by, and the rows say nothing of its slope.
    spread = np.where(spread > 1e-13 * size, spread, np.where(size > 0, size, factor.rows**0.5))
    return GaussianPrior(
        flat, np.zeros(slopes), np.sqrt(factor.rows / max(slopes, 1)) / spread, True
    )
