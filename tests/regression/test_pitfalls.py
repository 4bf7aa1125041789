"""Faults that users of other packages report. Each gives a believable wrong number."""

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.errors import ConjuraWarning

DEPENDENT = pd.DataFrame({"a": [1, 1, 0, 0], "b": [0, 0, 1, 1], "y": [1, 2, 4, 6]})
FIVE = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]})


def test_dependent_columns_are_named():
    with pytest.raises(cj.ConjuraError, match="'Intercept', 'a' and 'b' are linearly dependent"):
        cj.regress("y ~ a + b", DEPENDENT)


def test_a_proper_prior_separates_dependent_columns_and_says_so():
    with pytest.warns(ConjuraWarning, match="'Intercept', 'a' and 'b' apart: only the prior"):
        fit = cj.regress("y ~ a + b", DEPENDENT, {"coefficients": {"sd": 10}})
    assert not fit.checks().loc["identification", "passed"]
    assert fit.contrast("Intercept - a - b")["sd"] == pytest.approx(10 * 3**0.5)


def test_more_predictors_than_rows():
    row = pd.DataFrame({"a": [1], "b": [0], "y": [1]})
    with pytest.warns(ConjuraWarning, match="say nothing of 'b'"):
        fit = cj.regress(
            "y ~ 0 + a + b", row, {"coefficients": {"sd": 1}, "scaled": True, "sigma": 3}
        )
    np.testing.assert_allclose(fit.posterior.covariance(), 9 * np.diag([0.5, 1]))
    with pytest.raises(cj.ConjuraError, match="n = 1 for p = 2"):
        cj.regress("y ~ 0 + a + b", row)


def test_an_unseen_category_is_never_the_baseline():
    fit = cj.regress("y ~ site", FIVE.assign(site=list("aabbb")))
    with pytest.raises(cj.ConjuraError, match=r"'site' has the level 'z' in row 1.*'a' and 'b'"):
        fit.predict(pd.DataFrame({"site": ["a", "z"]}))


def test_a_transform_is_not_refitted_on_new_rows():
    design = cj.regress("y ~ center(x)", FIVE[:3]).design
    assert design.matrix(pd.DataFrame({"x": [10]})).tolist() == [[1, 8]]


@pytest.mark.parametrize("term", ["scale(x)", "poly(x, 2)", "bs(x, df=3)", "cr(x, df=3)"])
def test_a_row_predicts_the_same_alone_or_in_a_batch(term):
    fit, new = cj.regress(f"y ~ {term}", FIVE), pd.DataFrame({"x": [10, 2.5, -3]})
    pd.testing.assert_frame_equal(fit.predict(new[:1]), fit.predict(new)[:1])


def test_blank_rows_are_an_error_with_two_ways_on():
    table = pd.DataFrame({"x": [None, None, 3, 4, 5], "y": [1, 2, 3, 5, None]})
    with pytest.raises(cj.ConjuraError, match=r"3 of 5 .* 1 in 'y', 2 in 'x'.*drop.*impute"):
        cj.regress("y ~ x", table)
    fit = cj.regress("y ~ x", table, {"sigma": 1}, weights=[9, 9, 1, 1, 9], missing="drop")
    np.testing.assert_allclose(fit.summary()[["mean", "sd"]].loc["x"], [2, 2**0.5])
    assert "2 of 5 rows" in repr(fit)


@pytest.mark.parametrize(
    "term", ["g", "C(g, Sum)", "I(x > 2)", "C(x > 2)", "center(x)", "bs(x, df=3)"]
)
def test_no_term_hides_a_blank(term):
    table = pd.DataFrame({"x": [*range(8), None], "g": [*"abababab", None], "y": np.sqrt(range(9))})
    with pytest.raises(cj.ConjuraError, match="1 of 9 rows have blanks"):
        cj.regress(f"y ~ {term}", table)
    with pytest.raises(cj.ConjuraError, match="1 of 9 rows have blanks"):
        cj.regress(f"y ~ {term}", table[:8]).predict(table)


def test_the_two_intervals_are_told_apart():
    row = cj.regress("y ~ x", FIVE).predict(pd.DataFrame({"x": [3]})).iloc[0]
    expected = [4, 4, 4 - 3.118, 4 + 3.118, 4 - 1.273, 4 + 1.273]
    assert list(row.index) == ["mean", "median", "lower", "upper", "mean_lower", "mean_upper"]
    np.testing.assert_allclose(row, expected, atol=5e-4)
