"""The posterior that takes a sandwich as the likelihood of the coefficients (Müller 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from conjura.core.arrays import Floats
from conjura.regression.errors.sandwich import Sandwich
from conjura.regression.gaussian.triangular import quadratic_forms, triangle
from conjura.regression.inference.marginals import Marginal, Students
from conjura.regression.inference.posterior import Posterior, WaldTest

_MOST_MATCHING = 2e8  # multiplications
_SWEEPS = 20


@dataclass(frozen=True)
class SandwichPosterior(Posterior):
    """x · β is a Student t about x · centre, with squared scale b' · meat · b for b = x · root."""

    model: Posterior
    """The posterior under the model's own errors, which gives σ."""
    terms: list[str]
    centre: Floats
    root: Floats
    sandwich: Sandwich
    model_meat: Floats | None
    """What the model's own errors give in place of the meat; None stands for the identity."""
    is_floored: bool
    """Whether no scale may be less than the model's own."""

    @classmethod
    def of(
        cls, model: Posterior, centre: Floats, root: Floats, sandwich: Sandwich, *, is_floored: bool
    ) -> "SandwichPosterior":
        """Under a flat prior: `centre` is the estimate, and root · root' its own variance."""
        return cls(model, model.terms, centre, root, sandwich, None, is_floored)

    def with_prior(self, loadings: Floats, mean: Floats) -> "SandwichPosterior":
        """Times the prior under which loadings · β ~ N(mean, I).

        The prior's part of a variance is known, so the degrees of freedom rise with its share.
        """
        values, vectors = np.linalg.eigh(self.sandwich.meat)
        # With few clusters some directions have no estimate. They must not pass for certain.
        seen = vectors * np.sqrt(np.where(values > 1e-9, values, 1))
        k = loadings @ self.root
        after, model_after = (_shrunk(k, one) for one in (seen, np.eye(len(seen))))
        centre = self.centre + self.root @ (after @ ((mean - loadings @ self.centre) @ k))
        spreads = self.root @ after
        of_prior = np.square(spreads @ k.T).sum(axis=1) / np.vecdot(spreads, self.root)
        df = np.minimum(self.sandwich.df / np.maximum(1 - of_prior, 1e-4) ** 2, self._model_df)
        sandwich = replace(self.sandwich, meat=after, df=np.maximum(df, self.sandwich.df))
        return replace(self, centre=centre, sandwich=sandwich, model_meat=model_after)

    @property
    def _model_df(self) -> float:
        return min(self.model.df, 1e9)

    @property
    def df(self) -> float:
        """The harmonic mean over the coefficients, leaving out the clusters' own."""
        return self._mean_df(np.arange(len(self.terms)))

    def _mean_df(self, columns: Sequence[int] | np.ndarray) -> float:
        df, own = self.sandwich.df[columns], self.sandwich.own[columns]
        return float(1 / np.mean(1 / (df if own.all() else df[~own])))

    def mean(self) -> Floats:
        return self.centre

    def auxiliary(self) -> dict[str, Marginal]:
        return self.model.auxiliary()

    def _variances(self, b: Floats, is_own: np.ndarray) -> Floats:
        estimated = np.maximum(quadratic_forms(b, self.sandwich.meat), 0)
        if not (self.is_floored or is_own.any()):
            return np.asarray(estimated)
        models = np.vecdot(b, b) if self.model_meat is None else quadratic_forms(b, self.model_meat)
        floored: Floats = np.maximum(estimated, models * self.is_floored)
        return np.where(is_own, models, floored)

    @cached_property
    def _own_variances(self) -> Floats:
        return self._variances(self.root, self.sandwich.own)

    def coefficients(self) -> Students:
        return Students(self.centre, np.sqrt(self._own_variances), self.sandwich.df)

    def linear(self, x: Floats) -> Students:
        """The degrees of freedom are the harmonic mean of its terms', weighted by variance."""
        own, df = self.sandwich.own, self.sandwich.df
        is_own = ~((x != 0) @ ~own) if own.any() else np.zeros(len(x), dtype=bool)
        scales = np.sqrt(self._variances(x @ self.root, is_own))
        if not np.ptp(df):
            return Students(x @ self.centre, scales, np.full(len(x), df[0]))
        shares = np.square(x) * self._own_variances + 1e-300
        return Students(x @ self.centre, scales, shares.sum(axis=1) / (shares @ (1 / df)))

    def observed(self, line: Students, weights: Floats | float) -> Students:
        noise = self._noise / weights
        total = line.scale**2 + noise
        df = total**2 / (line.scale**4 / line.df + noise**2 / self._model_df)
        return Students(line.location, np.sqrt(total), np.minimum(df, self._model_df))

    @cached_property
    def _noise(self) -> float:
        """σ² as the model's own Student t has it."""
        df = self._model_df
        return float(self.model.median_sigma() ** 2 * special.chdtri(df, 0.5) / df)

    def _joint(self, columns: Sequence[int] | slice) -> Floats:
        """A root of these coefficients' scale matrix. A floor holds in every direction."""
        b = self.root[columns]
        if self.sandwich.own[columns].all():
            return b.copy() if self.model_meat is None else b @ _root(self.model_meat)
        axes = np.linalg.qr(b.T)[0]
        inner = _root(axes.T @ self.sandwich.meat @ axes, float(self.is_floored))
        return np.asarray(b @ axes @ inner)

    @cached_property
    def _whole_root(self) -> Floats:
        return self._joint(slice(None))

    def _matching(self, wanted: Floats) -> Floats:
        """A root of the scale matrix, moved until the coefficients have these scales.

        Each step rescales one coefficient and keeps the others' distribution given it, so that
        sums in which large terms cancel are not disturbed.
        """
        root, size = self._whole_root.copy(), len(self.terms)
        for column in np.tile(np.arange(size), min(_SWEEPS, int(_MOST_MATCHING / size**3))):
            if length := np.linalg.norm(root[column]):
                unit = root[column] / length
                root += np.outer(root @ unit, (wanted[column] / length - 1) * unit)
        return root

    @cached_property
    def matched_root(self) -> Floats:
        """That of the one Student t which has each coefficient's 95% limits."""
        limits = special.stdtrit(self.sandwich.df, 0.975) / special.stdtrit(self.df, 0.975)
        return self._matching(np.sqrt(self._own_variances) * limits)

    def scale_matrix(self) -> Floats:
        root = self._matching(np.sqrt(self._own_variances))
        return root @ root.T

    def covariance(self) -> Floats:
        inflation = 1 / (1 - 2 / self.df) if self.df > 2 else np.inf
        return self.matched_root @ self.matched_root.T * inflation

    def test(self, columns: Sequence[int]) -> WaldTest:
        """With few degrees of freedom η, it is referred to Hotelling's F(k, η - k + 1)."""
        chosen, k = list(columns), len(columns)
        root, df = self._joint(chosen), self._mean_df(chosen)
        scale, names = root @ root.T, [self.terms[column] for column in chosen]
        if df < self._model_df:
            df, left = max(df, k), max(df - k + 1, 1)
            scale, df = scale * df / left, left
        return WaldTest.of(names, self.centre[chosen], scale, df)

    def draw(self, count: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        normal = generator.standard_normal((count, len(self.terms))) @ self.matched_root.T
        stretch = np.sqrt(self.df / generator.chisquare(self.df, (count, 1)))
        return self.centre + stretch * normal, self.model.draw(count, generator)[1]


def _root(matrix: Floats, least: float = 0) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.maximum(values, least)))


def _shrunk(k: Floats, root: Floats) -> Floats:
    """((root · root')⁻¹ + k'k)⁻¹, without forming either product."""
    half = np.linalg.solve(triangle(np.vstack([np.eye(len(root)), k @ root])).T, root.T)
    return np.asarray(half.T @ half)
