import numpy as np
import pandas as pd
import pytest
from scipy import stats

import conjura as cj
from conjura.core.errors import SettingsError
from conjura.forecasting.automatic.distributions import NegativeBinomialCounts, Rate
from tests.forecasting.test_automatic import coverage, panel


def draws():
    return np.random.default_rng(0)


def test_the_quantiles_are_those_of_scipys_negative_binomial():
    made = NegativeBinomialCounts(Rate(np.array([2.5]), np.array([0.2])), 1.5, (0, np.inf))
    probabilities = np.array([0.025, 0.5, 0.9, 0.999])
    exact = stats.nbinom(2.5, 0.5)  # mean 2.5, and variance 2.5 · 1.5 + 2.5² · 0.2
    assert list(made.marginals(probabilities).quantiles[:, 0]) == list(exact.ppf(probabilities))
    paths = made.paths(50_000, draws())
    assert (paths.mean(), paths.var()) == pytest.approx(exact.stats(), rel=0.04)


@pytest.mark.parametrize("rate", [0.3, 4, 40])
def test_counts_are_whole_and_their_totals_are_calibrated(rate):
    sold = draws().poisson(rate, (40, 220))
    made = cj.outlook(panel(sold[:, :200]), "y", 20, by="key")
    total, width = made.total(), np.diff(stats.poisson(20 * rate).interval(0.95))[0]
    for table in (made.table, total):
        assert (table[["median", "lower", "upper"]] % 1 == 0).all(axis=None)
    assert (made.paths(5) % 1 == 0).all(axis=None)
    assert width <= (total["upper"] - total["lower"]).median() < 1.5 * width
    assert coverage(total, sold[:, 200:].sum(axis=1)) >= 0.9
    chance = made.chance(above=int(rate))["chance"].mean()
    assert chance == pytest.approx(stats.poisson(rate).sf(int(rate)), abs=0.04)


def test_a_weekly_pattern_in_small_counts():
    rates = np.tile([1, 1, 1, 1, 2, 6, 0], 40)
    made = cj.forecast(draws().poisson(rates), horizon=7, period=7)
    assert made["mean"].to_numpy() == pytest.approx(rates[:7], abs=0.7)


def test_a_part_that_has_stopped_selling_may_yet_sell():
    made = cj.outlook([2, 2, 7, 0, 1, 3, 0, 2, 1, 0, 4, 1, 0, 0, 0, 0, 0, 0], horizon=12)
    assert made.table["median"][0] == 0
    assert made.total()["upper"][0] >= 5


@pytest.mark.parametrize("sold", [[0] * 30, [0] * 38 + [2], [0] * 20 + [1, 1, 1]])
def test_a_part_that_has_hardly_sold_is_not_certain_to_sell_nothing(sold):
    assert cj.outlook(sold, horizon=12).total()["upper"][0] >= 1


def test_a_stock_level_is_a_quantile_of_a_total():
    total = cj.outlook(draws().poisson(2, 600), horizon=10).total(quantiles=0.95)
    assert total["q0.95"][0] == pytest.approx(stats.poisson(20).ppf(0.95), abs=2)


def test_intermittent_amounts():
    amounts = draws().gamma(3, 40, (60, 110)) * (np.random.default_rng(1).random((60, 110)) < 0.25)
    made = cj.outlook(panel(amounts[:, :100]), "y", 10, by="key")
    assert made.table["mean"].mean() == pytest.approx(30, rel=0.1)
    assert made.chance(above=0)["chance"].mean() == pytest.approx(0.25, abs=0.03)
    assert coverage(made.table, amounts[:, 100:]) > 0.95
    assert coverage(made.total(), amounts[:, 100:].sum(axis=1)) > 0.9


def test_showers_are_not_outliers():
    wet = np.repeat(draws().random(150) < 0.1, 4)
    made = cj.outlook(wet * draws().gamma(5, 1, 600), horizon=40)
    assert made.outliers.empty
    assert 0.15 < made.table["mean"].mean() < 1.2


def test_a_promotion_raises_small_counts():
    promoted = np.arange(302) % 5 == 1
    table = pd.DataFrame({"promoted": promoted, "y": draws().poisson(1 + 4 * promoted)})
    made = cj.forecast(table[:300], "y", 2, regressors="promoted", future=table[300:])
    assert made["mean"].to_numpy() == pytest.approx([1, 5], rel=0.25)


def test_a_running_total_does_not_fall_back():
    made = cj.forecast(np.arange(60) // 12, horizon=5)
    assert made["lower"].min() >= 3


def test_a_guessed_bound_gives_no_chance_of_exactly_zero():
    degrees = np.rint(np.linspace(20, 1.5, 40) + draws().normal(0, 0.4, 40))
    made = cj.outlook(degrees, horizon=10)
    assert made.table["lower"].min() == 0
    with pytest.warns(cj.ConjuraWarning, match="a guess"):
        assert made.chance(below=-0.5)["chance"].iloc[-1] > 0.5
    assert cj.outlook(degrees, horizon=3, bounds=(0, None)).chance(below=0)["chance"].max() == 0
    with pytest.raises(SettingsError, match="Set bounds"):
        cj.outlook(draws().poisson(1, 50), horizon=3).chance(below=0)
