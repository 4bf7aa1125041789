import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.display.chart import Line, Points
from tests.forecasting.test_automatic import coverage, noise, panel

STEPS = np.arange(96)
SIGNAL = (200 + STEPS) * (1 + 0.2 * np.sin(STEPS * np.pi / 6) + 0.3 * (STEPS % 12 == 11))
SALES = (SIGNAL * (1 + 0.03 * noise(96)))[:84]


@pytest.mark.parametrize(
    ("steps", "factor", "kind"),
    [
        ([77], 10, "outlier"),
        ([77], 0, "outlier"),
        ([0], 10, "outlier"),
        ([30, 82], 0.1, "outlier"),
        ([83], 10, "outlier"),
        ([83], 0.5, "incomplete"),
        (range(62, 74), 0, "closure"),
        (range(66, 72), 0.3, "closure"),
        (range(20), 0, "not begun"),
    ],
)
def test_odd_values_are_listed_and_change_little(steps, factor, kind):
    spoilt = SALES.copy()
    spoilt[steps] *= factor
    made, clean = (cj.outlook(y, horizon=12, period=12) for y in (spoilt, SALES))
    assert clean.outliers.empty
    assert made.outliers.to_numpy().tolist() == [[t + 1, spoilt[t], kind] for t in steps]
    numbers = ["median", "lower", "upper"]
    assert made.table[numbers].to_numpy() == pytest.approx(
        clean.table[numbers].to_numpy(), rel=0.06
    )


def test_a_slump_that_ends_slowly_is_a_closure():
    spoilt = SALES.copy()
    spoilt[56:72] *= np.linspace(0.1, 1, 16)
    made = cj.outlook(spoilt, horizon=12, period=12)
    assert set(made.outliers["treated_as"]) == {"closure"}
    assert made.table["median"].to_numpy() == pytest.approx(SIGNAL[84:], rel=0.08)


def test_after_a_break_the_forecast_keeps_the_new_level_and_its_old_width():
    made = cj.outlook(100 + noise(120) + 40 * (np.arange(120) >= 90), horizon=24)
    assert made.outliers[["step", "treated_as"]].to_numpy().tolist() == [[91, "break"]]
    assert made.table["median"].to_numpy() == pytest.approx(140, abs=2)
    assert (made.table["upper"] - made.table["lower"]).max() < 12  # 40 if the break were noise


def test_a_jump_two_values_ago_is_a_level_and_no_trend():
    y = (1000 + 30 * noise(200)) * np.where(np.arange(200) < 198, 1, 3)
    assert cj.forecast(y, horizon=365, period=7)["upper"].max() < 2 * y.max()


def test_two_typos_in_small_counts():
    sold = np.random.default_rng(0).poisson(4, 200)
    sold[[170, 190]] = 400
    made = cj.outlook(sold, horizon=1)
    assert list(made.outliers["step"]) == [171, 191]
    assert made.table["mean"][0] == pytest.approx(4, abs=0.6)


def test_ordinary_series_have_no_outliers():
    rows = [*noise(30, 80), *noise(30, 80).cumsum(axis=1), *np.exp(noise(30, 80))]
    assert len(cj.outlook(panel(rows), "y", 1, by="key").outliers) <= 1


def test_a_season_of_zeros_is_no_closure():
    visitors = np.tile([0, 0, 0, 0, 0, 40, 90, 100, 30, 0, 0, 0], 3) * (1 + noise(36) / 20)
    made = cj.outlook(visitors, horizon=12, period=12)
    assert made.outliers.empty
    assert made.table["median"][:4].max() < 3


def test_the_chart_marks_outliers_and_a_mean_that_parts_from_the_median():
    def labels(y, kind):
        marks = cj.outlook(y, horizon=6)._charts()["forecast"]().panels[0].marks
        return {mark.label: mark for mark in marks if isinstance(mark, kind)}

    typo = 50 + noise(40) + 500 * (np.arange(40) == 33)
    assert list(labels(typo, Points)["Discounted"].x) == [34]
    assert "Mean forecast" not in labels(typo, Line)
    assert "Mean forecast" in labels(np.random.default_rng(0).poisson(0.4, 50), Line)


def test_noise_stays_near_its_average():
    y = 30 + 3 * noise(60, 70)
    made = cj.forecast(panel(y[:, :60]), "y", 10, by="key")
    assert (made["mean"] - 30).abs().mean() < 1.5 * np.abs(y[:, :60].mean(axis=1) - 30).mean()
    assert 0.93 < coverage(made, y[:, 60:]) < 0.98


def test_a_cycle_is_followed():
    y, first, second = noise(10, 160), 1.5, -0.9
    y[:, 150:] = 0
    for t in range(2, 160):
        y[:, t] += first * y[:, t - 1] + second * y[:, t - 2]
    made = cj.forecast(panel(y[:, 50:150]), "y", 10, by="key")
    assert np.abs(made["mean"] - y[:, 150:].ravel()).mean() < 0.4 * np.abs(y[:, 150:]).mean()


def test_a_daily_shape_in_minutes_survives_a_sudden_last_move():
    times = pd.date_range("2024", periods=9 * 288, freq="5min")
    shape = 10 * np.sin(2 * np.pi * np.arange(len(times)) / 288)
    y = shape + 20 * pd.Series(noise(len(times))).ewm(alpha=0.1).mean().ewm(alpha=0.1).mean() / 3
    y[-292:-288] -= [1, 2, 4, 6]
    made = cj.forecast(pd.Series(y.to_numpy(), times)[:-288], horizon=288)
    assert np.abs(made["median"] - shape[-288:])[60:].mean() < 1.5
    assert made["lower"].min() > -25


@pytest.mark.parametrize("days", [2, 3])
def test_a_few_days_of_a_clean_sensor_give_its_daily_shape(days):
    shape = 20 + 5 * np.sin(2 * np.pi * np.arange(288 * days) / 288)
    made = cj.forecast(shape + noise(len(shape)) / 20, horizon=288, period=288)
    assert np.abs(made["mean"] - shape[:288]).max() < 0.3


def test_four_values_give_a_plausible_forecast_whose_mean_is_that_of_its_paths():
    made = cj.outlook([3, 40, 200, 900], horizon=12)
    assert made.table["upper"].max() < 200 * 900
    paths = made.paths(20_000).iloc[:, 1:]
    assert made.table["mean"].to_numpy() == pytest.approx(paths.mean(axis=1), rel=0.05)


def test_amounts_get_no_negative_limit_but_a_temperature_does():
    assert cj.forecast(60 + 3 * noise(60).cumsum(), horizon=400)["lower"].min() == 0
    assert cj.forecast(np.linspace(20, 1, 60) + noise(60) / 3, horizon=20)["lower"].min() < 0
