"""From bare arrays and a prior's settings to a posterior, for every family and any groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from conjura.core import limits
from conjura.core.arrays import Floats, Integers
from conjura.core.errors import LimitError
from conjura.core.progress import progress_bar
from conjura.core.seeds import stream
from conjura.core.threads import one_thread
from conjura.regression.gaussian.triangular import triangle
from conjura.regression.generalised.posterior import Draws, FamilyPosterior
from conjura.regression.laplace import fit as ungrouped
from conjura.regression.laplace.accuracy import WeightedDraws
from conjura.regression.laplace.defaults import ModelPrior
from conjura.regression.laplace.density import Density
from conjura.regression.laplace.hamiltonian import CHAINS
from conjura.regression.laplace.layout import ParameterLayout
from conjura.regression.laplace.observations import Observations
from conjura.regression.multilevel import fit as grouped
from conjura.regression.multilevel.groups import GroupDesign, GroupStructure

_HELD_CELLS = 1 << 22  # X is kept between passes up to this size, and always with groups
_WORST_CONDITION = 1e3
_CHOSEN_DRAWS = 4096


def solve(
    priors: ModelPrior, observations: Observations, groupings: Sequence[GroupDesign], seed: int
) -> FamilyPosterior:
    layout, rng = priors.layout, stream(seed, "regress")
    width = layout.width
    _require_room(layout, groupings, len(observations))
    is_stated = priors.is_stated(has_groups=bool(groupings))
    # Far draws overflow and get no weight, and a product's last bits depend on the threads.
    with np.errstate(all="ignore"), one_thread(), progress_bar("Fitting") as progress:
        parameter_prior, start = priors.parameters()
        density, basis = _conditioned(Density(layout, parameter_prior, observations), priors)
        start[:width] = linalg.solve_triangular(basis, start[:width])
        if groupings or len(observations) * width <= _HELD_CELLS:
            density = replace(density, observations=Observations.of(density.observations.whole()))
        if groupings:
            order = sorted(range(len(groupings)), key=lambda place: groupings[place].varying.size)
            ordered = [groupings[place] for place in order]
            groups = GroupStructure(ordered, [priors.group_sds(one.z) for one in ordered])
            found = _in_order(grouped.fit(density, groups, start, rng, progress), groups, order)
        else:
            found = ungrouped.fit(density, start, rng, progress, needs_evidence=is_stated)
        found.values[:width] = basis @ found.values[:width]
        natural, free = np.vsplit(found.values, [len(layout.names)])
        chosen = _chosen(found.weights[: found.effects.shape[1]], rng)
        effects = found.effects[:, chosen].astype(np.float32, copy=False)
        return FamilyPosterior.of(
            layout,
            [grouping.varying for grouping in groupings],
            Draws(natural, free, found.weights, chosen, effects),
            found.computation,
            found.log_evidence if is_stated else None,
        )


def _require_room(layout: ParameterLayout, groupings: Sequence[GroupDesign], rows: int) -> None:
    sizes = sorted(grouping.varying.size for grouping in groupings)
    terms = max((len(grouping.varying.terms) for grouping in groupings), default=0)
    for count, most, what, remedy in [
        (len(layout.names), limits.FAMILY_PARAMETERS, "parameters", "Make a category a group."),
        (terms, limits.GROUP_TERMS, "effects for each level of a group", "Let fewer terms vary."),
        (sum(sizes[:-1]), limits.CROSSED_EFFECTS, "effects outside its largest group", "Drop one."),
    ]:
        if count > most:
            raise LimitError(f"The model has {count:,} {what}; the limit is {most:,}. {remedy}")
    if groupings:
        # Chains, which normal errors seldom need, each hold two Schur complements.
        copies = 8 if layout.family.name == "gaussian" else 2 * CHAINS + 8
        cells = rows * (3 * len(layout.names) + 100) + 1000 * sum(sizes)
        cells += copies * sum(sizes[:-1]) ** 2
        limits.require_memory(cells, "A model with these groups", "Fit a sample of the groups.")


def _conditioned(density: Density, priors: ModelPrior) -> tuple[Density, Floats]:
    """Nearly dependent columns, such as powers of a year, are swapped for X B, which are not."""
    width, prior, observations = density.layout.width, density.prior, density.observations
    rows = priors.statistics.r[:-1, int(priors.is_ordinal) : -1]
    r = triangle(np.vstack([rows, priors.unit * prior.root[:, :width]]))
    if not width or np.linalg.cond(r / np.linalg.norm(r, axis=0)) < _WORST_CONDITION:
        return density, np.eye(width)
    basis = linalg.solve_triangular(r, np.eye(width))
    root = np.hstack([prior.root[:, :width] @ basis, prior.root[:, width:]])
    constant = prior.log_constant + float(np.log(np.abs(basis.diagonal())).sum())
    return Density(
        density.layout,
        replace(prior, root=root, log_constant=constant),
        replace(observations, columns=lambda part: observations.columns(part) @ basis),
    ), basis


def _in_order(found: WeightedDraws, groups: GroupStructure, order: list[int]) -> WeightedDraws:
    """With the groupings back in the order of the formula."""
    places = np.argsort(order)
    natural, free = np.vsplit(found.values, [len(found.values) - len(groups.names)])
    values = np.vstack([natural, *(free[groups.parameters[place]] for place in places)])
    effects = [found.effects[groups.effects[place]] for place in places]
    return replace(found, values=values, effects=np.vstack(effects, dtype=np.float32))


def _chosen(weights: Floats, rng: np.random.Generator) -> Integers:
    """Draws that count equally, by stratified resampling, in random order."""
    count = min(len(weights), _CHOSEN_DRAWS)
    spots = (np.arange(count) + rng.random(count)) / count * weights.sum()
    return rng.permutation(weights.cumsum()[:-1].searchsorted(spots))
