"""Forecasts and backtests, against statsforecast and statsmodels on one core each."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.accuracy_forecasting import read
from tests.benchmarks.case import SHARED, Case, NotInstalledError, Peer

PEER_SCRIPT = """
import pandas as pd
from statsforecast.models import AutoETS
for _, rows in pd.read_csv("series.csv").groupby("series"):
    print(pd.DataFrame(AutoETS(12).forecast(rows["y"].to_numpy(), 24, level=[95])).to_csv())
"""


def tourism():
    if not SHARED.is_dir():
        raise NotInstalledError
    return read(SHARED, "tourism_monthly")[0]


def melbourne():
    if not SHARED.is_dir():
        raise NotInstalledError
    return pd.read_csv(SHARED / "data/daily-min-temperatures.csv", parse_dates=["Date"])


def seasonal_walks(count, length):
    generator = np.random.default_rng(0)
    season = generator.normal(0, 5, (count, 12))[:, np.arange(length) % 12]
    level, noise = generator.normal(size=(2, count, length))
    return pd.DataFrame(
        {
            "series": np.repeat(np.arange(count), length),
            "t": np.tile(np.arange(length), count),
            "y": (1000 + level.cumsum(axis=1) + season + noise).ravel(),
        }
    )


def automatic(data):
    from conjura import forecast

    return partial(forecast, data(), "y", 24, "t", "series", 12)


def statsforecast(name, data, every):
    from statsforecast import models

    model = getattr(models, name)(season_length=12)
    sample = [rows["y"].to_numpy(float) for _, rows in data().groupby("series")][::every]
    model.forecast(sample[0][:36], 24, level=[95])  # compiles what it needs
    return lambda: [model.forecast(y, 24, level=[95]) for y in sample]


def sampled(name, data, count, every, target=2):
    return Peer(
        partial(statsforecast, name, data, every), target, count / len(range(0, count, every))
    )


def automatic_case(job, count, length):
    data = partial(seasonal_walks, count, length)
    peers = {
        "AutoETS": sampled("AutoETS", data, count, max(count // 10, 1), 20 if count > 10 else 2)
    }
    return Case(job, f"{count:,} × {length:,}", partial(automatic, data), peers)


def hourly(length):
    steps = np.arange(length)
    waves = sum(10 * np.sin(2 * np.pi * steps / period) for period in (24, 168, 8766))
    noise = np.random.default_rng(0).normal(size=length)
    return pd.DataFrame(
        {"t": pd.date_range("2020", periods=length, freq="h"), "y": 50 + waves + noise}
    )


def automatic_hourly(length):
    from conjura import forecast

    return partial(forecast, hourly(length), "y", 24, "t")


def mstl(length):
    """Without the year, with which it takes minutes."""
    from statsforecast.models import MSTL

    model, y = MSTL([24, 168]), hourly(length)["y"].to_numpy()
    model.forecast(y[:500], 24, level=[95])  # compiles what it needs
    return partial(model.forecast, y, 24, level=[95])


def backtest(origins):
    import statsmodels.tsa.ar_model  # noqa: F401 (the baseline's, and the peer imports it untimed too)

    import conjura.forecasting.functions

    table = melbourne()
    return lambda: conjura.backtest(table, "Temp", 7, origins, "Date", lags=29).summary()


def refitting(origins, every):
    from statsmodels.tsa.ar_model import AutoReg

    y = melbourne()["Temp"].to_numpy()
    ends = range(len(y) - 7, len(y) - 7 - origins, -every)
    return lambda: [AutoReg(y[:end], 29).fit().forecast(7) for end in ends]


def explicit(length):
    import conjura.forecasting.functions

    y = seasonal_walks(1, length)["y"].to_numpy()
    return lambda: conjura.autoregress(y, 12, difference=1).forecast(24)


def autoreg(length):
    from statsmodels.tsa.ar_model import AutoReg

    changes = np.diff(seasonal_walks(1, length)["y"].to_numpy())
    start = len(changes)
    return lambda: AutoReg(changes, 12).fit().get_prediction(start, start + 23).summary_frame()


def process(count, arguments):
    seasonal_walks(count, 120).to_csv("series.csv", index=False)
    return partial(subprocess.run, arguments, check=True, capture_output=True)


def command(count):
    options = ["--value", "y", "--time", "t", "--by", "series", "--period", "12", "--horizon", "24"]
    return process(
        count, [Path(sys.executable).with_name("conjura"), "forecast", "series.csv", *options]
    )


def peer_command(count):
    import statsforecast  # noqa: F401 (absent, it is reported as not run)

    return process(count, [sys.executable, "-c", PEER_SCRIPT])


CASES = [
    Case(
        "forecast, tourism monthly",
        "366 series",
        partial(automatic, tourism),
        {"AutoETS": sampled("AutoETS", tourism, 366, 20, target=20)},
    ),
    *(automatic_case("forecast, short series", count, 36) for count in (100, 1_000)),
    *(automatic_case("forecast, one long series", 1, length) for length in (100, 1_000)),
    Case(
        "forecast, hourly with three seasons",
        "26,000 steps",
        partial(automatic_hourly, 26_000),
        {"MSTL, with two seasons": Peer(partial(mstl, 26_000))},
    ),
    *(
        Case(
            "backtest of AR(29)",
            f"{origins:,} origins",
            partial(backtest, origins),
            {"AutoReg refitted": Peer(partial(refitting, origins, 10), target, scale=10)},
        )
        for origins, target in ((70, 2), (730, 30))
    ),
    *(
        Case(
            "autoregression with intervals",
            f"{length:,} steps",
            partial(explicit, length),
            {"AutoReg": Peer(partial(autoreg, length))},
        )
        for length in (300, 300_000)
    ),
    *(
        Case(
            "forecast",
            f"{count:,} × 120",
            partial(command, count),
            {"AutoETS script": Peer(partial(peer_command, count))},
            "command",
        )
        for count in (1, 30)
    ),
]
