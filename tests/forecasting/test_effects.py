import holidays
import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.errors import DataError, SettingsError
from tests.forecasting.test_automatic import noise

DAYS = pd.date_range("2019-01-01", "2022-12-31")


def error(effect, horizon, days=DAYS, **options):
    """The largest miss of the signal, in a series whose noise has sd 1."""
    signal = 100 + np.asarray(effect, float)
    y = pd.Series(signal + noise(len(days)), days)
    made = cj.forecast(y[:-horizon], horizon=horizon, **options)
    return np.abs(made["median"] - signal[-horizon:]).max()


def test_each_holiday_has_its_own_effect_and_so_has_its_eve():
    names = pd.Series([holidays.US().get(day, "") for day in DAYS])
    thanks = names.str.contains("Thanksgiving")
    effect = (
        40 * thanks + 15 * thanks.shift(-1, fill_value=False) - 30 * names.str.contains("Christ")
    )
    assert error(effect, 45, holidays="US") < 3


@pytest.mark.parametrize("form", ["table", "mapping", "file"])
def test_a_table_of_the_users_own_days(form, tmp_path):
    fairs = DAYS[[40, 200, 333, 610, 777, 1000, 1234, -5]]
    given = table = pd.DataFrame({"event": "fair", "day": fairs})
    if form == "file":
        table.to_csv(given := tmp_path / "fairs.csv", index=False)
    elif form == "mapping":
        given = dict.fromkeys(fairs.date, "fair")
    assert error(25 * DAYS.isin(fairs), 10, holidays=given) < 2


def test_easter_moves_between_months():
    months = pd.date_range("2005", "2024-06", freq="MS")
    easters = [
        day
        for day, name in holidays.DE(years=range(2005, 2025), language="en_US").items()
        if "Good" in name
    ]
    effect = 12 * months.isin([pd.Timestamp(day.replace(day=1)) for day in easters])
    assert error(effect, 6, months, holidays="DE") < 2


def test_a_date_that_stands_out_every_year_needs_no_name():
    assert error(-40 * ((DAYS.month == 12) & (DAYS.day == 25)), 10) < 8


@pytest.mark.parametrize(
    "is_day", [DAYS.day == 15, DAYS.is_month_end, DAYS.days_in_month - DAYS.day == 2]
)
def test_a_day_of_the_month_counted_from_either_end(is_day):
    assert error(20 * is_day, 65) < 1.5


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"holidays": "XX"}, SettingsError, "US-CA"),
        ({"holidays": "America"}, SettingsError, "no code"),
        ({"holidays": pd.DataFrame({"name": ["fair"]})}, DataError, "no column of dates"),
        ({"holidays": "US", "time": None}, DataError, "needs dates"),
        ({"holidays": "US", "lags": 1}, SettingsError, "leave out lags"),
        ({"regressors": "log(y)"}, SettingsError, "not known ahead"),
        ({"regressors": "log(z)"}, DataError, "'z'"),
    ],
)
def test_bad_effects_are_named(options, kind, message):
    table = pd.DataFrame({"t": DAYS[:30], "y": noise(30)})
    with pytest.raises(kind, match=message):
        cj.forecast(table, "y", 2, **{"time": "t", **options})


def test_a_regressor_acts_along_a_curve_and_by_the_hour():
    hours = pd.date_range("2024", periods=24 * 60, freq="h")
    temperature = 18 + 25 * pd.Series(noise(len(hours), seed=1)).ewm(alpha=0.1).mean()
    load = 100 + np.abs(temperature - 18) * (2 + np.cos(2 * np.pi * hours.hour / 24))
    table = pd.DataFrame({"t": hours, "x": temperature, "y": load + noise(len(hours)) / 2})
    made = cj.outlook(table[:-48], "y", 48, "t", regressors="x", future=table[-48:])
    assert np.abs(made.table["median"].to_numpy() - load[-48:]).mean() < 0.7
    assert {"curves", "effects by phase"} <= set(made.facts["effects_found"][0].split(", "))


@pytest.mark.parametrize("lags", [None, 1])
def test_a_formula_term_is_the_column_that_it_computes(lags):
    table = pd.DataFrame({"unit price": np.exp(noise(65, seed=1)), "y": noise(65)})
    table = table.assign(logged=np.log(table["unit price"])).eval("y = y + 5 * logged")
    term, column = (
        cj.forecast(table[:60], "y", 5, regressors=name, future=table[60:], lags=lags)
        for name in ("log(`unit price`)", "logged")
    )
    pd.testing.assert_frame_equal(term, column)


def test_a_holiday_empties_the_working_hours_of_the_wall_clock():
    hours = pd.date_range("2022-11-01", "2023-07-05", freq="h", tz="America/New_York")
    is_working = (hours.day_of_week < 5) & ~np.isin(
        hours.date, list(holidays.US(years=[2022, 2023]))
    )
    assert (
        error(50 * (is_working & (hours.hour > 8) & (hours.hour < 18)), 30, hours, holidays="US")
        < 8
    )
