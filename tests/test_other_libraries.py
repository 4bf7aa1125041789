"""Tables from Polars and Arrow, and draws for ArviZ."""

import datetime
import inspect
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import conjura as cj
from conjura.core.arrow import as_pandas
from tests.test_public import FUNCTIONS, METHODS

ROWS = 48
_random = np.random.default_rng(0)
_x = _random.normal(size=ROWS)
COLUMNS = {
    "day": [datetime.date(2020, 1, 1) + datetime.timedelta(days) for days in range(ROWS)],
    "g": ["b", "a/c"] * (ROWS // 2),
    "x": _x.tolist(),
    "y": (5 + _x + _random.normal(size=ROWS)).tolist(),
    "k": [None if row % 9 == 0 else row % 7 for row in range(ROWS)],
}
FRAME = pd.DataFrame(COLUMNS).astype({"day": "datetime64[ms]"})


def gaussian(table):
    both = table[["y", "x"]] if isinstance(table, pd.DataFrame) else table.select(["y", "x"])
    fitted = cj.probability.Gaussian.fit(both).marginal(["x", "y"])
    return pd.DataFrame(fitted.logpdf(both))


USES = {
    "describe": lambda table: cj.describe(table, by="g"),
    "regress": lambda table: cj.regress("y ~ x + g", table).summary(),
    "predict": lambda table: cj.regress("y ~ x + g", FRAME).predict(table),
    "update": lambda table: cj.regress("y ~ x", FRAME, errors="iid").update(table).summary(),
    "forecast": lambda table: cj.forecast(table, time="day", value="y", horizon=2),
    "impute": lambda table: cj.impute(table, m=1, ignore=["day"]).completed[0],
    "classify": lambda table: cj.classify(table, "g", predictors=["x"]).predict_proba(table),
    "gaussian": gaussian,
}


@pytest.fixture(params=["arrow", "polars"])
def table(request):
    make = pa.table if request.param == "arrow" else pytest.importorskip("polars").DataFrame
    return make(COLUMNS)


@pytest.mark.parametrize("use", USES)
def test_another_librarys_table_gives_the_same_result(table, use):
    pd.testing.assert_frame_equal(USES[use](table), USES[use](FRAME))


def test_every_public_function_that_takes_a_table_converts_it():
    takers = {
        name: function
        for name, function in (FUNCTIONS | METHODS).items()
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name == "table" or re.search(r"^[^[]*DataFrame", str(parameter.annotation))
    }
    assert len(takers) > 15
    assert [name for name, one in takers.items() if not hasattr(one, "__wrapped__")] == []


def test_each_kind_of_column_keeps_its_meaning():
    pl = pytest.importorskip("polars")
    frame = as_pandas(
        pl.DataFrame(
            {
                "price": [Decimal("0.30"), None, Decimal("19.99")],
                "flag": [True, None, False],
                "whole": [True, True, False],
                "label": pl.Series(["z", None, "a"], dtype=pl.Categorical),
                "grade": pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "mid", "high"])),
            }
        )
    )
    assert frame["price"].dropna().tolist() == [0.3, 19.99]
    assert (frame["flag"].dtype, frame["whole"].dtype) == ("boolean", bool)
    assert frame["label"].cat.categories.tolist() == ["a", "z"]
    assert frame["grade"].cat.categories.tolist() == ["low", "mid", "high"]
    assert frame.iloc[1].isna().tolist() == [True, True, False, True, True]


def test_a_baseline_chosen_in_pandas_survives_arrow():
    frame = pd.DataFrame({"arm": pd.Categorical(["drug", "placebo"], ["placebo", "drug"])})
    pd.testing.assert_frame_equal(as_pandas(pa.table(frame)), frame)


def test_a_warning_names_the_users_line():
    classifier = cj.probability.NaiveBayes().fit(FRAME[["g"]], FRAME["x"] > 0)
    with pytest.warns(cj.ConjuraWarning) as caught:
        classifier.predict(pa.table({"g": ["new"]}))
    assert caught[0].filename == __file__


def test_arviz_summarises_the_draws_whatever_the_terms_are_called():
    arviz = pytest.importorskip("arviz")
    fit = cj.regress("y ~ I(x / 2) + draw", FRAME.assign(draw=np.arange(ROWS)))
    exported = fit.to_arviz()
    assert dict(exported.posterior.sizes) == {"chain": 4, "draw": 1000}
    means = arviz.summary(exported, kind="stats")["mean"].astype(float)
    assert means.tolist() == pytest.approx(fit.summary()["mean"].tolist(), abs=0.05)
