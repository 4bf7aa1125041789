"""The automatic forecaster's scores: `python -m tests.benchmarks.accuracy_forecasting [SET]`."""

import sys

import numpy as np
import pandas as pd

import conjura as cj
from tests.benchmarks.case import SHARED

# The periods offered to the forecaster, and the one that scales the errors.
SETS = {
    "tourism_monthly": (12, 12),
    "tourism_quarterly": (4, 4),
    "m4_weekly": (52, 1),
    "m4_hourly": ([24, 168], 24),
}


def read(shared, name):
    table = pd.read_csv(shared / f"cases/forecasting/{name}.csv.gz").sort_values(["series", "t"])
    return table[table["split"] == "train"], table[table["split"] == "test"]


def scores(made, train, test, lag):
    """MASE, MSIS and coverage, as the M4 competition defined them."""
    scale = train.groupby("series")["y"].diff(lag).abs().groupby(train["series"]).mean()
    scale, y = scale[test["series"]].to_numpy(), test["y"].to_numpy()
    median, lower, upper = made[["median", "lower", "upper"]].to_numpy().T
    outside = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return {
        "mase": np.mean(np.abs(y - median) / scale),
        "msis": np.mean((upper - lower + 40 * outside) / scale),
        "coverage": np.mean(outside == 0),
    }


def competition(shared, name):
    (train, test), (offered, lag) = read(shared, name), SETS[name]
    horizon = len(test) // test["series"].nunique()
    return scores(cj.forecast(train, "y", horizon, "t", "series", offered), train, test, lag)


def within_training(shared, name, horizons):
    """The scores of a forecast made so many horizons before the end of the training part."""
    (known, test), (offered, lag) = read(shared, name), SETS[name]
    horizon = len(test) // test["series"].nunique()
    known = known.groupby("series").filter(lambda rows: len(rows) >= (horizons + 2) * horizon)
    left = known.groupby("series").cumcount(ascending=False) // horizon
    train, test = known[left >= horizons], known[left == horizons - 1]
    return scores(cj.forecast(train, "y", horizon, "t", "series", offered), train, test, lag)


def melbourne(shared):
    """The CRPS of each of the last 730 days, forecast one and seven days before."""
    table = cj.read_table(shared / "data/daily-min-temperatures.csv")
    found = {}
    for ahead in (1, 7):
        by_horizon = cj.backtest(table, "Temp", ahead, 730, "Date").by_horizon()
        found[f"crps{ahead}"] = by_horizon.set_index(["method", "horizon"])["crps"][
            "conjura", ahead
        ]
    return found


if __name__ == "__main__":
    for name in sys.argv[1:] or [*SETS, "melbourne"]:
        found = melbourne(SHARED) if name == "melbourne" else competition(SHARED, name)
        print(name, *(f"{score} {value:.3f}" for score, value in found.items()), flush=True)
        if name.startswith("tourism"):
            earlier = (within_training(SHARED, name, back)["coverage"] for back in range(1, 6))
            print("  coverage from 1 to 5 horizons earlier", *(f"{one:.3f}" for one in earlier))
