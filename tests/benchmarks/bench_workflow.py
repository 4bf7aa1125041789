"""The workflow, its figures and report, and `verify`."""

import io
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from tests.benchmarks.case import SHARED, Case, NotInstalledError, Peer, floor

IMPORTS = [sys.executable, "-c", "import pandas, statsmodels.api, matplotlib.pyplot"]
EMPTY = ["snakemake", "--cores", "all", "--snakefile", "Empty"]
RUN = ["conjura", "run"]


def call(*commands):
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)


def commands(*lines, after=(), setup=None, cold=False):
    """A contender that runs `lines`, once `setup` and the commands `after` have run."""

    def work():
        for folder in ("results", ".snakemake", "data/raw") if cold else ():
            shutil.rmtree(folder, ignore_errors=True)
        call(*lines)

    def prepare():
        Path("Empty").touch()
        if setup:
            setup()
        call(*after)
        return work

    return prepare


def study_floor(line, setup):
    return floor(commands(EMPTY, IMPORTS, ["conjura", *line], setup=setup))


def thesis():
    if not SHARED.is_dir():
        raise NotInstalledError
    os.environ["CONJURA_MIRROR"] = str(SHARED / "data")
    checkout = Path(__file__).parents[2]
    shutil.copy(checkout / "Snakefile", ".")
    for name in ("workflow/rules", "profiles", "config"):
        shutil.copytree(checkout / name, name)


def project(table, studies):
    import yaml

    Path("config").mkdir()
    table.to_csv("rows.csv", index=False)
    config = {"studies": {name: {"data": "rows.csv", **study} for name, study in studies.items()}}
    Path("config/config.yaml").write_text(yaml.safe_dump(config))


def rows(count, blank=0.0):
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(count, 4)).cumsum(axis=1), columns=list("abcy"))
    return table.mask(random.random(table.shape) < blank)


def many_studies(count):
    study = {"kind": "mean", "value": "y"}
    project(rows(200), {f"study_{n}": study | {"threshold": n / count} for n in range(count)})


def regression(count):
    project(rows(count), {"study": {"kind": "regression", "formula": "y ~ a + b + c"}})


def imputation(count):
    project(rows(count, 0.1), {"study": {"kind": "imputation", "formula": "y ~ a + b + c", "m": 5}})


def forecast(series):
    table = rows(40 * series).assign(shop=lambda t: t.index // 40, y=lambda t: 50 + t["y"])
    project(table, {"study": {"kind": "forecast", "value": "y", "by": "shop", "horizon": 6}})


def opening(setup):
    def prepare():
        from tests.workflow.browser import opened

        setup()
        call(RUN)

        def work():
            with opened(Path("results/report.html").resolve()) as page:
                page.screenshot()

        return work

    return prepare


def million_points(ours):
    import numpy as np
    from matplotlib.figure import Figure

    from conjura.display.chart import Chart, Panel, Points
    from conjura.display.renderer.draw import image

    x, y = np.random.default_rng(1).normal(size=(2, 1_000_000))

    def plain():
        figure = Figure((7, 3.8), dpi=200)
        figure.add_subplot().plot(x, y, ".", markersize=2)
        figure.savefig(io.BytesIO())

    return (lambda: image(Chart([Panel([Points(x, y)], "x", "y")], ""), "png")) if ours else plain


THESIS = ["snakemake", "thesis"]
ONE_SHOTS = {
    regression: ("rows", [1_000, 1_000_000], ["regress", "rows.csv", "y ~ a + b + c"]),
    forecast: (
        "series",
        [200, 2_000],
        ["forecast", "rows.csv", "--value=y", "--by=shop", "--horizon=6"],
    ),
    imputation: (
        "rows",
        [5_000, 50_000],
        ["impute", "rows.csv", "--m=5", "--formula=y ~ a + b + c"],
    ),
}

CASES = [
    Case(
        "thesis, cold",
        "33 items",
        commands(THESIS, setup=thesis, cold=True),
        {"importing pandas, statsmodels and pyplot": Peer(commands(IMPORTS), target=1 / 8)},
        "workflow",
    ),
    Case(
        "nothing to do",
        "thesis",
        commands(THESIS, after=[THESIS], setup=thesis),
        {"an empty Snakefile": floor(commands(EMPTY))},
        "workflow",
    ),
    Case(
        "verify",
        "thesis",
        commands(["conjura", "verify"], after=[THESIS], setup=thesis),
        {"an empty Snakefile": Peer(commands(EMPTY), 1)},
        "command",
    ),
    *(
        Case(
            f"{setup.__name__} study with its report",
            f"{size:,} {unit}",
            commands(RUN, setup=partial(setup, size), cold=True),
            {"floor: start-up and the one-shot command": study_floor(line, partial(setup, size))},
            "workflow",
        )
        for setup, (unit, sizes, line) in ONE_SHOTS.items()
        for size in sizes
    ),
    Case(
        "many studies",
        "100 studies",
        commands(RUN, setup=partial(many_studies, 100), cold=True),
        {
            "10 × the same for 10 studies": Peer(
                commands(RUN, setup=partial(many_studies, 10), cold=True), target=1, scale=10
            )
        },
        "workflow",
    ),
    Case(
        "start Chromium and show the report",
        "2,000 series",
        opening(partial(forecast, 2_000)),
        {"floor: the same for 1 study": floor(opening(partial(many_studies, 1)))},
        "report",
    ),
    Case(
        "scatter plot to PNG",
        "1,000,000 points",
        partial(million_points, True),
        {"matplotlib's plot": Peer(partial(million_points, False))},
    ),
]
