"""Fills that are not missing at random: those of one column, moved by a given amount."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.errors import SettingsError, suggest
from conjura.core.evaluation import evaluate
from conjura.core.seeds import stream
from conjura.core.threads import one_thread
from conjura.imputation.chained import constraints
from conjura.imputation.chained.chain import Chain
from conjura.imputation.chained.fills import Fills
from conjura.imputation.chained.run import ChainSet
from conjura.imputation.chained.state import units_of
from conjura.imputation.conditionals.categorical import Softmax
from conjura.imputation.planning.variables import with_text_names


def shifted_fills(
    run: ChainSet, name: str, shifts: Sequence[float], where: str | None
) -> Iterator[Fills]:
    """For each shift, the fills with that added to those of `name`, in the rows that meet `where`.

    A category's shift is added to the log odds of each level against the one before. Derived
    columns and follow-up questions follow; the other columns' fills stay as they are.
    """
    plan = run.plan
    if name not in plan.blanks:
        raise SettingsError(
            f"No value of {name!r} is imputed, so none can be shifted. {suggest(name, plan.blanks)}"
        )
    variable = plan.layout.variables[name]
    if variable.time or (variable.width > 1 and variable.method != "ordinal"):
        raise SettingsError(
            f"{name!r} cannot be shifted: that takes numbers, two levels or ordered levels."
        )
    with one_thread():
        moved = [_moved(run, number, name, shifts, where) for number in range(len(run.chains))]
    for each in zip(*moved, strict=True):
        chains = [
            replace(one, fills=one.fills | {name: new})
            for one, new in zip(run.chains, each, strict=True)
        ]
        yield ChainSet(plan, chains).fills


def _moved(
    run: ChainSet, number: int, name: str, shifts: Sequence[float], where: str | None
) -> list[Floats]:
    """One chain's fills at each shift. All share their random numbers, and so move smoothly."""
    plan, rng = run.plan, stream(run.plan.settings.seed, "shift", number)
    layout, rows, fills = plan.layout, plan.blanks[name], run.chains[number].fills[name]
    variable, chain = layout.variables[name], Chain(plan, run.chains[number].fills, rng)
    unit = units_of(plan.structure, plan.blanks).get(name, np.arange(len(rows)))
    spots = rng.random(len(rows))[unit]
    if variable.levels:
        each = _levels(chain, name, fills.astype(np.intp), spots, shifts)
    else:
        steps = [np.floor(shift + spots) if variable.whole else shift for shift in shifts]
        given = plan.settings.bounds.get(name, (None, None))
        each = [np.clip(fills + step, *given) for step in steps]
    is_chosen, values = (
        _chosen(run, number, where)[rows],
        {n: v[rows] for n, v in chain.values.items()},
    )
    for new in each:
        weights = constraints.log_likelihood(
            layout, name, values | {name: new}, plan.known, rows, defaultdict(float)
        )
        is_kept = ~is_chosen | (weights <= constraints.IMPOSSIBLE)
        new[is_kept] = fills[is_kept]
    return each


def _levels(
    chain: Chain, name: str, codes: Integers, spots: Floats, shifts: Sequence[float]
) -> list[Floats]:
    """Each fill keeps its place in its row's distribution, while the distribution is tilted."""
    plan, rows = chain.plan, chain.plan.blanks[name]
    block = chain.z[rows]
    step = chain.conditional(name, plan.predictors[name], plan.observed[name], block)
    assert isinstance(step.model, Softmax)
    x, unit = chain.predictors_of(name, rows, block, step)
    logits = step.model.coefficients @ (x if unit is None else x[unit]).T
    chances, own = special.softmax(logits, axis=0), (codes, np.arange(len(rows)))
    places = chances.cumsum(axis=0)[own] - spots * chances[own]
    steps = np.arange(len(logits))[:, None]
    totals = (special.softmax(logits + shift * steps, axis=0).cumsum(axis=0) for shift in shifts)
    return [(total[:-1] < places).sum(axis=0).astype(float) for total in totals]


def _chosen(run: ChainSet, number: int, where: str | None) -> Mask:
    if where is None:
        return np.ones(run.plan.rows, bool)
    truth = evaluate(where, with_text_names(run.fills.completed(number)))
    if truth.dtype.kind != "b":
        raise SettingsError(f"{where!r} is not true or false. Write it as `arm == 'drug'`.")
    return truth.to_numpy(bool, na_value=False)
