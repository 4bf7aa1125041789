"""The sentence that opens a study, on rows that follow a known law almost exactly."""

import re

import numpy as np
import pandas as pd
import pytest

from conjura.core.settings import parse
from conjura.pipeline.in_process import run_study
from conjura.regression.settings import RegressionStudy


def findings(formula, law, **settings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": np.tile(np.arange(1, 21), 10), "g": list("ab") * 100})
    table["year"], table["idle"] = np.repeat(np.arange(2000, 2010), 20), rng.normal(size=200)
    table["y"] = law(table) * (1 + 1e-4 * rng.normal(size=200))
    given = {"data": "d.csv", "formula": formula, "figures": [], "baseline": False} | settings
    return run_study(parse(RegressionStudy, given), {"data": table})


@pytest.mark.parametrize(
    ("formula", "law", "opening", "close"),
    [
        ("log(y) ~ log(x)", lambda t: t.x**2.0, "10% more x goes with 2", "more y."),
        ("y ~ x", lambda t: 100 - 3.0 * t.x, "A rise of 1 in x goes with ", "less y."),
        ("y ~ C(year) + x", lambda t: t.x + t.year % 3, "A rise of 1 in x", "being equal."),
        ("y ~ x + I(x**2)", lambda t: t.x**2.0, "A rise in x from 3 to 18, along", "more y."),
        (
            "y ~ g",
            lambda t: 5.0 + (t.g == "a"),
            "Having g 'a' in place of 'b' goes with",
            "more y.",
        ),
        ("y ~ idle", lambda t: 5.0 + 0 * t.x, "A rise of 1 in idle goes with no clear", ")."),
        ("y ~ 1", lambda t: t.x * 1.0, "The mean of y is 10.5", ")."),
    ],
)
def test_the_headline_suits_the_model(formula, law, opening, close):
    answer = findings(formula, law).answer
    assert answer.startswith(opening)
    assert answer.endswith(close)


@pytest.mark.parametrize(
    ("formula", "law", "expected"),
    [
        ("log(y) ~ log(x)", lambda t: t.x**2.0, 21),  # 1.1² - 1
        ("log(y) ~ x", lambda t: 0.5**t.x, 50),
        ("y ~ x + I(x**2)", lambda t: t.x**2.0, 18**2 - 3**2),
    ],
)
def test_the_headline_has_the_size_of_the_effect(formula, law, expected):
    size = findings(formula, law).answer.partition("goes with ")[2].split()[0]
    assert float(size.rstrip("%")) == pytest.approx(expected, rel=1e-3)


def test_labels_units_and_contrasts_are_put_in_words():
    labels = {"x": "Time spent (hours)", "y": "Cost (EUR)"}
    found = findings("y ~ g + x", lambda t: 2.0 * t.x, labels=labels, contrasts=["x < 3"])
    assert found.answer.startswith("A rise of 1 hours in time spent goes with ")
    assert " EUR (95% interval" in found.answer
    assert found.answer.endswith("the coefficient of x is below 3 is over 99.9%.")


def answer_on(table, formula, **settings):
    given = {"data": "d.csv", "formula": formula, "figures": [], "baseline": False} | settings
    answer = run_study(parse(RegressionStudy, given), {"data": table}).answer
    sizes = re.search(r"([\d.]+)[^\d(]* \(95% interval ([\d.]+) to ([\d.]+)", answer)
    return answer, [float(size) for size in sizes.groups()]


def test_counts_are_compared_as_rates_and_trials_as_shares():
    table = pd.DataFrame({"g": list("ab") * 4, "n": [4000, 2000] * 4, "y": [400, 600] * 4})
    answer, (size, *_) = answer_on(table, "y ~ g", family="poisson", exposure="n")
    assert (size, "in the rate of y" in answer) == (pytest.approx(200, abs=2), True)
    answer, (size, *_) = answer_on(table, "y ~ g", family="binomial", trials="n")
    assert (size, "percentage points" in answer) == (pytest.approx(20, abs=0.2), True)


def test_an_ordered_response_is_given_in_odds():
    # Both cumulative odds are 3 times as high in b: 1/3 to 1, and 1 to 3.
    levels = np.repeat([1, 2, 3, 1, 2, 3], [500, 250, 250, 250, 250, 500])
    table = pd.DataFrame({"g": np.repeat(["a", "b"], 1000), "y": levels})
    answer, (size, *_) = answer_on(table, "y ~ g", family="ordinal")
    assert (size, "the odds of a higher y" in answer) == (pytest.approx(3, abs=0.05), True)


def test_a_slope_that_varies_by_group_is_as_uncertain_as_the_groups_are_few():
    rng, slopes = np.random.default_rng(0), np.linspace(7, 13, 12)
    table = pd.DataFrame({"x": np.tile(np.arange(10), 12), "g": np.repeat(np.arange(12), 10)})
    table["y"] = slopes[table["g"]] * table["x"] + rng.normal(size=120)
    _, (_, lower, upper) = answer_on(table, "y ~ x + (1 + x | g)")
    assert upper - lower == pytest.approx(2 * 2.2 * slopes.std(ddof=1) / 12**0.5, rel=0.25)


def test_a_stated_prior_goes_with_the_figures_in_words():
    prior = {"coefficients": {"mean": 0, "sd": 10}, "sigma": {"family": "half_normal", "scale": 5}}
    facts = findings("y ~ x", lambda t: 9.0 + t.x, prior=prior).facts
    assert facts["Priors"] == "coefficients (mean 0, sd 10); sigma half normal (scale 5)"


def test_an_unclear_answer_points_to_what_is_clear():
    answer = findings("y ~ idle + x", lambda t: 9.0 + t.x).answer
    assert answer.endswith("There is a clear link with x.")


def test_a_logged_response_is_drawn_in_its_own_units():
    labels = {"y": "Cost (EUR)"}
    found = findings("log(y) ~ log(x)", lambda t: t.x**2.0, figures=["effects"], labels=labels)
    (panel,) = found.charts["effects"].panels
    assert panel.y_label == "Cost (EUR)"
    assert panel.marks[-1].y == pytest.approx(panel.marks[-1].x ** 2, rel=1e-3)
