import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.errors import SettingsError
from tests.forecasting.test_automatic import noise

BY = ["region", "shop"]


def shops(values):
    table = pd.DataFrame(values).stack().rename_axis(["shop", "t"]).reset_index(name="y")
    return table.assign(region=table["shop"] // 4)


def reconciled(table, horizon, **options):
    return cj.outlook(table, "y", horizon, "t", BY, hierarchy=True, **options)


@pytest.mark.parametrize("values", [50 + noise(8, 40).cumsum(axis=1), np.rint(noise(8, 40) ** 2)])
def test_means_and_paths_add_up_at_every_level(values):
    made = reconciled(shops(values), 3)
    paths = made.paths(4000)
    for keys in ([], ["region"], BY):
        sums = paths.groupby([*keys, "t"]).sum().filter(like="path").to_numpy()
        table = made.aggregate(keys)
        assert list(table.columns) == [*keys, "t", "mean", "median", "lower", "upper"]
        assert table["mean"].to_numpy() == pytest.approx(sums.mean(axis=1))
        assert table["upper"].to_numpy() == pytest.approx(np.sort(sums)[:, 3899])
    assert paths.min(axis=None) >= 0
    assert (paths % 1 == 0).all(axis=None) == (values % 1 == 0).all()


@pytest.mark.parametrize(("common", "sd"), [(0, 12**0.5), (1, (144 + 12) ** 0.5)])
def test_a_totals_interval_allows_for_series_that_move_together(common, sd):
    total = reconciled(shops(100 + noise(12, 150) + common * noise(150, seed=1)), 2).aggregate([])
    assert (total["upper"] - total["lower"]).to_numpy() == pytest.approx(3.92 * sd, rel=0.25)


def test_a_new_series_borrows_its_siblings_season():
    season = 1 + 0.5 * np.sin(np.arange(60) * np.pi / 6)
    table = shops(100 * season[:48] * (1 + noise(4, 48) / 50))
    made = reconciled(table.query("shop < 3 or t >= 44"), 12, period=12)
    new = made.table.query("shop == 3")
    assert new["median"].to_numpy() == pytest.approx(100 * season[48:], rel=0.15)


def test_series_that_end_early_are_forecast_for_the_same_steps():
    made = reconciled(shops(9 + noise(3, 30)).query("shop > 0 or t < 27"), 2)
    assert list(made.table["t"]) == [30, 31] * 3


def test_a_backtest_reconciles_at_each_origin():
    table = shops(50 + noise(5, 30).cumsum(axis=1))
    past = (
        cj.backtest(table, "y", 2, 2, "t", by=BY, hierarchy=True).forecasts().query("origin == 27")
    )
    then = reconciled(table.query("t <= 27"), 2).table
    assert past["mean"].to_numpy() == pytest.approx(then["mean"].to_numpy(), abs=0.3)


def test_sums_are_refused_without_a_hierarchy():
    table = shops(noise(2, 9))
    with pytest.raises(SettingsError, match="Set hierarchy"):
        cj.outlook(table, "y", 1, "t", BY).aggregate([])
    with pytest.raises(SettingsError, match="Did you mean 'region'"):
        reconciled(table, 1).aggregate(["regoin"])
