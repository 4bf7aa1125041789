"""Forecasts and backtests in plain words, from their tables."""

import numpy as np
import pandas as pd

from conjura.arrays import Floats
from conjura.errors import listing
from conjura.forecasting.candidates import TRAITS
from conjura.forecasting.settings import Forecasting
from conjura.reporting.digits import count, number, percent

MODEL = "conjura"
"""The name of our method in a backtest's tables."""

_WORRYING_CHANCE = 0.2
_MOST_NAMED = 5


def when(time: object) -> str:
    return str(time).removesuffix(" 00:00:00")


def at(time: object) -> str:
    text = when(time)
    return f"on {text}" if isinstance(time, pd.Timestamp) and ":" not in text else f"at {text}"


def estimate(row: "pd.Series[float]", level: float) -> str:
    interval = f"{number(row['lower'])} to {number(row['upper'])}"
    return f"{number(row['median'])} ({percent(level)} interval {interval})"


def names_of(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    return [", ".join(map(str, key)) for key in facts[settings.by].to_numpy(object)]


def failures(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    failed = facts[facts["failure"].notna()]
    reasons = zip(names_of(failed, settings), failed["failure"], strict=True)
    return [f"The series {name!r} has no forecast. {reason}" for name, reason in reasons]


def _among(facts: pd.DataFrame, settings: Forecasting) -> str:
    if not settings.by:
        return "the series"
    names = listing(names_of(facts, settings), _MOST_NAMED)
    return f"{count(len(facts), 'series', 'series')} ({names})"


def warnings(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    """Missing values, uneven times, constant series and explosive fits."""
    is_made = facts["failure"].isna().to_numpy()

    def column(name: str) -> Floats:
        """Zero for a series that failed, or a model that has no such fact."""
        known = facts[name].to_numpy(float, na_value=0) if name in facts else 0
        return np.asarray(known * is_made, float)

    def among(sizes: Floats) -> str:
        return _among(facts[sizes > 0], settings)

    found = []
    holes, blanks = column("n_holes") * (settings.gaps == "missing"), column("n_blanks")
    if holes.any() or blanks.any():
        counted = [f"{count(int(holes.sum()), 'time')} with no row"] * int(holes.any())
        counted += [count(int(blanks.sum()), "blank")] * int(blanks.any())
        found.append(
            f"Values are missing in {among(holes + blanks)}: {' and '.join(counted)}. They keep "
            "their place on the time grid, and are left out of the fit."
        )
    if (uneven := column("n_uneven")).any():
        found.append(
            f"In {among(uneven)}, {count(int(uneven.sum()), 'gap')} between times had to be "
            "rounded to whole steps."
        )
    if (constant := column("is_constant")).any():
        found.append(
            f"The values are constant in {among(constant)}, so the forecast repeats that value, "
            "and its interval has no width."
        )
    chances = (1 - column("p_stationary")) * is_made * ("p_stationary" in facts)
    if (wild := chances * (chances > _WORRYING_CHANCE)).any():
        chance = "up to " * bool(settings.by) + percent(wild.max(), 0)
        found.append(
            f"The posterior chance that the model is not stationary is {chance} for {among(wild)}. "
            "Such draws are kept, so paths and their mean may explode. Try difference: 1, fewer "
            "lags, the prior `lag_decay` or the automatic forecaster."
        )
    return found


def notes(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    """The grid, the bounds and the model."""
    facts = facts[facts["failure"].isna()]
    step = " or ".join(facts["time_step"].unique()[:_MOST_NAMED])
    offered = "; or ".join(facts["periods_offered"].dropna().unique()[:_MOST_NAMED])
    grid = f"in steps of {step}"
    if settings.gaps == "ignore" or (not settings.time and step == "1"):
        grid = "with each row as one step"
    found = [
        f"{count(int(facts['n_values'].sum()), 'value')}"
        f"{f' in {len(facts):,} series' if settings.by else ''}, {grid}. "
        + (
            f"Seasons on offer: {offered} steps."
            if offered
            else "No season is on offer: set period for one."
        )
    ]
    if settings.gaps == "zero" and (holes := int(facts["n_holes"].sum())):
        found.append(f"Taken as zero: {count(holes, 'time')} with no row.")
    if settings.bounds[0] is None and len(floored := facts[facts["lower_bound"] == 0]):
        found.append(
            f"Forecasts stay at or above zero for {_among(floored, settings)}, whose values look "
            "like counts or amounts. Set bounds to change that."
        )
    if "p_stationary" in facts:
        chance = percent(facts["p_stationary"].mean())
        found.append(
            f"The autoregression was fitted to {count(int(facts['n_rows'].sum()), 'row')}. Its "
            f"posterior probability of stationarity is {chance}{' on average' * bool(settings.by)}."
        )
    elif not facts["is_constant"].all():
        found.append(carriers(facts))
    return found


def carriers(facts: pd.DataFrame) -> str:
    """Which kinds of model carry the weight of the automatic forecast."""
    shares = facts[list(TRAITS)].mean()

    def leading(part: slice) -> str:
        ranked = shares.iloc[part].sort_values(ascending=False, kind="stable")
        shown = ranked[ranked >= 0.15]
        return " or ".join(f"{TRAITS[str(name)]} ({percent(w, 0)})" for name, w in shown.items())

    return (
        f"{'On average the' if len(facts) > 1 else 'The'} weight is on models with "
        f"{leading(slice(4, 7))}, and {leading(slice(7, None))}, fitted to {leading(slice(4))}."
    )


def total(totals: pd.DataFrame, settings: Forecasting, level: float) -> str:
    row = totals.iloc[0]
    whose = f" for {names_of(totals.head(1), settings)[0]!r}" if settings.by else ""
    span = "from {} to {}".format(*pd.concat([totals["first"][:1], totals["last"][:1]]).astype(str))
    return f"The total{whose} {span} is forecast at {estimate(row, level)}."


def winners(summary: pd.DataFrame) -> list[str]:
    """A sentence for each score on which a baseline beat the model."""
    found = []
    for score in ("crps", "mase"):
        others, ours = summary[score].drop(MODEL).dropna(), summary[score][MODEL]
        if len(others) and ours - others.min() > 1e-9 * others.max():
            found.append(
                f"A baseline wins the backtest on {score.upper()}: {others.idxmin()} scores "
                f"{number(others.min())}, against this model's {number(ours)}."
            )
    return found


def standing(summary: pd.DataFrame, level: float) -> str:
    """How the model did beside the best baseline, and how often its intervals held."""
    others, ours = summary["crps"].drop(MODEL), summary.to_dict("index")[MODEL]
    return (
        f"In the backtest its CRPS was {number(ours['crps'])}, against {number(others.min())} for "
        f"the best baseline ({others.idxmin()}), and its {percent(level)} intervals held "
        f"{percent(ours['coverage'])} of {count(int(ours['forecasts']), 'value')}."
    )
