import numpy as np
import pandas as pd

from conjura.display.digits import number
from conjura.study.findings import Table
from conjura.study.preview import preview
from tests.forecasting.test_study import findings


def test_a_long_horizon_is_shown_to_its_end_with_every_baseline():
    months = pd.date_range("2000", periods=150, freq="MS")
    table = pd.DataFrame({"month": months, "units": np.random.default_rng(0).poisson(40, 150)})
    found = findings(table, horizon=40, lags=1, backtest=2, above=45)
    assert "The chance of at least one value above 45 is" in found.answer
    methods = set(found.tables["backtest"].frame["method"])
    for name in ("backtest_by_horizon", "calibration"):
        assert {row[0] for row in preview(found.tables[name]).rows} == methods
    assert preview(found.tables["backtest_by_horizon"]).rows[-1][1] == "40"
    shown = preview(found.tables["forecast"])
    assert (shown.rows[-1][0], len(shown.rows), shown.row_count) == ("2015-10-01", 13, 40)


def test_one_wide_row_is_turned_on_its_side():
    shown = preview(Table(pd.DataFrame([{f"c{place}": place for place in range(12)}]), ""))
    assert shown.rows[-1] == ["c11", "11"]


def test_exact_numbers_get_no_idle_zeros():
    frame = pd.DataFrame({"grid": [0.05, 0.1, 0.1 + 0.2], "estimate": [0.5, 1 / 3, 2]})
    rows = preview(Table(frame, "")).rows
    assert rows == [["0.05", "0.5000"], ["0.10", "0.3333"], ["0.30", "2"]]
    assert [number(x) for x in (314.0, -0.0, 314.00001, 2e4)] == ["314", "0", "314.0", "20,000"]
