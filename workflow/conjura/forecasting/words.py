"""Forecasts and backtests in plain words, from their tables."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import pandas as pd

from conjura.core.errors import listing
from conjura.display.certainty import with_interval
from conjura.display.digits import count, number, percent
from conjura.forecasting.automatic.candidates import TRAITS
from conjura.forecasting.backtesting.tables import MODEL
from conjura.forecasting.settings import Forecasting

_WORRYING_CHANCE = 0.2
_MOST_NAMED = 5
_TIE = 0.02  # of the larger error: a smaller lead in a backtest is a draw
_SHORTFALL = 0.1  # in the share of values that the intervals hold
_MODELS = {
    "counts": "A negative binomial model of counts was used",
    "intermittent": "A model of intermittent amounts was used",
    "share": "A share of older siblings was forecast",
}


def estimate(row: "pd.Series[float]", level: float, unit: str = "") -> str:
    return with_interval(row["median"], row["lower"], row["upper"], level, unit)


def names_of(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    return [", ".join(map(str, key)) for key in facts[settings.by].to_numpy(object)]


def failures(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    failed = facts[facts["failure"].notna()]
    reasons = zip(names_of(failed, settings), failed["failure"], strict=True)
    return [f"The series {name!r} has no forecast. {reason}" for name, reason in reasons]


def _among(names: Iterable[str], settings: Forecasting) -> str:
    if not settings.by:
        return "the series"
    names = list(names)
    return f"{count(len(names), 'series', 'series')} ({listing(names, _MOST_NAMED)})"


def _having(facts: pd.DataFrame, settings: Forecasting, *columns: str) -> str:
    chosen = facts[facts.reindex(columns=columns).any(axis=1)]
    return _among(names_of(chosen, settings), settings) if len(chosen) else ""


def gaps(facts: pd.DataFrame, settings: Forecasting) -> tuple[str, float]:
    """A passage on the missing values, if any, and the largest share of a series that they are."""
    facts = facts[facts["failure"].isna()]
    columns = ["n_holes"] * (settings.gaps == "missing") + ["n_blanks"]
    if not (among := _having(facts, settings, *columns)):
        return "", 0.0
    nouns = {"n_holes": ("time with no row", "times with no row"), "n_blanks": ("blank", "blanks")}
    kinds = [count(n, *nouns[name]) for name in columns if (n := int(facts[name].sum()))]
    missing = facts[columns].sum(axis=1)
    return (
        f"Values are missing in {among}: {' and '.join(kinds)}. They keep their place on the "
        "time grid, and are left out of the fit."
    ), float((missing / (missing + facts["n_values"])).max())


def warnings(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    """What should give pause, in the series that have a forecast."""
    doubts = list(filter(None, [gaps(facts, settings)[0]]))
    facts = facts[facts["failure"].isna()]
    having = partial(_having, facts, settings)
    if among := having("n_uneven"):
        uneven = count(int(facts["n_uneven"].sum()), "gap")
        doubts.append(f"In {among}, {uneven} between times had to be rounded to whole steps.")
    if among := having("ends_in_jump"):
        doubts.append(
            f"In {among}, the last value jumps far more than any before it, and the forecast "
            "leans on it. If it is a mistake, or its period is not yet complete, blank it."
        )
    if among := having("ends_in_outlier"):
        doubts.append(
            f"In {among}, the last value jumps so far that it was taken for a mistake or an "
            "incomplete period, and discounted. If it is a new level, the forecast will follow "
            "once more values show it."
        )
    if among := having("ends_in_zeros"):
        doubts.append(
            f"In {among}, the last values are all zero, which is rare before them, and the "
            "forecast leans on them. If they mean closed or not recorded, blank them."
        )
    if among := having("is_constant"):
        doubts.append(
            f"The values are constant in {among}, so the forecast repeats that value, and its "
            "interval has no width."
        )
    if "p_stationary" in facts and len(wild := facts[1 - facts["p_stationary"] > _WORRYING_CHANCE]):
        chance = "up to " * bool(settings.by) + percent(1 - wild["p_stationary"].min(), 0)
        doubts.append(
            f"The posterior chance that the model is not stationary is {chance} for "
            f"{_among(names_of(wild, settings), settings)}. Such draws are kept, so paths and "
            "their mean may explode. Try difference: 1, fewer lags, the prior `lag_decay` or the "
            "automatic forecaster."
        )
    return doubts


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
            f"Seasonal periods, in steps: {offered}."
            if offered
            else "No season is known: set period for one."
        )
    ]
    if settings.gaps == "zero" and (holes := int(facts["n_holes"].sum())):
        found.append(f"Taken as zero: {count(holes, 'time')} with no row.")
    if settings.bounds[0] is None and len(floored := facts[facts["lower_bound"] == 0]):
        among = _among(names_of(floored, settings), settings)
        found.append(
            f"Forecasts stay at or above zero for {among}, whose values look "
            "like counts or amounts. Set bounds to change that."
        )
    if "p_stationary" in facts:
        chance = percent(facts["p_stationary"].mean())
        found.append(
            f"The autoregression was fitted to {count(int(facts['n_rows'].sum()), 'row')}. Its "
            f"posterior probability of stationarity is {chance}{' on average' * bool(settings.by)}."
        )
    else:
        found += _of_automatic(facts, settings)
    return found


def _of_automatic(facts: pd.DataFrame, settings: Forecasting) -> Iterator[str]:
    for kind, model in _MODELS.items():
        if len(chosen := facts[facts["model_kind"] == kind]):
            yield f"{model} for {_among(names_of(chosen, settings), settings)}."
    if len(continuous := facts[facts["model_kind"] == "continuous"]):
        yield carriers(continuous, is_all=len(continuous) == len(facts))
    if effects := sorted(
        {name for names in facts["effects_found"].dropna() for name in names.split(", ")}
    ):
        yield f"Effects were found for: {', '.join(effects)}."
    if len(odd := facts[facts["n_outliers"] > 0]):
        values = count(int(odd["n_outliers"].sum()), "value")
        yield (
            f"Treated as an outlier, a closure or a break: {values} in "
            f"{_among(names_of(odd, settings), settings)}. The table `outliers` lists them."
        )
    if settings.hierarchy:
        yield "The series were reconciled with their sums, so means and paths add up."


def carriers(facts: pd.DataFrame, *, is_all: bool) -> str:
    """Which kinds of model carry the weight of the automatic forecast."""
    shares = facts[list(TRAITS)].mean()

    power = facts["box_cox_power"].mean()
    scale = "the values as they are" if power == 1 else f"a Box-Cox scale of power {power:.2g}"

    def leading(part: slice) -> str:
        ranked = shares.iloc[part].sort_values(ascending=False, kind="stable")
        shown = ranked[ranked >= 0.15]
        return " or ".join(f"{TRAITS[str(name)]} ({percent(w, 0)})" for name, w in shown.items())

    whose = "The" if is_all else f"For the other {len(facts):,} series, the"
    return (
        f"{whose} forecast averages many models, weighted by how well each fits. "
        f"{'On average the' if len(facts) > 1 else 'The'} weight is on models with "
        f"{leading(slice(3))}, and {leading(slice(3, None))}, fitted to {scale}."
    )


def total(totals: pd.DataFrame, settings: Forecasting, level: float, unit: str = "") -> str:
    row = totals.iloc[0]
    whose = f" for {names_of(totals.head(1), settings)[0]!r}" if settings.by else ""
    span = "from {} to {}".format(*pd.concat([totals["first"][:1], totals["last"][:1]]).astype(str))
    return f"The total{whose} {span} is forecast at a median of {estimate(row, level, unit)}."


def _contest(summary: pd.DataFrame, score: str) -> tuple[str, float, float, float]:
    """The best baseline, its score and ours, and our lead as a share of the larger of the two."""
    others, ours = summary[score].drop(MODEL).dropna(), summary[score][MODEL]
    if others.empty:
        return "", math.nan, ours, 0.0
    best = others.min()
    is_apart = abs(best - ours) > 1e-9 * others.max()
    return str(others.idxmin()), best, ours, (best - ours) / max(best, ours) if is_apart else 0.0


def winner(summary: pd.DataFrame) -> str:
    """Which method had the smallest errors in the backtest, and by how much."""
    rival, theirs, ours, lead = _contest(summary, "crps")
    theirs_text, ours_text, by = number(theirs, 3), number(ours, 3), percent(abs(lead), 0)
    outcome = "It is a draw"
    if abs(lead) > _TIE:
        outcome = f"{'This model' if lead > 0 else 'A baseline'} wins by {by}"
    return (
        f"{outcome}: the CRPS is {ours_text} for this model ({MODEL}), and {theirs_text} for the "
        f"best baseline ({rival})."
    )


def defeats(summary: pd.DataFrame, settings: Forecasting) -> list[str]:
    """A warning if a baseline beat the model, on either of two scores."""
    remedy = "Prefer it, or look for a season, a regressor or a break that the model lacks."
    if settings.lags is not None:
        remedy = "Add a season with `fourier`, or leave out `lags` to have the model chosen."
    for score, errors in (("crps", "errors"), ("mase", "errors in the central forecast (MASE)")):
        rival, _, _, lead = _contest(summary, score)
        if lead < -_TIE:
            return [
                f"A baseline wins the backtest: {rival} had {percent(-lead, 0)} smaller {errors} "
                f"than this model. {remedy}"
            ]
    return []


def standing(summary: pd.DataFrame, level: float) -> str:
    """How the model did beside the best baseline, and how its intervals held."""
    ours, (rival, _, _, lead) = summary.to_dict("index")[MODEL], _contest(summary, "crps")
    errors = f"{percent(lead, 0)} smaller than" if lead > _TIE else "about the same as"
    beside = f"its errors were {errors} those of the best baseline ({rival}), and "
    beside = beside if lead >= -_TIE else "it lost to a baseline, and "
    narrow = ", so they may be too narrow" * bool(ours["coverage"] < level - _SHORTFALL)
    return (
        f"In a backtest of {count(int(ours['forecasts']), 'forecast')}, "
        f"{beside}its {percent(level)} intervals held the actual value "
        f"{percent(ours['coverage'])} of the time{narrow}."
    )


def verdict(summary: pd.DataFrame, level: float) -> str:
    return f"{standing(summary, level)} {winner(summary)}"


def scope(extent: Mapping[str, int], settings: Forecasting) -> str:
    """What a backtest tested."""
    steps, origins = count(extent["horizon"], "step"), count(extent["origins"], "origin")
    among = f" in {extent['tested']:,} of {extent['series']:,} series" * bool(settings.by)
    known = " It takes the regressors' values as known ahead." * bool(settings.regressors)
    return f"The backtest forecast {steps} from {origins}{among}.{known}"
