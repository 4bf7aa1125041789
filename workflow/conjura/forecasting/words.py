"""Forecasts and backtests in plain words, from their tables."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from conjura.core.errors import listing
from conjura.display.certainty import with_interval
from conjura.display.digits import count, number, percent
from conjura.forecasting.automatic.candidates import TRAITS
from conjura.forecasting.backtesting.tables import MODEL
from conjura.forecasting.settings import Forecasting

_WORRYING_CHANCE = 0.2
_MOST_NAMED = 5
_MODELS = {
    "counts": "A negative binomial model of counts was used",
    "intermittent": "A model of intermittent amounts was used",
    "share": "A share of older siblings was forecast",
}


def estimate(row: "pd.Series[float]", level: float) -> str:
    return with_interval(row["median"], row["lower"], row["upper"], level)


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


def warnings(facts: pd.DataFrame, settings: Forecasting) -> list[str]:
    """What should give pause, in the series that have a forecast."""
    facts = facts[facts["failure"].isna()]

    def having(*columns: str) -> str:
        chosen = facts[facts.reindex(columns=columns).any(axis=1)]
        return _among(names_of(chosen, settings), settings) if len(chosen) else ""

    def counted(column: str, noun: str) -> str:
        size = int(facts[column].sum())
        return count(size, noun) if size else ""

    doubts = []
    missing = ["n_holes"] * (settings.gaps == "missing") + ["n_blanks"]
    if among := having(*missing):
        holes = counted("n_holes", "time") if "n_holes" in missing else ""
        kinds = filter(None, [holes and f"{holes} with no row", counted("n_blanks", "blank")])
        doubts.append(
            f"Values are missing in {among}: {' and '.join(kinds)}. They keep their place on the "
            "time grid, and are left out of the fit."
        )
    if among := having("n_uneven"):
        doubts.append(
            f"In {among}, {counted('n_uneven', 'gap')} between times had to be rounded to whole "
            "steps."
        )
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
            f"Seasons on offer: {offered} steps."
            if offered
            else "No season is on offer: set period for one."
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
        yield carriers(continuous)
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


def carriers(facts: pd.DataFrame) -> str:
    """Which kinds of model carry the weight of the automatic forecast."""
    shares = facts[list(TRAITS)].mean()

    power = facts["box_cox_power"].mean()
    scale = "the values as they are" if power == 1 else f"a Box-Cox scale of power {power:.2g}"

    def leading(part: slice) -> str:
        ranked = shares.iloc[part].sort_values(ascending=False, kind="stable")
        shown = ranked[ranked >= 0.15]
        return " or ".join(f"{TRAITS[str(name)]} ({percent(w, 0)})" for name, w in shown.items())

    return (
        f"{'On average the' if len(facts) > 1 else 'The'} weight is on models with "
        f"{leading(slice(3))}, and {leading(slice(3, None))}, fitted to {scale}."
    )


def total(totals: pd.DataFrame, settings: Forecasting, level: float) -> str:
    row = totals.iloc[0]
    whose = f" for {names_of(totals.head(1), settings)[0]!r}" if settings.by else ""
    span = "from {} to {}".format(*pd.concat([totals["first"][:1], totals["last"][:1]]).astype(str))
    return f"The total{whose} {span} is forecast at a median of {estimate(row, level)}."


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
        f"In the backtest its error (CRPS) was {number(ours['crps'])}, against "
        f"{number(others.min())} for the best baseline ({others.idxmin()}), and its "
        f"{percent(level)} intervals held "
        f"{percent(ours['coverage'])} of {count(int(ours['forecasts']), 'value')}."
    )


def verdict(summary: pd.DataFrame, level: float) -> str:
    return " ".join([standing(summary, level), *winners(summary)])


def scope(extent: Mapping[str, int], settings: Forecasting) -> str:
    """What a backtest tested."""
    steps, origins = count(extent["horizon"], "step"), count(extent["origins"], "origin")
    among = f" in {extent['tested']:,} of {extent['series']:,} series" * bool(settings.by)
    known = " It takes the regressors' values as known ahead." * bool(settings.regressors)
    return f"The backtest forecast {steps} from {origins}{among}.{known}"
