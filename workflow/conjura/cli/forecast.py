"""`conjura forecast`: one table from a forecast, with no project."""

from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from conjura.cli.options import AS_FOUND, Format, ReadingOptions, choose_table, prior_from_yaml
from conjura.cli.output import note, print_table, progress, warn
from conjura.core.errors import SettingsError

if TYPE_CHECKING:
    from conjura.forecasting.series.series import Collection
    from conjura.forecasting.study_settings import ForecastStudy
    from conjura.study.job import Frames

Shown = Literal[
    "forecast", "total", "chance", "paths", "posterior", "lag_order", "series",
    "backtest", "backtest_by_horizon", "calibration",
]  # fmt: skip
_Explicit = Parameter(group="An explicit model")
_NEEDS = {
    "chance": "--above or --below",
    "paths": "--paths",
    "posterior": "--lags, or one series",
    "lag_order": "--lags and one series",
}


def forecast(
    file: str,
    *,
    value: str,
    horizon: int,
    time: list[str] | None = None,
    by: list[str] | None = None,
    period: list[str] | None = None,
    gaps: Literal["missing", "zero", "ignore"] = "missing",
    bounds: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    regressor: list[str] | None = None,
    future: str | None = None,
    level: float = 0.95,
    quantile: list[str] | None = None,
    total: bool = False,
    window: str | None = None,
    above: float | None = None,
    below: float | None = None,
    paths: int = 0,
    backtest: bool = False,
    origins: int | None = None,
    stride: int | None = None,
    show: Shown | None = None,
    seed: int = 0,
    lags: Annotated[str | None, _Explicit] = None,
    difference: Annotated[str | None, _Explicit] = None,
    trend: Annotated[bool, _Explicit] = False,
    seasonal: Annotated[bool, _Explicit] = False,
    fourier: Annotated[str | None, _Explicit] = None,
    prior: Annotated[str | None, _Explicit] = None,
    format: Format = None,
    reading: ReadingOptions = AS_FOUND,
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
    value
        The column to forecast.
    horizon
        The number of steps to forecast.
    time
        The column of times. Repeat it for a date and an hour, or a year and a month.
    by
        The column that tells one series from another. Repeat it for more.
    period
        The seasons on offer, in steps, such as 12 or 24,168. By default inferred from the dates.
    gaps
        A time with no row is missing, or zero; ignore takes each row as one step.
    bounds
        LEAST,MOST; either may be left out. By default counts are at least 0.
    regressor
        A column that explains the value, and is known ahead. Repeat it for more.
    future
        A file with the regressors' coming values, unless FILE ends in rows that give them.
    level
        The probability of each interval.
    quantile
        More quantiles for the table, such as 0.1,0.9.
    total
        Also say the total over the horizon.
    window
        Take totals over each run of so many steps, or over steps FIRST,LAST.
    above
        Print the chance of passing above this.
    below
        Print the chance of passing below this.
    paths
        Print this many joint draws of the future.
    backtest
        Also say how past forecasts did beside naive, seasonal naive and AutoReg.
    origins
        The number of the backtest's starts; by default up to 20.
    stride
        The steps between those starts.
    show
        The table to print; by default the one that the other options ask for.
    seed
        The seed of every random draw.
    lags
        An order, such as 3, or a list, such as 1,2,12.
    difference
        1 or 2 times, or at each of a list of lags, such as 1,12; "12," is that lag alone.
    trend
        Add a straight line in time.
    seasonal
        Add an effect for each step of the shortest period.
    fourier
        Pairs of waves for the longest period, or a list with a number for each.
    prior
        lag_decay, ridge, zellner, or a prior in YAML as in a config.
    """
    from conjura.core.settings import parse
    from conjura.forecasting.study_settings import ForecastStudy

    given = {
        "data": reading.source(file),
        "future": future and reading.source(future),
        "value": value,
        "horizon": horizon,
        "time": time,
        "by": by,
        "period": period and ",".join(period).split(","),
        "gaps": gaps,
        "bounds": bounds and [end.strip() or None for end in bounds.split(",")],
        "regressors": regressor,
        "level": level,
        "quantiles": quantile and ",".join(quantile).split(","),
        "total": _whole_numbers("window", window) if window else total or show == "total",
        "above": above,
        "below": below,
        "paths": paths,
        "backtest": {"origins": origins, "stride": stride},
        "seed": seed,
        "lags": _whole_numbers("lags", lags),
        "difference": _whole_numbers("difference", difference),
        "trend": trend,
        "seasonal": seasonal,
        "fourier": _whole_numbers("fourier", fourier),
        "prior": prior and prior_from_yaml(prior),
    }
    settings = parse(ForecastStudy, {key: one for key, one in given.items() if one is not None})
    wishes = {"chance": settings.has_threshold(), "paths": paths, "total": window}
    asked = [name for name, wish in wishes.items() if wish]
    shown = choose_table(show, asked or ["forecast"], settings.names("table"), _NEEDS)

    from conjura.forecasting import study
    from conjura.study.job import Job

    inputs = {"data": reading.read(file, settings.columns())}
    inputs |= {"future": reading.read(future)} if future else {}
    collection = study.collect(Job(settings, inputs))
    if shown in study.BACKTEST:
        frames, status = _test(collection, settings)
        print_table(frames[shown], format)
        return status
    status = _forecast(collection, settings, shown, format)
    if backtest or origins or stride:
        status |= _test(collection, settings)[1]
    return status


def _forecast(collection: "Collection", settings: "ForecastStudy", shown: str, form: Format) -> int:
    from conjura.forecasting import study, words

    with progress("Forecasting") as report:
        outlook = study.look_ahead(collection, settings, report).checked()
    print_table(study.per_series(outlook, settings, shown), form)
    for line in outlook.notes:
        note(line)
    if settings.total is not False and shown != "total":
        first = study.look_ahead(collection.subset(outlook.delivered[:1]), settings)
        note(words.total(first.total(settings.window()), settings, settings.level))
    for line in outlook.warnings:
        warn(line)
    for line in words.failures(outlook.facts, settings):
        note(f"Error: {line}")
    return int(bool(outlook.failures))


def _test(collection: "Collection", settings: "ForecastStudy") -> tuple["Frames", int]:
    from conjura.forecasting import study

    with progress("Backtesting") as report:
        tested = study.look_back(collection, settings, report)
    note(f"{tested.scope} {tested.verdict}")
    for name, reason in tested.failures.items():
        note(f"Error: The series {name!r} has no backtest. {reason}")
    return study.backtest_frames(tested), int(bool(tested.failures))


def _whole_numbers(option: str, text: str | None) -> int | list[int] | None:
    """`3` is a number, and `1,12` or `12,` a list."""
    if text is None:
        return None
    try:
        return [int(part) for part in text.split(",") if part] if "," in text else int(text)
    except ValueError:
        raise SettingsError(
            f"--{option} takes a whole number, or a list like 1,12, not {text!r}."
        ) from None
