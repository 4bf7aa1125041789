import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import conjura as cj
from conjura.core.errors import ConjuraWarning, DataError, LimitError, SettingsError
from conjura.forecasting.filters import Filters

NUMBERS = ["mean", "median", "lower", "upper"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def panel(rows):
    keys = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    return pd.DataFrame({"key": keys, "y": np.concatenate(rows)})


def test_a_filter_whitens_exactly_as_the_cholesky_factor_of_its_covariance():
    x, b = noise(30), 0.8
    column = np.zeros(26)
    column[[0, 4]] = 1 + b**2, -b
    root = linalg.cholesky(linalg.toeplitz(column), lower=True)
    filtered = Filters((4,), np.array([[1.0]]), np.array([[b]])).apply(x, 1)
    assert filtered.values[0, 4:] == pytest.approx(linalg.solve(root, x[4:] - x[:-4]))
    assert filtered.log_variance[0, 4:] == pytest.approx(2 * np.log(root.diagonal()))


def test_undoing_a_filter_recovers_a_change_ahead():
    filters = Filters((1, 3), np.array([[0.9, 1.0]]), np.array([[0.5, 1.0]]))
    x, change = noise(20), noise(8, seed=1)
    before, after = filters.apply(x, 8), filters.apply(x + np.pad(change, (12, 0)), 8)
    moved = (after.values - before.values)[:, None, -8:]
    assert filters.undo(before, np.array([0]), moved)[0, 0] == pytest.approx(change)


@pytest.mark.parametrize("lags", [None, 2])
def test_a_series_gets_the_same_bits_alone_as_in_any_batch(lags):
    rows = [50 + np.tile(5 * noise(12, seed=i), 4) + noise(48, seed=i).cumsum() for i in range(9)]
    rows[1][7], rows[2], rows[3] = np.nan, rows[2] - 50, np.maximum(rows[3] - 50, 0).round()
    table = panel([*rows, rows[0][:30]])
    options = {"value": "y", "horizon": 14, "by": "key", "period": 12, "lags": lags}
    whole = cj.outlook(table, **options)
    for keys in ([0], [1], [2], [3], [9], [8, 4, 3]):
        part = cj.outlook(table[table["key"].isin(keys)], **options)
        for ask in (lambda made: made.table, lambda made: made.paths(3)):
            expected = ask(whole)[lambda rows, keys=keys: rows["key"].isin(keys)]
            assert np.array_equal(ask(part), expected)


def test_a_constant_is_carried_on_with_a_flag():
    with pytest.warns(ConjuraWarning, match="constant"):
        made = cj.forecast([1] * 20, horizon=3)
    assert (made[NUMBERS] == 1).all(axis=None)


@pytest.mark.parametrize(
    ("whole", "period"),
    [
        (np.arange(36.0, 0, -1) - 3.5, None),
        (np.tile([1, 5, 2, 8], 9) + np.arange(36), 4),
        (1.1 ** np.arange(36), None),
    ],
)
def test_an_exact_pattern_is_continued(whole, period):
    made = cj.forecast(whole[:30], horizon=6, period=period)
    assert made["median"].to_numpy() == pytest.approx(whole[30:], rel=1e-3)


@pytest.mark.parametrize("n", [2, 3, 5, 8, 13, 20, 63, 80])
@pytest.mark.parametrize("period", [2, 12, 52, [4, 12], 365.25])
def test_a_period_only_offers_a_season(n, period):
    made = cj.forecast(10 + noise(n), horizon=15, period=period)
    assert np.isfinite(made[NUMBERS]).all(axis=None)
    assert ((made["lower"] < 10) & (made["upper"] > 10)).mean() > 0.6


@pytest.mark.parametrize(("periods", "n"), [([24, 168], 900), ([7, 365.25], 1200)])
def test_two_seasons_at_once(periods, n):
    t, (short, long) = np.arange(n + 60), periods
    signal = 20 + 3 * noise(short)[t % short] + 6 * np.sin(2 * np.pi * t / long)
    made = cj.forecast((signal + noise(n + 60) / 2)[:n], horizon=60, period=periods)
    assert np.abs(made["median"] - signal[n:]).mean() < 0.3


def test_blanks_spoil_no_season():
    signal = np.tile(30 + 8 * noise(12), 11)
    y = (signal + noise(132) / 3)[:120]
    y[[0, 17, 50, 51, 52, 108, 117, 119]] = np.nan
    made = cj.outlook(y, horizon=12, period=12).table
    assert made["step"][0] == 121
    assert np.abs(made["median"] - signal[120:]).max() < 1


def test_a_regressor_is_used():
    x = noise(105, seed=2)
    table = pd.DataFrame({"x": x, "y": 4 * x + noise(105).cumsum() / 10})
    made = cj.forecast(table[:100], "y", 5, regressors="x", future=table[100:])
    assert made["median"].to_numpy() == pytest.approx(table["y"][100:], abs=0.6)


def test_units_do_not_matter():
    y = 5 + noise(60).cumsum() / 5
    plain = cj.forecast(y, horizon=5)[NUMBERS].to_numpy()
    for unit in (1e-100, 1e100):
        assert cj.forecast(y * unit, horizon=5)[NUMBERS].to_numpy() / unit == pytest.approx(plain)


def test_intervals_of_steps_and_of_totals_hold_for_random_walks():
    walks = 100 + noise(300, 70).cumsum(axis=1)
    made = cj.outlook(panel(walks[:, :60]), "y", 10, by="key")
    for table, actual in (
        (made.table, walks[:, 60:].ravel()),
        (made.total(), walks[:, 60:].sum(1)),
    ):
        assert 0.91 < ((table["lower"] < actual) & (actual < table["upper"])).mean() < 0.98


@pytest.mark.parametrize("rate", [0.1, 0.6, 3])
def test_counts_are_never_negative_and_keep_their_mean(rate):
    counts = np.random.default_rng(0).poisson(rate, (60, 80))
    made = cj.outlook(panel(counts), "y", 6, by="key")
    assert made.table["lower"].min() >= 0
    assert made.paths(20).min(axis=None) >= 0
    assert made.table["mean"].mean() == pytest.approx(rate, rel=0.2)


def test_declared_bounds_hold():
    y = np.minimum(80 + np.arange(30) * 0.7 + noise(30), 99.9)
    assert cj.forecast(y, horizon=20, bounds=(0, 100))["upper"].max() == 100
    assert cj.forecast([5, 3, 4, 2, 1, 2, 0], horizon=9, bounds=(-np.inf, None))["lower"].min() < 0
    with pytest.raises(DataError, match="outside the bounds"):
        cj.forecast(y, horizon=2, bounds=(0, 90))


@pytest.mark.parametrize("lags", [None, 2])
def test_paths_quantiles_totals_and_chances_agree(lags):
    made = cj.outlook(50 + noise(80).cumsum(), horizon=6, lags=lags)
    paths, tenth = made.paths(20_000).to_numpy()[:, 1:], made.quantiles([0.1, 0.5])
    assert list(tenth["q0.5"]) == list(made.table["median"])
    assert (paths < tenth[["q0.1"]].to_numpy()).mean(axis=1) == pytest.approx(0.1, abs=0.015)
    chance = made.chance(below=tenth["q0.1"][5])
    assert chance["chance"][5] == pytest.approx(0.1, abs=0.02)
    assert chance["chance_by_then"][5] > chance["chance"][5]
    middle = made.total((2, 4), above=np.median(paths[1:4].sum(axis=0))).iloc[0]
    assert (middle["first"], middle["last"]) == (82, 84)
    assert middle["mean"] == pytest.approx(made.table["mean"][1:4].sum())
    assert middle["chance"] == pytest.approx(0.5, abs=0.03)
    assert list(made.total(4)["last"]) == [84, 86]


def test_an_update_replaces_the_rows_that_held_the_future():
    table = pd.DataFrame({"t": range(50), "x": noise(50), "y": noise(50, seed=1)})
    for time in ("t", None):
        options = {"value": "y", "horizon": 3, "time": time, "regressors": "x"}
        earlier = cj.outlook(table[:40], future=table[40:43], **options)
        updated = earlier.update(table[40:45], future=table[45:])
        expected = cj.forecast(table[:45], future=table[45:], **options)
        pd.testing.assert_frame_equal(updated.table, expected)


def test_a_series_that_fails_is_named_and_the_rest_are_delivered():
    table = panel([noise(20), [np.nan] * 3, [1.0], [1, np.inf, 2], noise(20)])
    with pytest.warns(ConjuraWarning, match="no forecast: '1', '2' and '3'"):
        made = cj.forecast(table, "y", 2, by="key")
    assert list(made["key"]) == [0, 0, 4, 4]
    assert "row 26" in made.attrs["failures"]["3"]
    with pytest.raises(DataError, match="Every series failed"):
        cj.forecast(table[20:24], "y", 2, by="key")


@pytest.mark.parametrize(
    "dtype", ["Int64", "float32", "uint8", "int64[pyarrow]", "category", object]
)
def test_everyday_dtypes_and_indexes(dtype):
    table = pd.DataFrame({"k": 7, "t": range(8), "y": [3, 1, 4, 1, 5, 9, 2, 6]})
    odd = table.astype(dtype).set_axis(pd.Index(["a"] * 8, name="k"))
    made, expected = (cj.forecast(one, "y", 2, "t", "k") for one in (odd, table))
    assert np.array_equal(made[["t", *NUMBERS]], expected[["t", *NUMBERS]])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"horizon": 0}, SettingsError, "horizon"),
        ({"horizon": 10**9}, LimitError, "limit"),
        ({"value": "Y"}, DataError, "Did you mean 'y'"),
        ({"value": "word"}, DataError, "must hold numbers"),
        ({"period": 0}, SettingsError, "period"),
        ({"level": 95}, SettingsError, "level"),
        ({"trend": True}, SettingsError, "give lags"),
    ],
)
def test_bad_requests_are_named(options, error, message):
    table = pd.DataFrame({"y": noise(9), "word": "a"})
    with pytest.raises(error, match=message):
        cj.forecast(table, **{"value": "y", "horizon": 2, **options})


def test_a_forecast_that_leans_on_an_odd_last_value_says_so():
    y = 100 + np.random.default_rng(0).normal(size=40)
    assert not cj.outlook(y, horizon=2).warnings
    assert not cj.outlook(1.5 ** np.arange(20), horizon=2).warnings
    with pytest.warns(cj.ConjuraWarning, match="last value jumps"):
        cj.forecast(np.append(y, 0), horizon=2)


def test_a_closing_run_of_rare_zeros_is_a_warning():
    y = np.random.default_rng(0).poisson(30, 60)
    with pytest.warns(cj.ConjuraWarning, match="all zero"):
        cj.forecast(np.append(y, [9, 0, 0, 0]), horizon=2)
    assert not cj.outlook(np.append(y * (y > 30), [0, 0, 0]), horizon=2).warnings


@pytest.mark.parametrize(("key", "hint"), [("horizn", "mean 'horizon'"), ("total", "outlook")])
def test_an_unknown_argument_gets_a_hint(key, hint):
    with pytest.raises(cj.ConjuraError, match=hint):
        cj.forecast([1, 2, 3], **{key: 2})


def test_blocks_of_steps_add_up_to_the_whole(monkeypatch):
    y = np.random.default_rng(0).normal(size=100).cumsum()
    whole = cj.forecast(y, horizon=3, period=4).to_numpy()
    monkeypatch.setattr("conjura.forecasting.automatic.averaging._BLOCK_STEPS", 3)
    assert cj.forecast(y, horizon=3, period=4).to_numpy() == pytest.approx(whole, rel=1e-9)


def coverage(made, actual):
    return ((made["lower"] <= np.ravel(actual)) & (np.ravel(actual) <= made["upper"])).mean()


def test_intervals_widen_at_the_phase_whose_shocks_are_large():
    """Fails without `spread.by_phase`, as the models have one σ for every phase."""
    y = noise(100, 121) * np.where(np.arange(121) % 6 == 0, 6, 1)
    assert coverage(cj.forecast(panel(y[:, :120]), "y", 1, by="key", period=6), y[:, -1]) > 0.75


def test_intervals_are_wider_after_rough_steps_than_after_calm_ones():
    """Fails without `spread.correction`: both sets have the same shocks, in another order."""
    shocks = noise(30, 100) * np.where(np.arange(100) < 92, 1, 3)
    earlier = np.hstack([shocks[:, :80], np.roll(shocks[:, 80:], 8, axis=1)])
    rough, calm = (
        cj.outlook(panel(x.cumsum(1)), "y", 1, by="key").table for x in (shocks, earlier)
    )
    assert (rough.eval("upper - lower") / calm.eval("upper - lower")).median() > 1.2


def test_the_forecast_of_noise_carries_the_doubt_about_its_mean():
    """Fails without the coefficients' variance, which is 1 / (n + 1) of the next value's."""
    made = cj.outlook(panel(noise(20, 40)), "y", 1, by="key")
    assert min(one.distribution.lasting[0] for one in made.results) > 0.7 / 41


def test_intervals_carry_the_doubt_about_coefficients():
    """Far outside a regressor's past range, the error is nearly all in its slope."""
    x = np.column_stack([noise(100, 40, seed=1), np.full(100, 40)])
    y = 2 * x + noise(100, 41)
    table = panel(np.where(np.arange(41) < 40, y, np.nan)).assign(x=x.ravel())
    assert coverage(cj.forecast(table, "y", 1, by="key", regressors="x"), y[:, -1]) > 0.88


def test_long_daily_series_get_the_same_bits_in_any_batch_and_on_any_threads(monkeypatch):
    rows = 50 + noise(3, 520).cumsum(axis=1) / 3 + np.tile(noise(7), 75)[:520]
    rows[1, 400], rows[2] = 500, np.rint(noise(520) ** 2)
    table = panel(rows).assign(day=np.tile(pd.date_range("2020", periods=520), 3))
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 3)
    whole = cj.outlook(table, "y", 9, "day", "key").table
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 1)
    alone = [cj.outlook(one, "y", 9, "day", "key").table for _, one in table.groupby("key")]
    assert pd.concat(alone, ignore_index=True).equals(whole)


def test_short_trending_series_are_covered():
    """Their slope wanders, which few values hide."""
    y = 200 + (3 + noise(300, 20).cumsum(axis=1) / 3 + noise(300, 20, seed=1)).cumsum(axis=1)
    assert coverage(cj.forecast(panel(y[:, :14]), "y", 6, by="key"), y[:, 14:]) > 0.9
