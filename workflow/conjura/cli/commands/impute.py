"""`conjura impute`: completed tables and a pooled regression, with no project."""

from typing import TYPE_CHECKING, Literal

from conjura.cli.folder import Folder
from conjura.cli.options import (
    REPORT_KEYS,
    choose_table,
    input_files,
    read_inputs,
    reading_options,
    refuse_overwriting,
    source,
)
from conjura.cli.output import note, print_table, warn
from conjura.cli.settings_options import Given, Option, options_from
from conjura.core.errors import SettingsError
from conjura.core.settings import parse
from conjura.data.settings import CleaningStep
from conjura.imputation.study_settings import ImputationStudy

if TYPE_CHECKING:
    import pandas as pd

    from conjura.imputation.chained.fills import Fills

_NEEDS = {
    "tests": "--formula",
    "predictions": "--predict",
    **{key: f"--{key}" for key in ("contrasts", "effects", "means")},
    **dict.fromkeys(["tipping_points", "shifts"], "--shift"),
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
    format: Literal["csv", "json", "table", "parquet"] | None = None,
    given: Given,
    reading: Given,
) -> None:
    """Fill the blanks of a table m times, and pool a regression over the completed tables.

    For example:
      conjura impute survey.csv
      conjura impute survey.csv --formula "chl ~ age * bmi" --show comparison
      conjura impute survey.csv --m 40 --out imputed --save imputer.json
      conjura impute survey.csv --out imputed --format parquet
      conjura impute survey.csv --method bmi=normal --bounds bmi=10,80
      conjura impute survey.csv --order health=poor,fair,good --ignore notes
      conjura impute survey.csv --where "smokes_now=ever_smoked == 'Yes'" --cluster school
      conjura impute survey.csv --formula "chl ~ bmi" --shift bmi=-5,5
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
    format
        By default a table on a terminal, and CSV otherwise. parquet is for the files of --out.
    """
    tests = [[term.strip() for term in terms.split(" + ")] for terms in test or []]
    settings = parse(ImputationStudy, given | {"data": file, "formula": formula, "tests": tests})
    files = [*input_files(settings).values(), imputer]
    refuse_overwriting(save, files)
    if format == "parquet" and not out:
        raise SettingsError("--format parquet needs --out DIR.")
    written, printed = ("parquet", None) if format == "parquet" else ("csv", format)
    folder = Folder(out, files, r"completed_\d+", written) if out else None
    is_fitting = formula or save or given.keys() - {"m", "seed", "level"}
    if imputer and (is_fitting or show not in (None, "cells", "long")):
        raise SettingsError(
            "A saved imputer is used as it was fitted. With --imputer, give only --seed, "
            "--level, --out, and --show cells or long."
        )
    usual = _asked_for(settings) or ("columns" if out and not imputer else "cells")
    shown = choose_table(show, [usual], [*settings.names("table"), "long"], _NEEDS)

    from conjura.data import cleaning
    from conjura.data.read import read_with_cells

    inputs = read_inputs(settings, reading)
    if order:
        step = parse(CleaningStep, {"order": Option(CleaningStep, "order", []).read(order)})
        inputs["data"] = cleaning.order(inputs["data"], step.order or {})[0]
    cells = read_with_cells(file, source(file, reading))[2] if folder or shown == "long" else None
    if imputer:
        fills, tables = _apply(imputer, inputs["data"], settings)
    elif folder:
        folder.claim([*settings.names("table"), *_completed(settings, settings.m), "long"])
        fills, tables = _fit(settings, inputs, settings.names("table"), save)
    else:
        fills, tables = _fit(settings, inputs, [] if shown == "long" else [shown], save)
    fills = fills.as_typed(cells)
    if folder:
        checks = {} if imputer else tables
        _write(folder, fills, _completed(settings, fills.m), checks)
        what = "the completed tables and the checks" if checks else "the completed tables"
        note(f"Wrote {what} to {out}.")
    elif shown == "cells" and not imputer:
        note("Add --out DIR for the completed tables, or --formula to pool a regression.")
    print_table(fills.long() if shown == "long" else tables[shown], printed)


def _asked_for(settings: ImputationStudy) -> str | None:
    """The first table that an option asks for."""
    options = {
        "predictions": settings.predict,
        "tests": settings.tests,
        "contrasts": settings.contrasts,
        "effects": settings.effects,
        "means": settings.means,
        "tipping_points": settings.shift,
        "posterior": settings.formula,
    }
    return next((table for table, option in options.items() if option), None)


def _write(
    folder: Folder, fills: "Fills", completed: list[str], checks: dict[str, "pd.DataFrame"]
) -> None:
    folder.claim([*checks, *completed, "long"])
    folder.clear()
    for name, table in checks.items():
        folder.write(name, table)
    for number, name in enumerate(completed):
        folder.write(name, fills.completed(number))
    folder.write("long", fills.long())


_Filled = tuple["Fills", dict[str, "pd.DataFrame"]]
"""The fills, and other tables by name."""


def _fit(
    settings: ImputationStudy,
    inputs: dict[str, "pd.DataFrame"],
    wanted: list[str],
    save: str | None,
) -> _Filled:
    from conjura.imputation.chained.frozen import FORMAT, FrozenChains
    from conjura.imputation.chained.run import run_chains
    from conjura.imputation.fitting import results
    from conjura.imputation.planning.plan import ImputationPlan
    from conjura.imputation.study import ImputationOutputs
    from conjura.imputation.words.imputed import description
    from conjura.study.job import Job

    run = run_chains(ImputationPlan(inputs["data"], settings))
    numbers = results(Job(settings, inputs), run, wanted, is_public=False)
    outputs = ImputationOutputs(Job(settings, inputs, numbers=numbers))
    tables = {name: outputs.table(name).frame for name in wanted}
    note(f"{description(run.fills)} Each chain made {run.sweeps} sweeps.")
    if save:
        FORMAT.save(save, FrozenChains.of(run).to_stored())
    for line in numbers["notes"]:
        note(line)
    for line in numbers["warnings"]:
        warn(line)
    return run.fills, tables


def _apply(path: str, table: "pd.DataFrame", settings: ImputationStudy) -> _Filled:
    from conjura.imputation.result.imputer import Imputer
    from conjura.imputation.words import imputed as words
    from conjura.loading import load

    if not isinstance(imputer := load(path), Imputer):
        raise SettingsError(f"{path} is a saved fit, not an imputer. Make one with --save.")
    fills = imputer.chains.apply(table, settings.seed)
    note(words.description(fills))
    return fills, {"cells": words.cells(fills.cells(settings.level), settings.level).frame}


def _completed(settings: ImputationStudy, m: int) -> list[str]:
    files = settings.model_copy(update={"m": m}).completed_files()
    return [name.removesuffix(".csv") for name in files]
