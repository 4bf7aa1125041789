import json

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from tests.benchmarks import accuracy_forecasting as accuracy
from tests.forecasting.test_study import findings


def close(expected):
    return pytest.approx(expected, rel=1e-6)


@pytest.fixture(scope="module")
def computed(shared):
    melbourne = json.loads((shared / "thesis/computed.json").read_text())["melbourne"]
    return melbourne["ar3"]["values"], melbourne["ar29"]["values"]


@pytest.fixture(scope="module")
def temperatures(shared):
    return cj.read_table(shared / "data/daily-min-temperatures.csv")


@pytest.fixture(scope="module")
def tables(temperatures):
    thesis = {"gaps": "ignore", "lags": 3, "holdout": 7, "skip": 1, "baseline_lags": 29}
    found = findings(temperatures, time="Date", value="Temp", autocorrelation=31, **thesis)
    return {name: table.frame for name, table in found.tables.items()}


def test_the_bayesian_ar3(tables, computed):
    expected, posterior, holdout = computed[0], tables["posterior"], tables["holdout"]
    rows = [*expected["coefficients"].values(), expected["sigma"]]
    summary = np.array([[row["mean"], row["sd"], *row["interval95"]] for row in rows])
    assert posterior[["mean", "sd", "lower", "upper"]].to_numpy() == close(summary)
    assert list(holdout["mean"]) == close(expected["walk_forward_predictions"])
    for table in (holdout, tables["forecast"]):
        assert [table["lower"][0], table["upper"][0]] == close(expected["next_day"]["interval95"])
    assert list(tables["forecast"]["mean"]) == pytest.approx(
        expected["static_predictions"][:3], abs=0.01
    )
    errors = tables["holdout_scores"].set_index("method")["mse"]
    assert errors["bayesian_static"] == close(expected["static_mse"])


def test_the_baselines(tables, computed):
    expected, errors = computed[1], tables["holdout_scores"].set_index("method")["mse"]
    assert list(tables["baseline"]["estimate"]) == close(expected["coefficients"])
    assert tables["autocorrelation"]["correlation"][1] == close(expected["lag1_correlation"])
    assert errors["persistence"] == close(expected["persistence_mse"])
    for kind in ("static", "walk_forward"):
        assert list(tables["baseline_holdout"][kind]) == close(expected[f"{kind}_predictions"])
        assert errors[f"autoreg_{kind}"] == close(expected[f"{kind}_mse"])


def test_a_yearly_season_scores_as_the_thesis_notes_say(temperatures):
    tested = cj.backtest(temperatures, "Temp", 7, 730, "Date", lags=3, fourier=2)
    crps = tested.by_horizon().query("method == 'conjura'")["crps"]
    assert [crps[0], crps[6]] == pytest.approx([1.218, 1.429], abs=0.01)


def test_the_scorer_reproduces_the_seasonal_naive(shared):
    train, test = accuracy.read(shared, "tourism_quarterly")
    repeated = np.concatenate([np.tile(rows["y"][-4:], 2) for _, rows in train.groupby("series")])
    made = pd.DataFrame({"median": repeated, "lower": repeated, "upper": repeated})
    assert accuracy.scores(made, train, test, 4)["mase"] == pytest.approx(1.6990, abs=5e-5)


def test_the_automatic_forecast_beats_the_published_autoets(shared):
    assert accuracy.competition(shared, "tourism_quarterly")["mase"] < 1.5989


def test_tomorrows_bicycles(shared):
    bikes = cj.read_table(shared / "cases/messy/seoul_bike_cp1252.csv")
    asked = {"time": ["Date", "Hour"], "value": "Rented Bike Count", "horizon": 24}
    found = findings(bikes, **asked, total=True, backtest={"origins": 4, "stride": 24})
    forecast, total = found.tables["forecast"].frame, found.tables["total"].frame
    assert list(forecast["time"]) == list(pd.date_range("2018-01-30", periods=24, freq="h"))
    assert forecast["median"].idxmax() in (8, 18)
    assert forecast["lower"].sum() < total["lower"][0] < total["upper"][0] < forecast["upper"].sum()


def test_trading_days_skip_weekends_and_count_holidays(shared):
    index = cj.read_table(shared / "cases/messy/vnindex_bom_newest_first.csv")
    made = cj.outlook(index, "Lần cuối", 5, "Ngày")
    assert list(made.table["Ngày"]) == list(pd.bdate_range("2025-01-01", periods=5))
    assert made.facts["n_holes"][0] == len(pd.bdate_range("2019-01-02", "2024-12-31")) - 1500
    assert made.table["median"][0] == pytest.approx(1266.78, rel=0.005)
