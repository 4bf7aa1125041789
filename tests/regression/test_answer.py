"""The sentence that opens a study, on rows that follow a known law almost exactly."""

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
        ("y ~ g", lambda t: 5.0 + (t.g == "a"), "Where g is a and not b, there is", "more y."),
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
