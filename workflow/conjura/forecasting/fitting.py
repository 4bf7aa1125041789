"""The numbers of a forecast study. Split into shards or not, they are the same."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from conjura.core.errors import ConjuraError, DataError
from conjura.forecasting.autoregression import holdout
from conjura.forecasting.autoregression.fit import Simulation
from conjura.forecasting.backtesting.tables import PastForecasts
from conjura.forecasting.series.autocorrelation import autocorrelations
from conjura.forecasting.series.calendar import listed
from conjura.forecasting.series.collection import Collection, split
from conjura.forecasting.series.rows import extended
from conjura.forecasting.study_settings import ForecastStudy
from conjura.forecasting.tables import MOST_FANS, Forecasts
from conjura.study.job import Frames, Job
from conjura.study.numbers import Numbers

PER_SERIES = (
    "forecast",
    "total",
    "chance",
    "paths",
    "aggregates",
    "outliers",
    "posterior",
    "series",
)
BACKTEST = ("backtest", "backtest_by_horizon", "backtest_totals", "calibration")

_TESTED_SERIES = 20


def fit(job: Job[ForecastStudy]) -> Numbers:
    settings, collection = job.settings, collect(job)
    if job.shards:
        frames = {name: _joined([part[name] for part in job.shards]) for name in job.shards[0]}
        made = np.flatnonzero(frames["series"]["failure"].isna())
        shown = made[:MOST_FANS] if len(made) else np.arange(1)
        ahead = look_ahead(collection.subset(shown), settings).checked()
        fans = [fan | {"place": shown[fan["place"]]} for fan in ahead.fans()]
    else:
        ahead = look_ahead(collection, settings).checked()
        frames, fans = _frames(ahead, settings), ahead.fans()
    numbers: Numbers = {"frames": frames, "fans": fans, "backtest": _backtest(collection, settings)}
    if settings.autocorrelation:
        numbers["autocorrelation"] = autocorrelations(collection.series_at(0).values)
    if settings.is_one_fit() and isinstance(simulation := ahead.results[0], Simulation):
        fitted = simulation.fitted
        numbers["lag_order"] = fitted.lag_order()
        numbers["factor"] = asdict(fitted.factor)
        if settings.holdout:
            numbers["holdout"] = holdout.compared(collection, fitted, job.baseline, settings)
    return numbers


def _backtest(collection: Collection, settings: ForecastStudy) -> Numbers:
    try:
        past = look_back(collection, settings)
    except ConjuraError as error:
        if settings.backtest.origins:
            raise DataError(f"backtest: {error}") from None
        return {"error": str(error)}
    return {
        "frames": backtest_frames(past),
        "extent": past.extent(),
        "example": past.example(),
        "failures": list(past.failures),
    }


def collect(job: Job[ForecastStudy]) -> Collection:
    table = job.data
    if "future" in job.inputs:
        table = extended(table, job.inputs["future"], job.settings, has_values=False)
    if "holidays" in job.inputs:
        days = listed(job.inputs["holidays"])
        return split(table, job.settings.model_copy(update={"holidays": days}))
    return split(table, job.settings)


def look_ahead(collection: Collection, settings: ForecastStudy) -> Forecasts:
    if settings.holdout:
        collection = replace(collection, members=[holdout.training(collection, settings)])
    return Forecasts(collection, settings, settings.horizon, settings.level, settings.seed)


def look_back(collection: Collection, settings: ForecastStudy) -> PastForecasts:
    starts = settings.backtest.model_copy(
        update={"series": settings.backtest.series or _TESTED_SERIES}
    )
    return PastForecasts(collection, settings, settings.horizon, starts, settings.level)


def per_series(ahead: Forecasts, settings: ForecastStudy, name: str) -> pd.DataFrame:
    """One of the tables whose rows each depend on one series alone."""
    match name:
        case "forecast" if settings.quantiles:
            return ahead.table.assign(
                **ahead.quantiles(settings.quantiles).iloc[:, len(settings.by) + 1 :]
            )
        case "forecast":
            return ahead.table
        case "total":
            return ahead.total(settings.window(), quantiles=settings.quantiles)
        case "chance":
            return ahead.chance(above=settings.above, below=settings.below)
        case "paths":
            return ahead.paths(settings.paths)
        case "outliers":
            return ahead.outliers
        case "aggregates":
            return _aggregates(ahead, settings.by)
        case "posterior":
            return ahead.posterior()
        case "lag_order":
            return ahead.lag_order()
    return ahead.facts


def _aggregates(ahead: Forecasts, by: list[str]) -> pd.DataFrame:
    """The sums under each first few keys. A key is blank where it is summed over."""
    levels = [
        ahead.aggregate(by[:depth]).astype(dict.fromkeys(by[:depth], "str"))
        for depth in range(len(by))
    ]
    return pd.concat(levels, ignore_index=True)[levels[-1].columns]


def backtest_frames(past: PastForecasts) -> Frames:
    frames = (
        past.summary().reset_index(),
        past.by_horizon(),
        past.totals().reset_index(),
        past.calibration(),
    )
    return dict(zip(BACKTEST, frames, strict=True))


def baseline(job: Job[ForecastStudy]) -> Frames:
    return holdout.baseline(collect(job), job.settings)


def shard(job: Job[ForecastStudy], index: int) -> Frames:
    collection = collect(job)
    places = np.array_split(np.arange(len(collection.members)), job.settings.shards)[index]
    return _frames(look_ahead(collection.subset(places), job.settings), job.settings)


def _frames(ahead: Forecasts, settings: ForecastStudy) -> Frames:
    wanted = [name for name in settings.names("table") if name in PER_SERIES]
    return {name: per_series(ahead, settings, name) for name in wanted}


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
