import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.stattools import acf

import conjura as cj
from conjura.core.errors import ConjuraWarning, DataError, ModelError, SettingsError
from conjura.forecasting.recursion import is_stationary
from conjura.forecasting.series.autocorrelation import autocorrelations

SHORT = [10, 12, 11, 13]


def ar2(n, seed=0):
    y = np.random.default_rng(seed).normal(size=n)
    for t in range(2, n):
        y[t] += 0.5 * y[t - 1] - 0.4 * y[t - 2]
    return y


def test_lags_trend_seasons_and_regressors_match_autoreg():
    table = pd.DataFrame({"x": np.cos(np.arange(206) ** 2), "y": ar2(206) + np.arange(206) / 50})
    past, future = table[:200], table[200:]
    options = {"trend": True, "seasonal": True, "period": 4}
    fit = cj.autoregress(past, [1, 2, 7], value="y", regressors="x", **options)
    theirs = AutoReg(past["y"], [1, 2, 7], "ct", True, past[["x"]], period=4).fit()
    same = {"Intercept": "const", "lag7": "y.L7", "trend": "trend", "season3": "s(3,4)", "x": "x"}
    assert list(fit.summary()["mean"][list(same)]) == pytest.approx(
        theirs.params[list(same.values())]
    )
    expected = theirs.forecast(6, exog=future[["x"]]).to_numpy()
    assert fit.forecast(6, future=future)["mean"].to_numpy() == pytest.approx(expected, abs=0.03)


def test_a_random_walk_with_drift_has_its_closed_form():
    y = np.cumsum(0.3 + np.random.default_rng(1).normal(size=25))
    steps, n, h = np.diff(y), 24, np.arange(1, 13)
    half = stats.t.ppf(0.975, n - 1) * steps.std(ddof=1) * np.sqrt(h + h**2 / n)
    made = cj.autoregress(y, 0, difference=1).forecast(12)
    assert made["mean"].to_numpy() == pytest.approx(y[-1] + h * steps.mean())
    assert (made["upper"] - made["mean"]).to_numpy() == pytest.approx(half, rel=0.06)
    assert made["upper"][0] - made["mean"][0] == pytest.approx(half[0])


def test_seasonal_differences_are_undone():
    y = np.cumsum(ar2(120)) + np.tile([0, 9, -4, 2], 30)
    w = np.diff(y)[4:] - np.diff(y)[:-4]
    expected = list(y)
    for change in AutoReg(w, 2).fit().forecast(6):
        expected.append(change + expected[-1] + expected[-4] - expected[-5])
    made = cj.autoregress(y, 2, difference=[1, 4]).forecast(6)
    assert made["mean"][0] == pytest.approx(expected[120])
    assert made["mean"].to_numpy() == pytest.approx(expected[120:], abs=0.05)


def test_fourier_terms_recover_a_wave_of_fractional_period():
    t = np.arange(400)
    y = 3 * np.sin(2 * np.pi * t / 52.5) + ar2(400) / 100
    fit = cj.autoregress(y, 0, fourier=2, period=52.5)
    assert fit.summary()["mean"]["sin1_52.5"] == pytest.approx(3, abs=0.01)


def test_the_order_and_stationarity_of_a_known_process():
    fit = cj.autoregress(ar2(500), 6)
    orders = fit.lag_order().set_index("order")["probability"]
    assert orders.sum() == pytest.approx(1)
    assert orders[2] > 0.8
    assert fit.stationarity() == 1


@pytest.mark.filterwarnings("ignore:The posterior chance")
def test_stationarity_of_one_lag_is_an_area_under_students_t():
    y = np.cumsum(np.random.default_rng(5).normal(size=30))
    line = stats.linregress(y[:-1], y[1:])
    slope = stats.t(27, line.slope, line.stderr)
    assert cj.autoregress(y, 1).stationarity() == pytest.approx(slope.cdf(1), abs=0.02)


def test_stationarity_agrees_with_the_roots():
    slopes = np.random.default_rng(0).normal(0, 0.5, (3, 200))
    roots = [np.abs(np.roots([1, -a, -b, 0, -c])).max() < 1 for a, b, c in slopes.T]
    assert list(is_stationary(np.array([1, 2, 4]), slopes)) == roots


def test_lag_decay_shrinks_far_lags_most():
    y = ar2(60)
    free, decayed = (
        cj.autoregress(y, 8, prior=prior).summary()["sd"] for prior in (None, "lag_decay")
    )
    assert decayed["lag8"] / free["lag8"] < 0.6 < decayed["lag1"] / free["lag1"]


def test_a_constant_series_is_refused():
    with pytest.raises(ModelError, match="constant"):
        cj.autoregress([1] * 20, 1)


def test_a_short_series_says_what_it_needs():
    with pytest.raises(ModelError, match=r"2 usable rows for 3 coefficients, and needs 6 values"):
        cj.autoregress(SHORT, 2)


@pytest.mark.filterwarnings("ignore:The posterior chance")
@pytest.mark.parametrize(
    "prior",
    [
        "lag_decay",
        {"coefficients": {"mean": 0, "sd": 10}, "sigma": {"family": "half_normal", "scale": 5}},
    ],
)
def test_a_proper_prior_gives_a_short_series_finite_limits(prior):
    made = cj.autoregress(SHORT, 2, prior=prior).forecast(3)
    assert np.isfinite(made[["lower", "upper"]]).all(axis=None)
    assert (made["lower"] < made["upper"]).all()


@pytest.mark.parametrize(
    ("y", "lags"),
    [(np.random.default_rng(3).uniform(2, 6, 17), 7), (1.1 ** np.arange(40) + ar2(40) / 100, 1)],
)
def test_an_explosive_fit_is_flagged(y, lags):
    with pytest.warns(ConjuraWarning, match="not stationary"):
        fit = cj.autoregress(y, lags)
    assert fit.stationarity() < 0.8
    assert np.isfinite(fit.forecast(2000)[["lower", "upper"]]).all(axis=None)


def test_an_update_is_a_fit_to_all_the_values():
    y = ar2(80)
    updated = cj.autoregress(y[:50], 2).update(y[50:])
    pd.testing.assert_frame_equal(updated.forecast(4), cj.autoregress(y, 2).forecast(4))


def test_regressors_need_their_future():
    table = pd.DataFrame({"y": ar2(40), "x": ar2(40, 1), "kind": ["a", "b"] * 20})
    fit = cj.autoregress(table, 1, value="y", regressors=["x", "kind"])
    with pytest.raises(DataError, match="'x' has future values for 1 of the 2"):
        fit.forecast(2, future=pd.DataFrame({"x": [0.0], "kind": ["a"]}))
    with pytest.raises(DataError, match="level 'z'"):
        fit.forecast(1, future=pd.DataFrame({"x": [0.0], "kind": ["z"]}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": -1}, "lags"),
        ({"lags": [1, 1]}, "twice"),
        ({"difference": 12}, r"\[1, 12\]"),
        ({"seasonal": True}, "need a season"),
        ({"furier": 2}, "Did you mean 'fourier'"),
        ({"prior": {"coefficients": {"lag9": {"sd": 1}}}}, "lag9"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(SettingsError, match=message):
        cj.autoregress(ar2(40), **options)


def test_autocorrelations_match_statsmodels_and_pandas():
    y = ar2(50)
    assert autocorrelations(y)["autocorrelation"].to_numpy() == pytest.approx(acf(y, nlags=49))
    y[[4, 20]] = np.nan
    expected = [pd.Series(y).autocorr(lag) for lag in range(40)]
    assert list(autocorrelations(y)["correlation"][:40]) == pytest.approx(expected)


def test_values_come_in_any_everyday_form():
    y = np.random.default_rng(0).normal(size=30)
    expected = cj.autoregress(y, 2, seed=3).forecast(4)
    assert cj.autoregress(y[:, None], 2).forecast(4, seed=3).equals(expected)
    assert cj.autoregress({"y": y}, 2, value="y", seed=3).forecast(4).equals(expected)
    assert cj.autoregress(y[:-1], 2, seed=3).update(y[-1]).forecast(4).equals(expected)
    earlier = cj.outlook(y[:-2], horizon=4, lags=2, seed=3)
    assert earlier.update(list(y[-2:])).table.equals(expected)
    with pytest.raises(cj.ConjuraError, match="must be a number"):
        earlier.chance(above="high")
    with pytest.raises(cj.ConjuraError, match="between 0 and 1"):
        earlier.quantiles("median")
