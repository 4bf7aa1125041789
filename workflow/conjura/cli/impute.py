"""`conjura impute`: completed tables and a pooled regression, with no project."""

from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from conjura.cli.folder import Folder
from conjura.cli.options import (
    AS_FOUND,
    Format,
    ReadingOptions,
    choose_table,
    prior_from_yaml,
    refuse_overwriting,
)
from conjura.cli.output import note, print_table, progress, warn
from conjura.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

    from conjura.imputation.study_settings import ImputationStudy

Shown = Literal[
    "posterior", "comparison", "tests", "predictions",
    "columns", "patterns", "convergence", "recovery", "cells", "long",
]  # fmt: skip
_NEEDS = {
    "tests": "--formula",
    "predictions": "--predict",
    **dict.fromkeys(["posterior", "comparison"], "--m of 2 or more"),
}
_ByColumn = Annotated[list[str] | None, Parameter(group="By column (repeat for more)")]


def impute(
    file: str,
    formula: str | None = None,
    *,
    m: Annotated[int, Parameter(name=["--m", "-m"])] = 20,
    seed: int = 0,
    out: str | None = None,
    show: Shown | None = None,
    iterations: int | None = None,
    donors: int | None = None,
    level: float = 0.95,
    prior: str | None = None,
    weights: str | None = None,
    test: list[str] | None = None,
    predict: str | None = None,
    save: str | None = None,
    imputer: str | None = None,
    method: _ByColumn = None,
    predictors: _ByColumn = None,
    bounds: _ByColumn = None,
    derived: _ByColumn = None,
    order: _ByColumn = None,
    ignore: _ByColumn = None,
    format: Format = None,
    reading: ReadingOptions = AS_FOUND,
) -> None:
    """Fill the blanks of a table m times, and pool a regression over the completed tables.

    For example:
      conjura impute survey.csv
      conjura impute survey.csv --formula "chl ~ age * bmi" --show comparison
      conjura impute survey.csv --m 40 --out imputed --save imputer.json
      conjura impute survey.csv --method bmi=normal --bounds bmi=10,80
      conjura impute survey.csv --order health=poor,fair,good --ignore notes
      conjura impute more.csv --imputer imputer.json --out more

    Parameters
    ----------
    file
        The table: CSV, Excel, Parquet and others.
    m
        The number of completed tables.
    seed
        The seed of every random draw.
    formula
        A regression to pool. The imputations keep its interactions and curves.
    out
        A folder for the completed tables, long.csv for R's mice, and the checks.
    show
        The table to print. By default posterior with --formula, or else columns with --out, or
        else cells: each blank's mean or mode, with an interval.
    iterations
        Sweeps per chain. By default 10, and more if the chains have not settled.
    donors
        The nearest rows from which matching picks one; 5 by default.
    level
        The probability of each interval.
    prior
        The prior of the formula, as for conjura regress.
    weights
        The weights of the formula: a column, or an expression of columns.
    test
        Terms to test jointly, such as "age + race".
    predict
        A file of new rows for which to pool predictions.
    save
        Also write the imputer to this file, for --imputer. It holds observed values.
    imputer
        Fill FILE from this saved imputer instead of fitting one.
    method
        pmm or normal for all numbers; or COLUMN=pmm, normal, logistic or ordinal.
    predictors
        COLUMN=A,B: impute it from these alone.
    bounds
        COLUMN=LEAST,MOST; either may be left out.
    derived
        COLUMN=EXPRESSION: compute its blanks from other columns.
    order
        COLUMN=LOW,MIDDLE,HIGH: its levels are ordered.
    ignore
        A column to carry through, neither used nor filled.
    """
    from conjura.core.columns import require_used
    from conjura.core.settings import parse
    from conjura.data import cleaning
    from conjura.display.tables import csv_text
    from conjura.imputation.study import Results
    from conjura.imputation.study_settings import ImputationStudy
    from conjura.study.job import Job

    refuse_overwriting(save, [file, predict])
    fitting = {
        "formula": formula,
        "iterations": iterations,
        "donors": donors,
        "method": _methods(method),
        "predictors": _lists("predictors", predictors),
        "bounds": {n: [v or None for v in ends] for n, ends in _lists("bounds", bounds).items()},
        "derived": _pairs("derived", derived),
        "ignore": ignore,
        "prior": prior and prior_from_yaml(prior),
        "weights": weights,
        "tests": [[term.strip() for term in terms.split(" + ")] for terms in test or []],
        "predict": predict,
    }
    fitting = {key: value for key, value in fitting.items() if value not in (None, [], {})}
    given = {"data": reading.source(file), "m": m, "seed": seed, "level": level, **fitting}
    settings = parse(ImputationStudy, given)
    folder = Folder(out, [file, predict, imputer], r"completed_\d+\.csv") if out else None
    orders = _lists("order", order).items()
    table = cleaning.order(reading.read(file), {name: [*levels] for name, levels in orders})[0]
    require_used(table, settings.columns())
    if imputer:
        if fitting or save or show not in (None, "cells", "long"):
            raise SettingsError(
                "A saved imputer is used as it was fitted. With --imputer, give only --seed, "
                "--level, --out, and --show cells or long."
            )
        return print_table(_apply(imputer, table, settings, folder, show), format)

    wishes = {"predictions": predict, "tests": test, "posterior": formula, "columns": out}
    usual = next((name for name, wish in wishes.items() if wish), "cells")
    shown = choose_table(show, [usual], [*settings.names("table"), "long"], _NEEDS)
    names = [f"{name}.csv" for name in settings.names("table")]
    if folder:
        folder.claim([*names, *settings.names("file")])
    inputs = {"data": table} | ({"predict": reading.read(predict)} if predict else {})
    with progress("Imputing") as report:
        results = Results(Job(settings, inputs), report)
    wanted = settings.names("table") if folder else [shown] if shown != "long" else []
    tables = {name: results.table(name).frame for name in wanted}
    note(
        f"{results.imputation.description} Each chain made {results.imputation.iterations} sweeps."
    )
    if folder:
        folder.clear()
        for name, frame in zip(names, tables.values(), strict=True):
            folder.write(name, csv_text(frame))
        for name in settings.names("file"):
            folder.write(name, results.file(name))
        note(f"Wrote the completed tables, long.csv and the checks to {out}.")
    elif shown == "cells":
        note("Add --out DIR for the completed tables, or --formula to pool a regression.")
    if save:
        results.imputation.save(save)
    for line in results.notes:
        note(line)
    for line in results.warnings:
        warn(line)
    return print_table(results.imputation.long() if shown == "long" else tables[shown], format)


def _apply(
    path: str,
    table: "pd.DataFrame",
    settings: "ImputationStudy",
    folder: Folder | None,
    show: str | None,
) -> "pd.DataFrame":
    """Fill the table from a saved imputer, and return what is to be printed."""
    from conjura.display.tables import csv_text
    from conjura.imputation.result.imputer import Imputer
    from conjura.imputation.words import imputed as imputation_tables
    from conjura.loading import load

    if not isinstance(imputer := load(path), Imputer):
        raise SettingsError(f"{path} is a saved fit, not an imputer. Make one with --save.")
    filled = imputer.apply(table, settings.seed)
    note(filled.description)
    if folder:
        names = settings.model_copy(update={"m": filled.m}).completed_files()
        folder.claim([*names, "long.csv"])
        folder.clear()
        for number, name in enumerate(names):
            folder.write(name, csv_text(filled.complete(number)))
        folder.write("long.csv", csv_text(filled.long()))
    if show == "long":
        return filled.long()
    return imputation_tables.cells(filled.cells(settings.level), settings.level).frame


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    if malformed := [item for item in given or [] if "=" not in item]:
        raise SettingsError(f"--{option} takes COLUMN=VALUE, not {malformed[0]!r}.")
    pairs = (item.split("=", 1) for item in given or [])
    return {name.strip(): value.strip() for name, value in pairs}


def _lists(option: str, given: list[str] | None) -> dict[str, list[str]]:
    pairs = _pairs(option, given).items()
    return {name: [v.strip() for v in value.split(",")] if value else [] for name, value in pairs}


def _methods(given: list[str] | None) -> str | dict[str, str]:
    if given and len(given) == 1 and "=" not in given[0]:
        return given[0]
    return _pairs("method", given)
