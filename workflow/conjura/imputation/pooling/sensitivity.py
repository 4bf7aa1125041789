"""How a pooled regression changes as one column's fills are shifted, and where it would turn."""

import math

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import about
from conjura.imputation.chained.run import ChainSet
from conjura.imputation.chained.shifts import shifted_fills
from conjura.imputation.pooling.regression import PooledModel

_STEPS = 4  # each costs m fits, and the limits are smooth in the shift
_CONCLUSIONS = {1: "positive", -1: "negative", 0: "unclear"}


def shifted_estimates(
    run: ChainSet,
    model: PooledModel,
    column: str,
    ends: tuple[float, float],
    where: str | None,
    level: float,
) -> pd.DataFrame:
    """Each coefficient at evenly spaced shifts, and at none: shift, term, mean, sd and limits."""
    grid = np.linspace(*ends, _STEPS + 1)
    shifts = np.union1d(grid[np.abs(grid) > 1e-9 * np.ptp(grid)], 0).tolist()
    tables: dict[float, pd.DataFrame] = {}
    for shift, fills in zip(shifts, shifted_fills(run, column, shifts, where), strict=True):
        with about(f"With {column!r} shifted by {shift:g}"):
            posterior = model.with_fills(fills).posterior if shift else model.posterior
        tables[shift] = posterior.rubin.summary(level).drop(columns=["df", "fmi"])
    return pd.concat(list(tables.values()), keys=shifts, names=["shift"]).reset_index()


def curves(estimates: pd.DataFrame) -> Floats:
    """One term's shifts, mean, lower and upper, interpolated on a fine grid that holds zero."""
    from scipy.interpolate import PchipInterpolator  # slow to load

    known = estimates["shift"].to_numpy()
    shifts = np.union1d(np.linspace(known[0], known[-1], 101), known)
    smooth = PchipInterpolator(known, estimates[["mean", "lower", "upper"]].to_numpy())
    return np.vstack([shifts, smooth(shifts).T])


def tipping_points(estimates: pd.DataFrame) -> pd.DataFrame:
    """By term: what its interval shows, and the nearest shift on each side that changes that."""
    rows = {}
    for term, own in estimates.groupby("term", sort=False):
        shifts, _, lower, upper = curves(own)
        zero = int(np.abs(shifts).argmin())
        sign = int(lower[zero] > 0) - int(upper[zero] < 0)
        # Each margin is positive for as long as the conclusion stands.
        margin = {1: lower, -1: -upper, 0: np.minimum(-lower, upper)}[sign]
        sides = (slice(zero, None, -1), slice(zero, None))
        rows[term] = [
            _CONCLUSIONS[sign],
            *(_crossing(shifts[side], margin[side]) for side in sides),
        ]
    table = pd.DataFrame(rows.values(), columns=["conclusion", "turns_below", "turns_above"])
    return table.set_axis(pd.Index(list(rows), name="term"))


def _crossing(shifts: Floats, margin: Floats) -> float:
    """Linear between the last shift with a margin and the first without; NaN if there is none."""
    after = int(np.argmax(margin < 0))
    if not after:
        return math.nan
    return float(np.interp(0, margin[[after, after - 1]], shifts[[after, after - 1]]))
