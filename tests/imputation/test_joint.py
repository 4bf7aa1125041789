import numpy as np
import pandas as pd
import pytest

import conjura as cj


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    table = pd.DataFrame({"x": x, "g": ["a", "b"] * 20, "y": 1 + 2 * x + rng.normal(size=40)})
    return table.assign(y=table["y"][8:], z=(x + rng.normal(size=40)))


def test_blank_responses_leave_the_exact_posterior(table):
    fit, exact = (
        cj.regress_jointly(["y ~ x + g"], table),
        cj.regress("y ~ x + g", table.dropna(), errors="iid"),
    )
    summary, expected = fit.summary(), exact.summary()
    error = (summary[expected.columns].to_numpy() - expected).div(expected["sd"], axis=0)
    assert error.abs().max(axis=None) < 0.08
    records, predicted = fit.records().head(8), exact.predict(table.head(8))
    assert records["y_upper"].tolist() == pytest.approx(predicted["upper"].tolist(), abs=0.25)
    assert fit.records()["y"][8:].equals(table["y"][8:])


def test_half_t_prior_agrees_with_quadrature(table):
    sigma = {"family": "half_t", "df": 4, "scale": 0.1}
    few = table.dropna().head(8)
    summary = cj.regress_jointly([{"formula": "y ~ x", "sigma": sigma}], few).summary()
    expected = cj.regress("y ~ x", few, prior={"sigma": sigma}).summary()
    assert summary.loc["y ~ sigma", "mean"] == pytest.approx(expected.loc["sigma", "mean"], 0.01)


@pytest.mark.parametrize(
    ("equations", "message"),
    [
        (["z ~ y"], "'y' has blanks and no equation"),
        (["z ~ y", "y ~ z"], "circle"),
        (["z ~ I(y**2)", "y ~ x"], "transformed"),
        (["z ~ C(y)", "y ~ x"], "transformed"),
        (["y ~ x", "y ~ z"], "more than one"),
        (["exp(y) ~ x"], "column"),
        (["g ~ x"], "must hold numbers"),
        (["y ~ x + I(2 * x)"], "dependent"),
        ([{"formula": "y ~ x", "sigma": {"family": "exponential", "scale": 1}}], "half_t"),
    ],
)
def test_bad_models(table, equations, message):
    with pytest.raises(cj.ConjuraError, match=message):
        cj.regress_jointly(equations, table)


def test_contrasts_and_tests_are_those_of_any_posterior(table):
    fit, exact = (
        cj.regress_jointly(["y ~ x + g"], table),
        cj.regress("y ~ x + g", table.dropna(), errors="iid"),
    )
    assert fit.probability("y ~ x > 2") == pytest.approx(exact.probability("x > 2"), abs=0.02)
    assert fit.tests().index.tolist() == ["y ~ x", "y ~ g"]
