import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.errors import ConjuraWarning, DataError

BERLIN = "Europe/Berlin"


def wobble(n):
    return 10 + np.random.default_rng(n).normal(size=n)


def look(times, horizon=3, **options):
    table = pd.DataFrame({"t": times, "y": wobble(len(times))})
    return cj.outlook(table, "y", horizon, "t", **options)


@pytest.mark.parametrize(
    ("step", "seasons"),
    [
        ("15min", "96, 672"),
        ("h", "24, 168, 8766"),
        ("bh", "8, 40, 2087.14"),
        ("D", "7, 365.25"),
        ("B", "5, 260.89"),
        ("W-WED", "52.18"),
        ("4W", "13.04"),
        ("MS", "12"),
        ("ME", "12"),
        ("BMS", "12"),
        ("BME", "12"),
        ("QS", "4"),
        ("QE-NOV", "4"),
        ("YS", ""),
        ("YE", ""),
    ],
)
@pytest.mark.parametrize("zone", [None, BERLIN])
def test_the_future_goes_on_as_pandas_would(step, seasons, zone):
    times = pd.date_range("2024-02-29", periods=60, freq=step, tz=zone)
    made = look(times[:45], 15)
    assert list(made.table["t"]) == list(times[45:])
    assert made.facts["n_holes"][0] == 0
    assert made.facts["periods_offered"].fillna("")[0] == seasons


@pytest.mark.parametrize(
    ("times", "following"),
    [
        ([1997, 1998, 1999], 2000),
        ([10, 20, 40], 50),
        ([202310, 202311, 202312], 202401),
        ([20240227, 20240228, 20240229], 20240301),
        ([1990.0, 1990.25, 1990.5, 1990.75], 1991.0),
        (["2023-10", "2023-11", "2023-12"], pd.Timestamp("2024-01-01")),
        (pd.period_range("2020Q2", periods=3, freq="Q"), pd.Period("2021Q1")),
        (pd.to_timedelta([0, 2, 4], unit="h"), pd.Timedelta("6h")),
        (pd.to_datetime(["2023-11-30", "2023-12-30", "2024-01-30"]), pd.Timestamp("2024-02-29")),
    ],
)
def test_times_come_back_as_they_were_written(times, following):
    assert look(times).table["t"][0] == following


def test_a_holiday_that_moves_the_last_weekly_reading_moves_no_forecast():
    times = [*pd.date_range("2024-01-05", periods=12, freq="W-FRI"), pd.Timestamp("2024-03-28")]
    made = look(times)
    assert made.table["t"][0] == pd.Timestamp("2024-04-05")
    assert "rounded to whole steps" in made.warnings[0]


def test_twice_a_month_keeps_pace_with_the_calendar():
    made = look(pd.date_range("2020-01-01", periods=49, freq="SMS"), 24)
    assert abs(made.table["t"].iloc[-1] - pd.Timestamp("2023-01-01")) <= pd.Timedelta("2D")


@pytest.mark.parametrize(
    ("columns", "following"),
    [
        ({"day": pd.to_datetime(["2024-01-01"] * 3), "hour": [21, 22, 23]}, "2024-01-02"),
        (
            {"day": ["2024-01-01"] * 3, "at": ["11:00 AM", "11:30 AM", "12:00 PM"]},
            "2024-01-01 12:30",
        ),
        ({"year": [2023, 2023, 2024], "month": [11, 12, 1]}, "2024-02-01"),
        ({"year": [2023, 2023, 2024], "month": ["Nov", "December", "jan"]}, "2024-02-01"),
        ({"year": [2023, 2023, 2024], "quarter": [3, 4, 1]}, "2024-04-01"),
        ({"year": [2024] * 3, "month": [2] * 3, "day": [27, 28, 29]}, "2024-03-01"),
    ],
)
def test_several_columns_make_one_time(columns, following):
    table = pd.DataFrame({**columns, "y": wobble(3)})
    assert cj.forecast(table, "y", 1, list(columns))["time"][0] == pd.Timestamp(following)


def test_month_numbers_that_come_round_again_ask_for_the_year():
    with pytest.raises(DataError, match=r"time 1 occurs more than once.*a year"):
        look([*range(1, 13)] * 2)


def test_a_hole_and_a_blank_are_the_same_missing_value():
    days = pd.date_range("2024-01-01", periods=5)
    blank = pd.DataFrame({"day": days, "y": [3.5, 4.5, None, 6.0, 5.5]})
    with pytest.warns(ConjuraWarning, match="1 blank"):
        with_blank = cj.forecast(blank, "y", 2, "day")
    with pytest.warns(ConjuraWarning, match="1 time with no row"):
        with_hole = cj.forecast(blank.dropna(), "y", 2, "day")
    pd.testing.assert_frame_equal(with_hole, with_blank)
    assert with_hole["day"][0] == pd.Timestamp("2024-01-06")


def test_the_value_before_a_hole_is_never_the_lag_of_the_one_after():
    series = pd.Series(wobble(30), pd.date_range("2024-01-01", periods=30))
    with pytest.warns(ConjuraWarning):
        fit = cj.autoregress(series.drop(series.index[2]), lags=1)
    pairs = np.delete(np.column_stack([series[:-1], series[1:]]), [1, 2], axis=0)
    assert fit.summary()["mean"]["lag1"] == pytest.approx(np.polyfit(*pairs.T, 1)[0])


def test_gaps_can_be_ignored_or_zero():
    table = pd.DataFrame({"t": [1, 2, 3, 6, 7, 8], "y": [3, 1, 4, 1, 5, 9]})
    for gaps, values in {"ignore": table["y"], "zero": [3, 1, 4, 0, 0, 1, 5, 9]}.items():
        made = cj.forecast(table, "y", 2, "t", gaps=gaps)
        assert list(made["t"]) == [9, 10]
        assert list(made["upper"]) == list(cj.forecast(values, horizon=2)["upper"])


def test_repeated_years_are_named():
    with pytest.raises(DataError, match="2000 occurs more than once"):
        look([2000, 2001, 2002] * 2)


def test_newest_first_is_sorted_or_else_refused():
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=30), "y": wobble(30)})
    pd.testing.assert_frame_equal(
        cj.forecast(table[::-1], "y", 3, "day"), cj.forecast(table, "y", 3, "day")
    )
    with pytest.raises(DataError, match="runs backwards"):
        cj.forecast(table[::-1], "y", 3)


def test_a_change_of_the_clocks_is_one_step():
    made = look(["2024-03-31 00:00+01:00", "2024-03-31 01:00+01:00", "2024-03-31 03:00+02:00"], 5)
    assert made.facts["n_holes"][0] == 0
    assert list(made.table["t"]) == list(
        pd.date_range("2024-03-31 04:00+02:00", periods=5, freq="h")
    )
    for start in ("2024-03-30 20:00", "2024-10-26 20:00"):
        times = pd.date_range(start, periods=30, freq="h", tz=BERLIN)
        assert list(look(times[:12], 18).table["t"]) == list(times[12:])


def test_an_hour_that_comes_twice_with_no_offset_is_named():
    with pytest.raises(DataError, match="2024-10-27 02:00"):
        look(["2024-10-27 01:00", "2024-10-27 02:00", "2024-10-27 02:00", "2024-10-27 03:00"])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([0, 7, 11, 18, 25], "not evenly spaced"),
        ([1, 2, 3, 4, 10**9], "holes"),
        (["01/02/2024", "02/02/2024"], "'01/02/2024'"),
        ([1, 2, None, 4], "Row 3"),
    ],
)
def test_times_that_make_no_grid_are_refused(times, message):
    with pytest.raises(DataError, match=message):
        look(times)


@pytest.mark.parametrize("step", ["SMS", "SME"])
def test_twice_a_month_keeps_its_days(step):
    dates = pd.date_range("2020-01-01", periods=32, freq=step)
    ahead = look(dates[:26], 6)
    assert ahead.table["t"].tolist() == dates[26:].tolist()
    assert not ahead.warnings


@pytest.mark.parametrize(
    ("codes", "following"),
    [
        ([*range(202240, 202253), *range(202301, 202353)], [202401, 202402]),
        ([*range(202040, 202053)], [202053, 202101]),
        ([20223, 20224, 20231, 20232, 20233, 20234], [20241, 20242]),
        ([2024013022, 2024013023, *range(2024013100, 2024013124)], [2024020100, 2024020101]),
        ([202401312330, 202401312340, 202401312350], [202402010000, 202402010010]),
        ([20001, 20002, 20003, 20004], [20005, 20006]),
    ],
)
def test_digits_that_spell_weeks_quarters_or_hours_run_on_without_holes(codes, following):
    ahead = look(codes, 2)
    assert ahead.table["t"].tolist() == following
    assert ahead.facts["n_holes"].item() == 0


def test_weeks_that_are_not_iso_are_refused():
    with pytest.raises(DataError, match="not ISO weeks"):
        look([202151, 202152, 202153, 202201])


@pytest.mark.parametrize("labels", [lambda d: d.astype(str), lambda d: d.date])
def test_dates_as_text_or_objects_are_never_read_backwards(labels):
    dates = pd.date_range("2024-01-01", periods=20, name="day")
    expected = cj.forecast(pd.Series(wobble(20), dates), horizon=2).to_numpy()
    backwards = pd.Series(wobble(20), labels(dates))[::-1]
    assert (cj.forecast(backwards, horizon=2).to_numpy() == expected).all()
    with pytest.raises(DataError, match="runs backwards"):
        cj.forecast(backwards.rename("y").reset_index(), "y", 2)


def test_time_and_by_may_name_levels_of_the_index():
    table = pd.DataFrame({"shop": ["a", "b"] * 8, "year": np.repeat(range(2000, 2008), 2)})
    table["y"] = wobble(16)
    indexed = cj.forecast(table.set_index(["shop", "year"]), "y", 2, "year", "shop")
    assert indexed.equals(cj.forecast(table, "y", 2, "year", "shop"))


@pytest.mark.parametrize(
    ("step", "zone"),
    [("h", None), ("D", None), ("D", BERLIN), ("W", None), ("MS", None), ("ME", None)],
)
def test_a_list_of_sales_is_the_table_with_its_zeros_written_out(step, zone):
    dates = pd.date_range("2020-03-01", periods=60, freq=step, tz=zone)
    sold = {"pens": [0, 7, 12, 31, 44, 59], "ink": [7, 31], "nibs": [12]}
    sales = pd.DataFrame([(k, dates[i], 3) for k, days in sold.items() for i in days])
    full = pd.DataFrame(
        [(k, dates[i], 3 * (i in days)) for k, days in sold.items() for i in range(days[0], 60)]
    )
    listed = cj.forecast(sales, "2", 2, "1", "0", gaps="zero")
    assert listed.equals(cj.forecast(full, "2", 2, "1", "0"))


def test_zeros_run_up_to_the_rows_that_give_the_future():
    days = [*range(12), 0, 1, 2, 4, 6, 10, 11]
    table = pd.DataFrame({"k": ["a"] * 12 + ["b"] * 7, "t": days, "x": wobble(19)})
    table["y"] = np.where(table["t"] < 10, 5 + table["t"] % 3, np.nan)
    ahead = cj.forecast(table, "y", 2, "t", "k", gaps="zero", regressors="x")
    assert ahead["t"].tolist() == [10, 11, 10, 11]


@pytest.mark.parametrize("days", [[1, 11, 21], [10, 20, 31], [5, 15, 25, 30], [14, 28], [1, 2, 3]])
def test_any_fixed_days_of_the_month_are_a_step(days):
    months = pd.date_range("2022", periods=16, freq="MS")
    dates = [m.replace(day=min(day, m.days_in_month)) for m in months for day in days]
    made = cj.outlook(pd.Series(np.arange(len(dates) - 9.0), dates[:-9]), horizon=9)
    assert list(made.table["time"]) == dates[-9:]
    assert not made.warnings


def test_one_reading_a_month_on_any_day():
    days = np.random.default_rng(0).integers(0, 28, 30)
    dates = pd.date_range("2022", periods=30, freq="MS") + pd.to_timedelta(days, "D")
    made = cj.forecast(pd.Series(np.arange(30.0), dates), horizon=3)
    assert list(made["time"].dt.month) == [7, 8, 9]


@pytest.mark.parametrize("year", [2002, 2024, 2032])
def test_a_lone_time_far_from_the_others_is_named(year):
    dates = list(pd.date_range("2022", periods=400))
    dates[390] = dates[390].replace(year=year)
    with pytest.raises(DataError, match=f"{year}-01-26 stands alone"):
        cj.forecast(pd.Series(np.arange(400.0), dates), horizon=1)
