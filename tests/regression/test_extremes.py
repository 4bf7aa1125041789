import numpy as np
import pandas as pd
import pytest

import conjura as cj

X = np.random.default_rng(0).normal(size=(40, 2))
TABLE = pd.DataFrame({"x": X[:, 0], "y": 1 + X.sum(axis=1)})


@pytest.mark.parametrize("column", ["x", "y"])
def test_values_whose_squares_underflow_are_not_taken_for_zero(column):
    with pytest.raises(cj.ConjuraError, match="too small to square"):
        cj.regress("y ~ x", TABLE.assign(**{column: TABLE[column] * 1e-170}))


@pytest.mark.parametrize("prior", [None, "ridge"])
@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_is_not_checked_against_its_rounding(prior, slope):
    checks = cj.regress("y ~ x", TABLE.assign(y=3 + slope * TABLE["x"]), prior).checks()
    assert checks.index.tolist() == ["residuals"]
    assert "exact" in checks["finding"].iloc[0]


def test_a_far_origin_is_no_exact_fit():
    assert cj.regress("y ~ x", TABLE + 1e12).checks().loc["coverage", "passed"]


def test_a_wide_table_of_mixed_types_gives_the_textbook_posterior():
    x = np.random.default_rng(1).integers(-5, 5, (6, 20)).astype(float)
    table = pd.DataFrame(x).add_prefix("x").astype({"x1": "Float64", "x2": "int8"})
    prior = {"coefficients": {"mean": 0, "sd": 2}, "sigma": np.int64(3)}
    with pytest.warns(cj.ConjuraWarning):
        found = cj.regress("y ~ 0 + .", table.assign(y=np.arange(6.0)), prior).summary()[:-1]
    covariance = np.linalg.inv(x.T @ x / 9 + np.eye(20) / 4)
    assert found["mean"].to_numpy() == pytest.approx(covariance @ x.T @ np.arange(6) / 9)
    assert found["sd"].to_numpy() == pytest.approx(np.sqrt(covariance.diagonal()))


def test_flat_names_the_default_and_half_floats_are_drawn():
    table = TABLE.astype("float16")
    fit = cj.regress("y ~ x", table, "flat")
    assert fit.summary().loc["x", "mean"] == pytest.approx(
        np.polyfit(*table.T.to_numpy(float), 1)[0]
    )
    assert fit.plot("effects").axes[0].get_xlabel() == "x"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: fit.checks(new=TABLE.assign(x=np.nan)), "blanks"),
        (lambda fit: fit.contrast({"x": "a"}), "multiplier of 'x'"),
        (lambda fit: fit.bayes_factor(3), "results of regress"),
        (lambda fit: cj.compare([fit, 3]), "results of regress"),
        (cj.compare, "as a list"),
        (lambda _: cj.regress("y ~ x", TABLE, {"coefficients": {"sd": 1e300}}), "too large"),
    ],
)
def test_bad_input_is_explained(call, words):
    with pytest.raises(cj.ConjuraError, match=words):
        call(cj.regress("y ~ x", TABLE))
