"""Categories whose effects are fitted and not shown, by taking them out of X and y.

By the theorem of Frisch, Waugh and Lovell, the other coefficients are those of the model with an
indicator for each level. The means are put back, so the intercept is the average effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrays import Floats, Integers
from conjura.core.errors import LimitError, ModelError, listing
from conjura.design.levels import known_codes, plain_levels

_TOLERANCE = 1e-10
_MOST_STEPS = 10_000


@dataclass(frozen=True)
class Absorbed:
    columns: list[str]
    levels: list[list[Any]]
    effects: list[Floats]
    """For each category, its effect on each column of [X y], as (p + 1, levels)."""
    variances: list[Floats]
    """Each level's part in the variance of a row's effect, in units of σ²."""
    df: int
    """The number of effects that the rows determine, beside any intercept."""
    squares: list[float]
    """The sum of squares about its mean that each column of [X y] had."""

    def codes(self, table: pd.DataFrame) -> list[Integers]:
        pairs = zip(self.columns, self.levels, strict=True)
        return [known_codes(table[name], levels, f"Column {name!r}") for name, levels in pairs]

    def at(self, codes: Sequence[Integers], part: slice) -> Floats:
        """These rows' effects on [X y], as (rows, p + 1)."""
        pairs = zip(self.effects, codes, strict=True)
        return np.asarray(sum(one[:, its[part]] for one, its in pairs)).T

    def variance(self, codes: Sequence[Integers], part: slice | Integers) -> Floats:
        """That of these rows' effects on y, in units of σ²."""
        pairs = zip(self.variances, codes, strict=True)
        return np.maximum(sum(one[its[part]] for one, its in pairs), 1e-300)

    def variance_of_sum(
        self, parts: Sequence[tuple[list[Integers], Floats]], weight: float, *, intercept: bool
    ) -> float:
        """That of a sum of rows' effects, given as codes and multipliers, in units of σ².

        If level l has the multiplier Mₗ and the weight wₗ, it is Σ Mₗ² / wₗ - (Σ Mₗ)² / Σ wₗ,
        where the second part is the intercept's. That is exact for one category.
        """
        total = 0.0
        for place, variances in enumerate(self.variances):
            shares = np.sum([np.bincount(c[place], m, len(variances)) for c, m in parts], axis=0)
            inverse_weights = variances + (intercept and not place) / weight
            common = shares.sum() ** 2 / weight if intercept or place else 0
            total += max(shares**2 @ inverse_weights - common, 0)
        return float(total)

    def to_stored(self) -> dict[str, Any]:
        return vars(self) | {
            "levels": [plain_levels(one) for one in self.levels],
            "effects": [one.tolist() for one in self.effects],
            "variances": [one.tolist() for one in self.variances],
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Absorbed":
        arrays = {
            key: [np.array(one, float) for one in stored[key]] for key in ("effects", "variances")
        }
        return cls(**{**stored, **arrays})


def absorb(
    z: Floats,
    categories: Mapping[str, tuple[Integers, list[Any]]],
    weights: Floats | None,
    *,
    intercept: bool,
) -> Absorbed:
    """Take the categories' effects out of z = [X y]', in place. `intercept`: its first row is 1."""
    for name, (_, levels) in categories.items():
        if len(levels) > limits.ABSORBED_LEVELS:
            raise LimitError(
                f"absorb: {name!r} has {len(levels):,} levels; the limit is "
                f"{limits.ABSORBED_LEVELS:,}. If it numbers the rows, leave it out."
            )
    names = sorted(categories, key=lambda name: -len(categories[name][1]))
    codes = [categories[name][0] for name in names]
    masses = [np.bincount(one, weights).astype(float) for one in codes]
    varying, total = z[int(intercept) :], masses[0].sum()
    means = np.average(varying, axis=1, weights=weights)
    varying -= means[:, None]
    before = _squares(varying, weights)
    effects, ranks = _effects(varying, codes, masses, weights, np.sqrt(before))
    for its_effects, its_codes in zip(effects, codes, strict=True):
        for row, effect in zip(varying, its_effects, strict=True):
            row -= effect[its_codes]
    variances = [1 / masses[0] - intercept / total]
    variances += [rank / len(mass) / mass for rank, mass in zip(ranks[1:], masses[1:], strict=True)]
    if intercept:
        varying += means[:, None]
        effects = [np.vstack([np.zeros(one.shape[1]), one]) for one in effects]
    else:
        effects[0] += means[:, None]
    levels = [categories[name][1] for name in names]
    squares = [0.0] * intercept + before.tolist()
    return Absorbed(names, levels, effects, variances, sum(ranks) - intercept, squares)


def _squares(rows: Floats, weights: Floats | None) -> Floats:
    return np.array([row @ (row if weights is None else weights * row) for row in rows])


def _effects(
    z: Floats, codes: list[Integers], masses: list[Floats], weights: Floats | None, norms: Floats
) -> tuple[list[Floats], list[int]]:
    """Least squares on the indicators, and how many of each category's effects it determines.

    The largest category is eliminated exactly, and conjugate gradients solve for the others.
    """
    sums = [np.empty((len(z), len(mass))) for mass in masses]
    for place, row in enumerate(z):
        for total, its_codes in zip(sums, codes, strict=True):
            total[place] = np.bincount(its_codes, row if weights is None else weights * row)
    if len(codes) == 1:
        return [sums[0] / masses[0]], [len(masses[0])]
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg

    cells = np.ones(z.shape[1]) if weights is None else weights
    pairs = [
        [
            sparse.csr_array(sparse.diags_array(mass) if a is b else (cells, (a, b)))
            for b in codes[1:]
        ]
        for a, mass in zip(codes, masses, strict=True)
    ]
    cross: Any = sparse.hstack(pairs[0], "csr")
    among_others: Any = sparse.block_array(pairs[1:], format="csr")
    # Scaled so that every level and every column counts alike in the one stopping rule.
    root, norms = np.sqrt(np.concatenate(masses[1:]))[:, None], np.where(norms > 0, norms, 1)

    def schur(flat: Floats) -> Floats:
        v = flat.reshape(len(root), -1) / root
        return np.ravel((among_others @ v - cross.T @ (cross @ v / masses[0][:, None])) / root)

    right = (np.hstack(sums[1:]).T - cross.T @ (sums[0] / masses[0]).T) / root / norms
    operator = LinearOperator((right.size, right.size), schur, dtype=float)
    solution, failed = cg(operator, right.ravel(), rtol=0, atol=_TOLERANCE, maxiter=_MOST_STEPS)
    if failed:
        raise ModelError(
            "The absorbed categories are too loosely linked for their effects to be told apart. "
            "Absorb fewer of them, or keep only the levels that share rows."
        )
    others = solution.reshape(right.shape) / root * norms
    first = (sums[0] - (cross @ others).T) / masses[0]
    edges = np.cumsum([len(mass) for mass in masses[1:-1]], dtype=int)
    # Each set of levels that shares no row with the rest costs one effect. With three categories
    # or more there may be further dependence, so the count errs on the side of wider intervals.
    ranks = [
        len(mass) - max(_components(pair[place]) for pair in pairs[: place + 1])
        for place, mass in enumerate(masses[1:])
    ]
    return [first, *np.split(others.T.copy(), edges, axis=1)], [len(masses[0]), *ranks]


def _components(pair: Any) -> int:
    """The number of sets of levels, of two categories, that are linked by their rows."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    rows, columns = pair.shape
    starts = np.append(pair.indptr, np.full(columns, pair.indptr[-1]))
    graph = sparse.csr_array((pair.data, pair.indices + rows, starts), shape=(rows + columns,) * 2)
    return int(connected_components(graph, directed=False)[0])


def refuse_absorbed_terms(absorbed: Absorbed, r: Floats, terms: Sequence[str], first: int) -> None:
    """Raise if the categories and the earlier columns leave nothing of a column of X."""
    left, before = np.square(r.diagonal()[first:-1]), np.array(absorbed.squares[first:-1])
    if len(lost := np.flatnonzero(left <= 1e-15 * before) + first):
        names = listing(terms[column] for column in lost.tolist())
        raise ModelError(
            f"Once {listing(absorbed.columns)} is absorbed, nothing is left of "
            f"{names}: the rows cannot tell its effect from "
            "those of the levels. Leave it out of the formula, or absorb less."
        )
