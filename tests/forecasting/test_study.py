import io

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.cli.main import main
from conjura.core.errors import SettingsError
from conjura.core.settings import parse
from conjura.display.renderer.draw import draw
from conjura.display.tables import csv_text
from conjura.forecasting.study_settings import ForecastStudy
from conjura.pipeline.in_process import run_study


def shops():
    generator, months = np.random.default_rng(0), pd.date_range("2020", periods=30, freq="MS")
    tables = [
        pd.DataFrame({"shop": name, "month": months, "units": generator.poisson(40, 30)})
        for name in ["Huế", "b", "c", "d", "e"]
    ]
    tables[1] = tables[1][:1]
    return pd.concat(tables, ignore_index=True)


def settings_with(**given):
    usual = {"data": "shops.csv", "time": "month", "value": "units", "horizon": 3}
    return parse(ForecastStudy, usual | given)


def findings(table, **given):
    settings = settings_with(**given)
    found = run_study(settings, {"data": table})
    assert list(found.tables) == settings.names("table")
    assert list(found.charts) == settings.names("figure")
    return found


@pytest.mark.parametrize("model", [{}, {"lags": 1}])
@pytest.mark.parametrize("shards", [2, 7])
def test_shards_change_no_byte(model, shards):
    asked = {"by": "shop", "total": 2, "above": 45, "paths": 2, "quantiles": [0.1], "backtest": 2}
    whole, split = (findings(shops(), shards=count, **asked, **model) for count in (1, shards))
    for name, table in whole.tables.items():
        assert csv_text(split.tables[name].frame) == csv_text(table.frame)
    assert repr(split.charts) == repr(whole.charts)
    assert (split.answer, split.notes, split.warnings) == (
        whole.answer,
        whole.notes,
        whole.warnings,
    )
    assert split.failures == whole.failures
    assert ["'b'" in line for line in whole.failures] == [True]
    assert len(whole.tables["forecast"].frame) == 12


def test_every_figure_draws():
    table = shops().query("shop == 'c'")
    table["month"] = table["month"].dt.tz_localize("Asia/Ho_Chi_Minh")
    found = findings(table, lags=1, holdout=4, skip=2, autocorrelation=5)
    assert all(draw(chart).axes for chart in found.charts.values())
    assert list(found.tables["holdout"].frame["month"]) == list(table["month"][-4:])


def test_a_series_too_short_to_test_is_still_forecast():
    found = findings(shops()[:4])
    assert "No backtest could be made" in found.warnings[0]
    assert "The weight is on models with" in " ".join(found.notes)
    assert draw(found.charts["backtest"]).axes


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"shards": 2}, "shards needs several series"),
        ({"holdout": 3}, "holdout needs lags"),
        ({"total": [2, 9]}, "past the horizon"),
        ({"by": "month"}, "named twice"),
        ({"future": "plan.csv"}, "future needs regressors"),
    ],
)
def test_settings_that_cannot_work_fail_before_any_data(given, message):
    with pytest.raises(SettingsError, match=message):
        settings_with(**given)


@pytest.fixture
def command(tmp_path, capsys):
    def run(table, *options):
        table.to_csv(tmp_path / "shops.csv", index=False)
        usual = ["--time", "month", "--value", "units", "--horizon", "3"]
        status = main(["forecast", str(tmp_path / "shops.csv"), *usual, *options])
        out, err = capsys.readouterr()
        return status, pd.read_csv(io.StringIO(out)) if out else None, err

    return run


def test_the_command_delivers_the_rest_and_fails(command):
    status, table, said = command(shops(), "--by", "shop")
    assert status == 1
    assert list(table.columns) == ["shop", "month", "mean", "median", "lower", "upper"]
    assert list(table["month"][:2]) == ["2022-07-01", "2022-08-01"]
    assert "The series 'b' has no forecast" in said


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ("--quantile 0.1,0.9 --period 3,12 --bounds -5,", "q0.9"),
        ("--window 2,3", "last"),
        ("--above 40", "chance_by_then"),
        ("--paths 2", "path2"),
        ("--show backtest --origins 2", "crps"),
        ("--lags 1,2 --difference 1 --prior lag_decay --show lag_order", "probability"),
        ("--lags 1 --fourier 1 --trend --show posterior", "term"),
    ],
)
def test_the_command_prints_the_table_asked_for(command, options, column):
    status, table, _ = command(shops().query("shop == 'c'"), *options.split())
    assert status == 0
    assert column in table


def test_the_hour_of_midnight_is_not_worded_as_a_day():
    hours = pd.date_range("2024-01-01", periods=24, freq="h")
    found = findings(pd.DataFrame({"month": hours, "units": range(24)}), backtest=1)
    assert ") at 2024-01-02 00:00:00, and" in found.answer


def test_a_study_of_a_hierarchy_with_a_table_of_holidays():
    settings = settings_with(by="shop", hierarchy=True, holidays="days.csv", backtest=1, shards=2)
    days = pd.DataFrame({"day": pd.to_datetime(["2020-03-02", "2021-04-05"]), "name": "fair"})
    assert list(settings.sources()) == ["data", "holidays"]
    tables = run_study(settings, {"data": shops(), "holidays": days}).tables
    sums = tables["forecast"].frame.groupby("month")["mean"].sum()
    assert tables["aggregates"].frame["mean"].to_numpy() == pytest.approx(sums.to_numpy())


def test_the_command_takes_holidays_and_a_hierarchy_and_saves(command, tmp_path):
    options = ["--by", "shop", "--hierarchy", "--holidays", "US-CA", "--show", "aggregates"]
    status, table, _ = command(shops(), *options, "--save", str(tmp_path / "ahead.json"))
    assert status == 0
    loaded = cj.load(tmp_path / "ahead.json").aggregate([])
    assert loaded["mean"].to_numpy() == pytest.approx(table["mean"].to_numpy())
