"""The findings of a forecast study, from its numbers."""

from dataclasses import replace

import pandas as pd

from conjura.core.errors import listing
from conjura.display.certainty import chance
from conjura.display.digits import count, number, percent
from conjura.display.labels import name_and_unit, sentence, with_unit
from conjura.forecasting import charts, words
from conjura.forecasting.autoregression.equation import LagEquation
from conjura.forecasting.autoregression.fit import posterior_at
from conjura.forecasting.autoregression.holdout import training
from conjura.forecasting.backtesting.scores import SCORES
from conjura.forecasting.fitting import BACKTEST, collect
from conjura.forecasting.series.series import Series
from conjura.forecasting.series.times import prepositional
from conjura.forecasting.study import holdout
from conjura.forecasting.study_settings import ForecastStudy
from conjura.regression.charts.posterior import density_chart
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.words import prior_text
from conjura.study.findings import Findings, Table
from conjura.study.job import Frames, Job
from conjura.study.numbers import Numbers
from conjura.study.preview import spread_over

_MOST_FAILURES = 50
_FEW_MISSING = 0.03  # of a series: no reason to doubt its forecast
_TERMS = {"lags", "difference", "trend", "seasonal", "fourier", "period", "regressors"}
_LEVELS_SHOWN = (0.5, 0.7, 0.9, 0.98)
_MOST_STEPS, _STEPS_SHOWN = 31, 13  # of a longer horizon, the report shows a few


def describe(job: Job[ForecastStudy]) -> Findings:
    settings, collection, numbers = job.settings, collect(job), job.numbers
    frames = numbers["frames"]
    axes = fitted = charts.SeriesAxes.of(collection, settings, settings.labels)
    if settings.holdout:
        fitted = replace(
            axes, collection=replace(collection, members=[training(collection, settings)])
        )
    facts, failures = frames["series"], words.failures(frames["series"], settings)
    delivered = len(facts) - len(failures)
    if len(failures) > _MOST_FAILURES:
        more = len(failures) - _MOST_FAILURES
        failures[_MOST_FAILURES:] = [
            f"{more:,} more have no forecast; the table `series` says why."
        ]
    warnings, notes = words.warnings(facts, settings), words.notes(facts, settings)
    missing, share = words.gaps(facts, settings)
    if missing and share < _FEW_MISSING:
        warnings.remove(missing)
        notes.append(missing)
    fan = charts.fan_chart(fitted, numbers["fans"], settings.level, delivered)
    parts = [
        Findings(
            _answer(frames, settings, delivered),
            _captioned(frames, settings),
            {"forecast": replace(fan, reading="")},  # the answer has said it
            warnings=warnings,
            notes=notes,
        ),
        _backtest(axes, numbers["backtest"], settings),
    ]
    if settings.autocorrelation:
        parts.append(_description(axes, numbers["autocorrelation"], settings))
    if settings.is_one_fit():
        summary = frames["posterior"].set_index("term")
        parts.append(_coefficients(numbers, fitted.collection.series_at(0), settings))
        if settings.holdout:
            parts.append(
                holdout.findings(axes, numbers["holdout"], summary, job.baseline, settings)
            )
    tables = {name: table for part in parts for name, table in part.tables.items()}
    figures = {name: chart for part in parts for name, chart in part.charts.items()}
    return Findings(
        " ".join(part.answer for part in parts if part.answer),
        {name: tables[name] for name in settings.names("table")},
        {name: figures[name] for name in settings.names("figure")},
        warnings=[line for part in parts for line in part.warnings],
        notes=[line for part in parts for line in part.notes],
        failures=failures,
        trust=" ".join(part.trust for part in parts if part.trust),
        facts=_facts(settings),
    )


def _facts(settings: ForecastStudy) -> dict[str, str]:
    if settings.lags is None:
        model, priors = "an average of models, weighted by their fit", "the defaults"
    else:
        model, priors = "a Bayesian autoregression", prior_text(settings.prior)
    terms = settings.model_dump(mode="json", include=_TERMS, exclude_defaults=True)
    stated = "".join(f"; {key}: {value}" for key, value in terms.items())
    return {
        "Formula": f"{settings.value} from its own past{stated}",
        "Model": model,
        "Priors": priors,
    }


def _answer(frames: Frames, settings: ForecastStudy, delivered: int) -> str:
    forecast, (name, unit) = frames["forecast"], name_and_unit(settings.value, settings.labels)
    name = sentence(name) if settings.value in settings.labels else name
    if settings.by:
        last = forecast.groupby(settings.by, dropna=False, observed=True).tail(1)
        top = last.nlargest(1, "median")
        return (
            f"{name} is forecast {count(settings.horizon, 'step')} ahead in {delivered:,} series, "
            f"of which {words.names_of(top, settings)[0]!r} ends highest, at "
            f"{words.estimate(top.iloc[0], settings.level, unit)}."
        )
    times = prepositional(forecast.iloc[:, 0])
    ends = [
        f"{words.estimate(forecast.iloc[row], settings.level, unit)} {times[row]}"
        for row in sorted({0, len(forecast) - 1})
    ]
    ahead = count(len(forecast), "step")
    sentences = [f"{name} is forecast at {', and at '.join(ends)}, {ahead} ahead."]
    if "total" in frames:
        sentences.append(words.total(frames["total"], settings, settings.level, unit))
    if "chance" in frames:
        ever = chance(frames["chance"]["chance_by_then"].iloc[-1])
        sentences.append(f"The chance of at least one value {_threshold(settings)} is {ever}.")
    return " ".join(sentences)


def _threshold(settings: ForecastStudy) -> str:
    limits = {"above": settings.above, "below": settings.below}
    unit = name_and_unit(settings.value, settings.labels)[1]
    stated = (f"{side} {at:g}" for side, at in limits.items() if at is not None)
    return with_unit(" or ".join(stated), unit)


def _captioned(frames: Frames, settings: ForecastStudy) -> dict[str, Table]:
    interval = f"{percent(settings.level)} interval"
    threshold, label = _threshold(settings), settings.labels.get(settings.value, settings.value)
    unknowns = "future value" if settings.lags is None else "coefficient, and of the noise sd"
    captions = {
        "forecast": f"{label}: the mean and median of each forecast, and its {interval}.",
        "total": f"The sum of the values from the first time to the last, and its {interval}.",
        "chance": f"The chance of a value {threshold}: at each step, and at least once by then.",
        "paths": "Joint draws of the future, one in each column.",
        "aggregates": f"Sums of series, with their {interval}s. A blank key is summed over.",
        "outliers": "The past values that were discounted, or at which the level broke.",
        "posterior": f"The posterior mean and sd of each {unknowns}, and its {interval}.",
        "series": "What was found in each series: its grid, its missing values and its model.",
    }
    tables = {
        name: Table(frame, captions[name], main=name == "forecast")
        for name, frame in frames.items()
    }
    if not settings.by and settings.horizon > _MOST_STEPS:
        by_step = {"forecast", "chance", *["posterior"] * (settings.lags is None)}
        for name in by_step & tables.keys():
            excerpt = spread_over(frames[name], frames[name].columns[0], _STEPS_SHOWN)
            tables[name] = replace(tables[name], excerpt=excerpt)
    return tables


def _backtest(axes: charts.SeriesAxes, numbers: Numbers, settings: ForecastStudy) -> Findings:
    if "error" in numbers:
        reason = f"No backtest could be made. {numbers['error']}"
        empty = Table(pd.DataFrame(columns=["method", *SCORES], dtype=float), reason)
        blank = dict.fromkeys(["backtest", "calibration"], charts.untested_chart(reason))
        return Findings("", dict.fromkeys(BACKTEST, empty), blank, warnings=[reason])
    frames, level = numbers["frames"], settings.level
    summary, scope = (
        frames["backtest"].set_index("method"),
        words.scope(numbers["extent"], settings),
    )
    scores = (
        "How each method did in the backtest. Lower is better, but coverage should be near "
        f"{percent(level)}. Seasonal naive repeats the shortest season, or one of the steps in "
        "brackets."
    )
    by_horizon, calibration = frames["backtest_by_horizon"], frames["calibration"]
    tables = {
        "backtest": Table(frames["backtest"], scores, words.winner(summary), main=True),
        "backtest_by_horizon": Table(
            by_horizon,
            "The same scores by the number of steps ahead.",
            excerpt=spread_over(by_horizon, "horizon", 4),
        ),
        "backtest_totals": Table(
            frames["backtest_totals"], "The same scores for the sum over each forecast's steps."
        ),
        "calibration": Table(
            calibration,
            "The share of values that fell within central intervals of each probability.",
            excerpt=calibration[calibration["level"].round(2).isin(_LEVELS_SHOWN)],
        ),
    }
    left_out = f"The backtest had to leave out {listing(numbers['failures'])}."
    return Findings(
        "",
        tables,
        {
            "backtest": charts.backtest_chart(axes, numbers["example"], by_horizon, level),
            "calibration": charts.calibration_chart(calibration, by_horizon, level),
        },
        warnings=words.defeats(summary, settings),
        trust=words.standing(summary, level),
        notes=[scope, left_out] if numbers["failures"] else [scope],
    )


def _description(axes: charts.SeriesAxes, table: pd.DataFrame, settings: ForecastStudy) -> Findings:
    series = axes.collection.series_at(0)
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
        f"Each value has a correlation of {number(table['correlation'][1], 2)} with the one before."
    )
    return Findings("", {"autocorrelation": Table(table, caption, reading)}, figures)


def _coefficients(numbers: Numbers, series: Series, settings: ForecastStudy) -> Findings:
    orders = numbers["lag_order"]
    best = orders.iloc[int(orders["probability"].argmax())]
    caption = (
        "The posterior probability of keeping only the lags up to each order, under Zellner's "
        "prior, with all orders equally likely beforehand."
    )
    reading = f"The most probable order is {best['order']:g}, at {chance(best['probability'])}."
    equation, factor = LagEquation.of(series, settings), SufficientStatistics(**numbers["factor"])
    chart = density_chart(posterior_at(equation, factor, len(series.values)), settings.level)
    return Findings("", {"lag_order": Table(orders, caption, reading)}, {"posterior": chart})
