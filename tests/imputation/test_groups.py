"""Rows in groups."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import conjura as cj
from conjura.core.errors import ConjuraWarning
from conjura.imputation.conditionals.multilevel import MultilevelSampler, polya_gamma
from conjura.imputation.planning.groups import RowGroups
from tests.imputation.tools import fills

pytestmark = pytest.mark.filterwarnings("ignore:After")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def schools(rng, groups=100, size=10):
    school = np.repeat(np.arange(groups), size)
    x, w = rng.normal(size=len(school)), rng.normal(size=groups)[school]
    y = x + 0.5 * w + rng.normal(size=groups)[school] + rng.normal(size=len(school))
    return pd.DataFrame({"school": rng.permutation(groups)[school], "x": x, "w": w, "y": y})


def correlation_within(values, groups):
    """The intraclass correlation, by a one-way analysis of variance."""
    by, size = values.groupby(groups), len(values) / groups.nunique()
    return 1 - by.var().mean() / (by.mean().var() + by.var().mean() * (1 - 1 / size))


@pytest.mark.parametrize("how", ["cluster", "formula", "number", "text", "identifier", "normal"])
def test_correlation_within_groups_is_kept(rng, how):
    truth = schools(rng).drop(columns="w")
    table = truth.assign(y=truth["y"].mask(rng.random(1000) < 0.4))
    table["school"] = "s" + table["school"].astype(str) if how == "text" else table["school"]
    table = table.rename(columns={"school": "school_id"} if how == "identifier" else {})
    given = {
        "cluster": {"cluster": "school"},
        "formula": {"formula": "y ~ x + (1 | school)"},
        "normal": {"method": "normal"},
    }
    imputation = cj.impute(table, 6, 3, **given.get(how, {}))
    found = [
        correlation_within(one["y"] - one["x"], truth["school"]) for one in imputation.completed
    ]
    assert np.mean(found) == pytest.approx(
        correlation_within(truth["y"] - truth["x"], truth["school"]), abs=0.04
    )
    assert "multilevel models: 'y'" in imputation.notes[0]


@pytest.mark.parametrize(("patients", "visits"), [(8, 6), (30, 2)])
def test_a_trait_has_one_value_in_a_small_panel(rng, patients, visits):
    patient = np.arange(patients * visits) // visits
    sex = pd.Series(np.where(patient % 3, "f", "m"))
    table = pd.DataFrame({"patient": patient, "x": rng.normal(size=len(sex))})
    table["sex"] = sex.mask(sex.index % 5 == 0)
    for completed in cj.impute(table, 3, 2).completed:
        assert completed["sex"].equals(sex)


def test_a_measure_or_an_idle_code_makes_no_groups(rng):
    age = rng.integers(20, 70, 3000)
    y = np.sin(age / 8) + rng.normal(size=3000) / 2
    table = pd.DataFrame(
        {
            "age": age,
            "code": rng.integers(40, size=3000),
            "y": np.where(np.arange(3000) < 300, np.nan, y),
        }
    )
    assert cj.impute(table, 1, 1).notes == []


@pytest.mark.parametrize("cluster", ["school", None])
def test_a_value_of_the_group_is_imputed_once(rng, cluster, tmp_path):
    truth = schools(rng).assign(kind=lambda t: np.where(t["w"] > 0, "state", "private"))
    is_lost = (truth["school"] < 30) | (rng.random(1000) < 0.3)
    table = truth.assign(w=truth["w"].mask(is_lost), kind=truth["kind"].mask(is_lost))
    imputation = cj.impute(table, 2, 3, cluster=cluster)
    imputation.save(tmp_path / "imputer.json")
    imputer, known = cj.load(tmp_path / "imputer.json"), truth["school"] >= 30
    new = table.assign(
        w=np.nan, kind=None, school=table["school"].where(known, table["school"] + 500)
    )
    for completed in [*imputation.completed, *imputer.apply(new).completed]:
        assert (completed.groupby("school")[["w", "kind"]].nunique() == 1).all(axis=None)
        assert completed["w"][known].equals(truth["w"][known])
    assert imputation.summary().loc["w", "method"] == "pmm, once per school"


@pytest.mark.parametrize("levels", [2, 3])
def test_a_category_keeps_its_likeness_within_groups(rng, levels):
    group = np.repeat(np.arange(120), 12)
    codes = (2 * rng.normal(size=(120, levels))[group] + rng.gumbel(size=(1440, levels))).argmax(1)
    table = pd.DataFrame(
        {"g": group, "k": pd.Series(np.array([*"abc"])[codes]).mask(rng.random(1440) < 0.4)}
    )
    found = [
        correlation_within(one["k"].eq("a") * 1.0, table["g"])
        for one in cj.impute(table, 4, 4).completed
    ]
    assert np.mean(found) == pytest.approx(
        correlation_within(pd.Series(codes == 0) * 1.0, table["g"]), abs=0.06
    )


def test_random_slopes_are_kept(rng):
    g, x = np.repeat(np.arange(60), 30), rng.normal(size=1800)
    slopes = rng.normal(1, 1, 60)
    table = pd.DataFrame({"g": g, "x": x, "y": slopes[g] * x + rng.normal(size=1800) / 2})
    table[["x", "y"]] = table[["x", "y"]].mask(rng.random((1800, 2)) < 0.25)
    completed = cj.impute(table, 1, 8, formula="y ~ x + (1 + x | g)").complete(0)
    found = [np.polyfit(part["x"], part["y"], 1)[0] for _, part in completed.groupby("g")]
    assert np.polyfit(slopes, found, 1)[0] == pytest.approx(1, abs=0.07)


def firms(rng):
    """Sizes differ a thousandfold between firms, and by a third within each."""
    firm = np.repeat(np.arange(40), 15)
    size = np.exp(2 * rng.normal(size=40)[firm] + 0.3 * rng.normal(size=600))
    y = np.log(size) + rng.normal(size=40)[firm] + 0.15 * rng.normal(size=600)
    return pd.DataFrame({"firm": firm, "size": size, "y": y})


def slope_within(x, y, groups):
    return np.polyfit(*(one - one.groupby(groups).transform("mean") for one in (x, y)), 1)[0]


@pytest.mark.parametrize("terms", ["(1 | firm)", "(1 + log(size) | firm)"])
def test_the_log_of_a_skewed_column_keeps_its_slope(rng, terms, tmp_path):
    table = firms(rng)
    table["size"] = table["size"].mask(rng.random(600) < 0.25)
    imputation = cj.impute(table, 3, 8, formula=f"y ~ log(size) + {terms}")
    imputation.save(tmp_path / "imputer.json")
    imputer, others = cj.load(tmp_path / "imputer.json"), table.assign(firm=table["firm"] + 100)
    for source in (imputation, imputer.apply(table), imputer.apply(others)):
        found = [slope_within(np.log(t["size"]), t["y"], t["firm"]) for t in source.completed]
        assert np.mean(found) == pytest.approx(1, abs=0.06)


def test_new_rows_take_the_group_effects_of_a_binary_outcome(rng):
    table = schools(rng, 60, 30).drop(columns="w")
    table["y"] = 2 * table["x"] + 3 * np.sin(table["school"] ** 2) > rng.logistic(size=1800)
    blanked = table.assign(x=table["x"].mask(rng.random(1800) < 0.5))
    imputation = cj.impute(blanked, 3, 6, formula="y ~ x + I(x**2) + (1 | school)")
    expected = slope_within(table["y"] * 1.0, table["x"], table["school"])
    for new in (blanked, blanked.assign(school=blanked["school"] + 100)):
        completed = imputation.apply(new).completed
        found = [slope_within(one["y"] * 1.0, one["x"], one["school"]) for one in completed]
        assert np.mean(found) == pytest.approx(expected, rel=0.08)


def test_a_response_that_is_blank_in_its_tail_keeps_its_slope(rng, tmp_path):
    table = schools(rng).assign(y=lambda t: t["y"] + 3 * t["x"])
    table["y"] = table["y"].mask(table["x"] > 0.8)
    imputation = cj.impute(table, 4, 3, formula="y ~ x + (1 | school)")
    imputation.save(tmp_path / "imputer.json")
    for source in (imputation, cj.load(tmp_path / "imputer.json").apply(table)):
        slopes = [slope_within(one["x"], one["y"], one["school"]) for one in source.completed]
        assert np.mean(slopes) == pytest.approx(4, abs=0.12)
    assert imputation.summary().loc["y", "method"] == "lrd, within school"


@pytest.mark.parametrize("dtype", ["Int64", float])
def test_fills_of_a_response_stay_positive_and_whole(rng, dtype):
    table = schools(rng).assign(y=lambda t: np.rint(np.exp(2 + t["y"] / 2)).astype(dtype) + 1)
    table["y"] = table["y"].mask(table["x"].abs() > 0.8)
    drawn = fills(cj.impute(table, 3, 3, formula="y ~ x + (1 | school)"), "y").astype(float)
    assert drawn.min() >= 0
    assert (drawn % 1 == 0).all()


def test_crossed_groups_both_keep_their_effects(rng):
    a, b = np.indices((40, 30)).reshape(2, -1)
    y = rng.normal(size=40)[a] + rng.normal(size=30)[b] + rng.normal(size=1200) / 4
    table = pd.DataFrame({"a": a, "b": b, "y": pd.Series(y).mask(rng.random(1200) < 0.4)})
    drawn = fills(cj.impute(table, 2, 3, "normal", cluster=["a", "b"]), "y")
    assert np.std(drawn - y[table["y"].isna()]) == pytest.approx(2**0.5 / 4, rel=0.15)


def test_a_cross_level_interaction_is_kept(rng):
    table = schools(rng, 300, 8)
    table["y"] += table["x"] * table["w"]
    expected = smf.ols("y ~ x * w", table).fit().params
    table["w"] = table["w"].mask(table["school"] < 120)
    imputation = cj.impute(table, 2, 6, formula="y ~ x * w + (1 | school)")
    found = np.mean([smf.ols("y ~ x * w", one).fit().params for one in imputation.completed], 0)
    assert found[2:] == pytest.approx(expected[2:].tolist(), abs=0.1)


@pytest.mark.parametrize("method", ["pmm", "normal"])
def test_a_group_that_is_wholly_blank_varies_as_groups_do(rng, method):
    table = schools(rng, 200)[["school", "y", "x"]].assign(y=lambda t: t["y"] - t["x"])
    table["y"] = table["y"].mask(table["school"] == 7)
    means = fills(cj.impute(table, 80, 1, method, cluster="school"), "y").mean(axis=1)
    assert means.std() == pytest.approx((1.25 + 0.1) ** 0.5, rel=0.25)


def test_sampler_follows_the_mixed_model_of_statsmodels(rng):
    table = schools(rng, 80, 6)
    fit = smf.mixedlm("y ~ x + w", table, groups=table["school"]).fit()
    z = np.column_stack([np.ones(480), table[["x", "w"]]])
    sampler = MultilevelSampler([RowGroups.of(table, ["school"])], {}, np.zeros((1, 3)))
    columns = np.arange(3)
    draws = [
        sampler.draw(z, table["y"].to_numpy(), np.arange(480), columns, columns[:0], rng)
        for _ in range(600)
    ]
    beta = np.array([draw.coefficients[0] for draw in draws])
    assert (np.abs(beta.mean(axis=0) - fit.fe_params) < 0.2 * fit.bse_fe).all()
    assert beta.std(axis=0) == pytest.approx(fit.bse_fe, rel=0.12)
    variances = [[draw.effects[0].covariance.item(), draw.sigma**2] for draw in draws]
    assert np.median(variances, axis=0) == pytest.approx([fit.cov_re.iloc[0, 0], fit.scale], 0.06)


@pytest.mark.parametrize("c", [0.5, 5])
def test_polya_gamma_has_the_moments_of_its_law(rng, c):
    draws = polya_gamma(np.full(50_000, c), rng)
    assert draws.mean() == pytest.approx((expit(c) - 0.5) / c, rel=0.015)
    assert draws.var() == pytest.approx(
        (np.sinh(c) - c) / (4 * c**3 * np.cosh(c / 2) ** 2), rel=0.05
    )


def test_new_rows_take_the_effect_of_their_group(rng):
    truth = schools(rng, 200).assign(y=lambda t: t["y"] + 2 * np.sin(t["school"] ** 2))
    old = truth[truth["school"] < 100]
    imputation = cj.impute(old.assign(y=old["y"].iloc[5:]), 10, 2, cluster="school")
    is_asked = (truth["school"] < 100) | (truth.index % 10 == 0)
    cells = imputation.apply(truth.assign(y=truth["y"].mask(is_asked))).cells()
    errors = (cells.set_index("row")["mean"] - truth["y"]).groupby(truth["school"] < 100).std()
    assert imputation.apply(truth[["x", "w"]].assign(y=None)).complete(0)["y"].notna().all()
    assert errors.max() < 1.35  # the noise has an sd of 1, and with the groups' effects, of 2


def test_means_allow_for_the_groups(rng):
    table = schools(rng)[["school", "y"]]
    summary = cj.impute(table, m=2, cluster="school").means().summary()
    assert summary.loc["y", "sd"] == pytest.approx(table.groupby("school")["y"].mean().sem())


def test_means_allow_for_a_code_that_was_found_but_not_for_a_measure(rng):
    table = schools(rng)[["school", "w"]]
    summary = cj.impute(table.assign(w=table["w"][1:]), 2, 2).means().summary()
    assert summary.loc["w", "sd"] == pytest.approx(table.groupby("school")["w"].mean().sem())
    table = pd.DataFrame({"height": rng.integers(150, 200, 1000)})
    table["band"] = (table["height"] // 10).astype(str)[1:]
    summary = cj.impute(table, 2, 2).means().summary()
    assert summary.loc["height", "sd"] == pytest.approx(table["height"].sem())


def test_a_blank_group_is_left_and_reported(rng):
    table = schools(rng).assign(school=lambda t: t["school"][3:], y=lambda t: t["y"][1:])
    with pytest.warns(ConjuraWarning, match="'school' were not filled, since it groups"):
        completed = cj.impute(table, 1, 1, cluster="school").complete(0)
    assert completed.isna().sum().tolist() == [3, 0, 0, 0]
