"""Questions that do not apply."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import conjura as cj
from conjura.core.errors import ConjuraWarning


def survey(n=1500, lost=0.2):
    """Who ever smoked is asked if they do now, and who does is asked how much."""
    rng = np.random.default_rng(0)
    age = rng.normal(size=n)
    ever = age + rng.logistic(size=n) > 0
    now = ever & (rng.random(n) < 0.5)
    truth = pd.DataFrame({"age": age, "ever": np.where(ever, "Yes", "No")})
    truth["now"] = pd.Series(np.where(now, "Yes", "No")).where(ever)
    truth["daily"] = pd.Series(1.0 + rng.poisson(10, n)).where(now)
    truth["packs"] = np.where(ever, 1 + rng.poisson(1, n), 0)
    truth["y"] = age + 2 * ever + rng.normal(size=n)
    lose = ["ever", "now", "daily", "packs"]
    return truth, truth.assign(**truth[lose].mask(rng.random((n, 4)) < lost))


def assert_consistent(table):
    assert table["ever"].notna().all()
    assert table["now"].notna().equals(table["ever"] == "Yes")
    assert table["daily"].notna().equals(table["now"] == "Yes")
    assert (table["packs"] != 0).equals(table["ever"] == "Yes")


WHERE = {"now": "ever == 'Yes'", "daily": "now == 'Yes'", "packs": "ever == 'Yes'"}


@pytest.mark.parametrize("where", [None, WHERE])
@pytest.mark.parametrize("method", [None, "normal"])
def test_no_row_breaks_a_rule(where, method, tmp_path):
    table = survey()[1].astype({"packs": "Int64"})
    imputation = cj.impute(table, 2, 3, method, where=where)
    imputation.save(tmp_path / "imputer.json")
    applied = cj.load(tmp_path / "imputer.json").apply(table.head(300))
    for completed in [*imputation.completed, *applied.completed]:
        assert_consistent(completed.astype({"packs": float}))
    pd.testing.assert_frame_equal(imputation.complete(0).where(table.notna()), table)
    assert ("set its `where` to true" in imputation.notes[0]) == (where is None)


@pytest.mark.parametrize("skips_all", [False, True])
def test_the_deciding_answer_keeps_its_share(skips_all):
    """A blank follow-up suggests No, unless those who skip the question always skip it too."""
    truth, _ = survey(4000)
    is_lost = np.arange(4000) % 2 == 0
    table = truth[["age", "ever", "now"]].assign(ever=truth["ever"].mask(is_lost))
    table["now"] = table["now"].mask(is_lost & skips_all)
    shares = cj.impute(table, m=4).means().summary()["mean"]
    assert shares["ever = Yes"] == pytest.approx((truth["ever"] == "Yes").mean(), abs=0.025)
    assert shares["now = Yes"] == pytest.approx(0.5, abs=0.04)


def test_a_zero_that_is_seen_elsewhere_too_is_evidence_and_no_proof():
    rng = np.random.default_rng(0)
    owns = rng.random(4000) < 0.5
    table = pd.DataFrame(
        {"owns": pd.array(owns, "boolean"), "trips": owns * rng.poisson(0.7, 4000)}
    )
    table.loc[:1999, "owns"] = None
    completed = cj.impute(table, m=1).complete(0)[:2000]
    assert completed["owns"][completed["trips"] > 0].all()
    assert completed["owns"][completed["trips"] == 0].mean() == pytest.approx(0.33, abs=0.05)


def test_a_condition_on_a_number_binds_its_fills():
    rng = np.random.default_rng(0)
    age = rng.integers(0, 81, 600).astype(float)
    pension = np.where(age >= 78, rng.normal(size=600), np.nan)
    table = pd.DataFrame({"age": np.where(np.arange(600) % 3, age, np.nan), "pension": pension})
    for completed in cj.impute(table, 3, 2, where={"pension": "age >= 78"}).completed:
        assert completed["pension"].notna().equals(completed["age"] >= 78)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("site", ["Leeds", "York", "Hull"]),
        ("StudyWave", [1, 2, 3]),
        ("g", ["A", "B", "C"]),
        ("k", [2019, 2020, 2021]),
    ],
)
def test_a_site_that_never_took_a_measure_is_imputed(name, levels):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: levels * 100, "x": rng.normal(size=300)})
    imputation = cj.impute(table.assign(y=table["x"].mask(table[name] == levels[1])), 1, 1)
    assert imputation.complete(0)["y"].notna().all()
    assert "a site or a wave" in imputation.notes[0]


@pytest.mark.parametrize(
    ("name", "no", "yes"), [("worked_last_week", 0, 1), ("InSchool", 2, 1), ("hospital", "N", "Y")]
)
def test_a_question_that_names_a_time_or_a_place_is_no_site(name, no, yes):
    table = pd.DataFrame({name: [no, yes] * 50, "hours": [None, 38, None, 20] * 25})
    assert cj.impute(table, 1, 1).complete(0)["hours"].notna().equals(table[name] == yes)


def test_blanks_at_several_levels_are_imputed_with_a_warning():
    table = pd.DataFrame(
        {
            "work": ["employed", "retired", "studying"] * 50,
            "hours": [38, None, None, 20, None, None] * 25,
        }
    )
    with pytest.warns(ConjuraWarning, match="set its `where` to \"work == 'employed'\""):
        assert cj.impute(table, 1, 1).complete(0)["hours"].notna().all()


def test_chance_makes_no_rule_and_true_overrules_one():
    table = survey()[1]
    assert cj.impute(table.head(14)[["ever", "now"]], 1, 1).complete(0).notna().all(axis=None)
    assert (
        cj.impute(table[["ever", "now"]], 1, 1, where={"now": True})
        .complete(0)["now"]
        .notna()
        .all()
    )


def test_an_analysis_that_meets_such_a_blank_names_the_rule():
    table = survey()[1]
    imputation = cj.impute(table, 2, 2)
    for analysis in (
        lambda: imputation.regress("y ~ now"),
        lambda: imputation.pool(lambda t: smf.ols("y ~ now", t).fit()),
        lambda: imputation.pool(lambda t: sm.OLS(t["y"], t[["daily"]]).fit()),
        lambda: cj.impute(table, formula="y ~ ."),
    ):
        with pytest.raises(cj.ConjuraError, match="'now', which applies only where ever == 'Yes'"):
            analysis()
    among = imputation.pool(lambda t: smf.ols("y ~ now", t[t["ever"] == "Yes"]).fit())
    assert abs(among.summary().loc["now[T.Yes]", "mean"]) < 0.3
    fit = cj.impute(table, 3, 4, formula="y ~ age + ever + now", otherwise={"now": "No"}).regress()
    assert fit.summary().loc["ever[T.Yes]", "mean"] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(("term", "cluster"), [(" + (1 | town)", None), ("", "town")])
def test_rows_can_be_dropped_from_an_analysis_that_brings_groups(term, cluster):
    table = survey(400)[1].assign(town=np.arange(400) // 20)
    imputation = cj.impute(table, 2, 2)
    with pytest.warns(ConjuraWarning, match="Imputed again"):
        fit = imputation.regress(f"y ~ age + now{term}", cluster=cluster, missing="drop")
    assert fit.summary().loc["age", "mean"] == pytest.approx(1, abs=0.25)
    assert fit.summary().loc["Intercept", "mean"] == pytest.approx(2, abs=0.35)  # of smokers


def test_diagnostics_leave_out_what_does_not_apply():
    truth, table = survey()
    imputation = cj.impute(table, 4, 2, derived=None)
    cells = imputation.cells().query("column == 'daily'")
    assert not (table["ever"][cells["row"]] == "No").any()
    assert cells["mean"].between(1, 30).all()
    assert imputation.means().summary().loc["daily", "mean"] == pytest.approx(
        truth["daily"].mean(), 0.03
    )
    assert imputation.summary().loc["now", "method"] == "logistic, where ever == 'Yes'"
    assert imputation.recovery().loc["daily", "error"] == pytest.approx(10**0.5, rel=0.3)
    assert len(imputation.plot().axes) == 4


def test_a_derived_column_follows_the_rule_of_its_source():
    table = survey()[1].assign(weekly=lambda t: 7 * t["daily"])
    completed = cj.impute(table, 1, 2, derived={"weekly": "7 * daily"}).complete(0)
    assert completed["weekly"].equals(7 * completed["daily"])


def test_known_cells_that_break_a_rule_stay_and_are_counted():
    table = survey(lost=0)[1][["ever", "now"]]
    table.loc[table.index[table["ever"] == "No"][:2], "now"] = "Yes"
    with pytest.warns(ConjuraWarning, match="'now' has a value in 2 of the rows"):
        completed = cj.impute(table, m=1, where={"now": "ever == 'Yes'"}).complete(0)
    assert completed.equals(table)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": {"now": "evr == 'Yes'"}}, "Did you mean 'ever'"),
        ({"where": {"now": "ever == 'yes'"}}, "'now' has no value where"),
        ({"where": {"now": "age + 1"}}, "not true or false"),
        ({"where": {"now": "ever == 'Yes'", "ever": "now == 'Yes'"}}, "from itself"),
        ({"otherwise": {"now": "Never"}}, "one of 'No' and 'Yes'"),
        ({"otherwise": {"age": 0}}, "'age' applies in every row"),
    ],
)
def test_bad_rules(settings, message):
    with pytest.raises(cj.ConjuraError, match=message):
        cj.impute(survey(300)[1], 1, 1, **settings)
