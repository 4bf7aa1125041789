"""What the fills must be, through `conjura.impute`."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import conjura as cj
from conjura.core.errors import ConjuraWarning
from tests.benchmarks.accuracy_imputation import CURVES, MIXED, MIXED_TRUTH, curved, mixed
from tests.imputation.tools import fills


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("blanks", [[np.nan] * 3, [None] * 3, pd.array([None] * 3, "str")])
def test_wholly_blank_column(blanks):
    with pytest.raises(cj.ConjuraError, match="'b' is wholly blank"):
        cj.impute(pd.DataFrame({"a": [1, 2, 3], "b": blanks}))


@pytest.mark.parametrize(("method", "near"), [("pmm", 16), ("normal", 6)])
def test_near_collinear_columns(rng, method, near):
    x = np.arange(1.0, 101)
    table = pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=100)})
    table.loc[3::10, "x"] = table.loc[6::10, "y"] = np.nan
    for completed in cj.impute(table, method=method).completed:
        assert (completed["y"] - 2 * completed["x"]).abs().max(skipna=False) < near
        pd.testing.assert_frame_equal(completed.where(table.notna()), table)


@pytest.mark.parametrize("method", [None, "normal"])
def test_perfect_prediction(method):
    y = np.repeat([0, np.nan, 0, 1, np.nan], 100)
    table = pd.DataFrame({"x": np.repeat([0, 1], [200, 300]), "y": y})
    drawn = fills(cj.impute(table, m=40, iterations=3, method=method), "y")
    assert set(drawn.ravel()) == {0, 1}
    assert drawn[:, :100].mean(axis=1).max() <= 0.06
    assert drawn[:, 100:].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("ordered", [False, True])
def test_perfect_prediction_of_three_levels(ordered):
    x = np.tile([0.0, 1, 2], 100)
    level = pd.Categorical.from_codes(x.astype(int), ["a", "b", "c"], ordered=ordered)
    table = pd.DataFrame({"x": x, "level": pd.Series(level).mask(np.arange(300) >= 210)})
    right = fills(cj.impute(table, m=10), "level") == np.array(level)[210:]
    assert right.mean(axis=1).min() > 0.9


def test_bounds_truncate_and_do_not_clip():
    table = pd.DataFrame({"x": [0.1, 0.2, 0.4, 3, np.nan]})
    drawn = fills(cj.impute(table, 300, 1, "normal", bounds={"x": (0, None)}), "x")
    assert drawn.min() > 0
    assert len(np.unique(drawn)) == 300


def test_normal_draws_of_integers_stay_whole_and_in_bounds():
    table = pd.DataFrame({"n": pd.array([0, 1, 5, 2, 0, *[None] * 9], "UInt8")})
    drawn = fills(cj.impute(table, 30, 1, "normal", bounds={"n": (0, 5)}), "n")
    assert set(drawn.ravel()) == set(range(6))


def test_seeds(rng):
    table = pd.DataFrame(rng.normal(size=(3000, 30))).mask(rng.random((3000, 30)) < 0.2)
    before = np.random.get_state()[1].copy()  # noqa: NPY002

    def run(seed, threads):
        with threadpool_limits(threads):
            return fills(cj.impute(table, 5, 2, "normal", seed=seed), 0)

    first = run(1, 1)
    assert (first == run(1, 4)).all()
    assert len({one.tobytes() for one in [*first, *run(2, 1)]}) == 10
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_mixed_columns_missing_at_random(rng):
    fit = cj.impute(mixed(rng, 8000), m=3, iterations=5).regress(MIXED)
    summary, cases = fit.summary().drop("sigma"), fit.complete_cases().drop("sigma")
    assert ((summary["mean"] - MIXED_TRUTH).abs() < 3 * summary["sd"]).all()
    assert ((cases["mean"] - MIXED_TRUTH).abs() > 3 * cases["sd"]).any()


@pytest.mark.parametrize("method", ["pmm", "normal"])
@pytest.mark.parametrize("formula", CURVES[:3])
def test_curved_terms_are_not_flattened(rng, formula, method):
    table = curved(formula, rng, 6000)
    told = cj.impute(table, 2, 8, method, formula).regress().summary()["mean"].iloc[-2]
    blind = cj.regress(formula, cj.impute(table, 1, 8, method).complete(0)).summary()["mean"]
    assert told == pytest.approx(1, abs=0.1)
    assert blind.iloc[-2] < min(told - 0.05, 0.95)


def test_ordered_levels_may_take_uneven_steps(rng):
    codes = rng.integers(3, size=6000)
    y = np.array([0, 0, 1.5])[codes] + rng.normal(size=6000)
    grade = pd.Categorical.from_codes(np.where(np.arange(6000) < 3000, -1, codes), [*"abc"], True)
    fit = cj.impute(pd.DataFrame({"y": y, "grade": grade}), 3, 1).regress("y ~ grade")
    assert fit.summary()["mean"].tolist() == pytest.approx([0, 0, 1.5, 1], abs=0.1)


def test_matching_for_an_interaction_keeps_a_heap_at_zero(rng):
    z = rng.normal(size=3000)
    x = np.exp(rng.normal(size=3000)) * (z + rng.normal(size=3000) > 0)
    table = pd.DataFrame({"x": x, "z": z, "y": x * z + 3 * rng.normal(size=3000)})
    table.loc[:999, "x"] = None
    drawn = fills(cj.impute(table, 2, 6, formula="y ~ x * z"), "x")
    assert set(drawn.ravel()) <= set(x[1000:])
    assert (drawn == 0).mean() == pytest.approx(0.5, abs=0.06)


def test_numbers_taken_as_categories_are_matched_even_under_normal(rng):
    table = pd.DataFrame({"y": rng.normal(size=60), "dose": [0, 5, 20, None] * 15})
    imputation = cj.impute(table, 2, 2, "normal", "y ~ C(dose)")
    assert set(fills(imputation, "dose").ravel()) == {0, 5, 20}
    assert "'dose' was matched" in imputation.notes[-1]


def test_interaction_of_complete_columns_survives_a_missing_response(rng):
    x, z = rng.normal(size=(2, 2000))
    y = np.where(rng.random(2000) < 0.4, np.nan, x * z + rng.normal(size=2000))
    imputation = cj.impute(pd.DataFrame({"x": x, "z": z, "y": y}), m=3)
    with pytest.warns(ConjuraWarning, match="Imputed again"):
        fit = imputation.regress("y ~ x * z")
    assert fit.summary().loc["x:z", "mean"] == pytest.approx(1, abs=0.1)
    assert "Imputed again" in fit.notes[0]


def test_logged_response_and_predictor(rng):
    x = np.exp(rng.normal(size=3000))
    table = pd.DataFrame({"x": x, "y": x**2 * np.exp(rng.normal(size=3000))})
    table = table.mask(rng.random(table.shape) < 0.25)
    summary = cj.impute(table, 3, formula="log(y) ~ log(x)").regress().summary()
    assert summary["mean"].tolist() == pytest.approx([0, 2, 1], abs=0.08)


def test_interaction_in_a_logistic_analysis(rng):
    import statsmodels.formula.api as smf

    x, z = rng.normal(size=(2, 6000))
    ill = (x * z + rng.logistic(size=6000) > 0).astype(int)
    table = pd.DataFrame({"ill": ill, "x": np.where(rng.random(6000) < 0.4, np.nan, x), "z": z})
    with pytest.warns(ConjuraWarning, match="Imputed again"):
        fit = cj.impute(table, 2, 8).pool(lambda t: smf.logit("ill ~ x * z", t).fit(disp=0))
    assert fit.summary().loc["x:z", "mean"] == pytest.approx(1, abs=0.15)


def test_derived_columns_agree_with_their_sources(rng):
    height, weight = rng.normal(1.7, 0.1, 200), rng.normal(75, 10, 200)
    truth = pd.DataFrame({"height": height, "weight": weight, "bmi": weight / height**2})
    truth["obese"] = pd.array(truth["bmi"] > 30, "boolean")
    table = truth.mask(rng.random(truth.shape) < 0.15)
    table.loc[table["height"].isna() & table["weight"].isna(), "bmi"] = np.nan
    table.loc[table["bmi"].isna(), "obese"] = None
    derived = {"obese": "bmi > 30", "bmi": "weight / height**2"}
    for completed in cj.impute(table, m=3, derived=derived).completed:
        assert completed.notna().all(axis=None)
        assert np.allclose(completed["bmi"], completed["weight"] / completed["height"] ** 2)
        assert (completed["obese"] == (completed["bmi"] > 30)).all()


def test_derived_value_that_cannot_be_honoured_is_reported():
    table = pd.DataFrame({"a": [1, 2, 4, None], "b": [3, 1, 7, None], "sum": [4, 3, 11, 9]})
    with pytest.warns(ConjuraWarning, match="'sum' is known in 1 of"):
        cj.impute(table, derived={"sum": "a + b"})


def test_normal_draws_stay_where_the_formula_is_defined(rng):
    table = curved("y ~ z + log(x)", rng, 200)
    imputation = cj.impute(table, 2, 3, "normal", "y ~ z + log(x)", bounds={"z": (-np.inf, 9)})
    assert fills(imputation, "x").min() > 0


def test_columns_that_are_never_seen_together():
    table = pd.DataFrame({0: [1, 2, 4, None, None], 1: [None, None, None, 5, 8]})
    with pytest.warns(ConjuraWarning, match="'0' and '1' are never observed in the same row"):
        cj.impute(table, 2, 1, {0: "normal"})


def test_predictors_by_column(rng):
    x = rng.normal(size=400)
    table = pd.DataFrame(
        {"x": x, "noise": rng.normal(size=400), "y": np.r_[x[:200], [np.nan] * 200]}
    )

    def correlation(names):
        drawn = fills(cj.impute(table, 2, predictors={"y": names}), "y")[0]
        return np.corrcoef(drawn, x[200:])[0, 1]

    assert correlation(["x"]) > 0.95
    assert abs(correlation(["noise"])) < 0.25
    assert abs(correlation([])) < 0.25


@pytest.mark.filterwarnings("error")
def test_dropouts_from_closely_related_waves_settle_on_the_truth(rng):
    waves = pd.DataFrame(rng.normal(size=(2000, 1)) + 0.15 * rng.normal(size=(2000, 4)))
    table = waves.assign(x=waves[0] + rng.normal(size=2000))
    table.loc[table["x"] + rng.normal(size=2000) > 1, [0, 1, 2, 3]] = np.nan
    table.loc[table[0] > 0.5, [2, 3]] = np.nan
    imputation = cj.impute(table, m=10, method="normal")
    means = imputation.means().summary().iloc[:4]
    assert 10 < imputation.iterations < 80
    assert means["mean"].tolist() == pytest.approx(waves.mean().tolist(), abs=0.06)
    new = imputation.apply(pd.DataFrame({"x": [2.0] * 200}).reindex(columns=table.columns))
    assert np.std(fills(new, 1)) == pytest.approx(0.72, abs=0.08)


@pytest.mark.filterwarnings("ignore:After 80 sweeps")
def test_chains_run_longer_until_they_settle(rng):
    x = rng.normal(size=1500)
    table = pd.DataFrame({"x": x, "y": x + 0.5 * rng.normal(size=1500)})
    table.loc[60:779, "x"] = table.loc[780:, "y"] = np.nan
    with pytest.warns(ConjuraWarning, match="have not settled"):
        assert cj.impute(table, iterations=10, method="normal").iterations == 10
    assert cj.impute(table, method="normal").iterations > 10
    assert cj.impute(table.iloc[:100], method="normal").iterations == 10


def test_a_square_whose_extremes_are_missing_is_not_inflated(rng):
    """Matching, which cannot pass the largest known x, gives about 1.2 here."""
    x = rng.normal(size=1500)
    y = x**2 + rng.normal(size=1500) / 2
    table = pd.DataFrame({"x": pd.Series(x).mask(y > 4), "y": y})
    imputation = cj.impute(table, 3, 10, formula="y ~ I(x**2)")
    assert imputation.regress().summary()["mean"].iloc[1] == pytest.approx(1, abs=0.04)
    assert imputation.summary().loc["x", "method"] == "copula"


def test_the_square_of_a_skewed_column_settles_in_ten_sweeps(rng):
    """Matched fills give about 1.4, and a fit that takes them in needs 80 sweeps to leave it."""
    x = rng.gamma(2, size=1500)
    y = x + x**2 + rng.normal(size=1500)
    table = pd.DataFrame({"x": pd.Series(x).mask(y > 30), "y": y})
    fit = cj.impute(table, 3, 10, formula="y ~ x + I(x**2)").regress()
    assert fit.summary()["mean"].iloc[2] == pytest.approx(1, abs=0.1)


def test_a_skewed_predictor_does_not_stretch_the_fills_of_a_curve(rng):
    earlier = np.exp(0.7 * rng.normal(size=2000))
    x = earlier * np.exp(0.5 * rng.normal(size=2000))
    table = pd.DataFrame({"earlier": earlier, "x": x, "y": rng.normal(size=2000)})
    table["x"] = table["x"].mask(rng.random(2000) < 0.3)
    drawn = fills(cj.impute(table, 3, 30, formula="y ~ x + I(x**2)"), "x")
    assert drawn.std() == pytest.approx(x[table["x"].isna()].std(), rel=0.25)


def test_a_response_that_other_columns_give_exactly_leaves_its_predictor_alone(rng):
    table = pd.DataFrame({"a": rng.normal(size=200), "b": rng.normal(size=200)})
    table = table.assign(x=table["a"] + rng.normal(size=200), y=table["a"] + table["b"])
    table[["x", "y"]] = table[["x", "y"]].mask(rng.random((200, 2)) < 0.3)
    drawn = fills(cj.impute(table, 3, 10, formula="y ~ x + I(x**2)"), "x")
    assert drawn.std() == pytest.approx(2**0.5, rel=0.2)


def test_a_response_is_not_extrapolated_far_past_its_range(rng):
    x = np.append(rng.uniform(0, 3, 99), 30)
    table = pd.DataFrame({"x": x, "y": np.where(x < 30, x**2 + rng.normal(size=100), np.nan)})
    drawn = fills(cj.impute(table, 3, 2, formula="y ~ x + I(x**2)"), "y")
    assert drawn.max() <= 2 * table["y"].max() - table["y"].min()


def test_fills_for_a_curve_stay_between_zero_and_a_ceiling(rng, tmp_path):
    x = np.round(100 * rng.beta(0.8, 0.8, 400))
    table = pd.DataFrame({"x": pd.array(x, "Int64"), "y": x**2 / 1000 + rng.normal(size=400)})
    table.loc[:199, "x"] = None
    imputation = cj.impute(table, 3, 3, formula="y ~ I(x**2)")
    imputation.save(tmp_path / "imputer.json")
    for filled in (imputation, cj.load(tmp_path / "imputer.json").apply(table)):
        drawn = fills(filled, "x").astype(float)
        assert 0 <= drawn.min() < 3
        assert 97 < drawn.max() <= 100


def test_whole_numbers_held_as_floats_get_whole_fills_for_a_curve(rng):
    years = rng.integers(40, size=300).astype(float)
    table = pd.DataFrame({"years": years, "y": years**2 / 400 + rng.normal(size=300)})
    table.loc[:99, "years"] = np.nan
    imputation = cj.impute(table, 2, 3, formula="y ~ years + I(years**2)")
    assert imputation.summary().loc["years", "method"] == "copula"
    assert (fills(imputation, "years") % 1 == 0).all()
