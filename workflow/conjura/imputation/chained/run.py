"""Run the chains until they agree, and read the completed tables from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from conjura.core.arrays import Floats, Mask
from conjura.core.errors import listing
from conjura.core.progress import progress_bar
from conjura.core.threads import one_thread
from conjura.imputation.chained.chain import ChainState, advance
from conjura.imputation.chained.fills import Fills
from conjura.imputation.convergence import is_unsettled, rhat
from conjura.imputation.planning.plan import FIRST_SWEEPS, ImputationPlan

MOST_SWEEPS = 80


@dataclass(frozen=True)
class ChainSet:
    plan: ImputationPlan
    chains: list[ChainState]

    @property
    def sweeps(self) -> int:
        return len(self.chains[0].trace)

    @cached_property
    def traces(self) -> Floats:
        """Chains × sweeps × the plan's traced quantities."""
        return np.array([chain.trace for chain in self.chains])

    @cached_property
    def rhat(self) -> Floats:
        return rhat(self._kept)

    @cached_property
    def is_unsettled(self) -> Mask:
        return is_unsettled(self._kept)

    @property
    def _kept(self) -> Floats:
        """The second half, or most of a run too short to spare half."""
        return self.traces[:, self.sweeps // (5 if self.sweeps < 2 * FIRST_SWEEPS else 2) :]

    @property
    def unsettled(self) -> list[str]:
        """The columns whose chains disagree by more than chance explains."""
        return list(
            dict.fromkeys(name for name, _ in compress(self.plan.traced, self.is_unsettled))
        )

    def warnings(self) -> list[str]:
        if not self.unsettled:
            return []
        return [
            f"After {self.sweeps} sweeps the chains of {listing(self.unsettled)} have not settled "
            f"(R-hat up to {np.nanmax(self.rhat):.2f}). Raise `iterations`, or take columns that "
            "nearly repeat each other out of `predictors`."
        ]

    @cached_property
    def fills(self) -> Fills:
        plan = self.plan
        tables = (plan.layout.complete(plan.known, chain.fills) for chain in self.chains)
        return Fills.gather(plan.table, plan.layout, plan.given, len(self.chains), tables)


def first_sweeps(plan: ImputationPlan, numbers: range) -> list[ChainState]:
    """The chains so numbered, up to the first look at whether they agree."""
    return _advance_all(plan, plan.sweeps, dict.fromkeys(numbers))


def settle(plan: ImputationPlan, chains: list[ChainState]) -> ChainSet:
    """Double the sweeps of all m chains until they agree, unless their number was given."""
    run = ChainSet(plan, chains)
    while plan.settings.iterations is None and run.unsettled and run.sweeps < MOST_SWEEPS:
        run = ChainSet(plan, _advance_all(plan, run.sweeps, dict(enumerate(run.chains))))
    return run


def run_chains(plan: ImputationPlan) -> ChainSet:
    return settle(plan, first_sweeps(plan, range(plan.settings.m)))


def _advance_all(
    plan: ImputationPlan, sweeps: int, chains: dict[int, ChainState | None]
) -> list[ChainState]:
    done = []
    with one_thread(), progress_bar("Imputing") as show:
        for number, earlier in chains.items():
            done.append(advance(plan, number, sweeps, earlier))
            show(len(done), len(chains))
    return done
