import pickle

import numpy as np
import pandas as pd
import pytest

import conjura as cj

TIMES = [
    pd.date_range("2020", periods=30, freq="h", tz="Europe/Berlin"),
    pd.date_range("2020-03-20", periods=30, tz="Europe/Berlin"),
    pd.bdate_range("2020", periods=30),
    pd.date_range("2020", periods=30, freq="SMS"),
    pd.period_range("2020", periods=30, freq="M"),
    pd.timedelta_range(0, periods=30, freq="min"),
    pd.date_range("2020", periods=30, freq="MS").strftime("%Y%m").astype(int),
]


@pytest.mark.parametrize("times", TIMES)
def test_every_result_can_be_pickled(times):
    table = pd.DataFrame({"t": times, "y": np.random.default_rng(0).normal(size=30)})
    ahead, fit = cj.outlook(table, "y", 3, "t"), cj.autoregress(table, 1, value="y", time="t")
    assert pickle.loads(pickle.dumps(ahead)).total().equals(ahead.total())
    assert pickle.loads(pickle.dumps(fit)).forecast(3).equals(fit.forecast(3))


def test_a_category_has_the_baseline_that_regress_gives_it():
    generator = np.random.default_rng(0)
    g = pd.Categorical(generator.choice(["low", "mid", "high"], 40), ["low", "mid", "high"])
    table = pd.DataFrame({"g": g, "y": generator.normal(size=40)})
    ours = cj.autoregress(table, 0, value="y", regressors="g")
    pd.testing.assert_frame_equal(ours.summary(), cj.regress("y ~ g", table).summary())
    assert ours.test(["g[T.mid]", "g[T.high]"]).df_terms == 2


@pytest.mark.parametrize("times", TIMES)
def test_a_saved_outlook_is_loaded_and_updated(times, tmp_path):
    table = pd.DataFrame(
        {"t": times, "y": np.random.default_rng(0).normal(size=30), "note": "private"}
    )
    ahead = cj.outlook(table[:25], "y", 3, "t", seed=4, level=0.8, bounds=(-np.inf, 9))
    ahead.save(tmp_path / "ahead.json")
    loaded = cj.load(tmp_path / "ahead.json")
    assert loaded.paths(2).equals(ahead.paths(2))
    assert loaded.update(table[25:]).table.equals(ahead.update(table[25:]).table)
    assert "note" not in loaded.collection.table


def test_a_saved_outlook_keeps_its_holidays_and_a_damaged_one_is_named(tmp_path):
    days, path = pd.date_range("2024", periods=60), tmp_path / "ahead.json"
    y = pd.Series(np.random.default_rng(0).normal(size=60) + 9 * (np.arange(60) % 13 == 9), days)
    ahead = cj.outlook(y, horizon=3, holidays=pd.date_range("2024-01-10", periods=5, freq="13D"))
    ahead.save(path)
    assert cj.load(path).table.equals(ahead.table)
    assert ahead.table["mean"][1] > 6
    path.write_text(path.read_text().replace('"rows": "', '"rows": "AAAA')[:-43] + '"}')
    with pytest.raises(cj.ConjuraError, match="damaged"):
        cj.load(path)
