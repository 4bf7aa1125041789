"""The studies of a proportion, a mean and a rate."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from statsmodels.stats import proportion

from conjura import ConjuraError
from conjura.core.settings import parse
from conjura.pipeline.config.kinds import KINDS
from conjura.pipeline.in_process import run_study

TABLE = pd.DataFrame(
    {
        "arm": [2.0, 1, 2, 1, 2, 1, 1],
        "cured": ["Yes", "No", "Yes", "No", "No", "Yes", "No"],
        "weight": [3.1, 4.0, 2.7, 5.2, 3.3, 4.4, 4.9],
        "events": [2, 0, 3, 1, 4, 0, 1],
        "years": [4, 2, 5, 3, 6, 1, 2],
    },
    index=[9] * 7,
)
EVERY_FORM = {
    "flat": "flat",
    "jeffreys": "jeffreys",
    "moments": {"mean": 0.4, "sd": 0.2},
    "between": {"between": [0.1, 0.8]},
    "lines": {"knots": [0, 0.5, 1], "weights": [0, 1, 0]},
    "points": {"values": [0.2, 0.5, 0.8]},
    "mixed": {"mixture": [{"mean": 0.2, "sd": 0.1}, {"quantiles": {0.1: 0.5, 0.9: 0.9}}]},
}


def study(table=None, new=None, **given):
    """Run a study as the workflow does: settings through JSON, and tables through Parquet."""
    given |= {} if table is None else {"data": "rows.csv"}
    kind = KINDS[given["kind"]]
    settings = kind.model_validate_json(parse(kind, given).model_dump_json())
    found = run_study(settings, {"data": table, "predict": new})
    assert (list(found.tables), list(found.charts)) == (
        settings.names("table"),
        settings.names("figure"),
    )
    for each in found.tables.values():
        each.frame.to_parquet(io.BytesIO())
    return found


def frame(found, name):
    return found.tables[name].frame.set_index(found.tables[name].frame.columns[0])


def test_the_coin():
    found = study(kind="proportion", successes=1, trials=3, threshold=0.5, truth=0.5)
    assert frame(found, "posterior").loc["proportion", "mean"] == pytest.approx(2 / 5)
    assert frame(found, "frequentist").loc["proportion", "estimate"] == pytest.approx(1 / 3)
    assert frame(found, "hypothesis").iloc[0].tolist() == pytest.approx(
        [0.5, 5 / 16, 5 / 11, 2 / 3]
    )
    assert frame(found, "error").loc[1].tolist() == pytest.approx([1 / 2, 1 / 6])


@pytest.mark.parametrize("success", ["Yes", "yes", True])
def test_a_file_and_counts_give_the_same_groups(success):
    rows = study(TABLE, kind="proportion", value="cured", success=success, by="arm")
    groups = {1: {"successes": 1, "trials": 4}, 2: {"successes": 2, "trials": 3}}
    counts = study(kind="proportion", groups=groups)
    for name in rows.tables:
        pd.testing.assert_frame_equal(frame(rows, name), frame(counts, name))
    assert frame(rows, "comparisons").loc["2", "chance_greater"] == pytest.approx(5 / 6)


def test_yes_stands_for_each_of_its_spellings():
    table = pd.DataFrame({"cured": ["Yes", "yes", "No"]})
    assert "2 successes" in study(table, kind="proportion", value="cured", success="yes").trust


def test_every_interval_of_two_proportions_has_the_stated_level():
    groups = {"a": {"successes": 3, "trials": 20}, "b": {"successes": 9, "trials": 15}}
    found = study(kind="proportion", groups=groups, level=0.9)
    a, b, row = stats.beta(4, 18), stats.beta(10, 7), frame(found, "estimates").loc["a"]
    assert row[["lower", "upper"]].tolist() == pytest.approx(a.interval(0.9))
    normal = stats.norm.interval(0.9, a.mean(), a.std())
    assert row[["normal_lower", "normal_upper"]].tolist() == pytest.approx(normal)
    assert a.cdf(row["hdi_upper"]) - a.cdf(row["hdi_lower"]) == pytest.approx(0.9)
    wilson = proportion.proportion_confint(3, 20, 0.1, "wilson")
    assert frame(found, "frequentist").loc["a", ["lower", "upper"]].tolist() == pytest.approx(
        wilson
    )
    drawn = found.charts["groups"].panels[0].marks
    np.testing.assert_allclose([(m.lower[0], m.upper[0]) for m in drawn], [a.interval(0.9), wilson])

    gap = frame(found, "comparisons").loc["b"]
    for limit, below in [(gap["lower"], 0.05), (gap["upper"], 0.95)]:
        chance = integrate.quad(lambda x, d: a.pdf(x) * b.cdf(x + d), 0, 1, args=(limit,))[0]
        assert chance == pytest.approx(below, abs=1e-6)
    newcombe = proportion.confint_proportions_2indep(9, 15, 3, 20, "newcomb", alpha=0.1)
    assert gap[["confidence_lower", "confidence_upper"]].tolist() == pytest.approx(newcombe)


def test_the_difference_under_a_discrete_prior_has_its_quantiles():
    same = {"successes": 0, "trials": 0}
    prior = {"values": [0, 0.25, 0.5, 0.75]}  # differences of ±0.75 have 1/16 each
    found = study(kind="proportion", groups={"a": same, "b": same}, prior=prior, level=0.9)
    assert frame(found, "comparisons").loc["b", ["lower", "upper"]].tolist() == [-0.75, 0.75]


def test_variances_and_their_ratio_have_chi_squared_and_f_intervals():
    found = study(TABLE, kind="mean", value="weight", by="arm", level=0.9)
    one, two = (TABLE["weight"][TABLE["arm"] == arm].var() for arm in (1, 2))
    limits = frame(found, "frequentist").loc["1", ["variance_lower", "variance_upper"]]
    assert limits.tolist() == pytest.approx(3 * one / stats.chi2.ppf([0.95, 0.05], 3))
    limits = frame(found, "comparisons").loc["2", ["ratio_lower", "ratio_upper"]]
    assert limits.tolist() == pytest.approx(two / one / stats.f.ppf([0.95, 0.05], 2, 3))


def test_means_by_group_agree_with_t_tests():
    found = study(TABLE, kind="mean", value="weight", by="arm")
    one, two = (TABLE["weight"][TABLE["arm"] == arm] for arm in (1, 2))
    limits = stats.ttest_1samp(one, 0).confidence_interval()
    assert frame(found, "posterior").loc["1", ["lower", "upper"]].tolist() == pytest.approx(limits)
    compared = frame(found, "comparisons").loc["2"]
    assert compared["p_value"] == pytest.approx(stats.ttest_ind(two, one, equal_var=False).pvalue)
    assert compared["variance_ratio"] == pytest.approx(two.var() / one.var())
    draws = [
        stats.t.rvs(len(x) - 1, x.mean(), x.sem(), size=10**6, random_state=len(x))
        for x in (two, one)
    ]
    assert compared["upper"] == pytest.approx(np.quantile(draws[0] - draws[1], 0.975), abs=0.02)


def test_rates_use_exposure_or_waits():
    prior = {"shape": 2, "rate": 1}
    counted = study(TABLE, kind="rate", counts="events", exposure="years", prior=prior)
    assert frame(counted, "posterior")["mean"].item() == pytest.approx(13 / 24)
    assert frame(study(TABLE, kind="rate", waits="years"), "posterior")["mean"].item() == 7 / 23
    assert not counted.warnings


def test_a_conditional_is_the_regression_line():
    found = study(TABLE, kind="mean", value="weight", given={"years": 3})
    line = stats.linregress(TABLE["years"], TABLE["weight"])
    expected = line.intercept + 3 * line.slope
    assert frame(found, "conditional").loc["years = 3", "mean"] == pytest.approx(expected)
    sd = np.std(TABLE["weight"] - line.slope * TABLE["years"])
    limits = frame(found, "conditional").loc["years = 3", ["lower", "upper"]]
    assert limits.tolist() == pytest.approx(stats.norm.interval(0.95, expected, sd))


@pytest.mark.parametrize("by", [None, "arm"])
@pytest.mark.parametrize(
    "given",
    [
        {"kind": "proportion", "successes": "events", "trials": "years"},
        {"kind": "rate", "counts": "events", "exposure": "years"},
        {"kind": "mean", "value": "share"},
        {"kind": "mean", "value": "share", "sd": 0.2},
    ],
)
def test_every_form_of_prior_in_every_kind(given, by):
    table = TABLE.assign(share=TABLE["weight"] / 10)
    found = study(table, priors=EVERY_FORM, threshold=0.5, by=by, **given)
    estimates = frame(found, "estimates")
    assert (
        (estimates["lower"] <= estimates["median"]) & (estimates["median"] <= estimates["upper"])
    ).all()
    assert frame(found, "priors")["bayes_factor"].max() == 1
    assert not found.warnings


def test_a_normal_gamma_prior_needs_only_one_value():
    prior = {"mean": 0, "worth": 1, "shape": 2, "rate": 2}
    found = study(TABLE[:1], kind="mean", value="weight", prior=prior, threshold=1)
    assert frame(found, "posterior")["mean"].item() == pytest.approx(3.1 / 2)
    assert np.isnan(frame(found, "frequentist")["estimate"].item())


def test_counts_of_zero_and_of_a_billion():
    tallies = {"none": (0, 0), "never": (0, 10**9), "always": (10**9, 10**9)}
    groups = {name: {"successes": k, "trials": n} for name, (k, n) in tallies.items()}
    found = study(kind="proportion", groups=groups, threshold=0.5)
    assert frame(found, "posterior")["mean"].tolist() == pytest.approx([0.5, 1e-9, 1], rel=1e-6)
    assert frame(study(kind="rate", counts=0, exposure=2), "posterior")["mean"].item() == 0.25


def test_a_count_may_be_a_whole_float():
    found = study(kind="rate", counts=1e9, exposure=2.5e3)
    assert frame(found, "frequentist")["estimate"].item() == 4e5


def test_a_tie_counts_for_neither_group():
    same = {"successes": 0, "trials": 0}
    found = study(kind="proportion", groups={"a": same, "b": same}, prior={"values": [0.1, 0.2]})
    assert found.answer.endswith("is 25%.")


def test_many_groups_are_compared_with_the_first():
    groups = {f"g{k}": {"counts": k} for k in range(45)}
    found = study(kind="rate", groups=groups)
    assert frame(found, "comparisons")["other"].tolist() == ["g0"] * 44
    assert len(found.charts["groups"].panels[0].marks[0].names) == 40


def test_warnings():
    conflict = study(kind="mean", n=12, mean=320, sd=20, prior={"mean": 30, "sd": 4})
    assert "disagree" in conflict.warnings[0]
    assert not study(kind="mean", n=1200, mean=32, sd=2, prior={"mean": 0, "sd": 1e6}).warnings
    clumped = study(pd.DataFrame({"k": [0, 0, 0, 40] * 5}), kind="rate", counts="k")
    assert "too narrow" in clumped.warnings[0]


@pytest.mark.parametrize(
    ("table", "given", "words"),
    [
        (None, {"successes": 5, "trials": 3}, r"successes \(5\) cannot exceed trials"),
        (None, {"successes": -1, "trials": 3}, "successes: input should be greater"),
        (None, {"successes": 5}, "give the observations as one of"),
        (None, {"successes": "k", "trials": 3}, "names a column, so give data"),
        (TABLE, {"successes": 1, "trials": 3}, "must name a column"),
        (TABLE, {"value": "cured"}, "Say which is a success"),
        (TABLE, {"value": "cured", "success": "yess"}, "Did you mean 'Yes'"),
        (TABLE, {"successes": "years", "trials": "events"}, "column 'years'.*position 0"),
        (TABLE.assign(arm=None), {"successes": "events", "trials": 9, "by": "arm"}, "drop_blanks"),
        (None, {"successes": 1, "trials": 3, "prior": {"mean": 0.2}}, "a prior is flat"),
        (None, {"successes": 1, "trials": 3, "prior": {"mean": 0.2, "sd": 1}}, "below 0.4"),
        (None, {"successes": 1, "trials": 3, "priors": {"A": {"knots": [0, 2]}}}, "priors.A"),
        (None, {"successes": 1, "trials": 3, "prior": {"shape": 1, "rate": 1}}, "for a rate"),
        (None, {"kind": "mean", "n": 0, "mean": 1, "sd": 1}, "With no data"),
        (None, {"kind": "mean", "n": 3, "mean": 1}, "sample_sd"),
        (TABLE, {"kind": "mean", "value": "cured"}, "'cured' must hold numbers"),
        (TABLE, {"kind": "mean", "value": "weight", "by": "events"}, "For '2'.*two different"),
        (TABLE, {"kind": "rate", "counts": "weight"}, "whole numbers"),
    ],
)
def test_impossible_studies_are_named(table, given, words):
    with pytest.raises(ConjuraError, match=words):
        study(table, **{"kind": "proportion"} | given)


def test_the_answer_is_the_first_priors_and_not_the_most_striking():
    groups = {"a": {"successes": 9, "trials": 10}, "b": {"successes": 1, "trials": 10}}
    priors = {"sceptic": {"alpha": 500, "beta": 500}, "vague": "flat"}
    answer = study(kind="proportion", groups=groups, priors=priors).answer
    assert "Under the prior 'sceptic'" in answer
    assert "clearest" not in answer


def test_the_answer_is_in_the_datas_own_words_and_units():
    # 32 ± 1.96 × 2 / √12, and beta(2, 3), whose quantiles are 0.068 and 0.806.
    found = study(kind="mean", n=12, mean=32, sd=2, labels={"mean": "Mean length (cm)"})
    assert found.answer == "The mean length is about 32.0 cm (95% interval 30.9 to 33.1)."
    found = study(kind="proportion", successes=1, trials=3)
    assert found.answer == "The proportion is about 40% (95% interval 7 to 81)."


@pytest.mark.parametrize(("trials", "verdict"), [(4, "do not settle"), (4000, "data decide")])
def test_trust_says_whether_the_prior_matters(trials, verdict):
    priors = {"low": {"alpha": 2, "beta": 8}, "high": {"alpha": 8, "beta": 2}}
    found = study(kind="proportion", successes=trials // 2, trials=trials, priors=priors)
    assert verdict in found.trust
