import numpy as np
import pandas as pd

from conjura.display.certainty import with_interval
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


def test_digits_follow_each_rows_uncertainty():
    frame = pd.DataFrame(
        [
            ("slope", 0.85587, 0.02031, 0.81590, 0.89588, 1.00041),
            ("price", 123_456.7, 11_000.1, 101_234.5, 145_678.9, 1.0123),
            ("ratio", 1.03, 9.12, 0.0004, 45.04, 1.0),
        ],
        columns=["term", "mean", "sd", "lower", "upper", "rhat"],
    )
    shown = preview(Table(frame, ""), level=0.9)
    assert shown.header == ["term", "mean", "sd", "lower 90%", "upper 90%", "R-hat"]
    assert shown.rows == [
        ["slope", "0.856", "0.020", "0.816", "0.896", "1.000"],
        ["price", "123,000", "11,000", "101,000", "146,000", "1.012"],
        ["ratio", "1.0", "9.1", "0.0004", "45.0", "1.000"],
    ]
    assert with_interval(*frame.iloc[0, [1, 3, 4]], 0.9, "kg") == (
        "0.856 kg (90% interval 0.816 to 0.896)"
    )


def test_labels_reach_headings_and_terms():
    frame = pd.DataFrame({"term": ["age", "log(pay)"], "age": [30, 40], "day_off": [1, 2]})
    labels = {"age": "Age (years)", "pay": "Pay (€)", "a": "Not in the table"}
    shown = preview(Table(frame, ""), labels, data_columns=["age", "pay", "day_off"])
    assert shown.header == ["term", "Age (years)", "day_off"]
    assert [row[0] for row in shown.rows] == ["Age (years)", "log(pay)"]
    assert shown.key == {"pay": "Pay (€)"}


def test_a_column_of_the_data_is_not_taken_for_a_statistic():
    frame = pd.DataFrame({"level": [12.34], "probability": [0.99999]})
    assert preview(Table(frame, ""), data_columns=["level"]).rows == [["12.34", "over 99.9%"]]
