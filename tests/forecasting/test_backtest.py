import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.tsa.ar_model import AutoReg

import conjura as cj
from conjura.core.errors import DataError
from tests.forecasting.test_explicit import ar2

NUMBERS = ["mean", "median", "lower", "upper"]
NORMAL = {"coefficients": {"mean": 0, "sd": 1}, "sigma": {"family": "half_normal", "scale": 2}}


def test_the_running_factor_gives_what_refitting_would():
    y = ar2(150)
    made = cj.backtest(y, horizon=4, origins=20, lags=3).forecasts()
    expected = [AutoReg(y[:end], 3).fit().forecast(4) for end in range(127, 147)]
    assert made["mean"].to_numpy() == pytest.approx(np.ravel(expected))
    assert list(made["actual"][-4:]) == list(y[-4:])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lags": 2},
        {"lags": [1, 4], "difference": 1, "seasonal": True},
        {"lags": 5, "prior": "lag_decay"},
        {"lags": 2, "prior": NORMAL},
    ],
)
def test_an_origin_gives_the_forecast_that_was_possible_then(options):
    y = ar2(100)
    y[[60, 95]] = np.nan
    tested = cj.backtest(y, horizon=3, origins=6, period=4, **options).forecasts()[NUMBERS][-3:]
    then = cj.outlook(y[:97], horizon=3, period=4, **options).table[NUMBERS]
    assert tested.to_numpy() == pytest.approx(then.to_numpy(), abs=0.2 if options else 0)
    if "lags" in options and options.get("prior") != NORMAL:
        assert tested.to_numpy()[0] == pytest.approx(then.to_numpy()[0])


@pytest.mark.parametrize("options", [{}, {"lags": 3}, {"lags": 3, "prior": "lag_decay"}])
def test_no_method_looks_ahead(options):
    y = np.abs(ar2(90) * 3).round()
    y[[40, 77]] = np.nan
    changed = np.append(y[:80], -100.5 * y[80:])
    one, other = (cj.backtest(z, horizon=2, origins=14, period=4, **options) for z in (y, changed))
    for method in one.summary().index:
        before = one.forecasts(method).eval("step - horizon <= 80")
        assert 0 < before.sum() < len(before)
        ours, theirs = (made.forecasts(method)[NUMBERS][before].to_numpy() for made in (one, other))
        assert ours == pytest.approx(theirs, rel=1e-12)


def test_scores_match_their_definitions():
    y = ar2(80).cumsum()
    made = cj.backtest(y, horizon=1, origins=30, lags=1, period=4)
    ends = np.arange(50, 80)
    errors = y[ends] - y[ends - 1]
    sds = np.array([np.sqrt(np.mean(np.diff(y[:end]) ** 2)) for end in ends])
    scales = [np.abs(y[4:end] - y[: end - 4]).mean() for end in ends]
    z = errors / sds
    crps = sds * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    naive = made.summary().loc["naive"]
    assert naive["mase"] == pytest.approx(np.mean(np.abs(errors) / scales))
    assert naive["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert naive["crps"] == pytest.approx(crps.mean(), rel=2e-3)
    assert naive["coverage"] == np.mean(np.abs(z) < 1.959964)
    half = made.calibration().query("method == 'naive' and abs(level - 0.5) < 1e-9")
    assert half["coverage"].item() == np.mean(np.abs(z) < 0.674490)
    assert list(made.forecasts("seasonal naive")["mean"]) == list(y[ends - 4])


def test_each_season_that_has_come_round_is_a_baseline():
    y = ar2(100)
    made = cj.backtest(y, horizon=1, origins=30, lags=1, period=[4, 20, 80])
    assert list(made.index)[2:4] == ["seasonal naive", "seasonal naive (20)"]
    assert list(made.forecasts("seasonal naive")["mean"]) == list(y[66:96])
    assert list(made.forecasts("seasonal naive (20)")["mean"]) == list(y[50:80])


def test_a_baseline_that_wins_is_named():
    y = np.tile([0, 30, 5, -20, 9], 20) + ar2(100)
    assert "A baseline wins" in cj.backtest(y, horizon=5, origins=9, lags=1, period=5).verdict


def test_too_many_origins_are_refused():
    with pytest.raises(DataError, match="room for 16 origins"):
        cj.backtest(pd.Series(ar2(20)), horizon=2, origins=17)


def test_an_origin_with_nothing_to_score_is_passed_over():
    made = cj.backtest([*ar2(20), np.nan, np.nan, 1], horizon=1, origins=1)
    assert list(made.forecasts()["step"]) == [20]


def test_a_backtest_is_its_table_of_scores():
    y = np.random.default_rng(0).normal(size=40)
    tested = cj.backtest(y, horizon=1, origins=5, lags=1)
    assert tested.loc["naive", "rmse"] == pytest.approx(np.sqrt(np.mean(np.diff(y)[-5:] ** 2)))
    assert type(tested.reset_index()) is pd.DataFrame
    assert tested.to_csv() == tested.summary().to_csv()
    assert pickle.loads(pickle.dumps(tested)).forecasts().equals(tested.forecasts())


def test_a_backtest_has_its_own_figures_and_pandas_plots():
    tested = cj.backtest(ar2(40), horizon=1, origins=5, lags=1)
    assert len(tested.plot("calibration").axes) == len(tested.plot().axes) == 2
    for axes in (tested.plot.bar(y="mase"), tested.plot(kind="barh", y="crps")):
        assert len(axes.patches) == len(tested)


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-15), (0, 1e15)])
def test_no_method_is_handicapped_by_the_units(origin, unit):
    y = 10 + np.random.default_rng(0).normal(size=60)
    plain, moved = (
        cj.backtest(one, horizon=2, origins=9, lags=2) for one in (y, origin + unit * y)
    )
    assert moved["mase"].to_numpy() == pytest.approx(plain["mase"].to_numpy(), rel=1e-4)


def test_too_many_origins_for_the_lags_are_blamed():
    with pytest.raises(cj.ConjuraError, match="first origin has only 4 steps"):
        cj.backtest(np.sin(np.arange(30) ** 2), horizon=1, origins=26, lags=3)


def test_the_baselines_of_intermittent_demand():
    y = [0, 3, 0, 0, 5, 0, 0, 0, 2, 0]
    made = cj.backtest(y, horizon=2, origins=1)
    assert made.forecasts("zero")["mean"].tolist() == [0, 0]
    assert made.forecasts("mean")["mean"].tolist() == [1, 1]
    assert made.forecasts("Croston")["mean"][0] == pytest.approx((3 + 0.2) / (2 + 0.1))
    assert not {"mean", "zero", "Croston"} & set(cj.backtest(range(30), horizon=1).index)


def test_quantile_loss_and_totals_match_their_definitions():
    y = 50 + ar2(60).cumsum()
    made, deciles = cj.backtest(y, horizon=3, origins=1, lags=1), np.arange(1, 10)[:, None] / 10
    sd = np.sqrt(np.mean(np.diff(y[:57]) ** 2))

    def loss(actual, centre, sds):
        miss = actual - centre - stats.norm.ppf(deciles) * sds
        return 2 * np.maximum(deciles * miss, (deciles - 1) * miss).mean(0).sum() / np.sum(actual)

    assert made.loc["naive", "quantile_loss"] == pytest.approx(
        loss(y[57:], y[56], sd * np.sqrt([1, 2, 3]))
    )
    total = made.totals().loc["naive"]
    assert total["rmse"] == pytest.approx(abs(y[57:].sum() - 3 * y[56]))
    assert total["quantile_loss"] == pytest.approx(loss(y[57:].sum(), 3 * y[56], sd * 14**0.5))


@pytest.mark.parametrize("lags", [None, 1])
def test_the_intervals_of_totals_hold(lags):
    walk = np.random.default_rng(0).normal(size=480).cumsum()
    made = cj.backtest(walk, horizon=4, origins=100, stride=4, lags=lags)
    assert 0.9 <= made.totals().loc["conjura", "coverage"] < 1


def test_default_origins_span_the_last_third_and_every_weekday():
    y = pd.Series(ar2(840), pd.date_range("2020", periods=840))
    made = cj.backtest(y, horizon=1, lags=1).forecasts()
    assert (made["time"] - made["origin"] == pd.Timedelta(days=1)).all()
    assert made["origin"].min() < y.index[600]
    assert made["origin"].dt.day_of_week.nunique() == 7
