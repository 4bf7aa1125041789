"""Reading each file format, cleaning, writing a table, and starting the command."""

import sys
from functools import partial
from pathlib import Path

from tests.benchmarks.case import Case, Peer, command, floor

ROWS_PER_MB = 10_000
ROWS_IN_100_MB = {
    "floats": 510_000,
    "integers": 2_500_000,
    "categories": 1_350_000,
    "unique text": 1_200_000,
    "dates": 1_600_000,
    "2,000 columns": 6_000,
}


def sales(rows, *, blanks=False):
    """A table of the usual mixture: an identifier, a date, categories, counts and measurements."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    days = pd.date_range("2015-01-01", periods=3000)
    table = pd.DataFrame(
        {
            "id": np.arange(rows),
            "day": days[rng.integers(len(days), size=rows)],
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "units": rng.poisson(40, rows),
            **{f"x{i}": rng.normal(50, 20, rows).round(5) for i in range(8)},
        }
    )
    if blanks:
        table.loc[rng.random(rows) < 0.1, ["x0", "x1", "region"]] = None
    return table


def write_csv(rows, name):
    from conjura.display.tables import csv_text

    text = csv_text(sales(rows)).encode()
    if name.endswith(".gz"):
        import gzip

        text = gzip.compress(text, 1)
    Path(name).write_bytes(text)


def write_european(rows, name):
    table = sales(rows, blanks=True)
    table.to_csv(name, sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="NA", index=False)


def write_shape(shape, rows, name):
    """Columns all of one kind."""
    import numpy as np
    import pandas as pd

    from conjura.display.tables import csv_text

    rng = np.random.default_rng(0)
    words = ["north", "south", "east", "west", "central", "overseas", "unknown area"]
    start = np.datetime64("2015-01-01T00:00:00")
    width, column = {
        "floats": (10, lambda _: rng.normal(size=rows)),
        "integers": (10, lambda at: rng.integers(10 ** (1 + at % 6), size=rows)),
        "categories": (10, lambda _: pd.Categorical.from_codes(rng.integers(7, size=rows), words)),
        "unique text": (
            4,
            lambda _: "user_" + pd.Series(rng.integers(10**15, size=rows), dtype=str),
        ),
        "dates": (4, lambda at: start + rng.integers(3000, size=rows) * (86_400 + at % 2)),
        "2,000 columns": (2000, lambda _: rng.normal(size=rows).round(5)),
    }[shape]
    table = pd.DataFrame({f"x{at}": column(at) for at in range(width)})
    Path(name).write_text(csv_text(table))


def write_spss(rows, name):
    import pyreadstat

    pyreadstat.write_sav(sales(rows), name)


def write_r(rows, name):
    import rdata

    rdata.write_rds(name, sales(rows).drop(columns="day").astype({"region": "category"}))


def by_pandas(method, **options):
    return lambda rows, name: getattr(sales(rows), method)(name, **options)


def reading(write, rows, name, module, function, **options):
    def prepare():
        write(rows, name)
        return partial(getattr(__import__(module), function), name, **options)

    return prepare


def format_case(job, write, rows, name, peer, judge, **options):
    module, function = peer.split(".")
    theirs = judge(reading(write, rows, name, module, function, **options))
    ours = reading(write, rows, name, "conjura", "read_table")
    return Case(f"read {job}", f"{rows:,} rows", ours, {peer: theirs})


def cleaning(rows, *, ours):
    def prepare():
        import pandas as pd

        from conjura.core.settings import parse
        from conjura.data.load import load
        from conjura.data.settings import Source, resolve

        write_csv(rows, "sales.csv")
        Path("regions.csv").write_text("region,tax\nnorth,1\nsouth,2\neast,3\nwest,4\n")
        steps = [
            {"join": {"data": "regions.csv", "on": "region"}},
            {"filter": "x0 > 30 and units < 50"},
            {"derive": {"cost": "units * x1 + tax"}},
        ]
        source = resolve(parse(Source, {"path": "sales.csv", "steps": steps}), {})

        def theirs():
            table = pd.read_csv("sales.csv", parse_dates=["day"])
            table = table.merge(pd.read_csv("regions.csv"), on="region", how="left")
            return table.query("x0 > 30 and units < 50").eval("cost = units * x1 + tax")

        return partial(load, source) if ours else theirs

    return prepare


def writing(rows, *, ours):
    def prepare():
        from conjura.display.tables import csv_text

        table = sales(rows)
        return partial(csv_text, table) if ours else partial(table.to_csv, index=False)

    return prepare


# Against pandas' readers, which cut the same cells in C and check nothing, the floor is their time.
CSV = "pandas.read_csv"
CASES = [
    format_case("CSV", write_csv, 1_000, "t.csv", CSV, floor, parse_dates=["day"]),
    format_case("CSV, 10 MB", write_csv, 10 * ROWS_PER_MB, "t.csv", CSV, floor),
    format_case("CSV, 100 MB", write_csv, 100 * ROWS_PER_MB, "t.csv", CSV, floor),
    *(
        format_case(
            f"CSV, 100 MB of {shape}", partial(write_shape, shape), rows, "t.csv", CSV, floor
        )
        for shape, rows in ROWS_IN_100_MB.items()
    ),
    format_case("gzipped CSV", write_csv, 200_000, "t.csv.gz", CSV, floor),
    format_case(
        "CSV with decimal commas",
        *(write_european, 100_000, "t.csv", CSV, floor),
        **{"sep": ";", "decimal": ",", "parse_dates": ["day"], "dayfirst": True},
    ),
    format_case(
        "xlsx",
        *(by_pandas("to_excel", index=False), 10_000, "t.xlsx", "pandas.read_excel", floor),
        engine="calamine",
    ),
    format_case(
        "Parquet", by_pandas("to_parquet"), 1_000_000, "t.parquet", "pandas.read_parquet", floor
    ),
    format_case(
        "Stata",
        *(by_pandas("to_stata", write_index=False), 100_000, "t.dta", "pandas.read_stata", floor),
    ),
    format_case("SPSS", write_spss, 100_000, "t.sav", "pandas.read_spss", floor),
    format_case("R data", write_r, 100_000, "t.rds", "rdata.read_rds", floor),
    *(
        Case(job, f"{rows:,} rows", work(rows, ours=True), {"pandas": Peer(work(rows, ours=False))})
        for job, work, sizes in [
            ("read, join, filter and derive", cleaning, (1_000_000,)),
            ("write CSV", writing, (200_000,)),
        ]
        for rows in sizes
    ),
    Case(
        "--help",
        "",
        partial(command, "conjura", "--help"),
        {"import pandas": Peer(partial(command, sys.executable, "-c", "import pandas"), target=1)},
        interface="command",
    ),
]
