"""The forecast study. Split or not, its findings are built from the same per-series tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from conjura.core.errors import ConjuraError, DataError, listing
from conjura.display.certainty import chance
from conjura.display.digits import count, number, percent
from conjura.forecasting import charts, words
from conjura.forecasting import holdout as forecast_holdout
from conjura.forecasting.autoregression.forecaster import Simulation
from conjura.forecasting.panel import Progress, quietly
from conjura.forecasting.result.backtest import SCORES, Backtest
from conjura.forecasting.result.outlook import Outlook
from conjura.forecasting.series.autocorrelation import autocorrelations
from conjura.forecasting.series.rows import extended
from conjura.forecasting.series.series import Collection, split
from conjura.forecasting.study_settings import ForecastStudy
from conjura.regression.charts.posterior import density_chart
from conjura.study.findings import Findings, Table
from conjura.study.job import Frames, Job
from conjura.study.preview import spread_over

PER_SERIES = ("forecast", "total", "chance", "paths", "posterior", "series")
BACKTEST = ("backtest", "backtest_by_horizon", "calibration")

_TESTED_SERIES = 20
_MOST_FAILURES = 50
_LEVELS_SHOWN = (0.5, 0.7, 0.9, 0.98)
_MOST_STEPS, _STEPS_SHOWN = 31, 13  # of a longer horizon, the report shows a few


def collect(job: Job[ForecastStudy]) -> Collection:
    table = job.data
    if "future" in job.inputs:
        table = extended(table, job.inputs["future"], job.settings, has_values=False)
    return split(table, job.settings)


def look_ahead(
    collection: Collection, settings: ForecastStudy, progress: Progress = quietly
) -> Outlook:
    if settings.holdout:
        collection = replace(collection, members=[forecast_holdout.training(collection, settings)])
    return Outlook(collection, settings, settings.horizon, settings.level, settings.seed, progress)


def look_back(
    collection: Collection, settings: ForecastStudy, progress: Progress = quietly
) -> Backtest:
    starts = settings.backtest.model_copy(
        update={"series": settings.backtest.series or _TESTED_SERIES}
    )
    return Backtest(collection, settings, settings.horizon, starts, settings.level, progress)


def per_series(outlook: Outlook, settings: ForecastStudy, name: str) -> pd.DataFrame:
    """One of the tables whose rows each depend on one series alone."""
    match name:
        case "forecast" if settings.quantiles:
            return outlook.table.assign(
                **outlook.quantiles(settings.quantiles).iloc[:, len(settings.by) + 1 :]
            )
        case "forecast":
            return outlook.table
        case "total":
            return outlook.total(settings.window())
        case "chance":
            return outlook.chance(above=settings.above, below=settings.below)
        case "paths":
            return outlook.paths(settings.paths)
        case "posterior":
            return outlook.posterior()
        case "lag_order":
            return outlook.lag_order()
    return outlook.facts


def backtest_frames(tested: Backtest) -> Frames:
    frames = tested.summary().reset_index(), tested.by_horizon(), tested.calibration()
    return dict(zip(BACKTEST, frames, strict=True))


def baseline(job: Job[ForecastStudy]) -> Frames:
    return forecast_holdout.baseline(collect(job), job.settings)


def shard(job: Job[ForecastStudy], index: int) -> Frames:
    collection = collect(job)
    places = np.array_split(np.arange(len(collection.members)), job.settings.shards)[index]
    return _frames(look_ahead(collection.subset(places), job.settings), job.settings)


def _frames(outlook: Outlook, settings: ForecastStudy) -> Frames:
    wanted = [name for name in settings.names("table") if name in PER_SERIES]
    return {name: per_series(outlook, settings, name) for name in wanted}


def describe(job: Job[ForecastStudy]) -> Findings:
    settings, collection = job.settings, collect(job)
    if job.shards:
        frames = {name: _joined([part[name] for part in job.shards]) for name in job.shards[0]}
        made = np.flatnonzero(frames["series"]["failure"].isna())
        shown = made[: charts.MOST_SERIES] if len(made) else [0]
        outlook = look_ahead(collection.subset(shown), settings).checked()
    else:
        outlook = look_ahead(collection, settings).checked()
        frames = _frames(outlook, settings)
    facts, failures = frames["series"], words.failures(frames["series"], settings)
    delivered = len(facts) - len(failures)
    if len(failures) > _MOST_FAILURES:
        more = len(failures) - _MOST_FAILURES
        failures[_MOST_FAILURES:] = [
            f"{more:,} more have no forecast; the table `series` says why."
        ]
    good = facts[facts["failure"].isna()]
    found = dict(zip(words.names_of(good, settings), good.to_dict("records"), strict=True))
    parts = [
        Findings(
            _answer(frames, settings, delivered),
            _captioned(frames, settings),
            {"forecast": outlook.fan(settings.labels, delivered)},
            warnings=words.warnings(found, settings),
            notes=words.notes(facts, settings),
        ),
        _backtest(collection, settings),
    ]
    axes = charts.Axes.of(collection, settings, settings.labels)
    if settings.autocorrelation:
        parts.append(_description(axes, settings))
    if settings.is_one_fit() and isinstance(simulation := outlook.results[0], Simulation):
        parts.append(_coefficients(simulation, settings))
        if settings.holdout:
            parts.append(forecast_holdout.findings(axes, simulation.fitted, job.baseline, settings))
    tables = {name: table for part in parts for name, table in part.tables.items()}
    figures = {name: chart for part in parts for name, chart in part.charts.items()}
    return Findings(
        " ".join(part.answer for part in parts if part.answer),
        {name: tables[name] for name in settings.names("table")},
        {name: figures[name] for name in settings.names("figure")},
        warnings=[line for part in parts for line in part.warnings],
        notes=[line for part in parts for line in part.notes],
        failures=failures,
    )


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


def _answer(frames: Frames, settings: ForecastStudy, delivered: int) -> str:
    forecast = frames["forecast"]
    if settings.by:
        steps = count(settings.horizon, "step")
        return f"{settings.value} is forecast {steps} ahead in {delivered:,} series."
    times = words.at(forecast.iloc[:, 0])
    ends = [
        f"{words.estimate(forecast.iloc[row], settings.level)} {times[row]}"
        for row in sorted({0, len(forecast) - 1})
    ]
    sentences = [f"{settings.value} is forecast at {', and at '.join(ends)}."]
    if "total" in frames:
        sentences.append(words.total(frames["total"], settings, settings.level))
    if "chance" in frames:
        ever = chance(frames["chance"]["chance_by_then"].iloc[-1])
        sentences.append(f"The chance of at least one value {_threshold(settings)} is {ever}.")
    return " ".join(sentences)


def _threshold(settings: ForecastStudy) -> str:
    limits = {"above": settings.above, "below": settings.below}
    return " or ".join(f"{side} {at:g}" for side, at in limits.items() if at is not None)


def _captioned(frames: Frames, settings: ForecastStudy) -> dict[str, Table]:
    interval = f"{percent(settings.level)} interval"
    threshold = _threshold(settings)
    unknowns = "future value" if settings.lags is None else "coefficient, and of the noise sd"
    captions = {
        "forecast": f"The mean and median of each future value, and its {interval}.",
        "total": f"The sum of the values from the first time to the last, and its {interval}.",
        "chance": f"The chance of a value {threshold}: at each step, and at least once by then.",
        "paths": "Joint draws of the future, one in each column.",
        "posterior": f"The posterior mean and sd of each {unknowns}, and its {interval}.",
        "series": "What was found in each series: its grid, its missing values and its model.",
    }
    tables = {name: Table(frame, captions[name]) for name, frame in frames.items()}
    if not settings.by and settings.horizon > _MOST_STEPS:
        by_step = {"forecast", "chance", *["posterior"] * (settings.lags is None)}
        for name in by_step & tables.keys():
            excerpt = spread_over(frames[name], frames[name].columns[0], _STEPS_SHOWN)
            tables[name] = replace(tables[name], excerpt=excerpt)
    return tables


def _backtest(collection: Collection, settings: ForecastStudy) -> Findings:
    try:
        tested = look_back(collection, settings)
    except ConjuraError as error:
        if settings.backtest.origins:
            raise DataError(f"backtest: {error}") from None
        reason = f"No backtest could be made. {error}"
        empty = Table(pd.DataFrame(columns=["method", *SCORES], dtype=float), reason)
        blank = dict.fromkeys(["backtest", "calibration"], charts.untested_chart(reason))
        return Findings("", dict.fromkeys(BACKTEST, empty), blank, warnings=[reason])
    summary, frames = tested.summary(), backtest_frames(tested)
    scores = (
        "Seasonal naive repeats the shortest season, or one of the steps in brackets. MASE is the "
        "median's mean absolute error over the mean change across the shortest season in the "
        "past; RMSE is the mean's error; CRPS scores the whole distribution. Lower is better. "
        f"Coverage should be near {percent(settings.level)}."
    )
    by_horizon, calibration = frames["backtest_by_horizon"], frames["calibration"]
    tables = {
        "backtest": Table(
            frames["backtest"], f"Scores of past forecasts. {scores}", tested.verdict
        ),
        "backtest_by_horizon": Table(
            by_horizon,
            "The same scores by the number of steps ahead.",
            excerpt=spread_over(by_horizon, "horizon", 4),
        ),
        "calibration": Table(
            calibration,
            "The share of values that fell within central intervals of each probability.",
            excerpt=calibration[calibration["level"].round(2).isin(_LEVELS_SHOWN)],
        ),
    }
    left_out = f"The backtest had to leave out {listing(tested.failures)}."
    return Findings(
        words.standing(summary, settings.level),
        tables,
        {name: build() for name, build in tested.figures(settings.labels).items()},
        warnings=words.winners(summary),
        notes=[tested.scope, left_out] if tested.failures else [tested.scope],
    )


def _description(axes: charts.Axes, settings: ForecastStudy) -> Findings:
    series = axes.collection.only()
    table = autocorrelations(series.values)
    caption = (
        "At each lag, the usual autocorrelation, and Pearson's correlation of each value with "
        "the one that many steps before."
    )
    figures = {
        "series": charts.series_chart(axes, series),
        "autocorrelation": charts.autocorrelation_chart(table, settings.level),
        "first_lags": charts.autocorrelation_chart(
            table, settings.level, stems=settings.autocorrelation
        ),
    }
    reading = (
        f"Each value has a correlation of {number(table['correlation'][1])} with the one before."
    )
    return Findings("", {"autocorrelation": Table(table, caption, reading)}, figures)


def _coefficients(simulation: Simulation, settings: ForecastStudy) -> Findings:
    orders = simulation.fitted.lag_order()
    best = orders.iloc[int(orders["probability"].argmax())]
    caption = (
        "The posterior probability of keeping only the lags up to each order, under Zellner's "
        "prior, with all orders equally likely beforehand."
    )
    reading = f"The most probable order is {best['order']:g}, at {percent(best['probability'])}."
    chart = density_chart(simulation.fitted.posterior, settings.level)
    return Findings("", {"lag_order": Table(orders, caption, reading)}, {"posterior": chart})
