"""`conjura forecast`: one table from a forecast, with no project."""

from typing import TYPE_CHECKING

from conjura.cli.options import (
    REPORT_KEYS,
    Format,
    choose_table,
    input_files,
    read_inputs,
    reading_options,
    refuse_overwriting,
)
from conjura.cli.output import note, print_table, warn
from conjura.cli.settings_options import Given, Option, options_from
from conjura.core.settings import parse
from conjura.forecasting.study_settings import ForecastStudy

if TYPE_CHECKING:
    from conjura.forecasting.series.collection import Collection
    from conjura.study.job import Frames

_NEEDS = {
    "chance": "--above or --below",
    "paths": "--paths",
    "aggregates": "--hierarchy",
    "outliers": "the automatic model, so no --lags",
    "posterior": "--lags, or one series",
    "lag_order": "--lags and one series",
}


@reading_options
@options_from(
    ForecastStudy,
    "given",
    omit={*REPORT_KEYS, "autocorrelation", "holdout", "baseline_lags", "skip", "shards"},
    spellings={"regressors": ["--regressor"], "quantiles": ["--quantile"]},
)
def forecast(
    file: str,
    *,
    total: bool = False,
    window: str | None = None,
    backtest: bool = False,
    origins: int | None = None,
    stride: int | None = None,
    show: str | None = None,
    save: str | None = None,
    format: Format = None,
    given: Given,
    reading: Given,
) -> int:
    """Forecast one series or many, with intervals. The model is automatic unless --lags is given.

    A series that cannot be forecast is named on stderr, the rest are printed, and the status is 1.

    For example:
      conjura forecast sales.csv --time month --value units --horizon 12
      conjura forecast sales.csv --time month --value units --by shop --horizon 12 --show total
      conjura forecast bikes.csv --time Date --time Hour --value n --horizon 24 --total --backtest
      conjura forecast river.csv --time day --value level --horizon 7 --above 4.5
      conjura forecast temps.csv --time day --value low --horizon 7 --lags 3 --fourier 2

    Parameters
    ----------
    file
        A table: CSV, Excel, Parquet, Stata, SPSS or R data.
    total
        Also say the total over the horizon.
    window
        Take totals over each run of so many steps, or over steps FIRST,LAST.
    backtest
        Also say how past forecasts did beside simple baselines and AutoReg.
    origins
        The number of the backtest's starts; by default up to 20.
    stride
        The steps between those starts.
    show
        The table to print, such as forecast, total, chance, paths, aggregates, outliers, posterior,
        lag_order, series, backtest, backtest_by_horizon, backtest_totals or calibration. By
        default the one that the other options ask for.
    save
        Write the outlook, with the rows of its series, to this file, for `conjura.load`.
    """
    spans = window and Option(ForecastStudy, "total", []).read(window)
    own = {
        "data": file,
        "total": spans if window else total or show == "total",
        "backtest": {"origins": origins, "stride": stride},
    }
    settings = parse(ForecastStudy, given | own)
    wishes = {"chance": settings.has_threshold(), "paths": settings.paths, "total": window}
    asked = [name for name, wish in wishes.items() if wish]
    shown = choose_table(show, asked or ["forecast"], settings.names("table"), _NEEDS)

    refuse_overwriting(save, [*input_files(settings).values()])

    from conjura.forecasting import fitting
    from conjura.study.job import Job

    collection = fitting.collect(Job(settings, read_inputs(settings, reading)))
    if shown in fitting.BACKTEST:
        frames, status = _test(collection, settings)
        print_table(frames[shown], format)
        return status
    status = _forecast(collection, settings, shown, format, save)
    if backtest or origins or stride:
        status |= _test(collection, settings)[1]
    return status


def _forecast(
    collection: "Collection", settings: ForecastStudy, shown: str, form: Format, save: str | None
) -> int:
    from conjura.forecasting import fitting, stored, words

    outlook = fitting.look_ahead(collection, settings).checked()
    print_table(fitting.per_series(outlook, settings, shown), form)
    if save:
        stored.FORMAT.save(save, stored.to_stored(outlook))
    for line in words.notes(outlook.facts, settings):
        note(line)
    if settings.total is not False and shown != "total":
        alone = collection.subset(outlook.delivered[:1])
        first = outlook if settings.hierarchy else fitting.look_ahead(alone, settings)
        note(words.total(first.total(settings.window()), settings, settings.level))
    for line in words.warnings(outlook.facts, settings):
        warn(line)
    for line in words.failures(outlook.facts, settings):
        note(f"Error: {line}")
    return int(bool(outlook.failures))


def _test(collection: "Collection", settings: ForecastStudy) -> tuple["Frames", int]:
    from conjura.forecasting import fitting, words

    tested = fitting.look_back(collection, settings)
    verdict = words.verdict(tested.summary(), settings.level)
    note(f"{words.scope(tested.extent(), settings)} {verdict}")
    for name, reason in tested.failures.items():
        note(f"Error: The series {name!r} has no backtest. {reason}")
    return fitting.backtest_frames(tested), int(bool(tested.failures))
