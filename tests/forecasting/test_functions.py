import doctest
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.forecasting import functions
from conjura.forecasting.settings import Forecasting

TIMES = [
    pd.date_range("2020", periods=30, freq="h", tz="Europe/Berlin"),
    pd.date_range("2020-03-20", periods=30, tz="Europe/Berlin"),
    pd.bdate_range("2020", periods=30),
    pd.date_range("2020", periods=30, freq="SMS"),
    pd.period_range("2020", periods=30, freq="M"),
    pd.timedelta_range(0, periods=30, freq="min"),
    pd.date_range("2020", periods=30, freq="MS").strftime("%Y%m").astype(int),
]


@pytest.mark.parametrize("function", [cj.forecast, cj.outlook, cj.backtest, cj.autoregress])
def test_a_signature_has_every_setting_with_its_default_and_its_help(function):
    parameters = inspect.signature(function).parameters
    of_panels = {"by", "hierarchy", "holidays"} if function is cj.autoregress else set()
    assert set(Forecasting.model_fields) - set(parameters) == of_panels & {
        *Forecasting.model_fields
    }
    defaults = {
        key: parameters[key].default for key in parameters if key in Forecasting.model_fields
    }
    assert Forecasting(**defaults | {"value": "y", "lags": None}) == Forecasting(value="y")
    section = inspect.getdoc(function).split("----------\n")[1].split("\n\n")[0]
    described = [line.split(", ") for line in section.splitlines() if not line.startswith(" ")]
    assert {name for names in described for name in names} == set(parameters)


def test_the_examples_run():
    assert doctest.testmod(functions) == (0, 11)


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
