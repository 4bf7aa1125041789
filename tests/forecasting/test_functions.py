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
