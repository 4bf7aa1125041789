"""`conjura impute`: completed tables and a pooled regression, with no project."""

from typing import TYPE_CHECKING

from conjura.cli.folder import Folder
from conjura.cli.options import (
    REPORT_KEYS,
    Format,
    choose_table,
    input_files,
    read_inputs,
    reading_options,
    refuse_overwriting,
)
from conjura.cli.output import note, print_table, progress, warn
from conjura.cli.settings_options import Given, Option, options_from
from conjura.core.errors import SettingsError
from conjura.core.settings import parse
from conjura.data.settings import CleaningStep
from conjura.imputation.study_settings import ImputationStudy

if TYPE_CHECKING:
    import pandas as pd

_NEEDS = {
    "tests": "--formula",
    "predictions": "--predict",
    **dict.fromkeys(["posterior", "comparison"], "--m of 2 or more"),
}


@reading_options
@options_from(
    ImputationStudy,
    "given",
    omit={*REPORT_KEYS, "tests", "apply", "write", "shards"},
    spellings={"m": ["-m"]},
)
def impute(
    file: str,
    formula: str | None = None,
    *,
    test: list[str] | None = None,
    order: list[str] | None = None,
    out: str | None = None,
    show: str | None = None,
    save: str | None = None,
    imputer: str | None = None,
    format: Format = None,
    given: Given,
    reading: Given,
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
    formula
        A regression to pool. The imputations keep its interactions and curves.
    test
        Terms to test jointly, such as "age + race". Repeat it for more.
    order
        COLUMN=LOW,MIDDLE,HIGH: its levels are ordered. Repeat it for more.
    out
        A folder for the completed tables, long.csv for R's mice, and the checks.
    show
        The table to print, such as posterior, comparison, tests, predictions, columns, patterns,
        convergence, recovery, cells or long. By default posterior with --formula, or else columns
        with --out, or else cells: each blank's mean or mode, with an interval.
    save
        Also write the imputer to this file, for --imputer. It holds observed values.
    imputer
        Fill FILE from this saved imputer instead of fitting one.
    """
    tests = [[term.strip() for term in terms.split(" + ")] for terms in test or []]
    settings = parse(ImputationStudy, given | {"data": file, "formula": formula, "tests": tests})
    files = [*input_files(settings).values(), imputer]
    refuse_overwriting(save, files)
    folder = Folder(out, files, r"completed_\d+\.csv") if out else None

    from conjura.data import cleaning
    from conjura.display.tables import csv_text
    from conjura.imputation.study import Results
    from conjura.study.job import Job

    inputs = read_inputs(settings, reading)
    if order:
        step = parse(CleaningStep, {"order": Option(CleaningStep, "order", []).read(order)})
        inputs["data"] = cleaning.order(inputs["data"], step.order or {})[0]
    if imputer:
        if (
            formula
            or given.keys() - {"m", "seed", "level"}
            or save
            or show not in (None, "cells", "long")
        ):
            raise SettingsError(
                "A saved imputer is used as it was fitted. With --imputer, give only --seed, "
                "--level, --out, and --show cells or long."
            )
        return print_table(_apply(imputer, inputs["data"], settings, folder, show), format)

    wishes = {"predictions": settings.predict, "tests": test, "posterior": formula, "columns": out}
    usual = next((name for name, wish in wishes.items() if wish), "cells")
    shown = choose_table(show, [usual], [*settings.names("table"), "long"], _NEEDS)
    names = [f"{name}.csv" for name in settings.names("table")]
    if folder:
        folder.claim([*names, *settings.names("file")])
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
    settings: ImputationStudy,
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
