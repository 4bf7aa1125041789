"""The groupings of a model: the sparse design of their effects, and the effects' covariances."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import about
from conjura.regression.gaussian.rank import independent_inverse
from conjura.regression.gaussian.triangular import triangle
from conjura.regression.laplace.defaults import ScalePrior
from conjura.regression.laplace.layout import ParameterLayout


@dataclass(frozen=True)
class Varying:
    """The effects that vary with one grouping. They are stored term by term, then by level."""

    name: str
    levels: int
    blocks: list[list[str]]
    """The terms, in sets within which they are correlated."""
    basis: Floats
    """B, such that the effects that are fitted are those of the columns z B."""

    @cached_property
    def terms(self) -> list[str]:
        return [term for block in self.blocks for term in block]

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The places of the terms that are correlated."""
        ends = itertools.pairwise([0, *itertools.accumulate(map(len, self.blocks))])
        return [pair for span in ends for pair in itertools.combinations(range(*span), 2)]

    @property
    def names(self) -> list[str]:
        terms = self.terms
        return [
            *(f"sd({term} | {self.name})" for term in terms),
            *(f"cor({terms[a]}, {terms[b]} | {self.name})" for a, b in self.pairs),
        ]

    @property
    def size(self) -> int:
        return self.levels * len(self.terms)

    def root(self, free: Floats) -> Floats:
        """Cholesky factors, draws × terms × terms, from log sds and atanh partial correlations."""
        count = len(self.terms)
        root = np.zeros((free.shape[1], count, count))
        left = np.exp(free[:count])
        for (a, b), partial in zip(self.pairs, free[count:], strict=True):
            root[:, b, a] = left[b] * np.tanh(partial)
            left[b] /= np.cosh(partial)
        root[:, range(count), range(count)] = left.T
        return root

    def reported(self, free: Floats) -> Floats:
        """The sds, then the correlations, of the effects of the terms themselves."""
        root = self.basis @ self.root(free)
        sds = np.linalg.norm(root, axis=2).T
        products = [(root[:, a] * root[:, b]).sum(axis=1) / sds[a] / sds[b] for a, b in self.pairs]
        return np.vstack([sds, *products])

    def log_uniform(self, partials: Floats) -> Floats:
        """The density of atanh partial correlations under which all matrices are equally likely.

        Each is a symmetric beta on (−1, 1). Source: Lewandowski, Kurowicka and Joe (2009).
        """
        later = [sum(first == a for first, _ in self.pairs) for a, _ in self.pairs]
        shapes = (1 + np.array(later, dtype=float)[:, None]) / 2
        constants = (2 * shapes - 1) * math.log(2) + special.betaln(shapes, shapes)
        return np.asarray((-2 * shapes * np.log(np.cosh(partials)) - constants).sum(axis=0))


@dataclass(frozen=True)
class GroupDesign:
    varying: Varying
    codes: Integers
    z: Floats
    """Rows × terms, in the basis."""

    @classmethod
    def of(
        cls,
        name: str,
        levels: int,
        blocks: list[list[str]],
        codes: Integers,
        z: Floats,
        *,
        centred: bool,
    ) -> "GroupDesign":
        """If `centred`, each column is freed of the earlier ones that it is correlated with.

        The prior then owes nothing to a column's origin. With a slope on the year, a uniform
        correlation in the year 0 would all but rule out slopes that differ.
        """
        basis = np.eye(z.shape[1])
        for span in spans([len(block) for block in blocks]):
            r = triangle(z[:, span])
            with about(f"The effects of {name!r}"):
                inverse = independent_inverse(r, list(itertools.chain(*blocks))[span], len(z))
            if centred:
                basis[span, span] = inverse * r.diagonal()
        return cls(Varying(name, levels, blocks, basis), codes, z @ basis)

    def matrix(self) -> sparse.csr_array:
        rows, count = self.z.shape
        columns = self.codes[:, None] + self.varying.levels * np.arange(count)
        parts = self.z.ravel(), columns.ravel(), count * np.arange(rows + 1)
        return sparse.csr_array(parts, shape=(rows, self.varying.size))


def spans(sizes: list[int], start: int = 0) -> list[slice]:
    """Consecutive slices of these lengths."""
    ends = itertools.accumulate(sizes, initial=start)
    return [slice(*pair) for pair in itertools.pairwise(ends)]


@dataclass(frozen=True)
class Covariances:
    """Those of every grouping, for some draws."""

    precisions: list[Floats]
    """For each grouping, terms × terms × draws."""
    log_density: Floats
    """Of the parameters under their prior, and of effects that are all zero."""


class GroupStructure:
    """All the groupings. The last is the largest, whose levels are eliminated one by one."""

    def __init__(self, groupings: list[GroupDesign], priors: list[list[ScalePrior]]) -> None:
        self.groupings, self.priors = groupings, priors
        self.varying = [grouping.varying for grouping in groupings]
        self.z = sparse.csr_array(sparse.hstack([grouping.matrix() for grouping in groupings]))
        self.effects = spans([one.size for one in self.varying])
        self.parameters = spans([len(one.names) for one in self.varying])
        self.names = [name for one in self.varying for name in one.names]
        self.others = self.z[:, : self.effects[-1].start]
        """The design of all but the largest."""

    @property
    def sds(self) -> list[int]:
        """The places of the log sds among the parameters."""
        return [place for place, name in enumerate(self.names) if name.startswith("sd(")]

    def start(self) -> Floats:
        start = np.zeros(len(self.names))
        for span, priors in zip(self.parameters, self.priors, strict=True):
            start[span][: len(priors)] = [prior.start for prior in priors]
        return start

    def covariances(self, free: Floats) -> Covariances:
        precisions, total = [], np.zeros(free.shape[1])
        for one, span, priors in zip(self.varying, self.parameters, self.priors, strict=True):
            own = free[span]
            inverse = invert_lower(one.root(own).transpose(1, 2, 0))
            precisions.append(np.einsum("kas,kbs->abs", inverse, inverse))
            total += one.levels * np.log(inverse.diagonal() / math.sqrt(math.tau)).sum(axis=1)
            total += sum(prior.log_density(own[term]) for term, prior in enumerate(priors))
            total += one.log_uniform(own[len(priors) :])
        return Covariances(precisions, total)

    def pull(self, covariances: Covariances, effects: Floats) -> Floats:
        """The prior precision times the effects, for all the groupings that they reach."""
        pulls, draws = [effects[:0]], effects.shape[1]
        for span, precision in zip(self.effects, covariances.precisions, strict=True):
            if span.start < len(effects):
                own = effects[span].reshape(len(precision), -1, draws)
                pulls.append(times(precision[:, :, None], own).reshape(-1, draws))
        return np.vstack(pulls)

    def judged(self, layout: ParameterLayout, values: Floats) -> Floats:
        """The layout's natural parameters and then the covariances', as their error is judged.

        That is as a summary shows them, but for a correlation that is all but ±1, as with a slope
        on the year. Its tiny sd rests on rare draws and means nothing, so an sd stands in.
        """
        natural, free = np.vsplit(values, [len(layout.names)])
        pairs = zip(self.varying, self.parameters, strict=True)
        shown = np.vstack([one.reported(free[at]) for one, at in pairs])
        is_extreme = np.abs(np.median(shown, axis=1)) > 0.99
        is_extreme[self.sds] = False
        shown[is_extreme] = shown[0]
        return np.vstack([layout.judged(natural), shown])


# Thousands of matrices of side 1 to 4 are best worked on entry by entry, with their axes first.


def times(matrices: Floats, vectors: Floats) -> Floats:
    product = matrices[:, 0] * vectors[0]
    for column in range(1, len(vectors)):
        product += matrices[:, column] * vectors[column]
    return np.asarray(product)


def cholesky(matrices: Floats) -> Floats:
    lower = np.zeros_like(matrices)
    for j in range(len(matrices)):
        column = matrices[j:, j] - sum(lower[j:, k] * lower[j, k] for k in range(j))
        lower[j:, j] = column / np.sqrt(column[0])
    return lower


def invert_lower(lower: Floats) -> Floats:
    inverse = np.zeros(lower.shape)
    for i in range(len(lower)):
        inverse[i, i] = 1 / lower[i, i]
        for j in range(i):
            inverse[i, j] = -inverse[i, i] * sum(lower[i, k] * inverse[k, j] for k in range(j, i))
    return inverse
